"""Bindings and constants that several 3D passes share."""

from ..ir.draws import Binding
from ..ir.dynamic_buffers import LIGHTS, POSE, PREVIOUS_POSE, SHADOW_MATRICES, SURROUNDINGS_BUFFER
from ..ir.meshes import MeshSet
from ..ir.resources import NOTHING, Image, ImageArray, Read, Sampler, Stream
from ..ir.uniforms import Block
from ..scene.world import Snapshot
from ..shaderlib.layouts import Backdrop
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
        "surroundings": Block(SURROUNDINGS_BUFFER),
        "lights": Stream(LIGHTS),
        "shadow_matrices": Stream(SHADOW_MATRICES),
        # Without the pass this reads as all far, so that nothing is in shadow.
        "shadow_maps": Read("shadow_maps", optional=True),
        "shadow_sampler": Sampler(compare=True),
        "linear_sampler": Sampler(),
    }


def background_constants(world: Snapshot) -> dict[str, Constant]:
    """For wgsl/background.wgsl."""
    picture = world.background.picture
    kind = Backdrop.SKYBOX if picture else Backdrop.GRADIENT
    kind = Backdrop.IMAGE if isinstance(picture, Image) else kind
    return {"BACKDROP": kind.value, "ENCODED_BACKDROP": is_encoded(picture)}


def background_bindings(world: Snapshot) -> dict[str, Binding]:
    picture = world.background.picture
    return {
        "backdrop_image": picture if isinstance(picture, Image) else NOTHING,
        "backdrop_cube": picture if isinstance(picture, ImageArray) else NOTHING,
        "backdrop_sampler": world.background.sampler,
    }


def is_encoded(picture: Binding | None) -> bool:
    """Whether a texture holds sRGB values that the shader has to decode."""
    image = picture.layers[0] if isinstance(picture, ImageArray) else picture
    return isinstance(image, Image) and image.encoded
