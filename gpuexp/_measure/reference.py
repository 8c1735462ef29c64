"""The reference of a comparison: drawn for its pictures, and never timed."""

from typing import Any

from .._engine.ir.resources import Size
from .._engine.renderer import Renderer, check_techniques
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import ArgumentError
from . import provenance
from .arm import Arm
from .lineup import Lineup
from .user_drawing import UserDrawing

_NAME = "reference"


def check_reference(reference: object) -> Arm | None:
    if reference is None:
        return None
    if not isinstance(reference, Arm):
        return Arm(check_techniques(reference, _NAME))
    if reference.draw is not None and reference.image is None:
        raise ArgumentError("a reference is there for its pictures, so give image with its draw")
    return reference


class Reference:
    def __init__(self, scene: Scene | Arrays, arm: Arm, size: Size, ratio: float) -> None:
        if isinstance(scene, Arrays):
            raise ArgumentError(
                "reference is for scenes; kernels' outputs are set against the first arm's"
            )
        self._lineup = Lineup(scene, {_NAME: arm}, size, ratio, "warm")
        self._scene = scene
        self._notes: list[str] = []

    def build(self, time: float) -> Renderer | UserDrawing:
        self._lineup.update_scenes()
        if self._lineup.rendered:
            notes = self._lineup.build(_NAME, time).frame.notes
            self._notes = [note for note in notes if note not in self._scene.notes]
        return self._lineup[_NAME]

    def close(self) -> None:
        self._lineup.close()

    def meta(self, non_finite: int) -> dict[str, Any]:
        """As for an arm, but with no notes on its timing."""
        about: dict[str, Any] = self._lineup.meta()["arms"][_NAME]
        notes = list(dict.fromkeys(map(provenance.as_line, self._notes)))
        return about | {"notes": notes, "non_finite": non_finite}
