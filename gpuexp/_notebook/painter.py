"""Draws what a viewport shows: one arm or two, as pictures or as debug views. No widgets here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._runtime.live import LiveRenderer, NothingPublished, flush
from .._scene.scene import Scene
from ..graph._frame import Technique
from ..graph._resources import Size, Target
from ..graph._tasks import writes_of
from ..techniques._atlas_view import atlas_layers
from ..techniques._debug_views import Legend
from . import pixels
from .offers import Display
from .pixels import Pixels

MODES = ("single", "split", "difference")

_PICTURE = Display()

Techniques = tuple[Technique, ...]


@dataclass(frozen=True)
class DrawRequest:
    """What to draw. A `draft` is a smaller picture, for while the user moves something."""

    techniques: Techniques
    view: Display
    mode: str
    size: Size
    pixel_ratio: float
    time: float
    draft: bool = False


@dataclass(frozen=True)
class Arm:
    """Its numbers are those of the real frame, also where its pixels are a debug view's."""

    techniques: Techniques
    row: dict[str, Any]
    passes: list[dict[str, Any]]
    notes: tuple[str, ...]
    layers: tuple[Size, ...]  # of its atlases
    pixels: Pixels


@dataclass(frozen=True)
class Drawn:
    request: DrawRequest
    arms: tuple[Arm, ...]  # the baseline comes first, if the mode needs it
    stale: bool  # it is an earlier frame, drawn while this request's is built
    first: bool  # its numbers include setting up

    def picture(self, divider: float, logical_width: float) -> Pixels:
        if self.request.mode == "split":
            left, right = (arm.pixels for arm in self.arms)
            return pixels.split(left, right, divider, right.shape[1] / logical_width)
        if self.request.mode == "difference":
            return pixels.heat_map(self._errors)
        return self.arms[-1].pixels

    @cached_property
    def legend(self) -> Legend:
        if self.request.mode != "single" and not self.request.techniques:
            return (("", "Switch a technique on to set it against the baseline"),)
        if self.request.mode != "difference":
            view, techniques = self.request.view, self.request.techniques
            covered = view.painted_key(techniques) if self.request.mode == "split" else ()
            return (*covered, *view.legend(techniques, self.arms[-1].layers))
        if not (differing := np.count_nonzero(self._errors)):
            return (("", "The same as the baseline in every pixel"),)
        share = differing / self._errors.size
        many = f"{share:.1%} of pixels" if share >= 0.001 else f"{differing:,} of the pixels"
        return (*pixels.heat_key(), ("", f"{many} differ, by up to {self._errors.max()} of 255"))

    @property
    def pixel_ms(self) -> float:
        """The part of its time that fewer pixels can shorten."""
        rows = (arm.row for arm in self.arms)
        return float(sum(row["wall_ms"] - row["sync_ms"] - row["cpu_ms"] for row in rows))

    @cached_property
    def _errors(self) -> Pixels:
        return pixels.errors(*(arm.pixels for arm in self.arms))


@dataclass
class _Lane:
    """A renderer, and what it was last told to draw."""

    renderer: LiveRenderer
    techniques: Techniques = ()
    view: Display = _PICTURE

    def suits(self, techniques: Techniques, view: Display) -> bool:
        return view == self.view and list(map(id, techniques)) == list(map(id, self.techniques))


class Painter:
    """Drafts have renderers of their own, so that starting and ending a drag rebuilds nothing."""

    def __init__(self, scene: Scene, on_published: Callable[[], object]) -> None:
        self._scene, self._on_published = scene, on_published
        self._lanes: dict[tuple[str, bool, bool], _Lane] = {}

    def draw(self, request: DrawRequest) -> Drawn | None:
        """None if there is nothing fit to show until more is published."""
        sides: dict[str, Techniques] = {"chosen": request.techniques}
        if request.mode != "single" and request.techniques:
            sides = {"baseline": (), **sides}
        wanted = {(side, False): (techniques, _PICTURE) for side, techniques in sides.items()}
        wanted |= {
            (side, True): (techniques, request.view)
            for side, techniques in sides.items()
            if request.view.drawn_by(techniques)
        }
        for (side, debug, draft), lane in list(self._lanes.items()):
            wish = wanted.get((side, debug))
            if not wish or (draft and not request.draft and not lane.suits(*wish)):
                self._lanes.pop((side, debug, draft)).renderer.close()

        renderers = {key: self._aim(key, *wish, request) for key, wish in wanted.items()}
        rows = {key: _row_of(renderer, request.time) for key, renderer in renderers.items()}
        if not all(rows.values()):
            return None
        arms = []
        for side, techniques in sides.items():
            real = renderers[side, False]
            row, image = rows[side, False], renderers.get((side, True), real).image()
            arms.append(Arm(techniques, row, real.passes, real.frame.notes, _layers(real), image))
        if arms[0].pixels.shape != arms[-1].pixels.shape:
            return None
        return Drawn(
            request,
            (arms[0], arms[-1]) if request.mode != "single" else (arms[0],),
            stale=any(each.building for each in renderers.values()),
            first=any(each.rebuilt for each in renderers.values()),
        )

    def draw_and_wait(self, request: DrawRequest) -> Drawn:
        """A steady frame of this very request."""
        while not (drawn := self.draw(request)) or drawn.stale:
            flush().result()
        return (self.draw(request) if drawn.first else None) or drawn

    def release(self) -> None:
        """Free all GPU memory. The next draw starts afresh."""
        while self._lanes:
            self._lanes.popitem()[1].renderer.close()

    def _aim(
        self, key: tuple[str, bool], techniques: Techniques, view: Display, request: DrawRequest
    ) -> LiveRenderer:
        if not (lane := self._lanes.get((*key, request.draft))):
            renderer = LiveRenderer(self._scene, self._on_published)
            lane = self._lanes[*key, request.draft] = _Lane(renderer)
        if not lane.suits(techniques, view):
            lane.renderer.techniques = view.drawn_by(techniques) or techniques
            lane.techniques, lane.view = techniques, view
        lane.renderer.size, lane.renderer.pixel_ratio = request.size, request.pixel_ratio
        return lane.renderer


def _row_of(renderer: LiveRenderer, time: float) -> dict[str, Any]:
    try:
        return renderer.draw(time)
    except NothingPublished:
        return {}


def _layers(renderer: LiveRenderer) -> tuple[Size, ...]:
    written = (writes_of(task)[0].resource for task in atlas_layers(renderer.frame))
    return tuple(each.size for each in written if isinstance(each, Target))
