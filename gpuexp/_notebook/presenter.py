"""Decides when a viewport draws, at what size, and what is sent to the browser.

A picture in motion goes as JPEG. Once it has come to rest it is sent again without loss, then the
notebook's still follows it, and then nothing more happens.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter

from .._engine.gpu.device import device_limits
from .._engine.ir.resources import Size
from .._engine.scene.scene import Scene
from . import pixels, readout
from .canvas import Canvas
from .kernel import Turns
from .navigation import Gestures
from .painter import Drawn, DrawRequest, Painter
from .panel import Panel, show
from .pixels import Pixels, as_jpeg
from .screen import Screen, draft_divisor
from .stills import Stills
from .view_menu import ViewMenu

_REST_SECONDS = 0.25
_STILL_SECONDS = 0.75
_NUMBERS_SECONDS = 0.2  # any faster and they cannot be read
_RELEASE_SECONDS = 30


class Presenter:
    """`wish(size)` says what to draw, and `on_drawn` hears of each frame that was not stale.

    `on_errors` hears whenever `errors` are shown.
    """

    drawn: Drawn

    def __init__(
        self,
        canvas: Canvas,
        panel: Panel,
        turns: Turns,
        gestures: Gestures,
        wish: Callable[[Size], DrawRequest],
        on_drawn: Callable[[], None],
        on_errors: Callable[[], None],
        stills: Stills,
        menu: ViewMenu,
    ) -> None:
        self._canvas, self._panel, self._turns, self._gestures = canvas, panel, turns, gestures
        self._wish, self._on_drawn, self._menu = wish, on_drawn, menu
        self._on_errors = on_errors
        self.screen = Screen((1, 1), (1, 1))
        self.stills = stills
        self.errors: dict[str, readout.Problem] = {}  # by what they came from
        self.remark = ""  # on the last thing that the user did
        self.measured = ""  # the last measurement, as HTML
        self.can_move = self.hint = self.held = False
        self._scene: Scene | None = None
        self._painter: Painter | None = None
        self._shown: Drawn | None = None
        self._due = self._repaint_due = self._busy = self._advance = False
        self._pointer: tuple[float, float] | None = None
        self._divisor = 1
        self._firsts = 0  # frames in a row that were rebuilt
        self._numbers_at = self._moved_at = -math.inf
        self._scene_notes: list[str] = []

    def show_scene(self, scene: Scene) -> None:
        self.release()
        self._scene = scene
        self._painter = Painter(scene, lambda: self._turns.post(self._published))

    def resize(self, logical: tuple[float, float], physical: Size) -> None:
        self.screen = Screen.fitting(logical, physical, device_limits().texture_side)

    def request(self, *, moving: bool = False) -> None:
        """Draw soon. `moving` says that more changes are on their way, so a draft will do."""
        self._advance = True
        if moving:
            self._moved_at = perf_counter()
        self.look()

    def look(self) -> None:
        """Show another view of the same frame, so that what it keeps does not move on."""
        self._due = True
        self._turns.cancel("rest", "still")
        self.resume()

    def show_busy(self) -> None:
        """Show the busy sign until the next frame is drawn.

        Call it ahead of the work, as nothing can be sent while pipelines compile. The style sheet
        delays the sign, so quick work shows none.
        """
        show(self._panel.busy, True)

    def reapply(self) -> None:
        if self._painter:
            self._painter.reapply()

    def animate(self) -> None:
        """Playing keeps the full size, and so its real times, unless that is a slide show."""
        self.request(moving=self._divisor > 2)

    def repaint(self) -> None:
        """The divider has moved, which needs no drawing."""
        self._repaint_due = True
        self.resume()

    def point_at(self, uv: tuple[float, float] | None) -> None:
        self._pointer = uv
        if self.drawn.scale:
            self._write_overlay()

    def let_go(self) -> None:
        if self.drawn.request.draft and not self.held:
            self._turns.after("rest", _REST_SECONDS, self._rest)

    def resume(self) -> None:
        """Go on with what is due, if the browser can take it."""
        if self._canvas.visible:
            self._turns.cancel("release")
        elif not self._turns.waiting("release"):
            self._turns.after("release", _RELEASE_SECONDS, self.release)
        if (self._due or self._repaint_due) and not self._turns.waiting("draw"):
            self._turns.after("draw", 0.001, self._draw)  # events that are waiting go first

    def greet(self) -> None:
        """A browser may have attached. It gets the picture that there is, with no draw."""
        if self._canvas.quiet_seconds > 1:  # or else it is only being resized
            self._canvas.forget_frames()
            self._canvas.push("image/jpeg", as_jpeg(self.picture()))

    def hold(self, held: bool) -> None:
        """Nothing is drawn, encoded or sent while any viewport measures."""
        self.held = held
        if held:
            self._turns.cancel("draw", "rest", "still")
            show(self._panel.busy, False)
        else:
            self.request()

    def release(self) -> None:
        if self._painter:
            self._painter.release()

    def close(self) -> None:
        self.release()
        self._scene = self._painter = None

    def draw_now(self) -> None:
        assert self._painter
        self._accept(self._painter.draw_and_wait(self._wish(self.screen.size)))
        self._shown = self.drawn
        self._firsts, self._busy = 0, False
        self._write(numbers=True)

    def check_view(self) -> None:
        assert self._painter
        self._menu.check(self.drawn, self._painter.frame)

    def picture(self) -> Pixels:
        return (self._shown or self.drawn).picture(self._gestures.divider, self.screen.logical[0])

    def still(self) -> tuple[Pixels, str, str]:
        picture = self.drawn.picture(self._gestures.divider, self.screen.logical[0])
        return picture, *readout.still(self.drawn, self._notes(), self.measured)

    def update_stills(self) -> None:
        self.stills.update(*self.still())

    def write_messages(self) -> None:
        notes = [*filter(None, [self.remark]), *self._notes()]
        self._panel.messages.value = readout.messages(
            list(dict.fromkeys(self.errors.values())), notes
        )
        self._on_errors()

    def fail(self, error: Exception) -> None:
        """Show the error of a control, or of a measurement."""
        self.errors["control"] = readout.describe(error)
        show(self._panel.busy, self._busy)
        self.write_messages()

    def dismiss(self) -> None:
        """Forget what was said of the user's last action."""
        self.errors.pop("control", None)
        self.remark = ""

    @property
    def _dragging(self) -> bool:
        return self._gestures.holding in ("orbit", "pan")

    @property
    def _moving(self) -> bool:
        return self._dragging or perf_counter() - self._moved_at < _REST_SECONDS

    def _published(self) -> None:
        if self._busy:
            self.look()

    def _draw(self) -> None:
        if self.held or not self._canvas.ready:
            return
        due, self._due, self._repaint_due = self._due, False, False
        if due and not self._draw_next():
            return
        self._canvas.push("image/jpeg", as_jpeg(self.picture()))
        self._turns.cancel("still")
        self._turns.after("rest", _REST_SECONDS, self._rest)

    def _draw_next(self) -> bool:
        """Whether there is a new picture."""
        drawn, advance, self._advance = None, self._advance, False
        try:
            if self._divisor > 1 and self._moving:
                small = self._wish(self.screen.reduced(self._divisor))
                drawn = self._paint(replace(small, draft=True), advance)
            drawn = drawn or self._paint(self._wish(self.screen.size), advance)
        except Exception as error:
            self.errors["draw"], self._busy = readout.describe(error), False
        else:
            self._busy = not drawn or drawn.stale
        if drawn:
            self._shown = drawn
            if not drawn.stale:
                self._accept(drawn)
                if self._firsts == 1:
                    self.request()  # for numbers that do not include setting up
                self._on_drawn()
        self._write(numbers=perf_counter() - self._numbers_at >= _NUMBERS_SECONDS)
        return bool(drawn)

    def _paint(self, request: DrawRequest, advance: bool) -> Drawn | None:
        assert self._painter
        if self._painter.must_build(request):
            self.show_busy()
        return self._painter.draw(request, advance=advance)

    def _accept(self, drawn: Drawn) -> None:
        assert self._scene
        self.drawn, self._scene_notes = drawn, self._scene.notes
        self._firsts = self._firsts + 1 if drawn.first else 0
        self.errors.pop("draw", None)
        self._menu.follow(drawn)
        if drawn.has_memory:  # a draft's renderer would have a memory of its own
            self._divisor = 1
        elif not drawn.request.draft and self._firsts != 1:
            self._divisor = draft_divisor(drawn.pixel_ms)

    def _rest(self) -> None:
        if self._due or self._busy:
            return
        if self.drawn.request.draft:
            # With the button still down, a full frame would stall the next movement.
            if not self._dragging:
                self._moved_at = -math.inf
                self.request()
            return
        self._write(numbers=True)
        self._canvas.push("image/png", pixels.as_png(self.picture()))
        self._turns.after("still", _STILL_SECONDS, self.update_stills)

    def _write(self, *, numbers: bool) -> None:
        panel, drawn = self._panel, self.drawn
        show(panel.busy, self._busy)
        self._write_overlay()
        self.write_messages()
        self._menu.write(drawn)
        if numbers and self._firsts != 1:
            self._numbers_at = perf_counter()
            panel.counters.value = readout.counters(drawn)
            panel.passes.value = readout.passes(drawn)

    def _write_overlay(self) -> None:
        shown = self._shown if self._shown and self._shown.request.view.texture else self.drawn
        self._panel.overlay.value = readout.overlay(
            shown,
            self.screen.logical,
            self._pointer,
            failure=self.errors.get("draw"),
            can_move=self.can_move,
            hint=self.hint,
        )

    def _notes(self) -> list[str]:
        notes = [self.screen.note, *self.drawn.arms[-1].notes, *self._scene_notes]
        return [note for note in dict.fromkeys(notes) if note]
