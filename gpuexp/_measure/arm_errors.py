"""One arm's error in every frame compared, for a bounded amount of FLIP.

The GPU's totals give every figure but FLIP exactly, and predict FLIP closely. The prediction picks
the worst frame, and the tiles that are read back from each frame. A tile's chance follows its
predicted error and its weight is the inverse, so a poor prediction adds noise and never bias.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._gpu.difference import CELL, Differ, GpuPicture, snapshot
from .._results.image_error import REACH, TILE, Tiles, TileSample, mean_flip, mean_flips, psnr

_ANIMATION_TILES = 64  # Shared by all of an arm's frames.
_WORST_FRAME_TILES = 32
_FLIP_EXPONENT = 0.7  # With which FLIP compresses a colour difference.
_SPILL = 0.05  # About how much of a cell's FLIP falls in a tile beside it.
_GOLDEN = (math.sqrt(5) - 1) / 2

Severity = tuple[float, int]  # The predicted FLIP, in no unit; then the non-finite pixels.


@dataclass(frozen=True)
class _Frame:
    row: dict[str, Any]
    severity: Severity
    fingerprint: int  # Of both pictures.
    sample: TileSample | None  # None if they are the same.
    sampled: bool


class ArmErrors:
    def __init__(self, differ: Differ, frames: int) -> None:
        self._differ = differ
        self._expected = frames
        self._frames: list[_Frame] = []
        self._tiles_left = _ANIMATION_TILES
        self._worst_cells = np.zeros((0, 0))
        self.worst = 0  # The index of a frame that none is worse than.
        self.worst_pair: tuple[GpuPicture, GpuPicture] | None = None  # None while all is well.
        self.sampled = False

    def severity(self, index: int) -> Severity:
        return self._frames[index].severity

    def is_copy_of_worst(self, index: int) -> bool:
        return self._frames[index].fingerprint == self._frames[self.worst].fingerprint

    def add(self, time: float, reference: GpuPicture, picture: GpuPicture) -> NDArray[np.float64]:
        """Gives the frame's predicted FLIP in each cell."""
        totals = self._differ.totals(reference, picture)
        cells = totals["absolute"].astype(np.float64) ** _FLIP_EXPONENT
        row = {
            "time": time,
            "flip": 0.0,
            "psnr": psnr(int(totals["squares"].sum(dtype=np.int64)), math.prod(picture.size)),
            "max_error": int(totals["largest"].max()),
            "differing": int(totals["differing"].sum()),
            "non_finite": int(totals["non_finite"].sum()),
        }
        index, severity = len(self._frames), (float(cells.sum()), int(row["non_finite"]))
        sample, sampled = None, False
        if row["differing"]:
            count = max(self._tiles_left // (self._expected - index), 1)
            # The phase moves on, so that over the frames the picks cover all degrees of error.
            sample, sampled = self._sample(reference, picture, cells, count, 0.5 + index * _GOLDEN)
            self._tiles_left -= len(sample.image)
        if severity > (self.severity(self.worst) if self.worst_pair else (0, 0)):
            self.worst, self._worst_cells = index, cells
            self.worst_pair = snapshot(reference), snapshot(picture)
        self._frames.append(_Frame(row, severity, hash(totals.tobytes()), sample, sampled))
        return cells

    def rows(self) -> list[dict[str, Any]]:
        """A row for each frame. This is where FLIP is evaluated."""
        # In a still scene, every frame is a copy of the worst.
        fingerprint = self._frames[self.worst].fingerprint
        others = [each for each in self._frames if each.sample and each.fingerprint != fingerprint]
        flips = mean_flips([each.sample for each in others if each.sample])
        for frame, flip in zip(others, flips, strict=True):
            frame.row["flip"] = min(flip, 1.0)
        worst_flip, sampled = self._worst_flip(alone=not others)
        self.sampled = sampled or any(each.sampled for each in others)
        for frame in self._frames:
            if frame.fingerprint == fingerprint:
                frame.row["flip"] = worst_flip
        return [each.row | {"worst": at == self.worst} for at, each in enumerate(self._frames)]

    def _worst_flip(self, *, alone: bool) -> tuple[float, bool]:
        """The only picture that differs can have the whole budget."""
        if not self.worst_pair or not self._worst_cells.any():
            return 0.0, False
        reference, picture = self.worst_pair
        if alone or math.prod(picture.size) <= _WORST_FRAME_TILES * (TILE + 2 * REACH) ** 2:
            return mean_flip(self._differ.pixels(reference), self._differ.pixels(picture))
        sample, sampled = self._sample(
            reference, picture, self._worst_cells, _WORST_FRAME_TILES, 0.5
        )
        return min(mean_flips([sample])[0], 1.0), sampled

    def _sample(
        self,
        reference: GpuPicture,
        picture: GpuPicture,
        cells: NDArray[np.float64],
        count: int,
        phase: float,
    ) -> tuple[TileSample, bool]:
        """At most `count` tiles, and whether they leave out any that has an error."""
        width, height = picture.size
        predicted = _tile_sums(cells)
        places, shares = np.argwhere(predicted > 0), predicted[predicted > 0] / predicted.sum()
        weights = np.ones(len(places))
        if sampled := len(places) > count:
            ranked = np.argsort(shares, kind="stable")
            marks = (np.arange(count) + phase % 1) / count
            hits = ranked[np.searchsorted(shares[ranked].cumsum()[:-1], marks)]
            picks, repeats = np.unique(hits, return_counts=True)
            places, weights = places[picks], repeats / (count * shares[picks])
        tiles = Tiles(places, weights / (width * height), (height, width))
        first, second = (
            self._differ.windows(each, *tiles.windows()) for each in (reference, picture)
        )
        return TileSample(tiles, first, second), sampled


def _tile_sums(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """Zero only for a tile whose FLIP is, since FLIP reaches less far than a cell is wide."""
    side = TILE // CELL
    for _ in range(2):
        tiles = math.ceil(len(cells) / side)
        padded = np.pad(cells, ((1, (tiles + 1) * side - len(cells)), (0, 0)))
        own = padded[1 : 1 + tiles * side].reshape(tiles, side, -1).sum(axis=1)
        beside = padded[::side][:tiles] + padded[side + 1 :: side][:tiles]
        cells = (own + _SPILL * beside).T
    return cells
