"""Rippled sheets of triangles of one size: the scene for measuring the cost of rasterising."""

import numpy as np
import pygfx as gfx

from ..._engine.scene.instances import Instances
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError, check_count, check_number

_ASPECT, _FIELD_OF_VIEW, _DISTANCE = 16 / 9, 40.0, 4.0
_MAX_TRIANGLES = 40_000_000  # of one sheet


def triangles(pixels: float = 16, *, layers: int = 4, height: int = 1080) -> Scene:
    """Sheets that each fill a 16:9 picture with triangles of one size.

    The sheets are drawn from front to back, which suits the hardware's early depth test.

    Args:
        pixels: The area of a triangle. It is rounded so that whole rows of them fill the picture.
        layers: The number of sheets.
        height: That of the picture, in pixels, in which the triangles have that area.

    Example:
        arms = {"hardware": [gx.VisibilityBuffer()], "compute": [gx.ComputeRaster()]}
        gx.sweep(gx.scenes.triangles, arms, over={"pixels": [1, 16, 256]}, size=(1920, 1080))
    """
    pixels = check_number("pixels", pixels, 1e-3, 1e9)
    layers, height = check_count("layers", layers, 1, 10_000), check_count("height", height, 1)
    rows = max(round(height / (2 * pixels) ** 0.5), 1)
    columns = max(round(_ASPECT * height**2 / (2 * pixels * rows)), 1)
    if 2 * rows * columns > _MAX_TRIANGLES:
        raise ArgumentError(
            f"a sheet would have {2 * rows * columns:,} triangles, and can have at most "
            f"{_MAX_TRIANGLES:,}; raise pixels, or lower height"
        )
    # Scaled about the eye, each sheet covers the same pixels as the first.
    matrices = [np.diag([scale, scale, scale, 1]) for scale in np.linspace(1, 2, layers)]
    material = gfx.MeshStandardMaterial(color="#c9a27c", roughness=0.5, flat_shading=True)
    sun = gfx.DirectionalLight("#fff", 2.5)
    sun.local.position = -3, 2, 2
    camera = gfx.PerspectiveCamera(_FIELD_OF_VIEW, _ASPECT, depth_range=(0.1, 100))
    camera.show_pos((0, 0, -_DISTANCE))
    sheets = Instances(_sheet(rows, columns), material, matrices, name="sheets")
    scene = Scene(gfx.Scene().add(sheets, sun, gfx.AmbientLight("#a0bef0", 0.5)), camera)
    scene.name = "triangles"
    return scene


def _sheet(rows: int, columns: int) -> gfx.Geometry:
    """Each vertex moves only along its line of sight, so the ripples change no triangle's area."""
    y, x = np.meshgrid(np.linspace(-1, 1, rows + 1), np.linspace(-1, 1, columns + 1), indexing="ij")
    x *= _ASPECT
    ripples = np.sin(9 * np.hypot(x + 0.6, y - 0.2)) + np.sin(5 * np.hypot(x - 1, y + 0.5))
    # pygfx's field of view is that of the mean of the picture's width and height.
    reach = np.tan(np.radians(_FIELD_OF_VIEW / 2)) * 2 / (1 + _ASPECT)
    rays = np.stack([reach * x, reach * y, -np.ones_like(x)], axis=-1)
    positions = (rays * (_DISTANCE + 0.07 * ripples[..., None])).reshape(-1, 3).astype(np.float32)
    width = columns + 1
    corners = (np.arange(rows)[:, None] * width + np.arange(columns)).reshape(-1, 1)
    indices = (corners + np.array([0, 1, width, 1, width + 1, width])).astype(np.uint32)
    normals = np.tile(np.array([0, 0, 1], np.float32), (len(positions), 1))
    return gfx.Geometry(positions=positions, normals=normals, indices=indices.reshape(-1, 3))
