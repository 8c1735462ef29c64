"""A scene's structure into the baseline frame."""

from collections.abc import Mapping
from dataclasses import replace

from ..cards.tasks import card_tasks
from ..graph.frame import Frame
from ..graph.texture import Texture
from ..ir.dynamic_buffers import MAIN_VIEW
from ..ir.limits import Limits
from ..ir.meshes import StillPose
from ..ir.resources import Image, Read, Size, Write
from ..ir.schedule import FINAL
from ..ir.tasks import Task, color_target, scaled_size
from ..scene.scene import Structure
from ..scene.world import Snapshot
from .deferred import DeferredView
from .effects import (
    OVERLAY,
    composite_task,
    fog_task,
    glow_tasks,
    motion_blur_task,
    output_task,
    tone_mapping_task,
)
from .library import world_library
from .points_lines import BLENDED_PASS, with_points_and_lines
from .probe import PROBE, probe_tasks
from .shadows import shadow_tasks


def build_frame(
    structure: Structure,
    still_pose: StillPose | None,
    limits: Limits,
    dynamic_bytes: Mapping[str, int],
    *,
    motion: bool,
    scale: float,
) -> Frame:
    """Motion vectors cost a second posing of the scene, so they are made only on request."""
    world, size = structure.world, structure.size
    cards = card_tasks(structure.cards, OVERLAY if world else FINAL) if structure.cards else ()
    frame = Frame(tuple(cards), size, size, structure.pixel_ratio, limits=limits)
    if structure.arrays:
        declared = {
            each.name: each._resource(size, None)
            if isinstance(each, Texture)
            else each._resource(None)
            for each in structure.arrays
        }
        return replace(frame, has_picture=False, declared=declared)
    if structure.passes:
        return replace(frame, tasks=(output_task(size),), is_linear=True)
    if not world or not still_pose:
        return frame
    environment = Read(PROBE.name, optional=True) if world.effects.probe else world.environment
    mirrored, size = structure.mirrored_camera, scaled_size(size, scale)
    view = DeferredView(world, still_pose, environment, clockwise=mirrored, motion=motion)
    return replace(
        frame,
        tasks=(*cards, *_world_tasks(view, size, structure), output_task(structure.size)),
        size=size,
        options=_options(world),
        meshes=world.meshes,
        still_pose=still_pose,
        mirrored=mirrored,
        library=world_library(view, size, limits, dynamic_bytes),
        roles=_roles(world),
    )


def _roles(world: Snapshot) -> frozenset[tuple[str, str]]:
    roles = {("opaque", "gbuffer"), ("lit", "lighting")}
    roles |= {("blended", "forward"), ("blended", BLENDED_PASS)}
    if any(each.transmits for each in world.meshes.materials):
        roles.add(("transmissive", "forward"))
    return frozenset(roles)


def _options(world: Snapshot) -> Mapping[str, object]:
    picture = world.background.picture
    background = "image" if isinstance(picture, Image) else "skybox" if picture else "gradient"
    names: tuple[str, ...] = "fog", "bloom", "motion_blur", "probe", "shadow_size"
    names += "cascades", "tone_mapping", "exposure"
    return {name: getattr(world.effects, name) for name in names} | {"background": background}


def _world_tasks(view: DeferredView, size: Size, structure: Structure) -> list[Task]:
    world, effects, clockwise = view.world, view.world.effects, view.clockwise
    tasks: list[Task] = [*shadow_tasks(world)]
    if effects.probe:
        tasks += probe_tasks(world, view.still_pose)
    tasks += view.tasks({MAIN_VIEW: Write(color_target("color", size))})
    tasks = with_points_and_lines(tasks, structure)
    if effects.fog:
        tasks.append(fog_task(world, effects.fog, size))
    if effects.bloom:
        tasks += glow_tasks(world, size, clockwise)
    if effects.fog or effects.bloom:
        tasks.append(composite_task(effects.bloom, size))
    if effects.motion_blur:
        tasks.append(motion_blur_task(effects.motion_blur, size))
    # Ahead of anti-aliasing, which averages samples as the display shows them.
    if effects.tone_mapping:
        tasks.append(tone_mapping_task(effects.tone_mapping, size))
    return tasks
