"""Checks the GPU's timestamps against the wall clock, for a compute pass and a render pass."""

from dataclasses import dataclass

import pandas as pd
import pygfx as gfx

from ..graph.frame import Frame
from ..graph.pixel_pass import Pass
from ..renderer import Renderer
from ..scene.scene import Scene

_LONG_ENOUGH_MS, _LONGEST_MS = 40, 300
_AGREEMENT = (0.7, 1.02)  # the frame has other, short passes, and has to be submitted
_LAYERS = 400

_BUSY = """
fn shade(pixel: Pixel) -> vec4f {
    var value = read_color(pixel.uv).r + pixel.uv.x;
    for (var step = 0; step < 20000; step++) {
        value = sin(value + pixel.uv.y) * 3.0;
    }
    return vec4f(value);
}
"""


@dataclass(frozen=True)
class _BusyPass:
    def apply(self, frame: Frame) -> Frame:
        return frame.add(Pass("compute", _BUSY))


def timestamp_selftest() -> pd.DataFrame:
    """Makes each kind of pass take nearly all of a frame, and compares the two clocks."""
    # Something is drawn first: on some drivers, that is what puts a compute pass's stamp wrong.
    with Renderer(_sheets(1), [_BusyPass()]) as compute, Renderer(_sheets(_LAYERS)) as render:
        rows = [_timed(compute, "compute"), _timed(render, "forward")]
    table = pd.DataFrame(rows, columns=["pass_name", "gpu_ms", "wall_ms"])
    return table.assign(agrees=(table["gpu_ms"] / table["wall_ms"]).between(*_AGREEMENT))


def _sheets(count: int) -> Scene:
    material = gfx.MeshBasicMaterial(color="#48c", opacity=0.1, alpha_mode="blend")
    camera = gfx.OrthographicCamera(1, 1, depth_range=(-1, 1))
    return Scene(gfx.InstancedMesh(gfx.plane_geometry(2, 2), material, count), camera)


def _timed(renderer: Renderer, name: str) -> tuple[str, float, float]:
    def frames() -> list[tuple[float, float]]:
        times = []
        for _ in range(3):
            row = renderer.draw()
            gpu_ms = next(each["gpu_ms"] for each in renderer.passes if each["pass_name"] == name)
            times.append((row["wall_ms"] - row["sync_ms"], gpu_ms))
        return times

    for side in (8 << step for step in range(10)):
        renderer.size = side, side
        wall_ms, gpu_ms = min(frames())
        # Other processes add to the wall time, so a pass that seems short of it gets more work.
        if wall_ms >= (_LONG_ENOUGH_MS if gpu_ms >= _AGREEMENT[0] * wall_ms else _LONGEST_MS):
            break
    return name, gpu_ms, wall_ms
