"""The private names of wgpu that capture needs."""

from typing import Any

from wgpu._diagnostics import texture_format_to_bpp
from wgpu.backends.wgpu_native import _api, lib


def tick_ns(device: Any) -> float:
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal))


def poll_wait(device: Any) -> None:
    device._poll_wait()


# wgpu's native classes, and the private methods through which its extras and its waits go.
NATIVE_CLASSES = {
    "adapter": _api.GPUAdapter,
    "device": _api.GPUDevice,
    "queue": _api.GPUQueue,
    "buffer": _api.GPUBuffer,
    "texture": _api.GPUTexture,
    "encoder": _api.GPUCommandEncoder,
    "render": _api.GPURenderPassEncoder,
    "compute": _api.GPUComputePassEncoder,
    "bundle": _api.GPURenderBundleEncoder,
    "promise": _api.GPUPromise,
}
PRIVATE_METHODS = {
    "request_device": "_request_device_async",
    "poll": "_poll",
    "poll_wait": "_poll_wait",
    "wait": "_sync_wait",
    "multi_draw_indirect": "_multi_draw_indirect",
    "multi_draw_indexed_indirect": "_multi_draw_indexed_indirect",
    "multi_draw_indirect_count": "_multi_draw_indirect_count",
    "multi_draw_indexed_indirect_count": "_multi_draw_indexed_indirect_count",
}


def device_of(wgpu_object: Any) -> Any:
    """Return the device that made a queue, an encoder or a resource."""
    return wgpu_object._device


def bits_per_texel(format: str) -> float:
    """Return the size of a texel in any of wgpu's formats, compressed ones too."""
    return float(texture_format_to_bpp.get(format, 0))
