"""Reading one scene of a glTF file, with one of its cameras and one of its clips."""

from numbers import Integral
from pathlib import Path

from ..._errors import ArgumentError
from ..assets import Model
from .accessors import Accessors
from .animation import Clip
from .document import Document
from .entry import Entry
from .graph import Graph
from .hierarchy import Hierarchy
from .optics import add_light, make_camera, mount

Choice = int | str | None


def read_gltf(path: Path, scene: Choice, camera: Choice, clip: Choice) -> Model:
    document = Document(path)
    top = document.top
    tree = Hierarchy(top)
    shown = tree.below(_scene_roots(top, tree, scene))
    viewpoint = _camera_node(top, tree, shown, camera)
    animations = top.children("animations")
    chosen_clip = _choose(path, "clip", clip, dict(enumerate([a.name] for a in animations)))

    accessors = Accessors(document)
    graph = Graph(document, accessors, tree, shown)
    for index in shown:
        add_light(tree.nodes[index], graph.objects[index])
    model = Model(graph.root, notes=document.notes)
    moved: set[int] = set()
    if chosen_clip is not None:
        pose = Clip(animations[chosen_clip], accessors, graph)
        pose(0.0)
        if pose.nodes and pose.duration > 0:
            model.animate, model.duration, moved = pose, pose.duration, pose.nodes
    if viewpoint is not None:
        model.camera = make_camera(tree.nodes[viewpoint].resolve("camera", "cameras"))
        _carry_camera(model, graph.objects[viewpoint], not moved.isdisjoint(tree.above(viewpoint)))
    return model


def _carry_camera(model: Model, node: object, node_moves: bool) -> None:
    """A camera that the clip leaves alone stays free for the user to move."""
    camera, pose = model.camera, model.animate
    mount(camera, node)
    if pose and node_moves:

        def animate(time: float) -> None:
            pose(time)
            mount(camera, node)

        model.animate = animate


def _scene_roots(top: Entry, tree: Hierarchy, choice: Choice) -> list[int]:
    scenes = top.children("scenes")
    if choice is None and "scene" in top and scenes:
        choice = top.index("scene", "scenes")
    index = _choose(top.path, "scene", choice, dict(enumerate([scene.name] for scene in scenes)))
    return tree.roots if index is None else scenes[index].indices("nodes", "nodes")


def _camera_node(top: Entry, tree: Hierarchy, shown: list[int], choice: Choice) -> int | None:
    """A camera answers to its own name and to its node's, which is the one that Blender shows."""
    holders = [index for index in shown if "camera" in tree.nodes[index]]
    for index in holders:
        if choice and choice == tree.nodes[index].name:
            return index
    placed: dict[int, list[int]] = {}
    for index in holders:
        placed.setdefault(tree.nodes[index].index("camera", "cameras"), []).append(index)
    names = {
        camera: [top.nth("cameras", camera).name, *(tree.nodes[index].name for index in nodes)]
        for camera, nodes in sorted(placed.items())
    }
    chosen = _choose(top.path, "camera", choice, names)
    return None if chosen is None else placed[chosen][0]


def _choose(path: Path, what: str, choice: Choice, names: dict[int, list[str]]) -> int | None:
    """The index that `choice` is or names. By default the first, if there is any."""
    if choice is None:
        return next(iter(names), None)
    for index, aliases in names.items():
        if isinstance(choice, str) and choice and choice in aliases:
            return index
        if isinstance(choice, Integral) and not isinstance(choice, bool) and choice == index:
            return index
    if not names:
        raise ArgumentError(f"{what}={choice!r}, but there is no {what} to choose in {path}")
    valid = ", ".join(
        " or ".join(map(repr, [index, *dict.fromkeys(filter(None, aliases))]))
        for index, aliases in names.items()
    )
    raise ArgumentError(f"{what} must be one of {valid} in {path}; got {choice!r}")
