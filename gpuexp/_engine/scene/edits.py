"""Hears of edits to pygfx objects, so that nothing has to be searched for them.

pygfx has no signal that would serve. A buffer's `rev` stops at its first edit until pygfx's own
renderer has uploaded it, clearing its dirty flags would rob that renderer of the edit, and its
stores see neither a node's material nor its children. So the first scene wraps the methods that
edit, on their classes. They do what they did, and then tell the logs that watch that very object.
"""

import functools
import sys
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pygfx as gfx
from pygfx.objects._lights import LightShadow
from pygfx.utils.transform import RecursiveTransform

Span = tuple[int, int]  # the first row that was marked, and the end
Spans = dict[int, Span]  # by the id of what was edited

ALL_ROWS: Span = 0, sys.maxsize
NO_ROWS: Span = sys.maxsize, 0

_logs: tuple["weakref.ref[EditLog]", ...] = ()
_move_logs: tuple["weakref.ref[MoveLog]", ...] = ()
_adoptions = 0  # how often any transform has been given a parent


class EditLog:
    """Each watcher names the pygfx objects that it was read from, and is told of their edits."""

    def __init__(self) -> None:
        global _logs
        _wrap_pygfx()
        self._parts: dict[Hashable, tuple[Any, ...]] = {}
        self._watchers: dict[int, dict[Hashable, None]] = {}
        self._spans: Spans = {}
        _logs = (*(each for each in _logs if each()), weakref.ref(self))

    def watch(self, watcher: Hashable, parts: Iterable[Any]) -> None:
        """Replace what `watcher` watches. The parts are held, which keeps their ids their own."""
        if watcher in self._parts:
            self.forget(watcher)
        self._parts[watcher] = held = tuple(each for each in parts if each is not None)
        for key in map(id, held):
            self._watchers.setdefault(key, {})[watcher] = None

    def watch_each(self, things: dict[int, Any]) -> None:
        """Let each of these ids, which must be new, watch its own object."""
        self._parts.update(zip(things, zip(things.values()), strict=True))
        for key in things:
            self._watchers.setdefault(key, {})[key] = None

    def forget(self, watcher: Hashable) -> None:
        for key in set(map(id, self._parts.pop(watcher))):
            del self._watchers[key][watcher]
            if not self._watchers[key]:
                del self._watchers[key]

    def clear(self) -> None:
        self._parts, self._watchers, self._spans = {}, {}, {}

    def take(self) -> dict[Any, Spans]:
        """Return each watcher's edits since the last call."""
        if not self._spans:
            return {}
        spans, self._spans = self._spans, {}
        edits: dict[Any, Spans] = {}
        for key, span in spans.items():
            for watcher in self._watchers.get(key, ()):
                edits.setdefault(watcher, {})[key] = span
        return edits


class MoveLog:
    """Finds which of some world transforms have changed, at a cost that grows only with those.

    pygfx flags a transform that changes, and each one below it that has children. It only stamps
    the others, so a flag counts for the children too.

    Attributes:
        ignored: The places of those that it leaves out.
    """

    def __init__(self, worlds: Sequence[Any]) -> None:
        global _move_logs
        _wrap_pygfx()
        self.ignored: set[int] = set()
        self._worlds, self._adoptions = worlds, _adoptions
        self._parents = [id(each.parent) for each in worlds]
        self._places: dict[int, list[int]] = {}  # by a transform's id: its own, and its children's
        for place, (world, parent) in enumerate(zip(worlds, self._parents, strict=True)):
            self._places.setdefault(id(world), []).append(place)
            self._places.setdefault(parent, []).append(place)
        self._flagged: set[int] = set()
        self._moved = set(range(len(worlds)))
        _move_logs = (*(each for each in _move_logs if each()), weakref.ref(self))

    def add(self, place: int) -> None:
        """Take one as changed."""
        self._moved.add(place)

    def moved(self) -> list[int]:
        """Return the places of those that have changed since `done`, in order. At first, all."""
        if self._flagged:
            flagged = self._flagged.copy()
            self._moved.update(*filter(None, map(self._places.get, flagged)))
            self._flagged -= flagged
        if self._adoptions != (adoptions := _adoptions):
            self._follow_parents()
            self._adoptions = adoptions
        return sorted(self._moved - self.ignored) if self._moved else []

    def _follow_parents(self) -> None:
        for place in self._moved:
            if (parent := id(self._worlds[place].parent)) != (old := self._parents[place]):
                self._places.setdefault(parent, []).append(place)
                self._parents[place] = parent
                self._places[old].remove(place)
                if not self._places[old]:
                    del self._places[old]

    def done(self) -> None:
        """Say that what `moved` gave has been read."""
        self._moved = set()


def joined(spans: Iterable[Span]) -> Span:
    starts, ends = zip(NO_ROWS, *spans, strict=True)
    return min(starts), max(ends)


def _tell(thing: Any, span: Span) -> None:
    key = id(thing)
    for reference in _logs:
        if (log := reference()) and key in log._watchers:
            log._spans[key] = joined((span, log._spans.get(key, NO_ROWS)))


def _wrap(kind: type, name: str, rows: Callable[..., Span] | None = None) -> None:
    """`rows` takes the method's arguments, and says which rows they mark."""
    method = getattr(kind, name)

    @functools.wraps(method)
    def telling(self: Any, *arguments: Any, **keywords: Any) -> Any:
        result = method(self, *arguments, **keywords)
        _tell(self, rows(*arguments, **keywords) if rows else ALL_ROWS)
        return result

    setattr(kind, name, telling)


def _wrap_attributes(kind: type) -> None:
    assign: Any = kind.__setattr__

    def telling(self: Any, name: str, value: Any) -> None:
        assign(self, name, value)
        if name[:1] != "_":
            _tell(self, ALL_ROWS)

    kind.__setattr__ = telling  # type: ignore[assignment, method-assign]


def _wrap_moves() -> None:
    flag_update, parent = RecursiveTransform.flag_update, RecursiveTransform.parent

    @functools.wraps(flag_update)
    def telling(self: Any, last_modified: int | None = None) -> None:
        flag_update(self, last_modified)
        key = id(self)
        for reference in _move_logs:
            if (log := reference()) and key in log._places:
                log._flagged.add(key)

    def set_parent(self: Any, value: Any) -> None:
        global _adoptions
        parent.fset(self, value)
        _adoptions += 1

    RecursiveTransform.flag_update, RecursiveTransform.parent = telling, parent.setter(set_parent)


def _range(offset: Any = 0, size: Any = None) -> Span:
    start = int(offset or 0)
    return start, sys.maxsize if size is None else start + int(size)


def _indices(indices: Any) -> Span:
    rows = np.asarray(-1 if indices is None else indices)
    if not rows.size:
        return NO_ROWS
    is_plain = rows.dtype.kind in "iu" and rows.min() >= 0
    return (int(rows.min()), int(rows.max()) + 1) if is_plain else ALL_ROWS


@functools.cache
def _wrap_pygfx() -> None:
    _wrap_moves()
    for kind in (gfx.WorldObject, gfx.Material, gfx.Geometry, gfx.TextureMap, LightShadow):
        _wrap_attributes(kind)
    for name in ("add", "remove", "clear"):
        _wrap(gfx.WorldObject, name)
    for kind in (gfx.Buffer, gfx.Texture):
        _wrap(kind, "update_full")
    _wrap(gfx.Buffer, "update_range", _range)
    _wrap(gfx.Buffer, "update_indices", _indices)
    _wrap(gfx.Texture, "update_range", lambda offset, size: _range(offset[1], size[1]))
    _wrap(
        gfx.Texture, "update_indices", lambda indices_x, indices_y, indices_z: _indices(indices_y)
    )
    draw_range = gfx.Buffer.draw_range

    def set_draw_range(self: Any, value: Any) -> None:
        before = self._store.get("draw_range")
        draw_range.fset(self, value)
        if before is not None and before != self.draw_range:
            _tell(self, NO_ROWS)

    gfx.Buffer.draw_range = draw_range.setter(set_draw_range)
