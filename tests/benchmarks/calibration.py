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

import numpy as np

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info
from gpuexp._measure.targets import rendered
from tests.fixtures.workloads import boxes, heavy

PLANTED = 0.02
STRETCH = 0.08  # Of the animation, from its start.
STRETCHED = 4.0  # How long that arm takes in all.
PERIODS = (8, 2, 64, 5, 30)
OBJECTS = 16
SIZE = (64, 36)
KERNEL = """
@group(0) @binding(0) var<storage, read_write> runs: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    var x = sin(f32(id.x));
    for (var i = 0; i < STEPS; i++) { x = sin(x * 3.0); }
    runs[id.x] += 1u + u32(step(2.0, x));
}"""


@dataclass(frozen=True)
class Rigging:
    """Leaves the picture alone, and tells `RiggedRenderer` what to do."""

    extra: float = 0.0
    timed: bool = True
    until: float = float("inf")  # The animation time at which `extra` ends.
    bias: float = 0.0  # The standard deviation of a steady share, drawn for each renderer.
    period: int = 0  # If set, all of `extra` falls on one frame in so many.
    _recent: deque = field(default_factory=lambda: deque(maxlen=9), compare=False, repr=False)

    def apply(self, frame):
        # A kept counter, so that the arm is surveyed as one that spreads its work would be.
        return frame.add(counting("0")) if self.period else frame


def counting(steps, threads=64):
    runs = gx.Buffer("runs", dtype="u4", count=threads, keep=True)
    return gx.Compute("count", KERNEL.replace("STEPS", steps), threads=threads, bind={"runs": runs})


class RiggedRenderer(gx.Renderer):
    """Both arms of a planted run use it, so that they differ only in the length of the wait."""

    wait = 0.0  # For the frame being drawn, in seconds.

    def __init__(self, scene, techniques, **options):
        super().__init__(scene, techniques, **options)
        (self.rigging,) = techniques
        self._timed, self.draws = self.rigging.timed, 0
        # About a mean that keeps it positive, as a wait cannot be shorter than none.
        self.bias = max(random.gauss(3, 1), 0) * self.rigging.bias

    def draw(self, time=0.0):
        rigging = self.rigging
        share = self.bias + (rigging.extra if time < rigging.until else 0)
        if period := rigging.period:
            share *= period * (self.draws % period == 4 % period)
        self.draws += 1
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


def runs(scene, first, second, count, budget, **more):
    """The second arm's summary in each run, with the seconds that the whole run took."""
    rows = []
    for _ in range(count):
        began = perf_counter()
        options = {"size": SIZE, "budget": budget, "progress": False} | more
        results = gx.compare(scene, {"first": first, "second": second}, **options)
        summary = results.summary()
        extras = {"seconds": perf_counter() - began, "first_ms": summary["median_ms"].iloc[0]}
        extras |= {"renderers": results.frames["renderer"].nunique(), "text": words(results)}
        extras["surveyed"] = sum(each["frames"] for each in results.meta["survey"].values())
        extras["turn"] = results.frames["frame"].nunique()
        rows.append(summary.loc["second"].to_dict() | extras)
    return rows


def words(results):
    return " ".join(repr(results).split())


def hitch_in(text):
    named = re.search(r"hitch[^:]*: (.*? ms), against", text)
    return named[1] if named else "no hitch named"


def describe(rows):
    def median(column):
        return statistics.median(row[column] for row in rows)

    verdicts = Counter(row["verdict"] for row in rows)
    print("  verdicts:", ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    print(
        f"  the median run: frames of {median('first_ms'):.2f} ms, {median('trials'):.0f} trials, "
        f"{median('renderers'):.0f} renderers an arm, second arm {1 / median('speedup') - 1:+.2%}, "
        f"{median('surveyed'):.0f} frames surveyed, {median('seconds'):.2f} s"
    )


def identical(scene, count, budget, bias=0.0, in_flight=1, stateful=False):
    planted_bias = f", each renderer with a steady bias of about {bias:.1%}" if bias else ""
    overlapped = f", by period_ms with {in_flight} in flight" if in_flight > 1 else ""
    kind = f"{planted_bias}{overlapped}{', each with a kept counter' * stateful}"
    print(f"\nIdentical arms{kind}: {count} runs, budget={budget}", flush=True)
    first, second = ([Rigging(bias=bias)] if bias else [counting("0")] * stateful for _ in range(2))
    rows = runs(scene, first, second, count, budget, in_flight=in_flight)
    describe(rows)
    sure = sum(not row["low"] <= 1 <= row["high"] for row in rows)
    wrong = sum(row["verdict"] in ("faster", "slower") for row in rows)
    print(f"  intervals that leave out 1, whatever the margin: {sure} ({sure / count:.1%})")
    print(f"  called faster or slower: {wrong} ({wrong / count:.1%}); target: at most 5%")
    named = sum("at the median time" in row["text"] for row in rows)
    print(f"  a stretch named: {named} ({named / count:.1%})")
    hitches, longer = (
        sum("hitch" in row["text"] for row in rows),
        sum(row["turn"] > 1 for row in rows),
    )
    print(f"  a hitch named: {hitches}; target: none. Runs with turns of several frames: {longer}")


def periodic(scene, count, budget):
    print(f"\nTwice the work, the extra on one frame in a period: {count} runs, budget={budget}")
    for period in (PERIODS[index % len(PERIODS)] for index in range(count)):
        still = (
            {"times": [1]} if period > 8 else {}
        )  # Or 34 turns of that length cover the animation.
        arms = [Rigging(period=1)], [Rigging(extra=1.0, period=period)]
        (row,) = runs(scene, *arms, 1, budget, **still)
        print(
            f"  period {period}: {row['speedup']:.2f} ({row['low']:.2f} to {row['high']:.2f}), "
            f"{row['verdict']}; {hitch_in(row['text'])}; {row['seconds']:.1f} s",
            flush=True,
        )
    print("  target: about 0.50, slower, and the period named")


def periodic_on_the_gpu():
    print("\nSixteen times the GPU's work on every eighth frame, and none on the others")
    steps, size = (400, SIZE) if adapter_info().software else (4000, (1280, 720))

    def eighth(counter):
        return f"select(0, {16 * steps}, {counter} % 8u == 4u)"

    passes = [heavy(steps)], [heavy(eighth("frame.index"))]
    kernels = ([counting(each, size[0] * size[1])] for each in (str(steps), eighth("runs[id.x]")))
    cases = {
        "a pass, by the frame index": (boxes(), passes, {"size": size, "metric": "extra"}),
        "the same with 2 in flight": (boxes(), passes, {"size": size, "in_flight": 2}),
        "a kernel, by a kept counter": (gx.Arrays(x=np.zeros(1, "u4")), kernels, {}),
    }
    for name, (scene, (even, uneven), options) in cases.items():
        results = gx.compare(scene, {"even": even, "uneven": uneven}, progress=False, **options)
        speedup = results.summary().loc["uneven", "speedup"]
        print(f"  {name}: {speedup:.2f}; {hitch_in(words(results))}", flush=True)
    print("  target: about 0.50; in flight, the rest of the frame moves it towards 1")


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
    spans = [re.search(r"most from (\S+ to \S+) s", row["text"]) for row in rows]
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
    parser.add_argument("--stateful", type=int, default=40, metavar="RUNS")
    parser.add_argument("--periodic", type=int, default=len(PERIODS), metavar="RUNS")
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
    if options.stateful:
        identical(scene, options.stateful, options.identical_budget, stateful=True)
    if options.periodic:
        periodic_on_the_gpu()
    with mock.patch.object(rendered, "Renderer", RiggedRenderer):
        if options.biased:
            identical(scene, options.biased, options.identical_budget, options.bias)
        if options.stretch:
            stretch(scene, options.stretch, options.stretch_budget)
        if options.periodic:
            periodic(scene, options.periodic, options.stretch_budget)
        if options.planted:
            planted(scene, options.planted, options.planted_budget)
        cost_of_timing(scene, budget=2.0)
    print(f"\n{perf_counter() - began:.0f} s in all")


if __name__ == "__main__":
    main()
