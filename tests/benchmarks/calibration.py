"""Are the verdicts honest? Identical arms, a planted 2%, and what timing itself costs.

    python -m tests.benchmarks.calibration

Every run is a whole `gx.compare`, with new renderers. The 2% is a busy-wait inside the frame, where
the scene is posed, so the renderer's own clock times it. Its length is 2% of the median of that
renderer's last frames, less their waits, so it stays 2% while the machine's speed wanders.
"""

import argparse
import statistics
import warnings
from collections import Counter, deque
from dataclasses import dataclass
from time import perf_counter
from unittest import mock

import gpuexp as gx
from gpuexp._gpu.device import adapter_info
from gpuexp._measure import comparison

PLANTED = 0.02
OBJECTS = 16
SIZE = (64, 36)


@dataclass(frozen=True)
class Rigging:
    """Leaves the frame alone, and tells `RiggedRenderer` what to do."""

    extra: float = 0.0
    timed: bool = True

    def apply(self, frame):
        return frame


class RiggedRenderer(gx.Renderer):
    """Both arms of a planted run use it, so that they differ only in the length of the wait."""

    wait = 0.0  # For the frame being drawn, in seconds.

    def __init__(self, scene, techniques, **options):
        super().__init__(scene, techniques, **options)
        (self.rigging,) = techniques
        self._timed = self.rigging.timed
        self.recent = deque(maxlen=9)

    def draw(self, time=0.0):
        wait = RiggedRenderer.wait = self.rigging.extra * statistics.median(self.recent or [0])
        row = super().draw(time)
        if self._timed:
            self.recent.append(row["wall_ms"] / 1000 - wait)
        return row


def waiting_scene():
    scene = gx.scenes.city(OBJECTS, 8)
    scene.shadow_size = 64
    pose = scene.animate

    def animate(time):
        until = perf_counter() + RiggedRenderer.wait
        while perf_counter() < until:
            pass
        pose(time)

    scene.animate = animate
    return scene


def runs(scene, first, second, count, budget):
    """The second arm's summary in each run, with the seconds that the whole run took."""
    rows = []
    for _ in range(count):
        began = perf_counter()
        results = gx.compare(
            scene, {"first": first, "second": second}, size=SIZE, budget=budget, progress=False
        )
        summary = results.summary()
        extras = {"seconds": perf_counter() - began, "first_ms": summary["median_ms"].iloc[0]}
        rows.append(summary.loc["second"].to_dict() | extras)
    return rows


def describe(rows):
    def median(column):
        return statistics.median(row[column] for row in rows)

    verdicts = Counter(row["verdict"] for row in rows)
    print("  verdicts:", ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    print(
        f"  the median run: frames of {median('first_ms'):.2f} ms, {median('trials'):.0f} trials, "
        f"second arm {1 / median('speedup') - 1:+.2%}, {median('seconds'):.2f} s"
    )


def identical(scene, count, budget):
    print(f"\nIdentical arms: {count} runs, budget={budget}", flush=True)
    rows = runs(scene, [], [], count, budget)
    describe(rows)
    sure = sum(not row["low"] <= 1 <= row["high"] for row in rows)
    wrong = sum(row["verdict"] in ("faster", "slower") for row in rows)
    print(f"  intervals that leave out 1, whatever the margin: {sure} ({sure / count:.1%})")
    print(f"  called faster or slower: {wrong} ({wrong / count:.1%}); target: at most 5%")


def planted(scene, count, budget):
    print(f"\nA planted {PLANTED:.0%}, as a busy-wait: {count} runs, budget={budget}", flush=True)
    rows = runs(scene, [Rigging()], [Rigging(extra=PLANTED)], count, budget)
    describe(rows)
    found = sum(row["verdict"] == "slower" for row in rows)
    print("  measured in each:", " ".join(f"{1 / row['speedup'] - 1:+.1%}" for row in rows))
    print("  seconds each:", " ".join(f"{row['seconds']:.1f}" for row in rows))
    print(f"  found: {found} ({found / count:.0%}); target on a hardware GPU: 95%")
    print(f"  longest run: {max(row['seconds'] for row in rows):.2f} s; target: at most 5 s")


def cost_of_timing(scene, budget):
    (row,) = runs(scene, [Rigging(timed=False)], [Rigging()], 1, budget)
    share, low, high = (1 / row[name] - 1 for name in ("speedup", "high", "low"))
    print(
        f"\nTimestamps add {share * row['first_ms'] * 1000:.0f} microseconds to a frame of "
        f"{row['first_ms']:.2f} ms: {share:+.1%} ({low:+.1%} to {high:+.1%})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--identical", type=int, default=200, metavar="RUNS")
    parser.add_argument("--identical-budget", type=float, default=0.1, metavar="SECONDS")
    parser.add_argument("--planted", type=int, default=40, metavar="RUNS")
    parser.add_argument("--planted-budget", type=float, default=4.4, metavar="SECONDS")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Frame times drifted")

    began, scene = perf_counter(), waiting_scene()
    print(f"{adapter_info().name}, {adapter_info().driver}")
    print(f"city({OBJECTS}, 8) at {SIZE[0]}x{SIZE[1]}; wall_ms; a margin of 1%")
    runs(scene, [], [], 1, 0)  # Compiles the shaders.
    if options.identical:
        identical(scene, options.identical, options.identical_budget)
    with mock.patch.object(comparison, "Renderer", RiggedRenderer):
        if options.planted:
            planted(scene, options.planted, options.planted_budget)
        cost_of_timing(scene, budget=2.0)
    print(f"\n{perf_counter() - began:.0f} s in all")


if __name__ == "__main__":
    main()
