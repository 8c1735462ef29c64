"""A pass that a frame leaves out unless its conditions hold."""

from functools import cache
from typing import Any

from ..ir.dynamic_buffers import DynamicBuffers
from ..ir.plan import Plan
from ..ir.tasks import Conditions, RenderTask
from .counters import Counters
from .device import forget_with_device, gpu


class Conditional:
    def __init__(self, inner: Any, conditions: Conditions) -> None:
        self._inner, self._conditions = inner, conditions

    def encode(self, encoder: Any, feeds: DynamicBuffers, stamps: Any, counters: Counters) -> None:
        if all_hold(self._conditions, feeds):
            self._inner.encode(encoder, feeds, stamps, counters)
        elif stamps:  # Unwritten ones would keep an older frame's values.
            encoder.begin_render_pass(color_attachments=[_texel()], timestamp_writes=stamps).end()


class IdleSpans:
    """Stamps need a pass, which would charge a cache for the steps that it skips.

    The pass that is cached keeps its stamps, so that its time with its steps' is never 0.
    """

    def __init__(self, plan: Plan) -> None:
        self._conditions: dict[int, list[Conditions]] = {}
        for index, span in enumerate(plan.spans):
            tasks = [planned.step.task for planned in span.tasks]
            conditions = [task.only_when for task in tasks if task.only_when]
            is_cached = any(isinstance(task, RenderTask) and task.chosen for task in tasks)
            if len(conditions) == len(tasks) and not is_cached:
                self._conditions[index] = conditions

    def among(self, feeds: DynamicBuffers) -> frozenset[int]:
        return frozenset(
            index
            for index, conditions in self._conditions.items()
            if not any(all_hold(each, feeds) for each in conditions)
        )


def all_hold(conditions: Conditions, feeds: DynamicBuffers) -> bool:
    return all(feeds[name].array[row] for name, row in conditions)


@cache
def _texel() -> dict[str, Any]:
    """The least that a pass can do. Some adapters write no stamps for one that does nothing."""
    texture = gpu().device.create_texture(
        size=(1, 1, 1), format="r8unorm", usage="RENDER_ATTACHMENT"
    )
    return {
        "view": texture.create_view(),
        "load_op": "clear",
        "store_op": "store",
        "clear_value": (0, 0, 0, 0),
    }


forget_with_device(_texel.cache_clear)
