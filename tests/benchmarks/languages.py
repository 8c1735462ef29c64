"""The GPU time of kernels in HLSL and GLSL, against the same kernels written in WGSL.

    python -m tests.benchmarks.languages

The shaders do not depend on the adapter. So a run on any machine fills the folder that GPUEXP_CACHE
names, and with a copy of that folder another machine needs no compiler.
"""

import sys

import numpy as np

import gpuexp as gx

TARGET = 1.05

REDUCTION = {
    "WGSL": """
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<atomic<u32>>;
var<workgroup> sums: array<u32, 256>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    sums[lane] = x[id.x];
    for (var reach = 128u; reach > 0u; reach >>= 1u) {
        workgroupBarrier();
        if lane < reach { sums[lane] += sums[lane + reach]; }
    }
    if lane == 0u { atomicAdd(&y[0], sums[0]); }
}""",
    "HLSL": """
StructuredBuffer<uint> x; RWStructuredBuffer<uint> y;
groupshared uint sums[256];
[numthreads(256, 1, 1)] void main(uint id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    sums[lane] = x[id];
    for (uint reach = 128; reach > 0; reach >>= 1) {
        GroupMemoryBarrierWithGroupSync();
        if (lane < reach) sums[lane] += sums[lane + reach];
    }
    if (lane == 0) InterlockedAdd(y[0], sums[0]);
}""",
}
PARTICLES = {
    "WGSL": """
struct Particle { at: vec3f, age: f32, velocity: vec3f, mass: f32 }
struct Step { gravity: vec3f, seconds: f32 }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> Settings: Step;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    var p = particles[id.x];
    p.velocity += Settings.gravity * Settings.seconds;
    p.at += p.velocity * Settings.seconds;
    p.age += Settings.seconds;
    particles[id.x] = p;
}""",
    "HLSL": """
struct Particle { float3 at; float age; float3 velocity; float mass; };
RWStructuredBuffer<Particle> particles;
cbuffer Settings { float3 gravity; float seconds; };
[numthreads(256, 1, 1)] void main(uint id : SV_DispatchThreadID) {
    Particle p = particles[id];
    p.velocity += gravity * seconds;
    p.at += p.velocity * seconds;
    p.age += seconds;
    particles[id] = p;
}""",
}
BLUR = {
    "WGSL": """
struct Blur { step: vec2f, radius: i32 }
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var linear: sampler;
@group(0) @binding(2) var blurred: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(3) var<uniform> Settings: Blur;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = vec4f(0.0);
    for (var y = -Settings.radius; y <= Settings.radius; y++) {
        for (var x = -Settings.radius; x <= Settings.radius; x++) {
            let uv = (vec2f(id.xy) + vec2f(vec2i(x, y))) * Settings.step;
            sum += textureSampleLevel(source, linear, uv, 0.0);
        }
    }
    textureStore(blurred, id.xy, sum / sum.a);
}""",
    "HLSL": """
Texture2D<float4> source; SamplerState Linear; RWTexture2D<float4> blurred;
cbuffer Settings { float2 step; int radius; };
[numthreads(8, 8, 1)] void main(uint2 id : SV_DispatchThreadID) {
    float4 sum = 0;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            sum += source.SampleLevel(Linear, (float2(id) + float2(x, y)) * step, 0);
    blurred[id] = sum / sum.a;
}""",
}
MARCH = {
    "WGSL": """
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
fn field(p: vec3f) -> f32 { return length(fract(p) - 0.5) - 0.2; }
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    let ray = normalize(vec3f(f32(id.x & 1023u), f32(id.x >> 10u), 1024.0));
    var t = 0.0;
    for (var i = 0; i < 96; i++) {
        let d = field(ray * t);
        if d < 0.001 { break; }
        t += d;
    }
    y[id.x] = t;
}""",
    "HLSL": """
RWStructuredBuffer<float> y;
float field(float3 p) { return length(frac(p) - 0.5) - 0.2; }
[numthreads(64, 1, 1)] void main(uint id : SV_DispatchThreadID) {
    float3 ray = normalize(float3(id & 1023, id >> 10, 1024));
    float t = 0;
    for (int i = 0; i < 96; i++) {
        float d = field(ray * t);
        if (d < 0.001) break;
        t += d;
    }
    y[id] = t;
}""",
    "GLSL": """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Out { float y[]; };
float field(vec3 p) { return length(fract(p) - 0.5) - 0.2; }
void main() {
    uint id = gl_GlobalInvocationID.x;
    vec3 ray = normalize(vec3(id & 1023u, id >> 10, 1024));
    float t = 0.0;
    for (int i = 0; i < 96; i++) {
        float d = field(ray * t);
        if (d < 0.001) break;
        t += d;
    }
    y[id] = t;
}""",
}


def cases(side):
    """Each kernel's sources, arrays, threads and settings."""
    random, count = np.random.default_rng(0), side * side
    numbers = gx.Arrays(x=random.integers(0, 256, 4 * count, "u4"), y=np.zeros(1, "u4"))
    particles = gx.Arrays(particles=random.random((count, 8), "f4"))
    pictures = gx.Arrays(
        source=gx.Texture("source", random.integers(0, 256, (side, side, 3), "u1")),
        blurred=gx.Texture("blurred", size=(side, side), format="rgba8unorm"),
    )
    return {
        "reduction": (REDUCTION, numbers, 4 * count, None),
        "particles": (PARTICLES, particles, count, {"gravity": (0, -8, 0), "seconds": 1 / 64}),
        "blur": (BLUR, pictures, (side, side), {"step": (1 / side,) * 2, "radius": 3}),
        "ray march": (MARCH, gx.Arrays(y=np.zeros(count, "f4")), count, None),
    }


def main():
    info = gx.adapter_info()
    print(f"{info.name}, {info.driver}", flush=True)
    side, budget = (64, 6) if info.software else (1024, 0.6)
    missed = False
    for name, (sources, arrays, threads, settings) in cases(side).items():
        options = {"bind": {"Settings": settings} if settings else {}, "zero_workgroup": False}
        arms = {
            language: [gx.Compute("kernel", source, threads=threads, **options)]
            for language, source in sources.items()
        }
        wgsl, *others = (
            gx.compare(arrays, arms, budget=budget, progress=False).summary().itertuples()
        )
        for row in others:
            ratio, low, high = 1 / row.speedup, 1 / row.high, 1 / row.low
            verdict = "met" if high <= TARGET else "MISSED" if low > TARGET else "too noisy to tell"
            missed |= low > TARGET
            print(
                f"{name} in {row.Index}: {ratio:.3f} times the {wgsl.median_ms:.4f} ms of WGSL "
                f"({low:.3f} to {high:.3f}), at most {TARGET}: {verdict}; "
                f"outputs differ by {row.max_error:g}",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
