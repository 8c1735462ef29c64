"""Pictures on their way to the browser: two of them as one, heat maps, PNG and JPEG."""

import functools
import io

import numpy as np
import PIL.Image
import PIL.ImageChops
import simplejpeg
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

_HANDLE_RADIUS = 11  # logical pixels


def as_png(pixels: Pixels, *, widest: int | None = None) -> bytes:
    """For a picture at rest. Like the JPEG, it is black where the scene is transparent."""
    image, file = PIL.Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    if widest:
        image.thumbnail((widest, image.height), PIL.Image.Resampling.LANCZOS)
    image.save(file, "PNG", compress_level=6 if widest else 1)
    return file.getvalue()


def errors(first: Pixels, second: Pixels) -> Pixels:
    """Each pixel's largest difference in any channel."""
    apart = PIL.ImageChops.difference(PIL.Image.fromarray(first), PIL.Image.fromarray(second))
    return np.asarray(functools.reduce(PIL.ImageChops.lighter, apart.split()))


def heat_map(levels: Pixels) -> Pixels:
    return _heat_colors().view(np.uint32)[levels].view(np.uint8)


def heat_key() -> list[tuple[str, str]]:
    return [(f"#{_heat_colors()[at, :3].tobytes().hex()}", str(at)) for at in (1, 4, 16, 64, 255)]


@functools.cache
def _heat_colors() -> Pixels:
    """Logarithmic, so that an error of one level already stands out from none."""
    from matplotlib import colormaps  # slow to import

    shares = np.log2(1 + np.arange(256)) / 8
    return np.array(colormaps["magma"](np.where(shares, 0.1 + 0.9 * shares, 0), bytes=True))


def split(left: Pixels, right: Pixels, share: float, ratio: float) -> Pixels:
    """`left` up to `share` of the width, then `right`, with a divider and its handle."""
    height, width = right.shape[:2]
    at = round(share * width)
    joined = np.concatenate([left[:, :at], right[:, at:]], axis=1)

    reach = int((_HANDLE_RADIUS + 2) * ratio) + 1
    columns = slice(max(at - reach, 0), min(at + reach, width))
    rows, across = np.ogrid[:height, columns]
    x, y = np.abs(across + 0.5 - at) / ratio, np.abs(rows + 0.5 - height / 2) / ratio
    outline = np.minimum(x - 1, np.hypot(x, y) - _HANDLE_RADIUS)
    arrows = np.maximum(2 - x, (x + y - 7) * 0.7)
    strip = joined[:, columns, :3].astype(np.float32)
    for distance, shade, opacity in ((outline - 1, 0, 0.35), (outline, 255, 1), (arrows, 50, 1)):
        strip += (shade - strip) * (np.clip(0.5 - distance * ratio, 0, 1) * opacity)[..., None]
    joined[:, columns, :3] = strip.round()
    return joined


QUALITY = 85


def as_jpeg(pixels: NDArray[np.uint8]) -> bytes:
    return bytes(simplejpeg.encode_jpeg(pixels, QUALITY, "RGBA", "420", fastdct=True))
