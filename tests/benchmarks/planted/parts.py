"""What the planted cases are made of. A case is a function of a size and a `load`.

At a load of 1 and 1920x1080, what is planted takes an H100 about 10 to 25 ms. The load scales
what does not shrink with the picture.
"""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import wgpu
from rendercanvas.offscreen import RenderCanvas

from tests import stage


@dataclass(frozen=True)
class Case:
    target: object
    bound: str
    kind: str | None = None  # Of the culprit, whose name has the word "planted".


def count(full, load):
    return max(round(full * load), 2)


def named(thing, name="planted"):
    thing.name = name
    return thing


def placed(places, scales=1.0):
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, :3, :3] *= np.reshape(scales, (-1, 1, 1))
    matrices[:, :3, 3] = places
    return matrices


def scattered(number, seed, low=(-3, -1, -2), high=(3, 1.5, 1)):
    return np.random.default_rng(seed).uniform(low, high, (number, 3)).astype(np.float32)


def bystanders(number, seed, kind=gfx.MeshStandardMaterial, colors=8, scale=0.12):
    """Small boxes and balls, strewn through the view."""
    random = np.random.default_rng(seed)
    shapes = gfx.box_geometry(), gfx.sphere_geometry(0.6, 12, 8)
    materials = [kind(color=tuple(random.uniform(0.2, 1, 3))) for _ in range(colors)]
    places = random.uniform((-3, -1, -2), (3, 1.5, 1), (number, 3))
    return [
        stage.mesh(shapes[at % 2], materials[at % colors], place, scale=scale)
        for at, place in enumerate(places)
    ]


def among(culprits, others, seed):
    """So that a culprit's place in the scene says nothing."""
    every = [*culprits, *others]
    return [every[at] for at in np.random.default_rng(seed).permutation(len(every))]


def grid(triangles, side=1.0):
    """A rippled square of about so many triangles."""
    cells = max(round((triangles / 2) ** 0.5), 1)
    x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, cells + 1, dtype=np.float32)] * 2)
    positions = side * np.stack([x, y, 0.03 * np.sin(20 * x) * np.cos(17 * y)], -1).reshape(-1, 3)
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1)
    indices = (first + np.array([0, 1, cells + 2, 0, cells + 2, cells + 1])).reshape(-1, 3)
    normals = np.tile(np.float32([0, 0, 1]), (len(positions), 1))
    return gfx.Geometry(positions=positions, normals=normals, indices=indices.astype(np.uint32))


def sheets(layers, side=14):
    """One geometry of squares that each fill the view, from back to front."""
    corners = np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * side / 2
    depths = np.linspace(-0.5, 0.5, layers, dtype=np.float32)[:, None, None] * np.float32([0, 0, 1])
    indices = 4 * np.arange(layers)[:, None] + np.array([0, 1, 2, 0, 2, 3])
    return gfx.Geometry(
        positions=(corners + depths).reshape(-1, 3),
        normals=np.tile(np.float32([0, 0, 1]), (4 * layers, 1)),
        indices=indices.reshape(-1, 3).astype(np.uint32),
    )


def lamps(number, seed):
    places = np.random.default_rng(seed).uniform((-3, 0, -2), (3, 3, 3), (number, 3))
    made = [gfx.PointLight("#fed", 8 / number) for _ in places]
    for light, place in zip(made, places, strict=True):
        light.local.position = place
    return made


def program(objects, size, *, lights=None, each_frame=lambda: None, is_plain=True):
    """A pygfx program's canvas. A plain one has no supersampling and no anti-aliasing."""
    canvas, scene, camera = RenderCanvas(size=size), gfx.Scene(), stage.camera()
    renderer = gfx.WgpuRenderer(canvas, **{"pixel_scale": 1, "ppaa": "none"} if is_plain else {})
    scene.add(*objects, *(lights or (gfx.AmbientLight("#fff", 0.6), stage.sun())))

    def draw():
        each_frame()
        renderer.render(scene, camera)

    canvas.request_draw(draw)
    return canvas


_WGSL = """
struct Shape {{ @builtin(position) at: vec4f }}
@vertex fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) copy: u32) -> Shape {{
    let corner = vec2f(f32(index % 3u & 1u), f32(index % 3u >> 1u));
    let number = f32(index / 3u % 4096u + 31u * copy);
    let place = fract(number * vec2f(0.7548777, 0.5698403)) * 1.8 - 0.9;
    return Shape(vec4f(select(place, vec2f(-1.0), {side} > 2.0) + corner * {side}, 0.5, 1.0));
}}
@fragment fn fragment(shape: Shape) -> @location(0) vec4f {{
    var x = shape.at.x * 0.01;
    for (var i = 0; i < {rounds}; i++) {{ x = fract(x * x * 3.7 + shape.at.y * 0.013); }}
    return vec4f(fract(x), 0.4, 0.6, 0.3);
}}
"""


class Plain:
    """A program on wgpu alone. Its `draws` are a pipeline, vertices and an instance each."""

    def __init__(self, size, format="rgba8unorm", small_draws=60):
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        self.device, self._format = adapter.request_device_sync(), format
        usage = "RENDER_ATTACHMENT"
        self._view = self.device.create_texture(
            size=(*size, 1), format=format, usage=usage
        ).create_view()
        self.before = lambda encoder: None
        pipelines = [self.pipeline(f"props {at}", side=0.05, rounds=at) for at in range(3)]
        self.draws = [(pipelines[at % 3], 3, at) for at in range(small_draws)]

    def pipeline(self, label, *, side, rounds=0, blends=False):
        """Its triangles have legs of `side` in clip space. At 4 they fill the picture."""
        module = self.device.create_shader_module(code=_WGSL.format(side=side, rounds=rounds))
        over = {"src_factor": "src-alpha", "dst_factor": "one-minus-src-alpha"}
        target = {
            "format": self._format,
            "blend": {"color": over, "alpha": over} if blends else None,
        }
        return self.device.create_render_pipeline(
            label=label,
            layout="auto",
            vertex={"module": module, "entry_point": "vertex"},
            fragment={"module": module, "entry_point": "fragment", "targets": [target]},
        )

    def __call__(self, time):
        encoder = self.device.create_command_encoder()
        self.before(encoder)
        color = {"view": self._view, "load_op": "clear", "store_op": "store"}
        render_pass = encoder.begin_render_pass(label="main", color_attachments=[color])
        for pipeline, vertices, copy in self.draws:
            render_pass.set_pipeline(pipeline)
            render_pass.draw(vertices, 1, 0, copy)
        render_pass.end()
        self.device.queue.submit([encoder.finish()])
