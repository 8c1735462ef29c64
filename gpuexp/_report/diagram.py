"""A frame as an SVG diagram: its tasks by pass, what needs what, and a table of resources."""

import base64
import math
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape

from .._engine.graph.frame import Frame
from .._engine.ir.draws import call_starts
from .._engine.ir.resources import Read, Resource, Target
from .._engine.ir.schedule import FINAL, Schedule, Step
from .._engine.ir.tasks import REGION_COLORS, Region, RenderTask, Task, writes_of

_RENDER, _COMPUTE = "#12a594", "#8e6fe0"

_WIDTH, _TOP, _ROW, _LANE = 860, 56, 50, 9
_TEXT_WIDTH, _TEXT_LETTERS = 390, 56
_MINIATURE = 96
_MAX_CHIPS, _MAX_LAYERS, _MAX_REGIONS = 400, 8, 1500

# Notebooks show an SVG as an image, which inherits no colours, so it brings its own ground.
_STYLE = """<style>
.gx-frame{--ground:#fff;--band:#f3f5f8;--ink:#1c2230;--dim:#5d6679;--line:#9aa3b5;--yours:#1c63d5;
--past:#c2620a;font:13px system-ui,-apple-system,'Segoe UI',sans-serif}
@media(prefers-color-scheme:dark){.gx-frame{--ground:#171a21;--band:#20242e;--ink:#e8ebf2;
--dim:#a0a8ba;--line:#667087;--yours:#7fb0ff;--past:#f0a24b}}
.gx-frame text{fill:var(--ink)}.gx-frame .dim{fill:var(--dim);font-size:11.5px}
.gx-frame .ground{fill:var(--ground);stroke:var(--line);stroke-opacity:.4}
.gx-frame .band{fill:var(--band)}.gx-frame .layer{fill:var(--ground);stroke:var(--line)}
.gx-frame .need{fill:none;stroke:var(--line);stroke-width:1.3}.gx-frame .tip{fill:var(--line)}
.gx-frame .past .need{stroke:var(--past);stroke-dasharray:3 2.5}
.gx-frame .past .tip{fill:var(--past)}.gx-frame .rule{stroke:var(--line);stroke-opacity:.35}
.gx-frame .yours{fill:var(--yours)}.gx-frame .band.own{stroke:var(--yours);stroke-opacity:.55}
.gx-frame .pill{fill:var(--ground);font-size:10px;font-weight:600;text-anchor:middle}
</style>"""

LINE = 26
PILL_WIDTH = 44

_MAX_LINES = 32
_PIPELINES_OWN = ("color", "depth", FINAL)

TIMES = "\N{MULTIPLICATION SIGN}"

_PASS_KINDS = ("Pass", "Compute", "Raster")


@dataclass(eq=False)
class _Row:
    """Consecutive tasks of one name, none of which reads another."""

    steps: list[Step] = field(default_factory=list)
    needs: set[int] = field(default_factory=set)
    remembers: set[int] = field(default_factory=set)  # the rows whose last frame it reads
    top: float = 0


def frame_diagram(frame: Frame) -> str:
    schedule, users = frame._schedule(), users_passes(frame)
    rows = _rows(schedule)
    lanes = _lanes(rows)
    past_lanes = _past_lanes(rows, lanes)
    left = 34 + _LANE * max([0, *lanes.values(), *past_lanes.values()])
    parts: list[str] = []
    bottom = float(_TOP)
    for row in rows:
        row.top = bottom
        marks, height = _marks(row, left + _TEXT_WIDTH)
        bottom += max(_ROW, height + 18)
        is_users = row.steps[0].task.name in users
        parts += (
            f'<rect class="band{" own" * is_users}" x="{left}" y="{row.top}" '
            f'width="{_WIDTH - left - 16}" height="{bottom - row.top - 5}" rx="8"/>',
            *_labels(row, left + 16, frame, is_users=is_users),
            *marks,
        )
    for row in rows:
        y = row.top + 22
        for need in sorted(row.needs):
            parts.append(_arrow(left, left - 12 - _LANE * lanes[need], rows[need].top + 22, y))
        for source in sorted(row.remembers):
            lane = left - 12 - _LANE * past_lanes[source]
            arrow = _arrow(left, lane, rows[source].top + 33, row.top + 11)
            parts.append(f'<g class="past">{arrow}</g>')
        parts.append(f'<circle cx="{left}" cy="{y}" r="5" fill="{_color(row.steps[0].task)}"/>')
    table, table_height = resource_table(listed_resources(frame, schedule, users), bottom, _WIDTH)
    height = round(bottom + table_height + 12)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="gx-frame" role="img" width="{_WIDTH}" '
        f'height="{height}" viewBox="0 0 {_WIDTH} {height}">{_STYLE}'
        f'<rect class="ground" x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="12"/>'
        f"{''.join(_heading(schedule))}{''.join(parts)}{''.join(table)}</svg>"
    )


def frame_html(frame: Frame) -> str:
    """Return the diagram as an image in HTML, which an untrusted notebook shows, unlike SVG."""
    source = base64.b64encode(frame_diagram(frame).encode()).decode()
    return (
        '<img alt="A diagram of the frame" style="max-width:100%" '
        f'src="data:image/svg+xml;base64,{source}">'
    )


def _rows(schedule: Schedule) -> list[_Row]:
    rows: list[_Row] = []
    row_of: dict[Task, int] = {}
    written: set[object] = set()
    for step in schedule.steps:
        same = rows and rows[-1].steps[0].task.name == step.task.name
        if not same or not written.isdisjoint(step.reads.values()):
            rows.append(_Row())
            written = set()
        written.update(step.writes.values())
        row_of[step.task] = len(rows) - 1
        rows[-1].steps.append(step)
        rows[-1].needs |= {row_of[each] for each in step.needs} - {len(rows) - 1}
    writer = {each: row_of[step.task] for step in schedule.steps for each in step.writes.values()}
    for step in schedule.steps:
        past = (each for key, each in step.reads.items() if key != each.resource.name)
        rows[row_of[step.task]].remembers |= {writer[each] for each in past if each in writer}
    return rows


def _lanes(rows: list[_Row]) -> dict[int, int]:
    """A lane for each row that others need, clear down to the last of them. Short is inside."""
    last = {need: index for index, row in enumerate(rows) for need in row.needs}
    lanes: dict[int, int] = {}
    for source in sorted(last, key=lambda each: (last[each] - each, each)):
        taken = {lanes[other] for other in lanes if other < last[source] and source < last[other]}
        lanes[source] = min(set(range(len(taken) + 1)) - taken)
    return {source: min(lane, 16) for source, lane in lanes.items()}


def _past_lanes(rows: list[_Row], lanes: dict[int, int]) -> dict[int, int]:
    """Likewise for each row whose last frame is read, outside the lanes that run beside it."""
    last = {need: index for index, row in enumerate(rows) for need in row.needs}
    taken = [(source, last[source], lane) for source, lane in lanes.items()]
    past: dict[int, int] = {}
    for source in sorted({each for row in rows for each in row.remembers}):
        ends = [source, *(index for index, row in enumerate(rows) if source in row.remembers)]
        beside = (lane for top, bottom, lane in taken if top <= max(ends) and min(ends) <= bottom)
        past[source] = min(max(beside, default=-1) + 1, 18)
        taken.append((min(ends), max(ends), past[source]))
    return past


def _arrow(x: float, lane: float, start: float, end: float) -> str:
    start, end = start + 3, end - 3
    turn = 5 if end > start else -5
    corners = f"H{lane + 5}q-5,0 -5,{turn}V{end - turn}q0,{turn} 5,{turn}"
    return (
        f'<path class="need" d="M{x},{start}{corners}H{x - 7}"/>'
        f'<path class="tip" d="M{x - 4},{end}l-5,-3v6z"/>'
    )


def _heading(schedule: Schedule) -> Iterator[str]:
    tasks = [step.task for step in schedule.steps]
    render = sum(isinstance(task, RenderTask) for task in tasks)
    facts = [count(render, "render pass"), count(len(tasks) - render, "compute pass")]
    facts.append(draws(schedule.steps))
    yield (
        f'<text x="18" y="33" font-size="15" font-weight="600">Frame<tspan class="dim" dx="12" '
        f'font-weight="400">{joined(facts)}</tspan></text>'
    )
    used = {_color(task) for task in tasks if not _regions(task)}
    used |= {REGION_COLORS[region.kind] for task in tasks for region in _regions(task)}
    colors = {"render": _RENDER, "compute": _COMPUTE, **REGION_COLORS}
    shown = [(name, color) for name, color in colors.items() if color in used]
    for index, (name, color) in enumerate(shown):
        x = _WIDTH - 8 - 82 * (len(shown) - index)
        yield f'<rect x="{x}" y="23" width="10" height="10" rx="3" fill="{color}"/>'
        yield f'<text class="dim" x="{x + 15}" y="32">{name}</text>'
    if schedule.remembered:
        x = _WIDTH - 8 - 82 * len(shown) - 128
        yield f'<g class="past"><path class="need" d="M{x},28h16"/></g>'
        yield f'<text class="dim" x="{x + 21}" y="32">previous frame</text>'


def _labels(row: _Row, x: float, frame: Frame, *, is_users: bool) -> Iterator[str]:
    tasks = [step.task for step in row.steps]
    facts = [count(len(tasks), "pass") if len(tasks) > 1 else "", draws(row.steps)]
    facts.append(count(sum(len(_regions(task)) for task in tasks), "task"))
    facts.append(work(row.steps[0]) if tasks[0].name in frame.added else "")
    summary, traffic = joined(facts), printable(flow(row.steps, frame.declared))
    short = traffic if len(traffic) <= _TEXT_LETTERS else "…" + traffic[1 - _TEXT_LETTERS :]
    room = max(44 - 6 * is_users - round(0.8 * len(summary)), 12)
    name = printable(tasks[0].name)
    if is_users:
        yield pill(x, row.top + 19)
    yield (
        f'<g><title>{escape(name)}</title><text x="{x + PILL_WIDTH * is_users}" '
        f'y="{row.top + 19}" font-weight="600">{escape(shortened(name, room))}'
        f'<tspan class="dim" dx="10" font-weight="400">{summary}</tspan></text></g>'
        f'<text class="dim" x="{x}" y="{row.top + 35}"><title>{escape(traffic)}</title>'
        f"{escape(short)}</text>"
    )


def _marks(row: _Row, left: float) -> tuple[list[str], float]:
    """A chip for each task or, for layers of an atlas, a miniature of each; and their height."""
    tasks = [step.task for step in row.steps]
    if _regions(tasks[0]):
        most, cell = _MAX_LAYERS, _miniature_size(tasks[0])
    elif len(tasks) <= 2:
        most, cell = 2, (176, 22)
    else:
        most, cell = _MAX_CHIPS, (22, 22) if len(tasks) <= 16 else (8, 8)
    gap = 2 if cell[1] < 10 else 5
    columns = max(int((_WIDTH - 26 - left) // (cell[0] + gap)), 1)
    marks: list[str] = []
    height = 0.0
    for index, task in enumerate(tasks[:most]):
        line, column = divmod(index, columns)
        x, y = left + column * (cell[0] + gap), row.top + 11 + line * (cell[1] + gap)
        height = y - row.top + cell[1] - 2
        tip = f"<title>{escape(_outputs(task))}</title>"
        box = f'x="{x:g}" y="{y:g}" width="{cell[0]:g}" height="{cell[1]:g}"'
        if _regions(task):
            marks += (f'<rect class="layer" {box}>{tip}</rect>', *_miniature(task, x, y, cell[0]))
        elif len(tasks) <= 2:
            marks.append(f'<rect {box} rx="6" fill="{_color(task)}" opacity=".28">{tip}</rect>')
            label = shape(writes_of(task)[0].resource, whole=False)
            place = f'x="{x + 88:g}" y="{y + 15:g}"'
            marks.append(f'<text {place} font-size="11" text-anchor="middle">{label}</text>')
        else:
            marks.append(f'<rect {box} rx="{cell[1] / 4:g}" fill="{_color(task)}">{tip}</rect>')
    if len(tasks) > most:
        height += 16
        more = f"and {len(tasks) - most:,} more"
        marks.append(f'<text class="dim" x="{left}" y="{row.top + height}">{more}</text>')
    return marks, height


def _target_size(task: Task) -> tuple[int, int]:
    resource = writes_of(task)[0].resource
    assert isinstance(resource, Target)
    return resource.size


def _miniature_size(task: Task) -> tuple[int, int]:
    width, height = _target_size(task)
    scale = min(_MINIATURE / height, 3 * _MINIATURE / width)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _miniature(task: Task, x: float, y: float, width: float) -> Iterator[str]:
    scale = width / _target_size(task)[0]
    yield f'<g transform="translate({x:g} {y:g}) scale({scale:g})">'
    for kind, color in REGION_COLORS.items():
        own = [each for each in _regions(task)[:_MAX_REGIONS] if each.kind == kind]
        boxes = "".join(
            f"M{u + w * 0.08:g},{v + h * 0.08:g}h{w * 0.84:g}v{h * 0.84:g}h{-w * 0.84:g}z"
            for _, u, v, w, h in own
        )
        yield f'<path fill="{color}" d="{boxes}"/>' if own else ""
    yield "</g>"


def _outputs(task: Task) -> str:
    written = (write.resource for write in writes_of(task))
    return printable("; ".join(f"{each.name}: {shape(each)}" for each in written))


def _regions(task: Task) -> tuple[Region, ...]:
    return task.regions if isinstance(task, RenderTask) else ()


def _color(task: Task) -> str:
    if not isinstance(task, RenderTask):
        return _COMPUTE
    return REGION_COLORS.get(task.name.rpartition("/")[2], _RENDER)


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
        listed.append(Listed(resource, is_users, joined(life)))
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
    name, is_texture = printable(resource.name), isinstance(resource, Target)
    yield f'<g class="resource"><path class="rule" d="M18,{top}H{width - 16}"/>'
    if listed.is_users:
        yield pill(18, y)
    yield (
        f'<text x="{18 + PILL_WIDTH * listed.is_users}" y="{y}" font-weight="600">'
        f"{escape(shortened(given_name(name), 20))}</text><title>{escape(name)}</title>"
        f'<text class="dim" x="230" y="{y}">{"texture" if is_texture else "buffer"}</text>'
        f'<text x="286" y="{y}" font-size="12">{shape(resource)}</text>'
        f'<text class="dim" x="596" y="{y}" text-anchor="end">{size(resource.nbytes)}</text>'
        f'<text class="dim" x="614" y="{y}">{listed.life}</text></g>'
    )


def users_passes(frame: Frame) -> set[str]:
    """Those that were added, unless by one of gpuexp's own techniques."""
    built_in = set(sys.modules["gpuexp"].__all__).difference(_PASS_KINDS)
    return {name for name, by in frame.added_by.items() if by.partition(" ")[0] not in built_in}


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
        elif not (own := task.procedural):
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
    if not task.procedural or isinstance(task.procedural.counts, Read):
        return ""
    vertices, instances = task.procedural.counts
    nouns = ("index", "indices") if task.procedural.indices else ("vertex", "vertices")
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
