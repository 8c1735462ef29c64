"""The technique's WGSL files."""

from pathlib import Path

_FOLDER = Path(__file__).parent / "wgsl"


def files(*names: str) -> dict[str, Path]:
    """With the packing of a rate, which all of them use."""
    return {f"{name}.wgsl": _FOLDER / f"{name}.wgsl" for name in ("rate", *names)}
