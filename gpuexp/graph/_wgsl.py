"""A user's WGSL, checked: its text, its entry points, its overrides and the features it needs."""

import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import ArgumentError, FileError
from .._shaders.compose import override_type
from .._shaders.parse import Declaration, Module, parse
from .._shaders.reflect import Constant, Scope
from ._limits import Limits
from ._names import listed

Wgsl = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any]
Sources = tuple[tuple[str, str], ...]

_FEATURES = {
    "f16": "shader-f16",
    "subgroups": "subgroup",
    "primitive_index": "primitive-index",
    "clip_distances": "clip-distances",
    "i64": "shader-int64",
    "u64": "shader-int64",
    "f64": "shader-f64",
}
_SUBGROUP_FUNCTION = re.compile(r"(subgroup|quad)[A-Z]\w+")
_RANGES = {"u32": (0, 2**32 - 1), "i32": (-(2**31), 2**31 - 1), "f32": (-3e38, 3e38)}


def sources_of(wgsl: object, label: str) -> Sources:
    """Text, a file, a list of those, or texts by the names that messages are to give them."""
    if isinstance(wgsl, Mapping):
        named = [(str(name), part) for name, part in wgsl.items()]
    elif isinstance(wgsl, list | tuple):
        named = [(f"{label}, part {number}", part) for number, part in enumerate(wgsl, 1)]
    else:
        named = [(label, wgsl)]
    sources = tuple(_source(name, part) for name, part in named)
    for module in modules_of(sources):
        for line in module.lines:
            if found := re.search(r"[\x00\ud800-\udfff]", line.text):
                readable = line._replace(text=ascii(line.text)[1:-1])
                raise readable.error(f"WGSL cannot hold the character {found[0]!a}")
    return sources


def _source(name: str, part: object) -> tuple[str, str]:
    if isinstance(part, os.PathLike):
        try:
            name, part = Path(part).name, Path(part).read_text("utf-8")
        except (OSError, ValueError) as error:
            raise FileError(f"cannot read {part} as WGSL in UTF-8: {error}") from error
    if not isinstance(part, str) or part.endswith(".wgsl"):
        raise ArgumentError(f"the WGSL of {name} must be code, or a file's Path; got {part!r}")
    return name, re.sub(r"\r\n?", "\n", part.removeprefix("\ufeff"))


def modules_of(sources: Sources) -> list[Module]:
    return [parse(code, name, by_user=True) for name, code in sources]


def check_mapping(what: str, value: object) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ArgumentError(f"{what} must be a dict whose keys are names; got {value!r:.100}")
    return dict(value)


def checked_constants(
    given: Mapping[str, Any], sources: Sources, label: str
) -> dict[str, Constant]:
    """An override is known by its name, or by its @id."""
    scope = Scope(modules_of(sources), {})
    overrides = {each.name: each for each in scope.names.values() if each.kind == "override"}
    by_id = {
        str(scope.integer(each.attributes["id"][0], each.line)): each
        for each in overrides.values()
        if each.attributes.get("id")
    }
    constants: dict[str, Constant] = {}
    for name, value in given.items():
        if not (override := overrides.get(name) or by_id.get(name)):
            raise ArgumentError(
                f"the WGSL of {label} has no override {name!r}; it has: {listed(overrides)}"
            )
        kind = override_type(override)
        low, high = _RANGES.get(kind, (0, 1) if kind == "bool" else (-65_504, 65_504))
        is_float = kind.startswith("f")
        fits = isinstance(value, Real | np.bool_) and low <= value <= high  # type: ignore[operator]
        if not fits or not (is_float or value == int(value)):
            raise override.line.error(f"{override.name} is a {kind}, which cannot be {value!r:.40}")
        constants[override.name] = (float if is_float else bool if kind == "bool" else int)(value)
    return constants


def entry_point(scope: Scope, stage: str, wanted: Sequence[str], label: str) -> Declaration | None:
    """The one that is wanted of a stage, or else the only one."""
    found = scope.entry_points(stage)
    chosen = [each for each in found if each.name in wanted] or found
    if len(chosen) > 1:
        names = listed(each.name for each in chosen)
        raise ArgumentError(f"the WGSL of {label} has the @{stage} functions {names}; give entry=")
    return chosen[0] if chosen else None


def check_entries(scope: Scope, stages: Sequence[str], wanted: Sequence[str], label: str) -> None:
    names = [each.name for stage in stages for each in scope.entry_points(stage)]
    for name in wanted:
        if name not in names:
            raise ArgumentError(
                f"the WGSL of {label} has no entry point {name!r}; it has: {listed(names)}"
            )


def check_overrides(scope: Scope, roots: Sequence[Declaration], given: Mapping[str, Any]) -> None:
    for each in scope.used_by(roots):
        if each.kind == "override" and not each.value and each.name not in given:
            raise each.line.error(
                f"{each.name} has no default; give constants={{{each.name!r}: ...}}"
            )


def check_features(sources: Sources, limits: Limits) -> None:
    modules = modules_of(sources)
    own = {each.name for module in modules for each in module.declarations}
    for module in modules:
        for each in module.declarations:
            needs = [(name, each.line) for name in each.space if each.kind == "enable"]
            for token in each.mentions:
                name = "subgroups" if _SUBGROUP_FUNCTION.fullmatch(token.text) else token.text
                if name in ("subgroups", "i64", "u64", "f64") and token.text not in own:
                    needs.append((name, module.line_at(token.start)))
            for name, line in needs:
                if name in _FEATURES and _FEATURES[name] not in limits.features:
                    raise line.error(
                        f"this adapter has no {name}: it lacks the feature {_FEATURES[name]!r}, "
                        "which frame.limits.features would list"
                    )
