"""`UniformDedup`: send only the uniforms that changed."""

from dataclasses import dataclass, replace

from ..._engine.graph.frame import Frame
from ..._engine.ir.uniforms import Upload
from ..._errors import check_choice


@dataclass(frozen=True)
class UniformDedup:
    """Sends a uniform only if the GPU does not already hold its value.

    Equal uniforms share one slot. The picture stays the same.

    Args:
        packed: Whether a frame's changes go in one write, from the first changed byte to the last.

    Example:
        gx.compare(gx.scenes.cards(), {"baseline": [], "dedup": [gx.UniformDedup()]})
    """

    packed: bool = False

    def __post_init__(self) -> None:
        check_choice("packed", self.packed, (False, True))

    def apply(self, frame: Frame) -> Frame:
        upload = Upload.PACKED if self.packed else Upload.CHANGED
        return replace(frame.claim("how uniforms are uploaded"), upload=upload)
