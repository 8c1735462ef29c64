"""The material libraries of an OBJ file."""

import math
import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from ..._errors import FileError
from ..assets import NOT_UTF8, printable, read_beside
from .statements import DECIMAL_POINTS, local_name, quoted, statements
from .surface import Map, Material

_NUMBERS = {"kd": 3, "ks": 3, "ke": 3, "ns": 1, "d": 1, "tr": 1}
_MAPS = ("map_kd", "map_ke", "map_d")
_MAP_OPTION = re.compile(r"-([a-z]+)((?:\s+(?:on|off|[rgbmlz]|[-+.,\d]+)(?=\s))+)\s+")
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
        elif key in _MAPS:
            material.maps[key.removeprefix("map_")] = _map(library, written, words, notes)
        elif _OTHER_MAPS.match(key):
            notes.append("Of an OBJ material's textures, only map_Kd, map_Ke and map_d are drawn.")
        elif key in ("pr", "pm"):
            notes.append("An OBJ material's roughness and metalness (Pr, Pm) are left out.")
    return material


def _numbers(words: list[str], count: int) -> list[float]:
    """One number may stand for all three of a colour, and a fourth is an alpha that MTL lacks."""
    values = [float(word) for word in words]
    if len(values) not in (1, count, count + 1) or not all(map(math.isfinite, values)):
        raise ValueError
    return (values * count)[:count]


def _map(library: str, key: str, words: list[str], notes: list[str]) -> Map:
    name, scale, offset, clamps = " ".join(words), (1.0, 1.0), (0.0, 0.0), False
    while option := _MAP_OPTION.match(name):
        name, values = name[option.end() :], option[2].split()
        try:
            if option[1] == "s":
                scale = _pair(values, 1)
            elif option[1] == "o":
                offset = _pair(values, 0)
            elif option[1] == "clamp":
                clamps = values == ["on"]
            else:
                raise ValueError
        except ValueError:
            notes.append(f"The option '{option[0].strip()}' of {key} is left out.")
    name, folder = local_name(name, notes), str(PureWindowsPath(library).parent)
    return Map(name if folder == "." else f"{folder}/{name}", scale, offset, clamps)


def _pair(words: list[str], default: float) -> tuple[float, float]:
    """Read u and v from the one to three numbers of an option."""
    u, v, *_ = *map(float, words), default
    return u, v
