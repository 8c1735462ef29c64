"""Joins the SPIR-V of one or two stages into one WGSL module, and describes what it binds."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..parse import ORIGIN, Line
from . import textures
from .functions import FunctionWriter, Pointer, Symbol, constant
from .memory import Place, Resource, Space, packed, pointer_to
from .module import (
    U32,
    Decoration,
    Decorations,
    Member,
    Module,
    Position,
    Storage,
    Type,
    Unsupported,
)
from .textures import Handle
from .values import BELOW, LANE, LANE_DECLARATION, Value, components

# By SPIR-V's number: WGSL's name and type.
_BUILT_INS = {
    **{0: ("position", "vec4f"), 15: ("position", "vec4f"), 7: ("primitive_index", "u32")},
    **{17: ("front_facing", "bool"), 18: ("sample_index", "u32"), 20: ("sample_mask", "u32")},
    **{22: ("frag_depth", "f32"), 24: ("num_workgroups", "vec3u"), 26: ("workgroup_id", "vec3u")},
    **{27: ("local_invocation_id", "vec3u"), 28: ("global_invocation_id", "vec3u")},
    **{29: ("local_invocation_index", "u32"), 36: ("subgroup_size", "u32")},
    **{38: ("num_subgroups", "u32"), 42: ("vertex_index", "u32"), 43: ("instance_index", "u32")},
}
_LOCAL_INDEX, _SUBGROUP_SIZE, _SUBGROUP_ID = 29, 36, 40
_OF_LANE = {
    41: LANE,
    4416: f"lanes_below({LANE} + 1u) & ~lanes_below({LANE})",
    4417: f"~lanes_below({LANE})",
    4418: f"~lanes_below({LANE} + 1u)",
    4419: f"lanes_below({LANE} + 1u)",
    4420: f"lanes_below({LANE})",
}
# Point size, clip and cull distances, the base vertex and instance, and the draw's index.
_IGNORED = (1, 3, 4, 4424, 4425, 4426)
_SPACES: dict[int, Space] = {
    Storage.UNIFORM: "uniform",
    Storage.PUSH_CONSTANT: "uniform",
    Storage.BUFFER: "storage",
    Storage.WORKGROUP: "workgroup",
}
_MAX_PRIVATE_TABLE = 64  # scalars; a driver can take minutes to compile a larger one
COUNTER_SUFFIX = "_gx_counter"  # after the name of the buffer whose counter it is
INPUT_PREFIX = "in_"  # of a vertex function's inputs, ahead of the user's name


@dataclass(frozen=True)
class Compiled:
    """One stage's SPIR-V, with what its compiler's reflection adds to it."""

    stage: str
    code: bytes
    line_at: Callable[[Position], Line]
    line_naming: Callable[[str], Line]  # the first that has a word
    entry: str = "main"
    has_row_vectors: bool = False
    channels: Mapping[str, int] = field(default_factory=dict)  # of textures and typed buffers
    byte_addressed: frozenset[str] = frozenset()
    # What joins the stages' varyings, by their locations. Without it, the location does.
    input_keys: Mapping[int, str] = field(default_factory=dict)
    output_keys: Mapping[int, str] = field(default_factory=dict)
    links_by_name: bool = False  # as OpenGL does


@dataclass(frozen=True)
class Translation:
    code: str
    resources: tuple[Resource, ...]
    constants: frozenset[str]  # the specialisation constants' names and ids
    needs_fragment: bool  # it takes derivatives, or discards


class _Varying(NamedTuple):
    """An input or an output of an entry point."""

    place: str
    name: str
    type: Type
    decorations: Decorations
    location: int


def translate(
    stages: Sequence[Compiled], constants: Mapping[str, Any], *, as_function: bool | None = None
) -> Translation:
    """Write the stages as WGSL, whose entry points are named for them, as in `compute_main`.

    With `as_function`, a fragment stage becomes `fn run(position: vec4f) -> vec4f` instead. If it
    is true, that takes no derivatives for its textures, and so can be called from a kernel.
    """
    resources: dict[str, Resource] = {}
    while True:  # A use late in the code can change how a resource is declared and used earlier.
        known = _forms(resources)
        helpers: dict[str, None] = {}
        writers = [_StageWriter(each, constants, resources, helpers) for each in stages]
        for writer in writers:
            writer.write(has_derivatives=writer.compiled.stage == "fragment" and not as_function)
        if _forms(resources) == known:
            break
    if as_function is None:
        wrappers = [writer.entry_point(writers) for writer in writers]
    else:
        wrappers = [writers[0].as_function()]
    used = [each for each in resources.values() if each.is_used]
    bound = [each for each in used if each.space != "workgroup"]
    parts = [text for writer in writers for text in writer.parts]
    for each in used:
        is_handle = each.space in ("texture", "sampler")
        place = f"@group(0) @binding({bound.index(each)}) " if each in bound else ""
        line = next(x.compiled for x in writers if each in x.resources).line_naming(each.name)
        text = textures.declaration(each) if is_handle else each.declaration
        parts += _origin(line), place + text
    code = "\n".join([*parts, *wrappers, *helpers])
    structs = {x.wgsl: x for writer in writers for x in writer.structs()}
    code = "\n".join([code, *_struct_declarations(code, structs)])
    features = {"f16": r"\bf16\b", "primitive_index": r"\(primitive_index\)"}
    first = _origin(stages[0].line_naming(stages[0].entry))
    enables = [f"enable {name};" for name, sign in features.items() if re.search(sign, code)]
    return Translation(
        "\n".join([first, *enables, code]),
        tuple(bound),
        frozenset(name for each in writers for name in each.module.specialised),
        any(each.needs_fragment for each in writers),
    )


def _forms(resources: Mapping[str, Resource]) -> set[tuple[str, bool, bool, bool]]:
    forms = {(x.name, x.is_atomic, x.is_compared, x.is_aliased) for x in resources.values()}
    return {each for each in forms if any(each[1:])}


def _origin(line: Line) -> str:
    return ORIGIN + json.dumps([line.file, line.number, line.text[:400]])


def _struct_declarations(code: str, structs: Mapping[str, Type]) -> Iterator[str]:
    pending, seen = [code], set[str]()
    while pending:
        for name in sorted(set(re.findall(r"\bS_\w{8}\b", pending.pop())) & structs.keys() - seen):
            seen.add(name)
            pending.append(f"struct {name} {{ {structs[name].fields} }}")
            yield pending[-1]


class _StageWriter:
    def __init__(
        self,
        compiled: Compiled,
        constants: Mapping[str, Any],
        resources: dict[str, Resource],
        helpers: dict[str, None],
    ) -> None:
        self.compiled, self.helpers, self._shared = compiled, helpers, resources
        self.has_derivatives = self.needs_fragment = False
        self.position: Position | None = None
        self.parts: list[str] = []
        self.resources: list[Resource] = []
        self._prefix = compiled.stage[0]
        self._functions: dict[tuple[int, tuple[Symbol | None, ...]], str] = {}
        self._privates: dict[int, Place] = {}
        self._tables: dict[int, str] = {}  # the statements that fill them
        try:
            self.module = Module(compiled.code, constants)
        except Unsupported as error:
            raise self._refusal(error) from None

    def write(self, *, has_derivatives: bool) -> None:
        self.has_derivatives = has_derivatives
        try:
            self._main = self.function(self.module.entry, ())
        except Unsupported as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Unsupported) -> Exception:
        compiled, position = self.compiled, self.position
        line = compiled.line_at(position) if position else compiled.line_naming(compiled.entry)
        return line.error(f"WebGPU cannot run {error}")

    def origin(self, position: Position) -> str:
        return _origin(self.compiled.line_at(position))

    def structs(self) -> Iterator[Type]:
        for type in set(self.module.types.values()):
            if type.kind == "struct" and all(each.is_data for each in type.parts()):
                yield type

    def function(self, id: int, fixed: tuple[Symbol | None, ...]) -> str:
        if (id, fixed) not in self._functions:
            name = self._functions[id, fixed] = f"{self._prefix}_function{len(self._functions)}"
            self.parts.append(FunctionWriter(self, self.module.functions[id], fixed).text(name))
        return self._functions[id, fixed]

    def symbol(self, id: int) -> Symbol:
        variable = self.module.variables[id]
        name = self.module.names.get(id, "").removeprefix("entryPointParams.")
        name = name.replace(COUNTER_SUFFIX, ".counter")
        storage, type = variable.args[0], variable.type.inner
        if storage == Storage.HANDLE:
            if type.kind == "array" and type.count:
                names = (f"{name}[{index}]" for index in range(type.count))
                return tuple(self._handle(each, type.inner) for each in names)
            return self._handle(name, type)  # type: ignore[no-any-return]
        if storage in _SPACES:
            space = "storage" if type.is_buffer_block else _SPACES[storage]
            if space != "workgroup" and type.kind != "struct":
                raise Unsupported("an array of buffers")
            names_of_it = [f"{name} {id}"] if space == "workgroup" else _block_names(name, type)
            return pointer_to(self._resource(names_of_it, space, type), type)
        if storage not in (Storage.PRIVATE, Storage.INPUT, Storage.OUTPUT):
            raise Unsupported(f"the variable {name}, of SPIR-V's storage class {storage}")
        if id not in self._privates:
            self._privates[id] = Place(f"{self._prefix}_global{id}", type)
            self.parts.append(f"var<private> {self._privates[id].text}: {type.wgsl};")
        return self._privates[id]

    def table(self, id: int) -> Pointer:
        type, name = self.module.types[id], f"{self._prefix}_table{id}"
        is_words = all(each.bits == 32 for each in type.parts())
        if is_words and type.scalars > _MAX_PRIVATE_TABLE:
            block = packed(Type("struct", members=(Member(name, type, {}),)))
            resource = self._resource([name], "storage", block)
            resource.content = self.module.bytes_of(id)
            return pointer_to(resource, block).at(Value("0", U32, 0))
        place = Place(name, type)
        if id not in self._tables:
            self._tables[id] = f"{place.text} = {constant(self.module, id, self.helpers).text};"
            self.parts.append(f"var<private> {place.text}: {place.type.wgsl};")
        return place

    def _handle(self, name: str, type: Type) -> Any:
        if type.kind == "sampler":
            return Handle(sampler=self._resource([name], "sampler", type))
        if "image" not in type.kind:
            raise Unsupported(f"{name}, which is an unbounded array or an acceleration structure")
        image = type.inner if type.kind == "sampledimage" else type
        if image.operands[0] == textures.BUFFER_DIMENSION:
            count = self.compiled.channels.get(name, 1 if textures.is_storage(image) else 4)
            element = Type("vector", element=image.inner, count=count) if count > 1 else image.inner
            array = Type("array", element=element, count=0, stride=count * image.inner.bits // 8)
            known = self._shared.get(name)
            block = known.type if known else Type("struct", members=(Member(name, array, {}),))
            return pointer_to(self._resource([name], "storage", block), block)
        texture = self._resource([name], "texture", image)
        if image is type:
            return Handle(texture)
        return Handle(texture, self._resource([f"{name}.sampler"], "sampler", type))

    def _resource(self, names: Sequence[str], space: Space, type: Type) -> Resource:
        name, compiled = names[0], self.compiled
        # A member of a parameter block also goes by its own name, as an array's can have no dot.
        own = (
            [name.rpartition(".")[2]]
            if re.fullmatch(r"[\w.]+\.(?!sampler$|counter$)\w+", name)
            else []
        )
        if name not in self._shared:
            self._shared[name] = Resource(
                name,
                f"r{len(self._shared)}_{re.sub(r'[^A-Za-z0-9]', '_', name)}",
                space,
                type,
                (*names[1:], *own),
                is_byte_addressed=name in compiled.byte_addressed,
                has_row_vectors=compiled.has_row_vectors,
                channels=compiled.channels.get(name, 4),
            )
        resource = self._shared[name]
        if space == "storage":
            resource.is_aliased |= type.fields != resource.type.fields
        elif space == "uniform":
            resource.type = _joined(resource.type, type, name)
        self.resources += [resource] * (resource not in self.resources)
        return resource

    def _varyings(self, storage: Storage) -> Iterator[_Varying]:
        module = self.module
        for id, place in self._privates.items():
            if module.variables[id].args[0] == storage:
                decorations, name = module.decorations[id], module.names.get(id, "")
                location = decorations.get(Decoration.LOCATION, 0)
                yield from _flattened(_Varying(place.text, name, place.type, decorations, location))

    def _initialised(self) -> list[str]:
        """Write the statements that give private variables their first values."""
        return [*self._tables.values()] + [
            f"{place.text} = {constant(self.module, initial, self.helpers).text};"
            for id, place in self._privates.items()
            for initial in self.module.variables[id].args[1:]
        ]

    def as_function(self) -> str:
        lines = [f"{each.text} = {each.type.wgsl}();" for each in self._privates.values()]
        lines += self._initialised()
        for each in self._varyings(Storage.INPUT):
            if each.decorations.get(Decoration.BUILT_IN) == 15:  # FragCoord
                lines.append(f"{each.place} = position;")
        (output,) = self._varyings(Storage.OUTPUT)
        body = " ".join([*lines, f"{self._main}(); return {output.place};"])
        return f"fn run(position: vec4f) -> vec4f {{ {body} }}"

    def entry_point(self, writers: "Sequence[_StageWriter]") -> str:
        stage = self.compiled.stage
        try:
            parameters, before = self._inputs(writers[0])
            members, values = self._outputs(writers[-1])
        except Unsupported as error:
            self.position = None
            raise self._refusal(error) from None
        attributes, result, lines = f"@{stage}", "", [*self._initialised(), *before]
        lines.append(f"{self._main}();")
        declarations = []
        if stage == "compute":
            attributes += f" @workgroup_size({', '.join(map(str, self.module.workgroup_size))})"
        elif members:
            declarations.append(f"struct {stage}_result {{ {', '.join(members)} }}")
            result = f" -> {stage}_result"
            lines.append(f"return {stage}_result({', '.join(values)});")
        head = f"{attributes} fn {stage}_main({', '.join(parameters)}){result}"
        origin = _origin(self.compiled.line_naming(self.compiled.entry))
        return "\n".join([origin, *declarations, f"{head} {{", *lines, "}"])

    def _inputs(self, first: "_StageWriter") -> tuple[list[str], list[str]]:
        """Write the entry point's parameters, and the statements that hand them on."""
        parameters, lines = dict[str, None](), []

        def built_in(number: int) -> str:
            if number not in _BUILT_INS:
                raise Unsupported(f"the built-in input that SPIR-V numbers {number}")
            name, type = _BUILT_INS[number]
            parameters[f"@builtin({name}) {name}: {type}"] = None
            return name

        for each in self._varyings(Storage.INPUT):
            number = each.decorations.get(Decoration.BUILT_IN)
            if number is None:
                location, value = each.location, f"in{each.location}"
                if self.compiled.stage == "vertex":
                    value = INPUT_PREFIX + re.sub(r"\W", "_", each.name.rpartition(".")[2])
                else:
                    location = self._source_of(each, first)
                parameters[f"{self._attributes(each, location)} {value}: {each.type.wgsl}"] = None
            elif number in _IGNORED:
                continue
            elif number in _OF_LANE:
                self.helpers |= {LANE_DECLARATION: None, BELOW: None}
                value = _OF_LANE[number]
            elif number == _SUBGROUP_ID:
                value = f"subgroupMin({built_in(_LOCAL_INDEX)}) / {built_in(_SUBGROUP_SIZE)}"
            else:
                value = built_in(number)
            value = f"{each.type.inner.wgsl}({value})" if each.type.kind == "array" else value
            lines.append(f"{each.place} = {each.type.wgsl}({value});")
        if LANE_DECLARATION in self.helpers and self.compiled.stage != "vertex":
            # naga offers the lane's index only in a workgroup of one dimension.
            size = self.module.workgroup_size
            if math.prod(size) == size[0]:
                parameters["@builtin(subgroup_invocation_id) own_lane: u32"] = None
            value = "own_lane" if math.prod(size) == size[0] else "subgroupExclusiveAdd(1u)"
            lines.insert(0, f"{LANE} = {value};")
        return list(parameters), lines

    def _source_of(self, input: _Varying, vertex: "_StageWriter") -> int:
        """Find the location at which the vertex stage gives one of a fragment stage's inputs."""
        keys, given = self.compiled.input_keys, vertex.compiled.output_keys
        if self.compiled.links_by_name or vertex.compiled.links_by_name:
            name, outputs = input.name.rpartition(".")[2], vertex._varyings(Storage.OUTPUT)
            alike = (each.location for each in outputs if each.name.rpartition(".")[2] == name)
            return next(alike, input.location)
        if not keys or not given:
            return input.location
        locations = {key: location for location, key in given.items()}
        if (key := keys.get(input.location, "")) not in locations:
            line = self.compiled.line_naming(input.name.rpartition(".")[2])
            raise line.error(f"the vertex shader gives no {key}; it gives {', '.join(locations)}")
        return locations[key]

    def _outputs(self, last: "_StageWriter") -> tuple[list[str], list[str]]:
        """Write the members of the entry point's result, and their values."""
        members, values = [], []
        taken = {
            last._source_of(each, self): each
            for each in last._varyings(Storage.INPUT)
            if last is not self and Decoration.BUILT_IN not in each.decorations
        }
        for each in sorted(self._varyings(Storage.OUTPUT), key=lambda each: each.location):
            number, value = each.decorations.get(Decoration.BUILT_IN), each.place
            if number in _BUILT_INS:
                name, type = _BUILT_INS[number]
                members.append(f"@builtin({name}) {name}: {type}")
                values.append(f"{type}({value}{'[0]' * (each.type.kind == 'array')})")
            elif number is None and self.compiled.stage == "fragment":
                # A target may have more channels than the source writes.
                type, rest = f"vec4<{each.type.scalar.kind}32>", ("0", "0", "0", "1")
                parts = [x.text for x in components(Value(value, each.type))]
                parts = [f"{each.type.scalar.kind}32({x})" for x in (*parts, *rest[len(parts) :])]
                members.append(f"@location({each.location}) out{each.location}: {type}")
                values.append(f"{type}({', '.join(parts)})")
            elif number is None and (input := taken.pop(each.location, None)):
                # The fragment stage's declaration decides, and may take fewer components.
                attributes = last._attributes(input, each.location)
                members.append(f"{attributes} out{each.location}: {input.type.wgsl}")
                is_cut = input.type.count < each.type.count
                values.append(value + f".{'xyzw'[: input.type.count]}" * is_cut)
            elif number is not None and number not in _IGNORED:
                raise Unsupported(f"the built-in output that SPIR-V numbers {number}")
        for location, input in taken.items():  # The vertex stage never sets these.
            members.append(f"{last._attributes(input, location)} out{location}: {input.type.wgsl}")
            values.append(f"{input.type.wgsl}()")
        return members, values

    def _attributes(self, input: _Varying, location: int) -> str:
        given, text = input.decorations, f"@location({location})"
        if self.compiled.stage == "vertex":
            return text
        if Decoration.FLAT in given or input.type.scalar.kind != "f":
            return f"{text} @interpolate(flat)"
        kind = "linear" if Decoration.NO_PERSPECTIVE in given else "perspective"
        where = "centroid" if Decoration.CENTROID in given else "center"
        return f"{text} @interpolate({kind}, {'sample' if Decoration.SAMPLE in given else where})"


def _flattened(whole: _Varying) -> Iterator[_Varying]:
    """Split a block, an array or a matrix into the scalars and vectors that WGSL passes."""
    type, location = whole.type, whole.location
    if type.is_scalar or type.kind == "vector" or Decoration.BUILT_IN in whole.decorations:
        yield whole
        return
    for index, inner in enumerate(type.children):
        place, name, own = f"{whole.place}[{index}]", f"{whole.name}_{index}", {}
        if type.members:
            member = type.members[index]
            place, name, own = f"{whole.place}.m{index}", member.name, dict(member.decorations)
        location = own.get(Decoration.LOCATION, location)
        for each in _flattened(
            _Varying(place, name, inner, {**whole.decorations, **own}, location)
        ):
            yield each
            location = each.location + 1


def _block_names(name: str, type: Type) -> list[str]:
    """List what the source calls a buffer: its variable, its block, and its only member."""
    only = [each.name for each in type.members if len(type.members) == 1]
    if only and only[0].startswith("__member"):  # Slang's wrapper of a structured buffer
        return [name.removesuffix(".elements")]
    arrays = only if only and type.children[0].kind == "array" else []
    block = re.sub(r"^SLANG_ParameterGroup_|_(natural|default|std\d+)$", "", type.name)
    return list(dict.fromkeys(filter(None, [name, *arrays * (not name), block, *arrays])))


def _joined(known: Type, type: Type, name: str) -> Type:
    """Check that two stages agree on a uniform block, and return the longer of their types."""
    pairs = zip(known.members, type.members, strict=False)
    if any((a.name, a.offset, a.type.wgsl) != (b.name, b.offset, b.type.wgsl) for a, b in pairs):
        raise Unsupported(f"two stages that declare {name} differently")
    return type if len(type.members) > len(known.members) else known
