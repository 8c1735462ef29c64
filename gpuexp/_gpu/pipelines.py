"""Pipelines, cached by (program, blend, depth state, winding) and the targets' formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, assert_never

import wgpu

from .._errors import Error
from .._shaders.compose import compose
from .._shaders.diagnose import locate
from .._shaders.program import Program
from .._shaders.structs import VertexLayout
from ..graph._raster_state import Blend, Depth, RasterState
from ..graph._resources import Format
from .device import forget_with_device, gpu, is_loss
from .layouts import GroupLayout, group_layouts


class PipelineError(Error):
    """A shader did not compile, or its pipeline did not build."""

    def __init__(self, program: Program, message: str) -> None:
        super().__init__(message)
        self.program = program


@dataclass(frozen=True)
class Formats:
    colors: tuple[Format, ...]
    has_depth: bool


@dataclass(frozen=True, eq=False)
class Built:
    pipeline: Any
    groups: tuple[GroupLayout, ...]


@lru_cache(maxsize=128)
def compute_pipeline(program: Program) -> Built:
    with _located_errors(program):
        groups = group_layouts(compose(program), compute=True)
        stage = {"module": _module(program), "entry_point": "compute_main"}
        pipeline = gpu().device.create_compute_pipeline(layout=_layout(groups), compute=stage)
    return Built(pipeline, groups)


@lru_cache(maxsize=512)
def render_pipeline(state: RasterState, formats: Formats) -> Built:
    program = state.program
    with _located_errors(program):
        shader, module = compose(program), _module(program)
        groups = group_layouts(shader, compute=False)
        targets = [{"format": each.value, "blend": _blend(state.blend)} for each in formats.colors]
        fragment = {"module": module, "entry_point": "fragment_main", "targets": targets}
        pipeline = gpu().device.create_render_pipeline(
            layout=_layout(groups),
            vertex={
                "module": module,
                "entry_point": "vertex_main",
                "buffers": _vertex_buffers(program.variant.layouts),
            },
            primitive={
                "cull_mode": state.cull.value,
                "front_face": "cw" if state.clockwise else "ccw",
            },
            depth_stencil=_depth(state.depth) if formats.has_depth else None,
            fragment=fragment if "fn fragment_main" in shader.code else None,
        )
    return Built(pipeline, groups)


@lru_cache(maxsize=64)
def _module(program: Program) -> Any:
    return gpu().device.create_shader_module(code=compose(program).code)


for _cached in (compute_pipeline, render_pipeline, _module):
    forget_with_device(_cached.cache_clear)


@contextmanager
def _located_errors(program: Program) -> Iterator[None]:
    try:
        yield
    except wgpu.GPUError as error:
        if is_loss(error):
            raise
        raise PipelineError(program, locate(compose(program), error.message)) from None


def _layout(groups: tuple[GroupLayout, ...]) -> Any:
    return gpu().device.create_pipeline_layout(bind_group_layouts=[each.layout for each in groups])


def _vertex_buffers(layouts: tuple[VertexLayout, ...]) -> list[dict[str, Any]]:
    buffers, location = [], 0
    for layout in layouts:
        offsets = layout.dtype.fields
        assert offsets
        attributes = [
            {"format": kind.value[0], "offset": offsets[name][1], "shader_location": index}
            for index, (name, kind) in enumerate(layout.attributes.items(), location)
        ]
        location += len(attributes)
        step = "instance" if layout.per_instance else "vertex"
        buffers.append(
            {"array_stride": layout.dtype.itemsize, "step_mode": step, "attributes": attributes}
        )
    return buffers


def _blend(blend: Blend) -> dict[str, Any] | None:
    def part(source: str, target: str, operation: str = "add") -> dict[str, str]:
        return {"src_factor": source, "dst_factor": target, "operation": operation}

    over, kept = part("one", "one-minus-src-alpha"), part("zero", "one")
    match blend:
        case Blend.REPLACE:
            return None
        case Blend.OVER:
            return {"color": over, "alpha": over}
        case Blend.ADD:
            return {"color": part("one", "one"), "alpha": over}
        case Blend.SUBTRACT:
            return {"color": part("one", "one", "reverse-subtract"), "alpha": kept}
        case Blend.MULTIPLY:
            return {"color": part("dst", "one-minus-src-alpha"), "alpha": kept}
    assert_never(blend)


def _depth(depth: Depth) -> dict[str, Any]:
    def state(compare: str, *, write: bool) -> dict[str, Any]:
        return {
            "format": Format.DEPTH.value,
            "depth_compare": compare,
            "depth_write_enabled": write,
        }

    match depth:
        case Depth.IGNORE:
            return state("always", write=False)
        case Depth.TEST:
            return state("greater", write=False)
        case Depth.TEST_AND_WRITE:
            return state("greater", write=True)
        case Depth.WRITE_BIASED:
            return state("greater", write=True) | {"depth_bias": -64, "depth_bias_slope_scale": -3}
        case Depth.REDRAW:
            return state("greater-equal", write=False)
    assert_never(depth)
