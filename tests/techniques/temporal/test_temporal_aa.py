"""TemporalAA's pictures, against supersampling and against what NumPy makes of larger ones."""

from dataclasses import fields

import numpy as np
import pygfx as gfx
import pylinalg as la
import pytest

import gpuexp as gx
from gpuexp._engine.pixels.color import to_linear
from gpuexp.techniques._temporal_aa.technique import _halton
from tests import stage
from tests.engine.graph.kit import SIZE, Edit

TAA, HALF, REFERENCE = [gx.TemporalAA()], [gx.TemporalAA(0.5)], [gx.Supersample(4)]
FRAME = 1 / 60


def flat(color="#fff", **options):
    return gfx.MeshBasicMaterial(color=color, **options)


def wall(seed=1, side=64):
    """A busy backdrop, in whose range of colours a grey ghost would pass for history."""
    return stage.sheet(flat(map=stage.noise(seed, side, mipmaps=True)), (0, 0, -2), scale=9)


def facing(*objects, **options):
    return stage.staged(*objects, lights=(), eye=(0, 0, 5), **options)


def spokes(*more, **options):
    bars = [stage.sheet(flat(), turn=(0, 0, 0.1 + 0.63 * i), scale=(4, 0.2, 1)) for i in range(5)]
    return facing(*bars, *more, **options)


def pictures(scene, arm, times=(0.0,), size=SIZE):
    with gx.Renderer(scene, arm, size=size) as renderer:
        return np.array([(renderer.draw(time), renderer.image())[1] for time in times], float)


def errors(scene, *arms, times=(0.0,), size=SIZE):
    reference = pictures(scene, REFERENCE, times, size)
    return [pictures(scene, arm, times, size) - reference for arm in arms]


def mean(error):
    return float(np.abs(error).mean())


def test_the_jitter_is_haltons_about_the_centre():
    points = np.array([(1 / 2, 1 / 3), (1 / 4, 2 / 3), (3 / 4, 1 / 9), (1 / 8, 4 / 9)])
    np.testing.assert_allclose(_halton(4), points - points.mean(axis=0))


@pytest.mark.parametrize("orthographic", [False, True])
def test_edges_get_the_colour_and_alpha_of_their_coverage(orthographic):
    scene = spokes()
    if orthographic:
        scene.camera = gfx.OrthographicCamera(5, 4, depth_range=(-50, 50))
    large = pictures(scene, [], size=(SIZE[0] * 6, SIZE[1] * 6))[0]
    coverage = large.reshape(SIZE[1], 6, SIZE[0], 6, 4).mean(axis=(1, 3))
    plain, smooth, upscaled = (pictures(scene, arm)[0] for arm in ([], TAA, HALF))
    assert mean(smooth - coverage) < 0.4 * mean(plain - coverage)
    assert mean(upscaled - coverage) < mean(plain - coverage)
    for picture in (smooth, upscaled):  # White, premultiplied, is its own alpha.
        assert np.abs(picture[..., :3] - picture[..., 3:]).max() <= 1
        assert not picture[:2, :2].any()


def test_a_moving_picture_is_nearer_the_reference_and_flickers_less():
    scene = spokes(gfx.Background.from_color("#444"))

    def animate(time):
        scene.camera.local.position = 2 * time, 1.3 * time, 5

    scene.animate = animate
    plain, smooth = errors(scene, [], TAA, times=np.arange(4) * FRAME)
    assert mean(smooth) < 0.5 * mean(plain)
    assert mean(np.diff(smooth, axis=0)) < 0.5 * mean(np.diff(plain, axis=0))


def test_upscaling_recovers_the_detail_of_textures():
    scene = facing(wall())
    stretched = Edit(lambda frame: frame.with_sampling([], scale=0.5))
    blurred, upscaled = errors(scene, [stretched], HALF)
    assert mean(upscaled) < 0.5 * mean(blurred)
    with gx.Renderer(scene, HALF, size=SIZE) as renderer:
        assert renderer.frame.size == (32, 24)


def moving_skin(material):
    bar, bone = stage.bending_bar(material)
    return bar, lambda time: setattr(bone.local, "euler_z", 0.4 + 1.2 * time)


def moving_morph(material):
    geometry = gfx.box_geometry(2, 2, 0.01)
    rest = geometry.positions.data
    geometry.morph_positions = [rest * np.float32([1.8, 1, 1]), rest + np.float32([0, 1, 0])]
    slab = stage.mesh(geometry, material, turn=(0, 0, 0.3))
    slab.morph_target_influences = [0, 0]
    return slab, lambda time: setattr(slab, "morph_target_influences", [0.5 + time, 1.5 * time])


def moving_instances(material):
    boxes = stage.instances(material, [(-1, 0, 0), (1, 0, 0)])

    def animate(time):
        turn = la.quat_from_euler((0, 0, 0.3 + time))
        boxes.set_matrix_at(0, la.mat_compose((-1, 2 * time, 0), turn, (2, 2, 2)))

    return boxes, animate


@pytest.mark.parametrize("make", [moving_skin, moving_morph, moving_instances])
def test_deformed_meshes_have_right_motion_and_are_smoothed_as_they_move(make):
    # Each point is painted with its place at rest, so its last pixel can be looked up.
    thing, animate = make(flat(color_mode="vertex"))
    rest = thing.geometry.positions.data
    thing.geometry.colors = gfx.Buffer((rest - rest.min(axis=0)) / np.ptp(rest, axis=0))
    scene = facing(thing, animate=animate)

    def faster(time):
        animate(10 * time)

    scene.animate = faster
    colors = []
    with gx.Renderer(scene, TAA, size=(128, 96)) as renderer:
        renderer.draw(FRAME)
        motion = renderer.read("motion").astype(float)
    for time in (0, FRAME):
        colors.append(to_linear(pictures(scene, [], [time], (128, 96))[0] / 255))
    rows, columns = np.nonzero((np.hypot(*motion.T).T > 2) & (colors[1][..., 3] == 1))
    x, y = np.rint([columns, rows] - motion[rows, columns].T).astype(int)
    followed = np.abs(colors[0][y, x] - colors[1][rows, columns]).max(axis=-1)
    unfollowed = np.abs(colors[0] - colors[1])[rows, columns].max(axis=-1)
    assert len(rows) > 50 and np.median(followed) < 0.3 * np.median(unfollowed)

    scene.animate = animate
    plain, smooth = errors(scene, [], TAA)
    assert mean(smooth) < 0.6 * mean(plain)


@pytest.mark.parametrize("arm", [TAA, HALF], ids=str)
@pytest.mark.parametrize("alpha_mode", ["solid", "blend"])
def test_a_moving_mesh_leaves_no_trail(arm, alpha_mode):
    # The wall has no blue, so any blue is the mesh's.
    backdrop = wall()
    backdrop.material.color = "#ff0"
    thing = stage.sheet(flat("#00f", opacity=0.6, alpha_mode=alpha_mode), scale=1.2)
    scene = facing(backdrop, thing, animate=lambda time: setattr(thing.local, "x", 8 * time))
    blue, expected = (pictures(scene, each)[0, ..., 2] for each in (arm, REFERENCE))
    left = np.flatnonzero(expected.any(axis=0))[0]
    assert blue[:, : left - round(2 / arm[0].scale)].max() <= 2
    assert blue.sum() == pytest.approx(expected.sum(), rel=0.2)


@pytest.mark.parametrize("alpha_mode", ["solid", "blend"])
def test_what_jumps_away_leaves_no_ghost_where_colour_alone_could_not_tell(alpha_mode):
    thing = stage.sheet(flat("#999", alpha_mode=alpha_mode), scale=2)
    scene = facing(wall(), thing)
    scene.animate = lambda time: setattr(thing.local, "x", 50 * (time > -FRAME / 2))
    truth, smooth = (pictures(scene, arm)[0, 16:32, 24:40] for arm in (REFERENCE, TAA))
    assert abs(share_of_ghost(smooth - truth, 0x99 - truth)) < 0.1


def share_of_ghost(error, stale):
    """How much of the difference from the stale picture is in the error, by least squares."""
    return (error * stale)[..., :3].sum() / (stale**2)[..., :3].sum()


def test_a_change_of_light_shows_at_once():
    light = gfx.AmbientLight("#fff", 3)
    lit = wall()
    lit.material = gfx.MeshPhongMaterial(map=lit.material.map)
    scene = facing(lit, light)
    before = pictures(scene, REFERENCE)[0]
    with gx.Renderer(scene, TAA, size=SIZE) as renderer:
        renderer.draw(-FRAME)
        light.intensity = 1
        scene.update()
        renderer.draw(0)
        assert (
            renderer.read("frame")["has_previous"]
            and renderer.read("temporal_aa/state")[..., 2].min() > 1
        )
        picture = renderer.image()
    now = pictures(scene, REFERENCE)[0]
    assert abs(share_of_ghost(picture - now, before - now)) < 0.15


@pytest.mark.parametrize("place", [(0, 0, 1), (30, 0, 5)], ids=["closer", "elsewhere"])
def test_a_cut_gives_the_same_picture_whatever_came_before(place):
    first, second = wall(1), wall(2)
    second.local.x = 30
    scene = facing(first, second)

    def after_cut_from(start):
        def animate(time):
            scene.camera.local.position = place if time > -FRAME / 2 else start

        scene.animate = animate
        return pictures(scene, TAA)[0]

    assert mean(after_cut_from((0, 0, 5)) - after_cut_from((-100, 0, 5))) < 0.5


def spoiling(value):
    """Puts a value, by its bits, in one pixel of the frame two before time 0."""
    wgsl = f"""fn shade(pixel: Pixel) -> vec4f {{
        let is_hit = all(pixel.xy == vec2u(20u)) && abs(read_time() * 60.0 + 2.0) < 0.5;
        let value = bitcast<f32>({np.float32(value).view("u4")}u + pixel.xy.x / 4096u);
        return select(read_color(pixel.uv), vec4f(vec3f(value), 1.0), is_hit);
    }}"""
    return Edit(lambda frame: frame.add(gx.Pass("spoil", wgsl, reads=["color", "time"])))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 5e4])
def test_a_wild_sample_neither_stays_nor_spreads(value):
    scene = facing(gfx.Background.from_color("#888"), stage.sheet(flat("#888")))
    with gx.Renderer(scene, [*TAA, spoiling(value)], size=SIZE) as renderer:
        renderer.draw(-2 * FRAME)
        assert np.isfinite(renderer.read("color")).all()
        assert 0 < (renderer.image()[..., 0] != 0x88).sum() <= 16
        # It fades as a glint on something finer than a pixel would.
        for step in range(-1, 16):
            renderer.draw(step * FRAME)
        assert np.abs(renderer.image()[..., :3].astype(int) - 0x88).max() <= 1


def test_edges_far_beyond_white_are_smoothed_as_white_ones_are():
    glare = "fn shade(p: Pixel) -> vec4f { return read_color(p.uv) * vec4f(vec3f(500.0), 1.0); }"
    brighter = Edit(lambda frame: frame.add(gx.Pass("glare", glare)))
    scene = spokes(gfx.Background.from_color("#000"))
    assert np.abs(pictures(scene, [brighter, *TAA]) - pictures(scene, TAA)).max() <= 1


@pytest.mark.parametrize("scale", [1, 0.75, 0.3])
def test_any_size_is_filled_and_a_resize_leaves_nothing_behind(scale):
    scene = facing(gfx.Background.from_color("#3a7"), stage.sheet(flat("#3a7")))
    arm = [gx.TemporalAA(scale)]
    with gx.Renderer(scene, arm) as renderer:
        for step, size in enumerate([(1, 1), (2, 7), (37, 1), (33, 19)]):
            renderer.size = size
            renderer.draw(step * FRAME)
            assert (renderer.image() == np.full((*size[::-1], 4), (0x33, 0xAA, 0x77, 255))).all()
    scene = spokes()
    with gx.Renderer(scene, arm, size=(40, 40)) as renderer:
        renderer.draw(0)
        renderer.size = 33, 19
        renderer.draw(FRAME)
        assert np.array_equal(renderer.image(), gx.render(scene, arm, size=(33, 19), time=FRAME))


def glass_and_wall():
    return facing(wall(), stage.sheet(flat("#00f", opacity=0.5, alpha_mode="blend")))


@pytest.mark.parametrize(
    "other", [gx.Batching(), gx.Bundles(), gx.ShadingRate("1x1", passes="lighting")], ids=str
)
def test_a_lossless_technique_changes_nothing_in_either_order(other):
    scene = glass_and_wall()
    alone = pictures(scene, HALF)
    for arm in ([other, *HALF], [*HALF, other]):
        assert np.abs(pictures(scene, arm) - alone).max() <= 1


def test_a_coarse_rate_gives_one_picture_in_either_order():
    scene, coarse = glass_and_wall(), gx.ShadingRate("2x2", passes="lighting")
    first, last = pictures(scene, [coarse, *TAA]), pictures(scene, [*TAA, coarse])
    assert np.array_equal(first, last) and mean(first - pictures(scene, TAA)) > 1


def test_the_overlay_stays_crisp():
    scene = facing(wall(), overlay=gx.Card(5, 5, 41, 21, fill="#135", text="Crisp"))
    plain, upscaled = (pictures(scene, arm)[0, 5:26, 5:46] for arm in ([], HALF))
    assert np.array_equal(plain, upscaled) and plain.std() > 10


def test_a_scene_of_cards_gets_a_note():
    scene = gx.Scene(gx.Card(5, 5, 20, 20, fill="#c33"))
    picture, _, frame = stage.drawn(scene, HALF, SIZE)
    assert "TemporalAA does not apply" in frame.notes[0]
    assert np.array_equal(picture, gx.render(scene, size=SIZE))


@pytest.mark.parametrize("scale", [0, 0.2, 1.5, np.nan, "half", None])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises(gx.Error, match="scale"):
        gx.TemporalAA(scale)


def test_the_slider_spans_the_scales():
    (scale,) = fields(gx.TemporalAA)
    assert [gx.TemporalAA(each).scale for each in scale.metadata["range"]] == [0.25, 1]
