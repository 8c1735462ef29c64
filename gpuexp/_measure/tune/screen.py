"""A candidate's image errors, as `compare` finds them, against pictures that are drawn once."""

import math
from collections.abc import Callable

import pandas as pd

from ..._data.run import picture_columns
from ..._data.tuning import GROWING
from ..._engine.ir.resources import Size
from ..image_error.errors import FrameErrors
from ..image_error.meter import Meter
from ..image_error.players import Player, RecordedPlayer
from ..progress import Steps
from ..targets.base import Target

_STANDARD, _CANDIDATE = "baseline", "candidate"


class Screen:
    """`build` makes the target of the reference, or else the baseline's, whose `size` it is."""

    def __init__(self, build: Callable[[], Target], size: Size) -> None:
        self._meter = Meter(size)
        self._standard = RecordedPlayer(_STANDARD, build, self._meter)

    def steps(
        self, candidate: Target, times: list[float], max_error: float = math.inf
    ) -> Steps[dict[str, float]]:
        """Gives nothing for a candidate that has no picture. It stops once over `max_error`."""
        players = {_STANDARD: self._standard, _CANDIDATE: Player(_CANDIDATE, candidate)}
        if not candidate.picture_size(times[0]):
            return {}
        self._standard.rewind()
        errors = FrameErrors(players, _STANDARD, self._meter)
        rows = errors.rows[_CANDIDATE]
        for share, _ in errors.steps(times):
            if rows and rows[-1]["max_error"] > max_error:
                break
            yield share, "checking the picture"
        table, standard = pd.DataFrame(rows), pd.DataFrame(errors.rows[_STANDARD][: len(rows)])
        table["non_finite"] = (table["non_finite"] - standard["non_finite"]).clip(lower=0)
        found = picture_columns(table)
        figures = {name: found[name] for name in ("flip", "flicker", "max_error", "non_finite")}
        if errors.settling and _CANDIDATE in errors.settling.growing:
            figures[GROWING] = errors.settling.frames
        return {name: each for name, each in figures.items() if not math.isnan(each)}
