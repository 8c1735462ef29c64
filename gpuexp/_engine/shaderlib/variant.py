"""What a variant of a shader is made of.

A variant's source is its WGSL modules, joined. Modules of one role (static or skinned; single,
slots or arrays; PBR or Blinn-Phong) define the same functions, so any of them fits. What changes
no interface, such as the set of maps in use, is a constant of the `Program` instead.
"""

from dataclasses import dataclass
from enum import Enum

from ..shaders.structs import VertexLayout
from .layouts import SKIN, SLOT, VERTEX


class MeshPass(Enum):
    """What a mesh draw produces."""

    GBUFFER = "gbuffer"
    LAYERS = "layers"  # clearcoat and sheen, beside the G-buffer
    FORWARD = "forward"
    CUTOUT = "cutout"  # depth alone, through the base colour's alpha
    GLOW = "glow"
    DEPTH = "depth"
    FLAT = "flat"  # one colour an object, for debug views
    CUSTOM = "custom"  # whatever a user's WGSL returns
    IDS = "ids"  # each pixel's triangle
    CUTOUT_IDS = "cutout_ids"


class Family(Enum):
    PBR = "pbr"
    PHONG = "phong"  # unlit materials too


class Deform(Enum):
    STATIC = "static"
    SKINNED = "skinned"  # morphed meshes too


class Access(Enum):
    """How a draw reaches its materials."""

    SINGLE = "single"
    SLOTS = "slots"
    ARRAYS = "arrays"


@dataclass(frozen=True)
class MeshParts:
    stage: MeshPass
    deform: Deform
    access: Access | None
    family: Family | None

    @property
    def layouts(self) -> tuple[VertexLayout, ...]:
        return mesh_layouts(self.deform, self.access)


def mesh_layouts(deform: Deform, access: Access | None) -> tuple[VertexLayout, ...]:
    skin = (SKIN,) if deform is Deform.SKINNED else ()
    return VERTEX, *skin, *((SLOT,) if access is Access.SLOTS else ())


@dataclass(frozen=True)
class Source:
    modules: tuple[str, ...]
    layouts: tuple[VertexLayout, ...] = ()
    mesh: MeshParts | None = None


class AnyVariant(Enum):
    """The base of the enums that list variants. Each member's value is a `Source`."""

    _value_: Source

    @property
    def modules(self) -> tuple[str, ...]:
        return self.value.modules

    @property
    def layouts(self) -> tuple[VertexLayout, ...]:
        """Its vertex and instance buffers, in slot order. Compute shaders have none."""
        return self.value.layouts

    @property
    def mesh(self) -> MeshParts | None:
        return self.value.mesh


class PassVariant(AnyVariant):
    """The shaders that any frame may need: a user's `Pass`, and the enlarging of a scaled one."""

    CUSTOM = Source(("pixel/every",))
    RESAMPLE = Source(("pixel/resample", "pixel/every"))
