"""ClusteredLights draws what looping over every light does, bit for bit, and loops over few."""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._notebook import offers
from gpuexp.techniques._debug_views.views import LightCounts
from tests import stage
from tests.engine.pipeline.lighting.kit import SIZE, light_array, read

CLUSTERED = gx.ClusteredLights()
LIGHTS = 300 + 40 + 2


def lit(offset=0.0, **options):
    """Lights of every kind, in front of the camera, behind it and around it."""
    rng = np.random.default_rng(0)
    points = rng.uniform((-6, -1.2, -6), (6, 1.6, 7), (300, 3))
    far_reaching = gfx.PointLight("#fff", 0.2)
    lights = (
        light_array(points, colors=rng.random((300, 3)), distance=1.1, decay=2, intensity=1),
        far_reaching,
        light_array(points[:20], gfx.SpotLight, normals=points[20:40], distance=3, angle=0.4),
        stage.sun(intensity=0.2),
        light_array(points[40:60], gfx.SpotLight, normals=points[60:80], distance=2, angle=1.2),
    )
    far_reaching.local.y = 500
    glass = gfx.MeshStandardMaterial(opacity=0.5, alpha_mode="blend")
    things = stage.floor(), stage.ball(gfx.MeshStandardMaterial(metalness=0.5, roughness=0.3))
    scene = stage.staged(*things, stage.sheet(glass, (-1, 0, 2), scale=2), lights=lights, **options)
    scene.root.local.x += offset
    scene.camera.local.x += offset
    return scene


def assert_lossless(scene, *others, clustered=CLUSTERED):
    expected = read(scene, others)
    assert len(np.unique(expected)) > 200
    assert np.array_equal(read(scene, [clustered, *others]), expected)
    if others:
        assert np.array_equal(read(scene, [*others, clustered]), expected)


@pytest.fixture(scope="module")
def foggy():
    return lit(fog=gx.Fog(0.1, steps=12, distance=20))


def test_surfaces_blended_meshes_and_fog_are_the_same(foggy):
    assert_lossless(foggy)
    assert_lossless(foggy, clustered=gx.ClusteredLights(5, 3))
    assert_lossless(foggy, clustered=gx.ClusteredLights(500, 1))


def orthographic(scene):
    scene.camera = gfx.OrthographicCamera(8, 6, depth_range=(-20, 20))
    scene.camera.local.position = 1, 1, 1
    scene.camera.look_at((0, 0, -1))


def off_centre(scene):
    orthographic(scene)
    scene.camera.set_view_offset(100, 100, 40, 10, 50, 70)


def stretched(scene):
    scene.camera.fov, scene.camera.local.scale = 140, (2, 0.5, 3)


@pytest.mark.parametrize("change", [orthographic, off_centre, stretched])
def test_any_camera(change):
    scene = lit(fog=gx.Fog(0.1, steps=12, distance=20))
    change(scene)
    assert_lossless(scene)
    assert np.mean(counts(scene)) < LIGHTS / 8


def test_far_from_the_origin():
    assert_lossless(lit(offset=2e4, fog=gx.Fog(0.1, steps=12, distance=20)))


@dataclass
class Counted:
    """Shows the length of each point's list, as its light."""

    def apply(self, frame):
        return frame.with_light("""
            fn light(surface: Surface, position: vec3f) -> vec3f {
                let list = light_list(position, false);
                return vec3f(f32(list.y - list.x));
            }""", passes="lighting").remove("forward")  # fmt: skip


def counts(scene, clustered=CLUSTERED):
    arm = [Counted(), clustered] if clustered else [Counted()]
    scene.fog = None
    scene.update()
    color = read(scene, arm)
    return color[color[..., 3] == 1, 0]


def test_a_pixel_loops_over_little_more_than_the_lights_that_reach_it():
    scene = lit()
    assert (counts(scene, None) == LIGHTS).all()
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        points, lights = (
            renderer.read("position")[renderer.read("depth") > 0],
            renderer.read("lights"),
        )
    distances = np.linalg.norm(points[:, None] - lights["position"], axis=2)
    is_point = lights["kind"] == 1
    least = (distances < lights["reach"])[:, is_point].sum(axis=1) + 2
    found = counts(scene, gx.ClusteredLights(2, 64))
    assert (found >= least).all() and found.mean() < 3 * least.mean() < LIGHTS / 8


def test_a_cluster_with_no_room_for_its_list_keeps_all_its_lights():
    points = np.random.default_rng(1).uniform(-1, 1, (400, 3))
    scene = lit(fog=gx.Fog(0.1, steps=12, distance=20))
    scene.root.add(light_array(points, distance=30, intensity=0.01))
    scene.update()
    assert_lossless(scene)
    lengths = counts(scene)
    assert (lengths == LIGHTS + 400).any() and lengths.min() > 400


def test_with_a_probe():
    scene = lit(probe=(0, 1.5, 0))
    assert_lossless(scene)
    with gx.Renderer(scene, [CLUSTERED], size=SIZE) as renderer:
        renderer.draw()
        assert "probe/lighting/lists" in [each["pass_name"] for each in renderer.passes]


@dataclass
class Mirrored:
    """Asks for the light at another place, which is mostly out of the view."""

    def apply(self, frame):
        return frame.with_light("""
            fn light(surface: Surface, position: vec3f) -> vec3f {
                return standard_light(surface, position * vec3f(2.0, 1.0, -1.5));
            }""")  # fmt: skip


@pytest.mark.parametrize(
    "other",
    [
        Mirrored(),
        gx.Batching(),
        gx.TemporalAA(0.75),
        gx.ShadingRate("2x2", passes=("lighting", "volumetrics")),
    ],
    ids=lambda each: type(each).__name__,
)
def test_with_other_techniques_in_either_order(foggy, other):
    assert_lossless(foggy, other)


def test_lights_that_move_are_listed_again(foggy):
    scene = lit(fog=foggy.fog)
    positions = scene.root.children[3].geometry.positions.data
    with gx.Renderer(scene, [CLUSTERED], size=SIZE) as renderer:
        renderer.draw()
        before = renderer.read("color")
        positions[:] = positions[::-1].copy()
        renderer.draw()
        assert not np.array_equal(renderer.read("color"), before)
        assert np.array_equal(renderer.read("color"), read(scene))
        names = [each["pass_name"] for each in renderer.passes]
    assert names[1:5] == ["lighting/spheres", "lighting/masks", "lighting/lists", "lighting"]


def test_the_view_of_lights_per_cluster_follows_its_legend():
    scene, view = lit(), LightCounts()
    image = gx.render(scene, [CLUSTERED, view], size=SIZE)
    is_drawn = read(scene, name="depth") > 0
    colors = np.array([gfx.Color(color).rgb for color, _ in view.legend[:-1]]) * 255
    expected = colors[np.log2(counts(scene)).astype(int) + 1]
    assert len(np.unique(expected, axis=0)) > 2
    np.testing.assert_allclose(image[is_drawn, :3], expected, atol=1)
    assert not image[~is_drawn, :3].any()


def test_the_viewport_offers_that_view():
    view, scene = offers.Display("lights per cluster"), lit()
    suited = offers.techniques_for(scene)
    assert CLUSTERED in suited and CLUSTERED not in offers.techniques_for(stage.staged())
    assert view.name in offers.views_for(scene, suited)
    assert view.drawn_by((CLUSTERED,)) == (CLUSTERED, LightCounts())
    assert "Switch ClusteredLights on" in view.legend((), ())[0][1]


def test_where_it_does_not_apply_it_says_so():
    for scene, why in ((stage.staged(), "at most one light"), (gx.scenes.cards(1), "no 3D view")):
        assert why in gx.Renderer(scene, [CLUSTERED], size=(8, 8)).frame.notes[0]


@pytest.mark.parametrize("options", [{"tile": 0}, {"tile": 1.5}, {"slices": 0}, {"slices": None}])
def test_bad_arguments(options):
    with pytest.raises(gx.Error, match=f"{next(iter(options))} must be a whole number"):
        gx.ClusteredLights(**options)


@dataclass
class Lists:
    wgsl: str = """
        fn light_list(position: vec3f, along_ray: bool) -> vec2u { return vec2u(0u, 1u); }
        fn listed_light(slot: u32) -> u32 { return 1u; }"""
    passes: object = None

    def apply(self, frame):
        return frame.with_light_lists(self.wgsl, passes=self.passes)


def test_lists_of_your_own():
    def scene(*colors):
        lights = [gfx.PointLight(color, 3) for color in colors]
        return stage.staged(stage.floor(), lights=lights, fog=gx.Fog(steps=2))

    both = scene("#f00", "#0f0")
    assert np.array_equal(read(both, [Lists()]), read(scene("#0f0")))
    with pytest.raises(gx.Error, match="no pass 'gbuffer' calls the light_list function"):
        read(both, [Lists(passes="gbuffer")])
    for wrong, message in (
        (Lists(passes="lightning"), "no pass 'lightning'"),
        (Lists("fn listed_light(slot: u32) -> u32 { return 0u; }"), "must define fn light_list"),
        (Lists(Lists.wgsl.replace("slot: u32", "slot: i32")), "must be fn listed_light"),
    ):
        with pytest.raises(gx.Error, match=message):
            read(both, [wrong])
