"""`Culling`: a selection that skips what a view cannot see."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from ..._errors import check_choice
from ...graph import Buffer, Compute, Frame, Pass, Raster, Texture

GHOST_COLOR = "#f03e3e"

_WGSL = Path(__file__).parent / "wgsl"
_FRUSTUM, _PYRAMID, _REDUCE, _OCCLUSION = (
    _WGSL / f"{name}.wgsl" for name in ("frustum", "pyramid", "reduce", "occlusion")
)
_HEADER_FLOATS = 20
_LEVELS_A_KERNEL = 6
_ONE_KERNEL_COVERS = 256  # pixels a side, with 4x4 texels
_DEBUG = "culling_view"

_CHOOSE = """
fn choose(candidate: Candidate) -> i32 {{
    let box = PosedBox(candidate.relative_center, candidate.axes, candidate.scale);
    if {} {{ return SKIP; }}
    return standard_choose(candidate);
}}"""
_TEST_PART = """
fn test_part(box: PosedBox) -> u32 {{
    if is_outside(box) {{ return PART_SKIPPED; }}
    if {} {{ return PART_HIDDEN; }}
    return standard_test_part(box);
}}"""
_GHOST = f"""
fn fragment(in: Fragment) -> vec4f {{
    let light = 0.35 + 0.65 * abs(dot(in.normal, toward_eye(in.position)));
    return vec4f(srgb_to_linear(unpack4x8unorm(0x{GHOST_COLOR[1:]}u).bgr) * light, 1.0);
}}"""
_OVER_GREY = """
fn shade(pixel: Pixel) -> vec4f {
    let color = read_color(pixel.uv);
    let ghost = read_culled(pixel.uv);
    let grey = vec4f(vec3f(luminance_of(color.rgb)), color.a);
    return mix(grey, ghost, 0.55 * ghost.a);
}"""


@dataclass(frozen=True)
class Culling:
    """Draws only the meshes and instances that each view can see, as chosen on the GPU.

    The picture stays the same. A renderer's first frame is culled to the frustum alone.

    Args:
        occlusion: Whether hidden objects are skipped, as well as those outside the frustum.
        debug: Whether to show in red the opaque objects that the camera's occlusion test skips.

    Example:
        arms = {"baseline": [gx.Batching()], "culled": [gx.Batching(), gx.Culling()]}
        gx.compare(gx.scenes.forest(20_000), arms)
    """

    occlusion: bool = True
    _: KW_ONLY
    debug: bool = False

    def __post_init__(self) -> None:
        for name in ("occlusion", "debug"):
            check_choice(name, getattr(self, name), (False, True))

    def apply(self, frame: Frame) -> Frame:
        if not frame.shapes:
            return frame.note("Culling does not apply: the frame draws no meshes")
        frame = frame.claim("how meshes are culled")
        if not self.occlusion:
            if self.debug:
                frame = frame.note("Culling's debug view shows occlusion, which is off")
            return frame.with_selection(
                [_FRUSTUM, _CHOOSE.format("is_outside(box)")],
                parts=[_FRUSTUM, _TEST_PART.format("false")],
            )
        unseen = _CHOOSE.format("is_outside(box) || stays_hidden(box, candidate.object)")
        frame = frame.with_selection(
            [_FRUSTUM, _PYRAMID, _OCCLUSION, unseen],
            bind=lambda view: {"pyramid": _pyramid(view)},
            from_depth=_reducing,
            parts=[_FRUSTUM, _PYRAMID, _OCCLUSION, _TEST_PART.format("is_hidden(box, 0.0)")],
        )
        return _shown(frame) if self.debug else frame


def _last_level(size: tuple[int, int]) -> int:
    return _LEVELS_A_KERNEL * (1 + (max(size) > _ONE_KERNEL_COVERS))


def _sides(size: tuple[int, int], level: int) -> tuple[int, int]:
    return ((size[0] - 1) >> level) + 1, ((size[1] - 1) >> level) + 1


def _pyramid(view: Any, name: str = "") -> Buffer:
    size = view.size if view.depth else (1, 1)
    sides = (_sides(size, level) for level in range(1, _last_level(size) + 1))
    count = _HEADER_FLOATS + sum(width * height for width, height in sides) + view.objects
    return Buffer(f"{name or view.name}/pyramid", dtype="f4", count=-(-count // 4) * 4, keep=True)


def _reducing(view: Any) -> list[Compute]:
    last = _last_level(view.size)
    return [
        Compute(
            f"{view.pass_name}/pyramid",
            [_PYRAMID, _REDUCE],
            bind={"depth": view.depth, "pyramid": _pyramid(view)},
            threads=_sides(view.size, level + 3),
            constants={"FROM_LEVEL": level, "LAST_LEVEL": last},
            zero_workgroup=False,
        )
        for level in range(0, last, _LEVELS_A_KERNEL)
    ]


def _shown(frame: Frame) -> Frame:
    depth = Texture(f"{_DEBUG}/depth", format="depth32float")
    ghosts = Raster(_DEBUG, _GHOST, meshes="opaque", targets=Texture("culled"), depth=depth)
    return (
        frame.add(ghosts)
        .add(Pass(f"{_DEBUG}/show", _OVER_GREY, reads=["color", "culled"]))
        .with_selection(
            [_FRUSTUM, _PYRAMID, _OCCLUSION, _CHOOSE.format("!is_hidden(box, 0.0)")],
            passes=_DEBUG,
            bind=lambda view: {"pyramid": _pyramid(view, frame.producers("opaque")[0])},
        )
    )
