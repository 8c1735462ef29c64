"""A frame as spans on a CPU and a GPU track, and results as a Chrome trace of those."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from ..tables import Tables
from ..text import wording

CPU_STAGES = ("read the scene", "upload, encode, submit", "wait for the GPU")
USER_DRAW = "the user's draw"
CLOCKS = "The GPU has its own clock: its track is drawn from the submit."
_GAP_MS = 0.01


class Span(NamedTuple):
    name: str
    start_ms: float
    length_ms: float


def cpu_spans(frame: Any) -> list[Span]:
    if math.isnan(frame.cpu_ms):
        return [Span(USER_DRAW, 0.0, frame.wall_ms)]
    if math.isfinite(getattr(frame, "encode_ms", math.nan)):  # A program's, which has no stages.
        waiting = Span(CPU_STAGES[2], frame.cpu_ms, frame.wall_ms - frame.cpu_ms)
        return [Span(USER_DRAW, 0.0, frame.cpu_ms), waiting]
    submitted = frame.sync_ms + frame.cpu_ms
    starts = (0.0, frame.sync_ms, submitted)
    lengths = (frame.sync_ms, frame.cpu_ms, frame.wall_ms - submitted)
    return [span for span in map(Span, CPU_STAGES, starts, lengths) if span.length_ms > 0]


def gpu_spans(frame: Any, passes: list[Any]) -> list[Span]:
    # Some drivers start work before submit returns. It cannot end after the frame has.
    # A program's gpu_ms leaves out the gaps between its submits, so its passes can reach further.
    extent = max([frame.gpu_ms, *(each.start_ms + each.gpu_ms for each in passes)])
    origin = max(min(frame.sync_ms + frame.cpu_ms, frame.wall_ms - extent), 0)
    spans = [Span(each.pass_name, origin + each.start_ms, each.gpu_ms) for each in passes]
    timed = [span for span in spans if math.isfinite(span.start_ms + span.length_ms)]
    return sorted(timed, key=lambda span: span.start_ms)


def chrome_trace(view: Tables) -> dict[str, Any]:
    """A process for each arm, with its timed frames laid end to end."""
    passes: defaultdict[tuple[Any, ...], list[Any]] = defaultdict(list)
    for each in view.passes.itertuples():
        passes[each.row, each.trial, each.frame].append(each)
    events: list[dict[str, Any]] = []
    for row, label in zip(view.records, view.labels, strict=True):
        process = row.Index + 1
        # Perfetto tells threads apart by their number alone.
        cpu = 1000 * (len(view.rows) + process)
        name = f"{label} {row.notes}".strip()
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}})
        gpu_ends: list[int] = []
        clock = 0.0
        frame: Any
        for frame in view.frames[view.frames["row"] == row.Index].itertuples():
            whole = Span(f"trial {frame.trial}, frame {frame.frame}", 0, frame.wall_ms)
            for span in (whole, *cpu_spans(frame)):
                events.append(_event(span, clock, process, cpu))
            for span in gpu_spans(frame, passes[row.Index, frame.trial, frame.frame]):
                # Passes overlap on some GPUs, and spans on one track may not.
                start, end = _nanoseconds(span, clock)
                lane = next(
                    (at for at, busy in enumerate(gpu_ends) if busy <= start), len(gpu_ends)
                )
                gpu_ends[lane : lane + 1] = [end]
                events.append(_event(span, clock, process, cpu + 1 + lane))
            clock += frame.wall_ms + _GAP_MS
        for index, track in enumerate(["CPU", *["GPU"] * len(gpu_ends)]):
            where = {"pid": process, "tid": cpu + index}
            events.append({"ph": "M", "name": "thread_name", **where, "args": {"name": track}})
    notes = [CLOCKS, *wording.cautions(view), *wording.remarks(view)]
    about = {"setting": wording.setting(view), "notes": notes}
    return {"traceEvents": events, "displayTimeUnit": "ms", "otherData": about}


def _nanoseconds(span: Span, clock: float) -> tuple[int, int]:
    """Rounded inward, so that rounding never makes neighbours overlap."""
    start = math.ceil((clock + span.start_ms) * 1e6)
    return start, max(math.floor((clock + span.start_ms + span.length_ms) * 1e6), start)


def _event(span: Span, clock: float, process: int, thread: int) -> dict[str, Any]:
    start, end = _nanoseconds(span, clock)
    when = {"ts": start / 1000, "dur": (end - start) / 1000}
    return {"ph": "X", "name": span.name, "pid": process, "tid": thread, **when}
