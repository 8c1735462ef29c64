"""`Program`: draws someone else's frames, and times, counts or inspects each."""

import math
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from .._errors import Error
from .callers import PassNames
from .canvases import CanvasDrawing, Pixels, is_drawable, picture_of_texture
from .commands import COUNTS, Tally
from .counting import Counting
from .hooks import Layer, intercepting
from .instrument import TIMESTAMPS, layers_unless_instrumented
from .objects import bytes_of, held_bytes
from .owners import Owners
from .queries import DeviceQueries
from .redundancy import (
    CommandClock,
    Contents,
    InspectedFrame,
    Inspection,
    Stopwatch,
    contents_of,
    findings_of,
    objects_of,
)
from .timing import Timing, held_ms

Row = dict[str, Any]

INSPECTED_FRAMES = 5

TOO_LATE = (
    "no GPU times, as its device was made before gx.instrument(): call that first, "
    "and in a notebook restart the kernel"
)
_NO_TIMESTAMPS = "no GPU times, as its adapter has no timestamp queries"
NO_WGPU = "drawn by the user's code without wgpu, so only its frame time is known"
_UNOBSERVED = (
    "its GPU time and counters are not known, as it submits commands that it recorded "
    "outside the profiled frames"
)
_UNKNOWN_DRAWS = (
    "some counters are not known, as it uses pipelines, bind groups, bundles or indirect buffers "
    "that were made before gx.instrument()"
)
_WHOLE_DEVICE = "its memory is that of everything on its device"
_UNSTAMPED = "some of its passes got no valid timestamps"


_recording = threading.Lock()


def is_recording() -> bool:
    return _recording.locked()


@dataclass
class Recording:
    """One frame. Its times are there once the block that records it has ended."""

    timing: Timing
    times: dict[str, float] = field(default_factory=dict)
    total: Tally | None = None


@dataclass(frozen=True)
class Report:
    """What untimed frames showed about a program."""

    findings: list[Row]
    objects: list[Row]
    pass_contents: dict[str, str]
    held_bytes: int


class Program:
    """A function of time, a canvas, a pygfx renderer or a fastplotlib figure.

    A timed frame gives times and uploads. Its other counters are those of the last counted frame.
    `layers` are put over every frame, to change what it draws.
    """

    def __init__(self, draw: Any, layers: Sequence[Layer] = ()) -> None:
        self._draw: Callable[[float], object] = CanvasDrawing(draw) if is_drawable(draw) else draw
        self.layers = list(layers)
        self.devices: dict[Any, DeviceQueries] = {}
        self.notes: dict[str, None] = {}
        self._names = PassNames()
        self._counters: dict[str, float] = {}
        self._pass_counts: dict[str, list[tuple[float, float]]] = {}  # draws and triangles
        self._canvas_texture: Any = None
        self._held_bytes: int | None = None

    def time(self, time: float) -> tuple[Row, list[Row]]:
        """Draw a frame and wait for it. Return its row, and one for each pass.

        The very first frame is counted too, so it is slower than its like.
        """
        return self.rows(self.record(time))

    def record(self, time: float) -> Recording:
        """Draw a timed frame and wait for it."""
        with self.recording(timed=True, counting=None if self._counters else Counting()) as frame:
            self._call(time)
        return frame

    def count(self, time: float) -> None:
        """Draw a frame whose counters stand for the timed frames that follow."""
        with self.recording(timed=False, counting=Counting()):
            self._call(time)

    def inspect(self, times: Sequence[float]) -> Report:
        """Draw at least three consecutive frames, and find what is redundant in them."""
        contents, owners, stopwatch, frames = Contents(), Owners(), Stopwatch(), []
        with intercepting(clock := CommandClock()), self.recording(timed=False):
            self._call(times[0])
        for time in times[1:]:
            inspection = Inspection(contents, owners, stopwatch, clock.medians())
            with (
                intercepting(stopwatch, owners),
                self.recording(timed=False, counting=inspection) as frame,
            ):
                self._call(time)
            assert frame.total
            frames.append(InspectedFrame(inspection, frame.timing.spans, frame.total))
        found = findings_of(frames), objects_of(frames), contents_of(frames[-1])
        del frames, inspection, contents, frame  # They hold what those frames made and dropped.
        return Report(*found, held_bytes(self.devices))

    def picture(self) -> Pixels | None:
        """Return the last frame's picture, if it drew on a canvas that can be read."""
        if isinstance(self._draw, CanvasDrawing):
            return self._draw.picture()
        return self._canvas_texture and picture_of_texture(self._canvas_texture)

    @contextmanager
    def recording(self, *, timed: bool, counting: Counting | None = None) -> Iterator[Recording]:
        """Record the block as one frame, and wait for the GPU at its end."""
        if not _recording.acquire(blocking=False):
            raise Error("a frame is already being profiled, and one cannot be inside another")
        timing = Timing(self._names, stamped=timed)
        frame = Recording(timing)
        layers = [*layers_unless_instrumented(), timing, *filter(None, [counting]), *self.layers]
        try:
            with intercepting(*layers):
                began = perf_counter()
                yield frame
                cpu_s = perf_counter() - began
            waiting = perf_counter()
            for queries in timing.devices.values():
                queries.wait()
            wall_ms = 1000 * (cpu_s + perf_counter() - waiting)
            frame.times = {
                "wall_ms": wall_ms,
                "sync_ms": 0.0,
                "cpu_ms": 1000 * max(cpu_s - timing.wait_s, 0),
                "gpu_ms": timing.read_stamps(wall_ms) if timed else math.nan,
                "upload_ms": 1000 * timing.upload_s,
                "encode_ms": 1000 * timing.encode_s,
                "submit_ms": 1000 * timing.submit_s,
            }
            held = held_ms(frame.times, 1000 * timing.queue_s)
            frame.times["cpu_ms"] -= held
            frame.times["submit_ms"] -= held
            self.devices |= timing.devices
            self._canvas_texture = timing.canvas_texture or self._canvas_texture
            if counting:
                frame.total = counting.total(timing.spans)
                self._keep_counts(timing, frame.total)
            self._take_notes(timing, timed)
        finally:
            _recording.release()
            for device in timing.destroyed:
                device.destroy()

    def rows(self, frame: Recording) -> tuple[Row, list[Row]]:
        """Return a timed frame's row, and those of its passes."""
        timing, unknown = frame.timing, (math.nan, math.nan)
        spans = [span for span in timing.spans if not span.is_idle]
        counts = {name: iter(each) for name, each in self._pass_counts.items()}
        passes = []
        for span in spans:
            found = counts.get(span.name, iter(())) if span.kind != "copies" else iter([(0, 0)])
            draws, triangles = next(found, unknown)
            times = {"start_ms": span.start_ms, "gpu_ms": span.gpu_ms}
            counted = {"draws": draws, "shaded": math.nan, "triangles": triangles}
            passes.append({"pass_name": span.name, **times, **counted})
        row = dict.fromkeys((*COUNTS, "gpu_bytes"), math.nan) | self._counters
        row |= {
            "render_passes": sum(span.kind == "render" for span in spans),
            "compute_passes": sum(span.kind == "compute" for span in spans),
            "uploads": timing.uploads,
            "uniform_uploads": timing.uniform_uploads,
            "upload_bytes": timing.upload_bytes,
            "submits": timing.submits,
        }
        if timing.unobserved:
            row |= dict.fromkeys((*COUNTS, "render_passes", "compute_passes"), math.nan)
        if not self.devices:  # It may draw through another API, of which nothing is seen.
            unseen = dict.fromkeys([*frame.times, *row], math.nan)
            return unseen | {"wall_ms": frame.times["wall_ms"]}, []
        return frame.times | row, passes

    def _call(self, time: float) -> None:
        """rendercanvas only logs an error in a draw function, which would pass for a fast frame."""
        logged = getattr(sys, "last_value", None)
        self._draw(time)
        if (error := getattr(sys, "last_value", None)) is not logged and error is not None:
            raise error

    def _keep_counts(self, timing: Timing, total: Tally) -> None:
        self._pass_counts = defaultdict(list)
        for span in timing.spans:
            if span.tally and not span.is_idle:
                self._pass_counts[span.name].append((span.tally.draws, span.tally.triangles))
        counters = {name: getattr(total, name) for name in COUNTS}
        counters["calls"] += timing.uploads + timing.submits + 2 * timing.command_buffers
        if any(map(math.isnan, counters.values())):
            self.notes[_UNKNOWN_DRAWS] = None
        if any(span.tally is None and span.kind != "copies" for span in timing.spans):
            counters = dict.fromkeys(counters, math.nan)  # An earlier frame recorded that pass.
        if total.knows_used:
            counters["gpu_bytes"] = sum(map(bytes_of, total.used))
        else:
            if self._held_bytes is None:
                self._held_bytes = held_bytes(self.devices)
            counters["gpu_bytes"], self.notes[_WHOLE_DEVICE] = self._held_bytes, None
        self._counters = counters

    def _take_notes(self, timing: Timing, timed: bool) -> None:
        if self.devices:
            self.notes.pop(NO_WGPU, None)
        else:
            self.notes[NO_WGPU] = None
        if timing.unobserved and timed:
            self.notes[_UNOBSERVED] = None
        for span in timing.spans:
            if not span.queries.has_timestamps:
                is_offered = TIMESTAMPS in span.queries.device.adapter.features
                self.notes[TOO_LATE if is_offered else _NO_TIMESTAMPS] = None
                break
            if timed and not span.is_idle and math.isnan(span.gpu_ms):
                self.notes[_UNSTAMPED] = None
