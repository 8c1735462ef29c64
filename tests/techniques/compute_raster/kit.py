"""Scenes whose pixels name their triangles, and a comparison with the hardware's picture."""

import numpy as np
import pygfx as gfx

import gpuexp as gx
from gpuexp._engine.pixels.color import to_linear
from tests.reference import image_error

SIDE = 64
HARDWARE, COMPUTE = gx.VisibilityBuffer(), gx.ComputeRaster()


def soup(corners, numbers=None, side="both"):
    """The geometry and the material of triangles that each have their number as their colour."""
    corners = np.float32(corners).reshape(-1, 3, 3)
    numbers = np.arange(len(corners)) if numbers is None else numbers
    digits = ((np.asarray(numbers)[:, None] + 1) >> [0, 6, 12]) & 63
    geometry = gfx.Geometry(
        positions=corners.reshape(-1, 3),
        indices=np.arange(3 * len(corners), dtype="u4").reshape(-1, 3),
        colors=np.float32(to_linear(digits.repeat(3, axis=0) * 4 / 255)),
    )
    return geometry, gfx.MeshBasicMaterial(color_mode="vertex", side=side, alpha_mode="solid")


def numbers_in(image):
    """The number of the triangle of a `soup` at each pixel, or -1."""
    return ((image[..., :3].astype(int) + 2) // 4) @ [1, 64, 4096] - 1


def head_on(*things, **options):
    """A unit is a pixel of a picture of `SIDE` a side, whose middle is the origin."""
    camera = gfx.OrthographicCamera(SIDE, SIDE, depth_range=(-128, 128))
    return gx.Scene(gfx.Scene().add(*things), camera, **options)


def in_perspective(*things, **options):
    camera = gfx.PerspectiveCamera(90, depth_range=(0.5, 500))
    return gx.Scene(gfx.Scene().add(*things), camera, **options)


def grid(xs, ys):
    """Two triangles for each cell, as triangle x corner x axis. The diagonals alternate."""
    points = np.stack([*np.meshgrid(xs, ys), np.zeros((len(ys), len(xs)))], axis=-1)
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    odd = (np.indices(a.shape[:2]).sum(axis=0) % 2 == 1)[..., None, None]
    halves = np.where(odd, np.stack([a, b, c, a, c, d], 2), np.stack([a, b, d, b, c, d], 2))
    return halves.reshape(-1, 3, 3)


def drawn(scene, techniques, size=(SIDE, SIDE), time=0.0, reads=()):
    """The second of two frames, so that what the first has left for culling is used."""
    with gx.Renderer(scene, techniques, size=size) as renderer:
        renderer.draw(time)
        found = renderer.draw(time) | {name: renderer.read(name) for name in reads}
        draws = {each["pass_name"] for each in renderer.passes if each["draws"]}
        notes = [each for each in renderer.frame.notes if "ComputeRaster" in each]
        return found | {"image": renderer.image(), "hardware": draws, "notes": notes}


def computed(scene, others=(), **options):
    """Draw with `ComputeRaster`, and make sure that the hardware had no part in the G-buffer."""
    found = drawn(scene, [*others, COMPUTE], **options)
    assert not found["notes"] and not found["hardware"] & {"gbuffer", "shadows"}
    return found


def assert_alike(expected, found):
    assert len(np.unique(expected["image"].view("u4"))) > 20, "a blank picture proves nothing"
    assert image_error(expected["image"], found["image"]).flip <= 0.002
