"""A diagnosis in words, on one screen: a headline, the shares, the top costs and the fixes."""

import textwrap
from dataclasses import dataclass
from typing import Any

from ..._data.diagnosis import (
    RECOMMENDED,
    Bound,
    Cost,
    Diagnosis,
    Kind,
    Measured,
    TriedFix,
)
from ..tables import Tables
from . import wording
from .numbers import TIMES, factor, number, percent
from .timing import unseen_hitches

NAMES: dict[Bound, str] = {
    "cpu": "the CPU",
    "uploads": "uploads",
    "geometry": "geometry",
    "fill": "fill",
    "shading": "shading",
}
_COSTS_SHOWN: dict[Kind, int] = {"pass": 3, "object": 3, "material": 2, "light": 2}
_LEAST_SHOWN, _LARGE = 0.01, 0.1  # Of the frame.
_MAX_FIXES_SHOWN, _MAX_CODE_LINES = 7, 8
_WORTH_NAMING = 1.05
_CLOSE = 0.85  # A share this near to the largest is named with it.
_UNEXPLAINED = 0.05  # Of the frame. A wider gap between it and its shares gets a remark.
_BAR, _NAME_LETTERS = 30, 56


@dataclass(frozen=True)
class Line:
    """A row of a table. `bar` is the share of the frame that it shows, if any."""

    cells: list[str]
    bar: float = 0.0
    is_chief: bool = False


@dataclass(frozen=True)
class Section:
    headings: list[str]
    lines: list[Line]
    remarks: list[str]


@dataclass(frozen=True)
class Answer:
    headline: str
    setting: str
    sections: list[Section]
    code: str
    suggestions: list[str]
    cautions: list[str]


def answer(view: Tables) -> Answer:
    """`view` is of one run, which has a diagnosis."""
    run = view.runs[0]
    found = run.diagnosis
    assert found
    unsurveyed = unseen_hitches(view.sources[0])  # A diagnosis never looks long for hitches.
    return Answer(
        f"{_what_bounds(found)} {_what_helps(view, found)}",
        wording.setting(view),
        [
            _shares(found, run.duration > 0),
            _costs(found, run.is_whole),
            _fixes(found, run.is_whole),
        ],
        _short(found.code) if found.recommended else "",
        [f"Suggested, not measured: {' '.join(found.suggestions)}"] * bool(found.suggestions),
        [*found.notes, *(each for each in wording.cautions(view) if each not in unsurveyed)],
    )


def as_text(view: Tables) -> str:
    said = answer(view)
    parts = [f"{textwrap.fill(said.headline, 100)}\n{said.setting}"]
    for section in said.sections:
        cells = [[_cut(line.cells[0]), *line.cells[1:]] for line in section.lines]
        lines = wording.aligned(section.headings, cells) if cells else []
        for at, line in enumerate(section.lines, 1):
            bar = "#" * round(_BAR * min(line.bar, 1))
            lines[at] = f"{lines[at].ljust(len(lines[0]))}  {bar}".rstrip()
        parts.append("\n".join([*lines, *map(_filled, section.remarks)]))
    parts += [said.code, "\n".join(map(_filled, [*said.suggestions, *said.cautions]))]
    return "\n\n".join(filter(None, parts))


def total_ms(found: Diagnosis) -> float:
    return sum(each.value for each in found.shares.values()) or 1.0


def top_costs(found: Diagnosis) -> list[Cost]:
    """The few of each kind that are surely above zero, and are no trifle."""
    least = _LEAST_SHOWN * total_ms(found)
    sure = [x for x in found.costs if x.ms.low and x.ms.value >= least and not x.repeats]
    return [
        cost
        for kind, most in _COSTS_SHOWN.items()
        for cost in [x for x in sure if x.kind == kind and not x.is_occluder][:most]
    ]


def top_fixes(found: Diagnosis) -> list[TriedFix]:
    """Those that gained, whatever they did to the picture."""
    gaining = ("recommended", "unconfirmed", "over max_flip")
    most = max(_MAX_FIXES_SHOWN, len(found.recommended))
    return [each for each in found.fixes if each.outcome in gaining][:most]


def bound_by(found: Diagnosis) -> tuple[list[Bound], bool]:
    """The largest share with any that is close to it, and whether it is surely above the rest."""
    shares = found.shares
    first, *others = sorted(shares, key=lambda name: -shares[name].value)
    named = [first, *(x for x in others[:1] if shares[x].value > _CLOSE * shares[first].value)]
    rivals = [shares[name].high or 0 for name in others if name not in named]
    return named, all((shares[first].low or 0) > each for each in rivals)


def _what_bounds(found: Diagnosis) -> str:
    total, (named, is_sure) = total_ms(found), bound_by(found)
    parts = [f"{NAMES[name]} ({percent(found.shares[name].value / total)})" for name in named]
    bound = ", closely followed by ".join(parts)
    verb = "is" if is_sure else "seems to be"
    return f"The frame takes {number(found.frame_ms)} ms, and {verb} bound by {bound}."


def _what_helps(view: Tables, found: Diagnosis) -> str:
    if count := len(found.recommended):
        row: Any = next(each for each in view.whole.itertuples() if each.arm == RECOMMENDED)
        picture = f"at a FLIP of {_flip(row.flip)}" if row.max_error else "with the same picture"
        fixes = "One fix makes" if count == 1 else f"{count} fixes make"
        gain = f"{factor(row.speedup)}{TIMES} as fast ({factor(row.low)} to {factor(row.high)})"
        return f"{fixes} it {gain}, {picture}."
    if not view.runs[0].is_whole:
        return "It ended before a fix was confirmed."
    if all(each.outcome == "does not apply" for each in found.fixes):
        return "There was no fix to try."
    if any(each.outcome == "unconfirmed" for each in found.fixes):
        return "Fresh trials did not confirm the best fixes, so nothing is recommended."
    if not any(each.added for each in found.fixes):
        return "No fix could be measured, so nothing is recommended."
    lossy = any(each.outcome == "over max_flip" for each in found.fixes)
    within = f" within a FLIP of {found.max_flip:g}" * lossy
    return f"No fix that was tried makes it faster{within}, so nothing is recommended."


def _shares(found: Diagnosis, is_animated: bool) -> Section:
    total, lines = total_ms(found), []
    for name, ms in found.shares.items():
        share = ms.value / total
        cells = [name, _ms(ms.value, total), _span(ms, total), f"{share:.0%}"]
        lines.append(Line(cells, share, name == found.bound))
    heading = "Where the time goes" + f", at {found.time:.1f} s" * is_animated
    remarks, rest = [], found.frame_ms - total
    if rest > _UNEXPLAINED * found.frame_ms:
        remarks = [f"In the other {_ms(rest, total)} ms, the CPU and the GPU wait for each other."]
    elif -rest > _UNEXPLAINED * found.frame_ms:
        remarks = ["These add up to more than the frame, through overlap or noise."]
    return Section([heading, "ms", "interval", "share"], lines, _texture_reads(found) + remarks)


def _texture_reads(found: Diagnosis) -> list[str]:
    if not (reads := found.texture_reads):
        return []
    ms, total = reads.ms, total_ms(found)
    if ms.low and ms.value >= _LEAST_SHOWN * total:
        saved = f"{_ms(ms.value, total)} ms ({_span(ms, total)})"
        return [f"Of the shading, {saved} is texture reads: tiny textures save that much."]
    most = f": at most {_ms(ms.high, total)} ms" if ms.high is not None else ""
    return [f"Tiny textures save little of the shading, if any{most}."]


def _costs(found: Diagnosis, is_whole: bool) -> Section:
    total, shown = total_ms(found), top_costs(found)
    lines = [
        Line([x.name, x.kind, _ms(x.ms.value, total), _span(x.ms, total)], x.ms.value / total)
        for x in shown
    ]
    unsure: dict[Kind, Cost] = {}
    for cost in found.costs:
        is_large = cost.ms.value >= _LARGE * total and not (cost.is_occluder or cost.repeats)
        if is_large and cost.kind != "pass" and not any(x.kind == cost.kind for x in shown):
            unsure.setdefault(cost.kind, cost)
    even = [
        f"{count:,} {kind}s"
        for kind, count in found.counts.items()
        if kind != "material" and count > 1 and kind not in {*unsure, *(x.kind for x in shown)}
    ]
    # A search that is cut short has counted the items, but has measured none.
    has_looked = is_whole or any(each.kind != "pass" for each in found.costs)
    remarks = [f"Among {' and '.join(even)}, none was found to stand out."]
    remarks *= bool(even) and has_looked
    remarks += [
        f"{each.name} may cost {number(each.ms.value)} ms, but that is within noise: raise budget."
        for each in unsure.values()
    ]
    remarks += [
        f"{each.name} is an occluder: without it the frame takes {number(each.ms.value)} ms longer."
        for each in found.costs
        if each.is_occluder
    ]
    return Section(["What costs most", "", "ms", "interval"], lines, remarks)


def _fixes(found: Diagnosis, is_whole: bool) -> Section:
    shown = top_fixes(found)
    lines = [
        Line(
            [
                x.name,
                _gain(x.alone),
                _gain(x.added) * (x.added != x.alone),
                _flip(x.flip),
                x.outcome,
            ],
            is_chief=x.outcome == "recommended",
        )
        for x in shown
    ]
    together = [each.name for each in shown if not (each.alone or each.added)]
    remarks = [f"Measured only with the others: {', '.join(together)}."] * bool(together)
    untried = "No time to try" if is_whole else "Not tried"
    for outcome, words in {"no gain": "No sure gain added", "not tried": untried}.items():
        if names := [_with_gain(each) for each in found.fixes if each.outcome == outcome]:
            remarks.append(f"{words}: {', '.join(names)}.")
    remarks += [f"{x.name} failed: {x.reason}" for x in found.fixes if x.outcome == "failed"]
    return Section(["Measured fixes", "alone", "added to others", "FLIP", ""], lines, remarks)


def _with_gain(fix: TriedFix) -> str:
    """One that adds nothing to the advice may still be an alternative to it."""
    gains = fix.alone and (fix.alone.low or 0) > _WORTH_NAMING
    return fix.name + f" ({_gain(fix.alone)} alone)" * bool(gains)


def _gain(gain: Measured | None) -> str:
    return f"{factor(gain.value)}{TIMES}" if gain else ""


def _flip(flip: float | None) -> str:
    if flip is None:
        return ""
    return f"{flip:.4f}" if flip >= 1e-4 else "under 0.0001" if flip else "0"


def _ms(ms: float, total: float) -> str:
    """All with the same decimals, which give the frame three digits or more."""
    return f"{ms:,.{1 if total >= 30 else 2 if total >= 1 else 3}f}"


def _span(ms: Measured, total: float) -> str:
    if ms.low is None or ms.high is None:
        return ""
    return f"{_ms(ms.low, total)} to {_ms(ms.high, total)}"


def _short(code: str) -> str:
    """Advice that defines functions shows only how it calls them."""
    if code.count("\n") <= _MAX_CODE_LINES or "\n\n\n" not in code:
        return code.rstrip()
    calls = code.rpartition("\n\n\n")[2].rstrip()
    return f"# The functions that this calls are in the results' `code`, so paste that.\n{calls}"


def _cut(name: str) -> str:
    half = _NAME_LETTERS // 2
    return name if len(name) <= _NAME_LETTERS else f"{name[: half - 1]}…{name[-half:]}"


def _filled(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="  ")
