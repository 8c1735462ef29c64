"""`Arm`: one side of a comparison, where a list of techniques does not say enough."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._engine.graph.frame import Technique
from .._engine.ir.resources import Size
from .._engine.renderer import check_size, check_techniques
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from .._errors import ArgumentError


@dataclass(frozen=True)
class Arm:
    """An arm with a scene or a size of its own, or one that your own code draws.

    It stands wherever `compare`, `sweep` or `tune` takes a list of techniques.

    Args:
        techniques: As in a plain arm.
        scene: Drawn in place of the comparison's scene, at the same animation times. Where
            `Arrays` are compared, other `Arrays`.
        size: Width and height in physical pixels, in place of the comparison's.
        draw: `draw(time)` draws one frame in place of gpuexp's renderer, and returns when the GPU
            is done. With it, `scene` and `size` only record what it draws.
        image: `image()` gives the picture of the last `draw`: uint8, height x width x 3 or 4, sRGB.
        outputs: Where `Arrays` are compared, `outputs()` gives those that the last `draw` wrote, as
            a dict of NumPy arrays.

    Example:
        gx.compare(gx.scenes.city(), {"full": [], "half": gx.Arm(size=(640, 360))})
        gx.compare(None, {"before": gx.Arm(draw=old), "after": gx.Arm(draw=new)})
    """

    techniques: Iterable[Technique] = ()
    _: KW_ONLY
    scene: Scene | Arrays | None = None
    size: Size | None = None
    draw: Callable[[float], object] | None = None
    image: Callable[[], Any] | None = None
    outputs: Callable[[], Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "techniques", check_techniques(self.techniques))
        if self.size is not None:
            object.__setattr__(self, "size", check_size(self.size))
        if self.scene is not None:
            check_scene(self.scene)
        for name, of in (("draw", "time"), ("image", "nothing"), ("outputs", "nothing")):
            kind = f"a function of {of}"
            if (function := getattr(self, name)) is not None and not callable(function):
                raise ArgumentError(f"{name} must be {kind}; got {type(function).__name__}")
        if self.draw is not None and self.techniques:
            raise ArgumentError("give techniques or draw, not both: techniques cannot change draw")
        if self.draw is None and self.image is not None:
            raise ArgumentError("image gives the picture of your own draw, so give draw too")
        if self.draw is None and self.outputs is not None:
            raise ArgumentError("outputs gives the arrays of your own draw, so give draw too")


Arms = Mapping[str, Sequence[Technique] | Arm]


def check_arms(arms: object) -> dict[str, Arm]:
    example = '{"baseline": [], "batched": [gx.Batching()]}'
    if not isinstance(arms, Mapping) or not arms:
        raise ArgumentError(f"arms must map names to lists of techniques, as in {example}")
    for name in arms:
        if not isinstance(name, str) or not name.strip():
            raise ArgumentError(f"an arm's name must be a string that is not blank; got {name!r}")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise ArgumentError(f"an arm's name must be one line of text; got {name!r}")
    return {
        str(name): each if isinstance(each, Arm) else Arm(check_techniques(each, f"arm {name!r}"))
        for name, each in arms.items()
    }


def check_scene(scene: object) -> None:
    if not isinstance(scene, Scene | Arrays):
        raise ArgumentError(f"scene must be a gx.Scene or gx.Arrays; got {type(scene).__name__}")
