"""A candidate's image errors, as `compare` finds them, against pictures that are drawn once."""

import math
from collections.abc import Sequence

import pandas as pd

from ..._gpu.difference import Differ, GpuPicture, conformed, snapshot
from ..._results.picture_summary import picture_columns
from ...graph._resources import Size
from ..arm_errors import ArmErrors
from ..arm_flicker import ArmFlicker
from ..picture_check import Drawing, picture_of
from ..picture_times import follows, picture_times
from ..workers.work import Steps

_KEPT_BYTES = 512 << 20  # Pictures past this are drawn again for each candidate.
_STANDARD, _CANDIDATE = "baseline", "candidate"


class Screen:
    """`standard` draws the reference, or else the baseline. `size` is the baseline's."""

    def __init__(
        self, standard: Drawing, size: Size, duration: float, times: Sequence[float] | None
    ) -> None:
        self._standard, self._size = standard, size
        self._times = picture_times(duration, times)
        self._differ = Differ(size)
        self._kept: dict[int, GpuPicture] = {}
        self._non_finite: dict[int, int] = {}

    def steps(self, candidate: Drawing) -> Steps[dict[str, float]]:
        """Gives nothing for a candidate that has no picture."""
        times = self._times
        errors, flicker = ArmErrors(self._differ, len(times)), ArmFlicker(self._size, _STANDARD)
        for index, time in enumerate(times):
            yield index / len(times), "checking the picture"
            standard = self._picture(index)
            if not (drawn := picture_of(_CANDIDATE, candidate, time, expected=index > 0)):
                return {}
            pictures = {_STANDARD: standard, _CANDIDATE: conformed(drawn, self._size)}
            differs = errors.add(time, *pictures.values()).any()
            is_followed = index + 1 < len(times) and follows(times[index + 1], time)
            flicker.add(pictures, [_CANDIDATE] if differs else [], is_followed=is_followed)
        yield 1, "scoring the picture"
        rows = pd.DataFrame(errors.rows()).assign(flicker=flicker.values[_CANDIDATE])
        rows["non_finite"] = (rows["non_finite"] - pd.Series(self._non_finite)).clip(lower=0)
        found = picture_columns(rows)
        return {name: found[name] for name in ("flip", "flicker", "max_error", "non_finite")}

    def _picture(self, index: int) -> GpuPicture:
        if index in self._kept:
            return self._kept[index]
        drawn = picture_of(_STANDARD, self._standard, self._times[index], expected=True)
        assert drawn
        picture = conformed(drawn, self._size)
        if index not in self._non_finite:
            self._non_finite[index] = int(self._differ.totals(picture, picture)["non_finite"].sum())
        if (len(self._kept) + 1) * 4 * math.prod(self._size) <= _KEPT_BYTES:
            self._kept[index] = snapshot(picture)
        return picture
