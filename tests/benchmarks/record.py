"""Record the built-in experiments as the small files that data/ holds, and print each report.

    python -m tests.benchmarks.record FOLDER [NAME ...] [--limit SECONDS] [flags of gpuexp run]

Each runs in a process of its own, so that one that fails, aborts or hangs loses no other.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from time import perf_counter

from gpuexp._cli.experiments import built_in

# Pictures are most of a file. A variant of an experiment would only repeat that experiment's.
IMAGE_WIDTHS = {
    "batching": 640,
    "shading-rate": 320,
    "uniform-dedup": 640,
    "task-atlas": 640,
    "combined": 480,
    "forest": 480,
}
FLAGS = {
    "forest": ["--in-flight", "2"],
    "clustered-lights": ["--over", "lamps=1,4,16,64,256,1024,4096"],
}


def record(name, folder, limit, flags):
    """Whether it succeeded."""
    file = folder / f"{name}.gpuexp"
    words = ["run", name, "--out", str(file), "--image-width", str(IMAGE_WIDTHS.get(name, 0))]
    words += FLAGS.get(name, [])
    print("\n$ gpuexp", *words, *flags, flush=True)
    began, command = perf_counter(), [sys.executable, "-m", "gpuexp", *words, *flags]
    try:
        status = subprocess.run(command, timeout=limit, check=False).returncode
    except subprocess.TimeoutExpired:
        print(f"FAILED: stopped after {limit:g} s", flush=True)
        return False
    outcome = f"FAILED with status {status}" if status else f"{file.stat().st_size / 1e3:.0f} kB"
    print(f"{outcome}, in {perf_counter() - began:.0f} s", flush=True)
    return not status


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: {', '.join(built_in())}")
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="for each experiment")
    arguments, flags = parser.parse_known_args(argv)
    names = arguments.names or built_in()
    failed = [name for name in names if not record(name, arguments.folder, arguments.limit, flags)]
    return f"Not recorded: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
