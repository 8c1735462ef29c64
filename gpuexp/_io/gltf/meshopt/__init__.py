"""Buffer views compressed with meshopt, decoded as KHR_meshopt_compression specifies.

It is written here because no binding of meshoptimizer has wheels for Python 3.11 on Linux, macOS
and Windows. The tests compare it with meshoptimizer's own decoder, on gltfpack's files.
"""

from collections.abc import Callable

from ..entry import Entry
from .attributes import decode_attributes
from .filters import FILTERS
from .indices import decode_sequence, decode_triangles

NAMES = ("KHR_meshopt_compression", "EXT_meshopt_compression")

_INDEX_MODES = {"TRIANGLES": decode_triangles, "INDICES": decode_sequence}


def decode(packed: Entry, data: bytes, reserve: Callable[[int], None]) -> bytes:
    """The plain bytes of the view whose extension object is `packed`."""
    mode, count = packed.choice("mode", ("ATTRIBUTES", *_INDEX_MODES)), packed.count("count")
    unfilter, strides = FILTERS[packed.choice("filter", FILTERS, "NONE")]
    if mode in _INDEX_MODES:
        packed.choice("filter", ["NONE"], "NONE")
    stride = packed.choice("byteStride", (2, 4) if mode in _INDEX_MODES else strides)
    reserve(count * stride)
    try:
        if mode in _INDEX_MODES:
            return _INDEX_MODES[mode](data, count).astype(f"<u{stride}").tobytes()
        return unfilter(decode_attributes(data, count, stride)).tobytes()
    except IndexError as error:
        raise packed.error("cannot be decoded: its data is damaged or cut off") from error
    except ValueError as error:
        raise packed.error(f"cannot be decoded: {error}") from error
