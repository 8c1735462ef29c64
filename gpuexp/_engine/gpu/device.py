"""Chooses an adapter, and holds the one device that every renderer shares."""

import gc
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import wgpu

from ..._errors import Error, check_choice
from ..ir.limits import Limits
from .compat import parse_c_types_at_once, poll_until_idle, timestamp_period
from .waiting import STILL_RUNNING, Fence, has_abandoned_work, interrupts_held, wait_until_idle

_TIMESTAMPS = "timestamp-query"
CLEAR_TEXTURE = "clear-texture"
INDIRECT_COUNT = "multi-draw-indirect-count"
# What users' WGSL may need. None of it changes how gpuexp's own runs.
_OPTIONAL = (
    *("shader-f16", "shader-f64", "shader-int64", "shader-int64-atomic-all-ops"),
    *("shader-int64-atomic-min-max", "shader-float32-atomic", "subgroup", "subgroup-barrier"),
    *("float32-filterable", "float32-blendable", "rg11b10ufloat-renderable", "primitive-index"),
    *("texture-adapter-specific-format-features", "indirect-first-instance", "clip-distances"),
    *("depth32float-stencil8", "texture-compression-bc"),
    *("texture-compression-etc2", "texture-compression-astc"),
)
# By the value of GPUEXP_LIMITS.
_WANTED = {
    "": (_TIMESTAMPS, CLEAR_TEXTURE, INDIRECT_COUNT, *_OPTIONAL),
    "default": (_TIMESTAMPS, CLEAR_TEXTURE),
    "core": (),
}
_SPACES = ("uniform", "storage")  # a parameter can be bound as either
_TYPES = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")

# WebGPU's, but for that on bind groups and vertex buffers together, which wgpu does not have.
DEFAULT_LIMITS = {
    "max-texture-dimension-1d": 8192,
    "max-texture-dimension-2d": 8192,
    "max-texture-dimension-3d": 2048,
    "max-texture-array-layers": 256,
    "max-bind-groups": 4,
    "max-bindings-per-bind-group": 1000,
    "max-dynamic-uniform-buffers-per-pipeline-layout": 8,
    "max-dynamic-storage-buffers-per-pipeline-layout": 4,
    "max-sampled-textures-per-shader-stage": 16,
    "max-samplers-per-shader-stage": 16,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-textures-per-shader-stage": 4,
    "max-uniform-buffers-per-shader-stage": 12,
    "max-uniform-buffer-binding-size": 64 << 10,
    "max-storage-buffer-binding-size": 128 << 20,
    "min-uniform-buffer-offset-alignment": 256,
    "min-storage-buffer-offset-alignment": 256,
    "max-buffer-size": 256 << 20,
    "max-vertex-buffers": 8,
    "max-vertex-attributes": 16,
    "max-vertex-buffer-array-stride": 2048,
    "max-inter-stage-shader-variables": 16,
    "max-color-attachments": 8,
    "max-color-attachment-bytes-per-sample": 32,
    "max-compute-workgroup-storage-size": 16 << 10,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroups-per-dimension": 65_535,
}

_HOW_TO_GET_ONE = {
    "linux": "install your GPU's Vulkan driver or, with no GPU, a software one: "
    "`apt-get install mesa-vulkan-drivers`, or `conda install -c conda-forge mesa-lavapipe`",
    "darwin": "it needs Metal, which some virtual machines lack",
    "win32": "update your graphics driver, which must offer Vulkan or Direct3D 12",
}


_PROBE_PASSES = 3
# Metal gives zeros for a pass that does nothing, so each of these writes something.
PROBE_WGSL = """
@group(0) @binding(0) var<storage, read_write> count: u32;
@compute @workgroup_size(1) fn add() { count += 1u; }

@vertex fn cover(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {
    return vec4f(f32(at & 1u) * 4.0 - 1.0, f32(at & 2u) * 2.0 - 1.0, 0.0, 1.0);
}
@fragment fn fill() -> @location(0) vec4f { return vec4f(1.0); }
"""
Encode = Callable[[Any, dict[str, Any]], None]  # of an encoder, and the stamps to write


class DeviceError(Error):
    """There is no adapter, or the device refused something."""


@dataclass(frozen=True)
class AdapterInfo:
    name: str
    driver: str
    backend: str
    software: bool
    timestamps: bool
    timestamp_note: str  # why there are none


@dataclass(frozen=True, eq=False)
class Gpu:
    _device: Any
    info: AdapterInfo
    limits: Limits
    tick_ns: float

    @property
    def device(self) -> Any:
        """wgpu's device. A submit would block for good behind work that never ends."""
        if has_abandoned_work():
            raise DeviceError(STILL_RUNNING)
        return self._device

    def wait(self) -> None:
        """Wait until all submitted work is done. A software adapter's threads need the core."""
        wait_until_idle(self._device, spins=not self.info.software)

    def fence(self) -> Fence:
        return Fence(self.device, spins=not self.info.software)


_forgetters: list[Callable[[], object]] = []


def forget_with_device(forget: Callable[[], object]) -> None:
    """Registers a way to empty a cache of GPU objects, for when their device is lost."""
    _forgetters.append(forget)


@cache
def gpu() -> Gpu:
    adapter = _choose_adapter()
    held = check_choice("GPUEXP_LIMITS", os.environ.get("GPUEXP_LIMITS", ""), _WANTED)
    with translated_errors():
        device = adapter.request_device_sync(
            required_features=[each for each in _WANTED[held] if each in adapter.features],
            required_limits=DEFAULT_LIMITS if held else {},
        )
        info = _as_opened(describe_adapter(adapter), device)
    limits = device.limits
    return Gpu(
        device,
        info,
        Limits(
            min(
                limits["max-sampled-textures-per-shader-stage"],
                limits["max-samplers-per-shader-stage"],
            ),
            limits["max-texture-array-layers"],
            limits["max-texture-dimension-2d"],
            limits["max-buffer-size"],
            max(*(limits[f"min-{each}-buffer-offset-alignment"] for each in _SPACES), 16),
            info.software,
            limits["max-texture-dimension-3d"],
            limits["max-storage-buffer-binding-size"],
            limits["max-uniform-buffer-binding-size"],
            limits["max-bind-groups"],
            limits["max-compute-workgroups-per-dimension"],
            limits["max-compute-invocations-per-workgroup"],
            tuple(limits[f"max-compute-workgroup-size-{axis}"] for axis in "xyz"),
            limits["max-compute-workgroup-storage-size"],
            frozenset(device.features),
            storage_buffers=limits["max-storage-buffers-per-shader-stage"],
            sample_counts=tuple(x for x in (1, 2, 4, 8, 16) if _can_multisample(device, x)),
        ),
        timestamp_period(device),
    )


def _can_multisample(device: Any, samples: int) -> bool:
    """WebGPU has no query for this, so try it."""
    try:
        for format in ("rgba16float", "depth32float"):
            device.create_texture(
                size=(1, 1, 1), format=format, usage="RENDER_ATTACHMENT", sample_count=samples
            )
    except wgpu.GPUValidationError:
        return False
    return True


def _as_opened(info: AdapterInfo, device: Any) -> AdapterInfo:
    """Timestamps that are offered may be turned off, or may not work."""
    if not info.timestamps:
        return info
    if _TIMESTAMPS not in device.features:
        why = "GPUEXP_LIMITS=core turns timestamp queries off"
    elif not writes_stamps(device):
        why = "this adapter offers timestamp queries, but they give only zeros"
    else:
        return info
    return replace(info, timestamps=False, timestamp_note=f"{why}, so GPU times are NaN")


def adapter_info() -> AdapterInfo:
    """Describe the adapter that draws. This opens the device.

    Returns:
        An object with the adapter's `name`, `driver` and `backend`, and with whether it is
        `software` and has `timestamps`.

    Example:
        size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    """
    return gpu().info


def device_limits() -> Limits:
    return gpu().limits


def list_adapters() -> list[AdapterInfo]:
    """The best first."""
    return [describe_adapter(adapter) for adapter in _adapters()]


def is_loss(error: Exception) -> bool:
    return "device is lost" in str(error)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except wgpu.GPUError as error:
        if is_loss(error):
            for forget in (*_forgetters, gpu.cache_clear):
                forget()
            raise DeviceError(
                "the GPU device was lost, as when its driver fails on a shader or runs out of "
                "memory; the next draw opens a new one"
            ) from error
        raise DeviceError(f"the GPU refused: {' '.join(str(error).split())}") from error


def _adapters() -> list[Any]:
    parse_c_types_at_once()
    if sys.platform == "linux":
        # Without it, Mesa prints an error for each adapter that it offers.
        os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    # OpenGL lacks what the renderer needs, such as reading a depth texture's texels.
    found = wgpu.gpu.enumerate_adapters_sync()
    return sorted((each for each in found if each.info["backend_type"] != "OpenGL"), key=_rank)


def _rank(adapter: Any) -> tuple[int, list[int]]:
    """Hardware first. Of two builds of a software driver, the newer."""
    kind = adapter.info["adapter_type"]
    version = re.findall(r"\d+", adapter.info["description"]) if kind == "CPU" else []
    return _TYPES.index(kind if kind in _TYPES else "Unknown"), [-int(each) for each in version]


def _choose_adapter() -> Any:
    adapters = _adapters()
    if not adapters:
        advice = _HOW_TO_GET_ONE.get(sys.platform, _HOW_TO_GET_ONE["linux"])
        raise DeviceError(f"no graphics adapter was found: {advice}")
    wanted = os.environ.get("GPUEXP_ADAPTER", "").strip()
    titles = [
        f"{each.name}, {each.driver}, {each.backend}" for each in map(describe_adapter, adapters)
    ]
    for adapter, title in zip(adapters, titles, strict=True):
        if wanted.casefold() in title.casefold() + " lavapipe" * ("llvmpipe" in title):
            return adapter
    raise DeviceError(f"GPUEXP_ADAPTER={wanted!r} is part of none of these: {'; '.join(titles)}")


def describe_adapter(adapter: Any) -> AdapterInfo:
    info, timestamps = adapter.info, _TIMESTAMPS in adapter.features
    return AdapterInfo(
        info["device"],
        info["description"] or info["vendor"],
        info["backend_type"],
        info["adapter_type"] == "CPU",
        timestamps,
        "" if timestamps else "this adapter has no timestamp queries, so GPU times are NaN",
    )


@interrupts_held()
def writes_stamps(device: Any) -> bool:
    """Whether either kind of pass gets timestamps. Some Macs offer them, and give only zeros."""
    module = device.create_shader_module(code=PROBE_WGSL)
    return any(
        _is_stamped(device, kind(device, module)) for kind in (_compute_probe, _render_probe)
    )


def _is_stamped(device: Any, encode: Encode) -> bool:
    queries = device.create_query_set(type="timestamp", count=2 * _PROBE_PASSES)
    encoder = device.create_command_encoder()
    for at in range(0, queries.count, 2):
        places = {"beginning_of_pass_write_index": at, "end_of_pass_write_index": at + 1}
        encode(encoder, {"query_set": queries, **places})
    device.queue.submit([encoder.finish()])
    poll_until_idle(device)  # Metal resolves them only after that.
    resolved = device.create_buffer(size=8 * queries.count, usage="QUERY_RESOLVE|COPY_SRC")
    encoder = device.create_command_encoder()
    encoder.resolve_query_set(queries, 0, queries.count, resolved, 0)
    device.queue.submit([encoder.finish()])
    ticks = np.frombuffer(device.queue.read_buffer(resolved), np.uint64).reshape(-1, 2)
    return bool(ticks.all(axis=1).any())


def _compute_probe(device: Any, module: Any) -> Encode:
    stage = {"module": module, "entry_point": "add"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entry = {"binding": 0, "resource": {"buffer": device.create_buffer(size=4, usage="STORAGE")}}
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[entry])

    def encode(encoder: Any, stamps: dict[str, Any]) -> None:
        compute_pass = encoder.begin_compute_pass(timestamp_writes=stamps)
        compute_pass.set_pipeline(pipeline)
        compute_pass.set_bind_group(0, group)
        compute_pass.dispatch_workgroups(1)
        compute_pass.end()

    return encode


def _render_probe(device: Any, module: Any) -> Encode:
    target = device.create_texture(size=(8, 8, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT")
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module, "entry_point": "cover"},
        fragment={"module": module, "entry_point": "fill", "targets": [{"format": target.format}]},
    )
    color = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}

    def encode(encoder: Any, stamps: dict[str, Any]) -> None:
        render_pass = encoder.begin_render_pass(color_attachments=[color], timestamp_writes=stamps)
        render_pass.set_pipeline(pipeline)
        render_pass.draw(3)
        render_pass.end()

    return encode


def gpu_object_counts() -> dict[str, int]:
    """Python's wrappers, and the native command buffers, which can outlive theirs."""
    gc.collect()
    counts = wgpu.diagnostics.object_counts.get_dict()
    counts["NativeCommandBuffer"] = wgpu.diagnostics.wgpu_native_counts.get_dict()["CommandBuffer"]
    return {kind: int(each["count"]) for kind, each in counts.items() if kind != "total"}
