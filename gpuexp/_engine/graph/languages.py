"""Turns a pass's HLSL, Slang or GLSL into WGSL, which is bound by the names in its source."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..._errors import ArgumentError, brief
from ..ir.formats import Format
from ..ir.names import listed
from ..ir.resources import Target
from ..shaders.memory_layout import Layout, array_of, scalar
from ..shaders.slang.compile import Dialect, compile_stage, has_entry
from ..shaders.source import Files, Macros, line_naming, macro_texts
from ..shaders.spirv.memory import Resource
from ..shaders.spirv.textures import FORMAT, default_format, is_storage
from ..shaders.spirv.translate import Translation, translate
from ..shaders.structs import round_up
from .buffer import Buffer
from .lookup import Bindable, Lookup, Previous
from .texture import Texture, TextureView
from .wgsl import Code, Sources, sources_of

_ROW_BYTES = 16  # A uniform block is read in rows of four words.
_LOOSE = ("globalParams", "entryPointParams")  # Slang's blocks for uniforms that are in none


class Declared(NamedTuple):
    """A variable of generated WGSL as the user's source declares it."""

    name: str
    layout: Layout | None


@dataclass(frozen=True)
class Prepared:
    """A pass's code as WGSL, with its arguments in that WGSL's terms."""

    sources: Sources
    bind: Mapping[str, Any]
    constants: Mapping[str, Any] = field(default_factory=dict)
    entries: Sequence[str] = ()
    authored: Sources = ()  # what the user wrote, if that is not `sources`
    declared: Mapping[str, Declared] | None = None  # None for the user's own WGSL


class StageSource(NamedTuple):
    files: Files
    language: Dialect
    macros: tuple[tuple[str, str | None], ...]
    stage: str
    entry: str | None


@lru_cache(maxsize=256)
def translated(
    stages: tuple[StageSource, ...],
    constants: tuple[tuple[str, Any], ...] = (),
    as_function: bool | None = None,
) -> Translation:
    compiled = [
        compile_stage(x.files, x.language, dict(x.macros), x.stage, x.entry) for x in stages
    ]
    return translate(compiled, dict(constants), as_function=as_function)


def stage_source(
    files: Files, language: Dialect, macros: Macros, stage: str, entry: str | None = None
) -> StageSource:
    """Macros that the source never mentions are left out, as they would make new variants of it."""
    mentioned = {k: v for k, v in sorted(macros.items()) if mentions(files, k)}
    return StageSource(files, language, tuple(macro_texts(mentioned, files).items()), stage, entry)


def mentions(files: Files, name: str) -> bool:
    pattern = re.compile(rf"\b{re.escape(name)}\b")
    return any(name in each.text and pattern.search(each.text) for each in files)


def authored(stages: Sequence[StageSource]) -> Sources:
    """List the files and the macros that a translation was made from, for results to record."""
    files = [(each.name, each.text) for x in stages for each in x.files if each.name]
    macros = {name: text for each in stages for name, text in each.macros}
    lines = (f"#undef {k}" if v is None else f"#define {k} {v}" for k, v in macros.items())
    return tuple(dict.fromkeys(files + [("macros", "\n".join(lines))] * bool(macros)))


def prepare(
    code: Code | Prepared,
    stages: Sequence[str],
    entries: Sequence[str],
    bind: Mapping[str, Any],
    constants: Mapping[str, Any],
    lookup: Lookup,
) -> Prepared:
    """Apply the frame's macros to a pass's code, and translate it if it is not WGSL."""
    if isinstance(code, Prepared):
        return code
    lookup.code.append(code)
    if code.is_wgsl:
        return Prepared(sources_of(code, lookup.frame.macros), bind, constants, entries)
    sources = _stage_sources(code, stages, entries, lookup.frame.macros)
    for name, value in constants.items():
        if not isinstance(value, Real | np.bool_):
            raise ArgumentError(f"the constant {name} must be a number; got {brief(value)}")
    translation = translated(sources, tuple(sorted(constants.items())))
    files = tuple(file for each in sources for file in each.files)
    for name in constants.keys() - translation.constants:
        if not name.isidentifier() or not re.search("constant_id|Specialization", files[0].text):
            raise ArgumentError(
                f"{code.label} has no specialisation constant {name!r}; a macro is set with "
                "gx.Defines, or with a gx.Shader's defines="
            )
    wgsl, values, declared = bound(translation, files, bind, lookup)
    return Prepared(((code.label, wgsl),), values, {}, (), authored(sources), declared)


def _stage_sources(
    code: Code, stages: Sequence[str], entries: Sequence[str], macros: Macros
) -> tuple[StageSource, ...]:
    parts = code.parts
    if any(shader.language == "wgsl" for _, shader in parts) or len(parts) > len(stages):
        wanted = "one source" if len(stages) == 1 else "one source, or [vertex, fragment]"
        raise ArgumentError(
            f"outside WGSL, {code.label} takes {wanted}, and no WGSL; join files with #include"
        )
    if len(entries) > len(stages):
        raise ArgumentError(f"entry must name the {' and then the '.join(stages)} function")
    sources = []
    for index, stage in enumerate(stages):
        name, shader = parts[min(index, len(parts) - 1)]
        entry = entries[index] if index < len(entries) else None
        files, values = code.files_of(name, shader), {**shader.defines, **macros}
        source = stage_source(files, shader.language, values, stage, entry)
        is_optional = index and len(parts) == 1 and not entry  # A pass may draw only depth.
        if is_optional and not has_entry(files, shader.language, dict(source.macros), stage):
            continue
        sources.append(source)
    return tuple(sources)


def bound(
    translation: Translation, files: Files, bind: Mapping[str, Any], lookup: Lookup
) -> tuple[str, dict[str, Any], dict[str, Declared]]:
    """Give a translation's WGSL, and by its variables their values and their declarations."""
    wgsl, values, declared = translation.code, {}, {}
    known = [name for each in translation.resources if not each.content for name in _names(each)]
    for name in bind:
        # The compiler drops what this variant does not use.
        if name not in known and not mentions(files, re.split(r"[.\[]", name)[0]):
            offered = listed(each for each in known if each not in _LOOSE)
            raise ArgumentError(f"{files[0].name} has no variable {name!r}; it uses: {offered}")
    for each in translation.resources:
        names = [each.name, *each.aliases]
        found = (name for source in (bind, lookup.resources) for name in names if name in source)
        name = next(found, each.name)
        value = bind.get(name, "linear" if each.space == "sampler" else name)
        layout = each.layout if each.space in ("uniform", "storage") else None
        if each.content:
            value = np.frombuffer(each.content, np.uint32)
        elif layout and each.space == "uniform":
            value, layout = _uniform(each, name, layout, files, bind, lookup)
        elif name.endswith(".counter"):  # of an append, a consume or a counted buffer
            layout, name = array_of(scalar("u32", atomic=True), None), name.replace(".", "_")
            default = name if name in lookup.resources else Buffer(name, dtype="u4", count=1)
            value = bind.get(each.name, default)
        elif is_storage(each.type):
            format = _format_of(value, lookup) or default_format(each)
            wgsl = wgsl.replace(f"<{FORMAT.format(each.symbol)},", f"<{format},")
        values[each.symbol], declared[each.symbol] = value, Declared(name, layout)
    return wgsl, values, declared


def _names(resource: Resource) -> list[str]:
    members = [each.name for each in resource.type.members if resource.space == "uniform"]
    return [resource.name, *resource.aliases, *members]


def _uniform(
    block: Resource,
    name: str,
    layout: Layout,
    files: Files,
    bind: Mapping[str, Any],
    lookup: Lookup,
) -> tuple[Any, Layout]:
    """Gather a block's values from a dict of its name, and from its members' own names.

    An engine's blocks are shared by many shaders, so only the members that this one reads count.
    """
    whole = bind.get(name, name if name in lookup.resources else {})
    members = [each for each, _, _ in layout.members]
    is_record = isinstance(whole, np.ndarray | np.void) and whole.dtype.names
    if isinstance(whole, Bindable):
        return whole, replace(layout, size=round_up(layout.size, _ROW_BYTES))
    if name in members and len(members) == 1:  # as in `cbuffer ubo { UBO ubo; }`
        whole = {}
    elif is_record and whole.size == 1:
        whole = {key: whole.reshape(())[key] for key in whole.dtype.names}
    elif isinstance(whole, np.ndarray):
        padded = np.pad(whole.ravel(), (0, -whole.nbytes % _ROW_BYTES // whole.itemsize))
        return Buffer(re.sub(r"\W", "_", name), padded), layout
    line, needed = line_naming(files, name), [x for x in members if x in block.used_members]
    apart = {key: bind[key] for key in members if key in bind and (key != name or not whole)}

    def at(time: float) -> dict[str, Any]:
        given = whole(time) if callable(whole) else whole
        if not isinstance(given, Mapping):
            raise line.error(f"{name} takes a dict of {listed(needed)}; got {brief(given)}")
        given = {**given, **apart}
        for key in given:
            if key not in members and not mentions(files, str(key)):
                raise line.error(f"{name} has no member {key!r}; it has: {listed(members)}")
        if missing := [key for key in needed if key not in given]:
            raise line_naming(files, missing[0]).error(
                f"give a value for {listed(missing)}, as in bind={{{missing[0]!r}: ...}}"
            )
        return {key: given[key](time) if callable(given[key]) else given[key] for key in needed}

    parts = whole, *apart.values(), *(whole.values() if isinstance(whole, Mapping) else ())
    used = replace(layout, members=tuple(x for x in layout.members if x[0] in needed))
    return at if any(map(callable, parts)) else at(0.0), used


def _format_of(value: object, lookup: Lookup) -> str | None:
    """A storage texture takes the format of what is bound to it, as in Direct3D."""
    if isinstance(value, Previous | TextureView):
        return _format_of(value.resource if isinstance(value, Previous) else value.texture, lookup)
    if isinstance(value, np.ndarray):
        return Texture("texture", value).format
    if isinstance(value, Texture):
        return value.format or _format_of(value.name, lookup)
    name = lookup.actual(value) if isinstance(value, str) else ""
    known = lookup.declared.get(name) or lookup.resources.get(name)
    if isinstance(known, Target) and not known.is_untyped:
        return str(known.format.value)
    return Format.RGBA16F.value if name == "color" else None
