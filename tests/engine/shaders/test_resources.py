"""Buffers, textures, shared memory, atomics and waves in translated shaders, against NumPy."""

import numpy as np
import pytest

import gpuexp as gx
from tests.engine.graph.kit import after, two_boxes
from tests.engine.shaders.kit import run

RANDOM = np.random.default_rng(2)
MATRIX = np.arange(1, 13, dtype="f4").reshape(3, 4)


def test_values_land_where_hlsl_reads_them():
    source = """
    struct Light { float3 at; float reach; int2 tile; };
    cbuffer Settings : register(b0) {
        uint count; float2 offset; float3 tint; bool is_on; float weights[3]; float after;
        row_major float3x4 by_rows; column_major float3x4 by_columns; float3x4 plain;
        Light lights[2]; float2x2 turns[2]; half small; float never_read;
    };
    StructuredBuffer<float3> points : register(t0);
    RWStructuredBuffer<float> result : register(u0);
    float loose;
    [numthreads(1, 1, 1)] void CSMain(uint i : SV_DispatchThreadID) {
        float4 p = float4(points[1], 1);
        float all[] = { count, offset.y, tint.z, is_on, weights[i + 2], after, mul(by_rows, p).y,
            mul(by_columns, p).y, mul(p.xyz, plain).w, by_rows[i + 2][1], by_columns[i + 2][1],
            lights[i + 1].reach, lights[1].tile.y, turns[i + 1]._m01, small, loose };
        for (int k = 0; k < 16; k++) result[k] = all[k];
    }"""
    lights = [{"at": (0, 0, 0), "reach": 8 + at, "tile": (1, -at)} for at in (1, 2)]
    settings = {"count": 3, "offset": (4, 5), "tint": (0, 0, 6), "is_on": True, "after": 7}
    settings |= dict.fromkeys(("by_rows", "by_columns", "plain"), MATRIX)
    settings |= {"weights": [1, 2, 3], "lights": lights, "turns": [np.eye(2), [[1, 2], [3, 4]]]}
    points = np.array([[0, 0, 0], [1, 10, 100]], "f4")
    bind = {"Settings": settings, "small": 0.5, "loose": 9}
    found = run(source, 1, bind=bind, points=points, result=np.zeros(16, "f4"))["result"]
    row, column = (MATRIX @ [1, 10, 100, 1])[1], (points[1] @ MATRIX)[3]
    assert found.tolist() == [3, 5, 6, 1, 3, 7, row, row, column, 10, 10, 10, -2, 2, 0.5, 9]


def test_a_cbuffer_takes_the_bytes_that_direct3d_would():
    source = """cbuffer Raw { uint a; float2 b; float3 c; float d[2]; float e; float2x2 m; };
    RWStructuredBuffer<float> result;
    [numthreads(1, 1, 1)] void main() {
        result[0] = b.x; result[1] = c.x; result[2] = d[1]; result[3] = e; result[4] = m[0][1];
    }"""
    found = run(
        source, 1, bind={"Raw": np.arange(22, dtype="f4").view("u1")}, result=np.zeros(5, "f4")
    )
    assert found["result"].tolist() == [1, 4, 12, 13, 20]


def test_a_pragma_stores_matrices_by_rows_and_minimum_precision_is_half():
    source = """#pragma pack_matrix(row_major)
    StructuredBuffer<float2x2> matrices; RWStructuredBuffer<float> result;
    [numthreads(1, 1, 1)] void main() {
        min16float2 row = min16float2(matrices[0][0]); result[0] = row.y; result[1] = min16int(7);
    }"""
    found = run(source, 1, matrices=np.array([[[1, 2], [3, 4]]], "f4"), result=np.zeros(2, "f4"))
    assert found["result"].tolist() == [2, 7]


def test_values_land_where_glsl_reads_them():
    source = """#version 450
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const int STEPS = 1;
    layout(binding = 0, std140) uniform Settings {
        uint count; vec2 offset; float weights[2]; mat4x3 plain; layout(row_major) mat4x3 by_rows;
    } settings;
    layout(push_constant) uniform Push { float scale; };
    layout(binding = 1, std430) buffer Out { float result[]; };
    void main() {
        vec4 p = vec4(1, 10, 100, 1);
        float all[8] = float[](settings.offset.y, settings.weights[settings.count],
            (settings.plain * p).y, (settings.by_rows * p).y, settings.by_rows[3][settings.count],
            scale, STEPS * 2, result.length());
        result[gl_LocalInvocationIndex] = all[gl_LocalInvocationIndex];
    }"""
    settings = {"count": 1, "offset": (4, 5), "weights": (2, 3), "plain": MATRIX, "by_rows": MATRIX}
    bind, constants = {"settings": settings, "scale": 6}, {0: 8, "STEPS": 21}
    found = run(source, 1, bind=bind, constants=constants, result=np.zeros(8, "f4"))["result"]
    assert found.tolist() == [5, 3, 773, 773, 8, 6, 42, 8]


def test_structured_byte_address_and_typed_buffers():
    source = """
    struct Particle { float3 at; half2 size; uint id; float3 velocity; };
    RWStructuredBuffer<Particle> particles; ByteAddressBuffer words; RWByteAddressBuffer raw;
    Buffer<float2> pairs; RWBuffer<int> typed; RWStructuredBuffer<half> halves;
    AppendStructuredBuffer<uint> kept; StructuredBuffer<float2x3> matrices;
    void move(inout Particle p) { p.at += p.velocity; p.size = p.size.yx; }
    [numthreads(8, 1, 1)] void main(uint i : SV_DispatchThreadID) {
        uint count, stride; particles.GetDimensions(count, stride);
        if (i >= count) return;
        move(particles[i]);
        particles[i].id = stride + matrices[0][1][0];
        raw.Store2(8 * i, words.Load3(4 * i).zx + asuint(words.Load<float>(0)));
        typed[i] = -pairs[i].y;
        halves[i] = halves[i] * 2;
        if (i % 2) kept.Append(i);
    }"""
    particle = np.dtype([("at", "3f4"), ("size", "2f2"), ("id", "u4"), ("velocity", "3f4")])
    particles, words = np.zeros(6, particle), np.arange(5, 15, dtype="u4")
    for name in ("at", "size", "velocity"):
        particles[name] = RANDOM.integers(0, 99, particles[name].shape)
    found = run(
        source,
        6,
        particles=particles,
        words=words,
        raw=np.zeros((6, 2), "u4"),
        pairs=np.arange(12, dtype="f4").reshape(6, 2),
        typed=np.zeros(6, "i4"),
        halves=np.arange(6, dtype="f2"),
        kept=np.zeros(4, "u4"),
        kept_counter=np.zeros(1, "u4"),
        matrices=np.arange(6, dtype="f4"),
    )
    assert (found["particles"]["at"] == particles["at"] + particles["velocity"]).all()
    assert (found["particles"]["size"] == particles["size"][:, ::-1]).all()
    assert (found["particles"]["id"] == 32 + 1).all()  # A matrix is stored by columns.
    assert (found["raw"] == np.column_stack([words[2:8], words[:6]]) + 5).all()
    assert found["typed"].tolist() == [-1, -3, -5, -7, -9, -11]
    assert found["halves"].tolist() == [0, 2, 4, 6, 8, 10]
    assert (sorted(found["kept"]), found["kept_counter"][0]) == ([0, 1, 3, 5], 3)


def test_a_buffers_hidden_counter():
    source = """RWStructuredBuffer<uint> queue : register(u0); RWStructuredBuffer<uint> stack;
    [numthreads(4, 1, 1)] void main(uint i : SV_DispatchThreadID) {
        queue[queue.IncrementCounter()] = 1 + stack[stack.DecrementCounter()];
    }"""
    arrays = {"queue": np.zeros(5, "u4"), "stack": np.arange(10, 16, dtype="u4")}
    found = run(source, 4, **arrays, stack_counter=np.array([5], "u4"))
    assert (sorted(found["queue"][:4]), found["stack_counter"][0]) == ([12, 13, 14, 15], 1)


def test_groupshared_memory_and_interlocked_operations():
    source = """
    StructuredBuffer<int> values; RWStructuredBuffer<uint> histogram; RWStructuredBuffer<int> ends;
    RWByteAddressBuffer raw; RWStructuredBuffer<float3> sums; RWStructuredBuffer<uint> tickets;
    groupshared uint bins[16]; groupshared float3 partial[64];
    [numthreads(8, 8, 1)] void main(uint3 group : SV_GroupID, uint t : SV_GroupIndex) {
        uint i = group.x * 64 + t, old; int value = values[i];
        if (t < 16) bins[t] = 0;
        partial[t] = float3(value, 1, t);
        GroupMemoryBarrierWithGroupSync();
        InterlockedAdd(bins[value & 15], 1);
        [unroll] for (uint reach = 32; reach > 0; reach >>= 1) {
            if (t < reach) partial[t] += partial[t + reach];
            GroupMemoryBarrierWithGroupSync();
        }
        if (t < 16) InterlockedAdd(histogram[t], bins[t]);
        if (t == 0) sums[group.x] = partial[0];
        InterlockedMin(ends[0], value); InterlockedMax(ends[1], value);
        InterlockedXor(ends[2], value);
        raw.InterlockedMax(0, asuint(value)); raw.InterlockedOr(4, 1u << (t % 20));
        raw.InterlockedAdd(8, 1, tickets[i]);
        raw.InterlockedCompareExchange(12, 0, i + 1, old);
        if (old == 0) raw.InterlockedAdd(16, i + 1);
    }"""
    values = RANDOM.integers(-999, 999, 256).astype("i4")
    zeros = {"histogram": (16, "u4"), "ends": (3, "i4"), "raw": (5, "u4"), "sums": ((4, 3), "f4")}
    arrays = {name: np.zeros(*each) for name, each in zeros.items()}
    found = run(source, (32, 8), values=values, tickets=np.zeros(256, "u4"), **arrays)
    assert (found["histogram"] == np.bincount(values & 15)).all()
    assert found["sums"].tolist() == [[each.sum(), 64, 2016] for each in values.reshape(4, 64)]
    assert found["ends"].tolist() == [values.min(), values.max(), np.bitwise_xor.reduce(values)]
    assert found["raw"][:3].tolist() == [values.view("u4").max(), 2**20 - 1, 256]
    assert found["raw"][3] == found["raw"][4] > 0
    assert sorted(found["tickets"]) == list(range(256))


def test_atomics_and_shared_memory_in_glsl():
    source = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Totals { int least; uint count; float mean; uint odd[]; } totals;
    layout(binding = 1) readonly buffer In { int values[]; };
    shared int sum;
    void main() {
        int value = values[gl_LocalInvocationID.x];
        if (gl_LocalInvocationIndex == 0) sum = 0;
        memoryBarrierShared(); barrier();
        atomicAdd(sum, value); atomicMin(totals.least, value);
        if ((value & 1) == 1) totals.odd[atomicAdd(totals.count, 1)] = gl_LocalInvocationIndex;
        barrier();
        totals.mean = float(sum) / 64.0;
    }"""
    values = RANDOM.integers(-999, 999, 64).astype("i4")
    found = run(source, 64, values=values, totals=np.zeros(4 * 67, "u1"))["totals"].view("u4")
    assert (found.view("i4")[0], found.view("f4")[2]) == (values.min(), values.mean())
    assert sorted(found[3 : 3 + found[1]]) == np.flatnonzero(values & 1).tolist()


@pytest.mark.parametrize("size", ["64, 1, 1", "8, 8, 1"])
def test_wave_operations(size):
    calls = """WaveGetLaneCount(), WaveGetLaneIndex(), WaveActiveSum(v), WavePrefixSum(v),
        WaveActiveMin(v), WaveActiveMax(uint(v)), WaveActiveBitOr(uint(v)), WaveReadLaneFirst(v),
        WaveReadLaneAt(v, 2), WaveIsFirstLane(), WaveActiveCountBits(v > 0),
        WavePrefixCountBits(v > 0), WaveActiveAnyTrue(v > 80), WaveActiveAllEqual(v > -80),
        WaveActiveBallot(v > 0).x & 15, WaveActiveSum(v * 0.5) * 2"""
    source = f"""StructuredBuffer<int> values; RWStructuredBuffer<int> result;
    [numthreads({size})] void main(uint t : SV_GroupIndex) {{
        int v = values[t]; int all[] = {{ {calls} }};
        for (int k = 0; k < 16; k++) result[t * 16 + k] = all[k];
    }}"""
    values = RANDOM.integers(-99, 99, 64).astype("i4")
    found = run(source, 1, values=values, result=np.zeros(64 * 16, "i4"))["result"].reshape(64, 16)
    lanes = min(found[0, 0], 64)
    for v, rows in zip(values.reshape(-1, lanes), found.reshape(-1, lanes, 16), strict=True):
        lane, over, bits = np.arange(lanes), v > 0, np.bitwise_or.reduce(v)
        expected = [lane, v.sum(), v.cumsum() - v, v.min(), v[v.view("u4").argmax()], bits, v[0]]
        expected += v[2], lane == 0, over.sum(), over.cumsum() - over, (v > 80).any()
        expected += len({*(v > -80)}) == 1, over[:4] @ [1, 2, 4, 8], v.sum()
        assert rows[:, 1:].tolist() == np.column_stack(np.broadcast_arrays(*expected)).tolist()


def test_textures_and_samplers():
    source = """
    Texture2D<float> Heights; Texture2DArray<uint2> Layers; Texture3D<float> Volume;
    SamplerState Smooth, Tiled; RWTexture2D<float4> Samples; RWTexture2D<float4> Gathered;
    RWTexture2D<uint> Counts; RWTexture2D<unorm float4> Bytes;
    float fetch(Texture2D<float> map, SamplerState how, float2 uv) {
        return map.SampleLevel(how, uv, 0);
    }
    [numthreads(8, 8, 1)] void main(uint2 p : SV_DispatchThreadID) {
        float2 size; Heights.GetDimensions(size.x, size.y);
        float2 corner = (p + 1) / size;
        Samples[p] = float4(fetch(Heights, Smooth, corner), fetch(Heights, Tiled, (p + 1.5) / size),
            Heights.Load(int3(p / 2, 1)), Volume[uint3(p, 1)]);
        Gathered[p] = Heights.GatherRed(Smooth, corner);
        Counts[p] += Layers[uint3(p, 1)].y;
        Bytes[p] = Heights[p];
    }"""
    heights, volume = RANDOM.random((4, 8), "f4"), RANDOM.random((2, 4, 8), "f4")
    layers = RANDOM.integers(0, 99, (2, 4, 8, 2)).astype("u4")
    found = run(
        source,
        (8, 4),
        bind={"Tiled": "nearest repeat"},
        Heights=gx.Texture("Heights", heights, mips=2),
        Layers=gx.Texture("Layers", layers),
        Volume=gx.Texture("Volume", volume, size=(8, 4, 2)),
        Samples=gx.Texture("Samples", size=(8, 4)),
        Gathered=gx.Texture("Gathered", size=(8, 4)),
        Counts=gx.Texture("Counts", np.ones((4, 8), "u4")),
        Bytes=gx.Texture("Bytes", size=(8, 4), format="rgba8unorm"),
    )
    wide = np.pad(heights, (0, 1), "edge")
    quad = np.dstack([wide[1:, :-1], wide[1:, 1:], wide[:-1, 1:], heights])
    halved = heights.reshape(2, 2, 4, 2).mean((1, 3)).repeat(2, 0).repeat(2, 1)
    expected = np.dstack([quad.mean(2), np.roll(heights, (-1, -1), (0, 1)), halved, volume[1]])
    assert found["Samples"] == pytest.approx(expected, abs=0.005)
    assert (found["Gathered"] == quad).all()
    assert (found["Counts"] == 1 + layers[1, ..., 1]).all()
    assert found["Bytes"][..., 2] == pytest.approx(heights * 255, abs=0.6)


def test_slang_with_generics_interfaces_and_a_module(tmp_path):
    (tmp_path / "some-ops.slang").write_text("""
    public interface IOp { float apply(float a, float b); }
    public struct Largest : IOp { public float apply(float a, float b) { return max(a, b); } }""")
    (tmp_path / "fold.slang").write_text("""import some_ops;
    float fold<T : IOp, let N : int>(T op, StructuredBuffer<float> all, uint start) {
        var total = all[start];
        for (int i = 1; i < N; i++) total = op.apply(total, all[start + i]);
        return total;
    }
    [shader("compute")] [numthreads(4, 1, 1)]
    void fold_rows(uint i : SV_DispatchThreadID, uniform StructuredBuffer<float> values,
                   uniform RWStructuredBuffer<float> result, uniform float scale) {
        Largest op;
        result[i] = scale * fold<Largest, 5>(op, values, 5 * i);
    }""")
    values = RANDOM.random(20, "f4")
    arrays = {"values": values, "result": np.zeros(4, "f4")}
    found = run(tmp_path / "fold.slang", 4, bind={"scale": 2}, **arrays)["result"]
    assert (found == 2 * values.reshape(4, 5).max(1)).all()


DRAWN = {
    "hlsl": """cbuffer View { float4x4 Transform; };
    struct ToPixel { float4 at : SV_Position; float2 uv : TEXCOORD0; uint id : ID; };
    ToPixel VSMain(float2 corner : POSITION, uint id : SV_InstanceID) {
        ToPixel o = { mul(Transform, float4(corner, 0, 1)), corner, id + 3 }; return o;
    }
    float4 PSMain(uint id : ID, float2 uv : TEXCOORD0) : SV_Target {
        float slope = ddx(uv.x); clip(uv.x - 0.25); return float4(uv, id, slope);
    }""",
    "glsl": [
        """#version 450
        layout(binding = 0) uniform View { mat4 Transform; };
        layout(location = 0) in vec2 corner;
        layout(location = 0) out vec2 uv; layout(location = 1) flat out int id;
        void main() {
            uv = corner; id = gl_InstanceIndex + 3; gl_Position = Transform * vec4(corner, 0, 1);
        }""",
        """#version 450
        layout(location = 0) in vec2 uv; layout(location = 1) flat in int id;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(uv, id, dFdx(uv.x)); if (uv.x < 0.25) discard; }""",
    ],
    "opengl": [
        """#version 330 core
        uniform mat4 Transform; in vec2 corner; out vec2 uv; flat out int id;
        void main() { uv = corner; id = 3; gl_Position = Transform * vec4(corner, 0, 1); }""",
        """#version 330 core
        flat in int id; in vec2 uv; out vec4 color;
        void main() { color = vec4(uv, id, dFdx(uv.x)); if (uv.x < 0.25) discard; }""",
    ],
}


@pytest.mark.parametrize("language", DRAWN)
def test_a_vertex_and_a_fragment_shader(language):
    transform = np.array([[2, 0, 0, -1], [0, -2, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]])
    drawn = gx.Raster(
        "drawn",
        DRAWN[language],
        vertices=gx.Buffer("corner", np.array([[0, 0], [2, 0], [0, 2]], "f4")),
        bind={"Transform": transform},
        targets="target",
    )
    target = gx.Texture("target", size=(8, 4), format="rgba32float")
    found = after(gx.Arrays(target=target), [drawn], "target")
    u, v = np.meshgrid((np.arange(8) + 0.5) / 8, (np.arange(4) + 0.5) / 4)
    expected = np.dstack(np.broadcast_arrays(u, v, 3, 1 / 8)) * (u > 0.25)[..., None]
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_kernel_reads_and_writes_a_scenes_colour():
    source = """Texture2D<float4> Input; RWTexture2D<float4> Output;
    [numthreads(8, 8, 1)] void main(uint2 p : SV_DispatchThreadID) { Output[p] = Input[p].bgra; }"""
    swap, scene = (
        gx.Compute("swap", source, bind={"Input": "color", "Output": "color"}),
        two_boxes(),
    )
    plain, swapped = (gx.render(scene, each, size=(32, 24)) for each in ([], [swap]))
    assert (plain != swapped).any()
    assert (plain[..., [2, 1, 0, 3]] == swapped).all()
