"""Which frames have their pictures compared."""

import math
from collections.abc import Sequence

from .protocol import FRAME_STEP

_STRETCHES = 20  # Whatever lasts one of this many parts of the animation is caught.
_MOST_GIVEN_TIMES = 60

# Just past a frame's start, a shader gets its number from `time * 60` by rounding or truncating.
_PHASE = 0.25


def picture_times(duration: float, given: Sequence[float] | None) -> list[float]:
    """Pairs of consecutive frames, so that a fault on every other frame shows."""
    if given:
        starts = sorted(set(given))
        if len(starts) > _MOST_GIVEN_TIMES:
            stride = (len(starts) - 1) / (_MOST_GIVEN_TIMES - 1)
            starts = [starts[round(index * stride)] for index in range(_MOST_GIVEN_TIMES)]
        # Given times that are a frame apart share frames, whatever the last bit says.
        times = {round(time + FRAME_STEP, 9): time + FRAME_STEP for time in starts}
        return _in_runs(times | {round(time, 9): time for time in starts})
    frames = math.floor(duration / FRAME_STEP + 1e-6)
    if frames < 2:
        return [0.0, FRAME_STEP]
    # The pairs start at most this far apart, so that each stretch holds a whole one.
    gap = frames // _STRETCHES - 1
    if gap <= 2:
        return [(frame + _PHASE) * FRAME_STEP for frame in range(frames)]
    pairs = math.ceil(frames / gap)
    firsts = [math.floor((pair + 0.5) * frames / pairs - 0.5) for pair in range(pairs)]
    return [(first + second + _PHASE) * FRAME_STEP for first in firsts for second in (0, 1)]


def follows(time: float, earlier: float) -> bool:
    return abs(earlier + FRAME_STEP - time) < 1e-6


def _in_runs(times: dict[float, float]) -> list[float]:
    """Rising, except that a frame comes straight after the one that it follows."""
    ordered = []
    for key in sorted(times):
        while key in times:
            ordered.append(times.pop(key))
            key = round(ordered[-1] + FRAME_STEP, 9)
    return ordered
