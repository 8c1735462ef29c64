"""Follows where many pygfx objects are. It is many times quicker than composing their matrices."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

_stamp_of, _own_of, _parent_of = map(attrgetter, ("last_modified", "own", "parent"))


class Origins:
    def __init__(self, nodes: Sequence[Any]) -> None:
        self._worlds = [node.world for node in nodes]
        self._stamps = [-1] * len(nodes)
        self.positions = np.zeros((len(nodes), 3))

    def forget(self, index: int) -> None:
        """Have the next poll take that object as moved."""
        self._stamps[index] = -1

    def poll(self) -> NDArray[np.bool_] | None:
        """Which objects have moved since the last call, if any has."""
        stamps = list(map(_stamp_of, self._worlds))
        if stamps == self._stamps:
            return None
        moved: NDArray[np.bool_] = np.not_equal(stamps, self._stamps)
        worlds = list(compress(self._worlds, moved.tolist()))
        local = np.concatenate(
            [
                each.position if each.state_basis == "components" else each.matrix[:3, 3]
                for each in map(_own_of, worlds)
            ]
        ).reshape(-1, 3)
        numbers: dict[Any, int] = {}
        parents = [numbers.setdefault(each, len(numbers)) for each in map(_parent_of, worlds)]
        with np.errstate(all="ignore"):
            rows = np.array([(each.matrix if each else np.eye(4))[:3] for each in numbers])[parents]
            self.positions[moved] = np.einsum("nij,nj->ni", rows[..., :3], local) + rows[..., 3]
        self._stamps = stamps
        return moved
