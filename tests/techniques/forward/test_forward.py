"""Forward shading draws what deferred shading does."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.ambient_occlusion import AmbientOcclusion
from examples.cheap_material import CheapMaterial
from examples.decals import Decals
from examples.depth_prepass import DepthPrepass
from gpuexp._data.flip import flip_map
from tests import stage
from tests.engine.graph.kit import two_boxes
from tests.techniques.forward.kit import SIZE, curiosities, street


def assert_alike(deferred, forward):
    """Only the G-buffer rounds normals and roughness."""
    assert np.abs(deferred.astype(int) - forward).max() <= 2
    assert flip_map(deferred, forward).mean() < 0.001


@pytest.mark.parametrize("make", [street, curiosities])
def test_the_picture_is_the_deferred_one(make):
    scene = make()
    picture, draws, frame = stage.drawn(scene, [gx.Forward()], SIZE, time=1.0)
    assert_alike(gx.render(scene, size=SIZE, time=1.0), picture)
    assert not {"gbuffer", "lighting", "material_layers"} & draws.keys() and not frame.notes


def test_a_probe_is_reflected():
    mirror = stage.ball(gfx.MeshStandardMaterial(metalness=1, roughness=0))
    scene = stage.staged(mirror, stage.floor(), probe=(0, 2, 0))
    forward = gx.render(scene, [gx.Forward()], size=SIZE)
    assert_alike(gx.render(scene, size=SIZE), forward)
    assert forward[38, 40, :3].min() > 50  # The floor shows in the ball's lower half.


def test_it_has_no_pass_to_spare_and_needs_less_memory():
    def run(techniques):
        with gx.Renderer(two_boxes(), techniques, size=(256, 256)) as renderer:
            return renderer.draw()["gpu_bytes"], [each["pass_name"] for each in renderer.passes]

    (deferred, _), (forward, passes) = run([]), run([gx.Forward()])
    assert passes == ["opaque", "background", "output"]
    assert deferred - forward >= 256 * 256 * 24


def test_motion_is_the_deferred_one():
    def motion(techniques):
        with gx.Renderer(street(), techniques, size=SIZE) as renderer:
            renderer.draw(1.0)
            return renderer.read("motion")

    deferred = motion([])
    assert np.abs(deferred).max() > 1
    assert np.allclose(motion([gx.Forward()]), deferred, atol=0.01)


def test_lossless_techniques_keep_the_picture_in_either_order():
    scene, mine = street(), gx.Msaa()
    others = [gx.Batching(), gx.Culling(), gx.Lod(0.01), gx.ClusteredLights(), gx.ShadowCache()]
    others += [DepthPrepass(), gx.Bundles()]
    alone, passes = gx.render(scene, [mine], size=SIZE, time=1.0), []
    for techniques in ([mine, *others], [*others, mine]):
        with gx.Renderer(scene, techniques, size=SIZE) as renderer:
            for _ in range(2):  # The second is culled by the depth of the first.
                renderer.draw(1.0)
                assert np.abs(renderer.image().astype(int) - alone).max() <= 1
            passes.append([each["pass_name"] for each in renderer.passes])
    assert passes[0] == passes[1] and "opaque/lists" in passes[0]


def test_material_and_light_functions_hold():
    scene = stage.staged(stage.ball(gfx.MeshStandardMaterial(metalness=1, roughness=0.4)))
    cheap = CheapMaterial()
    deferred = gx.render(scene, [cheap], size=SIZE)
    assert np.abs(deferred.astype(int) - gx.render(scene, size=SIZE)).max() > 10
    assert_alike(deferred, gx.render(scene, [cheap, gx.Forward()], size=SIZE))


def test_temporal_anti_aliasing_gives_what_it_does_when_deferred():
    scene, temporal = street(), gx.TemporalAA(0.75)
    deferred, forward = (
        gx.render(scene, techniques, size=SIZE, time=1.0)
        for techniques in ([temporal], [temporal, gx.Forward()])
    )
    assert flip_map(deferred, forward).mean() < 0.001


@pytest.mark.parametrize("view", [gx.Culling(debug=True), gx.Lod(debug=True)], ids=repr)
def test_debug_views_show_what_they_do_when_deferred(view):
    near, far = (stage.ball(gfx.MeshStandardMaterial(), (0, 0, z)) for z in (3, -9))
    scene = stage.staged(near, far, eye=(0, 0, 5))
    deferred, forward = (gx.render(scene, [view, *x], size=SIZE) for x in ([], [gx.Forward()]))
    assert_alike(deferred, forward)
    assert np.abs(forward.astype(int) - gx.render(scene, size=SIZE)).max() > 10


def test_the_mesh_that_wins_a_tie_still_does():
    red = gfx.MeshBasicMaterial(color="#f00")
    blue = gfx.MeshBasicMaterial(color="#00f", depth_compare="<=")
    scene = stage.staged(stage.sheet(red, scale=9), stage.sheet(blue, scale=9))
    assert gx.render(scene, [gx.Forward()], size=(8, 8))[4, 4].tolist() == [0, 0, 255, 255]


def test_a_scene_with_no_opaque_mesh():
    veil = stage.sheet(gfx.MeshBasicMaterial(opacity=0.5, alpha_mode="blend"))
    scene = stage.staged(veil, gfx.Background.from_color("#048", "#fa0"))
    assert_alike(gx.render(scene, size=SIZE), gx.render(scene, [gx.Forward()], size=SIZE))


@pytest.mark.parametrize("other", [AmbientOcclusion(), Decals(), gx.VisibilityBuffer()], ids=repr)
def test_what_needs_the_gbuffer_says_so_in_either_order(other):
    for techniques in ([other, gx.Forward()], [gx.Forward(), other]):
        with pytest.raises(gx.Error, match=r"Forward (leaves the frame without a G-b|and Visib)"):
            gx.render(two_boxes(), techniques, size=(8, 8))


@pytest.mark.parametrize("technique", [gx.Forward(), gx.Msaa()], ids=repr)
def test_cards_are_drawn_with_a_note(technique):
    (note,) = gx.Renderer(gx.scenes.cards(1), [technique], size=(8, 8)).frame.notes
    assert "no 3D view" in note
