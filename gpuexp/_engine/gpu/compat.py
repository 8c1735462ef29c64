"""Every use of wgpu-py's private names, so that a new release of it can break only this file."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from wgpu import GPUError
from wgpu._diagnostics import texture_format_to_bpp
from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._ffi import ffi, lib

T = TypeVar("T")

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


_map_statuses: dict[int, int] = {}  # by the address of the buffer's handle
_note_mapped = ffi.callback(
    "WGPUBufferMapCallback",
    lambda status, _message, key, _: _map_statuses.update(
        {int(ffi.cast("uintptr_t", key)): status}
    ),
)


def read_mapped(device: Any, buffer: Any, keep: Callable[[Any], T]) -> T:
    """Map a buffer of an idle device, and return what `keep` copies out of its bytes.

    wgpu-py would submit once more, compile a callback, and wake another thread.
    """
    handle, size, calls = buffer._internal, buffer.size, _api.libf
    mode = lib.WGPUCallbackMode_AllowProcessEvents
    request = {"mode": mode, "callback": _note_mapped, "userdata1": handle}
    calls.wgpuBufferMapAsync(handle, lib.WGPUMapMode_Read, 0, size, request)
    key = int(ffi.cast("uintptr_t", handle))
    while key not in _map_statuses:  # Another thread's poll may be the one that runs the callback.
        poll_until_idle(device)
    if (status := _map_statuses.pop(key)) != lib.WGPUMapAsyncStatus_Success:
        raise GPUError(f"a buffer could not be mapped (status {status})")
    try:
        return keep(ffi.buffer(calls.wgpuBufferGetMappedRange(handle, 0, size), size))
    finally:
        calls.wgpuBufferUnmap(handle)


# wgpu-py checks and converts a pass's descriptor each time, which costs more than wgpu's own work
# on the pass. So the passes of every frame are begun in the native layer, where any error waits for
# `finish`. Draws still go through wgpu-py, as those of the programs that gpuexp stands for do.
_begins = attrgetter("begin_compute_pass", "begin_render_pass")
_dispatches = attrgetter(
    "set_pipeline", "set_bind_group", "dispatch_workgroups", "dispatch_workgroups_indirect", "end"
)


def _bypassed_methods() -> tuple[object, ...]:
    return _begins(_api.GPUCommandEncoder), _dispatches(_api.GPUComputePassEncoder)


_UNWRAPPED = _bypassed_methods()  # While a profiler wraps any of them, it must see every call.


class PassDescriptor:
    """Begins one pass again and again. With no attachments given, it is a compute pass."""

    def __init__(self, colors: list[Any] | None = None, depth: Any = None) -> None:
        self._colors, self._depth = colors, depth
        self._stamps = ffi.new("WGPUPassTimestampWrites *")
        self._native: Any = ffi.new("WGPUComputePassDescriptor *") if colors is None else None

    def begin(self, encoder: Any, stamps: dict[str, Any] | None) -> Any:
        """Return the pass's encoder. `stamps` are wgpu-py's `timestamp_writes`."""
        if _bypassed_methods() != _UNWRAPPED:
            if self._colors is None:
                return encoder.begin_compute_pass(timestamp_writes=stamps)
            return encoder.begin_render_pass(
                color_attachments=self._colors,
                depth_stencil_attachment=self._depth,
                timestamp_writes=stamps,
            )
        native = self._native or self._converted(encoder)
        native.timestampWrites = self._stamps if stamps else ffi.NULL
        if stamps:
            writes, none = self._stamps, lib.WGPU_QUERY_SET_INDEX_UNDEFINED
            writes.querySet = stamps["query_set"]._internal
            writes.beginningOfPassWriteIndex = stamps.get("beginning_of_pass_write_index", none)
            writes.endOfPassWriteIndex = stamps.get("end_of_pass_write_index", none)
        if self._colors is None:
            return _ComputePass(lib.wgpuCommandEncoderBeginComputePass(encoder._internal, native))
        handle = lib.wgpuCommandEncoderBeginRenderPass(encoder._internal, native)
        return _api.GPURenderPassEncoder("", handle, encoder._device)

    def _converted(self, encoder: Any) -> Any:
        colors = [encoder._create_render_pass_color_attachment(x) for x in self._colors or ()]
        self._native = _api.new_struct_p(
            "WGPURenderPassDescriptor *",
            colorAttachments=_api.new_array("WGPURenderPassColorAttachment[]", colors),
            colorAttachmentCount=len(colors),
            depthStencilAttachment=self._depth
            and encoder._create_render_pass_stencil_attachment(self._depth),
        )
        return self._native


class _ComputePass:
    """Has the methods of wgpu-py's encoder that a dispatch needs."""

    __slots__ = ("_handle",)

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def set_pipeline(self, pipeline: Any) -> None:
        lib.wgpuComputePassEncoderSetPipeline(self._handle, pipeline._internal)

    def set_bind_group(self, index: int, group: Any) -> None:
        lib.wgpuComputePassEncoderSetBindGroup(self._handle, index, group._internal, 0, ffi.NULL)

    def dispatch_workgroups(self, x: int, y: int = 1, z: int = 1) -> None:
        lib.wgpuComputePassEncoderDispatchWorkgroups(self._handle, x, y, z)

    def dispatch_workgroups_indirect(self, buffer: Any, offset: int) -> None:
        lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(self._handle, buffer._internal, offset)

    def end(self) -> None:
        lib.wgpuComputePassEncoderEnd(self._handle)
        lib.wgpuComputePassEncoderRelease(self._handle)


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
