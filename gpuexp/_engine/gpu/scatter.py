"""Sends scattered rows of a buffer in one write, and lets the GPU put each in its place."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .counters import Counters
from .device import forget_with_device, gpu

_GROUP = 64
_ALIGNMENT = 256
_WINDOW_BYTES = 64 << 20  # of the buffer that one dispatch reaches: within any binding limit


def scatter(
    buffer: Any, rows: NDArray[np.intp], content: NDArray[np.uint8], counters: Counters
) -> None:
    """`rows` are in order, and `content` has each one's bytes."""
    device, pipeline, stride = gpu().device, _pipeline(), content.shape[1]
    window = max(_WINDOW_BYTES // stride // _ALIGNMENT, 1) * _ALIGNMENT  # rows
    encoder = device.create_command_encoder()
    compute_pass = encoder.begin_compute_pass()
    compute_pass.set_pipeline(pipeline)
    for first in range(rows[0] // window * window, rows[-1] + 1, window):
        own = slice(*np.searchsorted(rows, (first, first + window)))
        if not (count := len(rows[own])):
            continue
        places = (rows[own] - first).astype(np.uint32)
        parts = (
            np.array([count, stride // 4], np.uint32),
            places,
            content[own].view(np.uint32).ravel(),
        )
        words = np.concatenate(parts)
        source = device.create_buffer(size=words.nbytes, usage="STORAGE|COPY_DST")
        device.queue.write_buffer(source, 0, words)
        size = min(window * stride, buffer.size - first * stride)
        bound = {"buffer": source}, {"buffer": buffer, "offset": first * stride, "size": size}
        entries = [{"binding": index, "resource": each} for index, each in enumerate(bound)]
        layout = pipeline.get_bind_group_layout(0)
        compute_pass.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
        compute_pass.dispatch_workgroups(min(-(-count // _GROUP), 65_535))
        counters.upload_bytes += words.nbytes
        counters.calls += 6
    compute_pass.end()
    device.queue.submit([encoder.finish()])
    counters.calls += 6


@cache
def _pipeline() -> Any:
    device = gpu().device
    module = device.create_shader_module(
        code=(files(__package__) / "scatter.wgsl").read_text("utf-8")
    )
    return device.create_compute_pipeline(layout="auto", compute={"module": module})


forget_with_device(_pipeline.cache_clear)
