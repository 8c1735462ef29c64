"""Each kind of chart by its name."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..._errors import ArgumentError
from ..tables import Tables
from . import arms, curves, diagnosis, images, passes, style, tradeoff

_CHARTS: dict[str, Callable[..., Axes]] = {
    "speedup": arms.speedup,
    "animation": curves.animation,
    "waterfall": passes.waterfall,
    "passes": passes.stacked,
    "distribution": arms.distribution,
    "timeline": passes.timeline,
    "counters": arms.counters,
    "scaling": curves.scaling,
    "tradeoff": tradeoff.tradeoff,
    "images": images.images,
    "flicker": images.flicker,
    "bandwidth": arms.bandwidth,
    "front": tradeoff.front,
    "adapters": arms.adapters,
    "diagnosis": diagnosis.diagnosis,
}


def draw(kind: str, view: Tables, **options: Any) -> Figure:
    if "ax" in options and not isinstance(options["ax"], Axes):
        raise ArgumentError(f"ax must be one matplotlib Axes; got {type(options['ax']).__name__}")
    chart = _CHARTS[kind]
    if kind == "speedup" and (view.parameters or "x" in options):
        chart = curves.speedups
    with style.house_style(style.fonts_for(view)):
        figure = chart(view, **options).figure.figure  # Past any subfigure.
    assert isinstance(figure, Figure)
    return figure
