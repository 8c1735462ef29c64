"""The target that someone else's code draws, through `Arm(draw=)`."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._capture.canvases import is_drawable, picture_of
from ..._capture.program import INSPECTED_FRAMES, NO_WGPU, Program
from ..._data.meta import ArmMeta, ProgramMeta
from ..._data.pictures import Pixels
from ..._engine.gpu.device import AdapterInfo, describe_adapter
from ..._engine.graph.buffer import frozen_copy
from ..._engine.ir.resources import Size
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError
from .. import provenance
from ..arm import Arm
from ..options import FRAME_STEP, Options
from .base import Row, Target

_ANIMATED = "its picture changes from one draw to the next, which image errors include"


class ProgramTarget(Target):
    """Its wgpu calls are captured. Of code that makes none, only the wall time is known."""

    opaque = "has a draw function of its own"

    def __init__(
        self, name: str, arm: Arm, shared: Scene | Arrays | None, options: Options
    ) -> None:
        super().__init__(name, arm, shared, options)
        assert arm.draw is not None
        self.program = Program(arm.draw)
        self._passes: list[Row] = []
        self._inspection = ProgramMeta()
        _check_signature(name, arm.draw)
        self.size = arm.size  # Or that of its last picture.
        if options.in_flight > 1:
            raise ArgumentError(
                f"each frame of arm {name!r} waits for the GPU, so a program's frames cannot "
                "overlap; leave out that arm, or in_flight"
            )

    def build(self, time: float) -> None:
        self.draw(time)
        if not self.program.devices and (metric := self.options.metric) not in (None, "wall_ms"):
            raise ArgumentError(
                f"arm {self.name!r} has no {metric}, as only the wall time is known of a draw "
                'function that does not use wgpu; leave out that arm, or give metric="wall_ms"'
            )

    def adapter(self) -> AdapterInfo | None:
        return adapter_of(self.program)

    def draw(self, time: float) -> Row:
        with self._named(f"draw({time:g})"):
            row, self._passes = self.program.time(time)
        return {"time": time} | row

    def draw_untimed(self, time: float) -> None:
        with self._named(f"draw({time:g})"):
            self.program.count(time)

    def inspect(self, time: float) -> None:
        if not self.program.devices:
            return
        with self._named("draw"):
            found = self.program.inspect([time + n * FRAME_STEP for n in range(INSPECTED_FRAMES)])
        self.tables = {"findings": found.findings, "objects": found.objects}
        self._inspection = ProgramMeta(found.held_bytes, found.pass_contents)

    @property
    def passes(self) -> Sequence[Row]:
        return self._passes

    def image(self) -> Pixels | None:
        source: Any = self.arm.image
        with self._named("image()"):
            if source is None:
                given = self.program.picture()
                if given is None or self.arm.size not in (None, given.shape[1::-1]):
                    return None
            else:
                given = picture_of(source) if is_drawable(source) else source()
            pixels = np.array(given)  # A copy, as the user may draw into the same array again.
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            found = f"{pixels.dtype}, {pixels.shape}" if pixels.ndim else type(given).__name__
            raise ArgumentError(
                f"image() of arm {self.name!r} must give a uint8 array, height x width x 3 or 4; "
                f"got {found}"
            )
        height, width, channels = pixels.shape
        if self.arm.size not in (None, (width, height)):
            raise ArgumentError(
                f"arm {self.name!r} has size={self.arm.size}, but its image() is {width}x{height}"
            )
        self.size = width, height
        return np.pad(pixels, ((0, 0), (0, 0), (0, 4 - channels)), constant_values=255)

    def picture_size(self, time: float) -> Size | None:
        size = super().picture_size(time)
        if size and self.program.devices:
            first = self.image()
            if first is not None and not np.array_equal(first, self.picture(time)):
                self.program.notes[_ANIMATED] = None
        return size

    def outputs(self, names: Sequence[str]) -> dict[str, NDArray[Any]] | None:
        if self.arm.outputs is None:
            return None
        with self._named("outputs()"):
            given = self.arm.outputs()
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise ArgumentError(
                f"outputs() of arm {self.name!r} must give a dict of arrays by name; "
                f"got {type(given).__name__}"
            )
        for name in given.keys() - self.array_names if self.array_names else ():
            raise ArgumentError(
                f"outputs() of arm {self.name!r} gives {name!r}; "
                f"the arrays are {', '.join(self.array_names)}"
            )
        return {
            name: frozen_copy(f"the output {name!r} of arm {self.name!r}", data).array
            for name, data in given.items()
        }

    def about(self, usual_size: Size | None) -> ArmMeta:
        about = super().about(usual_size)
        notes = list(self.program.notes)
        if NO_WGPU in notes and (self.array_names or self.arm.outputs):
            notes = ["run by the user's code, so only its wall time is known"]
        draw = self.arm.draw
        return replace(
            about,
            scene=about.scene if self.arm.scene else None,
            draw=provenance.as_line(
                type(draw).__name__ if is_drawable(draw) else provenance.describe(draw)
            ),
            notes=[*notes, *about.notes],
            program=self._inspection if self.program.devices else None,
        )

    @contextmanager
    def _named(self, call: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"Raised by {call} of arm {self.name!r}.")
            raise


def adapter_of(program: Program) -> AdapterInfo | None:
    """Return the adapter of a program's first device, which need not be the one gpuexp chooses."""
    return next((describe_adapter(device.adapter) for device in program.devices), None)


def _check_signature(name: str, draw: Any) -> None:
    if is_drawable(draw):
        return
    try:
        inspect.signature(draw).bind(0.0)
    except TypeError:
        raise ArgumentError(
            f"the draw function of arm {name!r} must be one that takes the time in seconds, "
            "as in lambda time: canvas.draw()"
        ) from None
    except ValueError:  # Some built-in functions have no signature.
        pass
