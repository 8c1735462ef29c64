"""`Frame.with_selection`: a user's WGSL chooses, on the GPU, which objects a pass draws.

The passes are rewritten once every technique has been applied. Until then they are ordinary passes
of meshes, so that batching, hooks and passes that are added later work in any order.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ..._errors import ArgumentError, brief
from ..ir.draws import Binding, DrawTable
from ..ir.names import check_pass_names, listed
from ..ir.resources import Write
from ..ir.schedule import ScheduleError
from ..ir.tasks import RenderTask, Task, is_subpass_of
from ..ir.uniforms import Block
from ..shaders.program import Program
from ..shaders.reflect import Scope
from ..shaders.variant import Access
from .compute import Compute
from .levels import GivenLevels, levels_of
from .library import by_name
from .linking import Linker
from .lookup import Lookup
from .mesh_edits import unbatched
from .object_lists import CHOOSING, FIRST_INSTANCE, round_tasks
from .selection_tables import Tables, mesh_facts, selection_tables
from .selection_views import View, fills_depth, view_of
from .wgsl import (
    Sources,
    Wgsl,
    check_mapping,
    check_overrides,
    check_signature,
    checked_constants,
    modules_of,
    sources_of,
)

if TYPE_CHECKING:
    from .frame import Frame

Bind = Mapping[str, Any] | Callable[[View], Mapping[str, Any]] | None
FromDepth = Callable[[View], Sequence[Compute]] | None

_SIGNATURE = "fn choose(candidate: Candidate) -> i32"
_MODULES = {"selection/candidate": "Candidate SKIP level_error"}


@dataclass(frozen=True, eq=False)
class Selection:
    label: str
    sources: Sources
    passes: tuple[str, ...] | None
    constants: Mapping[str, Any]
    # What they give shows in the tasks, so a checkpoint need not look inside them.
    bind: Bind = field(compare=False)
    from_depth: FromDepth = field(compare=False)

    def covers(self, task: Task) -> bool:
        return self.passes is None or any(is_subpass_of(task.name, each) for each in self.passes)


def with_selection(
    frame: "Frame",
    wgsl: Wgsl,
    passes: str | Iterable[str] | None,
    bind: Bind,
    constants: Mapping[str, Any] | None,
    from_depth: FromDepth,
) -> "Frame":
    number = len(frame.selections) + 1
    label = "the selection" + f" (number {number})" * (number > 1)
    sources = sources_of(wgsl, label)
    values = checked_constants(check_mapping("constants", constants), sources, label)
    scope = Scope(modules_of(sources), values)
    if not (function := scope.names.get("choose")):
        raise ArgumentError(f"the WGSL of {label} must define {_SIGNATURE}")
    check_signature(function, scope, _SIGNATURE)
    check_overrides(scope, [function], values)
    if from_depth is not None and not callable(from_depth):
        raise ArgumentError(f"from_depth must be a function of a view; got {brief(from_depth)}")
    if not frame.meshes:
        return frame.note(f"{label} is not used: the frame draws no meshes")
    names = check_pass_names(passes)
    for name in names or ():
        frame._mesh_tasks(name)
    bind = bind if callable(bind) else check_mapping("bind", bind)
    selection = Selection(label, sources, names, values, bind, from_depth)
    return replace(frame, selections=(*frame.selections, selection)).defer("selection", _finished)


def with_levels(frame: "Frame", levels: GivenLevels) -> "Frame":
    if not isinstance(levels, Mapping):
        raise ArgumentError(f"levels must map frame.shapes to lists; got {brief(levels)}")
    if not frame.meshes:
        return frame.note("the levels are not used: the frame draws no meshes")
    built = levels_of(frame.meshes, levels)
    return replace(frame.claim("the levels of detail"), levels=built).defer("selection", _finished)


def _finished(frame: "Frame") -> "Frame":
    if not frame.selections:
        return frame.note("the levels are not used: no selection chooses among them")
    live = live_passes(frame)
    tasks = [
        task
        for task in frame.tasks
        if isinstance(task, RenderTask) and task.view and len(task.draws.rows) and task.name in live
        if any(each.covers(task) for each in frame.selections)
    ]
    if projected := [task.name for task in tasks if not task.culls]:
        frame = frame.note(f"all is drawn in passes that project vertices: {listed(projected)}")
    if any(is_subpass_of(name, "points_lines") for name in live):
        frame = frame.note("all points and lines are drawn: a selection chooses among meshes")
    if FIRST_INSTANCE not in frame.limits.features:
        frame = frame.note(
            f"without the feature {FIRST_INSTANCE!r}, each indirect draw is a call from Python"
        )
    rewriter, views, seen = _Rewriter(frame), Counter(task.name for task in tasks), Counter[str]()
    for task in (each for each in tasks if each.culls):
        rewriter.rewrite(task, task.name + f"/{seen[task.name]}" * (views[task.name] > 1))
        seen[task.name] += 1
    return rewriter.frame


def live_passes(frame: "Frame") -> set[str]:
    """Kept resources would bring a pass back to life that nothing reads."""
    try:
        return {step.task.name for step in frame._schedule().steps}
    except ScheduleError:  # It is built again with motion vectors, or else the plan says why not.
        return set(frame.pass_names)


class _Rewriter:
    def __init__(self, frame: "Frame") -> None:
        assert frame.meshes
        self.frame, self._meshes = frame, frame.meshes
        self._levels = frame.levels or levels_of(frame.meshes, {})
        self._facts = mesh_facts(frame.meshes, self._levels)
        # The views of a pass often share a table. Each has the name of its buffers beside it.
        self._tables: dict[tuple[str, DrawTable], tuple[Tables, str]] = {}

    def rewrite(self, task: RenderTask, name: str) -> None:
        index = self.frame.tasks.index(task)
        view = view_of(task, name, self.frame.tasks[:index], len(self._meshes.objects.array))
        selections = [each for each in self.frame.selections if each.covers(task)]
        library, camera = self.frame.library, {"view": task.bindings["view"]}
        modules, bindings = {**library.modules, **by_name(_MODULES)}, {**library.bindings, **camera}
        self.frame = replace(
            self.frame, library=replace(library, modules=modules, bindings=bindings)
        )
        rounds = 2 if fills_depth(task) else 1
        from_depth = self._from_depth(selections, view, index + (rounds == 2))
        choosing = self._choosing(selections, view, index)
        tables, shared = self._tables_of(task)

        def drawn(task: RenderTask, round: int) -> list[Task]:
            places = {"shared": shared, "own": name}
            limits = self.frame.limits
            return round_tasks(
                task, tables, choosing, limits, **places, size=view.size, index=round
            )

        if from_depth and rounds == 2:
            loading = tuple(
                replace(each, fresh=False, loads=True) if isinstance(each, Write) else each
                for each in task.attachments
            )
            second = replace(task, attachments=loading, batched=None)
            again = [replace(each) for each in from_depth]
            new = [*drawn(task, 0), *from_depth, *drawn(second, 1), *again]
        else:
            new = [*from_depth, *drawn(task, 0)]
        new = [replace(each, only_when=task.only_when) for each in new]
        tasks = (*self.frame.tasks[:index], *new, *self.frame.tasks[index + 1 :])
        self.frame = replace(self.frame, tasks=tasks, library=library)

    def _tables_of(self, task: RenderTask) -> tuple[Tables, str]:
        key = task.name, task.draws
        if key not in self._tables:
            draws, parts = task.draws, (each.pipeline.program.mesh for each in task.draws.states)
            if any(each and each.access is Access.SLOTS for each in parts):
                draws = unbatched(task)
                self.frame = self.frame.note(
                    "slots need merged vertices, so passes that choose their objects on the GPU "
                    "are batched by material"
                )
            tables = selection_tables(draws, self._meshes, self._levels, self._facts)
            self._tables[key] = tables, f"{task.name}/select {len(self._tables) + 1}"
        return self._tables[key]

    def _from_depth(self, selections: list[Selection], view: View, index: int) -> list[Task]:
        tasks: list[Task] = []
        for make in (each.from_depth for each in selections if view.depth):
            kernels = make(view) if make else ()
            if not isinstance(kernels, list | tuple) or not all(
                isinstance(each, Compute) and each.name.startswith(f"{view.pass_name}/")
                for each in kernels
            ):
                raise ArgumentError(
                    f"from_depth must give a list of gx.Compute, named '{view.pass_name}/...'; "
                    f"got {brief(kernels)}"
                )
            for kernel in kernels:
                lookup = Lookup(self.frame, index, kernel.name)
                task, parameters = kernel._task(lookup)
                bindings = self._for_view(view, lookup, parameters, task.bindings)
                tasks += *lookup.decoders.values(), replace(task, bindings=bindings)
        return tasks

    def _choosing(
        self, selections: list[Selection], view: View, index: int
    ) -> tuple[Program, dict[str, Binding]]:
        program, bindings = CHOOSING.with_constants(**self._meshes.constants), dict[str, Binding]()
        for each in selections:
            lookup = Lookup(self.frame, index, f"{view.pass_name}/select")
            bind = check_mapping("bind", each.bind(view) if callable(each.bind) else each.bind)
            linker = Linker(lookup, each.label, each.sources, bind)
            snippet = linker.snippet(each.constants, hooks=(("choose", "choose"),))
            program, own = linker.link(
                replace(program, snippets=(*program.snippets, snippet)), snippet
            )
            if lookup.decoders:
                raise ArgumentError(f"{each.label} runs before there is a G-buffer to decode")
            bindings |= self._for_view(view, lookup, linker.parameters, own)
        return program, bindings

    def _for_view(
        self,
        view: View,
        lookup: Lookup,
        parameters: Mapping[str, Any],
        bound: Mapping[str, Binding],
    ) -> dict[str, Binding]:
        """Views share their shaders, but each has its own values of their parameters."""
        names = {name: f"{name} in {view.name}" for name in parameters}
        own = {names[name]: each for name, each in parameters.items()}
        self.frame = self.frame._with_additions(lookup, own)
        return {name: Block(names[name]) if name in names else bound[name] for name in bound}
