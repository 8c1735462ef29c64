"""Users' material and light functions."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.graph.kit import SIZE, Edit, after, every_kind_of_mesh, two_boxes
from tests.support import assert_same_image

SAME_MATERIAL = "fn material(in: Fragment) -> Surface { return standard_material(in); }"
SAME_LIGHT = "fn light(s: Surface, p: vec3f) -> vec3f { return standard_light(s, p); }"
TINT = """
@group(0) @binding(0) var<uniform> tint: vec3f;
fn material(in: Fragment) -> Surface {
    var surface = standard_material(in);
    surface.albedo *= tint;
    return surface;
}"""
GREEN = "fn light(s: Surface, p: vec3f) -> vec3f { return vec3f(0.0, 1.0, 0.0); }"

orders = pytest.mark.parametrize(
    "arm",
    [
        lambda mine: [mine],
        lambda mine: [gx.Batching(), mine],
        lambda mine: [mine, gx.Batching("slots")],
    ],
    ids=["plain", "after batching", "before batching"],
)


def test_wrapping_the_standard_functions_changes_nothing():
    scene = every_kind_of_mesh(probe=(0, 2, 0))
    scene.root.add(
        stage.sheet(gfx.MeshStandardMaterial(opacity=0.5, alpha_mode="blend"), (1, 1, 2))
    )
    same = Edit(lambda frame: frame.with_material(SAME_MATERIAL).with_light(SAME_LIGHT))
    assert_same_image(gx.render(scene, [same], size=SIZE), gx.render(scene, size=SIZE))


@orders
def test_material_functions_chain_and_can_be_for_chosen_materials(arm):
    def tinted(frame):
        frame = frame.with_material(TINT, bind={"tint": (0.5, 1, 1)})
        return frame.with_material(TINT, materials="metal", bind={"tint": (1, 1, 0.25)})

    scene = two_boxes()
    plain, changed = (after(scene, each, "albedo") for each in ([], arm(Edit(tinted))))
    factors = np.where(np.arange(SIZE[0])[:, None] < SIZE[0] / 2, (0.5, 1, 1), (0.5, 1, 0.25))
    assert np.allclose(changed, plain * factors, atol=0.01)


def test_the_unmapped_material_has_only_the_factors():
    material = gfx.MeshStandardMaterial(color="#f00", map=stage.noise(1), normal_map=stage.bumps(1))
    cheap = "fn material(in: Fragment) -> Surface { return unmapped_material(in); }"
    mapped, bare = (
        stage.staged(stage.ball(material)),
        stage.staged(stage.ball(gfx.MeshStandardMaterial(color="#f00"))),
    )
    image = gx.render(mapped, [Edit(lambda frame: frame.with_material(cheap))], size=SIZE)
    assert_same_image(image, gx.render(bare, size=SIZE))


@orders
@pytest.mark.parametrize("blended", [False, True])
def test_a_light_function_can_be_for_chosen_materials(arm, blended):
    scene = two_boxes()
    if blended:
        for box in scene.root.children[:2]:
            box.material.alpha_mode = "blend"
    plain = gx.render(scene, size=SIZE)
    image = gx.render(
        scene, arm(Edit(lambda f: f.with_light(GREEN, materials=["rough"]))), size=SIZE
    )
    expected = plain.copy()
    expected[:, :32][plain[:, :32, 3] > 0] = 0, 255, 0, 255
    assert_same_image(image, expected)


@pytest.mark.parametrize("order", [1, -1])
def test_a_light_function_reaches_coarse_lighting(order):
    arm = [Edit(lambda f: f.with_light(GREEN)), gx.ShadingRate("2x2", passes="lighting")][::order]
    image = gx.render(two_boxes(), arm, size=SIZE)
    assert np.unique(image.reshape(-1, 4), axis=0).tolist() == [[0] * 4, [0, 255, 0, 255]]


def test_tags_reach_the_pixels():
    tags, depth = after(two_boxes(), [Edit(lambda f: f.with_tags({"right": 63}))], "tag", "depth")
    assert np.array_equal(tags, 63 * ((depth > 0) & (np.arange(SIZE[0]) >= SIZE[0] / 2)))
