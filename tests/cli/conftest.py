import pytest

from gpuexp._cli import main


@pytest.fixture
def gpuexp(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder; gives its status, and its output on one line."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return status, " ".join("".join(capsys.readouterr()).split())

    return run
