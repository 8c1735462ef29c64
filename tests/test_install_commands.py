"""gpuexp is on no index, so a command installs it by its path, or names what an extra holds."""

import ast
import json
import re
import shlex
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = {
    name: [Requirement(each) for each in listed]
    for name, listed in PROJECT["optional-dependencies"].items()
}


def texts():
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        yield path, path.read_text(encoding="utf-8")
    for path in ROOT.glob("notebooks/*.ipynb"):
        yield from (
            (path, "".join(each["source"])) for each in json.loads(path.read_bytes())["cells"]
        )
    for path in [*ROOT.glob("gpuexp/**/*.py"), *ROOT.glob("examples/*.py")]:
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        yield from ((path, str(each.value)) for each in nodes if isinstance(each, ast.Constant))


def fault_of(arguments):
    words = [each for each in shlex.split(arguments) if not each.startswith("-")]
    if len(words) == 1 and (local := re.fullmatch(r"\.(?:\[(.*)\])?", words[0])):
        unknown = set(filter(None, (local[1] or "").split(","))) - EXTRAS.keys()
        return unknown and f"there is no extra {unknown.pop()}"
    given = {each.name: each for each in map(Requirement, words)}
    if PROJECT["name"] in given:
        return "it asks an index for gpuexp"
    extra = next((each for each in EXTRAS.values() if {one.name for one in each} == {*given}), None)
    if not extra:
        return "these are not the packages of any extra"
    for each in extra:
        # Where the newest release will do, the bound may be left out.
        takes_newest = all(one.operator == ">=" and not one.prereleases for one in each.specifier)
        bounds = (each.specifier, "") if takes_newest else (each.specifier,)
        if given[each.name].extras != each.extras or given[each.name].specifier not in bounds:
            return f"the extra has {each}"
    return None


def test_every_command_in_the_manual_the_notebooks_and_the_errors_can_work():
    commands = [
        (path.name, arguments)
        for path, text in texts()
        for arguments in re.findall(r"pip install ([^`#\n]+)", text)
    ]
    assert {"README.md", "entry.py", "primitives.py"} <= {name for name, _ in commands}
    assert not [(*each, fault) for each in commands if (fault := fault_of(each[1]))]


def test_the_conda_environment_names_only_extras_that_exist():
    text = (ROOT / "environment.yml").read_text(encoding="utf-8")
    assert not fault_of(re.search(r"- (--editable .*)", text)[1])


@pytest.mark.parametrize(
    "arguments", ['"gpuexp[draco]"', '".[drako]"', "Draco", "opengl-basisu", "DracoPy==1"]
)
def test_a_command_that_would_not_work_is_found(arguments):
    assert fault_of(arguments)
