"""`UniformDedup`: send only the uniforms that changed."""

from dataclasses import dataclass, replace

from ..._engine.graph.frame import Frame
from ..._engine.ir.uniforms import Upload
from ..._errors import check_choice


@dataclass(frozen=True)
class UniformDedup:
    """Compares each uniform with a shadow copy of the GPU's, and sends it only if it differs.

    Equal uniforms share one slot. `packed` sends all of a frame's changes in one write.
    """

    packed: bool = False

    def __post_init__(self) -> None:
        check_choice("packed", self.packed, (False, True))

    def apply(self, frame: Frame) -> Frame:
        upload = Upload.PACKED if self.packed else Upload.CHANGED
        return replace(frame.claim("how uniforms are uploaded"), upload=upload)
