"""Counts live GPU objects, for finding leaks."""

import gc

import wgpu


def gpu_object_counts() -> dict[str, int]:
    """Python's wrappers, and the native command buffers, which can outlive theirs."""
    gc.collect()
    counts = wgpu.diagnostics.object_counts.get_dict()
    counts["NativeCommandBuffer"] = wgpu.diagnostics.wgpu_native_counts.get_dict()["CommandBuffer"]
    return {kind: int(each["count"]) for kind, each in counts.items() if kind != "total"}
