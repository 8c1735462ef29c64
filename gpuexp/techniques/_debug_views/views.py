"""Debug views. Each is a technique that goes last, and puts something else in the picture."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import PIL.ImageColor
from numpy.typing import NDArray

from ..._engine.graph.frame import Frame, Technique
from ..._engine.graph.pixel_pass import Pass
from ..._engine.ir.draws import DrawTable, Geometry, State, call_starts, concatenated_ranges
from ..._engine.ir.meshes import MeshSet
from ..._engine.ir.raster_state import Blend
from ..._engine.ir.resources import Data, Format, Target, Write, onto
from ..._engine.ir.tasks import REGION_COLORS, RenderTask, Task, color_target
from ..._engine.pipeline.variants import mesh_variant
from ..._engine.pixels.color import to_linear
from ..._engine.shaderlib.program import Program
from ..._engine.shaderlib.variant import Access, Family, MeshPass
from .atlas import atlas_layers, show_layer

Legend = tuple[tuple[str, str], ...]  # a CSS colour, or none, and what it means

_NAME = "debug_view"
_GOLDEN = 0.6180339887498949

# The output pass encodes to sRGB, so a value that must be seen as it is gets decoded first.
_AS_IS = "fn as_is(value: vec3f) -> vec4f { return vec4f(srgb_to_linear(saturate(value)), 1.0); }\n"


class DebugView(Technique, Protocol):
    @property
    def legend(self) -> Legend: ...


def _shading(body: str, *reads: str, **options: Any) -> Pass:
    wgsl = f"{_AS_IS}fn shade(pixel: Pixel) -> vec4f {{\nlet uv = pixel.uv;\n{body}\n}}"
    return Pass(_NAME, wgsl, reads=reads, **options)


@dataclass(frozen=True)
class Channel:
    """A part of the G-buffer, from WGSL statements that end in the colour of the pixel at `uv`."""

    body: str
    reads: tuple[str, ...]
    legend: Legend = ()

    def apply(self, frame: Frame) -> Frame:
        return frame.add(_shading(self.body, *self.reads))


def _of_surface(name: str, legend: Legend) -> Channel:
    body = f"""
    return as_is(select(vec3f(0.05, 0.09, 0.2), vec3f(read_{name}(uv)), stored_depth(uv) > 0.0));"""
    return Channel(body, (name, "depth"), legend)


_ZERO_TO_ONE = (("#000", "0"), ("#fff", "1"))
ALBEDO = Channel("return vec4f(read_albedo(uv), 1.0);", ("albedo",))
NORMALS = Channel(
    "return as_is(read_normal(uv) * 0.5 + 0.5);",
    ("normal",),
    (("#ff8080", "+x"), ("#80ff80", "+y"), ("#8080ff", "+z"), ("", "in world space")),
)
ROUGHNESS = _of_surface("roughness", _ZERO_TO_ONE)
METALNESS = _of_surface("metalness", _ZERO_TO_ONE)
OCCLUSION = _of_surface("occlusion", (("#000", "occluded"), ("#fff", "open")))

# Speed is a share of the width, so that a smaller picture has the same colours.
MOTION = Channel(
    """
    let motion = read_motion(uv) / pixel.size.x;
    let turn = atan2(motion.y, motion.x + 1e-12) / 6.2831853;
    let hue = saturate(abs(fract(turn + vec3f(3.0, 2.0, 1.0) / 3.0) * 6.0 - 3.0) - 1.0);
    return as_is(hue * sqrt(saturate(length(motion) / 0.02)));""",
    ("motion",),
    (
        *(("#f00", "right"), ("#80ff00", "down"), ("#0ff", "left"), ("#8000ff", "up")),
        ("", "brightest at 2% of the width a frame"),
    ),
)


@dataclass(frozen=True)
class Distance:
    """Depth, spread over the range that a coarse grid of samples finds in the picture."""

    legend: Legend = (("#fff", "nearest"), ("#262626", "farthest"))

    def apply(self, frame: Frame) -> Frame:
        survey = """
        var span = vec2f(6e4, -6e4);
        for (var i = 0u; i < 1024u; i++) {
            let at = (vec2f(vec2u(i % 32u, i / 32u)) + 0.5) / 32.0;
            if stored_depth(at) > 0.0 {
                span = vec2f(min(span.x, read_depth(at)), max(span.y, read_depth(at)));
            }
        }
        // A half float is too coarse, so the rest of each value goes beside it.
        let coarse = unpack2x16float(pack2x16float(span) & 0xfff0fff0u);
        return vec4f(coarse, span - coarse);"""
        shade = """
        let span = read_debug_span(uv).xy + read_debug_span(uv).zw;
        let extent = max(span.y - span.x, 0.01 * abs(span.x) + 1e-9);
        let share = saturate((read_depth(uv) - span.x) / extent);
        let spread = log2(1.0 + 31.0 * share) / 5.0;
        return as_is(vec3f(select(0.0, 1.0 - 0.85 * spread, stored_depth(uv) > 0.0)));"""
        first = _shading(survey, "depth", writes="debug_span", scale=1 / 64)
        return frame.add(replace(first, name=f"{_NAME}_span")).add(
            _shading(shade, "depth", "debug_span")
        )


@dataclass(frozen=True)
class DrawCalls:
    legend: Legend = (("", "one colour for each draw call"),)

    def apply(self, frame: Frame) -> Frame:
        colors, first = _object_colors(frame), 0
        assert frame.meshes
        for task in _camera_tasks(frame):
            rows = task.draws.rows
            starts = call_starts(rows)
            calls = first + np.searchsorted(starts, np.arange(len(rows)), "right") - 1
            first += len(starts)
            meshes = frame.meshes.table[rows["mesh"]]
            objects = concatenated_ranges(meshes["first_object"], meshes["object_count"])
            colors[objects, :3] = np.repeat(_distinct(calls), meshes["object_count"], axis=0)
        return _in_colors(frame, colors)


_HEAT = ("#1d2b6b", "#1f6fb5", "#22b5a0", "#8fd744", "#fde725", "#fb9b2a", "#e8442e", "#ffffff")
_HEAT_WGSL = ", ".join(f"vec3f{PIL.ImageColor.getrgb(color)} / 255.0" for color in _HEAT)


@dataclass(frozen=True)
class Overdraw:
    """How many fragments of each pixel pass the depth test, in the order that they are drawn."""

    legend: Legend = (
        *((color, str(count)) for count, color in enumerate(_HEAT, 1)),
        ("", "or more fragments pass the depth test"),
    )

    def apply(self, frame: Frame) -> Frame:
        body = f"""
        var heat = array(vec3f(), {_HEAT_WGSL});
        return as_is(heat[min(u32(read_debug_paint(uv).r + 0.5), {len(_HEAT)}u)]);"""
        return _painted(frame, _object_colors(frame), Blend.ADD).add(_shading(body, "debug_paint"))


@dataclass(frozen=True, eq=False)
class ObjectTimes:
    """A time in ms for each object, or NaN. Each colour stands for half as much as the next."""

    ms: NDArray[np.float64]

    @property
    def _most(self) -> float:
        return float(np.nanmax(self.ms, initial=0))

    @property
    def legend(self) -> Legend:
        if not self._most:
            return (("", "Press Diagnose to measure the objects, or click one"),)
        steps = enumerate(_HEAT, 1 - len(_HEAT))
        entries = [(color, f"{self._most * 2.0**step:.2g}") for step, color in steps]
        return (*entries, ("", "ms, some as a part of their group. Click an object to measure it"))

    def apply(self, frame: Frame) -> Frame:
        colors = _object_colors(frame)
        ms = self.ms[: len(colors)]
        halvings = -np.log2(np.maximum(np.nan_to_num(ms) / (self._most or 1), 1e-9))
        palette = np.array([PIL.ImageColor.getrgb(each) for each in (*_HEAT[::-1], "#555")])
        steps = np.where(np.isnan(ms), len(_HEAT), np.minimum(np.round(halvings), len(_HEAT) - 1))
        colors[: len(ms), :3] = to_linear(palette / 255)[steps.astype(int)]
        return _in_colors(frame, colors)


class ObjectIds:
    """Paints each object's index, as three digits that half floats hold exactly."""

    RESOURCE, _DIGITS = "debug_paint", 1024 ** np.arange(3)

    def apply(self, frame: Frame) -> Frame:
        colors = _object_colors(frame)
        colors[:, :3] = np.arange(1, len(colors) + 1)[:, None] // self._DIGITS % 1024
        return _in_colors(frame, colors)

    @classmethod
    def decoded(cls, texels: NDArray[Any]) -> NDArray[np.intp]:
        """Return the object at each pixel, or -1."""
        return np.asarray(np.rint(texels[..., :3]).astype(np.intp) @ cls._DIGITS - 1)


@dataclass(frozen=True)
class LightCounts:
    """How many lights the surface at each pixel loops over: its cluster's, or else all."""

    legend: Legend = (
        ("#000", "0"),
        *((color, str(1 << step)) for step, color in enumerate(_HEAT)),
        ("", "or more lights in the pixel's cluster"),
    )

    def apply(self, frame: Frame) -> Frame:
        body = f"""
        var heat = array(vec3f(), {_HEAT_WGSL});
        let list = light_list(read_position(uv), false);
        let count = select(0u, list.y - list.x, stored_depth(uv) > 0.0);
        return as_is(heat[min(32u - countLeadingZeros(count), {len(_HEAT)}u)]);"""
        return frame.add(_shading(body, "depth"))


@dataclass(frozen=True)
class AtlasLayer:
    """The last layer stands in for one that an animation has done away with."""

    index: int = 0
    legend: Legend = tuple((color, kind) for kind, color in REGION_COLORS.items())

    def apply(self, frame: Frame) -> Frame:
        count = len(atlas_layers(frame))
        return show_layer(frame, min(self.index, count - 1)) if count else frame


def _object_colors(frame: Frame) -> NDArray[np.float32]:
    assert frame.meshes
    return np.ones((max(len(frame.meshes.objects.array), 1), 4), np.float32)


def _in_colors(frame: Frame, colors: NDArray[np.float32]) -> Frame:
    """Show each object in its own colour, lit enough to show its shape."""
    lit = """
    let light = 0.62 + 0.38 * dot(read_normal(uv), vec3f(0.35, 0.81, 0.47));
    return vec4f(read_debug_paint(uv).rgb * light, 1.0);"""
    body = lit if frame.producers("surface") else "return vec4f(read_debug_paint(uv).rgb, 1.0);"
    return _painted(frame, colors, Blend.REPLACE).add(_shading(body, "debug_paint"))


def _distinct(numbers: NDArray[Any]) -> NDArray[np.float32]:
    """Linear colours, far apart for numbers that are close."""
    hue, tone = (0.58 + numbers * _GOLDEN) % 1, (numbers * np.sqrt(2)) % 1
    pure = np.clip(np.abs((hue[:, None] + np.array([3, 2, 1]) / 3) % 1 * 6 - 3) - 1, 0, 1)
    return to_linear((0.92 - 0.3 * tone[:, None]) * (1 - 0.56 * (1 - pure)))


def _camera_tasks(frame: Frame) -> list[RenderTask]:
    tasks = (task for task in frame.tasks if isinstance(task, RenderTask))
    names = *frame.producers("opaque"), "wireframes", *frame.producers("blended")
    return [task for task in tasks if task.view and task.name in names]


def _painted(frame: Frame, colors: NDArray[np.float32], blend: Blend) -> Frame:
    """Repeat the camera's draws with one colour an object, into the resource "debug_paint"."""
    targets = (
        color_target("debug_paint", frame.size),
        Target("debug_paint/depth", frame.size, Format.DEPTH),
    )
    table, meshes = Data(colors), frame.meshes
    assert meshes
    added: list[Task] = [
        replace(
            task,
            name=f"{_NAME}_draws",
            attachments=tuple(onto(each) if index else Write(each) for each in targets),
            draws=DrawTable(
                tuple(_flat(s, blend, meshes) for s in task.draws.states), task.draws.rows
            ),
            bindings={**task.bindings, "object_colors": table},
            batched=None,
        )
        for index, task in enumerate(_camera_tasks(frame))
    ]
    return replace(frame, rebatch=None)._with_tasks((*added, *frame.tasks))


def _flat(state: State, blend: Blend, meshes: MeshSet) -> State:
    parts = state.pipeline.program.mesh
    assert parts
    variant = mesh_variant(MeshPass.FLAT, Family.PBR, parts.deform, Access.SINGLE)
    geometry = Geometry(state.geometry.vertices[: len(variant.layouts)], state.geometry.indices)
    program = Program(variant).with_constants(**meshes.constants)
    # Its depth starts empty, so a test against a pre-pass's would let nothing through.
    flat = replace(state.pipeline, program=program, blend=blend, own_test=None)
    return State(flat, geometry, {})
