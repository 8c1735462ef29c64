"""`Frame.scene_tables`, read by users' shaders and checked against NumPy and the baseline."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.points_lines.kit import points
from tests.techniques.visibility.rig import SIZE, Edit, Phong, drawn, ground, share_apart, zoo

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")

CORNERS = """@group(0) @binding(0) var<storage, read_write> found: array<array<mat3x3f, 2>>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    found[id.x] = array(triangle_positions(0u, id.x), previous_triangle_positions(0u, id.x));
}"""


def adding(make, **options):
    return Edit(lambda frame: frame.add(make(frame.scene_tables(**options))))


def test_positions_follow_the_pose_and_live_vertices():
    box = stage.box(Phong())
    scene, rest = stage.staged(box), box.geometry.positions.data.copy()

    def animate(time):
        box.local.x = 60 * time
        box.geometry.positions.set_data(rest * np.float32(1 + time // 1))

    scene.animate = animate
    bind = {"found": gx.Buffer("found", np.zeros((12, 2, 3, 4), "f4"))}
    kernel = adding(lambda x: gx.Compute("corners", CORNERS, tables=x, bind=bind, threads=12))
    with gx.Renderer(scene, [kernel], size=(8, 8)) as renderer:
        for time in (0.5, 1.5, 2.5):
            renderer.draw(time)
            now, before = np.moveaxis(renderer.read("found")[..., :3], 1, 0)
            corners = rest[box.geometry.indices.data] * (1 + time // 1)
            np.testing.assert_allclose(now, corners + np.array([60 * time, 0, 0]), atol=1e-4)
            np.testing.assert_allclose(before, now - (1, 0, 0), atol=1e-3)


def test_python_sees_each_mesh_s_triangles():
    ball = stage.ball(Phong(side="both"), name="ball")
    glass = stage.box(Phong(opacity=0.5, alpha_mode="blend", side="front"), name="glass")
    frame = drawn(stage.staged(ball, glass), [])["frame"]
    tables = frame.scene_tables()
    rows = {each.path.split("/")[-1]: each for each in tables.meshes.itertuples()}
    assert [(rows[x].cull, rows[x].opaque) for x in ("ball", "glass")] == [
        ("none", True),
        ("back", False),
    ]
    for mesh in (ball, glass):
        row = rows[mesh.name]
        bin = tables.bins[row.bin]
        triangles = bin.triangles[row.first_triangle :][: row.triangles] + row.first_vertex
        expected = mesh.geometry.positions.data[mesh.geometry.indices.data.reshape(-1, 3)]
        assert np.array_equal(bin.positions[triangles], expected)
    assert frame.scene_tables("opaque").meshes["mesh"].tolist() == [rows["ball"].mesh]
    assert frame.scene_tables(frame.draws("forward")).meshes["mesh"].tolist() == [
        rows["glass"].mesh
    ]


PULLED = """@group(0) @binding(0) var<storage> counts: array<u32>;
struct Corner { @builtin(position) clip: vec4f, @location(0) @interpolate(flat) id: vec2u }
@vertex
fn corner(@builtin(vertex_index) index: u32, @builtin(instance_index) object: u32) -> Corner {
    if object_bin(object) != current_bin || index / 3u >= counts[object] { return Corner(); }
    let position = vertex_position(object, triangle_vertices(object, index / 3u)[index % 3u]);
    return Corner(view.clip_from_relative * vec4f(position, 1.0), vec2u(object, index / 3u));
}
@fragment fn albedo(in: Corner, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let triangle = load_triangle(TriangleId(in.id.x, in.id.y, front));
    let weights = barycentrics_at(triangle.clip, in.clip.xy, view.size);
    if object_culls(in.id.x, front) || is_cut_away(load_cutout(in.id.x, in.id.y), weights) {
        discard;
    }
    return vec4f(triangle_surface(triangle, weights, vec2u(in.clip.xy)).surface.albedo, 1.0);
}"""
GREEN = """fn material(in: Fragment) -> Surface {
    var surface = standard_material(in);
    surface.albedo *= vec3f(0.0, 1.0, 0.0);
    return surface;
}"""
GREEN_GROUND = Edit(lambda frame: frame.with_material(GREEN, materials="ground"))


def pulling(tables):
    meshes = tables.meshes.set_index("first_object")
    counts = np.zeros((meshes.index + meshes["objects"]).max(), "u4")
    for first, row in meshes.iterrows():
        counts[first : first + row["objects"]] = row["triangles"]
    return gx.Raster(
        "pulled",
        PULLED,
        tables=tables,
        vertices=3 * int(counts.max()),
        instances=len(counts),
        targets=gx.Texture("mine"),
        depth=gx.Texture("my_depth"),
        bind={"counts": counts},
    )


def test_a_raster_pulls_every_bin_s_vertices_and_materials():
    techniques = [GREEN_GROUND, adding(pulling, meshes="opaque")]
    found = drawn(zoo(), techniques, ["mine", "albedo"])
    assert (found["albedo"][..., 1] > 0.1).mean() > 0.3
    assert share_apart(found["mine"][..., :3], found["albedo"][..., :3], 0.03) <= 0.005


def test_a_material_function_that_comes_later_and_divides_a_bin_is_an_error():
    scene = stage.staged(ground(), stage.box(gfx.MeshStandardMaterial()))
    with pytest.raises(gx.Error, match="in a deferred phase"):
        drawn(scene, [adding(pulling), GREEN_GROUND])


POINTS = """@group(0) @binding(0) var<storage, read_write> found: array<array<vec4f, 2>>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < point_count(0u) {
        let point = load_point(0u, 0u, id.x);
        found[id.x] = array(vec4f(point.position, point.size), vec4f(point.color, 1.0));
    }
}"""


def test_opaque_points():
    places = np.float32([(0, 0, 0), (1, 0.5, 0), (-1, 0, 1)])
    cloud = points(places, gfx.PointsMaterial(color="#ff8000", size=5, alpha_mode="solid"))
    cloud.local.y = 0.25
    faint = points(places, gfx.PointsMaterial(opacity=0.5, alpha_mode="blend"))
    bind = {"found": gx.Buffer("found", np.zeros((4, 2, 4), "f4"))}
    kernel = adding(lambda x: gx.Compute("read", POINTS, tables=x.points, bind=bind, threads=4))
    read = drawn(stage.staged(cloud, faint), [kernel], ["found"])
    (bin,), found = read["frame"].scene_tables().points, read["found"]
    assert bin.discs and np.array_equal(bin.positions[:3], places)
    np.testing.assert_allclose(found[:3, 0], np.c_[places + np.array([0, 0.25, 0]), [5] * 3])
    np.testing.assert_allclose(found[:3, 1], [(1, 0.2159, 0, 1)] * 3, atol=1e-3)
    assert not found[3].any()


def kernel(body, tables):
    wgsl = f"""@group(0) @binding(0) var<storage, read_write> out: f32;
    @compute @workgroup_size(1) fn main() {{ out = {body}; }}"""
    return gx.Compute("mine", wgsl, tables=tables, bind={"out": gx.Buffer("o", count=1)}, threads=1)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda x: kernel("1.0", "all"), {}, "tables must be frame.scene_tables"),
        (lambda x: kernel("1.0", x.points), {}, "has no bins"),
        (lambda x: kernel("1.0", x), {"meshes": "gbuffer"}, "'all', 'opaque', or rows"),
        (lambda x: x.visibility, {}, "once the geometry is final"),
        (
            lambda x: kernel("load_triangle(TriangleId()).clip[0].x", x),
            {"materials": False},
            "needs tables with materials=True",
        ),
        (lambda x: gx.Raster("r", meshes="gbuffer", depth="depth", tables=x), {}, "of your own"),
    ],
)
def test_mistakes(make, options, message):
    with pytest.raises(gx.Error, match=message):
        drawn(stage.staged(stage.box(Phong())), [adding(make, **options)])


def test_cards_have_no_tables():
    with pytest.raises(gx.Error, match="no meshes"):
        gx.render(gx.scenes.cards(2), [adding(pulling)], size=SIZE)
