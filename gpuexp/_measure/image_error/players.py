"""Has every arm play the same frames for the picture check, and lets their memories settle.

A picture is judged as it is in a running program. A declared history is not trusted to be long
enough, and many techniques declare none. So one moment is drawn after ever longer runs of frames,
until its error stops changing.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from ..._data.meta import Settling
from ..._data.pictures import REFERENCE
from ..options import FRAME_STEP
from ..progress import Steps
from ..targets.base import Target
from .frames import follows, middle_pair
from .meter import Difference, GpuPicture, Meter, upload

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


_RUNS = (BRIEF_PROBE, FULL_PROBE, 2 * FULL_PROBE, 4 * FULL_PROBE, 8 * FULL_PROBE)
_LEAD_INS = (0, 1, 2, 4, 8, 16, 32, *_RUNS[1:])
_TOLERANCE = 0.05

Errors = dict[str, Difference]


def settle(
    players: Mapping[str, Player], against: str, times: list[float], meter: Meter
) -> Steps[Settling | None]:
    """Gives None if no arm's picture depends on earlier frames."""
    if len(players) < 2 or not any(each.remembers for each in players.values()):
        return None
    time = middle_pair(times)[0]

    def after(frames: int) -> Steps[tuple[Errors, dict[str, int]]]:
        """Gives each arm's error, and a fingerprint of the picture of each that remembers."""
        yield from lead_up(players, time, frames, None, 0)
        pictures = yield from pictures_at(players, time, meter, 0, "Settling")
        standard, watched = pictures[against], [arm for arm in players if players[arm].remembers]
        return (
            {arm: meter.difference(standard, each) for arm, each in pictures.items()},
            {arm: meter.difference(pictures[arm], pictures[arm]).fingerprint for arm in watched},
        )

    settled, unchanged = yield from after(0)
    drawn, growth = 0, [list[str]()]
    for frames in _RUNS:
        earlier = settled
        settled, fingerprints = yield from after(frames)
        drawn += frames
        unchanged = {arm: each for arm, each in unchanged.items() if fingerprints.get(arm) == each}
        for arm in unchanged:
            players[arm].remembers = frames < players[arm].probe_frames
        if not any(each.remembers for each in players.values()):
            return None
        growth.append([arm for arm in players if _has_grown(earlier[arm], settled[arm])])
        if frames >= FULL_PROBE and _are_alike(earlier, settled):
            break
    else:
        # The error of a random process goes up and down, and has no end to wait for.
        return Settling(drawn, frames, [arm for arm in growth[-1] if arm in growth[-2]])

    for lead_in in (each for each in _LEAD_INS if each < frames):
        for player in players.values():  # The jump that the compared frames will make.
            player.pass_over(times[times.index(time) - 1])
        if _are_alike((yield from after(lead_in))[0], settled):
            return Settling(drawn, lead_in, [])
    return Settling(drawn, frames, [])


def lead_up(
    players: Mapping[str, Player], time: float, frames: int, last: float | None, share: float
) -> Steps[None]:
    """Plays so many frames ahead of `time`, or only those since `last` if that is among them."""
    if last is not None and follows(time, last):
        return
    times = [time - back * FRAME_STEP for back in range(frames, 0, -1)]
    if last is not None:
        times = times[next((at for at, each in enumerate(times) if follows(each, last)), 0) :]
    # Only a declared history asks a scene to be posed before its start. Otherwise it waits there.
    start = -math.inf if any(each.history for each in players.values()) else min(time, 0)
    for each in times:
        for player in players.values():
            if player.remembers:
                yield share, f"Settling the picture of {player.name}"
            player.pass_over(max(each, start))


def _has_grown(earlier: Difference, later: Difference) -> bool:
    most = 1 + _TOLERANCE
    return (
        later.cells.sum() > most * earlier.cells.sum()
        or later.max_error > most * earlier.max_error + 1
        or later.non_finite > most * earlier.non_finite
    )


def _are_alike(earlier: Errors, later: Errors) -> bool:
    return not any(
        _has_grown(earlier[arm], each)
        or earlier[arm].cells.sum() > (1 + _TOLERANCE) * each.cells.sum()
        for arm, each in later.items()
    )
