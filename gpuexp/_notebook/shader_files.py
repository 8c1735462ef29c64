"""Notices when the file of a shader that a viewport shows is saved."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from .._engine.graph.wgsl import Code
from .._engine.shaders.source import Shader, Stamp, stamp_of

_PACKAGE = Path(__file__).resolve().parent.parent


def shaders_in(codes: Iterable[object]) -> Iterator[Shader]:
    """Yield the shaders that have a file of the user's."""
    for shader in (shader for code in codes if isinstance(code, Code) for _, shader in code.parts):
        if any(file.path and _PACKAGE not in file.path.parents for file in shader._files):
            yield shader


class ShaderFiles:
    """Each viewport has its own, as another may have read a shared shader again already."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}

    def have_changed(self, shaders: Iterable[Shader]) -> bool:
        """Whether a file was saved since the last call, or else since it was read."""
        read = {file.path: file.stamp for each in shaders for file in each._files if file.path}
        known, self._stamps = read | self._stamps, {path: stamp_of(path) for path in read}
        return any(known[path] != stamp for path, stamp in self._stamps.items())
