"""What the card tests share: small pages, and pictures worked out with NumPy."""

import numpy as np

import gpuexp as gx

SIZE = (96, 64)
RATIOS = (1, 1.25, 2)
ATLAS, DEDUP, PACKED = gx.TaskAtlas(), gx.UniformDedup(), gx.UniformDedup(packed=True)

_SAMPLES = 8


def page(*cards, fill="#000"):
    return gx.Scene(gx.Card(fill=fill, children=cards))


def physical(ratio, size=SIZE):
    return round(size[0] * ratio), round(size[1] * ratio)


def picture(*cards, techniques=(), ratio=1, size=SIZE, time=0.0):
    """The cards on black, as RGB from 0 to 1. `size` is in logical pixels."""
    pixels = physical(ratio, size)
    image = gx.render(page(*cards), techniques, size=pixels, pixel_ratio=ratio, time=time)
    return image[..., :3] / 255


def expected(color_at, ratio=1, size=SIZE):
    """`color_at(x, y)`, of logical points, averaged over each physical pixel."""
    width, height = physical(ratio, size)
    y, x = (np.mgrid[: height * _SAMPLES, : width * _SAMPLES] + 0.5) / (_SAMPLES * ratio)
    fine = np.atleast_3d(color_at(x, y)).astype(np.float32)
    return fine.reshape(height, _SAMPLES, width, _SAMPLES, -1).mean(axis=(1, 3))


def in_box(x, y, box, radii=(0, 0, 0, 0)):
    """Radii run clockwise from the top left. Each is a number, or an ellipse's two."""
    left, top, width, height = box
    before_x, before_y, after_x, after_y = x - left, y - top, left + width - x, top + height - y
    inside = (before_x > 0) & (before_y > 0) & (after_x > 0) & (after_y > 0)
    corners = (before_x, before_y), (after_x, before_y), (after_x, after_y), (before_x, after_y)
    for (u, v), radius in zip(corners, radii, strict=True):
        across, down = np.broadcast_to(radius, 2)
        if across > 0 and down > 0:
            inside &= (u > across) | (v > down) | (np.hypot(1 - u / across, 1 - v / down) < 1)
    return inside


def unturned(x, y, centre, degrees):
    """Where a point was before a clockwise turn."""
    point = (x - centre[0] + 1j * (y - centre[1])) * np.exp(-1j * np.radians(degrees))
    return point.real + centre[0], point.imag + centre[1]


def assert_close(image, wanted, worst=0.12, mean=0.002):
    """The default allows for estimating an edge pixel's coverage from its distance."""
    error = np.abs(image - wanted)
    assert np.ptp(wanted) > 0.2, "the expected picture is blank"
    assert error.max() <= worst
    assert error.mean() <= mean


def assert_identical(image, other):
    assert image.shape == other.shape
    assert np.abs(image.astype(int) - other).max() <= 1
