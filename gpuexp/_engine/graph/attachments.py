"""What a `Raster` draws to, and whether its fragment function and the device allow that."""

import re
from dataclasses import replace
from typing import Any, Protocol

from ..._errors import ArgumentError, brief, check_choice, check_count
from ..ir.fitting import ADAPTER_FORMATS, view_misfit
from ..ir.formats import Format
from ..ir.limits import Limits
from ..ir.raster_state import COMPARISONS, Stencil, StencilFace
from ..ir.resources import Target
from ..shaders.memory_layout import Layout
from ..shaders.parse import Declaration
from ..shaders.reflect import Scope
from .frame_data import producers
from .linking import Use
from .lookup import Lookup
from .texture import Texture, TextureView

Attachment = str | Texture | TextureView
PerFace = str | tuple[str, str]

_STENCIL_OPERATIONS = (
    *("keep", "zero", "replace", "invert"),
    *("increment-clamp", "decrement-clamp", "increment-wrap", "decrement-wrap"),
)
_NUMBERS = re.compile(r"[fiu]\d\d|vec[234]\w")
_FEATURE_TO_DRAW = {
    Format.RGBA8_SNORM: ADAPTER_FORMATS,
    Format.RG11B10F: "rg11b10ufloat-renderable",
}


class RasterOutputs(Protocol):
    """The arguments of a `Raster` that say what it draws to."""

    @property
    def name(self) -> str: ...
    @property
    def targets(self) -> Any: ...
    @property
    def resolve(self) -> Any: ...
    @property
    def alpha_to_coverage(self) -> bool: ...
    @property
    def depth(self) -> Attachment | None: ...
    @property
    def depth_test(self) -> str: ...
    @property
    def depth_write(self) -> bool: ...
    @property
    def depth_bias(self) -> int: ...


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def targets_of(
    raster: RasterOutputs, lookup: Lookup, scope: Scope, fragment: Declaration | None
) -> tuple[list[Use], Use | None]:
    """Its colours, and its depth."""
    label, fail = f"pass {raster.name!r}", fragment.line.error if fragment else ArgumentError
    results, gives_depth = _results(scope, fragment) if fragment else ({}, False)
    given = ["color"][: len(results)] if raster.targets is None else raster.targets
    given = as_list(given)
    if len(given) > 1 and given[-1] == "motion" and not producers(lookup.frame, "motion"):
        # Nothing reads it, so the frame has none. WebGPU ignores a result that has no target.
        given.pop()
        results.pop(len(given), None)
    colors = [_attachment(lookup, "each of targets", each) for each in given]
    if sorted(results) != list(range(len(colors))):
        raise fail(
            f"{label} has {len(colors)} targets, and its fragment function returns the locations "
            f"{sorted(results)}"
        )
    for location, use in enumerate(colors):
        format, result = _target(use).format, results[location]
        number = (result.element or result).name.replace("f16", "f32")
        if number != format.texel or (result.count or 1) < format.components:
            fit = (
                format.texel
                if format.components == 1
                else f"vec{format.components}<{format.texel}>"
            )
            raise fail(
                f"{use.found.name!r} is {format.value}, which takes {fit}, not {result.name}"
            )
    depth = None
    if raster.depth is not None:
        depth = _depth_stencil(raster, lookup, gives_depth)
    elif gives_depth:
        raise fail(f"this returns frag_depth, so {label} needs a depth, as in depth='depth'")
    if not colors and not (depth and depth.written):
        raise ArgumentError(f"{label} draws to nothing; give it targets or a depth")
    uses = [use for use in (*colors, depth) if use]
    if len({_target(use).samples for use in uses}) > 1:
        listing = ", ".join(f"{use.found.name!r} has {_target(use).samples}" for use in uses)
        raise ArgumentError(f"the targets of {label} differ in their samples: {listing}")
    if raster.alpha_to_coverage:
        has_alpha = colors and results[0].count == 4 and _target(colors[0]).format.texel == "f32"
        if not has_alpha or _target(colors[0]).samples == 1:
            raise ArgumentError(
                f"{label} has alpha_to_coverage, so its first target must be multisampled, and "
                "get a vec4f"
            )
        if fragment and any(x.builtin == "sample_mask" for x in scope.outputs(fragment)):
            raise fail(f"this returns a sample_mask, so {label} cannot have alpha_to_coverage")
    sizes = [(use.found.name, _target(use).extent(use.found.mip or 0)[:2]) for use in uses]
    if len({size for _, size in sizes}) > 1:
        listing = ", ".join(f"{name!r} is {width}x{height}" for name, (width, height) in sizes)
        raise ArgumentError(f"the targets of {label} differ in size: {listing}")
    if any(use.overlaps(other) for at, use in enumerate(colors) for other in colors[:at]):
        raise ArgumentError(f"{label} has one texture as two of its targets")
    return colors, depth


def stencil_of(raster: RasterOutputs) -> Stencil | None:
    """Check its stencil arguments, and return their state if it does anything."""
    label, pairs = f"pass {raster.name!r}", []
    for name in ("stencil_test", "stencil_pass", "stencil_fail", "stencil_depth_fail"):
        given = getattr(raster, name)
        pair = given if isinstance(given, tuple | list) and len(given) == 2 else (given, given)
        choices = COMPARISONS if name == "stencil_test" else _STENCIL_OPERATIONS
        pairs.append([check_choice(name, each, choices) for each in pair])
    front, back = (StencilFace(*each) for each in zip(*pairs, strict=True))
    reference, *masks = (
        check_count(name, getattr(raster, name), 0, 255)
        for name in ("stencil_reference", "stencil_read_mask", "stencil_write_mask")
    )
    if front == back == StencilFace():
        if reference or masks != [255, 255]:
            raise ArgumentError(
                f"{label} has a stencil reference or mask, but no stencil_test or operation"
            )
        return None
    if raster.depth is None:
        raise ArgumentError(f"{label} uses a stencil, so give it a gx.Texture as its depth")
    return Stencil(front, back, *masks)


def has_depth(attachment: Use | None) -> bool:
    return attachment is not None and _target(attachment).format.has_depth


def _depth_stencil(raster: RasterOutputs, lookup: Lookup, gives_depth: bool) -> Use:
    label, stencil = f"pass {raster.name!r}", stencil_of(raster)
    writes_stencil = bool(stencil and stencil.writes)
    usual = Format.DEPTH24_STENCIL if stencil else Format.DEPTH
    use = _attachment(lookup, "depth", raster.depth, usual, raster.depth_write or writes_stencil)
    name, format = repr(use.found.name), _target(use).format
    if stencil and not format.has_stencil:
        raise ArgumentError(
            f"{label} uses a stencil, but {name} is {format.value}; give it a gx.Texture of "
            "depth24plus-stencil8"
        )
    if format.has_depth:
        return use
    if gives_depth or raster.depth_bias or raster.depth_test not in ("greater", "always"):
        raise ArgumentError(f"{label} uses depth, but {name} is stencil8, which has none")
    return replace(use, written=writes_stencil)


def resolves_of(raster: RasterOutputs, lookup: Lookup, colors: list[Use]) -> list[Use | None]:
    """Find the texture that each colour target is resolved to, if it is."""
    label, given = f"pass {raster.name!r}", raster.resolve
    if given is None:
        return [None] * len(colors)
    wanted = as_list(given)
    if len(wanted) != len(colors):
        raise ArgumentError(
            f"resolve needs a texture, or None, for each of the {len(colors)} targets of {label}"
        )
    found: list[Use | None] = []
    for color, each in zip(colors, wanted, strict=True):
        if each is None:
            found.append(None)
            continue
        source = _target(color)
        name, format = repr(source.name), source.format
        if source.samples == 1:
            raise ArgumentError(f"{label} resolves {name}, which has one sample; give it samples=4")
        if format.texel != "f32" or format.value.endswith("32float"):
            raise ArgumentError(
                f"{name} is {format.value}, which cannot be resolved; load its samples from a "
                "texture_multisampled_2d"
            )
        use = _attachment(lookup, "resolve", each, format)
        to = _target(use)
        if (to.extent(use.found.mip or 0)[:2], to.format, to.samples) != (source.size, format, 1):
            raise ArgumentError(
                f"to resolve {name}, {to.name!r} must be {source.size[0]}x{source.size[1]} of "
                f"{format.value}, with one sample"
            )
        if to.layers > 1:  # Some drivers write nothing to any layer but the first.
            raise ArgumentError(f"{to.name!r} has layers, so nothing can be resolved to it")
        if any(other and other.found.name == to.name for other in found):
            raise ArgumentError(f"{label} resolves two targets to {to.name!r}")
        found.append(use)
    return found


def check_blending(use: Use, limits: Limits) -> None:
    format = _target(use).format
    is_too_wide = format.value.endswith("32float") and "float32-blendable" not in limits.features
    if format.texel != "f32" or is_too_wide:
        raise ArgumentError(
            f"{use.found.name!r} is {format.value}, which this adapter cannot blend onto; any can "
            "blend onto the unorm and 16float formats"
        )


def _target(use: Use) -> Target:
    assert isinstance(use.found.resource, Target)
    return use.found.resource


def _attachment(
    lookup: Lookup, what: str, given: object, usual: Format | None = None, written: bool = True
) -> Use:
    """Find what an argument names. A texture that states no format gets the `usual` one."""
    is_depth = bool(usual and usual.is_depth_or_stencil)
    if not isinstance(given, Attachment):
        raise ArgumentError(f"{what} must be a gx.Texture or its name; got {brief(given)}")
    found = lookup.find(given, written=written, format=usual and usual.value)
    target = found.resource
    if (
        not isinstance(target, Target)
        or target.volume
        or target.format.is_depth_or_stencil != is_depth
    ):
        kind = "depth" if is_depth else "colours"
        raise ArgumentError(f"{what} must be a 2D texture of {kind}, which {found.name!r} is not")
    if misfit := view_misfit(target, found.mip, found.layer):
        raise ArgumentError(misfit)
    if target.layers > 1 and found.layer is None:
        raise ArgumentError(f"{found.name!r} has layers; draw to one, as in texture.view(layer=0)")
    if target.format.is_compressed:
        raise ArgumentError(f"{found.name!r} is {target.format.value}, which cannot be drawn to")
    feature = _FEATURE_TO_DRAW.get(target.format)
    if feature and feature not in lookup.frame.limits.features:
        raise ArgumentError(f"this adapter cannot draw to {target.format.value}; use rgba16float")
    return Use(found, written, is_one_layer=True)


def _results(scope: Scope, fragment: Declaration) -> tuple[dict[int, Layout], bool]:
    """The type at each location, and whether it returns a depth too."""
    line, outputs, results = fragment.line, scope.outputs(fragment), {}
    for each in (each for each in outputs if not each.builtin):
        if not _NUMBERS.fullmatch(name := scope.type_name(each.type, line)):
            raise line.error(f"this must return a number or a vector for each target, not {name}")
        location = each.attributes.get("location")
        if each.name and not location:
            raise line.error(f"what this returns needs a @location on its member {each.name!r}")
        results[scope.integer(location[0], line) if location else 0] = scope.layout(each.type, line)
    return results, any(each.builtin == "frag_depth" for each in outputs)
