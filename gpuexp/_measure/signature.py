"""Each arm's picture at fixed animation times, in brief, so that two runs' can be compared.

The pictures that a run keeps are of its worst frame, which is seldom that of another run.
"""

from collections.abc import Mapping

from .._data.pictures import PictureSignature, Thumbnail, picture_hash, thumbnail
from .options import FRAME_STEP
from .targets.base import Target

_PICTURES = 4


def picture_signature(arms: Mapping[str, Target], duration: float) -> PictureSignature:
    times = _times(duration)
    pictures: dict[str, Thumbnail] = {}
    keys: dict[str, list[str | None]] = {name: [] for name in arms}
    for name, arm in arms.items():
        for time in times:
            arm.draw(time)
            if (image := arm.image()) is None:
                keys[name] = [None] * len(times)
                break
            keys[name].append(key := picture_hash(image))
            if key not in pictures:
                pictures[key] = thumbnail(image)
    return PictureSignature(times, keys, pictures)


def _times(duration: float) -> list[float]:
    """The middle of each part of the animation, on even and odd frames in turn."""
    frames = int(duration / FRAME_STEP)
    middles = (int((index + 0.5) / _PICTURES * frames) for index in range(_PICTURES))
    numbers = {min(at - at % 2 + index % 2, frames) for index, at in enumerate(middles)}
    return [number * FRAME_STEP for number in sorted(numbers)]
