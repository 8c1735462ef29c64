"""A wire is shaded as the same pixel of the solid mesh is."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.materials import kit
from tests.engine.pipeline.materials.kit import SIZE, glass, physical, seen_head_on

MATERIALS = {
    "layered": lambda: physical(
        **kit.LAYERED, **kit.every_map(1, *kit.BASE, *kit.SPECULAR, *kit.COAT, *kit.SHEEN)
    ),
    "glass": lambda: glass(clearcoat=1, thickness=1, **kit.every_map(1, *kit.COAT, *kit.VOLUME)),
}


def lit(*meshes, **options):
    return seen_head_on(*meshes, lights=[gfx.AmbientLight("#fff", 1), stage.sun()], **options)


@pytest.mark.filterwarnings("ignore:a mesh lacks the UVs")
@pytest.mark.parametrize(
    ("kind", "attributes"), [("layered", "two UV sets"), ("glass", "positions alone")]
)
def test_a_wireframe_has_every_map_and_lobe(kind, attributes):
    material, geometry = MATERIALS[kind](), gfx.plane_geometry(4, 4)
    if attributes == "positions alone":
        geometry = gfx.Geometry(positions=geometry.positions, indices=geometry.indices)
    else:
        geometry.texcoords1 = gfx.Buffer(geometry.texcoords.data[:, ::-1].copy())
        material.clearcoat_normal_map.uv_channel = material.clearcoat_map.uv_channel = 1
    sheet = stage.mesh(geometry, material)
    solid = gx.render(lit(sheet), size=SIZE)
    material.wireframe, material.wireframe_thickness = True, 6
    wired = gx.render(lit(sheet), size=SIZE)
    wires = wired[..., 3] > 0
    assert 0.2 < wires.sum() / (solid[..., 3] > 0).sum() < 0.7
    assert np.abs(wired[wires].astype(int) - solid[wires]).max() <= 2


def test_just_the_wires_glow():
    material = gfx.MeshStandardMaterial(emissive="#f00", wireframe=True, wireframe_thickness=3)
    with gx.Renderer(lit(stage.sheet(material, scale=4), bloom=1), size=SIZE) as renderer:
        renderer.draw()
        glow, depth = renderer.read("glow")[..., 0], renderer.read("depth")
    assert 100 < (depth > 0).sum() < 800
    assert np.array_equal(glow > 0, depth.reshape(glow.shape) > 0)
