"""Primitives compressed with Draco."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .accessors import as_floats
from .document import Document
from .entry import Entry

_NAME = "KHR_draco_mesh_compression"


def decode(document: Document, primitive: Entry, *, has_faces: bool) -> dict[str, NDArray[Any]]:
    """The packed attributes by name, and "indices". Empty where the accessors are to be read."""
    packed, attributes = primitive.extension(_NAME), primitive.child("attributes")
    if packed is None or "bufferView" in attributes.resolve("POSITION", "accessors"):
        return {}
    try:
        import DracoPy
    except ImportError as error:
        raise primitive.top.error(
            f"is compressed with Draco ({_NAME}), which needs: pip install DracoPy"
        ) from error
    data = bytes(document.view(packed))
    try:
        mesh = DracoPy.decode(data)
        corners = mesh.faces if has_faces else range(len(mesh.points))
        arrays: dict[str, NDArray[Any]] = {"indices": np.asarray(corners, np.uint32).ravel()}
    except Exception as error:  # DracoPy's own errors share no base class
        raise packed.error(f"cannot be decoded ({error})") from error
    ids = packed.child("attributes")
    for name in ids.keys():  # noqa: SIM118
        found = mesh.get_attribute_by_unique_id(ids.count(name))
        if found is None or found["data"] is None:
            raise ids.error("is not in the compressed data", name)
        values = np.asarray(found["data"])
        if name.startswith("JOINTS_"):
            arrays[name] = values.astype(np.uint32)
        else:
            arrays[name] = as_floats(attributes.resolve(name, "accessors"), values)
    return arrays
