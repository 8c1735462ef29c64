"""What an emulated shading rate saves on the drive's fog, and what it costs in the picture.

    python -m tests.benchmarks.shading_rate [--steps N]

All arms are interleaved in one comparison, over a whole lap. `volumetrics` includes classifying and
reconstructing; the whole frame includes making the rate image too.
"""

import argparse
import warnings
from typing import NamedTuple

import gpuexp as gx
from gpuexp._cli.experiments import built_in
from gpuexp._gpu.device import adapter_info

ARMS = {
    "1x1": gx.ShadingRate("1x1"),
    "4x4 blocks": gx.ShadingRate("4x4", filter="blocks"),
    "4x4 smooth": gx.ShadingRate("4x4"),
    "motion": gx.ShadingRate("motion"),
    "eager motion": gx.ShadingRate("motion", threshold=0.04),
}


class Target(NamedTuple):
    arm: str
    saved: float  # at least this share of the pass's time
    flip: float = 1.0  # at most


HARDWARE = [
    Target("1x1", -0.05, flip=0),
    Target("4x4 blocks", 0.92),
    Target("4x4 smooth", 0.85),
    Target("motion", 0.57, flip=0.02),
    Target("eager motion", 0.75, flip=0.02),
]
SOFTWARE = [Target("4x4 blocks", 0.75), Target("4x4 smooth", 0.75), Target("motion", 0.35)]
LEAST_BASELINE_MS = 5


def main():
    warnings.simplefilter("ignore")
    adapter, experiment = adapter_info(), built_in()["shading-rate"]
    scale = experiment.software if adapter.software else experiment.hardware
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=scale.parameters["steps"])
    scene = experiment.make_scene(parser.parse_args().steps)
    scene.shadow_size = scale.shadow_size or scene.shadow_size
    print(f"{adapter.name}: the drive at {scale.size[0]}x{scale.size[1]}, {scene.fog.steps} steps")
    print("The shading rate is emulated in compute.")
    targets = SOFTWARE if adapter.software else HARDWARE
    arms = {"baseline": []} | {arm: [ARMS[arm]] for arm, *_ in targets}
    trials = 80 if adapter.software else 8  # a CPU's times are far less steady
    results = gx.compare(scene, arms, size=scale.size, trials=trials, progress=False)

    fog, frame = results.summary("volumetrics"), results.summary("gpu_ms")
    saved, frame_saved = 1 - 1 / fog.speedup, 1 - 1 / frame.speedup
    passes = results.passes.groupby(["pass_name", "arm"])
    shaded, image_ms = passes.shaded.mean()["volumetrics"], passes.gpu_ms.median()["shading_rate"]
    print(
        f"{'':15}{'volumetrics':>17}{'shaded':>8}{'rate image':>13}{'whole frame':>18}{'FLIP':>8}"
    )
    for arm in arms:
        print(
            f"{arm:15}{fog.median_ms[arm]:7.2f} ms{saved[arm]:7.1%}"
            f"{shaded.fillna(1)[arm]:8.1%}{image_ms.get(arm, 0):10.3f} ms"
            f"{frame.median_ms[arm]:8.2f} ms{frame_saved[arm]:7.1%}{fog.flip[arm]:8.4f}"
        )

    is_heavy = fog.median_ms["baseline"] >= LEAST_BASELINE_MS
    report(f"the baseline takes {LEAST_BASELINE_MS} ms or more", is_heavy)
    for arm, least, flip in targets:
        low, high = 1 - 1 / fog.low[arm], 1 - 1 / fog.high[arm]
        claim = f"{arm} saves {saved[arm]:.2%} ({low:.2%} to {high:.2%}); target {least:.0%}"
        if flip < 1:
            claim += f", at FLIP {fog.flip[arm]:.4f}; target {flip:g}"
        report(claim, saved[arm] >= least and fog.flip[arm] <= flip)


def report(claim, met):
    print(f"{'met' if met else 'MISSED':8}{claim}")


if __name__ == "__main__":
    main()
