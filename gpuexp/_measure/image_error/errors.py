"""Every arm's error in each of the frames compared. `compare` and `tune` both judge by this."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..._data.meta import Settling
from ..progress import Steps
from .frames import follows
from .meter import Difference, Flicker, GpuPicture, Meter
from .players import Player, lead_up, pictures_at, settle

Row = dict[str, Any]


@dataclass(frozen=True)
class ArmFrame:
    """One arm in one frame. Its picture lasts only until the arm's next."""

    picture: GpuPicture
    difference: Difference
    flip: float
    flicker: Flicker | None  # Since the frame before, if it has any.

    @property
    def severity(self) -> tuple[float, int, int]:
        return self.flip, self.difference.max_error, self.difference.non_finite


class FrameErrors:
    """Sets every player's pictures against those of the one named `against`."""

    def __init__(self, players: Mapping[str, Player], against: str, meter: Meter) -> None:
        self._players, self._against, self._meter = players, against, meter
        self.rows: dict[str, list[Row]] = {arm: [] for arm in players}
        self.settling: Settling | None = None
        self._flips: dict[int, float] = {}  # By fingerprint, as a still scene's frames are alike.
        self._before: dict[str, GpuPicture] = {}  # Of the reference, and of arms that differed.
        self._copies: dict[str, GpuPicture] = {}  # Those textures, to use again.

    @property
    def lead_in(self) -> int:
        return self.settling.lead_in if self.settling else 0

    def steps(
        self, times: list[float], take: Callable[[int, dict[str, ArmFrame]], None] | None = None
    ) -> Steps[None]:
        """`take` is given each frame with its index."""
        players, against, meter = self._players, self._against, self._meter
        self.settling = yield from settle(players, against, times, meter)
        for index, time in enumerate(times):
            share, last = index / len(times), times[index - 1] if index else None
            yield from lead_up(players, time, self.lead_in, last, share)
            pictures = yield from pictures_at(players, time, meter, share, "Checking")
            frames: dict[str, ArmFrame] = {}
            for arm in dict.fromkeys([against, *players]):
                yield share, f"Scoring the picture of {players[arm].name}"
                frames[arm] = self._measure(arm, time, pictures[against], pictures[arm])
            is_followed = index + 1 < len(times) and follows(times[index + 1], time)
            self._before = {
                arm: meter.snapshot(each.picture, into=self._copies.get(arm))
                for arm, each in frames.items()
                if is_followed and (arm == against or each.difference.differing)
            }
            self._copies |= self._before
            if take:
                take(index, frames)

    def _measure(
        self, arm: str, time: float, standard: GpuPicture, picture: GpuPicture
    ) -> ArmFrame:
        meter, before = self._meter, self._before
        difference = meter.difference(standard, picture)
        if difference.fingerprint not in self._flips:
            self._flips[difference.fingerprint] = meter.flip(standard, picture, difference)
        flicker, amount = None, 0.0 if before else math.nan
        if before and arm != self._against and (arm in before or difference.differing):
            earlier = before[self._against], before.get(arm, before[self._against])
            flicker = meter.flicker(earlier, (standard, picture))
            amount = float(flicker.cells.sum())
        flip = self._flips[difference.fingerprint]
        self.rows[arm].append(
            {
                "time": time,
                "flip": flip,
                "flicker": amount,
                "psnr": difference.psnr,
                "max_error": difference.max_error,
                "differing": difference.differing,
                "non_finite": difference.non_finite,
            }
        )
        return ArmFrame(picture, difference, flip, flicker if amount else None)
