"""Are the verdicts honest? Identical arms, planted differences, and what timing itself costs.

    python -m tests.benchmarks.calibration

Every run is a whole `gx.compare` of an animated scene. What is planted is a busy-wait inside the
frame, where the scene is posed, so the renderer's own clock times it. Its length is a share of the
median of that arm's last frames, less their waits, so it keeps that share while the machine's speed
wanders.
"""

import argparse
import random
import re
import statistics
import warnings
from collections import Counter, deque
from dataclasses import dataclass, field
from time import perf_counter
from unittest import mock

import gpuexp as gx
from gpuexp._gpu.device import adapter_info
from gpuexp._measure import lineup

PLANTED = 0.02
STRETCH = 0.08  # Of the animation, from its start.
STRETCHED = 4.0  # How long that arm takes in all.
OBJECTS = 16
SIZE = (64, 36)


@dataclass(frozen=True)
class Rigging:
    """Leaves the frame alone, and tells `RiggedRenderer` what to do."""

    extra: float = 0.0
    timed: bool = True
    until: float = float("inf")  # The animation time at which `extra` ends.
    bias: float = 0.0  # The standard deviation of a steady share, drawn for each renderer.
    _recent: deque = field(default_factory=lambda: deque(maxlen=9), compare=False, repr=False)

    def apply(self, frame):
        return frame


class RiggedRenderer(gx.Renderer):
    """Both arms of a planted run use it, so that they differ only in the length of the wait."""

    wait = 0.0  # For the frame being drawn, in seconds.

    def __init__(self, scene, techniques, **options):
        super().__init__(scene, techniques, **options)
        (self.rigging,) = techniques
        self._timed = self.rigging.timed
        # About a mean that keeps it positive, as a wait cannot be shorter than none.
        self.bias = max(random.gauss(3, 1), 0) * self.rigging.bias

    def draw(self, time=0.0):
        rigging = self.rigging
        share = self.bias + (rigging.extra if time < rigging.until else 0)
        wait = RiggedRenderer.wait = share * statistics.median(rigging._recent or [0])
        is_first = self._published is None  # That frame holds the set-up.
        row = super().draw(time)
        if self._timed and not is_first:
            rigging._recent.append(row["wall_ms"] / 1000 - wait)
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


def runs(scene, first, second, count, budget, in_flight=1):
    """The second arm's summary in each run, with the seconds that the whole run took."""
    rows = []
    for _ in range(count):
        began = perf_counter()
        options = {"size": SIZE, "budget": budget, "in_flight": in_flight, "progress": False}
        results = gx.compare(scene, {"first": first, "second": second}, **options)
        summary = results.summary()
        extras = {"seconds": perf_counter() - began, "first_ms": summary["median_ms"].iloc[0]}
        extras |= {"renderers": results.frames["renderer"].nunique(), "text": repr(results)}
        rows.append(summary.loc["second"].to_dict() | extras)
    return rows


def describe(rows):
    def median(column):
        return statistics.median(row[column] for row in rows)

    verdicts = Counter(row["verdict"] for row in rows)
    print("  verdicts:", ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    print(
        f"  the median run: frames of {median('first_ms'):.2f} ms, {median('trials'):.0f} trials, "
        f"{median('renderers'):.0f} renderers an arm, second arm {1 / median('speedup') - 1:+.2%}, "
        f"{median('seconds'):.2f} s"
    )


def identical(scene, count, budget, bias=0.0, in_flight=1):
    planted_bias = f", each renderer with a steady bias of about {bias:.1%}" if bias else ""
    overlapped = f", by period_ms with {in_flight} in flight" if in_flight > 1 else ""
    print(f"\nIdentical arms{planted_bias}{overlapped}: {count} runs, budget={budget}", flush=True)
    first, second = ([Rigging(bias=bias)] if bias else [] for _ in range(2))
    rows = runs(scene, first, second, count, budget, in_flight)
    describe(rows)
    sure = sum(not row["low"] <= 1 <= row["high"] for row in rows)
    wrong = sum(row["verdict"] in ("faster", "slower") for row in rows)
    print(f"  intervals that leave out 1, whatever the margin: {sure} ({sure / count:.1%})")
    print(f"  called faster or slower: {wrong} ({wrong / count:.1%}); target: at most 5%")
    named = sum("at the median time" in " ".join(row["text"].split()) for row in rows)
    print(f"  a stretch named: {named} ({named / count:.1%})")


def stretch(scene, count, budget):
    until = STRETCH * scene.duration
    print(
        f"\nAn arm that takes {STRETCHED:g} times as long in all, slow until {until:g} s: "
        f"{count} runs, budget={budget}",
        flush=True,
    )
    slow = Rigging(extra=(STRETCHED - 1) / STRETCH, until=until)
    rows = runs(scene, [Rigging()], [slow], count, budget)
    describe(rows)
    spans = [re.search(r"most from (\S+ to \S+) s", " ".join(row["text"].split())) for row in rows]
    print("  measured in each:", " ".join(f"{1 / row['speedup']:.1f}" for row in rows))
    print("  placed:", dict(Counter(span and span[1] for span in spans)))
    held = sum(row["low"] <= 1 / STRETCHED <= row["high"] for row in rows)
    found = sum(row["verdict"] == "slower" for row in rows)
    print(f"  intervals that hold the truth: {held}; found: {found}; target: all {count}")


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
    parser.add_argument("--overlapped", type=int, default=0, metavar="RUNS")
    parser.add_argument("--planted", type=int, default=40, metavar="RUNS")
    parser.add_argument("--planted-budget", type=float, default=4.4, metavar="SECONDS")
    parser.add_argument("--biased", type=int, default=100, metavar="RUNS")
    parser.add_argument("--bias", type=float, default=0.02, metavar="SHARE")
    parser.add_argument("--stretch", type=int, default=10, metavar="RUNS")
    parser.add_argument("--stretch-budget", type=float, default=0.1, metavar="SECONDS")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Frame times drifted")

    began, scene = perf_counter(), waiting_scene()
    print(f"{adapter_info().name}, {adapter_info().driver}")
    print(f"city({OBJECTS}, 8) at {SIZE[0]}x{SIZE[1]}; wall_ms; a margin of 1%")
    runs(scene, [], [], 1, 0)  # Compiles the shaders.
    if options.identical:
        identical(scene, options.identical, options.identical_budget)
    if options.overlapped:
        identical(scene, options.overlapped, options.identical_budget, in_flight=2)
    with mock.patch.object(lineup, "Renderer", RiggedRenderer):
        if options.biased:
            identical(scene, options.biased, options.identical_budget, options.bias)
        if options.stretch:
            stretch(scene, options.stretch, options.stretch_budget)
        if options.planted:
            planted(scene, options.planted, options.planted_budget)
        cost_of_timing(scene, budget=2.0)
    print(f"\n{perf_counter() - began:.0f} s in all")


if __name__ == "__main__":
    main()
