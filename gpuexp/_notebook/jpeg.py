"""JPEG for a picture in motion."""

import numpy as np
import simplejpeg
from numpy.typing import NDArray

QUALITY = 85


def as_jpeg(pixels: NDArray[np.uint8]) -> bytes:
    return bytes(simplejpeg.encode_jpeg(pixels, QUALITY, "RGBA", "420", fastdct=True))
