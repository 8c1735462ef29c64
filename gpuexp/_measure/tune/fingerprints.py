"""Digests of candidates' frames, which tell a duplicate, and a checkpoint's stale candidate."""

from dataclasses import replace

from ..._engine.gpu.device import device_limits
from ..._engine.graph.frame import Frame
from ..._engine.runtime.backend import Request, build
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..arm import Arm
from ..digest import Digester, OpaqueError, joined
from ..options import Options
from ..targets.lineup import target_of
from ..workload import workload_of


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
        structure, feeds = self._undrawn._read(self._time, size, ratio, motion=False)
        request = Request(structure, 0, {}, tuple(arm.techniques), device_limits())
        return build(request.with_feeds(feeds)).frame
