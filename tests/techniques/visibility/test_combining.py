"""It works beside other techniques, whichever comes first."""

import numpy as np
import pytest

import gpuexp as gx
from tests.support import assert_same_image, share_differing
from tests.techniques.visibility.rig import SIZE, Edit, drawn, like_the_baseline, share_apart, zoo

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")


@pytest.fixture(params=["before", "after"])
def beside(request):
    return lambda *others, **options: like_the_baseline(zoo(), **{request.param: others}, **options)


@pytest.mark.parametrize("beside", ["before", "after"], indirect=True)
@pytest.mark.parametrize("mode", ["material", "slots", "arrays"])
def test_batching(mode, beside):
    plain, deferred = beside(gx.Batching(mode), gx.Bundles(), gx.UniformDedup())
    columns = ["pass_name", "meshes", "materials", "reason"]
    assert plain["frame"].batches[columns].equals(deferred["frame"].batches[columns])


def test_a_morphed_mesh_keeps_its_shadow_after_a_batched_cut_out():
    batched = drawn(zoo(), [gx.Batching()])
    assert_same_image(batched["image"], drawn(zoo(), [])["image"])


def test_batches_that_gather_their_indices(beside):
    def reverse(frame):
        return frame.with_draws("gbuffer", frame.draws("gbuffer").iloc[:0:-1])

    beside(gx.Batching(), Edit(reverse))


def test_culling_and_levels_of_detail(beside):
    plain, _ = beside(gx.Batching(), gx.Culling(), gx.Lod(4))
    assert share_differing(plain["image"], drawn(zoo(), [])["image"]) > 0.05


def test_a_depth_prepass(beside):
    def prepass(frame):
        frame = frame.add(gx.Raster("prepass", meshes="gbuffer", depth="depth"), before="gbuffer")
        return frame.with_depth("gbuffer", test="equal", write=False)

    _, deferred = beside(Edit(prepass))
    assert np.array_equal(deferred["image"], drawn(zoo(), [gx.VisibilityBuffer()])["image"])


STRIPES = """
@group(0) @binding(0) var<uniform> tint: vec3f;
@group(0) @binding(1) var pattern: texture_2d<f32>;
@group(0) @binding(2) var wrapped: sampler;
fn material(in: Fragment) -> Surface {
    var surface = standard_material(in);
    let texel = textureSampleGrad(pattern, wrapped, in.uv, in.uv_dx, in.uv_dy).r;
    let place = vec3f(in.xy / view.size, in.depth * 20.0);
    surface.albedo *= tint * texel * (0.6 + 0.4 * sin(in.position.x * 3.0));
    surface.emissive = 0.1 * (place + abs(in.normal) + f32(in.object % 3u) + f32(in.front));
    return surface;
}"""
DARKER = """fn material(in: Fragment) -> Surface {
    var surface = standard_material(in);
    surface.emissive *= 0.5;
    return surface;
}"""
WARM = """fn light(surface: Surface, position: vec3f) -> vec3f {
    return standard_light(surface, position) * vec3f(1.0, 0.5, 0.2);
}"""


def test_material_and_light_functions(beside):
    def hooks(frame):
        pattern = gx.Texture("pattern", np.uint8([[80, 255], [255, 160]]), mips="all")
        bind = {"tint": (1, 0.8, 0.6), "pattern": pattern, "wrapped": "linear repeat"}
        frame = frame.with_material(STRIPES, bind=bind).with_material(DARKER, materials="ground")
        return frame.with_light(WARM, materials="ground")

    plain, _ = beside(Edit(hooks))
    assert share_differing(plain["image"], drawn(zoo(), [])["image"]) > 0.5


def test_a_material_function_runs_once_for_each_covered_pixel():
    counting = """@group(0) @binding(0) var<storage, read_write> calls: atomic<u32>;
    fn material(in: Fragment) -> Surface { atomicAdd(&calls, 1u); return standard_material(in); }"""
    bind = {"calls": gx.Buffer("calls", count=1)}
    count = Edit(
        lambda frame: frame.with_material(counting, materials="ground", bind=bind).with_tags(
            {"ground": 1}
        )
    )
    found = drawn(zoo(), [count, gx.VisibilityBuffer()], ["calls", "tag"])
    assert found["calls"].item() == found["tag"].sum() > 1000


def test_a_material_function_that_needs_a_fragment_shader_gets_a_note():
    wgsl = """fn edge(uv: vec2f) -> f32 { return fwidth(uv.x); }
    fn material(in: Fragment) -> Surface {
        var surface = standard_material(in);
        surface.emissive = vec3f(edge(in.uv));
        return surface;
    }"""
    hook = Edit(lambda frame: frame.with_material(wgsl, materials="ground"))
    found = drawn(zoo(), [gx.VisibilityBuffer(), hook])
    (note,) = found["frame"].notes
    assert note.startswith("VisibilityBuffer does not apply: the material function uses fwidth")
    assert np.array_equal(found["image"], drawn(zoo(), [hook])["image"])


def test_a_pass_that_binds_decoded_textures(beside):
    wgsl = """@group(0) @binding(0) var normal: texture_2d<f32>;
    @group(0) @binding(1) var copy: texture_storage_2d<rgba16float, write>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
        textureStore(copy, id.xy, textureLoad(normal, id.xy, 0));
    }"""
    kernel = gx.Compute("mine", wgsl, bind={"copy": gx.Texture("copy")})
    plain, deferred = beside(Edit(lambda frame: frame.add(kernel, after="gbuffer")), reads=["copy"])
    assert np.abs(plain["copy"][..., :3]).max() > 0.9
    assert share_apart(plain["copy"], deferred["copy"], 0.03) <= 0.005


@pytest.mark.parametrize(
    "other",
    [
        gx.ShadingRate("2x2", passes="lighting", objects={"spinner": "1x1"}),
        gx.TemporalAA(0.75),
        gx.Supersample(2),
    ],
    ids=lambda each: type(each).__name__,
)
def test_other_sampling(other, beside):
    beside(other)


def test_its_passes_are_timed_under_gbuffer():
    with gx.Renderer(zoo(), [gx.VisibilityBuffer()], size=SIZE) as renderer:
        counters = renderer.draw()
        names = [each["pass_name"] for each in renderer.passes]
        renderer.techniques = []
        plain = renderer.draw()
    assert names[1:5] == ["gbuffer", "gbuffer/classify", "gbuffer/materials", "lighting"]
    assert (counters["draws"], counters["triangles"]) == (plain["draws"], plain["triangles"])


def test_two_of_them_conflict():
    with pytest.raises(gx.Error, match="both change where materials are evaluated"):
        drawn(zoo(), [gx.VisibilityBuffer(), gx.VisibilityBuffer()])
