"""A plan's passes, ready to encode, for one side of what is double-buffered."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..ir.plan import Plan, PlannedTask, Reset
from ..ir.resources import InitialContents, TransientBuffer
from ..ir.tasks import ComputeTask, Conditions
from .binder import Binder
from .compute_pass import ComputePass
from .conditional import Conditional
from .listed_pass import ListedPass
from .memory import Copy
from .own_draw_pass import OwnDrawPass
from .render_pass import RenderPass
from .timer import Queries

Encodable = RenderPass | ListedPass | OwnDrawPass | ComputePass | Copy | Conditional


@dataclass(frozen=True)
class Readback:
    """What a pass counted on the GPU: the pixels it shaded out of `pixels`, or its `draws`."""

    span: int
    buffer: Any
    nbytes: int
    pixels: int = 0
    draws: ListedPass | OwnDrawPass | None = None
    only_when: Conditions = ()


@dataclass
class Commands:
    opening: list[Copy] = field(default_factory=list)  # ahead of the first pass
    passes: list[tuple[int, Encodable, Any]] = field(default_factory=list)  # span, pass and stamps
    # Of the copies among the passes, those whose memory no earlier pass uses.
    early: list[Copy] = field(default_factory=list)
    readbacks: list[Readback] = field(default_factory=list)
    readable: dict[str, Any] = field(default_factory=dict)
    by_task: dict[PlannedTask, Encodable] = field(default_factory=dict)


def commands_of(
    plan: Plan, binder: Binder, queries: Queries | None, other_side: Commands | None
) -> Commands:
    """It shares with the `other_side` the passes that use nothing that swaps."""
    commands, copied, in_use = Commands(), set(), set()
    for index, span in enumerate(plan.spans):
        for planned in span.tasks:
            used = [*planned.reads.values(), *planned.writes.values()]
            for last in (each for each in used if each.side and each.keep and each not in copied):
                copied.add(last)
                memory, source = binder.memory(last), binder.memory(replace(last, side=0))
                commands.opening.append(
                    Copy(Reset(last, InitialContents(reset=math.inf)), memory, source)
                )
            for reset in planned.resets:
                copy = Copy(
                    reset, binder.memory(reset.allocation), binder.pristine(reset.allocation)
                )
                # A texture's memory may have served another until now.
                if isinstance(reset.allocation.resource, TransientBuffer):
                    commands.opening.append(copy)
                else:
                    commands.passes.append((index, copy, None))
                    if reset.allocation not in in_use:
                        commands.early.append(copy)
            in_use.update(used)
            if other_side and not any(each.swaps for each in used):
                made = other_side.by_task[planned]
            else:
                made = _pass_of(planned, binder, plan)
            commands.by_task[planned] = made
            begins, ends = planned is span.tasks[0], planned is span.tasks[-1]
            stamps = queries and queries.writes(index, begins=begins, ends=ends)
            task = planned.step.task
            encoded = Conditional(made, task.only_when) if task.only_when else made
            commands.passes.append((index, encoded, stamps))
            readback = partial(Readback, index, only_when=task.only_when)
            if isinstance(task, ComputeTask) and task.shaded:
                buffer = binder.memory(planned.reads[task.shaded.buffer.key])
                commands.readbacks.append(readback(buffer, 4, task.shaded.pixels))
            if isinstance(made, OwnDrawPass) and made.arguments:
                commands.readbacks.append(readback(*made.arguments, draws=made))
            if isinstance(made, ListedPass):
                commands.readbacks.append(readback(*made.counts, draws=made))
    commands.readable = {name: binder.memory(each) for name, each in plan.readable.items()}
    return commands


def _pass_of(planned: PlannedTask, binder: Binder, plan: Plan) -> Encodable:
    task = planned.step.task
    if isinstance(task, ComputeTask):
        return ComputePass(planned, binder)
    if task.indirect:
        return ListedPass(planned, binder, plan)
    return OwnDrawPass(planned, binder) if task.own_draw else RenderPass(planned, binder, plan)
