"""Which frames have their pictures compared."""

import math
from collections.abc import Sequence
from itertools import pairwise

from ..options import FRAME_STEP

_STRETCHES = 20  # Whatever lasts one of this many parts of the animation is caught.
_MAX_GIVEN_TIMES = 60
_MAX_FRESH_FRAMES = 1800
_FRESH_STILL_FRAMES = 64

# Just past a frame's start, a shader gets its number from `time * 60` by rounding or truncating.
_PHASE = 0.25


def picture_times(duration: float, given: Sequence[float] | None) -> list[float]:
    """Pairs of consecutive frames, so that a fault on every other frame shows."""
    if given:
        starts = sorted(set(given))
        if len(starts) > _MAX_GIVEN_TIMES:
            stride = (len(starts) - 1) / (_MAX_GIVEN_TIMES - 1)
            starts = [starts[round(index * stride)] for index in range(_MAX_GIVEN_TIMES)]
        # Given times that are a frame apart share frames, whatever the last bit says.
        times = {round(time + FRAME_STEP, 9): time + FRAME_STEP for time in starts}
        return _in_runs(times | {round(time, 9): time for time in starts})
    frames = frame_count(duration)
    if frames < 2:
        return [0.0, FRAME_STEP]
    # The pairs start at most this far apart, so that each stretch holds a whole one.
    gap = frames // _STRETCHES - 1
    if gap <= 2:
        return _times_of(range(frames))
    pairs = math.ceil(frames / gap)
    firsts = [math.floor((pair + 0.5) * frames / pairs - 0.5) for pair in range(pairs)]
    return _times_of([first + second for first in firsts for second in (0, 1)])


def fresh_times(duration: float, given: Sequence[float] | None, *, thorough: bool) -> list[float]:
    """Frames beside those of `picture_times`, to confirm what they showed. Empty if none is left.

    There are about as many again or, to be `thorough`, all the frames of the animation.
    """
    seen, frames = picture_times(duration, given), frame_count(duration)
    if given or frames < 2:
        count = _FRESH_STILL_FRAMES if thorough and not given else 2
        later = (time + (1 + step) * FRAME_STEP for time in seen for step in range(count))
        fresh, known = {round(time, 9): time for time in later}, {round(time, 9) for time in seen}
        return _in_runs({key: time for key, time in fresh.items() if key not in known})
    if len(seen) == frames:
        return []
    if thorough and frames <= _MAX_FRESH_FRAMES:
        return _times_of(range(frames))
    pairs = (_MAX_FRESH_FRAMES if thorough else len(seen)) // 2
    firsts = [pair * frames // pairs for pair in range(pairs)]
    return _times_of([first + second for first in firsts for second in (0, 1)])


def middle_pair(times: list[float]) -> list[float]:
    pairs = [[first, second] for first, second in pairwise(times) if follows(second, first)]
    return pairs[(len(pairs) - 1) // 2] if pairs else times


def clip_times(time: float, duration: float, frames: int) -> list[float]:
    """Consecutive frames around `time` and the one before it, within the animation if they fit."""
    before = frames // 2
    if time < duration:
        before = max(before, frames - math.ceil((duration - time) / FRAME_STEP))
    if time >= 0:
        before = min(before, frame_count(time))
    return [time + (frame - before) * FRAME_STEP for frame in range(frames)]


def frame_count(seconds: float) -> int:
    return math.floor(seconds / FRAME_STEP + 1e-6)


def follows(time: float, earlier: float) -> bool:
    return abs(earlier + FRAME_STEP - time) < 1e-6


def _times_of(frames: Sequence[int]) -> list[float]:
    return [(frame + _PHASE) * FRAME_STEP for frame in frames]


def _in_runs(times: dict[float, float]) -> list[float]:
    """Rising, except that a frame comes straight after the one that it follows."""
    ordered = []
    for key in sorted(times):
        while key in times:
            ordered.append(times.pop(key))
            key = round(ordered[-1] + FRAME_STEP, 9)
    return ordered
