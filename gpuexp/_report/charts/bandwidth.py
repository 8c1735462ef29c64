"""Each arm's GB/s, beside the adapter's copy rate."""

from matplotlib.axes import Axes

from ..tables import Tables
from ..text import kernel_wording, wording
from ..text.numbers import percent
from . import style


def bandwidth(view: Tables, ax: Axes | None = None) -> Axes:
    key = (
        "Each array counts once if read and once if written. "
        "The dark line is the rate of a copy of about as many bytes."
    )
    ax = style.panel(view, "Effective bandwidth", key, style.rows_height(view, 0.52), ax)
    for row in view.records:
        if not row.gb_per_s > 0:
            style.beside(ax, row.Index, "not timed", weight="bold")
            continue
        ax.barh(row.Index, row.gb_per_s, 0.56, color=style.arm_look(view, row.arm)["color"])
        style.beside(ax, row.Index - 0.17, f"{wording.number(row.gb_per_s)} GB/s", weight="bold")
        details = []
        if row.copy_gb_per_s > 0:
            ax.vlines(row.copy_gb_per_s, row.Index - 0.5, row.Index + 0.5, style.INK, lw=1.6)
            details.append(f"{percent(row.gb_per_s / row.copy_gb_per_s)} of a copy")
        if row.max_error > 0:
            details.append(f"off by {kernel_wording.error(row.max_error)}")
        style.beside(ax, row.Index + 0.21, " · ".join(details), size=9, color=style.MUTED)
    style.scale(ax, "x", [])
    highest = view.rows[["gb_per_s", "copy_gb_per_s"]].fillna(0).to_numpy().max()
    ax.set(xlim=(0, highest * 1.04 or 1), xlabel="GB/s (right is faster)")
    style.name_rows(ax, view)
    return ax
