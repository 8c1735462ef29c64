"""The technique's WGSL files."""

from pathlib import Path

from ...graph import Frame

_FOLDER = Path(__file__).parent / "wgsl"


def files(*names: str) -> dict[str, Path]:
    """With the packing of a rate, which all of them use."""
    return {f"{name}.wgsl": _FOLDER / f"{name}.wgsl" for name in ("rate", *names)}


def stand_ins(frame: Frame) -> dict[str, str | Path]:
    """Return the WGSL that takes the place of a 3D view, if the frame has none."""
    if frame.producers("depth"):
        return {}
    return {
        "size": f"const FLAT_SIZE = vec2f{tuple(frame.size)};",
        "flat.wgsl": _FOLDER / "flat.wgsl",
    }
