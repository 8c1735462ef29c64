"""What to do: a local search for the fastest set of fixes whose picture is near enough.

Each move adds, swaps or drops one fix, and races the result against the best set so far. Frames
thus get shorter as the search goes, and a fix is judged where the others are already on. The
fixes that only spare calls are first tried as one, since each may gain less than noise hides.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._data import statistics
from ..._data.diagnosis import BOUNDS, Measured, Outcome, TriedFix
from ..._errors import Error
from ..options import FRAME_STEP, frame_before
from ..progress import Steps
from ..provenance import as_line
from ..targets.base import Row, Target
from ..trials import collector_paused
from .shares import ON_THE_GPU, Shares
from .subject import SETTING_UP, Clock, Fix, Subject

Fixes = tuple[Fix, ...]

_MIN_TRIALS, _MAX_TRIALS = 4, 60
_TURN_MS, _MAX_TURN_FRAMES = 8, 3  # Short frames are drawn several at a time.
_DECISIVE, _FUTILE = 3, 2  # Standard errors: to win a race early, and to give it up.
_TRIALS_TO_GIVE_UP = 8  # On a close race. Fewer would end at the first run of bad luck.
_LEAST_GAIN = 0.02  # A fix that gives less is not worth its line.
_RACES, _LONGEST_RACE = 45, 0.6  # A close race gets so small a part of the time, or those seconds.
_LARGE, _TRIALS_FOR_LARGE = 0.15, 14  # A race that hints at such a gain may run over its time.
_PATIENCE = 3  # A second chance is so many times as long a race.
_LONG_BUILD = 3.0  # Seconds. A longer one says little about the next.
_HOPELESS = 0.7  # A fix that was so much slower is not tried again.
_SHORTER = 0.88  # A fix is tried again once the frame is so much shorter than it then was.
_SMALL = 0.05  # A change of the frame's time below this is a trifle.
_WORTH_OF_A_DROP = 0.05  # Of the frame. Only a fix that may save more is tried ahead of one.
_UNLIKELY = 0.2  # Of its promise, for a fix whose rival has won or whose group has lost.
_SLOWED = 1.4  # A race gives no figure if its baseline takes so many times as long as usual.
_FOR_LOSERS = 0.03  # Of the search's time, to try alone those that added nothing.


@dataclass
class _Record:
    """All that is known of one fix."""

    alone: Measured | None = None
    added: Measured | None = None
    flip: float | None = None
    error: str = ""
    unfit: str = ""  # Why it did nothing, when it was last tried.
    is_lossy: bool = False  # It was faster, but over the bound.
    is_undecided: bool = False  # Its last race hinted at a gain, and ran out of time.
    had_second_chance: bool = False
    lost_in_group: bool = False
    tried_at: float = 0.0  # The best set's speed-up after it was last tried, or 0 if it never was.


class FixSearch:
    """`best` is always a set that has won its race and passed its picture check."""

    def __init__(self, subject: Subject, shares: Shares, max_flip: float) -> None:
        self._subject, self._shares, self._max_flip = subject, shares, max_flip
        self._records = {fix: _Record() for fix in subject.fixes()}
        self.best: Fixes = ()
        self.speedup, self._flip = 1.0, 0.0  # Of the best set.
        self._target = subject.baseline
        self._now = {name: each.value for name, each in shares.ms.items()}
        self._builds: list[float] = []
        self._trial, self._race_seconds = 0, 0.0
        self._group_tried_at = 0.0

    @property
    def frame_seconds(self) -> float:
        """Of one frame of the baseline and one of the best set."""
        return (self._shares.total + sum(self._now.values())) / 1000

    @property
    def rebuild_seconds(self) -> float:
        """To set up the baseline and the best set again. Techniques can make that much slower."""
        baseline = self._subject.rebuild_seconds
        usual = float(np.median(self._builds)) if len(self._builds) > _MIN_TRIALS else 0.0
        return baseline and baseline + max(baseline, usual)

    def steps(self, clock: Clock, reserve: Callable[[], float]) -> Steps[None]:
        """Search until no move is left, or only the time that the confirmation needs."""
        seconds = clock.left
        self._race_seconds = min(seconds / _RACES, _LONGEST_RACE)

        def spare() -> float:
            return clock.left - reserve() - self._subject.rebuild_seconds

        records, losers = self._records, None
        while True:
            move = next((x for x in self._moves() if self._fits(x, spare())), None)
            if (group := self._group_ahead_of(move)) and self._fits(group[0], spare()):
                yield from self._try_together(group)
            elif move:
                yield from self._try(move)
            elif (move := self._second_chance()) and self._fits(move, spare()):
                records[move].had_second_chance = True
                lossiest = self.lossiest(self.best) if records[move].is_lossy else None
                yield from self._try(move, in_place_of=lossiest, patience=_PATIENCE)
            else:
                break
        gainers = [fix for fix in records if fix in self.best or records[fix].is_lossy]
        for fix in sorted(records, key=lambda fix: (fix not in gainers, -self._gain(fix))):
            if fix not in gainers and (losers := losers or Clock(_FOR_LOSERS * seconds)).left <= 0:
                return
            record = records[fix]
            is_due = (record.added or fix in gainers) and not (record.alone or record.error)
            # One that was far slower than no fix at all is no alternative, and is slow to race.
            is_hopeless = fix not in gainers and self._gain(fix) * self.speedup < _HOPELESS
            racing = 2 * _MIN_TRIALS * self._shares.frame_ms / 1000
            if is_due and not is_hopeless and self._fits(fix, spare() - racing):
                yield from self._try_alone(fix)

    def close(self) -> None:
        if self._target is not self._subject.baseline:
            self._target.close()

    def lossiest(self, fixes: Fixes) -> Fix | None:
        """Return the one that changed the picture most, if any changed it."""
        lossy = [fix for fix in fixes if self._records[fix].flip]
        return max(lossy, key=lambda fix: self._records[fix].flip or 0, default=None)

    def table(self, advised: Sequence[Fix], outcome: Outcome) -> list[TriedFix]:
        """List every fix, the advised ones first with `outcome`, and then by gain."""
        rows = []
        for fix in sorted(self._records, key=lambda fix: (fix not in advised, -self._gain(fix))):
            record, reason = self._records[fix], ""
            own: Outcome = "no gain"
            if fix in advised:
                own = outcome
                reason = "" if record.alone or record.added else "measured only with the others"
            elif record.error:
                own, reason = "failed", record.error
            elif record.unfit:
                own, reason = "does not apply", record.unfit
            elif not record.added and fix not in self.best:
                if not self._is_wanted(fix):
                    continue
                own, reason = "not tried", "no time was left"
                reason += f" for about {fix.seconds:.0f} s of setting up" * (fix.seconds >= 1)
            elif record.is_lossy or (fix in self.best and outcome == "recommended"):
                own = "over max_flip"
            name = as_line(fix.name)
            rows.append(TriedFix(name, own, record.alone, record.added, record.flip, reason))
        return rows

    def _gain(self, fix: Fix) -> float:
        record = self._records[fix]
        known = (record.alone or record.added) if fix in self.best else record.added
        return known.value if known else 0.0

    def _fits(self, fix: Fix, seconds: float) -> bool:
        """However small the budget, the likeliest fix is tried."""
        if not self._builds:
            return fix.seconds < max(seconds, 1e-9)
        if self._records[fix].tried_at:
            return min(float(np.median(self._builds)), _LONG_BUILD) < seconds
        # A new fix has shaders to compile.
        return max(fix.seconds, min(max(self._builds), _LONG_BUILD)) < seconds

    def _moves(self) -> Iterator[Fix]:
        """Yield the fixes to switch on or off: new ones, then members, then earlier losers."""
        records = self._records
        open_moves = [
            fix
            for fix in sorted(records, key=self._promise, reverse=True)
            if not records[fix].error
            and records[fix].tried_at < _SHORTER * self.speedup
            and self._is_wanted(fix)
        ]
        yield from (fix for fix in open_moves if not records[fix].tried_at)
        yield from (fix for fix in open_moves if fix in self.best)
        for fix in sorted(open_moves, key=self._gain, reverse=True):
            if self._gain(fix) > _HOPELESS and not records[fix].is_lossy:
                yield fix

    def _promise(self, fix: Fix) -> float:
        """Guess the ms that trying it is worth."""
        if fix in self.best:
            return _WORTH_OF_A_DROP * sum(self._now.values())
        has_rival = not all(each.goes_with(fix) for each in self.best)
        saved = sum(part * self._now[name] for name, part in fix.helps.items())
        return saved * (_UNLIKELY if has_rival or self._records[fix].lost_in_group else 1)

    def _group_ahead_of(self, move: Fix | None) -> Fixes:
        """Return the fixes that spare calls, if it is their turn to be tried as one."""
        group = tuple(
            fix
            for fix, record in self._records.items()
            if fix.spares_calls
            and all(each.goes_with(fix) for each in self.best)
            and not (record.error or record.unfit or record.is_lossy)
            and not (record.added and record.added.value < 1 - _SMALL)
        )
        if len(group) < 2 or self._group_tried_at >= _SHORTER * self.speedup:
            return ()
        is_next = not move or sum(map(self._promise, group)) >= self._promise(move)
        return group if is_next or self._group_tried_at else ()

    def _second_chance(self) -> Fix | None:
        """Find a gain that noise hid, or one that a lesser fix has left no room for in FLIP."""
        records, lossiest = self._records, self.lossiest(self.best)

        def deserves_one(record: _Record) -> bool:
            if not record.is_lossy or not lossiest:
                return record.is_undecided
            own, other = record.added, records[lossiest].added
            fits = (record.flip or math.inf) - (records[lossiest].flip or 0) <= self._max_flip
            return bool(fits and own and other and own.value > other.value)

        others = [x for x in records if x not in self.best and not records[x].had_second_chance]
        return max((x for x in others if deserves_one(records[x])), key=self._gain, default=None)

    def _is_wanted(self, fix: Fix) -> bool:
        return not fix.is_fallback or any(
            other.slot == fix.slot and not other.is_fallback and (record.is_lossy or record.error)
            for other, record in self._records.items()
        )

    def _try(self, fix: Fix, in_place_of: Fix | None = None, patience: int = 1) -> Steps[None]:
        record, is_member = self._records[fix], fix in self.best
        record.tried_at, record.is_undecided = self.speedup, False
        kept = [x for x in self.best if x.goes_with(fix) and x is not in_place_of]
        fixes = self._in_order(kept if is_member else [*kept, fix])
        status = f"Trying {'without ' * is_member}{fix.name}"
        target = None
        try:
            target = yield from self._built(fixes, fix.name)
            record.unfit = "" if is_member else as_line(self._subject.why_not(fix, target))
            if record.unfit:
                return
            gain, rows = yield from self._race(
                self._target, target, status, is_drop=is_member, patience=patience
            )
            record.added = _speedup(gain, -1 if is_member else 1)
            if self.best in ((), (fix,)):
                record.alone = record.added
            if is_member:
                is_idle = gain.mean > -_LEAST_GAIN / 2 and (record.added.high or 1) < 1 + _SMALL
                wins = is_idle or gain.mean > _LEAST_GAIN
            else:
                wins = _is_win(gain)
                record.is_undecided = not wins and gain.mean > 0 and not _is_futile(gain)
            if not wins:
                return
            yield 0, status
            flip = self._subject.flip(fixes, target) if fixes else 0.0
            if not is_member:
                record.is_lossy = not flip <= self._max_flip
                if math.isfinite(flip):
                    gone = sum(self._records[x].flip or 0 for x in self.best if x not in kept)
                    others = 0 if record.is_lossy else max(self._flip - gone, 0)
                    record.flip = max(flip - others, 0.0)
            if flip <= self._max_flip:
                record.tried_at = self.speedup = self.speedup * math.exp(gain.mean)
                for replaced in set(self.best) - set(fixes) - {fix}:
                    self._records[replaced].tried_at = self.speedup
                    self._records[replaced].added = _speedup(gain, -1)
                    self._records[replaced].is_lossy = replaced is in_place_of
                    self._records[replaced].had_second_chance |= replaced is in_place_of
                target = self._adopt(fixes, flip, target, rows)
        except Error as error:
            # It may conflict only with what is on, but each attempt costs a build.
            record.error = "" if is_member else as_line(error)
        finally:
            if target and target is not self._subject.baseline:
                target.close()

    def _try_together(self, group: Fixes) -> Steps[None]:
        """Race the best set with all of `group` added. Each is later dropped or added by itself."""
        records, names = self._records, ", ".join(fix.name for fix in group)
        self._group_tried_at, target = self.speedup, None
        try:
            target = yield from self._built(self._in_order([*self.best, *group]), names)
            for fix in group:
                if unfit := as_line(self._subject.why_not(fix, target)):
                    records[fix].unfit, records[fix].tried_at = unfit, self.speedup
            group = tuple(fix for fix in group if not records[fix].unfit)
            gain, rows = yield from self._race(self._target, target, f"Trying {names}", patience=2)
            wins = bool(group) and _is_win(gain)
            for fix in group:
                records[fix].lost_in_group = not wins
            if not wins:
                return
            yield 0, f"Trying {names}"
            fixes = self._in_order([*self.best, *group])
            if (flip := self._subject.flip(fixes, target)) <= self._max_flip:
                self._group_tried_at = self.speedup = self.speedup * math.exp(gain.mean)
                for fix in group:
                    flip_of_one = 0.0 if flip <= self._flip else None
                    records[fix] = _Record(alone=records[fix].alone, flip=flip_of_one)
                target = self._adopt(fixes, flip, target, rows)
        except Error:
            pass
        finally:
            if target and target is not self._subject.baseline:
                target.close()

    def _in_order(self, fixes: Sequence[Fix]) -> Fixes:
        return tuple(each for each in self._records if each in fixes)

    def _adopt(self, fixes: Fixes, flip: float, target: Target, rows: list[Row]) -> Target:
        """Make a set the best, and return the target that it replaces."""
        self.best, self._flip = fixes, flip
        self._target, replaced = target, self._target
        self._follow(rows)
        return replaced

    def _try_alone(self, fix: Fix) -> Steps[None]:
        record, status, target = self._records[fix], f"Trying {fix.name} alone", None
        try:
            target = yield from self._built((fix,), fix.name)
            gain, rows = yield from self._race(self._subject.baseline, target, status)
            # A long build lets the GPU drop its clocks, and a ratio at those is not the usual one.
            baseline_ms = np.median([row["wall_ms"] for row in rows]) * math.exp(gain.mean)
            if baseline_ms < _SLOWED * self._shares.frame_ms:
                record.alone = _speedup(gain, 1)
            if not record.is_lossy and math.isfinite(flip := self._subject.flip((fix,), target)):
                record.flip = flip
        except Error:  # It works only beside another.
            pass
        finally:
            if target:
                target.close()

    def _built(self, fixes: Fixes, about: str) -> Steps[Target]:
        if not fixes:
            return self._subject.baseline
        yield 0, f"{SETTING_UP} to try {about}"
        clock, target = Clock(0), self._subject.target(fixes)
        try:
            target.build(self._subject.moment)
        except BaseException:
            target.close()
            raise
        self._builds.append(clock.spent)
        return target

    def _race(
        self, old: Target, new: Target, status: str, *, is_drop: bool = False, patience: int = 1
    ) -> Steps[tuple[statistics.Estimate, list[Row]]]:
        """Return the logarithm of the new target's speed-up over the animation, and its frames."""
        subject, clock = self._subject, Clock(patience * self._race_seconds)
        rows: dict[Target, list[Row]] = {old: [], new: []}
        frames = _MAX_TURN_FRAMES if sum(self._now.values()) < _TURN_MS else 1
        while True:
            yield 0, status
            self._trial += 1
            time = subject.options.start_time(self._trial, subject.lineup.duration)
            if old.history or new.history:  # A jump would have the whole history drawn again.
                time = subject.moment + (1 + len(rows[new]) * (frames + 1)) * FRAME_STEP
            with collector_paused():
                for target in subject.shuffler.sample([old, new], 2):
                    target.draw_untimed(frame_before(time))
                    turn = [target.draw(time + each * FRAME_STEP) for each in range(frames)]
                    rows[target].append(sorted(turn, key=lambda x: x["wall_ms"])[frames // 2])
            if (trials := len(rows[new])) >= _MIN_TRIALS - 1:
                times = (np.array([row["wall_ms"] for row in each]) for each in rows.values())
                gain = statistics.paired(*times)
                mean = -gain.mean if is_drop else gain.mean  # What the fix itself gains.
                is_decisive = mean - _DECISIVE * _error_of(gain) > _LEAST_GAIN
                is_open = mean > _LARGE and (_speedup(gain, 1 - 2 * is_drop).low or 0) <= 1
                least = _TRIALS_FOR_LARGE if is_open else _MIN_TRIALS
                is_over = (trials >= least and clock.left <= 0) or trials == patience * _MAX_TRIALS
                may_give_up = trials >= _TRIALS_TO_GIVE_UP or mean < -_LARGE or clock.left <= 0
                if is_decisive or is_over or (may_give_up and _is_futile(gain, is_drop)):
                    return gain, rows[new]

    def _follow(self, rows: list[Row]) -> None:
        """Guess the shares of the new best set, to try next what suits those."""
        cpu = float(np.median([row["sync_ms"] + row["cpu_ms"] for row in rows]))
        uploads = float(np.median([row["upload_ms"] for row in rows]))
        gpu = max(float(np.median([row["wall_ms"] for row in rows])) - cpu, 0)
        before = sum(self._now[name] for name in ON_THE_GPU) or 1
        scaled = {name: self._now[name] * gpu / before for name in BOUNDS}
        self._now = scaled | {"cpu": cpu - uploads, "uploads": uploads}


def _error_of(gain: statistics.Estimate) -> float:
    """The standard error of few trials is itself unsure."""
    return gain.error * (1 + 4 / max(gain.count, 1))


def _is_win(gain: statistics.Estimate) -> bool:
    return gain.mean > _LEAST_GAIN and (_speedup(gain, 1).low or 0) > 1


def _is_futile(gain: statistics.Estimate, is_drop: bool = False) -> bool:
    """Whether the fix that a race adds, or drops, surely gains too little."""
    mean, least = (-gain.mean, _LEAST_GAIN) if is_drop else (gain.mean, 2 * _LEAST_GAIN)
    return mean + _FUTILE * _error_of(gain) < least


def _speedup(gain: statistics.Estimate, sign: int) -> Measured:
    ratio, *ends = (each**sign for each in gain.ratio())
    return Measured(ratio, *sorted(ends)) if math.isfinite(ends[0]) else Measured(ratio)
