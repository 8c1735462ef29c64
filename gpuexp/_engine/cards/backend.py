"""The backend of one card tree: it owns the resource cache, and publishes display lists."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Protocol

from ..._errors import LimitError
from ..ir.dynamic_buffers import DynamicBuffer
from ..ir.resources import Size
from .card import Card, Edits
from .display_list import DisplayList
from .flatten import Flattener, TreeSnapshot
from .placement import Placement
from .resource_cache import ResourceCache

_KEPT_VIEWS = 4
_QUICK_CARDS = 256  # with their resources cached, these are built sooner than they are handed over

Reading = tuple[DisplayList, dict[str, DynamicBuffer]]


class Worker(Protocol):
    """Another thread to build scenes on, for a reader that would sooner be behind than wait."""

    def start(self, job: Callable[[], Placement]) -> Future[Placement]: ...

    def behind(self, job: Future[Placement]) -> None:
        """This read is out of date. Another is due once `job` is done."""


class StillBuilding(Exception):
    """The worker has yet to build the tree at this size, so there is nothing to read."""


class _View:
    """The tree at one size and pixel ratio."""

    def __init__(self, root: Card, size: Size, ratio: float, overlay: bool) -> None:
        self._root, self._size, self._ratio, self._overlay = root, size, ratio, overlay
        self._edits = Edits()
        self._job: Future[Placement] | None = None
        self.placement: Placement | None = None

    def read(self, time: float, worker: Worker | None) -> Reading:
        earlier = self._job
        try:
            self._collect(wait=not worker)
            behind = self._job
            if not behind and not self._follow():
                if worker and earlier and self.placement:
                    # It gets its turn first, or a tree that never rests would never be shown.
                    behind = earlier
                else:
                    self._rebuild(worker)
                    behind = self._job
            reading = self.placement and self.placement.publish(time)
        except BaseException:
            # Nothing half done is kept, and the next read starts afresh.
            self.placement = self._job = None
            raise
        if worker and behind:
            worker.behind(behind)
        if not reading:
            raise StillBuilding
        return reading

    def _collect(self, *, wait: bool) -> None:
        if self._job and (wait or self._job.done()):
            job, self._job, self.placement = self._job, None, None
            with suppress(CancelledError):
                self.placement = job.result()

    def _follow(self) -> bool:
        """Whether the placement could take the edits."""
        placement, edits = self.placement, self._edits
        if placement and edits:
            if not self._keeping_cache(lambda: placement if placement.follow(edits) else None):
                return False
            edits.clear()
        return bool(placement)

    def _rebuild(self, worker: Worker | None) -> None:
        tree, old = TreeSnapshot(self._root, self._edits), self.placement
        if old and (not worker or tree.cards <= _QUICK_CARDS):
            self.placement = self._keeping_cache(lambda: self._build(tree, old.resources))
            if self.placement:
                return
        if worker:
            self._job = worker.start(lambda: self._build(tree))
            self._collect(wait=False)
        else:
            self.placement = self._build(tree)

    def _keeping_cache(self, work: Callable[[], Placement | None]) -> Placement | None:
        """If `work` fills the texture cache, drop it: most of it may be long unused."""
        assert self.placement
        textures = self.placement.resources.textures
        side = textures.side
        with suppress(LimitError):
            placement = work()
            if textures.side == side:
                return placement
        self.placement = None
        return None

    def _build(self, tree: TreeSnapshot, cached: ResourceCache | None = None) -> Placement:
        # A new display list for an overlay means planning the 3D passes again too. So an overlay
        # is not culled, and its labels get more room.
        flat = Flattener(tree.root, spare_glyphs=32 if self._overlay else 8)
        resources = cached or ResourceCache()
        placement = Placement(flat, resources, self._size, self._ratio, cull=not self._overlay)
        if not cached:
            resources.textures.make_room()
        return placement


class CardBackend:
    """Renderers of several sizes draw one scene in turn, so each size keeps its own view."""

    def __init__(self, root: Card, *, overlay: bool) -> None:
        self.root, self.overlay = root, overlay
        self._views: dict[tuple[Size, float], _View] = {}

    @property
    def notes(self) -> list[str]:
        placements = (view.placement for view in self._views.values() if view.placement)
        missing = sorted({each for one in placements for each in one.resources.missing})
        listed = ", ".join(f"U+{ord(each):04X}" for each in missing[:8])
        return [f"no installed font has {listed}, so a box is drawn instead"] if missing else []

    def read(self, time: float, size: Size, ratio: float, worker: Worker | None = None) -> Reading:
        view = self._views.pop((size, ratio), None) or _View(self.root, size, ratio, self.overlay)
        self._views[size, ratio] = view
        if len(self._views) > _KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        return view.read(time, worker)
