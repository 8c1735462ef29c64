"""pygfx's materials of points and lines into values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pygfx as gfx

from ...ir.interning import interned
from ...ir.raster_state import Blend, Depth
from ...ir.resources import Format, Image, Sampler
from ...shaderlib.points_lines import MARKERS, MAX_DASHES, STYLE, Form, SizeSpace
from ..materials import blend_of
from ..textures import TextureReader, read_sampler

_FORMS = (
    (gfx.PointsGaussianBlobMaterial, Form.BLOB),
    (gfx.PointsMarkerMaterial, Form.MARKER),
    (gfx.PointsSpriteMaterial, Form.SPRITE),
    (gfx.PointsMaterial, Form.DISC),
    (gfx.LineThinMaterial | gfx.LineThinSegmentMaterial, Form.THIN_LINE),
    (gfx.LineArrowMaterial, Form.ARROW),
    (gfx.LineMaterial, Form.LINE),
)
_EDGE_OUTSIDE = {"inner": 0, "centered": 0.5, "outer": 1}
_WITHOUT_END = 1e12
OTHER_MARKERS = "the markers heart, spade, club, pin and custom are drawn as circles"


@dataclass(frozen=True)
class Style:
    form: Form
    uniform: bytes  # a STYLE struct
    blend: Blend
    depth: Depth
    smooth: bool
    dashed: bool
    color_map: Image | None
    sampler: Sampler
    sprite: Image | None
    live_row: int = -1  # in the buffer of styles, which then has its present uniform

    @property
    def record(self) -> Any:
        return np.frombuffer(self.uniform, STYLE.dtype)[0]

    @property
    def stride(self) -> int:
        return int(self.record["stride"])

    @property
    def is_strip(self) -> bool:
        return self.form >= Form.LINE and self.stride == 1

    @property
    def joined(self) -> bool:
        """Whether it would show if segments overlapped at their joins."""
        shows = self.blend is not Blend.REPLACE or bool(self.record["by_segment"])
        return self.is_strip and self.form is Form.LINE and shows

    def with_first_distance(self, offset: int) -> "Style":
        record = np.frombuffer(self.uniform, STYLE.dtype).copy()
        record["first_distance"] = offset % 2**32
        return replace(self, uniform=record.tobytes())


@dataclass(frozen=True)
class Needs:
    """What a material asks of a geometry."""

    form: Form
    stride: int
    loops: bool
    attributes: frozenset[str]  # those that it reads beside the positions


def read_style(source: Any, textures: TextureReader, notes: list[str]) -> tuple[Style, Needs]:
    """An "auto" material with nothing translucent of its own gets `Blend.REPLACE`."""
    form = next(form for kind, form in _FORMS if isinstance(source, kind))
    record, mode = np.zeros((), STYLE.dtype), str(source.color_mode)
    color_map = None
    if source.map is not None and mode in ("auto", "vertex_map", "face_map"):
        color_map = textures.image(source.map.texture, is_color=True)
    elif mode not in ("auto", "uniform", "vertex", "face"):
        notes.append(f"points and lines with color_mode {mode!r} are drawn in their own colour")
    attributes = {"texcoords"} if color_map else {"colors"} if mode in ("vertex", "face") else set()
    record["color"] = 1 if attributes else source.color.rgba
    record["by_segment"], record["map_range"] = mode.startswith("face"), source.maprange
    record["opacity"], record["is_opaque"] = source.opacity, source.alpha_method == "opaque"
    record["alphas"], record["stride"], record["edge_color"] = _passing_alphas(source), 1, 1
    if form >= Form.LINE:
        _fill_line(record, source, form, notes)
    else:
        attributes |= _fill_points(record, source, notes)
    sprite = _sprite(source.sprite, textures) if form is Form.SPRITE else None

    smooth = source.aa and source.alpha_method in ("blended", "weighted")
    smooth &= form is not Form.THIN_LINE
    alphas = record["color"][3], record["edge_color"][3], source.opacity
    translucent = smooth or form is Form.BLOB or min(alphas) < 1
    translucent |= any(textures.is_translucent(each) for each in (color_map, sprite) if each)
    translucent |= source.alpha_method == "stochastic"  # Its vertices may be.
    depth = Depth.TEST_AND_WRITE if source.depth_write else Depth.TEST
    style = Style(
        form,
        record.tobytes(),
        blend_of(source, lambda: translucent, notes),
        depth if source.depth_test else Depth.IGNORE,
        smooth,
        bool(record["dash_count"]),
        color_map,
        read_sampler(source.map) if color_map else Sampler(),
        sprite,
    )
    notes += ["clipping planes are ignored"] * bool(source.clipping_plane_count)
    if source.depth_compare != "<":
        notes.append(f"depth_compare {source.depth_compare!r} is drawn as '<'")
    loops = form is Form.LINE and style.is_strip and source.loop
    return style, Needs(form, style.stride, loops, frozenset(attributes))


def _passing_alphas(source: Any) -> tuple[float, float]:
    cutoff = np.float32(source.alpha_test)
    if not cutoff:
        return -1, 1e30
    if source.alpha_compare in ("<=", ">"):
        cutoff = np.nextafter(cutoff, np.float32(2))
    return (float(cutoff), 1e30) if source.alpha_compare.startswith("<") else (-1, float(cutoff))


def _fill_points(record: Any, source: Any, notes: list[str]) -> set[str]:
    modes = {"sizes": source.size_mode, "rotations": source.rotation_mode}
    record["size"] = 1 if source.size_mode == "vertex" else source.size
    record["space"] = SizeSpace[source.size_space.upper()]
    record["rotation"] = source.rotation if source.rotation_mode == "uniform" else 0
    record["follows_curve"] = source.rotation_mode == "curve"
    if isinstance(source, gfx.PointsMarkerMaterial):
        modes |= {"markers": source.marker_mode, "edge_colors": source.edge_color_mode}
        record["edge_width"] = source.edge_width
        record["edge_outside"] = _EDGE_OUTSIDE[source.edge_mode]
        if source.edge_color_mode != "vertex":
            record["edge_color"] = source.edge_color.rgba
        if source.marker_mode != "vertex" and source.marker in MARKERS:
            record["marker"] = MARKERS.index(source.marker)
        elif source.marker_mode != "vertex":
            notes.append(OTHER_MARKERS)
    return {name for name, mode in modes.items() if mode == "vertex"}


def _fill_line(record: Any, source: Any, form: Form, notes: list[str]) -> None:
    record["size"], record["space"] = source.thickness, SizeSpace[source.thickness_space.upper()]
    record["stride"] += isinstance(source, gfx.LineSegmentMaterial | gfx.LineThinSegmentMaterial)
    record["extent"] = (
        -_WITHOUT_END * getattr(source, "start_is_infinite", False),
        _WITHOUT_END if getattr(source, "end_is_infinite", False) else 1,
    )
    if isinstance(source, gfx.LineDebugMaterial):
        notes.append("LineDebugMaterial is drawn as LineMaterial")
    if len(source.dash_pattern) > 2 * MAX_DASHES:
        notes.append(f"a dash pattern repeats after its first {MAX_DASHES} dashes")
    pattern = source.dash_pattern[: 2 * MAX_DASHES]
    if form is not Form.THIN_LINE and sum(pattern) > 0 and source.thickness > 0:
        edges = np.cumsum([0, *pattern])
        record["dashes"][: len(pattern) // 2, :2] = edges[:-1].reshape(-1, 2)
        record["dash_count"], record["dash_period"] = len(pattern) // 2, edges[-1]
        record["dash_offset"] = source.dash_offset


def _sprite(texture: Any, textures: TextureReader) -> Image:
    image = None if texture is None else textures.image(texture, is_color=True)
    return image or interned("white", lambda: Image(np.full((1, 1, 4), 255, "u1"), Format.RGBA8))
