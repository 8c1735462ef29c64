"""`Scene`: the user's objects, and what the renderer reads from them."""

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError, check_number
from ..cards.backend import CardBackend, Worker
from ..cards.card import Card
from ..cards.display_list import DisplayList
from ..graph.buffer import Buffer
from ..graph.frame import Technique
from ..graph.sampling import FRAMES_A_SECOND
from ..graph.texture import Texture
from ..ir.dynamic_buffers import CLOCK, DynamicBuffer
from ..ir.resources import Size
from .changes import LiveParts
from .collector import collector_paused
from .options import Effects, Fog, check_effects
from .views import Viewpoint, camera_view, framing_camera
from .world import Snapshot, World

MOTION_INTERVAL = 1 / FRAMES_A_SECOND
_USUAL_DURATION = 10.0
_options_of = attrgetter(*(each.name for each in fields(Effects) if each.name != "mirror"))


@dataclass(frozen=True)
class Structure:
    """All that a frame is built from. While it stays equal, only the dynamic buffers change."""

    size: Size
    pixel_ratio: float
    world: Snapshot | None
    mirrored_camera: bool
    cards: DisplayList | None
    arrays: tuple[Buffer | Texture, ...] = ()
    passes: Technique | None = None  # adds those that make "color", for a scene of shaders alone


class Scene:
    """What to draw: a pygfx scene graph with its camera, or a tree of cards.

    Each argument is also an attribute, as are `duration` and `name`, which results record. Every
    draw shows the edits made so far. As in pygfx, a write to the `data` of a buffer or a texture
    counts once `update_range` or `update_full` has marked it.

    Args:
        root: A pygfx object, or a `Card`.
        camera: A pygfx camera, perspective or orthographic. By default one frames the scene.
        animate: A function that poses the scene for a time in seconds. It may change anything, but
            must depend on that time alone, which can be negative.
        fog: A `Fog`, or its density.
        bloom: The strength of the glow around emissive materials.
        motion_blur: The share of 1/60 s for which the shutter is open.
        probe: The position of a reflection probe, which is captured in every frame. Given a pygfx
            object instead, the probe moves with that object and does not see it.
        overlay: A `Card` to draw on top.
        shadow_size: The side of each shadow map, in texels.
        cascades: The number of shadow maps for each directional light, up to 6. With more than one,
            they follow the camera.
        shadow_distance: How far ahead of the camera cascades reach. Shadows fade out through the
            last fifth. By default the last cascade covers all casters.
        environment: An equirectangular panorama, as sky and as light, with +y at its top and -z in
            its middle. It is an .hdr or .exr file, which needs the extra `panoramas`, or an array
            of height x width x 3 floats in linear light.
        tone_mapping: "neutral" for Khronos PBR Neutral, or "agx". By default light clips at white.
        exposure: A factor for all light, including backgrounds and unlit materials.

    Example:
        ball = gfx.Mesh(gfx.sphere_geometry(), gfx.MeshStandardMaterial(color="#c63"))
        scene = gx.Scene(gfx.Scene().add(ball, gfx.DirectionalLight()), tone_mapping="agx")
    """

    def __init__(
        self,
        root: Any,
        camera: Any = None,
        *,
        animate: Callable[[float], object] | None = None,
        fog: Fog | float | None = None,
        bloom: float = 0.0,
        motion_blur: float = 0.0,
        probe: Any = None,
        overlay: Card | None = None,
        shadow_size: int = 1024,
        cascades: int = 1,
        shadow_distance: float | None = None,
        environment: str | os.PathLike[str] | NDArray[Any] | None = None,
        tone_mapping: str | None = None,
        exposure: float = 1.0,
    ) -> None:
        self.root, self.camera, self.animate, self.overlay = root, camera, animate, overlay
        self.fog, self.bloom, self.motion_blur = fog, bloom, motion_blur
        self.probe, self.shadow_size = probe, shadow_size
        self.cascades, self.shadow_distance = cascades, shadow_distance
        self.environment, self.tone_mapping, self.exposure = environment, tone_mapping, exposure
        self.name = "scene"
        self._duration: float | None = None
        self._world: World | None = None
        self._cards: CardBackend | None = None
        self._clock = DynamicBuffer(np.zeros((1, 4), np.float32))
        self._lasting_notes: list[str] = []
        self._warned: set[str] = set()
        self._reshapes = 0  # how often a draw has found that the frame must be built again
        self.update()

    @property
    def duration(self) -> float:
        """The seconds of animation. Until it is set, 10 with an `animate` and 0 without."""
        if self._duration is None:
            return _USUAL_DURATION if self.animate else 0.0
        return self._duration

    @duration.setter
    def duration(self, seconds: float) -> None:
        self._duration = check_number("duration", seconds, 0)

    @property
    def notes(self) -> list[str]:
        """Whatever is approximated or left out."""
        found = (note for part in (self._world, self._cards) if part for note in part.notes)
        return list(dict.fromkeys([*self._lasting_notes, *found]))

    @property
    def _is_still(self) -> bool:
        """Whether `animate` has left every mesh alone since the scene was last read whole."""
        return not (self.animate and self._world and self._world.has_moved)

    def _add_notes(self, notes: Iterable[str]) -> None:
        """Record what was lost before the scene was made, as in reading a file."""
        self._lasting_notes += notes
        self._warn()

    def update(self) -> None:
        """Read the whole scene again, including writes to its arrays that were not marked.

        `render`, `compare` and `explore` call this when they start. After `scene.camera = None`, it
        makes a camera that frames the scene.

        Example:
            mesh.geometry.positions.data[:, 1] *= 2
            scene.update()
        """
        self._read_again(LiveParts())

    def _read_again(self, live: LiveParts) -> None:
        if not isinstance(self.root, gfx.WorldObject | Card):
            raise ArgumentError(f"root must be a pygfx object or a gpuexp.Card; got {self.root!r}")
        if not isinstance(self.camera, gfx.Camera | None):
            raise ArgumentError(f"camera must be a pygfx camera or None; got {self.camera!r}")
        self._check_animate()
        effects = check_effects(self)
        self._follow_cards()
        if isinstance(self.root, Card):
            given = [name for name in ("camera", "overlay") if getattr(self, name)]
            if unused := given + effects.given():
                raise ArgumentError(f"{unused[0]} is for 3D scenes; this one's root is a Card")
            self._world, self._options = None, self._given_options()
            return
        with collector_paused():  # A reading makes several objects for each node.
            self._world, self._options = World(self.root, effects, live), self._given_options()
        if self.camera is None:
            self.camera = framing_camera(*self._world.box())
        self._warn()

    def _given_options(self) -> tuple[object, ...]:
        """A probe's position is copied, as it may be edited in place."""
        probe = tuple(self.probe) if isinstance(self.probe, list | np.ndarray) else ()
        return self.root, *probe, *_options_of(self)

    def _follow(self) -> bool:
        """Take up all edits since the last draw. False if it had to read the scene again."""
        world, options = self._world, self._given_options()
        before, was_still, fits = world and world.snapshot, self._is_still, True
        if len(options) != len(self._options) or not all(map(_is_same, options, self._options)):
            fits = world is not None and self._change_options(world)
            self._options = options if fits else self._options
        notes = len(world.notes) if world else 0
        if not (fits := (not world or world.follow()) and fits):
            self._read_again(world.live if world else LiveParts())
        elif world and len(world.notes) != notes:
            self._warn()
        is_reshaped = (self._world and self._world.snapshot) is not before
        self._reshapes += is_reshaped or was_still != self._is_still
        return fits

    def _change_options(self, world: World) -> bool:
        is_same_sky = any(self.environment is each for each in self._options)
        panorama = world.snapshot.effects.environment if is_same_sky else None
        return self.root is self._options[0] and world.set_effects(check_effects(self, panorama))

    def _check_animate(self) -> None:
        if self.animate is not None and not callable(self.animate):
            raise ArgumentError(f"animate must be a function of time; got {self.animate!r}")

    def _follow_cards(self) -> None:
        if not isinstance(self.overlay, Card | None):
            raise ArgumentError(f"overlay must be a gpuexp.Card or None; got {self.overlay!r}")
        overlay = not isinstance(self.root, Card)
        tree = self.overlay if overlay else self.root
        if not self._cards or (self._cards.root, self._cards.overlay) != (tree, overlay):
            self._cards = CardBackend(tree, overlay=overlay) if tree else None

    def _warn(self) -> None:
        if new := [note for note in self.notes if note not in self._warned]:
            self._warned.update(new)
            listed = "; ".join(note.rstrip(".") for note in new)
            warnings.warn(f"{listed} (see scene.notes)", stacklevel=5)

    def __repr__(self) -> str:
        return f"<gpuexp.Scene {self.name!r}>"

    def _read(
        self,
        time: float,
        size: Size,
        pixel_ratio: float,
        *,
        motion: bool,
        worker: Worker | None = None,
    ) -> tuple[Structure, dict[str, DynamicBuffer]]:
        """Pose the scene at `time`, and for `motion` also a moment before."""
        self._check_animate()
        logical_size = size[0] / pixel_ratio, size[1] / pixel_ratio
        previous: Viewpoint | None = None
        if motion and self.animate and self._world:
            self.animate(time - MOTION_INTERVAL)
            self._world.follow_as_previous()
            previous = camera_view(self.camera, logical_size)
        if self.animate:
            self.animate(time)
        is_kept = self._follow()
        self._clock.assign(np.array([time, 0, 0, 0], np.float32).tobytes())
        dynamic_buffers = {CLOCK: self._clock}

        snapshot, mirrored = None, False
        if self._world:
            view = camera_view(self.camera, logical_size)
            if (self._world.move_origin(view) or not is_kept) and motion and self.animate:
                previous = self._pose_previous_again(time, logical_size)
            if motion and not self.animate:
                self._world.keep_as_previous()
            self._world.look(view, previous, size, pixel_ratio, is_animated=bool(self.animate))
            snapshot, mirrored = self._world.snapshot, view.handedness < 0
            dynamic_buffers |= self._world.dynamic_buffers
        cards = None
        if isinstance(self.root, Card) != bool(self._world):
            self._follow_cards()
        if self._cards:
            cards, card_buffers = self._cards.read(time, size, pixel_ratio, worker)
            dynamic_buffers |= card_buffers
            if self._cards.notes:
                self._warn()
        return Structure(size, pixel_ratio, snapshot, mirrored, cards), dynamic_buffers

    def _pose_previous_again(self, time: float, logical_size: tuple[float, float]) -> Viewpoint:
        """Give its pose of a moment before to a world that was just read, or changed its origin."""
        assert self.animate and self._world
        self.animate(time - MOTION_INTERVAL)
        self._world.let_go_of_detached()
        self._world.follow_as_previous()
        previous = camera_view(self.camera, logical_size)
        self.animate(time)
        self._world.let_go_of_detached()
        self._world.follow_objects()
        return previous


def _is_same(new: object, old: object) -> bool:
    return new is old or (
        isinstance(new, float | np.number) and type(new) is type(old) and new == old
    )
