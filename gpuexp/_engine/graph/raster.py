"""`Raster`: a user's render pass, of the scene's meshes or of vertices of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import ArgumentError, brief, check_choice, check_count
from ..ir.draws import Binding, DrawTable, draw_rows
from ..ir.dynamic_buffers import MAIN_VIEW
from ..ir.meshes import Material
from ..ir.names import check_pass_name, listed
from ..ir.raster_state import COMPARISONS, Cull, RasterState, equations_of
from ..ir.resources import Read, Target, TransientBuffer, Write
from ..ir.schedule import FINAL
from ..ir.tasks import ProceduralDraw, RenderTask, RowLayout, VertexBuffer
from ..shaderlib.program import Program
from ..shaderlib.variant import Access, Deform, MeshPass
from ..shaders.compose import Snippet
from ..shaders.parse import Declaration, Member, text_of
from ..shaders.reflect import Constant, Scope
from ..shaders.spirv.translate import INPUT_PREFIX
from ..shaders.variables import variable_of
from .attachments import (
    Attachment,
    PerFace,
    as_list,
    check_blending,
    has_depth,
    resolves_of,
    stencil_of,
    targets_of,
)
from .buffer import Buffer
from .callbacks import OnFrame, check_callback
from .compute import words
from .draw_list import DrawList
from .frame_data import PublicFrame, producers
from .languages import Prepared, prepare
from .linking import Linker, Use
from .lookup import Lookup
from .mesh_draws import Recipe, material_program, mesh_draws, meshes_of, rows_of_meshes
from .parameters import Parameter
from .scene_tables import Tables, bins_of
from .texture import Texture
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

if TYPE_CHECKING:
    import pandas as pd

_STAGES = "vertex", "fragment"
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
_OWN_ONLY["tables"] = None


_MESH_VARIABLES = (
    *("view", "objects", "morph_deltas"),
    *("pose", "more_pose", "previous_pose", "more_previous_pose"),
)
_MAX_ROW_BYTES = 2048
# By what a buffer holds and what the shader takes: the format, and the lengths that it comes in.
_VERTEX_FORMATS = {
    ("f4", "f"): ("float32", (1, 2, 3, 4)),
    ("u4", "u"): ("uint32", (1, 2, 3, 4)),
    ("i4", "i"): ("sint32", (1, 2, 3, 4)),
    ("f2", "f"): ("float16", (2, 4)),
    ("u2", "u"): ("uint16", (2, 4)),
    ("u2", "f"): ("unorm16", (2, 4)),
    ("i2", "i"): ("sint16", (2, 4)),
    ("i2", "f"): ("snorm16", (2, 4)),
    ("u1", "u"): ("uint8", (4,)),
    ("u1", "f"): ("unorm8", (4,)),
    ("i1", "i"): ("sint8", (4,)),
    ("i1", "f"): ("snorm8", (4,)),
}


@dataclass(frozen=True, eq=False)
class Raster:
    """A render pass. It is also a technique, which adds itself.

    With `meshes`, its WGSL may define `fn fragment(in: Fragment)`, which returns a value for each
    target, and `fn project(position: vec3f, normal: vec3f) -> vec4f`. gpuexp poses, cuts out and
    batches the meshes. Without `meshes`, it is whole WGSL, with @vertex and @fragment functions.

    Args:
        name: The name under which it is timed.
        wgsl: The shader, as for a `Compute`. In another language than WGSL, a list is the vertex
            shader and then the fragment shader.
        bind: Values for its variables, as for a `Compute`.
        constants: Values for its `override` declarations.
        meshes: The name of a pass, rows of `frame.draws(name)` or a `DrawList`, to draw.
        view: One of `frame.views(name)`, whose camera it has in the place of the picture's.
        vertices: A count, or buffers with a row for each vertex. An input of the vertex function
            takes the field, or else the buffer, of its own name.
        instances: A count, buffers with a row for each instance, or a function of a `FrameContext`
            that gives the count in each frame. With 0, the pass is skipped.
        indices: A `Buffer` of "u4".
        indirect: A `Buffer` of WebGPU's arguments for one or more draws.
        topology: WebGPU's name of the kind of primitive.
        targets: Textures, or their names; by default "color", if there is a fragment function.
            One that the pass also reads is copied first, unless it has `clear=False`.
        resolve: For multisampled targets: the texture that gets the mean of a target's samples,
            or a list with one, or None, for each target.
        alpha_to_coverage: Whether the first target's alpha says how many samples are covered.
        depth: A depth texture, or its name. Depth is reversed: 1 is near, and 0 is far.
        depth_test: WebGPU's name of the comparison; "greater" lets the nearer pass.
        depth_write: Whether depth is written.
        depth_bias: Moves triangles toward the camera, by so many of the smallest steps of depth.
        stencil_test: WebGPU's name of the comparison of `stencil_reference` with the stencil of
            `depth`. Like the three operations, it may be a pair, for front and back faces.
        stencil_reference: From 0 to 255.
        stencil_pass: WebGPU's name of what is done to the stencil where both tests pass.
        stencil_fail: What is done where the stencil test fails.
        stencil_depth_fail: What is done where only the depth test fails.
        stencil_read_mask: The bits that are compared.
        stencil_write_mask: The bits that are written.
        blend: "over", "add", "subtract", "multiply", "min" or "max", of premultiplied colours;
            WebGPU's (source factor, target factor, operation); or a list with one for each target.
        cull: "back", "front" or "none"; by default each material's own, or else none.
        entry: The names of the entry points, if there are several of a stage. Outside WGSL, the
            vertex function's comes first.
        when: A function of a `FrameContext`. The pass runs only in frames in which it is true.
        tables: As for `Compute`. It draws its own vertices once for each bin.

    Example:
        one = "fn fragment(in: Fragment) -> vec4f { return vec4f(1.0); }"
        layers = gx.Texture("layers")
        count = gx.Raster("count", one, meshes="gbuffer", targets=layers, blend="add")
    """

    name: str
    wgsl: Wgsl = field(default="", repr=False)
    _: KW_ONLY
    meshes: "str | pd.DataFrame | DrawList | None" = None
    view: View | None = None
    vertices: int | Buffer | str | Sequence[Buffer | str] | None = None
    instances: int | Buffer | str | Sequence[Buffer | str] | OnFrame = 1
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
    tables: Tables | None = None
    _code: Code | Prepared = field(init=False, repr=False)

    def __post_init__(self) -> None:
        label = f"pass {check_pass_name(self.name)!r}"
        code = self.wgsl if isinstance(self.wgsl, Prepared) else code_of(self.wgsl, label)
        object.__setattr__(self, "_code", code)
        if isinstance(code, Code) and (
            code.is_settled or (self.meshes is not None and not code.is_wgsl)
        ):
            sources_of(code, {})  # which refuses what is wrong in any frame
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
        if not isinstance(self.meshes, str | DrawList | None) and not _is_table(self.meshes):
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
        if self.tables is not None:
            bins_of(self.tables)
        if not all(isinstance(each, str) for each in self._entries):
            raise ArgumentError(f"entry must be names of functions; got {brief(self.entry)}")

    def _check_counts(self) -> None:
        for name, counters in (("vertices", ("indices", "indirect")), ("instances", ("indirect",))):
            value = getattr(self, name)
            if isinstance(value, list | tuple) and not value:
                raise ArgumentError(f"{name} is an empty list")
            if isinstance(value, Buffer | str | list | tuple) or value is _OWN_ONLY[name]:
                continue
            if name == "instances" and callable(value):
                check_callback(name, value)
            else:
                count = check_count(f"{name}, unless it is a gx.Buffer,", value, 1, 2**32 - 1)
                object.__setattr__(self, name, count)
            for other in (each for each in counters if getattr(self, each) is not None):
                raise ArgumentError(f"{other} says how many {name} to draw, so leave {name} out")

    @property
    def _entries(self) -> list[str]:
        return [] if self.entry is None else as_list(self.entry)

    def apply(self, frame: PublicFrame) -> PublicFrame:
        """Add this pass to a frame, as its last."""
        return frame.add(self)

    def _task(self, lookup: Lookup) -> tuple[RenderTask, dict[str, Parameter]]:
        label = f"pass {self.name!r}"
        code = prepare(self._code, _STAGES, self._entries, self.bind, self.constants, lookup)
        constants = checked_constants(code.constants, code.sources, label)
        scope = Scope(modules_of(code.sources), constants)
        vertex, fragment = self._functions(scope, code.entries, label)
        check_overrides(scope, [each for each in (vertex, fragment) if each], constants)
        linker = Linker(lookup, label, code)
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
            own = _procedural_draw(
                self, replace(state, program=program), vertex, scope, lookup, linker
            )
            task = RenderTask(self.name, (), DrawTable((), draw_rows(0)), bindings, procedural=own)
        else:
            task = _mesh_task(self, state, constants, scope, lookup, linker)
        attachments: list[Write | Read] = []
        for use, resolve, equations in zip(colors, resolves, equations_by_target, strict=True):
            if equations:
                check_blending(use, lookup.frame.limits)
            fresh = linker.needs_new_version(use) and not use.found.replaces
            target = use.found.resource
            # What it does not cover must stay, unless the user has said that it covers all.
            if fresh and isinstance(target, Target) and (target.start.reset or equations):
                task, fresh = _reading_a_copy(task, target, lookup), False
            resolved = (
                resolve.found.write(fresh=linker.needs_new_version(resolve)) if resolve else None
            )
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
        reference = int(self.stencil_reference)
        task = replace(task, attachments=tuple(attachments), stencil_reference=reference)
        return task, linker.parameters

    def _functions(
        self, scope: Scope, entries: Sequence[str], label: str
    ) -> tuple[Declaration | None, Declaration | None]:
        if self.meshes is not None:
            for each in (each for stage in _STAGES for each in scope.entry_points(stage)):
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
        check_entries(scope, _STAGES, entries, label)
        vertex, fragment = (entry_point(scope, each, entries, label) for each in _STAGES)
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


def _mesh_task(
    raster: Raster,
    state: RasterState,
    constants: Mapping[str, Constant],
    scope: Scope,
    lookup: Lookup,
    linker: Linker,
) -> RenderTask:
    frame, chosen = lookup.frame, raster.meshes
    if isinstance(chosen, str):
        sources = frame._mesh_tasks(chosen)
        drawn = np.concatenate([task.draws.rows["mesh"] for task in sources])
        order = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        sorts = any(task.back_to_front for task in sources)
    elif isinstance(chosen, DrawList):
        order, sorts = chosen._layout.mesh, chosen.sort
    else:
        assert chosen is not None
        order, sorts = meshes_of(chosen, frame.meshes), False
    assert frame.meshes
    camera, clockwise = MAIN_VIEW, frame.mirrored
    if raster.view and (seen := raster.view._task).view != MAIN_VIEW:
        camera = str(seen.view)
        clockwise = any(each.pipeline.clockwise for each in seen.draws.states)
    snippet = _snippet(scope, constants, linker) if scope.names else None
    bindings: dict[str, Binding] = {name: frame.library.bindings[name] for name in _MESH_VARIABLES}

    @cache
    def linked(program: Program) -> Program:
        if snippet:
            custom = replace(program, snippets=(snippet,)).with_constants(FRAGMENT=True)
            if "fragment_motion" in linker.free_names and producers(frame, "motion"):
                custom = custom.with_constants(MOTION=True)
            program, own = linker.link(custom, snippet)
            bindings.update(own)
        return program

    def pipeline(material: Material, deform: Deform) -> RasterState:
        plain = MeshPass.CUTOUT if material.cutout else MeshPass.DEPTH
        stage = MeshPass.CUSTOM if snippet else plain
        variant = frame.library.mesh_variants[stage, material.family, deform, Access.SINGLE]
        program = linked(material_program(variant, material))
        cull = state.cull if raster.cull else material.cull
        own = replace(state, program=program, cull=cull, clockwise=clockwise)
        if material.wins_ties and own.depth_test == ("greater", True):
            return replace(own, own_test=("greater-equal", True))
        return own

    table = mesh_draws(
        frame.meshes, Recipe(pipeline, np.isin(range(len(frame.meshes.table)), order))
    )
    task = RenderTask(
        raster.name,
        (),
        DrawTable(table.states, rows_of_meshes(table, order)),
        bindings,
        camera,
        back_to_front=sorts,
        culls="project" not in scope.names,
        keeps_order=frame.rebatch is not None and not isinstance(chosen, str),
    )
    return chosen._drawn_by(task, lookup) if isinstance(chosen, DrawList) else task


def _snippet(scope: Scope, constants: Mapping[str, Constant], linker: Linker) -> Snippet:
    fragment = scope.names.get("fragment")
    result = text_of(fragment.type) if fragment else ""
    place = "" if fragment and scope.struct(fragment.type, fragment.line) else "@location(0)"
    steps = [
        f"{'let out = ' * bool(result)}fragment(fragment_of(in, front));" if fragment else "",
        "if is_missing(in) { discard; }",
    ]
    # Derivatives need the fragments that are cut out, but those must store nothing.
    used = scope.used_by([fragment] if fragment else [])
    stores = any(
        variable_of(each, scope, laid_out=False).is_written for each in used if each.is_resource
    )
    linker.add(
        "@fragment fn gx_fragment(given: VertexOutput, @builtin(front_facing) front: bool) "
        + (f"-> {place} {result} " if result else "")
        + f"{{ let in = from_output(given); {' '.join(steps[:: -1 if stores else 1])} "
        + ("return out; }" if result else "}")
    )
    return linker.snippet(constants, hooks=(("project", "project"),) * ("project" in scope.names))


def _procedural_draw(
    raster: Raster,
    state: RasterState,
    vertex: Declaration,
    scope: Scope,
    lookup: Lookup,
    linker: Linker,
) -> ProceduralDraw:
    inputs = [each for each in scope.inputs(vertex).values() if each.attributes.get("location")]
    if isinstance(raster._code, Code) and not raster._code.is_wgsl:
        inputs = [replace(each, name=each.name.removeprefix(INPUT_PREFIX)) for each in inputs]
    buffers: list[VertexBuffer] = []
    counts, fed, offered = [1, 1], set[str](), list[str]()
    for per_instance, given in enumerate((raster.vertices, raster.instances)):
        if callable(given):  # The executor takes that count from the frame's callbacks.
            continue
        if given is None or isinstance(given, int):
            counts[per_instance] = given or 0
            continue
        sources = [_rows(lookup, linker, each) for each in as_list(given)]
        if len(lengths := {buffer.shape[0] for _, buffer in sources}) != 1:
            raise ArgumentError(f"the buffers of pass {raster.name!r} differ in length: {lengths}")
        counts[per_instance] = lengths.pop()
        for read, buffer in sources:
            whole = np.dtype((buffer.dtype, buffer.shape[1:]))
            alone = inputs[0].name if len(inputs) == 1 else buffer.name
            fields = whole.fields or {alone: (whole, 0)}
            own = [each for each in inputs if each.name in fields and each.name not in fed]
            fed |= {each.name for each in own}
            offered += fields
            attributes = tuple(_attribute(each, fields[each.name], vertex, scope) for each in own)
            if attributes:
                if whole.itemsize % 4 or whole.itemsize > _MAX_ROW_BYTES:
                    raise ArgumentError(
                        f"the rows of {buffer.name!r} have {whole.itemsize:,} bytes; they must be "
                        f"a multiple of 4, up to {_MAX_ROW_BYTES:,}"
                    )
                layout = RowLayout(whole.itemsize, bool(per_instance), attributes)
                buffers.append(VertexBuffer(read, layout))
    for each in inputs:
        if each.name not in fed:
            raise vertex.line.error(
                f"no buffer or field of vertices or instances is named {each.name!r}; there are: "
                f"{listed(offered)}"
            )
    indices = None
    if raster.indices is not None:
        indices, counts[0] = words(lookup, "indices", raster.indices, 1, linker)
    if raster.indirect is None:
        return ProceduralDraw(state, tuple(buffers), indices, (counts[0], counts[1]))
    each_draw = 5 if indices else 4
    arguments, length = words(lookup, "indirect", raster.indirect, each_draw, linker)
    if length % each_draw:
        raise ArgumentError(f"indirect needs {each_draw} numbers for each draw; it holds {length}")
    return ProceduralDraw(state, tuple(buffers), indices, arguments)


def _rows(lookup: Lookup, linker: Linker, given: object) -> tuple[Read, TransientBuffer]:
    found = lookup.find(given) if isinstance(given, Buffer | str) else None
    read = found.read() if found else None
    if not found or not isinstance(found.resource, TransientBuffer) or not isinstance(read, Read):
        raise ArgumentError(f"vertices and instances are counts or gx.Buffers; got {brief(given)}")
    linker.add_argument(Use(found, written=False))
    return read, found.resource


def _attribute(
    member: Member, field: tuple[Any, ...], vertex: Declaration, scope: Scope
) -> tuple[int, str, int]:
    dtype, offset = field[:2]
    taken = scope.layout(member.type, vertex.line)
    length = int(np.prod(dtype.shape))
    name, lengths = _VERTEX_FORMATS.get((dtype.base.str[1:], taken.dtype.base.kind), ("", ()))
    # A vec4 takes three components too, and its fourth is then 1.
    if length not in lengths or length < min(taken.count or 1, 3):
        raise vertex.line.error(
            f"{member.name!r} is a {taken.name}, which cannot be read from rows of {length} "
            f"{dtype.base}; rows of {taken.count or 1} {taken.dtype.base} fit"
        )
    if offset % 4:
        raise vertex.line.error(
            f"{member.name!r} is at byte {offset} of its row, not a multiple of 4"
        )
    location = scope.integer(member.attributes["location"][0], vertex.line)
    return location, name + f"x{length}" * (length > 1), offset


def _is_table(value: object) -> bool:
    import pandas as pd  # slow to import

    return isinstance(value, pd.DataFrame)
