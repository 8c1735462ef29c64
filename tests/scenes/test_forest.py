import numpy as np
import pygfx as gfx
import pytest
from matplotlib.tri import LinearTriInterpolator, Triangulation
from scipy.spatial import KDTree

import gpuexp as gx
from tests.support import assert_same_image, share_differing

SIZE = (160, 90)
TREES = ("beech", "maple", "birch", "spruce", "fir", "pine")


def kinds_of(scene):
    return {each.name: each for each in scene.root.children if isinstance(each, gx.Instances)}


def places(*kinds):
    return np.concatenate([each.matrices[:, :3, 3] for each in kinds])


def geometry_of(scene, name):
    (mesh,) = scene.root.iter(lambda thing: thing.name == name)
    return mesh.geometry


def walk(scene, steps):
    """Where the eye is, all round the path."""
    eyes = []
    for time in np.linspace(0, scene.duration, steps, endpoint=False):
        scene.animate(time)
        eyes.append(scene.camera.world.position.copy())
    return np.array(eyes)


@pytest.fixture(scope="module")
def small():
    scene = gx.scenes.forest(1_000)
    scene.shadow_size = 256
    return scene


@pytest.fixture(scope="module")
def wide():
    return gx.scenes.forest(100_000)


@pytest.fixture(scope="module")
def height_at(wide):
    ground = geometry_of(wide, "ground")
    points, point_of = np.unique(ground.positions.data + 0.0, axis=0, return_inverse=True)
    corners = point_of.ravel()[ground.indices.data]
    corners = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
    between = LinearTriInterpolator(Triangulation(*points.T[::2], corners), points[:, 1])
    return lambda places: between(places[..., 0], places[..., 2]).filled(np.nan)


@pytest.mark.parametrize("instances", [1, 2, 37, 1_000_003])
def test_it_has_exactly_that_many_objects_and_a_tree_among_them(instances):
    scene = gx.scenes.forest(instances)
    kinds = kinds_of(scene)
    assert sum(each.count for each in kinds.values()) == instances
    assert kinds.keys() & TREES
    assert all(np.isfinite(each.matrices).all() for each in kinds.values())
    assert (scene.name, scene.notes) == ("forest", [])
    assert len(list(scene.root.iter())) < 60


def test_more_objects_make_a_wider_wood_and_no_denser_one(small, wide):
    def density(scene):
        spots = places(*kinds_of(scene).values())[:, ::2]
        return len(spots) / np.mean(np.sum(spots**2, axis=1))

    assert density(small) == pytest.approx(density(wide), rel=0.25)


def test_everything_stands_on_the_ground(wide, height_at):
    spots = places(*kinds_of(wide).values())[::7]
    assert np.abs(spots[:, 1] - height_at(spots)).max() < 0.001


def test_the_eye_keeps_to_the_path_at_a_walkers_height_and_meets_no_tree(wide, height_at):
    eyes, kinds = walk(wide, 400), kinds_of(wide)
    assert eyes[:, 1] - height_at(eyes) == pytest.approx(1.7, abs=0.1)
    path = geometry_of(wide, "path").positions.data
    assert KDTree(path[:, ::2]).query(eyes[:, ::2])[0].max() < 1
    large = places(*(kinds[name] for name in (*TREES, "boulder", "bush")))
    assert KDTree(large[:, ::2]).query(eyes[:, ::2])[0].min() > 1.8
    strides = np.linalg.norm(eyes - np.roll(eyes, 1, axis=0), axis=1)
    assert strides / (wide.duration / 400) == pytest.approx(2, rel=0.25)


def test_the_land_alone_hides_most_of_the_wood(wide, height_at):
    tops = places(*kinds_of(wide).values())[::500] + np.array([0, 1, 0])
    for eye in walk(wide, 4):
        rays = eye + np.linspace(0, 1, 50)[:, None, None] * (tops - eye)
        hidden = (rays[..., 1] < height_at(rays)).any(axis=0)
        assert hidden.mean() > 0.8


def test_the_shadow_map_holds_the_walker_and_moves_by_whole_texels(wide):
    (sun,) = wide.root.iter(lambda thing: isinstance(thing, gfx.DirectionalLight))
    view = sun.shadow.camera
    for time in np.linspace(0, wide.duration, 9):
        wide.animate(time)
        back = sun.world.position - sun.target.world.position
        right = np.cross((0, 1, 0), back)
        axes = np.array([right, np.cross(back, right)])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True) * [[view.width], [view.height]]
        assert np.abs(axes @ (wide.camera.world.position - sun.world.position)).max() < 0.45
        texels = axes @ sun.world.position * wide.shadow_size
        assert texels == pytest.approx(np.rint(texels), abs=0.01)


def test_a_seed_gives_one_wood(small):
    def ferns(scene):
        return kinds_of(scene)["fern"].matrices

    assert np.array_equal(ferns(small), ferns(gx.scenes.forest(1_000)))
    assert not np.allclose(ferns(small), ferns(gx.scenes.forest(1_000, seed=1)))


def test_a_frame_depends_on_time_alone_and_the_path_loops(small):
    with gx.Renderer(small, size=SIZE) as renderer:

        def picture(time):
            renderer.draw(time)
            return renderer.image()

        first, frame = picture(1), renderer.frame
        assert share_differing(first, picture(9)) > 0.5
        assert np.array_equal(first, picture(1))
        assert_same_image(first, picture(1 + 3 * small.duration))
        assert renderer.frame is frame


def test_culling_draws_a_small_part_of_it_and_the_same_picture():
    scene, drawn, pictures = gx.scenes.forest(40_000), [], []
    (sun,) = scene.root.iter(lambda thing: isinstance(thing, gfx.DirectionalLight))
    sun.cast_shadow, scene.fog = False, None
    scene.update()
    whole = sum(each.count * each.geometry.indices.nitems for each in kinds_of(scene).values())
    for occlusion in (False, True):
        with gx.Renderer(scene, [gx.Batching(), gx.Culling(occlusion)], size=SIZE) as renderer:
            drawn.append([renderer.draw() for _ in range(1 + occlusion)][-1]["triangles"])
            pictures.append(renderer.image())
    assert drawn[1] < 0.7 * drawn[0] and drawn[1] < 0.2 * whole
    assert np.array_equal(*pictures)


@pytest.mark.parametrize(
    "bad", [{"instances": 0}, {"instances": 4_000_001}, {"instances": 2.5}, {"seed": -1}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(gx.Error, match=next(iter(bad))):
        gx.scenes.forest(**bad)
