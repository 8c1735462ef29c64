"""gx.Raster, with the scene's meshes and with vertices of its own."""

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.graph.kit import SIZE, Edit, after, every_kind_of_mesh, kernel, nothing, two_boxes
from tests.stage import drawn

BATCHINGS = {
    "plain": lambda mine: [mine],
    "arrays first": lambda mine: [gx.Batching(), mine],
    "arrays last": lambda mine: [mine, gx.Batching()],
    "slots and bundles": lambda mine: [gx.Batching("slots"), gx.Bundles(), mine],
}
batchings = pytest.mark.parametrize("arm", BATCHINGS.values(), ids=BATCHINGS)


@pytest.fixture(scope="module")
def scene():
    return every_kind_of_mesh()


@batchings
def test_a_depth_pass_matches_the_gbuffers_depth_exactly(scene, arm):
    def prepass(frame):
        frame = frame.add(gx.Raster("prepass", meshes="gbuffer", depth="depth"), before="gbuffer")
        return frame.with_depth("gbuffer", test="equal", write=False)

    techniques = arm(Edit(prepass))
    image, draws, _ = drawn(scene, techniques, SIZE)
    plain = [each for each in techniques if not isinstance(each, Edit)]
    assert np.array_equal(image, drawn(scene, plain, SIZE)[0])
    assert draws["prepass"] == 7 if len(techniques) == 1 else draws["prepass"] < 7


def test_a_depth_test_is_really_changed(scene):
    never = Edit(lambda frame: frame.with_depth("gbuffer", test="never"))
    assert not gx.render(scene, [gx.Batching(), never], size=SIZE).any()


@batchings
def test_a_fragment_function_sees_posed_and_cut_out_meshes(scene, arm):
    wgsl = """
    struct Out { @location(0) place: vec4f, @location(1) paint: vec4f }
    fn fragment(in: Fragment) -> Out {
        return Out(vec4f(in.position, 1.0), vec4f(standard_material(in).albedo, 1.0));
    }"""
    targets = [gx.Texture("place", format="rgba32float"), gx.Texture("paint")]
    mine = gx.Raster("mine", wgsl, meshes="gbuffer", targets=targets, depth=gx.Texture("own_depth"))
    place, paint, position, albedo, depth = after(
        scene, arm(mine), "place", "paint", "position", "albedo", "depth"
    )
    covered = depth > 0
    assert np.array_equal(place[..., 3] == 1, covered)
    assert np.allclose(place[covered, :3], position[covered], atol=0.02)
    assert np.allclose(paint[covered, :3], albedo[covered], atol=0.01)


def test_chosen_meshes_can_be_projected_and_blended():
    wgsl = """
    fn project(position: vec3f, normal: vec3f) -> vec4f {
        return vec4f(position.x / 4.0, position.z / 3.0, 0.5, 1.0);
    }
    fn fragment(in: Fragment) -> vec4f { return vec4f(1.0); }"""

    def from_above(frame):
        left, layers = frame.draws("gbuffer").query("path == 'left'"), gx.Texture("layers")
        return frame.add(
            gx.Raster("map", wgsl, meshes=left, targets=layers, blend="add", cull="none")
        )

    expected = np.zeros(SIZE[::-1])
    expected[18:30, 18:30] = 2  # its top and its bottom
    assert np.array_equal(
        after(two_boxes(), [Edit(from_above)], "layers", frames=2)[..., 0], expected
    )


QUADS = """
struct Vertex { @location(3) corner: vec2f, @location(0) left: f32, @location(1) tint: vec4f }
struct Varyings { @builtin(position) clip: vec4f, @location(0) tint: vec4f }
@vertex fn vs(in: Vertex) -> Varyings {
    return Varyings(vec4f(in.left + in.corner.x * 0.5, in.corner.y * 2.0 - 1.0, 0.5, 1.0), in.tint);
}
@fragment fn fs(in: Varyings) -> @location(0) vec4f { return in.tint; }"""
CORNERS = gx.Buffer("corner", np.float32([[0, 0], [1, 0], [0, 1], [1, 1]]))
EACH = np.array(
    [(-1, (255, 0, 0, 255)), (0, (0, 0, 255, 255))], [("left", "f4"), ("tint", "u1", 4)]
)
STRIP = gx.Texture("strip", size=(4, 1), format="rgba8unorm")


@pytest.mark.parametrize(
    "options",
    [
        {"topology": "triangle-strip"},
        {"indices": gx.Buffer("order", np.uint32([0, 1, 2, 2, 1, 3]))},
        {"topology": "triangle-strip", "indirect": gx.Buffer("draws", np.uint32([4, 2, 0, 0]))},
    ],
    ids=["strip", "indexed", "indirect"],
)
def test_own_vertices_are_drawn_and_counted(options):
    quads = gx.Raster(
        "quads",
        QUADS,
        vertices=CORNERS,
        instances=gx.Buffer("each", EACH),
        targets=STRIP,
        **options,
    )
    with gx.Renderer(nothing(), [quads]) as renderer:
        row = renderer.draw()
        assert (row["draws"], row["triangles"], row["render_passes"]) == (1, 4, 1)
        assert renderer.read("strip")[0, :, :3].tolist() == [
            [255, 0, 0],
            [0] * 3,
            [0, 0, 255],
            [0] * 3,
        ]


COVER = """
@vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i >> 1u) * 4.0 - 1.0, 1e-4, 1.0);
}
@fragment fn fs() -> @location(0) vec4f { return vec4f(0.0, 1.0, 0.0, 1.0); }"""


def test_own_vertices_meet_the_scenes_depth_with_counts_from_a_kernel():
    plan = kernel("<storage, read_write> draws: vec4u", "draws = vec4u(3u, 1u, 0u, 0u);")
    draws = gx.Buffer("draws", dtype="u4", count=4)
    arm = [
        gx.Compute("plan", plan, bind={"draws": draws}, groups=1),
        gx.Raster("wall", COVER, indirect=draws, depth="depth", depth_write=False),
    ]
    plain = gx.render(two_boxes(), size=SIZE)
    expected = np.where(plain[..., 3:] > 0, plain, [0, 255, 0, 255])
    assert np.array_equal(gx.render(two_boxes(), arm, size=SIZE), expected)


def test_a_layer_of_a_kept_texture_accumulates():
    stack = gx.Texture("stack", size=(2, 2), layers=2, keep=True)
    cover = gx.Raster("cover", COVER, vertices=3, targets=stack.view(layer=1), blend=("one", "one"))
    assert after(two_boxes(), [cover], "stack", frames=3)[:, 0, 0, 1].tolist() == [0, 3]


@pytest.mark.parametrize(
    ("blend", "value", "expected"),
    [
        ("add", "2.", [7, 7, 7, 7]),
        ("subtract", "2.", [-5, -5, -5, -5]),
        ("over", ".25, 0., 0., .5", [0.5625, 0.125, 0.125, 1]),
        ("multiply", "2., .5, 0., 1.", [8, 0.125, 0, 1]),
        ("min", ".5, 2., .5, .25", [0.5, 1, 0.5, 0.25]),
        ("max", ".5, 2., .5, 4.", [1, 2, 1, 4]),
    ],
)
def test_a_named_blend_treats_a_textures_alpha_as_its_colours(blend, value, expected):
    ones = gx.Texture("ones", np.ones((2, 2, 4), "f2"))
    wgsl = COVER.replace("0.0, 1.0, 0.0, 1.0", value)
    thrice = gx.Raster("thrice", wgsl, vertices=3, instances=3, targets=ones, blend=blend)
    assert after(nothing(), [thrice], "ones")[0, 0].tolist() == expected


def test_the_pictures_alpha_stays_a_coverage_when_light_is_added():
    wgsl = COVER.replace("0.0, 1.0, 0.0, 1.0", ".5")
    color = after(two_boxes(), [gx.Raster("haze", wgsl, vertices=3, blend="add")], "color")
    assert set(np.unique(color[..., 3])) == {0.5, 1}


@pytest.mark.parametrize(("blend", "factor"), [(None, 0.5), ("add", 1.5)])
def test_a_pass_that_reads_its_target_leaves_what_it_does_not_cover(blend, factor):
    wgsl = """fn fragment(in: Fragment) -> vec4f {
        return read_color(uv_of(view.clip_from_world * vec4f(in.position, 1.0))) * 0.5;
    }"""

    def glass(frame):
        left = frame.draws("gbuffer").query("path == 'left'")
        return frame.add(gx.Raster("glass", wgsl, meshes=left, blend=blend, cull="back"))

    plain, changed = (after(two_boxes(), arm, "color")[..., :3] for arm in ([], [Edit(glass)]))
    assert plain[:, 32:].any() and np.array_equal(changed[:, 32:], plain[:, 32:])
    assert np.allclose(changed[:, :32], plain[:, :32] * factor, atol=0.02)


def test_a_pass_can_read_a_target_that_it_is_the_first_to_write():
    wgsl = COVER.replace("vec4f(0.0, 1.0, 0.0, 1.0)", "textureLoad(own, vec2u(), 0) + 2.0")
    wgsl += "@group(0) @binding(0) var own: texture_2d<f32>;"
    cover = gx.Raster("cover", wgsl, vertices=3, targets=gx.Texture("own", size=(2, 2)))
    assert (after(nothing(), [cover], "own", frames=2) == 2).all()
