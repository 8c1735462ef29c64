"""What each kind of edit in `animate` adds to a frame, in a small city and in a large one.

python -m tests.benchmarks.edits [small] [large]
"""

import sys
from statistics import median

import numpy as np
import pygfx as gfx

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info
from tests.benchmarks.kit import SAVINGS, report

SIZE = (160, 90)
FRAMES = 15


class Edits:
    """Each public method is an `animate`. What they edit is the same in a city of any size."""

    def __init__(self, root):
        meshes = [each for each in root.iter() if isinstance(each, gfx.Mesh)]
        self._mesh = meshes[len(meshes) // 2]
        self._sun = next(each for each in root.iter() if isinstance(each, gfx.DirectionalLight))
        self._texture = gfx.Texture(np.full((512, 512, 4), 255, "u1"), dim=2)
        self._sheet = gfx.Mesh(
            gfx.plane_geometry(9, 9, 99, 99), gfx.MeshPhongMaterial(map=self._texture)
        )
        places = np.random.default_rng(0).random((100_000, 3), "f4")
        self._cloud = gfx.Points(gfx.Geometry(positions=places), gfx.PointsMaterial(size=1))
        root.add(self._sheet, self._cloud)

    def nothing(self, time):
        pass

    def a_transform(self, time):
        self._mesh.local.y = time

    def a_colour(self, time):
        self._mesh.material.color = time % 1, 0.5, 0.5

    def a_visible(self, time):
        self._mesh.visible = round(time * 60) % 2

    def a_light(self, time):
        self._sun.intensity = 1 + time

    def all_10000_vertices(self, time):
        self._sheet.geometry.positions.data[:, 2] = time
        self._sheet.geometry.positions.update_full()

    def all_100000_points(self, time):
        self._cloud.geometry.positions.data[:, 2] = time
        self._cloud.geometry.positions.update_full()

    def of_those_points_100(self, time):
        self._cloud.geometry.positions.data[500:600, 2] = time
        self._cloud.geometry.positions.update_range(500, 100)

    def all_512x512_texels(self, time):
        self._texture.data[..., 0] = round(time * 60)
        self._texture.update_full()


KINDS = [name for name in vars(Edits) if not name.startswith("_")]


def measure(objects):
    """For each kind: the CPU's time to read and upload, the bytes, and the frames built."""
    city = gx.scenes.city(objects=objects, materials=64)
    edits, found = Edits(city.root), {}
    with gx.Renderer(city, SAVINGS, size=SIZE) as renderer:
        for kind in KINDS:
            city.animate, rows, frames = getattr(edits, kind), [], []
            city.update()
            for frame in range(FRAMES + 3):
                rows.append(renderer.draw(frame / 60))
                frames.append(renderer.frame)
            ms = median(row["sync_ms"] + row["upload_ms"] for row in rows[3:])
            found[kind] = ms, rows[-1]["upload_bytes"], len(set(map(id, frames[2:]))) - 1
    return found


def main():
    counts = [int(each) for each in sys.argv[1:]] or [500, 10_000]
    print(f"{adapter_info().name}, {adapter_info().driver}")
    small, large = map(measure, counts)
    print(f"sync_ms + upload_ms, over that of a frame with no edit, at {counts} objects")
    for kind in KINDS:
        cells = (
            f"{each[kind][0]:7.2f} ms {each[kind][0] / each['nothing'][0]:5.1f}x "
            f"{each[kind][1]:10,} bytes"
            for each in (small, large)
        )
        print(f"{kind.replace('_', ' '):22}", *cells, sep="   ")
    built = sum(each[kind][2] for each in (small, large) for kind in KINDS)
    report(f"{built} frames were built again; target 0", not built)
    for kind in ("a_colour", "a_visible", "a_light"):
        ratio = large[kind][0] / large["a_transform"][0]
        claim = f"in the large city, {kind.replace('_', ' ')} takes {ratio:.2f}x a transform's time"
        report(f"{claim}; target 2", ratio <= 2)


if __name__ == "__main__":
    main()
