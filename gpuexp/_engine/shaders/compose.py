"""Joins gpuexp's modules and users' WGSL into one shader, and remembers where each line came from.

Users' names that would collide are renamed, and bindings are numbered. An `override` becomes a
`const` of its own concrete type: it is then folded before the driver sees it, and a mistake in its
use comes with a line.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Protocol

from .memory_layout import Layout
from .parse import Declaration, Line, Module, ShaderError, parse
from .reflect import Constant, Scope
from .structs import VertexLayout, vertex_struct
from .variables import Variable, variable_of
from .workgroup import zeroing_code

STAGES = ("compute", "vertex", "fragment")
RENAMED = re.compile(r"_gx\d+\b")  # how a name that collided ends

_IMPORT = re.compile(r"^#import (\S+)", re.MULTILINE)
_HOOKS = ("material", "light", "project", "light_list", "listed_light", "background")


@dataclass(frozen=True)
class Snippet:
    """A user's WGSL. Its names are its own, but for those that it `exports`.

    For each (name, function) in `hooks`, that function takes the place of `hooked_<name>`, and what
    held the place before is its `standard_<name>`.
    """

    label: str
    sources: tuple[tuple[str, str], ...]  # each one's name for messages, and its code
    prelude: str = ""  # the imports and declarations that gpuexp writes for it
    constants: tuple[tuple[str, Constant], ...] = ()
    exports: tuple[str, ...] = ()
    hooks: tuple[tuple[str, str], ...] = ()
    authored: tuple[tuple[str, str], ...] = ()  # what the user wrote, if `sources` are made of it
    data_layouts: tuple[tuple[str, Layout], ...] = ()  # of the buffers in that, by their variables

    def key(self, variable: str) -> str:
        """What one of its variables is bound by."""
        return f"{self.label}: {variable}"


class Composable(Hashable, Protocol):
    """A program: built-in modules and users' snippets. With no modules, it is whole WGSL."""

    @property
    def modules(self) -> tuple[str, ...]: ...
    @property
    def layouts(self) -> tuple[VertexLayout, ...]: ...
    @property
    def constants(self) -> tuple[tuple[str, Constant], ...]: ...
    @property
    def snippets(self) -> tuple[Snippet, ...]: ...
    @property
    def entry_points(self) -> tuple[str, ...]: ...
    @property
    def unfiltered(self) -> frozenset[str]: ...
    @property
    def zeroes_workgroup(self) -> bool: ...

    def module_text(self, name: str) -> str:
        """Return the WGSL that `#import name` brings in."""


@dataclass(frozen=True)
class Shader:
    code: str
    lines: tuple[Line, ...]
    variables: tuple[Variable, ...]
    entry_points: Mapping[str, str]  # by stage
    hooks: frozenset[str]  # those that it calls
    entry_lines: Mapping[str, Line]


@dataclass(eq=False)
class _Unit:
    """Modules that share their names: gpuexp's own, or one snippet's."""

    modules: list[Module]
    constants: Mapping[str, Constant]
    snippet: Snippet | None = None
    renames: dict[str, str] = field(default_factory=dict)

    @property
    def declarations(self) -> list[Declaration]:
        return [each for module in self.modules for each in module.declarations]

    @property
    def mentioned(self) -> set[str]:
        return {name for module in self.modules for name in module.mentioned}


def own_module(text: str, name: str) -> Module:
    return parse(_IMPORT.sub("", text), name)


def _with_imports(names: Iterable[str], program: Composable, seen: set[str]) -> Iterator[Module]:
    """Yield each module once, after those that it imports."""
    for name in names:
        if name not in seen:
            seen.add(name)
            text = program.module_text(name)
            yield from _with_imports(_IMPORT.findall(text), program, seen)
            yield own_module(text, f"{name}.wgsl")


def snippet_modules(snippet: Snippet) -> list[Module]:
    """Its prelude, and then its sources."""
    sources = (parse(code, name, True, snippet.label) for name, code in snippet.sources)
    return [own_module(snippet.prelude, f"the declarations for {snippet.label}"), *sources]


@lru_cache(maxsize=512)
def compose(program: Composable) -> Shader:
    names = [*program.modules]
    names += [name for snippet in program.snippets for name in _IMPORT.findall(snippet.prelude)]
    own = _Unit([*_with_imports(names, program, set())], dict(program.constants))
    if program.layouts:
        own.modules.append(own_module(vertex_struct(program.layouts), "vertex layout"))
    units = [own] + [
        _Unit(snippet_modules(each), dict(each.constants), each) for each in program.snippets
    ]
    _rename(units)
    linker = _Linker(program, units)
    modules = [(unit, module) for unit in units for module in unit.modules]
    # They must come first. Naga has subgroups, but not yet the directive that asks for them.
    directives = {
        f"{each.kind} {name};": each.line
        for _, module in modules
        for each in module.declarations
        if each.is_directive
        for name in each.space
        if name != "subgroups"
    }
    code = [*directives, *(linker.rewritten(unit, module) for unit, module in modules)]
    lines = (*directives.values(), *(line for _, module in modules for line in module.lines))
    entry_lines = {stage: each.line for stage, each in linker.entries.items()}
    return Shader(
        "\n".join(code), lines, linker.variables, linker.entry_points, linker.hooks, entry_lines
    )


def _rename(units: list[_Unit]) -> None:
    hooked = {hook: f"standard_{hook}" for hook in _HOOKS}
    for number, unit in enumerate(units[1:], 1):
        assert unit.snippet
        others = {name for other in units if other is not unit for name in other.mentioned}
        colliding = {each.name for each in unit.declarations} & others - {*unit.snippet.exports}
        unit.renames = {name: f"{name}_gx{number}" for name in colliding}
        for hook, function in unit.snippet.hooks:
            unit.renames.setdefault(f"standard_{hook}", hooked.get(hook, f"standard_{hook}"))
            hooked[hook] = unit.renames.get(function, function)
    units[0].renames = {f"hooked_{hook}": function for hook, function in hooked.items()}
    for unit in units[1:2]:  # Whole WGSL calls a function that is overridden by its plain name.
        if unit.snippet:
            exports = unit.snippet.exports
            unit.renames |= {k: v for k, v in hooked.items() if f"standard_{k}" in exports}


class _Linker:
    def __init__(self, program: Composable, units: list[_Unit]) -> None:
        self._program, self._units = program, units
        self._own_names = {each.name for each in units[0].declarations}
        self._unit_of = {each: unit for unit in units for each in unit.declarations}
        self._named = {
            unit.renames.get(each.name, each.name): each for each, unit in self._unit_of.items()
        }
        self._places: dict[Declaration, tuple[int, int]] = {}
        self._called: set[str] = set()
        self._moved_to_storage: set[Declaration] = set()
        self._scopes = {
            unit: Scope([*units[0].modules, *unit.modules], unit.constants) for unit in units
        }
        self.entries = entries = {
            stage: each
            for each, unit in self._unit_of.items()
            for stage in STAGES
            if stage in each.attributes and self._is_entry_point(each, unit)
        }
        self.entry_points = {
            stage: self._unit_of[each].renames.get(each.name, each.name)
            for stage, each in entries.items()
        }
        used = {stage: self._used_by(each) for stage, each in entries.items()}
        self.hooks = frozenset(hook for hook in _HOOKS if f"hooked_{hook}" in self._called)
        self.variables = self._variables(used)

    def _is_entry_point(self, function: Declaration, unit: _Unit) -> bool:
        if self._program.modules:
            return not function.line.by_user
        return unit is self._units[1] and function.name in self._program.entry_points

    def _name(self, name: str, unit: _Unit, by_user: bool) -> str:
        is_prelude = unit.snippet and not by_user
        if is_prelude and name in self._own_names and not name.startswith(("standard_", "read_")):
            return name
        return unit.renames.get(name, name)

    def _used_by(self, entry_point: Declaration) -> set[Declaration]:
        used, pending = {entry_point}, [entry_point]
        while pending:
            user = pending.pop()
            mentioned = {token.text for token in user.mentions}
            self._called |= mentioned
            names = (self._name(name, self._unit_of[user], user.line.by_user) for name in mentioned)
            new = {self._named[name] for name in names if name in self._named} - used
            used |= new
            pending += new
        return used

    def _variables(self, used: dict[str, set[Declaration]]) -> tuple[Variable, ...]:
        """Whole WGSL keeps its own numbers, and the rest follow them."""
        program, variables, following = self._program, [], Counter[int]()
        whole = None if program.modules else self._units[1]
        scopes = self._scopes
        resources = [each for each in self._unit_of if each.is_resource]
        fixed = {each for each in resources if self._unit_of[each] is whole and each.line.by_user}
        groups = {
            each: _number(each, "group", scopes[unit]) if each in fixed or not unit.snippet else 0
            for each, unit in self._unit_of.items()
            if each.is_resource
        }
        if program.modules:
            # When a pass changes pipelines, wgpu loses the bind groups that follow an empty one.
            taken = sorted(set(groups.values()))
            groups = {each: taken.index(group) for each, group in groups.items()}
        for each in sorted(resources, key=lambda each: each not in fixed):
            unit, group = self._unit_of[each], groups[each]
            binding = _number(each, "binding", scopes[unit]) if each in fixed else following[group]
            following[group] = max(following[group], binding + 1)
            self._places[each] = group, binding
            stages = {stage for stage, reached in used.items() if each in reached}
            variable = None
            if stages or not unit.snippet:
                variable = variable_of(each, scopes[unit], laid_out=bool(unit.snippet))
            if variable and unit.snippet and unit.snippet.data_layouts:
                layout = dict(unit.snippet.data_layouts).get(each.name, variable.layout)
                variable = replace(variable, layout=layout)
            if variable and variable.moved_to_storage:
                self._moved_to_storage.add(each)
            if variable and program.modules and not unit.snippet:
                # Used or not, so that a pass's pipelines share their bind groups. Vertex shaders
                # here sample nothing, and some devices give them fewer texture units.
                drawing = {"fragment", "vertex"} if variable.is_buffer else {"fragment"}
                stages |= {"compute"} if "compute" in used else drawing
            if variable and stages:
                name = unit.snippet.key(each.name) if unit.snippet else each.name
                variable = replace(variable, name=name, group=group, binding=binding)
                filters = name not in program.unfiltered
                variables.append(replace(variable, stages=frozenset(stages), filters=filters))
        return tuple(variables)

    def rewritten(self, unit: _Unit, module: Module) -> str:
        """Line for line."""
        edits: list[tuple[int, int, str]] = []
        for each in module.declarations:
            first, last = each.keyword.start, each.end  # of what is kept
            if each.is_directive:
                edits.append((each.start, each.end, ""))
            elif each.is_resource:
                place = "@group({}) @binding({}) ".format(*self._places[each])
                if each in self._moved_to_storage:
                    first = module.code.index(">", first) + 1
                    place += "var<storage>"
                edits.append((each.start, first, place))
            elif each.kind == "override":
                edits.append((each.start, each.keyword.end, "const"))
                if each.name in unit.constants or not each.value:
                    last = each.value[0].start if each.value else each.end - 1
                    edits.append((last, each.end, self._overridden(each, unit)))
                elif not each.type:
                    name_end = next(token.end for token in each.mentions if token.text == each.name)
                    kind = self._scopes[unit].override_type(each)
                    edits.append((name_end, name_end, f": {kind}"))
            else:
                first = each.start
                if each.kind == "struct" and unit.snippet:
                    edits += _stated_alignments(each, self._scopes[unit])
            if self._program.zeroes_workgroup and each is self.entries["compute"]:
                code = zeroing_code(each, self._scopes[unit], unit.renames)
                edits += ((offset, offset, text) for offset, text in code)
            for token in each.mentions:
                name = self._name(token.text, unit, each.line.by_user)
                if name != token.text and first <= token.start < last:
                    edits.append((token.start, token.end, name))
        parts, position = list[str](), 0
        for start, end, text in sorted(edits):
            parts += module.code[position:start], text, "\n" * module.code.count("\n", start, end)
            position = end
        return "".join(parts) + module.code[position:]

    def _overridden(self, override: Declaration, unit: _Unit) -> str:
        """One that has no value is not used by the entry point, so any will do."""
        value = str(unit.constants.get(override.name, 1)).lower()
        kind = self._scopes[unit].override_type(override)
        return f"{'' if override.value else ' = '}{kind}({value});"


def _stated_alignments(struct: Declaration, scope: Scope) -> Iterator[tuple[int, int, str]]:
    """Yield edits that give an @align to each member whose type has one inside it.

    In WGSL a struct is aligned as its strictest member is, but naga leaves @align out of that.
    """
    inner = scope.used_by([struct]) - {struct}
    if not any("align" in member.attributes for each in inner for member in each.members):
        return
    for member in struct.members:
        try:
            layout = scope.layout(member.type, struct.line)
        except ShaderError:  # The compiler reports it.
            continue
        if not any(each.members for each in layout.parts()):
            continue
        if not (given := member.attributes.get("align")):
            yield member.start, member.start, f"@align({layout.alignment}) "
        elif scope.integer(given[0], struct.line) < layout.alignment:
            raise struct.line.error(
                f"{member.name!r} needs an @align of at least {layout.alignment}, as its type has"
            )


def _number(variable: Declaration, attribute: str, scope: Scope) -> int:
    if not variable.attributes.get(attribute):
        variable_of(variable, scope, laid_out=False)  # which says so if it cannot be bound at all
        raise variable.line.error(f"{variable.name!r} needs a @{attribute} number")
    return scope.integer(variable.attributes[attribute][0], variable.line)
