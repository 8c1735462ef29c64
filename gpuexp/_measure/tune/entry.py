"""`tune`: the fastest settings that still look right."""

import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..._data.files import PathLike
from ..._engine.graph.frame import Technique
from ..._engine.renderer import DEFAULT_SIZE
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._report.results import Results
from ..._report.text import tuning_wording
from .. import failures
from ..arm import Arm
from ..options import Options, check_reference, check_times
from ..progress import progress_bar
from ..workers.pool import Workers
from .space import Space
from .tuner import Tuner


def tune(
    scene: Scene | Arrays | Callable[[], Scene | Arrays] | None,
    make: Callable[..., Technique | Sequence[Technique] | Arm],
    *,
    over: Mapping[str, Iterable[Any]],
    max_flip: float | None = None,
    max_flicker: float | None = None,
    max_error: float | None = None,
    max_gpu_bytes: float | None = None,
    baseline: Technique | Sequence[Technique] | Arm | None = None,
    budget: float | None = None,
    checkpoint: PathLike | None = None,
    size: tuple[int, int] = DEFAULT_SIZE,
    pixel_ratio: float = 1,
    trials: int | None = None,
    margin: float = 0.01,
    metric: str | None = None,
    times: Iterable[float] | None = None,
    seed: int | None = None,
    progress: bool = True,
    cache: str = "warm",
    reference: Sequence[Technique] | Arm | None = None,
    in_flight: int = 1,
    executor: Any = None,
    every_adapter: bool = False,
    timeout: float | None = None,
) -> Results:
    """Search `over` for the fastest candidate within the bounds, and measure that one again.

    The results have its values as `best`, which is None if no candidate met the bounds. They also
    have `candidates`, `code` and `plot("front")`. Interrupting it ends the search, and gives the
    best so far. An exception carries that as `results`.

    Args:
        scene: What to draw, the `Arrays` to run kernels on, or a function that makes either.
        make: Called with a candidate's values. It gives a technique, a list or an `Arm`.
        over: For each name a list of choices, a `range`, or a range of numbers as `(low, high)`.
        max_flip: The most mean FLIP against the baseline's pictures, or the reference's.
        max_flicker: The most flicker, likewise.
        max_error: The largest difference in any output of kernels, 0 by default. For a scene, that
            of any pixel, out of 255.
        max_gpu_bytes: The most memory that a candidate may hold.
        baseline: What every candidate is paired with. By default no technique, or for `Arrays`
            the first values in `over` that build.
        budget: About how many seconds to take in all, 60 by default.
        checkpoint: A results file, written after each candidate, from which a later call resumes.
        trials: Exactly so many for the winner, and at most so many for each candidate.
        executor: As for `sweep`, like `timeout`. Other arguments are as for `compare`.
        every_adapter: Search on each adapter of a Dask cluster, and not just on the commonest.
    """
    options = Options(
        size=size,
        pixel_ratio=pixel_ratio,
        trials=trials,
        margin=margin,
        metric=metric,
        times=check_times(times),
        seed=seed,
        cache=cache,
        reference=check_reference(reference),
        in_flight=in_flight,
    )
    workers = Workers.checked(executor, every_adapter, timeout)
    caller = sys._getframe(1)
    tuner = Tuner(
        scene,
        make,
        Space(over),
        {
            "flip": max_flip,
            "flicker": max_flicker,
            "max_error": max_error,
            "gpu_bytes": max_gpu_bytes,
        },
        options,
        names={**caller.f_globals, **caller.f_locals},
        budget=budget,
        baseline=baseline,
        checkpoint=checkpoint,
    )
    results = None
    try:
        with tuner, progress_bar(progress) as report:
            tuner.run(report, workers)
        results = tuner.finish()
        assert results
        for text in tuning_wording.warnings(results._runs):
            warnings.warn(text, stacklevel=2)
        return results
    except BaseException as error:  # Also a warning, where those are errors.
        if tuner.has_candidates and (results := results or tuner.finish()):
            saved_in = tuner.store.path if tuner.store and not tuner.store.unsaved else None
            failures.attach(error, results, saved_in, "search's finished candidates")
        raise
