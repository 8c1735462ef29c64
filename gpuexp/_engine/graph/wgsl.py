"""A user's WGSL, checked: its text, its entry points, its overrides and the features it needs."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..._errors import ArgumentError, brief
from ..ir.limits import Limits
from ..ir.names import listed
from ..shaders.parse import Declaration, Module, parse
from ..shaders.preprocess import Preprocessor, has_directives
from ..shaders.reflect import Constant, Scope
from ..shaders.source import Files, Macros, Shader

Wgsl = str | os.PathLike[str] | Shader | Sequence[Any] | Mapping[str, Any]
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
_ILLEGAL = re.compile(r"[\x00\ud800-\udfff]")
_SUBGROUP_FUNCTION = re.compile(r"(subgroup|quad)[A-Z]\w+")
_RANGES: dict[str, tuple[float, float]] = {
    "bool": (0, 1),
    **{f"u{bits}": (0, 2**bits - 1) for bits in (32, 64)},
    **{f"i{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (32, 64)},
    **{f"f{bits}": (-most, most) for bits, most in ((16, 65_504), (32, 3.4028235e38), (64, 1e308))},
}


@dataclass(frozen=True)
class Code:
    """The sources that a pass or an override was given, each with its name for messages."""

    label: str
    parts: tuple[tuple[str, Shader], ...]

    @property
    def is_wgsl(self) -> bool:
        return all(shader.language == "wgsl" for _, shader in self.parts)

    @property
    def is_settled(self) -> bool:
        """Whether it is WGSL that no macro can change, and so can be checked without a frame."""
        texts = (file.text for _, shader in self.parts for file in shader._files)
        return self.is_wgsl and not any(map(has_directives, texts))

    @staticmethod
    def files_of(name: str, shader: Shader) -> Files:
        root, *rest = shader._files
        return replace(root, name=root.name or name), *rest


def code_of(wgsl: object, label: str) -> Code:
    """Text, a file, a `Shader`, a list of those, or a dict of them by their names for messages."""
    if isinstance(wgsl, Mapping):
        named = [(str(name), part) for name, part in wgsl.items()]
    elif isinstance(wgsl, list | tuple):
        named = [(f"{label}, part {number}", part) for number, part in enumerate(wgsl, 1)]
    else:
        named = [(label, wgsl)]
    return Code(label, tuple((name, _shader(name, part)) for name, part in named))


def _shader(name: str, part: object) -> Shader:
    if isinstance(part, Shader):
        return part
    if not isinstance(part, str | os.PathLike):
        raise ArgumentError(f"the WGSL of {name} must be code, or a file's Path; got {brief(part)}")
    return Shader(part)


def sources_of(code: Code, macros: Macros) -> Sources:
    """Return its WGSL, with the macros applied."""
    if not code.is_wgsl:
        raise ArgumentError(
            f"{code.label} must be WGSL, as it is joined to gpuexp's own; other languages are for "
            "a gx.Compute, and for a gx.Raster with vertices of its own"
        )
    preprocessor = Preprocessor()
    sources = tuple(
        source
        for name, shader in code.parts
        for source in preprocessor.run(code.files_of(name, shader), {**shader.defines, **macros})
    )
    for module in modules_of(sources):
        for line in module.lines if _ILLEGAL.search(module.code) else ():
            if found := _ILLEGAL.search(line.text):
                readable = line._replace(text=ascii(line.text)[1:-1])
                raise readable.error(f"WGSL cannot hold the character {found[0]!a}")
    return sources


def modules_of(sources: Sources) -> list[Module]:
    return [parse(code, name, by_user=True) for name, code in sources]


def check_mapping(what: str, value: object) -> dict[str, Any]:
    """The key of a constant can also be its @id."""
    if value is None:
        return {}
    keys = (str, Integral) if what == "constants" else str
    if not isinstance(value, Mapping) or not all(isinstance(key, keys) for key in value):
        raise ArgumentError(f"{what} must be a dict whose keys are names; got {brief(value)}")
    return {key if isinstance(key, str) else brief(int(key)): each for key, each in value.items()}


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
        kind = scope.override_type(override)
        low, high = _RANGES.get(kind, (1, 0))
        is_float = kind.startswith("f")
        fits = _is_number(value) and low <= value <= high
        if not fits or not (is_float or value == int(value)):
            raise override.line.error(
                f"{override.name} is a {kind}, which cannot be {brief(value)}"
            )
        constants[override.name] = (float if is_float else bool if kind == "bool" else int)(value)
    return constants


def _is_number(value: object) -> bool:
    return isinstance(value, Real | np.bool_)


def check_signature(function: Declaration, scope: Scope, signature: str) -> None:
    """Its types must be those of `signature`. If that returns nothing, it may return anything."""
    wanted = parse(f"{signature} {{}}", "").declarations[0]

    def types(each: Declaration) -> list[str]:
        result = [each.type] if wanted.type else []
        given = (*(member.type for member in each.members), *result)
        return [scope.type_name(type, function.line) if type else "" for type in given]

    if function.kind != "fn" or types(function) != types(wanted):
        raise function.line.error(f"this must be {signature}")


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
