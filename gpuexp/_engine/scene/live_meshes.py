"""The slots of meshes' live materials and live geometry."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir.live import MATERIALS, SHAPES, words_of
from ..ir.meshes import has_plain_uvs
from ..shaderlib.layouts import PHYSICAL_MATERIAL
from .changes import Changes, Part
from .edits import Spans, joined
from .materials import Look
from .pages import Pages
from .shapes import Layout, MeshGeometry, MovingBox, read_shape, read_vertices
from .textures import LiveReader


class LiveMaterial:
    """Its factors change in place. Whatever chooses a pipeline or a texture has to stay."""

    def __init__(self, changes: Changes, owner: Any, read: LiveReader[Look], row: int) -> None:
        self._changes, self._owner, self._read, self._row = changes, owner, read, row
        look = read(changes.watch_slot(self, Part.MATERIAL, owner))
        assert look
        self._fixed = _fixed(look)
        self.look = replace(look, material=replace(look.material, live_row=row))
        self.needs_plain_uvs = False  # whether the scene's shaders skip texture transforms

    def follow(self, spans: Spans) -> bool:
        if not (look := self._read(self._changes.watch_slot(self, Part.MATERIAL, self._owner))):
            return False
        record = np.frombuffer(look.material.record, np.uint32)[None]
        if _fixed(look) != self._fixed or look.material.glows > self.look.material.glows:
            return False
        if self.needs_plain_uvs and not has_plain_uvs(record[0].view(PHYSICAL_MATERIAL.dtype)):
            return False
        self._changes.dynamic_buffers[MATERIALS].update(np.array([self._row]), record)
        return True


def _fixed(look: Look) -> tuple[object, ...]:
    """A material that has stopped glowing can stay in the glow pass, where it adds nothing."""
    material = replace(look.material, uniform=b"", physical=b"", glows=False)
    return replace(look, material=material), len(look.material.physical), look.material.name


class LiveShape:
    """Its vertices change in place, within the room that `shape` has for them.

    So do its triangles, once they have been seen to change. Until then a batch can copy them.
    """

    def __init__(self, changes: Changes, owner: Any, layout: Layout, notes: list[str]) -> None:
        self._changes, self._owner, self._layout, self._notes = changes, owner, layout, notes
        geometry = self._geometry = changes.watch_slot(self, Part.GEOMETRY, owner)
        shown = self._shown = read_shape(geometry, layout, notes) or MeshGeometry.empty()
        self._room: tuple[int, ...] = len(shown.vertices), len(shown.triangles)
        if is_free := changes.live.has(Part.TRIANGLES, owner) or not len(shown.triangles):
            faces = getattr(getattr(geometry, "indices", None), "data", None)
            triangles = max(len(shown.triangles), 0 if faces is None else faces.size // 3, 1)
            self._room = changes.live.room(owner, (len(shown.vertices), triangles))
        self.shape = replace(shown, **self._padded(shown), is_live=True, has_live_indices=is_free)
        self._box: MovingBox | None = None

    @property
    def index_count(self) -> int:
        return self._shown.triangles.size

    def bind(self, pages: Pages, meshes: NDArray[np.intp]) -> None:
        """`meshes` are its rows of the mesh table."""
        self._meshes = meshes
        if len(meshes):
            self._places = pages.live_places(self.shape)

    def follow(self, spans: Spans) -> bool:
        if not len(self._meshes):  # as with no instances
            return True
        geometry = self._changes.watch_slot(self, Part.GEOMETRY, self._owner)
        is_same, self._geometry = geometry is self._geometry, geometry
        box = self._follow_rows(spans) if is_same else None
        if box is None and (box := self._follow_all()) is None:
            return False
        shapes = self._changes.dynamic_buffers[SHAPES]
        shapes.write(self._meshes, np.array((*box, self.index_count), shapes.array.dtype))
        return True

    def _follow_rows(self, spans: Spans) -> NDArray[np.float32] | None:
        """Convert only the marked vertices, if no other depends on them. Returns the new box."""
        geometry, count = self._geometry, len(self._shown.vertices)
        wider = id(geometry), id(getattr(geometry, "indices", None))
        if not self._shown.is_per_vertex or any(each in spans for each in wider):
            return None
        start, end = joined(spans.values())
        start, end = (start, min(end, count)) if start < min(end, count) else (0, count)
        part = read_vertices(geometry, self._layout, slice(start, end))
        if part is None or part.translucent != self.shape.translucent:
            return None
        dynamic, first = (
            self._changes.dynamic_buffers[self._places.vertices],
            self._places.first_vertex,
        )
        dynamic.update(slice(first + start, first + end), words_of(part.vertices))
        if self._box is None:
            own = dynamic.array[first : first + count].view(part.vertices.dtype)[:, 0]
            self._box, start, end = MovingBox(own["position"]), 0, count
        return self._box.around(count, start, end)

    def _follow_all(self) -> NDArray[np.float32] | None:
        new = read_shape(self._geometry, self._layout, self._notes) or MeshGeometry.empty()
        old, room = self.shape, self._room
        fits = len(new.vertices) <= room[0] and len(new.triangles) <= room[1]
        if not fits or not (old.has_live_indices or _equal(new.triangles, old.triangles)):
            self._changes.live.add(Part.TRIANGLES, self._owner)
            return None
        padded = self._padded(new)
        deformations = (old.skin, padded["skin"]), (old.deltas, padded["deltas"])
        blends_alike = new.translucent == old.translucent or not len(new.triangles)
        if not blends_alike or not all(_equal(*each) for each in deformations):
            return None
        dynamic_buffers, places = self._changes.dynamic_buffers, self._places
        first = places.first_vertex
        dynamic_buffers[places.vertices].update(
            slice(first, first + room[0]), words_of(padded["vertices"])
        )
        for mirrored, first in places.first_indices.items():
            if places.indices:
                indices = padded["triangles"][:, :: -1 if mirrored else 1].reshape(-1, 1)
                dynamic_buffers[places.indices].update(slice(first, first + len(indices)), indices)
        self._shown, self._box = new, None
        return new.box

    def _padded(self, shape: MeshGeometry) -> dict[str, Any]:
        """Spare vertices repeat the last, and spare triangles have no area."""
        vertices, triangles = self._room

        def filled(values: NDArray[Any]) -> NDArray[Any]:
            if len(values) == vertices:
                return values
            return values.take(np.arange(vertices), axis=0, mode="clip")

        return {
            "vertices": filled(shape.vertices),
            "triangles": np.pad(shape.triangles, ((0, triangles - len(shape.triangles)), (0, 0))),
            "skin": None if shape.skin is None else filled(shape.skin),
            "deltas": filled(shape.deltas),
        }


def _equal(first: NDArray[Any] | None, second: NDArray[Any] | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.shape == second.shape and bool((first == second).all())
