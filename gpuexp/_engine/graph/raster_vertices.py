"""What a `Raster` draws when it has vertices of its own."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import ArgumentError, brief
from ..ir.names import listed
from ..ir.raster_state import RasterState
from ..ir.resources import Read, TransientBuffer
from ..ir.tasks import OwnDraw, RowLayout, VertexBuffer
from ..shaders.parse import Declaration, Member
from ..shaders.reflect import Scope
from .buffer import Buffer
from .compute import words
from .linking import Linker, Use
from .lookup import Lookup

if TYPE_CHECKING:
    from .raster import Raster

_MAX_ROW_BYTES = 2048
# By what a buffer holds and what the shader takes: the format, and the lengths that it comes in.
_FORMATS = {
    ("f4", "f"): ("float32", (1, 2, 3, 4)),
    ("u4", "u"): ("uint32", (1, 2, 3, 4)),
    ("i4", "i"): ("sint32", (1, 2, 3, 4)),
    ("f2", "f"): ("float16", (2, 4)),
    ("u2", "u"): ("uint16", (2, 4)),
    ("u2", "f"): ("unorm16", (2, 4)),
    ("i2", "i"): ("sint16", (2, 4)),
    ("i2", "f"): ("snorm16", (2, 4)),
    ("u1", "u"): ("uint8", (4,)),
    ("u1", "f"): ("unorm8", (4,)),
    ("i1", "i"): ("sint8", (4,)),
    ("i1", "f"): ("snorm8", (4,)),
}


def own_draw(
    raster: "Raster",
    state: RasterState,
    vertex: Declaration,
    scope: Scope,
    lookup: Lookup,
    linker: Linker,
) -> OwnDraw:
    inputs = [each for each in scope.inputs(vertex).values() if each.attributes.get("location")]
    buffers: list[VertexBuffer] = []
    counts, fed, offered = [1, 1], set[str](), list[str]()
    for per_instance, given in enumerate((raster.vertices, raster.instances)):
        if given is None or isinstance(given, int):
            counts[per_instance] = given or 0
            continue
        sources = [_rows(lookup, linker, each) for each in _as_list(given)]
        if len(lengths := {buffer.shape[0] for _, buffer in sources}) != 1:
            raise ArgumentError(f"the buffers of pass {raster.name!r} differ in length: {lengths}")
        counts[per_instance] = lengths.pop()
        for read, buffer in sources:
            whole = np.dtype((buffer.dtype, buffer.shape[1:]))
            alone = inputs[0].name if len(inputs) == 1 else buffer.name
            fields = whole.fields or {alone: (whole, 0)}
            own = [each for each in inputs if each.name in fields and each.name not in fed]
            fed |= {each.name for each in own}
            offered += fields
            attributes = tuple(_attribute(each, fields[each.name], vertex, scope) for each in own)
            if attributes:
                if whole.itemsize % 4 or whole.itemsize > _MAX_ROW_BYTES:
                    raise ArgumentError(
                        f"the rows of {buffer.name!r} have {whole.itemsize:,} bytes; they must be "
                        f"a multiple of 4, up to {_MAX_ROW_BYTES:,}"
                    )
                layout = RowLayout(whole.itemsize, bool(per_instance), attributes)
                buffers.append(VertexBuffer(read, layout))
    for each in inputs:
        if each.name not in fed:
            raise vertex.line.error(
                f"no buffer or field of vertices or instances is named {each.name!r}; there are: "
                f"{listed(offered)}"
            )
    indices = None
    if raster.indices is not None:
        indices, counts[0] = words(lookup, "indices", raster.indices, 1, linker)
    if raster.indirect is None:
        return OwnDraw(state, tuple(buffers), indices, (counts[0], counts[1]))
    each_draw = 5 if indices else 4
    arguments, length = words(lookup, "indirect", raster.indirect, each_draw, linker)
    if length % each_draw:
        raise ArgumentError(f"indirect needs {each_draw} numbers for each draw; it holds {length}")
    return OwnDraw(state, tuple(buffers), indices, arguments)


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _rows(lookup: Lookup, linker: Linker, given: object) -> tuple[Read, TransientBuffer]:
    found = lookup.find(given) if isinstance(given, Buffer | str) else None
    read = found.read() if found else None
    if not found or not isinstance(found.resource, TransientBuffer) or not isinstance(read, Read):
        raise ArgumentError(f"vertices and instances are counts or gx.Buffers; got {brief(given)}")
    linker.add_argument(Use(found, written=False))
    return read, found.resource


def _attribute(
    member: Member, field: tuple[Any, ...], vertex: Declaration, scope: Scope
) -> tuple[int, str, int]:
    dtype, offset = field[:2]
    taken = scope.layout(member.type, vertex.line)
    length = int(np.prod(dtype.shape))
    name, lengths = _FORMATS.get((dtype.base.str[1:], taken.dtype.base.kind), ("", ()))
    # A vec4 takes three components too, and its fourth is then 1.
    if length not in lengths or length < min(taken.count or 1, 3):
        raise vertex.line.error(
            f"{member.name!r} is a {taken.name}, which cannot be read from rows of {length} "
            f"{dtype.base}; rows of {taken.count or 1} {taken.dtype.base} fit"
        )
    if offset % 4:
        raise vertex.line.error(
            f"{member.name!r} is at byte {offset} of its row, not a multiple of 4"
        )
    location = scope.integer(member.attributes["location"][0], vertex.line)
    return location, name + f"x{length}" * (length > 1), offset
