import numpy as np
import pygfx as gfx
import pylinalg as la
import pytest

from gpuexp._notebook.navigation import Navigator
from tests.notebook.front_end import FrontEnd, drive
from tests.stage import box, staged

SIZE = (400, 300)


def seen_at(navigator, point):
    camera = navigator.scene.camera
    camera.set_view_size(*SIZE)
    x, y, depth = la.vec_transform(point, camera.camera_matrix)
    assert 0 < depth < 1
    return np.array([0.5 + x / 2, 0.5 - y / 2]) * SIZE


@pytest.fixture(params=["never aimed", "aimed", "orthographic", "z up", "in a scaled group"])
def navigator(request):
    scene = staged(box(gfx.MeshBasicMaterial()), eye=(2, 1.5, 5))
    if request.param == "aimed":
        scene.camera.show_pos((0, 0, 0))
    elif request.param == "orthographic":
        scene.camera.fov, scene.camera.width, scene.camera.height = 0, 4, 4
    elif request.param == "z up":
        scene.camera.show_pos((0, 0, 0), up=(0, 0, 1))
    elif request.param == "in a scaled group":
        group = gfx.Group()
        group.local.scale = 3
        scene.root.add(group.add(scene.camera))
    return Navigator(scene)


def test_an_orbit_keeps_the_subject_in_the_middle_and_the_horizon_level(navigator):
    own = navigator.original.camera
    pose, up = own.world.matrix.copy(), own.world.reference_up
    front = la.vec_normalize(own.world.position) / 2
    navigator.orbit(40, 0)
    assert seen_at(navigator, front)[0] > 202  # what is in front follows the pointer
    for move in ((170, 60), (0, 5000), (300, -9000)):
        navigator.orbit(*move)
        assert seen_at(navigator, (0, 0, 0)) == pytest.approx((200, 150), abs=0.1)
        right, above, _ = navigator.scene.camera.world.matrix[:3, :3].T
        assert right @ up == pytest.approx(0, abs=1e-4) and above @ up > 0
    assert np.array_equal(own.world.matrix, pose)


def test_a_pan_keeps_the_subject_under_the_pointer(navigator):
    navigator.zoom(0.5)
    navigator.pan(30, -20, SIZE)
    assert seen_at(navigator, (0, 0, 0)) == pytest.approx((230, 130), abs=0.1)


def test_a_zoom_scales_the_subject_and_never_clips_it(navigator):
    beside = la.vec_normalize(navigator.scene.camera.world.right) / 4
    before = seen_at(navigator, beside)[0] - 200
    navigator.zoom(0.5)
    assert seen_at(navigator, beside)[0] - 200 == pytest.approx(2 * before, rel=1e-3)
    for factor in (1e-3, 1e6):
        navigator.zoom(factor)
        assert seen_at(navigator, (0, 0, 0)) == pytest.approx((200, 150), abs=0.5)


def test_the_view_rides_with_the_scenes_camera_until_it_is_reset(navigator):
    own = navigator.original.camera
    navigator.orbit(100, 30)
    before = navigator.scene.camera.world.position.copy()
    own.world.position = own.world.position + np.array([7, 0, 0])
    assert navigator.scene.camera.world.position - before == pytest.approx((7, 0, 0), abs=1e-4)
    navigator.reset()
    assert navigator.scene.camera is own and not own.children


@pytest.mark.parametrize(
    ("key", "shift", "end"), [("ArrowRight", False, (30, 10)), ("ArrowDown", True, (10, 30))]
)
@drive
async def test_an_arrow_key_does_what_a_drag_does(key, shift, end):
    typed, dragged = FrontEnd(), FrontEnd()
    home = typed.view.image()
    typed.send("key", key=key, shift=shift)
    dragged.drag((10, 10), end, modifiers=["Shift"] * shift)
    assert np.array_equal(typed.view.image(), dragged.view.image())
    assert not np.array_equal(typed.view.image(), home)
    typed.send("key", key="Home", shift=False)
    assert np.array_equal(typed.view.image(), home)
