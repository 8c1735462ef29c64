"""Compares each arm's pictures with the reference's or the baseline's, outside the timed frames."""

import math
from collections.abc import Generator, Iterator, Mapping
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._errors import ArgumentError
from .._gpu.difference import Differ, GpuPicture, conformed, snapshot, upload
from .._results.image_error import Pixels
from .._results.pictures import REFERENCE, Clip, Pictures
from .._runtime.renderer import Renderer
from ..graph._resources import Size
from .arm_errors import ArmErrors, Severity
from .arm_flicker import ArmFlicker
from .clip_choice import CLIP_FRAMES, clip_box, clip_times
from .picture_times import follows, picture_times

_DRAWING_SHARE, _SCORING_END = 0.65, 0.8  # Of the progress. FLIP is between; the clip is after.
_MOST_FILMED_ARMS = 7
_FIGURES = ("time", "flip", "flicker", "psnr", "max_error", "differing", "non_finite")


class Drawing(Protocol):
    """A `Renderer`, or the user's own drawing, which may have no picture."""

    def draw(self, time: float, /) -> object: ...

    def image(self) -> Pixels | None: ...


class PictureCheck:
    """The first arm is the baseline. Pictures are compared at the size of its own."""

    def __init__(self, size: Size, times: tuple[float, ...] | None) -> None:
        self._size, self._times = size, times
        self.errors: list[dict[str, Any]] = []
        self.reference_non_finite = 0  # The most in a frame.
        self._pictures: Pictures | None = None
        self._image_time = 0.0
        self._flip_sampled = False
        self._resampled_from: dict[str, list[int]] = {}

    def steps(
        self, arms: Mapping[str, Drawing], duration: float, reference: Drawing | None = None
    ) -> Iterator[tuple[float, str]]:
        """Yields the share that is done, and what it is about to do.

        What it holds on the GPU is local, so that it is freed when the steps end or are dropped.
        """
        baseline = next(iter(arms))
        pictured = {**arms, REFERENCE: reference} if reference else dict(arms)
        against = REFERENCE if reference else baseline
        times = picture_times(duration, self._times)
        if len(pictured) == 1:  # There is nothing to compare, but it has a picture to show.
            times = _middle_pair(times)
        findings: _Findings | None = None
        for index, time in enumerate(times):
            current: dict[str, GpuPicture] = {}
            for arm, drawing in list(pictured.items()):
                yield _DRAWING_SHARE * index / len(times), f"Checking the picture of {_name(arm)}"
                if picture := picture_of(
                    arm, drawing, time, expected=index > 0 or arm == REFERENCE
                ):
                    current[arm] = picture
                elif arm == against:
                    self.errors = [_not_compared(each) for each in arms]
                    return
                else:
                    del pictured[arm]
                if findings is None and arm in current and arm in (baseline, against):
                    self._size = current[arm].size
                    findings = _Findings(self._size, against, times)
            assert findings
            findings.add(index, {arm: self._conformed(arm, each) for arm, each in current.items()})

        assert findings
        differ, self._image_time = findings.differ, times[findings.kept_index]
        worst_frames = {}
        for done, arm in enumerate(arms):
            share = _DRAWING_SHARE + (_SCORING_END - _DRAWING_SHARE) * done / len(arms)
            yield share, f"Scoring the picture of {arm}"
            if (record := findings.records.get(arm)) is None:
                self.errors.append(_not_compared(arm))
                continue
            if record.is_copy_of_worst(findings.kept_index):
                record.worst = findings.kept_index
            elif record.worst_pair and arm != against:
                pair = dict(zip((against, arm), map(differ.pixels, record.worst_pair), strict=True))
                worst_frames[arm] = Pictures(pair, self._size)
            rows = zip(record.rows(), findings.flicker.values[arm], strict=True)
            self.errors += [{"arm": arm, **row, "flicker": flicker} for row, flicker in rows]
            self._flip_sampled |= record.sampled
        if reference:
            rows_of_reference = findings.records[REFERENCE].rows()
            self.reference_non_finite = max(row["non_finite"] for row in rows_of_reference)
        clip = yield from self._film(pictured, findings, duration)
        self._pictures = Pictures(
            {arm: differ.pixels(findings.kept[arm]) for arm in dict.fromkeys([against, *pictured])},
            self._size,
            worst_frames=worst_frames,
            flicker_maps=findings.flicker.maps(),
            clip=clip,
        )

    def _film(
        self, arms: Mapping[str, Drawing], findings: "_Findings", duration: float
    ) -> Generator[tuple[float, str], None, Clip | None]:
        """The reference and the arms that differ from it, where they flicker or differ most."""
        if findings.clip_cells is None:
            return None
        flicker = {arm: np.nansum(findings.flicker.values[arm]) for arm in findings.differing}
        baseline = next(iter(arms))
        ranked = sorted(flicker, key=lambda arm: (arm != baseline, -flicker[arm]))
        filmed = [findings.against, *(arm for arm in arms if arm in ranked[:_MOST_FILMED_ARMS])]
        moves = duration > 0 or any(flicker.values())
        times = clip_times(findings.clip_time, duration, CLIP_FRAMES if moves else 2)
        box = x, y, width, height = clip_box(findings.clip_cells, self._size)
        window = np.arange(y, y + height)[None], np.arange(x, x + width)[None]
        frames: dict[str, list[Pixels]] = {arm: [] for arm in filmed}
        for index, time in enumerate(times):
            for arm in filmed:
                share = _SCORING_END + (1 - _SCORING_END) * index / len(times)
                yield share, f"Filming the picture of {_name(arm)}"
                picture = picture_of(arm, arms[arm], time, expected=True)
                assert picture
                frames[arm].append(findings.differ.windows(self._conformed(arm, picture), *window))
        return Clip({arm: np.concatenate(each) for arm, each in frames.items()}, times, box)

    def _conformed(self, arm: str, picture: GpuPicture) -> GpuPicture:
        if picture.size != self._size:
            self._resampled_from[arm] = list(picture.size)
        return conformed(picture, self._size)

    def pictures(self) -> Pictures | None:
        return self._pictures

    def meta(self) -> dict[str, Any]:
        return {
            "image_time": self._image_time,
            "flip_sampled": self._flip_sampled,
            "resampled_from": self._resampled_from,
        }


class _Findings:
    """What the frames so far have shown, with the worst of them still on the GPU."""

    def __init__(self, size: Size, against: str, times: list[float]) -> None:
        self.against, self._times = against, times
        self.differ, self.flicker = Differ(size), ArmFlicker(size, against)
        self.records: dict[str, ArmErrors] = {}
        self.differing: dict[str, None] = {}
        self.kept: dict[str, GpuPicture] = {}
        self.kept_index, self._kept_rank = 0, (-1.0, 0, False)
        self.clip_time, self._clip_rank = 0.0, (0.0, 0.0)
        self.clip_cells: NDArray[np.float64] | None = None  # None while no arm differs.

    def add(self, index: int, pictures: Mapping[str, GpuPicture]) -> None:
        times, errors = self._times, {}
        for arm, picture in pictures.items():
            if arm not in self.records:
                self.records[arm] = ArmErrors(self.differ, len(times))
            if (
                cells := self.records[arm].add(times[index], pictures[self.against], picture)
            ).any():
                errors[arm] = cells
        self.differing |= dict.fromkeys(errors)
        is_followed = index + 1 < len(times) and follows(times[index + 1], times[index])
        flicker = self.flicker.add(pictures, list(errors), is_followed=is_followed)

        # The worst frame of any arm or, where all is well, the middle one.
        worst: Severity = max(record.severity(index) for record in self.records.values())
        rank = *worst, index == (len(times) - 1) // 2 and worst == (0, 0)
        if rank > self._kept_rank:
            self.kept_index, self._kept_rank = index, rank
            self.kept = {arm: snapshot(each) for arm, each in pictures.items()}
        clip_rank = max((float(cells.sum()) for cells in flicker.values()), default=0.0), worst[0]
        if clip_rank > self._clip_rank:
            self.clip_time, self._clip_rank = times[index], clip_rank
            self.clip_cells = np.sum(list((flicker or errors).values()), axis=0)


def _middle_pair(times: list[float]) -> list[float]:
    pairs = [[first, second] for first, second in pairwise(times) if follows(second, first)]
    return pairs[(len(pairs) - 1) // 2] if pairs else times


def _name(arm: str) -> str:
    return "the reference" if arm == REFERENCE else arm


def picture_of(arm: str, drawing: Drawing, time: float, *, expected: bool) -> GpuPicture | None:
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
    whose = _name(arm) if arm == REFERENCE else f"arm {arm!r}"
    raise ArgumentError(
        f"the picture of {whose} must be a uint8 array of height x width x 4; "
        f"at {time:.3g} s, got {got}"
    )


def _not_compared(arm: str) -> dict[str, Any]:
    return {"arm": arm, **dict.fromkeys(_FIGURES, math.nan), "worst": False}
