"""An arm that the user's own code draws, behind the part of `Renderer` that measuring uses."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.run import LONE_TIMES
from .._engine.gpu.counters import Counters
from .._engine.graph.buffer import frozen_copy
from .._errors import ArgumentError
from .arm import Arm

_UNKNOWN = dict.fromkeys([*LONE_TIMES, *Counters().as_dict()], math.nan)


class UserDrawing:
    """Only its wall time is known. It owns nothing, so there is nothing to close."""

    passes: tuple[dict[str, Any], ...] = ()

    def __init__(self, name: str, arm: Arm) -> None:
        assert arm.draw is not None
        self._name, self._draw, self._image = name, arm.draw, arm.image
        self._outputs, self._stated_size = arm.outputs, arm.size
        self.size = arm.size  # Or that of its last picture.

    def draw(self, time: float) -> dict[str, Any]:
        with self._named(f"draw({time:g})"):
            began = perf_counter()
            self._draw(time)
            wall_ms = (perf_counter() - began) * 1000
        return {"time": time} | _UNKNOWN | {"wall_ms": wall_ms}

    _draw_untimed = draw

    def image(self) -> NDArray[np.uint8] | None:
        """A copy, as the user may draw into the same array again."""
        if self._image is None:
            return None
        with self._named("image()"):
            given = self._image()
            pixels = np.array(given)
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            found = f"{pixels.dtype}, {pixels.shape}" if pixels.ndim else type(given).__name__
            raise ArgumentError(
                f"image() of arm {self._name!r} must give a uint8 array, height x width x 3 or 4; "
                f"got {found}"
            )
        height, width, channels = pixels.shape
        if self._stated_size not in (None, (width, height)):
            raise ArgumentError(
                f"arm {self._name!r} has size={self._stated_size}, "
                f"but its image() is {width}x{height}"
            )
        self.size = width, height
        return np.pad(pixels, ((0, 0), (0, 0), (0, 4 - channels)), constant_values=255)

    def outputs(self) -> dict[str, NDArray[Any]] | None:
        """Copies, as for `image`."""
        if self._outputs is None:
            return None
        with self._named("outputs()"):
            given = self._outputs()
        if not isinstance(given, Mapping):
            raise ArgumentError(
                f"outputs() of arm {self._name!r} must give a dict of arrays; "
                f"got {type(given).__name__}"
            )
        return {
            name: frozen_copy(f"the output {name!r} of arm {self._name!r}", data).array
            for name, data in given.items()
        }

    @contextmanager
    def _named(self, call: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"Raised by {call} of arm {self._name!r}.")
            raise
