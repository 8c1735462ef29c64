"""Works out WGSL's constant expressions, for sizes, binding numbers and the types of overrides.

Python's numbers stand for abstract ones, and NumPy's for the rest: they convert by the same rules.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .memory_layout import SCALARS, SUFFIXES, Layout
from .parse import Tokens, template_end

UNWORKABLE = (SyntaxError, LookupError, TypeError, ArithmeticError, ValueError, RecursionError)

_TYPES: dict[str, Any] = {name: np.dtype(code).type for name, code in SCALARS.items()}
_TYPES["bool"] = np.bool_
_NUMBER = re.compile(r"(0[xX][\da-fA-F.]+(?:[pP][+-]?\d+)?|\.?\d[\d.eE+-]*)([iufh]?)")
_GENERIC = re.compile(r"array|vec[234]|mat[234]x[234]")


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
        return np.asarray(result).item() if is_abstract else result

    return call


def _of_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    return _abstract_too(lambda *values: function(*(each * 1.0 for each in values)))


def _of_bits(function: Callable[[int], int]) -> Callable[..., Any]:
    return lambda value: type(value)(function(int(value) % 2**32))


def _multiply(a: Any, b: Any) -> Any:
    """A matrix is held as its columns, so its products are NumPy's the other way round."""
    return b @ a if np.ndim(a) + np.ndim(b) > 2 else a * b


def _smoothstep(low: Any, high: Any, x: Any) -> Any:
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _extract_bits(value: Any, offset: Any, count: Any) -> Any:
    count = min(int(count), 32 - min(int(offset), 32))
    bits = int(value) >> int(offset) & ((1 << count) - 1)
    is_negative = count and not isinstance(value, np.unsignedinteger) and bits >> (count - 1)
    return type(value)(bits - (1 << count) * bool(is_negative))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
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
_SAME_IN_NUMPY = (
    "ceil floor round trunc sqrt pow exp exp2 log log2 radians degrees "
    "sin cos tan sinh cosh tanh asin acos atan atan2 asinh acosh atanh"
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_floats(getattr(np, name)) for name in _SAME_IN_NUMPY.split()},
    "abs": abs,
    "sign": _abstract_too(np.sign),
    "fract": _of_floats(lambda x: x - np.floor(x)),
    "inverseSqrt": _of_floats(lambda x: 1 / np.sqrt(x)),
    "saturate": _of_floats(lambda x: np.clip(x, 0, 1)),
    "step": _of_floats(lambda edge, x: np.heaviside(x - edge, 1)),
    "smoothstep": _of_floats(_smoothstep),
    "mix": _of_floats(lambda a, b, t: a * (1 - t) + b * t),
    "fma": _of_floats(lambda a, b, c: a * b + c),
    "ldexp": lambda x, exponent: x * 2.0 ** int(exponent),
    "length": _of_floats(np.linalg.norm),
    "distance": _of_floats(lambda a, b: np.linalg.norm(a - b)),
    "normalize": _of_floats(lambda v: v / np.linalg.norm(v)),
    "cross": np.cross,
    "transpose": np.transpose,
    "determinant": np.linalg.det,
    "all": np.all,
    "any": np.any,
    "min": _abstract_too(np.minimum),
    "max": _abstract_too(np.maximum),
    "clamp": _abstract_too(np.clip),
    "dot": np.dot,
    "select": _select,
    "extractBits": _extract_bits,
    "reverseBits": _of_bits(lambda bits: int(f"{bits:032b}"[::-1], 2)),
    "countOneBits": _of_bits(int.bit_count),
    "countLeadingZeros": _of_bits(lambda bits: 32 - bits.bit_length()),
    "countTrailingZeros": _of_bits(lambda bits: (bits & -bits or 2**32).bit_length() - 1),
    "firstLeadingBit": _of_bits(lambda bits: bits.bit_length() - 1),
    "firstTrailingBit": _of_bits(lambda bits: (bits & -bits).bit_length() - 1),
}


def evaluate(tokens: Tokens, named: Callable[[Tokens], Any]) -> Any:
    """`named` gives the value, function or constructor of a name with its template arguments."""
    # Python parses the operators. It would misread or normalise names, so those get numbers.
    operands: dict[str, Tokens] = {}
    parts, at = [], 0
    while at < len(tokens):
        part, end = tokens[at].text, at + 1
        if part.isidentifier() or _NUMBER.fullmatch(part):
            if _GENERIC.fullmatch(part) and end < len(tokens) and tokens[end].text == "<":
                end = template_end(tokens, end)
            part = f"operand{at}"
            operands[part] = tokens[at:end]
        parts.append(part)
        at = end
    text = re.sub(r"!(?!=)", "~", "".join(parts)).replace("&&", " and ").replace("||", " or ")

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                word = operands[name][0].text
                if number := _NUMBER.fullmatch(word):
                    return _number(*number.groups())
                return word == "true" if word in ("true", "false") else named(operands[name])
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, conditions):
                return _OPERATORS[type(op)](map(value, conditions))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](value(operand))
            case ast.Call(function, arguments):
                return value(function)(*map(value, arguments))
            case ast.Subscript(whole, index):
                return value(whole)[value(index)]
            case ast.Attribute(whole, name):
                return _member(value(whole), operands[name][0].text)
        raise TypeError

    with np.errstate(all="ignore"):
        return value(ast.parse(text, mode="eval").body)


def built_in(name: str) -> Callable[..., Any] | None:
    """Return a function, or a constructor that takes its element type from its arguments."""
    if name == "array":
        return lambda *items: items
    if _GENERIC.fullmatch(name):
        shape = [int(each) for each in name[3:].split("x")]
        return lambda *parts: _filled(shape, np.result_type(0, *parts), *parts)
    return _FUNCTIONS.get(name)


def constructor(layout: Layout) -> Callable[..., Any]:
    """Return a type's constructor. With no arguments, it gives the type's zero value."""
    if layout.members:
        makers = {name: constructor(member) for name, _, member in layout.members}
        return lambda *values: {
            name: converted(member, values[at]) if values else makers[name]()
            for at, (name, _, member) in enumerate(layout.members)
        }
    if layout.kind == "array" and (element := layout.element):
        return lambda *items: (
            tuple(converted(element, each) for each in items)
            or (constructor(element)(),) * (layout.count or 0)
        )
    shape = []
    while layout.element:
        shape.append(layout.count or 0)
        layout = layout.element
    return partial(_filled, shape, _TYPES[layout.name])


def converted(layout: Layout, value: Any) -> Any:
    """Give the abstract numbers in a value the concrete types of a layout."""
    if layout.members:
        return value
    return constructor(layout)(*(value if layout.kind == "array" else [value]))


def _filled(shape: list[int], kind: Any, *parts: Any) -> Any:
    numbers = np.concatenate([np.ravel(each) for each in parts or [0]])
    return np.resize(numbers, shape or 1).reshape(shape).astype(kind)[()]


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
