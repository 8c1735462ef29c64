"""`Supersample`: a grid of samples in each pixel, as a reference for anti-aliasing."""

import math
from dataclasses import dataclass, field

from ..._errors import check_count
from ...graph import Compute, Frame, Texture, previous

_ACCUMULATE = """
@group(0) @binding(0) var sample: texture_2d<f32>;
@group(0) @binding(1) var so_far: texture_2d<f32>;
@group(0) @binding(2) var total: texture_storage_2d<rgba32float, write>;
@group(0) @binding(3) var color: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(color)) {
        return;
    }
    // As a display shows it: one sample far beyond white would otherwise fill its whole pixel.
    var sum = saturate(textureLoad(sample, thread.xy, 0));
    if frame.repeat > 0u {
        sum += textureLoad(so_far, thread.xy, 0);
    }
    textureStore(total, thread.xy, sum);
    textureStore(color, thread.xy, sum / f32(frame.repeat + 1u));
}
"""


@dataclass(frozen=True)
class Supersample:
    """Averages `factor` x `factor` samples in each pixel, with textures as sharp as that allows.

    It draws one frame for each sample, so it needs little more memory than the baseline.

    Args:
        factor: The number of samples along each axis, from 1 to 16.

    Example:
        gx.compare(scene, {"plain": [], "taa": [gx.TemporalAA()]}, reference=[gx.Supersample(4)])
    """

    factor: int = field(default=2, metadata={"range": (1, 8)})

    def __post_init__(self) -> None:
        check_count("factor", self.factor, 1, 16)

    def apply(self, frame: Frame) -> Frame:
        if not frame.producers("depth"):
            return frame.note("Supersample does not apply: the scene has no 3D view.")
        offsets = [(step + 0.5) / self.factor - 0.5 for step in range(self.factor)]
        total = Texture("supersample/total", format="rgba32float", clear=False)
        color = Texture("color", clear=False)
        bind = {"sample": "color", "so_far": previous(total), "total": total, "color": color}
        return frame.with_sampling(
            [Compute("supersample", _ACCUMULATE, bind=bind)],
            jitter=[(x, y) for y in offsets for x in offsets],
            mip_bias=-math.log2(self.factor),
            repeats=self.factor**2,
        )
