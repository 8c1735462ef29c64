"""What WGSL's declarations mean: the values of constants, the layouts of types, what uses what."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .memory_layout import SCALARS, Layout, array_of, matrix_of, scalar, struct_of, vector_of
from .parse import Declaration, Line, Module, Tokens, split, text_of

Constant = bool | int | float

_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}
_VECTOR = re.compile(r"vec([234])([fhiu]?)")
_MATRIX = re.compile(r"mat([234])x([234])([fh]?)")
_NUMBER = re.compile(r"(0[xX][\da-fA-F]+|[\d.]+(?:[eE][+-]?\d+)?)([iufh]?)")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a / b if float in (type(a), type(b)) else int(a / b),
    ast.Mod: lambda a, b: type(a)(math.fmod(a, b)),
    ast.LShift: lambda a, b: a << min(b, 64),
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("u32", "i32"), int),
    **dict.fromkeys(("vec2", "vec3", "vec4", "vec2u", "vec3u", "vec2i", "vec3i"), lambda *a: a),
    "f32": float,
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "clamp": lambda value, low, high: min(max(value, low), high),
    "select": lambda no, yes, condition: yes if condition else no,
}


class Scope:
    """The module-scope names of some modules, with `constants` in place of their overrides."""

    def __init__(self, modules: Iterable[Module], constants: Mapping[str, Constant]) -> None:
        self.names = {
            each.name: each for module in modules for each in module.declarations if each.name
        }
        self._constants = constants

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
            value = self._value(tokens)
        except (SyntaxError, LookupError, TypeError, ArithmeticError, ValueError, RecursionError):
            value = None
        if type(value) is not int:
            raise line.error(
                f"cannot work out {text_of(tokens)!r} as a whole number; write it with constants, "
                "overrides that have a value, and arithmetic"
            )
        return value

    def _value(self, tokens: Tokens) -> Any:
        numbers = ((token, _NUMBER.fullmatch(token.text)) for token in tokens)
        text = "".join(found[1] if found else token.text for token, found in numbers)
        return self._evaluate(ast.parse(re.sub(r"<[ui]32>", "", text), mode="eval").body)

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name("true" | "false" as name):
                return name == "true"
            case ast.Name(name) if name in self._constants:
                return self._constants[name]
            case ast.Name(name) if self.names[name].kind in ("const", "override"):
                return self._value(self.names[name].value)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](self._evaluate(left), self._evaluate(right))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](self._evaluate(operand))
            case ast.Call(ast.Name(name), arguments):
                return _FUNCTIONS[name](*map(self._evaluate, arguments))
            case ast.Attribute(vector, axis):
                parts = self._evaluate(vector)
                return parts["xyzw".index(axis) if len(parts) > 1 else 0]
        raise TypeError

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

        def inner(suffix: str = "") -> Layout:
            if suffix:
                return scalar(_SUFFIXES[suffix])
            return self.layout(arguments[0] if arguments else (), line, (*within, ""))

        if (struct := self.names.get(name)) and struct.kind == "struct" and struct.members:
            members = []
            for member in struct.members:
                given = {
                    key: self.integer(value[0], struct.line)
                    for key, value in member.attributes.items()
                    if key in ("align", "size") and value
                }
                layout = self.layout(member.type, struct.line, (*within, name))
                members.append((member.name, layout, given.get("align"), given.get("size")))
            return struct_of(name, members)
        if name in SCALARS:
            return scalar(name)
        if name == "atomic":
            return scalar(inner().name, atomic=True)
        if found := _VECTOR.fullmatch(name):
            return vector_of(inner(found[2]), int(found[1]))
        if found := _MATRIX.fullmatch(name):
            return matrix_of(inner(found[3]), int(found[1]), int(found[2]))
        if name == "array":
            count = self.integer(arguments[1], line) if len(arguments) > 1 else None
            if count is not None and count < 1:
                raise line.error(f"an array needs at least one element; this has {count}")
            return array_of(inner(), count)
        raise line.error(f"unknown type {name!r}")
