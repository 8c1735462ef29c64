"""What the tests need is there, and in CI a test cannot skip for the want of it."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement

from tests.support import MODELS, ROOT, model, model_files

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

SKIPS = {
    "test_in_a_test.py": "def test(): pytest.skip('no model')",
    "test_by_a_mark.py": "@pytest.mark.skipif(True, reason='no pipe')\ndef test(): pass",
    "test_on_import.py": "pytest.importorskip('no_such_package')",
    "test_of_no_cases.py": "@pytest.mark.parametrize('path', [])\ndef test(path): pass",
}


@pytest.mark.parametrize(("ci", "outcome"), [("", "4 skipped"), ("true", "1 failed, 3 errors")])
def test_every_kind_of_skip_fails_in_ci(tmp_path, ci, outcome):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    for name, code in SKIPS.items():
        (tmp_path / name).write_text(f"import pytest\n{code}\n")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    variables = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith(outcome) and bool(done.returncode) == bool(ci)


def test_every_declared_dependency_is_installed():
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    for each in (Requirement(text) for group in groups for text in group):
        assert each.specifier.contains(version(each.name), prereleases=True), each


def test_every_model_that_the_credits_name_is_there():
    """A test over all the models would pass with fewer."""
    model("Fox")
    credits = (MODELS / "CREDITS.md").read_text(encoding="utf-8")
    named = set(re.findall(r"^- File: `(\w+)/", credits, re.MULTILINE))
    assert named == {path.parent.name for path in model_files()}
