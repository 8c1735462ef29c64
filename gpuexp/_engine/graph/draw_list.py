"""`DrawList`: indirect draws of the scene's meshes, in buffers that a kernel or Python fills.

Neighbouring meshes that can share a draw are a run. A run has a draw for each of its levels, and
each draw has room in the list for all the run's objects.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._errors import ArgumentError, LimitError, brief, check_choice
from ..ir.draws import DrawTable, concatenated_ranges, draw_rows
from ..ir.interning import digest, interned, interned_data
from ..ir.live import SHAPES, LiveData, Rows
from ..ir.meshes import MeshSet
from ..ir.names import check_resource_name
from ..ir.resources import Data, Stream, Write
from ..ir.tasks import IndirectDraws, RenderTask, Task, is_subpass_of
from ..ir.uniforms import Block
from ..shaderlib.layouts import LISTED_DRAW, LISTED_MESH
from ..shaderlib.variant import Access
from .buffer import Buffer
from .callbacks import conditioned
from .compute import Compute, words
from .frame_data import AnyFrame
from .lookup import Lookup
from .mesh_draws import places_of
from .mesh_edits import unbatched
from .shapes import Levels, Shape, levels_of, shape_numbers
from .views import View, check_view, rounds_of, tasks_by_view

_FIRST_INSTANCE = "indirect-first-instance"
_APPEND = Path(__file__).with_name("append.wgsl")
_UNBOUNDED = 1e15


@dataclass(frozen=True, eq=False)
class DrawList:
    """Indirect draws of a view's meshes, whose objects and levels a kernel or Python chooses.

    `frame.with_draws(view, draw_list)` makes a pass draw it, and `gx.Raster(meshes=draw_list)` is
    a new pass that does. It starts each frame empty. A kernel fills it with the functions of
    `wgsl`, or writes `objects` and `arguments` itself; `filled` fills it from Python.

    Args:
        name: Its buffers are named under it.
        view: One of `frame.views(name)`. The list has room for each object that this draws.
        shapes: Results of `shape.with_levels`, whose levels it can draw.
        merge: Whether meshes of several materials share a draw where the view's pass allows it.
            A pass that has to tell those materials apart cannot draw such a list.
        sort: Whether its draws follow `order`, from back to front as the view sees them.
        objects: A `Buffer` of "u4" in the place of its own, for the objects of all draws.
        arguments: A `Buffer` in the place of its own, for WebGPU's five arguments of each draw.
        counts: A `Buffer` whose first three u32 the kernels set to the low and the high word of
            the triangles, and the draws that are not empty. Without it, `arguments` is read back.
        part_tests: For what draws it in parts: the WGSL, `bind` and `constants` of each
            `fn test_part` of the selections that fill it.

    Example:
        (view,) = frame.views("gbuffer")
        even = gx.DrawList("even", view).filled(range(0, view.objects, 2))
        frame = frame.with_draws(view, even)
    """

    name: str
    view: View
    _: KW_ONLY
    shapes: Sequence[Shape] = field(default=(), repr=False)
    merge: bool = False
    sort: bool = False
    objects: Any = field(default=None, repr=False)
    arguments: Any = field(default=None, repr=False)
    counts: Buffer | None = field(default=None, repr=False)
    part_tests: Sequence[tuple[Any, Any, Any]] = field(default=(), repr=False)
    _layout: "_Layout" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        check_resource_name("a draw list's name", self.name)
        check_view(self.view)
        for name in ("merge", "sort"):
            check_choice(name, getattr(self, name), (False, True))
        if not self.view.meshes:
            raise ArgumentError(f"the view {self.view.name!r} draws no meshes, so has none to list")
        if not isinstance(self.shapes, list | tuple):
            raise ArgumentError(f"shapes must be a list of shapes; got {brief(self.shapes)}")
        object.__setattr__(self, "shapes", tuple(self.shapes))
        meshes, table = self.view._meshes, _instanceable(self.view._task)
        options = levels_of(meshes, self.shapes), self.merge, self.first_instance
        layout = interned((table, *options), partial(_lay_out, meshes, table, *options))
        object.__setattr__(self, "_layout", layout)

        # Each object of a sorted list may need a draw of its own.
        room, draws = (self.items,) * 2 if self.sort else (layout.room, len(layout.draws.array))
        limits = self.view._limits
        most = min(limits.storage_binding_bytes, limits.buffer_bytes)
        tables = layout.meshes.array.nbytes, layout.draws.array.nbytes
        if (largest := max(4 * room, 20 * draws, *tables)) > most:
            raise LimitError(
                f"the pass {self.view.pass_name!r} has too many objects and levels to list: their "
                f"tables need {largest:,} bytes, and this device's limit is {most:,}"
            )
        for name, count, clear in (("objects", room, False), ("arguments", 5 * draws, True)):
            own = Buffer(f"{self.name}/{name}", dtype="u4", count=count, clear=clear)
            object.__setattr__(self, name, getattr(self, name) or own)

    @property
    def items(self) -> int:
        """How many objects it can draw. An item is the place of one among them."""
        return self._layout.items

    @property
    def first_instance(self) -> bool:
        """Whether a draw's fifth argument is its place in `objects`. Otherwise it must be 0."""
        return _FIRST_INSTANCE in self.view._limits.features

    @property
    def meshes(self) -> Buffer:
        """A `ListedMesh` for each mesh, in drawing order, to bind or to read as `data`."""
        return Buffer._holding(self._layout.meshes, f"{self.name}/meshes")

    @property
    def draws(self) -> Buffer:
        """A `ListedDraw` for each level of each run of meshes, to bind or to read as `data`."""
        return Buffer._holding(self._layout.draws, f"{self.name}/draws")

    @property
    def pages(self) -> tuple[tuple[Buffer, Buffer], ...]:
        """The vertices and the indices of each draw's `page`. They hold the levels too."""
        return tuple(
            (
                Buffer._holding(page.vertices[0], f"{self.name}/vertices {number}"),
                Buffer._holding(page.indices, f"{self.name}/indices {number}"),
            )
            for number, page in enumerate(self._layout.levels.pages)
        )

    @property
    def order(self) -> Buffer | None:
        """With `sort`, a vec2u for each n: the item at place n, and where draw n begins."""
        name = f"{self.view.name}/order of {self.name}"
        rows = self.items + 1
        return Buffer._bound_to(Stream(name), name, ("u4", 2), rows) if self.sort else None

    @property
    def wgsl(self) -> Path:
        """WGSL for a kernel that fills it, with `item_at(n)` and `append(item, level)`."""
        return _APPEND

    @property
    def bind(self) -> dict[str, Buffer]:
        """What the variables of `wgsl` are bound to."""
        self._check_unsorted()
        names = "meshes", "draws", "objects", "arguments"
        return {f"list_{name}": getattr(self, name) for name in names}

    def filled(self, objects: ArrayLike, levels: ArrayLike = 0) -> "DrawList":
        """Return a list that starts each frame with these objects in it.

        Args:
            objects: Their rows of the scene's `transforms`. Those that the list's view does not
                draw are left out.
            levels: One for all, or one for each. A level past the last is the last.

        Example:
            even = gx.DrawList("even", view).filled(range(0, view.objects, 2))
        """
        self._check_unsorted()
        layout, scene = self._layout, self.view._meshes
        if scene.has_live_indices[layout.mesh].any():
            raise ArgumentError("some of the list's triangles change, so a kernel has to fill it")
        given = _whole_numbers("objects", objects, self.view.objects)
        wanted = _whole_numbers("levels", levels, 1 << 31)
        if len(wanted) not in (1, len(given)):
            raise ArgumentError(f"there are {len(given):,} objects, but {len(wanted):,} levels")
        level_of = np.full(self.view.objects, -1)
        level_of[given] = wanted
        meshes, draws = layout.meshes.array, layout.draws.array
        sizes = scene.table["object_count"][layout.mesh]
        items = concatenated_ranges(meshes["first_object"], sizes)
        level = np.minimum(level_of[items], meshes["levels"].repeat(sizes).astype(int) - 1)
        items, draw = items[level >= 0], (meshes["first_draw"].repeat(sizes) + level)[level >= 0]
        counts = np.bincount(draw, minlength=len(draws))
        listing = np.zeros(layout.room, np.uint32)
        places = concatenated_ranges(draws["first_listed"], counts)
        listing[places] = items[np.argsort(draw, kind="stable")]
        rest = (draws[name] for name in ("first_index", "base_vertex", "first_instance"))
        arguments = np.column_stack([draws["index_count"], counts, *rest]).ravel()
        return replace(
            self,
            objects=Buffer(self.objects.name, listing),
            arguments=Buffer(self.arguments.name, arguments, dtype="u4"),
            counts=None,
        )

    def _check_unsorted(self) -> None:
        if self.sort:
            raise ArgumentError(f"{self.name!r} is sorted, so a kernel has to follow its order")

    def _drawn_by(self, task: RenderTask, lookup: Lookup, round: int = 0) -> RenderTask:
        """Make a task draw this list, which joins the lookup's `draw_lists`."""
        layout, order = self._layout, self.order
        if lookup.frame.meshes is not self.view._meshes:
            raise ArgumentError(f"the draw list {self.name!r} was made for another scene's frame")
        if order and task.view != self.view._task.view:
            raise ArgumentError(f"{self.name!r} is sorted for the camera of {self.view.name!r}")
        firsts = np.arange(self.items) if order else layout.draws.array["first_listed"]
        indirect = IndirectDraws(
            objects=words(lookup, "objects", self.objects, self.items if order else layout.room)[0],
            arguments=words(lookup, "arguments", self.arguments, 5 * len(firsts))[0],
            counts=words(lookup, "counts", self.counts, 3)[0] if self.counts else None,
            meshes=layout.mesh,
            first_draw=layout.meshes.array["first_draw"],
            levels=layout.meshes.array["levels"],
            first_listed=firsts,
            pages=layout.levels.pages,
            has_offsets=self.first_instance,
            number=len(lookup.draw_lists),
            round=round,
        )
        lookup.draw_lists += (self,)
        task = replace(task, indirect=indirect, order=order.name if order else None)
        return fitted(task, self.view._meshes)


def _whole_numbers(what: str, given: ArrayLike, end: int) -> NDArray[np.int64]:
    try:
        values = np.array(given, ndmin=1)
    except ValueError:  # ragged
        values = np.array([None])
    is_whole = values.dtype.kind in "iu" and ((values >= 0) & (values < end)).all()
    if values.ndim != 1 or (values.size and not is_whole):
        raise ArgumentError(
            f"{what} must be whole numbers from 0 to {end - 1:,}; got {brief(given)}"
        )
    return values.astype(np.int64)


Steps = DrawList | Sequence[DrawList | Compute]


def with_lists(frame: AnyFrame, name: str | View, given: Steps) -> AnyFrame:
    """Put these steps in the place of each view's tasks."""
    steps = [given] if isinstance(given, DrawList) else given
    if not any(isinstance(each, DrawList) for each in steps):
        raise ArgumentError(f"with_draws needs a gx.DrawList among its steps; got {brief(given)}")
    names = {rounds[0]: view for view, rounds in tasks_by_view(frame).items()}
    for rounds in rounds_of(frame, name):
        frame = _with_steps(frame, names[rounds[0]], rounds, steps)
    return frame


def _with_steps(
    frame: AnyFrame, view: str, rounds: list[RenderTask], steps: Sequence[DrawList | Compute]
) -> AnyFrame:
    task, index = rounds[0], frame.tasks.index(rounds[0])
    if _instanceable(task) is not task.draws:
        frame = frame.note(
            "slots need merged vertices, so passes that choose their objects on the GPU "
            "are batched by material"
        )
    new: list[Task] = []
    count, values = 0, dict[tuple[str, int], int]()
    for step in steps:
        if isinstance(step, DrawList):
            if task.is_sorted and not step.sort:
                frame = frame.note(f"{task.name!r} draws {step.name!r} in its order, unsorted")
            if not step.first_instance:
                frame = frame.note(
                    f"without the feature {_FIRST_INSTANCE!r}, each indirect draw is a call from "
                    "Python"
                )
            lookup = Lookup(frame, index, task.name)
            new.append(step._drawn_by(task, lookup, count))
            frame, task, count = lookup.added_to(frame, {}), _drawing_over(task), count + 1
        elif isinstance(step, Compute) and is_subpass_of(step.name, task.name):
            lookup = Lookup(frame, index + bool(count), step.name)
            kernel, parameters = step._task(lookup)
            # Views share their shaders, but each has its own values of their parameters.
            names = {
                name: f"{name} in {view}, {values.setdefault((name, id(each.given)), len(values))}"
                for name, each in parameters.items()
            }
            own = {variable: Block(name) for variable, name in names.items()}
            if "view" in kernel.bindings and not step.view:
                own["view"] = Block(str(task.view))
            kernel = replace(kernel, bindings={**kernel.bindings, **own}, step_of=view)
            frame, made = conditioned(frame, [*lookup.decoders.values(), kernel], step.when)
            new += made
            frame = lookup.added_to(frame, {names[k]: v for k, v in parameters.items()})
        else:
            raise ArgumentError(
                f"a step must be a gx.DrawList, or a gx.Compute named '{task.name}/...'; "
                f"got {brief(step)}"
            )
    rest = (each for each in frame.tasks[index:] if each not in rounds)
    new = [
        replace(each, only_when=tuple(sorted({*task.only_when, *each.only_when}))) for each in new
    ]
    return frame._with_tasks((*frame.tasks[:index], *new, *rest))


def _drawing_over(task: RenderTask) -> RenderTask:
    loading = (
        replace(each, fresh=False, loads=True) if isinstance(each, Write) else each
        for each in task.attachments
    )
    return replace(task, attachments=tuple(loading))


def _instanceable(task: RenderTask) -> DrawTable:
    """Give a task's draws, unbatched if they need the slots of merged vertices."""
    parts = (each.pipeline.program.mesh for each in task.draws.states)
    has_slots = any(each and each.access is Access.SLOTS for each in parts)
    return unbatched(task) if has_slots else task.draws


def fitted(task: RenderTask, meshes: MeshSet) -> RenderTask:
    """Give a task that draws a list a row for each of the list's meshes, in the list's order.

    A batch's state still serves all its materials, but its objects are drawn as instances.
    """
    if not (indirect := task.indirect):
        return task
    draws = _instanceable(task)

    def unmerged() -> DrawTable:
        for mesh in np.setdiff1d(indirect.meshes, draws.rows["mesh"])[:1]:
            raise ArgumentError(
                f"the pass {task.name!r} does not draw {'/'.join(meshes.paths[mesh])!r}, mesh "
                f"{mesh}; make its list from one of its own views"
            )
        old = draws.rows["state"][places_of(draws.rows["mesh"], indirect.meshes)]
        if np.diff(old)[np.diff(indirect.first_draw) == 0].any():
            raise ArgumentError(
                f"the pass {task.name!r} tells apart materials that share a draw of its list; "
                "make the list with merge=False"
            )
        drawn, pages = meshes.table[indirect.meshes], len(indirect.pages)
        pairs, state_of = np.unique(
            old.astype(np.int64) * pages + drawn["page"], return_inverse=True
        )
        states = []
        for number, page in (divmod(each, pages) for each in pairs.tolist()):
            state = draws.states[number]
            program = state.pipeline.program.with_constants(LISTED=True)
            pipeline = replace(state.pipeline, program=program)
            states.append(replace(state, pipeline=pipeline, geometry=indirect.pages[page]))
        rows = draw_rows(
            len(drawn),
            state=state_of,
            index_count=drawn["index_count"],
            instances=drawn["object_count"],
            first_index=drawn["first_index"],
            base_vertex=drawn["first_vertex"],
            first_instance=drawn["first_object"],
            mesh=indirect.meshes,
        )
        return DrawTable(tuple(states), rows)

    # The views of a pass often share a table.
    key = "listed", draws, indirect.pages, digest(indirect.meshes), digest(indirect.first_draw)
    return replace(task, draws=interned(key, unmerged))


@dataclass(frozen=True, eq=False)
class _Layout:
    mesh: NDArray[np.int32]  # the row of the mesh set, for each of `meshes`
    meshes: Data
    draws: Data
    levels: Levels
    facts: Data  # held, so that other lists find it
    items: int
    room: int  # the length of the list of objects


def _lay_out(
    meshes: MeshSet, table: DrawTable, levels: Levels, merge: bool, has_offsets: bool
) -> _Layout:
    mesh = table.rows["mesh"]
    drawn = meshes.table[mesh]
    ends = np.cumsum(drawn["object_count"])
    keys = [table.rows["state"], drawn["page"], drawn["first_index"]]
    begins_run = np.ones(len(mesh), bool)
    begins_run[1:] = np.diff(keys if merge else [*keys, drawn["material"]]).any(axis=0)
    starts, run_of = np.flatnonzero(begins_run), np.cumsum(begins_run) - 1
    first_items, counts = ends - drawn["object_count"], levels.counts[mesh[starts]]

    run, level = np.arange(len(starts)).repeat(counts), concatenated_ranges(0 * counts, counts)
    draws, firsts = np.zeros(len(run), LISTED_DRAW.dtype), starts[run]
    parts = levels.table[mesh[firsts], level]
    for column in ("index_count", "first_index", "error"):
        draws[column] = parts[column]
    draws["base_vertex"], draws["page"] = drawn["first_vertex"][firsts], drawn["page"][firsts]
    draws["level"], draws["first_item"] = level, first_items[firsts]
    draws["end_item"] = np.append(first_items[starts][1:], ends[-1])[run]
    room = (draws["end_item"] - draws["first_item"]).astype(np.int64)
    draws["first_listed"] = np.cumsum(room) - room
    draws["first_instance"] = draws["first_listed"] * has_offsets

    facts = interned(("mesh facts", levels), lambda: Data(_mesh_facts(meshes, levels)))
    records = facts.array.view(f"V{facts.array.itemsize}")[mesh].view(LISTED_MESH.dtype)
    records["first_item"], records["first_draw"] = first_items, (np.cumsum(counts) - counts)[run_of]
    records.flags.writeable = draws.flags.writeable = False
    rows, commands = interned_data(records), interned_data(draws)
    if len(live := np.flatnonzero(meshes.is_live[mesh])):
        rows = _following(rows, live, mesh[live], ("center", "extent"))
        commands = _following(commands, records["first_draw"][live], mesh[live], ("index_count",))
    return _Layout(mesh, rows, commands, levels, facts, int(ends[-1]), int(room.sum()))


def _following(
    table: Data, places: NDArray[Any], meshes: NDArray[Any], columns: tuple[str, ...]
) -> Data:
    """Make these columns, at these places, follow the shapes of those meshes as they change."""

    def changed(rows: Rows, shapes: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        own = np.flatnonzero(np.isin(meshes, rows))
        new, shapes = table.array[places[own]], shapes[np.searchsorted(rows, meshes[own])]
        for column in columns:
            new[column] = shapes[column]
        return places[own].astype(np.intp), new

    key = "live list", table, digest(places), digest(meshes)
    return interned(key, lambda: LiveData(table.array, SHAPES, (changed,)))


def _mesh_facts(meshes: MeshSet, levels: Levels) -> NDArray[Any]:
    """Make a LISTED_MESH for each mesh, with all that is the same in every list."""
    table, (firsts, shape_of) = meshes.table, shape_numbers(meshes)
    facts, boxes = np.zeros(len(table), LISTED_MESH.dtype), np.zeros((len(firsts), 2, 3))
    for number, page in enumerate(meshes.pages):
        own = np.flatnonzero(table["page"][firsts] == number)
        positions, starts = page.vertices[0].array["position"], table["first_vertex"][firsts[own]]
        boxes[own, 0] = np.minimum.reduceat(positions, starts)
        boxes[own, 1] = np.maximum.reduceat(positions, starts)
    low = np.minimum(boxes[shape_of, 0], levels.boxes[:, 0])
    high = np.maximum(boxes[shape_of, 1], levels.boxes[:, 1])
    facts["center"], facts["extent"] = (high + low) / 2, (high - low) / 2
    facts["first_object"], facts["levels"] = table["first_object"], levels.counts
    objects = meshes.objects.array[table["first_object"]]
    for column in ("palette", "first_weight", "morphs"):
        facts[column] = objects[column]
    for shape, first in enumerate(firsts):
        if len(meshes.pages[table["page"][first]].vertices) > 1:
            reach, bones, slack = _deformation(meshes, first, int(objects["morphs"][first]))
            own = np.flatnonzero(shape_of == shape)
            facts["morph_reach"][own], facts["weight_slack"][own] = reach, slack
            facts["bones"][own] = bones * (objects["palette"][own] > 0)
    return facts


def _deformation(meshes: MeshSet, mesh: int, morphs: int) -> tuple[NDArray[Any], int, float]:
    """The farthest that a target moves a vertex, the bones, and how far weights are from a mean."""
    row = meshes.table[mesh]
    skin = meshes.pages[row["page"]].vertices[1].array[row["first_vertex"] :][: row["vertex_count"]]
    deltas = meshes.morph_deltas.array[skin["first_delta"][0] :][: len(skin) * morphs, 0, :3]
    weights = skin["weights"].astype(float)
    slack = _UNBOUNDED if (weights < 0).any() else np.abs(weights.sum(axis=1) - 1).max() + 1e-6
    return np.abs(deltas).max(axis=0, initial=0), int(skin["joints"].max()) + 1, float(slack)
