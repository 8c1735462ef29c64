"""Every use of wgpu-py's private names, so that a new release of it can break only this file."""

from collections.abc import Callable
from functools import cache
from typing import Any

from wgpu._diagnostics import texture_format_to_bpp
from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._ffi import ffi, lib

_NUMBERS = "char", "uint8_t", "uint32_t"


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


def poll(device: Any) -> None:
    """Run the callbacks of the work that is done, without waiting for the rest."""
    device._poll()


def poll_until_idle(device: Any) -> None:
    """Block until all submitted work is done. Ctrl-C cannot end this."""
    device._poll_wait()


def work_done_notifier(done: Callable[[int], None]) -> Callable[[Any, int], None]:
    """Return a function of a device and a number, after which a poll calls `done(number)` once the
    work submitted so far has ended.

    wgpu-py's own promise of this is kept by a second thread, which would take turns with this one.
    """
    callback = ffi.callback(
        "WGPUQueueWorkDoneCallback",
        lambda _status, _message, number, _: done(int(ffi.cast("uintptr_t", number))),
    )

    def notify(device: Any, number: int) -> None:
        request = {
            "mode": lib.WGPUCallbackMode_AllowProcessEvents,
            "callback": callback,
            "userdata1": ffi.cast("void *", number),
        }
        lib.wgpuQueueOnSubmittedWorkDone(device.queue._internal, request)

    return notify


def map_for_reading(device: Any, buffer: Any) -> None:
    """Map a buffer of an idle device, without the extra submit that `map_sync` makes."""
    mapping = buffer.map_async("READ_NOSYNC")
    poll_until_idle(device)
    mapping.sync_wait()


def timestamp_period(device: Any) -> float:
    """Return the nanoseconds in a tick, which are 1 on some GPUs and 83 on others."""
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal))


def clear_texture(encoder: Any, texture: Any) -> None:
    """Set all of a texture to zero. A render pass cannot clear every format."""
    whole = {
        "aspect": lib.WGPUTextureAspect_All,
        "mipLevelCount": texture.mip_level_count,
        "arrayLayerCount": 1 if texture.dimension == "3d" else texture.size[2],
    }
    part = ffi.new("WGPUImageSubresourceRange *", whole)
    lib.wgpuCommandEncoderClearTexture(encoder._internal, texture._internal, part)


@cache
def parse_c_types_at_once() -> None:
    """Spare a process's first frame a second or more of parsing C.

    wgpu-py names each struct by a string. For every string that is new to it, cffi parses all of
    the header's type names again, and a frame needs dozens. Here they go to cffi as the parameters
    of one function, and `ffi.new` then finds them by name.
    """
    names = [*ffi.list_types()[0], *_NUMBERS]
    pointers = (f"{name} *, {name} (*)[]" for name in names)
    parsed = ffi.typeof(f"void (*)({', '.join(pointers)})").args
    known: dict[str, Any] = {}
    for name, pointer, to_array in zip(names, parsed[::2], parsed[1::2], strict=True):
        known |= {f"{name} *": pointer, f"{name}[]": to_array.item, f"{name} []": to_array.item}
    new = ffi.new

    def new_of_known_type(declaration: Any, init: Any = None) -> Any:
        return new(known.get(declaration, declaration), init)

    ffi.new = new_of_known_type


def device_of(wgpu_object: Any) -> Any:
    """Return the device that made a queue, an encoder or a resource."""
    return wgpu_object._device


def bits_per_texel(format: str) -> float:
    """Return the size of a texel in any of wgpu's formats, compressed ones too."""
    return float(texture_format_to_bpp.get(format, 0))
