"""Where an arm's gain or loss comes from, and whether an engine in C++ would see it, in words."""

from typing import Any

from ..._data.causes import CALLS_AND_UPLOADS, Cause, Part
from ..tables import Tables
from .numbers import number
from .period_wording import in_flight

_NAMED = 3  # Parts, in each direction.
_MINOR = 0.1  # A change in Python below this share of the GPU's needs no word of its own.
_COUNTERS = {"calls": "calls", "uniform_uploads": "uniform uploads"}


def sentence(view: Tables, row: Any) -> str:
    cause = view.causes[row.Index]
    if cause is None:
        return ""
    gains = [part for part in cause.parts if part.ms < 0]
    losses = [part for part in cause.parts if part.ms > 0]
    if view.whole["verdict"][row.Index] not in ("faster", "slower") and not (gains and losses):
        return ""
    if not cause.parts:
        return (
            "The change is in waiting, or in parts that are each within noise, so "
            "these times do not say what would carry over to C++."
        )
    sides = [("saves", gains), ("loses", losses)]
    if cause.arm_ms > cause.baseline_ms:
        sides.reverse()
    said = [f"{verb} {_listed(view, row, parts)}" for verb, parts in sides if parts]
    software = view.runs[row.run].software
    subject = "It" if view.metric == "wall_ms" else "In the whole frame it"
    if in_flight(view.runs[row.run]):  # Parts that overlap do not add up.
        subject = "In a frame drawn alone it"
    return f"{subject} {', but '.join(said)}; {_in_an_engine(cause, software)}."


def _listed(view: Tables, row: Any, parts: list[Part]) -> str:
    ordered = sorted(parts, key=lambda part: -abs(part.ms))
    items = [f"{number(abs(part.ms))} ms {_place(view, row, part)}" for part in ordered]
    if len(ordered) > _NAMED + 1:
        others = ordered[_NAMED:]
        items[_NAMED:] = [f"{number(abs(sum(part.ms for part in others)))} ms in smaller parts"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _place(view: Tables, row: Any, part: Part) -> str:
    if part.kind == "gpu":
        return f"on the GPU in {part.name}"
    counts = []
    if part.name == CALLS_AND_UPLOADS:  # The counters hint at which of the two it was.
        frames = [
            view.frames[view.frames["row"] == at] for at in (view.baseline_row(row), row.Index)
        ]
        for counter in filter(view.frames.columns.__contains__, _COUNTERS):
            before, after = (each[counter].median() for each in frames)
            if before != after:
                counts.append(f"{before:,.0f} to {after:,.0f} {_COUNTERS[counter]}")
    return f"in {part.name}" + (f" ({', '.join(counts)})" if counts else "")


def _in_an_engine(cause: Cause, software: bool) -> str:
    python, gpu = cause.total("python"), cause.total("gpu" if cause.gpu_timed else "other")
    driver = cause.total("driver")
    if abs(cause.rest.ms) > max(abs(python), abs(gpu), abs(driver)):
        # It outweighs the parts' sums, but gains and losses cancel in those.
        rest, size = cause.rest.ms, f"{number(abs(cause.rest.ms))} ms"
        is_largest = abs(rest) > max(
            sum(part.ms for part in cause.parts if part.ms > 0),
            -sum(part.ms for part in cause.parts if part.ms < 0),
        )
        change = f"a {'gain' if rest < 0 else 'loss'} of {size}"
        return (
            f"{f'a larger change, of {size},' if is_largest else change} is in waiting or "
            "within noise, so these times do not say what would carry over to C++"
        )
    if driver:
        seen = driver + (gpu if cause.gpu_timed else 0.0)
        where = "on the CPU and the GPU together" if gpu and cause.gpu_timed else "on the CPU"
        words = f"a {'gain' if seen < 0 else 'loss'} of {number(abs(seen))} ms {where} would carry"
        return f"{words} over to C++ on wgpu" + ", and the time in Python mostly not" * bool(python)
    if not gpu:  # However small beside Python's, a change on the GPU is what an engine sees.
        words = "that is time in Python, which would mostly not carry over to C++"
        return words + (
            ", and a software adapter cannot say what a GPU would do" if software else ""
        )
    unknown = ""
    if software:
        unknown = "a software adapter's GPU time does not say what would carry over to a real GPU"
    elif not cause.gpu_timed:
        unknown = "with no timestamps, waiting only hints at the GPU time that would carry over"
    if abs(python) <= _MINOR * abs(gpu):
        if unknown:
            return f"{unknown} {'in' if software else 'to'} C++"
        return f"{'most of ' if python else ''}that is GPU time, which would carry over to C++"
    mostly_not = "time in Python would mostly not carry over to C++"
    if unknown:
        return f"{mostly_not}, and {unknown}"
    outcome = f"{'gain' if gpu < 0 else 'loss'} of {number(abs(gpu))} ms"
    if (gpu < 0) == (python < 0):
        return f"the GPU's {outcome} would carry over to C++, and the time in Python mostly not"
    return f"{mostly_not}, which leaves the GPU's {outcome}"
