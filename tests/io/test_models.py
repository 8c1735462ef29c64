"""Real models, beside pygfx's own loader where that is right."""

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.writer import all_of, corners, load
from tests.support import model, model_files


def surface(meshes):
    """The triangles' number, and the mean and the spread of their corners in the world."""
    points = np.vstack(
        [corners(m).reshape(-1, 3) @ m.world.matrix[:3, :3].T + m.world.position for m in meshes]
    )
    return np.r_[len(points), points.mean(axis=0), points.std(axis=0)]


@pytest.mark.parametrize("path", model_files(), ids=lambda path: path.parent.name)
def test_every_model_is_framed_and_lit(path):
    image = gx.render(load(path), size=(64, 48))
    drawn = image[..., 3] > 0
    assert drawn.mean() > 0.02
    assert image[drawn, :3].mean() > 30


@pytest.mark.parametrize("name", ["ISS", "NegativeScaleTest", "SmallStore", "VertexColorTest"])
def test_geometry_agrees_with_pygfx(name):
    theirs = gfx.load_gltf(model(name), quiet=True).scene
    expected = surface(theirs.iter(lambda thing: isinstance(thing, gfx.Mesh)))
    assert_allclose(surface(all_of(load(model(name)))), expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("clip", [0, 2])
def test_a_clip_poses_the_bones_as_pygfx_does(clip):
    ours, theirs = load(model("Fox"), clip=clip), gfx.load_gltf(model("Fox"), quiet=True)
    ours.animate(0.3)
    mixer = gfx.AnimationMixer()
    mixer.clip_action(theirs.animations[clip]).play()
    mixer.update(0.3)
    expected = {bone.name: bone.world.matrix for bone in theirs.scene.iter()}
    bones = all_of(ours, gfx.Bone)
    assert len(bones) == 24
    for bone in bones:
        assert_allclose(bone.world.matrix, expected[bone.name], atol=0.02)
