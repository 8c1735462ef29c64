"""glTF nodes as a pygfx graph: transforms, meshes, instances and skins."""

from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ... import _limits as limits
from ..assets import check_limit
from ..origin import is_coarse, new_origin
from .accessors import Accessors, check_range
from .document import Document
from .entry import Entry
from .materials import Materials, uv_channels
from .points_lines import Part, make_points_or_lines, read_points_or_lines
from .primitives import Vertices, count_triangles, read_geometry


class Hierarchy:
    def __init__(self, top: Entry) -> None:
        self.nodes = top.children("nodes")
        self._children = [node.indices("children", "nodes") for node in self.nodes]
        self.parents: dict[int, int] = {}
        for parent, children in enumerate(self._children):
            for child in children:
                if self.parents.setdefault(child, parent) != parent:
                    raise self.nodes[child].error(
                        f"is a child of both node {self.parents[child]} and node {parent}, "
                        "but nodes must form trees, with no cycle or shared branch"
                    )
        self.roots = [index for index in range(len(self.nodes)) if index not in self.parents]
        unreached, level, depth = set(range(len(self.nodes))), set(self.roots), 0
        while level:
            unreached -= level
            level = {child for index in level for child in self._children[index]}
            depth += 1
        if unreached:
            raise self.nodes[min(unreached)].error("is in a cycle of nodes, or below one")
        check_limit(top.path, "levels of nodes", depth, limits.MAX_NODE_DEPTH)

    def below(self, roots: list[int]) -> list[int]:
        """Those nodes and their descendants, each once, in depth-first order."""
        found: dict[int, None] = {}
        pending = roots[::-1]
        while pending:
            if (index := pending.pop()) not in found:
                found[index] = None
                pending += self._children[index][::-1]
        return list(found)

    def above(self, index: int) -> list[int]:
        """A node and its ancestors."""
        line = [index]
        while line[-1] in self.parents:
            line.append(self.parents[line[-1]])
        return line


_INSTANCING = "EXT_mesh_gpu_instancing"


class NodeGraph:
    """The objects of the nodes that are `shown`, under `root`."""

    def __init__(
        self,
        document: Document,
        accessors: Accessors,
        tree: Hierarchy,
        shown: list[int],
        variant: int | None,
    ) -> None:
        _check_size(document, [tree.nodes[index] for index in shown])
        self._document, self._accessors, self._tree = document, accessors, tree
        self._materials = Materials(document, variant)
        self._parts: dict[str, list[Part]] = {}
        self._skeletons: dict[str, Any] = {}
        skins = document.top.children("skins")
        self._joints = {joint for skin in skins for joint in skin.indices("joints", "nodes")}
        self.root = gfx.Scene()
        self.objects: dict[int, Any] = {}
        self.meshes = {index: self._meshes(tree.nodes[index]) for index in shown}
        for index in shown:
            self._object(index)
        for index in shown:
            for mesh in self.meshes[index]:
                if isinstance(mesh, gfx.SkinnedMesh):
                    self._bind(mesh, tree.nodes[index].resolve("skin", "skins"))

    def recentre(self) -> None:
        """Where the meshes are too far out for the GPU's floats, bring all the nodes in."""
        meshes = [mesh for group in self.meshes.values() for mesh in group]
        # Nearly always, one mesh shows that there is no need.
        if not meshes or not is_coarse(_placed_box(meshes[0])):
            return
        origin = new_origin(np.vstack(list(map(_placed_box, meshes))), self._document.notes)
        if origin.any():
            group = gfx.Group().add(*self.root.children)
            group.local.position = -origin
            self.root.add(group)

    def _object(self, index: int) -> Any:
        """A node's object. Joints from outside the scene are placed too, with nothing on them."""
        if index not in self.objects:
            node, meshes = self._tree.nodes[index], self.meshes.get(index, [])
            if index in self._joints:
                thing = gfx.Bone().add(*meshes)
            else:
                thing = meshes[0] if len(meshes) == 1 else gfx.Group().add(*meshes)
            thing.name = node.name or thing.name
            _place(thing.local, node)
            if visibility := node.extension("KHR_node_visibility"):
                thing.visible = visibility.flag("visible", True)
            parent = self._tree.parents.get(index)
            (self.root if parent is None else self._object(parent)).add(thing)
            self.objects[index] = thing
        return self.objects[index]

    def _meshes(self, node: Entry) -> list[Any]:
        if "mesh" not in node:
            return []
        entry = node.resolve("mesh", "meshes")
        instances = self._instances(node)
        if instances is not None and not len(instances):
            return []
        meshes = []
        for geometry, material in self._primitives(entry):
            if not hasattr(geometry, "indices"):
                mesh = make_points_or_lines((geometry, material), instances)
            elif instances is not None:
                mesh = gfx.InstancedMesh(geometry, material, len(instances))
                mesh.instance_buffer.data["matrix"] = instances.transpose(0, 2, 1)
            elif "skin" in node and hasattr(geometry, "skin_indices"):
                mesh = gfx.SkinnedMesh(geometry, material)
            else:
                mesh = gfx.Mesh(geometry, material)
            if targets := len(getattr(geometry, "morph_positions", ())):
                weights = entry.numbers("weights", [0] * targets)
                mesh.morph_target_influences = node.numbers("weights", weights)
            mesh.name = entry.name
            mesh.cast_shadow = mesh.receive_shadow = isinstance(mesh, gfx.Mesh)
            meshes.append(mesh)
        return meshes

    def _primitives(self, mesh: Entry) -> list[Part]:
        if mesh.where not in self._parts:
            parts = self._parts[mesh.where] = []
            for primitive in mesh.children("primitives"):
                material = self._materials.of(primitive)
                if not count_triangles(primitive):
                    continue
                vertices = Vertices(self._document, self._accessors, primitive)
                if not vertices.has_faces:
                    part = read_points_or_lines(self._document, vertices, material)
                    parts += [part] if part else []
                elif geometry := read_geometry(self._document, vertices, uv_channels(material)):
                    parts.append((geometry, material))
        return self._parts[mesh.where]

    def _instances(self, node: Entry) -> NDArray[np.float64] | None:
        if (extension := node.extension(_INSTANCING)) is None:
            return None
        if "skin" in node:
            self._document.note("Meshes that are both instanced and skinned are drawn unskinned.")
        attributes, count = extension.child("attributes"), _count_instances(node)

        def column(key: str, default: tuple[int, ...]) -> NDArray[Any]:
            if key not in attributes:
                return np.tile(default, (count, 1))
            values = self._accessors.floats(attributes, key, f"VEC{len(default)}")
            if len(values) != count or not np.isfinite(values).all():
                raise attributes.error(f"must have finite values for {count:,} instances", key)
            return values

        from scipy.spatial.transform import Rotation  # slow to import

        matrices = np.tile(np.eye(4), (count, 1, 1))
        turns = Rotation.from_quat(unit_quaternions(column("ROTATION", (0, 0, 0, 1))))
        matrices[:, :3, :3] = turns.as_matrix() * column("SCALE", (1, 1, 1))[:, None]
        matrices[:, :3, 3] = column("TRANSLATION", (0, 0, 0))
        return matrices

    def _bind(self, mesh: Any, skin: Entry) -> None:
        joints = skin.indices("joints", "nodes")
        check_range(skin, mesh.geometry.skin_indices.data, len(joints), "joints")
        if skin.where not in self._skeletons:
            inverses = [np.eye(4)] * len(joints)
            if "inverseBindMatrices" in skin:
                columns = self._accessors.floats(skin, "inverseBindMatrices", "MAT4")
                if len(columns) < len(joints):
                    raise skin.error(f"has {len(columns)} matrices for {len(joints)} joints")
                inverses = list(columns.reshape(-1, 4, 4).transpose(0, 2, 1)[: len(joints)])
            self._skeletons[skin.where] = gfx.Skeleton(list(map(self._object, joints)), inverses)
        mesh.bind(self._skeletons[skin.where], np.eye(4))


def unit_quaternions(values: Any) -> NDArray[np.float64]:
    """Normalised along the last axis. All zeros means no turn."""
    quaternions = np.asarray(values, float)
    length = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    return np.where(length > 0, quaternions / np.where(length > 0, length, 1), (0, 0, 0, 1))


def _placed_box(mesh: Any) -> NDArray[np.float64]:
    """Two opposite corners of the mesh's box, wherever in the world it is drawn."""
    points, matrices = mesh.geometry.positions.data, mesh.world.matrix[None]
    if isinstance(mesh, gfx.InstancedMesh):
        matrices = matrices @ mesh.instance_buffer.data["matrix"].mT
    elif isinstance(mesh, gfx.SkinnedMesh):
        matrices = (mesh.skeleton.bones[0].world.matrix @ mesh.skeleton.bone_inverses[0])[None]
    box = np.array([[*points.min(axis=0), 1], [*points.max(axis=0), 1]], float)
    placed: NDArray[np.float64] = (box @ matrices.mT)[..., :3].reshape(-1, 3)
    return placed


def _place(transform: Any, node: Entry) -> None:
    if "matrix" in node:
        transform.state_basis = "matrix"  # kept whole: decomposing fails at scale 0
        transform.matrix = np.reshape(node.numbers("matrix", range(16)), (4, 4)).T
    else:
        transform.position = node.numbers("translation", (0, 0, 0))
        transform.rotation = unit_quaternions(node.numbers("rotation", (0, 0, 0, 1)))
        transform.scale = node.numbers("scale", (1, 1, 1))


def _count_instances(node: Entry) -> int:
    if (extension := node.extension(_INSTANCING)) is None:
        return 1
    attributes = extension.child("attributes")
    keys = attributes.keys()
    return attributes.resolve(keys[0], "accessors").count("count") if keys else 1


def _check_size(document: Document, nodes: list[Entry]) -> None:
    meshes = document.top.children("meshes")
    sizes = [list(map(count_triangles, mesh.children("primitives"))) for mesh in meshes]
    objects = triangles = 0
    for node in nodes:
        size = sizes[node.index("mesh", "meshes")] if "mesh" in node else []
        objects += _count_instances(node) * max(len(size), 1)
        triangles += _count_instances(node) * sum(size)
    check_limit(document.path, "triangles", triangles, limits.MAX_TRIANGLES)
    check_limit(document.path, "objects", objects, limits.MAX_OBJECTS)
