import pytest

from gpuexp._notebook import presenter, viewport
from tests.notebook.shell import new_shell


@pytest.fixture(autouse=True)
def brisk_and_tidy(monkeypatch):
    monkeypatch.setattr(presenter, "_REST_SECONDS", 0.03)
    monkeypatch.setattr(presenter, "_STILL_SECONDS", 0.01)
    yield
    for each in list(viewport._open):
        each.close()


@pytest.fixture
def shell(tmp_path):
    with new_shell(tmp_path) as made:
        yield made
