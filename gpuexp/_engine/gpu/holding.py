"""Makes a frame leave some of its state as it found it."""

import math
from collections.abc import Set
from dataclasses import replace

from ..ir.memory import Allocation
from ..ir.plan import Reset
from ..ir.resources import InitialContents
from .binder import Binder
from .memory import Copy


def holding_copies(binder: Binder, names: Set[str], side: int) -> tuple[list[Copy], list[Copy]]:
    """List the copies that go before and after a frame on that side, to hold those resources."""

    def copy(to: Allocation, source: Allocation) -> Copy:
        return Copy(
            Reset(to, InitialContents(reset=math.inf)), binder.memory(to), binder.memory(source)
        )

    before, after = [], []
    state = [each for each in binder.pooled if each.keep or each.remembered]
    for live in state:
        if live.resource.name not in names or live.side or live.number < 0:
            continue
        if live.keep:
            backup = replace(live, number=-1, data=())
            before.append(copy(backup, live))
            after.append(copy(live, backup))
        else:  # What this frame wrote is the next one's previous.
            written = side ^ binder.side
            after.append(copy(replace(live, side=written), replace(live, side=1 - written)))
    return before, after
