"""`Instances`: many objects of one geometry and material, from an array."""

from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import ArrayLike, NDArray
from pygfx.utils.bounds import Bounds

from ..._errors import ArgumentError, LimitError, brief
from ..._limits import MAX_INSTANCES
from ..ir.dynamic_buffers import DynamicBuffer
from .changes import Changes, Part
from .materials import SUPPORTED

_FAR = 2048


class Instances(gfx.Mesh):  # type: ignore[misc]
    """A pygfx mesh that is drawn once for each of many matrices, with no object for each.

    Moving the node itself poses all its instances again, on the CPU. pygfx's own renderer draws it
    as one mesh.

    Args:
        geometry: A pygfx geometry.
        material: A pygfx mesh material.
        matrices: An array of N x 4 x 4, each like pygfx's `local.matrix`, within this node's own
            transform. It is copied. A matrix with a NaN or a scale of 0 hides its object.
        **options: The other arguments of `pygfx.Mesh`, such as `name`.

    Example:
        matrices = np.tile(np.eye(4), (1000, 1, 1))
        matrices[:, 0, 3] = np.arange(1000)
        root.add(gx.Instances(gfx.box_geometry(), gfx.MeshStandardMaterial(), matrices))
    """

    def __init__(self, geometry: Any, material: Any, matrices: ArrayLike, **options: Any) -> None:
        super().__init__(**options)  # first, or pygfx's finaliser fails after a refusal
        if not isinstance(geometry, gfx.Geometry):
            raise ArgumentError(f"geometry must be a pygfx.Geometry; got {brief(geometry)}")
        if not isinstance(material, SUPPORTED):
            raise ArgumentError(f"material must be a pygfx mesh material; got {brief(material)}")
        self._rows = DynamicBuffer(_top_rows(matrices))
        self.geometry, self.material = geometry, material

    @property
    def count(self) -> int:
        """The number of instances."""
        return len(self._rows.array)

    @property
    def matrices(self) -> NDArray[np.floating]:
        """A read-only copy; `write` changes them."""
        whole = np.empty((self.count, 4, 4), self._rows.array.dtype)
        whole[:, :3], whole[:, 3] = self._rows.array, (0, 0, 0, 1)
        whole.flags.writeable = False
        return whole

    def write(self, rows: ArrayLike | slice, matrices: ArrayLike) -> None:
        """Move some of the instances. The next draw uploads only their rows.

        Mirroring an instance, or mirroring it back, makes the scene be read again.

        Args:
            rows: A number, several numbers, a mask or a slice.
            matrices: A matrix for each of those rows, or one for all.

        Example:
            trees.write([3, 7], np.zeros((4, 4)))  # hides two of them
        """
        picked, values = self._picked(rows), _top_rows(matrices, single=True)
        if len(values) not in (1, len(picked)):
            raise ArgumentError(f"there are {len(picked):,} rows, but {len(values):,} matrices")
        if values.itemsize > self._rows.array.itemsize:
            self._rows.array = self._rows.array.astype(values.dtype)
        if len(picked):
            self._rows.write(picked, values)

    def _picked(self, rows: ArrayLike | slice) -> NDArray[np.intp]:
        count = self.count
        try:
            index = (
                np.arange(*rows.indices(count)) if isinstance(rows, slice) else np.atleast_1d(rows)
            )
        except (TypeError, ValueError):
            index = np.array([None])
        if index.dtype == bool and index.shape == (count,):
            return np.flatnonzero(index)
        if index.ndim != 1 or (index.size and index.dtype.kind not in "iu"):
            raise ArgumentError(
                f"rows must be whole numbers, a slice or a mask of {count:,}; got {brief(rows)}"
            )
        for wild in index[(index < -count) | (index >= count)][:1]:
            raise ArgumentError(f"there is no row {wild:,}; there are {count:,} instances")
        return np.asarray(index.astype(np.intp) % max(count, 1))

    def _get_bounds_from_geometry(self) -> Any:
        """For pygfx's `get_bounding_box` and `show_object`."""
        one = super()._get_bounds_from_geometry()
        rows = self._rows.array[np.isfinite(self._rows.array).all(axis=(1, 2))]
        if one is None or not len(rows):
            return None
        low, high = one.aabb
        centres = rows[..., :3] @ ((high + low) / 2) + rows[..., 3]
        extents = np.abs(rows[..., :3]) @ ((high - low) / 2)
        corners = (centres - extents).min(axis=0), (centres + extents).max(axis=0)
        return Bounds.from_points(np.array(corners))


def _top_rows(matrices: Any, *, single: bool = False) -> NDArray[np.floating]:
    """In 32 bits, unless that would round a position that is far from the origin."""
    try:
        given = np.asarray(matrices)
    except ValueError:
        given = np.array(None)
    if single and given.shape == (4, 4):
        given = given[None]
    if given.dtype.kind not in "iuf" or given.shape[1:] != (4, 4):
        got = f"{given.dtype} of shape {given.shape}" if given.ndim else brief(matrices)
        raise ArgumentError(f"matrices must be N x 4 x 4 numbers; got {got}")
    if len(given) > MAX_INSTANCES:
        raise LimitError(f"there are {len(given):,} matrices; the limit is {MAX_INSTANCES:,}")
    suspects = np.flatnonzero(
        (np.abs(given[:, 3] - np.eye(4, dtype=np.float32)[3]) > 1e-5).any(axis=1)
    )
    for row in suspects[given[suspects].any(axis=(1, 2))][:1]:  # All zeros is a scale of 0.
        raise ArgumentError(
            f"the last row of matrix {row:,} is {given[row, 3].tolist()}, not (0, 0, 0, 1). "
            "The position goes in the last column; if it is in that row, use matrices.mT"
        )
    is_far = given.itemsize > 4 and (np.abs(given[:, :3, 3]) > _FAR).any()
    with np.errstate(over="ignore"):
        return np.array(given[:, :3], np.float64 if is_far else np.float32, order="C")


class InstanceSource:
    """Follows the matrices of `Instances`, or of a pygfx `InstancedMesh`.

    If its draw range is live, `drawn` has room for more, and the instances outside it are hidden.
    """

    def __init__(self, mesh: Any, changes: Changes) -> None:
        self._mesh = mesh
        if isinstance(mesh, Instances):
            self._version, self.drawn = mesh._rows.version, slice(0, mesh.count)
        else:
            buffer = mesh.instance_buffer
            start, length = self._range = buffer.draw_range
            self._seen, self.drawn = self._words().copy(), slice(start, start + length)
            if changes.live.has(Part.INSTANCES, buffer):
                room = min(changes.live.room(buffer, (start + length,))[0], buffer.nitems)
                self.drawn, changes.instance_rooms[id(buffer)] = slice(0, room), room

    def matrices(self, rows: NDArray[np.intp] | slice) -> NDArray[np.floating]:
        """The first three rows of each."""
        if isinstance(self._mesh, Instances):
            return self._mesh._rows.array[rows]
        matrices = np.asarray(self._mesh.instance_buffer.data["matrix"][rows].mT[:, :3])
        start, length = self._range
        if start <= self.drawn.start and start + length >= self.drawn.stop:
            return matrices
        numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        is_shown = (numbers >= start) & (numbers < start + length)
        return np.where(is_shown[:, None, None], matrices, np.float32(0))

    def moved(self) -> NDArray[np.intp]:
        """The rows that have changed since the last call, in order."""
        if isinstance(self._mesh, Instances):
            since, self._version = self._version, self._mesh._rows.version
            return self._mesh._rows.changed_since(since)
        # Compared, so that edits need no marking.
        words = self._words()
        rows = np.flatnonzero(words != self._seen) // words.shape[1]
        rows = rows[np.diff(rows, prepend=-1) > 0]
        self._seen[rows] = words[rows]
        old, self._range = self._range, self._mesh.instance_buffer.draw_range
        if old != self._range:
            ends = (old[0], self._range[0]), (sum(old), sum(self._range))
            rows = np.unique(np.concatenate([rows, *(np.arange(*sorted(x)) for x in ends)]))
        return np.asarray(rows)

    def _words(self) -> NDArray[np.uint64]:
        data = self._mesh.instance_buffer.data
        return np.asarray(data.view(np.uint64).reshape(len(data), -1))


def instance_count(mesh: Any) -> int | None:
    """None for a mesh that is not instanced."""
    if isinstance(mesh, gfx.InstancedMesh):
        return int(mesh.instance_buffer.draw_range[1])
    return mesh.count if isinstance(mesh, Instances) else None
