"""Long runs of plain `v`, `vt`, `vn` or `f` lines of an OBJ file, each parsed at once by NumPy.

A run with anything unusual in it is left to be read line by line, which also words the errors.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np

from .statements import Statement, statements_of
from .surface import Floats, Integers

_RUN = re.compile(r"^(?:(?:v[tn]? .*\n){32,20000}|(?:f .*\n){32,20000})", re.MULTILINE)
_DIGITS = b"0123456789-"
_VALUES = {key: re.compile(rf"\n{key} (.*)") for key in ("v", "vt", "vn")}


def statements_beside_runs(text: str, take: Callable[[str, int], None]) -> Iterator[Statement]:
    """Yield the statements outside runs, and in turn offer each run and its line number to `take`.

    If that raises a ValueError, the run's statements are yielded too.
    """
    done = number = 0
    for run in _RUN.finditer(text):
        start = run.start()
        if "\\" in text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start]:
            continue  # Its first line may continue the one before.
        lines = text[done:start].splitlines()
        yield from statements_of(lines, number)
        done, number = start, number + len(lines)
        try:
            take(run[0].replace("\r\n", "\n"), number + 1)
        except ValueError:
            continue
        done, number = run.end(), number + run[0].count("\n")
    yield from statements_of(text[done:].splitlines(), number)


def vectors_of(run: str) -> dict[str, Floats]:
    """Return a row of numbers for each line, by keyword."""
    if run.encode().translate(None, _DIGITS + b"+.eE vtn\n"):
        raise ValueError
    found: dict[str, Floats] = {}
    for key, pattern in _VALUES.items():
        if lines := pattern.findall(f"\n{run}"):
            if not all(map(str.strip, lines)):
                raise ValueError
            found[key] = np.loadtxt(lines, ndmin=2)
    return found


def faces_of(run: str, counts: list[int]) -> tuple[Integers, Integers]:
    """Return each face's number of corners, and three indices for each corner, with 0 for none.

    `counts` are those of the positions, UVs and normals so far.
    """
    text = f"\n{run}".encode().replace(b"\nf ", b"\n")
    codes = np.frombuffer(text, np.uint8)
    words = np.flatnonzero((codes[1:] > ord(" ")) & (codes[:-1] <= ord(" ")))
    sizes = np.diff(words.searchsorted(np.flatnonzero(codes == ord("\n"))))
    if sizes.min() < 3:
        raise ValueError

    # Every corner must be written as the first is.
    given = [bool(each) for each in text.split(None, 1)[0].split(b"/")]
    slashes, marks = b"/" * (len(given) - 1), text.translate(None, _DIGITS)
    if len(given) > 3 or not given[0] or not given[-1] or marks.translate(None, b"/ \n"):
        raise ValueError
    if marks.count(b"/") != len(slashes) * len(words):
        raise ValueError
    if slashes and (marks if all(given) else text).count(slashes) != len(words):
        raise ValueError
    if slashes + b"/" in marks:
        raise ValueError
    line = text.translate(bytes.maketrans(b"/\n", b"  ")).decode()
    numbers = np.loadtxt([line], np.int64).reshape(len(words), sum(given))

    columns = np.flatnonzero(given)
    numbers = np.where(numbers < 0, numbers + np.take(counts, columns) + 1, numbers)
    if not 0 < numbers.min() <= numbers.max() < 2**62:
        raise ValueError
    indices = np.zeros((len(words), 3), np.int64)
    indices[:, columns] = numbers
    return sizes, indices
