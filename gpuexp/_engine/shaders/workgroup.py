"""A compute entry point's workgroup: its size, and its memory."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .memory_layout import Layout
from .parse import Declaration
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
    memory = {}
    for each in (each for each in used if each.space == ("workgroup",)):
        memory[each.name] = scope.layout(each.type, each.line)
        if memory[each.name].tail:
            raise each.line.error("an array in workgroup memory needs a length")
    x, y, z = (*sides, 1, 1)[:3]
    return Workgroup(entry_point, (x, y, z), memory)


def zeroing_code(
    entry_point: Declaration, scope: Scope, renames: Mapping[str, str]
) -> Iterator[tuple[int, str]]:
    """What to insert, and at which offsets, for an entry point to zero its memory first.

    WGSL promises zeros, but wgpu's native layer leaves workgroup memory as it finds it.
    """
    group = workgroup_of(entry_point, scope)
    statements = " ".join(
        statement
        for name, layout in group.memory.items()
        if not _is_filled_first(name, group, scope)
        for statement in _zeroing(renames.get(name, name), layout, math.prod(group.size), 0)
    )
    if statements and entry_point.value:
        lane = _lane(entry_point, scope)
        yield entry_point.end, f" fn gx_zero(gx_lane: u32) {{ {statements} workgroupBarrier(); }}"
        if not lane:
            yield entry_point.parameters_start, f"@builtin({_LANE}) gx_lane: u32, "
        yield entry_point.value[0].start, f"gx_zero({lane or 'gx_lane'}); "


def _lane(entry_point: Declaration, scope: Scope) -> str | None:
    inputs = scope.inputs(entry_point).items()
    return next((path for path, each in inputs if each.builtin == _LANE), None)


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
        inputs = scope.inputs(entry_point).items()
        lanes |= {f"{path}.x" for path, each in inputs if each.builtin == "local_invocation_id"}
    for alias, value in re.findall(r"\blet (\w+) (?:: u32 )?= ([^;]+) ;", before):
        lanes = lanes | {alias} if value.replace(" ", "") in lanes else lanes - {alias}
    store = re.match(rf"{name}\[([\w.]+)\]=(?!=)([^;]*);", after)
    is_sure = before.count("{") == before.count("}") and "return" not in before.split()
    starts_statement = before[-1:] in ";}"
    return (
        bool(store and store[1] in lanes and name not in store[2]) and is_sure and starts_statement
    )
