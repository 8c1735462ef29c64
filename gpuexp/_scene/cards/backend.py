"""The backend of one card tree: it owns the resource cache, and publishes display lists."""

from ..._errors import LimitError
from ..._model.feed import Feed
from ..._model.resources import Size
from .card import Card, Edits
from .display_list import DisplayList
from .flatten import Flattener
from .placement import Placement
from .resource_cache import ResourceCache

_KEPT_VIEWS = 4


class _View:
    """The tree at one size and pixel ratio."""

    def __init__(self, root: Card, size: Size, ratio: float, overlay: bool) -> None:
        self._root, self._size, self._ratio, self._overlay = root, size, ratio, overlay
        self._edits = Edits()
        self._placement: Placement | None = None
        self.resources = ResourceCache()

    def read(self, time: float) -> tuple[DisplayList, dict[str, Feed]]:
        edits = dict(self._edits)
        self._edits.clear()
        # After an error nothing half done is kept, and the next read starts afresh.
        placement, self._placement = self._placement, None
        placement = placement and self._follow(placement, edits)
        if not placement:
            # What filled the texture cache may be long unused, so only what is drawn goes back.
            self.resources = ResourceCache()
            placement = self._build()
            self.resources.textures.make_room()
        self._placement = placement
        return placement.publish(time)

    def _follow(self, placement: Placement, edits: dict[Card, int]) -> Placement | None:
        """The placement after the edits, or None if they fill the texture cache."""
        side = self.resources.textures.side
        try:
            if edits and not placement.follow(edits):
                placement = self._build()
        except LimitError:
            return None
        return placement if self.resources.textures.side == side else None

    def _build(self) -> Placement:
        # A new display list for an overlay means planning the 3D passes again too. So an overlay
        # is not culled, and its labels get more room.
        flat = Flattener(self._root, self._edits, spare_glyphs=32 if self._overlay else 8)
        return Placement(flat, self.resources, self._size, self._ratio, cull=not self._overlay)


class CardBackend:
    """Renderers of several sizes draw one scene in turn, so each size keeps its own view."""

    def __init__(self, root: Card, *, overlay: bool) -> None:
        self.root, self.overlay = root, overlay
        self._views: dict[tuple[Size, float], _View] = {}

    @property
    def notes(self) -> list[str]:
        missing = sorted({each for view in self._views.values() for each in view.resources.missing})
        listed = ", ".join(f"U+{ord(each):04X}" for each in missing[:8])
        return [f"no installed font has {listed}, so a box is drawn instead"] if missing else []

    def read(self, time: float, size: Size, ratio: float) -> tuple[DisplayList, dict[str, Feed]]:
        view = self._views.pop((size, ratio), None) or _View(self.root, size, ratio, self.overlay)
        self._views[size, ratio] = view
        if len(self._views) > _KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        return view.read(time)
