"""A comparison in small steps, for callers that must stay responsive.

`compare` steps it to the end. An event loop can instead take one step at a time on its own thread:

    with Comparison(scene, arms, size=(640, 360)) as comparison:
        while not cancelled and comparison.step():
            show(comparison.progress, comparison.status)
            await asyncio.sleep(0)
        results = comparison.finish()  # None if no trial was finished

A step sets up one arm, takes one picture or runs one trial of every arm. Whatever happens between
steps is neither timed nor charged to the budget, but it must not edit the scene or move the camera.
"""

import contextlib
import gc
import math
import random
import statistics as plain_statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd

from .._errors import ArgumentError, check_choice, check_number
from .._results import statistics
from .._results.results import Results
from .._results.run import COLUMNS, TIME_COLUMNS, Run, metrics_of
from .._runtime.renderer import DEFAULT_SIZE, Renderer, check_size
from .._scene.scene import Scene
from ..graph._tasks import is_subpass_of
from . import provenance
from .picture_check import PictureCheck
from .protocol import FRAME_STEP, Arms, Protocol, check_arms, frame_before

_FRAMES_PER_COUNTED_TURN = 3
_WARM_UP_SECONDS = 0.2
_FEWEST_TRIALS = 6  # Whatever the budget.
_TRIALS_TO_TRUST_A_WIDTH = 20  # Fewer can agree by luck, and stop on an interval far too narrow.
_SET_UP_SHARE = 0.25  # Of the progress bar.

INTERRUPTED = "Interrupted"  # How the warning of that begins.

Row = dict[str, Any]


@dataclass(frozen=True)
class _Trial:
    frames: list[Row]
    passes: list[Row]
    watched: list[float]  # Each arm's median of the metric that stopping watches.


class Comparison:
    """Takes the arguments of `compare`, but for `progress`. It touches no GPU before `step`."""

    def __init__(
        self,
        scene: Scene,
        arms: Arms,
        *,
        size: tuple[int, int] = DEFAULT_SIZE,
        pixel_ratio: float = 1,
        trials: int | None = None,
        budget: float | None = None,
        margin: float = 0.01,
        metric: str = "wall_ms",
        times: Iterable[float] | None = None,
        seed: int | None = None,
    ) -> None:
        if not isinstance(scene, Scene):
            raise ArgumentError(f"scene must be a gx.Scene; got {type(scene).__name__}")
        self._scene = scene
        self._arms = {name: arm.techniques for name, arm in check_arms(arms).items()}
        self._size = check_size(size)
        self._pixel_ratio = check_number("pixel_ratio", pixel_ratio)
        self._protocol = Protocol.checked(len(arms), trials, budget, margin, metric, times, seed)
        self.progress = 0.0  # From 0 to 1; it may jump to the end.
        self.status = "Setting up"

        self._renderers: dict[str, Renderer] = {}
        self._notes: dict[str, dict[str, None]] = {arm: {} for arm in self._arms}
        self._batches: list[Row] = []
        self._pictures = PictureCheck(self._size, self._protocol.times)
        self._trials: list[_Trial] = []
        self._stopped = "interrupted"
        self._watched = metric
        # Most noise lasts several frames, so a budget buys more as many short turns.
        self._frames_per_turn = 1 if trials is None else _FRAMES_PER_COUNTED_TURN
        self._steps = self._work()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self) -> bool:
        """Do the next piece of work. False once there is none left."""
        return next(self._steps, False)

    def finish(self) -> Results | None:
        """Close, and give what the finished trials show. It may be called again."""
        run = self.finish_run()
        return None if run is None else Results([run])

    def finish_run(self) -> Run | None:
        self.close()
        if not self._trials:
            return None
        frames = pd.DataFrame([row for trial in self._trials for row in trial.frames])
        passes = [row for trial in self._trials for row in trial.passes]
        run = Run(
            self._meta(),
            frames,
            _table("passes", passes),
            _table("batches", self._batches),
            _table("errors", self._pictures.errors),
            self._pictures.pictures(),
        )
        if rise := statistics.drift(run.trial_times("wall_ms").to_numpy()):
            run.meta["warnings"].append(
                f"Frame times drifted {rise:+.0%} during the run, perhaps from heat or other work. "
                "Speed-ups are paired and allow for that; absolute times do not."
            )
        return run

    def close(self) -> None:
        self._steps = iter(())
        for arm in list(self._renderers):
            self._renderers[arm].close()
            del self._renderers[arm]

    def _work(self) -> Iterator[bool]:
        self._scene.update()
        first = self._protocol.start_time(0, self._scene.duration)
        for share, self.status in self._set_up(first):  # noqa: B020
            self.progress = _SET_UP_SHARE * share
            yield True
        self._warm_up(first)
        yield True
        yield from self._run_trials()
        self.progress, self.status = 1.0, "Done"

    def _set_up(self, time: float) -> Iterator[tuple[float, str]]:
        """Yields its progress and next step. Pictures come first, so that every result has them."""
        pass_names = []
        for index, (arm, techniques) in enumerate(self._arms.items()):
            yield 0.25 * index / len(self._arms), f"Setting up {arm}"
            renderer = Renderer(
                self._scene, techniques, size=self._size, pixel_ratio=self._pixel_ratio
            )
            self._renderers[arm] = renderer
            renderer.draw(time)
            pass_names += [row["pass_name"] for row in renderer.passes]
            batches: list[Any] = renderer.frame.batches.to_dict("records")
            self._batches += [
                {"arm": arm, **row, "reason": provenance.as_line(row["reason"])} for row in batches
            ]
        check_choice("metric", self._protocol.metric, metrics_of(pass_names))

        for share, status in self._pictures.steps(self._renderers, self._scene.duration):
            yield 0.25 + 0.75 * share, status

    def _warm_up(self, time: float) -> None:
        """Also settles what stopping watches."""
        until = perf_counter() + min(_WARM_UP_SECONDS, self._protocol.budget / 4)
        values: list[float] = []
        while not values or perf_counter() < until:
            rows = [(each.draw(time), each.passes) for each in self._renderers.values()]
            values.append(_value(self._watched, *rows[0]))
        if not any(value > 0 for value in values):
            self._watched = "wall_ms"

    def _run_trials(self) -> Iterator[bool]:
        protocol = self._protocol
        shuffler = random.Random(protocol.seed)
        spent, next_look = 0.0, _TRIALS_TO_TRUST_A_WIDTH
        while True:
            began = perf_counter()
            # One append, so that an interrupt leaves whole trials only.
            self._trials.append(self._trial(shuffler.sample(list(self._arms), len(self._arms))))
            count = len(self._trials)
            if protocol.trials is None and count >= next_look:
                next_look = count + 1 + count // 20
                watched = np.array([trial.watched for trial in self._trials])
                if statistics.is_precise(watched, protocol.margin):
                    self._stopped = "precise"
                    return
            spent += perf_counter() - began
            if protocol.trials is None:
                done = min(spent / max(protocol.budget, 1e-9), count / _FEWEST_TRIALS)
            else:
                done = count / protocol.trials
            if done >= 1:
                self._stopped = "budget" if protocol.trials is None else "trials"
                return
            self.progress = _SET_UP_SHARE + (1 - _SET_UP_SHARE) * done
            self.status = f"Trial {count + 1}"
            yield True

    def _trial(self, order: list[str]) -> _Trial:
        index = len(self._trials)
        start = self._protocol.start_time(index, self._scene.duration)
        frames, passes, watched = [], [], {}
        with _collector_paused():
            for arm in order:
                renderer = self._renderers[arm]
                # This frame refills the caches and takes the jump in animation time.
                renderer._draw_untimed(frame_before(start))
                drawn = [
                    (renderer.draw(start + frame * FRAME_STEP), list(renderer.passes))
                    for frame in range(self._frames_per_turn)
                ]
                for frame, (row, its_passes) in enumerate(drawn):
                    key = {"arm": arm, "trial": index, "frame": frame}
                    frames.append({**key, **row})
                    passes += [{**key, **each} for each in its_passes]
                values = [_value(self._watched, *each) for each in drawn]
                timed = [value for value in values if not math.isnan(value)]
                watched[arm] = plain_statistics.median(timed) if timed else math.nan
                self._notes[arm] |= dict.fromkeys(map(provenance.as_line, renderer.frame.notes))
        return _Trial(frames, passes, [watched[arm] for arm in self._arms])

    def _meta(self) -> dict[str, Any]:
        warnings = []
        if self._stopped == "interrupted":
            warnings.append(f"{INTERRUPTED}; the finished trials ({len(self._trials)}) are kept.")
        scene_notes = [provenance.as_line(note) for note in self._scene.notes]
        return provenance.environment() | {
            "scene": provenance.as_line(self._scene.name),
            "scene_notes": scene_notes,
            "size": list(self._size),
            "pixel_ratio": self._pixel_ratio,
            "point": {},
            "arms": {
                arm: {
                    "techniques": [provenance.describe_technique(each) for each in techniques],
                    "notes": [note for note in self._notes[arm] if note not in scene_notes],
                }
                for arm, techniques in self._arms.items()
            },
            "metric": self._protocol.metric,
            "margin": self._protocol.margin,
            "times": provenance.describe(self._protocol.times),
            "seed": self._protocol.seed,
            "trials": len(self._trials),
            "stopped": self._stopped,
            **self._pictures.meta(),
            "warnings": warnings,
        }


def _value(metric: str, row: Any, passes: Iterable[Any]) -> float:
    if metric in TIME_COLUMNS:
        return float(row[metric])
    parts = [each["gpu_ms"] for each in passes if is_subpass_of(each["pass_name"], metric)]
    return float(sum(parts)) if parts else math.nan


def _table(name: str, rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(COLUMNS[name]))


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A collection would be charged to whichever arm made the allocation that set it off."""
    enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if enabled:
            gc.enable()
