"""meshopt's TRIANGLES and INDICES modes."""

from array import array
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_TABLE = 16  # bytes at the end of the triangles, and entries that each FIFO holds
_PADDING = 4


def decode_triangles(data: bytes, count: int) -> NDArray[np.int64]:
    """A byte for each triangle names a recent edge, and a new, recent or spelled-out vertex."""
    codes, table = data[1 : 1 + count // 3], data[-_TABLE:]
    if data[0] != 0xE1 or count % 3 or len(data) < 1 + count // 3 + _TABLE:
        raise ValueError("its data is damaged or cut off, or of a version after 1")
    extra = iter(data[1 + len(codes) : -_TABLE])
    edges: deque[tuple[int, int]] = deque(maxlen=_TABLE)
    recent: deque[int] = deque(maxlen=_TABLE)
    corners, unused, last = array("q"), 0, 0
    for code in codes:
        edge, third = code >> 4, code & 15
        if edge < 15:
            a, b = edges[edge]
            if 0 < third < 13:
                c = recent[third]
            else:
                if third == 0:
                    c, unused = unused, unused + 1
                else:
                    step = _signed(_varint(extra)) if third == 15 else -1 if third == 13 else 1
                    c = last = last + step
                recent.appendleft(c)
        else:
            pair = table[third] if third < 14 else _byte(extra)
            if third >= 14 and pair == 0:
                unused = 0
            found, fresh = [], []
            for source in 15 if third == 15 else 0, pair >> 4, pair & 15:
                if source == 0:
                    vertex, unused = unused, unused + 1
                elif source == 15:
                    vertex = last = last + _signed(_varint(extra))
                else:
                    vertex = recent[source - 1]
                found.append(vertex)
                if source in (0, 15):
                    fresh.append(vertex)
            recent.extendleft(fresh)
            a, b, c = found
            edges.appendleft((b, a))
        edges.appendleft((c, b))
        edges.appendleft((a, c))
        corners.extend((a, b, c))
    _check_finished(extra)
    return np.frombuffer(corners, np.int64)


def decode_sequence(data: bytes, count: int) -> NDArray[np.int64]:
    """Each index is a step along one of two runs."""
    if data[0] != 0xD1:
        raise ValueError("its data is damaged, or of a version after 1")
    stream, runs, indices = iter(data[1:-_PADDING]), [0, 0], array("q")
    for _ in range(count):
        step, run = divmod(_varint(stream), 2)
        runs[run] += _signed(step)
        indices.append(runs[run])
    _check_finished(stream)
    return np.frombuffer(indices, np.int64)


def _byte(stream: Iterator[int]) -> int:
    for byte in stream:
        return byte
    raise ValueError("its data is damaged or cut off")


def _varint(stream: Iterator[int]) -> int:
    value = 0
    for shift in range(0, 32, 7):
        byte = _byte(stream)
        value |= (byte & 127) << shift
        if byte < 128:
            return value & 0xFFFF_FFFF
    raise ValueError("its data is damaged")


def _signed(zigzag: int) -> int:
    return zigzag >> 1 ^ -(zigzag & 1)


def _check_finished(stream: Iterator[int]) -> None:
    if next(stream, None) is not None:
        raise ValueError("its data is damaged, or longer than its count")
