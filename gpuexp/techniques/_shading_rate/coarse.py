"""The kernels that run one pixel pass at the rates of an image.

`<pass>/classify` compacts its cells into lists, and `<pass>` shades one sample a block. Unless the
samples are simply repeated, `<pass>/reconstruct` fills the blocks from them, and `<pass>/edges`
shades the pixels that have no sample on their own surface. See wgsl/lists.wgsl.
"""

from enum import IntEnum

from ...graph import Buffer, Compute, Frame, Texture, previous
from .shaders import files, stand_ins

_CELL = 8
_CELLS_A_GROUP = 16  # along each side, in classification
_MAX_PACKETS = 8  # of a cell, at half rate
_MANY_CELLS = 16_384
_HEADER_WORDS = 5
_NO_TURNS = "fn rate_turn_of(block: RateBlock, size: vec2u) -> vec2u { return block.origin; }"


class _Stage(IntEnum):
    """As in wgsl/listed.wgsl."""

    REPEATED = 0
    CENTRES = 1
    CORNERS = 2
    EDGES = 3
    TURNS = 4


def tiles_over(size: tuple[int, ...], side: int) -> tuple[int, int]:
    return -(-size[0] // side), -(-size[1] // side)


def coarse_kernels(
    frame: Frame, name: str, image: Texture, tile: int, *, smooth: bool, reuse: bool
) -> list[Compute]:
    output, software = frame.output_of(name), frame.limits.software
    size = output.size
    assert size
    # Lighting stands for the shading of triangles. Hardware keeps their coverage at any rate, and
    # the background is no part of them.
    is_lighting = name in frame.producers("lit")
    stage = _Stage.CORNERS if smooth else _Stage.CENTRES if is_lighting else _Stage.REPEATED
    stage = _Stage.TURNS if reuse else stage
    repeated = stage is _Stage.REPEATED

    across, down = tiles_over(size, _CELL)
    cell_rates = Texture(f"{name}/rates", format="r32uint", size=(across, down), clear=False)
    samples = Texture(f"{name}/samples", size=(1, 1) if repeated else size, clear=False)
    fine = _list(frame, f"{name}/fine", across * down)
    coarse = _list(frame, f"{name}/coarse", across * down * _MAX_PACKETS)
    edges = _list(frame, f"{name}/edges", size[0] * size[1])
    shaded = Buffer(f"{name}/shaded", dtype="u4", count=1)
    # The last row of groups is padded. Lavapipe gives each thread an equal run of groups, so in a
    # small pass a long row would leave some threads with nothing but padding.
    row = {"RATE_ROW": 8 if software and across * down < _MANY_CELLS else 256}
    background = {"SHARP_BACKGROUND": is_lighting}

    history = Texture(f"{name}/history", size=size, clear=False)
    # Without reuse the frame's index is not needed, and so is not uploaded.
    turns = files("turns") if reuse else {"turns": _NO_TURNS}

    def shading(pass_name: str, stage: _Stage, items: Buffer, counter: Buffer | None) -> Compute:
        keeps = reuse and stage is _Stage.EDGES
        return Compute(
            pass_name,
            {**files("lists", "listed"), **turns},
            bind={"fine": items, "coarse": coarse, "output": output}
            | {"samples": history if keeps else samples},
            groups=items,
            constants=row | {"STAGE": stage.value, "KEEPS_EDGES": keeps},
            shaded=counter,
            zero_workgroup=False,
        )

    flat = stand_ins(frame)
    classify = Compute(
        f"{name}/classify",
        {**flat, **files("lists", "classify")},
        bind={"rates": image, "pass_size": size, "cell_rates": cell_rates, "shaded": shaded}
        | {"fine": fine, "coarse": coarse},
        groups=tiles_over((across, down), _CELLS_A_GROUP),
        constants=row | background | {"TILE": tile},
    )
    shade = shading(name, stage, fine, shaded)
    if repeated:
        return [classify, shade]
    bind = {"cell_rates": cell_rates, "samples": samples, "edges": edges, "shaded": shaded}
    constants = row | background | {"SCALED": size != frame.size or bool(flat)}
    if flat:
        bind["depth"] = Texture(f"{name}/depth", format="depth32float", size=(1, 1), clear=False)
    if reuse:
        past = {"history": history, "before": previous(history), "depth_before": previous("depth")}
        reconstruct = Compute(
            f"{name}/reconstruct",
            files("lists", "filling", "turns", "reuse"),
            bind={**bind, **past, "output": output},
            constants=constants | {"ON_SURFACES": name != "volumetrics"},
        )
    else:
        reconstruct = Compute(
            f"{name}/reconstruct",
            {**flat, **files("lists", "filling", "reconstruct")},
            bind={**bind, "coarse": coarse, "output": output},
            groups=coarse,
            constants=constants | {"SMOOTH": smooth, "TOGETHER": not software},
            zero_workgroup=False,
        )
    return [classify, shade, reconstruct, shading(f"{name}/edges", _Stage.EDGES, edges, None)]


def _list(frame: Frame, name: str, items: int) -> Buffer:
    """Only a list of edges can overflow, past 8K. Those left over keep an interpolated value."""
    most = min(frame.limits.buffer_bytes, frame.limits.storage_binding_bytes) // 4
    return Buffer(name, dtype="u4", count=min(_HEADER_WORDS + items, most), clear=_HEADER_WORDS)
