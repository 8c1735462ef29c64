"""What the frame's diagram says of tasks and resources. All of it is plain text."""

import math
import re
import sys
from collections.abc import Collection, Iterable, Sequence

from .._engine.graph.frame import Frame
from .._engine.ir.draws import call_starts
from .._engine.ir.resources import Read, Resource, Target
from .._engine.ir.schedule import Step
from .._engine.ir.tasks import RenderTask

TIMES = "\N{MULTIPLICATION SIGN}"

_PASS_KINDS = ("Pass", "Compute", "Raster")


def users_passes(frame: Frame) -> set[str]:
    """Those that were added, unless by one of gpuexp's own techniques."""
    built_in = set(sys.modules["gpuexp"].__all__).difference(_PASS_KINDS)
    authors = {name: frame.claims.get(f"the pass {name!r}", "") for name in frame.added}
    return {name for name, author in authors.items() if author.partition(" ")[0] not in built_in}


def count(number: int, noun: str) -> str:
    plural = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{plural}" if number else ""


def joined(facts: Iterable[str]) -> str:
    return " · ".join(filter(None, facts))


def printable(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)


def shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"


def given_name(name: str) -> str:
    """An array that is bound as it is goes by its variable, which is named with its pass."""
    return re.sub(r" of (pass|kernel) (['\"]).*\2$", "", name)


def draws(steps: Sequence[Step]) -> str:
    """Before any culling by the camera."""
    direct = indirect = 0
    for step in steps:
        if not isinstance(task := step.task, RenderTask):
            continue
        if task.indirect:
            indirect += len(task.indirect.first_listed)
        elif not (own := task.own_draw):
            direct += len(call_starts(task.draws.rows))
        elif isinstance(own.counts, Read):
            indirect += step.reads[own.counts.key].resource.nbytes // (20 if own.indices else 16)
        else:
            direct += 1
    if direct and indirect:
        return f"{count(direct + indirect, 'draw')}, {indirect:,} indirect"
    return count(direct, "draw") or count(indirect, "indirect draw")


def work(step: Step) -> str:
    """How much a dispatch, or a draw of a user's own vertices, asks for."""
    task = step.task
    if not isinstance(task, RenderTask):
        groups = task.groups
        return "indirect" if isinstance(groups, Read) else count(math.prod(groups), "group")
    if not task.own_draw or isinstance(task.own_draw.counts, Read):
        return ""
    vertices, instances = task.own_draw.counts
    nouns = ("index", "indices") if task.own_draw.indices else ("vertex", "vertices")
    return f"{instances:,} {TIMES} " * (instances > 1) + f"{vertices:,} {nouns[vertices != 1]}"


def flow(steps: Sequence[Step], declared: Collection[str]) -> str:
    """Names go without the pass that they are under, but a user's `declared` one stays whole."""

    def short(name: str) -> str:
        return given_name(name) if name in declared else name.rpartition("/")[2]

    reads = (
        "previous " * (key != each.resource.name) + short(each.resource.name)
        for step in steps
        for key, each in step.reads.items()
    )
    writes = (short(name) for step in steps for name in step.writes)
    return f"{_few(reads)} → {_few(writes)}".strip()


def shape(resource: Resource, *, whole: bool = True) -> str:
    """Its size and its format or dtype; if `whole`, with a texture's layers and mips."""
    if not isinstance(resource, Target):
        dtype = resource.dtype
        element = f"records of {dtype.itemsize} B" if dtype.kind == "V" else dtype.name
        return f"{TIMES.join(f'{side:,}' for side in resource.shape)} {element}"
    sides = resource.extent()[: 3 if resource.volume else 2]
    parts = [f"{TIMES.join(map(str, sides))} {resource.format.value}"]
    if whole and resource.layers > 1 and not resource.volume:
        parts.append(count(resource.layers, "layer"))
    if whole and resource.mips > 1:
        parts.append(count(resource.mips, "mip"))
    return ", ".join(parts)


def size(nbytes: int) -> str:
    for unit, step in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if nbytes >= 0.9995 * step:
            return f"{nbytes / step:.3g} {unit}"
    return f"{nbytes} B"


def _few(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique) if len(unique) <= 8 else f"{len(unique):,} targets"
