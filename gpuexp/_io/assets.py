"""What the readers of every file format share: local files, images, and what they hand back."""

import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .. import _limits as limits
from .._errors import FileError, LimitError

_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)  # one letter is a Windows drive


@dataclass
class Model:
    root: Any
    camera: Any = None
    animate: Callable[[float], None] | None = None
    duration: float = 0.0
    notes: list[str] = field(default_factory=list)


def check_limit(path: Path, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise LimitError(f"{path}: {amount:,} {what} is over the limit of {limit:,}")


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():  # also keeps us from waiting on a pipe or a device
            raise FileError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
        check_limit(path, "bytes", path.stat().st_size, limits.MAX_FILE_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
    if data.startswith(b"version https://git-lfs"):
        raise FileError(f"{path}: only a Git LFS pointer. Fetch the file with: git lfs pull")
    return data


def read_beside(owner: Path, reference: str) -> bytes:
    """The local file that `owner` refers to, by a name that may be percent-encoded."""
    names = [name.replace("\\", "/") for name in (unquote(reference), reference)]
    if _REMOTE.match(names[0]):
        raise FileError(
            f"{owner}: refers to {reference!r}, but only local files are read. "
            "Save it beside the model and refer to it by a relative path."
        )
    paths = (_respelled(owner.parent, name) for name in names)
    try:
        return read_file(next(filter(os.path.isfile, paths), owner.parent / names[0]))
    except FileError as error:
        raise FileError(f"{owner}: cannot read {reference!r}, which it needs ({error})") from error


def _respelled(folder: Path, name: str) -> Path:
    """Windows and macOS ignore letter case and how accents are composed, so their files do too."""
    path = folder
    for part in PurePosixPath(name).parts:
        alike = []
        with suppress(OSError, ValueError):
            if not (path / part).exists():
                alike = [each for each in path.iterdir() if _folded(each.name) == _folded(part)]
        path = alike[0] if len(alike) == 1 else path / part
    return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def check_images(path: Path, images: list[Image.Image]) -> None:
    """Refuse too much texture, knowing only the images' headers."""
    for image in images:
        check_limit(path, "pixels along an image's side", max(image.size), limits.MAX_IMAGE_SIDE)
    total = sum(4 * image.width * image.height for image in images)
    check_limit(path, "bytes of texture", total, limits.MAX_TEXTURE_BYTES)


def decode_image(path: Path, name: str, image: Image.Image) -> NDArray[np.uint8]:
    """Height x width x 4."""
    try:
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.array(image.convert("RGBA"))
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise FileError(f"{path}: {name} is damaged or cut off ({error})") from error
