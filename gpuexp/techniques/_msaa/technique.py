"""`Msaa`: forward shading into multisampled targets, and the passes that resolve them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..._errors import check_choice
from ...graph import Compute, Frame, Raster, Texture
from .._forward.technique import Forward

_WGSL = Path(__file__).parent / "wgsl"


@dataclass(frozen=True)
class Msaa:
    """Multisample anti-aliasing: tests coverage and depth at several points in each pixel.

    A triangle is still shaded once in a pixel, so it smooths the edges of geometry, but not those
    of textures, cut-outs, highlights or shadows. It implies `Forward`.

    Args:
        samples: In each pixel. Every adapter has 4; one that lacks 2 or 8 raises `gx.Error`.

    Example:
        >>> gx.compare(scene, {"plain": [], "msaa": [gx.Msaa()]}, reference=[gx.Supersample(4)])
    """

    samples: Literal[2, 4, 8] = 4

    def __post_init__(self) -> None:
        check_choice("samples", self.samples, (2, 4, 8))

    def apply(self, frame: Frame) -> Frame:
        if not frame.producers("opaque"):
            return frame.note("Msaa does not apply: the scene has no 3D view.")
        frame = Forward().apply(frame)
        # A transmissive surface is found, and refracts, pixel by pixel.
        if glass := frame.producers("transmissive"):
            frame = frame.note(
                "Msaa leaves the edges of blended and transmissive meshes as they are, "
                "since the scene has transmissive ones."
            )
        return frame.with_multisampling(
            self.samples, self._resolves(), until=glass[0] if glass else None
        )

    def _resolves(self) -> dict[str, Compute | Raster]:
        constants, farthest = {"SAMPLES": int(self.samples)}, _WGSL / "farthest.wgsl"
        color = Compute(
            "resolve",
            _WGSL / "color.wgsl",
            bind={"samples": "color/samples", "color": Texture("color", clear=False)},
            constants=constants,
        )
        depth = Raster(
            "resolve/depth",
            farthest,
            entry="resolve_depth",
            vertices=3,
            depth="depth",
            depth_test="always",
            bind={"depths": "depth/samples"},
            constants=constants,
        )
        motion = Raster(
            "resolve/motion",
            farthest,
            entry="resolve_motion",
            vertices=3,
            targets="motion",
            bind={"depths": "depth/samples", "motions": "motion/samples"},
            constants=constants,
        )
        return {"color": color, "depth": depth, "motion": motion}
