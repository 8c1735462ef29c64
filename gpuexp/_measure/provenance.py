"""What a result was measured on and with: the adapter, the host, and each arm's code."""

import contextlib
import functools
import hashlib
import math
import platform
import re
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from time import monotonic, process_time
from typing import Any

import numpy as np
import psutil

from .._data.labels import describe as describe
from .._data.labels import settings_of
from .._data.meta import GpuClocks, Host, Range, TechniqueMeta
from .._data.statistics import Floats
from .._engine.gpu.device import AdapterInfo, adapter_info
from .._engine.graph.frame import Frame
from .._engine.ir.tasks import programs_of
from .._engine.shaders.compose import Snippet

_SECONDS_BETWEEN_SAMPLES = 0.25


def environment(adapter: AdapterInfo | None = None) -> dict[str, Any]:
    """Return the fields of `Meta` that name the adapter and the software."""
    adapter = adapter or adapter_info()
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


class Conditions:
    """Watches the host's load and the GPU's clocks, from `start` on, at each call of `sample`."""

    def __init__(self) -> None:
        self._gpu: object = None
        self._clocks: list[tuple[int, int]] = []
        self._first = self._last = np.zeros(2)
        self._next_sample = math.inf

    def start(self, adapter: AdapterInfo) -> None:
        self._gpu = _nvidia_gpu(adapter.name)
        self._first = self._last = _cpu_seconds()
        self._next_sample = 0.0

    def sample(self) -> None:
        """Take a reading, unless one has just been taken. Call it outside any timed work."""
        if monotonic() < self._next_sample:
            return
        self._next_sample = monotonic() + _SECONDS_BETWEEN_SAMPLES
        self._last = _cpu_seconds()
        if self._gpu is not None:
            import pynvml

            with contextlib.suppress(pynvml.NVMLError):  # A virtual GPU may not give its clocks.
                read = functools.partial(pynvml.nvmlDeviceGetClockInfo, self._gpu)
                self._clocks.append((read(pynvml.NVML_CLOCK_GRAPHICS), read(pynvml.NVML_CLOCK_MEM)))

    def host(self) -> Host:
        seconds, others = self._last - self._first
        cores, load = psutil.cpu_count(), None
        # The system counts CPU time in ticks of about 10 ms, which a short run has too few of.
        if cores and seconds >= _SECONDS_BETWEEN_SAMPLES:
            load = float(np.clip(others / seconds / cores, 0, 1))
        return Host(_cpu_name(), cores, psutil.virtual_memory().total, load)

    def gpu_clocks(self) -> GpuClocks | None:
        if not self._clocks:
            return None
        graphics, memory = np.quantile(self._clocks, [0, 0.5, 1], axis=0).T.tolist()
        return GpuClocks(Range(*graphics), Range(*memory), len(self._clocks))


def _cpu_seconds() -> Floats:
    """Return the time, and the CPU time that all other processes have used."""
    times = psutil.cpu_times()
    busy = times.user + times.system + getattr(times, "nice", 0)  # Windows has no nice.
    return np.array([monotonic(), busy - process_time()])


@functools.cache
def _cpu_name() -> str:
    """Return the CPU's model, of which `platform` knows only the architecture on Unix."""
    name = ""
    with contextlib.suppress(OSError):
        if platform.system() == "Linux":
            lines = Path("/proc/cpuinfo").read_text(errors="replace").splitlines()
            name = next((each.partition(":")[2] for each in lines if "model name" in each), "")
        elif platform.system() == "Darwin":
            name = subprocess.getoutput("/usr/sbin/sysctl -n machdep.cpu.brand_string")
    return as_line(name.strip() or platform.processor() or platform.machine())


@functools.cache
def _nvidia_gpu(adapter: str) -> object:
    """Return NVML's handle of the one GPU with this name, or None."""
    if not re.search("NVIDIA|GeForce|Quadro|Tesla", adapter):
        return None
    import pynvml

    try:
        pynvml.nvmlInit()
        gpus = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        # OpenGL's name of an adapter goes on, as in "NVIDIA L4/PCIe/SSE2".
        named = [each for each in gpus if pynvml.nvmlDeviceGetName(each) == adapter.split("/")[0]]
    except pynvml.NVMLError:
        return None
    return named[0] if len(named) == 1 else None


def as_line(text: object) -> str:
    """Without the control codes and lone surrogates that names from files may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", str(text))


def describe_frame(frame: Frame) -> dict[str, dict[str, str]]:
    """Hash the code and the values that techniques added, which their settings need not show."""
    code: dict[str, set[str]] = defaultdict(set)
    for snippet in _snippets(frame):
        texts = [text for _, text in snippet.authored or snippet.sources]
        code[snippet.label].add(repr((texts, snippet.constants)))
    values = {name: each.value for name, each in frame.parameters.items()}
    found = {
        "shaders": {label: repr(sorted(code[label])).encode() for label in sorted(code)},
        "parameters": {name: each for name, each in values.items() if isinstance(each, bytes)},
    }
    return {
        kind: {as_line(name): hashlib.sha256(each).hexdigest()[:12] for name, each in named.items()}
        for kind, named in found.items()
    }


def shader_sources(frame: Frame) -> list[dict[str, str]]:
    """Return the code that techniques added, as they gave it, in rows of the table "shaders"."""
    snippets = _snippets(frame)
    found = {(x.label, *source) for x in snippets for source in x.authored or x.sources}
    return [
        {
            "label": as_line(label),
            "name": as_line(name),
            "source": text.encode(errors="replace").decode(),
        }
        for label, name, text in sorted(found)
    ]


def _snippets(frame: Frame) -> set[Snippet]:
    programs = {each for task in frame.tasks for each in programs_of(task)}
    return {snippet for program in programs for snippet in program.snippets}


def describe_technique(technique: object) -> TechniqueMeta:
    return TechniqueMeta(type(technique).__name__, describe(settings_of(technique)))
