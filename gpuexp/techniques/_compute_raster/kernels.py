"""What the kernels of meshes and of points are made with."""

from functools import cache
from pathlib import Path

from ..._errors import UnfitError
from ...graph import Frame


@cache
def _text(file: str) -> str:
    return (Path(__file__).parent / "wgsl" / file).read_text("utf-8")


def sources(*names: str) -> dict[str, str]:
    """Give the code of these files of wgsl/, by their names."""
    return {f"{name}.wgsl": _text(f"{name}.wgsl") for name in names}


def check_size(frame: Frame, what: str, nbytes: int) -> None:
    if nbytes > (most := min(frame.limits.storage_binding_bytes, frame.limits.buffer_bytes)):
        raise UnfitError(f"{what} need {nbytes:,} bytes, and this device binds at most {most:,}")
