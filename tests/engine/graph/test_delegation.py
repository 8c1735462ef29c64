"""A user's kernel in the place of the hardware's draws of a view."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.techniques.visibility.rig import Edit

HALF_ROOFED = """
@group(0) @binding(0) var depths: texture_storage_2d<r32float, write>;
@group(0) @binding(1) var<storage, read_write> drawn: vec2u;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) thread: vec3u) {
    textureStore(depths, thread.xy, vec4f(f32(thread.x < 8u)));
    drawn = vec2u(5u, 1u);
}"""


def roof(view, name="shadows/roof"):
    bind = {"depths": view.depth_target, "drawn": gx.Buffer("drawn", dtype="u4", count=2)}
    return gx.Compute(name, HALF_ROOFED, bind=bind, triangles="drawn")


def renderer_with(rounds):
    def delegate(frame):
        (view,) = frame.views("shadows")
        return frame.with_rounds(view, rounds(view))

    ground = stage.floor(material=gfx.MeshPhongMaterial())
    scene = stage.staged(ground, lights=[stage.sun(shadow=True)], shadow_size=16)
    technique = Edit(lambda frame: frame.defer("visibility", delegate))
    return gx.Renderer(scene, [technique], size=(32, 24))


def test_the_lighting_reads_the_depth_that_it_stores_and_its_triangles_are_counted():
    with renderer_with(lambda view: [[roof(view)]]) as renderer:
        assert renderer.draw()["triangles"] == 2**32 + 5 + 12
        assert [each["pass_name"] for each in renderer.passes if each["draws"]] == ["gbuffer"]
        depths, image = np.squeeze(renderer.read("shadow_maps")), renderer.image()
    assert (depths[:, :8] == 1).all() and not depths[:, 8:].any()
    assert image[-1, 0, 0] == 0 < image[-1, -1, 0]


@pytest.mark.parametrize(
    ("rounds", "message"),
    [
        (lambda view: [[roof(view)]] * 2, "give a list of passes for each"),
        (lambda view: [roof(view)], "expected a list of gx.Compute"),
        (lambda view: [[roof(view, "roof")]], "named 'shadows/...'"),
    ],
)
def test_mistakes(rounds, message):
    with pytest.raises(gx.Error, match=message), renderer_with(rounds) as renderer:
        renderer.draw()
