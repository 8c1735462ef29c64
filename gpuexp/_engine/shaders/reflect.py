"""What WGSL's declarations mean: the values of constants, the layouts of types, what uses what."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .expressions import UNWORKABLE, built_in, constructor, converted, evaluate, type_of
from .memory_layout import (
    SCALARS,
    SUFFIXES,
    Layout,
    array_of,
    matrix_of,
    scalar,
    struct_of,
    vector_of,
)
from .parse import Declaration, Line, Member, Module, ShaderError, Tokens, split, text_of

Constant = bool | int | float

_VECTOR = re.compile(r"vec([234])([fhiu]?)")
_MATRIX = re.compile(r"mat([234])x([234])([fh]?)")
_MAX_BYTES = 2**31 - 1


class Scope:
    """The module-scope names of some modules, with `constants` in place of their overrides."""

    def __init__(self, modules: Iterable[Module], constants: Mapping[str, Constant]) -> None:
        self.names = {
            each.name: each for module in modules for each in module.declarations if each.name
        }
        self._constants = constants
        self._values: dict[str, Any] = {}

    def entry_points(self, stage: str) -> list[Declaration]:
        functions = (each for each in self.names.values() if each.kind == "fn")
        return [each for each in functions if stage in each.attributes]

    def used_by(self, roots: Iterable[Declaration]) -> set[Declaration]:
        used = set(roots)
        pending = list(used)
        while pending:
            found = {self.names.get(token.text) for token in pending.pop().mentions}
            new = {each for each in found if each} - used
            used |= new
            pending += new
        return used

    def integer(self, tokens: Tokens, line: Line) -> int:
        try:
            value = self._evaluated(tokens, line)
        except UNWORKABLE:
            value = None
        if isinstance(value, bool) or not isinstance(value, int | np.integer):
            raise line.error(
                f"cannot work out {text_of(tokens)!r} as a whole number; write it with constants, "
                "overrides that have a value, and arithmetic"
            )
        return int(value)

    def override_type(self, override: Declaration) -> str:
        """As declared, or else that of its default."""
        if override.type:
            return self.resolved(override.type, override.line)[0]
        try:
            kind = type_of(self._evaluated(override.value, override.line))
        except UNWORKABLE:
            raise override.line.error(
                f"cannot work out the type of {override.name}; state it, as in "
                f"override {override.name}: f32"
            ) from None
        # The elements of an abstract vector are held in 64 bits, though nothing asks for that.
        is_asked = any(
            each.text == kind for used in self.used_by([override]) for each in used.mentions
        )
        return kind if is_asked else kind.replace("64", "32")

    def _evaluated(self, tokens: Tokens, line: Line) -> Any:
        return evaluate(tokens, partial(self._meaning, line=line))

    def _meaning(self, tokens: Tokens, line: Line) -> Any:
        """Return the value, function or constructor that a name in an expression stands for."""
        declared = self.names.get(name := tokens[0].text)
        if declared and declared.kind in ("const", "override"):
            if name not in self._values:
                self._values[name] = self._declared_value(declared)
            return self._values[name]
        if not declared and len(tokens) == 1 and (function := built_in(name)):
            return function
        try:
            return constructor(self.layout(tokens, line))
        except ShaderError:
            raise LookupError(name) from None

    def _declared_value(self, declared: Declaration) -> Any:
        line = declared.line
        # An override with no value is refused where it is used; until then, only its type matters.
        value = self._evaluated(declared.value, line) if declared.value else 1
        if declared.kind == "override":
            kind = scalar(self.override_type(declared))
            return converted(kind, self._constants.get(declared.name, value))
        return converted(self.layout(declared.type, line), value) if declared.type else value

    def struct(self, type: Tokens, line: Line) -> Declaration | None:
        """The struct that a type names, if it names one."""
        found = self.names.get(self.resolved(type, line)[0]) if type else None
        return found if found and found.kind == "struct" else None

    def inputs(self, entry_point: Declaration) -> dict[str, Member]:
        """Its parameters, or their members if they are structs, by how its body writes them."""
        inputs: dict[str, Member] = {}
        for parameter in entry_point.members:
            if struct := self.struct(parameter.type, entry_point.line):
                inputs |= {f"{parameter.name}.{each.name}": each for each in struct.members}
            else:
                inputs[parameter.name] = parameter
        return inputs

    def outputs(self, function: Declaration) -> tuple[Member, ...]:
        """What it returns, or the members of that if it is a struct."""
        if struct := self.struct(function.type, function.line):
            return struct.members
        return (Member("", function.type, function.result_attributes),) if function.type else ()

    def type_name(self, type: Tokens, line: Line) -> str:
        """Past any aliases, and with a vector in its short form."""
        name, arguments = self.resolved(type, line)
        if _VECTOR.fullmatch(name) and arguments:
            return name + self.resolved(arguments[0], line)[0].replace("f16", "h")[0]
        return name

    def resolved(self, tokens: Tokens, line: Line) -> tuple[str, tuple[Tokens, ...]]:
        """A type's name and its template arguments, past any aliases."""
        for _ in self.names:
            alias = self.names.get(tokens[0].text) if tokens else None
            if not alias or alias.kind != "alias":
                break
            tokens = alias.value
        if not tokens or (len(tokens) > 1 and (tokens[1].text, tokens[-1].text) != ("<", ">")):
            raise line.error(f"expected a type, but found {text_of(tokens)!r}")
        return tokens[0].text, split(tokens[2:-1])

    def layout(self, tokens: Tokens, line: Line, within: tuple[str, ...] = ()) -> Layout:
        name, arguments = self.resolved(tokens, line)
        if name in within or len(within) > 64:
            raise line.error(f"the type {name!r} contains itself")
        if struct := self.struct(tokens, line):
            layout = self._struct_layout(struct, (*within, name))
        else:
            layout = self._built_in_layout(name, arguments, line, (*within, ""))
        if layout.size > _MAX_BYTES:
            raise line.error(f"{layout.name} has {layout.size:,} bytes; a type must be under 2 GiB")
        return layout

    def _struct_layout(self, struct: Declaration, within: tuple[str, ...]) -> Layout:
        if not 0 < len({each.name for each in struct.members}) == len(struct.members):
            raise struct.line.error("a struct needs members, each with a name of its own")
        members = []
        for member in struct.members:
            given = {
                key: self.integer(value[0], struct.line)
                for key, value in member.attributes.items()
                if key in ("align", "size") and value
            }
            layout = self.layout(member.type, struct.line, within)
            members.append((member.name, layout, given.get("align"), given.get("size")))
        return struct_of(struct.name, members)

    def _built_in_layout(
        self, name: str, arguments: tuple[Tokens, ...], line: Line, within: tuple[str, ...]
    ) -> Layout:
        element = partial(self.layout, arguments[0] if arguments else (), line, within)

        def number(suffix: str = "") -> Layout:
            inner = scalar(SUFFIXES[suffix]) if suffix else element()
            if inner.kind != "scalar":
                raise line.error(f"{name} holds numbers, and not {inner.name}")
            return inner

        if name in SCALARS:
            return scalar(name)
        if name == "atomic":
            return scalar(number().name, atomic=True)
        if found := _VECTOR.fullmatch(name):
            return vector_of(number(found[2]), int(found[1]))
        if found := _MATRIX.fullmatch(name):
            return matrix_of(number(found[3]), int(found[1]), int(found[2]))
        if name == "array":
            count = self.integer(arguments[1], line) if len(arguments) > 1 else None
            if count is not None and count < 1:
                raise line.error(f"an array needs at least one element; this has {count}")
            return array_of(element(), count)
        raise line.error(f"unknown type {name!r}")
