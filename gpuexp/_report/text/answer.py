"""The one sentence that a comparison or a sweep opens with.

An arm "pays" only where the verdict on the whole frame is "faster". A gain in one pass, or on one
processor, is named as just that.
"""

import math
from collections.abc import Sequence
from typing import Any

from ..._data.run import FRAME_TIMES
from ..tables import Tables
from . import fidelity, wording
from .numbers import TIMES, factor, number, percent

_ALMOST_SAME_FLIP = 0.002  # In the worst frame.
_MAX_NAMED = 3
_NAME_LETTERS = 60

Rows = Sequence[Any]


def answer(view: Tables) -> str:
    """Say which arms pay, by how much, and what they do to the picture or the outputs."""
    rows = [row for row in view.judged if not view.is_baseline(row)]
    if not rows:
        return _of_lone_arms(view)
    if not (paying := _faster(rows)):
        return f"{wording.capital(_no_gain(view, rows))}{_consolation(view, rows)}."
    if len(view.runs) > 1:
        return f"{_where_it_pays(view, rows, paying)}."
    best = _fastest(paying)
    gain = f"{quoted(best.arm)} {_gain(view, best)}{_at_what_cost(view, [best])}."
    if len(rows) == 1:
        return gain
    if len(paying) == 1:
        return f"One of {len(rows)} arms is surely faster: {gain}"
    every = "Both arms" if len(rows) == 2 else f"All {len(rows)} arms"
    count = every if len(paying) == len(rows) else f"{len(paying)} of {len(rows)} arms surely"
    return f"{count} pay, and {gain}"


def of_winner(view: Tables, arm: str) -> str:
    """Say what an arm does, to follow "it"."""
    row = next(row for row in view.judged if row.arm == arm)
    if row.verdict == "faster":
        return f"{_gain(view, row)}{_at_what_cost(view, [row])}"
    is_sure = row.verdict != "inconclusive"
    text = f"does not {'' if is_sure else 'surely '}make {_whole(view)} faster"
    if (part := view.records[row.Index]).verdict == "faster":
        text += f", though it {_part_gain(view, part)}"
    return text


def quoted(arm: str) -> str:
    return f"“{arm if len(arm) <= _NAME_LETTERS else arm[:_NAME_LETTERS] + '…'}”"


def _faster(rows: Rows) -> list[Any]:
    return [row for row in rows if row.verdict == "faster"]


def _fastest(rows: Rows) -> Any:
    """A row that takes no time has no speed-up, and is ahead of all that have one."""
    return max(rows, key=lambda row: math.inf if math.isnan(row.speedup) else row.speedup)


def _whole(view: Tables) -> str:
    return "the kernels" if view.is_of_kernels else "the frame"


def _gain(view: Tables, row: Any, what: str = "") -> str:
    what = what or _whole(view)
    if math.isnan(row.speedup):
        return f"takes {what} down to 0 ms"
    interval = "" if math.isnan(row.low) else f" ({wording.interval(row)})"
    return f"makes {what} {wording.speedup(row)} as fast{interval}"


def _part_gain(view: Tables, row: Any) -> str:
    parts = {"gpu_ms": "the GPU's work", "cpu_ms": "the CPU's work"}
    is_time = view.metric in FRAME_TIMES
    name = f"the {wording.measured(view)}" if is_time else f"the {view.metric} pass"
    return _gain(view, row, parts.get(view.metric, name))


def _no_gain(view: Tables, rows: Rows) -> str:
    verdicts, whole = {row.verdict for row in rows}, _whole(view)
    arms = list(dict.fromkeys(row.arm for row in rows))
    subject = quoted(arms[0]) if len(arms) == 1 else "every arm"
    everywhere = f" {_in_runs(view, len(view.runs))}" if len(view.runs) > 1 else ""
    if all(math.isnan(row.median_ms) for row in rows):
        return f"{'no arm has a' if arms[1:] else f'{subject} has no'} {wording.measured(view)}"
    if verdicts == {"slower"}:
        losses = [1 / row.speedup - 1 for row in rows]
        by = " to ".join(dict.fromkeys(map(percent, (min(losses), max(losses)))))
        by = "" if any(map(math.isnan, losses)) else f", taking {by} longer"
        return f"{subject} makes {whole} slower{everywhere}{by}"
    if verdicts == {"same"}:
        margin = 100 * max(run.margin for run in view.runs)
        return f"{subject} leaves {whole} as fast as before{everywhere}, to within {margin:g}%"
    anyone = "any arm" if arms[1:] else subject
    open_rows = [row for row in rows if row.verdict == "inconclusive"]
    if not open_rows:
        return f"{'no arm makes' if arms[1:] else f'{subject} does not make'} {whole} faster"
    if any(math.isnan(row.high) for row in open_rows):
        return f"there are too few trials to tell whether {anyone} makes {whole} faster"
    low, high = min(row.low for row in open_rows), max(row.high for row in open_rows)
    bounds = f"at most {factor(math.ceil(high * 100) / 100)}{TIMES} as fast"
    if len(rows) == 1:
        return (
            f"the trials cannot tell whether {subject} makes {whole} faster "
            f"({wording.ratio(low, rows[0])} to {wording.ratio(high, rows[0])}{TIMES} as fast)"
        )
    start = "no arm surely makes" if arms[1:] else f"{subject} does not surely make"
    return f"{start} {whole} faster ({bounds})"


def _consolation(view: Tables, rows: Rows) -> str:
    """Return what an arm does gain where the frame gains nothing, or what is wrong with it."""
    parts = [view.records[row.Index] for row in rows]
    if gains := _faster(parts):
        best = _fastest(gains)
        subject = "it" if len({row.arm for row in rows}) == 1 else quoted(best.arm)
        return f", though {subject} {_part_gain(view, best)}{_at(view, best)}"
    if wrong := [row for row in rows if _is_wrong(view, row)]:
        return f", and the outputs of {_listed([row.arm for row in wrong])} differ"
    if len(view.runs) == 1 and view.runs[0].reference:
        nearest = min(rows, key=lambda row: math.inf if math.isnan(row.flip) else row.flip)
        if nearest.flip < view.records[0].flip:
            return (
                f", but {quoted(nearest.arm)} is nearest to the reference {_beside(view, nearest)}"
            )
    return ""


def _where_it_pays(view: Tables, rows: Rows, paying: Rows) -> str:
    """Lead with the arm that pays in the most runs, and those that pay in the same ones.

    An arm that pays in fewer, but surely more, comes after them.
    """
    runs: dict[str, list[int]] = {}
    for row in paying:
        runs.setdefault(row.arm, []).append(row.run)
    most = max(map(len, runs.values()))
    best = _fastest([row for row in paying if len(runs[row.arm]) == most])
    arms = [arm for arm in runs if runs[arm] == runs[best.arm]]
    of_best = [row for row in rows if row.arm == best.arm]
    where = _span(view, runs[best.arm], [row.run for row in of_best])
    text = f"{_listed(arms)} pay{'s' * (len(arms) == 1)} {where}"
    if not math.isnan(best.speedup):
        text += f", making {_whole(view)} {'up to ' * (most * len(arms) > 1)}"
        text += f"{wording.speedup(best)} as fast{_at(view, best) * (most == 1 and 'of' in where)}"
    text += _at_what_cost(view, [row for row in paying if row.arm in arms])
    if (top := _fastest(paying)).low > best.high:
        text += f"; {quoted(top.arm)} reaches {wording.speedup(top)}{_at(view, top)}"
        text += _at_what_cost(view, [top])
    return text


def _span(view: Tables, paying: list[int], measured: list[int]) -> str:
    """Name the runs that pay: as a range, if they are one end of a sweep over one amount."""
    if len(measured) == len(view.runs) and (order := _in_order(view)):
        name, pays = view.parameters[0], [run in paying for run in order]
        values = [view.runs[run].point[name] for run in order]
        if all(pays):
            first = _amount(name, values[0], is_bare=True)
            return f"at every point from {first} to {_amount(name, values[-1])}"
        if pays == sorted(pays) and len(paying) > 1:
            return f"from {_amount(name, values[-len(paying)])} on"
        if pays == sorted(pays, reverse=True) and len(paying) > 1:
            return f"up to {_amount(name, values[len(paying) - 1])}"
        if len(paying) == 1:
            return f"at {_amount(name, values[pays.index(True)])}, and surely at no other point"
    return _in_runs(view, len(paying), len(measured))


def _in_runs(view: Tables, count: int, total: int | None = None) -> str:
    start, noun = ("at", "point") if view.parameters else ("in", "run")
    if total == 1:
        return f"{start} the one {noun} that has it"
    return (
        f"{start} every {noun}" if total in (None, count) else f"{start} {count} of {total} {noun}s"
    )


def _in_order(view: Tables) -> list[int]:
    """Return the runs by their one swept amount, or none if they differ in any other way."""
    if len(view.parameters) != 1 or any(view.run_names(without=view.parameters[0])):
        return []
    name = view.parameters[0]
    keys: list[Any] = [
        math.prod(run.size) if name == "size" else run.point[name] for run in view.runs
    ]
    if not all(type(key) in (int, float) for key in keys):
        return []
    return sorted(range(len(keys)), key=keys.__getitem__)


def _amount(name: str, value: Any, *, is_bare: bool = False) -> str:
    """Write "64 lamps" for a count that has a plural name, and "radius=2" for the rest."""
    if name == "size":
        return str(value)
    if type(value) is int and name.endswith("s") and not name.endswith(("ss", "us", "as", "_ms")):
        return f"{value:,}" if is_bare else f"{value:,} {name}"
    return f"{name}={value}"


def _at(view: Tables, row: Any) -> str:
    return f" with {name}" if (name := view.run_names()[row.run]) else ""


def _listed(arms: Sequence[str]) -> str:
    *others, last = names = [quoted(arm) for arm in dict.fromkeys(arms)]
    if len(names) > _MAX_NAMED:
        others, last = names[: _MAX_NAMED - 1], f"{len(names) - _MAX_NAMED + 1} other arms"
    return f"{', '.join(others)} and {last}" if others else last


def _is_wrong(view: Tables, row: Any) -> bool:
    return bool(view.sources[row.run].is_of_kernels and row.max_error > 0)


def _at_what_cost(view: Tables, rows: Rows) -> str:
    """Say the worst that any of these rows does to the picture or the outputs."""
    if wrong := [row.max_error for row in rows if _is_wrong(view, row)]:
        by = f" by up to {fidelity.error(max(wrong))}" if math.isfinite(max(wrong)) else ""
        if flips := [row.flip for row in rows if row.flip > 0]:  # An output is a picture.
            by = f" (FLIP {fidelity.flip(max(flips))})"
        return f", but the outputs differ{by}"
    what = "outputs" if view.is_of_kernels else "picture"
    if any(row.non_finite > 0 for row in rows):
        return f", but with NaN or infinity in the {what}"
    if any(math.isnan(row.max_error) for row in rows):
        return f", though the {what} could not be compared"
    if view.is_of_kernels:
        return ", with the same outputs"
    worst = max(rows, key=lambda row: (row.flip, row.max_error))
    if view.runs[worst.run].reference:
        return f", and {'matches' if worst.max_error == 0 else 'differs from'} the reference " + (
            _beside(view, worst)
        )
    if all(row.max_error == 0 for row in rows):
        return ", with the same picture"
    flip = f"(FLIP {'up to ' * (len(rows) > 1)}{fidelity.flip(worst.flip)})"
    if all(row.worst_flip <= _ALMOST_SAME_FLIP for row in rows):
        return f", with almost the same picture {flip}"
    return f", but the picture changes {flip}"


def _beside(view: Tables, row: Any) -> str:
    baseline = view.records[view.baseline_row(row)]
    return (
        f"(FLIP {fidelity.flip(row.flip)}, against the baseline's {fidelity.flip(baseline.flip)})"
    )


def _of_lone_arms(view: Tables) -> str:
    """Runs of one arm have times, but no speed-up."""
    timed = [row for row in view.records if not math.isnan(row.median_ms)]
    if not timed:
        return f"No run has a {wording.measured(view)}."
    ends = sorted(timed, key=lambda row: row.median_ms)
    least, most = (f"{number(row.median_ms)} ms{_at(view, row)}" for row in (ends[0], ends[-1]))
    span = f"is {least}" if least == most else f"goes from {least} to {most}"
    return f"The median {wording.measured(view)} {span}."
