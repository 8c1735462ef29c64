"""`TemporalAA`: the passes that gather jittered frames into one picture."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..._errors import check_number
from ...graph import Compute, Frame, Texture, previous

_WGSL = Path(__file__).parent / "wgsl"
_SCALES = (0.25, 1.0)
_HISTORY = 16  # frames of warm-up; what came before them has little weight left
_PHASES = 16  # offsets in each pixel of the picture
_SHARPNESS = 2.0  # mip levels finer than the picture's pixels take, as 4x4 samples in each allow
# From this scale up, the history has 2x2 texels a pixel. Resampling in every frame would blur one
# that is no finer than the samples.
_FINE_FROM = 0.7


@dataclass(frozen=True)
class TemporalAA:
    """Anti-aliases by moving the samples in each frame, and averaging along motion vectors.

    Args:
        scale: The share of the picture's width and height at which the scene is drawn, from 0.25 to
            1. The detail between its pixels comes from earlier frames.

    Example:
        arms = {"baseline": [], "upscaled": [gx.TemporalAA(0.5)]}
        gx.compare(scene, arms, reference=[gx.Supersample(4)])
    """

    scale: float = field(default=1.0, metadata={"range": _SCALES})

    def __post_init__(self) -> None:
        check_number("scale", self.scale, *_SCALES)

    def apply(self, frame: Frame) -> Frame:
        if not frame.producers("depth"):
            return frame.note("TemporalAA does not apply: the scene has no 3D view.")
        blended = Texture("temporal_aa/blended", np.zeros((1, 1), "f4"))
        if frame.producers("blended"):  # They write no motion.
            blended = _texture("blended", "r32float")
            frame = _with_blended_mask(frame, blended)
        return frame.with_history(_HISTORY).with_sampling(
            _resolve(frame, blended, self.scale),
            scale=self.scale,
            jitter=_halton(math.ceil(_PHASES / self.scale**2)),
            mip_bias=math.log2(self.scale) - _SHARPNESS,
        )


def _with_blended_mask(frame: Frame, blended: Texture) -> Frame:
    """Finds what blended meshes change. Drawing them again would cost far more than two kernels."""
    opaque = _texture("opaque")
    copy = _kernel("opaque", opaque=opaque)
    subtract = _kernel("blended", opaque=opaque, blended=blended)
    return frame.add(copy, before="blended").add(subtract, after="blended")


def _resolve(frame: Frame, blended: Texture, scale: float) -> list[Compute]:
    width, height = frame.picture_size
    is_fine = scale >= _FINE_FROM and 2 * max(width, height) <= frame.limits.texture_side
    history = _texture("history", size=(2 * width, 2 * height) if is_fine else (width, height))
    surfaces, flow = _texture("surfaces", "rgba32uint"), _texture("flow")
    samples = {name: _texture(name) for name in ("samples", "residuals")}
    verdict = {name: _texture(name) for name in ("state", "drift", "lowest", "highest")}
    remembered = {
        f"last_{each}": previous(verdict[each]) for each in ("state", "lowest", "highest")
    }
    past = {"last_history": previous(history)}
    found = {"last_surfaces": previous(surfaces), "surfaces": surfaces, "flow": flow}
    return [
        _kernel("reproject", blended=blended, **past, **found, **samples),
        _kernel("rectify", flow=flow, **remembered, **samples, **verdict),
        _kernel("accumulate", history=history, **past, **samples, **verdict),
        _kernel(
            "present", history=history, color=Texture("color", size=(width, height), clear=False)
        ),
    ]


def _texture(
    name: str, format: str = "rgba16float", size: tuple[int, int] | None = None
) -> Texture:
    return Texture(f"temporal_aa/{name}", format=format, size=size, clear=False)


def _kernel(name: str, **bind: object) -> Compute:
    files = [_WGSL / f"{each}.wgsl" for each in ("displayed", "filters", name)]
    return Compute(f"temporal_aa/{name}", files, bind=bind)


def _halton(count: int) -> NDArray[np.float64]:
    """Points of the Halton (2, 3) sequence, moved so that their mean is the pixel's centre."""
    bases, places = np.array([2, 3]), np.arange(count.bit_length())[:, None, None]
    digits = np.arange(1, count + 1)[:, None] // bases**places % bases
    points: NDArray[np.float64] = (digits / bases ** (places + 1)).sum(axis=0)
    points -= points.mean(axis=0)
    return points
