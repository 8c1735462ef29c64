"""One pixel pass into the tasks that run it at the rates of an image.

`<pass>/classify` compacts its cells into lists, and `<pass>` shades one sample a block. Unless the
samples are simply repeated, `<pass>/reconstruct` fills the blocks from them, and `<pass>/edges`
shades the pixels that have no sample on their own surface. See wgsl/rate/lists.wgsl.
"""

from dataclasses import replace

import numpy as np

from ..._shaders.choose import PixelShader, pixel_variant
from ..._shaders.layouts import RateStage
from ..._shaders.program import Program
from ..._shaders.variant import Variant
from ...graph._draws import Binding
from ...graph._frame import Frame
from ...graph._limits import Limits
from ...graph._pixel_pass import DECODED
from ...graph._resources import Format, Read, Size, Target, TransientBuffer, Write
from ...graph._tasks import ComputeTask, CounterReadback
from ...graph._uniforms import Block

_CELL = 8
_CELLS_A_GROUP = 16  # along each side, in classification
_MOST_PACKETS = 8  # of a cell, at half rate
_MANY_CELLS = 16_384
_HEADER_BYTES = 20
_LARGEST_BINDING = 128 << 20  # that every device allows


def tiles_over(size: Size, side: int) -> Size:
    return -(-size[0] // side), -(-size[1] // side)


def coarse_tasks(
    frame: Frame, task: ComputeTask, image: dict[str, Binding], *, smooth: bool
) -> list[ComputeTask]:
    """`image` is the bindings by which a shader reads the rate image."""
    assert task.shader
    name, output, limits = task.name, task.output, frame.limits
    # Lighting stands for the shading of triangles, whose coverage hardware keeps at any rate.
    unsmoothed = RateStage.CENTRES if task.shader is PixelShader.LIGHTING else RateStage.REPEATED
    stage = RateStage.CORNERS if smooth else unsmoothed
    repeated = stage is RateStage.REPEATED

    pixels = output.size[0] * output.size[1]
    across, down = tiles_over(output.size, _CELL)
    cell_rates = Target(f"{name}/rates", (across, down), Format.R32U)
    samples = Target(f"{name}/samples", (1, 1) if repeated else output.size, output.format)
    fine = _list(f"{name}/fine", across * down, limits)
    coarse = _list(f"{name}/coarse", across * down * _MOST_PACKETS, limits)
    edges = _list(f"{name}/edges", pixels, limits)
    shaded = TransientBuffer(f"{name}/shaded", 4, 4)
    # The last row of groups is padded. Lavapipe gives each thread an equal run of groups, so in a
    # small pass a long row would leave some threads with nothing but padding.
    row = {"RATE_ROW": 8 if limits.software and across * down < _MANY_CELLS else 256}

    classify = ComputeTask(
        f"{name}/classify",
        Program(Variant.RATE_CLASSIFY).with_constants(**row),
        image
        | {
            "pass_size": Block(np.array([*output.size, 0, 0], np.uint32).tobytes()),
            "cell_rates": Write(cell_rates),
            "fine": Write(fine),
            "coarse": Write(coarse),
            "shaded": Write(shaded),
        },
        (*tiles_over(cell_rates.size, _CELLS_A_GROUP), 1),
    )

    program = replace(task.program, variant=pixel_variant(task.shader, coarse=True)).with_constants(
        **row
    )
    # A pass may read the resource that it writes, and must not see its own half-made result.
    inputs: dict[str, Binding] = {
        variable: replace(use, past=name) if isinstance(use, Read) else use
        for variable, use in task.bindings.items()
    }
    inputs["rate_coarse"] = Read(coarse.name)
    shade = ComputeTask(
        name,
        program.with_constants(RATE_STAGE=stage.value),
        inputs | {"rate_fine": Read(fine.name), "rate_samples": Write(samples)},
        Read(fine.name),
        tally=CounterReadback(Read(shaded.name), 0, pixels),
    )
    if repeated:
        return [classify, shade]

    in_place = Write(output, fresh=False)
    reconstruct = ComputeTask(
        f"{name}/reconstruct",
        Program(Variant.RATE_RECONSTRUCT).with_constants(
            SMOOTH=smooth, SCALED=output.size != frame.size, TOGETHER=not limits.software, **row
        ),
        DECODED["depth"]
        | {
            "linear_sampler": image["linear_sampler"],
            "coarse": Read(coarse.name),
            "cell_rates": Read(cell_rates.name),
            "samples": Read(samples.name),
            "edges": Write(edges),
            "shaded": Write(shaded, fresh=False),
            "output": in_place,
        },
        Read(coarse.name),
    )
    shade_edges = ComputeTask(
        f"{name}/edges",
        program.with_constants(RATE_STAGE=RateStage.EDGES.value),
        inputs
        | {
            "rate_fine": Read(edges.name),
            "rate_samples": Write(samples, fresh=False),
            "output": in_place,
        },
        Read(edges.name),
    )
    return [classify, shade, reconstruct, shade_edges]


def _list(name: str, items: int, limits: Limits) -> TransientBuffer:
    """Only a list of edges can overflow, past 8K. Those left over keep an interpolated value."""
    nbytes = min(_HEADER_BYTES + 4 * items, limits.buffer_bytes, _LARGEST_BINDING)
    return TransientBuffer(name, nbytes, _HEADER_BYTES)
