"""What a frame offers to users' WGSL: functions and types by name, and resources to bind."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..ir.draws import Binding
from ..ir.dynamic_buffers import CLOCK, FRAME
from ..ir.formats import Format
from ..ir.resources import Resource, Sampler, Size, Target, TransientBuffer, Write
from ..ir.tasks import ComputeTask, groups_over
from ..ir.uniforms import Block
from ..shaderlib.layouts import FRAME_INFO
from ..shaderlib.program import Program
from ..shaderlib.variant import Access, AnyVariant, Deform, Family, MeshPass
from ..shaders.compose import Snippet, compose
from ..shaders.reflect import Constant

# Surface values that can be had as textures, with their channels. How they are packed is private.
DECODED = {
    **dict.fromkeys(("position", "normal", "albedo"), 3),
    **dict.fromkeys(("roughness", "metalness", "occlusion", "tag"), 1),
}


@dataclass(frozen=True)
class Input:
    """A resource that no pass need write."""

    binding: Binding
    resource: Resource


def by_name(modules: Mapping[str, str]) -> dict[str, str]:
    """From each module's names, with spaces between them, to each name's module."""
    return {name: module for module, names in modules.items() for name in names.split()}


_ALWAYS = {
    "struct/FrameInfo": "FrameInfo",
    "read/frame": "frame",
    "read/time": "read_time",
    "read/sampler": "texel_at",
    "pixel/pixel": "Pixel pixel_at grain grain_shift",
    "color": "srgb_to_linear linear_to_srgb luminance_of",
}


@dataclass(frozen=True)
class Library:
    """The defaults are what every frame offers."""

    modules: Mapping[str, str] = field(default_factory=lambda: by_name(_ALWAYS))
    bindings: Mapping[str, Binding] = field(  # for the variables of those modules
        default_factory=lambda: {
            "frame": Block(FRAME),
            "clock": Block(CLOCK),
            "linear_sampler": Sampler(),
        }
    )
    constants: Mapping[str, Constant] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(
        default_factory=lambda: {
            FRAME: Input(Block(FRAME), TransientBuffer(FRAME, FRAME_INFO.dtype, (1,)))
        }
    )
    mesh_variants: Mapping[tuple[MeshPass, Family, Deform, Access], AnyVariant] = field(
        default_factory=dict
    )

    def can_decode(self, name: str) -> bool:
        return name in DECODED and f"read_{name}" in self.modules


def decoded_target(value: str, name: str, size: Size, *, exact: bool) -> Target:
    """Half floats can be filtered on any adapter, but are too coarse for a position."""
    floats = Format.RGBA32F if exact or value == "position" else Format.RGBA16F
    return Target(name, size, Format.R32U if value == "tag" else floats)


def decoding_task(library: Library, value: str, target: Target) -> ComputeTask:
    """Writes one of `DECODED` to a texture. The task has the texture's name."""
    read = f"read_{value}((vec2f(thread.xy) + 0.5) / vec2f(size))"
    texel = "vec4u({})" if value == "tag" else "vec4f(vec3f({}), 1.0)"
    code = f"""#import {library.modules[f"read_{value}"]}
@group(0) var decoded: texture_storage_2d<{target.format.value}, write>;
@compute @workgroup_size(8, 8) fn decode(@builtin(global_invocation_id) thread: vec3u) {{
    let size = textureDimensions(decoded);
    if all(thread.xy < size) {{ textureStore(decoded, thread.xy, {texel.format(read)}); }}
}}"""
    snippet = Snippet(value, (), code)
    program = Program(None, snippets=(snippet,), entry_points=("decode",))
    offered = {**library.bindings, snippet.key("decoded"): Write(target)}
    bindings = {each.name: offered[each.name] for each in compose(program).variables}
    return ComputeTask(target.name, program, bindings, groups_over(target.size))
