"""A visitor sees pictures and charts in each notebook without running it."""

import re

import pytest

import gpuexp as gx
from tests.notebook.shipped import NOTEBOOKS, read
from tests.support import ROOT


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_stored_run_with_pictures_and_no_error(name):
    cells = [cell for cell in read(name).cells if cell.cell_type == "code"]
    outputs = [each for cell in cells for each in cell.outputs]
    kinds = [kind for each in outputs for kind in each.get("data", ())]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert sum(kind in ("image/png", "image/jpeg") for kind in kinds) >= 2
    assert not [kind for kind in kinds if "widget" in kind]
    assert not [each for each in outputs if each.output_type == "error"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_ends_with_an_answer_from_a_recording_and_shows_no_other_adapter(name):
    cells = read(name).cells
    file = re.search(r'recorded\("([\w-]+)"\)', "".join(cell.source for cell in cells))[1]
    adapter = gx.Results.load(ROOT / f"data/{file}.gpuexp").meta["adapter"]
    assert "## The answer" in cells[-2].source
    assert cells[-1].outputs[0].text.startswith(f"On {adapter}")
    outputs = [cell.get("outputs") for cell in cells]
    assert not re.findall("llvmpipe|[Ss]oftware adapter", str(outputs))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_small_and_names_no_local_path(name):
    text = (ROOT / "notebooks" / name).read_text(encoding="utf-8")
    assert len(text) < 1_000_000
    assert not re.findall(r"""[\s"'(]/(?:home|root|tmp|work|Users)/|site-packages""", text)
