"""`Pass`: a user's WGSL function for one pixel, and the task that runs it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from .._errors import ArgumentError, check_number
from .._shaders.choose import PixelShader
from .._shaders.program import Snippet
from .._shaders.structs import Struct, Type
from ._draws import Binding
from ._feed import CLOCK, MAIN_VIEW
from ._resources import Read, Sampler, Size
from ._tasks import ComputeTask, color_target, pixel_task, scaled_size
from ._uniforms import Block

Param = float | int | bool | Sequence[float]

_VIEW: dict[str, Binding] = {"view": Block(MAIN_VIEW)}
_DEPTH = _VIEW | {"depth_texture": Read("depth")}
_GBUFFER: dict[str, Binding] = {"gbuffer_texture": Read("gbuffer")}

# What is offered through a module in wgsl/read/, so that its packing stays private.
DECODED: dict[str, dict[str, Binding]] = {
    "depth": _DEPTH,
    "position": _DEPTH,
    "normal": _GBUFFER,
    "albedo": _GBUFFER,
    "motion": _DEPTH | {"motion_texture": Read("motion")},
    "shading_rate": _VIEW | {"rate_texture": Read("shading_rate")},
    "time": {"clock": Block(CLOCK)},
}

_PACKED = ("gbuffer", "shadow_maps")  # these hold no colours
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_VECTORS = {(2,): Type.VEC2, (3,): Type.VEC3, (4,): Type.VEC4}


@dataclass(frozen=True)
class Pass:
    """A compute pass, from WGSL that defines `fn shade(pixel: Pixel) -> vec4f`.

    `Pixel` has `xy`, `uv` and `size`. Each name in `reads` gives a function `read_<name>(uv)`, and
    each of `params` a member `params.<name>`. The result becomes the resource `writes`, at `scale`
    times the size of the frame.
    """

    name: str
    wgsl: str
    _: KW_ONLY
    reads: Sequence[str] = ("color",)
    writes: str = "color"
    params: Mapping[str, Param] = field(default_factory=dict)
    scale: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ArgumentError(f"a pass's name must be a non-empty string; got {self.name!r}")
        if not isinstance(self.wgsl, str) or not re.search(r"\bfn\s+shade\b", self.wgsl):
            raise ArgumentError(
                f"the WGSL of pass {self.name!r} must define fn shade(pixel: Pixel) -> vec4f"
            )
        object.__setattr__(self, "reads", check_reads(self.reads))
        _check_resource("writes", self.writes)
        if self.writes in DECODED:
            raise ArgumentError(f"{self.writes!r} can be read but not written; choose another name")
        check_number("scale", self.scale, 1 / 64, 4)
        _params(self.params)


def task_of(new: Pass, size: Size, picture: str) -> ComputeTask:
    """`picture` is the resource that the pass knows as "color"."""
    if not isinstance(new, Pass):
        raise ArgumentError(f"expected a gpuexp.Pass; got {new!r}")
    snippet, bindings = bind_snippet(f"pass {new.name!r}", new.wgsl, new.reads, new.params)
    if "color" in new.reads:
        bindings["input_color"] = Read(picture)
    writes = picture if new.writes == "color" else new.writes
    output = color_target(writes, scaled_size(size, new.scale))
    task = pixel_task(new.name, PixelShader.CUSTOM, output, bindings)
    return replace(task, program=replace(task.program, snippet=snippet))


def check_reads(reads: object) -> tuple[str, ...]:
    names = (reads,) if isinstance(reads, str) or not isinstance(reads, Sequence) else reads
    return tuple(dict.fromkeys(_check_resource("each of reads", name) for name in names))


def bind_snippet(
    label: str, wgsl: str, reads: Sequence[str], params: Mapping[str, Param]
) -> tuple[Snippet, dict[str, Binding]]:
    """The declarations that a user's WGSL needs, and what to bind to them."""
    prelude = ["#import pixel/pixel", "#import read/sampler"]
    bindings: dict[str, Binding] = {"linear_sampler": Sampler()}
    for name in reads:
        if name in DECODED:
            prelude.append(f"#import read/{name}")
            bindings |= DECODED[name]
        else:
            prelude += [
                f"@group(0) var input_{name}: texture_2d<f32>;",
                f"fn read_{name}(uv: vec2f) -> vec4f {{ return bilinear(input_{name}, uv); }}",
            ]
            bindings[f"input_{name}"] = Read(name)
    if params:
        struct, data = _params(params)
        prelude += [struct.wgsl, "@group(0) var<uniform> params: Params;"]
        bindings["params"] = Block(data)
    return Snippet(label, wgsl, "\n".join(prelude)), bindings


def _check_resource(what: str, name: object) -> str:
    if (checked := _check_identifier(what, name)) in _PACKED:
        offered = ", ".join(map(repr, ("color", *DECODED)))
        raise ArgumentError(f"{name!r} is gpuexp's own; a pass can read {offered}")
    return checked


def _check_identifier(what: str, name: object) -> str:
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise ArgumentError(f"{what} must be a name of letters, digits and _; got {name!r}")
    return name


def _params(params: Mapping[str, Param]) -> tuple[Struct, bytes]:
    """Every number is an f32, so that writing 2 for 2.0 does not change the WGSL's types."""
    if not isinstance(params, Mapping):
        raise ArgumentError(f"params must map names to numbers; got {params!r}")
    fields = {}
    for name, value in params.items():
        _check_identifier("a parameter's name", name)
        numbers = np.asarray(value, dtype=object)
        if numbers.shape and numbers.shape not in _VECTORS:
            raise ArgumentError(f"parameter {name!r} must be 1 to 4 numbers; got {value!r}")
        for number in numbers.flat:
            check_number(f"parameter {name!r}", number, -3e38, 3e38)
        fields[name] = _VECTORS.get(numbers.shape, Type.F32)
    struct = Struct("Params", **fields)
    return struct, struct.pack(**params)
