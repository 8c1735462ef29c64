"""Every arm's flicker, from each pair of consecutive frames that the picture check draws."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._gpu.difference import GpuPicture, Size, snapshot
from .._gpu.flicker import Flicker, FlickerMeter, flicker_map
from .._results.image_error import Pixels


class ArmFlicker:
    def __init__(self, size: Size, reference: str) -> None:
        self._size, self._reference = size, reference
        self._before: dict[str, GpuPicture] = {}  # Of the reference, and of arms that differed.
        self._worst: dict[str, Flicker] = {}
        self.values: dict[str, list[float]] = {}  # For each frame; NaN if it follows none.

    @cached_property
    def _meter(self) -> FlickerMeter:
        return FlickerMeter(self._size)

    def add(
        self, pictures: Mapping[str, GpuPicture], differing: list[str], *, is_followed: bool
    ) -> dict[str, NDArray[np.float64]]:
        """One frame of every arm. Gives the cells of those that flicker since the frame before."""
        cells, before, reference = {}, self._before, self._reference
        for arm, picture in pictures.items():
            value = 0.0 if before else math.nan
            if before and arm != reference and (arm in before or arm in differing):
                earlier = before[reference], before.get(arm, before[reference])
                flicker = self._meter.measure(earlier, (pictures[reference], picture))
                if value := float(flicker.cells.sum()):
                    cells[arm] = flicker.cells
                    if arm not in self._worst or value > self._worst[arm].cells.sum():
                        self._worst[arm] = flicker
            self.values.setdefault(arm, []).append(value)
        kept = [reference, *differing] if is_followed else []
        self._before = {arm: snapshot(pictures[arm]) for arm in kept}
        return cells

    def maps(self) -> dict[str, Pixels]:
        """Of the worst pair of each arm that flickers."""
        return {arm: flicker_map(each) for arm, each in self._worst.items()}
