"""A drawn frame's numbers, legends and messages as HTML. The template escapes what it is given."""

import functools
import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from .._engine.gpu.device import adapter_info
from .._errors import Error, is_users
from .._report.results import Results
from .._report.text import wording
from . import kernel
from .painter import Arm, Drawn
from .screen import as_text
from .script import arms_of

Table = tuple[list[str], list[list[str]]]

_MAX_FRAMES = 40  # a runaway recursion has a thousand
_MIN_LABELLED = 400, 200  # CSS pixels. A smaller picture has its labels under it
_UNITS = {"ms": ("ms", 1), "bytes": ("MB", 10**6)}
_COUNTERS = {
    "wall_ms": ("Frame", "The whole draw, until the GPU is done"),
    "cpu_ms": ("CPU", "Uploading, encoding and submitting"),
    "gpu_ms": ("GPU", "From the first pass's start to the last one's end"),
    "draw_calls": ("Draw calls", "Draw commands from the CPU, in all passes; a multi-draw is one"),
    "indirect_draws": ("Indirect draws", "Draws whose arguments those calls took from a buffer"),
    "binds": ("Binds", "Pipelines, bind groups, and vertex and index buffers set"),
    "render_passes": ("Render passes", "Render passes begun; compute passes are not counted"),
    "uniform_uploads": ("Uploads", "Writes of uniforms"),
    "triangles": ("Triangles", "Triangles drawn, in all passes"),
    "gpu_bytes": ("Memory", "The buffers and textures that it holds on the GPU"),
}


@dataclass(frozen=True)
class _Tile:
    column: str
    label: str
    about: str
    unit: str
    values: list[str]  # the baseline's comes first, where it is drawn


@dataclass(frozen=True)
class Problem:
    """An error as text: its message alone, and with the lines that led to it."""

    message: str
    traceback: str


def overlay(
    drawn: Drawn,
    size: tuple[float, float],
    pointer: tuple[float, float] | None,
    *,
    failure: Problem | None,
    can_move: bool,
    hint: bool,
) -> str:
    labels = _arm_names(drawn) if drawn.request.mode == "split" else []
    values = [arm.fitted.text_at(pointer) if arm.fitted and pointer else "" for arm in drawn.arms]
    probes = [pair for pair in zip(labels or [""], values, strict=False) if pair[1]]
    is_small = size[0] < _MIN_LABELLED[0] or size[1] < _MIN_LABELLED[1]
    return _html("overlay", size, is_small, labels, drawn.legend, probes, failure, can_move, hint)


def counters(drawn: Drawn) -> str:
    remark = ", reduced while moving" if drawn.request.draft else ""
    return _html("counters", _tiles(drawn), as_text(drawn.request.size), adapter_info(), remark)


def passes(drawn: Drawn) -> str:
    headings, rows = _pass_table(drawn)
    times = {name: row["gpu_ms"] for name, row in _whole_passes(drawn.arms[-1]).items()}
    total = sum(time for time in times.values() if time > 0)
    shares = (times.get(name, math.nan) for name in _pass_names(drawn))
    percent = [round(100 * time / total, 1) if time > 0 else 0 for time in shares]
    return _html("passes", headings, list(zip(rows, percent, strict=True)))


def messages(errors: Sequence[Problem], notes: Sequence[str]) -> str:
    return _html("messages", errors, notes)


def live_panel(*parts: object) -> str:
    return _html("live_panel", *parts)


def at_switch(message: str) -> str:
    return _html("at_switch", message) if message else ""


def results(measured: Results) -> str:
    return measured._repr_html_()


def still(drawn: Drawn, notes: Sequence[str], measured: str) -> tuple[str, str]:
    """The table that lasts, as HTML and as text."""
    request, names, adapter = drawn.request, _arm_names(drawn), adapter_info()
    arms = {
        "single": names[-1],
        "split": f"baseline on the left, {names[-1]} on the right",
        "difference": f"{names[-1]}, its difference from the baseline",
    }[request.mode]
    texture = request.view.texture
    shown = f"Texture {texture!r}" if texture else wording.capital(request.view.name)
    caption = f"{shown} at {request.time:.2f} s: {arms}"
    tiles = [[f"{tile.label} {tile.unit}".strip(), *tile.values] for tile in _tiles(drawn)]
    tables = [(["Counter", *names], tiles), _pass_table(drawn)]
    html = _html(
        "still",
        caption,
        drawn.legend,
        as_text(drawn.request.size),
        adapter,
        tables,
        notes,
        measured,
    )
    source = f"One frame at {as_text(drawn.request.size)} physical pixels on {adapter.name}"
    key = " ".join("to " * ("gradient" in color) + text for color, text in drawn.texture_key)
    lines = [caption, *filter(None, [key]), source + ", a software adapter" * adapter.software]
    lines += [line for table in tables for line in ("", *wording.aligned(*table))]
    return html, "\n".join([*lines, *notes])


def conditions(described: str, changes: Sequence[str]) -> str:
    """What a measurement was of, and which of that has changed since."""
    listed = " and ".join(filter(None, (", ".join(changes[:-1]), *changes[-1:])))
    return _html("conditions", described, listed)


def unsaved(name: str | None) -> str:
    return _html("unsaved", name)


def describe(error: Exception) -> Problem:
    """gpuexp's own errors come with the user's lines. Any other keeps all that those called."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if isinstance(error, Error):
        frames, message = [each for each in frames if is_users(each[0])], str(error)
    else:
        start = next((index for index, each in enumerate(frames) if is_users(each[0])), 0)
        frames, message = frames[start:], "".join(traceback.format_exception_only(error))
    lines = [
        f"{kernel.label_of(each.filename)}, line {each.lineno}, in {each.name}\n    {each.line}"
        for each in traceback.StackSummary.extract(iter(frames[-_MAX_FRAMES:]))
    ]
    return Problem(message.rstrip(), "\n".join([*lines, message]).rstrip())


def _arm_names(drawn: Drawn) -> list[str]:
    return [list(arms_of(arm.techniques))[-1] for arm in drawn.arms]


def _tiles(drawn: Drawn) -> list[_Tile]:
    tiles = []
    for column, (label, about) in _COUNTERS.items():
        unit, size = _UNITS.get(column.rpartition("_")[2], ("", 1))
        numbers = [arm.row[column] for arm in drawn.arms]
        if column == "indirect_draws" and not any(numbers):
            continue
        values = [wording.number(each / size) if unit else f"{each:,}" for each in numbers]
        tiles.append(_Tile(column, label, about, unit, values))
    return tiles


def _whole_passes(arm: Arm) -> dict[str, dict[str, float]]:
    """Each pass with those named under it, as `summary` counts them."""
    whole: dict[str, dict[str, float]] = {}
    for row in arm.passes:
        name = row["pass_name"].partition("/")[0]
        total = whole.setdefault(name, {"gpu_ms": 0, "draws": 0, "shaded": math.nan})
        total["gpu_ms"] += row["gpu_ms"]
        total["draws"] += row["draws"]
        if math.isnan(total["shaded"]):
            total["shaded"] = row["shaded"]
    return whole


def _pass_names(drawn: Drawn) -> list[str]:
    return list(dict.fromkeys(name for arm in drawn.arms[::-1] for name in _whole_passes(arm)))


def _pass_table(drawn: Drawn) -> Table:
    by_name = [_whole_passes(arm) for arm in drawn.arms]
    rows = []
    for name in _pass_names(drawn):
        times = [wording.number(arm[name]["gpu_ms"]) if name in arm else "" for arm in by_name]
        last = by_name[-1].get(name, {})
        work = f"{last['draws']:,}" if last.get("draws") else ""
        shaded = last.get("shaded", math.nan)
        label = name if math.isnan(shaded) else f"{name} · {shaded:.0%} shaded"
        rows.append([label, work if len(times) == 1 else times[0], times[-1]])
    return ["Pass", "Draws" if len(by_name) == 1 else "Baseline", "GPU ms"], rows


@functools.cache
def _macros() -> Any:
    loader = jinja2.PackageLoader(__package__, "static")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("readout.html").module


def _html(macro: str, *arguments: object) -> str:
    return str(getattr(_macros(), macro)(*arguments)).strip()
