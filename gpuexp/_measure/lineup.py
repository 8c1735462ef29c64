"""What draws each arm of a comparison, and what is recorded about it."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from .._engine.drivers.kernels import KernelRenderer
from .._engine.ir.resources import Size
from .._engine.renderer import DEFAULT_SIZE, Renderer
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import ArgumentError
from . import provenance
from .arm import Arm
from .user_drawing import UserDrawing


class Lineup:
    def __init__(
        self, scene: Scene | Arrays, arms: Mapping[str, Arm], size: Size, ratio: float, cache: str
    ) -> None:
        _check_fit(scene, arms, size, ratio, cache)
        self._cold = cache == "cold"
        self.repeats: dict[str, int] = {}  # Of each arm's kernels, in one draw.
        self._scene, self._arms, self._size, self._pixel_ratio = scene, arms, size, ratio
        self.scenes = {name: arm.scene or scene for name, arm in arms.items()}
        self._notes: dict[str, dict[str, None]] = {name: {} for name in arms}
        self._added: dict[str, dict[str, Any]] = {}  # What each arm's techniques put in its frame.
        self._renderers: dict[str, Renderer] = {}
        self._user_drawings = {
            name: UserDrawing(name, arm) for name, arm in arms.items() if arm.draw is not None
        }
        self.names = list(arms)
        self.rendered = [name for name in arms if name not in self._user_drawings]  # By gpuexp.

    def __getitem__(self, name: str) -> Renderer | UserDrawing:
        return self._user_drawings.get(name) or self._renderers[name]

    @property
    def duration(self) -> float:
        """Of the longest animation."""
        return max(scene.duration for scene in self.scenes.values())

    def update_scenes(self) -> None:
        for scene in dict.fromkeys(self.scenes[name] for name in self.rendered):
            scene.update()

    def build(self, name: str, time: float) -> Renderer:
        """Give an arm a new renderer, and draw its first frame.

        The old one is closed only then. Its static data is thus shared and not uploaded again, and
        the new one cannot get the very same memory.
        """
        arm, old = self._arms[name], self._renderers.get(name)
        scene, size = self.scenes[name], arm.size or self._size
        new: Renderer
        if isinstance(scene, Arrays):
            new = kernels = KernelRenderer(scene, arm.techniques, cold=self._cold)
            kernels.repeats = self.repeats.get(name, 0)
        else:
            new = Renderer(scene, arm.techniques, size=size, pixel_ratio=self._pixel_ratio)
        self._renderers[name] = new
        try:
            new.draw(time)
        finally:
            if old:
                old.close()
        if name not in self._added:
            self._added[name] = provenance.describe_frame(new.frame)
        return new

    def kernels(self, name: str) -> KernelRenderer:
        renderer = self._renderers[name]
        assert isinstance(renderer, KernelRenderer)
        return renderer

    def calibrate(self, name: str, time: float) -> None:
        """Settles how often an arm's kernels are repeated, for its later renderers too."""
        self.repeats[name] = self.kernels(name).calibrate(time)

    @contextlib.contextmanager
    def single_runs(self, name: str) -> Iterator[None]:
        """Meanwhile, a draw of an arm's kernels is one timed run, as a draw of a scene is."""
        renderer = self[name]
        if not isinstance(renderer, KernelRenderer):
            yield
            return
        repeats, renderer.repeats, renderer._timed = renderer.repeats, 0, True
        try:
            yield
        finally:
            renderer.repeats, renderer._timed = repeats, False

    def fit_repeats(self, name: str, cycle: int) -> None:
        """Keeps the repeats of an arm's kernels out of step with a cycle of so many runs.

        A draw is one run for the wall time and then the repeats, and all advance a kept counter.
        If their number shared a factor with the cycle, some phases would never be that first run.
        """
        if repeats := self.repeats.get(name):
            nearest = itertools.chain(range(repeats, 0, -1), itertools.count(repeats))
            fitted = next(each for each in nearest if math.gcd(each + 1, cycle) == 1)
            self.repeats[name] = self.kernels(name).repeats = fitted

    def take_notes(self) -> None:
        for name, renderer in self._renderers.items():
            self._notes[name] |= dict.fromkeys(renderer.frame.notes)

    def close(self) -> None:
        for name in list(self._renderers):
            self._renderers[name].close()
            del self._renderers[name]

    def meta(self) -> dict[str, Any]:
        return {
            # A cold run has another name, so that no diff sets it against a warm one.
            "scene": provenance.as_line(self._scene.name) + ", cold cache" * self._cold,
            "scene_notes": [provenance.as_line(note) for note in self._scene.notes],
            "size": list(self._size),
            "pixel_ratio": self._pixel_ratio,
            "duration": self.duration,
            "arms": {name: self._about(name) for name in self.names},
        }

    def _about(self, name: str) -> dict[str, Any]:
        """What sets an arm apart is among its notes too, which every table and chart carries."""
        arm, drawing = self._arms[name], self._user_drawings.get(name)
        scene = arm.scene if drawing else self.scenes[name]
        size = drawing.size if drawing else arm.size or self._size
        notes = ["drawn by the user's code, so only its frame time is known"] if drawing else []
        if is_arrays := isinstance(self._scene, Arrays):
            size = None
            notes = ["run by the user's code, so only its wall time is known"] if drawing else []
        if size and size != self._size:
            notes.append("drawn at {}x{}".format(*size))
        found = list(self._notes[name])
        if scene and scene is not self._scene:
            notes.append(f"has {'arrays' if is_arrays else 'a scene'} of its own ({scene.name})")
            found += [] if drawing else scene.notes
        notes += [note for note in found if note not in self._scene.notes]
        return {
            "techniques": [provenance.describe_technique(each) for each in arm.techniques],
            **self._added.get(name, {}),
            "scene": scene and provenance.as_line(scene.name),
            "size": size and list(size),
            "draw": drawing and provenance.as_line(provenance.describe(arm.draw)),
            "notes": list(dict.fromkeys(map(provenance.as_line, notes))),
        }


def _check_fit(
    scene: Scene | Arrays, arms: Mapping[str, Arm], size: Size, ratio: float, cache: str
) -> None:
    """Scenes and arrays do not mix, and neither takes the other's options."""
    is_arrays = isinstance(scene, Arrays)
    if is_arrays and (size != DEFAULT_SIZE or ratio != 1):
        raise ArgumentError("arrays have no picture, so they take no size or pixel_ratio")
    if not is_arrays and cache != "warm":
        raise ArgumentError("cache is for kernels on gx.Arrays, and not for a scene")
    kind = "gx.Arrays" if is_arrays else "a gx.Scene"
    for name, arm in arms.items():
        if arm.scene is not None and isinstance(arm.scene, Arrays) != is_arrays:
            raise ArgumentError(f"the scene of arm {name!r} must be {kind}, as the comparison's is")
        for option in ("size", "image") if is_arrays else ("outputs",):
            if getattr(arm, option) is not None:
                raise ArgumentError(f"arm {name!r} has {option}=, which does not go with {kind}")
