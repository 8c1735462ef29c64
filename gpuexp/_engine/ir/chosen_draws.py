"""A draw table cut down to some of the scene's objects."""

import numpy as np
from numpy.typing import NDArray

from .draws import DrawTable, concatenated_ranges
from .meshes import MeshSet

_MAX_RUNS = 256  # beyond one for each mesh. Each is a call, which costs more than a few instances.


def draws_of_objects(draws: DrawTable, meshes: MeshSet, objects: NDArray[np.intp]) -> DrawTable:
    """It has these objects, which ascend, and may have instances that lie between them."""
    starts = meshes.table["first_object"]
    owners = np.searchsorted(starts, objects, "right") - 1
    gaps, is_first = np.diff(objects, prepend=-1), np.diff(owners, prepend=-1) > 0
    breaks = np.flatnonzero((gaps > 1) & ~is_first)
    is_first[breaks[np.argsort(-gaps[breaks], kind="stable")[:_MAX_RUNS]]] = True
    firsts, lasts = objects[is_first], objects[np.roll(is_first, -1)]
    run_meshes, rows = owners[is_first], draws.rows

    low, high = (np.searchsorted(run_meshes, rows["mesh"], side) for side in ("left", "right"))
    # A batch may hold a copy of each instance's vertices, and then draws them all or none.
    is_instanced = rows["instances"] > 1
    counts = np.where(is_instanced, high - low, high > low)
    runs, chosen = concatenated_ranges(low, counts), rows.repeat(counts)
    is_cut = is_instanced.repeat(counts)
    chosen["first_instance"] += (firsts[runs] - starts[chosen["mesh"]]) * is_cut
    chosen["instances"][is_cut] = (lasts - firsts + 1)[runs[is_cut]]
    return DrawTable(draws.states, chosen)
