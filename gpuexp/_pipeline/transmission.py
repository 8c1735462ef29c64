"""The picture that transmissive meshes refract: a copy of what lies behind them, with mipmaps."""

from .._shaders.program import Program
from .._shaders.variant import Variant
from ..graph._resources import Format, Read, Sampler, Target, Write
from ..graph._tasks import ComputeTask, groups_over

_COARSEST = 4  # rows, at least, of the last level


def refracted_picture_tasks(name: str, color: Write) -> list[ComputeTask]:
    """The passes and their target have that name."""
    assert isinstance(color.resource, Target)
    size = color.resource.size
    target = Target(name, size, Format.RGBA16F, mips=max(size[1] // _COARSEST, 1).bit_length())
    sources = [Read(color.resource.name, color.layer, mip=0)]
    sources += [Read(name, mip=mip) for mip in range(target.mips - 1)]
    return [
        ComputeTask(
            name,
            Program(Variant.HALVE if mip else Variant.RESAMPLE),
            {
                "linear_sampler": Sampler(),
                "source": source,
                "output": Write(target, mip=mip, fresh=not mip),
            },
            groups_over(target.extent(mip)[:2]),
        )
        for mip, source in enumerate(sources)
    ]
