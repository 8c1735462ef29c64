"""A fountain of sparks that never leaves the GPU.

A kernel moves the particles of a kept buffer, and lists those in view. An indirect draw takes its
count from that kernel.
"""

from dataclasses import dataclass, field

import numpy as np
import pygfx as gfx

import gpuexp as gx

PARTICLE = "struct Particle { position: vec3f, age: f32, velocity: vec3f, life: f32 }"

MOVE = """
struct Draw { vertices: u32, instances: atomic<u32>, first_vertex: u32, first_instance: u32 }
struct Fountain { origin: vec3f, height: f32 }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage> launches: array<vec4f>;  // a velocity, and a first age
@group(0) @binding(2) var<storage, read_write> sparks: array<vec4f>;  // a position, and a heat
@group(0) @binding(3) var<storage, read_write> draw: Draw;
@group(0) @binding(4) var<uniform> fountain: Fountain;

const STEP = 1.0 / 60.0;
const GRAVITY = vec3f(0.0, -2.0, 0.0);  // in heights of the fountain

fn after(old: Particle, time: f32) -> Particle {
    let position = old.position + (old.velocity + 0.5 * GRAVITY * time) * time;
    return Particle(position, old.age + time, old.velocity + GRAVITY * time, old.life);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    let launch = launches[id.x];
    let newborn = Particle(vec3f(), 0.0, launch.xyz, -2.0 * launch.y / GRAVITY.y);
    var particle = after(particles[id.x], STEP);
    if particle.life == 0.0 {  // The buffer starts as zeros; the fountain starts in full flow.
        particle = after(newborn, launch.w * newborn.life);
    } else if particle.age >= particle.life {
        particle = after(newborn, particle.age - particle.life);
    }
    particles[id.x] = particle;

    let position = fountain.origin + fountain.height * particle.position;
    let clip = view.clip_from_world * vec4f(position, 1.0);
    if all(abs(clip.xy) < vec2f(1.05 * clip.w)) {
        let heat = 1.0 - particle.age / particle.life;
        sparks[atomicAdd(&draw.instances, 1u)] = vec4f(position, heat);
    }
}"""

DRAW = """
struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) corner: vec2f,
    @location(1) heat: f32,
}

@group(0) @binding(0) var<uniform> radius: f32;

@vertex
fn vertex(@builtin(vertex_index) index: u32, @location(0) spark: vec4f) -> Varyings {
    let corner = vec2f(vec2u(index & 1u, index >> 1u)) * 2.0 - 1.0;
    let offset = view.world_from_view * vec4f(corner * radius, 0.0, 0.0);
    return Varyings(view.clip_from_world * (vec4f(spark.xyz, 1.0) + offset), corner, spark.w);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    let glow = saturate(1.0 - dot(in.corner, in.corner));
    let color = mix(vec3f(1.0, 0.08, 0.01), vec3f(1.0, 0.55, 0.15), in.heat * in.heat);
    return vec4f(color * glow * glow * sqrt(saturate(in.heat)), 0.0);
}"""


@dataclass(frozen=True)
class Fountain:
    """Each draw moves it on by a sixtieth of a second. Lengths are in the scene's units."""

    count: int = field(default=20_000, metadata={"range": (1, 500_000)})
    height: float = field(default=3.0, metadata={"range": (0.5, 6.0)})
    radius: float = field(default=0.016, metadata={"range": (0.005, 0.1)})
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def apply(self, frame):
        if "depth" not in frame.resources:
            return frame.note("Fountain: the scene has no camera")
        turn, spread, speed, age = np.random.default_rng(0).random((4, self.count))
        out, up, turn = 0.45 * spread, 2 - 0.4 * (speed + spread**2), 2 * np.pi * turn
        launches = np.stack([out * np.cos(turn), up, out * np.sin(turn), age], axis=1)
        bind = {
            "particles": gx.Buffer("particles", count=self.count, keep=True),
            "launches": launches.astype("f4"),
            "sparks": gx.Buffer("sparks", count=self.count, clear=False),
            "draw": gx.Buffer("draw", np.uint32([4, 0, 0, 0])),  # so each frame counts from 0
            "fountain": {"origin": self.origin, "height": self.height},
        }
        move = gx.Compute("fountain/move", [PARTICLE, MOVE], bind=bind, threads=self.count)
        draw = gx.Raster(
            "fountain/draw",
            DRAW,
            instances="sparks",
            indirect="draw",
            topology="triangle-strip",
            depth="depth",
            depth_write=False,
            blend="add",
            bind={"radius": self.radius},
        )
        return frame.add(move).add(draw)


def stone_circle():
    """A night scene, lit from where the fountain stands."""
    root, stone = gfx.Scene(), gfx.MeshStandardMaterial(color="#999", roughness=0.9)
    places = [(3.5 * np.cos(turn), 0, 3.5 * np.sin(turn)) for turn in np.arange(9) * 2 * np.pi / 9]
    for place, size in [((0, -0.5, 0), (400, 1, 400)), *((each, (0.5, 3, 0.5)) for each in places)]:
        root.add(block := gfx.Mesh(gfx.box_geometry(*size), stone))
        block.local.position, block.cast_shadow, block.receive_shadow = place, True, True
    glow = gfx.PointLight("#ff9040", 14, decay=2, cast_shadow=True)
    camera = gfx.PerspectiveCamera(40)
    glow.local.y, camera.local.position = 2.2, (4, 3, 7)
    camera.show_pos((0, 1.2, 0))
    root.add(glow, gfx.AmbientLight("#68c", 0.15), gfx.Background.from_color("#0b1020"))
    return gx.Scene(root, camera, shadow_size=512)


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    arms = {"none": []} | {f"{count:,}": [Fountain(count)] for count in (2_000, 20_000)}
    print(gx.compare(stone_circle(), arms, size=size))
