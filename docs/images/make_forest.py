"""Draws the README's picture: python docs/images/make_forest.py"""

from pathlib import Path

import numpy as np
from PIL import Image

import gpuexp as gx

WIDTH, HEIGHT = 1600, 640
SUPERSAMPLE = 2
DIVIDER = 0.73  # of the width
LEAN = 0.22  # of the divider, in pixels across for each one down


def main() -> None:
    scene, size = gx.scenes.forest(), (WIDTH * SUPERSAMPLE, HEIGHT * SUPERSAMPLE)
    time = 0.861 * scene.duration
    picture, culled = (
        gx.render(scene, [gx.Batching(), gx.Culling(debug=debug)], size=size, time=time)
        for debug in (False, True)
    )
    rows, columns = np.indices(size[::-1])
    beyond = (columns + LEAN * (rows - size[1] / 2)) / size[0] - DIVIDER
    split = np.where(beyond[..., None] > 0, culled, picture)[..., :3]
    split[abs(beyond) < 0.001] = 255
    reduced = Image.fromarray(split).resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)
    reduced.save(Path(__file__).with_name("forest.jpg"), quality=86, optimize=True)


if __name__ == "__main__":
    main()
