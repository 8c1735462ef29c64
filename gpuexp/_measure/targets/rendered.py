"""The targets that gpuexp's own renderer draws: a scene, and kernels on arrays."""

import contextlib
import copy
import functools
import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from ..._data.meta import ArmMeta
from ..._data.pictures import Pixels
from ..._engine.drivers.kernels import KernelRenderer
from ..._engine.drivers.overlap import periods
from ..._engine.ir.resources import Size
from ..._engine.renderer import Renderer
from ..._engine.runtime.analysis import Traffic, varies_by_itself
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from .. import provenance
from ..arm import Arm
from ..digest import Digester, array_digest, joined
from ..options import Options
from .base import Row, Target, Textures

R = TypeVar("R", bound=Renderer)


class _RenderedTarget(Target, Generic[R]):
    is_rebuilt = True

    def __init__(
        self, name: str, arm: Arm, shared: Scene | Arrays | None, options: Options
    ) -> None:
        super().__init__(name, arm, shared, options)
        self._renderer: R | None = None
        self._notes: dict[str, None] = {}
        self._added: dict[str, Any] = {}  # What its techniques put in its frame.

    @abstractmethod
    def _new_renderer(self) -> R: ...

    @property
    def renderer(self) -> R:
        assert self._renderer
        return self._renderer

    def build(self, time: float) -> None:
        # The old renderer is closed last. Its static data is thus shared and not uploaded again,
        # and the new one cannot get the very same memory.
        old, self._renderer = self._renderer, self._new_renderer()
        try:
            self.renderer.draw(time)
        finally:
            if old:
                old.close()
        if not self._added:
            self._added = provenance.describe_frame(self.renderer.frame)
            self.shaders = provenance.shader_sources(self.renderer.frame)

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None

    def draw(self, time: float) -> Row:
        return self.renderer.draw(time)

    @property
    def passes(self) -> list[Row]:
        return self.renderer.passes

    def draw_untimed(self, time: float) -> None:
        self.renderer._draw_untimed(time)

    @property
    def varies(self) -> bool:
        return varies_by_itself(self.renderer.frame)

    def batches(self) -> list[Row]:
        rows: list[Any] = self.renderer.frame.batches.to_dict("records")
        return [row | {"reason": provenance.as_line(row["reason"])} for row in rows]

    def take_notes(self) -> None:
        self._notes |= dict.fromkeys(self.renderer.frame.notes)

    def remarks(self) -> list[str]:
        notes = [*self._notes, *(self.arm.scene.notes if self.arm.scene else ())]
        return [note for note in notes if not self.shared or note not in self.shared.notes]

    def about(self, usual_size: Size | None) -> ArmMeta:
        return replace(super().about(usual_size), **self._added)


class SceneTarget(_RenderedTarget[Renderer]):
    """A scene under an arm's techniques."""

    scene: Scene
    size: Size

    def __init__(
        self, name: str, arm: Arm, shared: Scene | Arrays | None, options: Options
    ) -> None:
        super().__init__(name, arm, shared, options)
        self.size = arm.size or options.size

    def _new_renderer(self) -> Renderer:
        ratio = self.options.pixel_ratio
        return Renderer(self.scene, self.arm.techniques, size=self.size, pixel_ratio=ratio)

    def periods(self, time: float, windows: int) -> Sequence[Row]:
        return periods(self.renderer, time, self.options.in_flight, windows)

    @property
    def has_cache(self) -> bool:
        return any(task.only_when for task in self.renderer.frame.tasks)

    @property
    def history(self) -> int:
        return self.renderer.frame.history

    @property
    def has_state(self) -> bool:
        return self.renderer._has_state()

    @property
    def is_state_known(self) -> bool:
        # A frame of several samples needs state to add them up, whether it remembers or not.
        return self.renderer.frame.sampling.repeats == 1

    def skip_frame(self) -> None:
        self.renderer._skip_frame()

    def image(self) -> Pixels:
        return self.renderer.image()

    def picture_size(self, time: float) -> Size:
        return self.size

    def picture(self, time: float) -> Textures:
        self.renderer._draw_unwaited(time)  # The CPU goes on to the next arm meanwhile.
        return self.renderer._textures()

    def undrawn_scene(self, time: float) -> Scene:
        # A scene that has been drawn holds its last pose, and glyphs in the order that they came.
        fresh = copy.copy(self.scene)
        fresh._cards = None
        if callable(fresh.animate):
            fresh.animate(time)
        fresh.update()
        return fresh

    def input_digest(self, undrawn: Scene, moments: list[float], digester: Digester) -> bytes:
        @functools.cache  # A buffer of textures is large, and seldom changes.
        def content(buffer: Any, version: int) -> bytes:
            return array_digest(buffer.array)

        poses = []
        for time in moments:
            ratio = self.options.pixel_ratio
            structure, buffers = undrawn._read(time, self.size, ratio, motion=False)
            poses.append(digester(structure))
            poses += [
                name.encode() + content(each, each.version)
                for name, each in sorted(buffers.items())
            ]
        # An edit to `animate` may show only between the poses. It needs a new digester, as posing
        # has changed the objects that it uses.
        return joined([Digester()(undrawn.animate), *poses])


class KernelTarget(_RenderedTarget[KernelRenderer]):
    """An arm's kernels on arrays."""

    scene: Arrays
    default_metric = "gpu_ms"  # A short kernel's wall time is mostly that of submitting it.

    def _new_renderer(self) -> KernelRenderer:
        is_cold = self.options.cache == "cold"
        renderer = KernelRenderer(self.scene, self.arm.techniques, cold=is_cold)
        renderer.repeats = self.repeats or 0
        return renderer

    def calibrate(self, time: float) -> None:
        self.repeats = self.renderer.calibrate(time)

    @contextlib.contextmanager
    def single_runs(self) -> Iterator[None]:
        renderer = self.renderer
        repeats, renderer.repeats, renderer._timed = renderer.repeats, 0, True
        try:
            yield
        finally:
            renderer.repeats, renderer._timed = repeats, False

    def fit_repeats(self, cycle: int) -> None:
        # A draw is one run for the wall time and then the repeats, and all advance a kept counter.
        # If their number shared a factor with the cycle, some phases would never be that first run.
        if self.repeats:
            nearest = itertools.chain(range(self.repeats, 0, -1), itertools.count(self.repeats))
            fitted = next(each for each in nearest if math.gcd(each + 1, cycle) == 1)
            self.repeats = self.renderer.repeats = fitted

    def outputs(self, names: Sequence[str]) -> dict[str, NDArray[Any]]:
        return {
            f"{name} mip {mip}" if mip else name: level
            for name in names
            for mip, level in enumerate(self.renderer.levels(name))
        }

    def traffic(self) -> Traffic:
        return self.renderer.traffic()

    def input_digest(self, undrawn: Arrays, moments: list[float], digester: Digester) -> bytes:
        return digester(undrawn._resources)
