"""A wall of nested panels: the scene for measuring the cost of small offscreen passes."""

from ..._engine.cards.card import Card
from ..._engine.cards.style import Border, BoxShadow, Gradient
from ..._engine.scene.scene import Scene
from ..._errors import check_count, check_number
from .art import PERIOD, fit_grid, hue, page, spread, wave

MAX_COUNT = 5_000

_CELL, _PANEL = (124.0, 100.0), (112.0, 88.0)
_METRICS = ("CPU", "GPU", "Memory", "Disk", "Network", "Queue", "Cache")


def panels(count: int = 200, *, animated: float = 0.1) -> Scene:
    """Make a dashboard of panels with shadows, clips and blurs, for measuring small passes.

    The page is scaled to fit the view, so more panels are smaller.

    Args:
        count: The number of panels.
        animated: The share of them whose glow moves and changes colour in every frame.

    Example:
        gx.compare(gx.scenes.panels(50), {"baseline": [], "atlas": [gx.TaskAtlas()]})
    """
    count = check_count("count", count, 0, MAX_COUNT)
    moving = spread(count, check_number("animated", animated, 0, 1))
    grid = fit_grid(count, _CELL)
    unit = grid.scale
    tints = [0.48 + 0.3 * (x / 1280 + 0.55 * y / 720) for x, y in grid.corners]
    content = [
        _panel(index, x + 6 * unit, y + 4 * unit, unit, tints[index])
        for index, (x, y) in enumerate(grid.corners)
    ]
    glows = {index: content[index].children[0] for index in moving}

    def animate(time: float) -> None:
        for index, glow in glows.items():
            beat = wave(time, index)
            glow.x = (36 + 32 * beat) * unit
            glow.children[0].fill = hue(tints[index] + 0.06 + 0.14 * beat, 0.6, 1)

    backdrop = Gradient(("#343c63", "#161a2e"), angle=160)
    root = page("Fleet", f"{count:,} machines", backdrop, content)
    scene = Scene(root, animate=animate if moving else None)
    scene.name, scene.duration = "panels", PERIOD if moving else 0.0
    return scene


def _panel(index: int, x: float, y: float, unit: float, tint: float) -> Card:
    def card(*box: float, **style: object) -> Card:
        return Card(*(each * unit for each in box), **style)  # type: ignore[arg-type]

    load = 12 + (index * 61 + index * index * 7) % 87
    core = card(22, 18, 40, 40, fill=hue(tint + 0.09, 0.6, 1), radius=20 * unit)
    glow = card(50 + 12 * wave(0, index), -22, 64, 64, fill=hue(tint, 0.75, 0.9), radius=32 * unit)
    glow.blur, glow.children = 11 * unit, [core]
    name = _METRICS[index % len(_METRICS)]
    children = [
        glow,
        card(10, 6, 92, 18, text=name, font_size=13 * unit, text_color="#ffffffb8"),
        card(10, 21, 92, 32, text=f"{load}%", font_size=24 * unit, bold=True),
    ]
    accent = hue(tint + 0.03, 0.45, 1)
    if index % 3:
        children.append(card(10, 69, 92, 6, fill="#ffffff24", radius=3 * unit))
        children.append(card(10, 69, 0.92 * load, 6, fill=accent, radius=3 * unit))
    else:
        bars = [
            card(
                5 + 17 * bar,
                3 + (index * 5 + bar * bar * 7) % 15,
                14,
                26,
                fill=accent,
                radius=3 * unit,
            )
            for bar in range(5)
        ]
        chart = card(10, 56, 92, 24, fill="#00000060", radius=7 * unit, clip=True, opacity=0.8)
        chart.children = bars
        children.append(chart)
    return Card(
        x,
        y,
        _PANEL[0] * unit,
        _PANEL[1] * unit,
        fill=hue(0.4 + 0.4 * tint, 0.5, 0.19),
        radius=14 * unit,
        border=Border(unit, "#ffffff30"),
        shadow=BoxShadow(0, 3 * unit, 3 * unit, "#00000090"),
        clip=True,
        children=children,
    )
