"""A scene as the subject of a diagnosis. Experiments change buffers and calls, never objects."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pygfx import WorldObject

from ..._capture.experiments import FrozenBuffers, NoDispatches
from ..._capture.hooks import Layer, intercepting
from ..._capture.owners import names_in
from ..._data.diagnosis import BASELINE, RECOMMENDED, Bound, Kind
from ..._engine.gpu.executor import Executor
from ..._engine.gpu.pipelines import compute_pipeline
from ..._engine.graph.frame import Frame, Technique
from ..._engine.ir.draws import DrawTable
from ..._engine.ir.dynamic_buffers import (
    BOUNDS,
    LIGHTS,
    MAIN_VIEW,
    SURROUNDINGS_BUFFER,
    DynamicBuffer,
    DynamicBuffers,
    left_out,
    probe_view,
    shadow_view,
)
from ..._engine.ir.resources import Target as TextureTarget
from ..._engine.ir.tasks import ComputeTask, RenderTask, Task, is_subpass_of, writes_of
from ..._engine.ir.visibility import flags_of_rows
from ..._engine.pipeline.points_lines import BLENDED_PASS, PASS
from ..._engine.renderer import Renderer
from ..._engine.scene.changes import texture_maps
from ..._engine.scene.scene import Scene, Structure
from ..._engine.scene.views import CUBE_FACES
from ..._engine.scene.world import Sources, World
from ..._engine.shaderlib.layouts import LightKind
from ..._report.code.expressions import Names
from ..arm import Arm
from ..image_error.meter import GpuPicture, Meter
from ..image_error.players import Player
from ..options import frame_before
from ..progress import Steps
from ..targets.base import Target
from ..targets.lineup import Lineup
from ..targets.rendered import SceneTarget
from ..tune.code import code_for_list
from .candidates import fixes_for
from .poses import pose_restorer
from .subject import (
    SETTING_UP,
    WHOLE,
    Clock,
    Experiment,
    Fix,
    Item,
    Sample,
    Subject,
    materials_of,
    title_of_material,
)

_PICTURES = 3
_FAR_AWAY = 1e12
_MANY_OBJECTS = 50

_SUGGESTIONS: dict[Bound, str] = {
    "cpu": "Fewer pygfx objects, as with gx.Instances, and less work in animate would help.",
    "uploads": "Mark only what has changed, with update_range in place of update_full.",
    "geometry": "Fewer triangles, or fewer objects that cast shadows, would help.",
    "fill": "Fewer pixels, smaller shadow maps or fewer transparent layers would help.",
    "shading": "Fewer pixels, fewer lights or cheaper effects would help.",
}


class _Omission:
    """The dynamic buffers that leave some objects and lights out of one reading of a scene."""

    def __init__(self, world: World, sources: Sources, nodes: Set[Hashable]) -> None:
        meshes = np.fromiter(map(nodes.__contains__, sources.meshes), bool, len(sources.meshes))
        others = np.zeros(max(sources.points_lines, default=0) + 1, bool)
        others[[first for first, node in sources.points_lines.items() if node in nodes]] = True
        lights = np.array([each in nodes for each in sources.lights], bool)
        self._dark = lights.repeat(sources.light_rows)
        maps = len(world.snapshot.shadow_culls)
        views = [MAIN_VIEW, *map(probe_view, range(len(CUBE_FACES)))]
        flags = dict.fromkeys([*views, *map(shadow_view, range(maps))], meshes)
        layers = world.dynamic_buffers[LIGHTS].array["shadow_layer"][: len(self._dark)].astype(int)
        casting = np.flatnonzero(layers >= 0)
        ends = np.append(layers[casting], maps)[1:]
        for row, end in zip(casting, ends, strict=True):
            for layer in range(layers[row], end) if self._dark[row] else ():
                flags[shadow_view(layer)] = np.ones_like(meshes)
        flags |= dict.fromkeys((PASS, BLENDED_PASS), others)
        self.flags = {left_out(name): each for name, each in flags.items()}
        self.skipping = {name: DynamicBuffer(each) for name, each in self.flags.items()}
        self._lights: DynamicBuffers = {}
        self._seen: list[object] = []

    def lighting(self, given: DynamicBuffers) -> DynamicBuffers:
        """Return the buffers of lights with the rest first, and a count that ends after those."""
        lights, surroundings = given[LIGHTS], given[SURROUNDINGS_BUFFER]
        seen = [lights, lights.version, surroundings.version]
        if self._dark.any() and seen != self._seen:
            rows, kept = lights.array[np.argsort(self._dark, kind="stable")], (~self._dark).sum()
            dark, counted = rows[kept:], surroundings.array.copy()
            dark["kind"], dark["position"], dark["reach"] = LightKind.POINT, _FAR_AWAY, 1
            dark["color"], dark["shadow_layer"], counted["lights"] = 0, -1, kept
            self._lights = {
                LIGHTS: DynamicBuffer(rows),
                SURROUNDINGS_BUFFER: DynamicBuffer(counted),
            }
            self._seen = seen
        return self._lights


class _OmittingRenderer(Renderer):
    """Leaves out `nodes`. That can change at every draw, where its draws are direct."""

    def __init__(self, scene: Scene, techniques: Sequence[Technique], **options: Any) -> None:
        super().__init__(scene, techniques, **options)
        self.scene, self.nodes, self.skips_calls = scene, frozenset[Hashable](), True
        self.warms_up = True  # An experiment's time does not depend on what its history holds.
        self._omissions: dict[Set[Hashable], _Omission] = {}
        self._sources: tuple[object, Sources] | None = None

    def omission(self) -> _Omission:
        world = self.scene._world
        assert world
        if not self._sources or self._sources[0] is not world.snapshot:
            self._sources, self._omissions = (world.snapshot, world.sources()), {}
        if self.nodes not in self._omissions:
            self._omissions[self.nodes] = _Omission(world, self._sources[1], self.nodes)
        return self._omissions[self.nodes]

    def forget_omissions(self) -> None:
        self._omissions = {}

    def _frames_to_warm_up(self, executor: Executor, time: float) -> int:
        return super()._frames_to_warm_up(executor, time) if self.warms_up else 0

    def _read(self, time: float, motion: bool) -> tuple[Structure, DynamicBuffers]:
        structure, given = super()._read(time, motion)
        if not self.nodes or not structure.world:
            return structure, given
        omission = self.omission()
        skipping = omission.skipping if self.skips_calls else {}
        return structure, {**given, **skipping, **omission.lighting(given)}


@dataclass(frozen=True)
class _Omit:
    """Takes the draws out of the baseline, ahead of techniques that merge, record or list them."""

    renderer: _OmittingRenderer

    def apply(self, frame: Frame) -> Frame:
        if any(isinstance(edit, _Omit) for _, edit in frame.baseline_edits):
            return frame
        return frame.with_baseline(self)

    def __call__(self, frame: Frame) -> Frame:
        return replace(frame, tasks=tuple(map(self._reduced, frame.tasks)))

    def _reduced(self, task: Task) -> Task:
        if not isinstance(task, RenderTask):
            return task
        flags = self.renderer.omission().flags.get(left_out(task.view or task.name))
        if flags is None:
            return task
        rows = task.draws.rows.copy()
        is_out = flags_of_rows(flags, rows)
        rows["instances"][is_out] = 0  # Those of points and lines stay, as `order` counts them.
        return replace(task, draws=DrawTable(task.draws.states, rows[~is_out | (not task.view)]))


class _Baseline(SceneTarget):
    def _new_renderer(self) -> _OmittingRenderer:
        ratio, techniques = self.options.pixel_ratio, tuple(self.arm.techniques)
        return _OmittingRenderer(self.scene, techniques, size=self.size, pixel_ratio=ratio)


class SceneSubject(Subject):
    """`candidates` are the techniques to try, or None for the built-in ones that apply."""

    baseline: _Baseline

    def __init__(self, lineup: Lineup, candidates: Sequence[Technique] | None) -> None:
        super().__init__(lineup)
        self._arm, self._candidates = lineup.baseline.arm, candidates
        self.baseline = _Baseline(BASELINE, self._arm, lineup.scene, self.options)
        self.scene = self.baseline.scene
        self._posed_at = float(self.scene._clock.array[0, 0])
        # The user may have posed it by hand since it was last drawn.
        holders = [self.scene.root, self.scene.camera] * callable(self.scene.animate)
        nodes = (x for each in holders if isinstance(each, WorldObject) for x in each.iter())
        self._restore_pose = pose_restorer(nodes)
        self._others: dict[Hashable, _OmittingRenderer] = {}
        self._pictures: dict[float, GpuPicture] = {}
        self._edits = Counter[int]()
        self._upload_ms = self._build_seconds = 0.0
        self._last = WHOLE

    def open(self) -> Steps[None]:
        yield 0, SETTING_UP
        self.scene.update()
        self.moment = self.options.start_time(0, self.lineup.duration)
        self.baseline.build(self.moment)

    def prepare_for_fixes(self) -> Steps[None]:
        yield 0, SETTING_UP
        clock = Clock(0)
        self.baseline.build(self.moment)
        self.rebuild_seconds = clock.spent
        times = [self.options.start_time(each, self.lineup.duration) for each in range(_PICTURES)]
        self._meter, player = Meter(self.baseline.size), Player(BASELINE, self.baseline)
        for time in dict.fromkeys(times):
            yield 0, SETTING_UP
            player.pass_over(frame_before(time))
            self._pictures[time] = self._meter.snapshot(player.picture(time))
        self.baseline.take_notes()

    def close(self) -> None:
        self.release()
        self.baseline.close()
        self._pictures = {}
        vars(self).pop("_meter", None)

    def restore(self) -> None:
        if callable(self.scene.animate):
            try:
                self.scene.animate(self._posed_at)
            finally:
                self._restore_pose()

    @property
    def _main(self) -> _OmittingRenderer:
        assert isinstance(self.baseline.renderer, _OmittingRenderer)
        return self.baseline.renderer

    @property
    def _is_direct(self) -> bool:
        """Whether each object has draws of its own, which a frame can skip."""
        frame = self._main.frame
        return not frame.recorded and not any(
            (task.batched or task.indirect)
            if isinstance(task, RenderTask)
            else isinstance(task, ComputeTask) and _is_geometry(task)
            for task in frame.tasks
        )

    def draw(self, experiment: Experiment, time: float) -> Sample:
        renderer, layers = self._renderer_for(experiment), self._layers(experiment)
        is_recording = renderer is not self._main and experiment.has_stand_ins
        lead_in = int(is_recording and not renderer._published)
        if renderer._published and renderer._has_state():
            # What it keeps from the last experiment, such as depth to cull by, must be renewed.
            lead_in = 2 * (self._last != WHOLE or experiment != WHOLE)
        self._last = experiment
        try:
            renderer.nodes, renderer.warms_up = experiment.left_out, False
            if experiment.left_out and self.scene._world:
                renderer.omission()
            stand_ins = self.tiny if experiment.tiny_textures else self._shading
            with intercepting(*[stand_ins] * is_recording):
                for back in range(lead_in, 0, -1):
                    renderer._draw_untimed(frame_before(time) if back == 1 else time)
            layers += [_without_compute(renderer.frame)] if experiment.spoils_picture else []
            with intercepting(*layers):
                row = renderer.draw(time)
        finally:
            self._main.nodes, self._main.warms_up = frozenset(), True
        edits = self.scene._world.edit_seconds if self.scene._world else {}
        upload_ms = row["upload_ms"] + 1000 * sum(edits.values())
        if experiment == WHOLE:
            self._edits.update(edits)
            self._upload_ms += upload_ms
        return Sample(row, renderer.passes, upload_ms, _compute_times(renderer))

    def _needs_setting_up(self, experiment: Experiment) -> bool:
        is_built = bool(experiment.left_out) and not self._is_direct
        return is_built or experiment.has_stand_ins

    def _renderer_for(self, experiment: Experiment) -> _OmittingRenderer:
        """Only a frame whose commands are fixed ahead needs another renderer for an experiment."""
        needs_own = experiment.has_stand_ins and self._main.frame.recorded
        if not needs_own and (not experiment.left_out or self._is_direct):
            return self._main
        key = experiment.left_out or ("textures" if experiment.tiny_textures else "shading")
        if key not in self._others:
            clock = Clock(0)
            renderer = self._others[key] = self.baseline._new_renderer()
            renderer.warms_up = False
            if experiment.left_out:
                renderer.nodes, renderer.skips_calls = experiment.left_out, False
                renderer.techniques = (_Omit(renderer), *renderer.techniques)
                renderer._draw_untimed(self.moment)
                self._build_seconds = clock.spent
        return self._others[key]

    def release(self) -> None:
        while self._others:
            self._others.popitem()[1].close()
        if self.baseline._renderer:
            self._main.forget_omissions()

    def seconds_to_leave_out(self, kind: Kind) -> float:
        return self._build_seconds

    def items(self) -> dict[Kind, list[Item]]:
        if not (world := self.scene._world):
            return {}
        sources, names = world.sources(), names_in([self.scene.root])
        table = world.snapshot.meshes.table
        triangles, areas = Counter[Any](), Counter[Any]()
        counts = table["index_count"] // 3 * table["object_count"]
        rows = zip(sources.meshes, counts.tolist(), _areas(world).tolist(), strict=True)
        for node, count, area in rows:
            triangles[node] += count
            areas[node] += area
        for piece in (each for layer in world.snapshot.points_lines for each in layer.pieces):
            triangles[sources.points_lines[piece.first_object]] += 2 * piece.quads * piece.objects
        all_triangles, all_areas = triangles.total() or 1, areas.total() or 1
        uploads = self._upload_shares(list(triangles))
        objects = [
            Item(
                "object",
                names.get(node, type(node).__name__),
                (node,),
                count / all_triangles + areas[node] / all_areas,
                uploads.get(node, 0.0),
                count,
            )
            for node, count in triangles.items()
        ]
        # Equal materials are one material to the renderer.
        firsts: dict[int, Any] = {}
        materials = {
            node: firsts.setdefault(number, node.material)
            for node, number in zip(sources.meshes, table["material"].tolist(), strict=True)
        }

        def material_of(item: Item) -> Any:
            node: Any = item.members[0]
            return materials.get(node, node.material)

        lights = [
            Item("light", names.get(each, "Light"), (each,), rows * (1 + 30 * each.cast_shadow))
            for each, rows in zip(sources.lights, sources.light_rows.tolist(), strict=True)
        ]
        by_material = materials_of(objects, material_of, title_of_material)
        return {"object": objects, "material": by_material, "light": lights}

    def _upload_shares(self, nodes: list[Any]) -> dict[Any, float]:
        """Part the uploads among objects by the time that their edits took to read."""
        edits, total = self._edits, sum(self._edits.values())
        if 1000 * total < 0.05 * self._upload_ms or not total:
            return {}
        parts = {}
        for node in nodes:
            textures = [each.texture for each in texture_maps(node.material)]
            parts[node] = {id(x) for x in (node.geometry, node.material, *textures)} & edits.keys()
        users = Counter(key for keys in parts.values() for key in keys)
        return {node: sum(edits[x] / users[x] for x in own) / total for node, own in parts.items()}

    def fixes(self) -> list[Fix]:
        given = tuple(self._arm.techniques)
        return fixes_for(self.scene, self._main.frame, given, self._candidates)

    def techniques(self, fixes: Sequence[Fix]) -> list[Technique]:
        return [*self._arm.techniques, *(fix.change for fix in fixes)]

    def arms(self, fixes: Sequence[Fix]) -> tuple[Arm, Arm]:
        return self._arm, replace(self._arm, techniques=self.techniques(fixes))

    def target(self, fixes: Sequence[Fix]) -> Target:
        return SceneTarget(RECOMMENDED, self.arms(fixes)[1], self.lineup.scene, self.options)

    def why_not(self, fix: Fix, target: Target) -> str:
        assert isinstance(target, SceneTarget)
        start = f"{type(fix.change).__name__} does not apply: "
        notes = target.renderer.frame.notes
        return next((each.removeprefix(start) for each in notes if each.startswith(start)), "")

    def flip(self, fixes: Sequence[Fix], target: Target) -> float:
        meter, player, flips = self._meter, Player(RECOMMENDED, target), []
        for time, standard in self._pictures.items():
            player.pass_over(frame_before(time))
            picture = meter.resampled(player.picture(time))
            flips.append(meter.flip(standard, picture, meter.difference(standard, picture)))
        return float(np.mean(flips))

    def code(self, fixes: Sequence[Fix], names: Names) -> str:
        added = ", ".join(fix.name for fix in fixes) or "no technique"
        return code_for_list(self.techniques(fixes), names) or f"# Add {added}.\n"

    def suggestions(self, bound: Bound) -> list[str]:
        if not (world := self.scene._world):
            return []
        # The CPU's time for a few objects is that of any frame, which no edit to the scene saves.
        is_few = len(world.snapshot.meshes.table) < _MANY_OBJECTS
        if bound == "cpu" and is_few:
            return ["Less work in animate would help."] * callable(self.scene.animate)
        return [_SUGGESTIONS[bound]]


def _without_compute(frame: Frame) -> Layer:
    """Culling goes on, but by the last whole frame's depth, so that it draws what it then did."""
    selecting = [
        compute_pipeline(task.program).pipeline
        for task in frame.tasks
        if isinstance(task, ComputeTask) and task.step_of and not task.name.endswith("/pyramid")
    ]
    return NoDispatches(selecting) if selecting else FrozenBuffers()


def _compute_times(renderer: Renderer) -> dict[Bound, float]:
    """Compute passes that choose or rasterise triangles are geometry, and the others shading."""
    assert renderer._published
    times: dict[Bound, float] = {"geometry": 0.0, "shading": 0.0}
    for span, row in zip(renderer._published.plan.spans, renderer.passes, strict=True):
        tasks = [each.step.task for each in span.tasks if isinstance(each.step.task, ComputeTask)]
        if len(tasks) == len(span.tasks) and math.isfinite(row["gpu_ms"]):
            times["geometry" if any(map(_is_geometry, tasks)) else "shading"] += row["gpu_ms"]
    return times


def _is_geometry(task: ComputeTask) -> bool:
    writes_pixels = any(isinstance(each.resource, TextureTarget) for each in writes_of(task))
    is_of_view = is_subpass_of(task.name, "gbuffer") or is_subpass_of(task.name, "shadows")
    return bool(task.step_of) or task.name.endswith("/raster") or (is_of_view and not writes_pixels)


def _areas(world: World) -> NDArray[np.float64]:
    """Guess how much of the picture each row of the mesh set covers, in any unit."""
    starts = world.snapshot.meshes.table["first_object"]
    if not len(starts):
        return np.zeros(0)
    bounds = world.dynamic_buffers[BOUNDS].array
    toward = world.dynamic_buffers[MAIN_VIEW].array[0]["clip_from_relative"].T[3]
    radii = np.minimum(bounds[:, 1].max(axis=1), _FAR_AWAY).astype(float)
    distances = np.maximum(np.abs(bounds[:, 0] @ toward[:3] + toward[3]), radii + 1e-30)
    return np.add.reduceat(np.nan_to_num(radii / distances) ** 2, starts)
