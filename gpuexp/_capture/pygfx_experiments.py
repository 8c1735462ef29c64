"""Layers that change what pygfx's renderer draws, and leave the user's scene as it is."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
import pygfx
import wgpu

from .callers import caller, users_line
from .canvases import Pixels, picture_of_texture
from .hooks import Call, Layer, intercepts

_RENDERER = "pygfx.renderers.wgpu.engine.renderer"
_LIGHTS = ("point_lights", "directional_lights", "spot_lights")


class PygfxFrames(Layer):
    """Notes what pygfx draws and uploads in a few frames. Call `next_frame` ahead of each."""

    def __init__(self) -> None:
        self.frames = 0
        self.renders: list[tuple[Any, Any, Any, dict[str, Any]]] = []  # of the last frame
        self.vertices = Counter[Any]()  # of each object in the last frame
        self.lights: dict[Any, None] = {}
        self.upload_seconds: dict[Any, float] = defaultdict(float)  # by pygfx resource
        self._digests: dict[Any, list[bytes]] = defaultdict(list)
        self._states: dict[Any, dict[int, object]] = defaultdict(dict)  # by node, and by frame
        self._marked_at: dict[Any, str] = {}
        self._is_rendering = False

    def next_frame(self) -> None:
        self.frames, self.renders, self.vertices = self.frames + 1, [], Counter()

    @property
    def renderers(self) -> list[Any]:
        return list(dict.fromkeys(renderer for renderer, *_ in self.renders))

    @property
    def scenes(self) -> list[Any]:
        return list(dict.fromkeys(scene for _, scene, *_ in self.renders))

    @property
    def changing(self) -> set[Any]:
        """The objects and lights that moved, were edited, or were missing from a frame."""
        return {
            node
            for node, states in self._states.items()
            if len(states) < self.frames
            or len(set(states.values())) > 1
            or any(
                isinstance(each, pygfx.Buffer) and each in self._marked_at
                for each in dict.values(getattr(node, "geometry", None) or {})
            )
        }

    @property
    def unchanged(self) -> dict[Any, str]:
        """The user's line for each resource that it has every frame upload with the same data."""
        return {
            resource: self._marked_at[resource]
            for resource, digests in self._digests.items()
            if resource in self._marked_at and len(digests) >= self.frames > len(set(digests)) == 1
        }

    @intercepts("pygfx.resources._base:Resource._gfx_mark_for_sync")
    def _mark(self, call: Call, resource: Any) -> None:
        call(resource)
        if not self._is_rendering:
            self._marked_at[resource] = users_line(caller())

    @intercepts(f"{_RENDERER}:WgpuRenderer.render")
    def _render(self, call: Call, renderer: Any, scene: Any, camera: Any, **options: Any) -> None:
        self.renders.append((renderer, scene, camera, options))
        self._is_rendering = True
        try:
            call(renderer, scene, camera, **options)
        finally:
            self._is_rendering = False

    @intercepts(f"{_RENDERER}:WgpuRenderer._render_recording")
    def _record(self, call: Call, renderer: Any, state: Any, flat: Any, viewport: Any) -> Any:
        for wrapper in flat._wobject_wrappers:
            wobject = wrapper.wobject
            for container in wrapper.render_containers:
                count, instances, *_ = (container.render_info or {}).get("indices", (0, 0))
                self.vertices[wobject] += count * instances
            material = wobject.material, wobject.material.uniform_buffer.data.tobytes()
            pose = wobject.world.matrix.tobytes()
            self._states[wobject][self.frames] = pose, id(wobject.geometry), *material
        for light in (light for kind in _LIGHTS for light in flat.lights[kind]):
            self.lights[light] = None
            self._states[light][self.frames] = light.uniform_buffer.data.tobytes()
        return call(renderer, state, flat, viewport)

    @intercepts(f"{_RENDERER}:update_resource")
    def _update(self, call: Call, resource: Any) -> None:
        began = perf_counter()
        call(resource)
        self.upload_seconds[resource] += perf_counter() - began
        if resource.data is not None:
            content = np.ascontiguousarray(resource.data).reshape(-1).view(np.uint8)
            digest = hashlib.sha1(content.data, usedforsecurity=False)
            self._digests[resource].append(digest.digest())

    def picture(self) -> Pixels | None:
        """Render the last frame's scenes again as they are now, with none of the user's code.

        A program that animates by its own clock thus gives the same picture twice.
        """
        renderer = self.renderers[0]
        target = renderer.target
        size = target.size[:2] if hasattr(target, "size") else target.get_physical_size()
        usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.COPY_SRC
        texture = pygfx.Texture(
            dim=2, size=(*size, 1), format="rgba8unorm-srgb", colorspace="physical", usage=usage
        )
        for own, scene, camera, options in self.renders:
            if own is renderer:
                renderer.render(scene, camera, **options | {"flush": False})
        renderer.flush(texture)
        return picture_of_texture(texture._wgpu_object)


class UpdateTime(Layer):
    """Times pygfx's uploads, with its preparing of their data."""

    seconds = 0.0

    @intercepts(f"{_RENDERER}:update_resource")
    def _update(self, call: Call, resource: Any) -> None:
        began = perf_counter()
        call(resource)
        self.seconds += perf_counter() - began


class WithoutObjects(Layer):
    """Takes nodes, but not their children, out of pygfx's walk of a scene.

    That spares all that pygfx does for them: transforms, skeletons, layout, sorting and draws.
    """

    def __init__(self, left_out: Collection[Any]) -> None:
        self._left_out = left_out

    @intercepts(f"{_RENDERER}:FlatScene._iter_scene")
    def _walk(self, call: Call, flat: Any, node: Any, *order: Any) -> Any:
        found = call(flat, node, *order)
        if node is not flat.scene:
            return found
        return (each for each in found if each[0]._self() not in self._left_out)


def helpers_of(drawn: Collection[Any]) -> dict[Any, set[Any]]:
    """Return the nodes that are not drawn but place those that are, each with those it places."""
    users: dict[Any, set[Any]] = defaultdict(set)
    for wobject in drawn:
        skeleton = getattr(wobject, "skeleton", None)
        for node in (wobject.parent, *(skeleton.bones if skeleton else ())):
            while node is not None and wobject not in users[node._self()]:
                users[node._self()].add(wobject)
                node = node.parent
    return {
        node: own
        for node, own in users.items()
        if node.material is None and not isinstance(node, pygfx.Light)
    }


class KeptStates(Layer):
    """Collects in `states` what pygfx compiles for each number of lights, to keep that alive."""

    def __init__(self, states: set[Any]) -> None:
        self._states = states

    @intercepts(f"{_RENDERER}:get_renderstate")
    def _keep_state(self, call: Call, *args: Any) -> Any:
        self._states.add(state := call(*args))
        return state


class Substitution(Layer):
    """Draws as if some objects were hidden, and others had been added to each scene."""

    def __init__(self, hidden: Collection[Any], added: Mapping[Any, Sequence[Any]]) -> None:
        self._hidden, self._added = hidden, added

    @intercepts(f"{_RENDERER}:FlatScene._iter_scene")
    def _walk(self, call: Call, flat: Any, node: Any, *order: Any) -> Any:
        found = call(flat, node, *order)
        if node is not flat.scene:
            return found
        kept = [each for each in found if each[0] not in self._hidden]
        return kept + [(each, 0) for each in self._added.get(node, ())]


class WithoutUpdates(Layer):
    """Does not upload these resources. Their edits stay marked, and go with their next upload."""

    def __init__(self, resources: Collection[Any]) -> None:
        self._resources = resources

    @intercepts(f"{_RENDERER}:update_resource")
    def _update(self, call: Call, resource: Any) -> None:
        if resource not in self._resources:
            call(resource)


@contextmanager
def at_scale_one(renderers: Sequence[Any]) -> Iterator[None]:
    """Make renderers draw one pixel for each of their target's meanwhile."""
    before = [(each, each._pixel_scale, each._pixel_ratio) for each in renderers]
    try:
        for renderer in renderers:
            renderer.pixel_scale = min(renderer.pixel_scale, 1)
        yield
    finally:
        for renderer, scale, ratio in before:
            renderer._pixel_scale, renderer._pixel_ratio = scale, ratio


@contextmanager
def without_ppaa(renderers: Sequence[Any]) -> Iterator[None]:
    """Switch off the renderers' anti-aliasing pass meanwhile."""
    before = [(each, each.effect_passes) for each in renderers]
    try:
        for renderer in renderers:
            renderer.ppaa = "none"
        yield
    finally:
        for renderer, passes in before:
            renderer.effect_passes = passes
