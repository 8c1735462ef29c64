"""A technique's switch, and the controls made from its fields."""

import dataclasses
import inspect
import math
from collections.abc import Sequence
from enum import Enum
from functools import partial
from typing import Any

import ipywidgets as widgets

from .._engine.runtime.likeness import is_same
from . import readout
from .fields import POINTER_FIELD, Setting, follows_pointer, matters, settings_of, title_of
from .kernel import Change
from .offers import cleared_by, has_own_view
from .panel import mark, show


class Switch:
    """`technique` has the fields as they are set now, and `on` says whether it is used."""

    def __init__(self, technique: Any, on: bool, post: Change) -> None:
        self.technique, self.on = technique, on
        self._home = getattr(technique, POINTER_FIELD, None)
        kind = type(technique)
        settings = [
            each for each in settings_of(technique) if not has_own_view(technique, each.name)
        ]
        for setting in settings:
            matters(technique, setting.name)  # a mistake raises before there are widgets to close
        about = (inspect.getdoc(kind) or "").partition("\n")[0]
        toggle = widgets.Checkbox(on, description=title_of(technique), indent=False, tooltip=about)
        toggle.add_class("gx-switch").add_class("gx-name")
        toggle.observe(lambda change: post(partial(self._turn, change.new), False), "value")
        self._controls = {}
        for setting in settings:
            control = control_for(setting, getattr(technique, setting.name))
            self._controls[setting] = control
            control.observe(partial(self._changed, post, setting), "value")
        self._refusal = ""  # why the technique last refused a value
        self._problem = widgets.HTML().add_class("gx-problem")
        self.widget = widgets.VBox([toggle, *self._controls.values(), self._problem])
        self.widget.add_class("gx-technique")
        self._show_controls()

    def point_at(self, uv: tuple[float, float] | None) -> bool:
        """Move a `center` to the pointer, or back once that has left. True if it has moved."""
        follows = follows_pointer(self.technique) and matters(self.technique, POINTER_FIELD)
        if not (self.on and follows):
            return False
        centre = uv or self._home
        if centre is getattr(self.technique, POINTER_FIELD):
            return False
        self.technique = dataclasses.replace(self.technique, **{POINTER_FIELD: centre})
        return True

    def adopt(self, technique: Any) -> None:
        """Take another of its class, and move the controls to its fields."""
        self.technique = technique
        for setting, control in self._controls.items():
            control.value = self._in_use(setting)
        self._show_controls()

    def show_errors(self, drawn: Sequence[object], errors: dict[str, readout.Problem]) -> None:
        """Say why the picture, which has the techniques `drawn`, is not as this switch is set."""
        failure, refusal = errors.get("draw"), errors.get("control")
        is_unapplied = self.on != any(each is self.technique for each in drawn)
        message = failure.message if failure and is_unapplied else ""
        mark(self.widget, "gx-unapplied", bool(message))
        if refusal and refusal.message == self._refusal:
            message = refusal.message
        self._problem.value = readout.at_switch(message)

    def _turn(self, on: bool) -> None:
        self.on = on
        self._show_controls()

    def _changed(self, post: Change, setting: Setting, change: Any) -> None:
        post(partial(self._set, setting, change.new), setting.span is not None)

    def _in_use(self, setting: Setting) -> Any:
        return _shown(setting, getattr(self.technique, setting.name))

    def _set(self, setting: Setting, shown: Any) -> None:
        value, control = (
            setting.choices[shown] if setting.choices else shown,
            self._controls[setting],
        )
        if shown == self._in_use(setting):
            return
        if isinstance(control, widgets.FloatSlider):
            # A browser rounds what it is given to the slider's step, and sends that back.
            if abs(shown - self._in_use(setting)) < 0.501 * control.step:
                return
            value = on_step(control, shown)
        changes = {setting.name: value} | cleared_by(self.technique, setting.name)
        others = [each for each in self._controls if each.name in changes]
        try:
            self.technique = dataclasses.replace(self.technique, **changes)
            others.remove(setting)
        except Exception as error:
            self._refusal = readout.describe(error).message
            raise
        finally:  # no control may go on showing a value that is not in use
            for each in others:
                self._controls[each].value = self._in_use(each)
            self._show_controls()

    def _show_controls(self) -> None:
        for setting, control in self._controls.items():
            show(control, self.on and matters(self.technique, setting.name))


def control_for(setting: Setting, value: Any) -> Any:
    common = {"description": setting.name.replace("_", " "), "value": _shown(setting, value)}
    if setting.choices:
        options = [(_label(choice), index) for index, choice in enumerate(setting.choices)]
        control = widgets.Dropdown(options=options, **common)
    elif setting.kind is bool:
        control = widgets.Checkbox(indent=False, **common).add_class("gx-switch")
    elif setting.span is None:
        control = (widgets.IntText if setting.kind is int else widgets.FloatText)(**common)
    elif setting.kind is int:
        low, high = setting.span
        control = widgets.IntSlider(min=math.ceil(low), max=math.floor(high), **common)
    else:
        low, high = setting.span
        power = math.floor(math.log10((high - low) / 100 or 1))
        control = widgets.FloatSlider(
            min=low, max=high, step=10.0**power, readout_format=f".{max(-power, 0)}f", **common
        )
    return control.add_class("gx-field")


def on_step(slider: Any, value: float) -> float:
    """Without the noise of the browser's arithmetic: 0.3 for 0.30000000000000004."""
    return round(value, 6 - math.floor(math.log10(slider.step)))


def _shown(setting: Setting, value: Any) -> Any:
    """A choice goes by its index, since one such as an array cannot be compared."""
    if not setting.choices:
        return setting.kind(value) if setting.kind else value
    return next((index for index, each in enumerate(setting.choices) if is_same(each, value)), 0)


def _label(choice: object) -> str:
    if isinstance(choice, Enum):
        return choice.name.lower().replace("_", " ")
    text = "default" if choice is None else str(choice)
    return text if len(text) <= 24 and "\n" not in text else "as given"
