"""`Raster`: a user's render pass, and its targets and state."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..._errors import ArgumentError, brief, check_choice, check_count
from ..ir.draws import DrawTable, draw_rows
from ..ir.names import check_pass_name
from ..ir.raster_state import COMPARISONS, Cull, RasterState, equations_of
from ..ir.resources import Read, Target, Write
from ..ir.schedule import FINAL
from ..ir.tasks import RenderTask
from ..shaders.parse import Declaration
from ..shaders.program import Program
from ..shaders.reflect import Scope
from .buffer import Buffer
from .callbacks import OnFrame, check_callback
from .draw_list import DrawList
from .linking import Linker
from .lookup import Lookup
from .parameters import Parameter
from .raster_meshes import mesh_task
from .raster_targets import (
    Attachment,
    PerFace,
    check_blending,
    has_depth,
    resolves_of,
    stencil_of,
    targets_of,
)
from .raster_vertices import own_draw
from .texture import Texture
from .views import View, check_view, seen_from
from .wgsl import (
    Sources,
    Wgsl,
    check_entries,
    check_mapping,
    check_overrides,
    check_signature,
    checked_constants,
    entry_point,
    modules_of,
    sources_of,
)

if TYPE_CHECKING:
    from .frame import Frame

_TOPOLOGIES = ("triangle-list", "triangle-strip", "line-list", "line-strip", "point-list")
_MESH_FUNCTIONS = "fn project(position: vec3f, normal: vec3f) -> vec4f", "fn fragment(in: Fragment)"
_COPY = """@group(0) @binding(0) var source: texture_2d<TEXEL>;
struct Corner { @builtin(position) clip: vec4f, @location(0) uv: vec2f }
@vertex fn cover(@builtin(vertex_index) index: u32) -> Corner {
    let uv = vec2f(vec2u(index & 1u, index >> 1u)) * 2.0;
    return Corner(vec4f(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.0, 1.0), uv);
}
@fragment fn copy(in: Corner) -> @location(0) vec4<TEXEL> {
    return textureLoad(source, vec2u(in.uv * vec2f(textureDimensions(source))), 0);
}"""
_PICTURES = "color", FINAL
_MAX_BIAS = 1 << 23
_OWN_ONLY = {"vertices": None, "instances": 1, "indices": None, "indirect": None, "entry": None}


@dataclass(frozen=True, eq=False)
class Raster:
    """A render pass. It is also a technique, which adds itself.

    With `meshes`, its WGSL may define `fn fragment(in: Fragment)`, which returns a value for each
    target, and `fn project(position: vec3f, normal: vec3f) -> vec4f`. gpuexp poses, cuts out and
    batches the meshes. Without `meshes`, it is whole WGSL, with @vertex and @fragment functions.

    Args:
        name: The pass's.
        wgsl: As for `Compute`, like `bind` and `constants`.
        meshes: The name of a pass, rows of `frame.draws(name)` or a `DrawList`, to draw.
        view: One of `frame.views(name)`, whose camera it has in the place of the picture's.
        vertices: A count, or buffers with a row for each vertex. An input of the vertex function
            takes the field, or else the buffer, of its own name.
        instances: Likewise, for each instance.
        indices: A `Buffer` of "u4".
        indirect: A `Buffer` of WebGPU's arguments for one or more draws.
        topology: WebGPU's name.
        targets: Textures, or their names; by default "color", if there is a fragment function.
            One that the pass also reads is copied first, unless it has `clear=False`.
        resolve: For multisampled targets: the texture that gets the mean of a target's samples,
            or a list with one, or None, for each target.
        alpha_to_coverage: Whether the first target's alpha says how many samples are covered.
        depth: A depth texture, or its name. Depth is reversed: 1 is near, and 0 is far.
        depth_test: WebGPU's name of the comparison; "greater" lets the nearer pass.
        depth_write: Whether depth is written.
        depth_bias: WebGPU's, for triangles: the least steps of depth to move toward the camera.
        stencil_test: WebGPU's name of the comparison of `stencil_reference` with the stencil of
            `depth`. Like the three operations, it may be a pair, for front and back faces.
        stencil_reference: From 0 to 255.
        stencil_pass: WebGPU's name of what is done to the stencil where both tests pass.
        stencil_fail: Likewise, where the stencil test fails.
        stencil_depth_fail: Likewise, where only the depth test fails.
        stencil_read_mask: The bits that are compared.
        stencil_write_mask: The bits that are written.
        blend: "over", "add", "subtract", "multiply", "min" or "max", of premultiplied colours;
            WebGPU's (source factor, target factor, operation); or a list with one for each target.
        cull: "back", "front" or "none"; by default each material's own, or else none.
        entry: The names of the entry points, if there are several of a stage.
        when: A function of a `FrameContext`. The pass runs only in frames in which it is true.
    """

    name: str
    wgsl: Wgsl = field(default="", repr=False)
    _: KW_ONLY
    meshes: str | pd.DataFrame | DrawList | None = None
    view: View | None = None
    vertices: int | Buffer | str | Sequence[Buffer | str] | None = None
    instances: int | Buffer | str | Sequence[Buffer | str] = 1
    indices: Buffer | str | None = None
    indirect: Buffer | str | None = None
    topology: str = "triangle-list"
    targets: Attachment | Sequence[Attachment] | None = None
    resolve: Attachment | Sequence[Attachment | None] | None = None
    alpha_to_coverage: bool = False
    depth: Attachment | None = None
    depth_test: str = "greater"
    depth_write: bool = True
    depth_bias: int = 0
    stencil_test: PerFace = "always"
    stencil_reference: int = 0
    stencil_pass: PerFace = "keep"
    stencil_fail: PerFace = "keep"
    stencil_depth_fail: PerFace = "keep"
    stencil_read_mask: int = 255
    stencil_write_mask: int = 255
    blend: Any = None
    cull: str | None = None
    bind: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)
    entry: str | Sequence[str] | None = None
    when: OnFrame | None = None
    _sources: Sources = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        label = f"pass {check_pass_name(self.name)!r}"
        object.__setattr__(self, "_sources", sources_of(self.wgsl, label))
        for name in ("bind", "constants"):
            object.__setattr__(self, name, check_mapping(name, getattr(self, name)))
        check_choice("topology", self.topology, _TOPOLOGIES)
        check_choice("depth_test", self.depth_test, COMPARISONS)
        check_choice("depth_write", self.depth_write, (False, True))
        check_choice("alpha_to_coverage", self.alpha_to_coverage, (False, True))
        stencil_of(self)
        check_choice("cull", self.cull, (None, *(each.value for each in Cull)))
        if self.depth is None and self.depth_test not in ("greater", "always"):
            raise ArgumentError(
                f"{label} has a depth_test, so give it a depth, as in depth='depth'"
            )
        bias = check_count("depth_bias", self.depth_bias, -_MAX_BIAS, _MAX_BIAS)
        object.__setattr__(self, "depth_bias", bias)
        if bias and (self.depth is None or not self.topology.startswith("triangle")):
            raise ArgumentError(f"{label} has a depth_bias, which needs triangles and a depth")
        if self.view is not None:
            check_view(self.view)
        if not isinstance(self.meshes, str | pd.DataFrame | DrawList | None):
            raise ArgumentError(
                "meshes must be a pass's name, or rows of frame.draws(name), or a gx.DrawList; "
                f"got {brief(self.meshes)}"
            )
        if self.meshes is not None:
            for name, default in (_OWN_ONLY | {"topology": _TOPOLOGIES[0]}).items():
                value = getattr(self, name)
                if type(value) is not type(default) or value != default:
                    raise ArgumentError(f"{name} is for vertices of your own, and not for meshes")
        elif self.vertices is None and self.indices is None and self.indirect is None:
            raise ArgumentError(f"{label} needs meshes, vertices, indices or indirect to draw")
        self._check_counts()
        if self.when is not None:
            check_callback("when", self.when)
        if not all(isinstance(each, str) for each in self._entries):
            raise ArgumentError(f"entry must be names of functions; got {brief(self.entry)}")

    def _check_counts(self) -> None:
        for name, counters in (("vertices", ("indices", "indirect")), ("instances", ("indirect",))):
            value = getattr(self, name)
            if isinstance(value, list | tuple) and not value:
                raise ArgumentError(f"{name} is an empty list")
            if isinstance(value, Buffer | str | list | tuple) or value is _OWN_ONLY[name]:
                continue
            count = check_count(f"{name}, unless it is a gx.Buffer,", value, 1, 2**32 - 1)
            object.__setattr__(self, name, count)
            for other in (each for each in counters if getattr(self, each) is not None):
                raise ArgumentError(f"{other} says how many {name} to draw, so leave {name} out")

    @property
    def _entries(self) -> list[str]:
        given: Any = [] if self.entry is None else self.entry
        return list(given) if isinstance(given, list | tuple) else [given]

    def apply(self, frame: "Frame") -> "Frame":
        return frame.add(self)

    def _task(self, lookup: Lookup) -> tuple[RenderTask, dict[str, Parameter]]:
        label = f"pass {self.name!r}"
        constants = checked_constants(self.constants, self._sources, label)
        scope = Scope(modules_of(self._sources), constants)
        vertex, fragment = self._functions(scope, label)
        check_overrides(scope, [each for each in (vertex, fragment) if each], constants)
        linker = Linker(lookup, label, self._sources, self.bind)
        colors, depth = targets_of(self, lookup, scope, fragment)
        equations_by_target = equations_of(self.blend, [x.found.name in _PICTURES for x in colors])
        resolves = resolves_of(self, lookup, colors)
        linker.uses += [each for each in (*colors, *resolves, depth) if each and each.written]
        state = RasterState(
            Program(None),
            cull=Cull(self.cull or "none"),
            topology=self.topology,
            depth_bias=self.depth_bias,
            own_equations=equations_by_target,
            own_test=(self.depth_test, self.depth_write) if has_depth(depth) else ("always", False),
            alpha_to_coverage=self.alpha_to_coverage,
            stencil=stencil_of(self),
        )
        if self.meshes is None:
            assert vertex
            snippet = linker.snippet(constants)
            entries = tuple(each.name for each in (vertex, fragment) if each)
            whole = Program(None, snippets=(snippet,), entry_points=entries)
            program, bindings = linker.link(whole, snippet)
            own = own_draw(self, replace(state, program=program), vertex, scope, lookup, linker)
            task = RenderTask(self.name, (), DrawTable((), draw_rows(0)), bindings, own_draw=own)
        else:
            task = mesh_task(self, state, constants, scope, lookup, linker)
        attachments: list[Write | Read] = []
        for use, resolve, equations in zip(colors, resolves, equations_by_target, strict=True):
            if equations:
                check_blending(use, lookup.frame.limits)
            fresh = linker.needs_new_version(use) and not use.found.replaces
            target = use.found.resource
            # What it does not cover must stay, unless the user has said that it covers all.
            if fresh and isinstance(target, Target) and (target.start.reset or equations):
                task, fresh = _reading_a_copy(task, target, lookup), False
            resolved = resolve and resolve.found.write(fresh=linker.needs_new_version(resolve))
            attachments.append(replace(use.found.write(fresh=fresh, loads=True), resolve=resolved))
        if depth and depth.written:
            if linker.needs_new_version(depth):
                raise ArgumentError(
                    f"{label} reads its own depth, so it needs depth_write=False, and can "
                    "write no stencil"
                )
            attachments.append(depth.found.write(loads=True))
        elif depth and isinstance(read := depth.found.read(), Read):
            attachments.append(read)
        task = replace(task, bindings=seen_from(self.view, task.bindings))
        task = replace(task, stencil_reference=int(self.stencil_reference))
        return replace(task, attachments=tuple(attachments)), linker.parameters

    def _functions(self, scope: Scope, label: str) -> tuple[Declaration | None, Declaration | None]:
        stages = "vertex", "fragment"
        if self.meshes is not None:
            for each in (each for stage in stages for each in scope.entry_points(stage)):
                raise each.line.error(
                    "for meshes, gpuexp writes the entry points; define fn fragment(in: Fragment), "
                    "and fn project(position: vec3f, normal: vec3f) -> vec4f if you need it"
                )
            found = scope.names.get("project"), scope.names.get("fragment")
            if scope.names and not any(found):
                raise ArgumentError(
                    f"the WGSL of {label} defines neither fn fragment nor fn project"
                )
            for function, signature in zip(found, _MESH_FUNCTIONS, strict=True):
                if function:
                    check_signature(function, scope, signature)
            return found
        check_entries(scope, stages, self._entries, label)
        vertex, fragment = (entry_point(scope, each, self._entries, label) for each in stages)
        if not vertex:
            raise ArgumentError(f"the WGSL of {label} has no @vertex function")
        return vertex, fragment


def _reading_a_copy(task: RenderTask, target: Target, lookup: Lookup) -> RenderTask:
    """A pass named under it makes the copy."""
    if target.samples > 1:
        raise ArgumentError(
            f"pass {task.name!r} reads {target.name!r}, a multisampled texture that it draws to; "
            "resolve it in an earlier pass, and read that"
        )
    name = f"{task.name}/copy of {target.name}"
    copy = Texture(name, format=target.format.value, size=target.size)
    wgsl = _COPY.replace("TEXEL", target.format.texel)
    copying = Raster(name, wgsl, vertices=3, targets=copy, bind={"source": target.name})
    lookup.decoders[name] = copying._task(lookup)[0]
    del lookup.declared[name]  # It is not the user's, and its memory can be shared.
    reads = {
        variable: Read(name)
        for variable, use in task.bindings.items()
        if isinstance(use, Read) and use.key == target.name
    }
    return replace(task, bindings={**task.bindings, **reads})
