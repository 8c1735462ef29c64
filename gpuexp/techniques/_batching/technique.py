"""`Batching`: many meshes, of many materials, in one draw."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Literal, assert_never, get_args

from ..._engine.graph.draw_list import fitted
from ..._engine.graph.frame import Frame
from ..._engine.ir.draws import DrawTable
from ..._engine.ir.meshes import MeshSet
from ..._engine.ir.tasks import Batched, RenderTask, Task
from ..._engine.shaderlib.maps import SLOT_UNITS
from ..._engine.shaderlib.variant import Family
from ..._errors import ArgumentError, check_choice, check_count
from .merge import merged_geometry
from .report import describe_calls
from .rewrite import Rewriter, Rewritten
from .schemes import MAX_SLOTS, ByArrays, ByMaterial, BySlots, Scheme

Mode = Literal["material", "slots", "arrays"]

_FAMILY_NAMES = {Family.PBR: "PBR", Family.PHONG: "Blinn-Phong and unlit"}


@dataclass(frozen=True)
class Batching:
    """Draws many meshes in one call, in every pass that draws meshes.

    `results.batches` gives the reason that each draw could not join the one before, such as another
    alpha mode or texture size. Skinned meshes of different skins share a draw only with "arrays".

    Args:
        mode: "material" makes one draw for each material. "slots" binds the maps of several
            materials at once, in four texture units each. "arrays" puts maps into array textures,
            so that a draw can hold any number of materials.
        slots: For "slots", how many materials a draw holds. By default it is a quarter of the
            texture units, and at most 8.

    Example:
        gx.compare(gx.scenes.city(), {"baseline": [], "batched": [gx.Batching()]})
    """

    mode: Mode = "arrays"
    _: KW_ONLY
    slots: int | None = field(
        default=None, metadata={"range": (1, MAX_SLOTS), "when": {"mode": ("slots",)}}
    )

    def __post_init__(self) -> None:
        check_choice("mode", self.mode, get_args(Mode))
        if self.slots is not None:
            check_count("slots", self.slots, 1, 64)
            if self.mode != "slots":
                raise ArgumentError(f"slots is for mode='slots'; the mode is {self.mode!r}")

    def apply(self, frame: Frame) -> Frame:
        if not _unbatched(frame) and not frame.rebatch:
            return frame.note("Batching does not apply: the frame draws no meshes")
        frame = frame.claim("how meshes are batched")
        if any(name.startswith("points_lines") for name in frame.pass_names):
            frame = frame.note(
                "Batching leaves points and lines as they are: a draw for each object"
            )
        if frame.meshes and frame.meshes.has_live_indices.any():
            frame = frame.note(
                "Batching gives a draw of its own to a geometry whose triangles change"
            )
        if self.slots and self.slots > (most := frame.limits.texture_units // SLOT_UNITS):
            frame = frame.note(f"this device has texture units for {most} slots, not {self.slots}")
        # The frame asks again for the passes that later techniques add or change.
        return self._batch(replace(frame, rebatch=self._batch))

    def _batch(self, frame: Frame) -> Frame:
        meshes, tasks = frame.meshes, _unbatched(frame)
        if not meshes or not tasks:
            return frame
        tables = {task.draws: task.back_to_front or task.keeps_order for task in tasks}
        rewritten = self._rewrite(frame, meshes, tables, {})
        failed = {
            family: f"{variant.name} failed to build: {frame.broken[variant]}"
            for each in rewritten.values()
            for family, variant in each.variants
            if variant in frame.broken
        }
        if failed:
            rewritten = self._rewrite(frame, meshes, tables, failed)
        for family, why in failed.items():
            frame = frame.note(f"{_FAMILY_NAMES[family]} materials are drawn unbatched, as {why}")

        changed: dict[Task, Task] = {}
        for task in tasks:
            result = rewritten[task.draws]
            batched = Batched(task.draws, partial(describe_calls, result.labels, meshes))
            changed[task] = fitted(replace(task, draws=result.draws, batched=batched), meshes)
        return frame._with_tasks(changed.get(task, task) for task in frame.tasks)

    def _rewrite(
        self,
        frame: Frame,
        meshes: MeshSet,
        tables: dict[DrawTable, bool],
        failed: dict[Family, str],
    ) -> dict[DrawTable, Rewritten]:
        rewriter = Rewriter(meshes, merged_geometry(meshes), self._scheme(frame, meshes), failed)
        return {
            table: rewriter.rewrite(table, ordered=is_sorted or _blends(table))
            for table, is_sorted in tables.items()
        }

    def _scheme(self, frame: Frame, meshes: MeshSet) -> Scheme:
        match self.mode:
            case "material":
                return ByMaterial(meshes)
            case "slots":
                return BySlots(meshes, frame.limits, self.slots or MAX_SLOTS)
            case "arrays":
                return ByArrays(meshes, frame.limits)
        assert_never(self.mode)


def _unbatched(frame: Frame) -> list[RenderTask]:
    tasks = (task for task in frame.tasks if isinstance(task, RenderTask))
    return [task for task in tasks if task.view and len(task.draws.rows) and not task.batched]


def _blends(table: DrawTable) -> bool:
    """Whether the picture depends on the order, as it does after a user has sorted such a pass."""
    return any(state.pipeline.is_order_dependent for state in table.states)
