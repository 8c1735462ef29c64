"""Long runs of an OBJ file's lines are parsed at once, and must read as they do one by one."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._io.formats import obj, obj_runs

COUNT = 40
VECTORS = [f"{key} {n} {n % 7}e-1 -{n % 3}.5" for n in range(COUNT) for key in ("v", "vt", "vn")]


def faces(corner):
    rows = [range(n + 1, n + 4 + n % 2) for n in range(COUNT - 5)]
    return ["f " + " ".join(corner.format(n, n - COUNT - 1) for n in row) for row in rows]


def outcome(lines, ending):
    try:
        (surface,) = obj.read_obj(Path("a.obj"), ending.join([*lines, ""]).encode(), [])
    except gx.Error as error:
        return str(error)
    parts = surface.positions, surface.texcoords, surface.normals, surface.colors
    return [surface.sizes, *(each and each.values[each.rows] for each in parts)]


def assert_read_alike(lines, monkeypatch, ending="\n"):
    at_once = outcome(lines, ending)
    with monkeypatch.context() as patch:
        patch.setattr(obj_runs, "_RUN", re.compile("(?!)"))
        np.testing.assert_equal(at_once, outcome(lines, ending))


@pytest.mark.parametrize("corner", ["{0}", "{1}", "{0}/{1}", "{0}//{0}", "{1}/{0}/{0}"])
@pytest.mark.parametrize("ending", ["\n", " \r\n"])
def test_plain_runs_are_read_at_once(corner, ending, monkeypatch):
    lines = ["# 模型", *VECTORS, "s 1", *faces(corner)]
    assert_read_alike(lines, monkeypatch, ending)
    monkeypatch.setattr(obj, "_add_face", None)
    monkeypatch.setattr(obj, "_vector", None)
    assert len(outcome(lines, ending)[0]) == COUNT - 5


@pytest.mark.parametrize(
    "odd",
    [
        *("f 1 2", "f 1 2 0", "f 1 2 99", "f 1 2 -99", "f 1/1 2 3", "f 1/1/1 2/2 3//3", "f "),
        *("f 1/2/ 2/2/2 3/3/3", "f 1 2 3 # note", "f 1 2 \\", "f 1/1/1/1 2/2 3/3/3", "f 1 2 3-4"),
        *("f 1/2/3 //2 3/3/3", "f 1/1/1 2 3/3", "f 1 2 " + "9" * 30, "f 1/0 2/1 3/1", "f 1 2 3\r4"),
        *("v 1 2", "v 1 2 3 1 0 0", "v 1,5 2 3", "v nan 0 0", "v ", "vt 1", "v 1 2 3 \\", "o a \\"),
    ],
)
def test_an_odd_line_in_a_run_changes_nothing(odd, monkeypatch):
    for corner in ("{0}", "{0}/{0}", "{0}//{0}", "{0}/{0}/{0}"):
        lines = [*VECTORS, *faces(corner)]
        for at in (0, 50, len(VECTORS), len(lines) - 9):
            assert_read_alike([*lines[:at], odd, *lines[at:]], monkeypatch)
