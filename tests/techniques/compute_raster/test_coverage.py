"""Which triangle each pixel shows."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp.techniques._compute_raster import meshes
from tests.techniques.compute_raster.kit import (
    COMPUTE,
    HARDWARE,
    SIDE,
    computed,
    drawn,
    grid,
    head_on,
    in_perspective,
    numbers_in,
    soup,
)

RANDOM = np.random.default_rng(0)
FAR = np.array([-3e6, 3e6])


def fan(center, radius, blades):
    turns = np.append(np.linspace(0, 2 * np.pi, blades, endpoint=False), 0)
    rim = center + radius * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    return np.stack([np.broadcast_to(center, (blades, 3)), rim[:-1], rim[1:]], axis=1)


def thin_lines():
    return np.sort([-40, 40, *np.add.outer(range(-30, 30, 7), [0.5, 0.5001, 0.51, 0.6]).flat])


SHEETS = {
    "corners on every centre": grid(*[np.arange(-33.5, 34)] * 2),
    "large cells through centres": grid(*[np.arange(-47.5, 49, 24)] * 2),
    "smaller than pixels": grid(*[np.linspace(-33, 33, 150)] * 2),
    "slivers": grid(thin_lines(), thin_lines()),
    "a fan about a centre": fan(np.array([0.5, -2.5, 0]), 70, 720),
    "a fan that needs clipping": fan(np.array([0.5, -2.5, 0]), 1e5, 97),
    "two that fill it": grid(FAR, FAR),
}


def shown(scene, others=(), **options):
    return numbers_in(computed(scene, others, **options)["image"])


@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_has_no_hole_and_covers_no_pixel_twice(name):
    """Of two triangles at one depth the first shows, so turning the order round would tell."""
    corners, numbers = SHEETS[name], np.arange(len(SHEETS[name]))
    forward, backward = (
        shown(head_on(gfx.Mesh(*soup(corners[::step], numbers[::step])))) for step in (1, -1)
    )
    assert forward.min() >= 0
    assert np.array_equal(forward, backward)
    hardware = numbers_in(drawn(head_on(gfx.Mesh(*soup(corners))), [HARDWARE])["image"])
    # Each clips in its own way, which moves a long edge a little.
    assert (forward != hardware).mean() <= (0.02 if np.abs(corners).max() > 50 else 0)


@pytest.mark.parametrize("side", ["front", "back", "both"])
def test_mirrored_instances_and_meshes_show_the_side_that_the_hardware_does(side):
    geometry, material = soup(grid(*[np.arange(0.5, 30, 2)] * 2), side=side)
    mirrored = gfx.Mesh(geometry, material)
    mirrored.local.scale_y = -1
    matrices = [np.diag(each) for each in ([1, 1, 1, 1], [-1, 1, 1, 1], [-1, -1, -1, 1])]
    scene = head_on(gx.Instances(geometry, material, matrices), mirrored)
    expected = numbers_in(drawn(scene, [HARDWARE])["image"])
    assert side == "back" or (expected >= 0).sum() >= 2 * 28 * 28
    assert np.array_equal(shown(scene), expected)
    assert np.array_equal(shown(scene, [gx.Culling()]), expected)


def tunnel():
    """Four walls that start behind the eye, and an end that reaches far off the screen."""
    wall = grid(np.array([-1, 0.13, 1]), np.array([-5000, -0.7, 0.4, 3, 60]))
    across, along, one = wall[..., 0], -wall[..., 1], np.ones(wall.shape[:2])
    pairs = (across, one), (across, -one), (one, across), (-one, across)
    walls = [np.stack([x, y, along], axis=-1) for x, y in pairs]
    return np.vstack([*walls, grid(FAR, FAR) - [0, 0, 50]])


def test_triangles_that_cross_the_near_plane_or_reach_far_off_screen():
    scene = in_perspective(gfx.Mesh(*soup(tunnel())))
    options = {"size": (201, 99), "reads": ["depth"]}
    expected, found = drawn(scene, [HARDWARE], **options), computed(scene, **options)
    numbers = numbers_in(found["image"])
    assert numbers.min() >= 0 and len(np.unique(numbers)) > 20
    assert (numbers != numbers_in(expected["image"])).mean() < 0.002
    np.testing.assert_allclose(found["depth"], expected["depth"], rtol=2e-3)


def test_the_near_and_the_far_plane_cut_a_triangle_where_the_hardware_does():
    scene = head_on(gfx.Mesh(*soup([(-30, -30, 400), (30, -20, 400), (3, 31, -400)])))
    numbers = shown(scene)
    assert 300 < (numbers == 0).sum() < 700  # of 1,700
    assert (numbers != numbers_in(drawn(scene, [HARDWARE])["image"])).sum() <= 2


@pytest.mark.filterwarnings("ignore")
def test_a_corner_that_is_no_number_spoils_only_its_own_triangle():
    corners = SHEETS["corners on every centre"]
    spoiled = np.repeat([[(-9, -9, 1), (9, -9, 1), (0, 9, 1)]], 2, axis=0).astype(float)
    spoiled[:, 0, 0] = np.nan, np.inf
    expected = shown(head_on(gfx.Mesh(*soup(corners))))
    scene = head_on(gfx.Mesh(*soup([*corners, *spoiled])))
    assert np.array_equal(shown(scene, [gx.Culling()]), expected)


def test_of_equal_depths_the_first_shows_in_every_frame():
    corners = grid(*[np.linspace(-40, 40, 12)] * 2)
    corners[..., 2] = 0.3 * corners[..., 0] + 0.1 * corners[..., 1]
    geometry, material = soup([*corners] * 3)
    later = soup(corners, np.full(len(corners), 9999))[0]
    scene = head_on(gx.Instances(geometry, material, [np.eye(4)] * 3), gfx.Mesh(later, material))
    expected = shown(head_on(gfx.Mesh(*soup(corners))))
    with gx.Renderer(scene, [gx.Culling(), COMPUTE], size=(SIDE, SIDE)) as renderer:
        for _ in range(4):
            renderer.draw()
            assert np.array_equal(numbers_in(renderer.image()), expected)


def test_more_triangles_than_32_bits_can_name():
    """Of 70,000 instances of 131,072 triangles, only the first and the last two are in view."""
    geometry, material = soup(grid(*[np.linspace(-15, 15, 257)] * 2))
    matrices = np.tile(np.eye(4), (70_000, 1, 1))
    matrices[:, 0, 3] = 1000
    matrices[[0, -2, -1], :2, 3] = (-16, -16), (16, -16), (16, 16)
    few = drawn(head_on(gx.Instances(geometry, material, matrices[[0, -2, -1]])), [HARDWARE])
    scene = head_on(gx.Instances(geometry, material, matrices))
    numbers = shown(scene, [gx.Culling()])
    assert (numbers >= 0).sum() == 3 * 30 * 30
    assert np.array_equal(numbers, numbers_in(few["image"]))


@pytest.mark.parametrize("queue", ["MAX_RECORDS", "MAX_JOBS"])
def test_a_full_queue_drops_nothing(queue, monkeypatch):
    corners = RANDOM.uniform(-40, 40, (60, 3, 3))
    scene, options = head_on(gfx.Mesh(*soup(corners))), {"size": (300, 300), "reads": ["depth"]}
    roomy = computed(scene, **options)
    monkeypatch.setattr(meshes, queue, 5)
    full = computed(scene, **options)
    assert len(np.unique(numbers_in(roomy["image"]))) > 30
    assert all(np.array_equal(roomy[name], full[name]) for name in ("image", "depth"))
