"""A cost that comes every few frames: what is recorded of it, and how it is told from a stall."""

from dataclasses import dataclass

import pandas as pd

from .records import Amount, Count, Positive
from .statistics import Floats

_WORTH_NAMING = 1.25  # The slow frames' time over the others'.
_STALLED = 2.0  # A frame's time over that of its like in the other turns.


@dataclass(frozen=True)
class Hitch:
    """Of every `period` frames, `slow` take `slow_ms` each, and the others `usual_ms`."""

    period: Positive
    slow: Count
    slow_ms: Amount
    usual_ms: Amount

    @property
    def is_worth_naming(self) -> bool:
        return self.slow_ms > _WORTH_NAMING * self.usual_ms

    def with_mean(self, mean_ms: float) -> "Hitch":
        """A survey sees one moment of the animation and of the machine; the trials see them all."""
        total = self.slow * self.slow_ms + (self.period - self.slow) * self.usual_ms
        scale = mean_ms * self.period / total
        return Hitch(self.period, self.slow, scale * self.slow_ms, scale * self.usual_ms)


def hitch_of(phases: Floats) -> Hitch:
    """From the time of each frame of one cycle."""
    is_slow = phases >= (phases.min() + phases.max()) / 2
    usual = phases if is_slow.all() else phases[~is_slow]
    return Hitch(
        len(phases), int(is_slow.sum()), float(phases[is_slow].mean()), float(usual.mean())
    )


def without_stalls(samples: pd.DataFrame) -> pd.DataFrame:
    """For turns of whole cycles at one animation time, as `Run.samples` gives them.

    All turns of an arm then hold the same frames, in some order. So its slowest frames are set
    against each other, then its second slowest, and so on: a hitch is in all, and a stall is not.
    """
    times = samples["ms"]
    rank = samples.groupby(["trial", "arm"])["ms"].rank(method="first").fillna(0)
    usual = times.groupby([samples["arm"], rank]).transform("median")
    return samples.assign(ms=times.mask(times > _STALLED * usual, usual))
