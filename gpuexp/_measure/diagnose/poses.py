"""Notes how a scene's nodes stand, to put them back after its animation has run."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def pose_restorer(nodes: Iterable[Any]) -> Callable[[], None]:
    """Return a function that gives pygfx nodes their present transforms and morph weights again."""
    saved = []
    for node in nodes:
        is_matrix = node.local.state_basis == "matrix"
        names = ["matrix"] if is_matrix else ["position", "rotation", "scale"]
        parts = [(node.local, name) for name in names]
        if len(getattr(node, "morph_target_influences", ())):
            parts.append((node, "morph_target_influences"))
        saved += [(owner, name, np.array(getattr(owner, name))) for owner, name in parts]

    def restore() -> None:
        for owner, name, value in saved:
            if getattr(owner, name).tobytes() != value.tobytes():
                setattr(owner, name, value)

    return restore
