"""`Viewport`: what `explore` returns. It holds the settings, and wires the controls to them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from IPython.display import display

from .._engine.gpu.device import adapter_info
from .._engine.graph.frame import Technique
from .._engine.graph.texture import Texture, TextureView
from .._engine.ir.resources import Size
from .._engine.renderer import check_size, check_techniques
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._engine.shaders.source import Shader
from .._errors import ArgumentError, Error, check_choice, check_number
from .._measure.comparison import Comparison
from .._measure.diagnose.diagnoser import Diagnoser
from .._measure.options import Options
from .._report.code.expressions import name_of
from .._report.results import Results
from . import kernel, offers
from .canvas import Canvas, Event
from .conditions import BuiltFrame, Conditions, can_be_edited
from .fields import Setting
from .kept import Keeper
from .kernel import Action, Turns
from .measuring import Measurement, Tuning, Verdict, Work, tunable
from .navigation import Gestures, Navigator
from .object_costs import Inspecting, ObjectCosts, diagnoser
from .offers import COSTS, Display
from .painter import MODES, DrawRequest
from .panel import Panel, close_all, show
from .pixels import Pixels
from .presenter import Presenter
from .script import arms_of, script
from .shader_files import ShaderFiles, shaders_in
from .stills import Stills
from .switches import Switch, control_for, on_step
from .timeline import Timeline
from .view_menu import ViewMenu, asked_for

_POINTER_EVENTS = ("pointer_down", "pointer_move", "pointer_up", "wheel", "double_click")
_CODE_SECONDS = 0.2  # between rewritings of the code, while things move
_WATCH_SECONDS = 0.3  # between looks at shaders' files

_open: list["Viewport"] = []


class Viewport:
    """A live view of a scene, with controls. `gx.explore` makes it."""

    def __init__(
        self,
        scene: Scene,
        techniques: Iterable[Technique] | None,
        on: Iterable[Technique] | None,
        view: str | Texture | TextureView,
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
        asked = asked_for(view, offers.views_for(scene, offered))
        self._mode = check_choice("mode", mode, MODES)
        time = check_number("time", time, -1e30, 1e30)
        size = None if size is None else check_size(size)

        self._origin = kernel.current_cell(), kernel.cells_run()
        for other in list(_open):
            other._make_way_for(self)
        self._verdict: Verdict | None = None
        self._measurement: Measurement | None = None
        self._deferred: list[Action] = []
        self._slid: dict[str, float] = {}
        self._edits = 0
        self._at_close: Conditions | None = None
        self._keeper, self._shader_files = Keeper(), ShaderFiles()
        self._navigator, self._gestures = Navigator(scene), Gestures()
        self._costs = ObjectCosts()
        self._turns = Turns(self._fail)
        self._switches: list[Switch] = []
        self._canvas = Canvas(self._receive, size)
        self._panel = Panel(self._canvas)
        self._menu = ViewMenu(self._panel, asked)
        self._timeline = Timeline(time, self._panel, self._turns, self._change)
        stills = Stills(self._panel, self._name)
        self._presenter = Presenter(
            self._canvas,
            self._panel,
            self._turns,
            self._gestures,
            self._request,
            self._drawn,
            self._mark_switches,
            stills,
            self._menu,
        )
        self._stop_following = kernel.after_each_cell(partial(self._turns.post, self._cell_ran))
        self._presenter.held = any(other._measurement for other in _open)
        _open.append(self)
        try:
            for technique in offered:
                self._switches.append(Switch(technique, technique in chosen, self._change))
                self._panel.switches.children += (self._switches[-1].widget,)
            self._panel.mode.value = mode
            self._choose_mode(mode)
            self._fit_scene()
            first = size or ((640, 360) if adapter_info().software else (960, 540))
            self._presenter.resize(first, first)
            self._presenter.draw_now()
            self._presenter.check_view()
        except BaseException:
            self.close()
            raise
        self._wire()
        self._keep_watching()
        self._presenter.resume()

    @property
    def results(self) -> Results | None:
        """What the Diagnose, the Measure or the Tune button last found."""
        return self._verdict.results if self._verdict else None

    @property
    def techniques(self) -> list[Technique]:
        """Those that are switched on, with their fields as the controls have set them."""
        return [switch.technique for switch in self._switched_on]

    @property
    def code(self) -> str:
        """Python that draws and measures the present view, with the present settings."""
        return script(self._conditions(), kernel.namespace(), self._keeper)

    def image(self) -> Pixels:
        """What the viewport shows, at full size: height x width x 4, sRGB."""
        self._check_open()
        self._presenter.draw_now()
        return self._presenter.picture()

    def update(self, scene: Scene | None = None) -> None:
        """Show the edits made to the scene, the techniques and their files, or another scene."""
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
        self._stop_following()
        self._at_close = self._conditions()
        if self._verdict:
            self._verdict.release()
        self._presenter.close()
        self._costs.clear()
        self._navigator.detach()
        del self._navigator  # IPython keeps every cell's value, which must not keep the scene
        close_all(self._panel.root)

    def __repr__(self) -> str:
        if self._at_close:
            return f"<gpuexp viewport of {self._at_close.scene_name!r}, closed>"
        return f"<gpuexp viewport of {self._navigator.original.name!r}>"

    def _ipython_display_(self) -> None:
        if self in _open:
            self._presenter.draw_now()
            bundle = self._panel.root._repr_mimebundle_() | {"text/plain": repr(self)}
            display(bundle, raw=True)
        self._presenter.stills.show(*self._presenter.still())

    @property
    def _switched_on(self) -> list[Switch]:
        return [switch for switch in self._switches if switch.on]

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
        self._menu.wire(partial(self._change, draws=False))
        panel.mode.observe(lambda to: self._change(partial(self._choose_mode, to.new)), "value")
        panel.python.observe(lambda _: self._turns.post(self._write_controls), "value")
        panel.reset.on_click(lambda _: self._change(self._navigator.reset))
        panel.diagnose.on_click(lambda _: self._turns.post(self._diagnose))
        panel.measure.on_click(lambda _: self._turns.post(self._measure))
        panel.tune.on_click(lambda _: self._turns.post(self._tune))
        panel.cancel.on_click(lambda _: self._turns.post(self._cancel))

    def _change(self, action: Action, moving: bool = False, *, draws: bool = True) -> None:
        """From any thread: make a change in its turn, after any measurement, and draw."""

        def apply() -> None:
            if measuring := next((each for each in _open if each._measurement), None):
                measuring._deferred.append(partial(self._turns.post, apply))
                return
            self._presenter.dismiss()
            self._presenter.show_busy()
            action()
            if draws:
                self._refresh(moving)
            else:
                self._presenter.look()

        self._turns.post(apply)

    def _refresh(self, moving: bool = False) -> None:
        self._write_controls(moving)
        self._presenter.request(moving=moving)

    def _write_controls(self, moving: bool = False) -> None:
        show(self._panel.reset, bool(self._navigator.scene.eye))
        show(self._panel.tuning, any(map(tunable, self.techniques)))
        if self._verdict:
            self._presenter.measured = self._verdict.show(self._conditions(), self._navigator.scene)
        if not moving:
            self._write_code()
        elif not self._turns.waiting("code"):
            self._turns.after("code", _CODE_SECONDS, self._write_code)

    def _write_code(self) -> None:
        show(self._panel.code, self._panel.python.value)
        if self._panel.python.value:
            self._panel.code.text = self.code

    def _cell_ran(self) -> None:
        """It may have edited a technique, or given a name that the code uses to something else."""
        if can_be_edited(self.techniques):
            self._presenter.reapply()
        if self._verdict:
            self._verdict.look_for_edits()
        before = self._presenter.measured
        self._write_controls()
        if self._presenter.measured != before:
            self._presenter.update_stills()

    def _conditions(self) -> Conditions:
        if self._at_close:
            return self._at_close
        request = self._request(self._presenter.screen.size)
        return Conditions.of(self._navigator, request, self._edits, self._slid, self._menu.reading)

    def _name(self) -> str | None:
        names = kernel.namespace()
        outputs = names.get("Out")
        cells = outputs.items() if isinstance(outputs, dict) else ()
        return name_of(self, names) or next((f"Out[{n}]" for n, v in cells if v is self), None)

    def _fail(self, error: Exception) -> None:
        self._presenter.fail(error)

    def _mark_switches(self) -> None:
        for switch in self._switches:
            switch.show_errors(self._presenter.drawn.request.techniques, self._presenter.errors)

    def _request(self, size: Size) -> DrawRequest:
        # Only one side may have a debug view, and its colours are no error of the technique's.
        view = Display() if self._mode == "difference" else self._menu.display
        if view.name == COSTS:
            view = replace(view, costs=self._costs.view(self._navigator.scene))
        ratio = self._presenter.screen.pixel_ratio(size)
        return DrawRequest(
            tuple(self.techniques), view, self._mode, size, ratio, self._timeline.time
        )

    def _choose_mode(self, mode: str) -> None:
        self._mode, self._panel.view.disabled = mode, mode == "difference"

    def _show(self, scene: Scene | None) -> None:
        self._edits += 1
        for shader in self._shaders():
            shader.reload()
        self._presenter.reapply()
        (scene or self._navigator.original).update()
        if scene and scene is not self._navigator.original:
            self._navigator.change_scene(scene)
            self._costs.clear()
            self._fit_scene()

    def _shaders(self) -> set[Shader]:
        """Find those with files: in the last good frame, and in what a broken file keeps out."""
        owners = self._navigator.original, *(switch.technique for switch in self._switches)
        given = (getattr(each, "_code", None) for each in owners)
        return set(shaders_in([*given, *self._presenter.drawn.arms[-1].code]))

    def _keep_watching(self) -> None:
        if not self._turns.waiting("watch") and self._shaders():
            self._turns.after("watch", _WATCH_SECONDS, self._watch)

    def _watch(self) -> None:
        self._keep_watching()
        if not self._presenter.held and self._shader_files.have_changed(self._shaders()):
            self._change(partial(self._show, None))

    def _fit_scene(self) -> None:
        scene = self._navigator.scene
        self._presenter.show_scene(scene)
        self._presenter.can_move, self._presenter.hint = self._navigator.can_move, not scene.eye
        self._menu.offer(offers.views_for(scene, [switch.technique for switch in self._switches]))
        self._timeline.fit(scene.duration)

    def _drawn(self) -> None:
        self._write_controls(moving=True)
        self._keep_watching()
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
            presenter.point_at(None)
            self._point_at(None)
        elif kind == "key":
            size = presenter.screen.logical
            self._follow(self._gestures.press(event, self._navigator, size, self._mode == "split"))
        elif kind in _POINTER_EVENTS:
            size = presenter.screen.logical
            moved = self._gestures.handle(event, self._navigator, size, self._mode == "split")
            self._canvas.cursor = self._gestures.cursor
            presenter.point_at((event["x"] / size[0], event["y"] / size[1]))
            self._follow(moved, moving=kind != "double_click")
            if not moved and kind == "pointer_move":
                self._point_at((round(event["x"] / size[0], 3), round(event["y"] / size[1], 3)))
            if kind == "pointer_up":
                presenter.let_go()
                if self._gestures.is_click and presenter.drawn.request.view.costs:
                    uv = event["x"] / size[0], event["y"] / size[1]
                    self._start(Inspecting(self._navigator.scene, self._conditions().request, uv))

    def _follow(self, moved: str | None, *, moving: bool = True) -> None:
        if moved in ("camera", "mouse"):
            self._presenter.hint = False
            self._refresh(moving)
        elif moved == "divider":
            self._presenter.repaint()

    def _point_at(self, uv: tuple[float, float] | None) -> None:
        if any([switch.point_at(uv) for switch in self._switches]):  # noqa: C419 (each must hear)
            self._refresh(moving=uv is not None)

    def _diagnose(self) -> None:
        self._start(diagnoser(self._navigator.scene, self._conditions().request))

    def _measure(self) -> None:
        request = self._conditions().request
        options = Options(request.size, request.pixel_ratio, times=[request.time])
        arms, scene = arms_of(request.techniques), self._navigator.scene
        self._start(Comparison(scene, arms, options))

    def _tune(self) -> None:
        bound, seconds = self._panel.max_flip.value, self._panel.budget.value
        self._start(Tuning(self._navigator.scene, self._conditions().request, bound, seconds))

    def _start(self, work: Work) -> None:
        if any(each._measurement for each in _open):
            return
        self._presenter.dismiss()
        self._presenter.write_messages()
        self._presenter.reapply()  # as the measurement's own renderers will
        self._panel.play.value = False
        on_end = partial(self._measured, work, self._conditions(), self._built())
        self._measurement = Measurement(work, self._panel, self._turns, on_end)
        self._panel.set_measuring(True)
        for each in _open:
            each._presenter.hold(True)
            for button in each._panel.starters:
                button.disabled = True

    def _built(self) -> BuiltFrame | None:
        request = self._conditions().request
        is_editable = can_be_edited(request.techniques)
        return BuiltFrame(self._navigator.scene, request) if is_editable else None

    def _stop_measuring(self) -> None:
        if self._measurement:
            self._measurement.finish()

    def _cancel(self) -> None:
        if self._measurement:
            self._measurement.cancel()

    def _measured(
        self,
        work: Work,
        conditions: Conditions,
        built: BuiltFrame | None,
        results: Results | None,
    ) -> None:
        self._measurement = None
        for each in _open:
            each._presenter.hold(False)
            for button in each._panel.starters:
                button.disabled = False
        self._panel.set_measuring(False)
        self._presenter.show_busy()
        try:
            winner = work.winner(results) if isinstance(work, Tuning) else []
            for switch, technique in zip(self._switched_on, winner, strict=False):
                switch.adopt(technique)
            if winner:
                conditions, built = self._conditions(), self._built()
            remark = "" if results else "Nothing was measured: it ended ahead of its first trial."
            if isinstance(work, Inspecting):
                self._costs.add(work.costs)
                remark = work.figures or remark
            elif isinstance(work, Diagnoser) and work.costs.estimates:
                self._costs.clear()
                self._costs.add(work.costs)
                remark = "To see the costs in the picture, use the view Cost by object."
            self._presenter.remark = remark
            self._presenter.write_messages()
            if results:
                self._verdict = Verdict(
                    results, conditions, self._navigator.scene, built, self._panel
                )
                self._verdict.look_for_edits()  # a cell may be what ended it
                self._write_controls()
                if winner or built:
                    self._presenter.draw_now()
                self._presenter.update_stills()  # now: out of sight, it would not draw again
        finally:
            while self._deferred:
                self._deferred.pop(0)()


def _check_scene(scene: object) -> Scene:
    if isinstance(scene, Arrays):
        raise ArgumentError(
            "arrays have no picture to explore; gx.compare(arrays, arms) times their kernels, and "
            "gx.Renderer(arrays, kernels).read(name) gives each array after a draw()"
        )
    if not isinstance(scene, Scene):
        raise ArgumentError(f"scene must be a gpuexp.Scene; got {type(scene).__name__}")
    return scene
