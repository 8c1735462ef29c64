"""A frame as an SVG diagram: its tasks by pass, from first to last, and what needs what."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

from .._engine.graph.frame import Frame
from .._engine.ir.resources import Target
from .._engine.ir.schedule import Schedule, Step
from .._engine.ir.tasks import REGION_COLORS, Region, RenderTask, Task, writes_of
from . import diagram_words as words
from .diagram_resources import PILL_WIDTH, listed_resources, pill, resource_table
from .diagram_words import count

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


@dataclass(eq=False)
class _Row:
    """Consecutive tasks of one name, none of which reads another."""

    steps: list[Step] = field(default_factory=list)
    needs: set[int] = field(default_factory=set)
    remembers: set[int] = field(default_factory=set)  # the rows whose last frame it reads
    top: float = 0


def frame_diagram(frame: Frame) -> str:
    schedule, users = frame._schedule(), words.users_passes(frame)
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
    facts.append(words.draws(schedule.steps))
    yield (
        f'<text x="18" y="33" font-size="15" font-weight="600">Frame<tspan class="dim" dx="12" '
        f'font-weight="400">{words.joined(facts)}</tspan></text>'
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
    facts = [count(len(tasks), "pass") if len(tasks) > 1 else "", words.draws(row.steps)]
    facts.append(count(sum(len(_regions(task)) for task in tasks), "task"))
    facts.append(words.work(row.steps[0]) if tasks[0].name in frame.added else "")
    summary, flow = words.joined(facts), words.printable(words.flow(row.steps, frame.declared))
    short = flow if len(flow) <= _TEXT_LETTERS else "…" + flow[1 - _TEXT_LETTERS :]
    room = max(44 - 6 * is_users - round(0.8 * len(summary)), 12)
    name = words.printable(tasks[0].name)
    if is_users:
        yield pill(x, row.top + 19)
    yield (
        f'<g><title>{escape(name)}</title><text x="{x + PILL_WIDTH * is_users}" '
        f'y="{row.top + 19}" font-weight="600">{escape(words.shortened(name, room))}'
        f'<tspan class="dim" dx="10" font-weight="400">{summary}</tspan></text></g>'
        f'<text class="dim" x="{x}" y="{row.top + 35}"><title>{escape(flow)}</title>'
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
            label = words.shape(writes_of(task)[0].resource, whole=False)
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
    return words.printable("; ".join(f"{each.name}: {words.shape(each)}" for each in written))


def _regions(task: Task) -> tuple[Region, ...]:
    return task.regions if isinstance(task, RenderTask) else ()


def _color(task: Task) -> str:
    if not isinstance(task, RenderTask):
        return _COMPUTE
    return REGION_COLORS.get(task.name.rpartition("/")[2], _RENDER)
