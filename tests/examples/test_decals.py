import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from examples.decals import Decals
from tests import stage
from tests.examples.kit import SIZE

ONE = Decals(count=1, radius=1.5)
PAINT = 0.45 + 0.4 * np.cos([0, 2.1, 4.2])


def yard(floor, **options):
    wall = stage.box(gfx.MeshStandardMaterial(), (1, 0.5, 0), scale=(0.2, 3, 1))
    lights = [gfx.AmbientLight(), stage.sun(shadow=True)]
    return stage.staged(stage.floor(0, floor), wall, lights=lights, **options)


@pytest.mark.parametrize("eye", [(0, 3, 4), (0, 1, 1.2)], ids=["outside its box", "inside"])
def test_a_disc_looks_as_a_floor_of_its_paint_does_and_the_rest_stays(eye):
    scene = yard(gfx.MeshStandardMaterial(color="#ccc"), eye=eye)
    paint = gfx.MeshStandardMaterial(color=gfx.Color.from_physical(*PAINT), roughness=0.3)
    plain, painted = (gx.render(each, size=SIZE) for each in (scene, yard(paint, eye=eye)))
    with gx.Renderer(scene, [ONE], size=SIZE) as renderer:
        renderer.draw()
        picture, position = renderer.image(), renderer.read("position")[..., :3]
    distance = np.hypot(position[..., 0], position[..., 2])
    inside = (distance < 1.5) & (np.abs(position[..., 1]) < 1e-3)
    assert inside.sum() > 200 and np.abs(painted.astype(int) - plain)[inside].max() > 40
    assert np.abs(picture.astype(int) - painted)[inside].max() <= 1
    assert np.array_equal(picture[~inside], plain[~inside])


def test_it_paints_what_a_visibility_buffer_fills():
    scene = yard(gfx.MeshStandardMaterial(color="#ccc"))
    filled = gx.render(scene, [ONE, gx.VisibilityBuffer()], size=SIZE)
    assert np.abs(filled.astype(int) - gx.render(scene, [ONE], size=SIZE)).mean() < 0.2
