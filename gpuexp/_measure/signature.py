"""Each arm's picture at fixed animation times, in brief, so that two runs' can be compared.

The pictures that a run keeps are of its worst frame, which is seldom that of another run.
"""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

from .._data.pictures import PictureSignature, Thumbnail, thumbnail
from .options import FRAME_STEP
from .targets.base import Target

_PICTURES = 4


def picture_signature(arms: Mapping[str, Target], duration: float) -> PictureSignature:
    times = _times(duration)
    pending: dict[str, list[Future[Thumbnail]]] = {name: [] for name in arms}
    with ThreadPoolExecutor(_PICTURES) as pool:  # Reducing a large picture outlasts drawing it.
        for name, arm in arms.items():
            for time in times:
                arm.draw(time)
                if (image := arm.image()) is None:
                    pending[name] = []
                    break
                pending[name].append(pool.submit(thumbnail, image.copy()))
            wait(pending[name])  # So that few pictures are held at once.
    made = {name: [each.result() for each in futures] for name, futures in pending.items()}
    keys: dict[str, list[str | None]] = {
        name: [each.sha256 for each in found] or [None for _ in times]
        for name, found in made.items()
    }
    return PictureSignature(times, keys, {x.sha256: x for found in made.values() for x in found})


def _times(duration: float) -> list[float]:
    """The middle of each part of the animation, on even and odd frames in turn."""
    frames = int(duration / FRAME_STEP)
    middles = (int((index + 0.5) / _PICTURES * frames) for index in range(_PICTURES))
    numbers = {min(at - at % 2 + index % 2, frames) for index, at in enumerate(middles)}
    return [number * FRAME_STEP for number in sorted(numbers)]
