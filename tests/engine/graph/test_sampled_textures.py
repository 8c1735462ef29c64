"""Block-compressed textures, against Pillow's decoder, and anisotropic samplers."""

import dataclasses

import numpy as np
import PIL.Image
import pytest
import wgpu

import gpuexp as gx
from gpuexp._engine.gpu.device import device_limits
from gpuexp._engine.ir.formats import Format
from tests.engine.graph.kit import after, kernel, nothing

# Pillow's mode, and its name for the format.
PILLOW = {
    "bc1-rgba-unorm": ("RGBA", (1, "DXT1")),
    "bc2-rgba-unorm": ("RGBA", (2, "DXT3")),
    "bc3-rgba-unorm": ("RGBA", (3, "DXT5")),
    "bc4-r-unorm": ("L", (4, "BC4")),
    "bc5-rg-unorm": ("RGB", (5, "BC5")),
    "bc7-rgba-unorm": ("RGBA", (7, "BC7")),
}
BC1 = "bc1-rgba-unorm"


def random_blocks(format, *shape):
    nbytes = 8 if format[:3] in ("bc1", "bc4") else 16
    blocks = np.random.default_rng(shape).integers(0, 256, (*shape, nbytes), np.uint8)
    blocks[..., 0] |= (blocks[..., 0] == 0).view(np.uint8)  # which is no mode of BC7
    return blocks


def decoded(format, blocks):
    mode, arguments = PILLOW[format]
    size = blocks.shape[1] * 4, blocks.shape[0] * 4
    image = PIL.Image.frombytes(mode, size, blocks.tobytes(), "bcn", arguments)
    return np.atleast_3d(image)[..., : len(format.split("-")[1])] / 255


def sampled(texture, size, expression, **bind):
    declared = "t: texture_2d<f32>; s: sampler; out: texture_storage_2d<rgba32float, write>"
    body = f"let uv = (vec2f(id.xy) + 0.5) / vec2f{size}; textureStore(out, id.xy, {expression});"
    bind |= {"t": texture, "out": gx.Texture("out", size=size)}
    return after(nothing(), [gx.Compute("mine", kernel(declared, body), bind=bind)], "out")


def tolerance():
    """Direct3D lets a GPU interpolate a block's colours to within 3% of their range."""
    return 2.5 / 255 if gx.adapter_info().software else 1 / 255 + 0.03


def skip_without_bc():
    if "texture-compression-bc" not in device_limits().features:
        pytest.skip("this device has no BC formats")


def test_formats_have_webgpus_names_and_all_its_compressed_ones():
    names = set(wgpu.TextureFormat)
    assert {each.value for each in Format} <= names
    compressed = {each for each in names if each.startswith(("bc", "etc", "eac", "astc"))}
    assert {each.value for each in Format if each.is_compressed} == compressed


@pytest.mark.parametrize("format", PILLOW)
def test_blocks_decode_as_pillow_decodes_them(format):
    skip_without_bc()
    blocks = random_blocks(format, 2, 3)
    got = sampled(gx.Texture("t", blocks, format=format), (12, 8), "textureLoad(t, id.xy, 0)")
    expected = decoded(format, blocks)
    assert abs(got[..., : expected.shape[2]] - expected).max() < tolerance()


@pytest.mark.parametrize("form", ["list", "joined"])
def test_mips_and_layers_are_read_back_even_if_smaller_than_a_block(form):
    skip_without_bc()
    levels = [random_blocks(BC1, 2, *each) for each in ((2, 3), (1, 2), (1, 1), (1, 1))]
    texture = gx.Texture("t", levels, format=BC1)
    if form == "joined":
        data = b"".join(each.tobytes() for each in levels)
        texture = gx.Texture("t", data, format=BC1, size=(12, 8), layers=2, mips="all")
    with gx.Renderer(gx.Arrays(t=dataclasses.replace(texture, keep=True)), []) as renderer:
        renderer.draw()
        for mip, (width, height) in enumerate([(12, 8), (6, 4), (3, 2), (1, 1)]):
            expected = np.stack([decoded(BC1, each) for each in levels[mip]])[:, :height, :width]
            assert np.allclose(renderer.read("t", mip=mip), expected, atol=tolerance())


def test_a_compressed_texture_counts_its_blocks_as_memory():
    skip_without_bc()

    def held(side):
        texture = gx.Texture("t", random_blocks(BC1, side, side), format=BC1)
        load = kernel(
            "t: texture_2d<f32>; <storage, read_write> unused: u32", "unused = textureNumLevels(t);"
        )
        mine = gx.Compute("a", load, bind={"t": texture}, threads=1)
        with gx.Renderer(nothing(), [mine]) as renderer:
            return renderer.draw()["gpu_bytes"]

    assert held(4) - held(2) == (16 - 4) * 8


# One block of one colour each, written from the formats' specifications.
SOLID = {
    "etc2-rgb8unorm": ("88 44 cc 00 00 00 00 00", (4, 4), [0x8A, 0x46, 0xCE, 0xFF]),
    "astc-6x5-unorm": (
        "fc fd ff ff ff ff ff ff 8a 8a 46 46 ce ce ff ff",
        (6, 5),
        [138, 70, 206, 255],
    ),
}


@pytest.mark.parametrize("format", SOLID)
def test_other_families_decode_or_name_the_feature_that_they_need(format):
    block, size, color = SOLID[format]
    texture = gx.Texture("t", bytes.fromhex(block), format=format, size=size)
    if (feature := f"texture-compression-{format[:4]}") in device_limits().features:
        assert abs(sampled(texture, size, "textureLoad(t, id.xy, 0)") * 255 - color).max() < 1
    else:
        with pytest.raises(gx.Error, match=f"needs the feature {feature}"):
            sampled(texture, size, "textureLoad(t, id.xy, 0)")


MISTAKES = {
    "needs size=": lambda: gx.Texture("t", bytes(8), format=BC1),
    "whole blocks of 4x4": lambda: gx.Texture("t", bytes(16), format=BC1, size=(6, 4)),
    r"needs \[32, 8\] bytes": lambda: gx.Texture("t", bytes(32), format=BC1, size=(8, 8), mips=2),
    r"needs \[32\] bytes": lambda: gx.Texture("t", np.zeros((2, 2, 4), "u1"), format=BC1),
    r"needs \(1, 2, 1, 8\)": lambda: gx.Texture(
        "t", np.zeros((1, 2, 8), "u1"), format=BC1, size=(4, 8)
    ),
    "room for 3 mips": lambda: gx.Texture("t", [bytes(8)] * 4, format=BC1, size=(4, 4)),
    "does not compress": lambda: gx.Texture("t", np.zeros((4, 4, 4)), format=BC1),
    "needs blocks as data": lambda: gx.Texture("t", format=BC1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(gx.Error, match=message):
        sampled(MISTAKES[message](), (4, 4), "textureLoad(t, id.xy, 0)")


def test_blocks_cannot_be_written():
    texture = gx.Texture("t", bytes(8), format=BC1, size=(4, 4))
    store = kernel("t: texture_storage_2d<rgba8unorm, write>", "textureStore(t, id.xy, vec4f());")
    with pytest.raises(gx.Error, match="can only be sampled"):
        after(nothing(), [gx.Compute("store", store, bind={"t": texture})], "t")


def test_an_anisotropic_sampler_keeps_stripes_that_a_linear_one_blurs_away():
    # Each pixel covers 8 texels along the stripes, and one across them.
    stripes = np.tile(np.float16([0, 0, 0, 0, 1, 1, 1, 1]), (64, 8))
    wgsl = """
    @group(0) @binding(0) var t: texture_2d<f32>;
    @group(0) @binding(1) var s: sampler;
    @vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i >> 1u) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn fs(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return textureSample(t, s, at.xy / vec2f(64.0, 8.0));
    }"""

    def error(sampler):
        bind = {"t": gx.Texture("t", stripes, mips="all"), "s": sampler}
        out = gx.Texture("out", size=(64, 8))
        drawn = after(nothing(), [gx.Raster("a", wgsl, vertices=3, targets=out, bind=bind)], "out")
        return abs(drawn[..., 0] - stripes.reshape(8, 8, 64).mean(1)).mean()

    assert error("linear repeat") == pytest.approx(0.5, abs=0.02)
    assert error("anisotropic 16x repeat") < 0.15
    with pytest.raises(gx.Error, match="anisotropic 16x"):
        error("anisotropic 3x")
