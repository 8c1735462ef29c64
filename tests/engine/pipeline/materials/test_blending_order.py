"""Blended objects are drawn from back to front, by their bounds."""

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests import stage
from tests.techniques.culling.kit import placed, without

SIZE = (32, 24)
RED_OVER_BLUE = [231, 0, 111]


def veil(color, **options):
    return gfx.MeshBasicMaterial(color=color, opacity=0.8, alpha_mode="blend", **options)


def pane_at(z):
    geometry = gfx.plane_geometry(2, 2)
    geometry.positions.data[:, 2] = z
    return geometry


def middle(*objects):
    scene = stage.staged(*objects, gfx.Background.from_color("#000"), eye=(0, 0, 5))
    return gx.render(scene, size=SIZE)[12, 16, :3].tolist()


@pytest.mark.parametrize("step", [1, -1], ids=["near first", "far first"])
def test_panes_with_one_origin(step):
    panes = gfx.Mesh(pane_at(1), veil("#f00")), gfx.Mesh(pane_at(-1), veil("#00f"))
    assert middle(*panes[::step]) == RED_OVER_BLUE


def test_render_order_comes_before_depth():
    near, far = gfx.Mesh(pane_at(1), veil("#00f")), gfx.Mesh(pane_at(-1), veil("#f00"))
    far.render_order = 1
    assert middle(far, near) == RED_OVER_BLUE


@pytest.mark.parametrize("by", ["a bone", "a morph target"])
def test_a_deformed_mesh_is_sorted_where_it_is_posed(by):
    if by == "a bone":
        moved, bone = stage.bending_bar(veil("#f00", side="front"), (0, 0, -1), angle=0)
        bone.parent.local.z = 2
    else:
        moved = gfx.Mesh(pane_at(-1), veil("#f00"))
        moved.geometry.morph_positions = [pane_at(1).positions.data]
        moved.morph_target_influences = [1]
    assert middle(moved, gfx.Mesh(pane_at(0), veil("#00f"))) == RED_OVER_BLUE


def shaded_pane():
    pane = gfx.plane_geometry(2, 2)
    pane.colors = gfx.Buffer(np.float32([(1, 0, 0, 0.6), (0, 0, 1, 0.6)] * 2))
    return pane


ARMS = {
    "baseline": [],
    "bundles": [gx.Bundles()],
    "batched": [gx.Batching(), gx.Bundles()],
    "slots": [gx.Batching("slots")],
    "culled": [gx.Batching(), gx.Culling()],
    "levels": [gx.Lod(levels={"panes": [(shaded_pane(), 0.3)]}, simplify=False), gx.Culling()],
}


@pytest.mark.parametrize("arm", [*ARMS, "levels, with no first instance"])
def test_instances_interleave_as_the_camera_and_they_move(arm, monkeypatch):
    """The reference draws a mesh for each, in an order that the test gives it."""
    if arm not in ARMS:
        without("indirect-first-instance", monkeypatch)
    rng = np.random.default_rng(0)
    matrices = placed(rng.uniform((-1, -1, -3), (1, 1, 3), (12, 3)), rng.uniform(0.4, 2, 12))
    matrices[::2, :2] *= -1  # Half a turn swaps their colours.
    matrices[5, 0, 3] = 99  # out of sight
    shaded = shaded_pane(), gfx.MeshBasicMaterial(color_mode="vertex", alpha_mode="blend")
    green, white = (gfx.plane_geometry(1, 3), veil("#0f0")), (gfx.plane_geometry(), veil("#fff"))
    kinds = [shaded] * 8 + [green] * 3 + [white]
    panes, lone = gx.Instances(*shaded, matrices[:8], name="panes"), gfx.Mesh(*white)
    lone.local.matrix = matrices[11]
    scene = stage.staged(panes, gx.Instances(*green, matrices[8:11]), lone)

    def reference(eye):
        meshes = [gfx.Mesh(*kind) for kind in kinds]
        for mesh, matrix in zip(meshes, matrices, strict=True):
            mesh.local.matrix, mesh.render_order = matrix, float(matrix[:3, 3] @ eye)
        return gx.render(stage.staged(*meshes, eye=eye), size=SIZE)

    with gx.Renderer(scene, ARMS[arm.split(",")[0]], size=SIZE) as renderer:
        for eye, mirror in (((0, 0, 7), 1), ((3, 1, -7), 1), ((3, 1, -7), -1)):
            matrices[:8, 2, 3] *= mirror
            panes.write(slice(None), matrices[:8])
            scene.camera.local.position = eye
            scene.camera.look_at((0, 0, 0))
            triangles = renderer.draw()["triangles"]
            assert_allclose(renderer.image(), reference(eye), atol=1)
            assert triangles == (22 if "levels" in arm or arm == "culled" else 24)


@pytest.mark.parametrize("techniques", [[], [gx.Batching(), gx.Culling()]], ids=["plain", "culled"])
def test_many_instances_are_sorted_in_few_calls(techniques):
    """Just the nearest is turned round, and it comes first."""
    matrices = placed(np.outer(np.linspace(1, -1, 20_000), (0, 0, 1)), 0.1)
    matrices[0, :2] *= -1
    pane = shaded_pane()
    pane.colors.data[:, 3] = 1
    material = gfx.MeshBasicMaterial(color_mode="vertex", alpha_mode="blend")
    scene = stage.staged(gx.Instances(pane, material, matrices), eye=(0, 0, 2))
    nearest = stage.staged(gx.Instances(pane, material, matrices[:1]), eye=(0, 0, 2))
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        counters = renderer.draw()
        assert counters["calls"] < 200 and counters["triangles"] == 40_000
        assert np.array_equal(renderer.image(), gx.render(nearest, size=SIZE))


def test_instances_that_only_add_light_are_not_taken_apart():
    sparks = [
        gx.Instances(pane_at(z), gfx.MeshBasicMaterial(alpha_mode="add"), placed(np.eye(3) * 2))
        for z in (0, 0.5)
    ]
    assert stage.drawn(stage.staged(*sparks), size=SIZE)[1]["forward"] == 2
