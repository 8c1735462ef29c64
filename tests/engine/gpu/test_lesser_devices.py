"""Timestamps that give only zeros, no clearing of textures, and the limit on a binding."""

import json

import numpy as np
import pytest
from wgpu.backends.wgpu_native import GPUCommandEncoder

import gpuexp as gx
from gpuexp._engine.gpu.device import CLEAR_TEXTURE, gpu, writes_stamps
from tests.fixtures.workloads import SIZE, boxes
from tests.support import python

ON_SUCH_A_MAC = """
import json, warnings, gpuexp as gx
from wgpu.backends.wgpu_native import GPUCommandEncoder
from gpuexp._cli import main
from tests.fixtures.workloads import boxes

GPUCommandEncoder.resolve_query_set = lambda self, queries, first, count, into, at: None
with warnings.catch_warnings(record=True) as caught:
    results = gx.compare(boxes(), {"a": []}, size=(8, 8), trials=1, metric="gpu_ms", in_flight=2)
print(json.dumps([results.meta, repr(results), [str(each.message) for each in caught]]))
assert results.frames[["gpu_ms", "period_gpu_ms"]].isna().all(axis=None)
assert main(["info"]) == 0
"""


def test_timestamps_that_give_only_zeros_are_recorded_as_none_and_warned_of():
    first, *info = python("-c", ON_SUCH_A_MAC).splitlines()
    meta, text, warnings = json.loads(first)
    assert meta["timestamps"] is False and "only zeros" in meta["timestamp_note"]
    assert warnings == meta["warnings"] and len(warnings) == 1
    assert warnings[0].startswith("gpu_ms could not be timed, so the run watched wall_ms: this ad")
    assert text.startswith("The frame takes") and "No GPU times: this adapter offers" in text
    assert any("only zeros" in line for line in info)


def test_timestamps_stay_on_if_render_passes_alone_get_them(monkeypatch):
    device, resolve, calls = gpu().device, GPUCommandEncoder.resolve_query_set, []

    def all_but_the_first(*arguments):
        if calls:
            resolve(*arguments)
        calls.append(arguments)

    monkeypatch.setattr(GPUCommandEncoder, "resolve_query_set", all_but_the_first)
    assert writes_stamps(device) and len(calls) == 2


def test_timestamps_that_stop_working_are_warned_of_too(monkeypatch):
    assert gx.adapter_info().timestamps
    monkeypatch.setattr(GPUCommandEncoder, "resolve_query_set", lambda *_: None)
    with pytest.warns(UserWarning, match="lighting could not be timed.* were not valid"):
        gx.compare(boxes(), {"a": []}, size=SIZE, trials=1, metric="lighting")


def test_a_texture_starts_each_frame_as_zeros_with_no_feature_to_clear_it(monkeypatch):
    monkeypatch.setitem(vars(gpu().limits), "features", gpu().limits.features - {CLEAR_TEXTURE})
    monkeypatch.setattr("gpuexp._engine.gpu.memory.clear_texture", None)
    add = """
    @group(0) @binding(0) var sums: texture_storage_2d<r32uint, read_write>;
    @compute @workgroup_size(1) fn main() {
        textureStore(sums, vec2u(), textureLoad(sums, vec2u()) + 7u);
    }"""
    arrays = gx.Arrays(sums=gx.Texture("sums", format="r32uint", size=(2, 1)))
    with gx.Renderer(arrays, [gx.Compute("add", add, groups=1)]) as renderer:
        for _ in range(3):
            renderer.draw()
            assert renderer.read("sums").tolist() == [[7, 0]]


def test_a_scenes_buffer_past_the_limit_on_a_binding_is_named_and_costs_nothing(monkeypatch):
    scene = boxes(100)
    before = gx.render(scene, size=SIZE)
    with monkeypatch.context() as patch, pytest.raises(gx.Error) as raised:
        patch.setitem(vars(gpu().limits), "storage_binding_bytes", 4000)
        gx.render(scene, size=SIZE)
    assert str(raised.value) == (
        "the buffer 'pose' of the pass 'gbuffer' has 4,800 bytes; "
        "this device binds at most 4,000 as storage"
    )
    assert np.array_equal(gx.render(scene, size=SIZE), before)
