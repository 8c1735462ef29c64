"""The fixes for a pygfx program: how each is tried without an edit, and how it is written."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import Any

from ..._capture import pygfx_experiments as pygfx
from ..._capture.hooks import Layer, intercepting
from ..._report.code.expressions import Names, is_name, name_of
from . import pygfx_edits as edits
from .subject import Fix

_MIN_DRAWS_SAVED = 10
_IMPORTS = "from typing import Any\n\nimport numpy as np\nimport pygfx as gfx\n"


@dataclass(frozen=True)
class _Edit:
    """`code` has the lines for each renderer or scene, in which "{}" stands for its name."""

    applied: Callable[[], AbstractContextManager[object]]
    code: dict[Any, str]
    functions: tuple[Callable[..., Any], ...] = ()  # That the code calls.


def fixes_for(frames: pygfx.PygfxFrames, seconds_to_compile: float) -> list[Fix]:
    """List the fixes that apply to what was watched."""
    fixes, changing = [], frames.changing
    if scaled := [each for each in frames.renderers if each.pixel_scale > 1]:
        code = dict.fromkeys(scaled, "{}.pixel_scale = 1")
        edit = _Edit(partial(pygfx.at_scale_one, scaled), code)
        fixes.append(Fix("pixel_scale = 1", "scale", {"fill": 0.75, "shading": 0.75}, edit))
    if smoothed := [each for each in frames.renderers if each.ppaa != "none"]:
        code = dict.fromkeys(smoothed, '{}.ppaa = "none"')
        edit = _Edit(partial(pygfx.without_ppaa, smoothed), code)
        fixes.append(Fix('ppaa = "none"', "ppaa", {"shading": 0.3}, edit))
    # The lights go first: their lines find nodes by their places, which combining changes.
    lights = _hiding_lights(frames.scenes, changing, seconds_to_compile)
    meshes = (_combining(frames.scenes, changing, how) for how in (edits.instanced, edits.merged))
    fixes += filter(None, [lights, *meshes])
    if unchanged := frames.unchanged:
        lines = ", ".join(list(dict.fromkeys(unchanged.values()))[:3])
        advice = f"# At {lines}, every frame sends the same data again. Set or mark it only once."
        skipping = partial(intercepting, pygfx.WithoutUpdates(unchanged))
        edit = _Edit(skipping, {None: advice})
        fixes.append(Fix(f"skip unchanged updates at {lines}", "updates", {"uploads": 1}, edit))
    return fixes


def code_for(fixes: Sequence[Fix], names: Names) -> str:
    """Return the fixes as Python, after the functions that they call."""
    if not fixes:
        return "# No change is recommended.\n"
    lines, called = [], dict[Any, str]()
    for thing, code in (each for fix in fixes for each in fix.change.code.items()):
        if thing is not None and thing not in called:
            called[thing] = next(_expressions(thing, names), "")
            if not called[thing]:
                kind = "renderer" if hasattr(thing, "ppaa") else "scene"
                count = sum(name.startswith(kind) for name in called.values())
                called[thing] = kind + f"_{count + 1}" * bool(count)
                lines.append(f"# Here, `{called[thing]}` stands for the program's {kind}.")
        lines.append(code.replace("{}", called.get(thing, "{}")))
    functions = dict.fromkeys(each for fix in fixes for each in fix.change.functions)
    sources = [_IMPORTS, *map(inspect.getsource, functions)] if functions else []
    return "\n\n".join([*sources, "\n".join(lines) + "\n"])


def _expressions(thing: object, names: Names) -> Iterator[str]:
    """Yield the user's name for it, and then attributes that hold it, as `figure.renderer`."""
    if own := name_of(thing, names):
        yield own
    for name, holder in names.items():
        if is_name(name) and not name.startswith("_") and not inspect.ismodule(holder):
            attributes = inspect.getattr_static(holder, "__dict__", None) and vars(holder)
            for key in [key for key, each in (attributes or {}).items() if each is thing]:
                if getattr(holder, public := str(key).lstrip("_"), None) is thing:
                    yield f"{name}.{public}"


def _hiding_lights(scenes: list[Any], changing: Set[Any], seconds: float) -> Fix | None:
    unused = {scene: own for scene in scenes if (own := edits.unused_lights(scene, changing))}
    if not (hidden := {light for own in unused.values() for light in own}):
        return None
    loop = "for light in unused_lights({}, changing):\n    light.visible = False"
    code = {scene: _listing(scene, changing) + loop for scene in unused}
    hiding = partial(intercepting, pygfx.Substitution(hidden, {}))
    name = f"hide {len(hidden):,} unused light{'s' * (len(hidden) > 1)}"
    edit = _Edit(hiding, code, (edits.unused_lights,))
    return Fix(name, "lights", {"shading": 0.8, "cpu": 0.1}, edit, seconds)


def _combining(
    scenes: list[Any], changing: Set[Any], combine: Callable[[list[Any], Any], Any]
) -> Fix | None:
    """Return the fix that draws alike meshes as one, if it would save many draws."""
    is_instancing, groups = combine is edits.instanced, {}
    for scene in scenes:
        own = edits.alike(scene, same_geometry=is_instancing, changing=changing)
        if sum(map(len, own)) - len(own) >= _MIN_DRAWS_SAVED:
            groups[scene] = own
    if not groups:
        return None
    hidden = {mesh for own in groups.values() for meshes in own for mesh in meshes}
    count = sum(map(len, groups.values()))

    @cache
    def substitution() -> Layer:
        added = {scene: [combine(x, scene) for x in own] for scene, own in groups.items()}
        for scene, wholes in added.items():
            for whole in wholes:
                whole.local.matrix = scene.world.matrix
        return pygfx.Substitution(hidden, added)

    loop = (
        f"for meshes in alike({{}}, same_geometry={is_instancing}, changing=changing):\n"
        f"    {{}}.add({combine.__name__}(meshes, {{}}))\n"
        "    for mesh in meshes:\n"
        "        mesh.parent.remove(mesh)"
    )
    code = {scene: _listing(scene, changing) + loop for scene in groups}
    name = f"{'instance' if is_instancing else 'merge'} {len(hidden):,} meshes into {count:,}"
    edit = _Edit(lambda: intercepting(substitution()), code, (edits.alike, combine))
    return Fix(name, "meshes", {"cpu": 1 - count / len(hidden) + is_instancing / 100}, edit)


def _listing(scene: Any, changing: Set[Any]) -> str:
    """Write the set of the nodes that change, by their places in the scene."""
    parts, start = [], 0
    for changes, run in groupby(each in changing for each in scene.iter()):
        end = start + len(list(run))
        if changes:
            parts.append(f"nodes[{start}]" if end == start + 1 else f"*nodes[{start}:{end}]")
        start = end
    if not parts:
        return "changing = set()  # Add any object that moves or is edited later on.\n"
    listed = textwrap.fill(f"changing = {{{', '.join(parts)}}}", 100, subsequent_indent="    ")
    return f"nodes = list({{}}.iter())  # Those seen to change are left alone.\n{listed}\n"
