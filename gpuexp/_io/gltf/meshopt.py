"""Buffer views that are compressed with meshopt."""

from collections.abc import Callable, Sequence

from meshopt import decode_gltf_buffer

from .entry import Entry

NAMES = ("KHR_meshopt_compression", "EXT_meshopt_compression")

_ANY_STRIDE = range(4, 257, 4)
_FILTER_STRIDES: dict[str, Sequence[int]] = {
    "NONE": _ANY_STRIDE,
    "OCTAHEDRAL": (4, 8),
    "QUATERNION": (8,),
    "EXPONENTIAL": _ANY_STRIDE,
    "COLOR": (4, 8),
}


def decode(packed: Entry, data: bytes, reserve: Callable[[int], None]) -> bytes:
    """Return the plain bytes of the view whose extension object is `packed`."""
    mode = packed.choice("mode", ("ATTRIBUTES", "TRIANGLES", "INDICES"))
    count = packed.count("count")
    strides = _FILTER_STRIDES if mode == "ATTRIBUTES" else {"NONE": (2, 4)}
    filter_name = packed.choice("filter", strides, "NONE")
    stride = packed.choice("byteStride", strides[filter_name])
    reserve(count * stride)
    try:
        return bytes(decode_gltf_buffer(data, count, stride, mode, filter_name).tobytes())
    except (ValueError, RuntimeError) as error:
        raise packed.error(f"cannot be decoded: {error}") from error
