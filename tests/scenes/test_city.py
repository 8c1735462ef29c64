import numpy as np
import pygfx as gfx
import pylinalg as la
import pytest

import gpuexp as gx
from gpuexp._errors import ArgumentError
from gpuexp.scenes._city.scene import city


def meshes_of(scene):
    return list(scene.root.iter(lambda thing: isinstance(thing, gfx.Mesh)))


def positions(scene):
    return np.array([mesh.local.position for mesh in meshes_of(scene)])


def value_of(material):
    maps = (material.map, material.emissive_map)
    texels = (texture_map.texture.data.tobytes() for texture_map in maps if texture_map)
    return (material.uniform_buffer.data.tobytes(), *texels)


def inside(camera, points):
    x, y, z = la.vec_transform(points, camera.camera_matrix).T
    return (abs(x) <= 1) & (abs(y) <= 1) & (z >= 0) & (z <= 1)


@pytest.fixture(scope="module")
def town():
    return city(1000, moving=0.01)


@pytest.mark.parametrize(
    ("objects", "materials"),
    [(1, 1), (1, 256), (2, 2), (3, 256), (17, 5), (18, 18), (100, 1), (100, 7), (450, 450)],
)
def test_the_counts_are_exact(objects, materials):
    meshes = meshes_of(city(objects, materials))
    assert len(meshes) == objects
    assert len({value_of(mesh.material) for mesh in meshes}) == min(objects, materials)


def test_meshes_are_small_shared_textured_and_opaque(town):
    meshes = meshes_of(town)
    assert len({id(mesh.material) for mesh in meshes}) == 256
    assert 24 <= len({id(mesh.geometry) for mesh in meshes}) <= 48
    assert 12 <= np.mean([mesh.geometry.indices.nitems for mesh in meshes]) <= 40
    assert np.mean([mesh.geometry.positions.nitems for mesh in meshes]) <= 36
    for material in (mesh.material for mesh in meshes):
        assert type(material) is gfx.MeshStandardMaterial
        assert (material.side, material.alpha_mode) == ("front", "solid")
        assert material.map.texture.generate_mipmaps
    assert (town.name, town.notes) == ("city", [])


def test_no_face_is_inside_out(town):
    for geometry in {id(mesh.geometry): mesh.geometry for mesh in meshes_of(town)}.values():
        a, b, c = geometry.positions.data[geometry.indices.data.T].astype(float)
        areas = np.cross(b - a, c - a)
        assert (areas[:, 1] > 0).any()
        # Seen from below the ground's middle, an outward surface encloses a positive volume.
        assert (areas * (a - (0, -0.01, 0))).sum() > 0


@pytest.mark.parametrize("time", [0, 17, 45, 71, 100])
def test_most_of_the_city_is_in_view(town, time):
    town.animate(time)
    town.camera.set_view_size(1280, 720)
    assert inside(town.camera, positions(town)).mean() >= 0.8


def test_the_shadow_map_covers_every_caster_and_little_else(town):
    (sun,) = town.root.iter(lambda thing: isinstance(thing, gfx.DirectionalLight))
    sun.shadow._update_matrix(sun)
    casters = [mesh for mesh in meshes_of(town) if mesh.cast_shadow]
    points = np.vstack(
        [la.vec_transform(m.geometry.positions.data, m.world.matrix) for m in casters]
    )
    assert inside(sun.shadow.camera, points).all()
    assert (np.ptp(la.vec_transform(points, sun.shadow.camera.camera_matrix), axis=0)[:2] > 1).all()


@pytest.mark.parametrize("moving", [0, 0.05, 0.5, 1])
def test_the_first_meshes_move_as_a_function_of_time(moving):
    scene = city(200, 8, moving=moving)
    start = positions(scene)
    scene.animate(1 / 60)
    assert np.flatnonzero((positions(scene) != start).any(axis=1)).tolist() == list(
        range(round(200 * moving))
    )
    scene.animate(0)
    assert np.array_equal(positions(scene), start)


def test_cars_stay_on_land():
    scene = city(200, 8, moving=0.1)
    names = np.array([mesh.name for mesh in meshes_of(scene)])
    blocks = positions(scene)[names == "ground"]
    for time in range(0, 60, 3):
        scene.animate(time)
        cars = positions(scene)[names == "car"]
        from_block = abs(cars[:, None] - blocks).max(axis=2).min(axis=1)
        assert ((from_block > 27) & (from_block <= 32)).all()  # the road is a block's outer 5 m


def test_the_seed_decides_the_city():
    first, again, other = (city(60, 4, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(positions(first), positions(again))
    assert value_of(meshes_of(first)[0].material) == value_of(meshes_of(again)[0].material)
    assert not np.array_equal(positions(first), positions(other))


@pytest.mark.parametrize(
    "bad", [{"objects": 0}, {"objects": 10**9}, {"materials": 0}, {"moving": 1.5}, {"seed": "a"}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ArgumentError, match=next(iter(bad))):
        city(**bad)


def test_at_night_its_lamps_are_lights_that_light_the_streets():
    def drawn(lamps, techniques=()):
        scene = gx.scenes.city(40, 4, night=True, lamps=lamps)
        scene.shadow_size = 64
        with gx.Renderer(scene, techniques, size=(64, 36)) as renderer:
            renderer.draw()
            return renderer.read("lights"), renderer.image()

    (lights, image), (moon, dark) = drawn(37), drawn(0)
    assert (len(lights), len(moon)) == (38, 1)
    assert len(np.unique(lights["position"], axis=0)) == 38
    assert (image[..., 0] > dark[..., 0].astype(int) + 30).mean() > 0.05
    assert np.array_equal(drawn(37, [gx.ClusteredLights()])[1], image)
    with pytest.raises(gx.Error, match="night=True"):
        gx.scenes.city(40, 4, lamps=5)
