"""Digests of candidates' frames, which tell a duplicate, and a checkpoint's stale candidate."""

from collections.abc import Sequence

from ..._engine.gpu.device import device_limits
from ..._engine.graph.frame import Frame
from ..._engine.ir.resources import Size
from ..._engine.runtime.backend import Request, build
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..arm import Arm
from ..digest import Digester, OpaqueError, joined
from ..workload import without_history, workload_of


class Fingerprints:
    """It builds frames without the GPU, from a copy of the scene that is never drawn."""

    def __init__(
        self, scene: Scene | Arrays, size: Size, ratio: float, times: Sequence[float] | None
    ) -> None:
        self._size, self._ratio, self._times = size, ratio, times
        self._time = min(times or [0.0])
        self._scene = without_history(scene, self._time) if isinstance(scene, Scene) else scene
        self._digester = Digester()
        self._digester(self._frame(Arm()))  # The scene's own data is hashed once for all.

    def __call__(self, arm: Arm) -> str:
        """Empty if an edit could not be seen."""
        if arm.draw is not None:
            return ""
        if arm.scene is not None:
            drawn = workload_of(arm.scene, {"": arm}, self._size, self._ratio, self._times)
            return "" if "opaque" in drawn["arms"][""] else Digester()(drawn).hex()
        try:
            digester = self._digester.copy()
            return joined([digester(arm.size), digester(self._frame(arm))]).hex()
        except OpaqueError:
            return ""

    def _frame(self, arm: Arm) -> Frame:
        size = arm.size or self._size
        structure, feeds = self._scene._read(self._time, size, self._ratio, motion=False)
        request = Request(structure, 0, {}, tuple(arm.techniques), device_limits())
        return build(request.with_feeds(feeds)).frame
