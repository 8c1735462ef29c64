"""A graph's meshes into a mesh set, and the rigging that keeps it posed."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError
from ..ir.dynamic_buffers import DynamicBuffer
from ..ir.interning import digest, interned
from ..ir.live import MATERIALS, SHAPE, SHAPES
from ..ir.meshes import MESH, Material, MeshSet
from ..ir.resources import Data
from ..shaderlib.layouts import OBJECT, MapKind
from .changes import Changes, Part, Slot
from .graph import FoundMesh
from .instances import InstanceSource, instance_count
from .live_meshes import LiveMaterial, LiveShape
from .materials import Look, MaterialReader
from .pages import Pages
from .rig import CHUNK, InstanceRun, Palettes, Rigging
from .shapes import Layout, MeshGeometry, ShapeReader, wire_look
from .textures import LiveReader
from .transforms import Transforms, mirrored, placed

# What each object of a mesh has in common. Offsets count from the first bone or weight.
_EXTRA = np.dtype(
    [
        ("node", np.intp),
        ("receives_shadow", "?"),
        ("deformed", "?"),
        ("palette", "i8"),
        ("posed_by_bones", "?"),
        ("first_weight", "i8"),
        ("morphs", "i8"),
    ]
)
_NO_BOXES = np.zeros((0, 3), np.float32)
_UNDEFORMED = False, -1, False, 0, 0  # the last five of `_EXTRA`


def bones_of(mesh: Any) -> list[Any]:
    skeleton = getattr(mesh, "skeleton", None) if isinstance(mesh, gfx.SkinnedMesh) else None
    return list(skeleton.bones) if skeleton else []


class MeshReader:
    def __init__(
        self, materials: MaterialReader, transforms: Transforms, notes: list[str], changes: Changes
    ) -> None:
        self._changes = changes
        self._material_reader, self._transforms, self._notes = materials, transforms, notes
        self._shapes, self._pages = ShapeReader(notes), Pages()
        self._mirrored: list[bool] = mirrored(transforms.matrices).tolist()
        self._looks: dict[int, Look] = {}
        # By the ids of a material and a geometry, while neither can be live.
        self._pairs: dict[tuple[int, int], tuple[Look, MeshGeometry, int]] = {}
        self._is_static = changes.live.is_empty
        self._live_materials: list[LiveMaterial] = []
        self._live_shapes: dict[tuple[int, Layout], tuple[LiveShape, list[int]]] = {}
        self._materials: dict[Material, int] = {}
        self._material_of: dict[tuple[int, bool], int] = {}
        self._skins: dict[Hashable, tuple[int, int]] = {}
        self._palettes = Palettes()
        self._morphs: list[tuple[Any, int]] = []
        self._instances: dict[InstanceSource, list[InstanceRun]] = {}
        self._rows: list[tuple[Any, ...]] = []
        self._extras: list[tuple[Any, ...]] = []
        self._boxes: list[NDArray[np.float32]] = []
        self._orders: list[tuple[float, float, float]] = []
        self._paths: list[tuple[str, ...]] = []
        self._objects = self._weights = 0

    def add(self, found: FoundMesh) -> None:
        mesh, geometry = found.mesh, found.geometry
        morphed = mesh._morph_target_influences is not None  # the public getter raises if not
        is_plain = self._is_static and type(mesh) is gfx.Mesh and not morphed
        pair, node = (id(mesh.material), id(geometry)), self._transforms.index(mesh)
        if is_plain and (known := self._pairs.get(pair)):
            self._add_row(found, node, *known, self._mirrored[node], 1, -1, _UNDEFORMED)
            return
        look, bones = self._look(mesh), bones_of(mesh)
        if morphed and getattr(geometry, "morph_colors", None):
            self._notes.append("morphed colours are left out")
        wired = bool(look.material.wireframe)
        layout = Layout(look.color_mode, look.uv_channels, bool(bones), morphed, wired)
        shape, users = self._shape(mesh, layout)
        if shape is None:
            return
        material = self._material_index(look, shape)
        if is_plain:
            self._pairs[pair] = look, shape, material
        skin, palette, attached = self._skin(mesh, bones, shape)
        morphs = shape.deltas.shape[1]
        deformation = (
            shape.skin is not None,
            palette,
            attached,
            self._weights * bool(morphs),
            morphs,
        )
        if morphs:
            self._morphs.append((mesh, morphs))
            self._weights += morphs
        for flipped, count in self._runs(mesh, node):
            users.append(len(self._rows))
            self._add_row(found, node, look, shape, material, flipped, count, skin, deformation)

    def _add_row(
        self,
        found: FoundMesh,
        node: int,
        look: Look,
        shape: MeshGeometry,
        material: int,
        flipped: bool,
        count: int,
        skin: int,
        deformation: tuple[int, ...],
    ) -> None:
        location, casts = self._pages.locate(shape, flipped), found.mesh.cast_shadow
        self._rows.append((material, *location, self._objects, count, skin, 0, casts, flipped))
        self._extras.append((node, found.receives_shadow, *deformation))
        self._boxes.append(shape.box)
        self._orders.append((look.queue, found.group_order, found.render_order))
        self._paths.append(found.path)
        self._objects += count

    def _look(self, mesh: Any) -> Look:
        owner = self._changes.owner(Part.MATERIAL, mesh)
        key = id(mesh.material if owner is None else owner)
        if key not in self._looks:
            # A slot must not hold this reader, which holds a copy of all geometry.
            read = partial(_read_look, self._material_reader)
            if owner is None:
                self._changes.watch_static(Part.MATERIAL, mesh.material)
                self._looks[key] = read(mesh.material)
            else:
                again = LiveReader(self._changes, self._material_reader.textures, owner, read)
                slot = LiveMaterial(self._changes, owner, again, len(self._live_materials))
                self._live_materials.append(slot)
                self._looks[key] = slot.look
        return self._looks[key]

    def _shape(self, mesh: Any, layout: Layout) -> tuple[MeshGeometry | None, list[int]]:
        """With it comes the list of its rows in the mesh table, which is kept if it is live."""
        if (owner := self._changes.owner(Part.GEOMETRY, mesh)) is None:
            self._changes.watch_static(Part.GEOMETRY, mesh.geometry)
            return self._shapes.read(mesh.geometry, layout), []
        if (key := (id(owner), layout)) not in self._live_shapes:
            self._live_shapes[key] = LiveShape(self._changes, owner, layout, self._notes), []
        slot, users = self._live_shapes[key]
        return slot.shape, users

    def _material_index(self, look: Look, shape: MeshGeometry) -> int:
        key = id(look), shape.translucent
        if key not in self._material_of:
            material = look.with_translucent_vertices() if shape.translucent else look.material
            self._material_of[key] = self._materials.setdefault(material, len(self._materials))
        return self._material_of[key]

    def _runs(self, mesh: Any, node: int) -> list[tuple[bool, int]]:
        """How many objects the mesh has of each winding."""
        if instance_count(mesh) is None:
            return [(self._mirrored[node], 1)]
        source, world = InstanceSource(mesh, self._changes), self._transforms.matrices[node]
        local, runs = source.matrices(source.drawn), list[tuple[bool, int]]()
        flips = np.zeros(len(local), bool)
        for start in range(0, len(local), CHUNK):
            flips[start : start + CHUNK] = mirrored(placed(world, local[start : start + CHUNK]))
        for flipped in (False, True):
            if len(picks := source.drawn.start + np.flatnonzero(flips == flipped)):
                run = InstanceRun(len(self._rows) + len(runs), picks)
                self._instances.setdefault(source, []).append(run)
                runs.append((flipped, len(picks)))
        return runs

    def _skin(self, mesh: Any, bones: list[Any], shape: MeshGeometry) -> tuple[int, int, bool]:
        """The skin's number, its first bone, and whether the bones alone place the mesh."""
        if not shape.bones:
            return -1, -1, False
        if shape.bones > len(bones):
            raise ArgumentError(
                f"the mesh {mesh.name!r} uses bone {shape.bones - 1} of a skeleton of {len(bones)}"
            )
        attached, bind = mesh.bind_mode == "attached", np.asarray(mesh.bind_matrix, float)
        key = id(mesh.skeleton), bind.tobytes(), attached
        if key not in self._skins:
            palettes = self._palettes
            self._skins[key] = len(self._skins), len(palettes.nodes)
            # When attached, pygfx undoes the mesh's own transform and then applies it. Doing
            # neither is the same, and survives a scale of 0.
            left = np.eye(4) if attached else np.asarray(mesh.effective_bind_matrix_inv, float)
            for bone, inverse in zip(bones, mesh.skeleton.bone_inverses, strict=False):
                palettes.nodes.append(self._transforms.index(bone))
                palettes.left.append(left)
                palettes.attached.append(attached)
                palettes.right.append(np.asarray(inverse) @ bind)
        return *self._skins[key], attached

    def finish(self) -> tuple[MeshSet, Rigging]:
        table = np.array(self._rows, MESH)
        ranks = {order: rank for rank, order in enumerate(sorted(set(self._orders)))}
        table["rank"] = [ranks[order] for order in self._orders]
        counts = table["object_count"]
        extras = np.array(self._extras, _EXTRA)
        rigging = Rigging(
            nodes=extras["node"].copy(),
            first_object=table["first_object"],
            mirrored=table["mirrored"],
            boxes=np.concatenate([_NO_BOXES, *self._boxes], dtype=np.float32).reshape(-1, 2, 3),
            deformed=extras["deformed"],
            posed_by_bones=extras["posed_by_bones"],
            instances=self._instances,
            palettes=self._palettes,
            morphs=self._morphs,
            first_bone=self._objects,
        )
        objects = np.zeros(len(extras), OBJECT.dtype)
        objects["material"] = table["material"]
        objects["receives_shadow"], objects["morphs"] = extras["receives_shadow"], extras["morphs"]
        objects["palette"] = (rigging.first_bone + extras["palette"]) * (extras["palette"] >= 0)
        objects["first_weight"] = rigging.first_weight + extras["first_weight"]

        def repeated() -> Data:
            return Data(objects.view(f"V{objects.itemsize}").repeat(counts).view(objects.dtype))

        parts = (
            tuple(self._paths),
            tuple(self._materials),
            self._pages.geometries(self._changes),
            interned(("objects", digest(objects), digest(counts)), repeated),
            self._pages.morph_deltas(),
            rigging.rows,
        )
        key = "meshes", digest(table), parts, tuple(each.name for each in self._materials)
        meshes = interned(key, lambda: MeshSet(table, *parts))
        self._bind_slots(meshes, rigging)
        return meshes, rigging

    def _bind_slots(self, meshes: MeshSet, rigging: Rigging) -> None:
        changes, table = self._changes, meshes.table
        shapes = np.zeros(len(table), SHAPE)
        shapes["center"], shapes["extent"] = rigging.boxes[:, 0], rigging.boxes[:, 1]
        shapes["index_count"] = table["index_count"]
        for shape, users in self._live_shapes.values():
            shape.bind(self._pages, np.array(users, np.intp))
            shapes["index_count"][users] = shape.index_count
        changes.dynamic_buffers[SHAPES] = DynamicBuffer(shapes)
        if slots := self._live_materials:
            records = bytearray().join(each.look.material.record for each in slots)
            changes.dynamic_buffers[MATERIALS] = DynamicBuffer(
                np.frombuffer(records, "u4").reshape(len(slots), -1)
            )
        for slot in slots:
            slot.needs_plain_uvs = meshes.plain_uvs
        textures = self._material_reader.textures.slots
        for index, material in enumerate(meshes.materials):
            if not material.cutout:
                continue
            bases = (each.image for each in material.maps if each.kind is MapKind.BASE)
            deciding: list[Slot] = [textures[each] for each in bases if each in textures]
            deciding += [slots[material.live_row]] if material.live_row >= 0 else []
            for each in deciding:
                rows = np.flatnonzero(table["material"] == index)
                changes.cutouts[each] = np.union1d(changes.cutouts.get(each, rows), rows)


def _read_look(reader: MaterialReader, material: Any) -> Look:
    look = reader.read(material)
    if getattr(material, "wireframe", False):
        return wire_look(look, material.wireframe_thickness)
    return look
