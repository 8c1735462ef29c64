"""Text into lines of glyphs. All lengths are in ems."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from .fonts import BOLD_WIDTH, Shaped, font_for, open_font, shape

# A line can break at a space, and on either side of a Chinese or Japanese character.
_WORDS = re.compile(r" +|[\u3040-\u30ff\u3400-\u9fff]|[^ \u3040-\u30ff\u3400-\u9fff]+")
_CONTROLS = dict.fromkeys((*range(32), 127, *range(0xD800, 0xE000))) | {9: "    "}


class Word(NamedTuple):
    glyphs: tuple[Shaped, ...]
    width: float
    is_space: bool
    leftward: bool | None  # None where no letter decides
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
        leftward = next((word.leftward for word in words if word.leftward is not None), False)
        for line in _wrap(words, width):
            pen, baseline = (width - sum(word.width for word in line)) * align, top + metrics.ascent
            for word in _visual_order(line, leftward):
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
    leftward = next((each != "L" for each in directions if each in ("L", "R", "AL")), None)
    runs: list[tuple[str, str]] = []
    for character in text:
        # Marks and joiners are shaped with the letter that they follow.
        attached = runs and unicodedata.category(character) in ("Mn", "Cf")
        path = runs[-1][1] if attached else font_for(character, font)
        joined = runs.pop()[0] if runs and runs[-1][1] == path else ""
        runs.append((joined + character, path))
    glyphs, pen, missing = [], 0.0, ""
    for run, path in reversed(runs) if leftward else runs:
        shaped = shape(run, path)
        if not all(each.glyph for each in shaped):
            missing += "".join(c for c in run if not open_font(path).face.get_char_index(ord(c)))
        for each in shaped:
            glyphs.append(each._replace(x=pen + each.x))
            pen += each.advance + (BOLD_WIDTH if bold and each.advance else 0)
    return Word(tuple(glyphs), pen, text[0] == " ", leftward, missing)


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


def _visual_order(line: list[Word], leftward: bool) -> list[Word]:
    """Words that run against the paragraph swap places, with the neutral ones between them."""
    against = [word.leftward is (not leftward) for word in line]
    strong = [index for index, word in enumerate(line) if word.leftward is not None]
    for first, second in pairwise(strong):
        if against[first] and against[second]:
            against[first:second] = [True] * (second - first)
    ordered: list[Word] = []
    for swapped, indices in groupby(range(len(line)), against.__getitem__):
        ordered += [line[index] for index in indices][:: -1 if swapped else 1]
    return ordered[::-1] if leftward else ordered
