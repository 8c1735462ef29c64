"""Small programs on wgpu-py and pygfx, which know nothing of gpuexp."""

from functools import cache

import numpy as np
import pygfx
import wgpu
from rendercanvas.offscreen import RenderCanvas

WGSL = """
@group(0) @binding(0) var<uniform> tint: vec4f;
@vertex fn corner(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {
    return vec4f(f32(at % 3u & 1u) * 4.0 - 1.0, f32(at % 3u & 2u) * 2.0 - 1.0, 0.0, 1.0);
}
@fragment fn fill(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var x = at.x;
    for (var i = 0; i < i32(tint.a); i++) { x = sin(x) + at.y; }
    return vec4f(tint.rgb + x * 1e-9, 1.0);
}
"""
KERNEL = """
@group(0) @binding(0) var<storage, read> rounds: array<u32>;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(64) fn spin(@builtin(global_invocation_id) at: vec3u) {
    var x = f32(at.x);
    for (var i = 0u; i < rounds[0]; i++) { x = sin(x) + 1.0; }
    values[at.x] = x;
}
"""


def new_device(*features):
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    return adapter.request_device_sync(required_features=list(features))


@cache
def shared_device():
    return new_device("multi-draw-indirect-count")


class Bare:
    """Pipelines, buffers and a target, from which a test writes its own frame."""

    def __init__(self, device=None, size=32, threads=64):
        self.device = device = device or shared_device()
        self.queue, self.size, self.threads = device.queue, size, threads
        self.target = device.create_texture(
            size=(size, size, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC"
        )
        self.view = self.target.create_view()
        self.module = device.create_shader_module(code=WGSL)
        self.layout = device.create_bind_group_layout(
            entries=[{"binding": 0, "visibility": "FRAGMENT", "buffer": {}}]
        )
        self.pipeline = self.new_pipeline("triangle-list")
        self.tint, self.group = self.new_tint(0)
        stage = {"module": device.create_shader_module(code=KERNEL), "entry_point": "spin"}
        self.kernel = device.create_compute_pipeline(layout="auto", compute=stage)
        self.values = device.create_buffer(size=4 * threads, usage="STORAGE|COPY_DST|COPY_SRC")
        self.rounds, self.kernel_group = self.new_rounds(1)

    def new_pipeline(self, topology):
        targets = [{"format": "rgba8unorm"}]
        return self.device.create_render_pipeline(
            layout=self.device.create_pipeline_layout(bind_group_layouts=[self.layout]),
            vertex={"module": self.module, "entry_point": "corner"},
            primitive={"topology": topology},
            fragment={"module": self.module, "entry_point": "fill", "targets": targets},
        )

    def new_tint(self, rounds):
        data = np.array([0.2, 0.4, 0.6, rounds], np.float32)
        buffer = self.device.create_buffer_with_data(data=data, usage="UNIFORM|COPY_DST")
        entries = [{"binding": 0, "resource": {"buffer": buffer}}]
        return buffer, self.device.create_bind_group(layout=self.layout, entries=entries)

    def new_rounds(self, rounds):
        buffer = self.device.create_buffer_with_data(
            data=np.array([rounds], np.uint32), usage="STORAGE|COPY_DST"
        )
        entries = [
            {"binding": binding, "resource": {"buffer": each}}
            for binding, each in enumerate((buffer, self.values))
        ]
        layout = self.kernel.get_bind_group_layout(0)
        return buffer, self.device.create_bind_group(layout=layout, entries=entries)

    def begin(self, encoder, group=None, **options):
        color = {"view": self.view, "load_op": "clear", "store_op": "store"}
        render_pass = encoder.begin_render_pass(color_attachments=[color], **options)
        render_pass.set_pipeline(self.pipeline)
        render_pass.set_bind_group(0, group or self.group)
        return render_pass

    def fill(self, encoder, group=None, **options):
        render_pass = self.begin(encoder, group, **options)
        render_pass.draw(3)
        render_pass.end()

    def spin(self, encoder, group=None, **options):
        compute_pass = encoder.begin_compute_pass(**options)
        compute_pass.set_pipeline(self.kernel)
        compute_pass.set_bind_group(0, group or self.kernel_group)
        compute_pass.dispatch_workgroups(self.threads // 64)
        compute_pass.end()

    def submit(self, encode):
        encoder = self.device.create_command_encoder()
        encode(encoder)
        self.queue.submit([encoder.finish()])

    def image(self):
        layout, size = {"bytes_per_row": 4 * self.size}, self.target.size
        data = self.queue.read_texture({"texture": self.target}, layout, size)
        return np.frombuffer(data, np.uint8).reshape(self.size, self.size, 4)


class Boxes:
    """A pygfx scene of boxes on an offscreen canvas."""

    def __init__(
        self, count=3, size=(48, 32), shadows=False, material=pygfx.MeshBasicMaterial, **options
    ):
        self.canvas = RenderCanvas(size=size)
        self.renderer = pygfx.WgpuRenderer(self.canvas, **options)
        self.scene, self.meshes = pygfx.Scene(), []
        geometry, material = pygfx.box_geometry(), material(color="#c84")
        side = int(np.ceil(count**0.5))
        for index in range(count):
            mesh = pygfx.Mesh(geometry, material, name=f"box {index}")
            mesh.local.position = 1.5 * (index % side), 1.5 * (index // side), 0
            mesh.cast_shadow = shadows
            self.meshes.append(mesh)
        self.light = pygfx.DirectionalLight(name="sun", cast_shadow=shadows)
        self.light.local.position = 2, 3, 9
        self.scene.add(*self.meshes, self.light, pygfx.AmbientLight())
        self.camera = pygfx.PerspectiveCamera(50)
        self.camera.show_object(self.scene, view_dir=(-1, -1, -3))
        self.canvas.request_draw(self.render)

    def render(self, time=0):
        self.renderer.render(self.scene, self.camera)
