"""A panel of passes and counters beside the user's own canvas."""

import math
import statistics
from collections import defaultdict, deque
from time import perf_counter
from typing import Any

import ipywidgets

from .._capture.program import Row
from .._capture.watch import Watch
from .._report.text.numbers import MISSING, number
from . import readout
from .kernel import Turns

_SECONDS_AN_UPDATE = 0.25
_REST_SECONDS = 0.6
_MAX_FRAMES = 15  # whose median is shown
_MAX_PASSES = 12
_TILES = {
    "wall_ms": ("Frame", "The whole draw, until the GPU is done"),
    "cpu_ms": ("CPU", "The program's time, without its waits for the GPU"),
    "gpu_ms": ("GPU", "The time for which the GPU was busy with its passes and copies"),
    "draws": ("Draws", "Draws in all passes"),
    "triangles": ("Triangles", "Triangles drawn, in all passes"),
    "binds": ("Binds", "Pipelines, bind groups, and vertex and index buffers set"),
    "uploads": ("Uploads", "Writes to buffers and textures"),
    "upload_bytes": ("Uploaded", "The size of those writes"),
    "gpu_bytes": ("Memory", "The buffers and textures that the frame uses"),
}


class LivePanel(ipywidgets.Box):  # type: ignore[misc]
    """The user's canvas, and beside it the passes and counters of the frames that it draws.

    `gx.explore(canvas)` makes one. The canvas goes on drawing and taking input as before. One that
    is a window of its own stays there, and only the panel is in the notebook.

    Attributes:
        row: The last timed frame's times and counters, as in `Results.frames`.
        passes: Its passes, as in `Results.passes`.

    Example:
        panel = gx.explore(figure)
        panel.close()  # The canvas draws on, unmeasured.
    """

    def __init__(self, target: object) -> None:
        self._panel = ipywidgets.HTML(layout={"flex": "1 1 280px", "max_width": "440px"})
        self._frames: deque[tuple[Row, list[Row]]] = deque(maxlen=_MAX_FRAMES)
        self._turns, self._shown_at, self._timed = Turns(self._show_error), -math.inf, 0
        self._watch = Watch(target, self._take)
        self._show()
        canvas = self._watch.canvas
        shown = [canvas] if isinstance(canvas, ipywidgets.DOMWidget) else []
        layout = {"flex_flow": "row wrap", "align_items": "flex-start", "grid_gap": "8px 12px"}
        super().__init__([*shown, self._panel], layout=layout)
        self.add_class("gx-live")

    def close(self) -> None:
        """Stop measuring, and leave the canvas as it was."""
        if hasattr(self, "_watch"):
            self._watch.close()
            self._turns.close()
            self._panel.close()
            super().close()

    def __repr__(self) -> str:
        return "<gpuexp live panel: run the cell to see it>"

    def _take(self, row: Row, passes: list[Row]) -> None:
        self.row, self.passes = row, passes
        self._frames.append((row, passes))
        self._timed += 1
        if hasattr(self, "_watch"):
            self._turns.post(self._show_soon)

    def _show_soon(self) -> None:
        self._turns.after("rest", _REST_SECONDS, self._watch.recount)
        wait = self._shown_at + _SECONDS_AN_UPDATE - perf_counter()
        if wait <= 0:
            self._show()
        elif not self._turns.waiting("show"):
            self._turns.after("show", wait, self._show)

    def _show(self) -> None:
        """Show the median times of the frames since the last update, and the last counters."""
        frames, self._shown_at = list(self._frames), perf_counter()
        self._frames.clear()
        if not frames:
            return
        program, (last, passes) = self._watch.program, frames[-1]
        times = {name: statistics.median(row[name] for row, _ in frames) for name in _TILES}
        if any(each.is_software for each in program.devices.values()):  # It draws in the submit.
            times["cpu_ms"] = statistics.median(r["cpu_ms"] - r["submit_ms"] for r, _ in frames)
        tiles = [
            (name, label, about, *_with_unit(name, (times if name.endswith("ms") else last)[name]))
            for name, (label, about) in _TILES.items()
        ]
        adapter = next((each.info for each in program.devices.values()), None)
        size = "{}x{}".format(*self._watch.canvas.get_physical_size())
        rows = _pass_rows([each for _, each in frames], passes)
        self._panel.value = readout.live_panel(
            tiles, rows, size, adapter, self._timed, program.notes
        )

    def _show_error(self, error: Exception) -> None:
        self._panel.value = readout.messages([readout.describe(error)], [])


def _with_unit(name: str, value: float) -> tuple[str, str]:
    if name.endswith("_ms"):
        return number(value), "ms"
    if name.endswith("_bytes"):
        return (number(value / 1e6), "MB") if value >= 1e5 else (number(value / 1e3), "kB")
    return MISSING if math.isnan(value) else f"{value:,.0f}", ""


def _pass_rows(frames: list[list[Row]], last: list[Row]) -> list[tuple[Any, ...]]:
    """The costliest passes of the last frame, in the order drawn: name, draws, time and share."""
    times: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(frames))
    for index, passes in enumerate(frames):
        for each in passes:
            times[each["pass_name"]][index] += each["gpu_ms"]
    draws: dict[str, float] = defaultdict(float)
    for each in last:
        draws[each["pass_name"]] += each["draws"]
    ms = {name: statistics.median(times[name]) for name in draws}
    kept = set(sorted(ms, key=lambda name: -ms[name])[:_MAX_PASSES])
    rows = [(name, draws[name], ms[name]) for name in ms if name in kept]
    if rest := ms.keys() - kept:
        others = sum(draws[name] for name in rest), sum(ms[name] for name in rest)
        rows.append((f"{len(rest):,} others", *others))
    total = sum(ms.values())
    return [
        (
            name,
            f"{count:,.0f}" if count > 0 else "",
            number(time),
            100 * time / total if total > 0 else 0,
        )
        for name, count, time in rows
    ]
