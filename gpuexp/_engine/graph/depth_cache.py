"""`Frame.with_depth_cache`: a pass of depth alone keeps its layers, and draws only what moved.

Each layer's task becomes three. One draws the still objects into a second texture, one copies that
to the layer where objects have left it, and one draws the moving objects on top.
`ir/depth_cache.py` says which of them a frame needs. Until the last technique has been applied,
the pass stays as it was.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..ir.draws import DrawTable, draw_rows
from ..ir.dynamic_buffers import POSE
from ..ir.formats import Format
from ..ir.raster_state import RasterState
from ..ir.resources import InitialContents, Read, Stream, Target, Write, onto
from ..ir.tasks import ProceduralDraw, RenderTask, is_subpass_of, programs_of, writes_of
from ..shaders.program import Program, Snippet
from .views import live_passes

if TYPE_CHECKING:
    from .frame import Frame

TILES = 64  # along each side of a layer, for copying a part of it
MAX_RUNS = TILES * TILES // 2

_COPY = Snippet(
    "the cache's copy",
    (),
    """@group(0) var still: texture_depth_2d;
@group(0) var<storage> runs: array<u32>;
override TILES: f32;
@vertex fn cover(
    @builtin(vertex_index) corner: u32, @builtin(instance_index) run: u32,
) -> @builtin(position) vec4f {
    let x = extractBits(runs[run], 8u * (corner & 1u), 8u);
    let y = (runs[run] >> 16u) + (corner >> 1u);
    return vec4f(vec2f(vec2u(x, y)) * 2.0 / TILES - 1.0, 0.0, 1.0);
}
@fragment fn copy(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(still, vec2u(at.xy), 0);
}""",
    constants=(("TILES", TILES),),
)


class CacheFeeds(NamedTuple):
    """The names of one cache's feeds."""

    moving: str  # a word for each object, which is 1 while it is drawn apart from the still ones
    pose: str  # the scene's, with zeros for those objects
    work: str  # for each layer: whether to draw its still objects, the runs to copy, and the rest
    runs: str  # for each layer, those runs of tiles

    @classmethod
    def beside(cls, moving: str) -> "CacheFeeds":
        return cls(moving, f"{moving}: still pose", f"{moving}: work", f"{moving}: runs")


def with_depth_cache(frame: "Frame", name: str) -> "Frame":
    frame._mesh_tasks(name)
    frame = frame.claim(f"the cache of {name!r}")
    return frame.defer("caching", partial(_split, name))


def _split(name: str, frame: "Frame") -> "Frame":
    tasks = [each for each in frame.tasks if is_subpass_of(each.name, name)]
    layers = [each for each in tasks if isinstance(each, RenderTask) and each.view]
    if not live_passes(frame).intersection(each.name for each in layers):
        return frame.note(f"{name!r} is not cached: the pass does not run")
    if why := _obstacle(frame, layers):
        return frame.note(f"{name!r} is not cached: {why}")
    old = writes_of(layers[0])[0].resource
    assert isinstance(old, Target)
    whole = replace(old, start=InitialContents(keep=True))
    still = replace(whole, name=f"{name}/still")
    feeds = CacheFeeds.beside(f"moving objects of {name}")

    def hiding(use: Any) -> Any:
        return (
            replace(use, feed=feeds.pose) if isinstance(use, Stream) and use.feed == POSE else use
        )

    stills, copies, movers = [], [], []
    for index, task in enumerate(layers):
        layer = writes_of(task)[0].layer
        redrawn, copied, refreshed = ((feeds.work, 3 * index + step) for step in range(3))
        runs = Stream(feeds.runs, (4 * MAX_RUNS * index, 4 * MAX_RUNS))
        stills.append(
            replace(
                task,
                name=still.name,
                attachments=(Write(still, layer, fresh=False),),
                bindings={variable: hiding(use) for variable, use in task.bindings.items()},
                only_when=(redrawn,),
            )
        )
        copies.append(_copy(f"{name}/copy", still, onto(whole, layer), runs, copied))
        movers.append(
            replace(
                task, attachments=(onto(whole, layer),), only_when=(refreshed,), chosen=feeds.moving
            )
        )
    if whole.name in frame.declared:
        frame = replace(frame, declared={**frame.declared, whole.name: whole})
    first = frame.tasks.index(layers[0])
    rest = (each for each in frame.tasks[first:] if each not in layers)
    return frame._with_tasks((*frame.tasks[:first], *stills, *copies, *movers, *rest))


def _obstacle(frame: "Frame", layers: Sequence[RenderTask]) -> str | None:
    writes = [use for task in layers for use in task.attachments if isinstance(use, Write)]
    target = writes[0].resource if writes else None
    is_depth = isinstance(target, Target) and target.format is Format.DEPTH
    is_alone = all(len(task.attachments) == 1 for task in layers) and len(writes) == len(layers)
    if not (target and is_depth and is_alone) or any(use.resource != target for use in writes):
        return "it does not draw depth alone, into one texture"
    if any(program.snippets for task in layers for program in programs_of(task)):
        return "it has WGSL of its own, which may change while the meshes stand still"
    tests = {state.pipeline.depth_test for task in layers for state in task.draws.states}
    if not tests <= {("greater", True), ("greater-equal", True)}:
        return "its depth test does not let the nearest surface win"
    if target.start.data or target.start.keep or any(use.mip for use in writes):
        return f"{target.name!r} does not start each frame empty, or is drawn to at a smaller mip"
    for task in (each for each in frame.tasks if each not in layers):
        if any(use.resource.name == target.name for use in writes_of(task)):
            return f"{task.name!r} writes {target.name!r} too"
    if len({use.layer for use in writes}) < len(writes):
        return "it draws to one layer several times"
    return None


def _copy(
    name: str, still: Target, layer: Write, runs: Stream, count: tuple[str, int]
) -> RenderTask:
    """By drawing, since a transfer of depth is whole, and can carry no timestamps."""
    program = Program(None, snippets=(_COPY,), entry_points=("cover", "copy"))
    state = RasterState(program, topology="triangle-strip", own_test=("always", True))
    return RenderTask(
        name,
        (layer,),
        DrawTable((), draw_rows(0)),
        {_COPY.key("still"): Read(still.name, layer.layer), _COPY.key("runs"): runs},
        own_draw=ProceduralDraw(state, (), None, (4, 1), instances=count),
        only_when=(count,),
    )
