"""A user's colour mask, from an array, a Pillow image or a file."""

import hashlib
from os import PathLike

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from ..._errors import ArgumentError, FileError
from ...graph import Texture


class Mask:
    """Compares by content, as a field of a technique must."""

    def __init__(self, source: object) -> None:
        pixels = _rgba(_pixels(source))
        self.size = pixels.shape[1], pixels.shape[0]
        self._digest = hashlib.sha256(pixels.tobytes()).hexdigest()[:12]
        self.texture = Texture(f"shading_rate/mask {self._digest} {self.size}", pixels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mask) and (
            self is other or np.array_equal(self.texture.data, other.texture.data)
        )

    def __hash__(self) -> int:
        return hash(self.size)

    def __repr__(self) -> str:
        """Results record this, and a checkpoint tells one mask from another by it."""
        return "<{}x{} mask {}>".format(*self.size, self._digest)


def names_image(text: str) -> bool:
    return text.lower().endswith(tuple(PIL.Image.registered_extensions()))


def _pixels(source: object) -> NDArray[np.generic]:
    if isinstance(source, str | PathLike):
        try:
            with PIL.Image.open(source) as file:
                return _pixels(file)
        except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
            raise FileError(f"cannot read the mask {source}: {error}") from error
    if isinstance(source, PIL.Image.Image):
        upright = PIL.ImageOps.exif_transpose(source)
        # Converting 16-bit grey would clip it to white.
        return np.asarray(upright if upright.mode.startswith("I;16") else upright.convert("RGBA"))
    try:
        return np.asarray(source)
    except ValueError as error:
        raise ArgumentError(f"the rows of a mask must be of one length: {error}") from error


def _rgba(pixels: NDArray[np.generic]) -> NDArray[np.uint8]:
    if pixels.ndim == 2:
        pixels = np.stack([pixels] * 3, axis=-1)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise ArgumentError(
            f"a mask must have the shape (height, width), or that with 3 or 4 channels; "
            f"got {pixels.shape}"
        )
    if pixels.dtype.kind not in "biuf":
        raise ArgumentError(f"a mask must hold numbers; got {pixels.dtype}")
    full = 1 if pixels.dtype.kind in "bf" else 65535 if pixels.dtype.str[1:] == "u2" else 255
    values = pixels.astype(np.float32)
    if not ((values >= 0) & (values <= full)).all():
        raise ArgumentError(f"a mask of {pixels.dtype} must hold values from 0 to {full}")
    rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
    rgba[..., : pixels.shape[2]] = np.rint(values * (255 / full))
    return rgba
