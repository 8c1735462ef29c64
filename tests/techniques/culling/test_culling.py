"""`Culling` draws less, and the same picture."""

import itertools
from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import bending_bar, box, morphing_ball, noise, sheet, staged, sun
from tests.techniques.culling.kit import (
    GREEN,
    GREY,
    RED,
    SIZE,
    crowd,
    placed,
    settled,
    wall,
    without,
)

BEHIND = [(x, y, -2) for x in (-1, 0, 1) for y in (-1, 0, 1)]


def assert_lossless(scene, techniques, steps, size=SIZE, others=()):
    """Each step changes the scene. Returns the triangles of both arms after each."""
    triangles = []
    with (
        gx.Renderer(scene, others, size=size) as plain,
        gx.Renderer(scene, techniques, size=size) as culled,
    ):
        for number, step in enumerate(steps):
            step()
            triangles.append([each.draw(number / 60)["triangles"] for each in (plain, culled)])
            assert (culled.image() == plain.image()).all(), f"step {number}"
            assert plain.image().any()
    return np.array(triangles)


def cuts(scene, count, seed=0):
    """The camera jumps, and then rests for a frame."""
    random = np.random.default_rng(seed)

    def jump():
        scene.camera.local.position = random.uniform(-7, 7, 3) * (1, 0.3, 1)
        scene.camera.look_at(random.uniform(-2, 2, 3))

    return [jump, lambda: None] * count


def rooms(count=600, **options):
    random = np.random.default_rng(1)
    many = crowd(random.uniform(-9, 9, (count, 3)) * (1, 0.3, 1), random.uniform(-0.5, 0.5, count))
    walls = wall((0, 0, 1), (9, 8, 0.2)), wall((-2, 0, 0), (0.2, 8, 12))
    return staged(many, *walls, box(GREEN, (3, 0, 3)), **options)


def test_the_counters_say_what_was_drawn():
    outside = [(100, 0, 0), (0, 0, 50), (0, 0, -900)]
    scene = staged(crowd([*BEHIND, *outside, (0, 0, 2), (0.5, 0.5, 3)]), wall())
    assert settled(scene, [])[0]["triangles"] == 15 * 12
    assert settled(scene, [gx.Culling(occlusion=False)])[0]["triangles"] == 12 * 12
    row = settled(scene, [gx.Culling()])[0]
    assert (row["triangles"], row["draws"]) == (3 * 12, 2)


@pytest.mark.parametrize("size", [SIZE, (1, 1), (301, 19), (16, 259)])
def test_it_is_lossless_after_cuts_at_any_size(size):
    scene = rooms()
    scene.root.add(gfx.Background.from_color("#123"))
    scene.update()
    plain, culled = assert_lossless(scene, [gx.Culling()], cuts(scene, 6), size).T
    assert (culled <= plain).all() and culled.sum() < plain.sum() / 2


def test_it_is_lossless_far_from_the_origin_and_with_an_orthographic_camera():
    scene = rooms()
    scene.root.local.position = scene.camera.local.position = 5000, 0, -9000
    scene.camera = gfx.OrthographicCamera(12, 9, depth_range=(0, 60))
    scene.root.add(scene.camera)
    steps = [lambda: setattr(scene.camera.local, "z", 12), lambda: None, lambda: None]
    plain, culled = assert_lossless(scene, [gx.Culling()], steps)[-1]
    assert culled < 0.6 * plain


def test_what_a_moving_wall_reveals_is_drawn_at_once():
    screen, many = wall(), crowd(BEHIND)
    steps = [
        *[lambda: None] * 2,
        lambda: setattr(screen.local, "x", 15),
        lambda: many.write(8, placed([(0, 0, 3)], 0.3)),
    ]
    culled = assert_lossless(staged(many, screen), [gx.Culling()], steps)[:, 1] // 12
    assert culled[1] == 1 and culled[2] >= 7 and culled[3] == culled[2] + 1


def test_ties_in_depth_go_to_the_same_mesh():
    same_place = [box(each, (0, 0, 0), turn=(0.3, 0.4, 0)) for each in (RED, GREEN, RED, GREY)]
    assert_lossless(staged(*same_place), [gx.Culling()], [lambda: None] * 3)


def test_long_lists_are_whole():
    """More objects than a section of the bits holds, and rows that start in the middle of words."""
    columns, rows = np.meshgrid(np.arange(200), np.arange(180))
    grid = np.stack([columns - 99.5, rows - 89.5, 0 * rows], axis=-1).reshape(-1, 3)
    grid = np.random.default_rng(0).permutation(grid)
    quad = gfx.plane_geometry(1, 1)
    parts = np.split(grid, [37, 38, 20_001])
    scene = staged(*(crowd(each, 0.9, quad, (RED, GREEN)[at % 2]) for at, each in enumerate(parts)))
    scene.camera = gfx.OrthographicCamera(66, 44, depth_range=(0, 9))
    scene.camera.local.z = 5
    triangles = assert_lossless(scene, [gx.Culling(False)], [lambda: None], (66, 44))
    assert triangles[0, 1] == 66 * 44 * 2


def test_shadow_maps_are_culled_by_their_own_view():
    light = sun((0, 9, 0.1), shadow=True)
    unseen_caster, roof = box(GREEN, (0, 6, 2)), wall((4, 7, 0), (5, 0.2, 9))
    under_roof = crowd([(4, 5.5, z) for z in range(-2, 3)])
    beyond = crowd([(40, 0, 0)])
    scene = staged(
        unseen_caster, roof, under_roof, beyond, wall((0, -1, 0), (9, 0.2, 9)), lights=[light]
    )
    assert_lossless(scene, [gx.Culling()], [lambda: None] * 2)
    # The floor, the caster and the roof for the sun, and the floor for the camera.
    assert settled(scene, [gx.Culling()])[0]["triangles"] == 4 * 12


def test_skinned_and_morphed_meshes_are_culled_where_they_really_are():
    bar, bone = bending_bar(RED, (30, 0, 0))
    ball = morphing_ball(RED, (0, -12, 0), (0, 0))
    scene = staged(bar, ball, box(GREEN))
    steps = [
        lambda: None,
        lambda: setattr(bone.local, "x", -29),
        lambda: setattr(ball, "morph_target_influences", [0, 12]),
    ]
    plain, culled = assert_lossless(scene, [gx.Culling()], steps).T
    assert culled[0] == 12 < culled[1] < culled[2] == plain[2]


def mixed():
    """Cut-outs, glass in front of and behind a wall, and a glow."""
    holes = gfx.MeshStandardMaterial(map=noise(1, 4, opaque=False), alpha_test=0.6)
    glass = [
        gfx.MeshBasicMaterial(color=c, opacity=0.5, alpha_mode="blend") for c in ("#f00", "#00f")
    ]
    panes = [sheet(glass[at % 2], (0.2 * at, 0, z)) for at, z in enumerate((3, 2, 2.5, -2))]
    glow = gfx.MeshStandardMaterial(emissive="#f80")
    fence = sheet(holes, (-3, 0, 1), scale=4)
    things = crowd(BEHIND, material=glow), crowd([(-3, 0, -1)]), wall((1.5, 0, 1), (6, 9, 0.2))
    return staged(fence, *panes, *things, bloom=1)


@pytest.mark.parametrize(
    "others",
    [[], [gx.Batching(), gx.Bundles(), gx.UniformDedup()], [gx.Batching("slots")]],
    ids=["alone", "batched", "slots"],
)
def test_blended_cut_out_and_glowing_meshes(others):
    scene = mixed()
    steps = [lambda: None, lambda: None, *cuts(scene, 2, seed=4)]
    plain, culled = assert_lossless(scene, [gx.Culling(), *others], steps).T
    assert culled[1] < plain[1] / 3


def test_an_adapter_without_first_instance_takes_another_path(monkeypatch):
    without("indirect-first-instance", monkeypatch)
    scene = rooms(100)
    assert_lossless(scene, [gx.Culling()], cuts(scene, 2))
    assert "indirect-first-instance" in settled(scene, [gx.Culling()])[2].notes[0]


def test_an_adapter_without_a_count_of_draws_gives_the_same_picture(monkeypatch):
    without("multi-draw-indirect-count", monkeypatch)
    scene = mixed()
    plain, culled = assert_lossless(scene, [gx.Culling()], [lambda: None] * 2).T
    assert culled[1] < plain[1] / 3


@dataclass
class Prepass:
    def apply(self, frame):
        frame = frame.add(gx.Raster("prepass", meshes="gbuffer", depth="depth"), before="gbuffer")
        return frame.with_depth("gbuffer", test="equal", write=False)


@pytest.mark.parametrize("other", [Prepass(), gx.VisibilityBuffer(), gx.TemporalAA(0.5)], ids=repr)
def test_it_works_with_other_techniques_in_either_order(other):
    scene = staged(crowd([*BEHIND, (0, 0, 2)]), wall())
    for techniques in itertools.permutations([gx.Culling(), other]):
        plain, culled = assert_lossless(scene, techniques, [lambda: None] * 2, others=[other])[1]
        assert culled * 11 == plain * 2


def test_a_pass_with_no_depth_test_keeps_its_hidden_meshes():
    one = "fn fragment(in: Fragment) -> vec4f { return vec4f(1.0); }"
    layers = gx.Raster("layers", one, meshes="gbuffer", targets=gx.Texture("layers"), blend="add")
    counts = []
    for techniques in ([layers], [gx.Culling(), layers]):
        with gx.Renderer(staged(crowd(BEHIND), wall()), techniques, size=SIZE) as renderer:
            renderer.draw()
            renderer.draw()
            counts.append(renderer.read("layers"))
    assert (counts[0] == counts[1]).all() and counts[0].max() >= 4


def test_calls_and_uploads_do_not_grow_with_the_count():
    def work(count):
        shapes = [gfx.box_geometry(1, 1, 1 + at % 7) for at in range(count // 100)]
        singles = [gfx.Mesh(each, RED) for each in shapes]
        row = settled(staged(crowd(np.full((count, 3), 99)), *singles), [gx.Culling()])[0]
        return row["calls"], row["upload_bytes"]

    assert work(200) == work(10_000)


def test_the_debug_view_shows_what_is_hidden_in_red():
    scene = staged(crowd([(0, 0, 0)], 1), crowd([(1, 1, 3)], material=GREEN), wall())
    picture = settled(scene, [gx.Culling(debug=True)])[1].astype(int)
    is_red = picture[..., 0] - picture[..., 1] > 30
    alone = gx.render(staged(crowd([(0, 0, 0)], 1)), size=SIZE)[..., 3] > 0
    assert (is_red == alone).all()


def test_it_says_when_it_does_not_apply():
    assert "no meshes" in settled(gx.Scene(gx.Card(fill="#fff")), [gx.Culling()])[2].notes[0]
    with pytest.raises(gx.Error, match="occlusion must be one of False, True"):
        gx.Culling("yes")


def test_a_label_that_moves_away_with_its_panel_keeps_its_tie_in_depth():
    sign = gfx.Group().add(sheet(RED, scale=0.8), sheet(GREEN, scale=3))

    def recede():
        sign.local.z -= 0.25

    assert_lossless(staged(sign, eye=(0, 0, 5)), [gx.Culling()], [recede] * 4)
