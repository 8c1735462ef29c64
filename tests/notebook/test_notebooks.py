"""Every cell of every notebook runs. `tests.benchmarks.notebooks` runs them at their own sizes."""

import ast
import re

import nbformat
import pytest

import gpuexp as gx
from tests.notebook.shipped import NOTEBOOKS, kernel_in_copy, read
from tests.support import ROOT

# Assigned after the cell tagged "parameters", as papermill would.
SMALL = {
    "SIZE": (64, 36),
    "VIEW_SIZE": (64, 36),
    "SHADOW_SIZE": 64,
    "TRIALS": 1,
    "TIMES": [0.5],
    "OBJECTS": 40,
    "MATERIALS": 4,
    "STEPS": 4,
    "COUNT": 4,
    "COUNTS": [2, 4],
    "SHARES": [0.5],
    "THRESHOLDS": [0.1],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with kernel_in_copy(tmp_path_factory.mktemp("lab")) as run:
        yield run


def code_of(name):
    return "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "code")


def has_scene(name):
    return not re.search(r"gx\.(Arrays|instrument)\(", code_of(name))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs_and_shows_a_viewport_a_measurement_and_charts(name, run):
    notebook = read(name)
    (at,) = (
        i for i, cell in enumerate(notebook.cells) if cell.metadata.get("tags") == ["parameters"]
    )
    notebook.cells.insert(at + 1, nbformat.v4.new_code_cell(f"globals().update({SMALL})"))
    run(notebook)

    outputs = [each for cell in notebook.cells for each in cell.get("outputs", ())]
    texts = [each.data["text/plain"] for each in outputs if "data" in each]
    assert sum(text.startswith("<gpuexp viewport") for text in texts) == has_scene(name)
    assert ("A still of the viewport" in texts) == has_scene(name)
    assert any("95% interval" in text for text in texts)
    assert sum("image/png" in each.get("data", ()) for each in outputs) >= 3
    assert not re.findall(r".*Warning.*", "".join(each.get("text", "") for each in outputs))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_valid_and_uses_public_names_only(name):
    notebook = read(name)
    nbformat.validate(notebook)
    for node in ast.walk(ast.parse(code_of(name))):
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "gx" or node.attr in gx.__all__
    assert not re.search(r"\bgpuexp\.\w", code_of(name))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_what_it_shows_as_recorded_is_from_a_hardware_gpu(name):
    files = set(re.findall(r"\.\./(data/[\w-]+\.gpuexp)", code_of(name)))
    assert files or not has_scene(name)
    assert not any(gx.Results.load(ROOT / file).meta["software"] for file in files)


def test_the_tour_links_to_each_of_the_others():
    tour, *others = NOTEBOOKS
    assert re.findall(r"\]\((\w+\.ipynb)\)", read(tour).cells[-1].source) == others != []
