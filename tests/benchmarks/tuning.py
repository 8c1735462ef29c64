"""How near `gx.tune` comes to the best of 360 combinations, in a fifth of the time of trying all.

    python -m tests.benchmarks.tuning

It tunes the samples and the resolution of the example's ambient occlusion, within a bound on FLIP.

The exhaustive search is no slower than it need be. It is the tuner's own, given every combination
in a shuffled order: it too rejects on the picture and drops clear losers. Its clock stops at its
last candidate, while that of `gx.tune` runs on through the play-off and the winner's fresh trials.
Each search has a new process, warmed up alike. The winners then meet in a comparison.
"""

import argparse
import itertools
import multiprocessing
import random
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

import pygfx as gfx

import gpuexp as gx
from examples.ambient_occlusion import AmbientOcclusion
from gpuexp._measure.options import Options
from gpuexp._measure.tune.space import SearchSpace
from gpuexp._measure.tune.tuner import Tuner
from tests.stage import ball, box, floor, staged

OVER = {
    "samples": [*range(1, 17), 18, 20, 22, 24, 26, 28, 30, 32],
    "scale": [0.25, 0.28, 0.31, 0.35, 0.39, 0.43, 0.47, 0.52, 0.57, 0.63, 0.7, 0.77, 0.84, 0.92, 1],
}
MAX_FLIP = 0.035
METRIC = "ao"
NEAR, SHARE, OF_RUNS = 1.05, 0.2, 0.9
_BUDGET_SHARE = 0.18  # A budget is approximate, and setting up comes on top of it.


def make(samples, scale):
    return [AmbientOcclusion(radius=1.0, samples=samples, scale=scale)]


def workload():
    warnings.simplefilter("ignore")
    software = gx.adapter_info().software
    plain = gfx.MeshStandardMaterial(color="#ccc")
    solids = (
        box(plain, (-1.4, -0.7, 0.5)),
        ball(plain, (0.6, -0.2, 0)),
        box(plain, (0, 0, -4), scale=6),
    )
    scene = staged(floor(), *solids, lights=[gfx.AmbientLight(intensity=2)])
    options = {"size": (128, 72) if software else (1920, 1080), "metric": METRIC}
    baseline = make(32, 1.0)
    gx.compare(scene, {"a": baseline, "b": make(1, 0.25)}, trials=3, progress=False, **options)
    return scene, baseline, options


def exhaustive(over):
    scene, baseline, options = workload()
    points = [dict(zip(over, each, strict=True)) for each in itertools.product(*over.values())]
    random.Random(0).shuffle(points)
    search = {"names": {}, "baseline": baseline, "budget": 1e6, "first": points}
    began = perf_counter()
    with Tuner(
        scene, make, SearchSpace(over), {"flip": MAX_FLIP}, Options(**options), **search
    ) as tuner:
        while tuner.step():
            if tuner.status.startswith("Candidate"):
                seconds = perf_counter() - began
    results = tuner.finish()
    return results.best, seconds, results.candidates


def tuned(over, budget, seed):
    scene, baseline, options = workload()
    options |= {"baseline": baseline, "budget": budget, "seed": seed, "progress": False}
    began = perf_counter()
    results = gx.tune(scene, make, over=over, max_flip=MAX_FLIP, **options)
    return results.best, perf_counter() - began, results.candidates


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--every", type=int, default=1, help="take only every nth value of each")
    arguments = parser.parse_args()
    over = {name: values[:: -arguments.every][::-1] for name, values in OVER.items()}
    print(gx.adapter_info().name)

    best, whole, table = in_new_process(exhaustive, over)
    if best is None:
        sys.exit(f"No combination has a FLIP under {MAX_FLIP}; the least is {table['flip'].min()}.")
    near = int((table["mean_ms"] <= NEAR * table["mean_ms"].min()).sum())
    print(f"Exhaustive: {len(table)} combinations in {whole:.1f} s. The best is {best}.")
    print(f"{table['status'].value_counts().to_dict()}; {near} seemed within 5% of the fastest.")
    runs = [
        in_new_process(tuned, over, _BUDGET_SHARE * whole, seed) for seed in range(arguments.runs)
    ]

    scene, _, options = workload()
    arms = {str(each): make(**each) for each in [best, *(run[0] for run in runs)] if each}
    final = gx.compare(scene, arms, budget=4 * len(arms), progress=False, **options).summary(METRIC)
    print(f"\n{'seed':>4}{'tried':>7}{'time':>8}  {'against the best':26}winner")
    met = 0
    for seed, (winner, seconds, tried) in enumerate(runs):
        against, is_near = "no winner", False
        if winner:
            row = final.loc[str(winner)]
            against = f"{1 / row.speedup:.3f} ({1 / row.high:.3f} to {1 / row.low:.3f})"
            is_near = 1 / row.speedup <= NEAR
        met += (is_met := is_near and seconds <= SHARE * whole)
        verdict = "" if is_met else "  missed"
        print(f"{seed:4}{len(tried):7}{seconds / whole:8.1%}  {against:26}{winner}{verdict}")
    is_met = met >= OF_RUNS * len(runs)
    print(
        f"\n{'met' if is_met else 'MISSED'}: {met} of {len(runs)} runs were within 5% of the best, "
        f"in a fifth of the time; the target is 9 of 10, over at least 200 combinations"
    )
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
