"""Clips, skins and morph targets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

import gpuexp as gx
from tests.io.writer import CLEAR, SQUARE, WHITE, all_of, cells, middle

SMALL = np.multiply(SQUARE, 0.4)


def posed(scene, time):
    scene.animate(time)
    return all_of(scene)[0]


def covered(scene, time):
    return np.argwhere(np.array(cells(scene, time))[..., 3]).tolist()


@pytest.mark.parametrize(
    ("interpolation", "expected"), [("LINEAR", [2, 2, 3, 6, 5, 3]), ("STEP", [2, 2, 2, 6, 6, 2])]
)
def test_keys_are_held_before_the_first_and_the_clip_loops(file, loaded, interpolation, expected):
    values = [(2, 0, 0), (6, 0, 0), (4, 0, 0)]
    file.clip(file.shape(), "translation", [1, 3, 4], values, interpolation)
    scene = loaded()
    assert scene.duration == 4
    assert_allclose([posed(scene, t).local.x for t in (0, 1, 1.5, 3, 3.5, 5.5)], expected)


def test_a_channel_that_is_not_played_counts_towards_the_clips_length(file, loaded):
    file.clip(file.shape(), "translation", [0, 1], [(0, 0, 0), (2, 0, 0)])
    (clip,) = file["animations"]
    pointer = {"KHR_animation_pointer": {"pointer": "/materials/0/alphaCutoff"}}
    clip["samplers"].append({"input": file.accessor([0, 4]), "output": file.accessor([0, 1])})
    clip["channels"].append({"sampler": 1, "target": {"path": "pointer", "extensions": pointer}})
    scene = loaded()
    assert scene.duration == 4
    assert_allclose([posed(scene, t).local.x for t in (0.5, 1.5, 4.5)], [1, 2, 1])


def test_cubic_splines_agree_with_scipy(file, loaded):
    times, (entering, values, leaving) = [0, 0.5, 3], np.random.default_rng(0).random((3, 3, 3))
    keys = np.stack([entering, values, leaving], axis=1).reshape(-1, 3)
    file.clip(file.shape(), "translation", times, keys, "CUBICSPLINE")
    scene = loaded()
    spline = CubicHermiteSpline(times[1:], values[1:], [leaving[1], entering[2]])
    for time in 0.5, 1.1, 2.9:
        assert_allclose(posed(scene, time).local.position, spline(time), atol=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_rotations_take_the_short_way_at_an_even_pace(file, loaded, sign):
    ends = Rotation.from_rotvec([(0.3, 0, 0), (0, 2, 1)])
    stored = np.rint(ends.as_quat() * [[32767], [sign * 32767]])
    file.clip(file.shape(), "rotation", [0, 1], file.accessor(stored, "int16", normalized=True))
    matrix = posed(loaded(), 0.2).local.matrix[:3, :3]
    assert_allclose(matrix, Slerp([0, 1], ends)(0.2).as_matrix(), atol=1e-3)


def test_a_clip_through_scale_zero(file, loaded):
    scales = [(1, 1, 1), (0, 0, 0), (-1, 1, 1), (-1, 1, 1)]
    file.clip(file.shape(material=file.unlit()), "scale", [0, 1, 2, 3], scales)
    file.front_camera()
    scene = loaded()
    assert [middle(scene, time)[0][0] for time in (0, 1, 2, 0)] == [WHITE, CLEAR, WHITE, WHITE]


def test_the_choice_of_clip(file, loaded):
    node = file.shape()
    for x, name in (1, "walk"), (2, "run"):
        file.clip(node, "translation", [0, x], [(x, 0, 0)] * 2, name=name)
    for clip, x in (None, 1), ("run", 2), (1, 2), (np.int64(0), 1):
        scene = loaded(clip=clip)
        assert (posed(scene, 0).local.x, scene.duration) == (x, x)
    with pytest.raises(gx.Error, match=r"0 or 'walk', 1 or 'run'.*got 'fly'"):
        loaded(clip="fly")


def test_a_clip_of_one_key_is_a_still_pose(file, loaded):
    file.clip(file.shape(), "translation", [0], [(3, 0, 0)])
    scene = loaded()
    assert (scene.animate, scene.duration, all_of(scene)[0].local.x) == (None, 0, 3)


def test_a_skin_follows_its_joints_and_not_its_own_node(file, loaded):
    file.shape(
        SMALL + np.array([0.5, 0.5, 0]),
        JOINTS_0=file.accessor([(1, 0, 200, 0)] * 4, "uint8"),
        WEIGHTS_0=file.accessor([(100, 100, 0, 0)] * 4, "uint8", normalized=True),
        material=file.unlit(),
        node={"skin": 0, "translation": [50, 0, 0]},
    )
    still, moving = file.add("nodes"), file.add("nodes")
    undo = np.eye(4)
    undo[3, :3] = 0, -1, 0
    file.add("skins", joints=[still, moving], inverseBindMatrices=file.accessor([np.eye(4), undo]))
    file.clip(moving, "translation", [0, 2], [(0, 1, 0), (-8, 1, 0)])
    file.front_camera()
    scene = loaded()
    assert (covered(scene, 0), covered(scene, 1)) == ([[1, 2]], [[1, 0]])


def test_of_eight_joints_the_strongest_four_count(file, loaded):
    file.shape(
        JOINTS_0=file.accessor([(0, 1, 2, 3)] * 4, "uint8"),
        JOINTS_1=file.accessor([(4, 0, 0, 0)] * 4, "uint16"),
        WEIGHTS_0=[(0.1, 0.04, 0.2, 0.16)] * 4,
        WEIGHTS_1=[(0.5, 0, 0, 0)] * 4,
        node={"skin": file.add("skins", joints=[1, 2, 3, 4, 5])},
    )
    file["nodes"] += [{}] * 5
    scene = loaded()
    geometry = all_of(scene)[0].geometry
    assert geometry.skin_indices.data[0].tolist() == [4, 2, 3, 0]
    assert_allclose(geometry.skin_weights.data[0], np.array([0.5, 0.2, 0.16, 0.1]) / 0.96, 1e-5)
    assert "strongest four" in scene.notes[0]


def test_morph_weights_come_from_the_mesh_then_the_node_then_the_clip(file, loaded):
    targets = [{"POSITION": file.accessor([move] * 4)} for move in ((1, 0, 0), (0, 1, 0))]
    node = file.shape(SMALL, targets=targets, material=file.unlit())
    file.front_camera()
    file["meshes"][0]["weights"] = [0.5, 0.5]
    assert covered(loaded(), 0) == [[1, 2]]
    file["nodes"][node]["weights"] = [-1.5, 0.5]
    assert covered(loaded(), 0) == [[1, 0]]
    file.clip(node, "weights", [0, 2], [0, 0, 3, -3])
    assert covered(loaded(), 1) == [[3, 3]]
