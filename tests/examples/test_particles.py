import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.particles import Fountain, stone_circle
from tests import stage
from tests.examples.kit import SIZE, orders


def behind_a_wall():
    """The wall hides the left half of the view."""
    black = gfx.MeshBasicMaterial(color="#000")
    return stage.staged(stage.sheet(black, (-10, 0, 3), scale=20), eye=(0, 0, 5))


def test_particles_fly_on_parabolas_and_start_again_when_they_land():
    with gx.Renderer(behind_a_wall(), [Fountain(200)], size=(8, 8)) as renderer:
        renderer.draw()
        first = renderer.read("particles")
        for _ in range(20):
            renderer.draw()
        last = renderer.read("particles")
    launch = first["velocity"] + np.outer(first["age"], (0, 2, 0))
    age = (first["age"] + 20 / 60) % launch[:, 1]
    assert 10 < (age < first["age"]).sum() < 100
    expected = launch * age[:, None] - np.outer(age**2, (0, 1, 0))
    assert last["position"] == pytest.approx(expected, abs=1e-4)


@orders
def test_those_in_view_are_drawn_where_they_are_and_behind_what_is_nearer(arm):
    scene = behind_a_wall()
    with gx.Renderer(scene, arm(Fountain(150, radius=0.1)), size=SIZE) as renderer:
        renderer.draw()
        renderer.draw()  # The count starts afresh.
        places = 3 * renderer.read("particles")["position"]
        (_, count, *_), lit = renderer.read("draw"), renderer.image()[..., 0] > 0
    scene.camera.set_view_size(*SIZE)
    clip = np.c_[places, np.ones(len(places))] @ scene.camera.camera_matrix.T
    ndc = clip[:, :2] / clip[:, 3:]
    assert 0 < count == (abs(ndc) < 1.05).all(axis=1).sum() < 150

    centres = (ndc * (0.5, -0.5) + 0.5) * SIZE
    gaps = np.linalg.norm(np.argwhere(lit)[:, None, ::-1] + 0.5 - centres, axis=2)
    shown = (abs(ndc) < 0.95).all(axis=1) & (ndc[:, 0] > 0.05)
    assert gaps.min(axis=1).max() < 2.5
    assert shown.sum() > 10 and gaps.min(axis=0)[shown].max() < 1
    assert not lit[:, : SIZE[0] // 2].any()


def test_sparks_only_add_light_to_their_scene():
    scene = stone_circle()
    scene.shadow_size = 64
    plain, image = (gx.render(scene, arm, size=SIZE) for arm in ([], [Fountain(2000)]))
    assert (image >= plain).all() and (image > plain).any()
