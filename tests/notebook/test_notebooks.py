"""Every cell of every notebook runs. `tests.benchmarks.notebooks` runs them at their own sizes."""

import ast
import re

import nbformat
import pytest

import gpuexp as gx
from tests.benchmarks import record
from tests.notebook.shipped import NOTEBOOKS, kernel_in_copy, parameters_set, read
from tests.support import ROOT

SMALL = {
    "MEASURE": True,
    "SIZE": (32, 18),
    "LARGE_SIZE": (32, 18),
    "STILL_SIZE": (32, 18),
    "VIEW_SIZE": (32, 18),
    "TRIALS": 1,
    "BUDGET": 1,
    "TIMES": [0.5],
    "LAP": [0.5],
    "OBJECTS": 20,
    "MATERIALS": 4,
    "STEPS": 4,
    "PANELS": 4,
    "CARDS": 4,
    "COUNT": 4,
    "COUNTS": [4, 16],
}
BRIEF_SCENES = """
import gpuexp as gx

def brief(make):
    def made(*arguments, **options):
        scene = make(*arguments, **options)
        scene.shadow_size, scene.duration = 64, 0
        return scene

    return made

def drive(steps=4, speed=0):  # The real one's triangles would take most of these tests' time.
    scene = gx.scenes.city(10, 2)
    scene.fog = gx.Fog(steps=steps)
    return scene

gx.scenes.drive = drive
for name in ("city", "forest", "cards", "panels"):
    setattr(gx.scenes, name, brief(getattr(gx.scenes, name)))
"""
MEASUREMENT = r'(\w+) = recorded\("([\w-]+)"\) or '
# A search's arms depend on what it finds.
SEARCHES = {"diagnosis", "blur-tuned"}
HAS_THE_RECORDED_ARMS = """
def _recipe(technique):  # What is bound follows the size.
    return str((technique["name"], dict(technique["settings"], bind=None)))

def _arms(results):
    arms = results.meta.get("runs", [results.meta])[0]["arms"]
    return [(name, sorted(map(_recipe, arm["techniques"]))) for name, arm in arms.items()]

_recorded = _arms(gx.Results.load("../data/{file}.gpuexp"))
assert _arms({name}) == _recorded, (_arms({name}), _recorded)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with kernel_in_copy(tmp_path_factory.mktemp("lab")) as run:
        run(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(BRIEF_SCENES)]))
        yield run


def code_of(name):
    return "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "code")


def viewports_of(name):
    return 0 if "gx.instrument(" in code_of(name) else code_of(name).count("gx.explore(")


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_measures_what_was_recorded_and_shows_viewports_charts_and_an_answer(name, run):
    notebook = read(name)
    for variable, file in re.findall(MEASUREMENT, code_of(name)):
        if file not in SEARCHES:
            check = HAS_THE_RECORDED_ARMS.format(name=variable, file=file)
            notebook.cells.append(nbformat.v4.new_code_cell(check))
    room_for_a_title = {"SIZE": (64, 36)} if "fastplotlib" in code_of(name) else {}
    with parameters_set(notebook, SMALL | room_for_a_title):
        run(notebook)

    outputs = [each for cell in notebook.cells for each in cell.get("outputs", ())]
    texts = [each.data["text/plain"] for each in outputs if "data" in each]
    assert sum(text.startswith("<gpuexp viewport") for text in texts) == viewports_of(name)
    assert ("A still of the viewport" in texts) == bool(viewports_of(name))
    assert any("95% interval" in text for text in texts)
    assert sum("image/png" in each.get("data", ()) for each in outputs) >= 2
    assert f"On {gx.adapter_info().name}" in "".join(each.get("text", "") for each in outputs)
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


def test_the_recordings_are_those_that_are_shown_and_can_be_made_and_are_of_hardware():
    shown = {file for name in NOTEBOOKS for _, file in re.findall(MEASUREMENT, code_of(name))}
    files = list(ROOT.glob("data/*.gpuexp"))
    assert {file.stem for file in files} == shown == set(record.NAMES)
    assert not any(gx.Results.load(file).meta["software"] for file in files)


def test_the_tour_links_to_each_of_the_others_with_its_title():
    tour, *others = NOTEBOOKS
    text = "\n".join(cell.source for cell in read(tour).cells)
    titles = [read(name).cells[0].source.partition("\n")[0].removeprefix("# ") for name in others]
    links = re.findall(r"\]\((\w+\.ipynb)\) \| (.*) \|", text)
    assert links == list(zip(others, titles, strict=True)) != []
