"""`Arrays`: the inputs and outputs of kernels, which stand where a scene does."""

from typing import Any

import numpy as np

from ..._errors import ArgumentError
from ..graph.buffer import Buffer
from ..graph.texture import Texture
from ..ir.dynamic_buffers import CLOCK, DynamicBuffer
from ..ir.resources import Size
from .scene import Structure


class Arrays:
    """The inputs and outputs of compute kernels, which stand where a scene does.

    Those that a kernel writes are the outputs, which `compare` checks against the baseline's.

    Args:
        **arrays: A NumPy array for each name, which is copied into a `Buffer` of that name. A value
            can also be a `Buffer` or a `Texture` that has the name.

    Example:
        data = gx.Arrays(x=np.arange(4096, dtype="u4"), total=np.zeros(1, "u4"))
        gx.compare(data, {"atomic": [atomic_sum], "tree": [tree_sum]})
    """

    def __init__(self, **arrays: Any) -> None:
        if not arrays:
            raise ArgumentError("Arrays needs at least one, as in gx.Arrays(x=np.zeros(8, 'f4'))")
        self._resources = tuple(
            value if isinstance(value, Buffer | Texture) else Buffer(name, value)
            for name, value in arrays.items()
        )
        for name, resource in zip(arrays, self._resources, strict=True):
            if resource.name != name:
                raise ArgumentError(f"{name}= is given a resource named {resource.name!r}")
            if isinstance(resource, Texture) and resource.size is None:
                raise ArgumentError(f"the texture {name!r} needs a size, as there is no picture")
        self._names = tuple(arrays)
        self.name = ", ".join(map(_with_shape, self._resources))
        self.duration = 0.0
        self.notes: list[str] = []
        self._clock = DynamicBuffer(np.zeros((1, 4), np.float32))

    def update(self) -> None:
        """Do nothing, as the arrays are copies. It lets `Arrays` stand where a `Scene` does.

        Example:
            data.update()
        """

    def __repr__(self) -> str:
        return f"<gpuexp.Arrays {', '.join(self._names)}>"

    def _read(
        self, time: float, size: Size, pixel_ratio: float, **_: object
    ) -> tuple[Structure, dict[str, DynamicBuffer]]:
        self._clock.assign(np.array([time, 0, 0, 0], np.float32).tobytes())
        return Structure(size, pixel_ratio, None, False, None, self._resources), {
            CLOCK: self._clock
        }


def _with_shape(resource: Buffer | Texture) -> str:
    if isinstance(resource, Texture):
        shape = resource.size or ()
    else:
        shape = (resource.count or 0, *(() if resource.dtype is None else resource.dtype.shape))
    return f"{resource.name}[{'x'.join(map(str, shape))}]"
