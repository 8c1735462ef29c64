"""Long use, scaled down. `tests/benchmarks/long_use.py` has the full lengths, and memory."""

import gc
from itertools import islice, pairwise

import psutil
import pytest

import gpuexp as gx
from gpuexp._engine.cards.resource_cache import TextRun
from gpuexp._engine.gpu.device import gpu_object_counts
from tests import long_use


def counts_after(use, steps):
    assert len(list(islice(use, steps))) == steps
    return gpu_object_counts()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "warm_up", "steps"),
    [
        (long_use.frames, 20, 80),
        (long_use.toggles_and_resizes, 10, 10),
        (long_use.loads_and_comparisons, 2, 3),
    ],
)
def test_gpu_objects_do_not_pile_up(tmp_path, kind, warm_up, steps):
    use = kind(tmp_path)
    before, after = counts_after(use, warm_up), counts_after(use, steps)
    use.close()
    assert {name: count for name, count in after.items() if count > before.get(name, 0)} == {}


def test_steady_frames_take_no_more_memory():
    """Mesa 22's lavapipe leaks 250 KB a frame for each shader that has a loop it can unroll."""
    process = psutil.Process()
    with gx.Renderer(long_use.busy_scene(), size=(8, 8)) as renderer:
        sizes = []
        for _ in range(40):
            renderer.draw()
            sizes.append(process.memory_info().rss)
    growing = sum(after - before > 100_000 for before, after in pairwise(sizes[10:]))
    assert growing < 5


def test_a_running_counter_does_not_keep_every_text():
    gc.collect()
    before = sum(type(each) is TextRun for each in gc.get_objects())
    counter = gx.Card(0, 0, 60, 20)
    scene = gx.Scene(counter, animate=lambda time: setattr(counter, "text", f"{time:.0f}"))
    with gx.Renderer(scene, size=(64, 24)) as renderer:
        for time in range(1000, 1400):
            renderer.draw(time)
        assert 0 < sum(type(each) is TextRun for each in gc.get_objects()) - before < 300


def test_the_census_sees_a_renderer_come_and_go():
    scene = long_use.busy_scene()
    gx.render(scene, size=(8, 8))
    before = gpu_object_counts()
    with gx.Renderer(scene, size=(8, 8)) as renderer:
        renderer.draw()
        assert gpu_object_counts()["Texture"] > before.get("Texture", 0)
    assert gpu_object_counts() == before
