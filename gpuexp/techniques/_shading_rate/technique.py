"""`ShadingRate`: its arguments, and how it rewrites a frame."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Any, Literal, get_args

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..._errors import ArgumentError, check_choice, check_number
from ...graph import Compute, Frame, Pass, Texture
from . import sources
from .coarse import coarse_kernels, tiles_over
from .masks import Mask, names_image
from .rates import RATES, Rate, color_table, packed_if_given
from .shaders import files, stand_ins
from .show import with_rates_shown

Mode = Literal["motion", "content", "foveated", Rate]
Filter = Literal["smooth", "blocks"]
Tile = Literal[8, 16]
Combine = Literal["keep", "override", "min", "max", "multiply"]  # as in wgsl/image.wgsl

EMULATED = "The shading rate is emulated in compute: WebGPU has no hardware shading rate."

_IMAGE = "shading_rate"
_USUAL_PASSES = ("volumetrics",)
_SHADERTOY_PASS = "image"
# A scene may lack these, and the same arms should still run on it.
_BUILT_IN = {
    "volumetrics": " (the scene has no fog)",
    "motion_blur": " (the scene has no motion blur)",
    "lighting": " (only deferred shading has it)",
}


def _control(mode: Mode, most: float) -> dict[str, object]:
    """A viewport offers the field, from 0 to `most`, while `rate` is this mode."""
    return {"when": {"rate": (mode,)}, "range": (0.0, most)}


@dataclass(frozen=True)
class ShadingRate:
    """Shades some passes once for each block of up to 4x4 pixels. It is emulated in compute.

    A rate is a block's width and height, such as "2x4". Each tile takes the finest rate that any of
    its pixels asks for.

    Args:
        rate: One rate for all tiles, or "motion", "content" or "foveated". It can also be a colour
            mask: an array, a PIL image, a file, or WGSL that defines
            `fn mask(pixel: Pixel) -> vec3f`.
        filter: "smooth" interpolates between the samples on a pixel's own surface. "blocks" repeats
            one sample, as hardware does.
        passes: Any of "volumetrics", "lighting", "motion_blur" and your own pixel passes. With
            none, it only makes the rate image.
        tile: The side of a tile in pixels, 8 or 16.
        threshold: For "motion", the speed in frame heights a second above which an axis has half
            rate. Tiles under an overlay are coarser too.
        quarter_threshold: The speed for quarter rate, by default twice `threshold`.
        tolerance: For "content", the error allowed. The error is the steepest step in luminance,
            over the tile's mean luminance plus 0.1, and motion lowers it.
        center: For "foveated", the sharpest point, from (0, 0) at the top left to (1, 1).
        radius: For "foveated", the reach of full rate in frame heights. The rate is 2x2 up to twice
            that, and 4x4 beyond.
        colors: For a mask, the rate of each colour. A pixel takes the nearest colour's. By default
            red is 1x1, yellow 1x2, magenta 1x4, #ff8000 2x1, #00ff00 2x2, cyan 2x4, white 4x1,
            #8000ff 4x2 and blue 4x4.
        reads: For a WGSL mask, the resources that it reads, as for a `Pass`.
        pass_rate: A rate for the whole pass, to combine with the others.
        objects: A rate for the opaque meshes under each named node. The innermost name wins.
        combiners: As in Vulkan, how `pass_rate` is combined with an object's rate, and the result
            with the tile's. Each is "keep", "override", "min", "max" or "multiply", and works on
            each axis. A rate that is not given takes no part.
        debug: Whether to paint the rates over the picture. Leave it off to measure.
        reuse: Whether each frame shades another pixel of each block, and reprojects the rest from
            the last frame. It needs the filter "smooth".

    Example:
        arms = {"full": [], "coarse": [gx.ShadingRate("4x4", objects={"car": "1x1"})]}
        gx.compare(gx.scenes.drive(), arms, metric="volumetrics")
    """

    rate: Mode | str | PathLike[str] | NDArray[Any] | PIL.Image.Image | Mask = "motion"
    _: KW_ONLY
    filter: Filter = "smooth"
    passes: Sequence[str] = _USUAL_PASSES
    tile: Tile = 8
    threshold: float = field(default=0.15, metadata=_control("motion", 0.5))
    quarter_threshold: float | None = None
    tolerance: float = field(default=0.07, metadata=_control("content", 0.5))
    center: tuple[float, float] = field(default=(0.5, 0.5), metadata=_control("foveated", 1.0))
    radius: float = field(default=0.2, metadata=_control("foveated", 1.0))
    colors: Mapping[Any, Rate] | None = field(default=None, hash=False)
    reads: Sequence[Any] = ()
    pass_rate: Rate | None = None
    objects: Mapping[str, Rate] = field(default_factory=dict, hash=False)
    combiners: tuple[Combine, Combine] = ("override", "min")
    debug: bool = False
    reuse: bool = field(default=False, metadata={"when": {"filter": ("smooth",)}})

    def __post_init__(self) -> None:
        check_choice("filter", self.filter, get_args(Filter))
        check_choice("tile", self.tile, get_args(Tile))
        check_choice("pass_rate", self.pass_rate, (None, *RATES))
        check_choice("debug", self.debug, (False, True))
        if check_choice("reuse", self.reuse, (False, True)) and self.filter != "smooth":
            raise ArgumentError("reuse falls back on interpolation, so it needs filter='smooth'")
        for name in ("threshold", "tolerance", "radius"):
            check_number(name, getattr(self, name), 0, 1e6)
        if self.quarter_threshold is not None:
            check_number("quarter_threshold", self.quarter_threshold, self.threshold, 1e6)
        color_table(self.colors)
        # Copies, so that a later edit of the caller's list or array cannot change an arm.
        checked = {
            "rate": _checked_rate(self.rate),
            "passes": _checked_passes(self.passes),
            "center": tuple(
                check_number("each coordinate of center", each, -1e6, 1e6)
                for each in _pair("center", self.center, "(0.5, 0.5)")
            ),
            "colors": self.colors and dict(self.colors),
            "reads": Pass("the mask", "fn shade", reads=self.reads).reads,
            "objects": _checked_objects(self.objects),
            "combiners": tuple(
                check_choice("each of combiners", each, get_args(Combine))
                for each in _pair("combiners", self.combiners, "('override', 'min')")
            ),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def apply(self, frame: Frame) -> Frame:
        if not frame.producers("depth"):
            if why := self._misfit_without_view(frame):
                return frame.note(f"ShadingRate does not apply: {why}.")
            if self.rate == "content":  # It goes by the last frame, from the coarsest rate up.
                frame = frame.with_history(3)
        frame, passes = self._claim_passes(frame)
        if self.passes and not passes:
            return frame
        if self.objects:
            frame = frame.with_tags({name: packed_if_given(r) for name, r in self.objects.items()})

        # A second ShadingRate has an image of its own, timed under the first one's name.
        name = f"{_IMAGE}/{self.passes[0]}" if _IMAGE in frame.pass_names and passes else _IMAGE
        image = Texture(name, format="r32uint", size=tiles_over(frame.size, self.tile), clear=False)
        first = _first_need(frame, name, passes)
        earlier = frame.pass_names[: frame.pass_names.index(first) if first else None]
        source = self._source(frame, passes, lit=not {*earlier}.isdisjoint(frame.producers("lit")))
        frame = frame.add(self._image_kernel(frame, image, source), before=first)
        for each in passes:
            kernels = coarse_kernels(
                frame, each, image, self.tile, smooth=self.filter == "smooth", reuse=self.reuse
            )
            frame = frame.wrap(each, kernels)
        if self.reuse and passes:  # Until each pixel of the largest block has had its turn.
            is_half = self.rate in RATES[:4] and not (self.objects or self.pass_rate)
            frame = frame.with_history(4 if is_half else 16)
        frame = frame.note(EMULATED)
        return with_rates_shown(frame, image, self.tile) if self.debug else frame

    def _misfit_without_view(self, frame: Frame) -> str:
        if _SHADERTOY_PASS not in frame.pass_names:
            return "the scene has no 3D view"
        if self.rate == "motion" or self.reuse or self.objects:
            return "a Shadertoy has no motion vectors or objects; give a rate such as '2x2'"
        try:
            frame.output_of(_SHADERTOY_PASS)
        except ArgumentError:
            return (
                "the image needs a fragment shader, as it takes derivatives, discards, or calls "
                "texture() on a channel with mipmaps"
            )
        return ""

    def _claim_passes(self, frame: Frame) -> tuple[Frame, list[str]]:
        passes = []
        is_shadertoy = self.passes == _USUAL_PASSES and not frame.producers("depth")
        for name in (_SHADERTOY_PASS,) if is_shadertoy else self.passes:
            if name in _BUILT_IN and name not in frame.pass_names:
                why = f"there is no such pass{_BUILT_IN[name]}"
                frame = frame.note(f"ShadingRate does not apply to {name!r}: {why}.")
                continue
            frame = frame.claim(f"the shading rate of {name!r}")
            frame.output_of(name)  # refuses what is no pixel pass
            passes.append(name)
        return frame, passes

    def _image_kernel(self, frame: Frame, image: Texture, source: sources.Source) -> Compute:
        for_objects, for_image = map(get_args(Combine).index, self.combiners)
        settings = {
            "size": frame.size,
            "pass_rate": packed_if_given(self.pass_rate),
            "object_combiner": for_objects,
            "image_combiner": for_image,
        }
        tag = "read_tag(uv)" if self.objects else "0u"
        of_object = f"fn rate_of_object(uv: vec2f) -> u32 {{ return {tag}; }}"
        return Compute(
            image.name,
            {**stand_ins(frame), **files("image"), "objects": of_object, **source.wgsl},
            bind={**source.bind, "rate_settings": settings, "rate_output": image},
            constants={
                **source.constants,
                "RATE_TILE": self.tile,
                "RATE_OBJECTS": bool(self.objects),
            },
        )

    def _source(self, frame: Frame, passes: Sequence[str], *, lit: bool) -> sources.Source:
        if isinstance(self.rate, Mask):
            return sources.image_source(frame, self.rate, color_table(self.colors))
        assert isinstance(self.rate, str)
        if self.rate == "motion":
            quarter = self.quarter_threshold or 2 * self.threshold
            return sources.motion_source(frame, passes, self.threshold, quarter)
        if self.rate == "content":
            return sources.content_source(frame, self.tolerance, lit=lit)
        if self.rate == "foveated":
            return sources.foveated_source(self.center, self.radius)
        if self.rate in RATES:
            return sources.uniform_source(self.rate)
        for name in self.reads:
            is_known = not isinstance(name, str) or name in frame.resource_names
            if not is_known and f"read_{name}" not in self.rate:  # A call would be reported.
                check_choice("each of reads", name, frame.resource_names)
        return sources.wgsl_source(self.rate, color_table(self.colors))


def _first_need(frame: Frame, image: str, passes: Sequence[str]) -> str | None:
    """The image goes ahead of its readers, and of "output", before which later ones are added."""
    needing = (n for n in frame.pass_names if n in (*passes, "output") or image in frame.reads(n))
    return next(needing, None)


def _checked_rate(rate: object) -> str | Mask:
    if isinstance(rate, Mask):
        return rate
    if isinstance(rate, str) and (rate in get_args(Mode) or sources.defines_mask(rate)):
        return rate
    if isinstance(rate, PathLike | PIL.Image.Image | np.ndarray | list) or (
        isinstance(rate, str) and names_image(rate)
    ):
        return Mask(rate)
    raise ArgumentError(
        f"rate must be one of {', '.join(map(repr, get_args(Mode)))}, an image, or WGSL that "
        f"defines fn mask(pixel: Pixel) -> vec3f; got {rate!r}"
    )


def _checked_passes(passes: object) -> tuple[str, ...]:
    names = (passes,) if isinstance(passes, str) else passes
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise ArgumentError(f"passes must be the name of a pass, or a list of them; got {passes!r}")
    return tuple(dict.fromkeys(names))


def _checked_objects(objects: object) -> dict[str, Rate]:
    if not isinstance(objects, Mapping) or not all(isinstance(n, str) and n for n in objects):
        raise ArgumentError(
            f"objects must map names of nodes to rates, as in {{'car': '1x1'}}; got {objects!r}"
        )
    return {
        name: check_choice(f"the rate of {name!r}", rate, RATES) for name, rate in objects.items()
    }


def _pair(name: str, value: object, example: str) -> tuple[Any, Any]:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, tuple | list) or len(items) != 2:
        raise ArgumentError(f"{name} must be a pair, such as {example}; got {value!r}")
    return items[0], items[1]
