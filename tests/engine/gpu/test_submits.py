"""A frame of very many passes goes in several submits, as Metal needs."""

import numpy as np
import pytest
from wgpu.backends.wgpu_native import GPUCommandEncoder, GPUQueue

import gpuexp as gx
from gpuexp._engine.gpu import commands
from gpuexp._engine.gpu.device import gpu

METALS_COMMAND_BUFFERS = 4096


@pytest.fixture
def outstanding(monkeypatch):
    """The command buffers that Metal would have made and not yet submitted, at each submit."""
    passes, made, counts = {}, [], []

    def watch(owner, name, note):
        original = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda self, *a, **k: [note(self), original(self, *a, **k)][1]
        )

    for name in ("begin_render_pass", "begin_compute_pass"):
        watch(GPUCommandEncoder, name, lambda each: passes.update({each: passes.get(each, 0) + 1}))
    watch(GPUCommandEncoder, "finish", lambda each: made.append(2 * passes.pop(each, 0)))
    watch(GPUQueue, "submit", lambda _: [counts.append(sum(made)), made.clear()])
    monkeypatch.setitem(vars(gpu().info), "backend", "Metal")
    return counts


def test_the_baseline_of_450_panels_stays_within_metals_limit(outstanding, monkeypatch):
    with gx.Renderer(gx.scenes.panels(450), size=(320, 180)) as renderer:
        split, image = renderer.draw(), renderer.image()
        assert 2 * split["render_passes"] > METALS_COMMAND_BUFFERS > 1.5 * max(outstanding)
        assert split["gpu_ms"] > 0

        monkeypatch.setattr(commands, "PASSES_A_SUBMIT", 10**6)
        whole = renderer.draw()
        assert max(outstanding) > METALS_COMMAND_BUFFERS
        assert np.array_equal(renderer.image(), image) and whole["draws"] == split["draws"]


def test_a_kernels_repeats_are_split_too_and_keep_their_order(outstanding, monkeypatch):
    monkeypatch.setattr(commands, "PASSES_A_SUBMIT", 2)
    step = """
    @group(0) @binding(0) var<storage, read_write> x: u32;
    override DIGIT: u32;
    @compute @workgroup_size(1) fn main() { x = 10 * x + DIGIT; }"""
    arm = [gx.Compute(f"step {n}", step, groups=1, constants={"DIGIT": n}) for n in (1, 2, 3)]
    results = gx.compare(gx.Arrays(x=np.zeros(1, "u4")), {"digits": arm}, trials=1)
    assert results.outputs["digits"]["x"] == 123 and (results.passes["gpu_ms"] > 0).all()
    assert max(outstanding) == 4
