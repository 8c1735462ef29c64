"""A pass's draws as a DataFrame, and back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._errors import ArgumentError
from ..ir.draws import DrawTable, Rows
from ..ir.meshes import MeshSet, StillPose
from ..ir.tasks import RenderTask, Task


def draws_as_frame(
    tasks: Sequence[RenderTask], meshes: MeshSet | None, still_pose: StillPose | None
) -> pd.DataFrame:
    assert meshes and still_pose, "a frame that draws meshes knows them"
    index = np.concatenate([task.draws.rows["mesh"] for task in tasks])
    table, facts = meshes.table[index], _facts(meshes, index)
    centres, extents = np.moveaxis(still_pose.bounds[table["first_object"], :2], 1, 0)
    return pd.DataFrame(
        {
            "draw": np.arange(len(index)),
            "path": ["/".join(meshes.paths[mesh]) for mesh in index],
            "material": facts["material"],
            "material_name": [meshes.materials[each].name for each in table["material"]],
            "triangles": facts["triangles"],
            "instances": facts["instances"],
            **dict(zip("xyz", (centres + still_pose.origin.astype(float)).T, strict=True)),
            "radius": np.linalg.norm(extents.astype(float), axis=1),
            "distance": np.linalg.norm(centres - still_pose.world_from_view[:3, 3], axis=1),
            "mesh": index,
            "pass_name": np.repeat([t.name for t in tasks], [len(t.draws.rows) for t in tasks]),
        }
    )


def _facts(meshes: MeshSet, index: NDArray[Any]) -> dict[str, NDArray[Any]]:
    table = meshes.table[index]
    triangles = table["index_count"] // 3 * table["object_count"]
    return {
        "material": table["material"],
        "triangles": triangles,
        "instances": table["object_count"],
    }


def draws_from_frame(
    tasks: Sequence[RenderTask], draws: pd.DataFrame, meshes: MeshSet | None
) -> dict[Task, Task]:
    """Each task, with the rows that the `draw` column picks, or with the meshes of other rows."""
    assert meshes
    for task in (each for each in tasks if each.indirect):
        raise ArgumentError(f"the pass {task.name!r} draws a gx.DrawList, so has no rows to choose")
    drawn = np.concatenate([task.draws.rows["mesh"] for task in tasks])
    picked = _column(draws, "draw")
    is_own = bool(np.isin(picked, range(len(drawn))).all())
    if "pass_name" in draws:
        is_own &= bool(draws["pass_name"].isin([task.name for task in tasks]).all())
    if "mesh" in draws:
        is_own = is_own and np.array_equal(drawn[picked], _column(draws, "mesh"))
    elif not is_own:
        raise ArgumentError(f"the 'draw' column must keep its values, from 0 to {len(drawn) - 1}")

    if is_own:
        _check_unedited(draws, meshes, drawn[picked])
    else:
        wanted = meshes_of(draws, meshes)
        for mesh in np.setdiff1d(wanted, drawn)[:1]:
            raise ArgumentError(
                f"the pass {tasks[0].name!r} does not draw mesh {mesh}, "
                f"{'/'.join(meshes.paths[mesh])!r}; choose among its own draws"
            )
        wanted = wanted[np.sort(np.unique(wanted, return_index=True)[1])]
    changed: dict[Task, Task] = {}
    start = 0
    for task in tasks:
        rows = task.draws.rows
        if is_own:
            own = picked[(picked >= start) & (picked < start + len(rows))] - start
        else:
            own = places_of(rows["mesh"], wanted)
        # Filtering keeps a blended pass sorted by the camera; any other order is the user's own.
        changed[task] = replace(
            task,
            draws=DrawTable(task.draws.states, rows[own]),
            back_to_front=task.back_to_front and bool((np.diff(own) >= 0).all()),
            keeps_order=task.batched is not None,
        )
        start += len(rows)
    return changed


def meshes_of(draws: pd.DataFrame, meshes: MeshSet | None) -> NDArray[np.int64]:
    index = _column(draws, "mesh")
    if not meshes or not np.isin(index, range(len(meshes.table))).all():
        raise ArgumentError("the 'mesh' column must keep the values that frame.draws(name) gave it")
    _check_unedited(draws, meshes, index)
    return index


def rows_of_meshes(table: DrawTable, meshes: NDArray[Any]) -> Rows:
    return table.rows[places_of(table.rows["mesh"], meshes)]


def places_of(drawn: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Where each wanted mesh is drawn, if it is."""
    known, firsts = np.unique(drawn, return_index=True)
    return firsts[np.searchsorted(known, wanted[np.isin(wanted, known)])]


def _column(draws: object, name: str) -> NDArray[np.int64]:
    if not isinstance(draws, pd.DataFrame) or name not in draws:
        raise ArgumentError(f"expected rows of frame.draws(name), with their {name!r} column")
    values = pd.to_numeric(draws[name], errors="coerce").to_numpy(float, na_value=np.nan)
    if not (np.isfinite(values) & (values == values.round())).all():
        raise ArgumentError(f"the {name!r} column must keep its values, which are whole numbers")
    return values.astype(np.int64)


def _check_unedited(draws: pd.DataFrame, meshes: MeshSet, index: NDArray[Any]) -> None:
    for name, values in _facts(meshes, index).items():
        if name in draws and not np.array_equal(draws[name].to_numpy(object), values):
            raise ArgumentError(
                f"the {name!r} column was edited, but rows can only be chosen and ordered; "
                "frame.with_material changes a material, and gx.Arm(scene=) anything else"
            )
