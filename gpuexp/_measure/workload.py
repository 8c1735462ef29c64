"""What a comparison really draws, as digests, so that a checkpoint can tell when it has changed.

Names and source text say too little: a technique reads globals, and a scene's function reads files.
So the frames are built and the scene is posed, and what comes out is hashed. Nothing is drawn.
An edit to `animate` may show only between those poses, so it is hashed too, with all that it uses.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._engine.gpu.device import device_limits
from .._engine.graph.frame import Frame
from .._engine.renderer import Renderer
from .._engine.runtime.backend import Request, build
from .._engine.scene.arrays import Arrays
from .._engine.scene.scene import Scene
from . import provenance
from .arm import Arm
from .digest import Digester, OpaqueError, joined
from .options import FRAME_STEP, Options
from .targets.base import Target
from .targets.lineup import Lineup, target_of

# JSON data. An arm has a "scene" and a "frame", or else says why it is "opaque".
Workload = dict[str, Any]

# Not a whole number, so that the poses do not fall in step with an animation that loops.
_POSES_PER_DURATION = 20.618
_MAX_POSES = 64


def workload_of(
    scene: Scene | Arrays | None, arms: Mapping[str, Arm], options: Options
) -> Workload:
    lineup, digester = Lineup(scene, arms, options), Digester()
    posed: dict[object, tuple[Scene | Arrays, str]] = {}
    moments = _moments(lineup.duration, options.times)

    def digests(target: Target) -> dict[str, str]:
        if target.opaque:
            return {"opaque": target.opaque}
        if (key := (target.scene, target.size)) not in posed:
            undrawn = target.undrawn_scene(moments[0])
            try:
                inputs = target.input_digest(undrawn, moments, digester)
            except OpaqueError as error:
                return {"opaque": f"has a scene whose animate uses {error}"}
            posed[key] = undrawn, joined([digester(lineup.duration), inputs]).hex()
        size, ratio = target.size or options.size, options.pixel_ratio
        with Renderer(posed[key][0], target.arm.techniques, size=size, pixel_ratio=ratio) as built:
            frame = built.frame
        try:
            return {"scene": posed[key][1], "frame": digester(frame).hex()}
        except OpaqueError as error:
            return {"opaque": f"puts {error} in its frame"}

    drawn = {"renderer": _renderer(), "arms": {each.name: digests(each) for each in lineup}}
    if options.reference:
        untimed = replace(options, in_flight=1)
        drawn["reference"] = digests(target_of("reference", options.reference, scene, untimed))
    return drawn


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


@functools.cache
def _renderer() -> str:
    """Hash gpuexp's source too, as a checkout changes while its version stays the same."""
    package = Path(__file__).parent.parent
    files = [*package.rglob("*.wgsl"), *package.rglob("*.py")]
    versions = [provenance.versions()[name] for name in ("gpuexp", "wgpu")]
    return Digester()([versions, sorted(path.read_text("utf-8") for path in files)]).hex()


class Fingerprints:
    """It builds frames without the GPU, from a copy of the scene that is never drawn."""

    def __init__(self, scene: Scene | Arrays | None, options: Options) -> None:
        self._scene, self._options = scene, options
        self._time = min(options.times or [0.0])
        self._digester = Digester()
        self._undrawn: Scene | Arrays | None = None

    def __call__(self, arm: Arm) -> str:
        """Return the digest of a candidate's work, or "" if an edit to it could not be seen."""
        target = target_of("candidate", arm, self._scene, self._options)
        if target.opaque:
            return ""
        if arm.scene is not None:
            drawn = workload_of(arm.scene, {"": arm}, replace(self._options, reference=None))
            return "" if "opaque" in drawn["arms"][""] else Digester()(drawn).hex()
        try:
            if self._undrawn is None:
                self._undrawn = target.undrawn_scene(self._time)
                self._digester(self._frame(Arm()))  # The scene's own data is hashed once for all.
            digester = self._digester.copy()
            return joined([digester(arm.size), digester(self._frame(arm))]).hex()
        except OpaqueError:
            return ""

    def _frame(self, arm: Arm) -> Frame:
        assert self._undrawn
        size, ratio = arm.size or self._options.size, self._options.pixel_ratio
        structure, dynamic_buffers = self._undrawn._read(self._time, size, ratio, motion=False)
        request = Request(structure, 0, {}, tuple(arm.techniques), device_limits())
        return build(request.with_dynamic_buffers(dynamic_buffers)).frame
