"""The targets of a comparison's arms. Only here is it decided which kind each one is."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..._data.run import OVERLAPPED_TIMES, PERIOD
from ..._engine.gpu.device import AdapterInfo, adapter_info
from ..._engine.renderer import DEFAULT_SIZE
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from ..._errors import ArgumentError
from .. import provenance
from ..arm import Arm, check_scene
from ..options import Options
from .base import Target
from .program import ProgramTarget
from .rendered import KernelTarget, SceneTarget

NO_SCENE = "own program"  # The scene's name in the results of arms that draw themselves.


class Lineup:
    """A target for each arm, the baseline first. Making it checks that all fit together."""

    def __init__(
        self, scene: Scene | Arrays | None, arms: Mapping[str, Arm], options: Options
    ) -> None:
        if scene is not None:
            check_scene(scene)
        self.scene, self.options, self.names = scene, options, list(arms)
        # Whether the arms are set against each other by their outputs, and not by their pictures.
        self.has_outputs = _has_outputs(scene, arms)
        _check_fit(arms, options, has_outputs=self.has_outputs)
        self._targets = {name: target_of(name, arm, scene, options) for name, arm in arms.items()}
        self.baseline = self[self.names[0]]

    def __getitem__(self, name: str) -> Target:
        return self._targets[name]

    def __iter__(self) -> Iterator[Target]:
        return iter(self._targets.values())

    @property
    def duration(self) -> float:
        """The seconds that the longest animation lasts."""
        return max(target.duration for target in self)

    @property
    def budget(self) -> float:
        return self.options.budget_for(len(self.names))

    def adapter(self) -> AdapterInfo:
        """Return the adapter of the first arm that has been seen to use one."""
        return next(filter(None, (target.adapter() for target in self)), None) or adapter_info()

    def checked_metric(self) -> str:
        """Return the metric that was asked for, or else the best that every target has."""
        metric, overlaps = self.options.metric, self.options.in_flight > 1
        if metric is None:
            defaults = {PERIOD if overlaps else target.default_metric for target in self}
            metric = defaults.pop() if len(defaults) == 1 else "wall_ms"
        if metric in OVERLAPPED_TIMES and not overlaps:
            raise ArgumentError(f"the metric {metric} needs frames that overlap: give in_flight=2")
        return metric

    def update_scenes(self, *, but_shared: bool = False) -> None:
        """Read the scenes that gpuexp draws again, each once."""
        for scene in dict.fromkeys(target.scene for target in self if target.is_rebuilt):
            if scene and not (but_shared and scene is self.scene):
                scene.update()

    def close(self) -> None:
        for target in self:
            target.close()

    def meta(self) -> dict[str, Any]:
        """Return the fields of `Meta` that it knows."""
        scene, options = self.scene, self.options
        size = options.size if scene else next((each.size for each in self if each.size), None)
        name = provenance.as_line(scene.name) if scene else NO_SCENE
        arms, adapter = {target.name: target.about(size) for target in self}, self.adapter()
        for target in self:
            if (own := target.adapter()) and (own.name, own.backend) != (
                adapter.name,
                adapter.backend,
            ):
                arms[target.name].notes.append(
                    f"drawn on another adapter: {own.name}, {own.backend}"
                )
        return {
            # A cold run has another name, so that no diff sets it against a warm one.
            "scene": name + ", cold cache" * (options.cache == "cold"),
            "scene_notes": [provenance.as_line(note) for note in (scene.notes if scene else ())],
            "size": (0, 0) if self.has_outputs or not size else size,
            "pixel_ratio": options.pixel_ratio,
            "duration": self.duration,
            "arms": arms,
        }


def target_of(name: str, arm: Arm, scene: Scene | Arrays | None, options: Options) -> Target:
    """Return the target that draws an arm."""
    if arm.draw is not None:
        return ProgramTarget(name, arm, scene, options)
    if (drawn := arm.scene or scene) is None:
        raise ArgumentError(
            f"arm {name!r} has nothing to draw, as the scene is None; give a scene, or make every "
            "arm a gx.Arm with draw= or scene="
        )
    kind = KernelTarget if isinstance(drawn, Arrays) else SceneTarget
    return kind(name, arm, scene, options)


def _has_outputs(scene: Scene | Arrays | None, arms: Mapping[str, Arm]) -> bool:
    if scene is not None:
        return isinstance(scene, Arrays)
    return any(isinstance(arm.scene, Arrays) or arm.outputs is not None for arm in arms.values())


def _check_fit(arms: Mapping[str, Arm], options: Options, *, has_outputs: bool) -> None:
    """Refuse a mix of scenes and arrays, and the options of one with the other."""
    if has_outputs and (options.size != DEFAULT_SIZE or options.pixel_ratio != 1):
        raise ArgumentError("arrays have no picture, so they take no size or pixel_ratio")
    if has_outputs and options.reference:
        raise ArgumentError(
            "reference is for scenes; kernels' outputs are set against the first arm's"
        )
    if has_outputs and options.in_flight > 1:
        raise ArgumentError(
            "in_flight is for a scene's frames, and not for kernels on gx.Arrays, whose gpu_ms "
            "already leaves out submitting and waiting"
        )
    if not has_outputs and options.cache != "warm":
        raise ArgumentError("cache is for kernels on gx.Arrays, and not for a scene")
    kind = "gx.Arrays" if has_outputs else "a gx.Scene"
    for name, arm in arms.items():
        if arm.scene is not None and isinstance(arm.scene, Arrays) != has_outputs:
            raise ArgumentError(f"the scene of arm {name!r} must be {kind}, as the comparison's is")
        for option in ("size", "image") if has_outputs else ("outputs",):
            if getattr(arm, option) is not None:
                raise ArgumentError(f"arm {name!r} has {option}=, which does not go with {kind}")
