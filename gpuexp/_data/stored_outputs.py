"""Kernels' outputs in a results file, as .npy members that hold no pickle."""

import io
import warnings
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib import recfunctions

from .array_error import Array, content_hash

Outputs = Mapping[str, Mapping[str, Array]]

MAX_BYTES = 1 << 30  # In one file: well within what may be unpacked.
_MAX_BYTES_IF_SMALL = 64 << 10


class OutputWriter:
    """What does not fit is left out. Its error and its hash are in the run's metadata."""

    def __init__(self, archive: zipfile.ZipFile, *, small: bool) -> None:
        self._archive, self._is_small = archive, small
        self._room = _MAX_BYTES_IF_SMALL if small else MAX_BYTES

    def write(self, outputs: Outputs) -> dict[str, dict[str, str]]:
        """Returns the member that holds each output of each arm."""
        listed = [(arm, name, each) for arm in outputs for name, each in outputs[arm].items()]
        members: dict[str, dict[str, str]] = {arm: {} for arm in outputs}
        left_out = set()
        for arm, name, array in sorted(listed, key=lambda each: each[2].nbytes):
            member = f"outputs/{content_hash(array)}.npy"  # So that arms that agree share it.
            if member not in self._archive.namelist():
                if array.nbytes > self._room:
                    left_out.add(name)
                    continue
                self._room -= array.nbytes
                with self._archive.open(member, "w") as file:
                    np.save(file, _storable(array), allow_pickle=False)
            members[arm][name] = member
        if left_out and not self._is_small:
            warnings.warn(
                f"A results file holds at most {MAX_BYTES >> 20:,} MiB of outputs, so it lacks "
                f"some arms' {', '.join(sorted(left_out))}. Their errors are kept.",
                stacklevel=4,
            )
        return members


def read_array(member: io.BytesIO) -> Array:
    try:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
    except MemoryError:
        raise ValueError("an output claims to be larger than it is") from None
    array.flags.writeable = False
    return array


def _storable(array: Array) -> Any:
    """The format cannot describe fields that overlap or are out of order."""
    try:
        np.lib.format.dtype_to_descr(array.dtype)
    except ValueError:
        return recfunctions.repack_fields(array, recurse=True)
    return array
