"""Tells whether a cell has changed what techniques do, as by editing WGSL that `apply` reads."""

from collections.abc import Iterable

from .._gpu.device import device_limits
from .._runtime.backend import Request, build
from .._scene.scene import Scene
from ..graph._frame import Frame
from .painter import DrawRequest


def can_be_edited(techniques: Iterable[object]) -> bool:
    """Whether any is of the user's own class. gpuexp's own are frozen, and read no variables."""
    return any(type(each).__module__.partition(".")[0] != "gpuexp" for each in techniques)


class BuiltFrame:
    """The frame that some techniques built, with all that it was built from. It uses no GPU.

    Comparing frames finds an edit wherever it was made: in a variable, a class, a module or a file.
    """

    def __init__(self, scene: Scene, drawn: DrawRequest) -> None:
        structure, feeds = scene._read(drawn.time, drawn.size, drawn.pixel_ratio, motion=False)
        request = Request(structure, 0, {}, drawn.techniques, device_limits())
        self._built = build(request.with_feeds(feeds))

    def has_changed(self) -> bool:
        """Whether the same techniques now build another frame from the same scene."""
        old = self._built
        try:
            new = build(old.request, old)
        except Exception:  # the next draw shows it
            return True
        return new.plan is not old.plan or _settings(new.frame) != _settings(old.frame)


def _settings(frame: Frame) -> object:
    """Collect what can differ between two frames that share a plan."""
    values = {
        name: each.value for name, each in frame.parameters.items() if not callable(each.value)
    }
    return frame.sampling, frame.history, values
