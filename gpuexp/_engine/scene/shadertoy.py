"""`Shadertoy`: a shader from shadertoy.com as a scene, and the passes that draw it."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import PIL.Image

from ..._errors import ArgumentError, FileError, brief, check_number
from ..graph.buffer import Buffer
from ..graph.compute import Compute
from ..graph.frame import Frame
from ..graph.languages import Prepared, authored, bound, stage_source, translated
from ..graph.lookup import Lookup, previous
from ..graph.pixel_pass import Pass
from ..graph.raster import Raster
from ..graph.sampling import FRAMES_A_SECOND
from ..graph.texture import Texture, TextureView
from ..graph.wgsl import Code
from ..ir.dynamic_buffers import CLOCK, FRAME, DynamicBuffer
from ..ir.resources import Size
from ..ir.uniforms import Block
from ..shaderlib.layouts import FRAME_INFO
from ..shaders.source import FilePath, Files, Shader, SourceFile
from .scene import Scene, Structure

IMAGE = "image"
_BUFFERS = "A", "B", "C", "D"
_CHANNELS = 4
_FILTERS, _WRAPS = ("mipmap", "linear", "nearest"), ("repeat", "clamp")
_USUAL_DURATION = 10.0
# Shadertoys use these names, which were free in some version of WebGL's GLSL but not in Vulkan's.
_FREE_IN_WEBGL = (
    "buffer shared precise sampler samplerShadow texture1D texture2D texture3D textureCube "
    "texture2DArray textureBuffer subpassInput noise1 noise2 noise3 noise4 fma frexp ldexp "
    "bitCount findLSB findMSB bitfieldExtract bitfieldInsert bitfieldReverse barrier "
    "packUnorm4x8 packSnorm4x8 unpackUnorm4x8 unpackSnorm4x8 textureGather "
    "sample patch filter active common partition resource subroutine"
)
_PRELUDE = """#version 450
#define HW_PERFORMANCE 1
#define lowp highp
#define mediump highp
layout(binding = 0) uniform gx_inputs {
    vec3 iResolution; float iTime; float iTimeDelta; float iFrameRate; float iSampleRate;
    vec4 iMouse; vec4 iDate; float iChannelTime[4]; vec3 iChannelResolution[4];
};
layout(binding = 1) uniform gx_frame { vec2 gx_size; float gx_time; uint gx_index; };
int iFrame = int(gx_index);
layout(location = 0) out vec4 gx_color;
void mainImage(out vec4, in vec2);
void main() { vec4 color = vec4(0, 0, 0, 1); mainImage(color, gl_FragCoord.xy); gx_color = color; }
""" + "".join(f"#define {name} gx_{name}\n" for name in (*_FREE_IN_WEBGL.split(), "main"))
# A buffer's rows go up, as in OpenGL. The picture's go down, and hold linear light.
_FLIPPED = "#define dFdy(value) (-dFdy(value))\n"
_SHOWN = """fn shown(xy: vec2f, height: f32) -> vec4f {
    let color = run(vec4f(xy.x, height - xy.y, 0.5, 1.0)).rgb;
    let clamped = select(vec3f(0.0), min(color, vec3f(1.0)), color > vec3f(0.0)); // NaN is black.
    return vec4f(srgb_to_linear(clamped), 1.0);
}
"""
_IMAGE_PASS = (
    "fn shade(pixel: Pixel) -> vec4f { return shown(pixel.uv * pixel.size, pixel.size.y); }"
)
_BUFFER_KERNEL = """@group(1) @binding(0) var gx_target: texture_storage_2d<rgba32float, write>;
@compute @workgroup_size(8, 8) fn each_texel(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(gx_target)) {
        textureStore(gx_target, thread.xy, run(vec4f(vec2f(thread.xy) + 0.5, 0.5, 1.0)));
    }
}"""
_HALVE = """@group(0) @binding(0) var larger: texture_2d<f32>;
@group(0) @binding(1) var smaller: texture_storage_2d<rgba32float, write>;
@group(0) @binding(2) var linear: sampler;
@compute @workgroup_size(8, 8) fn halve(@builtin(global_invocation_id) thread: vec3u) {
    let uv = (vec2f(thread.xy) + 0.5) / vec2f(textureDimensions(smaller));
    if all(uv < vec2f(1.0)) {
        textureStore(smaller, thread.xy, textureSampleLevel(larger, linear, uv, 0.0));
    }
}"""
_DRAWN = """@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn each_pixel(@builtin(position) at: vec4f) -> @location(0) vec4f { return RESULT; }"""

Mouse = Sequence[float] | Callable[[float], Sequence[float]]


@dataclass(frozen=True)
class _Channel:
    source: Texture | str  # or a buffer's letter
    sampler: str = "linear"
    has_mips: bool = False

    @property
    def kind(self) -> str:
        """GLSL's name for its sampler's shape."""
        if isinstance(self.source, str):
            return "2D"
        if len(self.source.size or ()) == 3:
            return "3D"
        return "Cube" if self.source.layers == 6 else "2D"


_BLACK = _Channel(Texture("unbound_channel", np.array([[[0, 0, 0, 255]]], np.uint8)))


class Shadertoy(Scene):
    """A shader from shadertoy.com, as it is written there. It stands wherever a `Scene` does.

    Its passes are named "image", and "buffer_a" to "buffer_d". Each draw is one frame: `iTime` is
    the draw's time, and `iFrame` counts from 0.

    Args:
        source: The Image tab, as code or a file's `Path`.
        common: The Common tab, likewise.
        buffers: The Buffer tabs, by their letters "A" to "D".
        channels: A list of up to four, for all tabs; or such lists by tab, "image" or a letter.
            A channel is a buffer's letter, a picture's `Path`, an array with its top row first, a
            `Texture` or None. A pair adds how it is sampled, as in `("A", "nearest repeat")`.
        mouse: `iMouse` as shares of the picture's width and height, from the bottom left: (x, y)
            for a button that is held there, all four numbers, or a function of time that gives
            either. It can be assigned later. A viewport follows the pointer.

    Example:
        toy = gx.Shadertoy("void mainImage(out vec4 c, vec2 p) { c = p.xyxy / 64.0; }")
        picture = gx.render(toy, size=(64, 64))
    """

    def __init__(
        self,
        source: FilePath | Shader,
        *,
        common: FilePath | Shader | None = None,
        buffers: Mapping[str, FilePath | Shader] | None = None,
        channels: Sequence[Any] | Mapping[Any, Any] = (),
        mouse: Mouse = (0, 0, 0, 0),
    ) -> None:
        if not isinstance(buffers, Mapping | None) or not {*(buffers or ())} <= {*_BUFFERS}:
            raise ArgumentError(f"buffers must be a dict by 'A' to 'D'; got {brief(buffers)}")
        tabs = {**dict(sorted((buffers or {}).items())), IMAGE: source}
        self.tabs = {name: _glsl(each) for name, each in tabs.items()}
        self.common = _glsl("" if common is None else common)
        self.channels = _channels_by_tab(channels, [*tabs])
        self.mouse = mouse
        path = self.tabs[IMAGE]._files[0].path
        self.name = path.stem if path else "shadertoy"
        self.root = self.camera = self.animate = self.overlay = self.fog = None
        self._duration, self._world, self._cards = _USUAL_DURATION, None, None
        self._clock = DynamicBuffer(np.zeros((1, 4), np.float32))
        self._lasting_notes, self._warned, self._reshapes = [], set(), 0
        self.update()

    def update(self) -> None:
        """Check `mouse`, which is all that can be edited.

        Example:
            toy.mouse = 0.25, 0.75
            toy.update()
        """
        self._mouse_at(0.0)

    @property
    def _code(self) -> Code:
        return Code(self.name, (("Common", self.common), *self.tabs.items()))

    def _mouse_at(self, time: float) -> list[float]:
        given = self.mouse(time) if callable(self.mouse) else self.mouse
        if not isinstance(given, Sequence | np.ndarray) or len(given) not in (2, 4):
            raise ArgumentError(f"mouse must be (x, y), or all four of iMouse; got {brief(given)}")
        numbers = [check_number("each of mouse", each, -100, 100) for each in given]
        return numbers if len(numbers) == 4 else [*numbers, numbers[0], -numbers[1]]

    def __repr__(self) -> str:
        return f"<gpuexp.Shadertoy {self.name!r}>"

    def _read(
        self, time: float, size: Size, pixel_ratio: float, **_: object
    ) -> tuple[Structure, dict[str, DynamicBuffer]]:
        self._clock.assign(np.array([time, 0, 0, 0], np.float32).tobytes())
        passes = _Passes(self, tuple(shader._files for _, shader in self._code.parts))
        return Structure(size, pixel_ratio, None, False, None, passes=passes), {CLOCK: self._clock}


@dataclass(frozen=True)
class _Passes:
    """Adds a Shadertoy's passes to a frame. It differs from the last if a file was read again."""

    toy: Shadertoy
    files: tuple[Files, ...] = field(repr=False)

    def apply(self, frame: Frame) -> Frame:
        frame = replace(frame, code=(*frame.code, self.toy._code))
        for tab in self.toy.tabs:
            frame = self._with_tab(frame, tab)
        return frame

    def _with_tab(self, frame: Frame, tab: str) -> Frame:
        """Add a compute pass, as a shading rate needs, unless only a fragment shader will do."""
        toy, name = self.toy, _pass_name(tab)
        channels, files = toy.channels[tab], self._files(tab)
        macros = {**toy.common.defines, **toy.tabs[tab].defines, **frame.macros}
        source = stage_source(files, "webgl", macros, "fragment")
        translation = translated((source,), as_function=True)
        mipmapped = {f"iChannel{at}" for at, each in enumerate(channels) if each.has_mips}
        is_drawn = translation.needs_fragment or any(
            each.has_implicit_level and each.name in mipmapped for each in translation.resources
        )
        if is_drawn:
            translation = translated((source,), as_function=False)
        lookup = Lookup(frame, len(frame.tasks), name)
        wgsl, bind, declared = bound(translation, files, self._bind(tab, frame.size), lookup)

        def joined(ending: str, **more: TextureView) -> Any:
            sources = (name, wgsl), (f"the entry point of {name}", ending)
            return Prepared(sources, bind | more, authored=authored([source]), declared=declared)

        if tab != IMAGE:
            buffer = self._buffer(tab)
            if is_drawn:
                drawn = joined(_DRAWN.replace("RESULT", "run(at)"))
                frame = frame.add(Raster(name, drawn, vertices=3, targets=buffer.view(mip=0)))
            else:
                frame = frame.add(
                    Compute(name, joined(_BUFFER_KERNEL, gx_target=buffer.view(mip=0)))
                )
            halvings = [
                Compute(
                    f"{name}/mipmaps",
                    _HALVE,
                    bind={"larger": buffer.view(mip=mip - 1), "smaller": buffer.view(mip=mip)},
                )
                for mip in range(1, max(frame.size).bit_length() if buffer.mips != 1 else 0)
            ]
            return frame.add(halvings) if halvings else frame
        if not is_drawn:
            return frame.add(Pass(name, joined(_SHOWN + _IMAGE_PASS), reads=()))
        drawn = joined(_SHOWN + _DRAWN.replace("RESULT", "shown(at.xy, frame.size.y)"))
        return frame.add(Raster(name, drawn, vertices=3, targets=Texture("color")))

    def _buffer(self, letter: str) -> Texture:
        readers = (x for each in self.toy.channels.values() for x in each if x.source == letter)
        mips: Any = "all" if any(each.has_mips for each in readers) else 1
        return Texture(_pass_name(letter), format="rgba32float", mips=mips, clear=False)

    def _files(self, tab: str) -> Files:
        """Make one source of what Shadertoy declares, the common code and a tab."""
        toy, files = self.toy, list[SourceFile]()
        text = _PRELUDE + _FLIPPED * (tab == IMAGE)
        for index, each in enumerate(toy.channels[tab]):
            text += f"layout(binding = {2 + index}) uniform sampler{each.kind} iChannel{index};\n"
        text += "#define uniform\n"  # Nothing sets a shader's own, so they are variables of zeros.
        title, includes = "Image" if tab == IMAGE else f"Buffer {tab}", []
        for name, shader in (("Common", toy.common), (title, toy.tabs[tab])):
            if shader._files[0].text.strip():
                start = 1 + len(files)
                includes.append((text.count("\n"), start))
                text += f'#include "{name}"\n'
                for file in Code.files_of(name, shader):
                    moved = tuple((line, start + target) for line, target in file.includes)
                    files.append(replace(file, includes=moved))
        return SourceFile("", text, tuple(includes)), *files

    def _bind(self, tab: str, size: Size) -> dict[str, Any]:
        toy, order = self.toy, [*self.toy.tabs]
        bind: dict[str, Any] = {}
        sizes = []
        for index, each in enumerate(toy.channels[tab]):
            texture: Any = each.source
            sizes.append((*(size if isinstance(texture, str) else texture.size or size), 1)[:3])
            if isinstance(texture, str):  # A tab sees what each buffer last drew.
                is_drawn = order.index(texture) < order.index(tab)
                buffer = self._buffer(texture)
                texture = buffer if each.has_mips else buffer.view(mip=0)
                texture = texture if is_drawn else previous(texture)
            bind |= {f"iChannel{index}": texture, f"iChannel{index}.sampler": each.sampler}

        def inputs(time: float) -> dict[str, Any]:
            return {
                "iResolution": (*size, 1),
                "iTime": time,
                "iTimeDelta": 1 / FRAMES_A_SECOND,
                "iFrameRate": FRAMES_A_SECOND,
                "iSampleRate": 44_100,
                "iMouse": [
                    math.floor(abs(x) * y + 1e-6) * np.sign(x)
                    for x, y in zip(toy._mouse_at(time), size * 2, strict=True)
                ],
                "iDate": (2020, 0, 1, time),  # fixed, so that a picture can be made again
                "iChannelTime": [time] * _CHANNELS,
                "iChannelResolution": sizes,
            }

        info = Buffer._bound_to(Block(FRAME), "frame", "u1", FRAME_INFO.dtype.itemsize)
        return bind | {"gx_inputs": inputs, "gx_frame": info}


def _pass_name(tab: str) -> str:
    return tab if tab == IMAGE else f"buffer_{tab.lower()}"


def _glsl(source: FilePath | Shader) -> Shader:
    return source if isinstance(source, Shader) else Shader(source, language="glsl")


def _channels_by_tab(given: object, tabs: Sequence[str]) -> dict[str, tuple[_Channel, ...]]:
    is_by_tab = isinstance(given, Mapping) and all(isinstance(key, str) for key in given)
    by_tab: Mapping[str, Any] = given if is_by_tab else dict.fromkeys(tabs, given)  # type: ignore[assignment]
    for tab in by_tab.keys() - {*tabs}:
        raise ArgumentError(f"channels has {tab!r}, but the tabs are {', '.join(map(repr, tabs))}")
    made: dict[int, _Channel] = {}  # so that tabs share a texture
    found = {}
    for tab in tabs:
        listed = by_tab.get(tab, ())
        slots = dict(enumerate(listed)) if isinstance(listed, list | tuple) else listed
        if not isinstance(slots, Mapping) or not slots.keys() <= {*range(_CHANNELS)}:
            raise ArgumentError(f"channels must be a list of up to four; got {brief(listed)}")
        for each in slots.values():
            if id(each) not in made:
                made[id(each)] = _channel(each, f"channel_{len(made)}", tabs[:-1])
        found[tab] = tuple(made[id(slots[x])] if x in slots else _BLACK for x in range(_CHANNELS))
    return found


def _channel(given: Any, name: str, buffers: Sequence[str]) -> _Channel:
    """The defaults are Shadertoy's: a buffer is clamped, and a picture repeats and has mipmaps."""
    is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], str)
    source, words = (given[0], given[1].split()) if is_pair else (given, [])
    if not {*words} <= {*_FILTERS, *_WRAPS}:
        raise ArgumentError(f"a channel is sampled by {_FILTERS} and {_WRAPS}; got {given[1]!r}")
    filter = next((each for each in words if each in _FILTERS), "mipmap")
    repeats = "repeat" in words or not ("clamp" in words or isinstance(source, str))
    sampler = filter.replace("mipmap", "linear") + " repeat" * repeats
    if source is None:
        return _BLACK
    if isinstance(source, Texture):
        return _Channel(source, sampler, source.mips != 1)
    if isinstance(source, str) and source in buffers:
        return _Channel(source, sampler, "mipmap" in words)
    if isinstance(source, os.PathLike):
        try:
            with PIL.Image.open(source) as file:
                source = file.copy()
        except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
            raise FileError(f"cannot read the picture {source}: {error}") from error
    if isinstance(source, PIL.Image.Image):
        is_deep = source.mode.startswith("I;16")  # which a conversion would clip
        source = np.asarray(source, "f4") / 65535 if is_deep else np.asarray(source.convert("RGBA"))
    if not isinstance(source, np.ndarray) or source.ndim not in (2, 3, 4):
        raise ArgumentError(
            f"a channel is one of the buffers {list(buffers)}, a picture's Path, an array, a "
            f"gx.Texture or None; got {brief(source)}"
        )
    source = source if source.dtype in (np.uint8, np.float16) else source.astype(np.float32)
    upright = source if source.ndim == 4 else source[::-1]  # Six faces are a cube.
    has_mips = filter == "mipmap"
    return _Channel(Texture(name, upright, mips="all" if has_mips else 1), sampler, has_mips)
