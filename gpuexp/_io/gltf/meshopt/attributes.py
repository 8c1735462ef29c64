"""meshopt's ATTRIBUTES mode: each byte of an element, as a change from the element before.

Changes are packed in groups of 16. Where a group starts depends on the size of the one before, so
one loop finds the starts, and NumPy then unpacks all the groups of one width together.
"""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

_GROUP = 16
_TAILS = {0xA0: 32, 0xA1: 24}  # by the first byte, the fewest that the tail is padded to
_OLD_WIDTHS = (0, 2, 4, 8)  # the bits of a change that each code of a group stands for
_WIDTHS = ((0, 1, 2, 4), (1, 2, 4, 8), (0, 0, 0, 0))  # in version 1, by the control of the byte
_VERBATIM = 3


def _fields(packed: Bytes, bits: int) -> Bytes:
    """The numbers in each byte, along a new axis. Single bits start at the low end."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    return (packed[..., None] >> (shifts if bits == 1 else shifts[::-1])) & np.uint8(2**bits - 1)


# How many numbers in a byte are all ones. Each of those is followed by a whole byte.
_ESCAPES = {
    bits: (_fields(np.arange(256, dtype=np.uint8), bits) == 2**bits - 1).sum(1, np.uint8).tobytes()
    for bits in (1, 2, 4)
}


def decode_attributes(data: bytes, count: int, stride: int) -> Bytes:
    """Count x stride."""
    if data[0] not in _TAILS:
        raise ValueError("its data is damaged, or of a version after 1")
    is_old = data[0] == 0xA0
    tail = stride if is_old else stride + stride // 4
    starts, widths, end = _find_groups(data, count, stride, is_old)
    if end != len(data) - max(tail, _TAILS[data[0]]):
        raise ValueError("its data is damaged or cut off")
    groups = _unpack(np.frombuffer(data, np.uint8), starts, widths)

    changes = np.empty((count, stride), np.uint8)
    block = _block_size(stride)
    for first in range(0, count, block):
        rows = changes[first : first + block]
        planes = groups[first * stride // _GROUP : (first + block) * stride // _GROUP]
        rows[:] = planes.reshape(stride, -1)[:, : len(rows)].T
    baseline = np.frombuffer(data[-tail:][:stride], np.uint8)
    for channel, mode in enumerate(bytes(stride // 4) if is_old else data[-(stride // 4) :]):
        part = slice(4 * channel, 4 * channel + 4)
        changes[:, part] = _accumulate(changes[:, part].copy(), baseline[part], mode).view(np.uint8)
    return changes


def _block_size(stride: int) -> int:
    return min(8192 // stride // _GROUP * _GROUP, 256)


def _find_groups(
    data: bytes, count: int, stride: int, is_old: bool
) -> tuple[NDArray[np.int64], Bytes, int]:
    """Where each group starts, its bits for each change, and where the last one ends."""
    starts, widths, at, block = array("q"), bytearray(), 1, _block_size(stride)
    for first in range(0, count, block):
        size = min(block, count - first)
        groups, controls = range(-(-size // _GROUP)), at
        at += 0 if is_old else stride // 4
        for plane in range(stride):
            control = 0 if is_old else _two_bits(data, controls, plane)
            if control == _VERBATIM:
                starts.extend(range(at, at + size, _GROUP))
                widths.extend([8] * len(groups))
                at += size
                continue
            choices, codes = _OLD_WIDTHS if is_old else _WIDTHS[control], at
            at += -(-len(groups) // 4) if any(choices) else 0
            for group in groups:
                bits = choices[_two_bits(data, codes, group)]
                starts.append(at)
                widths.append(bits)
                if bits in _ESCAPES:
                    at += sum(data[at : at + 2 * bits].translate(_ESCAPES[bits]))
                at += 2 * bits
    return np.frombuffer(starts, np.int64), np.frombuffer(widths, np.uint8), at


def _two_bits(data: bytes, start: int, index: int) -> int:
    return data[start + index // 4] >> index % 4 * 2 & 3


def _unpack(data: Bytes, starts: NDArray[np.int64], widths: Bytes) -> Bytes:
    """Group x 16 changes."""
    groups = np.zeros((len(starts), _GROUP), np.uint8)
    for bits in 1, 2, 4, 8:
        chosen = widths == bits
        packed = np.lib.stride_tricks.sliding_window_view(data, 2 * bits)[starts[chosen]]
        values = _fields(packed, bits).reshape(-1, _GROUP)
        if bits in _ESCAPES:
            escaped = values == 2**bits - 1
            order = escaped.cumsum(axis=1, dtype=np.uint8)[escaped] - 1
            values[escaped] = data[starts[chosen].repeat(escaped.sum(axis=1)) + 2 * bits + order]
        groups[chosen] = values
    return groups


def _accumulate(changes: Bytes, baseline: Bytes, mode: int) -> NDArray[Any]:
    """Four bytes of every element, from their changes."""
    if mode in (0, 1):  # differences of 8 or 16 bits, with the sign in the lowest
        steps = changes.view(kind := ("u1", "<u2")[mode])
        return np.asarray(
            ((steps >> 1) ^ -(steps & 1)).cumsum(axis=0, dtype=kind) + baseline.view(kind)
        )
    if mode & 15 == 2:  # the bits that flipped, rotated to the left
        flips, turn = changes.view("<u4"), mode >> 4
        flips = flips >> turn | flips << (32 - turn) % 32
        return np.asarray(np.bitwise_xor.accumulate(flips) ^ baseline.view("<u4"))
    raise ValueError("its data is damaged")
