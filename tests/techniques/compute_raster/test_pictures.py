"""The hardware's picture, alone and beside other techniques."""

from dataclasses import replace

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.depth_prepass import DepthPrepass
from tests import stage
from tests.engine.pipeline.points_lines.kit import line, points
from tests.reference import image_error
from tests.support import model
from tests.techniques.compute_raster.kit import COMPUTE, HARDWARE, assert_alike, computed, drawn
from tests.techniques.visibility.rig import SHOW_MOTION, SIZE, Edit, share_apart, zoo
from tests.techniques.visibility.test_combining import DARKER

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")


def both(scene, others=(), **options):
    options = {"size": SIZE, "time": 0.1} | options
    return drawn(scene, [*others, HARDWARE], **options), computed(scene, others, **options)


def test_cut_outs_instances_skins_and_morphs_with_their_shadows_and_motion():
    expected, found = both(zoo(), [SHOW_MOTION], reads=["motion", "shadow_maps"])
    assert_alike(expected, found)
    assert found["hardware"] == {"forward"}
    assert np.abs(expected["motion"]).max() > 0.2 and expected["shadow_maps"].any()
    assert share_apart(expected["motion"], found["motion"], 0.02) < 0.002
    maps = (np.squeeze(each["shadow_maps"]) for each in (expected, found))
    assert share_apart(*maps, 1e-4) < 0.002


def test_beside_every_saving_and_a_material_function():
    others = [gx.Batching(), gx.Bundles(), gx.UniformDedup(), gx.Culling(), gx.Lod(4)]
    others += [Edit(lambda frame: frame.with_material(DARKER)), SHOW_MOTION]
    expected, found = both(zoo(), others)
    assert_alike(expected, found)
    first = drawn(zoo(), [COMPUTE, *others, HARDWARE], SIZE, 0.1)
    assert np.array_equal(first["image"], found["image"])


def simple(*more, **options):
    lamp = stage.ball(gfx.MeshStandardMaterial(color="#345", emissive="#f80"), (0.5, 0, -1))
    box = stage.box(gfx.MeshStandardMaterial(color="#4a6"), turn=(0, 0.5, 0))
    lights = [gfx.AmbientLight("#fff", 0.6), stage.sun(shadow=True)]
    return stage.staged(stage.floor(), lamp, box, *more, lights=lights, shadow_size=64, **options)


def test_glow_and_fog_need_no_raster_pass():
    expected, found = both(simple(bloom=1, fog=gx.Fog(0.05, steps=9)), reads=["glow"])
    assert_alike(expected, found)
    assert not found["hardware"] and expected["glow"].max() > 0.5
    assert share_apart(expected["glow"], found["glow"], 0.01) < 0.002


@pytest.mark.parametrize(("steps", "by_hardware"), [(255, set()), (256, {"shadows"})])
def test_fog_is_the_same_whoever_draws_its_shadow_maps(steps, by_hardware):
    scene = simple(fog=gx.Fog(0.1, steps=steps, distance=12))
    found, expected = (drawn(scene, [each]) for each in (gx.ComputeRaster(), gx.VisibilityBuffer()))
    assert found["hardware"] == by_hardware
    assert image_error(expected["image"], found["image"]).flip <= 0.002


def test_kernels_can_clear_the_targets_of_render_passes():
    card = gx.Card(2, 2, 20, 12, fill="#fc0", opacity=0.5)
    scene = simple(overlay=card, animate=lambda time: setattr(card, "x", 50 * time))
    clears = Edit(lambda frame: frame.with_kernel_clears())
    with gx.Renderer(scene, [clears], size=SIZE) as renderer:
        for time in (0, 1):
            renderer.draw(time)
        assert {"cards/clear", "gbuffer/clear"} <= {each["pass_name"] for each in renderer.passes}
        assert np.array_equal(renderer.image(), gx.render(scene, size=SIZE, time=1))


def test_blended_meshes_test_the_stored_depth_and_a_decal_passes_ties():
    blended = {"opacity": 0.5, "alpha_mode": "blend"}
    decal = gfx.MeshBasicMaterial(color="#f0f", depth_compare="<=", **blended)
    scene = simple(
        stage.sheet(gfx.MeshBasicMaterial(color="#00f", **blended), (-0.5, 0, 0), scale=2),
        stage.sheet(decal, (0, -1.2, 1), scale=2, turn=(-np.pi / 2, 0, 0)),
    )
    found = computed(scene, size=SIZE)
    assert found["hardware"] == {"forward"}
    scene.root.children[4].local.y += 1e-3
    assert_alike(drawn(scene, [HARDWARE], SIZE), found)


@pytest.mark.parametrize("options", [{"wireframe": True}, {"opacity": 0.5}], ids=str)
def test_a_mesh_over_its_solid_twin_wins_or_loses_the_tie_as_on_the_hardware(options):
    assert_alike(*both(simple(stage.box(gfx.MeshBasicMaterial(**options), turn=(0, 0.5, 0)))))


def test_points_meet_meshes_and_the_lines_that_the_hardware_still_draws():
    places = np.random.default_rng(0).uniform(-1.3, 1.3, (60, 3))
    dots = points(places, gfx.PointsMaterial(5, color="#0ff", alpha_mode="solid"))
    strand = line(places[:6], gfx.LineMaterial(3, color="#f00", alpha_mode="solid"))
    scene = simple(dots, strand, bloom=1, animate=lambda time: setattr(dots.local, "x", 3 * time))
    expected, found = both(scene, [SHOW_MOTION], reads=["motion", "glow"])
    assert_alike(expected, found)
    assert "glow" not in found["hardware"]
    assert share_apart(expected["glow"], found["glow"], 0.01) < 0.002
    assert share_apart(expected["motion"], found["motion"], 0.02) < 0.002
    assert found["triangles"] - computed(simple(), size=SIZE)["triangles"] > 2 * 60


def test_a_mesh_that_a_technique_leaves_out_stays_out():
    without_box = Edit(lambda frame: frame.with_draws("opaque", frame.draws("opaque")[:-1]))
    expected, found = both(simple(), [without_box])
    assert_alike(expected, found)
    assert share_apart(found["image"], computed(simple(), size=SIZE)["image"], 8) > 0.01


NO_ATOMICS = Edit(lambda frame: replace(frame, limits=replace(frame.limits, features=frozenset())))


@pytest.mark.parametrize(
    ("other", "words", "left"),
    [
        (NO_ATOMICS, "this adapter has no 64-bit atomics", {"gbuffer", "shadows"}),
        (DepthPrepass(), "leaves 'gbuffer' to the hardware", {"gbuffer"}),
        (gx.Forward(), "forward shading has no visibility buffer", {"opaque"}),
        (gx.ShadowCache(), "leaves 'shadows' to the hardware", set()),  # It has them by now.
    ],
    ids=["no atomics", "prepass", "forward", "cache"],
)
def test_a_note_says_what_the_hardware_draws(other, words, left):
    found = drawn(simple(), [other, COMPUTE], SIZE)
    (note,) = found["notes"]
    assert words in note and found["hardware"] & {"gbuffer", "shadows", "opaque"} == left
    assert share_apart(drawn(simple(), [HARDWARE], SIZE)["image"], found["image"], 8) < 0.005


def test_the_hardware_can_keep_the_shadow_maps():
    assert drawn(simple(), [gx.ComputeRaster(shadows=False)])["hardware"] == {"shadows"}


@pytest.mark.parametrize("name", ["Fox", "NegativeScaleTest"])
def test_model(name):
    assert_alike(*both(gx.load(model(name))))


@pytest.mark.parametrize("options", [{"shadows": 1.5}, {"debug": True}, {"debug": "size"}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(gx.Error, match=next(iter(options))):
        gx.ComputeRaster(**options)
