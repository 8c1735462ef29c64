"""Adds, replaces, wraps and removes a frame's passes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._errors import ArgumentError, brief
from ..ir.resources import Resource, Target, Write
from ..ir.schedule import FINAL
from ..ir.tasks import Task, is_subpass_of, reads_of, writes_of
from .callbacks import conditioned
from .compute import Compute
from .frame_data import WRITTEN, AnyFrame, handed_over, passes_named
from .lookup import Lookup
from .pixel_pass import Pass
from .raster import Raster
from .table_passes import lowered

AnyPass = Pass | Compute | Raster


def add_pass(
    frame: AnyFrame, given: AnyPass | Sequence[AnyPass], after: str | None, before: str | None
) -> AnyFrame:
    passes: Sequence[Any] = given if isinstance(given, list | tuple) and given else [given]
    new, *parts = passes
    for each in (new, *parts):
        _check_pass(each)
        if each.name != new.name:
            raise ArgumentError(
                f"the parts of a pass share its name; got {each.name!r} in {new.name!r}"
            )
    if after is not None and before is not None:
        raise ArgumentError("give after= or before=, not both")
    edited, index = _claim_new(frame, new.name), len(frame.tasks)
    if after is not None:
        index = frame._find(after)[-1] + 1
    elif before is not None:
        index = frame._find(before)[0]
        edited = replace(edited, placed_before=(*frame.placed_before, (new.name, before)))
    elif stops := [each for each in (frame.last_stop, "output") if each in frame.pass_names]:
        ahead = frame._find(stops[0])[0]
        task = lowered_at(edited, new, ahead)[1][-1]
        uses = [each.resource.name for each in writes_of(task)]
        writes_surface = WRITTEN["surface"] in uses and passes_named(frame, "surface")
        if not isinstance(new, Pass):
            uses += [each.name for each in reads_of(task) if not each.previous]
        index = index if FINAL in uses else ahead
        if writes_surface:  # Any later, it would not be lit.
            index = frame._find(writes_surface[-1])[-1] + 1
    for each in (new, *parts):
        earlier = edited.parameters
        edited, tasks = lowered_at(edited, each, index)
        if each is not new and any(edited.parameters[k] is not v for k, v in earlier.items()):
            raise ArgumentError(f"two parts of {new.name!r} have a parameter of the same name")
        edited = edited._with_tasks((*edited.tasks[:index], *tasks, *edited.tasks[index:]))
        index += len(tasks)
    return edited._batched()


def replace_pass(frame: AnyFrame, name: str, new: AnyPass) -> AnyFrame:
    _check_pass(new)
    found = frame._find(name)
    edited, tasks = lowered_at(frame, new, found[0], _forgetting(frame, name).declared)
    edited = handed_over(_without(edited, name), name, new.name)
    if not is_subpass_of(new.name, name):
        edited = _claim_new(edited, new.name)
    index = found[-1] - len(found) + 1
    return edited._with_tasks((*edited.tasks[:index], *tasks, *edited.tasks[index:]))._batched()


def wrap_pass(frame: AnyFrame, name: str, kernels: Sequence[Compute]) -> AnyFrame:
    old, edited = frame._pixel_pass(name), frame
    index, output = frame.tasks.index(old), old.output
    if not isinstance(kernels, list | tuple) or not all(
        isinstance(each, Compute) and is_subpass_of(each.name, name) for each in kernels
    ):
        raise ArgumentError(f"wrap takes a list of gx.Compute, named {name!r} or '{name}/...'")
    tasks: list[Task] = []
    is_written = False
    for kernel in kernels:
        lookup = Lookup(edited, index, kernel.name)
        lookup.resources[output.name] = output
        task, parameters = kernel._task(lookup, old)
        edited = lookup.added_to(edited, parameters)
        bindings = dict(task.bindings)
        for variable, use in bindings.items():
            if isinstance(use, Write) and use.resource.name == output.name:
                bindings[variable], is_written = Write(output, fresh=not is_written), True
        own = *lookup.decoders.values(), replace(task, bindings=bindings)
        inheriting = (replace(each, only_when=old.only_when) for each in own)
        edited, new = conditioned(edited, inheriting, kernel.when)
        tasks += new
    if not is_written:
        raise ArgumentError(f"none of the kernels for {name!r} writes {output.name!r}")
    # It may take over a pass that another technique replaced, but none may change it after.
    claims = {**edited.claims, f"the pass {name!r}": edited.author}
    edited = replace(edited, claims=claims)
    return edited._with_tasks((*frame.tasks[:index], *tasks, *frame.tasks[index + 1 :]))


def remove_pass(frame: AnyFrame, name: str) -> AnyFrame:
    frame._find(name)
    return _without(_forgetting(frame, name), name)


def _check_pass(new: object) -> None:
    if not isinstance(new, AnyPass):
        raise ArgumentError(f"expected a gpuexp.Pass, Compute or Raster; got {brief(new)}")


def _claim_new(frame: AnyFrame, name: str) -> AnyFrame:
    frame.claim(f"the pass {name!r}")  # says so if another technique removed it
    edited = frame.claim(f"the name {name!r}")
    if name in frame.pass_names:
        raise ArgumentError(f"there is already a pass named {name!r}; replace() it instead")
    return edited


def _without(frame: AnyFrame, name: str) -> AnyFrame:
    kept = (task for task in frame.tasks if not is_subpass_of(task.name, name))
    return frame.claim(f"the pass {name!r}")._with_tasks(kept)


def _forgetting(frame: AnyFrame, name: str) -> AnyFrame:
    """Without the resources that only this pass uses, so that their names are free again."""
    own, others = set[str](), set[str]()
    for task in frame.tasks if frame.has_picture else ():
        used = [each.name for each in reads_of(task)]
        used += [each.resource.name for each in writes_of(task)]
        (own if is_subpass_of(task.name, name) else others).update(used)
    freed = (own - others) & frame.declared.keys()
    declared = {key: each for key, each in frame.declared.items() if key not in freed}
    return replace(frame, declared=declared)


def lowered_at(
    frame: AnyFrame, new: AnyPass, index: int, standing: Mapping[str, Resource] | None = None
) -> tuple[AnyFrame, list[Task]]:
    """The frame with a pass's resources, and the tasks that run it at that place."""
    earlier = {write.resource for task in frame.tasks[:index] for write in writes_of(task)}
    is_resolved = frame.size != frame.picture_size and any(
        isinstance(each, Target)
        and each.name in ("color", FINAL)
        and each.size == frame.picture_size
        for each in earlier
    )
    seen = replace(frame, size=frame.picture_size) if is_resolved else frame
    lookup = Lookup(seen, index, new.name)
    lookup.redefinable = frame.declared.keys() - (frame.declared if standing is None else standing)
    tasks, parameters = lowered(new, lookup)
    added, added_by = (*frame.added, new.name), {**frame.added_by, new.name: frame.author}
    frame = replace(lookup.added_to(frame, parameters), added=added, added_by=added_by)
    return conditioned(
        frame, [*lookup.decoders.values(), *tasks], new.when, getattr(new, "instances", None)
    )
