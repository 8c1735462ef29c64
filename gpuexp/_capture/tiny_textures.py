"""The layer that draws with tiny copies of a frame's images, to show what reading those costs."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import wgpu

from .._engine.gpu.compat import device_of
from .._engine.gpu.pipelines import DESCRIPTOR
from .._engine.shaders.parse import Declaration, ShaderError, parse, text_of
from .commands import DRAWS
from .hooks import Call, Layer, intercepts, unhooked
from .objects import BindGroupNote, note_of, texture_of
from .timing import attachments_of

SIDE = 32  # A copy fits the nearest cache, yet has the texels to keep a cut-out's coverage.

_LEAST_TEXELS = 4 * SIDE**2  # Up to this, it is a table or fits a cache already.
_COLOR = re.compile(r"(r|rg|rgba|bgra)8unorm|rgba16float|(bc\d|etc2|astc)")
_DIMENSIONS = {
    "texture_2d<f32>": "2d",
    "texture_2d_array<f32>": "2d-array",
    "texture_cube<f32>": "cube",
}
_SHRINK = """
@group(0) @binding(0) var image: texture_2d_array<f32>;
@group(0) @binding(1) var tiny: texture_storage_2d_array<FORMAT, write>;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) at: vec3u) {
    // One texel of each cell, at a place that varies so as not to beat with a regular pattern.
    let within = fract(vec2f(dot(vec2f(at.xy), vec2f(0.7548777, 0.5698403))) * vec2f(1.0, 7.0));
    let uv = (vec2f(at.xy) + within) / vec2f(textureDimensions(tiny));
    let texel = textureLoad(image, vec2u(uv * vec2f(textureDimensions(image))), at.z, 0);
    textureStore(tiny, at.xy, at.z, texel);
}
"""


class TinyTextures(Layer):
    """Binds a tiny copy in place of each colour texture that is uploaded, and only ever sampled.

    A copy picks texels and does not average them, so as much of a cut-out is discarded as before.
    `shrunk` has the textures that were replaced. The first frame makes their copies.
    """

    def __init__(self) -> None:
        self.shrunk: dict[Any, Any] = {}  # their copies, by texture
        self._attachments: set[Any] = set()
        self._stand_ins: dict[tuple[Any, int, Any], Any] = {}  # by pipeline, index and bind group
        self._pipelines: dict[Any, Any] = {}  # by encoder
        self._groups: dict[Any, dict[int, list[Any]]] = {}  # as asked for, as bound, and offsets
        self._kernels: dict[tuple[Any, str], Any] = {}

    @intercepts("encoder.begin_render_pass")
    def _begin(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        self._attachments.update(attachments_of(descriptor))
        return call(encoder, **descriptor)

    @intercepts("render.end", "bundle.finish")
    def _end(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        self._pipelines.pop(encoder, None)
        self._groups.pop(encoder, None)
        return call(encoder, **descriptor)

    @intercepts("render.set_pipeline", "bundle.set_pipeline")
    def _set_pipeline(self, call: Call, encoder: Any, pipeline: Any) -> None:
        call(encoder, pipeline)
        self._pipelines[encoder] = pipeline

    @intercepts("render.set_bind_group", "bundle.set_bind_group")
    def _set_group(
        self, call: Call, encoder: Any, index: int, bind_group: Any, *args: Any, **kwargs: Any
    ) -> None:
        call(encoder, index, bind_group, *args, **kwargs)
        self._groups.setdefault(encoder, {})[index] = [bind_group, bind_group, args, kwargs]

    @intercepts(*(f"render.{name}" for name in DRAWS), *(f"bundle.{name}" for name in DRAWS[:4]))
    def _draw(self, call: Call, encoder: Any, *args: Any, **kwargs: Any) -> None:
        """Only now is it known which shader reads the groups."""
        pipeline = self._pipelines.get(encoder)
        for index, state in self._groups.get(encoder, {}).items():
            group, bound, offsets, named = state
            if (key := (pipeline, index, group)) not in self._stand_ins:
                self._stand_ins[key] = self._stand_in(*key)
            if (wanted := self._stand_ins[key]) is not bound:
                kind = "render" if isinstance(encoder, wgpu.GPURenderPassEncoder) else "bundle"
                unhooked(f"{kind}.set_bind_group")(encoder, index, wanted, *offsets, **named)
                state[1] = wanted
        call(encoder, *args, **kwargs)

    def _stand_in(self, pipeline: Any, index: int, group: Any) -> Any:
        made_from = getattr(group, DESCRIPTOR, None)
        if not (note := note_of(group) or (made_from and BindGroupNote(**made_from))):
            return group
        sampled, tiny = _sampled_by(pipeline), {}
        for binding, resource in note.entries.items():
            dimension, texture = sampled.get((index, binding)), texture_of(resource)
            if dimension and texture and self._is_image(texture, dimension):
                tiny[binding] = self._copy_of(texture).create_view(dimension=dimension)
        if not tiny:
            return group
        entries = [{"binding": at, "resource": x} for at, x in (note.entries | tiny).items()]
        return device_of(group).create_bind_group(layout=note.layout, entries=entries)

    def _is_image(self, texture: Any, dimension: str) -> bool:
        usage, (width, height, layers) = texture.usage, texture.size
        # An image is an attachment only to have its mipmaps made.
        is_target = usage & wgpu.TextureUsage.RENDER_ATTACHMENT and texture.mip_level_count == 1
        return bool(
            _COLOR.match(texture.format)
            and width * height > _LEAST_TEXELS
            and (layers == 1 or dimension != "2d")  # A view does not tell which layer it has.
            and usage & wgpu.TextureUsage.COPY_DST
            and not (usage & wgpu.TextureUsage.STORAGE_BINDING or is_target)
            and texture not in self._attachments
        )

    def _copy_of(self, texture: Any) -> Any:
        if texture in self.shrunk:
            return self.shrunk[texture]
        device, layers = device_of(texture), texture.size[2]
        format = "rgba16float" if "float" in texture.format else "rgba8unorm"
        if (device, format) not in self._kernels:
            module = device.create_shader_module(code=_SHRINK.replace("FORMAT", format))
            self._kernels[device, format] = device.create_compute_pipeline(
                layout="auto", compute={"module": module, "entry_point": "main"}
            )
        kernel, usage = self._kernels[device, format], "STORAGE_BINDING|TEXTURE_BINDING"
        tiny = device.create_texture(size=(SIDE, SIDE, layers), format=format, usage=usage)
        entries = [
            {"binding": binding, "resource": each.create_view(dimension="2d-array")}
            for binding, each in enumerate((texture, tiny))
        ]
        group = device.create_bind_group(layout=kernel.get_bind_group_layout(0), entries=entries)
        # Unhooked, as this is no part of the frame.
        encoder = device.create_command_encoder()
        compute_pass = unhooked("encoder.begin_compute_pass")(encoder)
        unhooked("compute.set_pipeline")(compute_pass, kernel)
        unhooked("compute.set_bind_group")(compute_pass, 0, group)
        unhooked("compute.dispatch_workgroups")(compute_pass, SIDE // 8, SIDE // 8, layers)
        unhooked("compute.end")(compute_pass)
        unhooked("queue.submit")(device.queue, [unhooked("encoder.finish")(encoder)])
        self.shrunk[texture] = tiny
        return tiny


def _sampled_by(pipeline: Any) -> Mapping[tuple[int, int], str]:
    note = note_of(pipeline)
    descriptor = note.descriptor if note else getattr(pipeline, DESCRIPTOR, {})
    if not descriptor.get("fragment"):
        return {}
    vertex, fragment = (_code_of(descriptor[stage]["module"]) for stage in ("vertex", "fragment"))
    return _only_sampled(vertex, fragment) if vertex and fragment else {}


def _code_of(module: Any) -> str:
    note = note_of(module)
    code = note.code if note else getattr(module, DESCRIPTOR, {}).get("code")
    return code if isinstance(code, str) else ""


@lru_cache(maxsize=64)
def _only_sampled(vertex: str, fragment: str) -> Mapping[tuple[int, int], str]:
    """The view dimension, by group and binding, of each texture that WGSL only samples for pixels.

    One that is loaded from, asked for its size or read for vertices is data.
    """
    try:
        for_vertices, for_pixels = (parse(code, "").declarations for code in (vertex, fragment))
    except ShaderError:  # It is GLSL.
        return {}
    data = set(map(_place, _reached_by_vertex_stages(for_vertices)))
    sampled, other = set[str](), set[str]()
    for function in (each for each in for_pixels if each.kind == "fn"):
        body = function.value
        first_arguments = {
            argument
            for name, argument in zip(body, body[2:], strict=False)
            if name.text.startswith("textureSample")
        }
        for mention in function.mentions:
            (sampled if mention in first_arguments else other).add(mention.text)
    return {
        place: dimension
        for each in for_pixels
        if each.name in sampled - other
        and (dimension := _DIMENSIONS.get(text_of(each.type)))
        and (place := _place(each))
        and place not in data
    }


def _reached_by_vertex_stages(declarations: Sequence[Declaration]) -> set[Declaration]:
    by_name = {each.name: each for each in declarations}
    reached, waiting = set[Declaration](), [x for x in declarations if "vertex" in x.attributes]
    while waiting:
        if (found := waiting.pop()) not in reached:
            reached.add(found)
            waiting += [by_name[each.text] for each in found.mentions if each.text in by_name]
    return reached


def _place(variable: Declaration) -> tuple[int, int] | None:
    """Return its group and binding. None if it has none, or a constant numbers it."""
    given = (variable.attributes.get(name, ((),))[0] for name in ("group", "binding"))
    group, binding = (text_of(each).rstrip("iu") for each in given)
    return (int(group), int(binding)) if group.isdecimal() and binding.isdecimal() else None
