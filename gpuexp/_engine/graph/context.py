"""`FrameContext`: what a technique's callbacks and conditions are told about the coming frame."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._errors import ArgumentError, brief
from ..ir.draws import concatenated_ranges
from ..ir.dynamic_buffers import (
    BOUNDS,
    MAIN_VIEW,
    POSE,
    DynamicBuffer,
    DynamicBuffers,
    written_by_cpu,
)
from ..ir.live import SHAPES
from ..ir.meshes import MeshSet
from ..ir.names import listed
from ..ir.resources import ImageStream, Read, Stream, Write
from ..ir.tasks import ComputeTask, RenderTask, Task, writes_of
from ..ir.uniforms import Block
from .buffer import Buffer, check_nothing_lost
from .views import View, check_view

_UNBOUNDED = 1e17  # A skinned or morphed mesh's half extent is larger than this.

Objects = NDArray[np.intp]


class _ChangeTracker:
    """Finds the objects that have changed, by content: a scene rewrites what has not moved."""

    def __init__(self, meshes: MeshSet, scene: DynamicBuffers) -> None:
        self._table, self._pose = meshes.table, scene[POSE].array.copy()
        self._seen = {name: (scene[name], scene[name].version) for name in (POSE, SHAPES)}
        self._objects = len(scene[BOUNDS].array)
        self._deformed = np.flatnonzero(scene[BOUNDS].array[:, 1, 0] > _UNBOUNDED)

    def changed(self, scene: DynamicBuffers) -> Objects:
        rows, pose = self._written(scene, POSE), scene[POSE].array
        if len(rows):
            rows = rows[(pose[rows] != self._pose[rows]).any(axis=(1, 2))]
            self._pose[rows] = pose[rows]
        objects = rows[rows < self._objects]
        if len(objects) < len(rows):  # The other rows hold bones and morph weights.
            objects = np.union1d(objects, self._deformed)
        if len(reshaped := self._table[self._written(scene, SHAPES)]):
            ranges = concatenated_ranges(reshaped["first_object"], reshaped["object_count"])
            objects = np.union1d(objects, ranges)
        return objects

    def _written(self, scene: DynamicBuffers, name: str) -> Objects:
        (seen, version), buffer = self._seen[name], scene[name]
        self._seen[name] = buffer, buffer.version
        if seen is not buffer:  # The scene was read again, and has the same geometry as before.
            return buffer.changed_since(-1 if name == POSE else 0)
        return buffer.changed_since(version) if version != buffer.version else np.empty(0, np.intp)

    def __deepcopy__(self, _: object) -> "_ChangeTracker":
        """The scene's buffers are known by identity, so they must not be copied."""
        twin = object.__new__(_ChangeTracker)
        vars(twin).update(vars(self), _pose=self._pose.copy(), _seen=dict(self._seen))
        return twin


@dataclass
class Memory:
    """All that one technique's callbacks carry from frame to frame, in one renderer."""

    buffers: Mapping[str, DynamicBuffer]
    state: dict[Any, Any] = field(default_factory=dict)
    is_first: bool = True
    tracker: _ChangeTracker | None = None
    # By view: the names of its inputs, or None if a pass writes one, and what they last held.
    views: dict[str, tuple[list[str] | None, bytes]] = field(default_factory=dict)

    def fork(self) -> "Memory":
        """Copy it, for a frame that must leave no trace."""
        try:
            return deepcopy(self)
        except TypeError as error:
            raise ArgumentError(
                f"a callback's state must be something that copy.deepcopy can copy: {error}"
            ) from None


class FrameContext:
    """What `Frame.on_frame`'s callbacks and passes' conditions are called with.

    It holds for one frame, and so do its arrays, which are read-only: copy what you keep.

    Attributes:
        index: The frame's number, as `frame.index` in WGSL.
        time: The scene's time, in seconds.
        has_previous: As `frame.has_previous` in WGSL.
        is_first: Whether nothing from earlier frames can be relied on. That is so in a renderer's
            first frame, after its passes, its size or the scene's structure have changed, and
            after a frame that was interrupted. `state` and the written buffers then start afresh.
        state: A dict for whatever the technique remembers. Its callbacks and conditions share it,
            and each renderer has its own.

    Example:
        frame = frame.with_condition("volumetrics", lambda now: now.is_first or now.index % 2)
    """

    def __init__(
        self,
        memory: Memory,
        info: NDArray[Any],
        time: float,
        scene: DynamicBuffers,
        meshes: MeshSet | None,
        tasks: Sequence[Task],
    ) -> None:
        self.index, self.time = int(info["index"]), time
        self.has_previous = bool(info["has_previous"])
        self.is_first, self.state = memory.is_first, memory.state
        self._memory, self._scene, self._meshes = memory, scene, meshes
        self._tasks = tasks
        self._changed: Objects | None = None
        self._changed_views: dict[str, bool] = {}

    @property
    def origin(self) -> NDArray[np.float32]:
        """The point of the world that `transforms`, `bounds` and `camera` are relative to.

        It is zero unless the camera is far from the world's own origin.
        """
        return _read_only(self._of_scene(MAIN_VIEW)["origin"][0])

    @property
    def transforms(self) -> NDArray[np.float32]:
        """The first three rows of each object's matrix. A hidden object's are zeros.

        Bones and morph weights follow the objects, as in the resource "transforms".
        """
        return _read_only(self._of_scene(POSE))

    @property
    def bounds(self) -> NDArray[np.float32]:
        """The centre and the half extent of each object's box, as objects x 2 x 3.

        A skinned or morphed mesh has no bounds, so its extent is vast.
        """
        return _read_only(self._of_scene(BOUNDS)[:, :2])

    @property
    def changed(self) -> Objects:
        """The objects that have moved or changed shape since the technique last asked, ascending.

        The first answer has them all. Any change of a bone or a morph weight counts for every
        skinned or morphed mesh.
        """
        if self._changed is None:
            count, memory = len(self._of_scene(BOUNDS)), self._memory
            assert self._meshes
            found = memory.tracker.changed(self._scene) if memory.tracker else np.arange(count)
            memory.tracker = memory.tracker or _ChangeTracker(self._meshes, self._scene)
            self._changed = _read_only(found)
        return self._changed

    def camera(self, view: View | None = None) -> NDArray[np.float32]:
        """Return the matrix `m` for which `m @ (x, y, z, 1)` is in clip space, with any jitter.

        Args:
            view: One of `frame.views(name)`. By default, the picture's.

        Example:
            clip = now.camera() @ (0, 0, 0, 1)
        """
        if view is not None:
            check_view(view)
        name = str(view._task.view) if view else MAIN_VIEW
        return _read_only(self._of_scene(name)["clip_from_relative"][0].T)

    def view_changed(self, view: View) -> bool:
        """Whether a view may draw unchanged objects differently than when the technique last asked.

        It may if its camera has changed, or anything that the kernels of its draw lists read, such
        as a selection's parameters. What another pass writes always counts as changed, and so does
        everything the first time.

        Args:
            view: One of `frame.views(name)`.

        Example:
            frame.with_view(view, when=lambda now: now.view_changed(view) | (len(now.changed) > 0))
        """
        camera, known = self.camera(view), self._memory.views
        if view.name not in self._changed_views:
            inputs, old = known.get(view.name) or (_inputs_of(view, self._tasks, self._scene), b"")
            arrays = camera, *(self._scene[name].array for name in inputs or ())
            known[view.name] = inputs, (new := b"".join(each.tobytes() for each in arrays))
            self._changed_views[view.name] = inputs is None or new != old
        return self._changed_views[view.name]

    def write(self, buffer: Buffer | str, values: ArrayLike, rows: Any = slice(None)) -> None:
        """Set elements of a buffer, as `array[rows] = values` does. Only those are uploaded.

        Args:
            buffer: One of those that `on_frame` was given as `writes`, or its name.
            values: Their new values, which stay until they are written again.
            rows: An index, a slice, or an array of indices or of flags. By default, all.

        Example:
            frame.on_frame(lambda now: now.write(moved, 1, now.changed), writes=moved)
        """
        name, own = getattr(buffer, "name", buffer), self._memory.buffers
        if not isinstance(name, str) or name not in own:
            raise ArgumentError(
                f"{brief(name)} is not among the writes= of this technique's on_frame; "
                f"those are: {listed(own)}"
            )
        target = own[name]
        try:
            if not isinstance(rows, slice):
                rows = _indices(rows, len(target.array))
            with np.errstate(all="ignore"):
                kept = np.asarray(values, target.array.dtype)
            if kept is not values and kept.dtype.kind != "V":
                check_nothing_lost(repr(name), np.asarray(values), kept, str(kept.dtype))
            target.write(rows, kept)
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise ArgumentError(f"the buffer {name!r} cannot be written so: {error}") from None

    def _of_scene(self, name: str) -> NDArray[Any]:
        if not self._meshes:
            raise ArgumentError("only a 3D scene has objects and a camera, and this frame has none")
        return self._scene[name].array


def _inputs_of(view: View, tasks: Sequence[Task], scene: DynamicBuffers) -> list[str] | None:
    """Name the dynamic buffers that a view's kernels read. None if they read another's output."""

    def is_own(task: Task) -> bool:  # The views of a pass share some buffers.
        is_step = (isinstance(task, RenderTask) and task.view) or getattr(task, "step_of", None)
        return bool(is_step) and task.name.split("/")[0] == view.pass_name.split("/")[0]

    kernels = (x for x in tasks if isinstance(x, ComputeTask) and x.step_of == view.name)
    uses = [use for each in kernels for use in each.uses()]
    resources = {use.name for use in uses if isinstance(use, Read)}
    resources |= {use.resource.name for use in uses if isinstance(use, Write)}
    if any(use.resource.name in resources for x in tasks if not is_own(x) for use in writes_of(x)):
        return None
    names = {use.dynamic for use in uses if isinstance(use, Stream | ImageStream)}
    names |= {use.source for use in uses if isinstance(use, Block) and isinstance(use.source, str)}
    names |= set(map(written_by_cpu, resources))
    return sorted((names & scene.keys()) - {POSE, BOUNDS, str(view._task.view)})


def _indices(rows: ArrayLike, count: int) -> Objects:
    given = np.atleast_1d(rows)
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    if given.ndim > 1 or (given.size and given.dtype.kind not in "iu"):
        raise IndexError("rows must be an index, a slice, indices, or a flag for each element")
    indices = given.astype(np.intp)
    if ((indices < -count) | (indices >= count)).any():
        raise IndexError(f"it has only {count:,} elements")
    return indices % count


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
