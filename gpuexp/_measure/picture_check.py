"""Compares each arm's pictures with the baseline's, outside the timed frames."""

from collections.abc import Iterator, Mapping
from typing import Any

from .._results.image_error import Pixels, image_error
from .._results.pictures import Pictures
from .._runtime.renderer import Renderer
from ..graph._resources import Size
from .protocol import frame_before

_PICTURE_TIMES = 3


class PictureCheck:
    def __init__(self, size: Size, times: tuple[float, ...] | None) -> None:
        self._size, self._times = size, times
        self.errors: list[dict[str, Any]] = []
        self._images: dict[str, Pixels] = {}
        self._image_time = 0.0
        self._flip_sampled = False

    def steps(self, arms: Mapping[str, Renderer], duration: float) -> Iterator[tuple[float, str]]:
        """Yields the share that is done, and what it is about to do."""
        times = self._picture_times(duration)
        self._image_time = times[len(times) // 2]
        for index, time in enumerate(times):
            reference = None
            for arm, renderer in arms.items():
                yield index / len(times), f"Checking the picture of {arm}"
                renderer.draw(frame_before(time))
                renderer.draw(time)
                image = renderer.image()
                reference = image if reference is None else reference
                error = image_error(reference, image)
                self._flip_sampled |= error.sampled
                self.errors.append(
                    {"arm": arm, "time": time}
                    | {name: getattr(error, name) for name in ("flip", "psnr", "max_error")}
                )
                if time == self._image_time:
                    self._images[arm] = image

    def pictures(self) -> Pictures | None:
        return Pictures(self._images, self._size)

    def meta(self) -> dict[str, Any]:
        return {"image_time": self._image_time, "flip_sampled": self._flip_sampled}

    def _picture_times(self, duration: float) -> list[float]:
        shares = [(index + 0.5) / _PICTURE_TIMES for index in range(_PICTURE_TIMES)]
        if self._times:
            return sorted({sorted(self._times)[int(share * len(self._times))] for share in shares})
        return sorted({share * duration for share in shares})
