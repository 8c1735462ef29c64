"""The WGSL of SPIR-V's constants, arithmetic and built-in functions."""

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from .module import U32, Instruction, Type, Unsupported


class Value(NamedTuple):
    text: str
    type: Type
    constant: Any = None  # its number, or a list of them, if the compiler knows it


# Each template has its operands as {0}, {1} and so on, and its result's type as {T}.
_COMPARISONS = {"Equal": "==", "NotEqual": "!=", "LessThan": "<", "GreaterThan": ">"}
_COMPARISONS |= {"LessThanEqual": "<=", "GreaterThanEqual": ">="}
_OPERATORS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Rem": "%"}
_PRODUCTS = "VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector"
_DERIVATIVES = [x + y for x in ("DPdx", "DPdy", "Fwidth") for y in ("", "Fine", "Coarse")]
_PLAIN = {
    **{f"F{name}": f"{{0}} {sign} {{1}}" for name, sign in _OPERATORS.items()},
    **{
        f"{kind}{name}": f"({{0}} {sign} {{1}})"
        for kind in ("FOrd", "FUnord", "Logical")
        for name, sign in _COMPARISONS.items()
    },
    # naga's != is false of a NaN, and x != x is the usual test for one.
    "FUnordNotEqual": "!({0} == {1})",
    **dict.fromkeys((*_PRODUCTS.split(), "MatrixTimesMatrix"), "{0} * {1}"),
    **{name: f"{name[:3].lower()}{name[3:]}({{0}})" for name in _DERIVATIVES},
    **{"FNegate": "-{0}", "FMod": "{0} - {1} * floor({0} / {1})", "FConvert": "{T}({0})"},
    **{"Dot": "dot({0}, {1})", "Transpose": "transpose({0})", "Any": "any({0})", "All": "all({0})"},
    **{"LogicalOr": "{0} | {1}", "LogicalAnd": "{0} & {1}", "LogicalNot": "!{0}"},
    **{"CopyObject": "{0}", "VectorExtractDynamic": "{0}[{1}]"},
    "QuantizeToF16": "quantizeToF16({0})",
}
# It has the divisor's sign. Adding the divisor to every remainder could overflow.
_SIGNED_MODULO = "{0} % {1} + {1} * {T}((sign({0} % {1}) * sign({1}) < {T}()))"
# By the sign that the operands are taken to have. With "", any will do.
_INTEGER = {
    **{
        f"{kind}{name}": (sign, f"{{0}} {operator} {{1}}")
        for kind, sign in (("I", ""), ("U", "u"), ("S", "i"))
        for name, operator in _OPERATORS.items()
    },
    **{
        f"{kind}{name}": (sign, f"({{0}} {operator} {{1}})")
        for kind, sign in (("I", ""), ("U", "u"), ("S", "i"))
        for name, operator in _COMPARISONS.items()
    },
    **{"UMod": ("u", "{0} % {1}"), "SMod": ("i", _SIGNED_MODULO)},
    **{"BitwiseOr": ("", "{0} | {1}"), "BitwiseAnd": ("", "{0} & {1}"), "Not": ("", "~{0}")},
    **{"BitwiseXor": ("", "{0} ^ {1}"), "SNegate": ("i", "-{0}")},
    **{"BitReverse": ("", "reverseBits({0})"), "BitCount": ("", "countOneBits({0})")},
    **{"SAbs": ("i", "abs({0})"), "SSign": ("i", "sign({0})")},
    **{"UMin": ("u", "min({0}, {1})"), "SMin": ("i", "min({0}, {1})")},
    **{"UMax": ("u", "max({0}, {1})"), "SMax": ("i", "max({0}, {1})")},
    **{"UClamp": ("u", "clamp({0}, {1}, {2})"), "SClamp": ("i", "clamp({0}, {1}, {2})")},
    **{"FindILsb": ("", "firstTrailingBit({0})"), "FindSMsb": ("i", "firstLeadingBit({0})")},
    "FindUMsb": ("u", "firstLeadingBit({0})"),
}
_SHIFTS = {"ShiftRightLogical": ("u", ">>"), "ShiftRightArithmetic": ("i", ">>")}
_SHIFTS["ShiftLeftLogical"] = "", "<<"
# GLSL.std.450, from 1. A name in lower case is WGSL's own, for a function of the same operands.
_GLSL_FUNCTIONS = (
    "- round round trunc abs SAbs sign SSign floor ceil fract radians degrees sin cos tan asin "
    "acos atan sinh cosh tanh asinh acosh atanh atan2 pow exp log exp2 log2 sqrt inverseSqrt "
    "determinant MatrixInverse Modf ModfStruct min UMin SMin max UMax SMax clamp UClamp SClamp "
    "mix IMix step smoothstep fma Frexp FrexpStruct Ldexp pack4x8snorm pack4x8unorm pack2x16snorm "
    "pack2x16unorm pack2x16float PackDouble2x32 unpack2x16snorm unpack2x16unorm unpack2x16float "
    "unpack4x8snorm unpack4x8unorm UnpackDouble2x32 length distance cross Normalize FaceForward "
    "Reflect Refract FindILsb FindSMsb FindUMsb InterpolateAtCentroid InterpolateAtSample "
    "InterpolateAtOffset min max clamp "
)
GLSL_FUNCTIONS = _GLSL_FUNCTIONS.split()
_OF_VECTORS = {
    "Normalize": "normalize({0})",
    "FaceForward": "faceForward({0}, {1}, {2})",
    "Reflect": "reflect({0}, {1})",
    "Refract": "refract({0}, {1}, {2})",
}
_FROM_BITS = "fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }"


def is_derivative(op: str) -> bool:
    return op in _DERIVATIVES


def literal(type: Type, number: Any, helpers: dict[str, None]) -> str:
    if type.kind == "b":
        return str(bool(number)).lower()
    if type.kind == "f" and not math.isfinite(number):  # WGSL has no way to write these.
        helpers[_FROM_BITS] = None
        return f"{type.wgsl}(from_bits({struct.unpack('<I', struct.pack('<f', number))[0]}u))"
    if type.wgsl == "u64":
        return f"{number}lu"
    return f"{number}u" if type.kind == "u" else f"{type.wgsl}({number!r})"


def signed(value: Value, kind: str) -> Value:
    """Return the same bits as whole numbers of this sign."""
    if not kind or value.type.scalar.kind == kind:
        return value
    type = value.type.of(kind)
    return Value(_wrapped(f"bitcast<{type.wgsl}>({value.text})", type), type)


def _wrapped(text: str, type: Type) -> str:
    return f"extractBits({text}, 0u, {type.scalar.bits}u)" if type.is_narrow else text


def _as(text: str, type: Type, wanted: Type) -> str:
    """Give a result of one sign the sign that its instruction declares."""
    if wanted.scalar.kind == "b":
        return text
    return signed(Value(_wrapped(text, type), type), wanted.scalar.kind).text


def part(value: Value, index: int) -> Value:
    type = value.type
    if type.members:
        return Value(f"{value.text}.m{index}", type.members[index].type)
    return Value(f"{value.text}[{index}]", type.inner)


def components(value: Value) -> list[Value]:
    return [value] if value.type.is_scalar else [part(value, x) for x in range(value.type.count)]


def constructed(type: Type, parts: Sequence[str]) -> str:
    return f"{type.wgsl}({', '.join(parts)})"


def expression(op: str, result: Type, operands: Sequence[Value], helpers: dict[str, None]) -> str:
    """Write an instruction whose operands are all values. `helpers` gets the functions it needs."""
    texts, first = [each.text for each in operands], operands[0] if operands else None
    if op == "CompositeConstruct":
        return constructed(result, texts)
    if not first:
        raise Unsupported(op)
    if op in _PLAIN:
        return _PLAIN[op].format(*texts, T=result.wgsl)
    if op == "fma" and result.scalar.kind != "f":  # Slang's mad of whole numbers
        return "{} * {} + {}".format(*texts)
    if op[0].islower():
        return f"{op}({', '.join(texts)})"
    if op in _INTEGER:
        sign, template = _INTEGER[op]
        type = first.type.of(sign or first.type.scalar.kind)
        texts = [signed(each, type.scalar.kind).text for each in operands]
        return _as(template.format(*texts, T=type.wgsl), type, result)
    if op in _SHIFTS:
        sign, operator = _SHIFTS[op]
        base, count = signed(first, sign), operands[1].type.of("u", 32)
        # Direct3D takes the count's lowest bits, and shaders rely on it.
        mask = f"{count.wgsl}({max(base.type.scalar.bits, 32) - 1}u)"
        return _as(f"{base.text} {operator} ({count.wgsl}({texts[1]}) & {mask})", base.type, result)
    if op in _OF_VECTORS:
        if not result.is_scalar:
            return _OF_VECTORS[op].format(*texts)
        flat = [f"vec2({each}, 0)" for each in texts]
        return _OF_VECTORS[op].format(*flat[:2], *(texts if op == "Refract" else flat)[2:]) + ".x"
    return _special(op, result, operands, helpers)


def _special(op: str, result: Type, operands: Sequence[Value], helpers: dict[str, None]) -> str:
    first, texts = operands[0], [each.text for each in operands]
    match op:
        case "ConvertFToU" | "ConvertFToS":
            type = result.of("u" if op[-1] == "U" else "i")
            return _as(f"{type.wgsl}({first.text})", type, result)
        case "ConvertSToF" | "ConvertUToF":
            return f"{result.wgsl}({signed(first, 'u' if 'U' in op else 'i').text})"
        case "UConvert" | "SConvert":
            type = result.of("u" if op[0] == "U" else "i")
            return _as(f"{type.wgsl}({signed(first, type.scalar.kind).text})", type, result)
        case "Bitcast":
            return bitcast(first, result)
        case "IsNan" | "IsInf":
            words = first.type.of("u", 32).wgsl
            bits = f"bitcast<{words}>({first.type.of('f', 32).wgsl}({first.text}))"
            test = ">" if op == "IsNan" else "=="
            return f"(({bits} & {words}(0x7fffffffu)) {test} {words}(0x7f800000u))"
        case "Select" if result.is_scalar or result.kind == "vector":
            return f"select({texts[2]}, {texts[1]}, {texts[0]})"
        case "Select":
            return f"array({texts[2]}, {texts[1]})[u32({texts[0]})]"
        case "OuterProduct":
            return constructed(result, [f"{texts[0]} * {x.text}" for x in components(operands[1])])
        case "BitFieldInsert":
            inserted = signed(operands[1], first.type.scalar.kind).text
            return f"insertBits({texts[0]}, {inserted}, u32({texts[2]}), u32({texts[3]}))"
        case "BitFieldSExtract" | "BitFieldUExtract":
            base = signed(first, "u" if "U" in op else "i")
            text = f"extractBits({base.text}, u32({texts[1]}), u32({texts[2]}))"
            return _as(text, base.type, result)
        case "IAddCarry" | "ISubBorrow":
            a, b = texts
            value = f"{a} + {b}" if op == "IAddCarry" else f"{a} - {b}"
            carry = f"{value} < {a}" if op == "IAddCarry" else f"{a} < {b}"
            return constructed(result, [value, f"{first.type.wgsl}(({carry}))"])
        case "UMulExtended" | "SMulExtended":
            wide, count = first.type.of(first.type.scalar.kind, 64).wgsl, first.type.of("u").wgsl
            high = f"({wide}({texts[0]}) * {wide}({texts[1]})) >> {count}(32u)"
            return constructed(result, [f"{texts[0]} * {texts[1]}", f"{first.type.wgsl}({high})"])
        case "SDot" | "UDot":
            return f"dot({', '.join(f'{first.type.of(result.kind).wgsl}({x})' for x in texts)})"
        case "Ldexp":
            return f"ldexp({texts[0]}, {signed(operands[1], 'i').text})"
        case "ModfStruct":
            return constructed(result, [f"{texts[0]} - trunc({texts[0]})", f"trunc({texts[0]})"])
        case "FrexpStruct":
            exponent = f"{result.children[1].wgsl}(frexp({texts[0]}).exp)"
            return constructed(result, [f"frexp({texts[0]}).fract", exponent])
        case "MatrixInverse":
            name = f"inverse{result.count}_{result.scalar.wgsl}"
            helpers[_inverse(name, result)] = None
            return f"{name}({texts[0]})"
    raise Unsupported(op)


def _inverse(name: str, type: Type) -> str:
    """Write the function that inverts a matrix: its adjugate over its determinant."""
    size, scalar = type.count, type.scalar.wgsl

    def cofactor(column: int, row: int) -> str:
        rest = [f"m[{c}][{r}]" for c in range(size) if c != row for r in range(size) if r != column]
        side = size - 1
        minor = f"determinant(mat{side}x{side}<{scalar}>({', '.join(rest)}))"
        return "-" * ((column + row) % 2) + (minor if side > 1 else rest[0])

    adjugate = constructed(type, [cofactor(c, r) for c in range(size) for r in range(size)])
    return (
        f"fn {name}(m: {type.wgsl}) -> {type.wgsl} {{ return {adjugate} * (1 / determinant(m)); }}"
    )


def to_bits(value: Value) -> str:
    """Return a scalar's bits as a u32, or as a u64 if it has 64."""
    type = value.type
    if type.kind == "b":
        return f"u32({value.text})"
    if type.wgsl == "f16":
        return f"pack2x16float(vec2f(f32({value.text}), 0.0))"
    if type.kind == "f":
        return f"bitcast<u{type.bits}>({value.text})"
    return signed(value, "u").text


def from_bits(bits: str, type: Type) -> str:
    """Return the scalar that is in the lowest of these bits."""
    if type.kind == "b":
        return f"({bits} != 0u)"
    if type.wgsl == "f16":
        return f"f16(unpack2x16float({bits}).x)"
    return _wrapped(bits if type.kind == "u" else f"bitcast<{type.wgsl}>({bits})", type)


def bitcast(value: Value, result: Type) -> str:
    have, want = value.type.scalar.bits, result.scalar.bits
    if have == want >= 32:
        return f"bitcast<{result.wgsl}>({value.text})"
    pieces, word = [to_bits(each) for each in components(value)], U32.of("u", want).wgsl
    if have >= want:
        shifts = range(0, have, want)
        words = [f"{word}({each} >> {shift}u)" for each in pieces for shift in shifts]
    else:
        shifted = [f"({word}({each}) << {at * have % want}u)" for at, each in enumerate(pieces)]
        ratio = want // have
        words = [f"({' | '.join(shifted[at : at + ratio])})" for at in range(0, len(pieces), ratio)]
    return constructed(result, [from_bits(each, result.scalar) for each in words])


_REDUCTIONS = {"IAdd": "Add", "FAdd": "Add", "IMul": "Mul", "FMul": "Mul"}
_REDUCTIONS |= {kind + name: name for kind in "SUF" for name in ("Min", "Max")}
_REDUCTIONS |= {kind + x: x for kind in ("Bitwise", "Logical") for x in ("And", "Or", "Xor")}
_SCANS = ("", "Inclusive", "Exclusive")
LANE = "lane"  # a private variable, which the entry point sets
# The lanes below one, as a ballot.
BELOW = """fn lanes_below(end: u32) -> vec4u {
    let count = clamp(vec4i(i32(end)) - vec4i(0, 32, 64, 96), vec4i(0), vec4i(32));
    return select((vec4u(1u) << (vec4u(count) & vec4u(31u))) - 1u, ~vec4u(0u), count == vec4i(32));
}"""
LANE_DECLARATION = f"var<private> {LANE}: u32;"


def wave(each: Instruction, scan: int, operands: Sequence[Value], helpers: dict[str, None]) -> str:
    """Write a subgroup operation. `scan` is its group operation, if it takes one."""
    op, result = each.op.removeprefix("Wave"), each.type
    texts = [operand.text for operand in operands]
    if op in ("Elect", "InverseBallot") or (op == "BallotBitCount" and scan):
        helpers |= {LANE_DECLARATION: None, BELOW: None}
    match op:
        case "Elect":
            return f"({LANE} == subgroupBroadcastFirst({LANE}))"
        case "All" | "Any" | "Ballot":
            return f"subgroup{op}({texts[0]})"
        case "BallotBitCount":
            mask = ("", f" & lanes_below({LANE} + 1u)", f" & lanes_below({LANE})")[scan]
            return f"dot(countOneBits({texts[0]}{mask}), vec4u(1u))"
        case "InverseBallot" | "BallotBitExtract":
            lane = f"u32({(*texts, LANE)[1]})"
            return f"((({texts[0]}[{lane} / 32u] >> ({lane} % 32u)) & 1u) != 0u)"
        case "BallotFindLSB" | "BallotFindMSB":
            function = "firstTrailingBit" if "LSB" in op else "firstLeadingBit"
            found = "0xffffffffu"
            for word in range(4)[:: -1 if "LSB" in op else 1]:
                bits = f"{texts[0]}[{word}]"
                found = f"select({found}, {32 * word}u + {function}({bits}), {bits} != 0u)"
            return found
    value = operands[0]
    if is_bool := value.type.scalar.kind == "b":  # WGSL's functions take only numbers.
        value = Value(f"{value.type.of('u').wgsl}({value.text})", value.type.of("u"))
    if op == "AllEqual":
        return f"subgroupAll(all({value.text} == subgroupBroadcastFirst({value.text})))"
    if op in _REDUCTIONS:
        if scan > 2 or (scan and _REDUCTIONS[op] not in ("Add", "Mul")):
            raise Unsupported(f"a clustered or prefix {_REDUCTIONS[op]} across a wave")
        value = signed(value, {"S": "i", "U": "u"}.get(op[0], ""))
        text = f"subgroup{_SCANS[scan]}{_REDUCTIONS[op]}({value.text})"
    elif op == "BroadcastFirst":
        text = f"subgroupBroadcastFirst({value.text})"
    elif op == "QuadSwap":
        text = f"quadSwap{('X', 'Y', 'Diagonal')[operands[1].constant]}({value.text})"
    elif op == "QuadBroadcast":
        helpers[LANE_DECLARATION] = None
        text = f"subgroupShuffle({value.text}, ({LANE} & ~3u) + u32({texts[1]}))"
    else:
        text = f"subgroup{op.replace('Broadcast', 'Shuffle')}({value.text}, u32({texts[1]}))"
    if is_bool or result.scalar.kind == "f":
        return f"{result.wgsl}({text})"
    return _as(text, value.type, result)
