"""The fixed-function state of a draw. With a pass's formats, it keys the pipeline cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..._errors import ArgumentError, brief, check_choice
from ..shaderlib.program import Program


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


Equation = tuple[str, str, str]  # the source's factor, the target's, and the operation

_OVER, _KEPT = ("one", "one-minus-src-alpha", "add"), ("zero", "one", "add")
# For colour, and for alpha.
EQUATIONS: dict[Blend, tuple[Equation, Equation] | None] = {
    Blend.REPLACE: None,
    Blend.OVER: (_OVER, _OVER),
    Blend.ADD: (("one", "one", "add"), _OVER),
    Blend.SUBTRACT: (("one", "one", "reverse-subtract"), _KEPT),
    Blend.MULTIPLY: (("dst", "one-minus-src-alpha", "add"), _KEPT),
}
_TESTS = {
    Depth.IGNORE: ("always", False),
    Depth.TEST: ("greater", False),
    Depth.TEST_AND_WRITE: ("greater", True),
    Depth.WRITE_BIASED: ("greater", True),
    Depth.REDRAW: ("greater-equal", False),
}
COMPARISONS = (
    *("greater", "greater-equal", "equal", "not-equal"),
    *("less", "less-equal", "always", "never"),
)
_NAMED = {each.name.lower(): EQUATIONS[each] for each in Blend} | {
    name: (("one", "one", name),) * 2 for name in ("min", "max")
}
_OPERATIONS = ("add", "subtract", "reverse-subtract", "min", "max")
_FACTORS = (
    *("zero", "one", "src-alpha-saturated"),
    *(a + b for b in ("src", "src-alpha", "dst", "dst-alpha") for a in ("", "one-minus-")),
)


def equations_of(
    blend: object, are_pictures: Sequence[bool]
) -> tuple[tuple[Equation, Equation] | None, ...]:
    """A user's blending, for each target.

    A picture's alpha is its coverage. In any other texture, alpha is blended as the colours are.
    """
    targets = len(are_pictures)
    if isinstance(blend, list):
        if len(blend) != targets:
            raise ArgumentError(f"a list for blend needs an item for each of the {targets} targets")
        return tuple(equations_of(x, [y])[0] for x, y in zip(blend, are_pictures, strict=True))
    if blend is not None and not targets:
        raise ArgumentError("blend is for targets, and this pass has none")
    if not isinstance(blend, tuple):
        name = check_choice("blend, unless it is a tuple of factors,", blend, (None, *_NAMED))
        named = _NAMED.get(str(name))
        return tuple(named if x or not named else (named[0], named[0]) for x in are_pictures)
    if len(blend) not in (2, 3):
        raise ArgumentError(
            f"blend must be (source, target) or that and an operation; got {brief(blend)}"
        )
    source, target = (check_choice("each factor of blend", each, _FACTORS) for each in blend[:2])
    equation = source, target, check_choice("blend's operation", (*blend, "add")[2], _OPERATIONS)
    if equation[2] in ("min", "max") and equation[:2] != ("one", "one"):
        raise ArgumentError(f"{equation[2]} takes no factors; write blend={equation[2]!r}")
    return ((equation, equation),) * targets


class StencilFace(NamedTuple):
    """The stencil test and operations for triangles that face one way, by WebGPU's names."""

    compare: str = "always"
    pass_op: str = "keep"
    fail_op: str = "keep"
    depth_fail_op: str = "keep"


@dataclass(frozen=True)
class Stencil:
    front: StencilFace
    back: StencilFace
    read_mask: int = 255
    write_mask: int = 255

    @property
    def writes(self) -> bool:
        return bool(self.write_mask) and {*self.front[1:], *self.back[1:]} != {"keep"}


@dataclass(frozen=True)
class RasterState:
    program: Program
    blend: Blend = Blend.REPLACE
    depth: Depth = Depth.IGNORE
    cull: Cull = Cull.NONE
    clockwise: bool = False
    topology: str = "triangle-list"
    depth_bias: int = 0  # in the least steps of depth, toward the camera
    slope_bias: float = 0.0  # likewise, in the change of depth from one pixel to the next
    # A user's choices, in place of what `blend` and `depth` stand for.
    own_equations: tuple[tuple[Equation, Equation] | None, ...] | None = None
    own_test: tuple[str, bool] | None = None
    alpha_to_coverage: bool = False  # has an effect only on multisampled targets
    stencil: Stencil | None = None

    @property
    def depth_test(self) -> tuple[str, bool]:
        """The comparison, and whether depth is written."""
        return self.own_test or _TESTS[self.depth]

    @property
    def biases(self) -> tuple[int, float]:
        """WebGPU's constant bias of depth, and its scale of the slope."""
        return (-64, -3) if self.depth is Depth.WRITE_BIASED else (self.depth_bias, self.slope_bias)

    @property
    def only_adds(self) -> bool:
        return self.blend is Blend.ADD and not self.depth_test[1]

    @property
    def is_order_dependent(self) -> bool:
        comparison, writes = self.depth_test
        if self.stencil and self.stencil.writes:
            return True
        if self.blend is not Blend.REPLACE or any(self.own_equations or ()):
            return not self.only_adds
        one_wins = writes and comparison.startswith(("greater", "less"))
        return not (one_wins or (self.own_test and comparison in ("equal", "greater-equal")))
