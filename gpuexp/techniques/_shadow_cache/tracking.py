"""Which objects of a cached pass count as moving, and what each of its views must draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...graph import Buffer, FrameContext, View
from .footprints import WHOLE_VIEW, footprint, seen

_RESTING = 60  # draws without a move, after which an object may join the still ones

Objects = NDArray[np.intp]


class _State:
    """What one renderer's textures hold."""

    def __init__(self, now: FrameContext, objects: Objects) -> None:
        count = len(now.bounds)
        self.bounds = now.bounds.copy()
        self.is_drawn, self.is_moving = np.zeros(count, bool), np.zeros(count, bool)
        self.is_drawn[objects] = True
        self.movers: Objects = np.empty(0, np.intp)
        self.draws, self.last_moved = 0, np.zeros(count, np.int64)
        # For each view: whether to draw the still objects, the runs to copy, whether to draw over.
        self.work: list[tuple[bool, int, bool]] = []


@dataclass(frozen=True, eq=False)
class DepthCache:
    """The callback and the conditions of one cache.

    Attributes:
        views: Those that draw the still objects.
        objects: All that they draw.
        moving: A word for each object, which is 1 while it is drawn apart from the still ones.
        transforms: The scene's, with zeros for those objects.
        runs: For each view, the runs of tiles to copy.
    """

    views: Sequence[View]
    objects: Objects
    moving: Buffer
    transforms: Buffer
    runs: Sequence[Buffer]

    def is_stale(self, view: int, now: FrameContext) -> bool:
        return self._state(now).work[view][0]

    def runs_to_copy(self, view: int, now: FrameContext) -> int:
        return self._state(now).work[view][1]

    def is_drawn_over(self, view: int, now: FrameContext) -> bool:
        return self._state(now).work[view][2]

    def follow(self, now: FrameContext) -> None:
        """Decide the coming frame's work."""
        moved = now.changed
        if now.is_first:
            now.state[self.moving.name], moved = _State(now, self.objects), moved[:0]
            now.write(self.transforms, now.transforms)
        state = self._state(now)
        state.draws += 1
        moved = moved[state.is_drawn[moved]]
        before, after = state.bounds[moved], now.bounds[moved]
        state.bounds[moved], state.last_moved[moved] = after, state.draws
        is_new = ~state.is_moving[moved]
        if is_new.any():
            self._regroup(now, moved[is_new], moving=True)
        resting = state.movers[state.last_moved[state.movers] <= state.draws - _RESTING]
        # Any change of the still objects costs a whole layer, so it waits until it pays.
        if 2 * len(resting) > len(state.movers):
            self._regroup(now, resting, moving=False)
        else:
            resting = resting[:0]
        regrouped = np.concatenate([before[is_new], state.bounds[resting]])
        state.work = []
        for view, buffer in zip(self.views, self.runs, strict=True):
            camera, runs = now.camera(view), WHOLE_VIEW
            if not (is_stale := now.view_changed(view) or len(seen(camera, regrouped)) > 0):
                left = seen(camera, before)
                runs = footprint(camera, left, min(view.size)) if len(left) else runs[:0]
            if len(runs):
                now.write(buffer, runs, slice(len(runs)))
            is_drawn_over = len(state.movers) and (len(runs) or len(seen(camera, after)))
            state.work.append((is_stale, len(runs), bool(is_drawn_over)))

    def _regroup(self, now: FrameContext, objects: Objects, *, moving: bool) -> None:
        state = self._state(now)
        state.is_moving[objects] = moving
        state.movers = (np.union1d if moving else np.setdiff1d)(state.movers, objects)
        now.write(self.moving, int(moving), objects)
        now.write(self.transforms, 0 if moving else now.transforms[objects], objects)
        if not moving:
            bones = slice(len(state.bounds), None)
            now.write(self.transforms, now.transforms[bones], bones)

    def _state(self, now: FrameContext) -> _State:
        state: _State = now.state[self.moving.name]
        return state
