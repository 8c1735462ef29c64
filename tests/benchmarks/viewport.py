"""What a frame of the viewport costs in the kernel: draw, read back and encode as JPEG.

    python -m tests.benchmarks.viewport

It orbits the batched city with the viewport's own code, but for the widgets, so it needs simplejpeg
and no Jupyter package. The websocket and the browser are not in the figure.
"""

import statistics
from time import perf_counter

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info
from gpuexp._notebook.navigation import Navigator
from gpuexp._notebook.offers import Display
from gpuexp._notebook.painter import DrawRequest, Painter
from gpuexp._notebook.pixels import as_jpeg

TARGET_MS = 16


def main():
    adapter = adapter_info()
    objects, size, frames = (
        (1000, (320, 180), 20) if adapter.software else (10_000, (1280, 720), 300)
    )
    print(f"{adapter.name}: the city of {objects:,} objects, batched, at {size[0]}x{size[1]}")
    navigator = Navigator(gx.scenes.city(objects))
    stage = Painter(navigator.scene, lambda: None)
    request = DrawRequest((gx.Batching(),), Display(), "single", size, 1.0, 0.0)
    stage.draw_and_wait(request)

    rows, sizes = [], []
    for _ in range(frames):
        navigator.orbit(4, 0)
        began = perf_counter()
        drawn = stage.draw(request)
        read = perf_counter()
        sizes.append(len(as_jpeg(drawn.picture(0.5, size[0]))))
        ended = perf_counter()
        assert not drawn.stale and not drawn.first
        draw_ms = drawn.arms[0].row["wall_ms"]
        rows.append(
            {
                "draw": draw_ms,
                "  of which on the GPU": drawn.arms[0].row["gpu_ms"],
                "read back, with the timestamps": (read - began) * 1000 - draw_ms,
                "encode": (ended - read) * 1000,
                "all": (ended - began) * 1000,
            }
        )
    stage.release()

    print(f"{f'ms, of {frames} frames':<32}{'median':>8}{'p95':>8}")
    for part in rows[0]:
        times = [row[part] for row in rows]
        print(
            f"{part:<32}{statistics.median(times):8.2f}{statistics.quantiles(times, n=20)[-1]:8.2f}"
        )
    median = statistics.median(row["all"] for row in rows)
    verdict = "met" if median <= TARGET_MS else "MISSED"
    verdict = "does not apply to a software adapter" if adapter.software else verdict
    print(f"{median:.1f} ms and {statistics.median(sizes) / 1000:.0f} kB a frame")
    print(f"target, at most {TARGET_MS} ms on a hardware GPU: {verdict}")


if __name__ == "__main__":
    main()
