"""Writes one SPIR-V function as WGSL: its instructions, and its structured control flow."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from .memory import Address, Place, array_length
from .module import U32, Function, Instruction, Module, Position, Type, Unsupported
from .textures import Handle, ImageInstruction
from .values import (
    GLSL_FUNCTIONS,
    Value,
    components,
    constructed,
    expression,
    is_derivative,
    literal,
    part,
    wave,
)

Pointer = Place | Address
Symbol = Value | Pointer | Handle | tuple[Handle, ...]

_SYMBOLIC = ("AccessChain", "ImageTexelPointer", "CopyObject")  # these may have no statement
_SCANNING = ("Add", "Mul", "Min", "Max", "And", "Or", "Xor", "BitCount")
_TOGETHER = "FunctionCall", "Wave", "ImageSample", "ControlBarrier", "MemoryBarrier", "LoopMerge"
_SUBGROUP = 3
_BARRIERS = {0x40: "storageBarrier();", 0x800: "textureBarrier();"}  # by memory semantics
_WORKGROUP_MEMORY = 0x100


class Stage(Protocol):
    """What the functions of one entry point share."""

    module: Module
    helpers: dict[str, None]
    has_derivatives: bool
    needs_fragment: bool
    position: Position | None  # of the instruction that is being written

    def symbol(self, id: int) -> Symbol:
        """Return what a module-scope variable stands for."""

    def function(self, id: int, fixed: tuple[Symbol | None, ...]) -> str:
        """Write a function with some parameters fixed, unless that is done. Return its name."""

    def table(self, id: int) -> Pointer:
        """Return a module-scope variable or a buffer that holds a constant array."""

    def origin(self, position: Position) -> str:
        """Return the comment that says which of the user's lines the next ones come from."""


@dataclass(frozen=True)
class _Context:
    """The blocks that enclosing constructs lead to."""

    end: int = 0  # reaching it ends the code that is being written
    switch_merge: int = 0
    loop_merge: int = 0
    continuing: int = 0
    header: int = 0  # set inside the continuing construct
    exits: set[int] = field(default_factory=set)  # loops that the innermost switch leaves


def constant(module: Module, id: int, helpers: dict[str, None]) -> Value:
    type, value = module.types[id], module.constants[id]
    if value is None:
        return Value(f"{type.wgsl}()", type, [0] * type.count if type.kind == "vector" else None)
    if isinstance(value, tuple):
        parts = [constant(module, each, helpers) for each in value]
        return Value(constructed(type, [x.text for x in parts]), type, [x.constant for x in parts])
    return Value(literal(type, value, helpers), type, value)


class FunctionWriter:
    """`fixed` has a symbol for each parameter that this copy of the function does not take."""

    def __init__(self, stage: Stage, function: Function, fixed: tuple[Symbol | None, ...]) -> None:
        self._stage, self._module, self._function = stage, stage.module, function
        self._symbols: dict[int, Symbol] = {}
        self._prologue: dict[str, None] = {}
        self._lines: list[str] = []
        self._position: Position | None = None
        self._pending_barriers = 0
        self._stored: set[int] = set()
        self._tables = _lookup_tables(function, stage.module)
        self._hoisted = _used_across_blocks(function)
        self._parameters = []
        for each, symbol in zip(function.parameters, fixed, strict=True):
            name, type = f"x{each.id}", each.type
            if symbol is not None:
                self._symbols[each.id] = symbol
            elif type.kind == "pointer":
                self._symbols[each.id] = Place(f"(*{name})", type.inner, is_local=True)
                self._parameters.append(f"{name}: ptr<function, {type.inner.wgsl}>")
            else:
                self._symbols[each.id] = Value(name, type)
                self._parameters.append(f"{name}: {type.wgsl}")

    def text(self, name: str) -> str:
        self._block(next(iter(self._function.blocks)), _Context())
        result = self._function.result
        head = f"fn {name}({', '.join(self._parameters)})"
        if result.kind != "void":
            head += f" -> {result.wgsl}"
            self._lines.append(f"return {result.wgsl}();")  # WGSL has no unreachable.
        return "\n".join([f"{head} {{", *self._prologue, *self._lines, "}"])

    def _symbol(self, id: int) -> Any:
        if id in self._symbols:
            return self._symbols[id]
        module, name = self._module, f"x{id}"
        if id in module.variables:
            return self._stage.symbol(id)
        if id in module.constants:
            # As a `let`, so that 1.0 / 0.0 and its like are computed, and not refused.
            value = constant(module, id, self._stage.helpers)
            self._prologue[f"let {name} = {value.text};"] = None
            return self._symbols.setdefault(id, value._replace(text=name))
        return self._variable(name, module.types[id])  # for a use in unreachable code

    def _variable(self, name: str, type: Type) -> Value:
        self._prologue[f"var {name}: {type.wgsl};"] = None
        return Value(name, type)

    def _define(self, each: Instruction, text: str) -> Value:
        name = f"x{each.id}"
        if each.id in self._hoisted:
            self._variable(name, each.type)
        self._lines.append(f"{'let ' * (each.id not in self._hoisted)}{name} = {text};")
        self._symbols[each.id] = value = Value(name, each.type)
        return value

    def _block(self, label: int, context: _Context, *, in_loop: bool = False) -> None:
        """Write a block, and all that follows it up to the end of its construct."""
        while label:
            *body, last = self._function.blocks[label]
            merge = body.pop() if body and body[-1].op.endswith("Merge") else None
            if merge and merge.op == "LoopMerge" and not in_loop:
                self._loop(label, *merge.args[:2])
                label = self._arrive(merge.args[0], context)
                continue
            for each, following in zip(body, [*body[1:], last], strict=False):
                self._mark(each)
                self._instruction(each, following)
            self._mark(last)
            after = merge.args[0] if merge and merge.op == "SelectionMerge" else 0
            label, in_loop = self._terminator(label, last, after, context), False

    def _mark(self, each: Instruction) -> None:
        if each.position and each.position != self._position:
            self._position = self._stage.position = each.position
            self._lines.append(self._stage.origin(each.position))

    def _loop(self, header: int, merge: int, continuing: int) -> None:
        self._lines.append("loop {")
        self._block(header, _Context(loop_merge=merge, continuing=continuing), in_loop=True)
        if continuing != header:
            self._lines.append("continuing {")
            self._block(continuing, _Context(loop_merge=merge, header=header))
            self._lines.append("}")
        self._lines.append("}")

    def _terminator(self, label: int, last: Instruction, merge: int, context: _Context) -> int:
        """Write the end of a block. Return the block that follows it in the same braces, or 0."""
        lines, args = self._lines, last.args
        inner = replace(context, end=merge) if merge else context
        match last.op:
            case "Branch":
                self._pass_phis(label, args[0])
                return self._arrive(args[0], context)
            case "BranchConditional" if context.header in args[1:3]:
                for target in args[1:3]:
                    self._pass_phis(label, target)
                lines.append(f"break if {'!' * (args[1] == context.header)}{self._text(args[0])};")
            case "BranchConditional":
                test, (yes, no) = self._text(args[0]), args[1:3]
                exits = context.loop_merge, context.switch_merge, context.continuing
                if not merge and (yes in exits or no in exits):  # This spares a level of braces.
                    test, yes, no = (test, yes, no) if yes in exits else (f"!{test}", no, yes)
                    self._case(f"if {test}", label, yes, inner)
                    self._pass_phis(label, no)
                    return self._arrive(no, context)
                self._case(f"if {test}", label, yes, inner)
                self._case("else", label, no, inner)
            case "Switch" if len(args) == 2 and self._only_continues(merge, context):
                # Slang puts each loop's body in such a switch, which slows the loop. Without it,
                # each of its breaks has a copy of the loop's increment.
                self._pass_phis(label, args[1])
                return self._arrive(args[1], context)
            case "Switch":
                self._switch(label, args, replace(inner, switch_merge=merge, exits=set()), context)
            case "Kill":
                lines.append("discard;")
                self._stage.needs_fragment = True
                result = self._function.result
                if not context.header:  # WGSL's goes on, and might never leave a loop.
                    lines.append("return;" if result.kind == "void" else f"return {result.wgsl}();")
            case "Return":
                lines.append("return;")
            case "ReturnValue":
                lines.append(f"return {self._text(args[0])};")
            case "Unreachable":
                pass
            case _:
                raise Unsupported(f"SPIR-V's {last.op}")
        return self._arrive(merge, context) if merge else 0

    def _only_continues(self, label: int, context: _Context) -> bool:
        """Whether a block leads straight to a loop's next turn, with nothing that threads share."""
        *body, last = self._function.blocks[label]
        is_shared = any(x.op.startswith(_TOGETHER) or is_derivative(x.op) for x in body)
        if is_shared or last.op != "Branch" or not context.continuing:
            return False
        if (target := last.args[0]) in (context.end, context.switch_merge, context.loop_merge):
            return False
        return target == context.continuing or self._only_continues(target, context)

    def _case(self, head: str, source: int, target: int, context: _Context) -> None:
        self._lines.append(f"{head} {{")
        self._pass_phis(source, target)
        self._block(self._arrive(target, context), context)
        self._lines.append("}")

    def _switch(self, label: int, args: tuple[int, ...], inner: _Context, outer: _Context) -> None:
        """A case that falls through has a copy of the next one's code."""
        cases: dict[int, list[str]] = {args[1]: ["default"]}
        for number, target in zip(args[2::2], args[3::2], strict=True):
            cases.setdefault(target, []).append(f"{number}u")
        self._lines.append(f"switch u32({self._text(args[0])}) {{")
        for target, selectors in cases.items():
            self._case(f"case {', '.join(selectors)}", label, target, replace(inner, end=0))
        self._lines.append("}")
        for merge in inner.exits:
            outer.exits.add(merge)
            leaves = f"leaves{merge}"
            self._lines.append(
                f"if {leaves} {{ {leaves} = {bool(outer.switch_merge)}; break; }}".lower()
            )

    def _arrive(self, target: int, context: _Context) -> int:
        """Write the jump to a block, if it takes one. Return the block if it comes next instead."""
        if target in (context.end, context.header):
            return 0
        if target == context.loop_merge and context.switch_merge:
            self._variable(f"leaves{target}", Type("b"))
            context.exits.add(target)
            self._lines.append(f"leaves{target} = true; break;")
        elif target in (context.loop_merge, context.switch_merge):
            self._lines.append("break;")
        elif target == context.continuing:
            self._lines.append("continue;")
        else:
            return target
        return 0

    def _pass_phis(self, source: int, target: int) -> None:
        for each in self._function.blocks[target]:
            if each.op == "Phi":
                value = dict(zip(each.args[1::2], each.args[::2], strict=True))[source]
                staged = self._variable(f"phi{each.id}", each.type)
                self._lines.append(f"{staged.text} = {self._text(value)};")

    def _text(self, id: int) -> str:
        symbol = self._symbol(id)
        if not isinstance(symbol, Value):
            raise Unsupported("a resource that is chosen while the shader runs")
        return symbol.text

    def _instruction(self, each: Instruction, following: Instruction) -> None:
        op, args, helpers = each.op, each.args, self._stage.helpers
        if op.startswith("Image") and op not in ("Image", "ImageTexelPointer"):
            self._image(each)
        elif op.startswith("Atomic"):
            self._atomic(each)
        elif op.startswith("Wave"):
            has_scan = op.endswith(_SCANNING) and "Shuffle" not in op
            operands = [self._symbol(id) for id in args[1 + has_scan :]]
            self._define(each, wave(each, args[1] if has_scan else 0, operands, helpers))
        elif op.endswith("Barrier"):
            self._barrier(each, following)
        elif op == "ExtInst":
            if args[0] == self._module.glsl_functions:  # The others are for debugging.
                self._glsl_function(each, GLSL_FUNCTIONS[args[1]])
        elif not self._memory(each) and not self._composite(each):
            if not each.id:
                raise Unsupported(f"SPIR-V's {op}")
            if op in ("SDot", "UDot") and args[2:]:  # The last operand says that they are packed.
                words = ", ".join(f"u32({self._text(id)})" for id in args[:2])
                self._define(each, f"dot4{'I' if op == 'SDot' else 'U'}8Packed({words})")
                return
            self._stage.needs_fragment |= is_derivative(op)
            operands = [Value(self._text(id), self._module.types[id]) for id in args]
            self._define(each, expression(op, each.type, operands, helpers))

    def _memory(self, each: Instruction) -> bool:
        """Write an instruction on pointers or handles, if it is one."""
        args, symbols = each.args, self._symbols
        match each.op:
            case "Variable" if each.id in self._tables:
                symbols[each.id] = self._stage.table(self._tables[each.id])
            case "Store" if args[0] in self._tables:
                pass
            case "Variable":
                name = self._variable(f"x{each.id}", each.type.inner).text
                symbols[each.id] = Place(name, each.type.inner, is_local=True)
                for initial in args[1:]:
                    self._lines.append(f"{name} = {self._text(initial)};")
            case "Declare":
                self._zero(args[0])
            case "AccessChain":
                pointer = self._symbol(args[0])
                for index in map(self._symbol, args[1:]):
                    if not isinstance(pointer, Place | Address):
                        if index.constant is None:
                            raise Unsupported("an array of textures with a variable index")
                        pointer = pointer[index.constant]
                    else:
                        pointer = pointer.at(index)
                symbols[each.id] = pointer
            case "ImageTexelPointer":
                if isinstance(buffer := self._symbol(args[0]), Handle):
                    raise Unsupported("an atomic operation on a texture; use a buffer")
                symbols[each.id] = _elements(buffer).at(self._symbol(args[1]))
            case "Load" if all(part.is_data for part in each.type.parts()):
                self._define(each, self._symbol(args[0]).load())
            case "Load" | "Image":
                symbols[each.id] = self._symbol(args[0])
            case "CopyObject" if not isinstance(self._symbol(args[0]), Value):
                symbols[each.id] = self._symbol(args[0])
            case "SampledImage":
                symbols[each.id] = Handle(
                    self._symbol(args[0]).image, self._symbol(args[1]).sampler
                )
            case "Store":
                value = Value(self._text(args[1]), self._module.types[args[1]])
                self._lines += self._symbol(args[0]).store(value)
                self._stored.add(args[0])
            case "CopyMemory":
                self._copy(self._symbol(args[1]), self._symbol(args[0]))
            case "ArrayLength":
                self._define(each, array_length(self._symbol(args[0]), args[1], each.type))
            case "FunctionCall":
                self._call(each)
            case "Demote":
                self._lines.append("discard;")
            case "Phi":
                self._define(each, self._variable(f"phi{each.id}", each.type).text)
            case _:
                return False
        return True

    def _zero(self, id: int) -> None:
        """Start a variable afresh, which in a loop WGSL would do only the first time."""
        if isinstance(place := self._symbols.get(id), Place) and place.text == f"x{id}":
            self._lines.append(f"{place.text} = {place.type.wgsl}();")

    def _copy(self, source: Pointer, target: Pointer) -> None:
        stores = " ".join(target.store(Value("copied", source.type)))
        self._lines.append(f"{{ let copied = {source.load()}; {stores} }}")

    def _composite(self, each: Instruction) -> bool:
        """Write an instruction that takes a composite apart, if it is one."""
        args = each.args
        match each.op:
            case "CompositeExtract":
                value = self._symbol(args[0])
                for index in args[1:]:
                    value = part(value, index)
                self._define(each, value.text)
            case "CompositeInsert" | "VectorInsertDynamic":
                copy = changed = self._variable(f"copy{each.id}", each.type)
                if each.op == "CompositeInsert":
                    new, old = args[:2]
                    for index in args[2:]:
                        changed = part(changed, index)
                else:
                    old, new = args[:2]
                    changed = changed._replace(text=f"{copy.text}[{self._text(args[2])}]")
                self._lines.append(f"{copy.text} = {self._text(old)};")
                self._lines.append(f"{changed.text} = {self._text(new)};")
                self._define(each, copy.text)
            case "VectorShuffle":
                parts = [x.text for id in args[:2] for x in components(self._symbol(id))]
                chosen = [parts[index if index < len(parts) else 0] for index in args[2:]]
                self._define(each, constructed(each.type, chosen))
            case _:
                return False
        return True

    def _glsl_function(self, each: Instruction, name: str) -> None:
        operands, helpers = [self._symbol(id) for id in each.args[2:]], self._stage.helpers
        if name in ("Modf", "Frexp"):  # These give their second result through a pointer.
            first, pointer = operands
            whole = f"trunc({first.text})"
            texts = f"{first.text} - {whole}", whole
            if name == "Frexp":
                texts = f"frexp({first.text}).fract", f"frexp({first.text}).exp"
            self._define(each, texts[0])
            self._lines += pointer.store(Value(f"{pointer.type.wgsl}({texts[1]})", pointer.type))
        elif name.startswith("Interpolate"):
            raise Unsupported(name)
        else:
            self._define(each, expression(name, each.type, operands, helpers))

    def _call(self, each: Instruction) -> None:
        fixed: list[Symbol | None] = []
        arguments, copies = [], []
        for number, id in enumerate(each.args[1:]):
            symbol = self._symbol(id)
            # glslang gives each argument a variable, and stores nothing in an out parameter's.
            is_out = self._module.names.get(id) == "param" and id not in self._stored
            if is_out and self._module.has_declarations:
                self._zero(id)
            is_pointer = isinstance(symbol, Place | Address)
            is_local = isinstance(symbol, Place) and symbol.is_local
            if isinstance(symbol, Value):
                arguments.append(symbol.text)
            elif is_local and symbol.is_whole:
                arguments.append(f"&{symbol.text}")
            elif is_local or (is_pointer and symbol.is_dynamic):
                # WGSL passes no pointer to a part. The languages copy in and out in any case.
                name = self._variable(f"argument{each.id}_{number}", symbol.type).text
                copies.append((Place(name, symbol.type), symbol))
                self._copy(symbol, copies[-1][0])
                arguments.append(f"&{name}")
            else:
                fixed.append(symbol)
                continue
            fixed.append(None)
        call = f"{self._stage.function(each.args[0], tuple(fixed))}({', '.join(arguments)})"
        self._stage.position = self._position
        if each.type.kind == "void":
            self._lines.append(f"{call};")
        else:
            self._define(each, call)
        for copy, original in copies:
            if not original.resource or original.resource.space != "uniform":
                self._copy(copy, original)

    def _image(self, each: Instruction) -> None:
        handle = self._symbol(each.args[0])
        if not isinstance(handle, Handle):
            self._typed_buffer(each, handle)
            return
        for resource in filter(None, (handle.image, handle.sampler)):
            resource.is_used = True
        text = ImageInstruction(each, handle, self._symbol, self._stage.has_derivatives).text()
        if each.id:
            self._define(each, text)
        else:
            self._lines.append(text)

    def _typed_buffer(self, each: Instruction, buffer: Pointer) -> None:
        """HLSL's Buffer<T> is an image in SPIR-V, and a storage buffer here."""
        if "Query" in each.op:
            self._define(each, array_length(buffer, 0, each.type))
            return
        element = _elements(buffer).at(self._symbol(each.args[1]))
        if each.id:
            loaded = components(Value(f"texel{each.id}", element.type))
            self._lines.append(f"let texel{each.id} = {element.load()};")
            parts = [f"{each.type.scalar.wgsl}({x.text})" for x in loaded] + ["0"] * 3
            self._define(each, constructed(each.type, parts[: each.type.count]))
        else:
            given = components(self._symbol(each.args[2]))[: element.type.count]
            parts = [f"{element.type.scalar.wgsl}({x.text})" for x in given]
            self._lines += element.store(Value(constructed(element.type, parts), element.type))

    def _atomic(self, each: Instruction) -> None:
        op, pointer = each.op.removeprefix("Atomic"), self._symbol(each.args[0])
        if not pointer.resource:
            raise Unsupported("an atomic operation on a thread's own variable")
        pointer.resource.is_atomic = True
        operands = [self._symbol(id) for id in each.args[3 + (op == "CompareExchange") :]]
        if op == "Store":
            self._lines += pointer.store(operands[0])
        elif op == "Load" or isinstance(pointer, Place):  # The next writing knows it is atomic.
            self._define(each, pointer.load())
        else:
            self._define(each, pointer.atomic(op, operands, self._stage.helpers))

    def _barrier(self, each: Instruction, following: Instruction) -> None:
        """WGSL has no barrier of memory alone, so one joins the next that makes threads wait."""
        scope, semantics = (self._module.constants[each.args[at]] for at in (0, -1))
        self._pending_barriers |= semantics
        if each.op == "MemoryBarrier":
            if semantics & _WORKGROUP_MEMORY and not following.op.endswith("Barrier"):
                self._lines.append("subgroupBarrier();")
        elif scope == _SUBGROUP:
            self._lines.append("subgroupBarrier();")
        else:
            self._lines += [text for bit, text in _BARRIERS.items() if self._pending_barriers & bit]
            self._lines.append("workgroupBarrier();")
            self._pending_barriers = 0


def _elements(buffer: Pointer) -> Pointer:
    return buffer.at(Value("0", U32, 0))


def _lookup_tables(function: Function, module: Module) -> dict[int, int]:
    """Find the variables that only ever hold one constant array, and give each that constant.

    Compilers copy such an array wherever it is indexed, which can take a driver minutes to undo.
    """
    tables, homes, roots = dict[int, int](), dict[int, int](), dict[int, int]()
    changed, entry = set[int](), next(iter(function.blocks))
    for label, block in function.blocks.items():
        for each in block:
            root = roots.get(each.args[0], 0) if each.args else 0
            if each.op == "Variable" and each.type.inner.kind == "array" and not each.args[1:]:
                roots[each.id] = each.id
            elif root and each.op in ("AccessChain", "Load"):
                roots |= {each.id: root} if each.op == "AccessChain" else {}
                changed |= set() if homes.get(root) in (label, entry) else {root}
            elif each.op == "Store" and each.args[0] == root and root not in tables:
                tables[root], homes[root] = each.args[1], label
            elif each.op != "Declare":
                changed.update(roots[id] for id in each.args if id in roots)
    return {
        id: value for id, value in tables.items() if id not in changed and value in module.constants
    }


def _used_across_blocks(function: Function) -> set[int]:
    """Find the results that need a variable, as WGSL's scopes are narrower than dominance.

    A literal that happens to equal an id only costs a variable, which the driver removes.
    """
    entry = next(iter(function.blocks))
    blocks = function.blocks.items()
    homes = {each.id: (label, each) for label, block in blocks if label != entry for each in block}

    def sources(id: int) -> Iterator[int]:
        if id and id in homes:
            yield id
            if (each := homes[id][1]).op in _SYMBOLIC:
                for operand in each.args:
                    yield from sources(operand)

    return {
        id
        for label, block in blocks
        for each in block
        for operand in each.args
        for id in sources(operand)
        if homes[id][0] != label or each.op == "Phi"
    }
