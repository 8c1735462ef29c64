"""The planted cases on which the method was developed. They are not judged."""

import numpy as np
import pygfx as gfx
from pygfx.renderers.wgpu import EffectPass, register_wgpu_render_function
from pygfx.renderers.wgpu.shaders.meshshader import MeshShader
from rendercanvas.offscreen import RenderCanvas

import gpuexp as gx
from tests import stage

from .parts import (
    Case,
    Plain,
    among,
    bystanders,
    count,
    grid,
    lamps,
    named,
    placed,
    program,
    scattered,
    sheets,
)

BASIC, PHONG, STANDARD = gfx.MeshBasicMaterial, gfx.MeshPhongMaterial, gfx.MeshStandardMaterial


def crates(number, side, seed):
    """Many small meshes, made faster than `bystanders` makes them."""
    shape = gfx.box_geometry(side, side, side)
    woods = [STANDARD(color=each) for each in ("#a74", "#863", "#c96", "#975")]
    made = [gfx.Mesh(shape, woods[at % 4]) for at in range(number)]
    for crate, place in zip(made, scattered(number, seed), strict=True):
        crate.local.position, crate.cast_shadow = place, True
    return made


def backdrop(material, z=-3):
    """It fills the view."""
    return stage.sheet(material, (0, -1, z), scale=(24, 14, 1))


def scene_with_a_scan(size, load):
    scan = stage.mesh(grid(count(3e6, load)), gfx.MeshStandardMaterial(), scale=0.5)
    copies = stage.instances(gfx.MeshStandardMaterial(), [(at / 9, 0, 0) for at in range(4)])
    copies.geometry, copies.local.scale = scan.geometry, 0.5
    objects = among([named(copies)], bystanders(count(600, load), 1), 1)
    return Case(stage.staged(*objects), "geometry", "object")


def scene_with_curtains(size, load):
    material = gfx.MeshBasicMaterial(color="#48f", opacity=0.05)
    curtains = named(stage.mesh(sheets(30), material, (0, 0, 2)))
    return Case(stage.staged(*among([curtains], bystanders(100, 2), 2)), "fill", "object")


def scene_with_lamps(size, load):
    wall = stage.sheet(gfx.MeshStandardMaterial(), (0, 0, -3), scale=20)
    return Case(stage.staged(wall, *bystanders(50, 3), lights=lamps(1500, 3)), "shading")


def scene_with_a_lantern(size, load):
    """The ornaments surround the lantern, and are in all six of its shadow maps."""
    shape = gfx.sphere_geometry(0.9, count(1000, load**0.5), count(500, load**0.5))
    ornaments = [stage.mesh(shape, gfx.MeshStandardMaterial(), (0, 0, -1)) for _ in range(3)]
    lantern = named(gfx.PointLight("#fc8", 9, cast_shadow=True))
    lantern.local.position = 0, 0, -1
    lights = among([lantern], [stage.sun(), *lamps(5, 12)], 12)
    return Case(stage.staged(*ornaments, *bystanders(40, 12), lights=lights), "geometry", "light")


def scene_with_a_huge_shadow_map(size, load):
    lights = [named(stage.sun((0.3, 6, 0.2), shadow=True)), *lamps(3, 15)]
    scene = stage.staged(stage.floor(), *bystanders(60, 15), lights=lights)
    scene.shadow_size = max(round(8192 * size[0] / 1920), 16)
    return Case(scene, "fill", "light")


def pygfx_with_a_scan(size, load):
    scan = named(stage.mesh(grid(count(4e6, load)), gfx.MeshPhongMaterial(), scale=0.4))
    others = bystanders(40, 5, gfx.MeshPhongMaterial)
    return Case(program(among([scan], others, 5), size), "geometry", "object")


def pygfx_with_glass(size, load):
    material = gfx.MeshBasicMaterial(color="#8f8", opacity=0.05)
    glass = named(stage.mesh(sheets(30), material, (0, 0, 2)))
    others = bystanders(40, 6, gfx.MeshPhongMaterial)
    return Case(program(among([glass], others, 6), size), "fill", "object")


def pygfx_with_a_trace(size, load):
    positions = gfx.Buffer(np.zeros((count(4e6, load), 3), np.float32))
    positions.draw_range = 0, 2
    trace = named(gfx.Line(gfx.Geometry(positions=positions), gfx.LineThinMaterial()))
    others = bystanders(40, 7, gfx.MeshPhongMaterial)
    canvas = program(among([trace], others, 7), size, each_frame=positions.update_full)
    return Case(canvas, "uploads", "object")


def pygfx_with_props(size, load):
    others = bystanders(count(400, load), 8, gfx.MeshPhongMaterial)
    return Case(program(others, size, is_plain=False), "cpu")


def wgpu_with_a_backdrop(size, load):
    plain = Plain(size)
    plain.draws.insert(0, (plain.pipeline("planted", side=4.0, rounds=600), 3, 0))
    return Case(plain, "shading", "material")


def wgpu_with_sprites(size, load):
    plain = Plain(size)
    sprite = plain.pipeline("planted", side=0.01)
    plain.draws += [(sprite, 3, at) for at in range(count(2500, load))]
    return Case(plain, "cpu", "material")


def scene_with_billboards(size, load):
    """Python turns each sign to the viewer, one at a time."""
    shape, paint = gfx.plane_geometry(0.15, 0.1), BASIC(color="#fd4")
    signs = [stage.mesh(shape, paint, place) for place in scattered(count(110, load), 31)]

    def animate(time):
        for sign in signs:
            sign.look_at((np.sin(time), 1.5, 5))

    return Case(stage.staged(*among(signs, bystanders(30, 31), 31), animate=animate), "cpu")


def scene_with_needless_cascades(size, load):
    """The yard fits in the nearest cascade, so the sun draws each crate six more times."""
    lights = among([named(stage.sun(shadow=True))], lamps(4, 32), 32)
    shadows = {"cascades": 6, "shadow_distance": 5000, "shadow_size": 128}
    scene = stage.staged(*crates(count(1000, load), 0.03, 32), lights=lights, **shadows)
    return Case(scene, "cpu", "light")


def scene_with_chain_mail(size, load):
    """One object among 10,000. To outweigh their draws, it takes over 100 ms."""
    ring = gfx.torus_knot_geometry(1, 0.2, 250, 20, p=1, q=1)
    places = scattered(count(12_000, load), 34, (-0.4, 0, 1.5), (0.4, 0.9, 1.52))
    mail = gx.Instances(ring, STANDARD(color="#ccd"), placed(places, 0.003), name="planted")
    objects = among([mail], crates(count(9999, load), 0.015, 34), 34)
    return Case(stage.staged(*objects), "geometry", "object")


def scene_with_a_reflected_trophy(size, load):
    """A model made for printing is drawn for the camera, and for each face of a probe within it."""
    shape = gfx.torus_knot_geometry(0.2, 0.05, count(4000, load**0.5), count(280, load**0.5))
    trophy = named(stage.mesh(shape, STANDARD(color="#db4"), (0.8, 0.3, 0)))
    scene = stage.staged(*among([trophy], bystanders(16, 35), 35), probe=(0.8, 0.3, 0))
    return Case(scene, "geometry", "object")


def scene_with_nested_skies(size, load):
    """Opaque domes, the largest first, so that each one writes the whole G-buffer."""
    radii = np.linspace(60, 20, 20)
    blue, matrices = BASIC(color="#58c", side="both"), placed(np.zeros((len(radii), 3)), radii)
    skies = gx.Instances(gfx.sphere_geometry(1, 12, 8), blue, matrices, name="planted")
    return Case(stage.staged(*among([skies], bystanders(80, 36), 36)), "fill", "object")


def scene_with_sunbeams(size, load):
    """Each shaft of light is a faint, additive strip, and about 50 cross each pixel."""
    glow = named(BASIC(color="#ffd", opacity=0.008, alpha_mode="add", depth_write=False))
    beams = [
        stage.sheet(glow, place, scale=(3.6, 12, 1), turn=(0, 0, 0.2 * place[0]))
        for place in scattered(76, 37, (-1.3, 0, 1.5), (1.3, 0.5, 2))
    ]
    return Case(stage.staged(*among(beams, bystanders(50, 37), 37)), "fill", "material")


def scene_with_fairy_lights(size, load):
    """One light stands for every bulb of the string, and has no limit to its reach."""
    bulbs = gfx.Geometry(positions=scattered(count(2000, load), 38, (-4, 1, -2), (4, 2, 0)))
    string = named(gfx.PointLight("#fb7", 0.002, geometry=bulbs))
    lights = among([string], [stage.sun(intensity=0.5), *lamps(4, 38)], 38)
    scene = stage.staged(backdrop(STANDARD()), *bystanders(60, 38), lights=lights)
    return Case(scene, "shading", "light")


def scene_with_a_windscreen(size, load):
    """One blended pane covers the view, so a fragment shader lights each pixel with every lamp."""
    glass = STANDARD(color="#bde", roughness=0.2, opacity=0.2, alpha_mode="blend")
    objects = among([named(backdrop(glass, 2))], bystanders(60, 39), 39)
    return Case(stage.staged(*objects, lights=lamps(64, 39)), "shading", "object")


def pygfx_with_ropes(size, load):
    """Each has a bone for every fibre, and Python works out all their matrices in every frame."""
    hemp = named(PHONG(color="#ca6"))
    ropes = [stage.bending_bar(hemp, (x, 0, -2), angle=0)[0] for x in range(-2, 3)]
    for rope in ropes:
        fibres = [gfx.Bone() for _ in range(count(1000, load))]
        rope.bind(gfx.Skeleton([*rope.skeleton.bones, *fibres]))
    return Case(program(among(ropes, bystanders(20, 41, PHONG), 41), size), "cpu", "material")


def pygfx_with_wet_paint(size, load):
    """A brush touches a few texels, and all four maps of the material are sent again."""
    side = count(2304, load**0.5)
    colors = {
        "map": (200, 60, 40, 255),
        "normal_map": (128, 128, 255, 255),
        "roughness_map": (0, 150, 0, 255),
        "emissive_map": (9, 3, 0, 255),
    }
    layers = {slot: np.tile(np.uint8(color), (side, side, 1)) for slot, color in colors.items()}
    maps = {slot: stage.texture_map(pixels) for slot, pixels in layers.items()}
    paint = named(STANDARD(emissive="#fff", **maps))
    vases = [stage.ball(paint, (x, 0, 1), scale=0.3) for x in (-1, 0, 1)]

    def brush():
        for each in maps.values():
            each.texture.data[:8, :8, 0] += 1
            each.texture.update_full()

    objects = among(vases, bystanders(20, 33, PHONG), 33)
    return Case(program(objects, size, each_frame=brush), "uploads", "material")


def pygfx_with_a_slice(size, load):
    """One slice of a scan is shown and annotated, and the whole volume is sent again."""
    side = count(276, load ** (1 / 3))
    voxels = gfx.Texture(np.full((side, side, side), 0.6, np.float32), dim=3)
    material = gfx.VolumeSliceMaterial(clim=(0, 1), plane=(0, 0, 1, 0))
    scan = named(gfx.Volume(gfx.Geometry(grid=voxels), material))
    scan.local.scale, scan.local.position = 1.2 / side, (-0.6, -0.6, -0.6)

    def annotate():
        voxels.data[side // 2, :2, :2] += 1e-3
        voxels.update_full()

    objects = among([scan], bystanders(20, 42, PHONG), 42)
    return Case(program(objects, size, each_frame=annotate), "uploads", "object")


def pygfx_with_a_skybox(size, load):
    """Its six faces never change, but are marked in every frame."""
    side = count(1888, load**0.5)
    faces = np.tile(np.uint8([90, 140, 220, 255]), (6, side, side, 1))
    cube = gfx.Texture(faces, dim=2, size=(side, side, 6))
    sky = named(gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=cube)))
    objects = among([sky], bystanders(20, 43, PHONG), 43)
    return Case(program(objects, size, each_frame=cube.update_full), "uploads", "object")


def pygfx_with_a_long_recording(size, load):
    """The view is zoomed in on a few hundred samples, and all the rest are drawn beside it."""
    samples = count(2e6, load)
    x = (np.arange(samples) - samples / 2) / 60
    positions = np.stack([x, 0.5 * np.sin(4 * x), np.ones(samples)], -1).astype(np.float32)
    trace = gfx.Line(gfx.Geometry(positions=positions), gfx.LineMaterial(thickness=2, color="#4f8"))
    objects = among([named(trace)], bystanders(20, 44, PHONG), 44)
    return Case(program(objects, size), "geometry", "object")


def pygfx_with_stale_dimmers(size, load):
    """Each dialog has dimmed the view with a panel of its own, which was faded but not removed."""
    faded = BASIC(color="#224", opacity=0.01, alpha_mode="blend", depth_test=False)
    panels = [backdrop(named(faded), 2) for _ in range(50)]
    return Case(program(among(panels, bystanders(12, 45, PHONG), 45), size), "fill", "material")


class Marble(BASIC):
    """Its veins never change, but are worked out for each pixel in every frame."""


@register_wgpu_render_function(gfx.Mesh, Marble)
class MarbleShader(MeshShader):
    def get_code(self):
        before, found, after = super().get_code().rpartition("return out;")
        veins = """
            var p = varyings.world_pos.xy;
            for (var i = 0; i < 250; i++) {
                p += 0.01 * sin(3.0 * p.yx + f32(i) * 0.01) + 0.004 * cos(7.0 * p.yx);
            }
            out.color = vec4f(out.color.rgb * fract(p.x + p.y), 1.0);
        """
        return before + veins + found + after


def pygfx_with_marble(size, load):
    marble = named(Marble(color="#dde"))
    slabs = [stage.sheet(marble, (x, -1, -3), scale=(8, 14, 1)) for x in (-8, 0, 8)]
    objects = among(slabs, bystanders(20, 46, PHONG), 46)
    return Case(program(objects, size), "shading", "material")


class SoftFocus(EffectPass):
    """A blur that reads its whole square, in place of a row and then a column."""

    wgsl = """
        @fragment fn fs_main(varyings: Varyings) -> @location(0) vec4f {
            let texel = 1.0 / vec2f(textureDimensions(colorTex));
            var total = vec4f(0.0);
            for (var y = -7; y <= 7; y++) {
                for (var x = -7; x <= 7; x++) {
                    let at = varyings.texCoord + vec2f(f32(x), f32(y)) * texel;
                    total += textureSampleLevel(colorTex, texSampler, at, 0.0);
                }
            }
            return total / 225.0;
        }
    """


def pygfx_with_soft_focus(size, load):
    canvas, scene, camera = RenderCanvas(size=size), gfx.Scene(), stage.camera()
    renderer = gfx.WgpuRenderer(canvas, pixel_scale=1, ppaa="none")
    renderer.effect_passes = [SoftFocus()]
    scene.add(*bystanders(20, 47, PHONG, scale=0.4), gfx.AmbientLight("#fff", 0.6), stage.sun())
    canvas.request_draw(lambda: renderer.render(scene, camera))
    return Case(canvas, "shading")


def planted_pipeline(plain, wgsl, **target):
    module = plain.device.create_shader_module(code=wgsl)
    return plain.device.create_render_pipeline(
        label="planted",
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": "rgba8unorm"} | target]},
    )


def begin_pass(plain, size, label, format="rgba8unorm"):
    """A function that begins a pass on a new target of its own."""
    texture = plain.device.create_texture(size=(*size, 1), format=format, usage="RENDER_ATTACHMENT")
    color = {"view": texture.create_view(), "load_op": "clear", "store_op": "store"}
    return lambda encoder: encoder.begin_render_pass(label=label, color_attachments=[color])


_ICON = """
@group(0) @binding(0) var<uniform> place: vec4f;
@vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(place.xy + 0.03 * vec2f(f32(index & 1u), f32(index >> 1u)), 0.5, 1.0);
}
@fragment fn fragment() -> @location(0) vec4f { return vec4f(1.0, 0.8, 0.2, 1.0); }
"""


def wgpu_with_fresh_bind_groups(size, load):
    """Each icon's bind group is made again for every draw."""
    plain, icons = Plain(size, small_draws=30), count(1000, load)
    device, pipeline = plain.device, planted_pipeline(plain, _ICON)
    places = np.random.default_rng(51).uniform(-1, 1, (icons, 64)).astype(np.float32)
    buffer = device.create_buffer_with_data(data=places, usage="UNIFORM")
    layout, begin = pipeline.get_bind_group_layout(0), begin_pass(plain, (256, 256), "map")

    def draw_icons(encoder):
        render_pass = begin(encoder)
        render_pass.set_pipeline(pipeline)
        for at in range(icons):
            entry = {"binding": 0, "resource": {"buffer": buffer, "offset": 256 * at, "size": 16}}
            render_pass.set_bind_group(0, device.create_bind_group(layout=layout, entries=[entry]))
            render_pass.draw(3)
        render_pass.end()

    plain.before = draw_icons
    return Case(plain, "cpu", "material")


def wgpu_with_uncached_tiles(size, load):
    """Every tile of a map is written to its layer again, though none has changed."""
    plain, side = Plain(size), count(768, load**0.5)
    tiles = np.ones((32, side, side, 4), np.uint8)
    texture = plain.device.create_texture(
        size=(side, side, len(tiles)), format="rgba8unorm", usage="COPY_DST|TEXTURE_BINDING"
    )

    def stream(encoder):
        for layer, tile in enumerate(tiles):
            place = {"texture": texture, "origin": (0, 0, layer)}
            plain.device.queue.write_texture(
                place, tile, {"bytes_per_row": 4 * side}, (side, side, 1)
            )

    plain.before = stream
    return Case(plain, "uploads")


_OCEAN = """
@vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    let cell = index / 6u;
    let corner = vec2u(0x16u >> index % 6u, 0x34u >> index % 6u) & vec2u(1u);
    let at = vec2f(vec2u(cell % 256u, cell / 256u) + corner) / 256.0;
    var height = 0.0;
    for (var wave = 0; wave < 1500; wave++) {
        let k = f32(wave);
        height += sin(at.x * k + cos(at.y * k) + sin(at.x * 9.0 - k));
    }
    return vec4f(at.x * 1.6 - 0.8, at.y * 0.5 - 0.8 + height * 1e-5, 0.5, 1.0);
}
@fragment fn fragment() -> @location(0) vec4f { return vec4f(0.1, 0.4, 0.7, 1.0); }
"""


def wgpu_with_an_ocean(size, load):
    """It has few triangles, but no indices, and each vertex sums the whole spectrum of waves."""
    plain = Plain(size)
    plain.draws.insert(23, (planted_pipeline(plain, _OCEAN), 6 * count(256 * 256, load), 0))
    return Case(plain, "geometry", "material")


_WASH = """
@vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(4.0 * vec2f(f32(index & 1u), f32(index >> 1u)) - 1.0, 0.5, 1.0);
}
@fragment fn fragment() -> @location(0) vec4f { return vec4f(0.1, 0.05, 0.02, 0.1); }
"""


def wgpu_with_a_poster_sized_layer(size, load):
    """A few washes are added up on a layer that was left at the size for printing."""
    plain, add = Plain(size), {"src_factor": "one", "dst_factor": "one"}
    blend = {"color": add, "alpha": add}
    pipeline = planted_pipeline(plain, _WASH, format="rgba16float", blend=blend)
    begin = begin_pass(plain, (3 * size[0], 3 * size[1]), "layer", "rgba16float")

    def wash(encoder):
        render_pass = begin(encoder)
        render_pass.set_pipeline(pipeline)
        render_pass.draw(3, 5)
        render_pass.end()

    plain.before = wash
    return Case(plain, "fill", "material")


CASES = [each for name, each in list(vars().items()) if "_with_" in name]
