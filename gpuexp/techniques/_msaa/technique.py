"""`Msaa`: forward shading into multisampled targets, and the passes that resolve them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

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
        samples: How many each pixel has: 2, 4 or 8. Every adapter supports 4.

    Example:
        gx.compare(scene, {"plain": [], "msaa": [gx.Msaa()]}, reference=[gx.Supersample(4)])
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
        resolves: dict[str, Any] = {
            "color": self._resolve_color,
            "glow": self._mean("glow", "resolve/glow"),
            "depth": self._farthest("depth", depth="depth", depth_test="always"),
            "motion": self._farthest("motion", targets="motion"),
        }
        return frame.with_multisampling(self.samples, resolves, until=glass[0] if glass else None)

    def _resolve_color(self, so_far: Frame) -> Compute:
        fog = so_far.options["fog"]
        if not fog or "fog" not in so_far.resources:
            return self._mean("color", "resolve")
        return self._mean(
            "color",
            "resolve/fog",
            _WGSL / "fog.wgsl",
            depths="depth/samples",
            marched="fog",
            medium={"density": fog.density, "distance": fog.distance},
            resolved_fog=Texture("fog", clear=False),
        )

    def _mean(self, texture: str, name: str, *more: Path, **bind: object) -> Compute:
        return Compute(
            name,
            [_WGSL / "color.wgsl", *more],
            entry=name.replace("/", "_"),
            bind={"samples": f"{texture}/samples", "color": Texture(texture, clear=False), **bind},
            constants={"SAMPLES": int(self.samples)},
        )

    def _farthest(self, name: str, **targets: Any) -> Raster:
        return Raster(
            f"resolve/{name}",
            _WGSL / "farthest.wgsl",
            entry=f"resolve_{name}",
            vertices=3,
            bind={"depths": "depth/samples", "motions": "motion/samples"},
            constants={"SAMPLES": int(self.samples)},
            **targets,
        )
