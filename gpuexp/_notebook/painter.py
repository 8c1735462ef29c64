"""Draws what a viewport shows: one arm or two, as pictures or as debug views. No widgets here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from .._engine.drivers.live import LiveRenderer, NothingPublished, flush
from .._engine.graph.frame import Frame, Technique
from .._engine.graph.wgsl import Code
from .._engine.ir.plan import Plan
from .._engine.ir.resources import Size, Target
from .._engine.ir.tasks import writes_of
from .._engine.scene.scene import Scene
from ..techniques._debug_views.atlas import atlas_layers
from ..techniques._debug_views.views import Legend
from . import pixels
from .false_color import Fitted, Scale
from .offers import Display
from .pixels import Pixels
from .textures import Contents, Texels, contents_of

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

    def is_same_frame(self, other: "DrawRequest") -> bool:
        """Whether they differ at most in what is shown of the frame."""
        return _are_same(self.techniques, other.techniques) and other == replace(
            self, techniques=other.techniques, view=other.view
        )


@dataclass(frozen=True)
class Arm:
    """Its numbers are those of the real frame, also where its pixels are a debug view's."""

    techniques: Techniques
    row: dict[str, Any]
    passes: list[dict[str, Any]]
    notes: tuple[str, ...]
    layers: tuple[Size, ...]  # of its atlases
    contents: Contents
    code: tuple[Code, ...]
    pixels: Pixels
    fitted: Fitted | None = None  # the texture that those pixels show


@dataclass(frozen=True)
class Drawn:
    request: DrawRequest
    arms: tuple[Arm, ...]  # the baseline comes first, if the mode needs it
    stale: bool  # it is an earlier frame, drawn while this request's is built
    first: bool  # its numbers include setting up
    scale: Scale | None = None  # of the texture that is shown
    texture_ms: float = 0  # to read it back and colour it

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
            return (*self.texture_key, ("", "Switch a technique on to set it against the baseline"))
        if self.request.view.texture:
            return self.texture_key
        if self.request.mode != "difference":
            view, techniques = self.request.view, self.request.techniques
            covered = view.painted_key(techniques) if self.request.mode == "split" else ()
            return (*covered, *view.legend(techniques, self.arms[-1].layers))
        if not (differing := np.count_nonzero(self._errors)):
            return (("", "The same as the baseline in every pixel"),)
        share = differing / self._errors.size
        many = f"{share:.1%} of pixels" if share >= 0.001 else f"{differing:,} of the pixels"
        return (*pixels.heat_key(), ("", f"{many} differ, by up to {self._errors.max()} of 255"))

    @cached_property
    def texture_key(self) -> Legend:
        if not (name := self.request.view.texture):
            return ()
        if not self.scale:
            return (("", f"This frame has no texture {name!r}, so its picture is shown"),)
        sides = [arm.fitted.texels for arm in self.arms if arm.fitted]
        described = " | ".join(dict.fromkeys(each.describe() for each in sides))
        key = (("", f"{name} · {described} ·"), *self.scale.legend(sides))
        if self.arms[0].fitted:
            return key
        lack = "has it in another format" if name in self.arms[0].contents.textures else "lacks it"
        return (*key, ("", f"· the baseline {lack}, and shows its picture"))

    @property
    def has_memory(self) -> bool:
        return any(arm.contents.has_memory for arm in self.arms)

    @property
    def pixel_ms(self) -> float:
        """The part of its time that fewer pixels can shorten."""
        rows = (arm.row for arm in self.arms)
        drawing = sum(row["wall_ms"] - row["sync_ms"] - row["cpu_ms"] for row in rows)
        return float(drawing + self.texture_ms)

    @cached_property
    def _errors(self) -> Pixels:
        return pixels.errors(*(arm.pixels for arm in self.arms))


@dataclass
class _Lane:
    """A renderer, and what it was last told to draw."""

    renderer: LiveRenderer
    techniques: Techniques = ()
    view: Display = _PICTURE
    _listed: tuple[Plan, Contents] | None = None

    def suits(self, techniques: Techniques, view: Display) -> bool:
        return view == self.view and _are_same(techniques, self.techniques)

    def contents(self) -> Contents:
        compiled = self.renderer._published
        assert compiled
        if not self._listed or self._listed[0] is not compiled.plan:
            self._listed = compiled.plan, contents_of(compiled.frame, compiled.plan)
        return self._listed[1]


class Painter:
    """Drafts have renderers of their own, so that starting and ending a drag rebuilds nothing."""

    def __init__(self, scene: Scene, on_published: Callable[[], object]) -> None:
        self._scene, self._on_published = scene, on_published
        self._lanes: dict[tuple[str, bool, bool], _Lane] = {}
        self._last: tuple[DrawRequest, dict[tuple[str, bool], dict[str, Any]]] | None = None

    @property
    def frame(self) -> Frame:
        """At full size, with the techniques that are on."""
        return self._lanes["chosen", False, False].renderer.frame

    def draw(self, request: DrawRequest, *, advance: bool = True) -> Drawn | None:
        """None if there is nothing fit to show until more is published.

        Without `advance`, it is another view of the last frame, if that is the one asked for.
        """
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
        last, self._last = self._last, None
        done = last[1] if last and not advance and last[0].is_same_frame(request) else {}
        rows = {key: done.get(key) or _row_of(r, request.time) for key, r in renderers.items()}
        real = {key: row for key, row in rows.items() if not key[1]}
        if not any(renderers[key].building for key in real):
            self._last = request, real
        if not all(rows.values()):
            return None
        lanes = {side: self._lanes[side, False, request.draft] for side in sides}
        began, texels = perf_counter(), _texels(lanes, request.view)
        view, scale = request.view, None
        if texels:
            scale = Scale.fitting(list(texels.values()), view.channel, view.range)
        arms = []
        for side, lane in lanes.items():
            own, fitted = lane.renderer, None
            if scale and side in texels:
                fitted = Fitted.into(own.frame.picture_size, texels[side], scale)
            image = fitted.pixels if fitted else renderers.get((side, True), own).image()
            facts = rows[side, False], own.passes, own.frame.notes, _layers(own), lane.contents()
            arms.append(Arm(sides[side], *facts, own.frame.code, image, fitted))
        if arms[0].pixels.shape != arms[-1].pixels.shape:
            return None
        return Drawn(
            request,
            (arms[0], arms[-1]) if request.mode != "single" else (arms[0],),
            stale=any(each.building for each in renderers.values()),
            first=any(renderers[key].rebuilt for key in real),
            scale=scale,
            texture_ms=1000 * (perf_counter() - began) if scale else 0,
        )

    def draw_and_wait(self, request: DrawRequest) -> Drawn:
        """A steady frame of this very request."""
        while not (drawn := self.draw(request)) or drawn.stale:
            flush().result()
        return (self.draw(request) if drawn.first else None) or drawn

    def must_build(self, request: DrawRequest) -> bool:
        """Whether drawing it takes a new renderer or new targets, which can be slow."""
        lane = self._lanes.get(("chosen", False, request.draft))
        return not lane or lane.renderer.size != request.size

    def reapply(self) -> None:
        """Apply the techniques again at the next draw: what their `apply` reads may have changed.

        A frame that comes out the same keeps its plan and its memory.
        """
        self._last = None
        for lane in self._lanes.values():
            lane.renderer.techniques = lane.renderer.techniques

    def release(self) -> None:
        """Free all GPU memory. The next draw starts afresh."""
        self._last = None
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


def _are_same(first: Techniques, second: Techniques) -> bool:
    return list(map(id, first)) == list(map(id, second))


def _texels(lanes: dict[str, _Lane], view: Display) -> dict[str, Texels]:
    """Read back after the draw, so that the frame and its times are as they would be unseen."""
    found = {
        side: Texels.read(lane.renderer, entry, view.layer, view.mip)
        for side, lane in lanes.items()
        if (entry := lane.contents().textures.get(view.texture or ""))
    }
    chosen = found.get("chosen")
    return {side: each for side, each in found.items() if chosen and each.kind == chosen.kind}


def _row_of(renderer: LiveRenderer, time: float) -> dict[str, Any]:
    try:
        return renderer.draw(time)
    except NothingPublished:
        return {}


def _layers(renderer: LiveRenderer) -> tuple[Size, ...]:
    written = (writes_of(task)[0].resource for task in atlas_layers(renderer.frame))
    return tuple(each.size for each in written if isinstance(each, Target))
