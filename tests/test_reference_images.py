"""Each built-in scene under each technique, against stored pictures.

`python -m tests.test_reference_images` stores them again. Look at the sheets before you commit.
"""

import functools

import numpy as np
import pytest
from PIL import Image

import gpuexp as gx
from tests.support import ROOT, share_differing

WIDTH, HEIGHT = SIZE = (128, 72)
FOLDER = ROOT / "tests/fixtures/reference"
SCENES = {
    "city": lambda: gx.scenes.city(150, 12, moving=0.1),
    "night": lambda: gx.scenes.city(150, 12, night=True, lamps=24),
    "drive": lambda: gx.scenes.drive(8),
    "forest": lambda: gx.scenes.forest(400),
    "cards": lambda: gx.scenes.cards(6),
    "panels": lambda: gx.scenes.panels(6),
}
OF_CARDS = [[], [gx.TaskAtlas()], [gx.UniformDedup()]]
# A scene's sheet has a picture for each of its arms, from the top down.
ARMS = {
    "city": [
        [],
        [gx.Batching()],
        [gx.Bundles(), gx.UniformDedup()],
        [gx.ShadowCache()],
        [gx.Supersample(4)],
        [gx.TemporalAA()],
    ],
    "night": [[], [gx.ClusteredLights()]],
    "drive": [[], [gx.ShadingRate("4x4")], [gx.VisibilityBuffer()]],
    "forest": [[], [gx.Culling()], [gx.Lod()]],
    "cards": OF_CARDS,
    "panels": OF_CARDS,
}


@functools.lru_cache(1)
def scene(name):
    return SCENES[name]()


def picture(name, techniques):
    return gx.render(scene(name), techniques, size=SIZE, time=1.0)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        pytest.param(name, row, id="-".join([name, *(type(each).__name__ for each in arm)]))
        for name, arms in ARMS.items()
        for row, arm in enumerate(arms)
    ],
)
def test_the_picture_is_the_stored_one(name, row):
    if not gx.adapter_info().software:
        pytest.skip("the pictures are lavapipe's, and a GPU filters and rasterises in its own way")
    stored = np.asarray(Image.open(FOLDER / f"{name}.png"))[row * HEIGHT : (row + 1) * HEIGHT]
    assert share_differing(picture(name, ARMS[name][row]), stored) <= 0.002


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, arms in ARMS.items():
        sheet = np.concatenate([picture(name, each) for each in arms])
        Image.fromarray(sheet).save(FOLDER / f"{name}.png", optimize=True)
