"""The chart of a diagnosis: its shares and top costs on one scale, and the gains of its fixes."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from ..._data.diagnosis import RECOMMENDED, Measured
from ..tables import Tables
from ..text import diagnosis as text
from ..text.numbers import TIMES, factor, number
from . import style

_KEY = "Lines are 95% intervals. An object, material or light costs what a frame saves without it."
_PALE = "#8fbfdc"

Bar = tuple[str, Measured, str]  # Its name, its length and its colour.


def diagnosis(view: Tables) -> Axes:
    found = view.runs[0].diagnosis
    assert found
    blue = style.PALETTE[0]
    shares = [(x, ms, blue if x == found.bound else _PALE) for x, ms in found.shares.items()]
    costs = [
        (f"pass {x.name}" if x.kind == "pass" else x.name, x.ms, _PALE)
        for x in text.top_costs(found)
    ]
    gains = [
        (fix.name + label, gain, _PALE if fix.outcome == "recommended" else style.GREY)
        for fix in text.top_fixes(found)
        if (gain := fix.alone or fix.added)
        for label in ["" if fix.alone else ", added"]
    ]
    if found.recommended:
        row = view.whole.set_index("arm").loc[RECOMMENDED]
        gains.insert(0, ("recommended", Measured(*row[["speedup", "low", "high"]]), blue))
    titles = "Where the time goes", "What costs most", "Speed-up of fixes"
    groups: list[Sequence[Bar]] = [shares, costs, gains]
    panels = {title: bars for title, bars in zip(titles, groups, strict=True) if bars}
    rows = [len(bars) for bars in panels.values()]
    named, is_sure = text.bound_by(found)
    bound = ", closely followed by ".join(text.NAMES[each] for each in named)
    title = f"{'Bound' if is_sure else 'Seems to be bound'} by {bound}"
    key = _KEY + " Grey fixes are not recommended." * any(x[2] == style.GREY for x in gains)
    figure = style.framed_figure(view, title, key, 0.25 * sum(rows) + 0.65 * len(rows))
    axes = figure.subplots(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    longest = max(ms.high or ms.value for _, ms, _ in (*shares, *costs))
    for ax, (heading, bars) in zip(axes, panels.items(), strict=True):
        _draw(style.dress(ax), heading, bars, is_time=bars is not gains)
        if bars is gains:
            ax.axvline(1, color=style.INK, linewidth=0.8)
        else:
            ax.set_xlim(0, 1.03 * longest)
    first: Axes = axes[0]
    return first


def _time(ms: float) -> str:
    """No finer than a microsecond."""
    return number(ms) if ms >= 0.1 else f"{ms:.3f}"


def _draw(ax: Axes, heading: str, bars: Sequence[Bar], *, is_time: bool) -> None:
    for at, (_, figure, color) in enumerate(bars):
        ax.barh(at, figure.value, 0.68, color=color)
        if figure.low is not None and figure.high is not None:
            ax.plot([figure.low, figure.high], [at, at], color=style.INK, linewidth=1.2)
        said = f"{_time(figure.value)} ms" if is_time else factor(figure.value) + TIMES
        style.beside(ax, at, said, size=10)
    names = [name if len(name) <= 44 else f"{name[:21]}…{name[-22:]}" for name, _, _ in bars]
    ax.set_yticks(range(len(bars)), names, parse_math=False)
    ax.tick_params(axis="y", labelcolor=style.INK)
    ax.set_title(heading, loc="left", weight="bold")
    ax.set_ylim(len(bars) - 0.5, -0.5)
    ax.grid(False, axis="y")
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:g}{' ms' if is_time else TIMES}")
