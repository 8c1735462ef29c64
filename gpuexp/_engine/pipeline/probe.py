"""A reflection probe: six faces through the same passes as the camera's view, then mipmaps."""

from ..ir.dynamic_buffers import probe_view
from ..ir.meshes import StillPose
from ..ir.resources import Format, Read, Sampler, Target, Write
from ..ir.tasks import ComputeTask, Task, groups_over
from ..scene.world import PROBE_SIZE, Snapshot
from ..shaderlib.program import Program
from .deferred import DeferredView
from .variants import Variant

PROBE = Target("probe/cube", (PROBE_SIZE,) * 2, Format.RGBA16F, 6, PROBE_SIZE.bit_length())


def probe_tasks(world: Snapshot, still_pose: StillPose) -> list[Task]:
    faces = {probe_view(face): Write(PROBE, face, fresh=face == 0) for face in range(6)}
    panorama = world.effects.environment
    deferred = DeferredView(
        world,
        still_pose,
        panorama.cube if panorama else None,
        prefix="probe/",
        unseen=world.mirror_meshes,
    )
    tasks = deferred.tasks(faces)
    for mip in range(1, PROBE.mips):
        task = ComputeTask(
            "probe/mipmaps",
            Program(Variant.CUBE_MIP),
            {
                "linear_sampler": Sampler(),
                "source": Read(PROBE.name, mip=mip - 1),
                "output": Write(PROBE, mip=mip, fresh=False),
            },
            groups_over((PROBE_SIZE >> mip, PROBE_SIZE >> mip), layers=6),
        )
        tasks.append(task)
    return tasks
