"""Resolves the role `visibility` to the G-buffer, whichever passes have produced it.

The passes are rewritten once every technique has been applied. Until then `gbuffer` is an ordinary
pass of meshes, so that batching, culling, depth tests and material functions work in any order.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..._errors import ArgumentError, UnfitError, brief
from ...graph import Buffer, Compute, Frame, Raster, SceneTables

Kernels = Callable[[int], Sequence[Compute]]
Producer = Callable[[Frame, SceneTables], Frame]

_WGSL = Path(__file__).parent / "wgsl"
_PASS = "gbuffer"
_COMPUTED_DEPTH = "gbuffer/depth"
_TILE = 8
_HEADER_WORDS = 4  # for each bin, as in wgsl/lists.wgsl


@dataclass(frozen=True)
class _Request:
    """What one technique asks of the visibility buffer, which all of them share."""

    author: str
    produce: Producer | None = None
    kernels: Kernels | None = None


def with_visibility(frame: Frame, produce: Producer | None = None) -> Frame:
    """Give the frame a visibility buffer, to which passes of your own may add triangles.

    `gbuffer` then draws only depth and ids, and compute passes fill the G-buffer from them. Any
    number of techniques can ask for this; they share one buffer.

    Args:
        produce: A function of the frame and the tables of its opaque meshes, which is called once
            `gbuffer` draws ids. It adds passes named "gbuffer/..." that write `tables.visibility`
            and depth. A `Compute` stores its depths in an r32float texture named "gbuffer/depth".

    Example:
        def produce(frame, tables):
            bind = {"ids": tables.visibility, "depths": gx.Texture("gbuffer/depth")}
            rays = gx.Compute("gbuffer/rays", WGSL, tables=tables, bind=bind)
            return frame.add(rays, after="opaque")
        frame = frame.with_visibility(produce)
    """
    if produce is not None and not callable(produce):
        raise ArgumentError(
            f"produce must be a function of a frame and its tables; got {brief(produce)}"
        )
    return frame.defer("visibility", _finished, _Request(frame.author, produce=produce))


def with_deferred_materials(frame: Frame, kernels: Kernels) -> Frame:
    """Draw only depth and each pixel's triangle in `gbuffer`, and fill the G-buffer in compute.

    Args:
        kernels: A function from the number of bins to the passes that do so, named "gbuffer/...".
            It is called once every technique has been applied.

    Example:
        kernel = gx.Compute("gbuffer/pairs", WGSL, threads=frame.size)
        frame = frame.with_deferred_materials(lambda bins: [kernel])
    """
    if not callable(kernels):
        raise ArgumentError(
            "kernels must be a function from the number of bins to a list of gx.Compute; "
            f"got {brief(kernels)}"
        )
    frame = frame.claim("where materials are evaluated")
    return frame.defer("visibility", _finished, _Request(frame.author, kernels=kernels))


def tiled_kernels(frame: Frame, bins: int) -> list[Compute]:
    """List the tiles that each bin covers, and evaluate its materials on those alone."""
    across, down = (-(-side // _TILE) for side in frame.size)
    words, limits = bins * (_HEADER_WORDS + across * down), frame.limits
    if 4 * words > min(limits.buffer_bytes, limits.storage_binding_bytes):
        return [Compute("gbuffer/materials", _WGSL / "unlisted.wgsl", threads=frame.size)]
    lists = Buffer("gbuffer/tiles", dtype="u4", count=words, clear=bins * _HEADER_WORDS)
    # A list's last row of groups is padded, and a software adapter pays for padding in full.
    sizes = bins, across * down, 8 if limits.software else 64
    # An array is uploaded once, where a parameter would be sent in every frame.
    bind = {"lists": lists, "sizes": Buffer("gbuffer/sizes", np.array([*sizes, 0], "u4"))}
    classify, materials = (
        [_WGSL / "lists.wgsl", _WGSL / f"{x}.wgsl"] for x in ("classify", "materials")
    )
    return [
        Compute("gbuffer/classify", classify, bind=bind, groups=(across, down)),
        Compute("gbuffer/materials", materials, bind=bind, groups=lists),
    ]


def _finished(frame: Frame, *requests: _Request) -> Frame:
    try:
        return _resolved(frame, requests)
    except UnfitError as reason:
        for each in requests:
            frame = frame.note(f"{each.author} does not apply: {reason}")
        return frame


def _resolved(frame: Frame, requests: Sequence[_Request]) -> Frame:
    frame = frame.with_triangle_ids()
    tables = frame.scene_tables("opaque")
    for request in requests:
        produced = request.produce(frame, tables) if request.produce else frame
        if not isinstance(produced, Frame):
            raise ArgumentError(f"produce must return a Frame; it returned {brief(produced)}")
        frame = produced
    if _COMPUTED_DEPTH in frame.resources:
        bind = {"computed": _COMPUTED_DEPTH}
        depth = Raster("gbuffer/depth", _WGSL / "depth.wgsl", vertices=3, depth="depth", bind=bind)
        frame = frame.add(depth, after="opaque")

    bins, given = len(tables.bins), [each.kernels for each in requests if each.kernels]
    kernels = given[-1](bins) if given else tiled_kernels(frame, bins)
    if not isinstance(kernels, list | tuple) or not all(
        isinstance(each, Compute) and each.name.startswith(f"{_PASS}/") for each in kernels
    ):
        raise ArgumentError(
            f"kernels must give a list of gx.Compute, named '{_PASS}/...'; got {brief(kernels)}"
        )
    for kernel in kernels:
        frame = frame.add(_with_functions(kernel, tables), after="opaque")
    if not {each.name for each in kernels} & {*frame.producers("surface")}:
        raise ArgumentError(f"none of the kernels for {_PASS!r} calls write_surface")
    return frame


def _with_functions(kernel: Compute, tables: SceneTables) -> Compute:
    own, functions = kernel.wgsl, _WGSL / "visible.wgsl"
    if isinstance(own, list | tuple):
        return replace(kernel, wgsl=[*own, functions], tables=tables)
    named = own if isinstance(own, Mapping) else {f"pass {kernel.name!r}": own}
    return replace(kernel, wgsl={**named, functions.name: functions}, tables=tables)
