"""A shadow map that goes along with the camera."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.scene.views import looking
from ._shapes import Floats


def shadow_follower(
    sun: Any, toward_sun: Floats, span: Floats, size: int, depths: tuple[float, float]
) -> Callable[[Floats], None]:
    """The function that centres a light's map, of `size` texels across `span`, on a point.

    `depths` are how far the map reaches toward the sun from that point, and away from it.
    """
    view = sun.shadow.camera
    view.width, view.height = span
    view.depth_range = (1, sum(depths))
    axes, texel = looking((0, 0, 0), -toward_sun)[:3, :3], span / size

    def aim(point: Floats) -> None:
        seen = point @ axes
        seen[:2] = np.rint(seen[:2] / texel) * texel  # whole texels, or shadows would shimmer
        sun.target.local.position = axes @ seen
        sun.local.position = axes @ seen + depths[0] * toward_sun

    return aim
