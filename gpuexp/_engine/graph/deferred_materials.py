"""`Frame.with_deferred_materials`: `gbuffer` draws ids, and a user's kernels fill the G-buffer.

The passes are rewritten once every technique has been applied. Until then `gbuffer` is an ordinary
pass of meshes, so that batching, culling, depth tests and material functions work in any order.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from ..._errors import ArgumentError, brief
from ..ir.draws import Binding
from ..ir.fitting import ADAPTER_FORMATS
from ..ir.formats import Format
from ..ir.limits import Limits
from ..ir.resources import Data, Read, Target, TransientBuffer, Write
from ..ir.tasks import (
    ComputeTask,
    RenderTask,
    Task,
    is_subpass_of,
    programs_of,
    reads_of,
    writes_of,
)
from ..shaders.compose import compose, snippet_modules
from ..shaders.program import Program
from ..shaders.reflect import Scope
from ..shaders.variant import MeshPass
from .compute import Compute
from .library import by_name
from .material_bins import Bin, material_bins
from .triangle_ids import MAX_BINS, id_layout, id_task, object_table, word

if TYPE_CHECKING:
    from .frame import Frame

Kernels = Callable[[int], Sequence[Compute]]

_PASS = "gbuffer"
_MODULES = {
    "mesh/bins": "bin_at current_bin NO_BIN",
    "mesh/deferred": "visible_surface VisibleSurface",
    "mesh/store": "write_surface write_background",
}
_FOR_FRAGMENTS = re.compile(r"(dpd[xy]|fwidth)(Fine|Coarse)?|textureSample(Bias|Compare)?|discard")


class _UnfitError(Exception):
    """Why the G-buffer has to be rasterised after all."""


def with_deferred_materials(frame: "Frame", kernels: Kernels) -> "Frame":
    if not callable(kernels):
        raise ArgumentError(
            "kernels must be a function from the number of bins to a list of gx.Compute; "
            f"got {brief(kernels)}"
        )
    frame = frame.claim("where materials are evaluated")
    return frame.defer("visibility", partial(_finished, kernels))


def _finished(kernels: Kernels, frame: "Frame") -> "Frame":
    try:
        return _deferred(frame, kernels)
    except _UnfitError as reason:
        return frame.note(f"{frame.author} does not apply: {reason}")


def _deferred(frame: "Frame", make_kernels: Kernels) -> "Frame":
    rasters = [each for each in frame.tasks if isinstance(each, RenderTask) and _fills(each)]
    if not rasters or not frame.meshes:
        raise _UnfitError(f"the frame has no opaque meshes in gpuexp's own pass {_PASS!r}")
    binned = material_bins(frame.meshes, frame.limits, rasters)
    if len(binned.bins) > MAX_BINS:
        raise _UnfitError(f"the meshes need {len(binned.bins):,} bins; the limit is {MAX_BINS:,}")
    for program in {each.program for each in binned.bins}:
        _check_functions(program)
    target, shift = id_layout(frame.meshes, rasters, frame.size)
    table = object_table(frame.meshes, binned.bin, binned.base_vertex)
    shared: dict[str, Binding] = {"id_shift": shift, "object_table": table}
    drawing: dict[Task, Task] = {task: id_task(task, target, shared) for task in rasters}

    stores = _stores(frame, rasters)
    offered = {**rasters[-1].bindings, **shared, **stores, "triangle_ids": Read(target.name)}
    motion = stores["motion_store"].resource if "motion_store" in stores else None
    is_wide = isinstance(motion, Target) and motion.format is Format.RGBA16F
    library = frame.library
    inside = replace(
        library,
        modules={**library.modules, **by_name(_MODULES)},
        bindings={**library.bindings, **offered},
        constants={**library.constants, "MOTION": bool(motion), "WIDE_MOTION": is_wide},
    )
    index = frame.tasks.index(rasters[-1]) + 1
    frame = replace(
        frame._with_tasks(drawing.get(each, each) for each in frame.tasks), library=inside
    )
    added: list[Task] = []
    for kernel in _checked(make_kernels(len(binned.bins))):
        frame, (*decoders, task) = frame._lowered(kernel, index)
        assert isinstance(task, ComputeTask)
        tasks = [*decoders, *_for_bins(task, binned.bins, frame)]
        frame = frame._with_tasks((*frame.tasks[:index], *tasks, *frame.tasks[index:]))
        added, index = added + tasks, index + len(tasks)
    _check_writers(added, stores)
    for each in (*drawing.values(), *added):
        _check_limits(each, frame.limits)
    return replace(frame, library=library)


def _fills(task: RenderTask) -> bool:
    if not is_subpass_of(task.name, _PASS) or not len(task.draws.rows):
        return False
    parts = task.draws.states[0].pipeline.program.mesh
    return bool(parts and parts.stage is MeshPass.GBUFFER)


def _stores(frame: "Frame", rasters: list[RenderTask]) -> dict[str, Write]:
    """Not every adapter can store two half floats, so there `motion` has four."""
    stores = {}
    for use in rasters[0].attachments[:-1]:
        assert isinstance(use, Write) and isinstance(use.resource, Target)
        target = use.resource
        if target.format is Format.RG16F and ADAPTER_FORMATS not in frame.limits.features:
            for task in (each for each in frame.tasks if each not in rasters):
                if any(each.resource == target and not each.fresh for each in writes_of(task)):
                    raise _UnfitError(
                        f"{task.name!r} draws onto {target.name!r}, whose format this adapter "
                        "cannot write in compute"
                    )
            target = replace(target, format=Format.RGBA16F)
        stores[f"{target.name}_store"] = Write(target, fresh=False)
    return stores


def _checked(kernels: object) -> Sequence[Compute]:
    if not isinstance(kernels, list | tuple) or not all(
        isinstance(each, Compute) and each.name.startswith(f"{_PASS}/") for each in kernels
    ):
        raise ArgumentError(
            f"kernels must give a list of gx.Compute, named '{_PASS}/...'; got {brief(kernels)}"
        )
    return kernels


def _for_bins(task: ComputeTask, bins: Sequence[Bin], frame: "Frame") -> Iterator[ComputeTask]:
    """A kernel that needs a bin runs once for each, with that bin's three counts of `groups`."""
    used = {each.name for each in compose(task.program).variables}
    if not used & {"current_bin", "vertex_words"}:
        yield task
        return
    if isinstance(task.groups, Read):
        counts = task.groups.declared
        if not isinstance(counts, TransientBuffer) or counts.nbytes < 12 * len(bins):
            raise ArgumentError(
                f"pass {task.name!r} runs for each of {len(bins)} bins, so its groups must start "
                "with three counts for each"
            )

    @cache
    def joined(own: Program) -> Program:
        if "vertex_words" not in used:
            return task.program
        snippets = *task.program.snippets, *own.snippets
        unfiltered = task.program.unfiltered | own.unfiltered
        program = replace(task.program, snippets=snippets, unfiltered=unfiltered)
        return program.with_constants(**dict(own.constants))

    for number, each in enumerate(bins):
        program = joined(each.program)
        offered = {**frame.library.bindings, **task.bindings, **each.bindings}
        offered["current_bin"] = word(number)
        bindings = {v.name: offered[v.name] for v in compose(program).variables}
        yield replace(task, program=program, bindings=bindings, groups_offset=12 * number)


def _check_writers(tasks: Sequence[Task], stores: dict[str, Write]) -> None:
    writers = [task for task in tasks if stores["gbuffer_store"] in writes_of(task)]
    if not writers:
        raise ArgumentError(f"none of the kernels for {_PASS!r} calls write_surface")
    names = {each.resource.name for each in stores.values()}
    for task in writers:
        if names & {each.key for each in reads_of(task)}:
            raise ArgumentError(
                f"pass {task.name!r} reads the G-buffer that it writes; read it in a later kernel"
            )


def _check_functions(program: Program) -> None:
    for snippet in program.snippets:
        scope = Scope(snippet_modules(snippet), {})
        for function in scope.used_by([scope.names["material"]]):
            for token in function.value:
                if _FOR_FRAGMENTS.fullmatch(token.text) and token.text not in scope.names:
                    raise _UnfitError(
                        f"{snippet.label} uses {token.text}, which only a fragment shader has; "
                        "use textureSampleGrad, and Fragment's own gradients such as uv_dx"
                    )


def _check_limits(task: Task, limits: Limits) -> None:
    for program in programs_of(task):
        count = sum(each.kind == "storage" for each in compose(program).variables)
        if count > limits.storage_buffers:
            raise _UnfitError(
                f"{task.name!r} needs {count} storage buffers; this device's limit is "
                f"{limits.storage_buffers}"
            )
    most = min(limits.storage_binding_bytes, limits.buffer_bytes)
    for use in task.uses():
        if isinstance(use, Data) and use.array.nbytes > most:
            raise _UnfitError(
                f"{task.name!r} reads {use.array.nbytes:,} bytes of geometry at once; this "
                f"device's limit is {most:,}"
            )
