"""`ShadowCache`: shadow maps that last from frame to frame."""

from dataclasses import dataclass

from ...graph import Frame


@dataclass(frozen=True)
class ShadowCache:
    """Keeps each shadow map, and the still casters' part of it. The picture is the same.

    A map in which nothing has moved is left alone. In the others, the still casters are copied back
    where the moving ones were, and those are drawn again. It doubles the maps' memory.
    """

    def apply(self, frame: Frame) -> Frame:
        if "shadows" not in frame.pass_names:
            return frame.note("ShadowCache does not apply: no light casts shadows.")
        return frame.with_depth_cache("shadows")
