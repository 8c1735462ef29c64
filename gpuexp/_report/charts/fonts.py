"""Fonts for names in the scripts that matplotlib's own font lacks. They come with gpuexp."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from matplotlib import font_manager

_OWN = "DejaVu Sans"
_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")  # Each holds only Noto fonts.


def families(text: str) -> list[str]:
    """Return the fonts that can draw `text`, in the order to try them for each character."""
    letters = {ord(each) for each in set(text) if each.isprintable() and not each.isascii()}
    found, missing = [_OWN], letters - _characters(str(font_manager.findfont(_OWN)))
    for path in _spare_files() if missing else ():
        if not missing.isdisjoint(_characters(path)):
            missing -= _characters(path)
            found.append(_registered(path))
        if not missing:
            break
    return found


def _spare_files() -> Iterator[str]:
    for package in _PACKAGES:
        paths = sorted(map(str, files(package).iterdir()))
        yield from (x for x in paths if x.endswith((".ttf", ".otf")) and "-Italic" not in x)


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


@cache
def _registered(path: str) -> str:
    """The one face stands for bold too, and has a name that no font of the user's has."""
    name = f"{font_manager.get_font(path).family_name} (gpuexp)"
    entries = (
        font_manager.FontEntry(path, name=name, weight=weight, size="scalable")
        for weight in (400, 700)
    )
    font_manager.fontManager.ttflist.extend(entries)
    return name
