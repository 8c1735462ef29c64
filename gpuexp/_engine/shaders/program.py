"""All that is needed to compose one shader: a built-in variant, users' WGSL, or both."""

from dataclasses import dataclass, field, replace
from typing import Self

from .reflect import Constant
from .structs import VertexLayout
from .variant import MeshParts, Variant

LIST_LOCATION = 15  # the last that every device has


@dataclass(frozen=True)
class Snippet:
    """A user's WGSL. Its names are its own, but for those that it `exports`.

    For each (name, function) in `hooks`, that function takes the place of `hooked_<name>`, and what
    held the place before is its `standard_<name>`.
    """

    label: str
    sources: tuple[tuple[str, str], ...]  # each one's name for messages, and its code
    prelude: str = ""  # the imports and declarations that gpuexp writes for it
    constants: tuple[tuple[str, Constant], ...] = ()
    exports: tuple[str, ...] = ()
    hooks: tuple[tuple[str, str], ...] = ()

    def key(self, variable: str) -> str:
        """What one of its variables is bound by."""
        return f"{self.label}: {variable}"


@dataclass(frozen=True)
class Program:
    """With no `variant`, it is whole WGSL, which names its `entry_points`."""

    variant: Variant | None
    constants: tuple[tuple[str, Constant], ...] = ()
    snippets: tuple[Snippet, ...] = ()
    entry_points: tuple[str, ...] = ()  # in the first of the snippets
    unfiltered: frozenset[str] = frozenset()  # textures that cannot be, and samplers that do not
    zeroes_workgroup: bool = False
    # Those of the bin of the scene's tables that it runs for.
    materials: frozenset[int] = field(default=frozenset(), compare=False)

    def with_constants(self, **constants: Constant) -> Self:
        """A copy in which these `override` declarations of gpuexp's own have other values."""
        return replace(self, constants=tuple(sorted((dict(self.constants) | constants).items())))

    @property
    def is_listed(self) -> bool:
        """Whether a last vertex buffer gives each instance its object."""
        return ("LISTED", True) in self.constants

    @property
    def mesh(self) -> MeshParts | None:
        return self.variant.mesh if self.variant else None

    @property
    def layouts(self) -> tuple[VertexLayout, ...]:
        return self.variant.layouts if self.variant else ()
