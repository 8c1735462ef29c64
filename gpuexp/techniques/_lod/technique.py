"""`Lod`: gives shapes their levels, and adds the selection that chooses among them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..._errors import ArgumentError, brief, check_choice, check_number
from ...graph import Buffer, Frame
from .given import GivenLevel, checked_levels, level_from
from .simplify import Level, simplified

# By level, from the shape itself on.
LEVEL_COLORS = (
    "#e5e5e5",
    "#3d8bfd",
    "#20c997",
    "#94d82d",
    "#ffd43b",
    "#f76707",
    "#e03131",
    "#9c36b5",
)

_RULE = Path(__file__).with_name("choose.wgsl")
_CHOOSE = """
fn choose(candidate: Candidate) -> i32 {
    let before = standard_choose(candidate);
    if before < 0 { return before; }
    return max(before, coarsest_level(candidate));
}"""
_REMEMBER = """
@group(0) @binding(0) var<storage, read_write> levels: array<u32>;
fn choose(candidate: Candidate) -> i32 {
    let level = standard_choose(candidate);
    if level >= 0 { levels[candidate.object] = u32(level); }
    return level;
}"""
_TINT = f"""
@group(0) @binding(0) var<storage> levels: array<u32>;
fn material(in: Fragment) -> Surface {{
    var colors = array({", ".join(f"0x{each[1:]}u" for each in LEVEL_COLORS)});
    let color = srgb_to_linear(unpack4x8unorm(colors[levels[in.object]]).bgr);
    var surface = standard_material(in);
    surface.model = MODEL_UNLIT;
    surface.emissive = color * (0.3 + 0.7 * abs(dot(in.normal, toward_eye(in.position))));
    return surface;
}}"""


@dataclass(frozen=True)
class Lod:
    """Draws each object at the coarsest level of detail whose error is too small to see.

    The GPU chooses a level for each instance and each view. Automatic levels are made once for each
    geometry of more than 16 triangles, unless it is skinned or morphed.

    Args:
        pixels: The error allowed on screen, or in texels for a shadow map. 0 draws all in full.
        levels: For the name of a node, up to seven coarser versions of its geometry, finest first.
            Each is a `pygfx.Geometry`, or a pair of that and its error in the geometry's units.
            Every mesh that shares the geometry gets them. Missing UVs and bone weights come from
            the nearest vertex of the full mesh.
        simplify: Whether to make levels for the other geometries.
        debug: Whether to colour objects by their level.

    Example:
        lod = gx.Lod(pixels=2, levels={"ball": [gfx.sphere_geometry(1, 16, 8)]})
        gx.compare(scene, {"full": [gx.Culling()], "levels": [gx.Culling(), lod]})
    """

    pixels: float = field(default=1.0, metadata={"range": (0.0, 16.0)})
    _: KW_ONLY
    levels: Mapping[str, Sequence[Any]] | None = field(default=None, hash=False)
    simplify: bool = True
    debug: bool = False

    def __post_init__(self) -> None:
        check_number("pixels", self.pixels, 0, 1e6)
        for name in ("simplify", "debug"):
            check_choice(name, getattr(self, name), (False, True))
        if not isinstance(self.levels, Mapping | None):
            raise ArgumentError(
                f"levels must map names of nodes to lists; got {brief(self.levels)}"
            )
        self._given()

    def _given(self) -> dict[str, list[GivenLevel]]:
        return {name: checked_levels(name, each) for name, each in (self.levels or {}).items()}

    def apply(self, frame: Frame) -> Frame:
        levels: dict[Any, list[Level]] = {}
        for name, given in self._given().items():
            shape = _shape_named(frame, name)
            if shape.wireframe:
                raise ArgumentError(f"{name!r} is a wireframe, which cannot have levels")
            if shape in levels:
                raise ArgumentError(f"{name!r} shares its geometry with another name in levels")
            levels[shape] = [level_from(each, shape) for each in given]
        if any(each.live for each in frame.shapes):
            frame = frame.note("Lod draws a geometry whose vertices change at its full detail")
        if self.simplify:
            rest = [x for x in frame.shapes if x not in levels and not (x.wireframe or x.live)]
            if any(each.wireframe for each in frame.shapes):
                frame = frame.note("Lod does not simplify wireframes, whose edges are what is seen")
            levels |= {each: simplified(each) for each in rest if not each.deformed}
            if any(each.deformed for each in rest):  # An error at rest says nothing of a pose.
                frame = frame.note(
                    "Lod does not simplify skinned or morphed meshes; give their levels"
                )
        if not any(levels.values()) and not (self.debug and frame.shapes):
            return frame.note("Lod does not apply: no geometry has a coarser level")
        frame = frame.with_levels(levels).with_selection(
            [_RULE, _CHOOSE], bind={"pixels": self.pixels}
        )
        return _shown(frame) if self.debug else frame


def _shape_named(frame: Frame, name: str) -> Any:
    found = [each for each in frame.shapes if name in each.names]
    if len(found) > 1:
        raise ArgumentError(f"{len(found)} geometries lie under {name!r}; name one mesh in levels")
    if not found:
        known = {name for each in frame.shapes for name in each.names}
        nearest = ", ".join(map(repr, get_close_matches(str(name), sorted(known), 8, cutoff=0)))
        raise ArgumentError(
            f"levels names {name!r}, and no visible mesh has that name or lies under it; "
            f"the nearest names are: {nearest or 'none'}"
        )
    return found[0]


def _shown(frame: Frame) -> Frame:
    count = sum(each.objects for each in frame.shapes)
    bind = {"levels": Buffer("lod/levels", dtype="u4", count=count)}
    seen = {*frame.producers("opaque"), "wireframes", *frame.producers("blended")}
    passes = [each for each in frame.callers("material") if each in seen]
    drawing = [each for each in passes if len(frame.draws(each))]
    frame = frame.with_selection(_REMEMBER, passes=drawing, bind=bind)
    return frame.with_material(_TINT, passes=drawing, bind=bind)
