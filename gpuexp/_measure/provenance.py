"""What a result was measured on and with, as JSON data."""

import functools
import hashlib
import platform
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from .._data.labels import describe as describe
from .._data.labels import settings_of
from .._engine.gpu.device import adapter_info
from .._engine.graph.frame import Frame
from .._engine.ir.tasks import programs_of


def environment() -> dict[str, Any]:
    adapter = adapter_info()
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "adapter": adapter.name,
        "driver": adapter.driver,
        "backend": adapter.backend,
        "software": adapter.software,
        "timestamps": adapter.timestamps,
        "timestamp_note": adapter.timestamp_note,
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": dict(versions()),
    }


@functools.cache
def versions() -> Mapping[str, str]:
    packages = ("gpuexp", "wgpu", "pygfx", "numpy", "pandas", "scipy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def as_line(text: object) -> str:
    """Without the control codes and lone surrogates that names from files may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", str(text))


def describe_frame(frame: Frame) -> dict[str, dict[str, str]]:
    """Hash the WGSL and the values that techniques added, which their settings need not show."""
    code: dict[str, set[str]] = defaultdict(set)
    for program in {each for task in frame.tasks for each in programs_of(task)}:
        for snippet in program.snippets:
            code[snippet.label].add(
                repr(([text for _, text in snippet.sources], snippet.constants))
            )
    values = {name: each.value for name, each in frame.parameters.items()}
    found = {
        "shaders": {label: repr(sorted(code[label])).encode() for label in sorted(code)},
        "parameters": {name: each for name, each in values.items() if isinstance(each, bytes)},
    }
    return {
        kind: {as_line(name): hashlib.sha256(each).hexdigest()[:12] for name, each in named.items()}
        for kind, named in found.items()
    }


def describe_technique(technique: object) -> dict[str, Any]:
    return {"name": type(technique).__name__, "settings": describe(settings_of(technique))}
