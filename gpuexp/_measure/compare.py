"""`compare`: which arm is faster, how sure that is, and what it does to the picture."""

import warnings
from collections.abc import Iterable, Sequence

from .._data.run import Run
from .._engine.graph.frame import Technique
from .._engine.renderer import DEFAULT_SIZE
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._report.results import Results
from .arm import Arm, Arms
from .comparison import Comparison
from .options import Options, check_reference, check_times
from .progress import Report, progress_bar


def compare(
    scene: Scene | Arrays | None,
    arms: Arms,
    *,
    size: tuple[int, int] = DEFAULT_SIZE,
    pixel_ratio: float = 1,
    trials: int | None = None,
    budget: float | None = None,
    margin: float = 0.01,
    metric: str | None = None,
    times: Iterable[float] | None = None,
    seed: int | None = None,
    progress: bool = True,
    cache: str = "warm",
    reference: Sequence[Technique] | Arm | None = None,
    in_flight: int = 1,
) -> Results:
    """Time `scene` under each arm, in shuffled, interleaved trials.

    Trials go on until every interval is narrower than `margin`, or until `budget` is spent.
    Interrupting it returns the trials that were finished. An exception carries them as `results`.
    `scene` can be None if every arm has a `draw` or a `scene` of its own.

    Args:
        scene: What to draw, or the `Arrays` on which to run kernels.
        arms: For each name, a list of techniques, an `Arm`, or your own canvas, pygfx renderer or
            fastplotlib figure. The first is the baseline.
        size: Width and height in physical pixels.
        pixel_ratio: Physical pixels for each logical one.
        trials: Run exactly this many, however long they take.
        budget: Seconds to spend on trials, 1.5 for each arm by default. Six trials always run,
            and enough to cover an animation if that takes under 20 seconds.
        margin: The share within which two arms are "the same".
        metric: What stopping watches and charts show: a time column, or a pass name. By default
            "wall_ms", but "period_ms" with `in_flight`, and "gpu_ms" for `Arrays` unless an arm
            has its own `draw`.
        times: Animation times at which trials start, each once before any is repeated. By
            default they cover the scene's duration.
        seed: Repeats the order of the arms.
        progress: Whether long work shows a progress bar.
        cache: For `Arrays`, "cold" empties the GPU's caches ahead of each run of the kernels.
        reference: Techniques, or an `Arm`, that is drawn but not timed. Every arm's image errors,
            the baseline's too, are then against its pictures.
        in_flight: Above 1, throughput is measured too, with up to this many frames overlapped as
            in an engine. "period_ms" is then the time from one frame to the next, and "wall_ms"
            is still the latency of a frame drawn alone.

    Example:
        results = gx.compare(gx.scenes.city(), {"baseline": [], "batched": [gx.Batching()]})
        print(results)  # The speed-up, its interval, and what it does to the picture.
        results.plot("passes")
    """
    options = Options(
        size=size,
        pixel_ratio=pixel_ratio,
        trials=trials,
        budget=budget,
        margin=margin,
        metric=metric,
        times=check_times(times),
        seed=seed,
        cache=cache,
        reference=check_reference(reference),
        in_flight=in_flight,
    )
    return measure(scene, arms, options, progress)


def measure(scene: Scene | Arrays | None, arms: Arms, options: Options, progress: bool) -> Results:
    """Run a comparison for `compare` or `profile`, and warn their caller."""
    comparison = Comparison(scene, arms, options)
    with progress_bar(progress) as report:
        try:
            run, _ = run_to_end(comparison, report)
        except Exception as error:
            if kept := comparison.finish():
                vars(error)["results"] = kept
                error.add_note(
                    f"The finished trials ({kept.meta['trials']}) are kept as this exception's "
                    "`results`. If it was not caught, that is `sys.last_value.results`."
                )
            raise
    for warning in run.meta.warnings:
        warnings.warn(warning, stacklevel=3)
    return Results([run])


def run_to_end(comparison: Comparison, report: Report) -> tuple[Run, bool]:
    """The run, and whether it was interrupted. With no trial to keep, an interrupt is raised."""
    with comparison:
        try:
            while comparison.step():
                report(comparison.progress, comparison.status)
            run, interrupted = comparison.finish_run(), False
        except KeyboardInterrupt:
            run, interrupted = comparison.finish_run(), True
            if run is None:
                raise
    assert run is not None
    return run, interrupted
