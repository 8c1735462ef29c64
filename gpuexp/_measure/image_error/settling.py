"""Lets the memory of each arm settle, so that its picture is judged as it is in a running program.

A declared history is not trusted to be long enough, and many techniques declare none. So one
moment is drawn after ever longer runs of frames, until its error stops changing.
"""

import math
from collections.abc import Mapping

from ..._data.meta import Settling
from ..options import FRAME_STEP
from ..progress import Steps
from .frames import follows, middle_pair
from .meter import Difference, Meter
from .players import BRIEF_PROBE, FULL_PROBE, Player, pictures_at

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
