"""Draw lists and views, as a user writes with them."""

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.graph.kit import Edit
from tests.stage import staged, sun
from tests.techniques.culling.kit import GREEN, RED, SIZE, crowd, settled, without

ROW = [(x, 0, 0) for x in (-2, -1, 0, 1, 2)]
ODD = """@compute @workgroup_size(64) fn fill(@builtin(global_invocation_id) thread: vec3u) {
    let item = item_at(thread.x);
    if item.object % 2u == 1u { append(item, 9u); }
}"""
BLUE = """fn material(in: Fragment) -> Surface {
    var surface = standard_material(in);
    surface.emissive += vec3f(0.0, 0.0, 0.5);
    return surface;
}"""


def two_crowds(red=ROW[:3], green=ROW[3:], **options):
    crowds = crowd(red, material=RED, name="red"), crowd(green, material=GREEN)
    return staged(*crowds, **options)


def by_python(frame):
    (view,) = frame.views("gbuffer")
    return frame.with_draws(view, gx.DrawList("odd", view).filled([3, 1]))


def by_kernel(frame):
    odd = gx.DrawList("odd", frame.views("gbuffer")[0])
    fill = gx.Compute("gbuffer/fill", [odd.wgsl, ODD], bind=odd.bind, threads=odd.items)
    return frame.with_draws("gbuffer", [fill, odd])


@pytest.mark.parametrize(
    ("fill", "before", "after"),
    [
        (by_python, [], [gx.Batching()]),
        (by_python, [gx.Batching("slots")], []),
        (by_kernel, [gx.Batching()], [gx.VisibilityBuffer()]),
        (by_kernel, [], [gx.Culling()]),
    ],
)
def test_a_pass_draws_only_what_is_listed_and_keeps_its_overrides(fill, before, after):
    blue = Edit(lambda frame: frame.with_material(BLUE))
    row, picture, _ = settled(two_crowds(), [*before, Edit(fill), blue, *after])
    expected = gx.render(two_crowds(ROW[1:2], ROW[3:4]), [blue], size=SIZE)
    assert row["triangles"] == 2 * 12
    assert np.abs(picture.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("fill", [by_python, by_kernel])
def test_an_adapter_needs_no_first_instance(fill, monkeypatch):
    without("indirect-first-instance", monkeypatch)
    expected = gx.render(two_crowds(ROW[1:2], ROW[3:4]), size=SIZE)
    assert (settled(two_crowds(), [Edit(fill)])[1] == expected).all()


def test_python_chooses_levels():
    def halved(frame):
        (view,), (shape,) = frame.views("gbuffer"), frame.shapes
        shapes = [shape.with_levels([{"triangles": shape.triangles[:5], "error": 1}])]
        listed = gx.DrawList("some", view, shapes=shapes).filled([0, 1, 4], [0, 1, 7])
        return frame.with_draws(view, listed)

    assert settled(two_crowds(), [Edit(halved)])[0]["triangles"] == 12 + 5 + 5


def test_a_raster_and_a_kernel_take_any_views_camera():
    copy = """@group(0) @binding(0) var<uniform> other: View;
    @group(0) @binding(1) var<storage, read_write> both: array<mat4x4f, 2>;
    @compute @workgroup_size(1) fn main() {
        both = array(view.clip_from_world, other.clip_from_world);
    }"""

    def again(frame):
        light, eye = frame.views("shadows")[0], frame.views("gbuffer")[0]
        everything = gx.DrawList("all", eye).filled(range(eye.objects))
        depth = gx.Texture("again", format="depth32float", size=light.size)
        frame = frame.add(
            gx.Raster("again", meshes=everything, view=light, depth=depth, cull="none")
        )
        bind = {"other": light.camera, "both": gx.Buffer("both", dtype="f4", count=32)}
        return frame.add(gx.Compute("copy", copy, bind=bind, threads=1, view=light))

    scene = two_crowds(lights=[sun(shadow=True)], shadow_size=64)
    with gx.Renderer(scene, [Edit(again)], size=SIZE) as renderer:
        renderer.draw()
        maps, drawn, both = (renderer.read(x) for x in ("shadow_maps", "again", "both"))
    assert drawn.any() and np.array_equal(maps.ravel() > 0, drawn.ravel() > 0)
    assert both.any() and np.array_equal(both[:16], both[16:])


def test_a_later_technique_reads_the_list_that_culling_leaves():
    mark = """@group(0) @binding(0) var<storage> draws: array<ListedDraw>;
    @group(0) @binding(1) var<storage> arguments: array<u32>;
    @group(0) @binding(2) var<storage> listed: array<u32>;
    @group(0) @binding(3) var<storage, read_write> seen: array<u32>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) draw: vec3u) {
        for (var at = 0u; at < arguments[5u * draw.x + 1u]; at++) {
            seen[listed[draws[draw.x].first_listed + at]] = 1u;
        }
    }"""

    def marking(frame):
        (found,) = frame.views("gbuffer")[0].lists
        bind = {"draws": found.draws, "arguments": found.arguments, "listed": found.objects}
        bind["seen"] = gx.Buffer("seen", dtype="u4", count=5)
        return frame.add(gx.Compute("mark", mark, bind=bind, threads=found.draws.count))

    scene = two_crowds([(0, 0, 0), (99, 0, 0), (1, 0, 0)], [(0, 99, 0), (-1, 0, 0)])
    later = Edit(lambda frame: frame.defer("visibility", marking))
    with gx.Renderer(scene, [later, gx.Culling(occlusion=False)], size=SIZE) as renderer:
        renderer.draw()
        assert renderer.read("seen").tolist() == [1, 0, 1, 0, 1]


def listing(frame, name="gbuffer", **options):
    return gx.DrawList("list", frame.views(name)[0], **options)


def reds_only(frame):
    return frame.with_draws("gbuffer", frame.draws("gbuffer").query("path == 'red'"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda f: gx.DrawList("list", "gbuffer"), "one of frame.views"),
        (lambda f: listing(f).filled([5]), "from 0 to 4"),
        (lambda f: listing(f).filled([0, 1, 2], [0, 1]), "3 objects, but 2 levels"),
        (lambda f: listing(f, sort=True).filled([0]), "is sorted"),
        (lambda f: listing(f, shapes=["red"]), "of frame.shapes"),
        (lambda f: f.with_draws("gbuffer", []), "needs a gx.DrawList"),
        (lambda f: f.with_draws("gbuffer", [listing(f), 3]), "a step must be"),
        (lambda f: f.with_draws("gbuffer", listing(f, "shadows", merge=True)), "merge=False"),
        (lambda f: reds_only(f).with_draws("gbuffer", listing(f)), "does not draw"),
        (lambda f: reds_only(by_python(f)), "no rows to choose"),
        (
            lambda f: f.with_draws("gbuffer", listing(f, objects=gx.Buffer("few", count=2))),
            "at least 5",
        ),
    ],
)
def test_mistakes(edit, message):
    with pytest.raises(gx.Error, match=message):
        settled(two_crowds(lights=[sun(shadow=True)], shadow_size=16), [Edit(edit)])


def test_overrides_of_a_kernel_chain_and_keep_their_own_names():
    kernel = """@group(0) @binding(0) var<storage, read_write> result: f32;
    const START = 1.0;
    fn standard_value() -> f32 { return START; }
    @compute @workgroup_size(1) fn main() { result = value(); }"""
    step = """@group(0) @binding(0) var<uniform> factor: f32;
    fn value() -> f32 { return standard_value() * factor + START; }"""
    made = gx.Compute("value", kernel, threads=1)
    for factor in (2, 10):
        made = made.with_override("value", step, bind={"factor": factor})
    with gx.Renderer(gx.Arrays(result=np.zeros(1, "f4")), [made]) as renderer:
        renderer.draw()
        assert renderer.read("result") == [(1 * 2 + 1) * 10 + 1]
