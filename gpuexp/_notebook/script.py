"""The Python that reproduces what a viewport shows."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from ..graph._frame import Technique
from .navigation import Navigator
from .painter import DrawRequest

Names = Mapping[str, object]

_LONGEST_LITERAL = 60


def arms_of(techniques: Sequence[Technique]) -> dict[str, list[Technique]]:
    name = " + ".join(type(each).__name__ for each in techniques)
    return {"baseline": []} | ({name: list(techniques)} if techniques else {})


def script(navigator: Navigator, request: DrawRequest, names: Names, remarks: Sequence[str]) -> str:
    """`names` is the notebook's namespace, where what has no literal can be found by name."""
    scene = _name_of(navigator.original, names) or "scene"
    lines = ["import gpuexp as gx", ""]
    lines += [f"# {' '.join(remark.split())}" for remark in remarks]
    if eye := navigator.scene.eye:
        lines[:0] = ["import copy", "import pygfx as gfx"]
        lines += [
            f"eye = gfx.PerspectiveCamera({_lens(eye)})",
            f"eye.local.position = {_short(eye.local.position)}",
            f"eye.local.rotation = {_short(eye.local.rotation)}",
            f"{scene}.camera.add(eye)  # it moves with the scene's own camera",
            f"seen = copy.copy({scene})",
            "seen.camera = eye",
            "",
        ]
        scene = "seen"
    listed = [_constructor(each, names) for each in request.techniques]
    spread = "".join(f"\n    {each}," for each in listed) + "\n"
    arms = (
        f'"{name}": {"techniques" if on else "[]"}'
        for name, on in arms_of(request.techniques).items()
    )
    time = _source(request.time, {})
    lines += [
        f"techniques = [{spread if len(listed) > 1 else ''.join(listed)}]",
        f"arms = {{{', '.join(arms)}}}",
        f'screen = {{"size": {request.size}, "pixel_ratio": {_source(request.pixel_ratio, {})}}}',
        f"image = gx.render({scene}, techniques, time={time}, **screen)",
        f"results = gx.compare({scene}, arms, times=[{time}], **screen)",
    ]
    return "\n".join(lines) + "\n"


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


def _constructor(value: Any, names: Names) -> str:
    kind = type(value)
    if not dataclasses.is_dataclass(kind):
        return _name_of(value, names) or f"{kind.__name__}(...)"
    changed = (
        f"{field.name}={_source(getattr(value, field.name), names)}"
        for field in dataclasses.fields(kind)
        if field.init and not _is_default(field, getattr(value, field.name))
    )
    return f"{_class_name(kind)}({', '.join(changed)})"


def _class_name(kind: type) -> str:
    return f"gx.{kind.__name__}" if kind.__module__.startswith("gpuexp.") else kind.__name__


def _is_default(field: "dataclasses.Field[Any]", value: object) -> bool:
    factory = field.default_factory
    default = field.default if factory is dataclasses.MISSING else factory()
    return value is default or (repr(value) == repr(default) and not isinstance(value, np.ndarray))


def _source(value: object, names: Names) -> str:
    """An expression, or `...` for a value that has neither a literal nor a name."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Enum):
        return f"{_class_name(type(value))}.{value.name}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str):
        named = len(value) > _LONGEST_LITERAL and _name_of(value, names)
        return named or (f'"{value}"' if value.isalnum() else repr(value))
    if value is None or isinstance(value, int | float):
        return repr(value)
    if isinstance(value, tuple | list):
        items = ", ".join(_source(each, names) for each in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, Mapping):
        pairs = (f"{_source(key, names)}: {_source(each, names)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _constructor(value, names)
    return _name_of(value, names) or "..."


def _name_of(value: object, names: Names) -> str | None:
    found = (name for name, each in list(names.items()) if each is value)
    return next((name for name in found if not name.startswith("_")), None)
