"""JPEG for a picture in motion, encoded in bands on several threads.

Encoding a detailed picture takes longer than drawing it. Bands share their tables, so their coded
data can be joined into one file with restart markers, and it decodes to the very same pixels.
"""

import os
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import simplejpeg
from numpy.typing import NDArray

QUALITY = 85
_BLOCK = 16  # the side of a unit of 4:2:0 data
_BAND = 6 * _BLOCK
_FRAME, _SCAN, _RESTART_INTERVAL, _FIRST_RESTART, _END = 0xFFC0, 0xFFDA, 0xFFDD, 0xFFD0, 0xFFD9

_threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "gpuexp-jpeg")


def as_jpeg(pixels: NDArray[np.uint8]) -> bytes:
    height, width = pixels.shape[:2]
    bands = list(_threads.map(_encode, np.split(pixels, range(_BAND, height, _BAND))))
    segments = _segments(bands[0])
    scan, data = segments[_SCAN]
    head = bytearray(bands[0][:scan])
    struct.pack_into(">H", head, segments[_FRAME][0] + 5, height)
    blocks = -(-width // _BLOCK) * (_BAND // _BLOCK)
    parts = [bytes(head), struct.pack(">3H", _RESTART_INTERVAL, 4, blocks), bands[0][scan:data]]
    for index, band in enumerate(bands):
        marker = _END if index == len(bands) - 1 else _FIRST_RESTART + index % 8
        parts += [band[data:-2], struct.pack(">H", marker)]
    return b"".join(parts)


def _encode(pixels: NDArray[np.uint8]) -> bytes:
    return bytes(simplejpeg.encode_jpeg(pixels, QUALITY, "RGBA", "420", fastdct=True))


def _segments(file: bytes) -> dict[int, tuple[int, int]]:
    """Where each segment ahead of the coded data starts and ends."""
    found: dict[int, tuple[int, int]] = {}
    start = 2
    while _SCAN not in found:
        marker, length = struct.unpack_from(">2H", file, start)
        found[marker] = start, start + 2 + length
        start += 2 + length
    return found
