import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import pixel_of
from tests.support import assert_same_image, share_differing

SIZE = (160, 90)


def small(steps=8, **options):
    scene = gx.scenes.drive(steps, **options)
    scene.shadow_size = 256
    return scene


def car_of(scene):
    (car,) = scene.root.iter(lambda thing: thing.name == "car")
    return car


@pytest.fixture(scope="module")
def scene():
    return small()


def test_it_is_light_and_has_its_effects(scene):
    meshes = list(scene.root.iter(lambda thing: isinstance(thing, gfx.Mesh)))
    assert len(meshes) < 200
    assert sum(mesh.geometry.indices.nitems for mesh in meshes) < 50_000
    assert (scene.name, scene.notes, scene.fog.steps) == ("drive", [], 8)
    assert isinstance(car_of(scene), gfx.Group)


@pytest.mark.parametrize("time", [-3, 0, 4.2, 1e6])
def test_the_car_holds_its_speed_and_its_place_in_the_picture(scene, time):
    car, places = car_of(scene), []
    for moment in time, time + 0.01:
        scene.animate(moment)
        places.append(car.world.position.copy())
    assert np.linalg.norm(places[1] - places[0]) == pytest.approx(0.45, rel=0.03)
    row, column = pixel_of(scene, places[1] + (0, 0.7, 0), (1600, 900))
    assert abs(column - 800) <= 2 and 500 < row < 620


def test_a_frame_depends_on_time_alone_and_the_road_loops(scene):
    first = gx.render(scene, size=SIZE, time=1)
    assert share_differing(first, gx.render(scene, size=SIZE, time=7)) > 0.5
    assert np.array_equal(first, gx.render(scene, size=SIZE, time=1))
    assert_same_image(first, gx.render(scene, size=SIZE, time=1 + 3 * scene.duration))


def test_motion_has_no_jump_where_a_lap_ends(scene):
    wgsl = "fn shade(p: Pixel) -> vec4f { return vec4f(abs(read_motion(p.uv)) / 40.0, 0, 1); }"

    class Motion:
        def apply(self, frame):
            return frame.add(gx.Pass("show", wgsl, reads=["motion"]))

    def z(time):
        scene.animate(time)
        return car_of(scene).world.z

    times = np.arange(0, scene.duration, 1 / 60)
    jump = np.diff([z(time) for time in times]).argmax()
    before, after = (
        gx.render(scene, [Motion()], size=SIZE, time=t) for t in times[jump : jump + 2]
    )
    assert share_differing(before, after, 40) < 0.1
    assert (after[..., :2].max(axis=-1) > 40).mean() > 0.4
    assert after[58, 80, :2].max() < 10  # the car


def test_at_rest_nothing_moves_and_the_overlay_is_translucent():
    scene = small(speed=0)
    image = gx.render(scene, size=SIZE)
    assert np.array_equal(image, gx.render(scene, size=SIZE, time=5))
    scene.overlay = None
    covered = (image != gx.render(scene, size=SIZE)).any(axis=-1)
    assert covered[75, 15] and covered[75, 145] and not covered[:, 30:130].any()


def test_driving_keeps_the_frame(scene):
    with gx.Renderer(scene, size=(32, 18)) as renderer:
        renderer.draw(0)
        frame = renderer.frame
        for time in np.linspace(0, scene.duration, 7):
            renderer.draw(time)
            assert renderer.frame is frame


@pytest.mark.parametrize("bad", [{"steps": 0}, {"speed": -1}, {"speed": "fast"}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(gx.Error, match=next(iter(bad))):
        gx.scenes.drive(**bad)
