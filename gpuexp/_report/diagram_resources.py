"""The table under the frame's diagram: what techniques have added, and what outlasts a frame."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from html import escape

from .._engine.graph.frame import Frame
from .._engine.ir.resources import Resource, Target
from .._engine.ir.schedule import FINAL, Schedule
from . import diagram_words as words

LINE = 26
PILL_WIDTH = 44

_MAX_LINES = 32
_PIPELINES_OWN = ("color", "depth", FINAL)


@dataclass(frozen=True)
class Listed:
    resource: Resource
    is_users: bool
    life: str


def listed_resources(frame: Frame, schedule: Schedule, users: Collection[str]) -> list[Listed]:
    resources, by_users, by_others = dict(frame.declared), set[str](), set[str]()
    for step in schedule.steps:
        used = (each.resource.name for each in (*step.reads.values(), *step.writes.values()))
        (by_users if step.task.name in users else by_others).update(used)
        if step.task.name in frame.added:
            written = {name: each.resource for name, each in step.writes.items()}
            resources |= {k: v for k, v in written.items() if k not in _PIPELINES_OWN}
    added = set(resources)
    remembered = {each.resource.name: each.resource for each in schedule.remembered}
    listed = []
    for name in [*resources, *sorted(remembered.keys() - added)]:
        resource = resources.get(name) or remembered[name]
        life = (
            "kept" * resource.start.keep,
            "from data" * bool(resource.start.data),
            "read by the next frame" * (name in remembered),
            "unused" * (name not in schedule.last),
        )
        is_users = name in added and (name in by_users or name not in by_others)
        listed.append(Listed(resource, is_users, words.joined(life)))
    return listed


def resource_table(listed: list[Listed], top: float, width: int) -> tuple[list[str], float]:
    """Its parts and its height."""
    if not listed:
        return [], 0
    parts = [f'<text x="18" y="{top + 24}" font-size="15" font-weight="600">Resources</text>']
    y = top + 36
    for each in listed[:_MAX_LINES]:
        parts += _line(each, y, width)
        y += LINE
    if more := len(listed[_MAX_LINES:]):
        parts.append(f'<text class="dim" x="18" y="{y + 17}">and {more:,} more</text>')
        y += LINE
    return parts, y - top


def pill(x: float, y: float) -> str:
    """Marks what is the user's. `y` is the baseline of the text beside it."""
    return (
        f'<rect class="yours" x="{x:g}" y="{y - 12:g}" width="{PILL_WIDTH - 6}" height="15" '
        f'rx="7.5"/><text class="pill" x="{x + PILL_WIDTH / 2 - 3:g}" y="{y - 1:g}">yours</text>'
    )


def _line(listed: Listed, top: float, width: int) -> Iterator[str]:
    resource, y = listed.resource, top + 17
    name, is_texture = words.printable(resource.name), isinstance(resource, Target)
    yield f'<g class="resource"><path class="rule" d="M18,{top}H{width - 16}"/>'
    if listed.is_users:
        yield pill(18, y)
    yield (
        f'<text x="{18 + PILL_WIDTH * listed.is_users}" y="{y}" font-weight="600">'
        f"{escape(words.shortened(words.given_name(name), 20))}</text><title>{escape(name)}</title>"
        f'<text class="dim" x="230" y="{y}">{"texture" if is_texture else "buffer"}</text>'
        f'<text x="286" y="{y}" font-size="12">{words.shape(resource)}</text>'
        f'<text class="dim" x="596" y="{y}" text-anchor="end">{words.size(resource.nbytes)}</text>'
        f'<text class="dim" x="614" y="{y}">{listed.life}</text></g>'
    )
