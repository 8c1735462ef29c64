"""Works out WGSL's constant expressions, for sizes, binding numbers and the types of overrides.

Python's numbers stand for abstract ones, and NumPy's for the rest: they convert by the same rules.
"""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .memory_layout import SCALARS, SUFFIXES
from .parse import Tokens

UNWORKABLE = (SyntaxError, LookupError, TypeError, ArithmeticError, ValueError, RecursionError)

_TYPES: dict[str, Any] = {name: np.dtype(code).type for name, code in SCALARS.items()}
_TYPES["bool"] = np.bool_
_NUMBER = re.compile(r"(0[xX][\da-fA-F.]+(?:[pP][+-]?\d+)?|\.?\d[\d.eE+-]*)([iufh]?)")
_TEMPLATE = re.compile(r"\b(_vec[234]|_array)<(\w+)(?:,[^<>]*)?>")
_VECTOR = re.compile(r"vec([234])([fhiu]?)(?:_(\w+))?")


def _is_whole(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "iu"


def _remainder(a: Any, b: Any) -> Any:
    return abs(a) % abs(b) * (1 - 2 * (a < 0) if np.any(a < 0) else 1)


def _select(no: Any, yes: Any, condition: Any) -> Any:
    chosen = np.where(condition, yes, no)[()]
    return chosen.item() if {type(no), type(yes)} <= {int, float} else chosen


def _abstract_too(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*values: Any) -> Any:
        result = function(*values)
        is_abstract = all(type(each) in (int, float) for each in values)
        return result.item() if is_abstract else result

    return call


def _of_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    return _abstract_too(lambda *values: function(*(each * 1.0 for each in values)))


def _of_bits(function: Callable[[int], int]) -> Callable[..., Any]:
    return lambda value: type(value)(function(int(value) % 2**32))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: (a - _remainder(a, b)) // b if _is_whole(a) and _is_whole(b) else a / b,
    ast.Mod: _remainder,
    ast.LShift: lambda a, b: a << min(int(b), 64),
    ast.RShift: lambda a, b: a >> int(b),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.Invert: lambda a: not a if isinstance(a, bool) else ~a,
    ast.And: all,
    ast.Or: any,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_SAME_IN_NUMPY = "ceil floor round trunc sqrt pow exp exp2 log log2 sin cos tan radians degrees"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_floats(getattr(np, name)) for name in _SAME_IN_NUMPY.split()},
    "abs": abs,
    "min": _abstract_too(np.minimum),
    "max": _abstract_too(np.maximum),
    "clamp": _abstract_too(np.clip),
    "dot": np.dot,
    "select": _select,
    "countOneBits": _of_bits(int.bit_count),
    "countLeadingZeros": _of_bits(lambda bits: 32 - bits.bit_length()),
    "countTrailingZeros": _of_bits(lambda bits: (bits & -bits or 2**32).bit_length() - 1),
    "firstLeadingBit": _of_bits(lambda bits: bits.bit_length() - 1),
    "firstTrailingBit": _of_bits(lambda bits: (bits & -bits).bit_length() - 1),
}


def evaluate(tokens: Tokens, named: Callable[[str], Any]) -> Any:
    """`named` gives the value or the constructor that a name is declared as, or None."""
    literals: dict[str, Any] = {"_true": True, "_false": False}
    parts = []
    for index, token in enumerate(tokens):
        if number := _NUMBER.fullmatch(token.text):
            parts.append(f"number{index}")
            literals[parts[-1]] = _number(*number.groups())
        else:  # WGSL's names may be Python's keywords.
            parts.append("_" * token.text.isidentifier() + token.text)
    text = re.sub(r"!(?!=)", "~", "".join(parts)).replace("&&", " and ").replace("||", " or ")

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in literals:
                return literals[name]
            case ast.Name(name):
                return built_in(name[1:]) if (own := named(name[1:])) is None else own
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, operands):
                return _OPERATORS[type(op)](map(value, operands))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](value(operand))
            case ast.Call(function, arguments):
                return value(function)(*map(value, arguments))
            case ast.Subscript(whole, index):
                return value(whole)[value(index)]
            case ast.Attribute(whole, name):
                return _member(value(whole), name[1:])
        raise TypeError

    with np.errstate(all="ignore"):
        return value(ast.parse(_TEMPLATE.sub(r"\1\2", text), mode="eval").body)


def built_in(name: str) -> Callable[..., Any]:
    """A function, or a type's constructor. The element type follows a '_', as in vec2_u32."""
    if name in _TYPES:
        return lambda value=0: np.asarray(value).astype(_TYPES[name])[()]
    if found := _VECTOR.fullmatch(name):
        element = _TYPES.get(found[3] or SUFFIXES.get(found[2], ""))
        return lambda *parts: np.resize(np.hstack(parts or [0]), int(found[1])).astype(
            element or np.result_type(0, *parts)
        )
    if name.partition("_")[0] == "array":
        return lambda *items: items
    return _FUNCTIONS[name]


def type_of(value: Any) -> str:
    """What a scalar is as an override."""
    abstract = {bool: "bool", int: "i32", float: "f32"}
    return (abstract | {kind: name for name, kind in _TYPES.items()})[type(value)]


def _number(digits: str, suffix: str) -> Any:
    number: float
    if digits[:2] in ("0x", "0X"):
        number = float.fromhex(digits) if re.search("[.pP]", digits) else int(digits, 16)
    else:
        number = int(digits) if digits.isdigit() else float(digits)
    return _TYPES[SUFFIXES[suffix]](number) if suffix else number


def _member(whole: Any, name: str) -> Any:
    if isinstance(whole, dict):
        return whole[name]
    axes = ["xyzwrgba".index(each) % 4 for each in name]
    return whole[axes if len(axes) > 1 else axes[0]]
