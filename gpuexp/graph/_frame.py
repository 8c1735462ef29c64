"""A frame: immutable data that a technique rewrites and one executor runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, runtime_checkable

import pandas as pd

from .._errors import ArgumentError, Error, check_number
from .._shaders.variant import Variant
from ._draw_frames import draws_as_frame, draws_from_frame
from ._limits import Limits
from ._meshes import MeshSet, StillPose
from ._pixel_pass import DECODED, Pass, task_of
from ._resources import Format, Size, Target
from ._schedule import FINAL, schedule
from ._tasks import ComputeTask, RenderTask, Task, is_subpass_of, scaled_size, writes_of
from ._uniforms import Upload

BATCH_COLUMNS = ("pass_name", "batch", "meshes", "materials", "textures", "reason")


class ConflictError(Error):
    """Two techniques want to change the same thing."""


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """The passes of one frame. Every method that changes something returns a new frame.

    Of its fields, only `size`, `pixel_ratio` and `notes` are public.
    """

    tasks: tuple[Task, ...]
    size: Size
    pixel_ratio: float = 1.0
    notes: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)
    meshes: MeshSet | None = None
    still_pose: StillPose | None = None
    upload: Upload = Upload.ALWAYS
    recorded: bool = False  # whether draws are replayed from render bundles
    batch_rows: tuple[tuple[Any, ...], ...] = ()
    broken: Mapping[Variant, str] = field(default_factory=dict)  # variants that failed to build
    author: str = ""  # the technique that is being applied
    claims: Mapping[str, str] = field(default_factory=dict)

    @property
    def pass_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(task.name for task in self.tasks))

    @property
    def resource_names(self) -> tuple[str, ...]:
        """What a `Pass` can read."""
        written = {write.resource for task in self.tasks for write in writes_of(task)}
        names = {resource.name for resource in written}
        offered = {"color", "time", *(names & {"shading_rate"})}
        if "gbuffer" in names:
            offered |= set(DECODED) - {"shading_rate"}
        offered |= {
            each.name
            for each in written
            if isinstance(each, Target)
            and each.format in (Format.RGBA8, Format.RGBA16F)
            and each.name.isidentifier()
        }
        return tuple(sorted(offered))

    @property
    def batches(self) -> pd.DataFrame:
        """A row for each batched draw, with the reason that it could not join the one before."""
        return pd.DataFrame(list(self.batch_rows), columns=list(BATCH_COLUMNS))

    def add(self, new: Pass, *, after: str | None = None, before: str | None = None) -> Self:
        """Add a pass. By default it goes last, ahead of the conversion to sRGB."""
        task = self._task_of(new)
        if after is not None and before is not None:
            raise ArgumentError("give after= or before=, not both")
        frame = self._claim_new(new.name)
        if after is not None:
            index = self._find(after)[-1] + 1
        elif before is not None:
            index = self._find(before)[0]
        elif "output" in self.pass_names and new.writes != FINAL:
            index = self._find("output")[0]
        else:
            index = len(self.tasks)
        return frame._with_tasks((*self.tasks[:index], task, *self.tasks[index:]))

    def replace(self, name: str, new: Pass) -> Self:
        """Put a pass in the place of another, and of those named under it."""
        task, found = self._task_of(new), self._find(name)
        frame = self.remove(name)
        if not is_subpass_of(new.name, name):
            frame = frame._claim_new(new.name)
        index = found[-1] - len(found) + 1
        return frame._with_tasks((*frame.tasks[:index], task, *frame.tasks[index:]))

    def remove(self, name: str) -> Self:
        """Remove a pass and those named under it. Whatever served only them goes too."""
        self._find(name)
        kept = (task for task in self.tasks if not is_subpass_of(task.name, name))
        return self._claim(f"the pass {name!r}")._with_tasks(kept)

    def scaled(self, name: str, scale: float) -> Self:
        """Run a pixel pass at `scale` times the size of the frame."""
        size = scaled_size(self.size, check_number("scale", scale, 1 / 64, 4))
        old = self._pixel_pass(name)
        tasks = (old.resized(size) if task is old else task for task in self.tasks)
        return self._claim(f"the size of the pass {name!r}")._with_tasks(tasks)

    def draws(self, name: str) -> pd.DataFrame:
        """A row for each mesh that a pass draws, in drawing order."""
        return draws_as_frame(self._mesh_tasks(name), self.meshes, self.still_pose)

    def with_draws(self, name: str, draws: pd.DataFrame) -> Self:
        """Draw these rows of `draws(name)`, in this order."""
        changed = draws_from_frame(self._mesh_tasks(name), draws)
        return self._with_tasks(changed.get(task, task) for task in self.tasks)

    def note(self, text: str) -> Self:
        """Record something, such as why a technique does not apply, in the results."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, str(text)))))

    # Built-in techniques use these three too.

    def _with_tasks(self, tasks: Iterable[Task]) -> Self:
        return replace(self, tasks=tuple(tasks))

    def _claim(self, what: str) -> Self:
        """Record that the current technique changes `what`, which no other then may."""
        other = self.claims.get(what, self.author)
        if other != self.author:
            raise ConflictError(f"{other} and {self.author} conflict: both change {what}")
        return replace(self, claims={**self.claims, what: self.author})

    def _pixel_pass(self, name: str) -> ComputeTask:
        self._find(name)
        passes = {
            task.name: task for task in self.tasks if isinstance(task, ComputeTask) and task.shader
        }
        if name not in passes:
            self._claim(f"the pass {name!r}")
            raise ArgumentError(f"{name!r} is not a pixel pass; these are: {_listed(passes)}")
        return passes[name]

    def _claim_new(self, name: str) -> Self:
        frame = self._claim(f"the pass {name!r}")
        if name in self.pass_names:
            raise ArgumentError(f"there is already a pass named {name!r}; replace() it instead")
        return frame

    def _task_of(self, new: Pass) -> ComputeTask:
        # Cards are drawn straight into the final picture, with no conversion after them.
        return task_of(new, self.size, "color" if self.meshes else FINAL)

    def _find(self, name: str) -> list[int]:
        found = [index for index, task in enumerate(self.tasks) if is_subpass_of(task.name, name)]
        if not found:
            self._claim(f"the pass {name!r}")  # says so if another technique removed it
            raise ArgumentError(f"there is no pass {name!r}; there are: {_listed(self.pass_names)}")
        return found

    def _mesh_tasks(self, name: str) -> list[RenderTask]:
        self._find(name)
        tasks = [task for task in self.tasks if isinstance(task, RenderTask) and task.view]
        if not (found := [task for task in tasks if is_subpass_of(task.name, name)]):
            names = _listed(task.name for task in tasks)
            raise ArgumentError(f"the pass {name!r} draws no meshes; these do: {names}")
        return found

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]}: {', '.join(self.pass_names)}>"

    def _repr_svg_(self) -> str:
        from .._results.diagram import frame_diagram  # which is drawn from frames

        return frame_diagram(schedule(self.tasks, self.resource_names))


@runtime_checkable
class Technique(Protocol):
    """An optimisation: any object with this method, best written as a frozen dataclass."""

    def apply(self, frame: Frame) -> Frame:
        """The frame, rewritten. If it cannot apply, return `frame.note(reason)`."""


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(names))) or "none"
