"""Counts live GPU objects, for finding leaks."""

import gc

import wgpu


def gpu_object_counts() -> dict[str, int]:
    gc.collect()
    counts = wgpu.diagnostics.object_counts.get_dict()
    return {kind: int(each["count"]) for kind, each in counts.items() if kind != "total"}
