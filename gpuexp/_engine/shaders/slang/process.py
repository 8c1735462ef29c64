"""Sends work to the compiler's process, and keeps its answers on disk."""

import atexit
import contextlib
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...._errors import Error

INSTALL = 'pip install "slangpy>=0.43,<0.44"'
_WORKER = Path(__file__).with_name("worker.py")
_MAX_SECONDS = 300
_MAX_CACHED = 4000

_lock = threading.Lock()
_processes: list["subprocess.Popen[str]"] = []  # the one that is running, if any


class Answer(NamedTuple):
    code: bytes  # empty after an error
    reflection: str
    messages: str


class CompilerCrash(Exception):
    """The compiler's process ended, or was ended because it hung."""


@cache
def _version() -> str:
    return importlib.metadata.version("slangpy")


def _libraries() -> Path | None:
    """Find slangpy's folder, without the second that importing it takes."""
    spec = importlib.util.find_spec("slangpy")
    return Path(spec.origin).parent if spec and spec.origin else None


def _cache_folder() -> Path:
    if chosen := os.environ.get("GPUEXP_CACHE"):
        return Path(chosen)
    import platformdirs  # Only a program that compiles needs it.

    return platformdirs.user_cache_path("gpuexp")


def run(compiler: str, arguments: Sequence[str], files: Mapping[str, str]) -> Answer:
    """Compile, in a folder that has these files, unless the cache has the answer.

    A machine without the compiler can run all that its cache has.
    """
    request = json.dumps([compiler, arguments, files])
    key = hashlib.sha256((_WORKER.read_text("utf-8") + request).encode()).hexdigest()
    path = _cache_folder() / "shaders" / f"{key}.json"
    libraries = _libraries()
    with contextlib.suppress(OSError, ValueError, TypeError):  # It is missing, or damaged.
        version, _, reply = path.read_text("utf-8").partition("\n")
        if not libraries or version == _version():
            return _answer(reply)
    if not libraries:
        raise Error(
            "HLSL, Slang, GLSL and Shadertoys need Slang's compiler. Install the slang extra: "
            f"{INSTALL}"
        )
    with _lock:
        reply = _ask(request, libraries)
    with contextlib.suppress(OSError):  # A cache that cannot be written only costs time.
        _keep(path, f"{_version()}\n{reply}")
    return _answer(reply)


def _answer(reply: str) -> Answer:
    code, reflection, messages = json.loads(reply)
    return Answer(bytes.fromhex(code), reflection, messages)


def _keep(path: Path, reply: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(reply)
    Path(file.name).replace(path)
    if len(kept := list(path.parent.glob("*.json"))) > _MAX_CACHED:
        for each in sorted(kept, key=lambda each: each.stat().st_mtime)[: _MAX_CACHED // 4]:
            each.unlink()


def _ask(request: str, libraries: Path) -> str:
    if _processes and _processes[0].poll() is not None:
        _stop()
    if not _processes:
        command = [sys.executable, "-I", "-S", str(_WORKER), str(libraries)]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        _processes.append(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, encoding="utf-8")
        )
    process, reply = _processes[0], ""
    assert process.stdin and process.stdout
    watchdog = threading.Timer(_MAX_SECONDS, process.kill)
    watchdog.start()
    try:
        with contextlib.suppress(OSError):
            print(request, file=process.stdin, flush=True)
            reply = process.stdout.readline()
    finally:
        watchdog.cancel()
        # After Ctrl-C too, as its answer would go to the next request.
        if not reply.endswith("\n"):
            _stop()
    if not reply.endswith("\n"):
        raise CompilerCrash
    return reply


@atexit.register
def _stop() -> None:
    while _processes:
        with contextlib.suppress(OSError), _processes.pop() as process:
            process.kill()
