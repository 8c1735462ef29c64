"""Do GPU objects and process memory stay flat over long use?

    python -m tests.benchmarks.long_use

Each kind of use is warmed up, and then measured at its start, its middle and its end. A leak grows
in both halves; a cache or an allocator that is still filling grows mostly in the first.
"""

import tempfile
import warnings
from itertools import islice
from pathlib import Path

import psutil

from gpuexp._engine.gpu.device import adapter_info, gpu_object_counts
from tests import long_use

USES = [  # warm-up steps, measured steps
    (long_use.frames, 200, 10_000),
    (long_use.toggles_and_resizes, 25, 200),
    (long_use.loads_and_comparisons, 5, 50),
]


def after(use, steps):
    for _ in islice(use, steps):
        pass
    return sum(gpu_object_counts().values()), psutil.Process().memory_info().rss / 2**20


def main():
    warnings.simplefilter("ignore")
    print(f"{adapter_info().name}: at the start, the middle and the end of each use")
    print(f"{'':28}{'GPU objects':>21}{'process MiB':>27}")
    with tempfile.TemporaryDirectory() as folder:
        for kind, warm_up, steps in USES:
            use = kind(Path(folder))
            marks = [after(use, count) for count in (warm_up, steps // 2, steps // 2)]
            use.close()
            objects = "".join(f"{count:7}" for count, _ in marks)
            memory = "".join(f"{size:9.1f}" for _, size in marks)
            print(f"{steps:6,} {kind.__name__.replace('_', ' '):21}{objects}{memory}", flush=True)


if __name__ == "__main__":
    main()
