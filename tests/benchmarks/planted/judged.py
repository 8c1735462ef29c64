"""The planted cases that are judged. None of them is to be used in changing the method."""

import itertools

import numpy as np
import pygfx as gfx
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
)

BASIC, PHONG, STANDARD = gfx.MeshBasicMaterial, gfx.MeshPhongMaterial, gfx.MeshStandardMaterial


def copies(geometry, material, places, scales=1.0):
    return gx.Instances(geometry, material, placed(places, scales))


def rubble(number, seed):
    """Many tiny meshes, which are quicker to make than `bystanders`."""
    shape = gfx.tetrahedron_geometry(0.02)
    stones = [STANDARD(color=each) for each in ("#888", "#a98", "#776")]
    made = [gfx.Mesh(shape, stones[at % 3]) for at in range(number)]
    for stone, place in zip(made, scattered(number, seed), strict=True):
        stone.local.position = place
    return made


def ball_of(triangles, radius):
    rings = count((triangles / 4) ** 0.5, 1) + 1
    return gfx.sphere_geometry(radius, 2 * rings, rings)


def spot(position, intensity, **options):
    light = gfx.SpotLight("#ffe", intensity, angle=0.6, cast_shadow=True, **options)
    light.local.position = position
    return light


def scene_with_sorted_pollen(size, load):
    """The specks are blended where adding would do, so the CPU sorts them as the camera moves."""
    speck = gfx.Geometry(positions=np.eye(3, dtype=np.float32), indices=np.uint32([[0, 1, 2]]))
    dust = BASIC(color="#fe8", opacity=0.5, alpha_mode="blend")
    pollen = named(copies(speck, dust, scattered(count(700_000, load), 60), 0.004))
    scene = stage.staged(*among([pollen], bystanders(100, 61), 61))

    def animate(time):
        scene.camera.local.position = np.sin(time), 1.5, 5
        scene.camera.look_at((0, 0, 0))

    scene.animate = animate
    return Case(scene, "cpu", "object")


def scene_with_conveyor_belts(size, load):
    """The rubber is scrolled by sending shifted texels, where an offset of its UVs would do."""
    side = count(2048, load**0.5)
    texels = np.full((2 * side, side, 4), 255, np.uint8)
    texels[..., 0] = np.random.default_rng(62).integers(0, 256, (2 * side, 1))
    tread = stage.texture_map(texels[:side])
    rubber = named(STANDARD(map=tread))
    belts = [stage.box(rubber, (0, -0.9, z), scale=(5, 0.05, 0.4)) for z in (-1.5, -0.5, 0.5)]

    def animate(time):
        first = round(time * 997) % side
        tread.texture.set_data(texels[first : first + side])

    scene = stage.staged(*among(belts, bystanders(70, 62), 62), animate=animate)
    return Case(scene, "uploads", "material")


def scene_with_a_dark_rig(size, load):
    """A rig of spots is dimmed to nothing, but each of them still draws its shadow map."""
    heads = gfx.Geometry(positions=scattered(20, 63, (-1, 0, 0), (1, 1, 1)))
    rig = named(spot((0, 6, 5), 0, geometry=heads))
    shape = ball_of(50_000 * load, 0.2)
    busts = [
        stage.mesh(shape, STANDARD(color=(0.9, 0.8, at / 12)), place)
        for at, place in enumerate(scattered(12, 64))
    ]
    lights = among([rig], [stage.sun(), *lamps(4, 63)], 63)
    scene = stage.staged(*among(busts, bystanders(10, 63), 63), lights=lights)
    return Case(scene, "geometry", "light")


def scene_with_a_pool_of_debris(size, load):
    """Dead pieces are scaled to nothing in place of being left out, so all are transformed."""
    pieces = count(6000, load)
    scales = np.where(np.arange(pieces) % 300 == 0, 0.08, 0)
    pool = named(copies(ball_of(2000, 1), STANDARD(color="#b53"), scattered(pieces, 65), scales))
    return Case(stage.staged(*among([pool], bystanders(200, 65), 65)), "geometry", "object")


def scene_with_neon_rings(size, load):
    """The tubes are swept far too finely, and as they glow, bloom draws them a second time."""
    tube = gfx.torus_knot_geometry(0.2, 0.01, count(6000, load), 32, p=1, q=1)
    neon = named(STANDARD(color="#111", emissive="#f3a"))
    rings = [stage.mesh(tube, neon, place) for place in scattered(16, 66)]
    scene = stage.staged(*among(rings, bystanders(120, 67), 66), bloom=0.4)
    return Case(scene, "geometry", "material")


def scene_with_smoke_at_the_lens(size, load):
    """One object among 10,000. The camera stands in the plume, so each puff covers the view."""
    places = scattered(count(200, load), 68, (-0.2, 0.9, 3.4), (0.2, 1.2, 4))
    soot = BASIC(color="#999", opacity=0.004, alpha_mode="blend")
    smoke = named(copies(gfx.plane_geometry(4, 3), soot, places))
    return Case(stage.staged(*among([smoke], rubble(count(9999, load), 69), 68)), "fill", "object")


def scene_with_clouds_overhead(size, load):
    """The camera sees none of the cloud's slices, but each fills the sun's whole shadow map."""
    heights = np.linspace(6, 12, 64)[:, None] * (0, 1, 0)
    cloud = named(copies(gfx.box_geometry(30, 0.02, 30), STANDARD(), heights))
    cloud.cast_shadow = True
    lights = [gfx.AmbientLight("#fff", 0.6), stage.sun((0.2, 5, 0.3), shadow=True), *lamps(3, 70)]
    objects = among([cloud], [stage.floor(), *bystanders(90, 70)], 70)
    scene = stage.staged(*objects, lights=lights, shadow_size=count(2048, size[0] / 1920))
    return Case(scene, "fill", "object")


def scene_with_a_searchlight(size, load):
    """It alone has no range, so every step of the fog's march has to light and shadow it."""
    searchlight, embers = named(spot((-3, 3, 1), 6)), lamps(5, 71)
    for ember in embers:
        ember.distance = 0.3
    lights = among([searchlight], [stage.sun(intensity=1), *embers], 71)
    fog = gx.Fog(0.03, steps=count(3072, load), distance=20)
    scene = stage.staged(stage.floor(), *bystanders(80, 71), lights=lights, fog=fog)
    return Case(scene, "shading", "light")


def pygfx_with_pulsing_credits(size, load):
    """The text pulses by its font's size in place of its scale, so it is laid out in each frame."""
    lines = [f"line {at} of the credits goes to all of us" for at in range(count(230, load))]
    credits = named(gfx.Text(text="\n".join(lines), font_size=0.02))
    frames = itertools.count()

    def pulse():
        credits.font_size = 0.02 + 0.002 * np.sin(next(frames))

    objects = among([credits], bystanders(24, 72, PHONG), 72)
    return Case(program(objects, size, each_frame=pulse), "cpu", "object")


def pygfx_with_a_night_light(size, load):
    """It reaches almost nothing, but casts shadows, so every prop is encoded for its cube map."""
    glow, *others = lamps(4, 73)
    glow.cast_shadow, glow.distance = True, 0.5
    lights = among([named(glow)], [stage.sun(), *others], 73)
    props = bystanders(count(220, load), 74, PHONG, scale=0.06)
    return Case(program(props, size, lights=lights), "cpu", "light")


def pygfx_with_a_remade_terrain(size, load):
    """Its unwelded vertices are wrapped in a new geometry in each frame, and so are sent again."""
    welded = grid(count(500_000, load))
    corners = welded.indices.data.ravel()
    positions = welded.positions.data[corners]
    arrays = {
        "positions": positions,
        "normals": welded.normals.data[corners],
        "colors": np.float32([0.3, 0.6, 0.2, 1]) + np.pad(positions[:, 2:] * 5, ((0, 0), (0, 3))),
        "indices": np.arange(len(corners), dtype=np.uint32).reshape(-1, 3),
    }
    terrain = named(stage.mesh(gfx.Geometry(**arrays), PHONG(color_mode="vertex"), scale=1.5))

    def rebuild():
        terrain.geometry = gfx.Geometry(**arrays)

    objects = among([terrain], bystanders(16, 75, PHONG), 75)
    return Case(program(objects, size, each_frame=rebuild), "uploads", "object")


def figure_and_plot(size):
    """A fastplotlib figure of a few innocent curves, in the unit square."""
    import fastplotlib as fpl

    figure = fpl.Figure(canvas=RenderCanvas(size=size), size=size)
    x = np.linspace(0, 1, 200, dtype=np.float32)
    for at in range(5):
        figure[0, 0].add_line(np.stack([x, 0.5 + 0.1 * at * np.sin(9 * x + at)], -1), name=f"{at}")
    return figure, figure[0, 0]


def pygfx_with_a_camera_feed(size, load):
    """A thumbnail gets each frame at the sensor's size, in RGB that has to be padded to RGBA."""
    figure, plot = figure_and_plot(size)
    shape = count(2048, load**0.5), count(2448, load**0.5), 3
    frames = itertools.cycle([np.full(shape, level, np.uint8) for level in (90, 160)])
    feed = plot.add_image(next(frames), vmin=0, vmax=255, name="planted")
    named(feed.world_object).local.scale = 0.25 / shape[0]

    def grab():
        feed.data = next(frames)

    figure.add_animations(grab)
    figure.show(axes_visible=False)
    return Case(figure.canvas, "uploads", "object")


def pygfx_with_every_event_plotted(size, load):
    """Millions of events get a one-pixel dot each, where a histogram would show the same."""
    figure, plot = figure_and_plot(size)
    events = np.random.default_rng(76).normal(0.5, 0.1, (count(2e6, load), 2)).astype(np.float32)
    dots = plot.add_scatter(events, sizes=1, colors="cyan", mode="simple", name="planted")
    named(dots.world_object)
    figure.show(axes_visible=False)
    return Case(figure.canvas, "geometry", "object")


def pygfx_with_a_radar_trail(size, load):
    """The sweep's fan is never trimmed, and has gone round the whole view 56 times."""
    angles = np.arange(56 * 12 + 1) * np.pi / 6
    rim = 6 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], -1)
    positions = np.vstack([(0, 0, 0), rim]).astype(np.float32)
    indices = np.arange(1, len(rim))[:, None] * (0, 1, 1) + (0, 0, 1)
    fan = gfx.Geometry(positions=positions, indices=indices.astype(np.uint32))
    phosphor = BASIC(color="#2f6", opacity=0.01, alpha_mode="blend")
    objects = among([named(stage.mesh(fan, phosphor, (0, 0, 2)))], bystanders(20, 77, PHONG), 77)
    return Case(program(objects, size), "fill", "object")


def pygfx_with_an_uncropped_volume(size, load):
    """A small specimen lies in a wide, empty volume, and each pixel's ray samples all its depth."""
    voxels = np.zeros((96, 128, 128), np.uint8)
    voxels[40:56, 70:90, 56:72] = 200
    material = gfx.VolumeMipMaterial(clim=(0, 255), interpolation="linear")
    volume = named(gfx.Volume(gfx.Geometry(grid=gfx.Texture(voxels, dim=3)), material))
    volume.local.scale, volume.local.position = (18 / 128, 10 / 128, 1 / 96), (-9, -6.4, -3.5)
    objects = among([volume], bystanders(24, 78, PHONG), 78)
    return Case(program(objects, size), "shading", "object")


def pygfx_with_overdressed_plaster(size, load):
    """An exporter left every layer faintly on, so each lamp is reflected through all of them."""
    layers = dict.fromkeys(("clearcoat", "sheen", "iridescence"), 0.01)
    plaster = named(gfx.MeshPhysicalMaterial(color="#cba", sheen_color="#fff", **layers))
    walls = [stage.sheet(plaster, (x, -1, -3), scale=(5, 12, 1)) for x in (-7.5, -2.5, 2.5, 7.5)]
    objects = among(walls, bystanders(12, 79, PHONG), 79)
    return Case(program(objects, size, lights=lamps(40, 79)), "shading", "material")


def target_of(plain, size, format):
    texture = plain.device.create_texture(size=(*size, 1), format=format, usage="RENDER_ATTACHMENT")
    return texture.create_view()


def stamp(encoder, view, pipeline, copy, load_op):
    """A pass of one small triangle."""
    color = {"view": view, "load_op": load_op, "store_op": "store"}
    render_pass = encoder.begin_render_pass(label="stamp", color_attachments=[color])
    render_pass.set_pipeline(pipeline)
    render_pass.draw(3, 1, 0, copy)
    render_pass.end()


def wgpu_with_a_submit_for_each_dab(size, load):
    """Each dab of a brush has an encoder, a pass and a submit of its own."""
    plain = Plain(size, small_draws=30)
    paper, brush = target_of(plain, (64, 64), "rgba8unorm"), plain.pipeline("brush", side=0.1)

    def paint(_):
        for dab in range(count(420, load)):
            encoder = plain.device.create_command_encoder()
            stamp(encoder, paper, brush, dab, "load")
            plain.device.queue.submit([encoder.finish()])

    plain.before = paint
    return Case(plain, "cpu")


def wgpu_with_padded_palettes(size, load):
    """Each character has 20 bones, and is sent a palette with room for 4,096."""
    plain = Plain(size)
    palettes = np.zeros((count(440, load), 4096, 4, 4), np.float32)
    palettes[:, :20] = np.eye(4)
    usage = "STORAGE|COPY_DST"
    buffers = [plain.device.create_buffer(size=each.nbytes, usage=usage) for each in palettes]

    def pose(_):
        palettes[:, 0, 3, 0] += 0.01
        for buffer, palette in zip(buffers, palettes, strict=True):
            plain.device.queue.write_buffer(buffer, 0, palette)

    plain.before = pose
    return Case(plain, "uploads")


def wgpu_with_a_layer_for_each_widget(size, load):
    """Each small widget clears a layer of the window's size, in 32-bit floats."""
    plain = Plain(size, "rgba32float", small_draws=30)
    layers = [target_of(plain, size, "rgba32float") for _ in range(30)]
    widget = plain.pipeline("widget", side=0.08)

    def draw_widgets(encoder):
        for at, layer in enumerate(layers):
            stamp(encoder, layer, widget, at, "clear")

    plain.before = draw_widgets
    return Case(plain, "fill")


_FLOCK = """
@group(0) @binding(0) var<storage> birds: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> steering: array<vec4f>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    let own = birds[id.x].xyz;
    var push = vec3f(0.0);
    for (var other = 0u; other < arrayLength(&birds); other++) {
        let away = own - birds[other].xyz;
        push += away * max(0.01 - dot(away, away), 0.0);
    }
    steering[id.x] = vec4f(push, 0.0);
}
"""


def wgpu_with_a_flock(size, load):
    """To find its few neighbours, each bird's thread looks at every other bird."""
    plain, groups = Plain(size), count(2816, load)
    device, birds = plain.device, np.pad(scattered(64 * groups, 80), ((0, 0), (0, 1)))
    compute = {"module": device.create_shader_module(code=_FLOCK)}
    pipeline = device.create_compute_pipeline(label="steer", layout="auto", compute=compute)
    buffers = [device.create_buffer_with_data(data=birds, usage="STORAGE") for _ in range(2)]
    entries = [{"binding": at, "resource": {"buffer": each}} for at, each in enumerate(buffers)]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def steer(encoder):
        compute_pass = encoder.begin_compute_pass(label="steer")
        compute_pass.set_pipeline(pipeline)
        compute_pass.set_bind_group(0, group)
        compute_pass.dispatch_workgroups(groups)
        compute_pass.end()

    plain.before = steer
    return Case(plain, "shading")


CASES = [each for name, each in list(vars().items()) if "_with_" in name]
