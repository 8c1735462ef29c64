"""Runs a kernel on arrays."""

import numpy as np

import gpuexp as gx


def run(source, threads=None, *, techniques=(), bind=None, **arrays):
    """Every array, as the kernel leaves it."""
    options = {name: arrays.pop(name) for name in ("entry", "constants") if name in arrays}
    kernel = gx.Compute("kernel", source, threads=threads, bind=bind or {}, **options)
    with gx.Renderer(gx.Arrays(**arrays), [kernel, *techniques]) as renderer:
        renderer.draw()
        return {name: renderer.read(name) for name in arrays}


def one_value(source, *techniques):
    """What a kernel of one thread leaves in `result`."""
    return run(source, 1, techniques=techniques, result=np.zeros(1, "u4"))["result"][0]


def hlsl(body, head=""):
    declared = "RWStructuredBuffer<uint> result;"
    return f"{head}\n{declared}\n[numthreads(1, 1, 1)] void main() {{\n{body}\n}}"


def glsl(body, head=""):
    declared = "layout(binding = 0) buffer Out { uint result[]; }; layout(local_size_x = 1) in;"
    return f"#version 450\n{head}\n{declared} void main() {{\n{body}\n}}"


def wgsl(body, head=""):
    declared = "@group(0) @binding(0) var<storage, read_write> result: array<u32>;"
    return f"{head}\n{declared}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}"
