"""`Frame.with_selection` and `with_levels`: WGSL fills a draw list for each view.

The passes are rewritten once every technique has been applied, so that all the selections of a view
share its two kernels. One asks `choose` about each object, and the other lists those it chose.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import ArgumentError, LimitError, brief
from ...graph import Buffer, Compute, DrawList, Frame, Shape, View

Bind = Mapping[str, Any] | Callable[[View], Mapping[str, Any]] | None
FromDepth = Callable[[View], Sequence[Compute]] | None

_WGSL = Path(__file__).parent / "wgsl"
_TABLES, _CHOOSE, _LIST, _SORTED = (
    _WGSL / f"{name}.wgsl" for name in ("tables", "choose", "list", "sorted")
)
# As in tables.wgsl.
_TOTALS, _BLOCK_ITEMS, _BLOCK_WORDS, _SECTION_BLOCKS = 3, 256, 9, 64
_COUNTS = "round", "items", "rows", "draws", "blocks", "levels"
_SELECTION = np.dtype([("target_size", "f4", 2), *((name, "u4") for name in _COUNTS)])

_IN_SUBSET = """@group(0) @binding(0) var<storage> subset: array<u32>;
fn choose(candidate: Candidate) -> i32 {
    if subset[candidate.object] == 0u { return SKIP; }
    return standard_choose(candidate);
}"""


@dataclass(frozen=True, eq=False)
class _Selection:
    wgsl: Any
    passes: tuple[str, ...] | None
    bind: Bind
    constants: Mapping[str, Any] | None
    from_depth: FromDepth
    parts: Any

    def covers(self, view: View) -> bool:
        own = f"{view.pass_name}/"
        return self.passes is None or any(own.startswith(f"{each}/") for each in self.passes)


def with_selection(
    self: Frame,
    wgsl: Any,
    *,
    passes: str | Sequence[str] | None = None,
    bind: Bind = None,
    constants: Mapping[str, Any] | None = None,
    from_depth: FromDepth = None,
    parts: Any = None,
) -> Frame:
    """Choose on the GPU which objects each view draws, and at which level.

    Args:
        wgsl: Defines `fn choose(candidate: Candidate) -> i32`, which gives a level or `SKIP`.
        passes: By default, all that draw meshes.
        bind: As for a `Compute`, or a function of the view that gives that.
        constants: As for a `Compute`.
        from_depth: A function from a view to the kernels that run whenever its depth is ready.
        parts: WGSL that defines `fn test_part(box: PosedBox) -> u32`, for a technique that draws
            objects in parts. It has the same `bind` and `constants`.

    Example:
        frame.with_selection('''fn choose(candidate: Candidate) -> i32 {
            return select(SKIP, standard_choose(candidate), candidate.center.y > 0.0);
        }''', passes="gbuffer")
    """
    # This reports mistakes in the WGSL now, whether or not a view will run it.
    Compute("select", [_TABLES, _CHOOSE], threads=1).with_override(
        "choose", wgsl, name="the selection", bind=None if callable(bind) else bind,
        constants=constants,
    )  # fmt: skip
    if from_depth is not None and not callable(from_depth):
        raise ArgumentError(f"from_depth must be a function of a view; got {brief(from_depth)}")
    if not self.shapes:
        return self.note("the selection is not used: the frame draws no meshes")
    names: Any = tuple(passes) if isinstance(passes, list | tuple) else (passes,)
    if not names:
        raise ArgumentError("passes is empty; leave it out to choose them all")
    for name in names if passes is not None else ():
        self.views(name)
    chosen = None if passes is None else names
    selection = _Selection(wgsl, chosen, bind, constants, from_depth, parts)
    return self.defer("selection", _select, selection)


def with_levels(self: Frame, levels: Mapping[Shape, Sequence[Mapping[str, Any]]]) -> Frame:
    """Give some of `shapes` coarser levels, for a selection to choose among.

    Args:
        levels: For each shape, what `shape.with_levels` takes.

    Example:
        frame.with_levels({shape: [{"triangles": shape.triangles[::2], "error": 0.1}]})
    """
    if not isinstance(levels, Mapping):
        raise ArgumentError(f"levels must map frame.shapes to lists; got {brief(levels)}")
    if not self.shapes:
        return self.note("the levels are not used: the frame draws no meshes")
    for each in levels.keys() - set(self.shapes):
        raise ArgumentError(f"the keys of levels must be of frame.shapes; got {brief(each)}")
    shapes = tuple(shape.with_levels(coarser) for shape, coarser in levels.items())
    return self.claim("the levels of detail").defer("selection", _select, shapes)


def _select(frame: Frame, *given: _Selection | tuple[Shape, ...]) -> Frame:
    selections = [each for each in given if isinstance(each, _Selection)]
    shapes = next((each for each in reversed(given) if isinstance(each, tuple)), ())
    if not selections:
        return frame.note("the levels are not used: no selection chooses among them")
    views = [x for x in frame.views() if x.runs and x.meshes]
    views = [view for view in views if any(each.covers(view) for each in selections)]
    if names := _names([each for each in views if each.projects]):
        frame = frame.note(f"all is drawn in passes that project vertices: {names}")
    if names := _names([each for each in views if each.lists]):
        frame = frame.note(f"no selection chooses for passes that draw a list already: {names}")
    if any(name.partition("/")[0] == "points_lines" for name in frame.pass_names):
        frame = frame.note("all points and lines are drawn: a selection chooses among meshes")
    scratch: dict[object, str] = {}
    for view in (each for each in views if not each.projects and not each.lists):
        draws = DrawList(view.name, view, shapes=shapes, merge=True, sort=view.sorts)
        # A pass's views are drawn in turn, so those with lists of one size share the buffers.
        sizes = view.pass_name, draws.items, draws.objects.count, draws.arguments.count
        key = *sizes, _level_count(draws)
        shared = scratch.setdefault(key, f"{view.pass_name}/select {len(scratch) + 1}")
        frame = frame.with_draws(view, _steps(frame, selections, draws, shared))
    return frame


def _names(views: Sequence[View]) -> str:
    return ", ".join(dict.fromkeys(repr(each.pass_name) for each in views))


def _level_count(draws: DrawList) -> int:
    return int(draws.draws.data["level"].max()) + 1


def _steps(
    frame: Frame, selections: Sequence[_Selection], draws: DrawList, shared: str
) -> list[Compute | DrawList]:
    view, overrides, from_depth = draws.view, [], list[Compute]()
    for number, each in enumerate(selections, 1):
        if each.covers(view):
            name = "the selection" + f" (number {number})" * (number > 1)
            bind = each.bind(view) if callable(each.bind) else each.bind
            overrides.append((name, each.wgsl, bind, each.constants))
            from_depth += _from_depth(each, view)
            if each.parts is not None:
                tests = *draws.part_tests, (each.parts, bind, each.constants)
                draws = replace(draws, part_tests=tests)
    if view.subset:
        overrides.append(("the view's subset", _IN_SUBSET, {"subset": view.subset}, None))

    def drawn(round: int) -> list[Compute | DrawList]:
        choosing, listing, filled = _round(frame, draws, shared, round)
        for name, wgsl, bind, constants in overrides:
            choosing = choosing.with_override(
                "choose", wgsl, name=name, bind=bind, constants=constants
            )
        return [choosing, listing, filled]

    if from_depth and view.opaque:
        return [*drawn(0), *from_depth, *drawn(1), *from_depth]
    return [*from_depth, *drawn(0)]


def _from_depth(selection: _Selection, view: View) -> Sequence[Compute]:
    kernels = selection.from_depth(view) if selection.from_depth and view.depth else ()
    if not isinstance(kernels, list | tuple) or not all(
        isinstance(each, Compute) and each.name.startswith(f"{view.pass_name}/") for each in kernels
    ):
        raise ArgumentError(
            f"from_depth must give a list of gx.Compute, named '{view.pass_name}/...'; "
            f"got {brief(kernels)}"
        )
    return kernels


def _round(
    frame: Frame, draws: DrawList, shared: str, round: int
) -> tuple[Compute, Compute, DrawList]:
    """Make one round's two kernels, and the list that they fill."""
    view, levels, blocks = draws.view, _level_count(draws), -(-draws.items // _BLOCK_ITEMS)
    rows, count = len(draws.meshes.data), len(draws.draws.data)
    threads = draws.items if draws.sort else 8 * levels * blocks + count
    if max(threads, draws.items) > frame.limits.groups_a_side * _BLOCK_ITEMS:
        raise LimitError(f"the pass {view.pass_name!r} has too many objects to choose among")

    def scratch(name: str, count: int) -> Buffer:
        return Buffer(f"{shared}/{name}", dtype="u4", count=count, clear=False)

    own, sections = f"{view.name}/round {round + 1}", levels * (blocks // _SECTION_BLOCKS + 1)
    draws = replace(
        draws,
        name=own,
        objects=scratch("objects", draws.objects.count),
        arguments=scratch("arguments", draws.arguments.count),
        counts=Buffer(f"{own}/counts", dtype="u4", count=_TOTALS + sections),
    )
    values = view.size, round, draws.items, rows, count, blocks, levels
    tables = {
        "selection": Buffer(f"{own}/sizes", np.array([values], _SELECTION)),
        "selection_rows": draws.meshes,
        "selection_draws": draws.draws,
        "selection_bits": scratch("bits", 2 * levels * blocks * _BLOCK_WORDS),
        "selection_counts": draws.counts,
    }
    name = f"{view.pass_name}/select"
    choosing = Compute(name, [_TABLES, _CHOOSE], bind=tables, groups=blocks, zero_workgroup=False)
    lists = {"selection_list": draws.objects, "selection_arguments": draws.arguments}
    listing = Compute(
        name,
        [_TABLES, _LIST, _SORTED],
        bind={**tables, **lists, **({"selection_order": draws.order} if draws.sort else {})},
        threads=threads,
        entry="list_draw" if draws.sort else "list_part",
        constants={"FIRST_INSTANCE": draws.first_instance},
        zero_workgroup=False,
    )
    return choosing, listing, draws
