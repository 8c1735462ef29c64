"""Reading one scene of a glTF file, with a choice of its cameras, clips and variants."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from pathlib import Path

from ..._errors import ArgumentError, FileError
from ..assets import Model
from .accessors import Accessors
from .animation import Clip, driven
from .document import Document
from .entry import Entry
from .graph import Hierarchy, NodeGraph
from .materials import variants
from .optics import add_light, make_camera, mount

Choice = int | str | None
Clips = Choice | Sequence[int | str]


def read_gltf(
    path: Path, scene: Choice, camera: Choice, clip: Clips, variant: Choice = None
) -> Model:
    document = Document(path)
    top = document.top
    tree = Hierarchy(top)
    shown = tree.below(_scene_roots(top, tree, scene))
    viewpoint = _camera_node(top, tree, shown, camera)
    animations = _animations(document, clip)
    if variant is not None:
        variant = _choose(path, "variant", variant, _names(variants(top).children("variants")))

    accessors = Accessors(document)
    graph = NodeGraph(document, accessors, tree, shown, variant)
    for index in shown:
        add_light(tree.nodes[index], graph.objects[index])
    model = Model(graph.root, notes=document.notes)
    moved = _play(model, [Clip(animation, accessors, graph) for animation in animations])
    graph.recentre()
    if viewpoint is not None:
        model.camera = make_camera(tree.nodes[viewpoint].resolve("camera", "cameras"))
        _carry_camera(model, graph.objects[viewpoint], not moved.isdisjoint(tree.above(viewpoint)))
    return model


def _animations(document: Document, choice: Clips) -> list[Entry]:
    """The clips to play together."""
    path, animations = document.path, document.top.children("animations")
    names = _names(animations)
    if isinstance(choice, str) and choice == "all" and ["all"] not in names.values():
        choice = list(names)
    if isinstance(choice, list | tuple | range):
        indices = dict.fromkeys(_choose(path, "clip", each, names) for each in choice)
    else:
        indices = {_choose(path, "clip", choice, names): None}  # type: ignore[arg-type]
    chosen = [animations[index] for index in indices if index is not None]
    if clash := _clash(chosen):
        raise ArgumentError(f"clips of {path} cannot play together: {clash}. Choose one of them.")
    with suppress(FileError):  # a fault in a clip that is not played does no harm
        if choice is None and len(animations) > 1 and not _clash(animations):
            document.note(
                f"Only the first of {len(animations)} clips plays, and the others move other "
                f"things. clip={'all' if ['all'] not in names.values() else list(names)!r} "
                "plays them together."
            )
    return chosen


def _clash(animations: list[Entry]) -> str:
    """Two clips that set the same thing, in words."""
    owners: dict[tuple[int, str], str] = {}
    for animation in animations:
        label = f"{animation.where} {animation.name!r}" if animation.name else animation.where
        for node, part in sorted(driven(animation)):
            if (owner := owners.setdefault((node, part), label)) != label:
                return f"{owner} and {label} both set the {part} of nodes[{node}]"
    return ""


def _play(model: Model, clips: list[Clip]) -> set[int]:
    """Each clip loops at its own length. Returns the nodes that move."""
    for clip in clips:
        clip(0.0)
    moving = [clip for clip in clips if clip.nodes and clip.duration > 0]

    def animate(time: float) -> None:
        for clip in moving:
            clip(time)

    if moving:
        model.animate, model.duration = animate, max(clip.duration for clip in moving)
    return {node for clip in moving for node in clip.nodes}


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
    index = _choose(top.path, "scene", choice, _names(scenes))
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


def _names(entries: list[Entry]) -> dict[int, list[str]]:
    return {index: [entry.name] for index, entry in enumerate(entries)}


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
