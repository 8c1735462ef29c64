"""Whether this adapter's timestamps hold each pass's work, and agree with the wall clock.

python -m tests.benchmarks.timestamps

Work that escapes its stamps shows as a gap ahead of its pass. Mesa 22's lavapipe has such gaps
unless a compute pass begins with an empty dispatch.
"""

import pandas as pd
import pygfx as gfx

import gpuexp as gx
from gpuexp._engine.drivers.selftest import timestamp_selftest
from tests.stage import ball, floor, sheet, staged, sun

FRAMES = 8


def main():
    adapter = gx.adapter_info()
    size = (400, 300) if adapter.software else (3840, 2160)
    lamp = ball(gfx.MeshStandardMaterial(emissive="#f80"))
    glass = sheet(gfx.MeshStandardMaterial(opacity=0.5, alpha_mode="blend"), (0, 0, 2), scale=3)
    effects = {"fog": gx.Fog(steps=8), "bloom": 1, "motion_blur": 1, "shadow_size": 1024}
    scene = staged(lamp, glass, floor(), lights=[sun(shadow=True)], **effects)
    frames, shares = [], []
    with gx.Renderer(scene, [gx.ShadingRate("2x1")], size=size) as renderer:
        for _ in range(FRAMES):
            row, passes = renderer.draw(), pd.DataFrame(renderer.passes)
            ends = passes["start_ms"] + passes["gpu_ms"]
            frames.append(passes.assign(gap_ms=passes["start_ms"] - ends.shift(fill_value=0)))
            shares.append(
                passes["gpu_ms"].sum() / (row["wall_ms"] - row["sync_ms"] - row["cpu_ms"])
            )
    least = pd.concat(frames).groupby("pass_name", sort=False)[["gap_ms", "gpu_ms"]].min()
    print(f"{adapter.name}, {size[0]}x{size[1]}, the least of {FRAMES} frames")
    print(least.assign(escapes=least["gap_ms"] > least["gpu_ms"] / 2 + 0.2).round(3))
    print(f"\nThe passes add up to as much as {max(shares):.0%} of the wait for the GPU.\n")
    print(timestamp_selftest().round(3))


if __name__ == "__main__":
    main()
