"""Flat scenes in which a unit is a pixel, and ways to read numbers back from a frame."""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests.stage import sheet

RATES = ("1x1", "1x2", "2x1", "2x2", "1x4", "4x1", "2x4", "4x2", "4x4")
SIDES = np.array([[int(side) for side in rate.split("x")] for rate in RATES])
COLORS = np.uint8(
    [
        (255, 0, 0),
        (255, 255, 0),
        (255, 128, 0),
        (0, 255, 0),
        (255, 0, 255),
        (255, 255, 255),
        (0, 255, 255),
        (128, 0, 255),
        (0, 0, 255),
    ]
)

_AS_BYTES = """
fn shade(pixel: Pixel) -> vec4f {
    let encoded = round(vec3f(%s)) / 255.0;
    let curve = pow((encoded + 0.055) / 1.055, vec3f(2.4));
    return vec4f(select(curve, encoded / 12.92, encoded <= vec3f(0.04045)), 1.0);
}"""


@dataclass(frozen=True)
class Adding:
    new: gx.Pass

    def apply(self, frame):
        return frame.add(self.new)


def showing(value, *reads):
    """A technique that makes the picture's three channels `value`, from 0 to 255."""
    return Adding(gx.Pass("show", _AS_BYTES % value, reads=reads))


def patch(x, y, width, height, *, away=10, name="", **material):
    """An unlit rectangle, in pixels from the top left corner."""
    centre = x + width / 2, -y - height / 2, -away
    return sheet(gfx.MeshBasicMaterial(**material), centre, scale=(width, height, 1), name=name)


def flat(size, *objects, **options):
    camera = gfx.OrthographicCamera(*size, depth_range=(0, 100))
    camera.local.position = size[0] / 2, -size[1] / 2, 0
    return gx.Scene(gfx.Scene().add(*objects), camera, **options)


def sliding(size, *objects, by, **options):
    """A flat scene whose first object moves `by` pixels a frame, right and down."""
    start = objects[0].local.position.copy()

    def animate(time):
        objects[0].local.position = start + np.array([by[0], -by[1], 0]) * 60 * time

    return flat(size, *objects, animate=animate, **options)


SHOW_RATES = showing("vec2f(read_shading_rate(pixel.uv)), 0.0", "shading_rate")


def rates(scene, technique, size, time=0.0):
    """The width and the height of the blocks at each pixel."""
    return gx.render(scene, [technique, SHOW_RATES], size=size, time=time)[..., :2]


def spread(tiles, size, side=8):
    """A value for each tile into one for each pixel."""
    return tiles.repeat(side, 0).repeat(side, 1)[: size[1], : size[0]]


def drawn(scene, techniques, size, time=0.0):
    """The picture, and the row of each pass."""
    with gx.Renderer(scene, techniques, size=size) as renderer:
        renderer.draw(time)
        return renderer.image().astype(int), {row["pass_name"]: row for row in renderer.passes}


def linear(image):
    encoded = image[..., :3] / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
