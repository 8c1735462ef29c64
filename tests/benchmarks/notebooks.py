"""How long each notebook takes to run whole, at the sizes that it chooses for this adapter.

python -m tests.benchmarks.notebooks [NUMBER ...] [--keep FOLDER]
"""

import argparse
import os
import tempfile
from pathlib import Path
from time import perf_counter

import nbformat

import gpuexp as gx
from tests.notebook.shipped import NOTEBOOKS, kernel_in_copy, read


def kernel_seconds():
    """Of CPU time, in the kernels that have ended. It grows far less on a busy machine."""
    times = os.times()
    return times.children_user + times.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("numbers", nargs="*", type=int, help="default: all")
    parser.add_argument("--keep", type=Path, help="write them to this folder, with their outputs")
    arguments = parser.parse_args()
    print(f"{gx.adapter_info().name}: each notebook whole, in a new kernel")
    for name in [NOTEBOOKS[number] for number in arguments.numbers] or NOTEBOOKS:
        notebook, began, used = read(name), perf_counter(), kernel_seconds()
        with tempfile.TemporaryDirectory() as folder, kernel_in_copy(Path(folder)) as run:
            run(notebook)
        seconds = perf_counter() - began
        print(f"{name:<26}{seconds:5.0f} s, with {kernel_seconds() - used:.0f} s of CPU")
        if arguments.keep:
            arguments.keep.mkdir(parents=True, exist_ok=True)
            nbformat.write(notebook, arguments.keep / name)


if __name__ == "__main__":
    main()
