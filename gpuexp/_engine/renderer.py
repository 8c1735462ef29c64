"""`Renderer` and `render`: frames of one scene under one set of techniques."""

from collections.abc import Callable, Iterable, Iterator
from time import perf_counter
from typing import Any, Self

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from .._errors import ArgumentError, Error, LimitError, brief, check_count, check_number
from .gpu.device import gpu
from .gpu.executor import Executor
from .gpu.pipelines import PipelineError
from .gpu.timer import StampRing
from .gpu.waiting import interrupts_held
from .graph.frame import Frame, Technique
from .graph.sampling import FRAMES_A_SECOND
from .ir.dynamic_buffers import DynamicBuffers
from .ir.resources import Size
from .runtime.backend import CompiledFrame, Request, build
from .runtime.inspection import read_resource
from .runtime.own_buffers import CallbackRunner, OwnBuffers
from .runtime.timing import run_once, total_of
from .runtime.window import Window
from .scene.arrays import Arrays
from .scene.scene import Scene, Structure
from .shaderlib.variant import AnyVariant

DEFAULT_SIZE = (1280, 720)


class Renderer(gfx.renderers.Renderer):  # type: ignore[misc]
    """Draws frames of a scene, and keeps its GPU objects between them.

    `techniques`, `size` and `pixel_ratio` can be assigned between draws. Use it in a `with` block
    to free its memory promptly.

    Args:
        scene: What to draw, or the `Arrays` on which to run kernels.
        techniques: The techniques to apply, in order.
        size: Width and height in physical pixels.
        pixel_ratio: Physical pixels for each logical one.
        canvas: A rendercanvas canvas. Each draw then takes its size and pixel ratio, and shows the
            picture there. pygfx's controllers accept the renderer, which closes with the canvas.

    Example:
        with gx.Renderer(scene, [gx.Batching()]) as renderer:
            print(renderer.draw()["gpu_ms"])
            image = renderer.image()
    """

    def __init__(
        self,
        scene: Scene | Arrays,
        techniques: Iterable[Technique] = (),
        *,
        size: Size = DEFAULT_SIZE,
        pixel_ratio: float = 1,
        canvas: Any = None,
    ) -> None:
        if not isinstance(scene, Scene | Arrays):
            raise ArgumentError(
                f"scene must be a gpuexp.Scene or Arrays; got {type(scene).__name__}"
            )
        self._scene = scene
        self._generation = 0
        self._timed = True
        self._closed = False
        self.techniques, self.size, self.pixel_ratio = techniques, size, pixel_ratio
        self._forget()
        self._window: Window | None = None
        if canvas is not None:
            if isinstance(scene, Arrays):
                raise ArgumentError("arrays have no picture to show on a canvas")
            if (self._size, self._pixel_ratio) != (DEFAULT_SIZE, 1):
                raise ArgumentError("a canvas sets size and pixel_ratio; give them to the canvas")
            self._window = Window(canvas, self.close)
            self.size, self.pixel_ratio = self._window.fit()

    def _forget(self) -> None:
        self._published: CompiledFrame | None = None
        self._executor: Executor | None = None
        self._drawn: Executor | None = None
        self._drawn_frame: Frame | None = None
        self._dynamic_buffers: DynamicBuffers = {}
        self._own_buffers, self._callbacks = OwnBuffers(), CallbackRunner()
        self._passes: list[dict[str, Any]] = []
        self._time = 0.0

    @property
    def techniques(self) -> tuple[Technique, ...]:
        """The techniques that are applied. Assign a list to change them."""
        return self._techniques

    @techniques.setter
    def techniques(self, techniques: Iterable[Technique]) -> None:
        self._techniques = check_techniques(techniques)
        self._generation += 1
        self._broken: dict[AnyVariant, str] = {}

    @property
    def size(self) -> Size:
        """The picture's width and height, in physical pixels."""
        return self._size

    @size.setter
    def size(self, size: Size) -> None:
        width, height = check_size(size)
        if max(width, height) > (limit := gpu().limits.texture_side):
            raise LimitError(f"size is {width}x{height}; this device's limit is {limit} a side")
        self._size = width, height

    @property
    def pixel_ratio(self) -> float:
        """The number of physical pixels along the side of a logical one."""
        return self._pixel_ratio

    @pixel_ratio.setter
    def pixel_ratio(self, ratio: float) -> None:
        self._pixel_ratio = check_number("pixel_ratio", ratio, 1 / 64, 64)

    @property
    def logical_size(self) -> tuple[float, float]:
        """The width and height in logical pixels, in which pointer events come."""
        if self._window:
            width, height = self._window.canvas.get_logical_size()
            return width, height
        return self._size[0] / self._pixel_ratio, self._size[1] / self._pixel_ratio

    def request_draw(self, draw_function: Callable[[], object] | None = None) -> None:
        """Ask the canvas for a draw, as in `renderer.request_draw(renderer.draw)`.

        Args:
            draw_function: What the canvas calls to draw, from now on. None keeps the last one.

        Example:
            renderer.request_draw()
        """
        self._own_window().canvas.request_draw(draw_function)

    def add_event_handler(self, *args: Any) -> Any:
        """Call a function with the canvas's events, as pygfx's renderer does, but with no picking.

        Args:
            *args: The function and the types of event, as in `(on_key, "key_down")`. With the
                types alone, this returns a decorator.

        Example:
            renderer.add_event_handler(lambda event: print(event.key), "key_down")
        """
        return self._own_window().events.add_event_handler(*args)

    def remove_event_handler(self, callback: Callable[[Any], object], *types: str) -> None:
        """Undo `add_event_handler`, as in `renderer.remove_event_handler(on_key, "key_down")`.

        Args:
            callback: The function that was added.
            *types: The types of event that it should no longer get.

        Example:
            renderer.remove_event_handler(on_key, "key_down")
        """
        self._own_window().events.remove_event_handler(callback, *types)

    def _own_window(self) -> Window:
        self._check_open()
        if not self._window:
            raise Error("this needs a canvas, as in gx.Renderer(scene, canvas=canvas)")
        return self._window

    @property
    def passes(self) -> list[dict[str, Any]]:
        """The last draw's passes: pass_name, start_ms, gpu_ms, draws and shaded."""
        return self._passes

    @property
    def frame(self) -> Frame:
        """The frame as the techniques left it, at the last draw."""
        if self._published is None:
            self._prepare(self._time)
        assert self._published
        return self._published.frame

    def draw(self, time: float = 0.0) -> dict[str, Any]:
        """Draw a frame, wait for the GPU, and return a dict of the frame's times and counters.

        Args:
            time: The animation time, in seconds.

        Example:
            counters = renderer.draw(1.5)
            print(counters["wall_ms"], counters["draws"])
        """
        self._time = time = check_number("time", time, -1e30, 1e30)
        if self._window:
            self._window.announce_draw()
        if self._window:  # A handler may have closed it.
            self.size, self.pixel_ratio = self._window.fit()
        began = perf_counter()
        executor = self._prepare(time)
        if self._warm_up(executor, time):
            began = perf_counter()
            executor = self._prepare(time)
        row = self._run(executor, time, began, 0, timed=self._timed)
        if self._window:
            self._window.show(executor.textures()[0])
        return row

    def _draw_unwaited(self, time: float) -> None:
        """Draws as `draw` does, but leaves the GPU working on the frame, and does not time it."""
        self._time, executor = time, self._prepare(time)
        self._send(self._prepare(time) if self._warm_up(executor, time) else executor, time, None)

    def _warm_up(self, executor: Executor, time: float) -> bool:
        """Draws the history that a frame lacks. False if it lacks none."""
        if frames := self._frames_to_warm_up(executor, time):
            executor.has_previous = False
            self._own_buffers.restart(each for each in self.frame.held if each.history)
            for back in range(frames, 0, -1):
                earlier = time - back / FRAMES_A_SECOND
                self._run(self._prepare(earlier), earlier, perf_counter(), back, timed=False)
        return frames > 0

    def _frames_to_warm_up(self, executor: Executor, time: float) -> int:
        assert self._published
        history, motion = self._published.frame.history, self._published.motion
        if not history or not executor.has_previous:
            return history
        return (
            0
            if self._own_buffers.follows_on(self._dynamic_buffers, time, motion=motion)
            else history
        )

    def _run(
        self, executor: Executor, time: float, began: float, frames_back: int, *, timed: bool
    ) -> dict[str, Any]:
        runs = []
        for dynamic_buffers, held in self._samples(executor, time, frames_back):
            spent = self._callbacks.ms
            runs.append(
                run_once(
                    executor, dynamic_buffers, began, timed=timed, held=held, callbacks_ms=spent
                )
            )
            began = perf_counter()
        row, self._passes = total_of(runs)
        return {"time": time, **row}

    def _submit(self, time: float, ring: StampRing) -> None:
        """Draws on from the last frame, without waiting for the GPU."""
        self._time = time
        self._send(self._prepare(time), time, ring)

    def _send(self, executor: Executor, time: float, ring: StampRing | None) -> None:
        for dynamic_buffers, held in self._samples(executor, time, 0):
            with interrupts_held():
                executor.submit(dynamic_buffers, timed=False, ring=ring, held=held)

    def _samples(
        self, executor: Executor, time: float, frames_back: int
    ) -> Iterator[tuple[DynamicBuffers, frozenset[str]]]:
        """Give each submit of one draw its dynamic buffers, and the state that it must not advance.

        The frame counts as drawn after the last.
        """
        assert self._published
        frame, self._drawn = self._published.frame, None
        for repeat in range(frame.sampling.repeats):
            is_last = repeat == frame.sampling.repeats - 1
            held = [each for each in frame.held if not each.advances(frames_back, is_last)]
            dynamic_buffers = self._own_buffers.beside(
                self._dynamic_buffers,
                frame,
                time,
                repeat,
                has_previous=executor.has_previous,
                held=held,
            )
            dynamic_buffers = self._callbacks.run(frame, dynamic_buffers, time, held)
            yield dynamic_buffers, frozenset(name for each in held for name in each.resources)
            self._callbacks.submitted()
        self._drawn, self._drawn_frame = executor, frame
        self._own_buffers.count_draw(self._dynamic_buffers, time, frame, is_warm_up=frames_back > 0)

    def image(self) -> NDArray[np.uint8]:
        """Return the last picture: uint8, height x width x 4, sRGB, with premultiplied alpha.

        Example:
            renderer.draw()
            PIL.Image.fromarray(renderer.image()).save("frame.png")
        """
        self._check_open()
        if self._drawn is None:
            raise Error("there is no picture yet: call draw() first")
        if isinstance(self._scene, Arrays):
            raise Error("arrays have no picture; read(name) gives each of them")
        return self._drawn.picture()

    def read(self, name: str, *, mip: int = 0, stencil: bool = False) -> NDArray[Any]:
        """Return a buffer or a texture as a NumPy array, as the last draw left it.

        A buffer has its own dtype and shape. A texture is height x width, with its layers or
        samples before that and its channels after, if it has several. Depth, packed and compressed
        formats give float32.

        Args:
            name: One of `frame.resources`.
            mip: The mip level of a texture.
            stencil: Whether to read the stencil of a depth and stencil texture.

        Example:
            renderer.draw()
            depth = renderer.read("depth")
        """
        self._check_open()
        if self._drawn is None or self._drawn_frame is None:
            raise Error("there is nothing to read yet: call draw() first")
        dynamic_buffers = {
            **self._dynamic_buffers,
            **self._own_buffers.dynamic_buffers,
            **self._callbacks.buffers,
        }
        return read_resource(self._drawn_frame, self._drawn, dynamic_buffers, name, mip, stencil)

    def close(self) -> None:
        """Free its GPU memory now, without waiting for the garbage collector.

        Example:
            renderer.close()
        """
        window, self._window, self._closed = self._window, None, True
        if window:
            window.close()
        self._forget()
        gpu().wait()  # lets wgpu release what was dropped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _textures(self) -> tuple[Any, Any]:
        """The last draw's picture on the GPU, and its colour ahead of the conversion to sRGB."""
        assert self._drawn
        return self._drawn.textures()

    def _draw_untimed(self, time: float) -> None:
        """Spares a frame that nobody will look at the writing and reading of timestamps."""
        timed, self._timed = self._timed, False
        try:
            self.draw(time)
        finally:
            self._timed = timed

    def _skip_frame(self) -> None:
        """Counts a frame without drawing it, to keep `frame.index` in step with another's."""
        self._own_buffers.skip_draw()

    def _has_state(self) -> bool:
        """Whether the frame keeps anything for the next."""
        assert self.frame and self._published
        tasks = (task for span in self._published.plan.spans for task in span.tasks)
        used = (each for task in tasks for each in (*task.reads.values(), *task.writes.values()))
        return bool(self.frame.callbacks) or any(each.keep or each.remembered for each in used)

    def _check_open(self) -> None:
        if self._closed:
            raise Error("this renderer is closed")
        if self._executor and self._executor.is_lost:
            self._published = self._executor = self._drawn = None

    def _prepare(self, time: float) -> Executor:
        """Read the scene, and build a new frame if its structure or the techniques changed."""
        self._check_open()
        dynamic_buffers: DynamicBuffers
        while True:
            motion = bool(self._published and self._published.motion)
            structure, dynamic_buffers = self._read(time, motion)
            parts = structure, self._generation, self._broken, self._techniques, gpu().limits
            is_still = isinstance(self._scene, Scene) and self._scene._is_still
            request = Request(*parts, is_still=is_still)
            if not self._published or not self._published.serves(request):
                published = self._publish(request.with_dynamic_buffers(dynamic_buffers))
                if published is None:
                    dynamic_buffers = self._dynamic_buffers
                elif not self._adopt(published, dynamic_buffers):
                    continue
                elif published.motion and not motion:
                    continue  # to pose it a moment before, too
            self._dynamic_buffers = dynamic_buffers
            assert self._executor
            return self._executor

    def _read(self, time: float, motion: bool) -> tuple[Structure, DynamicBuffers]:
        return self._scene._read(time, self._size, self._pixel_ratio, motion=motion)

    def _publish(self, request: Request) -> CompiledFrame | None:
        """A subclass may answer None until it is ready; the last frame is drawn meanwhile."""
        return build(request, self._published)

    def _adopt(self, published: CompiledFrame, dynamic_buffers: DynamicBuffers) -> bool:
        """False if a variant failed to build, and the techniques have yet to hear of it."""
        try:
            if not self._published or published.plan is not self._published.plan:
                self._executor = Executor(published.plan, dynamic_buffers, self._executor)
                self._callbacks = CallbackRunner()
                if not self._executor.has_previous:
                    self._own_buffers.restart(published.frame.owners.values())
        except PipelineError as error:
            variant = error.program.variant
            if error.program.snippets or not variant or variant in self._broken:
                raise
            self._broken = self._broken | {variant: str(error)}
            return False
        self._published = published
        return True


def render(
    scene: Scene,
    techniques: Iterable[Technique] = (),
    *,
    size: Size = DEFAULT_SIZE,
    pixel_ratio: float = 1,
    time: float = 0.0,
) -> NDArray[np.uint8]:
    """Draw one picture, and return it as uint8, height x width x 4, in sRGB.

    Its alpha is premultiplied. The same call always gives the same picture.

    Args:
        scene: What to draw.
        techniques: The techniques to apply, in order.
        size: Width and height in physical pixels.
        pixel_ratio: Physical pixels for each logical one.
        time: The animation time, in seconds.

    Example:
        PIL.Image.fromarray(gx.render(gx.scenes.drive(), [gx.TemporalAA()], time=2))
    """
    with Renderer(scene, techniques, size=size, pixel_ratio=pixel_ratio) as renderer:
        if isinstance(scene, Scene) and callable(scene.animate):
            # First, so that even what it writes to an array without marking it is read.
            scene.animate(check_number("time", time, -1e30, 1e30))
        scene.update()
        renderer.draw(time)
        return renderer.image()


def check_size(size: Any) -> Size:
    if isinstance(size, str) or not isinstance(size, Iterable) or len(sides := list(size)) != 2:
        raise ArgumentError(f"size must be (width, height) in pixels; got {brief(size)}")
    return check_count("size's width", sides[0], 1), check_count("size's height", sides[1], 1)


def check_techniques(techniques: object, what: str = "techniques") -> tuple[Technique, ...]:
    if isinstance(techniques, str) or not isinstance(techniques, Iterable):
        raise ArgumentError(
            f"{what} must be a list, as in [gx.Batching()]; got {brief(techniques)}"
        )
    listed = tuple(techniques)
    for technique in listed:
        if isinstance(technique, type):
            raise ArgumentError(f"{what} holds a class; write {technique.__name__}()")
        if not callable(getattr(technique, "apply", None)):
            raise ArgumentError(
                f"{what} holds {brief(technique)}, which has no apply(frame) method"
            )
    return listed
