"""Lets kernels store to depth textures, which WebGPU does not.

What a kernel stores is a version of the texture in r32float. The library's functions read that as
it is, and blended meshes test against it in their shader. Only for a pass that needs a depth format
is it drawn onto one, which costs a raster pass.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

from ..shaderlib.program import Program
from ..shaderlib.variant import MeshPass
from ..shaders.compose import Snippet, compose
from .draws import Binding, DrawTable, draw_rows
from .formats import Format
from .raster_state import RasterState
from .resources import InitialContents, Read, Sampler, Target, Write
from .tasks import ComputeTask, ProceduralDraw, RenderTask, Task, programs_of, writes_of

# The library's variables that have a form for r32float, and the constant that chooses it.
_STORED_FORMS = {"depth_texture": "STORED_DEPTH", "shadow_maps": "STORED_SHADOWS"}
_GATHERER = "shadow_gatherer"
# As in wgsl/read/depth_test.wgsl: in steps of depth, and in pixels.
_SLACK_STEPS, _SLACK_PIXELS = 64, 0.01
_NEARER = "greater", "greater-equal"

_CONVERSION = Snippet(
    "stored depth",
    (),
    """@group(0) var stored: texture_2d<f32>;
@vertex fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn depth_at(@builtin(position) pixel: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(stored, vec2u(pixel.xy), 0).x;
}""",
)


def can_store_depth(target: Target) -> bool:
    is_plain = target.mips == 1 and not (target.start.data or target.start.keep)
    return target.format is Format.DEPTH and is_plain


def with_stored_depths(tasks: Sequence[Task]) -> Iterator[Task]:
    """Give kernels r32float in the place of depth, and add the passes that convert it back."""
    stored: dict[str, tuple[Target, str]] = {}  # by name: the depth texture, and who stored it
    copied: set[str] = set()  # those of them that have been drawn onto a copy since
    inexact: set[str] = set()  # depths that a kernel has had a part in
    for task in tasks:
        if isinstance(task, RenderTask) and (tested := _tested_depth(task)) in inexact:
            is_stored = tested in stored and tested not in copied
            task = _testing_in_shader(task) if is_stored and _can_test(task) else _with_slack(task)
        task = reading_stored(task, stored.__contains__)
        for use in writes_of(task) if isinstance(task, RenderTask) else ():
            source = stored.pop(name := use.resource.name, None)
            if use.fresh:
                inexact.discard(name)
            elif source:
                yield from _conversions(*source, name)
        needs = {use for use in _depth_reads(task, stored) if not use.previous}
        for name in sorted({use.name for use in needs} - copied):
            copied.add(name)
            yield from _conversions(*stored[name], _copy_of(name))
        if needs:
            task = _rebound(task, {use: replace(use, name=_copy_of(use.name)) for use in needs})
        for use in writes_of(task) if isinstance(task, ComputeTask) else ():
            if isinstance(target := use.resource, Target) and target.format is Format.DEPTH:
                floats = replace(target, format=Format.R32F, start=InitialContents())
                fresh = use.fresh or target.name not in stored
                task = _rebound(task, {use: replace(use, resource=floats, fresh=fresh)})
                stored[target.name] = target, task.name
                copied.discard(target.name)
                inexact.add(target.name)
        yield task
    remembered = (use for task in tasks for use in _depth_reads(task, stored) if use.previous)
    for name in sorted({use.name for use in remembered}):
        yield from _conversions(*stored[name], name)


def reading_stored(task: Task, is_stored: Callable[[str], bool]) -> Task:
    """Make the library's functions read r32float, for the depths that a kernel has stored."""
    for variable, constant in _STORED_FORMS.items():
        use = task.bindings.get(variable)
        if isinstance(use, Read) and is_stored(use.name):

            def edit(old: Program, variable: str = variable, constant: str = constant) -> Program:
                new = replace(old, unfiltered=old.unfiltered | {variable, _GATHERER})
                return new.with_constants(**{constant: True})

            task = with_states(task, edit, lambda state: state)
            nearest = Sampler("nearest", "nearest", "nearest")
            task = replace(task, bindings={**task.bindings, _GATHERER: nearest})
    return task


def _copy_of(name: str) -> str:
    return f"{name}/as depth"


def _depth_reads(task: Task, among: Container[str]) -> Iterator[Read]:
    """Find the reads of these resources that need a depth format."""
    if isinstance(task, RenderTask):
        yield from (x for x in task.attachments if isinstance(x, Read) and x.name in among)
    for name, use in task.bindings.items():
        if isinstance(use, Read) and use.name in among and name not in _STORED_FORMS:
            variables = (x for each in programs_of(task) for x in compose(each).variables)
            if any(each.name == name and each.texel == "depth" for each in variables):
                yield use


def _tested_depth(task: RenderTask) -> str | None:
    use = task.attachments[-1]
    return None if not task.view else use.name if isinstance(use, Read) else use.resource.name


def _can_test(task: RenderTask) -> bool:
    """Whether its shaders can do its depth test, with no other effect."""

    def can_test(state: RasterState) -> bool:
        parts, test = state.program.mesh, state.depth_test[0]
        is_plain = not (state.stencil or any(state.biases) or _is_glass(state))
        is_forward = bool(parts and parts.stage is MeshPass.FORWARD)
        return is_plain and is_forward and test in ("always", *_NEARER)

    stores = any(isinstance(each, Write) for each in task.bindings.values())
    only_tests = task.attachments[-1] == Read("depth") and not stores
    return only_tests and all(can_test(each.pipeline) for each in task.draws.states)


def _testing_in_shader(task: RenderTask) -> Task:
    def edit(state: RasterState) -> RasterState:
        if state.depth_test[0] == "always":
            return state
        program = state.program.with_constants(TESTS_DEPTH=True, PASSES_TIES=_wins_ties(state))
        return replace(state, program=program)

    bindings = {**task.bindings, "depth_texture": Read("depth")}
    task = replace(task, attachments=task.attachments[:-1], bindings=bindings)
    return with_states(task, lambda program: program, edit)


def _wins_ties(state: RasterState) -> bool:
    """Whether it shows over the same surface. A wireframe's shader moves it a hair nearer."""
    if state.depth_bias:
        return state.depth_bias > 0
    return state.depth_test[0] != "greater" or bool(dict(state.program.constants).get("WIREFRAME"))


def _is_glass(state: RasterState) -> bool:
    """Glass compares its fragments' own depths with those of other passes."""
    return "GLASS_SIDE" in dict(state.program.constants)


def _with_slack(task: RenderTask) -> Task:
    """Let a pass that draws the same surfaces again win or lose the tie, as its test intends."""

    def edit(state: RasterState) -> RasterState:
        test, writes = state.depth_test
        if _is_glass(state) or test not in (*_NEARER, "equal") or "triangle" not in state.topology:
            return state
        way = 1 if _wins_ties(state) else -1
        return replace(
            state,
            own_test=("greater-equal" if test == "equal" else test, writes),
            depth_bias=state.depth_bias + way * _SLACK_STEPS,
            slope_bias=state.slope_bias + way * _SLACK_PIXELS,
        )

    return with_states(task, lambda program: program, edit)


def with_states(
    task: Task, program: Callable[[Program], Program], state: Callable[[RasterState], RasterState]
) -> Task:
    def edited(old: RasterState) -> RasterState:
        return state(replace(old, program=program(old.program)))

    if isinstance(task, ComputeTask):
        return replace(task, program=program(task.program))
    if own := task.procedural:
        return replace(task, procedural=replace(own, state=edited(own.state)))
    states = tuple(replace(each, pipeline=edited(each.pipeline)) for each in task.draws.states)
    return replace(task, draws=DrawTable(states, task.draws.rows))


def _rebound(task: Task, new: dict[Read, Read] | dict[Write, Write]) -> Task:
    def edited(use: Binding) -> Binding:
        return next((value for key, value in new.items() if key == use), use)

    bindings = {k: x if k in _STORED_FORMS else edited(x) for k, x in task.bindings.items()}
    if isinstance(task, ComputeTask):
        return replace(task, bindings=bindings)
    attachments = (x for x in map(edited, task.attachments) if isinstance(x, Read | Write))
    return replace(task, bindings=bindings, attachments=tuple(attachments))


def _conversions(target: Target, writer: str, name: str) -> Iterator[RenderTask]:
    """They are named under the pass that stored the depth, which so pays for them."""
    own, variable = f"{writer.partition('/')[0]}/to depth", _CONVERSION.key("stored")
    entries, unfiltered = ("cover", "depth_at"), frozenset([variable])
    program = Program(None, snippets=(_CONVERSION,), entry_points=entries, unfiltered=unfiltered)
    draw = ProceduralDraw(RasterState(program, own_test=("always", True)), (), None, (3, 1))
    depth = replace(target, name=name, start=InitialContents())
    for layer in range(target.layers):
        bindings = {variable: Read(target.name, layer, past=own)}
        attachments = (Write(depth, layer, fresh=layer == 0),)
        yield RenderTask(own, attachments, DrawTable((), draw_rows(0)), bindings, procedural=draw)
