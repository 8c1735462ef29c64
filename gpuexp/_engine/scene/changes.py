"""Which parts of a scene are live, and how one reading of the scene follows their edits.

Static parts are merged with their equals, shared between scenes and uploaded once. So the first
edit of a material, a geometry or a texture makes it live: the scene is read again, and from then on
it has a slot of its own in a dynamic buffer, which later edits are written to.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..ir.dynamic_buffers import DynamicBuffer
from .edits import EditLog, Spans


class Part(Enum):
    MATERIAL = auto()
    GEOMETRY = auto()
    TRIANGLES = auto()  # of a live geometry, if more than its vertices change
    TEXTURE = auto()
    VISIBILITY = auto()
    INSTANCES = auto()  # the draw range of a buffer of them


# These cost next to nothing to keep live, so a scene that keeps editing new ones has all live.
_READINGS_UNTIL_ALL = {Part.MATERIAL: 3, Part.VISIBILITY: 2}


class LiveParts:
    """What has been seen to change since the scene's last `update()`.

    A node is listed under MATERIAL or GEOMETRY if it has been given another one.
    """

    def __init__(self) -> None:
        self._things: dict[tuple[Part, int], Any] = {}
        self._met: dict[tuple[Part, int], Any] = {}
        self._rooms: dict[int, tuple[int, ...]] = {}
        self._new: set[Part] = set()
        self._readings: Counter[Part] = Counter()

    def add(self, part: Part, thing: Any, *, needs_reading: bool = True) -> None:
        self._things[part, id(thing)] = thing
        if needs_reading:
            self._new.add(part)

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been seen to change."""
        return not (self._things or self._readings)

    def has(self, part: Part, thing: Any) -> bool:
        if not (self._things or self._readings):
            return False
        if is_listed := (part, id(thing)) in self._things:
            self._met[part, id(thing)] = thing
        is_node = part is Part.MATERIAL and isinstance(thing, gfx.WorldObject)
        is_all = self._readings[part] >= _READINGS_UNTIL_ALL.get(part, np.inf)
        return is_listed or (is_all and not is_node)

    def room(self, owner: Any, needed: tuple[int, ...]) -> tuple[int, ...]:
        """The sizes of a live geometry's buffers. They double if it outgrows them."""
        old = self._rooms.get(id(owner), needed)
        sizes = zip(needed, old, strict=False)
        room = tuple(have if have >= need else max(need, 2 * have) for need, have in sizes)
        self._rooms[id(owner)] = room = room + needed[len(room) :]
        return room

    def begin_reading(self) -> None:
        self._readings.update(self._new)
        self._new, self._met = set(), {}

    def end_reading(self) -> None:
        """Let go of what has left the scene."""
        self._things, kept = self._met, {key for _, key in self._met}
        self._rooms = {key: room for key, room in self._rooms.items() if key in kept}


class Slot(Hashable, Protocol):
    def follow(self, spans: Spans) -> bool:
        """Write the edits to the dynamic buffers. False if the scene must be read again."""


class Static(NamedTuple):
    """The watcher of a part that is not live. `key` is its id."""

    part: Part
    key: int


class Changes:
    """The edits, the slots and their dynamic buffers, of one reading."""

    def __init__(self, live: LiveParts) -> None:
        self.live, self.log = live, EditLog()
        self.dynamic_buffers: dict[str, DynamicBuffer] = {}
        self.cutouts: dict[Slot, NDArray[np.intp]] = {}  # the meshes whose outline a slot decides
        self.instance_rooms: dict[int, int] = {}  # by the id of a buffer whose range is live
        self.watched: dict[int, int] = {}  # the id of what each slot follows, by the slot's
        self._statics: dict[Static, Any] = {}
        self._node_slots: dict[tuple[Part, int], dict[Slot, None]] = {}

    def owner(self, part: Part, node: Any) -> Any:
        """What has the slot for a node's material or geometry: it, the node, or nothing."""
        thing = part_of(part, node)
        if self.live.has(part, node):
            return node
        return thing if thing is not None and self.live.has(part, thing) else None

    def watch_static(self, part: Part, thing: Any) -> None:
        if thing is not None and (watcher := Static(part, id(thing))) not in self._statics:
            self._statics[watcher] = thing
            self.log.watch(watcher, sources_of(part, thing))

    def watch_slot(self, slot: Slot, part: Part, owner: Any) -> Any:
        """Watch what the owner has at present, and return that."""
        thing = part_of(part, owner)
        self.log.watch(slot, sources_of(part, thing))
        self.watched[id(slot)] = id(thing)
        if thing is not owner:
            self._node_slots.setdefault((part, id(owner)), {})[slot] = None
        return thing

    def make_live(self, watcher: Static, spans: Spans) -> None:
        self.live.add(watcher.part, thing := self._statics[watcher])
        if watcher.part is Part.GEOMETRY and id(getattr(thing, "indices", None)) in spans:
            self.live.add(Part.TRIANGLES, thing)

    def slots_of(self, part: Part, node: Any) -> list[Slot]:
        return list(self._node_slots.get((part, id(node)), ()))

    def close(self) -> None:
        """Break the cycles with its slots, so that their arrays are freed at once."""
        self.log.clear()
        self._node_slots, self.cutouts = {}, {}

    def add_dynamic_buffer(self, kind: str, array: NDArray[Any]) -> str:
        name = f"{kind}.{len(self.dynamic_buffers)}"
        self.dynamic_buffers[name] = DynamicBuffer(array)
        return name


def part_of(part: Part, owner: Any) -> Any:
    if not isinstance(owner, gfx.WorldObject):
        return owner
    return owner.material if part is Part.MATERIAL else owner.geometry


def sources_of(part: Part, thing: Any) -> Iterable[Any]:
    """List the pygfx objects whose edits change a material, a geometry or a texture."""
    if thing is None:
        return ()
    if part is Part.GEOMETRY:
        return thing, *(each for each in dict.values(thing) if isinstance(each, gfx.Buffer))
    if part is Part.TEXTURE:
        return (thing,)
    owners = thing, *texture_maps(thing)
    return *owners, *(each.uniform_buffer for each in owners)


def texture_maps(material: Any) -> list[Any]:
    values = *dict.values(material._store), *vars(material).values()
    return [each for each in values if isinstance(each, gfx.TextureMap)]


def textures_named_by(material: Any) -> tuple[Any, ...]:
    """All that it names, whether or not they are drawn. Textures compare by identity."""
    return *(each.texture for each in texture_maps(material)), getattr(material, "sprite", None)
