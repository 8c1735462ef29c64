"""Clusters are made once, and must not outlive the arrays that they bound."""

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests.support import share_differing
from tests.techniques.compute_raster.kit import COMPUTE, head_on, in_perspective
from tests.techniques.compute_raster.test_clusters import SIZE, ball, cloud


def rewriting(buffer, change):
    def edit():
        buffer.data[:] = change(buffer.data.copy())
        buffer.update_full()

    return edit


def setting(owner, name, value):
    return lambda: setattr(owner, name, value)


def assert_follows(scene, edits):
    with (
        gx.Renderer(scene, [gx.Culling(), COMPUTE], size=SIZE) as compute,
        gx.Renderer(scene, size=SIZE) as hardware,
    ):
        before = np.zeros((*SIZE, 4), np.uint8)
        for number, edit in enumerate([lambda: None, *edits]):
            edit()
            compute.draw()
            hardware.draw()
            assert not any(each["draws"] for each in compute.passes)
            expected = hardware.image()
            assert share_differing(before, expected) > 0.02, number
            assert share_differing(expected, compute.image()) < 0.002, number
            before = expected


def test_a_mesh_is_edited_between_frames():
    mesh = ball("front")
    positions, indices = mesh.geometry.positions, mesh.geometry.indices
    edits = [
        rewriting(positions, lambda old: 0.3 - old[:, [1, 2, 0]]),
        rewriting(positions, lambda old: -old),
        rewriting(indices, lambda old: old[:, ::-1]),
        setting(indices, "draw_range", (3000, 9000)),
        setting(mesh, "visible", False),
    ]
    assert_follows(in_perspective(mesh), edits)


def test_a_cloud_is_edited_between_frames():
    """A point far to the side grows until it reaches into the picture."""
    dots = cloud(5000, (100, 100, 10))
    positions, sizes = dots.geometry.positions, dots.geometry.sizes
    is_aside = np.arange(5000) == np.abs(positions.data[:, :2] - (70, 0)).sum(axis=1).argmin()
    edits = [
        rewriting(sizes, lambda old: np.where(is_aside, 130, old)),
        rewriting(positions, lambda old: old[::-1]),
        rewriting(positions, lambda old: 0.3 * old),
        setting(positions, "draw_range", (100, 300)),
        setting(dots.geometry, "positions", gfx.Buffer(-positions.data)),
    ]
    assert_follows(head_on(dots), edits)
