"""Works out what the logged edits mean for one reading of a graph."""

import weakref
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import pygfx as gfx

from .changes import Changes, Part, Slot, Static, part_of, sources_of, textures_named_by
from .edits import Spans
from .graph import SceneGraph, stored_attributes

_INSTANCED = gfx.InstancedMesh, gfx.InstancedLine
_DRAWN = gfx.Mesh, gfx.Points, gfx.Line


class _State(NamedTuple):
    """What a node was when it was last seen."""

    visible: bool
    children: tuple[Any, ...]
    material: Any
    geometry: Any
    instances: tuple[int, int]  # their draw range
    fixed: tuple[object, ...]  # what only another reading can change


@dataclass
class Edited:
    """The slots have written their edits already. The rest is for the world to take up."""

    slots: list[Slot] = field(default_factory=list)
    toggled: list[Any] = field(default_factory=list)  # nodes that have appeared or disappeared
    lights: list[tuple[Any, Spans]] = field(default_factory=list)
    background: bool = False


class Follower:
    """Its cost grows with the edits, and not with the graph."""

    def __init__(self, root: Any, graph: SceneGraph, changes: Changes) -> None:
        self._root, self._changes = root, changes
        self._unread, self.hidden = graph.unread, graph.hidden
        # What the last edits took to read, by the id of their geometry, material or texture.
        self.seconds: dict[int, float] = {}
        self._nodes = {id(node): node for node in graph.nodes}
        self._states: dict[int, _State] = {}
        plain = {key: node for key, node in self._nodes.items() if type(node) is gfx.Mesh}
        changes.log.watch_each(plain)
        for key, node in self._nodes.items():
            self._states[key] = _state_of(node) if key in plain else self._watch(node)
        weakref.finalize(self, changes.close)

    def follow(self) -> Edited | None:
        """Take the edits since the last call. None if the scene must be read again for them."""
        changes, edited, fits = self._changes, Edited(), True
        slots: dict[Slot, Spans] = {}
        switched, self.seconds = [], {}
        for watcher, spans in changes.log.take().items():
            if isinstance(watcher, Static):
                changes.make_live(watcher, spans)
                fits = False
            elif isinstance(watcher, int):
                if (node := self._nodes.get(watcher)) is not None:
                    switched += [node] * (node.visible != self._states[watcher].visible)
                    fits &= self._follow_node(node, spans, edited, slots)
            else:
                slots[watcher] = spans
        for node in switched:
            fits &= self._follow_visibility(node, edited)
        if not fits:
            return None
        for slot, spans in slots.items():
            began = perf_counter()
            fits &= slot.follow(spans)
            thing = changes.watched[id(slot)]
            self.seconds[thing] = self.seconds.get(thing, 0) + perf_counter() - began
        edited.slots = list(slots)
        return edited if fits else None

    def detached(self) -> list[Any]:
        """The nodes that have left the graph since it was read."""
        present = set(map(id, self._root.iter()))
        return [node for key, node in self._nodes.items() if key not in present]

    def _watch(self, node: Any) -> _State:
        parts = [node]
        if isinstance(node, gfx.Light):
            parts += node.shadow, node.shadow and node.shadow.camera
            parts += sources_of(Part.GEOMETRY, node.geometry)
        elif isinstance(node, gfx.Background):
            parts += sources_of(Part.MATERIAL, node.material)
        elif isinstance(node, _INSTANCED):
            parts.append(node.instance_buffer)
        elif isinstance(node, gfx.Scene):
            parts.append(node.environment)
        self._changes.log.watch(id(node), parts)
        self._nodes[id(node)] = node
        state = self._states[id(node)] = _state_of(node)
        return state

    def _follow_node(
        self, node: Any, spans: Spans, edited: Edited, slots: dict[Slot, Spans]
    ) -> bool:
        old, new = self._states[id(node)], self._watch(node)
        if id(node) in self._unread:
            return True
        fits = old.fixed == new.fixed and self._follow_children(old.children, new.children)
        if old.instances != new.instances:
            self._changes.live.add(Part.INSTANCES, buffer := node.instance_buffer)
            fits &= sum(new.instances) <= self._changes.instance_rooms.get(id(buffer), -1)
        if isinstance(node, gfx.Light):
            edited.lights.append((node, spans))
        elif isinstance(node, gfx.Background):
            edited.background = True
        else:
            is_new = old.material is not new.material, old.geometry is not new.geometry
            for part, is_replaced in zip((Part.MATERIAL, Part.GEOMETRY), is_new, strict=True):
                if is_replaced:
                    own = self._changes.slots_of(part, node)
                    slots.update({slot: slots.get(slot, {}) for slot in own})
                    if not own:
                        self._changes.live.add(part, node)
                    fits &= bool(own) and part_of(part, node) is not None
        return fits

    def _follow_children(self, old: tuple[Any, ...], new: tuple[Any, ...]) -> bool:
        """Nodes that draw nothing, such as a viewport's camera, can come and go."""
        if old == new:
            return True
        moved = set(old) ^ set(new)
        if any(_draws(each) for child in moved for each in child.iter()):
            return False
        for node in (each for child in moved.intersection(new) for each in child.iter()):
            self._watch(node)
        for key in (id(each) for child in moved.intersection(old) for each in child.iter()):
            if key in self._nodes and not self._is_in_graph(self._nodes[key]):
                del self._nodes[key], self._states[key]
                self._changes.log.forget(key)
                self._unread.discard(key)
                self.hidden.discard(key)
        return [x for x in old if x not in moved] == [x for x in new if x not in moved]

    def _is_in_graph(self, node: Any) -> bool:
        while node is not None and node is not self._root:
            node = node.parent
        return node is not None

    def _follow_visibility(self, top: Any, edited: Edited) -> bool:
        self._changes.live.add(Part.VISIBILITY, top, needs_reading=False)
        is_shown, node = True, top
        while node is not self._root and (node := node.parent) is not None:
            is_shown &= node.visible
        fits, pending = True, [(top, is_shown)]
        while pending:
            node, is_shown = pending.pop()
            is_shown &= node.visible
            if id(node) in self._unread:
                if is_shown:
                    self._changes.live.add(Part.VISIBILITY, node)
                    fits = False
                continue
            if is_shown == (id(node) in self.hidden):
                self.hidden ^= {id(node)}
                edited.toggled.append(node)
                fits &= not isinstance(node, gfx.Background)
            pending += [(child, is_shown) for child in node.children]
        return fits


def _draws(node: Any) -> bool:
    return node.material is not None or isinstance(node, gfx.Light)


def _state_of(node: Any) -> _State:
    visible, geometry, order, receives_shadow, transform = stored_attributes(node)
    material, instances = node.material, (0, 0)
    fixed: tuple[object, ...] = node.name, order, type(material)
    if isinstance(node, _DRAWN):
        is_morphed = getattr(node, "_morph_target_influences", None) is not None
        fixed += node.cast_shadow, receives_shadow, transform, is_morphed
    if type(node) is gfx.Mesh:
        pass  # Most nodes are, and the tests below would take as long as the rest.
    elif isinstance(node, _INSTANCED):
        instances = node.instance_buffer.draw_range
    elif isinstance(node, gfx.SkinnedMesh):
        fixed += getattr(node, "skeleton", None), node.bind_mode, node.bind_matrix.tobytes()
    elif isinstance(node, gfx.Scene):
        fixed += (node.environment and node.environment.texture,)
    elif isinstance(node, gfx.Background) and material:
        fixed += textures_named_by(material)
    return _State(visible, node.children, material, geometry, instances, fixed)
