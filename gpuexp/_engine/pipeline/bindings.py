"""Bindings and constants that several 3D passes share."""

from ..ir.draws import Binding
from ..ir.dynamic_buffers import LIGHTS, POSE, PREVIOUS_POSE, SHADOW_MATRICES, SURROUNDINGS_FEED
from ..ir.meshes import MeshSet
from ..ir.resources import Read, Sampler, Stream
from ..ir.uniforms import Block
from ..scene.world import Snapshot
from ..shaders.reflect import Constant

# For the modules in wgsl/read/.
SURFACE_BINDINGS: dict[str, Binding] = {
    **{f"{name}_texture": Read(name) for name in ("depth", "gbuffer", "emissive", "motion")},
    "rate_texture": Read("shading_rate"),
}


def mesh_bindings(meshes: MeshSet, view: str, *, motion: bool = False) -> dict[str, Binding]:
    previous, parts = PREVIOUS_POSE if motion else POSE, meshes.pose_parts
    return {
        "view": Block(view),
        "objects": meshes.objects,
        "morph_deltas": meshes.morph_deltas,
        "pose": Stream(POSE, parts[0]),
        "more_pose": Stream(POSE, parts[-1]),
        "previous_pose": Stream(previous, parts[0]),
        "more_previous_pose": Stream(previous, parts[-1]),
    }


def light_constants(world: Snapshot, environment: Binding | None) -> dict[str, Constant]:
    """For the modules in wgsl/light/."""
    effects = world.effects
    return {
        "CASCADES": effects.cascades,
        "FAR": world.is_far,
        "PANORAMA": effects.environment is not None,
        "PREFILTERED": bool(effects.environment and environment is effects.environment.cube),
        "PROBED": isinstance(environment, Read),
        "TONE_MAPPED": effects.tone_mapping is not None,
    }


def light_bindings(view: str) -> dict[str, Binding]:
    return {
        "view": Block(view),
        "surroundings": Block(SURROUNDINGS_FEED),
        "lights": Stream(LIGHTS),
        "shadow_matrices": Stream(SHADOW_MATRICES),
        # Without the pass this reads as all far, so that nothing is in shadow.
        "shadow_maps": Read("shadow_maps", optional=True),
        "shadow_sampler": Sampler(compare=True),
        "linear_sampler": Sampler(),
    }
