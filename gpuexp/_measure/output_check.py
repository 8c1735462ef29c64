"""Compares each arm's outputs with the baseline's, and records what its kernels move.

A first run on fresh inputs says little about the timed runs if an arm keeps anything between runs,
or knows the time. Such arms are run side by side, and compared after every run. What the timed runs
themselves leave is compared too, wherever the baseline's output does not depend on the run.
"""

import math
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any, Literal

from .._data.array_error import Array, content_hash, difference, is_comparable, non_finite
from .._data.kernels import TIMED_RUN, CopyRate, CopyRates, KernelArm, Kernels, Output
from .._data.pictures import Pictures
from .._engine.drivers.kernels import KernelRenderer
from .._engine.gpu.device import forget_with_device, gpu
from .._engine.gpu.eviction import evicted_bytes
from .._engine.graph.buffer import Buffer
from .._engine.graph.compute import Compute
from .._engine.runtime.analysis import Traffic
from .._engine.scene.arrays import Arrays
from .checks import Check
from .image_error.errors import Row
from .options import FRAME_STEP
from .output_picture import HashedArray, OutputPicture, picture_among
from .progress import Steps
from .targets.lineup import Lineup

MIN_RUNS = 3  # Both sides of what gx.previous reads have then been written and read.
MAX_RUNS = 65  # The first, and every phase of work that recurs within 64.
MAX_SECONDS_AN_ARM = 0.5


class OutputCheck(Check):
    """Compares outputs, and measures what the arms' GB/s is set against."""

    def __init__(self, lineup: Lineup, *, judges_picture: bool = True) -> None:
        super().__init__(lineup)
        self._judges_picture = judges_picture
        self.picture: OutputPicture | None = None  # if one of the outputs is that
        self._cache, self._baseline = lineup.options.cache, lineup.names[0]
        self._written: set[str] = set()
        self._first_hashes: dict[str, dict[str, str]] = {}
        self._records: dict[str, dict[str, Output]] = {}  # by arm and output
        self._alike: dict[str, Array] = {}  # by hash, so that arms that agree share one array
        self._arms: dict[str, KernelArm] = {}
        self._traffic: dict[str, Traffic] = {}
        self._copy: CopyRates | None = None

    def steps(self, time: float) -> Steps[None]:
        yield from self.compare_outputs(time)
        yield from self.calibrate(time)
        yield 0.75, "Measuring the copy rate"
        if sizes := [each.read_bytes + each.written_bytes for each in self._traffic.values()]:
            self._copy = copy_rates(max(sizes), cold=self._cache == "cold")

    def largest_error(self, arm: str) -> float:
        return float(self._arms[arm].largest_error)

    def faults_beside_picture(self, arm: str) -> list[str]:
        """Name the outputs that differ in a way that the picture's FLIP says nothing of."""
        return [
            name
            for name, each in self._records.get(arm, {}).items()
            if each.error > 0
            if math.isinf(each.error) or not (self.picture and name == self.picture.name)
        ]

    def image_errors(self) -> list[Row]:
        return self.picture.errors() if self.picture else []

    def kept_pictures(self) -> Pictures | None:
        return self.picture.pictures() if self.picture else None

    def close(self) -> None:
        if self.picture:
            self.picture.release()

    def compare_outputs(self, time: float) -> Steps[None]:
        """Run the arms side by side. Each target must have drawn once, and no more."""
        lineup = self._lineup
        self._traffic = traffic = {each.name: moved for each in lineup if (moved := each.traffic())}
        for arm in lineup.names:
            self._written.update(traffic[arm].written if arm in traffic else self._read(arm) or ())
        yield from self._run_side_by_side(time)
        self.close()
        for arm in lineup.names:
            record = KernelArm(outputs=self._records.get(arm))
            if moved := traffic.get(arm):
                record = replace(
                    record,
                    read_bytes=moved.read_bytes,
                    written_bytes=moved.written_bytes,
                    footprint=moved.footprint,
                    unwritten=[each for each in self._names(arm) if each not in moved.written],
                )
            self._arms[arm] = record

    def check_timed_runs(self) -> None:
        """Compare what each arm's last timed run left. Call it before the renderers are replaced.

        By now the arms have run different numbers of times, so an output that the baseline
        changes from run to run has nothing to be compared with.
        """
        lineup, baseline = self._lineup, self._baseline
        if baseline not in self._records:
            return
        can_vary = lineup.baseline.varies is not False
        self._note_flaws(baseline, self._read(baseline) or {})
        expected = {
            name: HashedArray(array, self._first_hashes[baseline][name])
            for name, array in self.outputs[baseline].items()
            if not (can_vary and self._records[baseline][name].changes)
        }
        for arm in lineup.names[1:]:
            if arm in self._records:
                found = self._read(arm) or {}
                self._note_flaws(arm, found)
                self._keep_worst(arm, found, expected, TIMED_RUN)

    def meta(self) -> dict[str, Any]:
        kernels = Kernels(
            arrays=list(self._lineup.baseline.array_names or sorted(self._written)),
            cache=self._cache,
            evicted_bytes=evicted_bytes() if self._cache == "cold" else 0,
            copy=self._copy,
            picture=self.picture.name if self.picture else None,
            is_tone_mapped=True if self.picture and self.picture.is_tone_mapped else None,
            arms={
                arm: replace(record, repeats=self._lineup[arm].repeats)
                for arm, record in self._arms.items()
            },
        )
        return super().meta() | {"kernels": kernels}

    def _names(self, arm: str) -> list[str]:
        return [name for name in self._lineup[arm].array_names if name in self._written]

    def _run_side_by_side(self, time: float) -> Iterator[tuple[float, str]]:
        lineup, spent = self._lineup, 0.0
        can_vary = any(target.varies for target in lineup)
        for run in range(1, 1 + (MAX_RUNS if can_vary else 1)):
            if run > MIN_RUNS and spent > MAX_SECONDS_AN_ARM * len(lineup.names):
                return
            expected: dict[str, HashedArray] = {}
            for arm in lineup.names:
                yield 0.5 * (run - 1) / MAX_RUNS, f"Checking the outputs of {arm}"
                began = perf_counter()
                if run > 1:
                    lineup[arm].draw_untimed(time + (run - 1) * FRAME_STEP)
                if (found := self._read(arm)) is not None:
                    expected = found if arm == self._baseline else expected
                    if run == 1:
                        self._take_first(arm, found, expected)
                    else:
                        self._note_flaws(arm, found)
                        self._keep_worst(arm, found, expected, run)
                spent += perf_counter() - began

    def _read(self, arm: str) -> dict[str, HashedArray] | None:
        """Return what an arm's last run left, or None if the user's code gives no outputs."""
        if (found := self._lineup[arm].outputs(self._names(arm))) is None:
            return None
        return {name: HashedArray(array, content_hash(array)) for name, array in found.items()}

    def _take_first(
        self, arm: str, found: dict[str, HashedArray], expected: dict[str, HashedArray]
    ) -> None:
        if arm == self._baseline and self._judges_picture:
            name = picture_among(found, self._lineup[arm].texture_names)
            self.picture = OutputPicture(name, arm, found[name]) if name else None
        self._judge_picture(arm, found, expected, 1)
        self._first_hashes[arm] = {name: each.hash for name, each in found.items()}
        self.outputs[arm] = {name: self._shared(each) for name, each in found.items()}
        self._records[arm] = {
            name: _compared(Output(), expected.get(name), found.get(name))
            for name in expected | found
        }
        for name, each in found.items():
            record = self._records[arm][name]
            record.hash = each.hash
            record.nan, record.infinite, record.size = non_finite(each.array)

    def _note_flaws(self, arm: str, found: dict[str, HashedArray]) -> None:
        """Record the outputs that are not as the first run left them, and the most NaNs in each."""
        for name, first_hash in self._first_hashes[arm].items():
            if name in found and found[name].hash != first_hash:
                record = self._records[arm][name]
                nan, infinite, size = non_finite(found[name].array)
                record.changes = True
                record.nan = max(record.nan or 0, nan)
                record.infinite = max(record.infinite or 0, infinite)
                record.size = max(record.size or 0, size)

    def _keep_worst(
        self,
        arm: str,
        found: dict[str, HashedArray],
        expected: dict[str, HashedArray],
        run: int | Literal["timed"],
    ) -> None:
        self._judge_picture(arm, found, expected, 1 if isinstance(run, str) else run)
        for name in expected.keys() & self._first_hashes[arm].keys():
            own, record = found.get(name), self._records[arm][name]
            if own and own.hash == expected[name].hash:
                continue
            compared = _compared(record, expected[name], own)
            if compared.error > record.error:
                record = self._records[arm][name] = replace(compared, run=run)
                # It is worth seeing only beside the baseline's, which is kept from its first run.
                if own and expected[name].hash == self._first_hashes[self._baseline][name]:
                    own.array.flags.writeable = False
                    self.outputs[arm][name], record.hash = own.array, own.hash

    def _judge_picture(
        self, arm: str, found: dict[str, HashedArray], expected: dict[str, HashedArray], run: int
    ) -> None:
        if self.picture and (name := self.picture.name) in found and name in expected:
            self.picture.add(arm, expected[name], found[name], (run - 1) * FRAME_STEP)

    def _shared(self, output: HashedArray) -> Array:
        output.array.flags.writeable = False
        return self._alike.setdefault(output.hash, output.array)


def _compared(record: Output, baseline: HashedArray | None, own: HashedArray | None) -> Output:
    """Return `record` with the error of `own`, unless the baseline has nothing to compare with."""
    if own is None:
        return replace(record, max_error=math.inf, fault="is missing")
    if baseline is None:
        return record
    if not is_comparable(baseline.array, own.array):
        return replace(record, max_error=math.inf, fault="has another shape or other fields")
    largest, differing, values = difference(baseline.array, own.array)
    error = largest if math.isfinite(largest) else math.inf
    return replace(record, max_error=error, differing=differing, values=values)


_LARGE_BYTES = 256 << 20  # Read and written together, so each buffer is within WebGPU's limit.
_LARGE_SOFTWARE_BYTES = 4 << 20
_RUNS = 5
_WGSL = """
@group(0) @binding(0) var<storage> source: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> copy: array<vec4u>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&source) { copy[id.x] = source[id.x]; }
}
"""


def copy_rates(moved: int, *, cold: bool) -> CopyRates | None:
    """Measure a copy of about `moved` bytes, and one of many. None with no timestamps."""
    if not gpu().info.timestamps:
        return None
    large = _LARGE_SOFTWARE_BYTES if gpu().info.software else _LARGE_BYTES
    comparable = min(1 << round(math.log2(max(moved, 32))), large)
    rates = [CopyRate(size, _rate(size, cold)) for size in (comparable, large)]
    return CopyRates(*rates) if all(each.gb_per_s > 0 for each in rates) else None


@cache
def _rate(moved: int, cold: bool) -> float:
    count = moved // 32
    arrays = Arrays(
        **{name: Buffer(name, dtype="4u4", count=count, clear=False) for name in ("source", "copy")}
    )
    with KernelRenderer(arrays, [Compute("copy", _WGSL, threads=count)], cold=cold) as renderer:
        renderer.calibrate(0)
        times = [ms for _ in range(_RUNS) if (ms := renderer.draw()["gpu_ms"]) > 0]
    return moved / statistics.median(times) / 1e6 if times else math.nan


forget_with_device(_rate.cache_clear)
