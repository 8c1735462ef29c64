"""Tells whether a cell has edited the scene, or what techniques do, such as their WGSL."""

from collections.abc import Iterable

from .._engine.gpu.device import device_limits
from .._engine.graph.frame import Frame
from .._engine.ir.dynamic_buffers import LIGHTS, MAIN_VIEW, POSE
from .._engine.runtime.backend import Request, build
from .._engine.scene.scene import Scene
from .._measure.digest import array_digest
from .painter import DrawRequest


def can_be_edited(techniques: Iterable[object]) -> bool:
    """Whether any is of the user's own class. gpuexp's own are frozen, and read no variables."""
    return any(type(each).__module__.partition(".")[0] != "gpuexp" for each in techniques)


def scene_state(scene: Scene, drawn: DrawRequest) -> object:
    """Return a value that is equal for as long as the same objects, lights and camera are drawn."""
    structure, feeds = scene._read(drawn.time, drawn.size, drawn.pixel_ratio, motion=False)
    moving = [
        array_digest(feeds[name].array) for name in (POSE, LIGHTS, MAIN_VIEW) if name in feeds
    ]
    return structure.world, moving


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
