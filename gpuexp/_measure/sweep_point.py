"""One point of a sweep, wherever it is measured."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._data.run import Run
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .arm import Arm
from .checkpoint import Stored
from .comparison import Comparison
from .options import Options
from .progress import Steps
from .workers.work import Adapter
from .workload import Workload, workload_of


@dataclass(frozen=True)
class Point:
    labels: dict[str, Any]
    values: dict[str, Any]
    stored: Mapping[Adapter, Stored] | None  # None with no checkpoint.


@dataclass
class Visit:
    """`comparison` is None if the checkpoint's point is current."""

    comparison: Comparison | None
    point: dict[str, Any]  # As labels.
    workload: Workload | None = None
    why_again: str | None = None

    def mark(self, run: Run) -> None:
        run.meta.point, run.meta.workload = self.point, self.workload


@dataclass(frozen=True)
class PointWork:
    make_scene: Callable[..., Scene | Arrays | None]
    arms: dict[str, Arm]
    options: Options  # Of each comparison.

    def prepare(self, point: Point) -> Visit:
        values = point.values
        scene = self.make_scene(**{name: value for name, value in values.items() if name != "size"})
        options = replace(self.options, size=values.get("size", self.options.size))
        comparison = Comparison(scene, self.arms, options)
        visit = Visit(comparison, point.labels)
        if point.stored is None:
            return visit
        drawn = visit.workload = workload_of(scene, self.arms, options)
        if old := point.stored.get(Adapter.here()):
            visit.why_again = old.why_stale(drawn, comparison.metric)
            if not visit.why_again:
                visit.comparison = None
        elif point.stored:
            visit.why_again = f"it was measured on {', '.join(map(str, point.stored))}"
        return visit

    def steps(self, point: Point) -> Steps[tuple[Run | None, str | None]]:
        """On a worker. Gives the run, unless the checkpoint's is current, and `why_again`."""
        gc.collect()  # Scene graphs are cyclic, and hold their textures until this.
        yield 0, "Making the scene"
        visit = self.prepare(point)
        if not (comparison := visit.comparison):
            return None, None
        with comparison:
            while comparison.step():
                yield comparison.progress, comparison.status
            run = comparison.finish_run()
        assert run
        visit.mark(run)
        return run, visit.why_again

    def close(self) -> None:
        """Each point frees its own."""
