"""Draws an arm's frames for the picture check, which has every arm play the same ones in turn."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from ..._data.pictures import REFERENCE
from ..progress import Steps
from ..targets.base import Target
from .meter import GpuPicture, Meter, upload

BRIEF_PROBE, FULL_PROBE = 4, 60  # Frames in a row that a memory gets to show in the picture.

_MAX_RECORDED_BYTES = 512 << 20


class Player:
    """While it `remembers`, it draws the frames that lead up to a picture too."""

    def __init__(self, arm: str, target: Target) -> None:
        self._target, self.history = target, target.history
        self.name = "the reference" if arm == REFERENCE else arm
        # Targets whose state is not known are slow to draw, and seldom remember.
        self.probe_frames = FULL_PROBE * target.has_state if target.is_state_known else BRIEF_PROBE
        self.remembers = self.probe_frames > 0

    def pass_over(self, time: float) -> None:
        """Go through a frame whose picture is not wanted."""
        self._advance(time, is_drawn=self.remembers)

    def picture(self, time: float) -> GpuPicture:
        """Draw a frame and return its picture, which the GPU may still be working on."""
        drawn = self._target.picture(time)
        return GpuPicture(*drawn) if isinstance(drawn, tuple) else upload(drawn)

    def _advance(self, time: float, *, is_drawn: bool) -> None:
        if is_drawn:
            self._target.draw_untimed(time)
        else:
            self._target.skip_frame()


def pictures_at(
    players: Mapping[str, Player], time: float, meter: Meter, share: float, doing: str
) -> Steps[dict[str, GpuPicture]]:
    """Draws every arm before any is measured, since a measurement waits for the GPU."""
    pictures = {}
    for arm, player in players.items():
        yield share, f"{doing} the picture of {player.name}"
        pictures[arm] = meter.resampled(player.picture(time))
    return pictures


class RecordedPlayer(Player):
    """Serves one check after another, and draws only the pictures that it has not kept.

    A picture can depend on all the frames before it, so those are its key. To draw one, it catches
    up with them, on a new target from `build` if its own has gone another way.
    """

    def __init__(self, arm: str, build: Callable[[], Target], meter: Meter) -> None:
        super().__init__(arm, build())
        self._build, self._meter = build, meter
        self._asked: list[float | None] = []  # Each frame's time; None if it leaves no trace.
        self._done: list[float | None] = []
        self._kept: dict[tuple[float | None, ...], GpuPicture] = {}

    def rewind(self) -> None:
        self._asked, self.remembers = [], self.probe_frames > 0

    def pass_over(self, time: float) -> None:
        self._asked.append(time if self.remembers else None)

    def picture(self, time: float) -> GpuPicture:
        key = *self._asked, time
        picture = self._kept.get(key) or self._draw(time)
        self.pass_over(time)
        meter, count = self._meter, len(self._kept) + 1
        if key not in self._kept and count * 4 * math.prod(meter.size) <= _MAX_RECORDED_BYTES:
            non_finite = meter.difference(picture, picture).non_finite
            self._kept[key] = replace(meter.snapshot(picture), counted_non_finite=non_finite)
        return picture

    def _draw(self, time: float) -> GpuPicture:
        if self._done != self._asked[: len(self._done)]:
            self._target, self._done = self._build(), []
        for each in self._asked[len(self._done) :]:
            self._done.append(each)
            self._advance(each or 0.0, is_drawn=each is not None)
        self._done.append(time if self.remembers else None)
        return self._meter.resampled(super().picture(time))
