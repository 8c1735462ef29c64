"""A pass's draws as a DataFrame, and back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._errors import ArgumentError
from ._draws import DrawTable
from ._meshes import MeshSet, StillPose
from ._tasks import RenderTask, Task


def draws_as_frame(
    tasks: Sequence[RenderTask], meshes: MeshSet | None, still_pose: StillPose | None
) -> pd.DataFrame:
    assert meshes and still_pose, "a frame that draws meshes knows them"
    index = np.concatenate([task.draws.rows["mesh"] for task in tasks])
    table = meshes.table[index]
    centres, extents = np.moveaxis(still_pose.bounds[table["first_object"], :2], 1, 0)
    return pd.DataFrame(
        {
            "draw": np.arange(len(index)),
            "path": ["/".join(meshes.paths[mesh]) for mesh in index],
            "material": table["material"],
            "material_name": [meshes.materials[each].name for each in table["material"]],
            "triangles": table["index_count"] // 3 * table["object_count"],
            "instances": table["object_count"],
            **dict(zip("xyz", centres.T, strict=True)),
            "radius": np.linalg.norm(extents.astype(float), axis=1),
            "distance": np.linalg.norm(centres - still_pose.world_from_view[:3, 3], axis=1),
        }
    )


def draws_from_frame(tasks: Sequence[RenderTask], draws: pd.DataFrame) -> dict[Task, Task]:
    """Each task, with the rows that the `draw` column picks."""
    total = sum(len(task.draws.rows) for task in tasks)
    if not isinstance(draws, pd.DataFrame) or "draw" not in draws:
        raise ArgumentError("expected rows of frame.draws(name), with their 'draw' column")
    if not draws["draw"].isin(range(total)).all():
        raise ArgumentError(f"the 'draw' column must keep its values, from 0 to {total - 1}")
    picked, start = draws["draw"].to_numpy(np.int64), 0
    changed: dict[Task, Task] = {}
    for task in tasks:
        rows = task.draws.rows
        own = picked[(picked >= start) & (picked < start + len(rows))] - start
        # Filtering keeps a blended pass sorted by the camera; any other order is the user's own.
        changed[task] = replace(
            task,
            draws=DrawTable(task.draws.states, rows[own]),
            back_to_front=task.back_to_front and bool((np.diff(own) >= 0).all()),
        )
        start += len(rows)
    return changed
