"""`Frame.with_multisampling`: render passes draw to multisampled twins of the frame's textures.

The passes are rewritten in the last phase. So techniques meet single-sampled textures only, and
whichever passes they leave reading one get a resolve ahead of them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..._errors import ArgumentError, brief, check_count
from ..ir.names import check_pass_name, listed
from ..ir.resources import InitialContents, Read, Target, Write
from ..ir.tasks import RenderTask, Task, reads_of, writes_of
from .compute import Compute
from .frame_data import AnyFrame
from .lookup import Lookup
from .phases import defer
from .raster import Raster

Resolve = Compute | Raster | Callable[[Any], Compute | Raster]
Resolves = Mapping[str, Resolve]


def with_multisampling(
    frame: AnyFrame, samples: int, resolves: Resolves, until: str | None
) -> AnyFrame:
    count = check_count("samples", samples, 2, 16)
    passes = list(resolves.values()) if isinstance(resolves, Mapping) else []
    if not passes or not all(
        isinstance(each, Compute | Raster) or callable(each) for each in passes
    ):
        raise ArgumentError(
            f"resolves must map textures' names to a gx.Compute or gx.Raster; got {brief(resolves)}"
        )
    rewrite = partial(_multisampled, count, dict(resolves), until and check_pass_name(until))
    return defer(frame.claim("how many samples a pixel has"), "multisampling", rewrite, ())


def _multisampled(samples: int, resolves: Resolves, until: str | None, frame: AnyFrame) -> AnyFrame:
    end = frame._find(until)[0] if until else len(frame.tasks)
    has_begun = False
    # Of each texture whose twin holds all that is drawn: the pass that has resolved that, if any.
    resolved_by: dict[str, str | None] = {}
    tasks: list[Task] = []

    def resolve(names: Iterable[str]) -> None:
        nonlocal frame
        for name in sorted(resolved_by.keys() & names):
            so_far, given = frame._with_tasks(tasks), resolves[name]
            chosen = given(so_far) if callable(given) else given
            if not isinstance(chosen, Compute | Raster):
                raise ArgumentError(f"{name!r} needs a Compute or a Raster; got {brief(chosen)}")
            if resolved_by[name] != chosen.name:
                frame, added = _resolve_tasks(so_far, name, chosen)
                tasks.extend(added)
                resolved_by[name] = chosen.name

    for index, task in enumerate(frame.tasks):
        attached = task.attachments if isinstance(task, RenderTask) else ()
        names = {_name_of(each) for each in attached}
        written = {each.resource.name for each in writes_of(task)} & resolves.keys()
        if index < end and names and names <= resolves.keys() and written <= names:
            assert isinstance(task, RenderTask)
            task = replace(task, attachments=tuple(_twin(each, samples) for each in attached))
            resolve(each.name for each in reads_of(task) if not each.previous)
            resolved_by |= dict.fromkeys(written)
            has_begun = True
        else:
            if written and not has_begun:
                raise ArgumentError(
                    f"{frame.author} cannot multisample {listed(sorted(written))}, which the pass "
                    f"{task.name!r} writes first: that must be a render pass whose targets are "
                    f"all among {listed(resolves)}"
                )
            resolve(each.name for each in reads_of(task) if not each.previous)
            resolve(each.resource.name for each in writes_of(task) if not each.fresh)
            for name in written:  # Its twin is out of date, so nothing more can be drawn there.
                resolved_by.pop(name, None)
                end = min(end, index)
        tasks.append(task)
    resolve(resolves)  # for the next frame; the schedule drops those that nothing reads
    return frame._with_tasks(tasks)


def _name_of(use: Write | Read) -> str:
    return use.name if isinstance(use, Read) else use.resource.name


def _twin(use: Write | Read, samples: int) -> Write | Read:
    name = f"{_name_of(use)}/samples"
    if isinstance(use, Read):
        return replace(use, name=name, declared=None)
    assert isinstance(use.resource, Target)
    return replace(use, resource=replace(use.resource, name=name, samples=samples))


def _resolve_tasks(
    frame: AnyFrame, name: str, resolve: Compute | Raster
) -> tuple[AnyFrame, list[Task]]:
    """Make the tasks that fill the texture `name` from its twin, at the end of this frame."""
    lookup = Lookup(frame, len(frame.tasks), resolve.name)
    twin = lookup.resources[f"{name}/samples"]
    assert isinstance(twin, Target)
    lookup.resources[name] = target = replace(twin, name=name, samples=1)
    task, parameters = resolve._task(lookup)
    if name not in {each.resource.name for each in writes_of(task)}:
        raise ArgumentError(f"the pass {resolve.name!r} must write {name!r}, which it resolves")

    # It writes every texel, so the last resolve's result need be neither kept nor cleared.
    def is_output(use: object) -> bool:
        return isinstance(use, Write) and use.resource.name == name

    whole = Write(replace(target, start=InitialContents()))
    task = replace(
        task, bindings={k: whole if is_output(v) else v for k, v in task.bindings.items()}
    )
    if isinstance(task, RenderTask):
        task = replace(
            task, attachments=tuple(whole if is_output(x) else x for x in task.attachments)
        )
    return lookup.added_to(frame, parameters), [*lookup.decoders.values(), task]
