"""The sources of a rate image: for each, its WGSL, what that binds, and its constants."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._errors import LimitError
from ...graph import Frame, previous
from .masks import Mask
from .rates import MAX_MASK_COLORS, Rate, Rgb, packed
from .shaders import files

_MOTION_INTERVAL = 1 / 60  # which read_motion covers
_STILL = 1 / 64  # pixels a frame; rounding gives what stands still a little motion


@dataclass(frozen=True)
class Source:
    wgsl: Mapping[str, Any]
    bind: Mapping[str, Any]
    constants: Mapping[str, bool] = field(default_factory=dict)


def uniform_source(rate: str) -> Source:
    return Source(files("uniform"), {"rate_code": packed(rate)})


def motion_source(frame: Frame, passes: Sequence[str], half: float, quarter: float) -> Source:
    pixels = np.multiply((half, quarter), frame.size[1] * _MOTION_INTERVAL)
    # Any other pass shades the sky itself, which stands still.
    fog = frame.options["fog"] if list(passes) == ["volumetrics"] else None
    settings = {
        "thresholds": np.maximum(pixels, _STILL),
        "fog_distance": fog.distance if fog else 0,
    }
    return Source(files("motion"), {"rate_motion_settings": settings})


def content_source(frame: Frame, tolerance: float, *, lit: bool) -> Source:
    if not frame.producers("depth"):  # Nothing is known of a Shadertoy before it is shaded.
        return Source(
            files("content"), {"rate_tolerance": tolerance, "rate_color": previous("color")}
        )
    bind = {"rate_tolerance": tolerance, "rate_color": "color" if lit else "emissive"}
    plain = frame.options["background"] == "gradient"
    return Source(files("content"), bind, {"RATE_LIT": lit, "RATE_PLAIN_BACKDROP": plain})


def foveated_source(center: tuple[float, float], radius: float) -> Source:
    return Source(
        files("foveated"), {"rate_rings": {"center": center, "radii": (radius, 2 * radius)}}
    )


def image_source(frame: Frame, mask: Mask, table: list[tuple[Rgb, Rate]]) -> Source:
    if max(mask.size) > frame.limits.texture_side:
        raise LimitError(
            f"the {mask!r} is larger than this device's limit of "
            f"{frame.limits.texture_side:,} pixels a side"
        )
    return Source(files("mask", "image_mask"), _lookup(table) | {"mask_texture": mask.texture})


def defines_mask(text: str) -> bool:
    return bool(re.search(r"\bfn\s+mask\b", text))


def wgsl_source(wgsl: str, table: list[tuple[Rgb, Rate]]) -> Source:
    return Source({**files("mask"), "the mask": wgsl}, _lookup(table))


def _lookup(table: list[tuple[Rgb, Rate]]) -> dict[str, Any]:
    rows = np.zeros((MAX_MASK_COLORS, 4))
    rows[: len(table)] = [(*rgb, packed(rate)) for rgb, rate in table]
    return {"rate_colors": {"count": len(table), "rows": rows}}
