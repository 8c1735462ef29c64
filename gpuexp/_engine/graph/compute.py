"""`Compute`: a user's whole compute shader, and the task that dispatches it."""

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..._errors import ArgumentError, LimitError, brief, check_choice, check_count
from ..ir.draws import Binding
from ..ir.limits import Limits
from ..ir.names import check_pass_name
from ..ir.resources import Read, Target, TransientBuffer, Write
from ..ir.tasks import ComputeTask, CounterReadback
from ..shaderlib.program import Program
from ..shaders.compose import Snippet
from ..shaders.parse import text_of
from ..shaders.reflect import Scope
from ..shaders.workgroup import Workgroup, workgroup_of
from .buffer import Buffer
from .callbacks import OnFrame, check_callback
from .frame_data import PublicFrame
from .languages import Prepared, prepare
from .linking import Linker, Use
from .lookup import Lookup, Previous
from .parameters import Parameter
from .scene_tables import Tables, bins_of
from .views import View, check_view, seen_from
from .wgsl import (
    Code,
    Wgsl,
    check_entries,
    check_mapping,
    check_overrides,
    check_signature,
    checked_constants,
    code_of,
    entry_point,
    modules_of,
    sources_of,
)

Counts = int | tuple[int, ...]


class _Override(NamedTuple):
    label: str
    function: str
    code: Code
    bind: Mapping[str, Any]
    constants: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Compute:
    """A compute pass, from a whole shader. It is also a technique, which adds itself.

    Args:
        name: The name under which it is timed.
        wgsl: Code, a file's `Path` or a `Shader`, in WGSL, HLSL, Slang or GLSL. WGSL can also be a
            list of those.
        bind: For each variable, a `Buffer`, a `Texture`, a resource's name or `previous` of one.
            For a uniform, also a number, a vector, a dict of members, or a function of time that
            gives one. A variable that is left out takes the resource of its own name.
        threads: How many to run at least, along 1 to 3 axes. By default, one for each texel of the
            texture that it writes.
        groups: How many workgroups to run instead, or a `Buffer` that starts with three counts.
        entry: The entry point, if there are several.
        constants: Values for `override` declarations, or for specialisation constants.
        shaded: A `Buffer` whose first u32 counts the pixels shaded, for the column `shaded`.
        triangles: A `Buffer` that starts with the low and the high u32 of the triangles drawn in
            compute, which are added to the counter `triangles`.
        zero_workgroup: Whether workgroup memory starts as zeros. By default it does in WGSL, which
            promises that, and not in the other languages.
        when: A function of a `FrameContext`. The pass runs only in frames in which it is true.
        view: One of `frame.views(name)`, whose camera the library's `view` then is.
        tables: `frame.scene_tables()`, or some of its bins, whose triangles it can then load. If
            it does, it runs for each bin, and a `Buffer` of groups has three counts for each.

    Example:
        wgsl = '''
        @group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            x[id.x] *= 2.0;
        }'''
        gx.profile(gx.Arrays(x=np.ones(4096, "f4")), [gx.Compute("double", wgsl, threads=4096)])
    """

    name: str
    wgsl: Wgsl = field(repr=False)
    _: KW_ONLY
    bind: Mapping[str, Any] = field(default_factory=dict)
    threads: Counts | None = None
    groups: Counts | Buffer | str | Previous | None = None
    entry: str | None = None
    constants: Mapping[str, Any] = field(default_factory=dict)
    shaded: Buffer | str | None = None
    triangles: Buffer | str | None = None
    zero_workgroup: bool | None = None
    when: OnFrame | None = None
    view: View | None = None
    tables: Tables | None = None
    _code: Code | Prepared = field(init=False, repr=False)
    _overrides: tuple[_Override, ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        label = f"pass {check_pass_name(self.name)!r}"
        code = self.wgsl if isinstance(self.wgsl, Prepared) else code_of(self.wgsl, label)
        object.__setattr__(self, "_code", code)
        for name in ("bind", "constants"):
            object.__setattr__(self, name, check_mapping(name, getattr(self, name)))
        check_choice("zero_workgroup", self.zero_workgroup, (None, False, True))
        if self.view is not None:
            check_view(self.view)
        if self.when is not None:
            check_callback("when", self.when)
        if self.tables is not None:
            bins_of(self.tables)
        if self.threads is not None and self.groups is not None:
            raise ArgumentError("give threads= or groups=, not both")
        if self.threads is not None:
            _three("threads", self.threads)
        if self.groups is not None and not isinstance(self.groups, Buffer | str | Previous):
            _three("groups", self.groups)
        if not isinstance(self.shaded, Buffer | str | None):
            raise ArgumentError(f"shaded must be a gx.Buffer or its name; got {brief(self.shaded)}")
        if not isinstance(self.entry, str | None):
            raise ArgumentError(f"entry must be a function's name; got {brief(self.entry)}")
        if isinstance(code, Code) and code.is_settled:
            self._workgroup(Prepared(sources_of(code, {}), {}, self.constants, self._entries))

    @property
    def _entries(self) -> list[str]:
        return [self.entry] if self.entry else []

    def apply(self, frame: PublicFrame) -> PublicFrame:
        return frame.add(self)

    def with_override(
        self,
        function: str,
        wgsl: Wgsl,
        *,
        name: str | None = None,
        bind: Mapping[str, Any] | None = None,
        constants: Mapping[str, Any] | None = None,
    ) -> "Compute":
        """Return this kernel with one of its functions replaced by separate WGSL.

        The kernel calls `function`, but defines only `standard_<function>`. Overrides chain, and
        each calls the one before it by that name. Each can use what the kernel declares, and has
        its own names, bindings and constants.

        Args:
            function: The name of the function to replace.
            wgsl: Code that defines it.
            name: What error messages call this code.
            bind: Values for its variables, as for a `Compute`.
            constants: Values for its `override` declarations.

        Example:
            kernel.with_override("weight", "fn weight(x: f32) -> f32 { return x * x; }")
        """
        label = name or f"the {function} function (number {len(self._overrides) + 1})"
        assert isinstance(self._code, Code)
        own = Scope(modules_of(sources_of(self._code, {})), {}).names
        if function in own or not (standard := own.get(f"standard_{function}")):
            raise ArgumentError(
                f"pass {self.name!r} must define fn standard_{function}, and not fn {function}"
            )
        if any(each.label == label for each in self._overrides):
            raise ArgumentError(f"pass {self.name!r} has an override named {label!r} already")
        members = ", ".join(f"{each.name}: {text_of(each.type)}" for each in standard.members)
        signature = f"fn {function}({members})" + f" -> {text_of(standard.type)}" * bool(
            standard.type
        )
        code = code_of(wgsl, label)
        sources = sources_of(code, {})
        values = checked_constants(check_mapping("constants", constants), sources, label)
        scope = Scope(modules_of(sources), values)
        if function not in scope.names:
            raise ArgumentError(f"the WGSL of {label} must define {signature}")
        check_signature(scope.names[function], scope, signature)
        check_overrides(scope, [scope.names[function]], values)
        new, added = (
            copy(self),
            _Override(label, function, code, check_mapping("bind", bind), values),
        )
        object.__setattr__(new, "_overrides", (*self._overrides, added))
        return new

    def _workgroup(self, code: Prepared) -> Workgroup:
        label, wanted = f"pass {self.name!r}", code.entries
        constants = checked_constants(code.constants, code.sources, label)
        scope = Scope(modules_of(code.sources), constants)
        check_entries(scope, ["compute"], wanted, label)
        if not (entry := entry_point(scope, "compute", wanted, label)):
            raise ArgumentError(
                f"the WGSL of {label} has no @compute function; for fn shade(pixel), use gx.Pass"
            )
        check_overrides(scope, [entry], constants)
        return workgroup_of(entry, scope)

    def _task(
        self, lookup: Lookup, wrapped: ComputeTask | None = None
    ) -> tuple[ComputeTask, dict[str, Parameter]]:
        """Its WGSL can call the `shade` of a `wrapped` pixel pass."""
        label, frame = f"pass {self.name!r}", lookup.frame
        if self.tables is not None and "object_table" not in frame.library.bindings:
            raise ArgumentError(f"{label} has tables, so it goes in frame.add or frame.replace")
        code = prepare(self._code, ["compute"], self._entries, self.bind, self.constants, lookup)
        workgroup = self._workgroup(code)
        _check_workgroup(workgroup, frame.limits)
        # A wrapped Pass may have the same name, and the two must not share their variables.
        own_label = f"kernel {self.name!r}" if wrapped else label
        linker = Linker(lookup, own_label, code)
        program = Program(None, entry_points=(workgroup.entry_point.name,))
        inherited: dict[str, Binding] = {}
        if wrapped and "shade" in linker.free_names:
            program, inherited = _calling(wrapped, program, linker)
        overrides: list[tuple[Linker, Snippet]] = []
        for each in self._overrides:
            other = Linker(lookup, each.label, prepare(each.code, (), (), each.bind, {}, lookup))
            hooks = ((each.function, each.function),)
            overrides.append((other, other.snippet(each.constants, hooks=hooks)))
        wanted = {name for other, _ in overrides for name in other.free_names}
        exports = sorted(wanted & linker.declared_names - frame.library.modules.keys())
        exports += (f"standard_{each.function}" for each in self._overrides)
        constants = checked_constants(code.constants, code.sources, label)
        snippet = linker.snippet(constants, exports=tuple(exports))
        snippets = snippet, *program.snippets, *(each for _, each in overrides)
        zeroes = code.declared is None if self.zero_workgroup is None else self.zero_workgroup
        program = replace(program, snippets=snippets, zeroes_workgroup=zeroes)

        # Arguments are found after the variables, which may give their buffer its dtype.
        program, bindings = linker.link(program, snippet, inherited)
        for other, part in overrides:
            program, own = other.link(program, part, inherited)
            bindings |= own
            linker.parameters |= other.parameters
        if not any(isinstance(each, Write) for each in bindings.values()):
            raise workgroup.entry_point.line.error("this writes no buffer and no texture")
        groups = self._groups(lookup, linker, workgroup)
        shaded = None
        if self.shaded is not None:
            pixels = math.prod(wrapped.output.size if wrapped else frame.size)
            shaded = CounterReadback(words(lookup, "shaded", self.shaded, 1)[0], pixels)
        task = ComputeTask(
            self.name, program, seen_from(self.view, inherited | bindings), groups, shaded=shaded
        )
        if self.triangles is not None:
            task = replace(task, triangles=words(lookup, "triangles", self.triangles, 2)[0])
        return task, linker.parameters

    def _groups(
        self, lookup: Lookup, linker: Linker, workgroup: Workgroup
    ) -> tuple[int, int, int] | Read:
        if isinstance(self.groups, Buffer | str | Previous):
            return words(lookup, "groups", self.groups, 3, linker)[0]
        if self.groups is not None:
            groups = _three("groups", self.groups)
        else:
            threads = _three("threads", self.threads or self._texels(linker))
            x, y, z = (
                -(-count // side) for count, side in zip(threads, workgroup.size, strict=True)
            )
            groups = x, y, z
        if max(groups) > (most := lookup.frame.limits.groups_a_side):
            raise LimitError(
                f"pass {self.name!r} needs {groups} workgroups of {workgroup.size}; the limit is "
                f"{most:,} along each axis, so use larger groups, a second axis or a loop"
            )
        return groups

    def _texels(self, linker: Linker) -> tuple[int, int, int]:
        for use in linker.uses:
            if use.written and isinstance(target := use.found.resource, Target):
                width, height, depth = target.extent(use.found.mip or 0)
                return width, height, 1 if use.is_one_layer else depth
        raise ArgumentError(f"pass {self.name!r} writes no texture, so give threads= or groups=")


def words(
    lookup: Lookup, what: str, value: object, least: int, linker: Linker | None = None
) -> tuple[Read, int]:
    """A buffer of 32-bit whole numbers that the GPU itself reads, and how many it holds."""
    if not isinstance(value, Buffer | str | Previous):
        raise ArgumentError(f"{what} must be a gx.Buffer or its name; got {brief(value)}")
    if isinstance(value, Buffer) and value.dtype is None and value.name not in lookup.declared:
        value = replace(value, dtype="u4")
    found = lookup.find(value)
    buffer, read = found.resource, found.read()
    if not buffer:
        raise ArgumentError(f"{what} is {value!r}, which no pass writes yet; give its gx.Buffer")
    if not isinstance(buffer, TransientBuffer) or not isinstance(read, Read):
        raise ArgumentError(f"{what} must be a gx.Buffer; {found.name!r} is not one")
    kinds = {each[0].base for each in (buffer.dtype.fields or {}).values()} or {buffer.dtype}
    if not kinds <= {np.dtype("u4"), np.dtype("i4")} or buffer.nbytes < 4 * least:
        raise ArgumentError(
            f"{what} must hold at least {least} of dtype 'u4'; {found.name!r} holds "
            f"{math.prod(buffer.shape)} of {buffer.dtype}"
        )
    if linker:
        linker.add_argument(Use(found, written=False))
    return read, buffer.nbytes // 4


def _calling(
    wrapped: ComputeTask, program: Program, linker: Linker
) -> tuple[Program, dict[str, Binding]]:
    old, output = wrapped.program, wrapped.output.name
    for module in old.modules[:-1]:  # The last is its entry point.
        linker.add(f"#import {module}")
    # A pass may read the resource that it writes, and must not see its own half-made result.
    inherited: dict[str, Binding] = {
        name: replace(use, past=wrapped.name)
        if isinstance(use, Read) and use.name == output and not use.previous
        else use
        for name, use in wrapped.bindings.items()
        if name != "output"
    }
    return replace(old, variant=None, entry_points=program.entry_points), inherited


def _check_workgroup(workgroup: Workgroup, limits: Limits) -> None:
    line, size = workgroup.entry_point.line, workgroup.size
    if math.prod(size) > limits.workgroup_threads or np.greater(size, limits.workgroup_sides).any():
        raise line.error(
            f"its workgroup is {size}; this device's limits are {limits.workgroup_threads:,} "
            f"threads in all, and {limits.workgroup_sides} along the axes"
        )
    if workgroup.nbytes > limits.workgroup_bytes:
        raise line.error(
            f"it uses {workgroup.nbytes:,} bytes of workgroup memory; this device's limit is "
            f"{limits.workgroup_bytes:,}"
        )


def _three(what: str, counts: object) -> tuple[int, int, int]:
    sides = tuple(counts) if isinstance(counts, tuple | list) else (counts,)
    if not 1 <= len(sides) <= 3:
        raise ArgumentError(f"{what} must be 1 to 3 whole numbers; got {brief(counts)}")
    x, y, z = (check_count(what, side, 1, 2**32) for side in (*sides, 1, 1)[:3])
    return x, y, z
