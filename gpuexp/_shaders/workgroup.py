"""A compute entry point's workgroup: its size, and its memory."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .memory_layout import Layout
from .parse import Declaration, Module, text_of
from .reflect import Scope
from .structs import round_up

_LANE = "local_invocation_index"


@dataclass(frozen=True)
class Workgroup:
    entry_point: Declaration
    size: tuple[int, int, int]
    memory: dict[str, Layout]  # the variables that the entry point uses

    @property
    def nbytes(self) -> int:
        return sum(round_up(layout.size, 16) for layout in self.memory.values())


def workgroup_of(entry_point: Declaration, scope: Scope) -> Workgroup:
    line = entry_point.line
    sides = [scope.integer(each, line) for each in entry_point.attributes.get("workgroup_size", ())]
    if not 1 <= len(sides) <= 3 or min(sides) < 1:
        raise line.error(f"{entry_point.name!r} needs a @workgroup_size of 1 to 3 positive numbers")
    used = sorted(scope.used_by([entry_point]), key=lambda each: each.name)
    memory = {
        each.name: scope.layout(each.type, each.line)
        for each in used
        if each.space == ("workgroup",)
    }
    return Workgroup(entry_point, (*sides, 1, 1)[:3], memory)  # type: ignore[arg-type]


def with_zeroed_memory(group: Workgroup, module: Module, scope: Scope) -> tuple[str, str]:
    """The entry point's module, with a call that zeroes its memory, and the function called.

    WGSL promises zeros, but wgpu's native layer leaves workgroup memory as it finds it.
    """
    entry_point, threads = group.entry_point, math.prod(group.size)
    statements = [
        statement
        for name, layout in group.memory.items()
        if not _is_filled_first(name, group, scope)
        for statement in _zeroing(name, layout, threads, 0)
    ]
    if not statements or not entry_point.value:
        return module.code, ""
    lane = _lane(entry_point, scope)
    code, body = module.code, entry_point.value[0].start
    code = f"{code[:body]}gx_zero({lane or 'gx_lane'}); {code[body:]}"
    if not lane:
        opener = code.index("(", entry_point.keyword.end) + 1
        code = f"{code[:opener]}@builtin({_LANE}) gx_lane: u32, {code[opener:]}"
    return code, f"fn gx_zero(gx_lane: u32) {{ {' '.join(statements)} workgroupBarrier(); }}"


def _lane(entry_point: Declaration, scope: Scope) -> str | None:
    for parameter in entry_point.members:
        if parameter.builtin == _LANE:
            return parameter.name
        struct = scope.names.get(text_of(parameter.type))
        for member in struct.members if struct else ():
            if member.builtin == _LANE:
                return f"{parameter.name}.{member.name}"
    return None


def _zeroing(path: str, layout: Layout, threads: int | None, depth: int) -> Iterator[str]:
    """`threads` share the work, unless one of them is doing it already."""
    if layout.members:
        for name, _, member in layout.members:
            yield from _zeroing(f"{path}.{name}", member, threads, depth)
    elif layout.kind == "array" and layout.element:
        index, first = f"gx_{depth}", "gx_lane" if threads else "0u"
        inner = " ".join(_zeroing(f"{path}[{index}]", layout.element, None, depth + 1))
        steps = f"{index} < {layout.count}u; {index} += {threads or 1}u"
        yield f"for (var {index} = {first}; {steps}) {{ {inner} }}"
    else:
        zero = f"{layout.name}()"
        store = f"atomicStore(&{path}, {zero});" if layout.kind == "atomic" else f"{path} = {zero};"
        yield f"if gx_lane == 0u {{ {store} }}" if threads else store


def _is_filled_first(name: str, group: Workgroup, scope: Scope) -> bool:
    """Whether each thread always stores its own element before anything else, as most do."""
    entry_point, layout = group.entry_point, group.memory[name]
    own = [each for each in entry_point.mentions if each.text == name]
    helpers = scope.used_by([entry_point]) - {entry_point, scope.names[name]}
    shared = any(token.text == name for each in helpers for token in each.mentions)
    if shared or not own or layout.kind != "array" or layout.count != math.prod(group.size):
        return False
    before = " ".join(each.text for each in entry_point.value if each.start < own[0].start)
    after = "".join(each.text for each in entry_point.value if each.start >= own[0].start)
    lanes = {_lane(entry_point, scope)}
    if group.size[1:] == (1, 1):
        ids = (each for each in entry_point.members if each.builtin == "local_invocation_id")
        lanes |= {f"{each.name}.x" for each in ids}
    for alias, value in re.findall(r"\blet (\w+) = ([^;]+) ;", before):
        lanes = lanes | {alias} if value.replace(" ", "") in lanes else lanes - {alias}
    store = re.match(rf"{name}\[([\w.]+)\]=(?!=)([^;]*);", after)
    is_sure = before.count("{") == before.count("}") and "return" not in before.split()
    starts_statement = before[-1:] in ";}"
    return (
        bool(store and store[1] in lanes and name not in store[2]) and is_sure and starts_statement
    )
