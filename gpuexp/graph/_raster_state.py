"""The fixed-function state of a draw. With a pass's formats, it keys the pipeline cache."""

from dataclasses import dataclass
from enum import Enum, auto

from .._shaders.program import Program


class Blend(Enum):
    """How a premultiplied colour meets the target."""

    REPLACE = auto()
    OVER = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()


class Depth(Enum):
    """Depth is reversed, for precision: 1 is near, and the cleared value 0 is far."""

    IGNORE = auto()
    TEST = auto()
    TEST_AND_WRITE = auto()
    WRITE_BIASED = auto()  # a shadow caster's lit side, pushed back so as not to shade itself
    REDRAW = auto()  # passes where the same surface has been drawn before


class Cull(Enum):
    NONE = "none"
    BACK = "back"
    FRONT = "front"


@dataclass(frozen=True)
class RasterState:
    program: Program
    blend: Blend = Blend.REPLACE
    depth: Depth = Depth.IGNORE
    cull: Cull = Cull.NONE
    clockwise: bool = False

    @property
    def is_order_dependent(self) -> bool:
        writes_depth = self.depth in (Depth.TEST_AND_WRITE, Depth.WRITE_BIASED)
        return self.blend is not Blend.ADD and not (self.blend is Blend.REPLACE and writes_depth)
