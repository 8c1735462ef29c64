"""Multisampled textures: coverage, resolves, loading samples, and reading them back."""

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.graph.kit import SIZE, after, kernel, nothing, two_boxes

SIDE = 8
CORNERS = np.array([[0.83, 0.61], [7.29, 2.17], [2.41, 7.57]])  # in pixels
SAMPLES = np.array([[6, 2], [14, 6], [2, 10], [10, 14]]) / 16  # WebGPU's pattern
TRIANGLE = """
override ALPHA = 1.0;
@vertex fn vs(@location(0) corner: vec2f) -> @builtin(position) vec4f {
    return vec4f(corner.x / 4.0 - 1.0, 1.0 - corner.y / 4.0, 0.25, 1.0);
}
@fragment fn fs() -> @location(0) vec4f { return vec4f(1.0, 0.0, 0.0, ALPHA); }"""


def covered():
    """Samples x height x width: whether each is on the inner side of all three edges."""
    points = np.moveaxis(np.mgrid[:SIDE, :SIDE][::-1], 0, -1) + SAMPLES[:, None, None]
    edges, offsets = np.roll(CORNERS, -1, 0) - CORNERS, points[..., None, :] - CORNERS
    return (edges[:, 0] * offsets[..., 1] > edges[:, 1] * offsets[..., 0]).all(-1)


def texture(name, samples=4, **options):
    return gx.Texture(name, size=(SIDE, SIDE), samples=samples, **options)


def triangle(corners=CORNERS, name="triangle", wgsl=TRIANGLE, **options):
    vertices = gx.Buffer(f"{name}_corners", np.float32(corners))
    return gx.Raster(name, wgsl, vertices=vertices, **{"targets": texture("many")} | options)


def test_samples_and_their_mean_are_those_of_the_standard_pattern():
    drawn = triangle(resolve=texture("one", 1), depth=texture("z"))
    many, one, z = after(nothing(), [drawn], "many", "one", "z", frames=2)
    assert 0 < covered().all(0).sum() < covered().any(0).sum()
    assert np.array_equal(many[..., 0], covered())
    assert np.array_equal(one[..., 0], covered().mean(0))
    assert np.array_equal(z, covered() * 0.25)


def test_a_resolve_takes_its_format_from_the_target_and_may_go_to_a_mip():
    levels = gx.Texture("levels", size=(2 * SIDE, 2 * SIDE), mips=2)
    drawn = triangle(targets=texture("many", format="rgba8unorm"), resolve=levels.view(mip=1))
    with gx.Renderer(nothing(), [drawn]) as renderer:
        renderer.draw()
        assert not renderer.read("levels").any()
        assert abs(renderer.read("levels", mip=1)[..., 0] - covered().mean(0) * 255).max() <= 1


def test_a_kernel_loads_colour_and_depth_samples():
    declared = "many: texture_multisampled_2d<f32>; z: texture_depth_multisampled_2d;"
    body = """let i = i32(id.z);
    out[(id.z * 8 + id.y) * 8 + id.x] = textureLoad(many, id.xy, i).r + textureLoad(z, id.xy, i);"""
    load = gx.Compute(
        "load",
        kernel(declared + "<storage, read_write> out: array<f32>", body),
        bind={"out": np.zeros(256, "f4")},
        threads=(SIDE, SIDE, 4),
    )
    got = after(nothing(), [triangle(depth=texture("z")), load], "out")
    assert np.array_equal(got.reshape(4, SIDE, SIDE), covered() * 1.25)


@pytest.mark.parametrize("alpha", [0.0, 0.5, 1.0])
def test_alpha_becomes_coverage(alpha):
    whole = triangle([[0, 0], [16, 0], [0, 16]], alpha_to_coverage=True, constants={"ALPHA": alpha})
    assert after(nothing(), [whole], "many")[..., 0].mean() == pytest.approx(alpha, abs=0.1)


@pytest.mark.parametrize(("keep", "sum"), [(False, 1), (True, 3)])
def test_samples_last_only_if_they_are_kept(keep, sum):
    adding = triangle(targets=texture("many", keep=keep), blend="add")
    assert np.array_equal(after(nothing(), [adding], "many", frames=3)[..., 0], covered() * sum)


@pytest.mark.parametrize("others", [[], [gx.Batching(), gx.Bundles()]], ids=["plain", "bundled"])
def test_meshes_are_resolved_into_the_picture(others):
    white = "fn fragment(in: Fragment) -> vec4f { return vec4f(1.0); }"
    many, z = gx.Texture("many", samples=4), gx.Texture("z", samples=4)
    mine = gx.Raster("mine", white, meshes="gbuffer", targets=many, depth=z, resolve="color")
    color, depth = after(two_boxes(), [mine, *others], "color", "depth")
    assert color.shape[:2] == SIZE[::-1] and len(np.unique(color[..., 3])) > 2
    assert color[..., 3].sum(dtype=float) == pytest.approx((depth > 0).sum(), rel=0.08)


def test_every_sample_counts_as_memory():
    def held(samples):
        with gx.Renderer(nothing(), [triangle(targets=texture("many", samples))]) as renderer:
            return renderer.draw()["gpu_bytes"]

    assert held(4) - held(1) == 3 * SIDE * SIDE * 8


def loading(declaration, statement="_ = textureDimensions(many);"):
    return gx.Compute("load", kernel(f"many: {declaration}", statement), threads=1)


MISTAKES = {
    "samples must be one of": lambda: [texture("many", 3)],
    "has no data, layers or mips": lambda: [texture("many", mips=2)],
    "differ in their samples": lambda: [triangle(depth=texture("z", 1))],
    "which has one sample": lambda: [triangle(targets=texture("a", 1), resolve=texture("b", 1))],
    "must be 8x8 of rgba16float": lambda: [triangle(resolve=gx.Texture("b", size=(4, 4)))],
    "has layers": lambda: [triangle(resolve=texture("b", 1, layers=2).view(layer=1))],
    "with one sample": lambda: [triangle(resolve=texture("b"))],
    "for each of the 1 targets": lambda: [triangle(resolve=[None, None])],
    "cannot be resolved": lambda: [triangle(targets=texture("a", format="r32float"), resolve="b")],
    "must be multisampled": lambda: [triangle(targets=texture("a", 1), alpha_to_coverage=True)],
    "texture_multisampled_2d<f32>; or resolve": lambda: [triangle(), loading("texture_2d<f32>")],
    "give it samples=4": lambda: [
        triangle(targets=texture("many", 1)),
        loading("texture_multisampled_2d<f32>"),
    ],
    "no shader can store": lambda: [triangle(), loading("texture_storage_2d<rgba16float, write>")],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(gx.Error, match=message):
        after(nothing(), MISTAKES[message](), "unused")


def test_a_count_that_the_device_lacks_is_refused():
    with gx.Renderer(nothing(), [triangle()]) as renderer:
        renderer.draw()
        offered = renderer.frame.limits.sample_counts
    assert {1, 4} <= set(offered)
    for samples in {2, 8, 16} - set(offered):
        with pytest.raises(gx.Error, match=f"has {samples} samples; this device offers 1"):
            after(nothing(), [triangle(targets=texture("many", samples))], "many")
