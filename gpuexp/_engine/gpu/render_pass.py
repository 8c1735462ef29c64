"""Encodes a render task: directly, or by replaying a bundle."""

from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.calls import ARGUMENTS, Calls
from ..ir.dynamic_buffers import DynamicBuffers
from ..ir.live_counts import LiveCounts
from ..ir.plan import Plan, PlannedTask
from ..ir.resources import Data, Format, Read, Write
from ..ir.sorting import instanced_states
from ..ir.tasks import RenderTask
from ..ir.visibility import Visibility
from .binder import Binder, BoundGroup
from .counters import Counters
from .device import gpu
from .memory import buffer_of
from .pipelines import Formats, render_pipeline


class Attachments:
    """What a render task draws to, and how each target starts and ends the pass."""

    def __init__(self, task: RenderTask, planned: PlannedTask, binder: Binder) -> None:
        colors, formats, depth, depth_format, samples = [], [], None, None, 1
        for use in task.attachments:
            is_read = isinstance(use, Read)
            name = use.key if isinstance(use, Read) else use.resource.name
            texture = binder.memory((planned.reads if is_read else planned.writes)[name])
            format, samples = Format(texture.format), texture.sample_count
            attachment: dict[str, Any] = {
                "view": binder.view(texture, "2d", use.layer, use.mip or 0)
            }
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
                depth, depth_format = attachment | own, format
            else:
                formats.append(format)
                colors.append(attachment | operations)
        self._colors, self._depth, self._reference = colors, depth, task.stencil_reference
        self.formats = Formats(tuple(formats), depth_format, samples)

    def begin(self, encoder: Any, stamps: Any, counters: Counters) -> Any:
        """Begin the pass, and count that and its end."""
        render_pass = encoder.begin_render_pass(
            color_attachments=self._colors,
            depth_stencil_attachment=self._depth,
            timestamp_writes=stamps,
        )
        if self._reference:
            render_pass.set_stencil_reference(self._reference)
        counters.render_passes += 1
        counters.calls += 2 + bool(self._reference)
        return render_pass

    def bundle_encoder(self) -> Any:
        formats, depth = self.formats, self._depth or {}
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
    task: RenderTask, planned: PlannedTask, binder: Binder, formats: Formats, objects: Any = None
) -> dict[int, BuiltState]:
    """If there is a buffer of `objects`, instanced draws take each instance's object from it."""
    states, listed = {}, instanced_states(task.draws).tolist() if objects else []
    for number in np.unique(task.draws.rows["state"]).tolist():
        state = task.draws.states[number]
        pipeline, vertices = state.pipeline, tuple(map(binder.buffer, state.geometry.vertices))
        if number in listed:
            pipeline = replace(pipeline, program=pipeline.program.with_constants(LISTED=True))
            vertices += (objects,)
        built = render_pipeline(pipeline, formats)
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
    def __init__(self, planned: PlannedTask, binder: Binder, plan: Plan) -> None:
        task = planned.step.task
        assert isinstance(task, RenderTask) and planned.calls is not None
        self._recorded = plan.recorded
        self._attachments = Attachments(task, planned, binder)
        self._objects: Any = None
        self._uploaded: NDArray[np.uint32] | None = None
        if task.is_sorted and plan.meshes and len(instanced_states(task.draws)):
            count = plan.meshes.table["object_count"][task.draws.rows["mesh"]].sum()
            self._objects = binder.buffer(Data(np.zeros(count, np.uint32)))
        self._states = states_of(task, planned, binder, self._attachments.formats, self._objects)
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

    def encode(self, encoder: Any, feeds: DynamicBuffers, stamps: Any, counters: Counters) -> None:
        self._visibility.update(feeds)
        calls = self._counts.apply(self._visibility.calls, feeds)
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
            self._commands.encode(render_pass, self._visibility.visible, counters)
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
