"""Finds the work in a program's frames that changes nothing, or that fewer calls could do."""

import bisect
import hashlib
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
import wgpu

from .callers import caller, is_users_file, users_line
from .commands import BINDS, DRAWS, Tally
from .counting import COMMANDS, FIXED_STATE, Counting
from .hooks import Call, Layer, intercepts
from .objects import bytes_of, extent_of, note_of, region_bytes, triple
from .owners import Owners
from .timing import Span

UPLOADS, BINDINGS, RUNS, CREATIONS = "upload", "bind", "draw", "create"

_BOUND = {
    "set_pipeline": "pipelines",
    "set_bind_group": "bind groups",
    "set_vertex_buffer": "vertex buffers",
    "set_index_buffer": "index buffers",
}
_CREATED = {
    "create_buffer": "buffers",
    "create_texture": "textures",
    "create_shader_module": "shader modules",
    "create_render_pipeline": "render pipelines",
    "create_render_pipeline_async": "render pipelines",
    "create_compute_pipeline": "compute pipelines",
    "create_compute_pipeline_async": "compute pipelines",
    "create_bind_group": "bind groups",
    "create_sampler": "samplers",
}
_CHEAP = ("bind groups", "samplers")  # Libraries make a few for each frame on purpose.
_OBJECTS_NAMED = 2

Box = tuple[tuple[int, int], ...]  # a range along each axis


@dataclass(slots=True)
class Event:
    """One call that the frame could do without."""

    kind: str
    what: str
    line: str
    seconds: float
    nbytes: int = 0
    resource: Any = None  # of an upload
    owner: Any = None  # of a command
    span: Span | None = None


@dataclass
class _Run:
    """What a pass's next draw must share with its last to join it."""

    key: Any = None
    state: dict[str, Any] = field(default_factory=dict)
    bind_seconds: float = 0.0  # since the last draw


class Contents:
    """Digests of what was uploaded where, from one frame to the next."""

    def __init__(self) -> None:
        self._digests: dict[Any, dict[Box, bytes]] = defaultdict(dict)
        # Sorted, so that a buffer of 10,000 slots is not searched whole for each upload.
        self._boxes: dict[Any, list[Box]] = defaultdict(list)
        self._widest: dict[Any, int] = defaultdict(int)

    def write(self, place: Any, box: Box, data: Any) -> bool:
        """Record an upload, and return whether that part already held these bytes."""
        known, digest = self._digests[place], hashlib.sha1(data, usedforsecurity=False).digest()
        is_same = known.get(box) == digest
        if box not in known:
            self.forget(place, box)
            bisect.insort(self._boxes[place], box)
            self._widest[place] = max(self._widest[place], box[0][1] - box[0][0])
        known[box] = digest
        return is_same

    def forget(self, place: Any, box: Box) -> None:
        boxes, (start, end) = self._boxes[place], box[0]
        first = bisect.bisect(boxes, start - self._widest[place], key=lambda each: each[0][0])
        last = bisect.bisect_left(boxes, end, key=lambda each: each[0][0])
        for other in [each for each in boxes[first:last] if _overlap(each, box)]:
            boxes.remove(other)
            del self._digests[place][other]


def _overlap(one: Box, other: Box) -> bool:
    return all(a < d and c < b for (a, b), (c, d) in zip(one, other, strict=True))


class Stopwatch(Layer):
    """Times uploads and creations from beneath all other layers, so that a cost is wgpu's."""

    seconds = 0.0

    @intercepts(
        *("queue.write_buffer", "queue.write_texture"),
        *(f"device.{name}" for name in _CREATED),
    )
    def _time(self, call: Call, *args: Any, **kwargs: Any) -> Any:
        began = perf_counter()
        result = call(*args, **kwargs)
        self.seconds = perf_counter() - began
        return result


class CommandClock(Layer):
    """Times commands in a frame that does nothing else.

    They take microseconds, and half as long again in an inspected frame, whose caches are cold.
    """

    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = defaultdict(list)

    @intercepts(*COMMANDS, named=True)
    def _time(self, name: str, call: Call, *args: Any, **kwargs: Any) -> None:
        began = perf_counter()
        call(*args, **kwargs)
        self._seconds[name].append(perf_counter() - began)

    def medians(self) -> dict[str, float]:
        return {name: statistics.median(each) for name, each in self._seconds.items()}


class Inspection(Counting):
    """Counts one frame, and notes its redundant calls and whose they are."""

    def __init__(
        self, contents: Contents, owners: Owners, stopwatch: Stopwatch, costs: dict[str, float]
    ) -> None:
        super().__init__()
        self._costs = costs  # in seconds, by command
        self._contents, self.owners, self._stopwatch = contents, owners, stopwatch
        self.events: list[Event] = []
        self.uploads: list[tuple[Any, int]] = []  # each one's resource and size
        self.draws: list[tuple[Span, Any, float]] = []  # each one's pass, object and triangles
        self._runs: dict[Span, _Run] = defaultdict(_Run)

    def count(self, span: Span, name: str, args: Any, kwargs: Any) -> bool:
        tally, run, seconds = span.tally, self._runs[span], self._costs.get(name, 0.0)
        assert tally
        before, tally.triangles = tally.triangles, 0
        is_redundant = super().count(span, name, args, kwargs)
        triangles, tally.triangles = tally.triangles, tally.triangles + before
        if is_redundant:
            self._note(BINDINGS, _BOUND[name], seconds, span)
        elif name in BINDS:
            run.bind_seconds += seconds
        elif name in DRAWS:
            self.draws.append((span, self.owners.current, triangles))
            key = tally.pipeline, dict(run.state), _textures_of(tally)
            if key == run.key:
                self._note(RUNS, "draws", seconds + run.bind_seconds, span)
            run.key, run.bind_seconds = key, 0.0
        elif name in FIXED_STATE and name.startswith("set_"):
            run.state[name] = repr((args, kwargs))
        else:
            run.key = None
        return is_redundant

    @intercepts("queue.write_buffer")
    def _write_buffer(
        self,
        call: Call,
        queue: Any,
        buffer: Any,
        buffer_offset: int,
        data: Any,
        data_offset: int = 0,
        size: int | None = None,
    ) -> None:
        call(queue, buffer, buffer_offset, data, data_offset, size)
        content = _as_bytes(data)[int(data_offset) :][: int(size or 0) or None]
        box = ((int(buffer_offset), int(buffer_offset) + len(content)),)
        self._upload("buffer", buffer, len(content), self._contents.write(buffer, box, content))

    @intercepts("buffer.write_mapped")
    def _write_mapped(self, call: Call, buffer: Any, data: Any, buffer_offset: Any = None) -> None:
        call(buffer, data, buffer_offset)
        self._contents.forget(buffer, ((0, buffer.size),))
        self.uploads.append((buffer, memoryview(data).nbytes))

    @intercepts("queue.write_texture")
    def _write_texture(
        self, call: Call, queue: Any, destination: Any, data: Any, data_layout: Any, size: Any
    ) -> None:
        call(queue, destination, data, data_layout, size)
        texture, nbytes = destination["texture"], region_bytes(destination["texture"], size)
        origin = triple(destination.get("origin") or (), ("x", "y", "z"), 0)
        box = tuple((at, at + span) for at, span in zip(origin, extent_of(size), strict=True))
        layout = repr(
            [data_layout.get(key) for key in ("offset", "bytes_per_row", "rows_per_image")]
        )
        digest = hashlib.sha1(_as_bytes(data), usedforsecurity=False).digest() + layout.encode()
        place = texture, destination.get("mip_level", 0)
        self._upload("texture", texture, nbytes, self._contents.write(place, box, digest))

    @intercepts(*(f"device.{name}" for name in _CREATED), named=True)
    def _create(self, name: str, call: Call, device: Any, **descriptor: Any) -> Any:
        made, frame, what = call(device, **descriptor), caller(), _CREATED[name]
        if what not in _CHEAP or is_users_file(frame):
            nbytes = bytes_of(made) if what in ("buffers", "textures") else 0
            line, seconds = users_line(frame), self._stopwatch.seconds
            self.events.append(Event(CREATIONS, what, line, seconds, nbytes))
        return made

    def _upload(self, what: str, resource: Any, nbytes: int, is_same: bool) -> None:
        self.uploads.append((resource, nbytes))
        if is_same:
            line = self.owners.marked_at.get(resource) or users_line(caller())
            event = Event(UPLOADS, f"{what}s", line, self._stopwatch.seconds, nbytes, resource)
            self.events.append(event)

    def _note(self, kind: str, what: str, seconds: float, span: Span) -> None:
        line = users_line(caller())
        self.events.append(Event(kind, what, line, seconds, owner=self.owners.current, span=span))


def _as_bytes(data: Any) -> Any:
    """A flat view of anything that wgpu can upload, structured arrays too."""
    view = memoryview(data)
    if not view.c_contiguous:
        return view.tobytes(order="A")
    return np.frombuffer(view, np.uint8)


def _textures_of(tally: Tally) -> list[Any]:
    """A bind group that was made unobserved may hold any texture, so it stands for itself."""
    return [note.textures if (note := note_of(each)) else each for each in tally.groups.values()]


@dataclass(frozen=True)
class InspectedFrame:
    inspection: Inspection
    spans: list[Span]  # those submitted
    total: Tally


def findings_of(frames: Sequence[InspectedFrame]) -> list[dict[str, Any]]:
    """Return a row for each kind of redundant call from each line, the costliest first.

    The first frame only shows what the buffers hold. What is not in every later frame is left out.
    """
    names = frames[-1].inspection.owners.names()
    grouped = [_grouped(events) for events in _confirmed_events(frames)]
    rows = []
    for key, last in grouped[-1].items():
        if not all(key in each for each in grouped):
            continue
        (kind, what, line), same = key, [each[key] for each in grouped]
        owners = frames[-1].inspection.owners
        involved = [
            wobject
            for event in last
            for wobject in ([event.owner] if event.span else owners.of_resource(event.resource))
        ]
        named = [names[each] for each in involved if each in names]
        named += ["the camera" for event in last if owners.is_cameras(event.resource)]
        rows.append(
            {
                "kind": kind,
                "what": what,
                "count": statistics.median_low(map(len, same)),
                "bytes": statistics.median_low(sum(e.nbytes for e in each) for each in same),
                "cost_ms": 1000 * statistics.median(sum(e.seconds for e in each) for each in same),
                "line": line,
                "objects": _listed(named),
            }
        )
    return sorted(rows, key=lambda row: -row["cost_ms"])


def objects_of(frames: Sequence[InspectedFrame]) -> list[dict[str, Any]]:
    """Return what each pygfx object drew and uploaded in the last frame.

    An upload of something that several objects bind is shared out among them, so the sums hold.
    """
    last, submitted = frames[-1].inspection, set(frames[-1].spans)
    totals: dict[Any, dict[str, float]] = defaultdict(lambda: dict.fromkeys(_OBJECT_COUNTS, 0))
    for span, wobject, triangles in last.draws:
        if wobject is not None and span in submitted:
            totals[wobject]["draws"] += 1
            totals[wobject]["triangles"] += triangles

    def share(resource: Any, **amounts: int) -> None:
        wobjects = last.owners.of_resource(resource)
        for wobject in wobjects:
            for name, amount in amounts.items():
                totals[wobject][name] += amount / len(wobjects)

    for resource, nbytes in last.uploads:
        share(resource, uploads=1, upload_bytes=nbytes)
    for event in _confirmed_events(frames)[-1]:
        if event.kind == UPLOADS:
            share(event.resource, unchanged_bytes=event.nbytes)
    names = last.owners.names()
    return [{"object": name, **totals[each]} for each, name in names.items() if each in totals]


def contents_of(frame: InspectedFrame) -> dict[str, str]:
    """Return, for each pass that draws pygfx objects, those with the most triangles in it."""
    names, drawn = frame.inspection.owners.names(), defaultdict(list)
    for span, wobject, _ in sorted(frame.inspection.draws, key=lambda each: -max(0, each[2])):
        if wobject in names:
            drawn[span.name].append(names[wobject])
    return {name: _listed(list(dict.fromkeys(each))) for name, each in drawn.items()}


_OBJECT_COUNTS = ("draws", "triangles", "uploads", "upload_bytes", "unchanged_bytes")


def _confirmed_events(frames: Sequence[InspectedFrame]) -> list[list[Event]]:
    """Leave out commands that were never submitted, and uploads that undo the GPU's writes."""
    copied = set().union(*(each.inspection.overwritten for each in frames))
    shaded = set().union(*(each.total.written for each in frames))
    knows_written = all(each.total.knows_written for each in frames)

    def may_have_changed(resource: Any) -> bool:
        if resource in copied:
            return True
        if isinstance(resource, wgpu.GPUTexture):
            return bool(resource.usage & wgpu.TextureUsage.STORAGE_BINDING)
        is_storage = bool(resource.usage & wgpu.BufferUsage.STORAGE)
        return is_storage and (resource in shaded or not knows_written)

    confirmed = []
    for frame in frames[1:]:
        spans = {None, *frame.spans}
        confirmed.append(
            [
                event
                for event in frame.inspection.events
                if event.span in spans and not (event.resource and may_have_changed(event.resource))
            ]
        )
    return confirmed


def _grouped(events: list[Event]) -> dict[tuple[str, str, str], list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[event.kind, event.what, event.line].append(event)
    return groups


def _listed(names: list[str]) -> str:
    """The objects that occur most, and how many others there are."""
    counts = Counter(names)
    shown = ", ".join(name for name, _ in counts.most_common(_OBJECTS_NAMED))
    return shown + (f" and {more:,} more" if (more := len(counts) - _OBJECTS_NAMED) > 0 else "")
