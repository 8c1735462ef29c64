"""`gx.Instances`, and moving a few of many."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.ir import meshes as _meshes
from tests.stage import bending_bar, mesh, morphing_ball, staged

SIZE = (64, 48)
BOX = gfx.box_geometry(0.6, 0.6, 0.6)
RED = gfx.MeshStandardMaterial(color="#d43")


def at(positions):
    matrices = np.tile(np.eye(4), (len(positions), 1, 1))
    matrices[:, :3, 3] = positions
    return matrices


def varied():
    matrices = at([(-1.5, 0, 0), (0, 0, 0), (1.5, 0, 0), (0, 1, 0)])
    matrices[0, :3, :3] = [[0.8, 0.3, 0.6], [0, 1.5, 0], [-0.6, 0, 0.8]]
    matrices[1, 0, 0] = -2
    return matrices


def in_a_group(*children):
    group = gfx.Group()
    group.add(*children)
    group.local.euler_y, group.local.scale, group.local.y = 0.4, (1, 0.8, 1), -0.3
    return staged(group)


def meshes(matrices):
    made = [mesh(BOX, RED) for _ in matrices]
    for each, matrix in zip(made, matrices, strict=True):
        each.local.state_basis = "matrix"
        each.local.matrix = matrix
    return made


def test_they_look_as_meshes_do_and_follow_writes_and_their_node():
    matrices = varied()
    many = gx.Instances(BOX, RED, matrices)
    scene = in_a_group(many)
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        before = renderer.image()
        assert (before == gx.render(in_a_group(*meshes(matrices)), size=SIZE)).all()

        matrices[2, 1, 3], matrices[3, 2, 2] = -1, -1  # The last is mirrored from now on.
        many.write([2, -1], matrices[2:])
        many.write(0, np.full((4, 4), np.nan))
        many.local.x = 0.25
        renderer.draw()
        matrices[:, 0, 3] += 0.25
        assert (renderer.image() == gx.render(in_a_group(*meshes(matrices[1:])), size=SIZE)).all()
        assert (renderer.image() != before).any()


@pytest.mark.parametrize("kind", ["Instances", "InstancedMesh"])
@pytest.mark.parametrize("count", [1, 40])
def test_only_the_rows_that_move_are_uploaded(kind, count):
    matrices = at(np.full((5000, 3), 100.0))
    if kind == "Instances":
        many = gx.Instances(BOX, RED, matrices)
    else:
        many = gfx.InstancedMesh(BOX, RED, len(matrices))
        many.instance_buffer.data["matrix"] = matrices.mT
    rows = np.linspace(4999, 0, count).astype(int)
    moved = at([(0.1 * index - 2, np.sin(index), 0) for index in range(count)])
    with gx.Renderer(staged(many), size=SIZE) as renderer:
        renderer.draw()
        steady = renderer.draw()["upload_bytes"]
        if kind == "Instances":
            many.write(rows, moved)
        else:
            for row, matrix in zip(rows, moved, strict=True):
                many.set_matrix_at(row, matrix)
        assert 48 * count <= renderer.draw()["upload_bytes"] - steady <= 52 * count + 8
        few = gx.Instances(BOX, RED, moved[::-1])
        assert (renderer.image() == gx.render(staged(few), size=SIZE)).all()


def test_a_renderer_that_missed_many_writes_catches_up():
    many = gx.Instances(BOX, RED, at(np.full((5000, 3), 100.0)))
    scene, moved = staged(many), at([(0.04 * index - 2, np.sin(index), 0) for index in range(100)])
    with gx.Renderer(scene, size=SIZE) as busy, gx.Renderer(scene, size=SIZE) as idle:
        idle.draw()
        for row, matrix in enumerate(moved):
            many.write(row * 7, matrix)
            scene._read(0, SIZE, 1, motion=False)
        busy.draw()
        idle.draw()
        assert (idle.image() == busy.image()).all() and idle.image().any()


def test_a_pose_buffer_in_two_bindings_gives_the_same_picture(monkeypatch):
    def picture():
        many = gx.Instances(BOX, RED, at([(0.2 * index - 2, 1, -1) for index in range(20)]))
        bar, ball = bending_bar(RED)[0], morphing_ball(RED, (2, 0, 0))
        return gx.render(staged(many, bar, ball), size=SIZE)

    whole = picture()
    monkeypatch.setattr(_meshes, "_POSE_PART", 48 * 16)
    assert (picture() == whole).all()


def test_pygfx_and_the_framing_camera_see_them_all():
    many = gx.Instances(BOX, RED, at([(-50, 0, 0), (70, 1, 2)]), name="pair")
    assert np.allclose(many.get_bounding_box(), [(-50.3, -0.3, -0.3), (70.3, 1.3, 2.3)])
    assert gx.Scene(many).camera.world.z > 70
    assert many.count == 2 and many.matrices[1, :, 3].tolist() == [70, 1, 2, 1]


def test_none_at_all_is_an_empty_picture():
    assert not gx.render(staged(gx.Instances(BOX, RED, np.zeros((0, 4, 4)))), size=SIZE).any()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda _: gx.Instances(BOX, RED, np.eye(4)), r"N x 4 x 4 numbers; got float64 of shape"),
        (lambda _: gx.Instances(BOX, RED, "many"), "N x 4 x 4"),
        (lambda _: gx.Instances(BOX, RED, varied().mT), r"matrix 0 .* matrices\.mT"),
        (lambda _: gx.Instances(RED, BOX, varied()), "geometry must be"),
        (lambda _: gx.Instances(BOX, None, varied()), "material must be"),
        (lambda _: gx.Instances(BOX, RED, np.broadcast_to(1, (5 << 20, 4, 4))), "4,194,304"),
        (lambda many: many.write([0, 4], np.eye(4)), "no row 4; there are 4"),
        (lambda many: many.write([0.5], np.eye(4)), "whole numbers"),
        (lambda many: many.write([True, False], np.eye(4)), "a mask of 4"),
        (lambda many: many.write(slice(3), varied()), "3 rows, but 4 matrices"),
    ],
)
def test_mistakes_change_nothing(act, message):
    many = gx.Instances(BOX, RED, varied())
    with pytest.raises(gx.Error, match=message):
        act(many)
    assert np.allclose(many.matrices, varied())


def test_hiding_a_mirrored_one_uploads_no_more_than_its_row():
    matrices = at(np.random.default_rng(0).uniform(-1, 1, (2000, 3)))
    matrices[7, :3, 0] *= -1
    many = gx.Instances(gfx.box_geometry(), gfx.MeshBasicMaterial(), matrices)
    with gx.Renderer(staged(many), size=(16, 12)) as renderer:
        renderer.draw()
        sent = []
        for row in (3, 7):
            many.write(row, np.diag([0, 0, 0, 1]))
            sent.append(renderer.draw()["upload_bytes"])
    assert sent[0] == sent[1]
