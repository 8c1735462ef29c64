"""`explore`. It imports the widgets only when it is called."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .._capture.canvases import is_drawable
from .._engine.graph.frame import Technique
from .._engine.graph.texture import Texture, TextureView
from .._engine.scene.scene import Scene
from .._errors import ArgumentError, Error

if TYPE_CHECKING:
    from .live_panel import LivePanel
    from .viewport import Viewport

_NEEDED = ("ipywidgets", "jupyter_rfb", "simplejpeg")
# The packages of the extra, as gpuexp itself is on no index.
INSTALL = 'pip install "jupyter_rfb>=1.0.2,<1.1" anywidget "ipywidgets>=8.1.5" simplejpeg'


def explore(
    scene: Scene | Any,
    techniques: Sequence[Technique] | None = None,
    *,
    on: Sequence[Technique] | None = None,
    view: str | Texture | TextureView = "picture",
    mode: str = "single",
    size: tuple[int, int] | None = None,
    time: float = 0.0,
) -> "Viewport | LivePanel":
    """A live viewport with controls. End a notebook's cell with it to show it.

    The first picture is drawn at once, so a mistake raises here, also with no browser attached.

    Args:
        scene: What to draw. Its camera is left as it is. Your own canvas, pygfx renderer or
            fastplotlib figure instead gets a live panel of its passes and counters beside it, and
            takes no other argument.
        techniques: Those to offer, each with a switch and controls made from its fields. By
            default, the built-in ones that suit the scene.
        on: Those of `techniques` that start switched on: by default all that were given.
        view: "picture", a debug view such as "draw calls" or "overdraw", or any texture of the
            frame: its name, the `Texture`, or a `view(mip=, layer=)` of that.
        mode: "single", or "split" or "difference" to set the picture against the baseline's. A
            difference is always that of the pictures, whatever the view.
        size: Width and height on the page, in CSS pixels. By default it fills the cell.
        time: Where the animation starts, in seconds.

    Example:
        gx.explore(gx.scenes.city(), [gx.Batching()], view="draw calls", mode="split")
    """
    if missing := [name for name in _NEEDED if not find_spec(name)]:
        raise Error(
            f"gx.explore needs {', '.join(missing)}. Install the widgets extra, and then start "
            f"Jupyter again: {INSTALL}"
        )
    if is_drawable(scene):
        if (techniques, on, view, mode, size, time) != (None, None, "picture", "single", None, 0):
            raise ArgumentError("your own canvas draws itself, so explore takes no other argument")
        from .live_panel import LivePanel

        return LivePanel(scene)
    from .viewport import Viewport

    return Viewport(scene, techniques, on, view, mode, size, time)
