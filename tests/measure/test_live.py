"""The renderer that builds its frames on the backend's thread."""

import threading

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.drivers.live import LiveRenderer, NothingPublished, flush
from tests.stage import box, staged

SIZE = (48, 32)


class Gate:
    """Holds its build up until it is opened, and then paints the picture white."""

    def __init__(self):
        self.entered, self.opened, self.threads = threading.Event(), threading.Event(), []

    def apply(self, frame):
        self.threads.append(threading.current_thread())
        self.entered.set()
        assert self.opened.wait(60)
        return frame.add(gx.Pass("white", "fn shade(p: Pixel) -> vec4f { return vec4f(1.0); }"))


class Broken:
    def apply(self, frame):
        raise KeyError("broken")


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.opened.set()


@pytest.fixture
def scene():
    return staged(box(gfx.MeshBasicMaterial(color="red")), box(gfx.MeshBasicMaterial(), (1, 1, 0)))


def settled(renderer):
    while True:
        try:
            row = renderer.draw()
            if not renderer.building:
                return row
        except NothingPublished:
            pass
        flush().result()


def live(scene, on_published=lambda: None):
    renderer = LiveRenderer(scene, on_published)
    renderer.size = SIZE
    settled(renderer)
    flush().result()
    return renderer


def test_the_last_frame_goes_on_following_the_scene_during_a_rebuild(scene, gate):
    published = []
    renderer = live(scene, lambda: published.append(1))
    renderer.techniques = [gate]
    scene.camera.local.x = 1
    renderer.draw()
    assert renderer.building and len(published) == 1
    with gx.Renderer(scene, size=SIZE) as plain:
        plain.draw()
        assert np.array_equal(renderer.image(), plain.image())

    gate.opened.set()
    flush().result()
    renderer.draw()
    assert len(published) == 2 and renderer.rebuilt and not renderer.building
    assert renderer.image().min() == 255
    assert len(gate.threads) == 1 and gate.threads[0] is not threading.current_thread()
    renderer.draw()
    assert not renderer.rebuilt


def test_there_is_nothing_to_draw_before_the_first_frame(scene, gate):
    renderer = LiveRenderer(scene, lambda: None)
    renderer.techniques, renderer.size = [gate], SIZE
    with pytest.raises(NothingPublished):
        renderer.draw()


def test_requests_that_are_overtaken_are_never_built(scene, gate):
    renderer, skipped = live(scene), Gate()
    for techniques in ([gate], [skipped], [gx.Batching()]):
        renderer.techniques = techniques
        renderer.draw()
        assert gate.entered.wait(60)
    gate.opened.set()
    assert settled(renderer)["draws"] == 1 and not skipped.threads


def test_a_frame_built_for_an_earlier_scene_is_not_drawn_with_the_new_one(scene, gate):
    renderer = live(scene)
    renderer.techniques = [gate]
    renderer.draw()
    scene.root.add(*(box(gfx.MeshBasicMaterial(), (x, -1, 0)) for x in range(-1, 2)))
    scene.update()
    renderer.techniques, renderer.size = [], (20, 10)
    assert renderer.draw()["draws"] == 2 and renderer.image().shape == (32, 48, 4)
    gate.opened.set()
    assert settled(renderer)["draws"] == 5 and renderer.image().shape == (10, 20, 4)


def test_a_mistake_is_raised_by_each_draw_until_it_is_mended(scene):
    renderer = live(scene)
    renderer.techniques = [Broken()]
    for _ in range(2):
        with pytest.raises(KeyError, match="broken"):
            settled(renderer)
    renderer.techniques = []
    assert settled(renderer)["draws"] == 2
