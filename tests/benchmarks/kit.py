"""What the benchmarks share."""

import argparse
import re
import time
import warnings
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import gpuexp as gx

SAVINGS = [gx.Batching(), gx.UniformDedup(packed=True), gx.TaskAtlas(), gx.Bundles()]
# Not ShadowCache: it is a loss in the forest and on the drive, whose sun's map follows the camera.
GPU_SAVINGS = [gx.Culling(), gx.Lod(), gx.VisibilityBuffer(), gx.ClusteredLights()]
LAP = [1.0, 4.0, 7.0, 9.5]  # seconds into the drive


def report(claim, met):
    print(f"{'met' if met else 'MISSED':8}{claim}", flush=True)


def run_rows(*functions):
    """Call those that the command line names, or else all."""
    warnings.simplefilter("ignore")
    rows = {row.__name__: row for row in functions}
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", nargs="*", choices=[[], *rows])
    names = parser.parse_args().rows or rows
    print(gx.adapter_info().name)
    for name in names:
        rows[name]()


@contextmanager
def timed_stages(stepped, stops=()):
    """Yield the seconds that a class's steps take, by status. One with a `stop` is interrupted."""
    step, stages = stepped.step, Counter()

    def timed_step(work):
        if any(each in work.status for each in stops):
            raise KeyboardInterrupt
        began, stage = time.perf_counter(), re.sub(r"Trial \d+", "Trial", work.status)
        goes_on = step(work)
        stages[stage] += time.perf_counter() - began
        return goes_on

    with patch.object(stepped, "step", timed_step):
        yield stages


def print_passes(results):
    """A pass that runs twice in a frame has two rows, which are added up first."""
    each = results.passes.groupby(["pass_name", "arm", "trial", "frame"], sort=False).gpu_ms.sum()
    table = each.groupby(["pass_name", "arm"], sort=False).median().unstack(sort=False)
    print(table.round(3).to_string(na_rep=""))


def print_gains(results, metrics):
    """Of the last arm over the first."""
    for metric in metrics:
        first, *_, last = results.summary(metric).itertuples()
        times = f"{first.median_ms:.3f} to {last.median_ms:.3f} ms"
        print(f"{metric:12}{times}, {last.speedup:.2f}x ({last.low:.2f} to {last.high:.2f})")
    print(f"flip {last.flip:.4f}, largest difference {last.max_error:g}")


def compare_pair(scene, arms, metric, **options):
    results = gx.compare(scene, arms, metric=metric, progress=False, **options)
    print_passes(results)
    print_gains(results, dict.fromkeys([metric, "gpu_ms", "wall_ms"]))
    return results


def isolate(scene, technique, metric, *, in_place_of=(), **options):
    """What it adds where every other saving is on, some of which go after the same work."""
    others = [*SAVINGS, *(each for each in GPU_SAVINGS if type(each) is not type(technique))]
    arms = {"others": [*others, *in_place_of], "all": [*others, technique]}
    print(f"\n{type(technique).__name__}, with every other saving in both arms")
    compare_pair(scene, arms, metric, **options)
