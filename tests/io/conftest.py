import socket

import pytest

from tests.io.writer import Gltf, load


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    attempts = []

    def refuse(*args, **kwargs):
        attempts.append(args)
        raise OSError("no network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert not attempts


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def file():
    return Gltf()


@pytest.fixture
def loaded(file, tmp_path):
    """Saves `file` as it then is, and loads it."""
    return lambda **options: load(file.save(tmp_path / "model.glb"), **options)
