"""A scene's structure into the baseline frame."""

from .._cards.tasks import card_tasks
from .._scene.scene import Structure
from .._scene.world import Snapshot
from ..graph._feed import MAIN_VIEW
from ..graph._frame import Frame
from ..graph._limits import Limits
from ..graph._meshes import StillPose
from ..graph._resources import Read, Write
from ..graph._schedule import FINAL
from ..graph._tasks import Task, color_target
from .deferred import DeferredView
from .effects import OVERLAY, composite_task, fog_task, glow_tasks, motion_blur_task, output_task
from .probe import PROBE, probe_tasks
from .shadows import shadow_tasks


def build_frame(
    structure: Structure, still_pose: StillPose | None, limits: Limits, *, motion: bool
) -> Frame:
    """Motion vectors cost a second posing of the scene, so they are made only on request."""
    world = structure.world
    tasks: list[Task] = []
    if structure.cards:
        tasks += card_tasks(structure.cards, OVERLAY if world else FINAL)
    if world and still_pose:
        tasks += _world_tasks(structure, world, still_pose, motion)
    return Frame(
        tuple(tasks),
        structure.size,
        structure.pixel_ratio,
        limits=limits,
        meshes=world.meshes if world else None,
        still_pose=still_pose,
    )


def _world_tasks(
    structure: Structure, world: Snapshot, still_pose: StillPose, motion: bool
) -> list[Task]:
    size, effects, clockwise = structure.size, world.effects, structure.mirrored_camera
    tasks: list[Task] = [*shadow_tasks(world)]
    if effects.probe:
        tasks += probe_tasks(world, still_pose)
    environment = Read(PROBE.name, optional=True) if effects.probe else world.environment
    deferred = DeferredView(world, still_pose, environment, clockwise=clockwise, motion=motion)
    tasks += deferred.tasks({MAIN_VIEW: Write(color_target("color", size))})
    if effects.fog:
        tasks.append(fog_task(world, effects.fog, size))
    if effects.bloom:
        tasks += glow_tasks(world, size, clockwise)
    if effects.fog or effects.bloom:
        tasks.append(composite_task(effects.bloom, size))
    if effects.motion_blur:
        tasks.append(motion_blur_task(effects.motion_blur, size))
    return [*tasks, output_task(size)]
