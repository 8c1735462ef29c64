"""pygfx textures and samplers into images."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..ir.interning import digest, interned
from ..ir.live import LiveImage
from ..ir.resources import Format, Image, ImageArray, Sampler, Wrap
from ..pixels.color import BRIGHTEST, as_rgba, to_linear
from ..pixels.mipmaps import mip_chain
from .changes import Changes, Part, textures_named_by
from .edits import ALL_ROWS, Spans, joined

T = TypeVar("T")

_DIMMEST_PEAK = 2**-8  # Under it, darker texels would lose their precision.
_WRAPS: dict[str, Wrap] = {
    "repeat": "repeat",
    "mirror": "mirror-repeat",
    "mirror-repeat": "mirror-repeat",
}


class EmissiveTexture(gfx.Texture):  # type: ignore[misc]
    """Read as "tex-srgb" is. With that colour space, pygfx would decode an emissive map twice."""


class TextureReader:
    """Reads each texture once. It lasts for one reading of a scene."""

    def __init__(self, notes: list[str], changes: Changes) -> None:
        self._notes, self._changes = notes, changes
        self.owner: Any = None  # of the material that is being read, if its maps have own slots
        self.maps_read = 0  # of that material
        self.slots: dict[Image, LiveTexture] = {}
        self._read: dict[Hashable, tuple[Image, ...]] = {}
        self._translucent: dict[Image, bool] = {}
        self._scales = WeakKeyDictionary[Any, float]()

    def scale_of(self, texture: Any) -> float:
        """What to divide a texture of light by, so that it fits half floats. Nearly always 1."""
        if texture not in self._scales:
            peak = _peak(_faces(texture)) if _can_scale(texture) else 0
            fits = not peak or _DIMMEST_PEAK <= peak <= BRIGHTEST
            self._scales[texture] = 1.0 if fits else _scale_for(peak)
        return self._scales[texture]

    def image(self, texture: Any, *, is_color: bool, scale: float = 1) -> Image | None:
        """pygfx calls every texture sRGB, normal maps too, so the map's role decides."""
        layers = self._layers(texture, is_color, 1, scale)
        return layers[0] if layers else None

    def cube(self, texture: Any) -> ImageArray | None:
        """Its colours are divided by `scale_of(texture)`."""
        layers = self._layers(texture, True, 6, self.scale_of(texture))
        return interned(("cube", layers), lambda: ImageArray(layers)) if layers else None

    def is_translucent(self, image: Image) -> bool:
        if slot := self.slots.get(image):
            return slot.is_translucent()
        if image not in self._translucent:
            self._translucent[image] = _has_alpha(image.pixels)
        return self._translucent[image]

    def _layers(self, texture: Any, is_color: bool, count: int, scale: float) -> tuple[Image, ...]:
        width, height, depth = texture.size
        if texture.data is None or depth != count or (count == 6 and width != height):
            self._notes.append("3D textures, arrays and textures with no data are left out")
            return ()
        space = "tex-srgb" if isinstance(texture, EmissiveTexture) else texture.colorspace
        srgb, encoded = space == "tex-srgb", is_color and space == "srgb"
        is_owned = self.owner is not None and count == 1
        is_live = is_owned or self._changes.live.has(Part.TEXTURE, texture)
        source: Hashable = id(texture if is_live else texture.data)
        if is_owned:
            self.maps_read += 1
            source = id(self.owner), self.maps_read, texture.view.dtype
        key = source, texture.size, srgb, encoded, bool(texture.generate_mipmaps), scale
        if not is_live:
            self._changes.watch_static(Part.TEXTURE, texture)
        if key not in self._read and is_live:
            slot = LiveTexture(self._changes, texture, *key[2:])
            self._read[key] = slot.layers
            self.slots |= dict.fromkeys(slot.layers, slot)
        elif key not in self._read:
            self._read[key] = tuple(_image(face, *key[2:]) for face in _faces(texture))
        elif is_owned:
            self.slots[self._read[key][0]].take(texture)
        return self._read[key]


class LiveReader(Generic[T]):
    """Reads a live material again and again.

    If it has been seen to swap textures, each of its maps has a slot, which takes any that fits.
    """

    def __init__(
        self, changes: Changes, textures: TextureReader, owner: Any, read: Callable[[Any], T]
    ) -> None:
        self._changes, self._textures, self._owner, self._read = changes, textures, owner, read
        self._swaps = changes.live.has(Part.TEXTURE, owner)
        self._kept: tuple[Any, ...] | None = None

    def __call__(self, source: Any) -> T | None:
        """None if its textures have changed in a way that needs another reading of the scene."""
        environment = getattr(source, "env_map", None)
        kept = (environment and environment.texture,) if self._swaps else textures_named_by(source)
        if self._kept not in (None, kept):
            self._changes.live.add(Part.TEXTURE, self._owner)
            return None
        self._kept, textures = kept, self._textures
        textures.owner, textures.maps_read = self._owner if self._swaps else None, 0
        try:
            return self._read(source)
        finally:
            textures.owner = None


class LiveTexture:
    """Its texels change in place. Only the marked rows are converted, but mipmaps are made anew."""

    def __init__(
        self,
        changes: Changes,
        texture: Any,
        srgb: bool,
        encoded: bool,
        mipmapped: bool,
        scale: float,
    ) -> None:
        self._changes, self._texture, self._srgb = changes, texture, srgb
        self._scale = scale
        self._translucent: bool | None = None  # until a material's blending depends on it
        changes.watch_slot(self, Part.TEXTURE, texture)
        layers = []
        for face in _faces(texture):
            still = Image(*_converted(face, srgb, scale), mipmapped)
            dynamic_buffers = tuple(
                changes.add_dynamic_buffer("texels", each.copy()) for each in still.levels
            )
            layers.append(
                LiveImage(still.pixels.copy(), still.format, mipmapped, encoded, dynamic_buffers)
            )
        self.layers = tuple(layers)

    def take(self, texture: Any) -> None:
        """Follow another texture of the same size and type."""
        if texture is not self._texture:
            self._texture = self._changes.watch_slot(self, Part.TEXTURE, texture)
            self._translucent = None
            self.follow({id(texture): ALL_ROWS})

    def is_translucent(self) -> bool:
        if self._translucent is None:
            self._translucent = _has_alpha(
                self._changes.dynamic_buffers[self.layers[0].dynamic_buffers[0]].array
            )
        return self._translucent

    def follow(self, spans: Spans) -> bool:
        start, end = joined(spans.values())
        rows = slice(start, min(end, self._texture.size[1]))
        if rows.start >= rows.stop:
            return True
        is_scalable = _can_scale(self._texture)
        if is_scalable and _peak(_faces(self._texture)[:, rows]) > BRIGHTEST * self._scale:
            return False
        for image, face in zip(self.layers, _faces(self._texture), strict=True):
            top, *smaller = (self._changes.dynamic_buffers[name] for name in image.dynamic_buffers)
            version, pixels = top.version, _converted(face[rows], self._srgb, self._scale)[0]
            top.update(rows, pixels)
            if self._translucent is False and _has_alpha(pixels):
                return False
            if smaller and top.version != version:
                _, *levels = mip_chain(top.array, srgb=image.format is Format.RGBA8_SRGB)
                for dynamic, level in zip(smaller, levels, strict=True):
                    dynamic.update(slice(None), level)
        return not self._translucent or _has_alpha(pixels) or _has_alpha(top.array)


def _faces(texture: Any) -> NDArray[Any]:
    width, height, depth = texture.size
    return np.asarray(texture.data).reshape(depth, height, width, -1)


def _has_alpha(pixels: NDArray[Any]) -> bool:
    return bool((pixels[..., 3] < (255 if pixels.dtype == np.uint8 else 1)).any())


def _can_scale(texture: Any) -> bool:
    is_linear = texture.colorspace == "physical" and not isinstance(texture, EmissiveTexture)
    return is_linear and texture.data is not None and np.asarray(texture.data).dtype.kind == "f"


def _peak(pixels: NDArray[Any]) -> float:
    colors = pixels[..., : 3 if pixels.shape[-1] > 2 else 1]
    if np.isfinite(
        peak := float(np.max([each.max(initial=0) for each in np.moveaxis(colors, -1, 0)]))
    ):
        return peak  # NumPy is slow with a mask, and along an axis of three.
    return float(colors.max(initial=0, where=np.isfinite(colors)))


def _scale_for(peak: float) -> float:
    """A power of two that brings it to about 1,000, with room above it and below."""
    return float(2 ** (np.ceil(np.log2(peak)) - 10))


def _converted(pixels: NDArray[Any], srgb: bool, scale: float) -> tuple[NDArray[Any], Format]:
    if pixels.dtype == np.uint8:
        return as_rgba(pixels, 255), Format.RGBA8_SRGB if srgb else Format.RGBA8
    full_scale = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    values = as_rgba(np.nan_to_num(pixels.astype(np.float32) / full_scale), 1)
    if srgb:
        values[..., :3] = to_linear(values[..., :3].clip(0, 90))
    if scale != 1:
        values[..., :3] = values[..., :3].clip(0, BRIGHTEST * scale) / scale
    return values.clip(-BRIGHTEST, BRIGHTEST).astype(np.float16), Format.RGBA16F


def _image(pixels: NDArray[Any], srgb: bool, encoded: bool, mipmapped: bool, scale: float) -> Image:
    def convert() -> Image:
        return Image(*_converted(pixels, srgb, scale), mipmapped, encoded)

    return interned(("image", digest(pixels), srgb, encoded, mipmapped, scale), convert)


def read_sampler(texture_map: Any) -> Sampler:
    return Sampler(
        texture_map.mag_filter,
        texture_map.min_filter,
        texture_map.mipmap_filter if texture_map.texture.generate_mipmaps else "linear",
        _WRAPS.get(texture_map.wrap_s, "clamp-to-edge"),
        _WRAPS.get(texture_map.wrap_t, "clamp-to-edge"),
    )
