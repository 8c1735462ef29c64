"""gx.Compute, on buffers and textures, against NumPy."""

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import device_limits
from tests.engine.graph.kit import SIZE, Edit, after, kernel, nothing, two_boxes
from tests.stage import pixel_of, sun
from tests.support import python

ENGINE = """
/* As an engine keeps it: /* nested */ two entry points, and its own numbers and names. */
alias Weight = f32;
struct Body { position: vec3f, mass: Weight, @align(16) id: u32 }
struct Totals { count: atomic<u32>, ids: array<atomic<u32>> }
struct View { shift: vec3<f32>, turn: mat3x3f, skip: u32, _pad: u32 }
@id(7) override SIDE = 4u;
override GAIN: f32;
const HALF = 2u;
@binding(5) @group(2) var<storage, read_write> bodies: array<Body>;
@group(2) @binding(1) var<storage, read_write> totals: Totals;
@group(0) @binding(9) var<uniform> view: View;
@group(0) @binding(9) var only_for_other: texture_2d<f32>;
var<workgroup> seen: atomic<u32>;
fn saturate(x: f32) -> f32 { return x; }

@compute @workgroup_size(SIDE * HALF)
fn advance(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    let only_for_other = id.x;
    if only_for_other < arrayLength(&bodies) && id.x != view.skip {
        bodies[id.x].position = view.turn * bodies[id.x].position + view.shift;
        bodies[id.x].mass *= saturate(GAIN);
        atomicStore(&totals.ids[id.x], bodies[id.x].id);
        atomicAdd(&seen, 1u);
    }
    workgroupBarrier();
    if lane.x == 0u { atomicAdd(&totals.count, atomicLoad(&seen)); }
}
@compute @workgroup_size(1) fn other() { _ = textureDimensions(only_for_other); }
"""
BODY = np.dtype(
    {"names": ["position", "mass", "id"], "formats": [("f4", 3), "f4", "u4"], "itemsize": 32}
)
COUNT = kernel("<storage, read_write> n: array<u32>", "n[id.x] += 1u;")


def test_an_engines_wgsl_runs_as_it_stands(tmp_path):
    rng, bodies = np.random.default_rng(0), np.zeros(1001, BODY)
    bodies["position"], bodies["mass"], bodies["id"] = rng.random((1001, 3)), 2, range(1001)
    turn, path = rng.random((3, 3)), tmp_path / "engine.wgsl"
    path.write_text(ENGINE, encoding="utf-8-sig", newline="\r\n")
    compute = gx.Compute(
        "advance",
        path,
        entry="advance",
        threads=1001,
        constants={"7": 16, "GAIN": 1.5},
        bind={"view": {"shift": (1, 2, 3), "turn": turn, "skip": 0}},
    )
    data = gx.Arrays(bodies=bodies, totals=np.zeros(1002, "u4"))
    moved, totals = after(data, [compute], "bodies", "totals", frames=2)
    expected = bodies["position"] @ turn.T + (1, 2, 3)
    assert np.allclose(moved["position"][1:], expected[1:], 1e-5)
    assert moved["mass"].tolist() == [2] + [3] * 1000
    assert totals.tolist() == [1000, *range(1001)]


def test_workgroup_memory_starts_as_zeros():
    wgsl = """
    struct Tile { flag: u32, sums: array<vec2u, 100> }
    var<workgroup> tile: Tile;
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
        out[id.x] = tile.sums[id.x % 32u + 68u].y + tile.flag;
        workgroupBarrier();
        tile.sums[id.x % 32u + 68u] = vec2u(7u);
        tile.flag = 1u;
    }"""
    data = gx.Arrays(out=np.ones(1 << 16, "u4"))
    assert not after(data, [gx.Compute("a", wgsl, threads=1 << 16)], "out", frames=2).any()


@pytest.mark.parametrize(
    ("buffer", "expected"),
    [
        (gx.Buffer("n", count=2), [1, 1]),
        (gx.Buffer("n", [5, 6], dtype="u4"), [6, 7]),
        (gx.Buffer("n", [5, 6], dtype="u4", keep=True), [8, 9]),
        (gx.Buffer("n", dtype="u4", count=2, clear=1), [1, 3]),
    ],
    ids=["zeros", "data", "kept", "head"],
)
def test_how_a_buffer_starts_each_frame(buffer, expected):
    count = gx.Compute("count", COUNT, bind={"n": buffer}, threads=2)
    assert after(two_boxes(), [count], "n", frames=3).tolist() == expected


@pytest.mark.parametrize("keep", [False, True])
def test_previous_is_the_last_frames(keep):
    wgsl = kernel(
        "<storage> old: array<u32>; <storage, read_write> pair: array<u32>",
        "pair[0] = old[1]; pair[1] = old[0] + old[1]; pair[2] = frame.has_previous;"
        "pair[3] = frame.index;",
    )
    pair = gx.Buffer("pair", np.uint32([0, 1, 9, 9]), keep=keep)
    step = gx.Compute("step", wgsl, bind={"old": gx.previous("pair"), "pair": pair}, groups=1)
    assert after(nothing(), [step], "pair").tolist() == [1, 1, 0, 0]
    assert after(nothing(), [step], "pair", frames=6).tolist() == [8, 13, 1, 5]


def test_a_pass_reads_its_own_previous_output_until_the_size_changes():
    wgsl = "fn shade(p: Pixel) -> vec4f { return read_previous_sum(p.uv) + 0.125; }"
    show = "fn shade(p: Pixel) -> vec4f { return read_sum(p.uv); }"
    passes = [
        gx.Pass("add", wgsl, reads=[gx.previous("sum")], writes="sum"),
        gx.Pass("show", show, reads=["sum"]),
    ]
    with gx.Renderer(two_boxes(), passes, size=SIZE) as renderer:
        for frames in (1, 2, 3):
            renderer.draw()
            assert (renderer.read("sum") == frames / 8).all()
        renderer.size = (8, 8)
        renderer.draw()
        assert (renderer.read("sum") == 1 / 8).all()


def test_a_dispatch_can_come_from_a_buffer():
    plan = kernel("<storage, read_write> counts: array<u32, 3>", "counts = array(3u, 1u, 1u);")
    counts = gx.Buffer("counts", count=3)
    passes = [
        gx.Compute("plan", plan, bind={"counts": counts}, groups=1),
        gx.Compute("count", COUNT, groups=counts),
    ]
    assert after(gx.Arrays(n=np.zeros(5, "u4")), passes, "n").tolist() == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("batching", [[], [gx.Batching()]], ids=["plain", "batched"])
def test_a_parameter_changes_without_a_rebuild(batching):
    wgsl = kernel("<uniform> step: u32; <storage, read_write> n: u32", "n += step;")

    def adding(step):
        bind = {"step": step, "n": gx.Buffer("n", count=1, keep=True)}
        return [gx.Compute("add", wgsl, bind=bind, groups=1), *batching]

    with gx.Renderer(two_boxes(), adding(1), size=SIZE) as renderer:
        renderer.draw()
        executor = renderer._executor
        renderer.techniques = adding(10)
        renderer.draw()
        renderer.techniques = adding(lambda time: int(100 * time))
        renderer.draw(1.0), renderer.draw(2.0)
        assert renderer.read("n").tolist() == [311]
        assert renderer._executor is executor


@pytest.mark.parametrize(
    ("shape", "options", "declared", "at"),
    [
        ((5, 7, 4), {}, "2d", "id.xy"),
        ((3, 5, 7, 4), {}, "2d_array", "id.xy, id.z"),
        ((3, 5, 7, 4), {"size": (7, 5, 3)}, "3d", "id"),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f2", "u4", "i4"])
def test_textures_go_in_and_come_out(shape, options, declared, at, dtype):
    data = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    source = gx.Texture("source", data, **options)
    target = gx.Texture("doubled", size=source.size, layers=source.layers)
    wgsl = kernel(
        f"source: texture_{declared}<{dtype[0]}32>;"
        f"doubled: texture_storage_{declared}<{source.format}, write>",
        f"let texel = textureLoad(source, {at}, 0); textureStore(doubled, {at}, texel + texel);",
    )
    double = gx.Compute("double", wgsl, bind={"source": source, "doubled": target})
    result = after(nothing(), [double], "doubled")
    assert result.dtype == dtype and np.array_equal(result, 2 * data)


@pytest.mark.parametrize("format", ["r8unorm", "rg16float", "rgb10a2unorm", "rg11b10ufloat"])
def test_narrow_and_packed_formats_read_as_what_was_stored(format):
    wgsl = kernel(
        f"out: texture_storage_2d<{format}, write>",
        "textureStore(out, id.xy, vec4f(1.0, 0.25, 0.5, 1.0));",
    )
    store = gx.Compute("store", wgsl, bind={"out": gx.Texture("out", size=(3, 2))})
    texel = np.atleast_1d(after(nothing(), [store], "out")[1, 2]) / (255 if "8" in format else 1)
    assert np.allclose(texel, [1, 0.25, 0.5, 1][: len(texel)], atol=1e-3)


@pytest.mark.parametrize(("data", "rest"), [(None, 0), (np.full((4, 4), 5, "u4"), 5)])
def test_a_texture_starts_each_frame_afresh(data, rest):
    texture = gx.Texture("marks", data, size=(4, 4))
    wgsl = kernel(
        "marks: texture_storage_2d<r32uint, write>",
        "textureStore(marks, vec2u(frame.index, 0u), vec4u(1u));",
    )
    mark = gx.Compute("mark", wgsl, bind={"marks": texture}, groups=1)
    assert after(nothing(), [mark], "marks", frames=3)[0].tolist() == [rest, rest, 1, rest]


def test_a_pyramid_is_built_one_mip_from_another():
    data = np.random.default_rng(2).random((8, 8), "f4")
    pyramid = gx.Texture("pyramid", data, mips="all")
    wgsl = kernel(
        "fine: texture_2d<f32>; coarse: texture_storage_2d<r32float, write>",
        "var most = 0.0; for (var i = 0u; i < 4u; i++) {"
        "most = max(most, textureLoad(fine, id.xy * 2u + vec2u(i & 1u, i >> 1u), 0).x); }"
        "textureStore(coarse, id.xy, vec4f(most));",
    )
    levels = [
        gx.Compute(
            f"mip {n}", wgsl, bind={"fine": pyramid.view(mip=n - 1), "coarse": pyramid.view(mip=n)}
        )
        for n in (1, 2)
    ]
    with gx.Renderer(nothing(), levels) as renderer:
        renderer.draw()
        assert np.array_equal(renderer.read("pyramid", mip=2), data.reshape(2, 4, 2, 4).max((1, 3)))
        assert renderer.read("pyramid", mip=3).item() == pytest.approx(data.mean())


def test_the_frames_resources_can_be_bound():
    scene = two_boxes(lights=[sun(intensity=2, shadow=True)])
    row, column = pixel_of(scene, (1, 0, 0.75), SIZE)
    wgsl = "struct Camera { view_projection: mat4x4f }\n" + kernel(
        "<uniform> camera: Camera; <storage> lights: array<Light>; roughness: texture_2d<f32>;"
        "shadow_maps: texture_depth_2d_array; <storage, read_write> out: array<f32>",
        f"let at = vec2u({column}u, {row}u); let uv = (vec2f(at) + 0.5) / frame.size;"
        "let clip = camera.view_projection * vec4f(read_position(uv), 1.0);"
        "out[0] = clip.z / clip.w - stored_depth(uv); out[1] = lights[0].color.g;"
        "out[2] = f32(arrayLength(&lights)); out[3] = textureLoad(roughness, at, 0).x;"
        "out[4] = read_metalness(uv); out[5] = f32(textureDimensions(shadow_maps).x);",
    )
    bind = {"camera": "view", "out": gx.Buffer("out", count=6)}
    out = after(scene, [gx.Compute("probe", wgsl, bind=bind, groups=1)], "out")
    assert out == pytest.approx([0, 2, 1, 0.25, 1, 256], abs=1e-3)


def test_a_kernel_can_read_and_write_the_picture():
    wgsl = kernel(
        "before: texture_2d<f32>; color: texture_storage_2d<rgba16float, write>",
        "textureStore(color, id.xy, textureLoad(before, id.xy, 0).bgra);",
    )
    scene, swap = two_boxes(), gx.Compute("swap", wgsl, bind={"before": "color"})
    plain, swapped = (gx.render(scene, arm, size=SIZE) for arm in ([], [swap]))
    assert np.array_equal(swapped, plain[..., [2, 1, 0, 3]])


def test_every_resource_can_be_read():
    scene = two_boxes(lights=[sun(shadow=True)], fog=0.1, bloom=1, motion_blur=1)
    with gx.Renderer(scene, [gx.ShadingRate("2x2")], size=SIZE) as renderer:
        renderer.draw()
        arrays = {name: renderer.read(name) for name in renderer.frame.resources}
        assert np.array_equal(arrays["image"], renderer.image())
    at = pixel_of(scene, (-1, 0, 0.75), SIZE)
    assert arrays["position"][at] == pytest.approx([-1, 0, 0.75], abs=0.1)
    assert arrays["normal"][at] == pytest.approx([0, 0, 1], abs=1e-3)
    assert arrays["roughness"][at] == pytest.approx(0.75, abs=1e-3)
    # The fog's memory is free by then, and would suit the motion blur's result.
    assert 0 < arrays["fog"][at][3] < 0.5 < arrays["color"][at][3]
    assert (arrays["shading_rate"] == 0b0101).all()
    assert arrays["view"]["size"].tolist() == [list(SIZE)]


def test_gpu_bytes_counts_what_an_arm_holds():
    def held(*techniques):
        with gx.Renderer(two_boxes(), techniques, size=SIZE) as renderer:
            return renderer.draw()["gpu_bytes"]

    count = gx.Compute("count", COUNT, bind={"n": gx.Buffer("n", count=1 << 20)}, threads=1)
    assert held(count) - held() == 4 << 20
    assert held() > SIZE[0] * SIZE[1] * (16 + 8 + 4 + 8 + 4)


HALVES = "enable f16;\nenable subgroups;\n" + kernel(
    "<storage, read_write> x: array<f16>", "x[id.x] = x[id.x] * 2.0h + f16(subgroupMin(3u));", "4"
)


def test_f16_and_subgroups_work():
    assert {"shader-f16", "subgroup"} <= device_limits().features
    data = gx.Arrays(x=np.arange(4, dtype="f2"))
    assert after(data, [gx.Compute("a", HALVES, groups=1)], "x").tolist() == [3, 5, 7, 9]
    wgsl = "enable f16;\nfn grain() -> f16 { return 1.0h; }\n"
    white = gx.Pass("white", wgsl + "fn shade(p: Pixel) -> vec4f { return vec4f(f32(grain())); }")
    assert (gx.render(two_boxes(), [white], size=SIZE) == 255).all()


def test_without_the_feature_the_error_says_so():
    code = f"""
import gpuexp as gx, numpy as np
try:
    gx.Renderer(gx.Arrays(x=np.zeros(4, "f2")), [gx.Compute("a", {HALVES!r}, groups=1)]).draw()
except gx.Error as error:
    print(error)"""
    assert "line 1: this adapter has no f16" in python("-c", code, GPUEXP_LIMITS="default")


def test_a_result_that_is_drawn_over_is_noted():
    wgsl = kernel(
        "color: texture_storage_2d<rgba16float, write>", "textureStore(color, id.xy, vec4f());"
    )
    early = Edit(lambda frame: frame.add(gx.Compute("early", wgsl), before="lighting"))
    assert "'early' is skipped" in gx.Renderer(two_boxes(), [early], size=SIZE).frame.notes[0]
