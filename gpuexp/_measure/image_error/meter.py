"""Measures pictures where they are, on the GPU, so that few of their pixels are read back.

Pictures have premultiplied alpha, so their colour channels show them over black. Where two
differ in coverage, they are also compared over white, and the larger error counts.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data import flip
from ..._data.pictures import Box, Pixels
from ..._engine.gpu.device import gpu, translated_errors
from ..._engine.gpu.readback import StagingReader
from ..._engine.graph.buffer import Buffer
from ..._engine.graph.compute import Compute
from ..._engine.graph.texture import Texture
from ..._engine.ir.resources import Format, Size
from ..._errors import LimitError
from .kernels import Kernels, given, new_texture
from .tint import fit_tint

CELL = 12  # The side of the squares that totals are kept for. FLIP must reach no further.

_WGSL = Path(__file__).parent / "wgsl"
_RGBA8 = Format.RGBA8.value
_SUMS = "largest", "absolute", "squares", "differing", "differing_alpha", "non_finite", "checksum"
_TOTALS = np.dtype([(name, "u4") for name in _SUMS])  # As in cells.wgsl.
_BAND_PIXELS = 1 << 20  # FLIP holds 64 bytes for each pixel of the band that it is filtering.
_MAX_FITTED_PIXELS = 250_000
_MAX_UNEXPLAINED = 0.25  # Of the first frame's error, by a tint that is taken for one.

Cells = NDArray[np.float64]  # Rows by columns.


@dataclass(frozen=True)
class GpuPicture:
    texture: Any
    linear: Any  # Its colour ahead of the conversion to 8 bits, where NaN can still be seen.
    counted_non_finite: int = 0  # Of the picture that this is a copy of.

    @property
    def size(self) -> Size:
        return self.texture.size[0], self.texture.size[1]


Pair = tuple[GpuPicture, GpuPicture]  # The reference, and the picture of the same time.


@dataclass(frozen=True)
class Difference:
    """Between two pictures, in levels of 255. A pixel counts with its largest channel."""

    cells: Cells  # The sum in each.
    max_error: int
    psnr: float
    differing: int
    differs_in_coverage: bool
    non_finite: int  # Of the second picture.
    fingerprint: int  # Of both pictures.


@dataclass(frozen=True)
class Flicker:
    cells: Cells  # Each one's share of the frame's flicker, which is their sum.
    texture: Any
    channel: int  # Of `texture`, which has each pixel's.


def upload(pixels: Pixels) -> GpuPicture:
    height, width = pixels.shape[:2]
    if max(width, height) > (limit := gpu().limits.texture_side):
        raise LimitError(f"a picture is {width}x{height}; this device's limit is {limit} a side")
    texture = new_texture((width, height), texels=pixels)
    return GpuPicture(texture, texture)


class Meter:
    """Compares pictures of one size. Each set of kernels is built when it is first needed."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._cells = math.ceil(size[0] / CELL), math.ceil(size[1] / CELL)
        self._reader = StagingReader()
        self._flips: dict[bool, Kernels] = {}
        self._crops: dict[Box, Kernels] = {}

    def resampled(self, picture: GpuPicture) -> GpuPicture:
        """As RGBA8 of the meter's size, which is what the other methods take."""
        if (picture.size, picture.texture.format) == (self.size, _RGBA8):
            return picture
        return GpuPicture(self.snapshot(picture).texture, picture.linear)

    def snapshot(self, picture: GpuPicture, into: GpuPicture | None = None) -> GpuPicture:
        """A copy that outlasts its renderer's next draw. It overwrites an earlier one, if given."""
        copy = into.texture if into else new_texture(self.size)
        self._resample.run(source=picture.texture, output=copy)
        return GpuPicture(copy, copy)

    def pixels(self, picture: GpuPicture) -> Pixels:
        return self._read(picture.texture)

    def crop(self, picture: GpuPicture, box: Box) -> Pixels:
        if box not in self._crops:
            self._crops[box] = _crop_kernels(box)
        self._crops[box].run(source=picture.texture)
        pixels: Pixels = self._crops[box].read("part")[0]
        return pixels

    def difference(self, reference: GpuPicture, picture: GpuPicture) -> Difference:
        textures = {"reference": reference.texture, "picture": picture.texture}
        self._difference.run(**textures, linear_color=picture.linear)
        totals = self._difference.read("cells").reshape(self._cells[::-1])
        squares = int(totals["squares"].sum(dtype=np.int64))  # Over three channels.
        return Difference(
            totals["absolute"].astype(np.float64),
            int(totals["largest"].max()),
            10 * math.log10(255**2 * 3 * math.prod(self.size) / squares) if squares else math.inf,
            int(totals["differing"].sum()),
            bool(totals["differing_alpha"].any()),
            int(totals["non_finite"].sum()) + picture.counted_non_finite,
            hash(totals.tobytes()),
        )

    def flip(self, reference: GpuPicture, picture: GpuPicture, difference: Difference) -> float:
        """The mean over all pixels. `difference` is theirs, and the last that was measured."""
        if not difference.differing:
            return 0.0
        sums = self._run_flip(reference, picture, difference).read("sums")
        return float(sums.sum(dtype=np.float64)) / math.prod(self.size)

    def flip_map(self, reference: GpuPicture, picture: GpuPicture) -> Pixels:
        """Each pixel's FLIP, with 255 for 1."""
        difference = None if picture is reference else self.difference(reference, picture)
        if not difference or not difference.differing:
            return np.zeros(self.size[::-1], np.uint8)
        levels: Pixels = self._run_flip(reference, picture, difference).read("map")
        return levels[0, ..., 0].copy()

    def flicker(self, before: Pair, after: Pair) -> Flicker:
        """docs/method/image-error.md gives the formula."""
        # Fitted to both frames, a tint could explain away a blink on a plain picture.
        self._histogram.run(reference=before[0].texture, picture=before[1].texture)
        levels = self._histogram.read("histogram").astype(np.float64).reshape(4, 256, 2)
        tint = fit_tint(levels[..., 0], levels[..., 1]).astype(np.float32)
        texture = new_texture(self.size)
        self._flicker.run(
            reference_before=before[0].texture,
            picture_before=before[1].texture,
            reference_after=after[0].texture,
            picture_after=after[1].texture,
            curve=new_texture((256, 4), Format.R32F, tint),
            map=texture,
        )
        totals = self._flicker.read("cells").reshape(*self._cells[::-1], 4)
        plain, tinted, error, unexplained = (totals[..., at].sum(dtype=np.int64) for at in range(4))
        # The best tint for a stale picture is a flat grey, which would explain away all motion.
        channel = int(tinted < plain and unexplained <= _MAX_UNEXPLAINED * error)
        return Flicker(totals[..., channel] / (255.0 * math.prod(self.size)), texture, channel)

    def flicker_map(self, flicker: Flicker) -> Pixels:
        """Each pixel's flicker, with 255 for 1."""
        return self._read(flicker.texture)[..., flicker.channel].copy()

    @translated_errors()
    def _read(self, texture: Any) -> Pixels:
        return self._reader.picture(texture)

    def _run_flip(self, reference: GpuPicture, picture: GpuPicture, found: Difference) -> Kernels:
        if (over_white := found.differs_in_coverage) not in self._flips:
            self._flips[over_white] = self._flip_kernels(over_white=over_white)
        cells = self._difference.executor.memory("cells")
        kernels = self._flips[over_white]
        kernels.run(reference=reference.texture, picture=picture.texture, cells=cells)
        return kernels

    def _flip_kernels(self, *, over_white: bool) -> Kernels:
        (width, height), reach = self.size, flip.reach()
        band = math.ceil(height / math.ceil(width * height / _BAND_PIXELS))
        rows = Texture("rows", size=(width, band + 2 * reach), layers=4, clear=False)
        errors = [
            Texture(name, size=self.size, clear=False)
            for name in ("over_black", "over_white")[: 1 + over_white]
        ]
        filters = flip.color_filters(), flip.feature_filters(), np.zeros(2 * reach + 1)
        taps = Buffer("taps", np.column_stack(filters).astype(np.float32))

        def step(entry: str, label: str, threads: Size, **bind: Any) -> Compute:
            wgsl = [_FLIP_CONSTANTS, *_sources("flip")]
            return Compute(
                entry + label, wgsl, entry=entry, bind=bind, threads=threads, zero_workgroup=False
            )

        passes = [step("find_needs", "", self._cells, needs_out=self._for_each_cell("needs", "u4"))]
        for is_over_white, output in enumerate(errors):
            for top in range(0, height, band):
                label = f"_{output.name}_{top}"
                place = Buffer(f"band{label}", np.array([top, is_over_white], np.int32))
                shared = {"taps": taps, "band": place}
                passes += [
                    step("filter_rows", label, (width, band + 2 * reach), rows_out=rows, **shared),
                    step("filter_columns", label, (width, band), errors_out=output, **shared),
                ]
        passes.append(step("add_up", "", self._cells, over_white=errors[-1]))
        return Kernels(
            passes,
            given("reference"),
            given("picture"),
            self._for_each_cell("cells", _TOTALS),
            self._for_each_cell("sums", "f4"),
            Texture("map", size=self.size, format=_RGBA8, clear=False),
        )

    @cached_property
    def _resample(self) -> Kernels:
        kernel = _kernel("resample", threads=self.size)
        return Kernels([kernel], given("source"), given("output", _RGBA8))

    @cached_property
    def _difference(self) -> Kernels:
        pictures = map(given, ("reference", "picture", "linear_color"))
        kernel = _kernel("difference", threads=self._cells)
        return Kernels([kernel], *pictures, self._for_each_cell("cells", _TOTALS))

    @cached_property
    def _histogram(self) -> Kernels:
        # Odd, so that the grid does not keep to one pixel of coarse shading's blocks.
        stride = math.ceil(math.sqrt(math.prod(self.size) / _MAX_FITTED_PIXELS)) | 1
        grid = math.ceil(self.size[0] / stride), math.ceil(self.size[1] / stride)
        kernel = _kernel("tint", bind={"stride": np.array([stride], np.uint32)}, threads=grid)
        histogram = Buffer("histogram", count=4 * 256 * 2, dtype="u4")
        return Kernels([kernel], given("reference"), given("picture"), histogram)

    @cached_property
    def _flicker(self) -> Kernels:
        inputs = "reference_before", "picture_before", "reference_after", "picture_after", "curve"
        outputs = given("map", _RGBA8), self._for_each_cell("cells", "4u4")
        return Kernels([_kernel("flicker", threads=self._cells)], *map(given, inputs), *outputs)

    def _for_each_cell(self, name: str, dtype: Any) -> Buffer:
        return Buffer(name, count=math.prod(self._cells), dtype=dtype, clear=False)


def _crop_kernels(box: Box) -> Kernels:
    crop = _kernel("crop", bind={"corner": np.array(box[:2], np.uint32)})
    part = Texture("part", size=box[2:], format=_RGBA8, clear=False)
    return Kernels([crop], given("source"), part)


def _kernel(name: str, **options: Any) -> Compute:
    return Compute(name, _sources(name), **options)


def _sources(name: str) -> list[str | Path]:
    return [f"const CELL = {CELL}u;", _WGSL / "cells.wgsl", _WGSL / f"{name}.wgsl"]


def _flip_constants() -> str:
    numbers = "COLOR_EXPONENT", "KNEE", "ERROR_AT_KNEE", "LARGEST_DISTANCE"
    values = {name: getattr(flip, name) for name in numbers} | {"REACH": flip.reach()}
    for name in ("XYZ_FROM_RGB", "OPPONENT_FROM_RGB", "RGB_FROM_OPPONENT"):
        values[name] = f"mat3x3f{tuple(getattr(flip, name).T.ravel().tolist())}"
    return "\n".join(f"const {name} = {value};" for name, value in values.items())


_FLIP_CONSTANTS = _flip_constants()
