"""How long each notebook takes to run whole, at the sizes that it chooses for this adapter.

python -m tests.benchmarks.notebooks [NUMBER ...] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path
from time import perf_counter

import nbformat

import gpuexp as gx
from tests.notebook.shipped import NOTEBOOKS, kernel_in_copy, read

TARGET_SECONDS = 120


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("numbers", nargs="*", type=int, help="default: all")
    parser.add_argument("--keep", type=Path, help="write them to this folder, with their outputs")
    arguments = parser.parse_args()
    print(f"{gx.adapter_info().name}: the target is under {TARGET_SECONDS} s each")
    for name in [NOTEBOOKS[number] for number in arguments.numbers] or NOTEBOOKS:
        notebook, began = read(name), perf_counter()
        with tempfile.TemporaryDirectory() as folder, kernel_in_copy(Path(folder)) as run:
            run(notebook)
        seconds = perf_counter() - began
        print(f"{name:<28}{seconds:6.1f} s  {'met' if seconds < TARGET_SECONDS else 'MISSED'}")
        if arguments.keep:
            arguments.keep.mkdir(parents=True, exist_ok=True)
            nbformat.write(notebook, arguments.keep / name)


if __name__ == "__main__":
    main()
