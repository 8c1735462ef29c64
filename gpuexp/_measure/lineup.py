"""What draws each arm of a comparison, and what is recorded about it."""

from collections.abc import Mapping
from typing import Any

from .._runtime.renderer import Renderer
from .._scene.scene import Scene
from ..graph._resources import Size
from . import provenance
from .arm import Arm
from .user_drawing import UserDrawing


class Lineup:
    def __init__(self, scene: Scene, arms: Mapping[str, Arm], size: Size, ratio: float) -> None:
        self._scene, self._arms, self._size, self._pixel_ratio = scene, arms, size, ratio
        self._scenes = {name: arm.scene or scene for name, arm in arms.items()}
        self._notes: dict[str, dict[str, None]] = {name: {} for name in arms}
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
        return max(scene.duration for scene in self._scenes.values())

    def update_scenes(self) -> None:
        for scene in dict.fromkeys(self._scenes[name] for name in self.rendered):
            scene.update()

    def build(self, name: str, time: float) -> Renderer:
        """Give an arm a new renderer, and draw its first frame.

        The old one is closed only then. Its static data is thus shared and not uploaded again, and
        the new one cannot get the very same memory.
        """
        arm, old = self._arms[name], self._renderers.get(name)
        new = self._renderers[name] = Renderer(
            self._scenes[name],
            arm.techniques,
            size=arm.size or self._size,
            pixel_ratio=self._pixel_ratio,
        )
        try:
            new.draw(time)
        finally:
            if old:
                old.close()
        return new

    def take_notes(self) -> None:
        for name, renderer in self._renderers.items():
            self._notes[name] |= dict.fromkeys(renderer.frame.notes)

    def close(self) -> None:
        for name in list(self._renderers):
            self._renderers[name].close()
            del self._renderers[name]

    def meta(self) -> dict[str, Any]:
        return {
            "scene": provenance.as_line(self._scene.name),
            "scene_notes": [provenance.as_line(note) for note in self._scene.notes],
            "size": list(self._size),
            "pixel_ratio": self._pixel_ratio,
            "duration": self.duration,
            "arms": {name: self._about(name) for name in self.names},
        }

    def _about(self, name: str) -> dict[str, Any]:
        """What sets an arm apart is among its notes too, which every table and chart carries."""
        arm, drawing = self._arms[name], self._user_drawings.get(name)
        scene = arm.scene if drawing else self._scenes[name]
        size = drawing.size if drawing else arm.size or self._size
        notes = ["drawn by the user's code, so only its frame time is known"] if drawing else []
        if size and size != self._size:
            notes.append("drawn at {}x{}".format(*size))
        found = list(self._notes[name])
        if scene and scene is not self._scene:
            notes.append(f"has a scene of its own ({scene.name})")
            found += [] if drawing else scene.notes
        notes += [note for note in found if note not in self._scene.notes]
        return {
            "techniques": [provenance.describe_technique(each) for each in arm.techniques],
            "scene": scene and provenance.as_line(scene.name),
            "size": size and list(size),
            "draw": drawing and provenance.as_line(provenance.describe(arm.draw)),
            "notes": list(dict.fromkeys(map(provenance.as_line, notes))),
        }
