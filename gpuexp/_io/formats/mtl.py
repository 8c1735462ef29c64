"""The material libraries of an OBJ file."""

import math
import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from ..._errors import FileError
from ..assets import NOT_UTF8, printable, read_beside
from .statements import DECIMAL_POINTS, local_name, quoted, statements
from .surface import Material

_NUMBERS = {"kd": 3, "ks": 3, "ke": 3, "ns": 1, "d": 1, "tr": 1}
_MAP_OPTIONS = re.compile(r"(-[a-z]+(\s+(on|off|[-+.,\d]+)(?=\s))+\s+)*")
_OTHER_MAPS = re.compile("map_|bump|norm|disp|decal|refl$")
_NO_MATERIAL = {"", "None", "(null)"}

Line = tuple[str, int, str, list[str]]  # its library, its number, its keyword and its other words


def read_materials(
    path: Path, libraries: list[str], names: Collection[str], notes: list[str]
) -> dict[str, Material]:
    """OBJ files are so often passed on without their libraries that a fault is only a note."""
    defined: dict[str, list[Line]] = {}
    all_read = True
    for library in dict.fromkeys(local_name(name, notes) for name in libraries):
        try:
            defined |= _definitions(path, library, notes)
        except FileError as error:
            notes.append(f"The materials are left out. {error}")
            all_read = False
    found = {name: _defined_as(name, defined) for name in names}
    missing = sorted(name for name in names if found[name] is None and name not in _NO_MATERIAL)
    if missing and all_read:
        notes.append(f"No library defines the materials {printable(', '.join(missing))}.")
    if odd := [printable(name) for name in (*names, *defined) if printable(name) != name]:
        notes.append(f"The material name '{odd[0]}' {NOT_UTF8}")
    return {
        name: Material() if key is None else _material(_label(name, key), defined[key], notes)
        for name, key in found.items()
    }


def _definitions(path: Path, library: str, notes: list[str]) -> dict[str, list[Line]]:
    defined: dict[str, list[Line]] = {}
    lines: list[Line] = []
    data = read_beside(path, library, notes)
    for number, key, words in statements(Path(printable(library)), data):
        if key.lower() == "newmtl":
            lines = defined[" ".join(words)] = []
        elif words:
            lines.append((library, number, key, words))
    return defined


def _defined_as(name: str, defined: Collection[str]) -> str | None:
    """The whole name; or else the one that is the same but for a comment after either."""
    if name in defined:
        return name
    stem = name.partition(" #")[0]
    alike = [
        each
        for each in defined
        if each.partition(" #")[0] == stem
        and not all(re.search(r" #\S", one) for one in (name, each))
    ]
    return alike[0] if len(alike) == 1 else None


def _label(used: str, defined: str) -> str:
    return used if used == defined else used.partition(" #")[0]


def _material(name: str, lines: list[Line], notes: list[str]) -> Material:
    material = Material(printable(name))
    for library, number, written, words in lines:
        if (key := written.lower()) in _NUMBERS:
            try:
                material.numbers[key] = _numbers(words, _NUMBERS[key])
            except ValueError:
                place = f"{printable(library)}: {quoted(number, written, words)}"
                notes.append(f"{place} is left out: {DECIMAL_POINTS}.")
        elif key == "map_kd":
            material.image = _image(library, " ".join(words), notes)
        elif key == "map_d":  # nearly always the colour image again, for its alpha
            material.cutout = True
        elif _OTHER_MAPS.match(key):
            notes.append("Of an OBJ material's textures, only map_Kd and its alpha are drawn.")
        elif key in ("pr", "pm"):
            notes.append("An OBJ material's roughness and metalness (Pr, Pm) are left out.")
    masks = [words[-1] for _, _, key, words in lines if key.lower() == "map_d"]
    if masks and not material.image.endswith(PureWindowsPath(masks[-1].strip('"')).name):
        notes.append("Where map_d is not the image of map_Kd, it is left out.")
    return material


def _numbers(words: list[str], count: int) -> list[float]:
    """One number may stand for all three of a colour, and a fourth is an alpha that MTL lacks."""
    values = [float(word) for word in words]
    if len(values) not in (1, count, count + 1) or not all(map(math.isfinite, values)):
        raise ValueError
    return (values * count)[:count]


def _image(library: str, reference: str, notes: list[str]) -> str:
    name = _MAP_OPTIONS.sub("", reference, count=1)
    if name != reference:
        notes.append(f"The options in 'map_Kd {printable(reference)}' are left out.")
    name, folder = local_name(name, notes), str(PureWindowsPath(library).parent)
    return name if folder == "." else f"{folder}/{name}"
