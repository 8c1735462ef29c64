"""`Pass`: a user's WGSL function for one pixel, and the task that runs it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ..._errors import ArgumentError, brief, check_number
from ..ir.names import check_identifier, check_pass_name, listed
from ..ir.tasks import ComputeTask, color_target, pixel_task, scaled_size
from ..shaderlib.program import Program
from ..shaderlib.variant import PassVariant
from ..shaders.reflect import Scope
from ..shaders.source import Shader
from ..shaders.structs import Struct, Type
from .callbacks import OnFrame, check_callback
from .frame_data import PublicFrame
from .languages import Prepared
from .linking import Linker
from .lookup import Lookup, Previous
from .parameters import Parameter, check_function_of_time
from .wgsl import Code, Wgsl, check_signature, code_of, modules_of, sources_of

Param = float | int | bool | Sequence[float]

_SHADE = "fn shade(pixel: Pixel) -> vec4f"
_DEFINES_SHADE = re.compile(r"\bfn\s+shade\b")
_READ_ONLY = ("depth", "position", "normal", "albedo", "motion", "shading_rate", "time")
_PACKED = ("gbuffer", "shadow_maps")  # these hold no colours
_VECTORS = {(2,): Type.VEC2, (3,): Type.VEC3, (4,): Type.VEC4}


@dataclass(frozen=True)
class Pass:
    """A compute pass made from one function that shades a pixel.

    It is also a technique, which adds itself. It reads the latest version of each resource, so it
    can read and write the same name. A scene of cards offers only "color", in sRGB values, and
    "time".

    Args:
        name: The name under which it is timed.
        wgsl: Code that defines `fn shade(pixel: Pixel) -> vec4f`. A `Pixel` has `xy`, `uv` and
            `size`. It can also be a `Path` or a `Shader`.
        reads: Resources. Each name gives a function `read_<name>(uv)`, and `previous(name)` gives
            `read_previous_<name>(uv)`.
        writes: The name of the result, which holds 16-bit floats.
        params: Values that the code reads as `params.<name>`. Each is a number, a vector of 2 to 4,
            or a function of time that gives one. Changing them rebuilds nothing.
        scale: The size of the result, as a share of the frame's.
        when: A function of a `FrameContext`. The pass runs only in frames in which it is true.

    Example:
        wgsl = "fn shade(pixel: Pixel) -> vec4f { return read_color(pixel.uv) * params.gain; }"
        gx.render(scene, [gx.Pass("dim", wgsl, params={"gain": 0.5})])
    """

    name: str
    wgsl: Wgsl
    _: KW_ONLY
    reads: Sequence[str | Previous] = ("color",)
    writes: str = "color"
    params: Mapping[str, Param | Callable[[float], Param]] = field(default_factory=dict)
    scale: float = 1.0
    when: OnFrame | None = None
    _code: Code | Prepared = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_pass_name(self.name)
        label = f"pass {self.name!r}"
        if isinstance(self.wgsl, Prepared):
            object.__setattr__(self, "_code", self.wgsl)
        elif isinstance(self.wgsl, Shader | os.PathLike) or _DEFINES_SHADE.search(str(self.wgsl)):
            object.__setattr__(self, "_code", code_of(self.wgsl, label))
        else:
            raise ArgumentError(f"the WGSL of pass {self.name!r} must define {_SHADE}")
        object.__setattr__(self, "reads", _checked_reads(self.reads))
        _check_resource("writes", self.writes)
        if self.writes in _READ_ONLY:
            raise ArgumentError(f"{self.writes!r} can be read but not written; choose another name")
        check_number("scale", self.scale, 1 / 64, 4)
        _struct_of(self.params)
        if self.when is not None:
            check_callback("when", self.when)

    def apply(self, frame: PublicFrame) -> PublicFrame:
        return frame.add(self)

    def _task(self, lookup: Lookup) -> tuple[ComputeTask, dict[str, Parameter]]:
        label = f"pass {self.name!r}"
        if isinstance(code := self._code, Code):
            lookup.code.append(code)
            code = Prepared(sources_of(code, lookup.frame.macros), {})
        scope = Scope(modules_of(code.sources), {})
        if "shade" not in scope.names:
            raise ArgumentError(f"the WGSL of {label} must define {_SHADE}")
        check_signature(scope.names["shade"], scope, _SHADE)
        for each in scope.names.values():
            if each.is_resource and code.declared is None:
                raise each.line.error(
                    "a gx.Pass declares no bindings of its own; a gx.Compute does"
                )
        linker = Linker(lookup, label, code)
        for read in self.reads:
            linker.offer(f"read_{read if isinstance(read, str) else f'previous_{read.resource}'}")
        if self.params:
            declarations = f"{_struct_of(self.params).wgsl}\n@group(0) var<uniform> params: Params;"
            linker.add_parameters("params", declarations, _values_of(dict(self.params)))
        snippet = linker.snippet({}, exports=("shade",))
        program, bindings = linker.link(Program(PassVariant.CUSTOM, snippets=(snippet,)), snippet)
        if self.writes in lookup.declared:
            raise ArgumentError(
                f"{self.writes!r} is a gx.Buffer or a gx.Texture, which a gx.Compute can write; "
                f"{label} needs a name of its own"
            )
        output = color_target(
            lookup.actual(self.writes), scaled_size(lookup.frame.size, self.scale)
        )
        return pixel_task(self.name, program, output, bindings, open=True), linker.parameters


def _checked_reads(reads: object) -> tuple[str | Previous, ...]:
    names = (reads,) if isinstance(reads, str) or not isinstance(reads, Sequence) else reads
    checked: list[str | Previous] = []
    for each in names:
        name = each.resource if isinstance(each, Previous) else each
        name = _check_resource("each of reads", getattr(name, "name", name))
        checked.append(Previous(name) if isinstance(each, Previous) else name)
    return tuple(dict.fromkeys(checked))


def _check_resource(what: str, name: object) -> str:
    if (checked := check_identifier(what, name)) in _PACKED:
        offered = listed(("color", *_READ_ONLY))
        raise ArgumentError(f"{name!r} is gpuexp's own; a pass can read {offered}")
    return checked


def _struct_of(params: Mapping[str, Any]) -> Struct:
    """Every number is an f32, so that writing 2 for 2.0 does not change the WGSL's types."""
    if not isinstance(params, Mapping):
        raise ArgumentError(f"params must map names to numbers; got {brief(params)}")
    fields = {}
    for name, value in params.items():
        check_identifier("a parameter's name", name)
        if callable(value):
            check_function_of_time(name, value)
        numbers = np.asarray(value(0.0) if callable(value) else value, dtype=object)
        if numbers.shape and numbers.shape not in _VECTORS:
            raise ArgumentError(f"parameter {name!r} must be 1 to 4 numbers; got {brief(value)}")
        for number in numbers.flat:
            check_number(f"parameter {name!r}", number, -3e38, 3e38)
        fields[name] = _VECTORS.get(numbers.shape, Type.F32)
    return Struct("Params", **fields)


def _values_of(params: dict[str, Any]) -> Any:
    def at(time: float) -> dict[str, Any]:
        return {name: each(time) if callable(each) else each for name, each in params.items()}

    return at if any(map(callable, params.values())) else params
