"""What a comparison really draws, as digests, so that a checkpoint can tell when it has changed.

Names and source text say too little: a technique reads globals, and a scene's function reads files.
So the frames are built and the scene is posed, and what comes out is hashed. Nothing is drawn.
An edit to `animate` may show only between those poses, so it is hashed too, with all that it uses.
"""

import copy
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._engine.ir.resources import Size
from .._engine.renderer import Renderer
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from . import provenance
from .arm import Arm
from .digest import Digester, OpaqueError, array_digest, joined
from .protocol import FRAME_STEP

# JSON data. An arm has a "scene" and a "frame", or else says why it is "opaque".
Workload = dict[str, Any]

# Not a whole number, so that the poses do not fall in step with an animation that loops.
_POSES_PER_DURATION = 20.618
_MAX_POSES = 64


def workload_of(
    scene: Scene | Arrays,
    arms: Mapping[str, Arm],
    size: Size,
    ratio: float,
    times: Sequence[float] | None,
    reference: Arm | None = None,
) -> Workload:
    digester = Digester()
    posed: dict[tuple[Scene | Arrays, Size], tuple[Scene | Arrays, str]] = {}
    duration = max((arm.scene or scene).duration for arm in arms.values())
    moments = _moments(duration, times)

    def digests(arm: Arm) -> dict[str, str]:
        if arm.draw is not None:
            return {"opaque": "has a draw function of its own"}
        key = source, its_size = arm.scene or scene, arm.size or size
        if isinstance(source, Arrays):
            posed[key] = source, digester(source._resources).hex()
        elif key not in posed:
            fresh = without_history(source, moments[0])
            poses = list(_poses(fresh, its_size, ratio, moments, digester))
            try:
                animation = Digester()(fresh.animate)  # A new one, as posing has changed objects.
            except OpaqueError as error:
                return {"opaque": f"has a scene whose animate uses {error}"}
            posed[key] = fresh, joined([digester(duration), animation, *poses]).hex()
        with Renderer(posed[key][0], arm.techniques, size=its_size, pixel_ratio=ratio) as renderer:
            frame = renderer.frame
        try:
            return {"scene": posed[key][1], "frame": digester(frame).hex()}
        except OpaqueError as error:
            return {"opaque": f"puts {error} in its frame"}

    drawn = {"renderer": _renderer(), "arms": {name: digests(arm) for name, arm in arms.items()}}
    return drawn | ({"reference": digests(reference)} if reference else {})


def why_stale(old: object, new: Workload) -> str | None:
    """Why what was measured of `old` may not hold for `new`, if it may not."""
    drawn = {f"the arm {name!r}": arm for name, arm in new["arms"].items()}
    for name, arm in (drawn | {"the reference": new.get("reference", {})}).items():
        if "opaque" in arm:
            return f"{name} {arm['opaque']}, in which an edit cannot be seen"
    if old == new:
        return None
    if not isinstance(old, dict) or not isinstance(old.get("arms"), dict):
        return "the checkpoint does not record what was drawn"
    if old.get("renderer") != new["renderer"]:
        return "gpuexp or wgpu has changed"
    if old["arms"] == new["arms"]:
        return "the reference has changed"

    def changed(part: str) -> list[str]:
        earlier = {name: arm for name, arm in old["arms"].items() if isinstance(arm, dict)}
        arms = new["arms"].items()
        return [repr(name) for name, arm in arms if earlier.get(name, {}).get(part) != arm[part]]

    if names := changed("scene"):
        whose = "" if len(names) == len(new["arms"]) else f" of {', '.join(names)}"
        return f"the scene{whose} has changed"
    return f"the frame of {', '.join(changed('frame')) or 'an arm'} has changed"


def _moments(duration: float, times: Sequence[float] | None) -> list[float]:
    """The latest first, so that the scene is left posed at its start."""
    if times:
        starts = sorted(set(times))[:: math.ceil(len(set(times)) / _MAX_POSES)]
        moments = {*starts, starts[0] + FRAME_STEP}
    else:
        step = duration / _POSES_PER_DURATION
        moments = {FRAME_STEP, *(index * step for index in range(int(_POSES_PER_DURATION) + 1))}
    return sorted(moments, reverse=True)


def without_history(scene: Scene, time: float) -> Scene:
    """A scene that has been drawn holds its last pose, and glyphs in the order that they came."""
    fresh = copy.copy(scene)
    fresh._cards = None
    if callable(fresh.animate):
        fresh.animate(time)
    fresh.update()
    return fresh


def _poses(
    scene: Scene, size: Size, ratio: float, moments: list[float], digester: Digester
) -> Iterator[bytes]:
    @functools.cache  # A feed of textures is large, and seldom changes.
    def content(feed: Any, version: int) -> bytes:
        return array_digest(feed.array)

    for time in moments:
        structure, feeds = scene._read(time, size, ratio, motion=False)
        yield digester(structure)
        for name, feed in sorted(feeds.items()):
            yield name.encode() + content(feed, feed.version)


@functools.cache
def _renderer() -> str:
    """Hash gpuexp's source too, as a checkout changes while its version stays the same."""
    package = Path(__file__).parent.parent
    files = [*package.rglob("*.wgsl"), *package.rglob("*.py")]
    versions = [provenance.versions()[name] for name in ("gpuexp", "wgpu")]
    return Digester()([versions, sorted(path.read_text("utf-8") for path in files)]).hex()
