"""Text into glyphs: fonts, shaping with HarfBuzz, lines, and rasterising with FreeType."""

import os
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from itertools import groupby, pairwise
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import freetype
import numpy as np
import uharfbuzz
from numpy.typing import NDArray
from pygfx.utils.text import FontProps, font_manager

from ..._errors import ArgumentError, FileError

DEFAULT_FONT = str(files("pygfx.data_files") / "NotoSans-Regular.ttf")
PHASES = 4  # positions within a pixel at which a glyph can start
BOLD_WIDTH = 0.035  # of an em, added to every stroke

# Outlines are loaded at this size and scaled by a matrix, since FreeType rounds small sizes.
_OUTLINE_PIXELS = 256

_GLYPH_SLOT = Lock()  # a face has one, and the viewport builds scenes on a second thread


class Shaped(NamedTuple):
    """A glyph, with lengths in ems."""

    font: str
    glyph: int
    x: float
    y: float
    advance: float


class Bitmap(NamedTuple):
    """Coverage with a clear pixel all round, and its corner relative to the pen."""

    coverage: NDArray[np.uint8]
    left: int
    top: int

    def as_white(self) -> NDArray[np.uint8]:
        return self.coverage[..., None].repeat(4, axis=-1)


@dataclass(frozen=True)
class Font:
    face: Any
    shaper: Any
    ascent: float
    line_height: float


def find_font(name: str, value: Any) -> str:
    """The file of an installed family, or the file given."""
    if not isinstance(value, str | os.PathLike):
        raise ArgumentError(f"{name} must be a family's name, a file or None; got {value!r}")
    return _font_file(os.fspath(value), Path.cwd())


@lru_cache(maxsize=256)
def _font_file(wanted: str, folder: Path) -> str:
    fonts = font_manager.get_fonts()
    family = [each for each in fonts if each.family.casefold() == wanted.casefold()]
    if family:
        path = min(
            family, key=lambda each: (each.style != "normal", abs(each.weight - 400))
        ).filename
    elif Path(wanted).suffix:
        path = folder / Path(wanted).expanduser()
    else:
        valid = ", ".join(sorted({repr(each.family) for each in fonts}))
        raise ArgumentError(f"font must be a font file or one of {valid}; got {wanted!r}")
    open_font(str(path))
    return str(path)


@lru_cache(maxsize=64)
def open_font(path: str) -> Font:
    try:
        with Path(path).open("rb") as file:
            face = freetype.Face(file)
        face.set_pixel_sizes(0, _OUTLINE_PIXELS)
    except (OSError, freetype.FT_Exception) as error:
        raise FileError(f"{path} cannot be read as an outline font: {error}") from error
    shaper = uharfbuzz.Font(uharfbuzz.Face(Path(path).read_bytes()))
    return Font(face, shaper, face.ascender / face.units_per_EM, face.height / face.units_per_EM)


@lru_cache(maxsize=65_536)
def font_for(character: str, preferred: str) -> str:
    """The preferred font if it has the character; else one that does, if any."""
    for path in (preferred, DEFAULT_FONT):
        if open_font(path).face.get_char_index(ord(character)):
            return path
    path = str(font_manager.select_font(character, FontProps())[0][1].filename)
    try:
        open_font(path)
    except FileError:  # colour emoji fonts have no outlines
        return preferred
    return path


def shape(run: str, path: str) -> list[Shaped]:
    """The glyphs of a run in one font, from left to right."""
    font, buffer = open_font(path), uharfbuzz.Buffer()
    buffer.add_codepoints([ord(character) for character in run])
    buffer.guess_segment_properties()
    uharfbuzz.shape(font.shaper, buffer)
    em = font.face.units_per_EM
    return [
        Shaped(path, info.codepoint, at.x_offset / em, -at.y_offset / em, at.x_advance / em)
        for info, at in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True)
    ]


@lru_cache(maxsize=8192)
def rasterise(path: str, glyph: int, pixels: float, phase: int, bold: bool) -> Bitmap | None:
    """Unhinted, so that text has the same shape at every pixel ratio. None if it has no ink."""
    with _GLYPH_SLOT:
        return _bitmap(open_font(path).face, glyph, pixels, phase, bold)


def _bitmap(face: Any, glyph: int, pixels: float, phase: int, bold: bool) -> Bitmap | None:
    scale = round(pixels / _OUTLINE_PIXELS * 0x10000)
    face.set_transform(
        freetype.Matrix(scale, 0, 0, scale), freetype.Vector(phase * 64 // PHASES, 0)
    )
    face.load_glyph(glyph, freetype.FT_LOAD_NO_HINTING | freetype.FT_LOAD_NO_BITMAP)
    slot = face.glyph
    if bold:
        strength = freetype.FT_Pos(round(pixels * BOLD_WIDTH * 64))
        freetype.FT_Outline_EmboldenXY(
            freetype.byref(slot.outline._FT_Outline), strength, freetype.FT_Pos(strength.value // 2)
        )
    slot.render(freetype.FT_RENDER_MODE_NORMAL)
    bitmap = slot.bitmap
    if not bitmap.rows or not bitmap.width:
        return None
    coverage = np.zeros((bitmap.rows + 2, bitmap.width + 2), np.uint8)
    rows = np.ctypeslib.as_array(bitmap._FT_Bitmap.buffer, (bitmap.rows, bitmap.pitch))
    coverage[1:-1, 1:-1] = rows[:, : bitmap.width]
    return Bitmap(coverage, slot.bitmap_left - 1, -slot.bitmap_top - 1)


# A line can break at a space, and on either side of a Chinese or Japanese character.
_WORDS = re.compile(r" +|[\u3040-\u30ff\u3400-\u9fff]|[^ \u3040-\u30ff\u3400-\u9fff]+")
_CONTROLS = dict.fromkeys((*range(32), 127, *range(0xD800, 0xE000))) | {9: "    "}


class Word(NamedTuple):
    glyphs: tuple[Shaped, ...]
    width: float
    is_space: bool
    right_to_left: bool | None  # None where no letter decides
    missing: str


class Paragraphs(NamedTuple):
    glyphs: list[Shaped]  # x is from the left of the box, and y from its top to the baseline
    height: float
    missing: str  # the characters that no font has


def lay_out(text: str, font: str, bold: bool, width: float, align: float) -> Paragraphs:
    """Lines wrap at `width`, unless it is 0. `align` is the share of spare width on the left."""
    metrics = open_font(font)
    glyphs: list[Shaped] = []
    missing, top = "", 0.0
    for paragraph in text.splitlines():
        words = [_word(each, font, bold) for each in _WORDS.findall(paragraph.translate(_CONTROLS))]
        right_to_left = next(
            (word.right_to_left for word in words if word.right_to_left is not None), False
        )
        for line in _wrap(words, width):
            pen, baseline = (width - sum(word.width for word in line)) * align, top + metrics.ascent
            for word in _visual_order(line, right_to_left):
                if not word.is_space:
                    glyphs += (
                        Shaped(path, glyph, pen + x, baseline + y, advance)
                        for path, glyph, x, y, advance in word.glyphs
                    )
                pen += word.width
                missing += word.missing
            top += metrics.line_height
    return Paragraphs(glyphs, top, missing)


@lru_cache(maxsize=1024)
def _word(text: str, font: str, bold: bool) -> Word:
    directions = (unicodedata.bidirectional(character) for character in text)
    right_to_left = next((each != "L" for each in directions if each in ("L", "R", "AL")), None)
    runs: list[tuple[str, str]] = []
    for character in text:
        # Marks and joiners are shaped with the letter that they follow.
        attached = runs and unicodedata.category(character) in ("Mn", "Cf")
        path = runs[-1][1] if attached else font_for(character, font)
        joined = runs.pop()[0] if runs and runs[-1][1] == path else ""
        runs.append((joined + character, path))
    glyphs, pen, missing = [], 0.0, ""
    for run, path in reversed(runs) if right_to_left else runs:
        shaped = shape(run, path)
        if not all(each.glyph for each in shaped):
            missing += "".join(c for c in run if not open_font(path).face.get_char_index(ord(c)))
        for each in shaped:
            glyphs.append(each._replace(x=pen + each.x))
            pen += each.advance + (BOLD_WIDTH if bold and each.advance else 0)
    return Word(tuple(glyphs), pen, text[0] == " ", right_to_left, missing)


def _wrap(words: list[Word], width: float) -> list[list[Word]]:
    lines: list[list[Word]] = [[]]
    used = 0.0
    for word in words:
        if width and used and not word.is_space and used + word.width > width:
            if lines[-1][-1].is_space:
                lines[-1].pop()
            lines.append([])
            used = 0.0
        lines[-1].append(word)
        used += word.width
    return lines


def _visual_order(line: list[Word], right_to_left: bool) -> list[Word]:
    """Words that run against the paragraph swap places, with the neutral ones between them."""
    against = [word.right_to_left is (not right_to_left) for word in line]
    strong = [index for index, word in enumerate(line) if word.right_to_left is not None]
    for first, second in pairwise(strong):
        if against[first] and against[second]:
            against[first:second] = [True] * (second - first)
    ordered: list[Word] = []
    for swapped, indices in groupby(range(len(line)), against.__getitem__):
        ordered += [line[index] for index in indices][:: -1 if swapped else 1]
    return ordered[::-1] if right_to_left else ordered
