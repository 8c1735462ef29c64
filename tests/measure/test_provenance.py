"""What a run records of the host, the GPU's clocks and the shaders."""

import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pynvml
import pytest

import gpuexp as gx
from gpuexp._measure import provenance
from gpuexp._measure.targets import base

WGSL = """// é, <b>
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1) fn main() { y[0] = 1u; }
"""


def compare(source=WGSL):
    arms = {"idle": [], "mine": [gx.Compute("fill", source, threads=1)]}
    return gx.compare(gx.Arrays(y=np.zeros(1, "u4")), arms, trials=3, progress=False)


@pytest.fixture
def nvidia(monkeypatch):
    """Gives the names of the GPUs that a stand-in for NVML lists. The adapter is the first."""
    names, info = ["NVIDIA A", "NVIDIA B"], replace(gx.adapter_info(), name="NVIDIA A")
    graphics = iter([1500, 900, 1400] * 99)
    functions = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: len(names),
        "nvmlDeviceGetHandleByIndex": lambda index: index,
        "nvmlDeviceGetName": names.__getitem__,
        "nvmlDeviceGetClockInfo": lambda gpu, clock: 5000 + gpu if clock else next(graphics),
    }
    for name, function in functions.items():
        monkeypatch.setattr(pynvml, name, function)
    monkeypatch.setattr(base, "adapter_info", lambda: info)
    monkeypatch.setattr(provenance, "_SECONDS_BETWEEN_SAMPLES", 1e-9)
    provenance._nvidia_gpu.cache_clear()
    yield names
    provenance._nvidia_gpu.cache_clear()


@pytest.mark.filterwarnings("ignore:.*drifted")
def test_a_file_keeps_the_host_the_clocks_and_the_source_as_it_was(nvidia, tmp_path):
    (path := tmp_path / "fill.wgsl").write_text(WGSL, "utf-8")
    results = compare(path)
    path.write_text("edited")
    results.save(tmp_path / "run.gpuexp")
    loaded = gx.Results.load(tmp_path / "run.gpuexp")
    assert loaded.shaders[["arm", "source"]].to_numpy().tolist() == [["mine", WGSL]]
    host, clocks = loaded.meta["host"], loaded.meta["gpu_clocks"]
    assert host["cpu"] and host["cores"] == os.cpu_count() and 0 <= host["load"] <= 1
    assert (clocks["graphics_mhz"]["low"], clocks["graphics_mhz"]["high"]) == (900, 1500)
    assert clocks["memory_mhz"] == {"low": 5000, "median": 5000, "high": 5000}


@pytest.mark.parametrize("fault", ["twin", "nvmlInit", "nvmlDeviceGetClockInfo"])
def test_clocks_that_cannot_be_known_are_left_out(nvidia, monkeypatch, fault):
    def fail(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    if fault == "twin":
        nvidia.append("NVIDIA A")
    else:
        monkeypatch.setattr(pynvml, fault, fail)
    conditions = provenance.Conditions()
    conditions.start(base.adapter_info())
    conditions.sample()
    assert conditions.gpu_clocks() is None


def test_the_load_is_that_of_other_processes(monkeypatch):
    now = [0.0]  # Of four cores, this process keeps one busy, and others two.
    monkeypatch.setattr(provenance, "monotonic", lambda: now[0])
    monkeypatch.setattr(provenance, "process_time", lambda: now[0])
    monkeypatch.setattr(provenance.psutil, "cpu_count", lambda: 4)
    monkeypatch.setattr(
        provenance.psutil, "cpu_times", lambda: SimpleNamespace(user=2 * now[0], system=now[0])
    )
    conditions = provenance.Conditions()
    conditions.start(base.adapter_info())
    assert conditions.host().load is None
    now[0] = 10.0
    conditions.sample()
    assert conditions.host().load == 0.5
