"""Any resource of a frame that has been drawn, as an array."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, brief, check_choice, check_count
from ..gpu.executor import Executor
from ..gpu.readback import decompressed
from ..graph.frame import Frame
from ..graph.library import DECODED, decoded_target, decoding_task
from ..graph.lookup import Lookup
from ..ir.dynamic_buffers import DynamicBuffers, written_by_cpu
from ..ir.live import LiveImage
from ..ir.memory import check_limits
from ..ir.names import listed
from ..ir.resources import ImageArray, Read, Resource, Stream, Target
from ..ir.stored_depth import reading_stored
from ..ir.tasks import ComputeTask, reads_of
from ..ir.uniforms import Block


def read_resource(
    frame: Frame,
    executor: Executor,
    dynamic_buffers: DynamicBuffers,
    name: str,
    mip: int,
    stencil: bool = False,
) -> NDArray[Any]:
    lookup = Lookup(frame, len(frame.tasks), "")
    if not isinstance(name, str) or name not in frame.resources:
        raise ArgumentError(
            f"there is no resource {brief(name)}; there are: {listed(frame.resources)}"
        )
    if written := dynamic_buffers.get(written_by_cpu(name)):
        check_count(f"the mip of {name!r}", mip, 0, 0)
        return written.array.copy()
    found = lookup.find(name)
    resource = executor.resource(found.name) or found.resource
    assert resource
    check_count(
        f"the mip of {name!r}", mip, 0, resource.mips - 1 if isinstance(resource, Target) else 0
    )
    has_stencil = isinstance(resource, Target) and resource.format.has_stencil
    if check_choice("stencil", stencil, (False, True)) and not has_stencil:
        raise ArgumentError(f"{name!r} has no stencil")
    if executor.resource(found.name):
        return _shaped(executor.read(found.name, mip, stencil), resource)
    if lookup.decoders:
        target = decoded_target(name, found.name, frame.size, exact=True)
        task = decoding_task(frame.library, name, target)
        if all(executor.resource(use.name) for use in reads_of(task)):
            depth = executor.resource("depth")
            if isinstance(depth, Target) and not depth.format.has_depth:
                task = cast(ComputeTask, reading_stored(task, "depth".__eq__))
            texels = executor.decode(task)[..., : DECODED[name]]
            return np.ascontiguousarray(_shaped(texels, target))
    match found.fixed:
        case Stream(dynamic) | Block(str(dynamic)):
            return dynamic_buffers[dynamic].array.copy()
        case ImageArray(layers):
            return np.stack(
                [
                    dynamic_buffers[x.dynamic_buffers[mip]].array
                    if isinstance(x, LiveImage)
                    else x.levels[mip]
                    for x in layers
                ]
            )
        case Read() if name not in lookup.resources:
            why = "no pass reads it, so it is not made" if name == "motion" else "no pass makes it"
            raise ArgumentError(f"this frame has no {name!r}: {why}")
    if isinstance(resource, Target) and resource.format.is_compressed:
        check_limits(resource, frame.limits)
        return _shaped(decompressed(resource, mip), resource)
    if found.is_declared and resource.start.data:
        return _shaped(resource.start.data[mip].array.copy(), resource)
    raise ArgumentError(
        f"{name!r} was not made, as nothing needs it; read it in a later pass, or write a "
        "gx.Texture from a gx.Compute, which always runs"
    )


def _shaped(array: NDArray[Any], resource: Resource) -> NDArray[Any]:
    """A texture's texels, without the axes of one layer and of one channel."""
    if not isinstance(resource, Target):
        return array
    array = resource.format.unpacked(array)
    array = array[..., 0] if array.shape[-1] == 1 else array
    return array if resource.layers * resource.samples > 1 or resource.volume else array[0]
