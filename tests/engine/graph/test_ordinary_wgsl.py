"""WGSL as engines write it. Each kernel stores 7, unless it was misread."""

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.graph.kit import after, kernel, two_boxes

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
SECOND = "@group(0) @binding(1) var"
DEPTH = gx.Texture("t", size=(2, 2), format="depth32float")


def main(declarations, body, size="1", inputs="", **options):
    wgsl = f"{OUT}\n{declarations}\n@compute @workgroup_size({size}) fn main({inputs}) {{ {body} }}"
    return wgsl, {"groups": 1, **options}


def sampling(texture, sampler, value, **bind):
    wgsl = kernel(f"<storage, read_write> out: u32; t: {texture}; s: {sampler}", f"out = {value};")
    return wgsl, {"groups": 1, "bind": bind}


def overriding(declarations, value, constants):
    return main(declarations, f"out[0] = {value};", constants=constants)


KERNELS = {
    "comments": main("/* a /* nested */ } */ const Δ = 7u; // ; {", "out[0] = Δ; /*\r\n*/"),
    "combining marks": main(
        "const मात्रा = 3u; const e\u0301 = 1u; const \u00e9 = 4u; struct S { ที่: u32 }\u200e"
        "var<workgroup> w: array<u32, S(मात्रा).ที่ * e\u0301>;",
        "out[0] = मात्रा + \u00e9 + w[2];",
        "e\u0301",
    ),
    "a comment that another line break ends": main(
        "// a\u2028override A = 1u;", "out[0] = A;", constants={"A": 7}
    ),
    "a file's name in a comment": (main("", "out[0] = 7;")[0] + " // sum.wgsl", {"groups": 1}),
    "directives and trailing commas": (
        "\ufeffdiagnostic(off, derivative_uniformity);\r\n"
        "requires packed_4x8_integer_dot_product,;\r\n"
        "@binding(3,) @group(2,) var<storage, read_write,> out: array<u32,>;; const_assert 1 < 2;"
        "@workgroup_size(1,) @compute fn main(@builtin(local_invocation_index,) i: u32,) "
        "{ const_assert(2 > 1); out[0] = 7; };",
        {"groups": 1},
    ),
    "templates": main(
        "const N = 2u; struct S { a: array<u32, N << 1>, b: array<vec2<u32>, (8 >> 1)>, c: u32 }"
        "var<workgroup> s: S; const v: vec2<u32>= vec2(3, 4);",
        "out[0] = v.x + v.y + s.c;",
    ),
    "shadowing and pointers": main(
        "const i = 7u; fn min(p: ptr<function, u32>) { *p = i; }",
        "let p = &out; for (var i = 0; i < 2; i++) {} { var out = 0u; min(&out); (*p)[0] = out; }",
    ),
    "gpuexp's names": main(
        "struct Pixel { read_x: u32 } fn grain() -> u32 { return 3; } var<workgroup> clock: u32;",
        "let read_y = Pixel(4); out[0] = grain() + read_y.read_x + clock + u32(read_time());",
    ),
    "an aliased struct of inputs": main(
        "struct In { @builtin(local_invocation_index) lane: u32 } alias Ids = In;"
        "var<workgroup> w: array<u32, 8>;",
        "out[0] = 7 + w[in.lane];",
        inputs="in: Ids",
    ),
    "an override of another": overriding("override A = 2u; override B = A * 2;", "B", {"B": 7}),
    "an override with an exponent": overriding("override A = 1e3;", "u32(A * 2)", {"A": 3.5}),
    "an aliased override": overriding("alias U = u32; override A: U;", "A / 10000", {"A": 70_000}),
    "a constructed override": overriding("override A = u32(1);", "A", {"A": 7}),
    "a compared override": overriding("override A = 1 < 2;", "select(7u, 1u, A)", {"A": False}),
    "an override by its id": overriding("@id(0x3) override A: u32;", "A", {3: 7}),
    "a cube": sampling(
        "texture_cube_array<f32>",
        "sampler",
        "u32(textureSampleLevel(t, s, vec3f(0, 0, 1), 1, 0).x) - 3",
        t=np.arange(12, dtype="f2").reshape(12, 1, 1, 1),
    ),
    "comparison": sampling(
        "texture_depth_2d",
        "sampler_comparison",
        "7 * u32(textureSampleCompareLevel(t, s, vec2f(), 0.5))",
        t=DEPTH,
    ),
    "gathering whole numbers": sampling(
        "texture_2d<u32>",
        "sampler",
        "textureGather(0, t, s, vec2f()).x",
        t=np.uint32([[7]]),
        s="nearest",
    ),
    "storage that is only read": main(
        f"{SECOND} t: texture_storage_2d<r32uint, read>;",
        "out[0] = textureLoad(t, vec2u()).x;",
        bind={"t": np.uint32([[7]])},
    ),
    "elements from flat data": main(
        f"{SECOND}<storage> b: array<vec2u>;",
        "out[0] = b[1].x + arrayLength(&b);",
        bind={"b": gx.Buffer("b", [0, 0, 5, 0], dtype=">2u4")},
    ),
}


@pytest.mark.parametrize(("wgsl", "options"), KERNELS.values(), ids=KERNELS)
def test_a_kernel_is_read_as_it_is_meant(wgsl, options):
    arrays = gx.Arrays(out=np.zeros(1, "u4"))
    assert after(arrays, [gx.Compute("k", wgsl, **options)], "out") == 7


CONSTANTS = """
override big = true; override half: f32 = 7; const lambda = 4u; const list = array(1, 2);
const sides = vec2<u32>(2, 3) * 2u; struct Tile { side: u32 } const tile = Tile(5);
alias Pair = array<vec2<u32>, 2>; const turn = mat2x2f(0, 1, 2, 3);
const wide: vec2f = vec2(7, 1);"""


@pytest.mark.parametrize(
    "size",
    [
        *("0x1f", "u32(0x1.cp2)", "u32(.5e1f)", "lambda << 1", "(lambda + 3u) & ~3u"),
        *("-7 / 2 + 9", "-7 % 4 + 9", "u32(half / 2 * 2)", "u32(ceil(half / 2))"),
        *("select(1, 2, big && !false)", "select(3, 2, lambda <= 3), 1", "u32(big) + 1"),
        *("sides.g", "sides[0] + sides.yx.x", "list[1]", "tile.side", "max(3, min(9, 5))"),
        "u32(pow(2.0, 3.0) + sqrt(4.0) + log2(4.0))",
        *("sign(-3) + 4", "u32(sign(half)) + 1", "array<u32, 2>()[1] + 3", "Tile().side + 2"),
        *("array<vec2<u32>, 2>()[1].x + 2", "Pair(sides, vec2(8, 9))[1].y", "u32(wide.x / 2 * 2)"),
        *("u32(turn[1].y)", "u32(all(vec2(true, big))) + u32(any(vec2<bool>())) + 1"),
        "u32(fract(1.5) * 4 + saturate(3.0) + step(1.0, 2.0) + fma(2.0, 3.0, 1.0))",
        "countOneBits(7u) + firstLeadingBit(9u) + countTrailingZeros(8u)",
    ],
)
def test_a_workgroups_size_is_what_the_compiler_makes_it(size):
    body = f"out[0] = groups.x; out[1] = u32({size.removesuffix(', 1')});"
    wgsl, _ = main(CONSTANTS, body, size, "@builtin(num_workgroups) groups: vec3u")
    arm = [gx.Compute("k", wgsl, threads=1000)]
    groups, side = after(gx.Arrays(out=np.zeros(2, "u4")), arm, "out").tolist()
    assert groups == -(-1000 // side)


def test_a_fragment_function_can_return_an_aliased_struct():
    wgsl = """
    struct Out { @location(0) paint: Paint } alias Result = Out; alias Paint = vec4<f32>;
    fn fragment_main() -> Paint { return Paint(1.0); }
    fn fragment(in: Fragment) -> Result { return Result(fragment_main()); }"""
    arm = [gx.Raster("mine", wgsl, meshes="gbuffer", targets=gx.Texture("mask"))]
    mask, depth = after(two_boxes(), arm, "mask", "depth")
    assert np.array_equal(mask[..., 0], depth > 0)


def test_workgroup_memory_can_have_the_name_of_what_the_library_uses():
    wgsl = """
    @group(0) @binding(0) var<storage, read_write> out: u32;
    var<workgroup> surroundings: atomic<u32>;
    @compute @workgroup_size(7) fn main() {
        atomicAdd(&surroundings, min(light_count(), 1u));
        workgroupBarrier();
        out = atomicLoad(&surroundings);
    }"""
    count = gx.Compute("k", wgsl, bind={"out": gx.Buffer("out", count=1)}, groups=1)
    assert after(two_boxes(), [count], "out") == 7


def stored(declarations, values, **bind):
    """The floats that a kernel works out."""
    body = " ".join(f"out[{at}] = {value};" for at, value in enumerate(values))
    wgsl, options = main(declarations, body, bind=bind)
    arm = [gx.Compute("k", wgsl.replace("array<u32>", "array<f32>"), **options)]
    return after(gx.Arrays(out=np.zeros(len(values), "f4")), arm, "out").tolist()


@pytest.mark.parametrize("default", ["0.1", "vec2(0.1, 2.0).x", "TENTH", "0.1 * sign(2.0)"])
def test_an_override_has_a_concrete_type(default):
    found = stored(f"const TENTH = 0.1; @id(1) override S = {default};", ["S * S"])
    assert found == [np.float32(0.1) * np.float32(0.1)] != [np.float32(0.1 * 0.1)]


@pytest.mark.parametrize("columns", [2, 3, 4])
def test_a_uniform_can_hold_matrices_of_two_rows(columns):
    matrix = np.arange(2.0 * columns).reshape(2, columns)
    types = f"struct I {{ m: mat{columns}x2f }} struct P {{ k: vec4f, i: I, list: array<I, 2> }}"
    declarations = f"{types} fn k(p: P) -> f32 {{ return p.k.y; }} {SECOND}<uniform> p: P;"
    p = {"k": (0, 9, 0, 0), "i": {"m": matrix}, "list": [{"m": matrix}, {"m": -matrix}]}
    values = [f"(p.i.m * vec{columns}f(1)).y", "p.list[1].m[1].y", "k(p)"]
    assert stored(declarations, values, p=p) == [matrix[1].sum(), -matrix[1, 1], 9]
    bare = f"{SECOND}<uniform> m: mat{columns}x2f;"
    assert stored(bare, ["m[1].x"], m=matrix) == [matrix[0, 1]]


@pytest.mark.parametrize("space", ["uniform", "storage"])
@pytest.mark.parametrize(
    ("member", "value", "read"),
    [
        ("I", {"a": 2}, "p.b.a"),
        ("J", {"x": 5, "i": {"a": 2}}, "p.b.i.a"),
        ("array<I, 2>", [{"a": 5}, {"a": 2}], "p.b[1].a"),
    ],
)
def test_an_inner_structs_alignment_carries_up(space, member, value, read):
    types = "struct I { @align(16) a: f32 } struct J { x: f32, i: I }"
    declarations = f"{types} struct P {{ k: f32, b: {member}, z: f32 }} {SECOND}<{space}> p: P;"
    assert stored(declarations, ["p.k", read, "p.z"], p={"k": 1, "b": value, "z": 3}) == [1, 2, 3]


def numbers(*shape):
    return np.arange(np.prod(shape), dtype="f4").reshape(shape)


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        *(("array<mat3x3f>", numbers(*each)) for each in [(16, 3, 3), (16, 9), (48, 3), (144,)]),
        ("array<mat3x3f>", numbers(16, 4, 3)),
        ("array<mat4x3f>", numbers(16, 4, 3)),
        ("array<array<vec3f, 3>>", numbers(16, 4, 3)),
        ("mat3x3f", numbers(4, 3)),
        ("array<Ray>", numbers(16, 2, 3)),
        ("array<Ray>", numbers(16, 6)),
        ("array<Body>", np.ones(4, [("m", "f4", (3, 3)), ("rest", "f4", 3)])),
    ],
)
def test_packed_numbers_are_refused_for_a_type_with_gaps(kind, data):
    types = "struct Ray { origin: vec3f, to: vec3f } struct Body { m: mat3x3f }"
    with pytest.raises(gx.Error, match=r"does not fit.*the dtype that fits is"):
        stored(f"{types} {SECOND}<storage> b: {kind};", ["0; _ = b[0]"], b=data)


@pytest.mark.parametrize("shape", [(16, 3, 4), (16, 12), (48, 4), (192,)])
def test_padded_matrices_are_read_by_columns(shape):
    packed = numbers(16, 3, 3)
    data = np.pad(packed, ((0, 0), (0, 0), (0, 1))).reshape(shape)
    assert stored(f"{SECOND}<storage> b: array<mat3x3f>;", ["b[5][2].y"], b=data) == [
        packed[5, 2, 1]
    ]


def test_arrays_with_no_type_take_the_one_that_the_shader_declares():
    arrays = gx.Arrays(t=gx.Texture("t", size=(2, 1)), b=gx.Buffer("b", count=2))
    declarations = "t: texture_storage_2d<r32uint, write>; <storage, read_write> b: array<vec2f>"
    wgsl = kernel(declarations, "textureStore(t, id.xy, vec4u(70001)); b[id.x] = vec2f(0.5);")
    for bind in ({}, {"t": gx.Texture("t", size=(2, 1)), "b": gx.Buffer("b", count=2)}):
        t, b = after(arrays, [gx.Compute("k", wgsl, bind=bind)], "t", "b")
        assert (t.tolist(), b.tolist()) == ([[70001] * 2], [[0.5] * 2] * 2)
