"""What each batch holds, and why it could not join the one before."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..._engine.ir.draws import DrawTable, call_starts
from ..._engine.ir.meshes import MeshSet
from ..._engine.ir.resources import Image, ImageArray
from .rewrite import Label


def describe_calls(
    labels: Sequence[Label], meshes: MeshSet, draws: DrawTable
) -> Iterator[tuple[int, int, int, str]]:
    """The meshes, materials and textures of each call, and the reason for it."""
    rows, states = draws.rows, draws.states
    materials = meshes.table["material"][rows["mesh"]].tolist()
    state_of = rows["state"].tolist()
    previous: Label | None = None
    seen: set[int] = set()
    for start, end in pairwise([*call_starts(rows).tolist(), len(rows)]):
        state = state_of[start]
        label = labels[state]
        textures = sum(isinstance(x, Image | ImageArray) for x in states[state].bindings.values())
        reason = _reason(previous, label, resumed=state in seen) if previous else "first"
        yield end - start, len(set(materials[start:end])), textures, reason
        previous = label
        seen.add(state)


def _reason(before: Label, label: Label, *, resumed: bool) -> str:
    if not label.batch or not before.batch:
        return label.unbatched or before.unbatched
    if before.batch is label.batch:
        return "shared geometry, or a full buffer"
    if resumed:
        return "blending order"
    old, new = before.kind.pipeline, label.kind.pipeline
    cutouts = {dict(each.program.constants).get("CUTOUT", False) for each in (old, new)}
    if len(cutouts) > 1 or (old.blend, old.depth) != (new.blend, new.depth):
        return "alpha mode"
    if old.program != new.program:
        return "shader variant"
    if old.cull != new.cull:
        return "sidedness"
    return "skin" if before.kind.skin != label.kind.skin else label.batch.reason
