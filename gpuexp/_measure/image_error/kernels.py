"""Runs `Compute` passes on textures that are on the GPU already, such as a renderer's picture."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ..._engine.gpu.device import translated_errors
from ..._engine.gpu.executor import Executor
from ..._engine.gpu.memory import new_memory
from ..._engine.gpu.waiting import interrupts_held
from ..._engine.graph.buffer import Buffer
from ..._engine.graph.compute import Compute
from ..._engine.graph.texture import Texture
from ..._engine.ir.memory import Allocation, Use
from ..._engine.ir.resources import Data, Format, Size, Target
from ..._engine.renderer import Renderer
from ..._engine.scene.arrays import Arrays

# Binding costs as much as a run, and arms come round again. But each set keeps its textures alive.
_MAX_BOUND = 8


class Kernels:
    """`resources` are those that a run is given, and those that are read after it."""

    def __init__(self, passes: Sequence[Compute], *resources: Buffer | Texture) -> None:
        arrays = Arrays(**{each.name: each for each in resources})
        self.executor = Renderer(arrays, passes)._prepare(0)
        self._bound: dict[tuple[Any, ...], Executor] = {}  # The latest last.

    def run(self, **memory: Any) -> None:
        """It does not wait. Each of `memory` stands in for the resource of its name."""
        key = tuple(memory.items())
        with interrupts_held():
            self._bound[key] = bound = self._bound.pop(key, None) or self.executor.using(memory)
            bound.submit({}, timed=False)
        if len(self._bound) > _MAX_BOUND:
            del self._bound[next(iter(self._bound))]

    def read(self, name: str) -> NDArray[Any]:
        return self.executor.read(name, 0)


def given(name: str, format: str = "rgba32float") -> Texture:
    """Holds the place of a texture of any size. Unless it is written, of any format of floats."""
    return Texture(name, size=(1, 1), format=format, clear=False)


@translated_errors()
def new_texture(size: Size, format: Format = Format.RGBA8, texels: Any = None) -> Any:
    """For kernels to write, unless it has `texels`."""
    data = () if texels is None else (Data(texels[None]),)
    return new_memory(
        Allocation(Target("", size, format), Use(0) if data else Use.STORAGE, 0, data)
    )
