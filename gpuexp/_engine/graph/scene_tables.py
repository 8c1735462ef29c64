"""The scene's tables: its geometry and materials, in bins that any user's shader can bind."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._errors import ArgumentError, UnfitError, brief
from ..ir.draws import Binding, Bindings, Geometry, State, concatenated_ranges
from ..ir.formats import Format
from ..ir.interning import digest, interned, interned_data
from ..ir.limits import Limits
from ..ir.live import QUAD_INDICES, LiveData, Rows, derived, words_of
from ..ir.meshes import MeshSet
from ..ir.raster_state import Blend, Cull
from ..ir.resources import Data, Image, Stream, Target
from ..ir.tasks import RenderTask, Task, programs_of
from ..shaderlib.points_lines import POINT, Form, bound_as
from ..shaderlib.variant import Family, MeshPass
from ..shaders.compose import compose
from ..shaders.reflect import Constant
from .material_arrays import ArraySet, array_sets
from .mesh_draws import is_physical
from .texture import Texture

if TYPE_CHECKING:
    import pandas as pd

# As in wgsl/tables/objects.wgsl.
MAX_BINS = 1 << 10
_TABLE_WIDTH = 4096
_CULL_FLAGS = {Cull.NONE: 0, Cull.BACK: 1, Cull.FRONT: 2}
_CUTOUT_FLAG, _BINNED_FLAG, _FLAG_BITS = 4, 8, 4


@dataclass(frozen=True, eq=False)
class IdLayout:
    """The texture of the role `visibility`, and the bit at which its ids hold the object."""

    target: Target
    shift: Data


@dataclass(frozen=True, eq=False)
class Shared:
    """What the bins of one `SceneTables` have in common."""

    meshes: MeshSet
    object_table: Image
    ids: IdLayout | None
    has_materials: bool


@dataclass(frozen=True, eq=False, repr=False)
class Bin:
    """Meshes whose buffers, maps and shader agree, so that one dispatch can read them all.

    Attributes:
        number: Its place in `SceneTables.bins`, and the value of `current_bin`.
        deformed: Whether its meshes are skinned or morphed.
        cutout: Whether any of them has a cut-out material.
    """

    number: int
    deformed: bool
    cutout: bool
    _shared: Shared
    _geometry: Geometry
    _materials: frozenset[int]
    _constants: Mapping[str, Constant]
    _bindings: Bindings

    @property
    def positions(self) -> NDArray[np.float32]:
        """N x 3, unposed. A mesh's vertices start at its `first_vertex`."""
        return _read_only(self._geometry.vertices[0].array["position"])

    @property
    def triangles(self) -> NDArray[np.uint32]:
        """N x 3. A mesh's start at its `first_triangle`, and count from its `first_vertex`."""
        return _read_only(self._geometry.indices.array.reshape(-1, 3))

    def __repr__(self) -> str:
        return f"<Bin {self.number}, of {len(self._materials):,} materials>"


@dataclass(frozen=True, eq=False, repr=False)
class PointBin:
    """Opaque points of one material and one buffer, which one dispatch can read.

    Attributes:
        number: Its place in `SceneTables.points`, and the value of `current_bin`.
        pieces: A row for each run of points: `first_point`, `points` and `instances`.
        discs: Whether they are plain discs, and not markers, sprites or blobs.
    """

    number: int
    pieces: "pd.DataFrame"
    discs: bool
    _shared: Shared
    _state: State
    _nodes: Data
    _constants: Mapping[str, Constant]
    _bindings: Bindings

    @property
    def positions(self) -> NDArray[np.float32]:
        """N x 3, unposed. A piece's start at its `first_point`."""
        return _read_only(self._nodes.array.view(POINT)["position"])

    @property
    def sizes(self) -> NDArray[np.float32]:
        """Each point's own factor of its material's size."""
        return _read_only(self._nodes.array.view(POINT)["size"])

    @property
    def live(self) -> bool:
        """Whether its points change, so that the arrays are only as the scene was read."""
        return isinstance(self._nodes, LiveData)

    def __repr__(self) -> str:
        return f"<PointBin {self.number}, of {self.pieces['points'].sum():,} points>"


@dataclass(frozen=True, eq=False, repr=False)
class SceneTables:
    """The scene's geometry and materials, for the `tables=` of a `Compute` or a `Raster`.

    Attributes:
        bins: The meshes, in groups that one dispatch can each read.
        points: The opaque points, likewise.
        clockwise: Whether front faces wind clockwise on the screen, as the camera is mirrored.

    Example:
        tables = frame.scene_tables("opaque")
        for row in tables.meshes.itertuples():
            triangles = tables.bins[row.bin].triangles[row.first_triangle :][: row.triangles]
    """

    bins: tuple[Bin, ...]
    points: tuple[PointBin, ...]
    clockwise: bool
    _shared: Shared
    _bin_of: NDArray[np.int64]  # for each of the scene's meshes, or -1

    @cached_property
    def meshes(self) -> "pd.DataFrame":
        """A row for each mesh: its bin, its ranges of objects, triangles and vertices, and more."""
        import pandas as pd  # slow to import

        meshes, chosen = self._shared.meshes, np.flatnonzero(self._bin_of >= 0)
        rows = meshes.table[chosen]
        materials = [meshes.materials[each] for each in rows["material"]]
        return pd.DataFrame(
            {
                "mesh": chosen,
                "path": ["/".join(meshes.paths[each]) for each in chosen],
                "bin": self._bin_of[chosen],
                "first_object": rows["first_object"],
                "objects": rows["object_count"],
                "first_triangle": rows["first_index"] // 3,
                "triangles": rows["index_count"] // 3,
                "first_vertex": rows["first_vertex"],
                "vertices": rows["vertex_count"],
                "material": rows["material"],
                "cull": [each.cull.value for each in materials],
                "cutout": np.array([each.cutout for each in materials], bool),
                "opaque": _is_opaque(meshes)[chosen],
                "casts_shadow": rows["casts_shadow"],
                "live": meshes.is_live[chosen],
            }
        )

    @property
    def visibility(self) -> Texture:
        """The texture that holds each pixel's `pack_triangle(id)`."""
        return Texture._describing(checked_ids(self._shared.ids).target)

    def __repr__(self) -> str:
        return f"<SceneTables: {len(self.bins)} bins of meshes, and {len(self.points)} of points>"


AnyBin = Bin | PointBin
Tables = SceneTables | AnyBin | Sequence[Bin] | Sequence[PointBin]


def bins_of(tables: object) -> tuple[AnyBin, ...]:
    """Check the argument `tables` of a pass, and list the bins that it stands for."""
    given = tables.bins if isinstance(tables, SceneTables) else tables
    bins = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not bins:
        raise ArgumentError("tables has no bins, so there is nothing for the pass to read")
    if {type(each) for each in bins} not in ({Bin}, {PointBin}):
        raise ArgumentError(
            f"tables must be frame.scene_tables(), or some of its bins or its points; got "
            f"{brief(tables)}"
        )
    return bins


def checked_ids(ids: IdLayout | None) -> IdLayout:
    if not ids:
        raise ArgumentError(
            "triangles' ids are packed only once the geometry is final, so do this "
            "in frame.defer('visibility', ...) or frame.with_visibility(...)"
        )
    return ids


def chosen_meshes(meshes: MeshSet, given: object) -> NDArray[np.intp]:
    if isinstance(given, str) and given in ("all", "opaque"):
        return np.flatnonzero(_is_opaque(meshes) | (given == "all"))
    import pandas as pd  # slow to import

    if isinstance(given, pd.DataFrame) and "mesh" in given:
        numbers = np.asarray(given["mesh"])
        if np.isin(numbers, np.arange(len(meshes.table))).all():
            return np.unique(numbers.astype(np.intp))
    raise ArgumentError(
        f"meshes must be 'all', 'opaque', or rows of frame.draws(name); got {brief(given)}"
    )


def build_tables(
    meshes: MeshSet,
    pages: Sequence[Geometry],
    chosen: NDArray[np.intp],
    limits: Limits,
    *,
    has_materials: bool,
    overridden: Sequence[frozenset[int]],
    ids: IdLayout | None,
    tasks: Sequence[Task],
    clockwise: bool,
) -> SceneTables:
    """`overridden` has the materials of each function that replaces only some of them."""

    def shader_of(number: int) -> tuple[bool, ...]:
        material = meshes.materials[number]
        if not has_materials:
            return False, False, material.cutout
        own = (number in each for each in overridden)
        return material.family is Family.PHONG, is_physical(MeshPass.GBUFFER, material), *own

    table, count = meshes.table, len(meshes.materials)
    keys = table["page"].astype(np.int64) * count + table["material"]
    kinds: dict[tuple[int, tuple[bool, ...]], list[int]] = defaultdict(list)
    for page, material in (divmod(each, count) for each in np.unique(keys[chosen]).tolist()):
        kinds[page, shader_of(material)].append(material)

    made: list[tuple[Geometry, ArraySet, dict[str, bool]]] = []
    bin_of_key: dict[int, int] = {}
    for (page, (phong, physical, *rest)), materials in kinds.items():
        stage = MeshPass.GBUFFER if has_materials else (MeshPass.DEPTH, MeshPass.CUTOUT)[rest[0]]
        for each in array_sets(meshes, limits, stage, materials):
            bin_of_key |= {page * count + material: len(made) for material in each.materials}
            made.append((pages[page], each, {"PHONG_FAMILY": phong, "PHYSICAL": physical}))
    if len(made) > MAX_BINS:
        raise UnfitError(f"the meshes need {len(made):,} bins; the limit is {MAX_BINS:,}")
    bin_of = np.full(len(table), -1)
    bin_of[chosen] = [bin_of_key[each] for each in keys[chosen].tolist()]

    flags = [_CULL_FLAGS[each.cull] | _CUTOUT_FLAG * each.cutout for each in meshes.materials]
    texture = object_table(
        meshes,
        table["first_vertex"],
        table["first_index"] // 3,
        bins=bin_of.clip(0),
        flags=np.array(flags, int)[table["material"]] | _BINNED_FLAG * (bin_of >= 0),
    )
    shared, bins = Shared(meshes, texture, ids, has_materials), list[Bin]()
    for number, (geometry, each, shader) in enumerate(made):
        deformed = len(geometry.vertices) > 1
        cutout = any(meshes.materials[material].cutout for material in each.materials)
        constants: dict[str, Constant] = {**shader, **meshes.constants, "MAPS": each.maps}
        constants |= {"SKINNED": deformed, "CUTOUT": cutout, "PLAIN_UVS": meshes.plain_uvs}
        own = frozenset(each.materials)
        bins.append(Bin(number, deformed, cutout, shared, geometry, own, constants, each.bindings))
    return SceneTables(tuple(bins), tuple(_point_bins(tasks, shared)), clockwise, shared, bin_of)


def object_table(
    meshes: MeshSet,
    first_vertex: NDArray[Any],
    first_triangle: NDArray[Any],
    *,
    bins: ArrayLike = 0,
    flags: ArrayLike = 0,
    copied: NDArray[np.bool_] | bool = False,
) -> Image:
    """Pack a texel for each object, from arrays with a row for each mesh.

    The instances of a `copied` mesh each have triangles of their own, one after another.
    """
    count, table = max(len(meshes.objects.array), 1), meshes.table
    texels = np.zeros((-(-count // _TABLE_WIDTH), min(count, _TABLE_WIDTH), 2), np.uint32)
    counts, rows = table["object_count"], texels.reshape(-1, 2)
    objects = concatenated_ranges(table["first_object"], counts)
    rows[objects, 0] = (first_vertex * MAX_BINS + bins).repeat(counts)
    starts = ((first_triangle << _FLAG_BITS) + flags).repeat(counts)
    if np.any(copied):
        steps = ((table["index_count"] // 3 * copied) << _FLAG_BITS).repeat(counts)
        starts += steps * (objects - table["first_object"].repeat(counts))
    rows[objects, 1] = starts
    return interned(("object table", digest(texels)), lambda: Image(texels, Format.RG32U))


def pulled_geometry(geometry: Geometry, streams: int) -> dict[str, Data]:
    """Its indices and its first few vertex buffers, as the module `vertices` binds them."""
    first, *others = sources = geometry.vertices[:streams]

    def interleaved() -> Data:
        rest = [words_of(each.array) for each in others]

        def joined(rows: Rows, values: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
            return rows, np.hstack([words_of(values), *(each[rows] for each in rest)])

        return derived(first, np.hstack([words_of(first.array), *rest]), joined)

    words = interned(("interleaved", sources), interleaved) if others else first
    return {"vertex_words": words, "vertex_indices": geometry.indices}


def pulled_positions(geometry: Geometry) -> dict[str, Data]:
    """As `pulled_geometry`, with 12 bytes a vertex, so that reading them wastes no bandwidth."""
    vertices = geometry.vertices[0]

    def positions(rows: Rows, values: NDArray[Any]) -> tuple[Rows, NDArray[Any]]:
        return rows, words_of(values)[:, :3].copy()

    def packed() -> Data:
        return derived(vertices, words_of(vertices.array)[:, :3].copy(), positions)

    words = interned(("positions", vertices), packed)
    return {"vertex_words": words, "vertex_indices": geometry.indices}


def check_limits(task: Task, limits: Limits) -> None:
    """Check a task that binds whole pages of geometry as storage buffers."""
    for program in programs_of(task):
        count = sum(each.kind == "storage" for each in compose(program).variables)
        if count > limits.storage_buffers:
            raise UnfitError(
                f"{task.name!r} needs {count} storage buffers; this device's limit is "
                f"{limits.storage_buffers}"
            )
    most = min(limits.storage_binding_bytes, limits.buffer_bytes)
    for use in task.uses():
        if isinstance(use, Data) and use.array.nbytes > most:
            raise UnfitError(
                f"{task.name!r} reads {use.array.nbytes:,} bytes of geometry at once; this "
                f"device's limit is {most:,}"
            )


def word(value: int) -> Data:
    """A uniform that is uploaded only once."""
    return interned_data(np.array([value], np.uint32))


def _point_bins(tasks: Sequence[Task], shared: Shared) -> Iterator[PointBin]:
    number, prefix = 0, bound_as("")
    for task in tasks:
        if not isinstance(task, RenderTask) or bound_as("picture") not in task.bindings:
            continue
        for index, state in enumerate(task.draws.states):
            drawn = dict(state.pipeline.program.snippets[0].constants)
            is_opaque = state.pipeline.blend is Blend.REPLACE and state.pipeline.depth_test[1]
            rows = task.draws.rows[task.draws.rows["state"] == index]
            if drawn["FORM"] >= Form.LINE or not is_opaque or not len(rows):
                continue
            firsts, counts = rows["base_vertex"] // 4, rows["index_count"] // 6
            pieces = np.stack([firsts, counts, rows["first_instance"], rows["live_count"] + 1], 1)
            given = {**task.bindings, **state.bindings}
            bindings: dict[str, Binding] = {k.removeprefix(prefix): x for k, x in given.items()}
            bindings["point_pieces"] = interned_data(pieces.astype(np.uint32))
            bindings["index_counts"] = Stream(QUAD_INDICES) if pieces[:, 3].any() else word(0)
            columns = {"first_point": firsts, "points": counts, "instances": rows["instances"]}
            nodes, discs = bindings["nodes"], drawn["FORM"] == Form.DISC
            assert isinstance(nodes, Data)
            constants = {"MAPPED": drawn["MAPPED"]}
            import pandas as pd  # slow to import

            table = pd.DataFrame(columns)
            yield PointBin(number, table, discs, shared, state, nodes, constants, bindings)
            number += 1


def _is_opaque(meshes: MeshSet) -> NDArray[np.bool_]:
    solid = np.array([each.deferred and not each.wireframe for each in meshes.materials], bool)
    return np.asarray(solid[meshes.table["material"]])


def _read_only(view: NDArray[Any]) -> NDArray[Any]:
    view.flags.writeable = False
    return view
