"""Draws an arm's frames for the picture check, which has every arm play the same ones in turn."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..._data.pictures import REFERENCE, Pixels
from ..._engine.ir.resources import Size
from ..._engine.renderer import Renderer
from ..._errors import ArgumentError
from ..workers.work import Steps
from .meter import GpuPicture, Meter, upload

BRIEF_PROBE, FULL_PROBE = 4, 60  # Frames in a row that a memory gets to show in the picture.

_MAX_RECORDED_BYTES = 512 << 20


class Drawing(Protocol):
    """A `Renderer`, or the user's own drawing, which may have no picture."""

    def draw(self, time: float, /) -> object: ...

    def image(self) -> Pixels | None: ...


class Player:
    """While it `remembers`, it draws the frames that lead up to a picture too."""

    def __init__(self, arm: str, drawing: Drawing) -> None:
        self._arm, self._drawing = arm, drawing
        self.name = "the reference" if arm == REFERENCE else arm
        # Whether the user's code has state is not known, and a frame of several samples needs it
        # to add them up. Both are slow to draw, and seldom remember.
        self.probe_frames, self.history, self.has_state = BRIEF_PROBE, 0, False
        if isinstance(drawing, Renderer):
            self.history, self.has_state = drawing.frame.history, drawing._has_state()
            if drawing.frame.sampling.repeats == 1:
                self.probe_frames = FULL_PROBE if self.has_state else 0
        self.remembers = self.probe_frames > 0

    def size(self, time: float) -> Size | None:
        """Of its picture, or None if it gives none. The user's code must draw to tell."""
        if isinstance(self._drawing, Renderer):
            return self._drawing.size
        self._drawing.draw(time)
        image = self._drawing.image()
        if image is None and self._arm != REFERENCE:
            return None
        height, width = self._checked(image, time).shape[:2]
        return width, height

    def pass_over(self, time: float) -> None:
        """Go through a frame whose picture is not wanted."""
        self._advance(time, is_drawn=self.remembers)

    def picture(self, time: float) -> GpuPicture:
        """The GPU may still be drawing it, while the CPU goes on to the next arm."""
        if isinstance(self._drawing, Renderer):
            self._drawing._draw_unwaited(time)
            return GpuPicture(*self._drawing._textures())
        self._drawing.draw(time)
        return upload(self._checked(self._drawing.image(), time))

    def _advance(self, time: float, *, is_drawn: bool) -> None:
        if not isinstance(self._drawing, Renderer):
            if is_drawn:
                self._drawing.draw(time)
        elif is_drawn:
            self._drawing._draw_untimed(time)
        else:
            self._drawing._skip_frame()

    def _checked(self, image: object, time: float) -> Pixels:
        if not isinstance(image, np.ndarray):
            got = type(image).__name__
        elif image.dtype != np.uint8 or image.shape[2:] != (4,) or not image.size:
            got = f"{image.dtype} of shape {image.shape}"
        else:
            return image
        whose = self.name if self._arm == REFERENCE else f"arm {self._arm!r}"
        raise ArgumentError(
            f"the picture of {whose} must be a uint8 array of height x width x 4; "
            f"at {time:.3g} s, got {got}"
        )


def pictures_at(
    players: Mapping[str, Player], time: float, meter: Meter, share: float, doing: str
) -> Steps[dict[str, GpuPicture]]:
    """Draws every arm before any is measured, since a measurement waits for the GPU."""
    pictures = {}
    for arm, player in players.items():
        yield share, f"{doing} the picture of {player.name}"
        pictures[arm] = meter.resampled(player.picture(time))
    return pictures


class RecordedPlayer(Player):
    """Serves one check after another, and draws only the pictures that it has not kept.

    A picture can depend on all the frames before it, so those are its key. To draw one, it catches
    up with them, on a new drawing from `build` if its own has gone another way.
    """

    def __init__(self, arm: str, build: Callable[[], Drawing], meter: Meter) -> None:
        super().__init__(arm, build())
        self._build, self._meter = build, meter
        self._asked: list[float | None] = []  # Each frame's time; None if it leaves no trace.
        self._done: list[float | None] = []
        self._kept: dict[tuple[float | None, ...], GpuPicture] = {}

    def rewind(self) -> None:
        self._asked, self.remembers = [], self.probe_frames > 0

    def pass_over(self, time: float) -> None:
        self._asked.append(time if self.remembers else None)

    def picture(self, time: float) -> GpuPicture:
        key = *self._asked, time
        picture = self._kept.get(key) or self._draw(time)
        self.pass_over(time)
        meter, count = self._meter, len(self._kept) + 1
        if key not in self._kept and count * 4 * math.prod(meter.size) <= _MAX_RECORDED_BYTES:
            non_finite = meter.difference(picture, picture).non_finite
            self._kept[key] = replace(meter.snapshot(picture), counted_non_finite=non_finite)
        return picture

    def _draw(self, time: float) -> GpuPicture:
        if self._done != self._asked[: len(self._done)]:
            self._drawing, self._done = self._build(), []
        for each in self._asked[len(self._done) :]:
            self._done.append(each)
            self._advance(each or 0.0, is_drawn=each is not None)
        self._done.append(time if self.remembers else None)
        return self._meter.resampled(super().picture(time))
