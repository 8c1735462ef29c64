"""`previous`: a resource as the last frame left it."""

from dataclasses import dataclass

from ..._errors import ArgumentError
from ..ir.names import check_resource_name
from .buffer import Buffer
from .texture import Texture, TextureView


@dataclass(frozen=True)
class Previous:
    resource: str | Buffer | Texture | TextureView

    def __repr__(self) -> str:
        return f"gx.previous({self.resource!r})"


def previous(name: str | Buffer | Texture | TextureView) -> Previous:
    """Any resource as the last frame left it, for `bind` and for a `Pass`'s `reads`.

    In a renderer's first frame, and in the first at a new size, it holds its data or zeros, and
    `frame.has_previous` is 0 in WGSL.
    """
    if isinstance(name, Previous):
        raise ArgumentError("previous() reaches back one frame; copy it to reach back further")
    if not isinstance(name, Buffer | Texture | TextureView):
        check_resource_name("the name given to previous()", name)
    return Previous(name)
