"""Someone else's program as the subject of a diagnosis, with advice in pygfx's own terms."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from ..._capture import pygfx_experiments as pygfx
from ..._capture.canvases import CanvasDrawing, is_drawable
from ..._capture.experiments import DrawCalls, NoDispatches, WithoutDraws
from ..._capture.hooks import Layer, intercepting
from ..._capture.owners import Owners, names_in, numbered
from ..._data.diagnosis import RECOMMENDED, Bound, Kind
from ..._data.pictures import Pixels
from ..._errors import ArgumentError
from ..._report.code.expressions import Names
from ..arm import Arm
from ..image_error.meter import Meter, upload
from ..options import FRAME_STEP
from ..progress import Steps
from ..targets.base import Target
from ..targets.lineup import Lineup
from ..targets.program import ProgramTarget
from . import pygfx_advice as advice
from .subject import (
    SETTING_UP,
    Experiment,
    Fix,
    Item,
    Sample,
    Subject,
    materials_of,
    title_of_material,
)

_WATCHED_FRAMES, _LATER = 3, 0.7  # Seconds.
_SECONDS_TO_COMPILE = 1.5e-3  # For each pygfx object, when the number of lights changes.
_MANY_CHANGING = 50
_ONE_FRAME = "The picture was checked in one frame only, with and without the fixes."

_SUGGESTIONS: dict[Bound, str] = {
    "cpu": "Fewer draws and objects, or less Python in the draw function, would help.",
    "uploads": "Upload only the ranges that have changed, or make the data on the GPU.",
    "geometry": "Fewer vertices, by simplifying or culling, would help.",
    "fill": "Fewer pixels, or fewer layers over each pixel, would help.",
    "shading": "Fewer pixels, fewer lights or cheaper shaders would help.",
}
_REDUNDANT = {
    "upload": "uploads {what} whose bytes have not changed",
    "bind": "binds {what} that are bound already",
    "draw": "makes draws that could be joined",
    "create": "creates {what} in every frame",
}


class ProgramSubject(Subject):
    """Its objects are those of pygfx. In a program without any, each draw call is one."""

    baseline: ProgramTarget

    def __init__(self, lineup: Lineup) -> None:
        super().__init__(lineup)
        assert isinstance(lineup.baseline, ProgramTarget)
        self.baseline, self._program = lineup.baseline, lineup.baseline.program
        self._frames, self._owners, self._calls = pygfx.PygfxFrames(), Owners(), DrawCalls()
        self._states: set[Any] = set()
        self._helpers: dict[Any, set[Any]] = {}
        self._is_stamped = True
        self._meter: Meter | None = None

    def open(self) -> Steps[None]:
        yield 0, SETTING_UP
        start = self.options.start_time(0, self.lineup.duration)
        self.baseline.build(start)
        if not self._program.devices:
            raise ArgumentError("this draw function makes no wgpu call, so it cannot be diagnosed")
        self._is_stamped = math.isfinite(self.baseline.draw(start)["gpu_ms"])
        for frame in range(1, _WATCHED_FRAMES + 1):
            yield 0, "Watching the program"
            more = [self._calls, self._shading.learn_layouts()] * (frame == _WATCHED_FRAMES)
            self._watch(start + frame * FRAME_STEP, self._owners, *more)
        self._helpers = pygfx.helpers_of([*self._frames.vertices, *self._frames.lights])
        if not self._frames.renders:
            self.baseline.inspect(start)

    def _watch(self, time: float, *layers: Layer) -> None:
        self._frames.next_frame()
        with self._under([self._frames, *layers]):
            self._program.record(time)

    def close(self) -> None:
        self._meter = None

    def restore(self) -> None:
        self._states.clear()

    @contextmanager
    def _under(self, layers: list[Layer]) -> Iterator[None]:
        self._program.layers = layers
        try:
            yield
        finally:
            self._program.layers = []

    def draw(self, experiment: Experiment, time: float) -> Sample:
        updates = pygfx.UpdateTime()
        layers = [*self._layers(experiment), updates]
        if self._frames.renders:
            layers.append(pygfx.KeptStates(self._states))
            if out := experiment.left_out:
                layers.append(pygfx.WithoutObjects(out | self._serving(out)))
        elif experiment.left_out:
            layers.append(WithoutDraws(experiment.left_out))
        # With timestamps its compute work goes on, as a simulation should not miss a step.
        layers += [NoDispatches()] * (experiment.spoils_picture and not self._is_stamped)
        with self._under(layers):
            frame = self._program.record(time)
        row, passes = self._program.rows(frame)
        compute = [each.gpu_ms for each in frame.timing.spans if each.kind == "compute"]
        upload_ms = max(row["upload_ms"], 1000 * updates.seconds)
        shading = sum(filter(math.isfinite, compute))
        return Sample({"time": time} | row, passes, upload_ms, {"shading": shading})

    def _serving(self, left_out: Set[Hashable]) -> set[Hashable]:
        """The groups and bones that only these objects need."""
        return {helper for helper, users in self._helpers.items() if users <= left_out}

    def _needs_setting_up(self, experiment: Experiment) -> bool:
        """pygfx compiles its shaders for each number of lights."""
        has_lights = not experiment.left_out.isdisjoint(self._frames.lights)
        return has_lights or experiment.has_stand_ins

    def seconds_to_leave_out(self, kind: Kind) -> float:
        return _SECONDS_TO_COMPILE * len(self._frames.vertices) * (kind == "light") / 2

    def items(self) -> dict[Kind, list[Item]]:
        if not self._frames.renders:
            return self._draws()
        frames, names, uploads = self._frames, names_in(self._frames.scenes), Counter[Any]()
        total = sum(frames.upload_seconds.values())
        for resource, seconds in frames.upload_seconds.items():
            users = self._owners.of_resource(resource._wgpu_object)
            uploads.update({each: seconds / total / len(users) for each in users})
        objects = [
            Item("object", names.get(node, type(node).__name__), (node,), count, uploads[node])
            for node, count in frames.vertices.items()
        ]
        lights = [
            Item("light", names.get(each, "Light"), (each,), 1 + 30 * each.cast_shadow)
            for each in frames.lights
        ]
        material_of: Any = lambda item: item.members[0].material  # noqa: E731
        materials = materials_of(objects, material_of, title_of_material)
        return {"object": objects, "material": materials, "light": lights}

    def _draws(self) -> dict[Kind, list[Item]]:
        calls = self._calls.calls
        titles = {}
        for at, call in enumerate(calls):
            label = call.pipeline and call.pipeline.label
            what = f"draw of {label!r}" if label else "draw" if call.pipeline else "bundle"
            titles[at] = f"{what} in {call.pass_name} at {call.line}"
        names = numbered(titles)
        draws = [Item("object", names[at], (at,), call.vertices) for at, call in enumerate(calls)]
        pipelines = {draw: call.pipeline for draw, call in zip(draws, calls, strict=True)}

        def title_of(pipeline: Any) -> str:
            return "pipeline" + f" '{pipeline.label}'" * bool(pipeline.label)

        own = [draw for draw in draws if pipelines[draw]]
        return {"object": draws, "material": materials_of(own, pipelines.get, title_of)}

    def fixes(self) -> list[Fix]:
        if not self._frames.renders:
            return []
        # A slow or an occasional movement shows only in frames that are far apart.
        for time in (self.options.times or [self.moment + _LATER])[:_WATCHED_FRAMES]:
            self._watch(time)
        return advice.fixes_for(self._frames, 2 * self.seconds_to_leave_out("light"))

    @contextmanager
    def _applied(self, fixes: Sequence[Fix]) -> Iterator[None]:
        with ExitStack() as stack:
            for fix in fixes:
                stack.enter_context(fix.change.applied())
            yield

    def _picture(self, fixes: Sequence[Fix]) -> Pixels:
        with self._applied(fixes):
            picture = self._frames.picture()
        assert picture is not None
        return picture

    def _arm(self, fixes: Sequence[Fix]) -> Arm:
        arm = self.baseline.arm
        draw = CanvasDrawing(arm.draw) if is_drawable(arm.draw) else arm.draw
        keeping = pygfx.KeptStates(self._states)

        def with_fixes(time: float) -> None:
            with self._applied(fixes), intercepting(keeping):
                draw(time)

        return replace(arm, draw=with_fixes)

    def arms(self, fixes: Sequence[Fix]) -> tuple[Arm, Arm]:
        if not fixes:
            return self.baseline.arm, self.baseline.arm
        self.notes += [_ONE_FRAME] * (_ONE_FRAME not in self.notes)
        before, after = self._picture(()), self._picture(fixes)
        baseline = replace(self.baseline.arm, image=lambda: before)
        return baseline, replace(self._arm(fixes), image=lambda: after)

    def target(self, fixes: Sequence[Fix]) -> Target:
        return _UncountedTarget(RECOMMENDED, self._arm(fixes), self.lineup.scene, self.options)

    def flip(self, fixes: Sequence[Fix], target: Target) -> float:
        before, after = upload(self._picture(())), upload(self._picture(fixes))
        meter = self._meter = self._meter or Meter(before.size)
        return meter.flip(before, after, meter.difference(before, after))

    def code(self, fixes: Sequence[Fix], names: Names) -> str:
        return advice.code_for(fixes, names)

    def suggestions(self, bound: Bound) -> list[str]:
        found = [_SUGGESTIONS[bound]]
        if bound == "cpu" and (count := len(self._frames.changing)) > _MANY_CHANGING:
            found.append(
                f"{count:,} objects change. An InstancedMesh could hold those "
                "that are alike, or gx.Renderer could draw the scene."
            )
        for row in self.baseline.tables.get("findings", [])[:2]:
            doing = _REDUNDANT[row["kind"]].format(what=row["what"])
            found.append(f"{row['line']} {doing}; those calls take {row['cost_ms']:.2g} ms.")
        return found


class _UncountedTarget(ProgramTarget):
    """Counting a frame's commands is slow, and a race does not read the counts."""

    def draw_untimed(self, time: float) -> None:
        self.draw(time)
