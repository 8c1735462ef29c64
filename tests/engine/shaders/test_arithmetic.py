"""Translated arithmetic and control flow, against NumPy and Python."""

import numpy as np
import pytest

from tests.engine.shaders.kit import run

COUNT = 256
RANDOM = np.random.default_rng(1)
EDGES = [0, 1, -1, 7, -7, 2**31 - 1, -(2**31) + 1, 31, 32, 33, -32, 65_536]
PAIRS = np.array([(x, y) for x in EDGES for y in EDGES if y])
a, b = np.vstack([PAIRS, RANDOM.integers(-(2**31), 2**31, (COUNT - len(PAIRS), 2))]).T
u, v = a % 2**32, b % 2**32
x, y = RANDOM.uniform(-9, 9, (2, COUNT)).astype("f4").astype(float)
x[:4] = 0.5, 1.5, -2.5, -0.25

FRAMES = {
    "hlsl": """StructuredBuffer<int> whole; StructuredBuffer<float> real;
        RWStructuredBuffer<TYPE> result; HEAD
        [numthreads(64, 1, 1)] void main(uint n : SV_DispatchThreadID) { BODY }""",
    "glsl": """#version 450
        layout(binding = 0) buffer A { int whole[]; };
        layout(binding = 1) buffer B { float real[]; };
        layout(binding = 2) buffer C { TYPE result[]; }; HEAD
        layout(local_size_x = 64) in; void main() { uint n = gl_GlobalInvocationID.x; BODY }""",
}
INPUTS = """int a = whole[2 * n], b = whole[2 * n + 1]; uint u = uint(a), v = uint(b);
    float x = real[2 * n], y = real[2 * n + 1];\n"""


def check(language, type, cases, head=""):
    stores = (
        f"result[n * {len(cases)} + {at}] = {type}({code});\n" for at, code in enumerate(cases)
    )
    source = FRAMES[language].replace("TYPE", type).replace("HEAD", f"\n{head}\n")
    found = run(
        source.replace("BODY", INPUTS + "".join(stores)),
        COUNT,
        whole=np.column_stack([a, b]).astype("i4").ravel(),
        real=np.column_stack([x, y]).astype("f4").ravel(),
        result=np.zeros(COUNT * len(cases), f"{type[0]}4"),
    )["result"].reshape(COUNT, -1)
    wrong = {}
    for column, (code, expected) in zip(found.T, cases.items(), strict=True):
        if type == "uint":
            is_right = column == np.asarray(expected).astype(np.int64) % 2**32
        else:
            is_right = np.isclose(column, expected, rtol=1e-3, atol=1e-3)
        if not is_right.all():
            at = is_right.argmin()
            wrong[code] = at, column[at], np.broadcast_to(expected, COUNT)[at]
    assert not wrong


def each(function, *arrays):
    return [function(*values) for values in zip(*(one.tolist() for one in arrays), strict=True)]


def quotient(p, q):
    return np.sign(p) * np.sign(q) * (abs(p) // abs(q))


def bits(values):
    return np.asarray(values, "f4").view("u4")


def half_bits(values):
    return values.astype("f2").view("u2").astype(int)


WHOLE = {
    "a + b": a + b,
    "a - b": a - b,
    "a * b": a * b,
    "-a": -a,
    "a / b": quotient(a, b),
    "u / v": u // v,
    "u % v": u % v,
    "a >> (v & 31u)": a >> (v & 31),
    "u >> (b & 31)": u >> (b & 31),
    "a << (b & 31)": a << (b & 31),
    "~a ^ (a & b | 5)": ~a ^ (a & b | 5),
    "a < b": a < b,
    "u < v": u < v,
    "a >= b || u == 7u": (a >= b) | (u == 7),
    "a < 0 && !(v <= 9u)": (a < 0) & (v > 9),
    "(a > 0) != (b > 0)": (a > 0) != (b > 0),
    "min(a, b)": np.minimum(a, b),
    "max(u, v)": np.maximum(u, v),
    "clamp(a, -5, 9)": a.clip(-5, 9),
    "clamp(u, 5u, 9u)": u.clip(5, 9),
    "abs(a)": abs(a),
    "sign(a)": np.sign(a),
    "int(x)": np.trunc(x),
    "abs(x)": np.trunc(abs(x)),
    "a > b ? u : v": np.where(a > b, u, v),
    "a + -2147483647 - 1": a - 2**31,
    "isnan(sqrt(x))": x < 0,
    "isinf(exp(x * 1000.0))": x * 1000 > np.log(np.finfo("f4").max),
}
LOWEST = each(lambda p: (p & -p).bit_length() - 1, u)
HIGHEST = each(lambda p: p.bit_length() - 1, u)
HIGHEST_SIGNED = each(lambda p: max(p, ~p).bit_length() - 1, a)
REVERSED = each(lambda p: int(f"{p:032b}"[::-1], 2), u)
WHOLE_IN = {
    "hlsl": {
        "a % b": a - quotient(a, b) * b,
        "u << v": u << (v & 31),
        "a >> b": a >> (b & 31),
        "countbits(u)": np.bitwise_count(u),
        "firstbitlow(u)": LOWEST,
        "firstbithigh(u)": HIGHEST,
        "firstbithigh(a)": HIGHEST_SIGNED,
        "reversebits(u)": REVERSED,
        "asuint(x)": bits(x),
        "f32tof16(floor(x))": half_bits(np.floor(x)),
        "mad(a, b, 3)": a * b + 3,
        "dot(int2(a, b), int2(3, -2))": 3 * a - 2 * b,
        "any(int3(a, b, 3) < 0) + 2 * all(uint2(u, v) > 9)": ((a < 0) | (b < 0))
        + 2 * ((u > 9) & (v > 9)),
        "dot4add_u8packed(u, 0x01000002, 5)": 2 * (u & 255) + (u >> 24) + 5,
        "(int2(a, b) % 5).y": np.fmod(b, 5),
        "uint64_t(u) * v >> 32": each(lambda p, q: p * q >> 32, u, v),
        "int64_t(a) * b >> 40": a * b >> 40,
        "int(int16_t(a) + int16_t(b))": (a + b).astype("i2"),
        "uint16_t(u) >> uint16_t(3)": u % 65_536 >> 3,
        "int(int16_t(a) / int16_t(7))": quotient(a.astype("i2").astype(int), 7),
    },
    "glsl": {
        "a % b": a % b,
        "(ivec2(a, b) % ivec2(5, -5)).y": b % -5,
        "bitCount(u)": np.bitwise_count(u),
        "findLSB(u)": LOWEST,
        "findMSB(u)": HIGHEST,
        "findMSB(a)": HIGHEST_SIGNED,
        "bitfieldReverse(u)": REVERSED,
        "bitfieldExtract(a, 4, 8)": (a >> 4).astype("i1"),
        "bitfieldExtract(u, 4, 8)": u >> 4 & 255,
        "bitfieldInsert(u, v, 8, 4)": u & ~0xF00 | (v & 15) << 8,
        "floatBitsToUint(x)": bits(x),
        "packHalf2x16(floor(vec2(x, y)))": half_bits(np.floor(x)) | half_bits(np.floor(y)) << 16,
        "mix(uvec2(1, 2), uvec2(u, v), lessThan(ivec2(a, b), ivec2(0))).y": np.where(b < 0, v, 2),
        "carried(u, v)": (u + v) // 2**32 + 2 * (u < v),
        "high(a, b)": a * b >> 32,
    },
}
WHOLE_HEADS = {
    "hlsl": "",
    "glsl": """uint carried(uint p, uint q) { uint c, d; uaddCarry(p, q, c); usubBorrow(p, q, d);
            return c + 2u * d; }
        int high(int p, int q) { int h, l; imulExtended(p, q, h, l); return h; }""",
}


@pytest.mark.parametrize("language", FRAMES)
def test_whole_numbers(language):
    check(language, "uint", WHOLE | WHOLE_IN[language], WHOLE_HEADS[language])


ramp = ((x + 2) / 7).clip(0, 1)
REAL = {
    "float(a)": a,
    "float(u)": u,
    "x / y - x * y": x / y - x * y,
    "floor(x) + 20.0 * ceil(y)": np.floor(x) + 20 * np.ceil(y),
    "trunc(x)": np.trunc(x),
    "sign(x) * sqrt(abs(x))": np.sign(x) * abs(x) ** 0.5,
    "step(x, y)": y >= x,
    "smoothstep(-2.0, 5.0, x)": ramp * ramp * (3 - 2 * ramp),
    "pow(abs(x), y / 4.0)": abs(x) ** (y / 4),
    "sin(x) + 2.0 * cos(y) + tanh(x)": np.sin(x) + 2 * np.cos(y) + np.tanh(x),
    "asin(x / 10.0) + 2.0 * acos(y / 10.0)": np.arcsin(x / 10) + 2 * np.arccos(y / 10),
    "exp2(x) + log2(abs(y)) + log(abs(x))": 2**x + np.log2(abs(y)) + np.log(abs(x)),
    "degrees(x) + radians(y)": np.degrees(x) + np.radians(y),
    "length(x) + distance(x, y) + normalize(y)": abs(x) + abs(x - y) + np.sign(y),
    "parts(x)": 100 * np.trunc(x) + np.modf(x)[0],
    "min(1.0 / 0.0, x)": x,
}
TURN = np.array([[x, y], [np.ones(COUNT), np.full(COUNT, 30)]]).transpose(2, 0, 1)
REAL_IN = {
    "hlsl": {
        "x % y": np.fmod(x, y),
        "fmod(x, y)": np.fmod(x, y),
        "frac(x)": x % 1,
        "round(x)": np.round(x),
        "atan2(x, y)": np.arctan2(x, y),
        "lerp(x, y, 0.25) + saturate(x) + rsqrt(abs(y))": 0.75 * x
        + y / 4
        + x.clip(0, 1)
        + abs(y) ** -0.5,
        "ldexp(x, 3.0) + log10(abs(y)) + rcp(y)": 8 * x + np.log10(abs(y)) + 1 / y,
        "cross(float3(x, y, 1), float3(2, 3, 4)).y": 2 - 4 * x,
        "reflect(float2(x, y), float2(0, 1)).y": -y,
        "mul(float2x3(x, y, 1, 2, 3, 4), float3(1, 10, 100)).x": x + 10 * y + 100,
        "mul(float2(1, 10), float2x3(x, y, 1, 2, 3, 4)).y": y + 30,
        "mul(float2x2(x, y, 1, 30), float2x2(1, 2, 3, 4))._m01": 2 * x + 4 * y,
        "(float2x2(x, y, 1, 30) * float2x2(1, 2, 3, 4))[0][1]": 2 * y,
        "transpose(float2x3(x, y, 1, 2, 3, 4))[n % 3][0]": np.choose(
            np.arange(COUNT) % 3, [x, y, 1]
        ),
        "determinant(float2x2(x, y, 1, 30))": np.linalg.det(TURN),
        "half(x) * half(2) + half(0.0)": x.astype("f2") * 2,
        "dot(half2(floor(x), 2), half2(3, floor(y)))": 3 * np.floor(x) + 2 * np.floor(y),
        "f16tof32(0x3c00 + (u & 255))": 1 + (u & 255) / 1024,
    },
    "glsl": {
        "mod(x, y)": x % y,
        "mod(vec2(x, y), 2.0).y": y % 2,
        "fract(x)": x % 1,
        "roundEven(x)": np.round(x),
        "atan(x, y)": np.arctan2(x, y),
        "mix(vec2(x), vec2(y), 0.25).y": 0.75 * x + y / 4,
        "(mat3x2(x, y, 1, 2, 3, 4) * vec3(1, 10, 100)).y": y + 420,
        "(vec2(1, 10) * mat3x2(x, y, 1, 2, 3, 4)).x": x + 10 * y,
        "(mat2(x, 1, y, 30) * mat2(1, 3, 2, 4))[1][0]": 2 * x + 4 * y,
        "matrixCompMult(mat2(x, 1, y, 30), mat2(1, 3, 2, 4))[1][0]": 2 * y,
        "(-mat2(x, 1, y, 30) + 1.0)[1][0]": 1 - y,
        "inverse(mat2(x, 1, y, 30))[1][0]": np.linalg.inv(TURN)[:, 0, 1],
        "inverse(mat3(1, 0, 0, x, 1, 0, 0, y, 1))[2][0]": x * y,
        "inverse(mat4(1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1, 0, x, y, 0, 1))[3][1]": -y / 2,
        "outerProduct(vec2(x, y), vec3(2, 3, 4))[2][1]": 4 * y,
        "faceforward(vec2(1), vec2(x, 0), vec2(1, 0)).x": -np.sign(x),
        "unpackUnorm4x8(u).y": (u >> 8 & 255) / 255,
    },
}


@pytest.mark.parametrize("language", FRAMES)
def test_real_numbers_and_matrices(language):
    head = "float parts(float p) { float whole; float rest = modf(p, whole); "
    check(language, "float", REAL | REAL_IN[language], head + "return 100.0 * whole + rest; }")


FLOW = """
uint skipping(uint n) {
    uint sum = 0u;
    for (uint i = 0u; i < n % 23u; i++) {
        if (i % 3u == 1u) continue;
        uint j = 0u;
        do { j++; if (j == 2u) continue; if (j + i > 15u) break; sum += i * j; } while (j < 4u);
        if (sum > 400u) return sum + 1000u;
    }
    return sum;
}
uint falling(int n) {
    uint sum = 0u;
    switch (n % 7 - 2) {
        case -2: sum += 1u;
        case -1: sum += 10u; if (n > 99) break;
        case 0: case 1: sum += 100u; break;
        default: sum += 1000u;
        case 4: sum += 10000u;
    }
    return sum;
}
uint switching(uint n) {
    uint sum = 0u;
    while (true) {
        n++;
        switch (n % 5u) {
            case 0u: continue;
            case 1u: for (int k = 0; k < 9; k++) { if (k == 2) break; sum += 3u; } break;
            case 2u: switch (n % 3u) { case 0u: continue; case 1u: return sum; default: break; }
            default: sum += n;
        }
        if (sum > 500u) break;
    }
    return sum + 7u;
}
uint swapping(uint n) {
    uint p = 1u, q = 2u, last = 0u;
    for (uint i = 0u; i < n % 9u; i++) { last = p; uint t = p; p = q; q = t + i; }
    return p + 100u * q + 10000u * last;
}
bool counted(inout uint calls, bool answer) { calls++; return answer; }
uint lazy(uint n) {
    uint calls = 0u;
    bool found = (counted(calls, n % 2u == 0u) && counted(calls, n % 3u == 0u))
        || counted(calls, n > 99u);
    return calls + (found ? 10u : 0u);
}
struct Pair { uint first; uint rest[3]; };
void split(uint n, out uint low, inout uint high) { low = n % 10u; high += n / 10u; }
void change(inout Pair pair, uint n) { split(n, pair.rest[n % 3u], pair.first); }
uint unchanged(Pair pair) { pair.first = 0u; return pair.rest[1]; }
STATIC const uint PRIMES[4] = {2u, 3u, 5u, 7u};
uint looking(uint n) {
    uint same[4] = PRIMES, edited[4] = PRIMES;
    edited[n % 3u] = 9u;
    return PRIMES[n % 4u] + 10u * same[n / 4u % 4u] + 100u * edited[n % 4u]
        + 1000u * PRIMES[n % 2u];
}
STATIC uint total = 5u;
uint passing(uint n) {
    Pair pair; pair.first = 1u; pair.rest[0] = 20u; pair.rest[1] = 30u; pair.rest[2] = 40u;
    change(pair, n);
    uint second = unchanged(pair), low;
    split(n, low, total);
    return pair.first + 100u * pair.rest[0] + 10000u * second + 1000000u * (total + low);
}
"""


def skipping(n):
    total = 0
    for i in (i for i in range(n % 23) if i % 3 != 1):
        total += sum(i * j for j in (1, 3, 4) if j + i <= 15)
        if total > 400:
            return total + 1000
    return total


def falling(n):
    steps = {-2: 11 if n > 99 else 111, -1: 10 if n > 99 else 110, 0: 100, 1: 100, 4: 10_000}
    return steps.get(n % 7 - 2, 11_000)


def switching(n):
    total = 0
    while total <= 500:
        n += 1
        if n % 5 == 2 and n % 3 == 1:
            return total
        if n % 5 and not (n % 5 == 2 and n % 3 == 0):
            total += 6 if n % 5 == 1 else n
    return total + 7


def swapping(n):
    p, q, last = 1, 2, 0
    for i in range(n % 9):
        last, p, q = p, q, p + i
    return p + 100 * q + 10_000 * last


def lazy(n):
    return 12 if n % 6 == 0 else 2 + (n % 2 == 0) + 10 * (n > 99)


def looking(n):
    primes = 2, 3, 5, 7
    edited = 9 if n % 3 == n % 4 else primes[n % 4]
    return primes[n % 4] + 10 * primes[n // 4 % 4] + 100 * edited + 1000 * primes[n % 2]


def passing(n):
    rest = [n % 10 if at == n % 3 else 20 + 10 * at for at in range(3)]
    return 1 + n // 10 + 100 * rest[0] + 10_000 * rest[1] + 1_000_000 * (5 + n // 10 + n % 10)


@pytest.mark.parametrize("language", FRAMES)
def test_control_flow_and_parameters(language):
    cases = {
        f"{function.__name__}({'int(n)' if function is falling else 'n'})": each(
            function, np.arange(COUNT)
        )
        for function in (skipping, falling, switching, swapping, lazy, looking, passing)
    }
    cases["uint(LARGE[255u - n])"] = a[::-1]
    head = FLOW + f"STATIC const int LARGE[256] = {{{', '.join(map(str, a))}}};"
    check(language, "uint", cases, head.replace("STATIC", "static" * (language == "hlsl")))
