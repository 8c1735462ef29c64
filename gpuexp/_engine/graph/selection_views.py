"""What a selection is told about each view that a pass draws meshes for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..ir.formats import Format
from ..ir.raster_state import Blend, RasterState
from ..ir.resources import Read, Size, Target, Write
from ..ir.tasks import RenderTask, Task, writes_of
from .texture import Texture, TextureView

_NEARER = ("greater", "greater-equal")


@dataclass(frozen=True)
class View:
    """One camera of one pass: the picture's, a shadow map's, or that of a probe's face.

    `depth` is what the pass tests against, if a mesh that lies behind it can change nothing.
    """

    name: str  # the pass's; with "/" and a number after it, if the pass has several views
    pass_name: str
    size: Size
    objects: int  # in the whole scene, which is one more than the last `candidate.object`
    depth: TextureView | None


def view_of(task: RenderTask, name: str, earlier: Sequence[Task], objects: int) -> View:
    written = {each.resource.name: each.resource for one in earlier for each in writes_of(one)}
    use = task.attachments[-1]
    target = written.get(use.name) if isinstance(use, Read) else use.resource
    if not isinstance(target, Target):  # It tests against a depth that nothing has drawn.
        first = task.attachments[0]
        target = first.resource if isinstance(first, Write) else None
        return View(
            name, task.name, target.size if isinstance(target, Target) else (1, 1), objects, None
        )
    is_given = target.name in written and (isinstance(use, Read) or use.loads)
    depth = None
    # The few objects that are drawn over a cache would not pay for a look at its depth.
    is_worth_it = target.format is Format.DEPTH and not task.chosen
    if is_worth_it and _depth_decides(task) and (is_given or fills_depth(task)):
        depth = Texture._describing(target).view(mip=use.mip or 0, layer=use.layer)
    return View(name, task.name, target.extent(use.mip or 0)[:2], objects, depth)


def fills_depth(task: RenderTask) -> bool:
    """Whether the nearest surface wins, so that the pass can be drawn in two rounds."""

    def is_opaque(state: RasterState) -> bool:
        replaces = state.blend is Blend.REPLACE and not any(state.own_equations or ())
        return replaces and state.depth_test[1] and state.depth_test[0] in _NEARER

    return not task.back_to_front and all(is_opaque(each.pipeline) for each in task.draws.states)


def _depth_decides(task: RenderTask) -> bool:
    """A fragment function that writes to a buffer may run for hidden surfaces too."""
    tests = {each.pipeline.depth_test[0] for each in task.draws.states}
    stores = any(isinstance(each, Write) for each in task.bindings.values())
    return tests <= {*_NEARER, "equal"} and not stores
