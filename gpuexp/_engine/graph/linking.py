"""Links a user's WGSL to a frame: brings in what it calls, and binds its variables by name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, cast

import numpy as np

from ..._errors import ArgumentError, brief
from ..ir.draws import Binding
from ..ir.fitting import check_fit, size_misfit
from ..ir.formats import Format
from ..ir.names import listed
from ..ir.resources import Read, Sampler, Target, TransientBuffer, Wrap, Write
from ..ir.uniforms import Block
from ..shaderlib.program import Program
from ..shaders.compose import Snippet, compose
from ..shaders.parse import Line
from ..shaders.reflect import Constant
from ..shaders.variables import Variable
from .buffer import Buffer
from .frame_data import FrameData, resources_at
from .languages import Prepared
from .lookup import Bindable, Found, Lookup, Previous
from .parameters import Parameter, parameter_of
from .texture import Texture
from .wgsl import check_features, modules_of

_RAW = ("depth", "motion", "shading_rate")  # textures that have a reading function of their own
_FILTERS = {"linear": Sampler(), "nearest": Sampler("nearest", "nearest", "nearest")}
_FILTERS |= {f"anisotropic {most}x": Sampler(anisotropy=most) for most in (2, 4, 8, 16)}
_WRAPS: dict[str, Wrap] = {"": "clamp-to-edge", " repeat": "repeat", " mirror": "mirror-repeat"}
_SAMPLERS = {
    f"{filter}{suffix}": replace(sampler, wrap_u=wrap, wrap_v=wrap)
    for filter, sampler in _FILTERS.items()
    for suffix, wrap in _WRAPS.items()
}


@dataclass(frozen=True)
class Use:
    """One use of a resource by a pass."""

    found: Found
    written: bool
    line: Line | None = None
    is_one_layer: bool = False

    def overlaps(self, other: "Use") -> bool:
        def parts(use: Use) -> tuple[int | None, int | None]:
            mip, layer = use.found.mip, use.found.layer
            return mip or (0 if use.written else mip), layer or (0 if use.is_one_layer else layer)

        same = self.found.name == other.found.name and self.found.previous == other.found.previous
        pairs = zip(parts(self), parts(other), strict=True)
        return same and all(a is None or b is None or a == b for a, b in pairs)


class Linker:
    """For one snippet."""

    def __init__(self, lookup: Lookup, label: str, code: Prepared):
        sources, bind = code.sources, code.bind
        self._lookup, self._label, self._code, self._bind = lookup, label, code, dict(bind)
        self._library = lookup.frame.library
        self.parameters: dict[str, Parameter] = {}
        self.uses: list[Use] = []
        self._prelude: list[str] = []
        self._inputs: dict[str, Read] = {}  # for the variables of the prelude
        check_features(sources, lookup.frame.limits)
        modules = modules_of(sources)
        declarations = [each for module in modules for each in module.declarations]
        self.declared_names = {each.name for each in declarations}
        variables = [each.name for each in declarations if each.is_resource]
        for name in sorted(bind.keys() - set(variables)):
            raise ArgumentError(
                f"the WGSL of {label} has no variable {name!r} to bind; it has: {listed(variables)}"
            )
        self.free_names: dict[str, Line] = {}
        for module in modules:
            for token in (token for each in module.declarations for token in each.mentions):
                if token.text not in self.declared_names and token.text not in self.free_names:
                    self.free_names[token.text] = module.line_at(token.start)
        for name, line in self.free_names.items():
            self.offer(name, line)

    def offer(self, name: str, line: Line | None = None) -> None:
        """Bring in the function, type or variable of that name, if there is one."""
        lookup, resource = self._lookup, name.removeprefix("read_")
        is_users = resource != name and resource in lookup.resources and resource not in _RAW
        if name in self._library.modules and not is_users:
            self.add(f"#import {self._library.modules[name]}")
        elif resource != name and resource != "write" and f"gx_{resource}" not in self._inputs:
            previous = resource.startswith("previous_") and resource not in lookup.resources
            source = lookup.actual(resource.removeprefix("previous_") if previous else resource)
            known = lookup.resources.get(source) or self._library.can_decode(source)
            read = Read(source, previous=previous)
            if known:
                found = lookup.find(Previous(source) if previous else source)
                _check_readable(found, name, line)
                self.uses.append(Use(found, False, line, is_one_layer=True))
                read = cast(Read, found.read())
            # A scene with no overlay has a clear one.
            self._inputs[f"gx_{resource}"] = replace(read, optional=source == "overlay", line=line)
            self.add("@group(0) var gx_sampler: sampler;")
            self.add(f"@group(0) var gx_{resource}: texture_2d<f32>;")
            sampled = f"textureSampleLevel(gx_{resource}, gx_sampler, uv, 0.0)"
            self.add(f"fn {name}(uv: vec2f) -> vec4f {{ return {sampled}; }}")

    def add(self, declaration: str) -> None:
        if declaration not in self._prelude:
            self._prelude.append(declaration)

    def add_parameters(self, name: str, declarations: str, values: object) -> None:
        self.add(declarations)
        self._bind[name] = values

    def snippet(self, constants: Mapping[str, Constant], **roles: Any) -> Snippet:
        prelude, values = "\n".join(self._prelude), tuple(sorted(constants.items()))
        code, declared = self._code, (self._code.declared or {}).items()
        layouts = tuple((name, each.layout) for name, each in declared if each.layout)
        roles |= {"authored": code.authored, "data_layouts": layouts}
        return Snippet(self._label, code.sources, prelude, values, **roles)

    def link(
        self, program: Program, snippet: Snippet, bound: Iterable[str] = ()
    ) -> tuple[Program, dict[str, Binding]]:
        """The program as it must be built, and all that it binds but for what is `bound`."""
        constants = {**self._library.constants, **dict(program.constants)}
        program, prefix = program.with_constants(**constants), snippet.key("")
        variables = [each for each in compose(program).variables if each.name not in {*bound}]
        bindings: dict[str, Binding] = {snippet.key(k): read for k, read in self._inputs.items()}
        uses: dict[Variable, Use] = {}
        # Writers first: they declare the format of a texture that does not say.
        for variable in sorted(variables, key=lambda each: not each.is_written):
            if not variable.name.startswith(prefix):
                if variable.name in self._library.bindings:
                    bindings[variable.name] = self._library.bindings[variable.name]
            elif variable.name not in bindings:
                outcome = self._outcome(variable, variable.name.removeprefix(prefix))
                if isinstance(outcome, Use):
                    uses[variable] = outcome
                else:
                    bindings[variable.name] = outcome
        self.uses += [use for use in uses.values() if use not in self.uses]
        self._add_library_uses([x for name, x in bindings.items() if not name.startswith(prefix)])
        for variable, use in uses.items():
            bindings[variable.name] = self._binding(variable, use)
        unfiltered = {
            variable.name
            for variable, use in uses.items()
            if variable.texel == "f32" and self._lookup.is_unfilterable(use.found.resource)
        }
        nearest = [each for each in _SAMPLERS.values() if each.mag == "nearest"]
        unfiltered |= {name for name, binding in bindings.items() if binding in nearest}
        self._check_places(variables)
        return replace(program, unfiltered=program.unfiltered | unfiltered), bindings

    def _add_library_uses(self, bindings: Sequence[Binding]) -> None:
        """Record what the library's functions read, since the pass may write that too."""
        written = {each.resource.name for each in bindings if isinstance(each, Write)}
        for name in (each.name for each in bindings if isinstance(each, Read)):
            if name in written:
                raise ArgumentError(
                    f"{self._label} reads the G-buffer that it writes; read it in another kernel, "
                    "or use a gx.Raster, which reads a copy"
                )
            if resource := self._lookup.resources.get(name):
                use = Use(Found(name, resource), written=False)
                self.uses += [use] * (use not in self.uses)

    def _binding(self, variable: Variable, use: Use) -> Binding:
        if use.written:
            return use.found.write(fresh=self.needs_new_version(use))
        read, as_storage = use.found.read(), variable.kind == "storage_texture"
        if isinstance(read, Read):
            return replace(read, as_storage=as_storage, line=variable.line)
        if as_storage:
            raise variable.line.error(f"{use.found.name!r} can be sampled, but is not for storage")
        return read

    def add_argument(self, buffer: Use) -> None:
        """A buffer that the GPU itself reads: counts, indices or vertices."""
        self.uses.append(buffer)
        for use in self.uses:
            if use.written and use.overlaps(buffer):
                self.needs_new_version(use)

    def needs_new_version(self, write: Use) -> bool:
        """A texture that a pass both reads and writes gets a new one to write."""
        name, resource = write.found.name, write.found.resource
        fail = write.line.error if write.line else ArgumentError
        others = [use for use in self.uses if use != write and write.overlaps(use)]
        if not others:
            return False
        if any(use.written for use in others) or isinstance(resource, TransientBuffer):
            raise fail(
                f"{self._label} writes {name!r}, and so cannot use it in another way too; use one "
                f"variable for both, or read gx.previous({name!r})"
            )
        if resource and resource.start.keep:
            raise fail(f"{name!r} is kept, so read gx.previous({name!r}) where it is written too")
        if resource and resource.mips * (resource.layers if write.is_one_layer else 1) > 1:
            raise fail(
                f"{self._label} reads the part of {name!r} that it writes; read another part, as "
                "in texture.view(mip=0) or texture.view(layer=0)"
            )
        return True

    def _outcome(self, variable: Variable, name: str) -> Binding | Use:
        fail, value = variable.line.error, self._bind.get(name, name)
        if variable.kind.startswith("sampler"):
            return _sampler(variable, self._bind.get(name, "linear"))
        if declared := (self._code.declared or {}).get(name):
            name = declared.name
        if isinstance(value, np.ndarray) and not variable.is_declared_uniform:
            own = name if variable.is_written else f"{name} of {self._label}"
            value = (Buffer if variable.is_buffer else Texture)(own, value)
        if not isinstance(value, Bindable):
            is_value = isinstance(value, Mapping | Sequence | Real | np.ndarray | np.generic)
            if not variable.layout or variable.is_written or not (is_value or callable(value)):
                kind = "gx.Buffer" if variable.is_buffer else "gx.Texture"
                raise fail(f"{name!r} needs a {kind}, an array or a name; got {brief(value)}")
            limits = self._lookup.frame.limits
            if misfit := size_misfit(variable, repr(name), variable.layout.size, limits):
                raise fail(misfit)
            self.parameters[variable.name] = parameter_of(
                value, variable.layout, name, variable.line
            )
            return Block(variable.name)
        format = variable.texel if variable.kind == "storage_texture" else None
        if format and format not in (formats := [x.value for x in Format if not x.is_compressed]):
            raise fail(f"no texture has the format {format}; there are: {listed(formats)}")
        found = self._lookup.find(
            value, fail, written=variable.is_written, layout=variable.layout, format=format
        )
        if found.resource:
            check_fit(variable, found.resource, found.mip, found.layer, self._lookup.frame.limits)
        if variable.kind == "storage_texture" and found.mip is None:
            found = replace(found, mip=0)
        return Use(found, variable.is_written, variable.line, variable.dimension == "2d")

    def _check_places(self, variables: Iterable[Variable]) -> None:
        most, taken = self._lookup.frame.limits.bind_groups, dict[tuple[int, int], Variable]()
        for each in variables:
            if not 0 <= each.group < most:
                raise each.line.error(f"this device has the groups 0 to {most - 1}")
            if not 0 <= each.binding < 1000:
                raise each.line.error("bindings are numbered from 0 to 999")
            if (other := taken.setdefault((each.group, each.binding), each)) is not each:
                raise each.line.error(f"line {other.line.number} has this @group and @binding too")


def hidden_readers(frame: FrameData) -> set[str]:
    """The library's reading functions that have the name of something that a user's pass writes."""
    written = resources_at(frame, 0).keys() - _RAW if frame.added else ()
    return {f"read_{name}" for name in written} & frame.library.modules.keys()


def _check_readable(found: Found, function: str, line: Line | None) -> None:
    target = found.resource
    if isinstance(target, Target) and target.samples > 1:
        raise (line.error if line else ArgumentError)(
            f"{function} cannot filter {found.name!r}, which is multisampled; resolve it first"
        )
    if not isinstance(target, Target) or target.volume or target.format.texel != "f32":
        raise (line.error if line else ArgumentError)(
            f"{function} filters a 2D texture of floats, which {found.name!r} is not; declare a "
            "variable for it in a gx.Compute or a gx.Raster"
        )


def _sampler(variable: Variable, value: object) -> Sampler:
    if not isinstance(value, str) or value not in _SAMPLERS:
        raise variable.line.error(
            f"a sampler is one of {listed(_FILTERS)}, perhaps followed by ' repeat' or ' mirror'; "
            f"got {brief(value)}"
        )
    return replace(_SAMPLERS[value], compare=variable.kind == "sampler_comparison")
