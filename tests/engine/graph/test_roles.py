"""Roles: asking for them, and producing them."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.graph.kit import Edit, two_boxes

SIZE = (48, 36)
GREY = 0.2158605  # "#808080", as linear light

OWN_SQUARE = """
struct Corner { @builtin(position) clip: vec4f, @location(0) position: vec3f }
struct Texels { @location(0) packed: vec4u, @location(1) emissive: vec4f,
                @location(2) motion: vec2f }

@vertex fn corner(@builtin(vertex_index) index: u32) -> Corner {
    let position = vec3f(vec2f(vec2u(index & 1u, index >> 1u)) * 2.0 - 1.0, 1.0);
    return Corner(view.clip_from_world * vec4f(position, 1.0), position);
}
@fragment fn fill(in: Corner) -> Texels {
    let surface = pbr_surface(vec3f(GREY), vec3f(0.0, 0.0, 1.0), 0.5, 0.0);
    let motion = point_motion(in.clip.xy, in.position - vec3f(0.1, 0.0, 0.0));
    return Texels(pack_surface(surface), pack_emissive(surface), motion);
}""".replace("GREY", str(GREY))
SQUARE = gx.Raster(
    "square",
    OWN_SQUARE,
    vertices=4,
    topology="triangle-strip",
    targets=["gbuffer", "emissive", "motion"],
    depth="depth",
)
REPAINT = """
@compute @workgroup_size(8, 8) fn repaint(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x < 24u {
        let surface = pbr_surface(vec3f(0.0, 1.0, 0.0), NORMAL, 1.0, 0.0);
        write_surface(thread.xy, surface, vec2f());
    }
}"""
SKY = "fn background(uv: vec2f) -> vec4f { return vec4f(0.0, f32(uv.y < 0.5), 0.0, 1.0); }"


def frame_of(techniques, **options):
    return gx.Renderer(two_boxes(**options), techniques, size=SIZE).frame


def test_the_producers_follow_the_techniques():
    roles = "surface", "depth", "motion", "background", "opaque", "lit", "blended"

    def producers(*techniques):
        frame = frame_of(techniques, motion_blur=1)
        return [" ".join(frame.producers(role)) for role in roles]

    assert producers() == [*["gbuffer"] * 3, "lighting", "gbuffer", "lighting", ""]
    assert producers(gx.Forward()) == ["", *["opaque"] * 2, "background", *["opaque"] * 2, ""]
    assert producers(SQUARE)[:3] == ["gbuffer square"] * 3


def test_a_role_stands_for_its_passes():
    keep = gx.Pass("keep", "fn shade(pixel: Pixel) -> vec4f { return vec4f(); }", writes="kept")
    names = frame_of([SQUARE, Edit(lambda frame: frame.add(keep, after="surface"))]).pass_names
    assert names[:4] == ("gbuffer", "square", "keep", "lighting")
    frame = frame_of([])
    assert frame.draws("opaque").equals(frame.draws("gbuffer"))
    assert frame.output_of("lit").name == "color"


def test_a_replacement_takes_over_the_roles():
    flat = gx.Pass("flat", "fn shade(pixel: Pixel) -> vec4f { return vec4f(); }", reads=[])
    assert frame_of([Edit(lambda frame: frame.replace("lit", flat))]).producers("lit") == ("flat",)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda frame: frame.producers("sky"), "'background'"),
        (lambda frame: frame.draws("blended"), "no pass produces the role 'blended'"),
        (lambda frame: frame.add(SQUARE).remove("surface"), "name one: 'gbuffer', 'square'"),
        (lambda frame: frame.with_role("depth", "lighting"), "'opaque'"),
        (lambda frame: frame.with_baseline(None), "function of a frame"),
        (lambda frame: frame.with_baseline(lambda _: None), "must return a Frame"),
        (lambda frame: frame.with_multisampling(4, {}), "resolves must map"),
        (lambda frame: frame.with_multisampling(4, {"color": SQUARE}), "'lighting' writes first"),
    ],
)
def test_mistakes_are_named(edit, message):
    with pytest.raises(gx.Error, match=message):
        frame_of([Edit(edit)])


def test_own_geometry_is_lit_and_shadowed_as_a_mesh_is():
    def scene(*more):
        blocker = stage.box(gfx.MeshStandardMaterial(), (0.6, 1.2, 2), scale=0.6)
        return stage.staged(blocker, *more, lights=[gfx.AmbientLight(), stage.sun(shadow=True)])

    material = gfx.MeshStandardMaterial(color="#808080", roughness=0.5)
    square = stage.sheet(material, (0, 0, 1), scale=2)
    square.cast_shadow = False
    as_mesh, own = gx.render(scene(square), size=SIZE), gx.render(scene(), [SQUARE], size=SIZE)
    assert np.abs(as_mesh.astype(int) - own).max() <= 1
    assert np.ptp(own[16:28, 16:32, 0]) > 40  # It is partly in shadow.


def test_own_geometry_has_its_motion():
    scene = stage.staged(eye=(0, 0, 5), motion_blur=1)
    with gx.Renderer(scene, [SQUARE], size=SIZE) as renderer:
        renderer.draw()
        motion = renderer.read("motion")[18, 24]
    (x, _, _, w) = scene.camera.camera_matrix @ (0.1, 0, 1, 1)
    assert np.allclose(motion, (x / w * SIZE[0] / 2, 0), atol=0.01) and motion[0] > 0.5


def test_a_kernel_writes_surfaces_that_are_lit():
    scene = stage.staged(stage.sheet(gfx.MeshStandardMaterial(color="#f00"), scale=20))
    kernel = gx.Compute("repaint", REPAINT.replace("NORMAL", "vec3f(0, 0, 1)"), threads=SIZE)
    picture, plain = gx.render(scene, [kernel], size=SIZE), gx.render(scene, size=SIZE)
    assert np.array_equal(picture[:, 24:], plain[:, 24:])
    assert np.abs(picture[:, :24, 1].astype(int) - plain[:, :24, 0]).max() <= 3
    with pytest.raises(gx.Error, match="Forward leaves the frame without a G-buffer"):
        gx.render(scene, [kernel, gx.Forward()], size=SIZE)


def test_a_kernel_cannot_read_the_surfaces_that_it_writes():
    kernel = gx.Compute("repaint", REPAINT.replace("NORMAL", "read_normal(vec2f())"), threads=SIZE)
    with pytest.raises(gx.Error, match="reads the G-buffer that it writes"):
        frame_of([kernel])


@pytest.mark.parametrize("shading", [[], [gx.Msaa()]], ids=["deferred", "forward"])
def test_a_background_of_ones_own(shading):
    sky = Edit(lambda frame: frame.with_override("background", SKY))
    picture = gx.render(stage.staged(), [sky, *shading], size=(2, 2))
    assert picture[:, 0].tolist() == [[0, 255, 0, 255], [0, 0, 0, 255]]
