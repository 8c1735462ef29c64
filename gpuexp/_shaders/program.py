"""A variant with its constants: all that is needed to compose one shader."""

from dataclasses import dataclass, replace
from typing import Self

from .variant import Variant

Constant = bool | int | float


@dataclass(frozen=True)
class Snippet:
    """A user's WGSL, and the declarations that gpuexp writes for it."""

    label: str
    code: str
    prelude: str = ""


@dataclass(frozen=True)
class Program:
    variant: Variant
    constants: tuple[tuple[str, Constant], ...] = ()
    snippet: Snippet | None = None

    def with_constants(self, **constants: Constant) -> Self:
        """A copy in which these `override` declarations have other values."""
        return replace(self, constants=tuple(sorted((dict(self.constants) | constants).items())))
