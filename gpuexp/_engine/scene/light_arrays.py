"""Many lights in one pygfx object: a point or spot light at each position of its geometry."""

from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError
from ..pixels.color import to_linear


def is_array(light: Any) -> bool:
    return isinstance(light, gfx.PointLight | gfx.SpotLight) and hasattr(
        light.geometry, "positions"
    )


class LightArray:
    """Its positions and normals are compared at every draw, so their edits need no marking."""

    def __init__(self, light: Any) -> None:
        self._light = light
        self._positions = self._rows("positions", (3,))
        self.count = len(self._positions)
        self.tints = np.ones((self.count, 3), np.float32)
        if hasattr(light.geometry, "colors"):
            colors = self._rows("colors", (3, 4))[:, :3]
            self.tints = to_linear(colors / 255 if colors.dtype == np.uint8 else colors)
        is_aimed = isinstance(light, gfx.SpotLight) and hasattr(light.geometry, "normals")
        self._normals = self._rows("normals", (3,)) if is_aimed else None
        self._seen: tuple[bytes, ...] = ()

    def _rows(self, name: str, widths: tuple[int, ...]) -> NDArray[Any]:
        geometry = self._light.geometry
        data, count = getattr(geometry, name).data, geometry.positions.nitems
        if data is None or data.shape not in [(count, width) for width in widths]:
            shapes = " or ".join(f"{count} x {width}" for width in widths)
            raise ArgumentError(
                f"the {name} of a light's geometry must be an array of {shapes}; "
                f"got {None if data is None else data.shape}"
            )
        start, length = geometry.positions.draw_range
        rows: NDArray[Any] = data[start : start + length]
        return rows

    def poll(self) -> bool:
        """Whether its arrays have changed since the last call."""
        now = tuple(each.tobytes() for each in (self._positions, self._normals) if each is not None)
        has_changed, self._seen = now != self._seen, now
        return has_changed

    def posed(self) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        """Its positions in the world, and its directions if it has its own."""
        matrix = self._light.world.matrix
        positions = _turned(matrix, self._positions)
        positions += matrix[:3, 3:]
        return positions.T, None if self._normals is None else _turned(matrix, self._normals).T


def _turned(matrix: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.float64]:
    """As 3 x N, since NumPy is slow along an axis of three. `@` would wait for BLAS's threads."""
    return np.asarray(np.einsum("ij,jn->in", matrix[:3, :3], rows.T.astype(float, order="C")))
