"""Runs a script as Python would, but offscreen, and hands over the frames that it draws."""

import os
import sys
import tokenize
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

import rendercanvas.offscreen

from .._errors import Error, FileError
from .canvases import has_draw_function
from .counting import Counting
from .hooks import Call, Layer, intercepting, intercepts
from .instrument import instrument
from .program import Program, Recording

T = TypeVar("T")

MAX_OWN_FRAMES = 100  # A script that draws so many in a loop of its own may never end.
_WINDOWED = ("glfw", "jupyter", "anywidget", "terminal")  # back ends that a script may import


class ScriptError(Error):
    """A script failed, or drew nothing."""


@dataclass(frozen=True)
class WholeScript:
    """The one run of a script that has no draw function, recorded as a single frame."""

    program: Program
    frame: Recording


class _Stop(BaseException):
    """Ends a script's own endless loop. No `except Exception` of the script's catches it."""


def run_script(
    path: Path, arguments: Sequence[str], use: Callable[[list[Any]], T]
) -> T | WholeScript:
    """Run a script, and return `use(canvases)` for its canvases that have a draw function.

    `use` is called where the script starts its event loop, so all that it has set up is still
    there; with no loop, at its end. A script with no such canvas is not run again, as it may write
    files, and its one run is returned instead.
    """
    code = compiled(path)
    instrument()
    takeover, program = _Takeover(use), Program(None)
    with _as_main(path, arguments) as module, _offscreen(), intercepting(takeover):
        with takeover.recording:
            frame = takeover.recording.enter_context(
                program.recording(timed=True, counting=Counting())
            )
            try:
                exec(code, vars(module))
            except _Stop:
                pass
            except SystemExit as ending:
                if ending.code not in (None, 0):
                    raise ScriptError(f"{path.name} exited with {ending.code!r}") from None
            except Exception as error:
                raise ScriptError(f"{path.name} raised {type(error).__name__}: {error}") from error
        takeover.hand_over()
    if takeover.failure:
        raise takeover.failure
    if takeover.results:
        return takeover.results[0]
    if not frame.timing.spans:
        raise ScriptError(f"{path.name} has no canvas with a draw function, and ran no wgpu pass")
    return WholeScript(program, frame)


class _Takeover(Layer, Generic[T]):
    def __init__(self, use: Callable[[list[Any]], T]) -> None:
        self._use, self._canvases, self._own_frames = use, list[Any](), 0
        self._has_begun = False
        self.recording = ExitStack()  # of the script's own run
        self.results: list[T] = []
        self.failure: Exception | None = None  # of `use`, which the script is not to see

    @intercepts("rendercanvas.offscreen:OffscreenRenderCanvas.__init__")
    def _new_canvas(self, call: Call, canvas: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("present_method") == "screen":
            kwargs["present_method"] = None
        call(canvas, *args, **kwargs)
        self._canvases.append(canvas)

    @intercepts("rendercanvas.offscreen:StubLoop.run")
    def _run_loop(self, call: Call, loop: Any) -> None:
        """The offscreen loop runs what is due, such as a set-up that awaits, and then returns."""
        call(loop)
        self.hand_over()

    @intercepts("rendercanvas.offscreen:OffscreenRenderCanvas.force_draw")
    def _own_frame(self, call: Call, canvas: Any) -> None:
        call(canvas)
        self._own_frames += 1
        if self._own_frames == MAX_OWN_FRAMES and self.hand_over():
            raise _Stop

    @intercepts("rendercanvas.offscreen:OffscreenRenderCanvas.close")
    def _close(self, call: Call, canvas: Any) -> None:
        if has_draw_function(canvas) and canvas in self._canvases:
            self.hand_over()
        call(canvas)

    def hand_over(self) -> bool:
        """Return whether this call did."""
        canvases = [each for each in self._canvases if has_draw_function(each)]
        if self._has_begun or not canvases:
            return False
        self._has_begun = True
        try:
            self.recording.close()
            self.results.append(self._use(canvases))
        except Exception as error:
            self.failure = error
        return True


def compiled(path: Path) -> Any:
    try:
        with tokenize.open(path) as file:
            return compile(file.read(), str(path.resolve()), "exec", dont_inherit=True)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        is_utf16 = path.read_bytes()[:2] in (b"\xff\xfe", b"\xfe\xff")
        why = "it is UTF-16, which Python does not run; save it as UTF-8" if is_utf16 else error
        raise FileError(f"{path} is no Python script: {why}") from None


@contextmanager
def _as_main(path: Path, arguments: Sequence[str]) -> Iterator[ModuleType]:
    """runpy would take the module away before its draw function is called."""
    module = ModuleType("__main__")
    module.__file__ = str(path.resolve())
    argv, search, main, folder = sys.argv, list(sys.path), sys.modules["__main__"], Path.cwd()
    sys.argv, sys.modules["__main__"] = [str(path), *arguments], module
    sys.path.insert(0, str(path.resolve().parent))
    try:
        yield module
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"] = argv, search, main
        os.chdir(folder)


@contextmanager
def _offscreen() -> Iterator[None]:
    offscreen, variable = rendercanvas.offscreen, "RENDERCANVAS_FORCE_OFFSCREEN"
    stand_ins = {}
    for name in _WINDOWED:
        module = stand_ins[f"rendercanvas.{name}"] = ModuleType(f"rendercanvas.{name}")
        canvases = dict.fromkeys(
            ("RenderCanvas", f"{name.title()}RenderCanvas"), offscreen.RenderCanvas
        )
        vars(module).update(canvases, loop=offscreen.loop)
    before, setting = {name: sys.modules.get(name) for name in stand_ins}, os.environ.get(variable)
    # If it was imported before, it has chosen a window already.
    before["rendercanvas.auto"] = sys.modules.pop("rendercanvas.auto", None)
    os.environ[variable] = "1"
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for name, original in before.items():
            sys.modules.pop(name, None)
            sys.modules.update({name: original} if original else {})
        del os.environ[variable]
        os.environ.update({} if setting is None else {variable: setting})
