"""A frame as an SVG diagram of its tasks by pass."""

from html import escape

from .schedule import Schedule

REGION_COLORS = {"group": "#3d8bfd", "clip": "#f59f00", "blur": "#d6409f"}


def frame_diagram(schedule: Schedule) -> str:
    rows = "".join(
        f'<text x="4" y="{18 * (row + 1)}">{escape(step.task.name)}</text>'
        for row, step in enumerate(schedule.steps)
    )
    height = 18 * len(schedule.steps) + 8
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="{height}">{rows}</svg>'
