"""All that decides what a viewport would measure, and whether a cell has edited any of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from .._engine.gpu.device import device_limits
from .._engine.graph.frame import Frame
from .._engine.ir.dynamic_buffers import LIGHTS, MAIN_VIEW, POSE
from .._engine.runtime.backend import Request, build
from .._engine.runtime.likeness import changed_fields, is_same
from .._engine.scene.scene import Scene
from .._errors import brief
from .._measure.digest import array_digest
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
    mouse: tuple[float, ...] | None = None  # a Shadertoy's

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
        return cls(
            scene_key(scene), scene.name, edits, slid, eye, request, reading, navigator.mouse
        )

    def changes_since(self, old: Self, *, edited: bool) -> list[str]:
        """`edited` says that one of the old techniques has been changed in place."""
        now, then = self.request, old.request
        unchanged = {
            "the techniques": not edited and is_same(now.techniques, then.techniques),
            "the scene": self.edits == old.edits,
            "the camera": self.eye == old.eye,
            "the mouse": self.mouse == old.mouse,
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


def can_be_edited(techniques: Iterable[object]) -> bool:
    """Whether any is of the user's own class. gpuexp's own are frozen, and read no variables."""
    return any(type(each).__module__.partition(".")[0] != "gpuexp" for each in techniques)


def scene_state(scene: Scene, drawn: DrawRequest) -> object:
    """Return a value that is equal for as long as the same objects, lights and camera are drawn."""
    structure, dynamic_buffers = scene._read(
        drawn.time, drawn.size, drawn.pixel_ratio, motion=False
    )
    moving = [
        array_digest(dynamic_buffers[name].array)
        for name in (POSE, LIGHTS, MAIN_VIEW)
        if name in dynamic_buffers
    ]
    return structure.world, moving


class BuiltFrame:
    """The frame that some techniques built, with all that it was built from. It uses no GPU.

    Comparing frames finds an edit wherever it was made: in a variable, a class, a module or a file.
    """

    def __init__(self, scene: Scene, drawn: DrawRequest) -> None:
        structure, dynamic_buffers = scene._read(
            drawn.time, drawn.size, drawn.pixel_ratio, motion=False
        )
        request = Request(structure, 0, {}, drawn.techniques, device_limits())
        self._built = build(request.with_dynamic_buffers(dynamic_buffers))

    def has_changed(self) -> bool:
        """Whether the same techniques now build another frame from the same scene."""
        old = self._built
        try:
            new = build(old.request, old)
        except Exception:  # the next draw shows it
            return True
        return new.plan is not old.plan or _settings(new.frame) != _settings(old.frame)


def _settings(frame: Frame) -> object:
    """Collect what can differ between two frames that share a plan."""
    values = {
        name: each.value for name, each in frame.parameters.items() if not callable(each.value)
    }
    return frame.sampling, frame.history, values
