"""A television's grid of posters: the scene for measuring the cost of uniforms."""

from ..._engine.cards.card import Card
from ..._engine.cards.style import Border, Gradient, check_fill
from ..._engine.scene.scene import Scene
from ..._errors import check_count, check_number
from .art import PERIOD, fit_grid, hue, page, poster_art, spread, wave

MAX_COUNT = 50_000

_CELL, _POSTER = (120.0, 124.0), (106.0, 90.0)
_POSTERS = 24
_FIRST_WORDS = "Amber Silent Last Wild Paper Neon Far Hollow Iron Blue Lost".split()  # noqa: SIM905
_LAST_WORDS = "Coast Orbit Valley Light Tide Road Hours Peak Skies".split()  # noqa: SIM905


def cards(count: int = 50, *, animated: float = 0.02) -> Scene:
    """Make a television's page of posters, for measuring uploads.

    The page is scaled to fit the view, so more cards are smaller.

    Args:
        count: The number of posters.
        animated: The share of them whose size, alpha and border change in every frame.

    Example:
        gx.compare(gx.scenes.cards(200), {"baseline": [], "dedup": [gx.UniformDedup()]})
    """
    count = check_count("count", count, 0, MAX_COUNT)
    focused = spread(count, check_number("animated", animated, 0, 1))
    grid = fit_grid(count, _CELL)
    unit = grid.scale
    width, height = _POSTER[0] * unit, _POSTER[1] * unit
    border = Border(1.25 * unit, "#ffffff38")
    art = [check_fill("fill", poster_art(number)) for number in range(min(count, _POSTERS))]

    posters, content = [], []
    for index, (x, y) in enumerate(grid.corners):
        x, y = x + 7 * unit, y + 4 * unit
        picture = art[(index + index // _POSTERS * 7) % _POSTERS]
        posters.append(Card(x, y, width, height, fill=picture, radius=9 * unit, border=border))
        content.append(posters[-1])
        if index % 4 == 1:
            watched = (width - 16 * unit) * (0.25 + index * 0.37 % 0.75)
            content.append(
                Card(x + 8 * unit, y + height - 11 * unit, watched, 3 * unit, fill="#fff")
            )
        title = f"{_FIRST_WORDS[index % len(_FIRST_WORDS)]} {_LAST_WORDS[index % len(_LAST_WORDS)]}"
        label = Card(x + unit, y + height + 5 * unit, width, 18 * unit, text=title)
        label.font_size, label.text_color = 12.5 * unit, "#d5d9e6"
        content.append(label)
    homes = {index: (posters[index].x, posters[index].y) for index in focused}

    def animate(time: float) -> None:
        for index, (x, y) in homes.items():
            poster, beat = posters[index], wave(time, index)
            margin = (1 + 3 * beat) * unit
            poster.x, poster.y = x - margin, y - margin
            poster.width, poster.height = width + 2 * margin, height + 2 * margin
            poster.opacity = 0.8 + 0.2 * beat
            poster.border = Border((2 + beat) * unit, hue(0.12, 0.75 * beat, 1))

    backdrop = Gradient(("#1d2445", "#090b16"), angle=165)
    root = page("Browse", f"{count:,} titles", backdrop, content)
    scene = Scene(root, animate=animate if focused else None)
    scene.name, scene.duration = "cards", PERIOD if focused else 0.0
    return scene
