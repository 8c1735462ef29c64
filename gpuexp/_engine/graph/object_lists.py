"""One round of a selection: the kernels that choose and list objects, and the draw that follows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..._errors import LimitError
from ..ir.draws import Binding
from ..ir.interning import interned_data
from ..ir.limits import Limits
from ..ir.resources import CLEARED, InitialContents, Read, Size, Stream, TransientBuffer, Write
from ..ir.tasks import ComputeTask, ListedDraws, RenderTask, Task
from ..shaders.compose import compose
from ..shaders.layouts import SELECTION_ROUND
from ..shaders.program import Program, Snippet
from .selection_tables import Tables

FIRST_INSTANCE = "indirect-first-instance"

_TOTALS, _BLOCK_WORDS, _SECTION_BLOCKS, _GROUP = 3, 9, 64, 256  # as in wgsl/selection/tables.wgsl

_CHOOSE = """#import selection/choose
@compute @workgroup_size(256)
fn gx_choose(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    choose_block(block.x, thread);
}"""
_LIST = """#import selection/list
@compute @workgroup_size(256)
fn gx_list(@builtin(global_invocation_id) thread: vec3u) { list_part(thread.x); }"""
_SORT = """#import selection/sorted
@compute @workgroup_size(256)
fn gx_list(@builtin(global_invocation_id) thread: vec3u) { list_draw(thread.x); }"""
_ONLY_CHOSEN = Snippet(
    "the chosen objects",
    (),
    """@group(0) var<storage> gx_chosen: array<u32>;
fn gx_only_chosen(candidate: Candidate) -> i32 {
    if gx_chosen[candidate.object] == 0u { return SKIP; }
    return standard_choose(candidate);
}""",
    hooks=(("choose", "gx_only_chosen"),),
)

CHOOSING = Program(None, snippets=(Snippet("choose", (), _CHOOSE),), entry_points=("gx_choose",))
_LISTING = Program(None, snippets=(Snippet("list", (), _LIST),), entry_points=("gx_list",))
_SORTING = replace(_LISTING, snippets=(Snippet("list", (), _SORT),))


def round_tasks(
    task: RenderTask,
    tables: Tables,
    choosing: tuple[Program, Mapping[str, Binding]],
    limits: Limits,
    *,
    shared: str,
    own: str,
    size: Size,
    index: int,
) -> list[Task]:
    """Buffers that are named under `shared` serve one draw after another; `own` is this one's."""
    rows, planes = tables.draws.rows, tables.levels * tables.blocks
    if task.is_sorted:  # Each object may need a draw of its own.
        listing, order = _SORTING, f"{own}/order"
        first_listed, length = np.arange(rows["instances"].sum()), int(rows["instances"].sum())
        groups = tables.blocks
    else:
        listing, order = _LISTING, None
        first_listed, length = tables.commands.array["first_listed"], tables.listed
        groups = -(-(8 * planes + len(first_listed)) // _GROUP)
    sections = tables.levels * (tables.blocks // _SECTION_BLOCKS + 1)
    bits = _words(f"{shared}/bits", 2 * planes * _BLOCK_WORDS)
    listed = _words(f"{shared}/list", length)
    arguments = _words(f"{shared}/arguments", 5 * len(first_listed))
    tally = _words(f"{own}/tally {index + 1}", _TOTALS + sections, CLEARED)
    most = min(limits.storage_binding_bytes, limits.buffer_bytes)
    largest = max(x.nbytes for x in (listed, arguments, tables.rows.array, tables.commands.array))
    if largest > most or max(groups, tables.blocks) > limits.groups_a_side:
        raise LimitError(
            f"the pass {task.name!r} has too many objects and levels to choose among: their "
            f"tables need {largest:,} bytes, and this device's limit is {most:,}"
        )

    this_round = SELECTION_ROUND.pack(target_size=size, index=index)
    offered: dict[str, Binding] = {
        "selection_round": interned_data(np.frombuffer(this_round, np.uint32)),
        "selection": tables.rows,
        "selection_commands": tables.commands,
        "selection_bits": Write(bits, fresh=False),
        "selection_tally": Write(tally, fresh=False),
        "selection_list": Write(listed, fresh=False),
        "selection_arguments": Write(arguments, fresh=False),
    }

    if order:
        offered["selection_order"] = Stream(order)
    if task.chosen:
        choosing = replace(choosing[0], snippets=(*choosing[0].snippets, _ONLY_CHOSEN)), choosing[1]
        offered[_ONLY_CHOSEN.key("gx_chosen")] = Stream(task.chosen)

    def kernel(program: Program, bindings: Mapping[str, Binding], count: int) -> ComputeTask:
        used = {each.name: bindings[each.name] for each in compose(program).variables}
        return ComputeTask(f"{task.name}/select", program, used, (count, 1, 1))

    has_offsets = FIRST_INSTANCE in limits.features
    draws = ListedDraws(
        Read(listed.name),
        Read(arguments.name),
        Read(tally.name),
        tables.first_command,
        tables.level_counts,
        first_listed,
        has_offsets,
    )
    return [
        kernel(choosing[0], {**choosing[1], **offered}, tables.blocks),
        kernel(listing.with_constants(FIRST_INSTANCE=has_offsets), offered, groups),
        replace(task, draws=tables.draws, listed=draws, order=order),
    ]


def _words(name: str, count: int, start: InitialContents | None = None) -> TransientBuffer:
    return TransientBuffer(name, np.dtype(np.uint32), (count,), start or InitialContents())
