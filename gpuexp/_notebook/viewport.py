"""`Viewport`: what `explore` returns. It holds the settings, and wires the controls to them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from IPython.display import display

from .._errors import ArgumentError, Error, check_choice, check_number
from .._gpu.device import adapter_info
from .._results.results import Results
from .._runtime.renderer import check_size, check_techniques
from .._scene.scene import Scene
from ..graph._frame import Technique
from ..graph._resources import Size
from . import kernel, offers, readout
from .canvas import Canvas, Event
from .fields import Setting
from .gestures import Gestures
from .measuring import Measurement
from .navigation import Navigator
from .offers import Display
from .painter import MODES, DrawRequest
from .panel import Panel, close_all, show
from .pixels import Pixels
from .presenter import Presenter
from .script import script
from .switches import Switch, control_for, on_step
from .timeline import Timeline
from .turns import Action, Turns

_POINTER_EVENTS = ("pointer_down", "pointer_move", "pointer_up", "wheel", "double_click")

_open: list["Viewport"] = []


class Viewport:
    """A live view of a scene, with controls. `gx.explore` makes it."""

    def __init__(
        self,
        scene: Scene,
        techniques: Iterable[Technique] | None,
        on: Iterable[Technique] | None,
        view: str,
        mode: str,
        size: Size | None,
        time: float,
    ) -> None:
        _check_scene(scene).update()
        given = None if techniques is None else check_techniques(techniques)
        offered = tuple(offers.techniques_for(scene)) if given is None else given
        chosen = (given or ()) if on is None else check_techniques(on, "on")
        for technique in chosen:
            if technique not in offered:
                raise ArgumentError(f"on holds {technique!r}, which is not in {list(offered)}")
        self._view = check_choice("view", view, offers.views_for(scene, offered))
        self._mode = check_choice("mode", mode, MODES)
        time = check_number("time", time, -1e30, 1e30)
        size = None if size is None else check_size(size)

        self._origin = kernel.current_cell(), kernel.cells_run()
        for other in list(_open):
            other._make_way_for(self)
        self._results: Results | None = None
        self._measurement: Measurement | None = None
        self._deferred: list[Action] = []
        self._slid: dict[str, float] = {}
        self._layer = 0
        self._at_close: tuple[str, str] | None = None  # the scene's name, and the code
        self._navigator, self._gestures = Navigator(scene), Gestures()
        self._turns = Turns(self._fail)
        self._switches: list[Switch] = []
        self._canvas = Canvas(self._receive, size)
        self._panel = Panel(self._canvas)
        self._timeline = Timeline(time, self._panel, self._turns, self._change)
        self._presenter = Presenter(
            self._canvas, self._panel, self._turns, self._gestures, self._request, self._drawn
        )
        self._presenter.held = any(other._measurement for other in _open)
        _open.append(self)
        try:
            for technique in offered:
                self._switches.append(Switch(technique, technique in chosen, self._change))
                self._panel.switches.children += (self._switches[-1].widget,)
            self._panel.mode.value = mode
            self._fit_scene()
            first = size or ((640, 360) if adapter_info().software else (960, 540))
            self._presenter.resize(first, first)
            self._presenter.draw_now()
        except BaseException:
            self.close()
            raise
        self._wire()
        self._presenter.resume()

    @property
    def results(self) -> Results | None:
        """What the Measure button last found."""
        return self._results

    @property
    def techniques(self) -> list[Technique]:
        """Those that are switched on, with their fields as the controls have set them."""
        return [switch.technique for switch in self._switches if switch.on]

    @property
    def code(self) -> str:
        """Python that draws and measures the present view, with the present settings."""
        if self._at_close:
            return self._at_close[1]
        remarks = [f"with {name} at {value:g}" for name, value in self._slid.items()]
        request = self._request(self._presenter.screen.size)
        return script(self._navigator, request, kernel.namespace(), remarks)

    def image(self) -> Pixels:
        """What the viewport shows, at full size: height x width x 4, sRGB."""
        self._check_open()
        self._presenter.draw_now()
        return self._presenter.picture()

    def update(self, scene: Scene | None = None) -> None:
        """Show the edits made to the scene, or show another scene."""
        self._check_open()
        action = partial(self._show, None if scene is None else _check_scene(scene))
        if not self._turns.mine or self._measurement:
            self._change(action)
        else:
            action()
            self._refresh()

    def add_slider(
        self,
        name: str,
        change: Callable[[float], object],
        *,
        range: tuple[float, float],
        value: float,
    ) -> None:
        """Add a control for the scene itself, which now stands at `value`.

        `change(value)` edits the scene, or returns another. It never runs during a measurement.
        Where `range` and `value` are all ints, so are the values that it gets.
        """
        self._check_open()
        if not isinstance(name, str) or not callable(change):
            raise ArgumentError(f"add_slider takes a name and a function; got {name!r}, {change!r}")
        setting = Setting.slider(name, range, value)

        def slide(to: float) -> None:
            outcome = change(to)
            self._slid[name] = to
            self._show(outcome if isinstance(outcome, Scene) else None)

        slider = control_for(setting, value)
        slider.continuous_update = False
        slider.observe(
            lambda moved: self._change(partial(slide, on_step(slider, moved.new))), "value"
        )
        self._panel.sliders.children += (slider,)

    def close(self) -> None:
        """Free its GPU memory and remove its controls. The still, `results` and `code` remain."""
        if self not in _open:
            return
        self._stop_measuring()
        _open.remove(self)
        self._turns.close()
        self._at_close = self._navigator.original.name, self.code
        self._presenter.close()
        self._navigator.detach()
        del self._navigator  # IPython keeps every cell's value, which must not keep the scene
        close_all(self._panel.root)

    def __repr__(self) -> str:
        if self._at_close:
            return f"<gpuexp viewport of {self._at_close[0]!r}, closed>"
        return f"<gpuexp viewport of {self._navigator.original.name!r}>"

    def _ipython_display_(self) -> None:
        if self in _open:
            self._presenter.draw_now()
            bundle = self._panel.root._repr_mimebundle_() | {"text/plain": repr(self)}
            display(bundle, raw=True)
        self._presenter.stills.show(*self._presenter.still())

    def _check_open(self) -> None:
        if self not in _open:
            raise Error("this viewport is closed")

    def _make_way_for(self, new: "Viewport") -> None:
        (cell, run), (new_cell, new_run) = self._origin, new._origin
        if cell and cell == new_cell and run != new_run:
            self.close()
        elif not self._canvas.visible:
            self._presenter.release()

    def _wire(self) -> None:
        panel = self._panel

        def watch(widget: Any, setter: Callable[[Any], None]) -> None:
            widget.observe(lambda change: self._change(partial(setter, change.new)), "value")

        watch(panel.view, self._choose_view)
        watch(panel.mode, partial(setattr, self, "_mode"))
        watch(panel.layer, partial(setattr, self, "_layer"))
        panel.python.observe(lambda _: self._turns.post(self._write_controls), "value")
        panel.reset.on_click(lambda _: self._change(self._navigator.reset))
        panel.measure.on_click(lambda _: self._turns.post(self._measure))
        panel.cancel.on_click(lambda _: self._turns.post(self._stop_measuring))

    def _change(self, action: Action, moving: bool = False) -> None:
        """From any thread: make a change in its turn, after any measurement, and draw."""

        def apply() -> None:
            if measuring := next((each for each in _open if each._measurement), None):
                measuring._deferred.append(partial(self._turns.post, apply))
                return
            self._presenter.errors.pop("control", None)
            action()
            self._refresh(moving)

        self._turns.post(apply)

    def _refresh(self, moving: bool = False) -> None:
        self._write_controls()
        self._presenter.request(moving=moving)

    def _write_controls(self) -> None:
        show(self._panel.reset, bool(self._navigator.scene.eye))
        show(self._panel.code, self._panel.python.value)
        if self._panel.python.value:
            self._panel.code.text = self.code

    def _fail(self, error: Exception) -> None:
        self._presenter.errors["control"] = readout.describe(error)
        self._presenter.write_messages()

    def _request(self, size: Size) -> DrawRequest:
        view, ratio = Display(self._view, self._layer), self._presenter.screen.pixel_ratio(size)
        return DrawRequest(
            tuple(self.techniques), view, self._mode, size, ratio, self._timeline.time
        )

    def _choose_view(self, _: object) -> None:
        self._view = self._panel.view.value

    def _show(self, scene: Scene | None) -> None:
        (scene or self._navigator.original).update()
        if scene and scene is not self._navigator.original:
            self._navigator.change_scene(scene)
            self._fit_scene()

    def _fit_scene(self) -> None:
        scene, panel = self._navigator.scene, self._panel
        self._presenter.show_scene(scene)
        self._presenter.hint = self._navigator.can_move and not scene.eye
        views = offers.views_for(scene, [switch.technique for switch in self._switches])
        self._view = view = self._view if self._view in views else offers.PICTURE
        panel.view.options = [(each.capitalize(), each) for each in views]
        panel.view.value = view
        self._timeline.fit(scene.duration)

    def _drawn(self) -> None:
        self._write_controls()
        if self._timeline.advance():
            self._presenter.animate()

    def _receive(self, event: Event) -> None:
        self._turns.post(partial(self._handle, event))

    def _handle(self, event: Event) -> None:
        kind, presenter = event["type"], self._presenter
        if kind == "ready":
            presenter.resume()
        elif kind == "resize" and min(event["pwidth"], event["pheight"]) >= 1:
            sizes = (event["width"], event["height"]), (event["pwidth"], event["pheight"])
            presenter.greet()
            self._change(partial(presenter.resize, *sizes))
        elif presenter.held:
            self._gestures.holding = None
        elif kind == "pointer_leave":
            self._point_at(None)
        elif kind in _POINTER_EVENTS:
            size = presenter.screen.logical
            moved = self._gestures.handle(event, self._navigator, size, self._mode == "split")
            self._canvas.cursor = self._gestures.cursor
            if moved == "camera":
                presenter.hint = False
                self._refresh(moving=kind != "double_click")
            elif moved == "divider":
                presenter.repaint()
            elif kind == "pointer_move":
                self._point_at((round(event["x"] / size[0], 3), round(event["y"] / size[1], 3)))
            if kind == "pointer_up":
                presenter.let_go()

    def _point_at(self, uv: tuple[float, float] | None) -> None:
        if any([switch.point_at(uv) for switch in self._switches]):  # noqa: C419 (each must hear)
            self._refresh(moving=uv is not None)

    def _measure(self) -> None:
        if any(each._measurement for each in _open):
            return
        self._presenter.errors.pop("control", None)
        self._presenter.write_messages()
        self._panel.play.value = False
        request = self._request(self._presenter.screen.size)
        scene = self._navigator.scene
        self._measurement = Measurement(scene, request, self._panel, self._turns, self._measured)
        self._panel.set_measuring(True)
        for each in _open:
            each._presenter.hold(True)
            each._panel.measure.disabled = True

    def _stop_measuring(self) -> None:
        if self._measurement:
            self._measurement.finish()

    def _measured(self, results: Results | None) -> None:
        self._measurement = None
        self._panel.set_measuring(False)
        for each in _open:
            each._presenter.hold(False)
            each._panel.measure.disabled = False
        while self._deferred:
            self._deferred.pop(0)()
        if results:
            self._results = results
            self._panel.results.value = self._presenter.measured = readout.results(results)


def _check_scene(scene: object) -> Scene:
    if not isinstance(scene, Scene):
        raise ArgumentError(f"scene must be a gpuexp.Scene; got {type(scene).__name__}")
    return scene
