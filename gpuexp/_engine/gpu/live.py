"""One executor's copies of the live buffers and textures."""

from typing import Any

from ..ir.dynamic_buffers import DynamicBuffer, DynamicBuffers
from ..ir.live import LiveData, LiveImage, words_of
from ..ir.resources import Image, ImageArray
from .counters import Counters
from .memory import upload_texture
from .uploads import StreamBuffer, TextureRows


class _LiveBuffer:
    def __init__(self, data: LiveData) -> None:
        self._data, self.stream = data, StreamBuffer(data.array.nbytes)
        self._derived = DynamicBuffer(words_of(data.array).copy()) if data.steps else None
        self._seen: tuple[DynamicBuffer, int] | None = None

    def upload(self, feeds: DynamicBuffers, counters: Counters) -> None:
        feed, seen = feeds[self._data.feed], self._seen
        if self._derived and seen != (feed, feed.version):
            rows = feed.changed_since(seen[1] if seen and seen[0] is feed else -1)
            values = feed.array[rows]
            for step in self._data.steps:
                rows, values = step(rows, values)
            self._derived.update(rows, words_of(values))
            self._seen = feed, feed.version
        self.stream.upload(self._derived or feed, counters)


class _LiveTexture:
    def __init__(self, layers: tuple[Image, ...]) -> None:
        self.texture = upload_texture(layers, blank=all(map(is_live, layers)))
        self._levels = [
            (name, TextureRows(self.texture, mip, layer))
            for layer, image in enumerate(layers)
            if isinstance(image, LiveImage)
            for mip, name in enumerate(image.feeds)
        ]

    def upload(self, feeds: DynamicBuffers, counters: Counters) -> None:
        for name, level in self._levels:
            level.upload(feeds[name], counters)


class LiveResources:
    """What the `previous` plan's had is used again, so that it need not be uploaded whole."""

    def __init__(self, previous: "LiveResources | None") -> None:
        self._buffers: dict[LiveData, _LiveBuffer] = {}
        self._textures: dict[Image | ImageArray, _LiveTexture] = {}
        self._previous = previous

    def finish(self) -> None:
        self._previous = None

    def buffer(self, data: LiveData) -> Any:
        if data not in self._buffers:
            old = self._previous._buffers.get(data) if self._previous else None
            self._buffers[data] = old or _LiveBuffer(data)
        return self._buffers[data].stream.buffer

    def texture(self, image: Image | ImageArray) -> Any:
        if image not in self._textures:
            old = self._previous._textures.get(image) if self._previous else None
            layers = image.layers if isinstance(image, ImageArray) else (image,)
            self._textures[image] = old or _LiveTexture(layers)
        return self._textures[image].texture

    def upload(self, feeds: DynamicBuffers, counters: Counters) -> None:
        for buffer in self._buffers.values():
            buffer.upload(feeds, counters)
        for texture in self._textures.values():
            texture.upload(feeds, counters)


def is_live(image: Image | ImageArray) -> bool:
    layers = image.layers if isinstance(image, ImageArray) else (image,)
    return any(isinstance(each, LiveImage) for each in layers)
