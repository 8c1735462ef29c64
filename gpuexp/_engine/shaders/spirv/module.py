"""Decodes a SPIR-V module into its types, constants, variables and functions."""

import operator
import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

# Runs of opcodes, by the number of the first. A name that ends in "!" has no result.
_RUNS = {
    1: "Undef",
    5: "Name! MemberName! String! Line!",
    11: "ExtInstImport! ExtInst",
    15: "EntryPoint! ExecutionMode!",
    19: "TypeVoid! TypeBool! TypeInt! TypeFloat! TypeVector! TypeMatrix! TypeImage! TypeSampler! "
    "TypeSampledImage! TypeArray! TypeRuntimeArray! TypeStruct! TypeOpaque! TypePointer!",
    41: "ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull",
    48: "ConstantTrue ConstantFalse Constant ConstantComposite SpecConstantOp",
    54: "Function FunctionParameter FunctionEnd! FunctionCall",
    59: "Variable ImageTexelPointer Load Store! CopyMemory! CopyMemorySized! AccessChain "
    "AccessChain PtrAccessChain ArrayLength",
    71: "Decorate! MemberDecorate!",
    77: "VectorExtractDynamic VectorInsertDynamic VectorShuffle CompositeConstruct "
    "CompositeExtract CompositeInsert CopyObject Transpose",
    86: "SampledImage ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod "
    "ImageSampleDrefExplicitLod ImageSampleProjImplicitLod ImageSampleProjExplicitLod "
    "ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod ImageFetch ImageGather "
    "ImageDrefGather ImageRead ImageWrite! Image",
    103: "ImageQuerySizeLod ImageQuerySize ImageQueryLod ImageQueryLevels ImageQuerySamples",
    109: "ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16",
    124: "Bitcast",
    126: "SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod "
    "VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix "
    "OuterProduct Dot IAddCarry ISubBorrow UMulExtended SMulExtended",
    154: "Any All IsNan IsInf",
    164: "LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual "
    "UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan "
    "ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan "
    "FUnordLessThan FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual "
    "FOrdGreaterThanEqual FUnordGreaterThanEqual",
    194: "ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd "
    "Not BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount",
    207: "DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse",
    224: "ControlBarrier! MemoryBarrier!",
    227: "AtomicLoad AtomicStore! AtomicExchange AtomicCompareExchange AtomicCompareExchange "
    "AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax "
    "AtomicUMax AtomicAnd AtomicOr AtomicXor",
    245: "Phi LoopMerge! SelectionMerge! Label! Branch! BranchConditional! Switch! Kill! Return! "
    "ReturnValue! Unreachable!",
    317: "NoLine!",
    331: "ExecutionModeId!",
    333: "WaveElect WaveAll WaveAny WaveAllEqual WaveBroadcast WaveBroadcastFirst WaveBallot "
    "WaveInverseBallot WaveBallotBitExtract WaveBallotBitCount WaveBallotFindLSB WaveBallotFindMSB "
    "WaveShuffle WaveShuffleXor WaveShuffleUp WaveShuffleDown WaveIAdd WaveFAdd WaveIMul WaveFMul "
    "WaveSMin WaveUMin WaveFMin WaveSMax WaveUMax WaveFMax WaveBitwiseAnd WaveBitwiseOr "
    "WaveBitwiseXor WaveLogicalAnd WaveLogicalOr WaveLogicalXor WaveQuadBroadcast WaveQuadSwap",
    400: "CopyObject",  # CopyLogical: structs with the same members are one type here.
    4416: "Kill!",
    4433: "ExtInst",  # with forward references
    4450: "SDot UDot",
    5380: "Demote!",
    5614: "AtomicFMin AtomicFMax",
    6035: "AtomicFAdd",
}
_OPCODES = {
    first + offset: name
    for first, names in _RUNS.items()
    for offset, name in enumerate(names.split())
}
_DEBUG_DECLARE, _DEBUG_LINE = 28, 103
_FOLDED: dict[str, Callable[..., Any]] = {
    "IAdd": operator.add,
    "ISub": operator.sub,
    "IMul": operator.mul,
    "SNegate": operator.neg,
    "Not": operator.inv,
    "BitwiseXor": operator.xor,
    "LogicalNot": operator.not_,
    "ShiftLeftLogical": lambda a, b: a << (b & 63),
    "Select": lambda test, a, b: a if test else b,
    "UConvert": operator.pos,
    "SConvert": operator.pos,
    "FConvert": operator.pos,
    **dict.fromkeys(("UDiv", "SDiv"), lambda a, b: int(a / b) if b else 0),
    **dict.fromkeys(("UMod", "SMod"), lambda a, b: a % b if b else 0),
    **dict.fromkeys(("ShiftRightLogical", "ShiftRightArithmetic"), operator.rshift),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), operator.or_),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd"), operator.and_),
    **dict.fromkeys(("IEqual", "LogicalEqual"), operator.eq),
    **dict.fromkeys(("INotEqual", "LogicalNotEqual"), operator.ne),
    **{f"{sign}LessThan": operator.lt for sign in "US"},
    **{f"{sign}LessThanEqual": operator.le for sign in "US"},
    **{f"{sign}GreaterThan": operator.gt for sign in "US"},
    **{f"{sign}GreaterThanEqual": operator.ge for sign in "US"},
}


class Decoration(IntEnum):
    SPEC_ID = 1
    BUFFER_BLOCK = 3
    ROW_MAJOR = 4
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    NO_PERSPECTIVE = 13
    FLAT = 14
    CENTROID = 16
    SAMPLE = 17
    LOCATION = 30
    OFFSET = 35


class Storage(IntEnum):
    HANDLE = 0
    INPUT = 1
    UNIFORM = 2
    OUTPUT = 3
    WORKGROUP = 4
    PRIVATE = 6
    FUNCTION = 7
    PUSH_CONSTANT = 9
    BUFFER = 12


class Unsupported(Exception):
    """The module uses something that WebGPU lacks. The message names it."""


Decorations = Mapping[int, int]


class Member(NamedTuple):
    name: str
    type: "Type"
    decorations: Decorations

    @property
    def offset(self) -> int:
        return self.decorations.get(Decoration.OFFSET, 0)


@dataclass(frozen=True, eq=False)
class Type:
    """`kind` is "b", "i", "u" or "f" for a scalar. A matrix is `count` vectors."""

    kind: str
    bits: int = 32
    element: "Type | None" = None  # or what a pointer points to, or an image's scalar
    count: int = 1  # 0 for an array of any length
    stride: int = 0
    members: tuple[Member, ...] = ()
    name: str = ""
    is_buffer_block: bool = False
    operands: tuple[int, ...] = ()  # an image's, from its dimension on; a pointer's storage class

    @property
    def inner(self) -> "Type":
        assert self.element
        return self.element

    @property
    def scalar(self) -> "Type":
        return self.element.scalar if self.element else self

    @property
    def is_scalar(self) -> bool:
        return len(self.kind) == 1

    @property
    def is_data(self) -> bool:
        return self.is_scalar or self.kind in ("vector", "matrix", "array", "struct")

    @property
    def is_narrow(self) -> bool:
        """Whether it is made of whole numbers that WGSL holds in more bits than they have."""
        return self.scalar.kind in ("i", "u") and self.scalar.bits < 32

    @property
    def children(self) -> "list[Type]":
        return [self.element] * self.count if self.element else [x.type for x in self.members]

    @property
    def scalars(self) -> int:
        return 1 if self.is_scalar else sum(each.scalars for each in self.children)

    def parts(self) -> "Iterator[Type]":
        """Yield this type, and every type that it is made of."""
        yield self
        for each in [self.element] if self.element else self.children:
            yield from each.parts()

    def of(self, kind: str, bits: int = 0) -> "Type":
        """Return a scalar or a vector of this length, of another kind of number."""
        scalar = Type(kind, bits or self.scalar.bits)
        return scalar if self.is_scalar else replace(self, element=scalar)

    @property
    def wgsl(self) -> str:
        match self.kind:
            case "b":
                return "bool"
            case "i" | "u" | "f":
                return f"{self.kind}{self.bits if self.kind == 'f' else max(self.bits, 32)}"
            case "vector":
                return f"vec{self.count}<{self.inner.wgsl}>"
            case "matrix":
                return f"mat{self.count}x{self.inner.count}<{self.scalar.wgsl}>"
            case "array":
                return f"array<{self.inner.wgsl}{f', {self.count}' * bool(self.count)}>"
            case "struct":
                return f"S_{zlib.crc32(self.fields.encode()):08x}"
        raise Unsupported(f"a value of the type {self.kind}")

    @property
    def fields(self) -> str:
        """A struct's members in WGSL, which has no empty struct."""
        types = [each.wgsl for each in self.children] or ["u32"]
        return ", ".join(f"m{index}: {each}" for index, each in enumerate(types))


U32 = Type("u")
Position = tuple[str, int]  # a file, and a line of it


class Instruction(NamedTuple):
    op: str
    type: Type
    id: int
    args: tuple[int, ...]
    position: Position | None


@dataclass
class Function:
    id: int
    result: Type
    parameters: list[Instruction] = field(default_factory=list)
    blocks: dict[int, list[Instruction]] = field(default_factory=dict)


class Module:
    """One entry point's module. `overrides` gives specialisation constants, by name or by id."""

    def __init__(self, code: bytes, overrides: Mapping[str, Any]) -> None:
        self.names: dict[int, str] = {}
        self.decorations: dict[int, dict[int, int]] = defaultdict(dict)
        self.types: dict[int, Type] = {}  # of types, and of all that has one
        # A number, the ids of a composite's parts, or None for zeros.
        self.constants: dict[int, Any] = {}
        self.variables: dict[int, Instruction] = {}
        self.functions: dict[int, Function] = {}
        self.specialised: set[str] = set()
        self.entry = self.glsl_functions = self._debug_functions = 0
        self.has_declarations = False  # Instructions named Declare say where variables begin.
        self._overrides, self._size = overrides, (1, 1, 1)
        self._size_ids: tuple[int, ...] = ()
        self._member_names: dict[tuple[int, int], str] = {}
        self._member_decorations: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        function, block = None, list[Instruction]()
        for each in self._instructions(code):
            if each.op == "Function":
                function = self.functions[each.id] = Function(each.id, each.type)
            elif each.op == "FunctionEnd":
                function = None
            elif not function or each.op == "Undef":
                self._declare(each)
            elif each.op == "FunctionParameter":
                function.parameters.append(each)
            elif each.op == "Label":
                block = function.blocks[each.args[0]] = []
            else:
                block.append(each)

    @property
    def workgroup_size(self) -> tuple[int, ...]:
        ids = self._size_ids
        for id, value in self.constants.items():
            if self.decorations[id].get(Decoration.BUILT_IN) == 25:  # WorkgroupSize
                ids = value
        return tuple(self.constants[each] for each in ids) or self._size

    def bytes_of(self, id: int) -> bytes:
        """Return a constant of 32-bit scalars, with no padding."""
        type, value = self.types[id], self.constants[id]
        if isinstance(value, tuple):
            return b"".join(map(self.bytes_of, value))
        if value is None:
            return bytes(4 * type.scalars)
        return np.array(value, f"<{type.kind.replace('b', 'u')}4").tobytes()

    def _instructions(self, code: bytes) -> Iterator[Instruction]:
        words, at, position = struct.unpack(f"<{len(code) // 4}I", code), 5, None
        void = Type("void")
        while at < len(words):
            opcode, length = words[at] & 0xFFFF, words[at] >> 16
            name, args = _OPCODES.get(opcode, f"instruction {opcode}!"), words[at + 1 : at + length]
            at += length
            if name == "Line!":
                position = self.names.get(args[0], ""), args[1]
            elif name == "ExtInst" and args[2] == self._debug_functions:
                if args[3] == _DEBUG_LINE:
                    position = "", self.constants[args[5]]
                elif args[3] == _DEBUG_DECLARE:
                    self.has_declarations = True
                    yield Instruction("Declare", void, 0, args[5:6], position)
            elif name.endswith("!"):
                if name != "NoLine!":
                    yield Instruction(name[:-1], void, 0, args, position)
            else:
                type = self.types[args[1]] = self.types.get(args[0], Type("unknown to WebGPU"))
                yield Instruction(name, type, args[1], args[2:], position)

    def _declare(self, each: Instruction) -> None:
        args = each.args
        match each.op:
            case "Name" | "String":
                self.names[args[0]] = _text(args[1:])
            case "MemberName":
                self._member_names[args[0], args[1]] = _text(args[2:])
            case "Decorate":
                self.decorations[args[0]][args[1]] = (*args, 0)[2]
            case "MemberDecorate":
                self._member_decorations[args[0], args[1]][args[2]] = (*args, 0)[3]
            case "ExtInstImport" if _text(args[1:]) == "GLSL.std.450":
                self.glsl_functions = args[0]
            case "ExtInstImport" if _text(args[1:]) == "NonSemantic.Shader.DebugInfo.100":
                self._debug_functions = args[0]
            case "EntryPoint":
                self.entry = args[1]
            case "ExecutionMode" if args[1] == 17:  # LocalSize
                self._size = args[2], args[3], args[4]
            case "ExecutionModeId" if args[1] == 38:  # LocalSizeId
                self._size_ids = args[2:]
            case "Variable":
                self.variables[each.id] = each
            case op if op.startswith("Type"):
                self.types[args[0]] = self._type(op[4:], args[0], args[1:])
            case op if "Constant" in op or op == "Undef":
                self.constants[each.id] = self._constant(each)

    def _type(self, kind: str, id: int, args: tuple[int, ...]) -> Type:
        stride = self.decorations[id].get(Decoration.ARRAY_STRIDE, 0)

        def named(id: int) -> Type:
            return self.types.get(id, Type("unknown to WebGPU"))

        match kind:
            case "Bool":
                return Type("b")
            case "Int":
                return Type("i" if args[1] else "u", args[0])
            case "Float":
                return Type("f", args[0])
            case "Vector" | "Matrix":
                return Type(kind.lower(), element=named(args[0]), count=args[1])
            case "Array" | "RuntimeArray":
                count = self.constants[args[1]] if args[1:] else 0
                return Type("array", element=named(args[0]), count=count, stride=stride)
            case "Struct":
                names, decorations = self._member_names, self._member_decorations
                members = tuple(
                    Member(names.get((id, at), f"m{at}"), named(type), decorations[id, at])
                    for at, type in enumerate(args)
                )
                is_block = Decoration.BUFFER_BLOCK in self.decorations[id]
                name = self.names.get(id, "")
                return Type("struct", members=members, name=name, is_buffer_block=is_block)
            case "Pointer":
                return Type("pointer", element=named(args[1]), operands=args[:1])
            case "Image" | "SampledImage":
                return Type(kind.lower(), element=named(args[0]), operands=args[1:])
        return Type(kind.lower())

    def _constant(self, each: Instruction) -> Any:
        type, args = each.type, each.args
        if (number := self.decorations[each.id].get(Decoration.SPEC_ID)) is not None:
            keys = self.names.get(each.id, ""), str(number)
            self.specialised.update(filter(None, keys))
            for key in self._overrides.keys() & keys:
                return _held(type, self._overrides[key])
        match each.op:
            case "ConstantTrue" | "ConstantFalse":
                return each.op == "ConstantTrue"
            case "Constant":
                dtype = f"<{type.kind}{type.bits // 8}"
                return np.array(args, "<u4").view(dtype)[0].item()
            case "ConstantComposite":
                return args
            case "SpecConstantOp" if _OPCODES.get(args[0]) == "CompositeExtract":
                return self.constants[self.constants[args[1]][args[2]]]
            case "SpecConstantOp":
                if not (fold := _FOLDED.get(_OPCODES.get(args[0], ""))) or not type.is_scalar:
                    raise Unsupported("this expression of specialisation constants")
                return _held(type, fold(*(self.constants[id] for id in args[1:])))
        return _held(type, 0) if type.is_scalar else None


def _held(type: Type, value: Any) -> Any:
    if type.kind in "bf":
        return bool(value) if type.kind == "b" else float(value)
    half = (type.kind == "i") << (type.bits - 1)
    return (int(value) + half) % (1 << type.bits) - half


def _text(words: tuple[int, ...]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")
