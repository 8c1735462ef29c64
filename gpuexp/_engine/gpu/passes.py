"""Encodes one task: draws that are direct, bundled, indirect or procedural, or a dispatch."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from wgpu.backends.wgpu_native import extras

from ..ir.calls import ARGUMENTS, Calls, LiveCounts
from ..ir.dynamic_buffers import DynamicBuffer, DynamicBuffers
from ..ir.interning import interned_data
from ..ir.memory import Allocation
from ..ir.plan import Plan, PlannedTask
from ..ir.resources import Data, Format, Read, Target, Write
from ..ir.sorting import instanced_states
from ..ir.tasks import ComputeTask, RenderTask
from ..ir.visibility import Visibility
from .binder import Binder, BoundGroup
from .compat import PassDescriptor
from .counters import Counters
from .device import INDIRECT_COUNT, gpu
from .memory import buffer_of
from .pipelines import Formats, RenderKey, compute_pipeline, render_pipeline

_ARGUMENT_BYTES = 20


def render_keys(task: RenderTask, planned: PlannedTask) -> dict[int, RenderKey]:
    """Return what the pipeline of each state that a task draws is made from."""
    formats = _formats_of(task, planned)
    if draw := task.procedural:
        return {0: (draw.state, formats, tuple(each.layout for each in draw.buffers))}
    keys: dict[int, RenderKey] = {}
    listed = _listed_states(task)
    for number in np.unique(task.draws.rows["state"]).tolist():
        state = task.draws.states[number].pipeline
        if number in listed:
            state = replace(state, program=state.program.with_constants(LISTED=True))
        keys[number] = state, formats, ()
    return keys


def _listed_states(task: RenderTask) -> list[int]:
    """List those whose instances are sorted, and so take their objects from a buffer."""
    return instanced_states(task.draws).tolist() if task.is_sorted and not task.indirect else []


def _attached(use: Read | Write, planned: PlannedTask) -> tuple[str, Allocation]:
    if isinstance(use, Read):
        return use.key, planned.reads[use.key]
    return use.resource.name, planned.writes[use.resource.name]


def _formats_of(task: RenderTask, planned: PlannedTask) -> Formats:
    colors, depth, samples = [], None, 1
    for use in task.attachments:
        target = _attached(use, planned)[1].resource
        assert isinstance(target, Target)
        samples = target.samples
        if target.format.is_depth_or_stencil:
            depth = target.format
        else:
            colors.append(target.format)
    return Formats(tuple(colors), depth, samples)


class Attachments:
    """What a render task draws to, and how each target starts and ends the pass."""

    def __init__(self, task: RenderTask, planned: PlannedTask, binder: Binder) -> None:
        colors, depth = [], None
        for use in task.attachments:
            name, allocation = _attached(use, planned)
            texture = binder.memory(allocation)
            format = Format(texture.format)
            attachment = {"view": binder.view(texture, "2d", use.layer, use.mip or 0)}
            operations: dict[str, Any] = {"read_only": True}
            if isinstance(use, Write):
                operations = {
                    "load_op": "load" if use.loads and name not in planned.clears else "clear",
                    "store_op": "discard" if name in planned.discards else "store",
                    "clear_value": 0 if format.is_depth_or_stencil else (0, 0, 0, 0),
                }
                if to := use.resolve:
                    resolved = binder.memory(planned.writes[to.resource.name])
                    attachment["resolve_target"] = binder.view(resolved, "2d", to.layer, to.mip)
            if format.is_depth_or_stencil:
                aspects = ["depth"] * format.has_depth + ["stencil"] * format.has_stencil
                own = {f"{x}_{key}": value for x in aspects for key, value in operations.items()}
                depth = attachment | own
            else:
                colors.append(attachment | operations)
        self._descriptor = PassDescriptor(colors, depth)
        self._depth, self._reference = depth, task.stencil_reference
        self._formats = _formats_of(task, planned)

    def begin(self, encoder: Any, stamps: Any, counters: Counters) -> Any:
        """Begin the pass, and count that and its end."""
        render_pass = self._descriptor.begin(encoder, stamps)
        if self._reference:
            render_pass.set_stencil_reference(self._reference)
        counters.render_passes += 1
        counters.calls += 2 + bool(self._reference)
        return render_pass

    def bundle_encoder(self) -> Any:
        formats, depth = self._formats, self._depth or {}
        return gpu().device.create_render_bundle_encoder(
            color_formats=[each.value for each in formats.colors],
            depth_stencil_format=formats.depth and formats.depth.value,
            sample_count=formats.samples,
            depth_read_only="depth_load_op" not in depth,
            stencil_read_only="stencil_load_op" not in depth,
        )


@dataclass(frozen=True, slots=True)
class BuiltState:
    pipeline: Any
    groups: tuple[tuple[int, BoundGroup], ...]
    vertices: tuple[Any, ...]
    indices: Any


class StateSetter:
    """Sets nothing that is set already, and counts the rest."""

    def __init__(self, encoder: Any, counters: Counters) -> None:
        self._encoder, self._counters = encoder, counters
        self._pipeline = self._indices = None
        self._groups: dict[int, BoundGroup] = {}
        self._vertices: dict[int, Any] = {}

    def set(self, state: BuiltState, indices: Any, vertices: tuple[Any, ...]) -> None:
        encoder, counters, binds = self._encoder, self._counters, 0
        if state.pipeline is not self._pipeline:
            encoder.set_pipeline(state.pipeline)
            self._pipeline = state.pipeline
            binds += 1
        for index, bound in state.groups:
            if self._groups.get(index) is not bound:
                encoder.set_bind_group(index, bound.group)
                self._groups[index] = bound
                binds += 1
                counters.texture_binds += bound.textures
        for slot, buffer in enumerate(vertices):
            if self._vertices.get(slot) is not buffer:
                encoder.set_vertex_buffer(slot, buffer)
                self._vertices[slot] = buffer
                binds += 1
        if indices is not self._indices:
            encoder.set_index_buffer(indices, "uint32")
            self._indices = indices
            binds += 1
        counters.binds += binds
        counters.calls += binds

    def set_part(self, slot: int, buffer: Any, offset: int) -> None:
        self._encoder.set_vertex_buffer(slot, buffer, offset)
        self._vertices[slot] = None
        self._counters.binds += 1
        self._counters.calls += 1


def states_of(
    task: RenderTask, planned: PlannedTask, binder: Binder, objects: Any = None
) -> dict[int, BuiltState]:
    """Sorted, instanced draws take each instance's object from the buffer of `objects`."""
    states, listed = {}, _listed_states(task)
    for number, key in render_keys(task, planned).items():
        state, built = task.draws.states[number], render_pipeline(*key)
        vertices = tuple(map(binder.buffer, state.geometry.vertices))
        vertices += (objects,) * (number in listed)
        states[number] = BuiltState(
            built.pipeline,
            binder.groups(built.groups, planned, state.bindings),
            vertices,
            binder.buffer(state.geometry.indices),
        )
    return states


class _Commands:
    """Calls in the form that Python replays fastest: runs of argument tuples, by state."""

    def __init__(self, calls: Calls, states: dict[int, BuiltState]) -> None:
        self.calls = calls
        table = calls.table
        arguments = list(zip(*(table[name].tolist() for name in ARGUMENTS), strict=True))
        self._triangles = table["index_count"] // 3 * table["instances"]
        self._all_triangles = int(self._triangles.sum())
        gathered = calls.indices and buffer_of(calls.indices)
        keys = table["state"] * 2 + calls.gathered
        edges = np.flatnonzero(np.diff(keys, prepend=-1, append=-1)).tolist()
        self._runs = []
        for start, end in pairwise(edges):
            state = states[int(table["state"][start])]
            indices = gathered if calls.gathered[start] else state.indices
            self._runs.append((state, indices, slice(start, end), arguments[start:end]))

    def encode(self, encoder: Any, visible: NDArray[np.bool_] | None, counters: Counters) -> None:
        flags = None if visible is None else visible.tolist()
        draw, setter, draws = encoder.draw_indexed, StateSetter(encoder, counters), 0
        for state, indices, rows, arguments in self._runs:
            if flags and not (arguments := list(compress(arguments, flags[rows]))):
                continue
            setter.set(state, indices, state.vertices)
            for each in arguments:
                draw(*each)
            draws += len(arguments)
        counters.draws += draws
        counters.draw_calls += draws
        counters.calls += draws
        counters.triangles += (
            self._all_triangles if visible is None else int(self._triangles @ visible)
        )


class RenderPass:
    """Draws a table of meshes, directly or by replaying a bundle."""

    def __init__(self, planned: PlannedTask, binder: Binder, plan: Plan) -> None:
        task = planned.step.task
        assert isinstance(task, RenderTask) and planned.calls is not None
        self._recorded = plan.recorded
        self._attachments = Attachments(task, planned, binder)
        self._objects: Any = None
        self._uploaded: NDArray[np.uint32] | None = None
        if _listed_states(task):
            assert plan.meshes
            count = plan.meshes.table["object_count"][task.draws.rows["mesh"]].sum()
            self._objects = binder.buffer(Data(np.zeros(count, np.uint32)))
        self._states = states_of(task, planned, binder, self._objects)
        # A recording cannot skip a draw, and recording again would cost what it is meant to save.
        culls = task.culls and not plan.recorded
        self._visibility = Visibility(task, planned.calls, plan.meshes, culls=culls)
        if planned.calls.indices:
            binder.buffer(planned.calls.indices)  # so that it counts as held
        self._commands = _Commands(planned.calls, self._states)
        self._counts = LiveCounts(plan.meshes)
        # wgpu applies the stencil reference when a pipeline is set, but not if a bundle sets it.
        stenciled = (x for at, x in self._states.items() if task.draws.states[at].pipeline.stencil)
        self._stencil_pipeline = next((each.pipeline for each in stenciled), None)
        self._checked = False
        self._bundle: tuple[_Commands, Any, Counters] | None = None

    def encode(
        self, encoder: Any, dynamic_buffers: DynamicBuffers, stamps: Any, counters: Counters
    ) -> None:
        self._visibility.update(dynamic_buffers)
        calls = self._counts.apply(self._visibility.calls, dynamic_buffers)
        if calls is not self._commands.calls:
            self._commands = _Commands(calls, self._states)
            counters.upload_bytes += calls.indices.array.nbytes if calls.indices else 0
        if self._objects and (objects := self._visibility.objects) is not self._uploaded:
            assert objects is not None
            gpu().device.queue.write_buffer(self._objects, 0, objects)
            self._uploaded = objects
            counters.upload_bytes += objects.nbytes
            counters.calls += 1
        if self._recorded and not (self._bundle and self._bundle[0] is self._commands):
            self._record(counters)
        render_pass = self._attachments.begin(encoder, stamps, counters)
        if self._bundle:
            if self._stencil_pipeline:
                render_pass.set_pipeline(self._stencil_pipeline)
                counters.calls += 1
            render_pass.execute_bundles([self._bundle[1]])
            counters.add(self._bundle[2])
        else:
            self._commands.encode(render_pass, self._visibility.drawn(dynamic_buffers), counters)
        render_pass.end()

    def _record(self, counters: Counters) -> None:
        device = gpu().device
        if not self._checked:
            # An error in a bundle aborts the process. In an ordinary pass, it raises.
            encoder = device.create_command_encoder()
            render_pass = self._attachments.begin(encoder, None, Counters())
            render_pass.set_scissor_rect(0, 0, 0, 0)
            self._commands.encode(render_pass, None, Counters())
            render_pass.end()
            # wgpu never frees commands that are not submitted, nor anything that they use.
            device.queue.submit([encoder.finish()])
            self._checked = True
        recorder = self._attachments.bundle_encoder()
        replayed = Counters()
        self._commands.encode(recorder, None, replayed)
        counters.calls += replayed.calls + 2
        replayed.calls = 1
        self._bundle = self._commands, recorder.finish(), replayed


class IndirectPass:
    """Draws the objects that a draw list holds, with indirect draws.

    It makes one call for each state, so a bundle would spare little, and has no multi-draw.

    `counts` is the buffer that tells what was drawn, and the bytes of it that do.
    """

    def __init__(self, planned: PlannedTask, binder: Binder, plan: Plan) -> None:
        task = planned.step.task
        assert isinstance(task, RenderTask) and task.indirect and plan.meshes
        self._task, self._listed = task, task.indirect
        self._attachments = Attachments(task, planned, binder)
        self._states = states_of(task, planned, binder)
        self._objects, self._arguments, *counts = (
            binder.memory(planned.reads[each.key]) for each in task.indirect.buffers
        )
        every_draw = _ARGUMENT_BYTES * len(task.indirect.first_listed)
        self.counts = (counts[0], 12) if counts else (self._arguments, every_draw)
        _, runs = np.unique(task.indirect.first_draw, return_index=True)
        self._spans = self._spans_of(
            task.draws.rows["state"][runs].repeat(task.indirect.levels[runs])
        )
        self._first_listed, self._order_version = task.indirect.first_listed, -1
        # wgpu spends the CPU's time on each draw of a multi-draw, unless a buffer holds its count.
        # On Direct3D 12, that work is also what gives `vertex_index` its base.
        self._counts = None
        if INDIRECT_COUNT in gpu().limits.features and gpu().info.backend == "Vulkan":
            every_count = np.arange(len(task.indirect.first_listed) + 1, dtype=np.uint32)
            self._counts = binder.buffer(interned_data(every_count))

    def counted(self, words: NDArray[Any]) -> tuple[int, int]:
        """The triangles that were drawn, and the draws that were not empty."""
        if self._listed.counts:
            low, high, draws = words.tolist()
            return high << 32 | low, draws
        end = self._spans[-1][2]
        indices, instances = words.reshape(-1, 5)[:end, :2].T.astype(np.int64)
        return int(indices // 3 @ instances), int(np.count_nonzero(instances))

    def _spans_of(self, states: NDArray[Any]) -> list[tuple[int, int, int]]:
        """A state, and a range of commands, for each call; from the state of each command."""
        edges = np.flatnonzero(np.diff(states, prepend=-1, append=-1)).tolist()
        return [(int(states[first]), first, end) for first, end in pairwise(edges)]

    def _follow(self, order: DynamicBuffer) -> None:
        """Takes its commands from the dynamic buffer that `SortedLists` keeps."""
        if self._order_version != order.version:
            items, starts = order.array.T
            rows, self._first_listed = self._task.draws.rows, starts[starts < starts[-1]]
            drawn = np.searchsorted(rows["instances"].cumsum(), items[self._first_listed], "right")
            self._spans, self._order_version = self._spans_of(rows["state"][drawn]), order.version

    def encode(
        self, encoder: Any, dynamic_buffers: DynamicBuffers, stamps: Any, counters: Counters
    ) -> None:
        if self._task.order:
            self._follow(dynamic_buffers[self._task.order])
        render_pass = self._attachments.begin(encoder, stamps, counters)
        setter = StateSetter(render_pass, counters)
        for number, first, end in self._spans:
            state = self._states[number]
            if self._listed.has_offsets:
                setter.set(state, state.indices, (*state.vertices, self._objects))
                self._multi_draw(render_pass, first * _ARGUMENT_BYTES, end - first)
                counters.calls += 1
                counters.draw_calls += 1
                continue
            setter.set(state, state.indices, state.vertices)
            for command, start in enumerate(self._first_listed[first:end].tolist(), first):
                setter.set_part(len(state.vertices), self._objects, 4 * start)
                render_pass.draw_indexed_indirect(self._arguments, command * _ARGUMENT_BYTES)
            counters.calls += end - first
            counters.draw_calls += end - first
        render_pass.end()

    def _multi_draw(self, render_pass: Any, offset: int, count: int) -> None:
        if self._counts is None:
            extras.multi_draw_indexed_indirect(
                render_pass, self._arguments, offset=offset, count=count
            )
        else:
            extras.multi_draw_indexed_indirect_count(
                render_pass,
                self._arguments,
                offset=offset,
                count_buffer=self._counts,
                count_buffer_offset=4 * count,
                max_count=count,
            )


class ProceduralPass:
    """Draws a user's own vertices.

    `arguments` is the buffer of its indirect draws, if it has one, and their bytes.
    """

    def __init__(self, planned: PlannedTask, binder: Binder) -> None:
        task = planned.step.task
        assert isinstance(task, RenderTask) and task.procedural
        self._draw = draw = task.procedural
        self._attachments = Attachments(task, planned, binder)
        built = render_pipeline(*render_keys(task, planned)[0])
        self._pipeline, self._groups = built.pipeline, binder.groups(built.groups, planned, {})
        self._vertices = [binder.exactly(planned.reads[each.source.key]) for each in draw.buffers]
        self._indices = draw.indices and binder.exactly(planned.reads[draw.indices.key])
        self._words = 5 if draw.indices else 4
        self.arguments: tuple[Any, int] | None = None
        if isinstance(draw.counts, Read):
            self.arguments = binder.exactly(planned.reads[draw.counts.key])[::2]

    def counted(self, arguments: NDArray[Any]) -> tuple[int, int]:
        """The triangles, and no draws, as `encode` counts those."""
        return self.triangles(arguments), 0

    def triangles(self, arguments: NDArray[Any]) -> int:
        """Of draws whose arguments start with their counts of vertices and instances."""
        vertices, instances = arguments.reshape(-1, self._words)[:, :2].T.astype(np.int64)
        each = {"triangle-list": vertices // 3, "triangle-strip": np.maximum(vertices - 2, 0)}
        return int((each.get(self._draw.state.topology, 0) * instances).sum())

    def encode(
        self, encoder: Any, dynamic_buffers: DynamicBuffers, stamps: Any, counters: Counters
    ) -> None:
        render_pass = self._attachments.begin(encoder, stamps, counters)
        render_pass.set_pipeline(self._pipeline)
        for index, bound in self._groups:
            render_pass.set_bind_group(index, bound.group)
            counters.texture_binds += bound.textures
        for slot, part in enumerate(self._vertices):
            render_pass.set_vertex_buffer(slot, *part)
        if self._indices:
            render_pass.set_index_buffer(self._indices[0], "uint32", *self._indices[1:])
        draws = 1
        if self.arguments:
            buffer, nbytes = self.arguments
            draw = render_pass.draw_indexed_indirect if self._indices else render_pass.draw_indirect
            draws = nbytes // (4 * self._words)
            counters.indirect_draws += draws
            for index in range(draws):
                draw(buffer, index * 4 * self._words)
        elif not isinstance(counts := self._draw.counts, Read):
            if given := self._draw.instances:
                counts = counts[0], int(dynamic_buffers[given[0]].array[given[1]])
            (render_pass.draw_indexed if self._indices else render_pass.draw)(*counts)
            counters.triangles += self.triangles(np.resize(counts, self._words))
        render_pass.end()
        binds = 1 + len(self._groups) + len(self._vertices) + bool(self._indices)
        counters.draw_calls += draws
        counters.add(Counters(draws=draws, binds=binds, calls=binds + draws))


class _Dispatch(NamedTuple):
    pipeline: Any
    groups: tuple[tuple[int, Any], ...]
    arguments: Any  # the buffer of an indirect one
    numbers: tuple[int, ...]  # its offset; or else the counts of workgroups
    textures: int


class ComputePass:
    """Dispatches one task, or several in turn. wgpu puts the barriers between them."""

    def __init__(self, planned: PlannedTask, binder: Binder) -> None:
        task = planned.step.task
        assert isinstance(task, ComputeTask)
        built = compute_pipeline(task.program)
        bound = binder.groups(built.groups, planned, {})
        groups = tuple((index, each.group) for index, each in bound)
        numbers: tuple[int, ...]
        if isinstance(task.groups, Read):
            arguments = binder.memory(planned.reads[task.groups.key])
            numbers = (task.groups_offset,)
        else:
            arguments, numbers = None, task.groups
        textures = sum(each.textures for _, each in bound)
        self._dispatches = [_Dispatch(built.pipeline, groups, arguments, numbers, textures)]
        self._descriptor = PassDescriptor()
        # Mesa 22's lavapipe writes a begin stamp only once the next dispatch has run, so that
        # 33 ms read as 0.1 ms. An empty dispatch takes that place.
        self._primes_stamp = gpu().info.software

    def followed_by(self, other: "ComputePass") -> "ComputePass":
        """Make one pass of both, which spares wgpu two command buffers."""
        both = copy(self)
        both._dispatches = self._dispatches + other._dispatches
        return both

    def encode(
        self, encoder: Any, dynamic_buffers: DynamicBuffers, stamps: Any, counters: Counters
    ) -> None:
        compute_pass = self._descriptor.begin(encoder, stamps)
        primes, binds = bool(stamps and self._primes_stamp), 0
        counters.calls += 2 + primes + len(self._dispatches)
        for pipeline, groups, arguments, numbers, textures in self._dispatches:
            compute_pass.set_pipeline(pipeline)
            for index, group in groups:
                compute_pass.set_bind_group(index, group)
            if primes:
                compute_pass.dispatch_workgroups(0)
                primes = False
            if arguments is None:
                compute_pass.dispatch_workgroups(*numbers)
            else:
                compute_pass.dispatch_workgroups_indirect(arguments, *numbers)
            binds += 1 + len(groups)
            counters.texture_binds += textures
        compute_pass.end()
        counters.binds += binds
        counters.calls += binds
