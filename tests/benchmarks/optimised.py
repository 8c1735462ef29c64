"""How far each real model's picture is from that of the files that gltfpack makes of it.

    python -m tests.benchmarks.optimised [--gltfpack PROGRAM] [--size WIDTH HEIGHT] [MODEL ...]

It uses the gltfpack that .ci/run installs from npm. That cannot compress textures: name a native
build to add KTX2 files.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from tests.io.packing import MAX_FLIP, flips_from, pack
from tests.support import model_files

MESHOPT = {"EXT": "-cc -ce ext", "KHR": "-cz -ce khr"}
# Without -vtf, gltfpack 1.2 quantises some of AlphaBlendModeTest's UVs to the wrong range.
KTX2 = {"UASTC": "-cc -vtf -tu", "ETC1S": "-cc -vtf -tc"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", help="names of folders in ../shared/models")
    parser.add_argument("--gltfpack", metavar="PROGRAM", help="a native build, for KTX2")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480))
    given = parser.parse_args()
    paths = [path for path in model_files() if path.parent.name in given.models or not given.models]
    if len(paths) < max(len(given.models), 1):
        parser.error("the models are not all in ../shared/models")
    kinds = {name: (options, None) for name, options in MESHOPT.items()}
    if given.gltfpack:
        kinds |= {name: (options, given.gltfpack) for name, options in KTX2.items()}

    size = tuple(given.size)
    print("Mean FLIP against the source at {}x{}: covered pixels, whole picture".format(*size))
    print(f"{'':26}" + "".join(f"{name:>14}" for name in kinds))
    print(f"{'':26}" + "".join(f"{options:>14}" for options, _ in kinds.values()))
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            files = [pack(path, Path(folder, f"{name}.glb"), *kinds[name]) for name in kinds]
            errors.append(row(path.parent.name, flips_from(path, size), files))
            # gltfpack reorders triangles, which shows where a blended mesh overlaps itself.
            if errors[-1][0][0] > MAX_FLIP:
                row("  with no blending", flips_from(path, size, blending=False), files)
    within = (np.array(errors) <= MAX_FLIP).sum(axis=0)
    label = f"of {len(paths)}, within {MAX_FLIP}"
    print(f"{label:26}" + "".join(f"{covered:8}{whole:6}" for covered, whole in within))


def row(label, flip, files):
    errors = list(map(flip, files))
    print(f"{label:26}" + "".join("{:8.3f}{:6.3f}".format(*each) for each in errors), flush=True)
    return errors


if __name__ == "__main__":
    main()
