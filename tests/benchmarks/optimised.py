"""How far each real model's picture is from that of the files that gltfpack makes of it.

    python -m tests.benchmarks.optimised [--gltfpack PROGRAM] [--size WIDTH HEIGHT] [MODEL ...]

It uses the gltfpack that .ci/run installs from npm. That cannot compress textures: name a native
build to add KTX2 files. The exit status is 1 if any file is over the bound.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.scene.load.packing import MAX_FLIP, flips_from, pack
from tests.support import model_files

MESHOPT = {"EXT": "-cc -ce ext", "KHR": "-cz -ce khr"}
KTX2 = {"UASTC": "-cc -tu", "ETC1S": "-cc -tc"}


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

    print("Mean FLIP against the source, over the covered pixels, at {}x{}".format(*given.size))
    print(f"{'':28}" + "".join(f"{name:>13}" for name in kinds))
    print(f"{'':28}" + "".join(f"{options:>13}" for options, _ in kinds.values()))
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            flip = flips_from(path, tuple(given.size))
            errors = [flip(pack(path, Path(folder, "a.glb"), *kind)) for kind in kinds.values()]
            print(f"{path.parent.name:28}" + "".join(f"{e:13.4f}" for e in errors), flush=True)
            worst = max(worst, *errors)
    print(f"The largest is {worst:.4f}, and the bound is {MAX_FLIP}")
    return worst > MAX_FLIP


if __name__ == "__main__":
    sys.exit(main())
