"""In the viewport, a card scene is built on the backend's thread."""

import threading

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.cards import backend
from gpuexp._engine.drivers.live import LiveRenderer, NothingPublished, flush
from tests.engine.cards.drawing import SIZE, page
from tests.stage import box, staged


class Gate:
    """While it is shut, no card tree is flattened."""

    def __init__(self):
        self.open, self.threads, self.error = threading.Event(), [], None
        self.open.set()

    def guard(self, flatten):
        def guarded(*args, **options):
            self.threads.append(threading.current_thread().name)
            assert self.open.wait(60)
            if self.error:
                raise self.error
            return flatten(*args, **options)

        return guarded


@pytest.fixture
def gate(monkeypatch):
    gate = Gate()
    monkeypatch.setattr(backend, "Flattener", gate.guard(backend.Flattener))
    yield gate
    gate.open.set()
    flush().result()


def crowd():
    return gx.Card(children=[gx.Card(i % 20, i // 20, 1, 1, fill="#f00") for i in range(300)])


def marker(x):
    return gx.Card(x, 40, 10, 10, fill="#0f0")


def settle(renderer):
    for _ in range(10):
        try:
            renderer.draw()
            if not renderer.building:
                return renderer.image().copy()
        except NothingPublished:
            pass
        flush().result()
    raise AssertionError("it never stopped building")


def live(scene, on_published=lambda: None):
    renderer = LiveRenderer(scene, on_published)
    renderer.size = SIZE
    settle(renderer)
    flush().result()
    return renderer


def test_a_rebuild_does_not_freeze_the_view_or_lose_the_edits_made_meanwhile(gate):
    scene, published = page(crowd()), threading.Event()
    renderer = live(scene, published.set)
    before = renderer.image().copy()
    published.clear()
    gate.open.clear()
    scene.root.children.append(added := marker(0))
    renderer.draw()
    assert renderer.building
    assert np.array_equal(renderer.image(), before)
    added.x, added.radius = 30, 4
    scene.root.children.append(marker(60))
    assert not published.is_set()
    gate.open.set()
    assert published.wait(60)

    image = settle(renderer)
    assert all(name.startswith("gpuexp-backend") for name in gate.threads)
    assert image[45, [5, 35, 65], 1].tolist() == [0, 255, 255]
    assert np.array_equal(image, gx.render(gx.Scene(scene.root), size=SIZE))


def test_sizes_that_are_overtaken_are_never_built(gate):
    renderer = live(page(crowd()))
    gate.open.clear()
    gate.threads.clear()
    for width in (50, 51, 52, 53):
        renderer.size = width, 30
        renderer.draw()
        assert renderer.building
        assert renderer.image().shape == (64, 96, 4)
    gate.open.set()
    assert settle(renderer).shape == (30, 53, 4)
    assert len(gate.threads) <= 2


def test_a_tree_that_changes_in_every_frame_is_still_shown(gate):
    scene = page(crowd())
    renderer = live(scene)
    for x in range(0, 50, 10):
        gate.open.clear()
        scene.root.children.append(marker(x))
        renderer.draw()
        assert renderer.building
        gate.open.set()
        flush().result()
    assert renderer.image()[45, 5, 1] == 255


def test_the_3d_scene_moves_on_while_its_overlay_is_built(gate):
    mesh = box(gfx.MeshBasicMaterial(color="#00f"))
    scene = staged(mesh)
    scene.overlay = crowd()
    renderer = live(scene)
    before = renderer.image().copy()
    gate.open.clear()
    scene.overlay.children.append(marker(0))
    mesh.local.x = 1
    renderer.draw()
    assert renderer.building
    assert not np.array_equal(renderer.image(), before)


def test_another_renderer_waits_and_is_never_behind(gate):
    scene = page(crowd())
    renderer = live(scene)
    gate.open.clear()
    scene.root.children.append(marker(0))
    renderer.draw()
    scene.root.children.append(marker(30))
    threading.Timer(0.05, gate.open.set).start()
    assert gx.render(scene, size=SIZE)[45, [5, 35], 1].tolist() == [255, 255]


def test_an_error_in_the_build_is_raised_by_a_draw_and_then_forgotten(gate):
    scene = page(crowd())
    renderer = live(scene)
    scene.root.children.append(marker(0))
    gate.error = gx.Error("too much")
    with pytest.raises(gx.Error, match="too much"):
        settle(renderer)
    gate.error = None
    assert settle(renderer)[45, 5, 1] == 255
