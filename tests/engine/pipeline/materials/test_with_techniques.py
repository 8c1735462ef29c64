"""Techniques keep the physical materials, and scenes without them pay nothing."""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.depth_prepass import DepthPrepass
from tests import stage
from tests.engine.pipeline.materials.kit import SIZE, physical, seen_head_on, showroom
from tests.support import share_differing

SAME_MATERIAL = "fn material(in: Fragment) -> Surface { return standard_material(in); }"
BY_PARTS = """
fn light(surface: Surface, position: vec3f) -> vec3f {
    var light = standard_light(surface, position);
    for (var index = 0u; index < light_count() && surface.model == MODEL_PBR; index++) {
        light -= reflected_light(lights[index], surface, position, toward_eye(position));
    }
    return light;
}"""


@dataclass(frozen=True)
class Hooked:
    def apply(self, frame):
        return frame.with_material(SAME_MATERIAL).with_light(BY_PARTS)


@pytest.fixture(scope="module")
def scene():
    return showroom()


@pytest.fixture(scope="module")
def baseline(scene):
    return stage.drawn(scene, size=SIZE)


@pytest.mark.parametrize("mode", ["material", "slots", "arrays"])
def test_batching_keeps_the_pixels(scene, baseline, mode):
    picture, draws, frame = stage.drawn(scene, [gx.Batching(mode)], SIZE)
    assert np.abs(picture.astype(int) - baseline[0]).max() <= 1 and not frame.notes
    if mode != "material":
        assert (baseline[1]["material_layers"], draws["material_layers"]) == (2, 1)
        assert (baseline[1]["forward"], draws["forward"]) == (4, 2)


@pytest.mark.parametrize(
    "techniques",
    [
        [gx.Culling(), DepthPrepass(), gx.Bundles(), gx.ShadowCache()],
        [gx.ClusteredLights()],
        [gx.VisibilityBuffer()],
    ],
    ids=lambda each: type(each[0]).__name__,
)
def test_lossless_techniques_keep_the_picture(scene, baseline, techniques):
    picture, _, frame = stage.drawn(scene, techniques, SIZE)
    # A visibility buffer's gradients are not quite a rasteriser's.
    most = 0.01 if isinstance(techniques[0], gx.VisibilityBuffer) else 0
    assert share_differing(baseline[0], picture) <= most and not frame.notes


def test_layers_cover_a_coarser_level_and_a_skin():
    """The base is black, so a pixel that its sheen missed would be too."""
    velvet = physical(color="#000", sheen=1, sheen_color="#fff")
    ball, bar = stage.ball(velvet, (-1, 0, 0)), stage.bending_bar(velvet, (1.5, 0, 0))[0]
    scene = stage.staged(ball, bar, lights=[gfx.AmbientLight("#fff", 3)])
    whole, coarse = (gx.render(scene, each, size=SIZE) for each in ([], [gx.Lod(4)]))
    assert (whole[..., 3] != coarse[..., 3]).any()
    assert (coarse[coarse[..., 3] > 0, 0] > 50).all()


def test_functions_see_the_layers(baseline):
    """Taking each light's reflection away again leaves what ambient light alone shows."""
    unlit = showroom()
    for light in unlit.root.iter(lambda each: isinstance(each, gfx.Light)):
        light.intensity *= isinstance(light, gfx.AmbientLight)
    ambient = gx.render(unlit, size=SIZE)
    assert share_differing(ambient, baseline[0]) > 0.3
    assert share_differing(ambient, gx.render(showroom(), [Hooked()], size=SIZE)) == 0


def test_a_physical_material_with_no_layer_adds_no_pass_and_binds_no_more(baseline):
    def work(material):
        with gx.Renderer(stage.staged(stage.ball(material)), size=SIZE) as renderer:
            return renderer.frame.pass_names, renderer.frame.reads("lighting")

    idle = physical(sheen=1, clearcoat_map=stage.noise(1), thickness=1)
    assert work(idle) == (("gbuffer", "lighting", "output"), ("depth", "gbuffer", "emissive"))
    assert baseline[2].pass_names == (
        *("shadows", "gbuffer", "material_layers", "lighting"),
        *("forward/depth", "forward/farther", "forward/refraction", "forward", "forward/ahead"),
        "output",
    )


@pytest.mark.parametrize(
    "techniques", [[], [gx.Batching()], [gx.VisibilityBuffer()]], ids=["plain", "batched", "ids"]
)
def test_of_coplanar_meshes_the_one_that_shows_has_its_own_layers(techniques):
    def picture(*sheens):
        sheets = [stage.sheet(physical(color="#444", sheen=1, sheen_color=x)) for x in sheens]
        scene = seen_head_on(*sheets, lights=[gfx.AmbientLight("#fff", 3)])
        return gx.render(scene, techniques, size=SIZE)

    assert not np.array_equal(picture("#000"), picture("#f00"))
    for first, second in (("#000", "#f00"), ("#f00", "#000"), ("#f00", "#00f")):
        assert np.array_equal(picture(first, second), picture(first))


@pytest.mark.parametrize(
    "techniques",
    [[], [DepthPrepass(), gx.Batching()], [gx.VisibilityBuffer(), gx.Culling()]],
    ids=["plain", "prepass", "ids"],
)
def test_a_decal_that_asks_for_equal_depths_shows(techniques):
    wall = stage.sheet(gfx.MeshBasicMaterial(color="#f00"))
    decal = stage.sheet(gfx.MeshBasicMaterial(color="#0f0", depth_compare="<="))
    image = gx.render(seen_head_on(wall, decal), techniques, size=SIZE)
    assert image[24, 32].tolist() == [0, 255, 0, 255]
