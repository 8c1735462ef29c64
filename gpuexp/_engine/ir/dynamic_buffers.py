"""Dynamic buffers: the values that change from frame to frame while the frame's structure stands.

They are the one mutable thing in the model. A scene writes them, and any number of executors
follow them, each at its own pace.
"""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Dynamic buffers that more than one folder knows by name.
CLOCK = "clock"
FRAME = "frame"  # the renderer's own, like the parameters of passes
CONDITIONS = "conditions"  # the renderer's own too: what each of a frame's callbacks answered
MAIN_VIEW = "view"
POSE = "pose"  # like the bounds and the shadow matrices, relative to the views' origin
PREVIOUS_POSE = "previous_pose"
BOUNDS = "bounds"  # an object's centre, half extent and origin
SURROUNDINGS_BUFFER = "surroundings"
LIGHTS = "lights"
SHADOW_MATRICES = "shadow_matrices"
# The same in world space, for users' WGSL.
WORLD_POSE, WORLD_BOUNDS = "world_pose", "world_bounds"
WORLD_SHADOW_MATRICES = "world_shadow_matrices"

_WRITES_REMEMBERED = 64
_ROWS_WORTH_A_JOURNAL = 4096
_NO_ROWS = np.empty(0, np.intp)


class DynamicBuffer:
    """An array whose rows remember the version at which they last changed."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.version = 0
        self._stamps = np.zeros(len(array), np.int64)
        # The rows of the latest writes, so that following a few of millions needs no search.
        self._journal: deque[NDArray[np.intp]] = deque(maxlen=_WRITES_REMEMBERED)

    def write(self, rows: NDArray[np.intp] | slice, values: ArrayLike) -> None:
        self.array[rows] = values
        self.touch(rows)

    def update(self, rows: NDArray[np.intp] | slice, values: NDArray[Any]) -> None:
        """Write those of the rows that differ from their values."""
        if not len(values):
            return
        differs = (self.array[rows] != values).reshape(len(values), -1)
        # NumPy is slow along a short axis, but quick to compare the flags of a row as one string.
        flags = np.ascontiguousarray(differs).view(f"S{differs.shape[1]}")[:, 0]
        if len(changed := np.flatnonzero(flags != b"")):
            if len(changed) == len(values):
                self.write(rows, values)
            else:
                own = changed + (rows.start or 0) if isinstance(rows, slice) else rows[changed]
                self.write(own, values[changed])

    def touch(self, rows: NDArray[np.intp] | slice) -> None:
        """Record that these rows of `array` were changed in place."""
        self.version += 1
        self._stamps[rows] = self.version
        is_long = len(self.array) >= _ROWS_WORTH_A_JOURNAL
        if is_long and isinstance(rows, slice):
            start, end, step = rows.indices(len(self.array))
            rows = np.arange(start, end, step) if (end - start) * 64 < len(self.array) else rows
        if is_long and isinstance(rows, np.ndarray) and len(rows) * 64 < len(self.array):
            self._journal.append(rows.copy())
        else:
            self._journal.clear()

    def assign(self, data: bytes) -> None:
        """Replace the whole content, and keep the version if it is the same."""
        if data != self.array.tobytes():
            # NumPy would copy a record field by field.
            self.array.view(np.uint8).data.cast("B")[:] = data
            self.touch(slice(None))

    def changed_since(self, version: int) -> NDArray[np.intp]:
        """The rows, in order."""
        if version == self.version:
            return _NO_ROWS
        if 0 <= (writes := self.version - version) <= len(self._journal):
            latest = list(self._journal)[len(self._journal) - writes :]
            return np.unique(np.concatenate(latest))
        return (self._stamps > version).nonzero()[0]


DynamicBuffers = Mapping[str, DynamicBuffer]


def written_by_cpu(resource: str) -> str:
    """Name the dynamic buffer that holds a resource which a callback writes."""
    return f"contents of {resource}"


def left_out(of: str) -> str:
    """Name the optional buffer that flags what a view, or a pass that has none, does not draw.

    It has a flag for each mesh, or else for each first instance. Only unmerged direct draws obey.
    """
    return f"left out of {of}"


def shadow_view(layer: int) -> str:
    return f"shadow_view.{layer}"


def probe_view(face: int) -> str:
    return f"probe_view.{face}"
