"""`Arm`: one side of a comparison, where a list of techniques does not say enough."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._capture.canvases import is_drawable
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
        techniques: The techniques to apply, in order.
        scene: Drawn in place of the comparison's scene, at the same animation times. Where
            `Arrays` are compared, other `Arrays`.
        size: Width and height in physical pixels, in place of the comparison's.
        draw: `draw(time)` draws one frame in place of gpuexp's renderer. Its wgpu calls are timed,
            counted and waited for; on any other API it must return when the GPU is done. A canvas,
            a pygfx renderer or a fastplotlib figure can stand for it. With it, `scene` and `size`
            only record what it draws.
        image: `image()` gives the picture of the last `draw`: uint8, height x width x 3 or 4, sRGB.
            A canvas, renderer or figure can stand for it too. By default the picture is that of
            the canvas on which `draw` drew, if there is one.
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
    draw: Any = None
    image: Any = None
    outputs: Callable[[], Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "techniques", check_techniques(self.techniques))
        if self.size is not None:
            object.__setattr__(self, "size", check_size(self.size))
        if self.scene is not None:
            check_scene(self.scene)
        for name, of in (("draw", "time"), ("image", "nothing"), ("outputs", "nothing")):
            kind = f"a function of {of}"
            if (function := getattr(self, name)) is None or callable(function):
                continue
            if name == "outputs" or not is_drawable(function):
                kind += ", a canvas, a pygfx renderer or a fastplotlib figure" * (name != "outputs")
                raise ArgumentError(f"{name} must be {kind}; got {type(function).__name__}")
        if self.draw is not None and self.techniques:
            raise ArgumentError("give techniques or draw, not both: techniques cannot change draw")
        if self.draw is None and self.image is not None:
            raise ArgumentError("image gives the picture of your own draw, so give draw too")
        if self.draw is None and self.outputs is not None:
            raise ArgumentError("outputs gives the arrays of your own draw, so give draw too")


Arms = Mapping[str, Sequence[Technique] | Arm | Any]  # Or a canvas, a renderer or a figure.


def check_arms(arms: object) -> dict[str, Arm]:
    example = '{"baseline": [], "batched": [gx.Batching()]}'
    if not isinstance(arms, Mapping) or not arms:
        raise ArgumentError(f"arms must map names to lists of techniques, as in {example}")
    for name in arms:
        if not isinstance(name, str) or not name.strip():
            raise ArgumentError(f"an arm's name must be a string that is not blank; got {name!r}")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise ArgumentError(f"an arm's name must be one line of text; got {name!r}")
    return {str(name): as_arm(each, f"arm {name!r}") for name, each in arms.items()}


def as_arm(given: object, what: str) -> Arm:
    """Return an arm for an arm, a list of techniques, or a canvas, renderer or figure."""
    if isinstance(given, Arm):
        return given
    return Arm(draw=given) if is_drawable(given) else Arm(check_techniques(given, what))


def check_scene(scene: object) -> None:
    if not isinstance(scene, Scene | Arrays):
        raise ArgumentError(f"scene must be a gx.Scene or gx.Arrays; got {type(scene).__name__}")
