"""`diagnose`, and the `Diagnoser` that does its work in small steps."""

import inspect
import json
import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Self

import pandas as pd

from ..._data.diagnosis import BASELINE, RECOMMENDED, Diagnosis, Outcome, Recipe, TextureReads
from ..._data.meta import Meta
from ..._data.run import COLUMNS, Run
from ..._data.speedup import MIN_RENDERERS
from ..._engine.graph.frame import Technique
from ..._engine.renderer import check_techniques
from ..._engine.runtime.likeness import changed_fields
from ..._engine.scene.arrays import Arrays
from ..._errors import ArgumentError, check_choice, check_number
from ..._report.code.expressions import Names
from ..._report.results import Results
from .. import provenance
from ..comparison import INTERRUPTED, Comparison
from ..options import Options, check_times
from ..profile import as_scene_and_arm
from ..progress import Steps, T, progress_bar
from ..runner import Pacing
from ..targets.lineup import Lineup
from .costs import Costs, CostSearch
from .fixes import Fixes, FixSearch
from .pacing import ConfirmingPacing
from .programs import ProgramSubject
from .scenes import SceneSubject
from .shares import Shares, choose_moment, find_shares, has_sped_up
from .subject import SETTING_UP, Clock, Subject
from .textures import find_texture_reads, texture_advice

DEFAULT_MAX_FLIP = 0.01
_DEFAULT_BUDGET = 20.0

_OPTIONS = ("size", "pixel_ratio", "times", "seed", "margin", "trials")
# Of the budget: what is aimed at, as no step can be cut short; and what each stage may take.
_AIM, _FOR_MOMENT, _FOR_SHARES, _FOR_COSTS, _FOR_TRIALS = 0.9, 0.015, 0.06, 0.11, 0.04
_FOR_TEXTURES = 0.02
_FOR_CAUSES = _FOR_SHARES + _FOR_COSTS + _FOR_TEXTURES
_FOR_FIXES = 0.3  # At least, where a slow frame has made the other stages run over.
_TO_CLOSE_IN = 0.5  # The search for a culprit may go on so long, while it has one in sight.
_TO_BE_SURE = 0.2  # The confirmation may go on so much longer, while noise would hide the gain.
_FAILED = "Ended by an error"
_CONFIRMED_MOMENTS = 6
_SLOW_MS, _MAX_STRETCH = 30, 3  # Beyond such a frame, the default budget grows in proportion.
# Of each arm: for its first trials, and for a scene's pictures.
_FRAMES_TO_CONFIRM, _FRAMES_TO_CHECK = 25, 35


def diagnose(
    target: Any,
    techniques: Iterable[Technique] = (),
    *,
    max_flip: float = DEFAULT_MAX_FLIP,
    budget: float | None = None,
    candidates: Iterable[Technique] | None = None,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Find out why a frame is slow, and what makes it faster.

    It finds by experiment what bounds the frame and which objects, materials and lights cost most.
    Then it searches for the fastest set of fixes, and confirms that on fresh trials. The results
    are that comparison's, with `bound`, `costs`, `fixes`, `techniques` and `code`. Interrupting it
    returns what was found. Your objects are left as they were.

    Args:
        target: A `Scene`, or a program as `profile` takes it: a canvas, a pygfx renderer, a
            fastplotlib figure or a function `draw(time)`. Call `instrument` before a program
            makes its device.
        techniques: For a scene, those that it is drawn with already. They stay on.
        max_flip: The most mean FLIP that the fixes may add to the picture. With 0 it must not
            change at all.
        budget: The most seconds for all of it, though each stage draws a few frames whatever
            they take. By default it is 20, and up to 60 for a frame of over 30 ms.
        candidates: For a scene, the techniques to try in place of the built-in ones. Those of one
            class are alternatives.
        progress: Whether to show a progress bar.
        **options: `size`, `pixel_ratio`, `times`, `seed`, `margin` and `trials`, as for `compare`.
            The last is for the confirming comparison.

    Example:
        scene = gx.scenes.city()
        found = gx.diagnose(scene, size=(1920, 1080))
        print(found)  # The bound, the top costs and the ranked fixes.
        renderer = gx.Renderer(scene, found.techniques)
    """
    caller = inspect.currentframe().f_back  # type: ignore[union-attr]
    names = {**caller.f_globals, **caller.f_locals} if caller else {}
    return diagnose_with(
        names, target, techniques, max_flip, budget, candidates, progress=progress, **options
    )


def diagnose_with(
    names: Names,
    target: Any,
    techniques: Iterable[Technique],
    max_flip: float,
    budget: float | None,
    candidates: Iterable[Technique] | None = None,
    *,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Do the work of `diagnose`. The advice calls the user's objects by their `names`."""
    for name in options:
        check_choice("an option of diagnose", name, _OPTIONS)
    if isinstance(target, str | PathLike):
        raise ArgumentError(f"load a model first, as in gx.diagnose(gx.load({str(target)!r}))")
    scene, arm = as_scene_and_arm(target, techniques)
    if arm.draw is not None and (given := sorted({"size", "pixel_ratio"} & options.keys())):
        raise ArgumentError(f"a program draws at its own size, so it takes no {given[0]}")
    options["times"] = check_times(options.get("times"))
    lineup = Lineup(scene, {BASELINE: arm}, Options(**options).seeded())
    with (
        Diagnoser(lineup, max_flip, budget, candidates, names) as diagnoser,
        progress_bar(progress) as report,
    ):
        try:
            while diagnoser.step():
                report(diagnoser.progress, diagnoser.status)
        except KeyboardInterrupt:
            if not diagnoser.has_findings:
                raise
        except Exception as error:
            if diagnoser.has_findings:
                vars(error)["results"] = diagnoser.finish()
                error.add_note("What was found is kept as this exception's `results`.")
            raise
        results = diagnoser.finish()
    assert results
    for warning in results.meta["warnings"]:
        warnings.warn(warning, stacklevel=3)
    return results


class Diagnoser:
    """It is stepped like a `Comparison`. `lineup` has the one arm that is diagnosed."""

    def __init__(
        self,
        lineup: Lineup,
        max_flip: float,
        budget: float | None,
        candidates: Iterable[Technique] | None,
        names: Names,
    ) -> None:
        self._max_flip = check_number("max_flip", max_flip, 0, 1)
        self._budget = _DEFAULT_BUDGET if budget is None else check_number("budget", budget, 0)
        self._stretches, self._names = budget is None, names
        self._subject = _subject_of(lineup, candidates)
        self.progress, self.status = 0.0, SETTING_UP
        self.costs = Costs()
        self._clock = Clock(_AIM * self._budget)
        self._stretch = 1.0
        self._shares: Shares | None = None
        self._textures: TextureReads | None = None
        self._search: FixSearch | None = None
        self._comparison: Comparison | None = None
        self._compared: Fixes = ()
        self._ending = INTERRUPTED
        self._is_open = True
        self._steps = self._work()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_findings(self) -> bool:
        return self._shares is not None

    def step(self) -> bool:
        """Do the next piece of work. False once there is none left."""
        try:
            return next(self._steps, False)
        except Exception:
            self._ending = _FAILED
            raise

    def close(self) -> None:
        self._steps = iter(())
        if self._is_open:
            self._is_open = False
            self._free()
            if self._comparison:
                self._comparison.close()
            # An `animate` that has failed may fail again, which must not hide what was found.
            with suppress(Exception) if self._ending == _FAILED else nullcontext():
                self._subject.restore()

    def finish(self) -> Results | None:
        """Close, and return what was found, or None if the bound was not."""
        self.close()
        if not self._shares:
            return None
        subject, search = self._subject, self._search
        run = (self._comparison and self._comparison.finish_run()) or self._run_of(self._shares)
        if isinstance(subject, ProgramSubject):
            run = _with_one_picture(run)
        advised = self._compared if self._is_confirmed(run) else ()
        outcome: Outcome = "recommended"
        listed = advised
        if search and not advised:
            listed, outcome = search.best, "unconfirmed"
        techniques = subject.techniques(advised)
        costs = [*self._shares.passes, *self.costs.of_item.values()]
        notes = dict.fromkeys([*subject.notes, *self.costs.notes])
        found = Diagnosis(
            time=subject.moment,
            frame_ms=self._shares.frame_ms,
            shares=self._shares.ms,
            texture_reads=self._textures,
            costs=sorted(costs, key=lambda each: (each.is_occluder, -each.ms.value)),
            counts=self.costs.counts,
            fixes=search.table(listed, outcome) if search else [],
            max_flip=self._max_flip,
            techniques=_recipes(techniques),
            code=subject.code(advised, self._names),
            notes=[provenance.as_line(each) for each in notes],
            seconds=self._clock.spent,
        )
        if not advised:
            found.suggestions = [provenance.as_line(x) for x in subject.suggestions(found.bound)]
        found.suggestions[:0] = texture_advice(self._textures, self._shares)
        meta = replace(run.meta, diagnosis=found)
        if self._ending:
            meta.stopped = "interrupted" if self._ending == INTERRUPTED else "failed"
            meta.warnings = [f"{self._ending}; what was found until then is kept."]
        return Results([replace(run, meta=meta, techniques=techniques)])

    def _work(self) -> Iterator[bool]:
        subject, budget = self._subject, self._budget
        self._clock = clock = Clock(_AIM * budget)
        yield from self._tracked(subject.open())
        yield from self._tracked(subject.prepare_for_fixes())
        yield from self._tracked(choose_moment(subject, Clock(_FOR_MOMENT * budget)))
        self._shares = yield from self._tracked(find_shares(subject, _FOR_SHARES * budget))
        if self._stretches:
            self._stretch = min(max(self._shares.frame_ms / _SLOW_MS, 1), _MAX_STRETCH)
            budget *= self._stretch
            clock.seconds = _AIM * budget
        costs = CostSearch(subject, self._shares)
        self.costs = costs.costs
        deadlines = Clock(_FOR_COSTS * budget), Clock(_TO_CLOSE_IN * clock.seconds)
        yield from self._tracked(costs.steps(*deadlines))
        reads = find_texture_reads(subject, self._shares, _FOR_TEXTURES * budget)
        self._textures = yield from self._tracked(reads)
        self._search = search = FixSearch(subject, self._shares, self._max_flip)
        if self._stretch > 1:
            needed = clock.spent + _FOR_FIXES * budget + self._seconds_to_confirm()
            clock.seconds = max(clock.seconds, needed)
        yield from self._tracked(search.steps(clock, self._seconds_to_confirm))
        if clock.left > self._seconds_to_confirm() + _FOR_CAUSES * budget:
            yield from self._tracked(self._find_causes_again(self._shares, budget))
        self._free()
        yield from self._tracked(self._confirm(search))
        self._ending, self.progress, self.status = "", 1.0, "Done"

    def _find_causes_again(self, earlier: Shares, budget: float) -> Steps[None]:
        """Replace the shares and the costs if the GPU has left its idle clocks since."""
        subject = self._subject
        if not (yield from has_sped_up(subject, earlier)):
            return
        shares = yield from find_shares(subject, _FOR_SHARES * budget)
        costs, clock = CostSearch(subject, shares), Clock(_FOR_COSTS * budget)
        yield from costs.steps(clock, Clock(self._clock.left - self._seconds_to_confirm()))
        textures = yield from find_texture_reads(subject, shares, _FOR_TEXTURES * budget)
        self._shares, self.costs, self._textures = shares, costs.costs, textures

    def _tracked(self, steps: Steps[T]) -> Any:
        while True:
            try:
                _, self.status = next(steps)
            except StopIteration as stop:
                return stop.value
            self.progress = max(
                self.progress, min(self._clock.spent / max(self._clock.seconds, 1e-9), 0.99)
            )
            yield True

    def _free(self) -> None:
        if self._search:
            self._search.close()
        self._subject.close()

    def _seconds_to_confirm(self) -> float:
        assert self._search
        is_scene = isinstance(self._subject, SceneSubject)
        drawing = (_FRAMES_TO_CONFIRM + _FRAMES_TO_CHECK * is_scene) * self._search.frame_seconds
        building = MIN_RENDERERS * self._search.rebuild_seconds
        most = _AIM * self._stretch * self._budget / 2
        return min(drawing + building + 1.5 * _FOR_TRIALS * self._budget, most)

    def _confirm(self, search: FixSearch) -> Steps[None]:
        """Compare the best set with the baseline. If its picture fails, drop its lossiest fix."""
        subject, options = self._subject, self._subject.options
        duration, seconds = subject.lineup.duration, _FOR_TRIALS * self._budget
        if not search.best:  # There is only the baseline to record.
            seconds /= 4
        # The search raced at other moments, so these are fresh.
        moments = [(at + 0.37) / _CONFIRMED_MOMENTS * duration for at in range(_CONFIRMED_MOMENTS)]
        options = replace(
            options,
            times=options.times or (moments if duration else None),
            budget=None if options.trials else seconds,
            is_brief=True,
        )
        pacing = partial(
            ConfirmingPacing,
            expected=search.speedup,
            deadline=self._clock,
            overtime=_TO_BE_SURE * self._budget,
        )
        fixes = search.best
        while True:
            baseline, improved = subject.arms(fixes)
            arms = {BASELINE: baseline} | ({RECOMMENDED: improved} if fixes else {})
            comparison = Comparison(
                subject.lineup.scene, arms, options, pacing if fixes else Pacing
            )
            self._comparison, self._compared = comparison, fixes
            yield 0, f"{SETTING_UP}, to confirm"
            while comparison.step():
                yield 0, f"{comparison.status}, to confirm"
            run = comparison.finish_run()
            if not fixes or not run or self._is_near(run):
                return
            lossiest = search.lossiest(fixes)
            fixes = tuple(each for each in fixes if lossiest and each is not lossiest)

    def _is_near(self, run: Run) -> bool:
        row = run.summary("wall_ms").loc[RECOMMENDED]
        return bool(row["flip"] <= self._max_flip)

    def _is_confirmed(self, run: Run) -> bool:
        if RECOMMENDED not in run.arms or not self._is_near(run):
            return False
        return bool(run.summary("wall_ms").loc[RECOMMENDED, "verdict"] == "faster")

    def _run_of(self, shares: Shares) -> Run:
        """Make a run of the baseline's frames, for a diagnosis that ended before a comparison."""
        lineup, frames, passes = self._subject.lineup, [], []
        for trial, sample in enumerate(shares.samples):
            key = {"arm": BASELINE, "trial": trial, "frame": 0}
            frames.append(key | sample.row | {"renderer": 0})
            passes += [key | each for each in sample.passes]
        meta = Meta(
            **provenance.environment(lineup.adapter()),
            **lineup.meta(),
            metric="wall_ms",
            margin=lineup.options.margin,
            times=[self._subject.moment],
            seed=lineup.options.seed,
            trials=len(frames),
            stopped="interrupted",
        )
        rows = {"frames": frames, "passes": passes}
        tables: dict[str, Any] = {
            name: pd.DataFrame(rows[name])
            if rows.get(name)
            else pd.DataFrame(columns=list(columns))
            for name, columns in COLUMNS.items()
        }
        return Run(meta, pictures=None, **tables)


def _subject_of(lineup: Lineup, candidates: Iterable[Technique] | None) -> Subject:
    if lineup.has_outputs or isinstance(lineup.scene, Arrays):
        raise ArgumentError("diagnose is for frames; gx.profile and gx.tune take gx.Arrays")
    if lineup.baseline.arm.draw is None:
        given = None if candidates is None else check_techniques(candidates, "candidates")
        return SceneSubject(lineup, given)
    if candidates is not None:
        raise ArgumentError("candidates are for a scene: techniques cannot change a program")
    return ProgramSubject(lineup)


def _with_one_picture(run: Run) -> Run:
    """Drop a program's flicker and clip, as each of its arms has only one picture."""
    if RECOMMENDED not in run.arms or not run.pictures:
        return run
    errors = run.errors[run.errors.worst].assign(flicker=math.nan).reset_index(drop=True)
    return replace(run, errors=errors, pictures=replace(run.pictures, clip=None))


def _recipes(techniques: Sequence[Technique]) -> list[Recipe] | None:
    """Return what makes the techniques again from a file, if all are built in and plain."""
    recipes = []
    for technique in techniques:
        name = type(technique).__name__
        if getattr(sys.modules["gpuexp"], name, None) is not type(technique):
            return None
        try:
            recipes.append(Recipe(name, json.loads(json.dumps(changed_fields(technique)))))
        except (TypeError, ValueError):
            return None
    return recipes
