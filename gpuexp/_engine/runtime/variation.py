"""Whether two draws of an unchanged scene can do different work."""

import math

from ..graph.frame import Frame
from ..ir.dynamic_buffers import CLOCK, FRAME
from ..ir.tasks import Task, programs_of, reads_of, writes_of
from ..ir.uniforms import Block


def varies_by_itself(frame: Frame) -> bool:
    """Whether something carries over from the last draw, or a pass knows the frame or the time."""
    caches = {each.group for each in frame.callbacks if each.follows_scene}
    if frame.history or frame.held or any(each.group not in caches for each in frame.callbacks):
        return True
    outlasting = {name for name, each in frame.declared.items() if each.start.reset < math.inf}
    return any(callable(each.value) for each in frame.parameters.values()) or any(
        _knows_the_time(task)
        or any(use.previous for use in reads_of(task))
        # Any condition is a cache's by now, and its pass runs only when the scene has changed.
        or any(use.resource.name in outlasting and not task.only_when for use in writes_of(task))
        for task in frame.tasks
    )


def _knows_the_time(task: Task) -> bool:
    """The built-in passes that read the clock do the same work at every time."""
    feeds = {use.source for use in task.uses() if isinstance(use, Block)}
    return bool(feeds & {FRAME, CLOCK}) and any(each.snippets for each in programs_of(task))
