import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.cheap_material import CheapMaterial
from tests import stage
from tests.engine.graph.kit import two_boxes
from tests.examples.kit import SIZE, linear, orders
from tests.support import assert_same_image


def balls(detailed):
    details = {"normal_map": stage.bumps(2), "roughness_map": stage.noise(3)} if detailed else {}
    colors = {"map": stage.noise(1), "emissive": "#444", "emissive_map": stage.noise(4)}
    return stage.staged(
        stage.ball(gfx.MeshStandardMaterial(roughness=0.6, **colors, **details), (-1, 0, 0)),
        stage.ball(gfx.MeshBasicMaterial(map=stage.noise(5)), (1, 0, 0)),
    )


@orders
def test_it_draws_what_a_material_with_only_its_colour_maps_does(arm):
    image = gx.render(balls(True), arm(CheapMaterial(highlights=True)), size=SIZE)
    assert_same_image(image, gx.render(balls(False), size=SIZE))
    assert abs(image.astype(int) - gx.render(balls(True), size=SIZE)).max() > 20


@orders
def test_its_light_is_lamberts(arm):
    shiny = gfx.MeshStandardMaterial(map=stage.noise(1), roughness=0.3)
    with gx.Renderer(stage.staged(stage.ball(shiny)), arm(CheapMaterial()), size=SIZE) as renderer:
        renderer.draw()
        image, albedo, normal = renderer.image(), renderer.read("albedo"), renderer.read("normal")
    facing = np.maximum(normal[..., :3] @ (2, 4, 3) / np.sqrt(29), 0)[..., None]
    expected = albedo[..., :3] / np.pi * (0.6 + 2.5 * facing)
    assert expected.max() > 0.3
    assert linear(image) == pytest.approx(expected, abs=0.01)


def test_it_leaves_the_other_materials_alone():
    plain = gx.render(two_boxes(), size=SIZE)
    changed = gx.render(two_boxes(), [CheapMaterial(materials=("metal",))], size=SIZE) != plain
    assert changed[:, 32:].any() and not changed[:, :32].any()
