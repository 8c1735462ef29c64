"""All that decides what a viewport would measure, at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .._errors import brief
from .._report.code.values import changed_fields, is_same
from .fields import matters, own_fields, settings_of, title_of
from .kept import scene_key
from .navigation import Navigator
from .offers import has_own_view
from .painter import DrawRequest
from .screen import as_text
from .textures import Reading


@dataclass(frozen=True)
class Eye:
    """The viewport's own camera, as the Python that makes it."""

    lens: str
    position: str
    rotation: str


@dataclass(frozen=True)
class Conditions:
    """It does not keep the scene alive. `edits` counts the times that the scene was updated."""

    scene_key: str
    scene_name: str
    edits: int
    sliders: tuple[str, ...]
    eye: Eye | None
    request: DrawRequest
    reading: Reading | None

    @classmethod
    def of(
        cls,
        navigator: Navigator,
        request: DrawRequest,
        edits: int,
        sliders: Mapping[str, float],
        reading: Reading | None,
    ) -> Self:
        scene, camera = navigator.original, navigator.scene.eye
        slid = tuple(f"{' '.join(name.split())} at {value:g}" for name, value in sliders.items())
        eye = camera and Eye(
            _lens(camera), _short(camera.local.position), _short(camera.local.rotation)
        )
        return cls(scene_key(scene), scene.name, edits, slid, eye, request, reading)

    def changes_since(self, old: Self, *, edited: bool) -> list[str]:
        """`edited` says that one of the old techniques has been changed in place."""
        now, then = self.request, old.request
        unchanged = {
            "the techniques": not edited and is_same(now.techniques, then.techniques),
            "the scene": self.edits == old.edits,
            "the camera": self.eye == old.eye,
            "the time": now.time == then.time,
            "the size": (now.size, now.pixel_ratio) == (then.size, then.pixel_ratio),
        }
        return [what for what, same in unchanged.items() if not same]

    def describe(self) -> str:
        request = self.request
        parts = (
            " + ".join(map(_with_settings, request.techniques)) or "the baseline alone",
            ", ".join((self.scene_name, *self.sliders)) + ", from a moved camera" * bool(self.eye),
            f"at {request.time:.2f} s",
            f"{as_text(request.size)} pixels",
        )
        return " · ".join(parts)


def _with_settings(technique: object) -> str:
    """Those that have a control are named even at their defaults."""
    shown = {
        each.name: getattr(technique, each.name)
        for each in settings_of(technique)
        if matters(technique, each.name) and not has_own_view(technique, each.name)
    }
    own = own_fields(technique)
    shown = {name: value for name, value in shown.items() if value is not None}
    values = (shown | {k: v for k, v in changed_fields(technique).items() if k in own}).items()
    listed = ", ".join(f"{name}={brief(value)}" for name, value in values)
    return title_of(technique) + f"({listed})" * bool(listed)


def _lens(eye: Any) -> str:
    shape = (
        f"aspect={eye.aspect:.7g}" if eye.fov else f"width={eye.width:.7g}, height={eye.height:.7g}"
    )
    zoom = f", zoom={eye.zoom:.7g}" if eye.zoom != 1 else ""
    stretch = "" if eye.maintain_aspect else ", maintain_aspect=False"
    return f"{eye.fov:.7g}, {shape}{zoom}{stretch}, depth_range={_short(eye.depth_range)}"


def _short(numbers: Any) -> str:
    """With as many digits as the GPU's 32-bit floats keep."""
    return f"({', '.join(f'{number:.7g}' for number in numbers)})"
