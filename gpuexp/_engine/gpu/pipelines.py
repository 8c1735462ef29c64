"""Pipelines and their bind group layouts, cached by their state and their targets' formats."""

import threading
from collections.abc import Iterator, Set
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, assert_never

import wgpu

from ..._errors import Error
from ..ir.raster_state import EQUATIONS, Equation, RasterState
from ..ir.resources import Format
from ..ir.tasks import RowLayout
from ..shaderlib.program import LIST_LOCATION, Program
from ..shaders.compose import Shader, compose
from ..shaders.diagnose import locate
from ..shaders.structs import VertexLayout
from ..shaders.variables import Variable
from .device import forget_with_device, gpu, is_loss

# The attribute that holds what a render pipeline, a shader or a bind group was made from, so that
# an experiment can make a stand-in for it.
DESCRIPTOR = "_gpuexp_descriptor"

_SAMPLE_TYPES = {"f32": "float", "u32": "uint", "i32": "sint", "depth": "depth"}
_ACCESS = {"write": "write-only", "read": "read-only", "read_write": "read-write"}
# Threads take turns at all but the driver's compiling, so that what pipelines share is made once.
_preparing = threading.Lock()


class PipelineError(Error):
    """A shader did not compile, or its pipeline did not build."""

    def __init__(self, program: Program, message: str) -> None:
        super().__init__(message)
        self.program = program


@dataclass(frozen=True)
class Formats:
    colors: tuple[Format, ...]
    depth: Format | None
    samples: int = 1


RenderKey = tuple[RasterState, Formats, tuple[RowLayout, ...]]  # of `render_pipeline`


@dataclass(frozen=True, eq=False)
class GroupLayout:
    layout: Any
    variables: tuple[Variable, ...]
    textures: int


@dataclass(frozen=True, eq=False)
class Built:
    pipeline: Any
    groups: tuple[GroupLayout, ...]


@lru_cache(maxsize=128)
def compute_pipeline(program: Program) -> Built:
    with _located_errors(program):
        shader, module, groups = _prepared(program)
        stage = {"module": module, "entry_point": shader.entry_points["compute"]}
        pipeline = gpu().device.create_compute_pipeline(layout=_layout(groups), compute=stage)
    return Built(pipeline, groups)


@lru_cache(maxsize=512)
def render_pipeline(
    state: RasterState, formats: Formats, own_rows: tuple[RowLayout, ...] = ()
) -> Built:
    program = state.program
    with _located_errors(program):
        shader, module, groups = _prepared(program)
        stages = {
            stage: {"module": module, "entry_point": name}
            for stage, name in shader.entry_points.items()
        }
        equations = state.own_equations or (EQUATIONS[state.blend],) * len(formats.colors)
        targets = [
            {"format": format.value, "blend": _blend(each)}
            for format, each in zip(formats.colors, equations, strict=True)
        ]
        rows = own_rows or tuple(_row_layouts(program.layouts))
        if program.is_listed:
            rows += (RowLayout(4, True, ((LIST_LOCATION, "uint32", 0),)),)
        primitive = {
            "topology": state.topology,
            "cull_mode": state.cull.value,
            "front_face": "cw" if state.clockwise else "ccw",
        }
        if state.topology.endswith("strip"):
            primitive["strip_index_format"] = "uint32"
        descriptor = {
            "layout": _layout(groups),
            "vertex": stages["vertex"] | {"buffers": [_vertex_buffer(each) for each in rows]},
            "primitive": primitive,
            "depth_stencil": _depth_stencil(state, formats.depth) if formats.depth else None,
            "multisample": {
                "count": formats.samples,
                "alpha_to_coverage_enabled": state.alpha_to_coverage and formats.samples > 1,
            },
            "fragment": stages["fragment"] | {"targets": targets} if "fragment" in stages else None,
        }
        pipeline = gpu().device.create_render_pipeline(**descriptor)
        setattr(pipeline, DESCRIPTOR, descriptor)
    return Built(pipeline, groups)


def compile_at_once(programs: Set[Program], states: Set[RenderKey]) -> None:
    """Fill the caches of both kinds of pipeline, on all cores.

    A driver takes a good part of a second for each. One that fails raises when it is asked for.
    """
    pool = ThreadPoolExecutor(thread_name_prefix="gpuexp compiler")
    try:
        jobs = [pool.submit(compute_pipeline, each) for each in programs]
        wait(jobs + [pool.submit(render_pipeline, *each) for each in states])
    except RuntimeError:  # Once the main thread has ended, a pool takes no work.
        pass
    finally:
        pool.shutdown(cancel_futures=True)


def _prepared(program: Program) -> tuple[Shader, Any, tuple[GroupLayout, ...]]:
    with _preparing:
        shader = compose(program)
        return shader, _module(program), group_layouts(shader)


@lru_cache(maxsize=64)
def _module(program: Program) -> Any:
    descriptor = {"code": compose(program).code}
    module = gpu().device.create_shader_module(**descriptor)
    setattr(module, DESCRIPTOR, descriptor)
    return module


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


def _row_layouts(layouts: tuple[VertexLayout, ...]) -> Iterator[RowLayout]:
    location = 0
    for layout in layouts:
        offsets = layout.dtype.fields
        assert offsets
        attributes = tuple(
            (index, kind.value[0], offsets[name][1])
            for index, (name, kind) in enumerate(layout.attributes.items(), location)
        )
        location += len(attributes)
        yield RowLayout(layout.dtype.itemsize, layout.per_instance, attributes)


def _vertex_buffer(layout: RowLayout) -> dict[str, Any]:
    keys = "shader_location", "format", "offset"
    return {
        "array_stride": layout.stride,
        "step_mode": "instance" if layout.per_instance else "vertex",
        "attributes": [dict(zip(keys, each, strict=True)) for each in layout.attributes],
    }


def _blend(equations: tuple[Equation, Equation] | None) -> dict[str, Any] | None:
    if not equations:
        return None
    keys = "src_factor", "dst_factor", "operation"
    color, alpha = (dict(zip(keys, each, strict=True)) for each in equations)
    return {"color": color, "alpha": alpha}


def _depth_stencil(state: RasterState, format: Format) -> dict[str, Any]:
    compare, write = state.depth_test
    test: dict[str, Any] = {"format": format.value}
    test |= {"depth_compare": compare, "depth_write_enabled": write}
    test["depth_bias"], test["depth_bias_slope_scale"] = state.biases
    if stencil := state.stencil:
        test |= {
            "stencil_front": stencil.front._asdict(),
            "stencil_back": stencil.back._asdict(),
            "stencil_read_mask": stencil.read_mask,
            "stencil_write_mask": stencil.write_mask,
        }
    return test


def group_layouts(shader: Shader) -> tuple[GroupLayout, ...]:
    count = max((variable.group + 1 for variable in shader.variables), default=0)
    return tuple(
        _group_layout(tuple(each for each in shader.variables if each.group == group))
        for group in range(count)
    )


@lru_cache(maxsize=256)
def _group_layout(variables: tuple[Variable, ...]) -> GroupLayout:
    entries = []
    for variable in variables:
        visibility = sum(getattr(wgpu.ShaderStage, stage.upper()) for stage in variable.stages)
        entries.append({"binding": variable.binding, "visibility": visibility} | _kind(variable))
    textures = sum(variable.is_texture for variable in variables)
    return GroupLayout(gpu().device.create_bind_group_layout(entries=entries), variables, textures)


def _kind(variable: Variable) -> dict[str, Any]:
    shape = {"view_dimension": variable.dimension}
    match variable.kind:
        case "uniform":
            return {"buffer": {"type": "uniform"}}
        case "storage":
            return {"buffer": {"type": "storage" if variable.is_written else "read-only-storage"}}
        case "sampler":
            return {"sampler": {"type": "filtering" if variable.filters else "non-filtering"}}
        case "sampler_comparison":
            return {"sampler": {"type": "comparison"}}
        case "texture" if variable.multisampled:
            kind = _SAMPLE_TYPES[variable.texel].replace("float", "unfilterable-float")
            return {"texture": shape | {"sample_type": kind, "multisampled": True}}
        case "texture":
            kind = _SAMPLE_TYPES[variable.texel] if variable.filters else "unfilterable-float"
            return {"texture": shape | {"sample_type": kind}}
        case "storage_texture":
            access = _ACCESS[variable.access]
            return {"storage_texture": shape | {"format": variable.texel, "access": access}}
    assert_never(variable.kind)


forget_with_device(_group_layout.cache_clear)
