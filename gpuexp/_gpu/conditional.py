"""A pass that a frame leaves out unless a feed asks for it."""

from functools import cache
from typing import Any

from ..graph._feed import Feeds
from .counters import Counters
from .device import forget_with_device, gpu


class Conditional:
    def __init__(self, inner: Any, condition: tuple[str, int]) -> None:
        self._inner, self._condition = inner, condition

    def encode(self, encoder: Any, feeds: Feeds, stamps: Any, counters: Counters) -> None:
        feed, row = self._condition
        if feeds[feed].array[row]:
            self._inner.encode(encoder, feeds, stamps, counters)
        elif stamps:  # Unwritten ones would keep an older frame's values.
            encoder.begin_render_pass(color_attachments=[_texel()], timestamp_writes=stamps).end()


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
