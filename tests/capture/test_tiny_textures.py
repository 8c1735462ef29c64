"""The experiment with tiny textures, checked by the pictures that it draws."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._capture.hooks import intercepting
from gpuexp._capture.tiny_textures import SIDE, TinyTextures
from gpuexp._measure.diagnose.scenes import SceneSubject
from gpuexp._measure.diagnose.subject import WHOLE, Experiment
from gpuexp._measure.options import Options
from gpuexp._measure.targets.lineup import Lineup
from tests import stage
from tests.benchmarks.planted.parts import program
from tests.capture.programs import Bare

PIXELS = 128
WGSL = """
@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var nearest: sampler;
fn height() -> f32 { return HEIGHT; }
@vertex fn corner(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {
    return vec4f(f32(at & 1u) * 4.0 - 1.0, f32(at & 2u) * 2.0 - 1.0, height() / 2.0, 1.0);
}
@fragment fn fill(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let color = textureSample(image, nearest, at.xy / 128.0) + EXTRA;
    if color.a < 0.5 { discard; }
    return color;
}
"""


def leaves():
    """Noise, of which a quarter is opaque, in stripes that a regular grid would miss or all hit."""
    pixels = np.random.default_rng(0).integers(1, 256, (PIXELS, PIXELS, 4), np.uint8)
    pixels[..., 3] = 255 * (np.arange(PIXELS) % 4 == 1)
    return pixels


def plain_picture(layer, height="0.0", extra="0.0", usage=""):
    bare = Bare(size=PIXELS)
    device, size = bare.device, (PIXELS, PIXELS, 1)
    usage = f"TEXTURE_BINDING|COPY_DST{usage}"
    texture = device.create_texture(size=size, format="rgba8unorm", usage=usage)
    bare.queue.write_texture({"texture": texture}, leaves(), {"bytes_per_row": 4 * PIXELS}, size)
    code = WGSL.replace("HEIGHT", height).replace("EXTRA", extra)
    module = device.create_shader_module(code=code)
    bare.pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module, "entry_point": "corner"},
        fragment={"module": module, "entry_point": "fill", "targets": [{"format": "rgba8unorm"}]},
    )
    resources = enumerate((texture.create_view(), device.create_sampler()))
    bare.group = device.create_bind_group(
        layout=bare.pipeline.get_bind_group_layout(0),
        entries=[{"binding": at, "resource": each} for at, each in resources],
    )
    with intercepting(layer):
        bare.submit(bare.fill)
    return bare.image()


def test_a_copy_has_one_texel_of_each_cell_and_keeps_a_cut_outs_coverage():
    picture, step = plain_picture(TinyTextures()), PIXELS // SIDE
    tiny = picture[::step, ::step]
    assert np.array_equal(picture, tiny.repeat(step, 0).repeat(step, 1))
    cells = leaves().reshape(SIDE, step, SIDE, step, 4)
    is_picked = (cells == tiny[:, None, :, None]).all(-1).any((1, 3))
    is_drawn = tiny[..., 3] > 0
    assert is_picked[is_drawn].all() and is_drawn.mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    "use",
    [
        {"extra": "0.0 * textureLoad(image, vec2u(), 0)"},
        {"extra": "0.0 * f32(textureDimensions(image).x)"},
        {"height": "textureSampleLevel(image, nearest, vec2f(), 0.0).r"},
        {"usage": "|RENDER_ATTACHMENT"},
        {"usage": "|STORAGE_BINDING"},
    ],
    ids=["loaded", "measured", "vertices", "attachment", "storage"],
)
def test_data_and_attachments_are_left_alone(use):
    picture = plain_picture(layer := TinyTextures(), **use)
    assert not layer.shrunk and np.array_equal(picture, leaves() * (leaves()[..., 3:] > 0))


def poster():
    pixels = leaves() | np.uint8([0, 0, 0, 255])
    material = gfx.MeshBasicMaterial(map=stage.texture_map(pixels, filter="nearest"))
    return stage.sheet(material, scale=3)


def colors_in(picture):
    return len(np.unique(np.asarray(picture).reshape(-1, 4), axis=0))


def test_a_pygfx_program_is_drawn_with_few_texels_and_then_as_before():
    canvas = program([poster()], (96, 96))
    before = np.array(canvas.draw())
    with intercepting(layer := TinyTextures()):
        tiny = np.array(canvas.draw())
    assert [each.size for each in layer.shrunk] == [(PIXELS, PIXELS, 1)]
    assert colors_in(tiny) <= SIDE**2 + 1 < colors_in(before) / 2
    assert np.array_equal(canvas.draw(), before)


@pytest.mark.parametrize("given", [[], [gx.Batching(), gx.Bundles()]], ids=["plain", "bundled"])
def test_a_scene_is_drawn_with_few_texels_and_then_as_before(given):
    scene, tiny = stage.staged(poster()), Experiment(tiny_textures=True)
    subject = SceneSubject(Lineup(scene, {"a": gx.Arm(given)}, Options(size=(96, 96), seed=1)), [])
    list(subject.open())
    pictures = []
    for experiment in (tiny, WHOLE):
        assert subject.draw(experiment, 0).is_stamped
        pictures.append(subject._renderer_for(experiment).image())
    subject.close()
    assert colors_in(pictures[0]) <= SIDE**2 + 1 < colors_in(pictures[1]) / 2
    assert np.array_equal(pictures[1], gx.render(scene, given, size=(96, 96)))
