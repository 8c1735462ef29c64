"""Stencil tests and operations, and the depth formats, against NumPy."""

import operator

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.graph.kit import SIZE, Edit, after, kernel, nothing, two_boxes

WIDTH = 8
# Covers the columns from FIRST on, with a front face. A back face if SIGN is -1.
COLUMNS = """
override FIRST = 0.0; override DEPTH = 0.5; override SIGN = 1.0;
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    let y = (f32(i >> 1u) * 40.0 - 1.0) * SIGN;
    return vec4f(FIRST / 4.0 - 1.0 + f32(i & 1u) * 40.0, y, DEPTH, 1.0);
}"""
WHITE = "@fragment fn fs() -> @location(0) vec4f { return vec4f(1.0); }"
START = np.array([0, 1, 2, 5, 6, 128, 254, 255])
OPERATIONS = {
    "zero": 0 * START,
    "replace": np.full(WIDTH, 5),
    "invert": 255 - START,
    "increment-clamp": np.minimum(START + 1, 255),
    "decrement-clamp": np.maximum(START - 1, 0),
    "increment-wrap": (START + 1) % 256,
    "decrement-wrap": (START - 1) % 256,
}


def texture(name="z", **options):
    return gx.Texture(name, size=(WIDTH, 1), **options)


def columns(name="mine", first=0, z=0.5, sign=1, depth="z", **options):
    wgsl = COLUMNS + WHITE * ("targets" in options)
    constants = {"FIRST": first, "DEPTH": z, "SIGN": sign}
    return gx.Raster(name, wgsl, vertices=3, depth=depth, constants=constants, **options)


def filled(depth):
    """Passes that leave START in the stencil, and a depth of 0.5."""
    state = {"depth": depth, "depth_test": "always", "stencil_pass": "replace"}
    return [columns(f"fill{x}", x, stencil_reference=each, **state) for x, each in enumerate(START)]


def stencil_after(*passes, **options):
    with gx.Renderer(nothing(), [*filled(texture(**options)), *passes]) as renderer:
        renderer.draw()
        return renderer.read("z", stencil=True)[..., 0, :]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_operation(operation):
    mine = columns(z=0.75, stencil_pass=operation, stencil_reference=5 * (operation == "replace"))
    assert np.array_equal(stencil_after(mine), OPERATIONS[operation])


@pytest.mark.parametrize(
    ("test", "compare"), [("less", operator.lt), ("equal", operator.eq), ("not-equal", operator.ne)]
)
def test_a_masked_test_decides_what_is_drawn(test, compare):
    state = {"stencil_test": test, "stencil_reference": 0x15, "stencil_read_mask": 0x0F}
    mine = columns(z=0.75, targets=texture("out"), depth_write=False, **state)
    drawn = after(nothing(), [*filled(texture()), mine], "out")[0, :, 0]
    assert np.array_equal(drawn, compare(5, START & 0x0F))


def test_failures_have_their_own_operations_and_the_write_mask_holds():
    state = {"stencil_test": "less", "stencil_reference": 5, "stencil_write_mask": 0x0F}
    hidden = columns(z=0.25, stencil_fail="replace", stencil_depth_fail="invert", **state)
    expected = START & 0xF0 | np.where(START > 5, ~START, 5) & 0x0F
    assert np.array_equal(stencil_after(hidden), expected)


@pytest.mark.parametrize(("sign", "operation"), [(1, "increment-wrap"), (-1, "decrement-wrap")])
def test_each_face_has_its_own_operation(sign, operation):
    both = ("increment-wrap", "decrement-wrap")
    mine = columns(z=0.75, sign=sign, depth_write=False, stencil_pass=both)
    assert np.array_equal(stencil_after(mine), OPERATIONS[operation])


@pytest.mark.parametrize("options", [{"format": "stencil8"}, {"samples": 4}], ids=str)
def test_a_stencil_may_be_alone_or_multisampled(options):
    assert (stencil_after(**options) == START).all()


def test_a_kernel_reads_depth_and_stencil():
    declared = "d: texture_depth_2d; s: texture_2d<u32>; <storage, read_write> out: array<f32>"
    body = "out[id.x] = textureLoad(d, id.xy, 0) + f32(textureLoad(s, id.xy, 0).r);"
    bind = {"d": "z", "s": "z", "out": np.zeros(WIDTH, "f4")}
    load = gx.Compute("load", kernel(declared, body), bind=bind, threads=WIDTH)
    assert np.allclose(after(nothing(), [*filled(texture()), load], "out"), START + 0.5, atol=1e-4)


@pytest.mark.parametrize(
    ("format", "bits"), [("depth16unorm", 16), ("depth24plus", 24), ("depth24plus-stencil8", 24)]
)
def test_depth_formats_test_and_hold_depth_to_their_precision(format, bits):
    far, near = columns("far", 0, 0.3), columns("near", 4, 0.7, depth=texture(format=format))
    depth = after(nothing(), [near, far], "z")[0]
    assert abs(depth - np.repeat([0.3, 0.7], 4)).max() <= 1.5 / 2**bits
    assert bits > 16 or depth[0] != np.float32(0.3)


@pytest.mark.parametrize(
    "others",
    [[], [gx.Batching(), gx.Bundles()], [gx.Culling()]],
    ids=["plain", "bundled", "culled"],
)
def test_meshes_mark_a_stencil(others):
    state = {"stencil_pass": "replace", "stencil_reference": 7}
    mark = gx.Raster("mark", meshes="gbuffer", depth=gx.Texture("z"), **state)
    with gx.Renderer(two_boxes(), [mark, *others], size=SIZE) as renderer:
        renderer.draw()
        covered = renderer.read("depth") > 0
        assert covered.any() and np.array_equal(renderer.read("z", stencil=True), covered * 7)
        with pytest.raises(gx.Error, match="'depth' has no stencil"):
            renderer.read("depth", stencil=True)


def test_a_bundled_pass_is_masked_by_a_stencil_that_has_no_depth():
    white = "fn fragment(in: Fragment) -> vec4f { return vec4f(1.0); }"
    mask, out = gx.Texture("z", format="stencil8"), gx.Texture("out")

    def mark(frame):
        left = frame.draws("gbuffer").iloc[:1]
        return frame.add(gx.Raster("mark", meshes=left, depth=mask, stencil_pass="increment-clamp"))

    state = {"depth": mask, "stencil_test": "not-equal", "targets": out}
    passes = [Edit(mark), gx.Raster("masked", white, meshes="gbuffer", **state), gx.Bundles()]
    marked, drawn, depth = after(two_boxes(), passes, "z", "out", "depth")
    assert 0 < np.count_nonzero(marked) < np.count_nonzero(depth)
    assert np.array_equal(drawn[..., 0], marked > 0)


MISTAKES = {
    "stencil_pass must be one of": {"stencil_pass": "increment"},
    "stencil_test must be one of": {"stencil_test": ("less", "less", "less")},
    "stencil_reference": {"stencil_test": "less", "stencil_reference": 256},
    "no stencil_test or operation": {"stencil_reference": 1},
    "give it a gx.Texture as its depth": {"stencil_test": "less", "depth": None},
    "'z' is depth16unorm": {"stencil_test": "less", "depth": texture(format="depth16unorm")},
    "stencil8, which has none": {"depth_test": "less", "depth": texture(format="stencil8")},
    "draws to nothing": {"stencil_test": "less", "depth": texture(format="stencil8")},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(gx.Error, match=message):
        after(nothing(), [columns(**{"depth": texture()} | MISTAKES[message])], "unused")
