"""`Bundles`: record the draws once, and replay them."""

from dataclasses import dataclass, replace

from ..._engine.graph.frame import Frame


@dataclass(frozen=True)
class Bundles:
    """Replays each pass's draws from a render bundle, which takes away Python's cost per call.

    A recording cannot skip a draw, so nothing is culled. A pass that is sorted by depth is
    recorded again when its order changes.

    Example:
        gx.compare(gx.scenes.city(), {"baseline": [], "bundled": [gx.Bundles()]})
    """

    def apply(self, frame: Frame) -> Frame:
        return replace(frame, recorded=True)
