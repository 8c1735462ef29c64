"""Debug views, as the viewport shows them, against what is known of the scene."""

import re

import numpy as np
import PIL.ImageColor
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.ir.tasks import REGION_COLORS
from gpuexp.techniques._debug_views.views import Overdraw
from tests.notebook.front_end import FrontEnd, drive, small_scene
from tests.stage import SIZE, bending_bar, box, instances, pixel_of, sheet, staged


def shown(scene, view, techniques=(), **options):
    return gx.explore(scene, techniques, view=view, size=SIZE, **options).image()[..., :3]


def colors_in(picture):
    return len(np.unique(picture.reshape(-1, 3), axis=0)) - 1  # but for the background


def sheets(*places, **options):
    """They face the camera, and each has a material of its own."""
    made = (
        sheet(gfx.MeshStandardMaterial(color=(0.1 * index, 0.5, 0.2), **options), place)
        for index, place in enumerate(places)
    )
    return staged(*made, eye=(0, 0, 5))


@pytest.mark.parametrize(
    ("techniques", "calls"),
    [([], 4), ([gx.Bundles()], 4), ([gx.Batching("slots", slots=2)], 2), ([gx.Batching()], 1)],
)
def test_each_draw_call_has_one_colour(techniques, calls):
    scene = sheets(*((1.1 * x - 1.65, 0, 0) for x in range(4)))
    assert colors_in(shown(scene, "draw calls", techniques)) == calls


@pytest.mark.parametrize("techniques", [[], [gx.Batching()]])
def test_skinned_instanced_and_blended_meshes_are_painted_where_they_are(techniques):
    material = gfx.MeshBasicMaterial(color="#fff")
    glass = box(gfx.MeshBasicMaterial(color="#fff", opacity=0.5, alpha_mode="blend"), (2, 1, 0))
    scene = staged(bending_bar(material)[0], instances(material, [(-2, 0, 0), (2, -1, 0)]), glass)
    covered = gx.render(scene, size=SIZE)[..., 3] > 0
    for view in ("draw calls", "overdraw"):
        assert np.array_equal(shown(scene, view, techniques).max(axis=-1) > 0, covered)


class ByDistance:
    def __init__(self, ascending):
        self.ascending = ascending

    def apply(self, frame):
        draws = frame.draws("gbuffer").sort_values("distance", ascending=self.ascending)
        return frame.with_draws("gbuffer", draws)


@pytest.mark.parametrize(("nearest_first", "fragments"), [(True, 1), (False, 3)])
def test_overdraw_follows_the_order_of_the_draws(nearest_first, fragments):
    scene = sheets((0, 0, 0), (0, 0, 1), (0, 0, -1))
    color, label = Overdraw().legend[fragments - 1]
    picture = shown(scene, "overdraw", [ByDistance(nearest_first)])
    assert label == str(fragments)
    assert picture[60, 80] == pytest.approx(PIL.ImageColor.getrgb(color), abs=1)


def test_the_gbuffer_channels_are_the_materials_own():
    scene = sheets((-1, 0, 0), (1, 0, -2), roughness=0.6, metalness=0.2)
    near, far = pixel_of(scene, (-1, 0, 0)), pixel_of(scene, (1, 0, -2))
    expected = {
        "albedo": (0, 127.5, 51),
        "normals": (127.5, 127.5, 255),
        "roughness": (153,) * 3,
        "metalness": (51,) * 3,
        "occlusion": (255,) * 3,
        "depth": (255,) * 3,
    }
    for view, color in expected.items():
        picture = shown(scene, view)
        assert picture[near] == pytest.approx(color, abs=2), view
    assert picture[far] == pytest.approx((38,) * 3, abs=2) and picture[0, 0].max() == 0


@pytest.mark.parametrize(("velocity", "hue"), [((9, 0), (255, 0, 0)), ((0, 9), (128, 0, 255))])
def test_motion_has_the_legends_colours(velocity, hue):
    scene = sheets((0, 0, 0), (-2, 0, 0))
    mover = scene.root.children[0].local
    scene.animate = lambda time: setattr(mover, "position", (*np.multiply(velocity, time), 0))
    picture = shown(scene, "motion")
    assert picture[60, 80] == pytest.approx(hue, abs=3)
    assert picture[pixel_of(scene, (-2, 0, 0))].max() < 5


def test_the_shading_rates_are_the_techniques_own_view():
    scene, settings = sheets((0, 0, 0)), {"rate": "foveated", "passes": "lighting"}
    rate, debug = gx.ShadingRate(**settings), gx.ShadingRate(**settings, debug=True)
    assert np.array_equal(
        shown(scene, "shading rates", [rate]), gx.render(scene, [debug], size=SIZE)[..., :3]
    )
    off = gx.explore(scene, [rate], on=[], view="shading rates", size=SIZE)
    assert "Switch ShadingRate on" in off._panel.overlay.value


@pytest.mark.parametrize(("view", "debug"), [("shading rates", False), ("picture", True)])
def test_split_has_a_key_to_the_rates(view, debug):
    rate = gx.ShadingRate("4x4", passes="lighting", debug=debug)
    split = gx.explore(sheets((0, 0, 0)), [rate], view=view, mode="split", size=SIZE)
    key = dict(re.findall(r'background:(#\w+)"></span>(\dx\d)', split._panel.overlay.value))
    tint = split.image()[-1, -1, :3]
    assert len(key) == 9 and key["#" + bytes(255 * int(each > 50) for each in tint).hex()] == "4x4"


@pytest.mark.parametrize("view", ["shading rates", "draw calls", "normals"])
def test_the_difference_is_that_of_the_pictures_in_every_view(view):
    scene, techniques = small_scene(), [gx.Batching(), gx.ShadingRate("4x4", passes="lighting")]
    pictures = [gx.render(scene, each, size=SIZE) for each in ([], techniques)]
    differing = (pictures[0] != pictures[1]).any(axis=-1)
    viewport = gx.explore(scene, techniques, view=view, mode="difference", size=SIZE)
    assert 0.05 < differing.mean() < 0.9
    assert np.array_equal(viewport.image()[..., :3].max(axis=-1) > 10, differing)
    assert f"{differing.mean():.1%} of pixels differ" in viewport._panel.overlay.value
    assert viewport._panel.view.disabled
    viewport._panel.mode.value = "single"
    assert np.array_equal(viewport.image()[..., :3], shown(scene, view, techniques))
    assert not viewport._panel.view.disabled


@drive
async def test_each_atlas_layer_can_be_chosen():
    cards = [gx.Card(10 + 40 * index, 10, 30, 30, fill="#f80", blur=2) for index in range(2)]
    front = FrontEnd(gx.Scene(gx.Card(children=cards)), [gx.TaskAtlas()], view="atlas layers")
    await front.rest()
    assert front.panel.layer.max >= 1 and front.panel.layer.layout.display is None
    assert REGION_COLORS["blur"] in front.panel.overlay.value
    front.panel.layer.value = 1
    assert np.array_equal(await front.rest(), front.expected([gx.TaskAtlas(show=1)]))
    front.scene.root.children.clear()
    front.view.update()
    await front.rest()
    assert "no atlas" in front.panel.overlay.value and front.panel.messages.value == ""


@pytest.mark.parametrize("view", ["depth", "draw calls", "overdraw"])
def test_a_users_own_resources_do_not_get_in_a_views_way(view):
    flat = "fn fragment(in: Fragment) -> vec4f { return vec4f(0.5); }"
    own = [
        gx.Raster(name, flat, meshes="gbuffer", targets=gx.Texture(name))
        for name in ("span", "painted")
    ]
    scene = small_scene()
    assert np.array_equal(shown(scene, view, own), shown(scene, view))


@pytest.mark.parametrize(("view", "debug"), [("clusters", "clusters"), ("triangle sizes", "sizes")])
def test_clusters_and_triangle_sizes_are_the_rasterisers_own_views(view, debug):
    scene = gx.scenes.triangles(16, layers=1, height=SIZE[1])
    expected = gx.render(scene, [gx.ComputeRaster(debug=debug)], size=SIZE)[..., :3]
    assert np.array_equal(shown(scene, view, [gx.ComputeRaster()]), expected)
    assert not np.array_equal(expected, shown(scene, "picture"))
