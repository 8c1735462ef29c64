"""A plan's passes and copies, ready to encode, and the submits that carry them."""

import math
from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from ..ir.dynamic_buffers import DynamicBuffers
from ..ir.memory import Allocation
from ..ir.plan import Plan, PlannedTask, Reset
from ..ir.resources import InitialContents, TransientBuffer
from ..ir.tasks import ComputeTask, Conditions
from .binder import Binder
from .counters import Counters
from .device import forget_with_device, gpu
from .memory import Copy
from .passes import ComputePass, IndirectPass, ProceduralPass, RenderPass, render_keys
from .pipelines import RenderKey, compile_at_once
from .timer import Queries

# wgpu loses a Metal device that has 4,096 command buffers made and not yet submitted. It makes two
# for a pass, and one for the copies between two passes.
PASSES_A_SUBMIT = 1300


class Stamp:
    """A pass that only writes timestamps, which a copy cannot do for itself."""

    def encode(
        self, encoder: Any, _dynamic_buffers: object, stamps: Any, _counters: Counters
    ) -> None:
        if stamps:
            encoder.begin_render_pass(color_attachments=[_texel()], timestamp_writes=stamps).end()


_STAMP = Stamp()


class Conditional:
    """A pass that a frame leaves out unless its conditions hold."""

    def __init__(self, inner: Any, conditions: Conditions) -> None:
        self._inner, self._conditions = inner, conditions

    def encode(
        self, encoder: Any, dynamic_buffers: DynamicBuffers, stamps: Any, counters: Counters
    ) -> None:
        if all_hold(self._conditions, dynamic_buffers):
            self._inner.encode(encoder, dynamic_buffers, stamps, counters)
        else:  # Unwritten stamps would keep an older frame's values.
            _STAMP.encode(encoder, dynamic_buffers, stamps, counters)


Encodable = RenderPass | IndirectPass | ProceduralPass | ComputePass | Copy | Stamp | Conditional


@dataclass(frozen=True)
class Readback:
    """What a pass counted on the GPU: the pixels it shaded out of `pixels`, or its `draws`.

    With neither, it is the two words of a kernel's triangles.
    """

    span: int
    buffer: Any
    nbytes: int
    pixels: int = 0
    draws: IndirectPass | ProceduralPass | None = None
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

    def add(self, span: int, encoded: Encodable, stamps: Any) -> None:
        """Append a pass. Neighbouring dispatches that are timed together share one."""
        if self.passes and self.passes[-1][0] == span and isinstance(encoded, ComputePass):
            _, last, earlier = self.passes[-1]
            if isinstance(last, ComputePass):
                both = (earlier or {}) | (stamps or {})
                self.passes[-1] = span, last.followed_by(encoded), both or None
                return
        self.passes.append((span, encoded, stamps))


def compile_pipelines(plan: Plan) -> None:
    """Compile all of a plan's pipelines in parallel, ahead of building its passes."""
    programs, states = set(), set[RenderKey]()
    for planned in (each for span in plan.spans for each in span.tasks):
        if isinstance(task := planned.step.task, ComputeTask):
            programs.add(task.program)
        else:
            states.update(render_keys(task, planned).values())
    compile_at_once(programs, states)


def commands_of(
    plan: Plan, binder: Binder, queries: Queries | None, other_side: Commands | None
) -> Commands:
    """Build one side of what is double-buffered.

    It shares with the `other_side` the passes that use nothing that swaps.
    """
    commands, copied, in_use = Commands(), set(), set()
    for index, span in enumerate(plan.spans):
        for planned in span.tasks:
            used = [*planned.reads.values(), *planned.writes.values()]
            for last in (each for each in used if each.side and each.keep and each not in copied):
                copied.add(last)
                commands.opening.append(_whole_copy(binder, last, replace(last, side=0)))
            begins, ends = planned is span.tasks[0], planned is span.tasks[-1]
            if begins and queries and any(each.is_timed for each in planned.resets):
                stamps, begins = queries.writes(index, begins=True, ends=False), False
                commands.passes.append((index, _STAMP, stamps))
            for reset in planned.resets:
                copy = Copy(
                    reset, binder.memory(reset.allocation), binder.pristine(reset.allocation)
                )
                # A texture's memory may have served another until now.
                if isinstance(reset.allocation.resource, TransientBuffer) and not reset.is_timed:
                    commands.opening.append(copy)
                else:
                    commands.passes.append((index, copy, None))
                    if reset.allocation not in in_use and not reset.is_timed:
                        commands.early.append(copy)
            in_use.update(used)
            if other_side and not any(each.swaps for each in used):
                made = other_side.by_task[planned]
            else:
                made = _pass_of(planned, binder, plan)
            commands.by_task[planned] = made
            stamps = queries.writes(index, begins=begins, ends=ends) if queries else None
            task = planned.step.task
            encoded = Conditional(made, task.only_when) if task.only_when else made
            commands.add(index, encoded, stamps)
            readback = partial(Readback, index, only_when=task.only_when)
            if isinstance(task, ComputeTask) and task.shaded:
                buffer = binder.memory(planned.reads[task.shaded.buffer.key])
                commands.readbacks.append(readback(buffer, 4, task.shaded.pixels))
            if isinstance(task, ComputeTask) and task.triangles:
                buffer = binder.memory(planned.reads[task.triangles.key])
                commands.readbacks.append(readback(buffer, 8))
            if isinstance(made, ProceduralPass) and made.arguments:
                commands.readbacks.append(readback(*made.arguments, draws=made))
            if isinstance(made, IndirectPass):
                commands.readbacks.append(readback(*made.counts, draws=made))
    commands.readable = {name: binder.memory(each) for name, each in plan.readable.items()}
    return commands


def _pass_of(planned: PlannedTask, binder: Binder, plan: Plan) -> Encodable:
    task = planned.step.task
    if isinstance(task, ComputeTask):
        return ComputePass(planned, binder)
    if task.indirect:
        return IndirectPass(planned, binder, plan)
    return ProceduralPass(planned, binder) if task.procedural else RenderPass(planned, binder, plan)


def _whole_copy(binder: Binder, to: Allocation, source: Allocation) -> Copy:
    whole = Reset(to, InitialContents(reset=math.inf))
    return Copy(whole, binder.memory(to), binder.memory(source))


def holding_copies(binder: Binder, names: Set[str], side: int) -> tuple[list[Copy], list[Copy]]:
    """List the copies that go before and after a frame on that side, to hold those resources."""
    copy = partial(_whole_copy, binder)
    before, after = [], []
    state = [each for each in binder.pooled if each.keep or each.remembered]
    for live in state:
        if live.resource.name not in names or live.side or live.number < 0:
            continue
        if live.keep:
            backup = replace(live, number=-1, data=())
            before.append(copy(backup, live))
            after.append(copy(live, backup))
        else:  # What this frame wrote is the next one's previous.
            written = side ^ binder.side
            after.append(copy(replace(live, side=written), replace(live, side=1 - written)))
    return before, after


class IdleSpans:
    """Finds the spans that a frame skips whole. Stamping those would take a pass, and so time."""

    def __init__(self, plan: Plan) -> None:
        self._conditions: dict[int, list[Conditions]] = {}
        for index, span in enumerate(plan.spans):
            tasks = [planned.step.task for planned in span.tasks]
            conditions = [task.only_when for task in tasks if task.only_when]
            if len(conditions) == len(tasks):
                self._conditions[index] = conditions

    def among(self, dynamic_buffers: DynamicBuffers) -> frozenset[int]:
        return frozenset(
            index
            for index, conditions in self._conditions.items()
            if not any(all_hold(each, dynamic_buffers) for each in conditions)
        )


def all_hold(conditions: Conditions, dynamic_buffers: DynamicBuffers) -> bool:
    return all(dynamic_buffers[name].array[row] for name, row in conditions)


@cache
def _texel() -> dict[str, Any]:
    """The least that a pass can do. Some adapters write no stamps for one that does nothing."""
    texture = gpu().device.create_texture(
        size=(1, 1, 1), format="r8unorm", usage="RENDER_ATTACHMENT"
    )
    return {
        "view": texture.create_view(),
        "load_op": "clear",
        "store_op": "store",
        "clear_value": (0, 0, 0, 0),
    }


forget_with_device(_texel.cache_clear)


class Submission:
    """Sends commands to the queue, in as many submits as Metal needs."""

    def __init__(self) -> None:
        self._encoders = [gpu().device.create_command_encoder()]
        self._room = PASSES_A_SUBMIT

    @property
    def calls(self) -> int:
        """Into wgpu, to make, finish and submit its encoders."""
        return 3 * len(self._encoders)

    def encoder(self) -> Any:
        """For one more pass or copy."""
        if not self._room:
            self._encoders.append(gpu().device.create_command_encoder())
            self._room = PASSES_A_SUBMIT
        self._room -= 1
        return self._encoders[-1]

    def submit(self) -> None:
        # Finishing is what makes the command buffers, and it is slow. Where it can all come first,
        # the GPU does not idle in the middle of a frame.
        finished = (each.finish() for each in self._encoders)
        for commands in finished if gpu().info.backend == "Metal" else list(finished):
            gpu().device.queue.submit([commands])
