"""What the kernels of meshes and of points are made with."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..._errors import UnfitError
from ...graph import Compute, Frame

_NO_TEST = "fn test_part(box: PosedBox) -> u32 { return standard_test_part(box); }"


@cache
def _text(file: str) -> str:
    return (Path(__file__).parent / "wgsl" / file).read_text("utf-8")


def sources(*names: str) -> dict[str, str]:
    """Give the code of these files of wgsl/, by their names."""
    return {f"{name}.wgsl": _text(f"{name}.wgsl") for name in names}


def with_part_tests(kernel: Compute, tests: Sequence[tuple[Any, Any, Any]]) -> Compute:
    """Chain a draw list's `part_tests` into a kernel that calls `test_part`."""
    for number, (wgsl, bind, constants) in enumerate(tests or [(_NO_TEST, None, None)], 1):
        name = f"the test of parts (number {number})"
        kernel = kernel.with_override("test_part", wgsl, name=name, bind=bind, constants=constants)
    return kernel


def check_size(frame: Frame, what: str, nbytes: int) -> None:
    if nbytes > (most := min(frame.limits.storage_binding_bytes, frame.limits.buffer_bytes)):
        raise UnfitError(f"{what} need {nbytes:,} bytes, and this device binds at most {most:,}")
