"""Compares each arm's pictures with the baseline's, outside the timed frames."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from .._errors import ArgumentError
from .._gpu.difference import Differ, GpuPicture, conformed, snapshot, upload
from .._results.image_error import Pixels
from .._results.pictures import Pictures
from .._runtime.renderer import Renderer
from ..graph._resources import Size
from .arm_errors import ArmErrors, Severity
from .picture_times import picture_times

_DRAWING_SHARE = 0.8  # Of the progress; the rest is FLIP.
_FIGURES = ("time", "flip", "psnr", "max_error", "differing", "non_finite")


class Drawing(Protocol):
    """A `Renderer`, or the user's own drawing, which may have no picture."""

    def draw(self, time: float, /) -> object: ...

    def image(self) -> Pixels | None: ...


class PictureCheck:
    """The first arm is the baseline. Pictures are compared at the size of its own."""

    def __init__(self, size: Size, times: tuple[float, ...] | None) -> None:
        self._size, self._times = size, times
        self.errors: list[dict[str, Any]] = []
        self._pictures: Pictures | None = None
        self._image_time = 0.0
        self._flip_sampled = False
        self._resampled_from: dict[str, list[int]] = {}

    def steps(self, arms: Mapping[str, Drawing], duration: float) -> Iterator[tuple[float, str]]:
        """Yields the share that is done, and what it is about to do.

        What it holds on the GPU is local, so that it is freed when the steps end or are dropped.
        """
        times = picture_times(duration, self._times)
        if len(arms) == 1:  # There is nothing to compare, but it has a picture to show.
            times = times[max(len(times) // 2 - 1, 0) :][:2]
        baseline, pictured = next(iter(arms)), dict(arms)
        records: dict[str, ArmErrors] = {}
        differ: Differ | None = None
        kept: dict[str, GpuPicture] = {}
        kept_index, kept_rank = 0, (-1.0, 0, False)
        for index, time in enumerate(times):
            current: dict[str, GpuPicture] = {}
            for arm, drawing in list(pictured.items()):
                yield _DRAWING_SHARE * index / len(times), f"Checking the picture of {arm}"
                picture = _draw(arm, drawing, time, expected=index > 0)
                if picture is None and arm == baseline:
                    self.errors = [_not_compared(each) for each in arms]
                    return
                if picture is None:
                    del pictured[arm]
                    continue
                if differ is None:
                    self._size, differ = picture.size, Differ(picture.size)
                if picture.size != self._size:
                    self._resampled_from[arm] = list(picture.size)
                current[arm] = conformed(picture, self._size)
                if arm not in records:
                    records[arm] = ArmErrors(differ, len(times))
                records[arm].add(time, current[baseline], current[arm])
            # The worst frame of any arm or, where all is well, the middle one.
            worst: Severity = max(record.severity(index) for record in records.values())
            rank = *worst, index == (len(times) - 1) // 2 and worst == (0, 0)
            if rank > kept_rank:
                kept_index, kept_rank = index, rank
                kept = {arm: snapshot(each) for arm, each in current.items()}

        assert differ
        self._image_time = times[kept_index]
        worst_frames = {}
        for done, arm in enumerate(arms):
            share = _DRAWING_SHARE + (1 - _DRAWING_SHARE) * done / len(arms)
            yield share, f"Scoring the picture of {arm}"
            if (record := records.get(arm)) is None:
                self.errors.append(_not_compared(arm))
                continue
            if record.is_copy_of_worst(kept_index):
                record.worst = kept_index
            elif record.worst_pair and arm != baseline:
                pair = dict(
                    zip((baseline, arm), map(differ.pixels, record.worst_pair), strict=True)
                )
                worst_frames[arm] = Pictures(pair, self._size)
            self.errors += [{"arm": arm, **row} for row in record.rows()]
            self._flip_sampled |= record.sampled
        images = {arm: differ.pixels(each) for arm, each in kept.items()}
        self._pictures = Pictures(images, self._size, worst_frames=worst_frames)

    def pictures(self) -> Pictures | None:
        return self._pictures

    def meta(self) -> dict[str, Any]:
        return {
            "image_time": self._image_time,
            "flip_sampled": self._flip_sampled,
            "resampled_from": self._resampled_from,
        }


def _draw(arm: str, drawing: Drawing, time: float, *, expected: bool) -> GpuPicture | None:
    """A picture is `expected` of an arm that has given one before."""
    if isinstance(drawing, Renderer):
        drawing._draw_untimed(time)
        return GpuPicture(*drawing._textures())
    drawing.draw(time)
    image: object = drawing.image()
    if image is None and not expected:
        return None
    if not isinstance(image, np.ndarray):
        got = type(image).__name__
    elif image.dtype != np.uint8 or image.shape[2:] != (4,) or not image.size:
        got = f"{image.dtype} of shape {image.shape}"
    else:
        return upload(image)
    raise ArgumentError(
        f"the picture of arm {arm!r} must be a uint8 array of height x width x 4; "
        f"at {time:.3g} s, got {got}"
    )


def _not_compared(arm: str) -> dict[str, Any]:
    return {"arm": arm, **dict.fromkeys(_FIGURES, math.nan), "worst": False}
