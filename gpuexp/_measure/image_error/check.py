"""A comparison's picture check: the arms' errors, and the pictures and the clip that show them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..._data.flip import COLOR_EXPONENT
from ..._data.meta import Settling
from ..._data.pictures import REFERENCE, Box, Clip, Pictures, Pixels, densest_window
from ..._engine.ir.resources import Size
from ..._errors import ArgumentError
from ..progress import Steps
from ..targets.base import Target
from .errors import ArmFrame, FrameErrors, Row
from .frames import clip_times, middle_pair, picture_times
from .meter import CELL, Cells, Flicker, GpuPicture, Meter, Pair
from .players import Player, lead_up, pictures_at

NO_REFERENCE_PICTURE = "a reference is there for its pictures, so give image with its draw"

_FILMING_START, _FILMING_END = 0.8, 0.98  # Of the progress.
_MAX_FILMED_ARMS = 7
_CLIP_FRAMES = 16
_CLIP_CELLS = (20, 15)
_FIGURES = ("time", "flip", "flicker", "psnr", "max_error", "differing", "non_finite")
_FLAWLESS = (0.0, 0, 0)


class PictureCheck:
    """The first arm is the baseline. Pictures are compared at the size of its own."""

    def __init__(self, times: Sequence[float] | None) -> None:
        self._times = times
        self.errors: list[Row] = []
        self.reference_non_finite = 0  # The most in a frame.
        self._pictures: Pictures | None = None
        self._image_time = 0.0
        self._settling: Settling | None = None
        self._resampled_from: dict[str, tuple[int, int]] = {}

    def steps(
        self, arms: Mapping[str, Target], duration: float, reference: Target | None = None
    ) -> Iterator[tuple[float, str]]:
        """Yields the share that is done, and what it is about to do.

        What it holds on the GPU is local, so that it is freed when the steps end or are dropped.
        """
        baseline = next(iter(arms))
        targets = {**arms, REFERENCE: reference} if reference else arms
        against = REFERENCE if reference else baseline
        times = picture_times(duration, self._times)
        players, sizes = {}, {}
        for arm, target in targets.items():
            player = Player(arm, target)
            yield 0, f"Checking the picture of {player.name}"
            if size := target.picture_size(times[0]):
                players[arm], sizes[arm] = player, size
            elif arm == REFERENCE:
                raise ArgumentError(NO_REFERENCE_PICTURE)
            elif arm == against:
                self.errors = [_not_compared(each) for each in arms]
                return
        meter = Meter(sizes.get(baseline, sizes[against]))
        self._resampled_from = {arm: each for arm, each in sizes.items() if each != meter.size}
        if len(targets) == 1:  # There is nothing to compare, but it has a picture to show.
            times = middle_pair(times)

        errors, worst = FrameErrors(players, against, meter), _WorstFrames(meter, against, times)
        for share, status in errors.steps(times, worst.add):
            yield _FILMING_START * share, status
        self._settling, self._image_time = errors.settling, times[worst.shown_index]
        for arm in arms:
            self.errors += [
                {"arm": arm, **row, "worst": index == worst.index_of(arm)}
                for index, row in enumerate(errors.rows.get(arm, ()))
            ] or [_not_compared(arm)]
        if reference:
            self.reference_non_finite = max(row["non_finite"] for row in errors.rows[REFERENCE])

        clip = yield from _film(players, errors, worst, duration)
        pictures = Pictures({}, meter.size, clip=clip)
        for arm in dict.fromkeys([against, *players]):
            yield _FILMING_END, f"Reading the picture of {players[arm].name}"
            worst.read(arm, into=pictures)
        self._pictures = pictures

    def keep_picture(self, target: Target, time: float) -> None:
        """Keep a lone program's picture and check nothing, which spares opening gpuexp's device."""
        self.errors, self._image_time = [_not_compared(target.name)], time
        target.draw(time)
        if (image := target.image()) is not None:
            flawless = {target.name: np.zeros(image.shape[:2], np.uint8)}
            self._pictures = Pictures({target.name: image}, image.shape[1::-1], flawless)

    def pictures(self) -> Pictures | None:
        return self._pictures

    def meta(self) -> dict[str, Any]:
        """Return the fields of `Meta` that it knows."""
        return {
            "image_time": self._image_time,
            "settling": self._settling,
            "resampled_from": self._resampled_from,
        }


class _WorstFrames:
    """Keeps the frames that are worth showing on the GPU, and chooses the clip's time and place."""

    def __init__(self, meter: Meter, against: str, times: list[float]) -> None:
        self.meter, self.against, self._times = meter, against, times
        self.differing: dict[str, None] = {}
        self.shown_index, self._shown_rank = 0, (-1.0, 0, 0, False)
        self.clip_time, self._clip_rank = 0.0, (0.0, 0.0, 0)
        self.clip_cells: Cells | None = None  # None while no arm differs.
        self._shown: dict[str, GpuPicture] = {}
        self._shown_fingerprints: dict[str, int] = {}
        # Of each arm with a fault: the index of its worst frame, that frame, and its pictures.
        self._own: dict[str, tuple[int, ArmFrame, Pair]] = {}
        self._flickers: dict[str, Flicker] = {}

    def add(self, index: int, frames: Mapping[str, ArmFrame]) -> None:
        copies: dict[str, GpuPicture] = {}

        def copy_of(arm: str) -> GpuPicture:
            arm = arm if frames[arm].difference.differing else self.against
            if arm not in copies:
                copies[arm] = self.meter.snapshot(frames[arm].picture)
            return copies[arm]

        for arm, frame in frames.items():
            if frame.severity > (self._own[arm][1].severity if arm in self._own else _FLAWLESS):
                self._own[arm] = index, frame, (copy_of(self.against), copy_of(arm))
            most = self._flickers[arm].cells.sum() if arm in self._flickers else 0
            if frame.flicker and frame.flicker.cells.sum() > most:
                self._flickers[arm] = frame.flicker

        # The worst frame of any arm or, where all is well, the middle one.
        severity = max(each.severity for each in frames.values())
        rank = *severity, index == (len(self._times) - 1) // 2 and severity == _FLAWLESS
        if rank > self._shown_rank:
            self.shown_index, self._shown_rank = index, rank
            self._shown = {arm: copy_of(arm) for arm in frames}
            self._shown_fingerprints = {arm: frames[arm].difference.fingerprint for arm in frames}

        differing = {arm: each for arm, each in frames.items() if each.difference.differing}
        self.differing |= dict.fromkeys(differing)
        flickers = [each.flicker.cells for each in frames.values() if each.flicker]
        clip_rank = max((float(each.sum()) for each in flickers), default=0.0), *severity[:2]
        if clip_rank > self._clip_rank:
            self.clip_time, self._clip_rank = self._times[index], clip_rank
            errors = (each.difference.cells**COLOR_EXPONENT for each in differing.values())
            self.clip_cells = np.sum(flickers or list(errors), axis=0)

    def index_of(self, arm: str) -> int:
        """Of its worst frame: the one that all arms show, if none is worse."""
        index, frame, _ = self._own.get(arm, (self.shown_index, None, None))
        is_shown = not frame or frame.difference.fingerprint == self._shown_fingerprints[arm]
        return self.shown_index if is_shown else index

    def read(self, arm: str, into: Pictures) -> None:
        """Reads an arm's pictures and maps back. The reference's must come first."""
        meter, against = self.meter, self.against
        standard, picture = self._shown[against], self._shown[arm]
        is_copy = picture is standard and arm != against
        into.images[arm] = into.images[against].copy() if is_copy else meter.pixels(picture)
        into.heat_maps[arm] = meter.flip_map(standard, picture)
        if arm in self._flickers:
            into.flicker_maps[arm] = meter.flicker_map(self._flickers[arm])
        if arm != against and self.index_of(arm) != self.shown_index:
            pair = self._own[arm][2]
            images = dict(zip((against, arm), map(meter.pixels, pair), strict=True))
            into.worst_frames[arm] = Pictures(images, meter.size, {arm: meter.flip_map(*pair)})


def _film(
    players: Mapping[str, Player], errors: FrameErrors, worst: _WorstFrames, duration: float
) -> Steps[Clip | None]:
    """Films the reference and the arms that differ from it, where they flicker or differ most."""
    if worst.clip_cells is None:
        return None
    meter, baseline = worst.meter, next(iter(players))
    flicker = {
        arm: np.nansum([row["flicker"] for row in errors.rows[arm]]) for arm in worst.differing
    }
    ranked = sorted(flicker, key=lambda arm: (arm != baseline, -flicker[arm]))
    names = [worst.against, *(arm for arm in players if arm in ranked[:_MAX_FILMED_ARMS])]
    filmed = {arm: players[arm] for arm in names}
    moves = duration > 0 or any(flicker.values())
    times = clip_times(worst.clip_time, duration, _CLIP_FRAMES if moves else 2)
    box = _clip_box(worst.clip_cells, meter.size)
    yield from lead_up(filmed, times[0], errors.lead_in, None, _FILMING_START)
    frames: dict[str, list[Pixels]] = {arm: [] for arm in filmed}
    for index, time in enumerate(times):
        share = _FILMING_START + (_FILMING_END - _FILMING_START) * index / len(times)
        pictures = yield from pictures_at(filmed, time, meter, share, "Filming")
        for arm, picture in pictures.items():
            frames[arm].append(meter.crop(picture, box))
    return Clip({arm: np.stack(each) for arm, each in frames.items()}, times, box)


def _clip_box(cells: Cells, size: Size) -> Box:
    """The part of the frame that has most of what `cells` hold."""
    columns, rows = map(min, _CLIP_CELLS, cells.shape[::-1])
    # Whole numbers, so that windows which hold the same tie exactly.
    weights = np.ceil(cells * (1e6 / cells.max())).astype(np.int64)
    x, y = densest_window(weights, columns, rows)
    width, height = min(columns * CELL, size[0]), min(rows * CELL, size[1])
    return min(x * CELL, size[0] - width), min(y * CELL, size[1] - height), width, height


def _not_compared(arm: str) -> Row:
    return {"arm": arm, **dict.fromkeys(_FIGURES, math.nan), "worst": False}
