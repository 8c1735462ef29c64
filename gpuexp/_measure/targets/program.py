"""The target that someone else's code draws, through `Arm(draw=)`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.meta import ArmMeta
from ..._data.pictures import Pixels
from ..._data.run import LONE_TIMES
from ..._engine.gpu.counters import Counters
from ..._engine.graph.buffer import frozen_copy
from ..._engine.ir.resources import Size
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError
from .. import provenance
from ..arm import Arm
from ..options import Options
from .base import Row, Target

_UNKNOWN = dict.fromkeys([*LONE_TIMES, *Counters().as_dict()], math.nan)


class ProgramTarget(Target):
    """Only its wall time is known. It owns nothing, so there is nothing to close."""

    opaque = "has a draw function of its own"

    def __init__(
        self, name: str, arm: Arm, shared: Scene | Arrays | None, options: Options
    ) -> None:
        super().__init__(name, arm, shared, options)
        assert arm.draw is not None
        self._draw = arm.draw
        self.size = arm.size  # Or that of its last picture.
        if options.in_flight > 1:
            raise ArgumentError(
                f"the draw function of arm {name!r} waits for the GPU, so its frames cannot "
                "overlap; leave out that arm, or in_flight"
            )

    def check_metric(self, metric: str) -> None:
        if metric != "wall_ms":
            raise ArgumentError(
                f"arm {self.name!r} has no {metric}, as only the wall time of a draw function is "
                'known; leave out that arm, or give metric="wall_ms"'
            )

    def draw(self, time: float) -> Row:
        with self._named(f"draw({time:g})"):
            began = perf_counter()
            self._draw(time)
            wall_ms = (perf_counter() - began) * 1000
        return {"time": time} | _UNKNOWN | {"wall_ms": wall_ms}

    @property
    def passes(self) -> Sequence[Row]:
        return ()

    def image(self) -> Pixels | None:
        if self.arm.image is None:
            return None
        with self._named("image()"):
            given = self.arm.image()
            pixels = np.array(given)  # A copy, as the user may draw into the same array again.
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            found = f"{pixels.dtype}, {pixels.shape}" if pixels.ndim else type(given).__name__
            raise ArgumentError(
                f"image() of arm {self.name!r} must give a uint8 array, height x width x 3 or 4; "
                f"got {found}"
            )
        height, width, channels = pixels.shape
        if self.arm.size not in (None, (width, height)):
            raise ArgumentError(
                f"arm {self.name!r} has size={self.arm.size}, but its image() is {width}x{height}"
            )
        self.size = width, height
        return np.pad(pixels, ((0, 0), (0, 0), (0, 4 - channels)), constant_values=255)

    def outputs(self, names: Sequence[str]) -> dict[str, NDArray[Any]] | None:
        if self.arm.outputs is None:
            return None
        with self._named("outputs()"):
            given = self.arm.outputs()
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise ArgumentError(
                f"outputs() of arm {self.name!r} must give a dict of arrays by name; "
                f"got {type(given).__name__}"
            )
        for name in given.keys() - self.array_names if self.array_names else ():
            raise ArgumentError(
                f"outputs() of arm {self.name!r} gives {name!r}; "
                f"the arrays are {', '.join(self.array_names)}"
            )
        return {
            name: frozen_copy(f"the output {name!r} of arm {self.name!r}", data).array
            for name, data in given.items()
        }

    def about(self, usual_size: Size | None) -> ArmMeta:
        about = super().about(usual_size)
        limit = "drawn by the user's code, so only its frame time is known"
        if self.array_names or self.arm.outputs:
            limit = "run by the user's code, so only its wall time is known"
        return replace(
            about,
            scene=about.scene if self.arm.scene else None,
            draw=provenance.as_line(provenance.describe(self._draw)),
            notes=[limit, *about.notes],
        )

    @contextmanager
    def _named(self, call: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"Raised by {call} of arm {self.name!r}.")
            raise
