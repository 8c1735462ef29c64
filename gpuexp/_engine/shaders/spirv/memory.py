"""Variables and the pointers into them: how they are declared, loaded, stored and laid out.

A buffer is an array of its own element where WGSL lays that out as the compiler did. Any other is
an array of words that is addressed by the byte, so every layout holds, Direct3D's packing too. So
is one with atomics, which WGSL declares on the type and SPIR-V does not.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ..memory_layout import Layout, array_of, matrix_of, scalar, struct_of, vector_of
from ..structs import round_up
from .module import U32, Decoration, Member, Type, Unsupported
from .values import Value, constructed, from_bits, part, signed, to_bits

Space = Literal["uniform", "storage", "workgroup", "texture", "sampler"]
_ATOMICS = {"IAdd": "Add", "ISub": "Sub", "IIncrement": "Add", "IDecrement": "Sub"}
_ATOMICS |= {name: name for name in ("And", "Or", "Xor", "Exchange")}
_ATOMICS |= {sign + name: name for sign in "SU" for name in ("Min", "Max")}


@dataclass(eq=False)
class Resource:
    """A variable outside the shader's own threads. What follows `type` is learnt from its uses."""

    name: str  # in the user's source
    symbol: str  # in the WGSL
    space: Space
    type: Type
    aliases: tuple[str, ...] = ()
    is_byte_addressed: bool = False
    has_row_vectors: bool = False  # a matrix's vectors are what the language calls its rows
    channels: int = 4  # of a texture's texels, in the source
    content: bytes = b""  # of a table of constants, which is no variable of the source's
    is_used: bool = False
    is_read: bool = False
    is_written: bool = False
    is_atomic: bool = False
    is_aliased: bool = False  # it is declared with several types
    is_compared: bool = False  # a depth texture, or its sampler
    has_implicit_level: bool = False
    used_members: set[str] = field(default_factory=set)

    @property
    def array(self) -> Type | None:
        """The array that is all of a buffer, if there is one."""
        inner = self.type.children
        is_array = self.space == "storage" and len(inner) == 1 and inner[0].kind == "array"
        return inner[0] if is_array else None

    @property
    def is_typed(self) -> bool:
        if self.space == "workgroup":
            return not self.is_atomic
        array = self.array
        return bool(array and not (self.is_atomic or self.is_aliased) and _natural(array))

    @property
    def word(self) -> Type:
        """The element of the array that an untyped one is declared as."""
        leaves = {(x.kind, x.bits) for x in self.type.parts() if x.is_scalar}
        if self.is_atomic and len(leaves) == 1 and not self.is_aliased:
            kind, bits = leaves.pop()
            if kind in "iu" and bits >= 32:
                return Type(kind, bits)
        return U32

    @property
    def layout(self) -> Layout:
        """How the user's data lies in it."""
        if self.is_byte_addressed or self.content:
            return array_of(scalar("u32", atomic=True), None)  # any word fits an atomic
        whole = Member("", self.type, {})
        return _layout(self.type.members[0] if self.array else whole, self.has_row_vectors)

    @property
    def declaration(self) -> str:
        if self.is_typed:
            type = (self.array or self.type).wgsl
        elif self.space == "uniform":
            type = f"array<vec4u, {round_up(self.layout.size, 16) // 16}>"
        else:
            word = f"atomic<{self.word.wgsl}>" if self.is_atomic else self.word.wgsl
            words = _size(self.type) * 8 // self.word.bits
            type = f"array<{word}{f', {words}' * (self.space == 'workgroup')}>"
        access = ", read_write" * (self.space == "storage" and (self.is_written or self.is_atomic))
        return f"var<{self.space}{access}> {self.symbol}: {type};"


@dataclass(frozen=True)
class Place:
    """A pointer that WGSL can write as a reference."""

    text: str
    type: Type
    resource: Resource | None = None
    is_local: bool = False
    is_dynamic: bool = False  # it has an index that is no constant
    is_whole: bool = True

    def at(self, index: Value) -> "Place":
        type, inner = self.type, replace(self, is_whole=False)
        if self.resource and self.resource.array and self.is_whole:
            return replace(inner, type=self.resource.array)
        if type.members:
            member = type.members[index.constant].type
            return replace(inner, text=f"{self.text}.m{index.constant}", type=member)
        if index.constant is not None and 0 <= index.constant < (type.count or 1 << 31):
            return replace(inner, text=f"{self.text}[{index.constant}]", type=type.inner)
        return replace(inner, text=f"{self.text}[{index.text}]", type=type.inner, is_dynamic=True)

    def load(self) -> str:
        return self.text

    def store(self, value: Value) -> Iterator[str]:
        if self.resource:
            self.resource.is_written = True
        yield f"{self.text} = {value.text};"


@dataclass(frozen=True)
class Address:
    """A pointer into an array of words: so many bytes, and a multiple of each of some indices."""

    resource: Resource
    type: Type
    offset: int = 0
    terms: tuple[tuple[str, int], ...] = ()
    vector_stride: int = 0  # of a matrix
    component_stride: int = 0

    @property
    def is_dynamic(self) -> bool:
        return bool(self.terms)

    def at(self, index: Value) -> "Address":
        type, is_packed = self.type, self.resource.space == "workgroup"
        if type.members:
            member = type.members[index.constant]
            if type.name == self.resource.type.name:
                self.resource.used_members.add(member.name)
            before = type.children[: index.constant]
            offset = sum(map(_size, before)) if is_packed else member.offset
            strides = member.decorations.get(Decoration.MATRIX_STRIDE, 0), 0
            if Decoration.ROW_MAJOR in member.decorations:
                strides = member.type.scalar.bits // 8, strides[0]
            return Address(self.resource, member.type, self.offset + offset, self.terms, *strides)
        strides_by_kind = {"matrix": self.vector_stride, "vector": self.component_stride}
        stride = strides_by_kind.get(type.kind, type.stride) * (not is_packed) or _size(type.inner)
        if index.constant is not None and 0 <= index.constant * stride < 1 << 31:
            return replace(self, type=type.inner, offset=self.offset + index.constant * stride)
        return replace(self, type=type.inner, terms=(*self.terms, (f"u32({index.text})", stride)))

    def _parts(self) -> "list[Address]":
        return [self.at(Value("", U32, index)) for index in range(len(self.type.children))]

    def _in_units(self, unit: int) -> tuple[str, str]:
        """Write how many whole units of so many bytes lie ahead of it, and the bytes left over."""
        if all(stride % unit == 0 for _, stride in self.terms):
            terms = [f"{index} * {stride // unit}u" for index, stride in self.terms]
            return " + ".join([*terms, f"{self.offset // unit}u"]), f"{self.offset % unit}u"
        whole = f"({self._in_units(1)[0]})"
        return f"{whole} / {unit}u", f"({whole} % {unit}u)"

    @property
    def word(self) -> str:
        resource = self.resource
        if resource.space == "uniform":
            row, rest = self._in_units(16)
            return f"{resource.symbol}[{row}][{rest} / 4u]"
        return f"{resource.symbol}[{self._in_units(resource.word.bits // 8)[0]}]"

    def load(self) -> str:
        type, resource = self.type, self.resource
        if not type.is_scalar:
            return constructed(type, [each.load() for each in self._parts()])
        if type.bits > resource.word.bits:
            low, high = (each.load() for each in self._halves())
            return from_bits(f"(u64({low}) | (u64({high}) << 32u))", type)
        word = f"atomicLoad(&{self.word})" if resource.is_atomic else self.word
        if type.bits < 32 and resource.space != "workgroup":
            word = f"({word} >> (8u * {self._in_units(4)[1]}))"
        return word if type.wgsl == resource.word.wgsl != "u32" else from_bits(word, type)

    def store(self, value: Value) -> Iterator[str]:
        type, resource = self.type, self.resource
        resource.is_written = True
        if not type.is_scalar:
            for index, each in enumerate(self._parts()):
                yield from each.store(part(value, index))
        elif type.bits > resource.word.bits:
            for each, bits in zip(self._halves(), (0, 32), strict=True):
                yield from each.store(Value(f"u32({to_bits(value)} >> {bits}u)", U32))
        elif type.bits < 32 and resource.space != "workgroup":
            resource.is_atomic = True  # Another thread may store the rest of the word.
            shift = f"(8u * {self._in_units(4)[1]})"
            yield f"atomicAnd(&{self.word}, ~({(1 << type.bits) - 1}u << {shift}));"
            yield f"atomicOr(&{self.word}, {to_bits(value)} << {shift});"
        elif resource.is_atomic:
            yield f"atomicStore(&{self.word}, {self._as_word(value)});"
        else:
            yield f"{self.word} = {self._as_word(value)};"

    def _halves(self) -> "list[Address]":
        return [replace(self, type=U32, offset=self.offset + step) for step in (0, 4)]

    def _as_word(self, value: Value) -> str:
        return value.text if value.type.wgsl == self.resource.word.wgsl else to_bits(value)

    def atomic(self, op: str, operands: list[Value], helpers: dict[str, None]) -> str:
        """Write an atomic operation, which gives the value from before it."""
        type, resource, word = self.type, self.resource, self.resource.word
        if type.bits != word.bits:
            raise Unsupported(f"a {type.bits}-bit atomic among values of other types")
        resource.is_written = True
        words = [self._as_word(each) for each in operands] or ["1"]
        sign = {"S": "i", "U": "u"}.get(op[0], word.kind)
        if op in _ATOMICS and sign == word.kind:
            old = f"atomic{_ATOMICS[op]}(&{self.word}, {words[0]})"
        else:
            name = f"{op}_{resource.symbol}"
            helpers[_retrying(name, op, resource)] = None
            old = f"{name}({self._in_units(word.bits // 8)[0]}, {words[0]}, {words[-1]})"
        return old if type.wgsl == word.wgsl else f"bitcast<{type.wgsl}>({old})"


def _retrying(name: str, op: str, resource: Resource) -> str:
    """Write a function for an atomic operation that WGSL lacks, on its compare and exchange."""
    word, place = resource.word, f"&{resource.symbol}[at]"
    type = word.of({"S": "i", "U": "u", "F": "f"}.get(op[0], word.kind)).wgsl
    a, b = f"bitcast<{type}>(old)", f"bitcast<{type}>(value)"
    new = {"Add": f"{a} + {b}", "Min": f"min({a}, {b})", "Max": f"max({a}, {b})"}.get(op[1:], b)
    return f"""fn {name}(at: u32, value: {word.wgsl}, wanted: {word.wgsl}) -> {word.wgsl} {{
    var old = atomicLoad({place});
    loop {{
        {"if old != wanted { break; }" * (op == "CompareExchange")}
        let seen = atomicCompareExchangeWeak({place}, old, bitcast<{word.wgsl}>({new}));
        if seen.exchanged {{ break; }}
        old = seen.old_value;
    }}
    return old;
}}"""


def pointer_to(resource: Resource, type: Type) -> Place | Address:
    resource.is_used = True
    return Place(resource.symbol, type, resource) if resource.is_typed else Address(resource, type)


def array_length(pointer: Place | Address, member: int, result: Type) -> str:
    array = pointer.at(Value("", U32, member))
    if isinstance(array, Place):
        length = f"arrayLength(&{array.text})"
    else:
        nbytes = f"arrayLength(&{array.resource.symbol}) * {array.resource.word.bits // 8}u"
        length = f"({nbytes} - {array.offset}u) / {array.type.stride}u"
    return signed(Value(length, U32), result.kind).text


def packed(type: Type) -> Type:
    """Lay out a type of 32-bit scalars with no padding."""
    if type.kind == "array":
        return replace(type, element=packed(type.inner), stride=_size(type.inner))
    members, offset = list[Member](), 0
    for each in type.members:
        column = next((x.inner for x in each.type.parts() if x.kind == "matrix"), U32)
        places: dict[int, int] = {
            Decoration.OFFSET: offset,
            Decoration.MATRIX_STRIDE: _size(column),
        }
        members.append(Member(each.name, packed(each.type), places))
        offset += _size(each.type)
    return replace(type, members=tuple(members))


def _size(type: Type) -> int:
    """Count its bytes with no padding, and with a word at least for each scalar of a composite."""
    if type.kind == "vector":
        return type.count * max(type.inner.bits // 8, 4)
    return type.bits // 8 if type.is_scalar else sum(max(_size(x), 4) for x in type.children)


def _natural(type: Type, decorations: Member | None = None) -> Layout | None:
    """Return WGSL's layout of a type, if that is the one that it has been given."""
    given = decorations.decorations if decorations else {}
    match type.kind:
        case "i" | "u" | "f":
            return None if type.is_narrow else scalar(type.wgsl)
        case "vector" if element := _natural(type.inner):
            return vector_of(element, type.count)
        case "matrix" if Decoration.ROW_MAJOR not in given:
            matrix = matrix_of(scalar(type.scalar.wgsl), type.count, type.inner.count)
            return matrix if matrix.stride == given.get(Decoration.MATRIX_STRIDE) else None
        case "array" if element := _natural(type.inner, decorations):
            array = array_of(element, type.count or None)
            return array if array.stride == type.stride else None
        case "struct":
            layouts = [_natural(each.type, each) for each in type.members]
            if layouts and all(layouts):
                found = struct_of("", [("", each, None, None) for each in layouts if each])
                offsets = [offset for _, offset, _ in found.members]
                return found if offsets == [each.offset for each in type.members] else None
    return None


def _layout(member: Member, has_row_vectors: bool) -> Layout:
    """Describe a type as the compiler laid it out, with the user's names."""
    type = member.type
    if type.is_scalar:
        return scalar("u32" if type.kind == "b" else f"{type.kind}{type.bits}")
    if type.kind == "struct":
        if type.name.startswith(("_Array_", "_MatrixStorage_")):  # Slang's own wrappers
            inner = _layout(type.members[0], has_row_vectors)
            is_by_columns = type.name[1] == "M" and ("ColMajor" in type.name) == has_row_vectors
            return replace(inner, kind="matrix") if is_by_columns else inner
        members = tuple((x.name, x.offset, _layout(x, has_row_vectors)) for x in type.members)
        size = max((offset + each.size for _, offset, each in members), default=4)
        name = re.sub(r"^SLANG_ParameterGroup_|_(natural|default|std\d+)$", "", type.name)
        return Layout("struct", name, size, 4, members=members)
    if type.kind == "vector":
        return vector_of(_layout(member._replace(type=type.inner), has_row_vectors), type.count)
    count, stride = type.count, type.stride
    if type.kind == "matrix":
        is_across = Decoration.ROW_MAJOR in member.decorations
        length, count = (count, type.inner.count) if is_across else (type.inner.count, count)
        element = vector_of(scalar(type.scalar.wgsl), length)
        stride = member.decorations.get(Decoration.MATRIX_STRIDE, element.size)
        if is_across == has_row_vectors:
            name = f"{length}x{count} matrix of {type.scalar.wgsl}"
            return Layout("matrix", name, stride * count, 4, element, count, stride)
        # One that is stored by rows takes its values as an array of them does.
    else:
        element = _layout(member._replace(type=type.inner), has_row_vectors)
        element = replace(element, size=stride) if element.members else element
    name = f"{element.name}[{count or ''}]"
    return Layout("array", name, stride * (count or 1), 4, element, count or None, stride)
