"""Says which pygfx object, or fastplotlib graphic, a draw or an upload is for."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pygfx

from .callers import caller, is_users_file, outwards, users_line
from .hooks import Call, Layer, intercepts

_ENGINE = "pygfx.renderers.wgpu.engine"


class Owners(Layer):
    """Follows pygfx through a frame, for the layers that count it or experiment on it."""

    def __init__(self) -> None:
        self.current: Any = None  # the object whose commands are being encoded
        self.marked_at: dict[Any, str] = {}  # the user's line that asked for a resource's upload
        self._of_container: dict[Any, Any] = {}
        self._of_resource: dict[Any, dict[Any, None]] = {}
        self._scenes: dict[Any, None] = {}
        self._cameras: set[Any] = set()

    @intercepts(f"{_ENGINE}.renderer:WgpuRenderer._render_recording")
    def _record(self, call: Call, renderer: Any, state: Any, flat: Any, viewport: Any) -> Any:
        self._scenes[flat.scene] = None
        self._cameras.add(renderer._shared.uniform_buffer._wgpu_object)
        for wrapper in flat._wobject_wrappers:
            for container in wrapper.render_containers:
                self._of_container[container] = wrapper.wobject
                for resource in _resources_of(container):
                    self._own(resource, wrapper.wobject)
        for kind in ("point_lights", "directional_lights", "spot_lights"):
            for light in flat.lights[kind]:
                matrices = light.shadow._gfx_matrix_buffer
                for each in matrices if isinstance(matrices, list) else [matrices]:
                    self._own(each, light)
        return call(renderer, state, flat, viewport)

    @intercepts(f"{_ENGINE}.pipeline:RenderPipelineContainer.draw")
    def _draw(self, call: Call, container: Any, *args: Any) -> None:
        self._encode(self._of_container.get(container), call, container, *args)

    @intercepts(f"{_ENGINE}.shadowutil:render_wobject_shadow")
    def _draw_shadow(self, call: Call, device: Any, light: Any, wobject: Any, *args: Any) -> None:
        self._encode(wobject, call, device, light, wobject, *args)

    @intercepts("pygfx.resources._base:Resource._gfx_mark_for_sync")
    def _mark(self, call: Call, resource: Any) -> None:
        """pygfx uploads inside `render`, but the line to change is the one that set the data."""
        call(resource)
        if any(map(is_users_file, outwards(frame := caller()))):
            self.marked_at[resource._wgpu_object] = users_line(frame)

    def of_resource(self, resource: Any) -> list[Any]:
        """Return the objects that bind a wgpu buffer or texture. The camera's belongs to none."""
        return [] if resource in self._cameras else list(self._of_resource.get(resource, ()))

    def is_cameras(self, resource: Any) -> bool:
        return resource in self._cameras

    def names(self) -> dict[Any, str]:
        """Name every object of the scenes drawn, so that no two share a name."""
        return names_in(self._scenes)

    def _own(self, resource: Any, wobject: Any) -> None:
        if (wgpu_object := getattr(resource, "_wgpu_object", None)) is not None:
            self._of_resource.setdefault(wgpu_object, {})[wobject] = None

    def _encode(self, wobject: Any, call: Call, *args: Any) -> None:
        self.current = wobject
        try:
            call(*args)
        finally:
            self.current = None


def names_in(scenes: Iterable[Any]) -> dict[Any, str]:
    """Name the objects and lights of some pygfx scenes, so that no two share a name."""
    wobjects = dict.fromkeys(each for scene in scenes for each in scene.iter())
    return numbered({each: _title_of(each) for each in wobjects if _can_cost(each)})


def numbered(titles: Mapping[Any, str]) -> dict[Any, str]:
    """Give a number to each title that is not the only one of its kind."""
    names, seen, totals = {}, Counter[str](), Counter(titles.values())
    for key, title in titles.items():
        seen[title] += 1
        names[key] = title if totals[title] == 1 else f"{title} #{seen[title]}"
    return names


def pygfx_topology(module: str, variables: Mapping[str, Any]) -> str | None:
    """Return the topology of a pipeline that pygfx made before `instrument`, as it binds that."""
    if module == f"{_ENGINE}.pipeline":
        return str(variables["self"].pipeline_info["primitive_topology"])
    if module == f"{_ENGINE}.shadowutil":
        return str(sys.modules[module].get_shadow_topology(variables["wobject"]))
    if module in (f"{_ENGINE}.effectpasses", f"{_ENGINE}.mipmapsutil", f"{_ENGINE}.blender"):
        return "triangle-strip"
    return None


def _resources_of(container: Any) -> Iterator[Any]:
    for group in (container.bindings_dicts or {}).values():
        for binding in group.values():
            yield getattr(binding.resource, "texture", binding.resource)


def _can_cost(wobject: Any) -> bool:
    return wobject.material is not None or isinstance(wobject, pygfx.Light)


def _title_of(wobject: Any) -> str:
    """Its class and name; or those of its graphic, or of the nearest parent that says something."""
    graphics = getattr(sys.modules.get("fastplotlib.graphics._base"), "WORLD_OBJECT_TO_GRAPHIC", {})
    if (graphic := graphics.get(wobject.id)) is not None:
        return _titled(graphic)
    parent = None if wobject.name else wobject.parent
    while parent is not None and not parent.name and type(parent) in (pygfx.Group, pygfx.Scene):
        parent = parent.parent
    return _titled(wobject) if parent is None else f"{_titled(wobject)} in {_titled(parent)}"


def _titled(thing: Any) -> str:
    return f"{type(thing).__name__} {str(thing.name)!r}" if thing.name else type(thing).__name__
