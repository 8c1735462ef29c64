"""A panorama, from a file or an array, as a sky and as light."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._errors import ArgumentError, FileError, LimitError, brief
from ..._limits import MAX_IMAGE_SIDE
from ..ir.interning import digest, interned
from ..ir.resources import Format, Image, ImageArray
from ..pixels.color import BRIGHTEST, as_rgba
from ..pixels.prefilter import mean_of, prefiltered_levels

_FORMATS = {".hdr": "hdr", ".exr": "openexr"}
_BRIGHTEST_GIVEN = 1e30


@dataclass(frozen=True, eq=False)
class PrefilteredFace(Image):
    blurred: tuple[NDArray[Any], ...] = ()

    @cached_property
    def levels(self) -> tuple[NDArray[Any], ...]:
        return self.pixels, *self.blurred


@dataclass(frozen=True, eq=False)
class Panorama:
    """The cube holds its light divided by `scale`, so that any unit fits half floats."""

    cube: ImageArray
    scale: float
    mean: tuple[float, ...]
    notes: tuple[str, ...]


def read_panorama(source: object) -> Panorama:
    """Filtering takes a while, so the same content is filtered once."""
    if isinstance(source, np.ndarray):
        if source.dtype.kind != "f" or source.shape[2:] not in ((3,), (4,)) or not source.size:
            raise ArgumentError(
                "an array for environment must be height x width x 3 floats, in linear light; "
                f"got {source.shape} of {source.dtype}"
            )
        _check_size(source.shape[1], source.shape[0])
        return interned(("panorama", digest(source)), lambda: _filtered(source[..., :3]))
    if not isinstance(source, str | os.PathLike):
        raise ArgumentError(
            f"environment must be an .hdr or .exr file's path, or an array; got {brief(source)}"
        )
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for "~name.hdr")
    if path.suffix.lower() not in _FORMATS:
        raise FileError(f"{path}: an environment must be an .hdr or .exr file")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for too long a name)
        raise FileError(f"{path}: there is no such file on this machine")
    try:
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
    return interned(("panorama", content), lambda: _filtered(_decoded(path)))


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_IMAGE_SIDE:
        raise LimitError(f"the panorama is {width}x{height}; the limit is {MAX_IMAGE_SIDE} a side")


def _decoded(path: Path) -> NDArray[Any]:
    try:
        import OpenImageIO
    except ImportError as error:
        raise FileError(f"{path}: this kind of file needs: pip install OpenImageIO") from error
    file = OpenImageIO.ImageInput.open(str(path))
    if not file:
        raise FileError(f"{path}: empty, damaged or cut off: {OpenImageIO.geterror()}")
    try:
        if (kind := file.format_name()) not in _FORMATS.values():
            raise FileError(f"{path}: this is a {kind} image, and not .hdr or .exr")
        spec = file.spec()
        _check_size(spec.width, spec.height)
        names = list(spec.channelnames)
        if names[:3] != ["R", "G", "B"] and names not in (["Y"], ["Y", "A"]):
            raise FileError(f"{path}: a panorama has the channels R, G and B; got {brief(names)}")
        pixels: NDArray[Any] | None = file.read_image(0, 0, 0, 3 if "R" in names else 1, "float")
        if pixels is None:
            raise FileError(f"{path}: damaged or cut off: {file.geterror()}")
        return as_rgba(pixels)[..., :3] if pixels.shape[2] == 1 else pixels
    finally:
        file.close()


def _filtered(given: NDArray[Any]) -> Panorama:
    notes = []
    height, width = given.shape[:2]
    if abs(width - 2 * height) > 1:
        notes.append(f"the panorama is {width}x{height}, and is stretched to 2:1")
    with np.errstate(all="ignore"):
        pixels = given.astype(np.float32)
    usable = np.abs(pixels) < _BRIGHTEST_GIVEN
    if not usable.all():
        notes.append("the panorama's NaN and infinite pixels are taken as black")
    pixels[~(usable & (pixels > 0))] = 0  # Lossy compression leaves some a little under zero.
    mean = mean_of(pixels)
    scale = float(2 ** np.ceil(np.log2(mean.max()))) if mean.max() > 1e-30 else 1.0
    pixels /= scale
    levels = [
        as_rgba(np.minimum(each, BRIGHTEST).astype(np.float16))
        for each in prefiltered_levels(pixels)
    ]
    faces = tuple(
        PrefilteredFace(sharp, Format.RGBA16F, mipmapped=True, blurred=tuple(blurred))
        for sharp, *blurred in zip(*levels, strict=True)
    )
    return Panorama(ImageArray(faces), scale, tuple(mean.tolist()), tuple(notes))
