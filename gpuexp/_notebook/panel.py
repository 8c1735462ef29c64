"""The widgets around the canvas, and their layout. What they do is the viewport's business."""

from collections.abc import Iterator
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from .canvas import Canvas, static
from .false_color import RANGES
from .painter import MODES


class CodeBox(anywidget.AnyWidget):  # type: ignore[misc]
    _esm = static("code_box.js")
    text = traitlets.Unicode().tag(sync=True)


class Panel:
    def __init__(self, canvas: Canvas) -> None:
        self.view = _named("view", widgets.Dropdown(tooltip="What to show"))
        self.layer = _named("layer", widgets.IntSlider(description="layer", max=0))
        self.mip = _named("layer", widgets.IntSlider(description="mip", max=0))
        self.channel = _named("channel", widgets.Dropdown(tooltip="Which channels to show"))
        self.range = _named(
            "range",
            widgets.Dropdown(
                options=[(f"Range: {each}", each) for each in RANGES],
                tooltip="The values that the colours span. Auto leaves out far outliers",
            ),
        )
        self.mode = _named(
            "mode",
            widgets.ToggleButtons(
                options=[(mode.capitalize(), mode) for mode in MODES],
                tooltips=[
                    "The picture with the techniques that are on",
                    "The baseline on the left of a divider that can be dragged",
                    "Where the picture differs from the baseline's, whatever the view",
                ],
            ),
        )
        self.reset = _named(
            "reset", widgets.Button(description="Reset view", tooltip="Or double-click the picture")
        )
        self.python = _named(
            "python", widgets.ToggleButton(description="Python", tooltip="Code for what is shown")
        )
        self.measure = _named(
            "measure",
            widgets.Button(
                description="Measure", tooltip="Compare with the baseline, in this view"
            ),
        )
        self.diagnose = _named(
            "diagnose",
            widgets.Button(
                description="Diagnose", tooltip="Find out why this view is slow, and what helps"
            ),
        )
        self.max_flip = _named(
            "field",
            widgets.BoundedFloatText(0.01, min=0, max=1, step=0.001, description="max FLIP"),
        )
        self.budget = _named(
            "field", widgets.BoundedIntText(30, min=1, max=86_400, description="seconds")
        )
        self.tune = _named(
            "tune",
            widgets.Button(
                description="Tune",
                tooltip="Search the controls above for the fastest settings within this FLIP",
            ),
        )
        self.play = _named(
            "play", widgets.ToggleButton(description="Play", tooltip="Play or pause")
        )
        self.time = _named("time", widgets.IntSlider(readout=False))
        self.clock = _named("clock", widgets.Label())
        self.progress = _named("progress", widgets.FloatProgress(min=0, max=1))
        self.status = _named("status", widgets.Label())
        self.cancel = _named(
            "cancel", widgets.Button(description="Cancel", tooltip="Stop, and keep what is done")
        )
        self.overlay, self.counters, self.passes, self.messages, self.results = (
            _named(name, widgets.HTML())
            for name in ("overlay", "counters", "passes", "messages", "results")
        )
        self.conditions, self.unsaved, self.unsaved_rule = (
            _named(name, widgets.HTML()) for name in ("conditions", "unsaved", "unsaved-rule")
        )
        self.busy = _named("busy", widgets.HTML('<span role="status">Working…</span>'))
        self.code = _named("code", CodeBox())
        self.sliders = _box("sliders")
        self.switches = _box("switches")
        self.tuning = _box("tuning", self.max_flip, self.budget, self.tune)
        self.timeline = _box("timeline", self.play, self.time, self.clock)
        self.measuring = _box("measuring", self.status, self.progress, self.cancel)
        picture = _box("picture", _named("canvas", canvas), self.overlay, self.busy)
        parts = self.channel, self.range, self.layer, self.mip
        self.root = _box(
            "viewport",
            _box(
                "toolbar", self.view, *parts, self.mode, self.reset, self.python, *self.starters[:2]
            ),
            self.measuring,
            self.unsaved,
            self.unsaved_rule,
            _box(
                "body",
                _box("main", picture, self.timeline, self.counters, self.messages),
                _box("side", self.switches, self.tuning, self.sliders, self.passes),
            ),
            self.code,
            self.conditions,
            self.results,
        )
        for hidden in (self.measuring, self.busy, self.code, self.reset, self.tuning, *parts):
            show(hidden, False)

    @property
    def starters(self) -> tuple[Any, ...]:
        """The buttons that start a measurement."""
        return self.diagnose, self.measure, self.tune

    def set_measuring(self, measuring: bool) -> None:
        """Show what takes the keyboard's focus before hiding what has it."""
        if measuring:
            show(self.measuring, True)
        mark(self.root, "gx-held", measuring)
        show(self.measuring, measuring)


def mark(widget: Any, css_class: str, marked: bool) -> None:
    (widget.add_class if marked else widget.remove_class)(css_class)


def show(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def close_all(root: Any) -> None:
    """ipywidgets keeps every widget, with its layout and style, until each one is closed."""
    for widget in list(_tree(root)):
        widget.close()


def _tree(widget: Any) -> Iterator[Any]:
    yield widget
    for child in getattr(widget, "children", ()):
        yield from _tree(child)
    yield from (getattr(widget, part) for part in ("layout", "style") if hasattr(widget, part))


def _named(name: str, widget: Any) -> Any:
    return widget.add_class(f"gx-{name}")


def _box(name: str, *children: Any) -> Any:
    return _named(name, widgets.Box(children))
