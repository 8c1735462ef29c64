import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._data.flip import flip_map
from tests import stage
from tests.engine.graph.kit import two_boxes
from tests.techniques.forward.kit import SIZE, curiosities, street


def slanted(material, **options):
    """A turned square before a blue sky."""
    square = stage.sheet(material, scale=2, turn=(0, 0, 0.2))
    sky = gfx.Background.from_color("#00f")
    return stage.staged(square, sky, lights=[], eye=(0, 0, 5), **options)


@pytest.mark.parametrize("make", [street, curiosities])
def test_it_is_nearer_to_the_reference_than_no_anti_aliasing(make):
    scene = make()
    reference, plain, smooth = (
        gx.render(scene, techniques, size=SIZE, time=1.0)
        for techniques in ([gx.Supersample(4)], [], [gx.Msaa()])
    )
    assert flip_map(reference, smooth).mean() < 0.85 * flip_map(reference, plain).mean()


@pytest.mark.parametrize("intensity", [1, 500])
def test_an_edge_mixes_the_mesh_with_the_sky_by_coverage_however_bright(intensity):
    lamp = gfx.MeshStandardMaterial(color="#000", emissive="#f00", emissive_intensity=intensity)
    with gx.Renderer(slanted(lamp), [gx.Msaa()], size=SIZE) as renderer:
        renderer.draw()
        red, _, blue, alpha = np.moveaxis(renderer.read("color"), -1, 0)
    assert set(np.unique(blue)) == {0, 0.25, 0.5, 0.75, 1} and (alpha == 1).all()
    assert np.array_equal(red, np.where(blue > 0, 1 - blue, intensity))


def test_the_edges_of_a_blended_mesh_are_smooth_too():
    veil = gfx.MeshBasicMaterial(color="#f00", opacity=0.5, alpha_mode="blend")
    with gx.Renderer(slanted(veil), [gx.Msaa()], size=SIZE) as renderer:
        renderer.draw()
        assert np.unique(renderer.read("color")[..., 0]).tolist() == [0, 0.125, 0.25, 0.375, 0.5]


def test_later_passes_get_the_farthest_depth():
    shown = "fn shade(pixel: Pixel) -> vec4f { return vec4f(read_depth(pixel.uv)); }"
    techniques = [gx.Msaa(), gx.Pass("keep", shown, writes="distance")]
    techniques += [gx.Pass("use", shown.replace("read_depth", "read_distance"), writes="image")]
    with gx.Renderer(slanted(gfx.MeshBasicMaterial(color="#f00")), techniques, size=SIZE) as r:
        r.draw()
        distance, is_covered = r.read("distance")[..., 0], r.read("color")[..., 2] == 0
    assert np.allclose(distance, np.where(is_covered, 5, 500), rtol=0.01)


def test_only_what_is_read_is_resolved():
    def passes(**options):
        return list(stage.drawn(two_boxes(**options), [gx.Forward(), gx.Msaa()], (8, 8))[1])

    assert passes() == ["opaque", "background", "resolve", "output"]
    assert {"resolve/depth", "resolve/motion"} < {*passes(motion_blur=1)}


def test_with_temporal_anti_aliasing_in_either_order():
    scene, both = street(), [gx.Msaa(), gx.TemporalAA()]
    scene.animate = None
    reference, plain, first, second = (
        gx.render(scene, techniques, size=SIZE, time=1.0)
        for techniques in ([gx.Supersample(4)], [], both, both[::-1])
    )
    assert np.array_equal(first, second)
    assert flip_map(reference, first).mean() < 0.8 * flip_map(reference, plain).mean()


@pytest.mark.parametrize("samples", [0, 1, 3, "4", True])
def test_other_counts_are_refused(samples):
    with pytest.raises(gx.Error, match="samples"):
        gx.Msaa(samples)
