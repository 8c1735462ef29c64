"""The textures of a drawn frame: which there are, and one layer of one as it was left."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.graph.frame import Frame
from .._engine.graph.library import decoding_task
from .._engine.graph.texture import Texture
from .._engine.ir.formats import Format
from .._engine.ir.plan import Plan
from .._engine.ir.resources import ImageArray, InitialContents, Size, Target
from .._engine.ir.schedule import FINAL
from .._engine.ir.tasks import reads_of
from .._engine.renderer import Renderer
from .screen import as_text

CHANNELS = "rgba"


@dataclass(frozen=True)
class Entry:
    """A texture that can be read. One that is `decoded` is unpacked from the G-buffer for that."""

    target: Target
    is_users: bool
    decoded: bool

    @property
    def is_stacked(self) -> bool:
        return self.target.layers * self.target.samples > 1 or self.target.volume

    @property
    def layer_word(self) -> str:
        return "slice" if self.target.volume else "sample" if self.target.samples > 1 else "layer"


@dataclass(frozen=True)
class Contents:
    """A frame's textures, the user's first, and whether it carries anything to the next frame."""

    textures: dict[str, Entry]
    has_memory: bool


def contents_of(frame: Frame, plan: Plan) -> Contents:
    users = set(frame.declared)
    for span in plan.spans:
        if span.name in frame.added:
            users.update(name for task in span.tasks for name in task.writes)
    users -= {"color", "depth", FINAL}
    entries = []
    for name, described in frame.resources.items():
        if not isinstance(described, Texture):
            continue
        made, given = plan.readable.get(name), frame.library.inputs.get(name)
        if made and isinstance(made.resource, Target):
            entries.append(Entry(_named(made.resource, name), name in users, False))
        elif frame.library.can_decode(name) and name not in frame.declared:
            target = described._resource(frame.size, None)
            needed = reads_of(decoding_task(frame.library, name, target))
            if all(each.name in plan.readable for each in needed):
                entries.append(Entry(target, False, True))
        elif described._levels or (given and isinstance(given.binding, ImageArray)):
            entries.append(Entry(described._resource(frame.size, None), name in users, False))
    entries.sort(key=lambda each: not each.is_users)
    tasks = (task for span in plan.spans for task in span.tasks)
    written = (each for task in tasks for each in task.writes.values())
    # A history that is warmed up, or a sum over one draw's repeats, is the same in any renderer.
    is_remade = frame.history or frame.sampling.repeats > 1
    has_memory = bool(frame.held) or any(
        each.keep or (each.remembered and not is_remade) for each in written
    )
    return Contents({each.target.name: each for each in entries}, has_memory)


def _named(target: Target, name: str) -> Target:
    """Memory that is shared has no name, and a list of textures need not hold their data."""
    return replace(target, name=name, start=InitialContents(), is_untyped=False)


@dataclass(frozen=True)
class Reading:
    """How to ask a renderer for the texels that are shown."""

    name: str
    mip: int
    layer: int | None
    has_memory: bool


@dataclass(frozen=True, eq=False)
class Texels:
    """One layer of one mip level: height x width x channels, as `Renderer.read` gives them."""

    entry: Entry
    layer: int
    mip: int
    stored: NDArray[Any]

    @classmethod
    def read(cls, renderer: Renderer, entry: Entry, layer: int, mip: int) -> "Texels":
        """The last layer and mip stand in for those that it does not have."""
        mip = min(mip, entry.target.mips - 1)
        width, height, layers = entry.target.extent(mip)
        layers *= entry.target.samples
        layer = min(layer, layers - 1)
        whole = renderer.read(entry.target.name, mip=mip).reshape(layers, height, width, -1)
        return cls(entry, layer, mip, whole[layer].copy() if layers > 1 else whole[0])

    @property
    def format(self) -> Format:
        return self.entry.target.format

    @property
    def size(self) -> Size:
        return self.stored.shape[1], self.stored.shape[0]

    @property
    def channels(self) -> int:
        return int(self.stored.shape[2])

    @property
    def is_normalized(self) -> bool:
        return "norm" in self.format.value

    @property
    def kind(self) -> tuple[int, str]:
        """Those of one kind can share a scale."""
        return self.channels, self.format.texel

    @cached_property
    def values(self) -> NDArray[Any]:
        """As floats that are wide enough for each of them."""
        return self._as_floats(self.stored)

    def _as_floats(self, stored: NDArray[Any]) -> NDArray[Any]:
        if self.format.is_normalized:
            return np.asarray(np.maximum(stored / np.float32(np.iinfo(stored.dtype).max), -1))
        return stored.astype(np.promote_types(stored.dtype, np.float32), copy=False)

    def reading(self, has_memory: bool) -> Reading:
        layer = self.layer if self.entry.is_stacked else None
        return Reading(self.entry.target.name, self.mip, layer, has_memory)

    def describe(self) -> str:
        target = self.entry.target
        parts = [f"{as_text(self.size)} {'decoded' if self.entry.decoded else self.format.value}"]
        parts += [f"{self.entry.layer_word} {self.layer}"] * self.entry.is_stacked
        parts += [f"mip {self.mip}"] * (target.mips > 1)
        return ", ".join(parts)

    def text_at(self, x: int, y: int) -> str:
        """With all the digits that tell a value from its neighbours."""
        stored = self.stored[y, x]
        if self.format.is_normalized:
            pairs = zip(self._as_floats(stored), stored, strict=True)
            numbers = [f"{value:.3f} ({whole})" for value, whole in pairs]
        else:
            exact = self._as_floats(stored) if stored.dtype.kind == "f" else stored
            numbers = [str(each).replace("nan", "NaN") for each in exact]
        if len(numbers) > 1:
            numbers = [f"{name} {each}" for name, each in zip(CHANNELS, numbers, strict=False)]
        return f"x {x}, y {y}: {', '.join(numbers)}"
