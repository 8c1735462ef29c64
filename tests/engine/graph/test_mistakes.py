"""Each mistake is a gx.Error that says where and why, and the renderer works afterwards."""

import os

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import device_limits
from gpuexp._engine.gpu.executor import Executor
from tests.engine.graph.kit import Edit, kernel, two_boxes
from tests.support import python

B, T = gx.Buffer, gx.Texture
LIMITS, HUGE = device_limits(), 10**5000
OUT = B("out", dtype="u4", count=4)
VERTEX = "@vertex fn vs() -> @builtin(position) vec4f { return vec4f(); }"
FED = "@vertex fn vs(@location(0) p: vec2f) -> @builtin(position) vec4f { return p.xyxy; }"
FRAGMENT = "@fragment fn fs() -> @location(0) vec4f { return vec4f(); }"


def t(name="t", **options):
    return T(name, **{"size": (4, 4), **options})


def binding(declared, value, body="_ = &v;", **options):
    """The variable at fault is on line 2."""
    body = body if declared.startswith("<") else body.replace("&v", "v")
    wgsl = kernel(f"<storage, read_write> out: array<u32>; {declared}", f"out[0] = 1; {body}")
    bind = {"out": OUT} | ({} if value is ... else {"v": value})
    return lambda f: f.add(gx.Compute("k", wgsl, **{"bind": bind, "groups": 1, **options}))


def code(second_line, body="", size="1", **options):
    """The body is on line 4."""
    head, rest = kernel("<storage, read_write> out: array<u32>", f"{body} out[0] = 1;", size).split(
        "\n", 1
    )
    options = {"bind": {"out": OUT}, "groups": 1, **options}
    return lambda f: f.add(gx.Compute("k", f"{head}\n{second_line}\n{rest}", **options))


def many(declared, count):
    variables = "".join(f"@group(1) @binding({n}) var{declared} v{n}: u32;" for n in range(count))
    bind = {"out": OUT} | {f"v{n}": n for n in range(count)}
    return code(variables, "".join(f"_ = v{n};" for n in range(count)), bind=bind)


def raster(vertex=VERTEX, fragment=FRAGMENT, **options):
    options = {"vertices": 3, "targets": t(), **options}
    return lambda f: f.add(gx.Raster("r", f"{vertex}\n{fragment}", **options))


def returning(*members):
    struct = f"struct Out {{ {', '.join(members)} }}"
    return f"@fragment fn fs() -> Out {{ return Out(); }} {struct}"


def colors(count):
    return returning(*(f"@location({n}) c{n}: vec4f" for n in range(count)))


def meshes(wgsl, **options):
    return lambda f: f.add(gx.Raster("r", wgsl, meshes="gbuffer", **options))


def copying(name, source, target):
    wgsl = kernel("<storage> a: u32; <storage, read_write> b: u32", "b = a;")
    return gx.Compute(name, wgsl, bind={"a": source, "b": target}, groups=1)


def replacing(texture, declared):
    wgsl = kernel(f"v: texture_storage_{declared}", "_ = v;")
    return lambda f: f.add(gx.Compute("k", wgsl, bind={"v": texture}), after="lighting")


def reading(texture):
    shade = gx.Pass("p", "fn shade(p: Pixel) -> vec4f { return read_t(p.uv); }", reads="t")
    return lambda f: binding("v: texture_2d<f32>", texture)(f).add(shade)


def pyramid(frame):
    wgsl = kernel("a: texture_2d<f32>; b: texture_storage_2d<r32float, write>", "_ = a; _ = b;")
    levels = t(mips=2, format="r32float")
    return frame.add(gx.Compute("k", wgsl, bind={"a": levels, "b": levels.view(mip=1)}))


STORED, FLOATS, SAMPLED = (
    "<storage, read_write> v: u32",
    "<storage> v: array<f32>",
    "v: texture_2d<f32>",
)
SAME_MATERIAL = "fn material(in: Fragment) -> Surface { return standard_material(in); }"

# What the message must match, and the mistake.
MISTAKES = {
    # Names
    "line 2: there is no resource 'v'.* 'color'": binding(FLOATS, ...),
    "no variable 'w' to bind; it has: 'out'": code("", bind={"w": 1}),
    "line 2: .*previous\\('zz'\\), which no pass writes.* 'out'": binding(
        FLOATS, gx.previous("zz")
    ),
    "line 4: .*'colr', which no pass writes.* 'color'": code("", "_ = read_colr(vec2f());"),
    "no override 'B'; it has: 'A'": code("override A = 1;", constants={"B": 1}),
    "no entry point 'other'; it has: 'main'": code("", entry="other"),
    "'main'; give entry=": code("@compute @workgroup_size(1) fn other() {}"),
    "line 2: a sampler is one of 'linear'": binding("v: sampler", "cubic"),
    "line 2: 'view' can be read, but not written": binding(STORED, "view"),
    "no material True.* 'rough'": lambda f: f.with_material(SAME_MATERIAL, materials=True),
    "passes is empty": lambda f: f.with_material(SAME_MATERIAL, passes=[]),
    # Types, strides, formats, sizes and dimensions
    "line 2: .*float64, not float32; the dtype that fits": binding(FLOATS, np.ones(3)),
    "line 2: .*12 bytes apart, and the shader's 16": binding(
        "<storage> v: array<vec3f>", np.ones((4, 3), "f4")
    ),
    "line 2: .*has 16 bytes, and the shader needs 32": binding(
        "<storage> v: array<u32, 8>", B("v", dtype="u4", count=4)
    ),
    "line 2: this variable is no texture": binding(FLOATS, t()),
    "line 2: 'v' needs a gx.Texture, an array or a name; got 3": binding(SAMPLED, 3),
    "line 2: 't' is r32uint, and is read as texture_2d<u32>": binding(SAMPLED, t(format="r32uint")),
    "line 2: .*texture_3d<f32>": binding(SAMPLED, t(size=(2, 2, 2))),
    "line 2: .*texture.view\\(layer=0\\)": binding(SAMPLED, t(layers=2)),
    "line 2: 't' has no mip 2; they run from 0 to 1": binding(SAMPLED, t(mips=2).view(mip=2)),
    "line 2: a cube needs six square layers": binding("v: texture_cube<f32>", t(layers=12)),
    "line 2: 'color' is rgba16float, but this declares r32float": binding(
        "v: texture_storage_2d<r32float, write>", "color"
    ),
    "line 2: no texture has the format bgra8unorm.* 'r8unorm'": binding(
        "v: texture_storage_2d<bgra8unorm, write>", t()
    ),
    "holds depth, so it cannot be 3D": binding(SAMPLED, t(size=(2, 2, 2), format="depth32float")),
    "line 2: 'v' cannot be filtered, so bind 'nearest' to the sampler 's'": binding(
        f"{SAMPLED}; s: sampler", "depth", "_ = textureSampleLevel(v, s, vec2f(), 0);"
    ),
    "'output' reads 'color', which is r32uint": replacing(
        T("color", format="r32uint"), "2d<r32uint, write>"
    ),
    "'output' reads 'color'.* needs a 2D texture": replacing(
        T("color", size=(2, 2, 2)), "3d<rgba16float, write>"
    ),
    "line 2: v is a u32, which cannot hold 1.5": binding("<uniform> v: u32", 1.5),
    "line 2: v takes a dict of 'paddle'": binding(
        "<uniform> v: S", {}, "_ = v; } struct S { paddle: f32, _pad0: f32"
    ),
    "line 2: A is a u32, which cannot be about 10": code("override A = 1u;", constants={"A": HUGE}),
    "line 2: A has no default": code("override A: u32;", "_ = A;"),
    "line 2: 't' is r32uint, which takes u32, not vec4<f32>": raster(targets=t(format="r32uint")),
    "line 2: .*has 1 targets.* locations \\[0, 1\\]": raster(fragment=colors(2)),
    "line 2: this returns frag_depth": raster(
        fragment=returning("@location(0) c: vec4f", "@builtin(frag_depth) d: f32")
    ),
    "line 2: Location\\[0\\] .* not provided": raster(
        fragment=FRAGMENT.replace("fs()", "fs(@location(0) a: f32)")
    ),
    "r32uint, which this adapter cannot blend": raster(
        fragment=FRAGMENT.replace("4f", "4u"), targets=t(format="r32uint"), blend="add"
    ),
    "differ in size: 't' is 4x4, 'depth' is 8x8": raster(depth="depth"),
    "line 1: no buffer or field .* is named 'p'": raster(FED),
    "line 1: 'p' is a vec2<f32>, which cannot be read from rows of 2 float64": raster(
        FED, vertices=B("p", np.ones((3, 2)))
    ),
    "line 1: 'p' is at byte 1": raster(
        FED, vertices=B("p", dtype=[("a", "u1"), ("p", "2f4"), ("b", "3u1")], count=3)
    ),
    "indices must hold .* 'u4'": raster(vertices=None, indices=B("i", np.uint16([0, 1]))),
    "indirect needs 4 numbers for each draw": raster(vertices=None, indirect=B("i", count=5)),
    # Order and aliasing
    "cycle: 'gbuffer' -> .*previous\\('color'\\)": lambda f: f.with_material(
        SAME_MATERIAL.replace("{", "{ _ = read_color(vec2f());")
    ),
    "'first' reads 'b' before 'second' writes it": lambda f: f.add(
        copying("first", B("b", count=1), OUT)
    ).add(copying("second", 1, "b")),
    "line 1: pass 'k' writes 'out', and so cannot use it": binding("<storage> v: u32", "out"),
    "writes 'out', and so cannot use it in another way": code("", groups="out"),
    "line 2: .*previous\\('out'\\) can be read, but not written": binding(
        STORED, gx.previous("out")
    ),
    "line 2: .* reads the part of 't' that it writes": pyramid,
    "two different resources named 'out'": binding(STORED, B("out", dtype="u4", count=5)),
    "one texture as two of its targets": raster(fragment=colors(2), targets=[t(), t().view(mip=0)]),
    "line 2: line 1 has this @group and @binding too": code(
        "@group(0) @binding(0) var<uniform> v: u32;", "_ = v;", bind={"out": OUT, "v": 1}
    ),
    # WGSL
    "line 4: expected expression.*\n    _ = ; out": code("var<workgroup> w: u32;", "_ = ;"),
    "line 4: .*`nope`.*\n    w = nope;": code("var<workgroup> w: u32;", "w = nope;"),
    "line 2: this '\\(' is never closed": code("fn f( {} }"),
    "line 4: Operation Add can't work with a vec2<f32> and a vec2<u32>": code(
        "", "_ = vec2f(id.xy) + id.xy;"
    ),
    "line 2: what this returns is not of": code("fn f(a: u32) -> vec2u { return a; }"),
    "line 4: .*argument 0, from 0, is mistyped": code("fn f(a: vec3f) {}", "f(id);"),
    "line 2: this declaration lacks its ';'": code("const a = 1"),
    "line 2: cannot find <common>": code("#include <common>"),
    "line 2: 'v' needs an address space": code("var v: u32;", "_ = v;"),
    "line 2: 'v' needs a @group": code("var<uniform> v: u32;", "_ = v;"),
    "line 2: an array in workgroup memory needs a length": code(
        "var<workgroup> w: array<u32>;", "_ = w[0];"
    ),
    "line 3: cannot work out 'a'": code("const a = b; const b = a;", size="a"),
    "line 2: atomic holds numbers, and not vec2": binding(
        "<storage, read_write> v: atomic<vec2u>", B("v", count=1)
    ),
    "a struct needs members, each with a name": binding(
        "<storage> v: S", B("v", count=1), "_ = v; } struct S { a: u32, a: u32"
    ),
    "line 4: dpdx is for fragment shaders": code("", "_ = dpdx(1.0);"),
    "line 1: a vertex function can only read": raster(
        f"@group(0) @binding(0) var<storage, read_write> v: u32; {VERTEX.replace('{', '{ v = 1;')}",
        bind={"v": OUT},
    ),
    "line 1: this must be fn fragment\\(in: Fragment\\)": meshes("fn fragment() {}"),
    "line 1: this must be fn project": meshes("fn project(p: vec3f) -> vec4f { return p.xyzz; }"),
    "line 1: .* for each target, not Surface": meshes(
        SAME_MATERIAL.replace("fn material", "fn fragment")
    ),
    "line 1: this must be fn light": lambda f: f.with_light("fn light(s: Surface) {}"),
    "line 1: this must be fn shade": lambda f: f.add(gx.Pass("p", "fn shade() {}")),
    # Arguments
    "threads must be 1 to 3 whole numbers": code("", groups=None, threads=(1, 1, 1, HUGE)),
    "writes no texture, so give threads=": code("", groups=None),
    "must take one argument, the time": binding("<uniform> v: u32", lambda: 1),
    "must be code, or a file's Path": lambda f: gx.Compute("k", "sum.wgsl"),
    "holds -1, which uint32 cannot": lambda f: B("b", np.array([-1]), dtype="u4"),
    "holds 1.5, which int32 cannot": lambda f: B("b", [1.5], dtype="i4"),
    "not whole elements": lambda f: B("b", [1, 2, 3], dtype="2f4"),
    "count must be a whole number": lambda f: B("b", [1], count=np.ones(2)),
    "is kept, so none of it is cleared": lambda f: B("b", count=2, keep=True, clear=1),
    "must be numbers, and not": lambda f: T("t", np.zeros((2, 2), "V4")),
    "indices says how many vertices": raster(indices=OUT),
    "indirect says how many instances": raster(vertices=None, instances=5, indirect=OUT),
    "indirect must be a gx.Buffer": raster(vertices=None, indirect=np.uint32([3, 1, 0, 0])),
    "vertices is an empty list": raster(vertices=[]),
    "instances, unless it is a gx.Buffer": raster(instances=None),
    "entry must be names": raster(entry=np.ones(2)),
    "depth_bias, which needs triangles and a depth": raster(depth_bias=-1),
    "depth_bias must be": raster(depth="depth", depth_bias=0.5),
    "min takes no factors": raster(blend=("src", "one", "min")),
}
OVER_LIMITS = {
    "line 3: its workgroup is .* limits are": code("", size=f"{LIMITS.workgroup_threads}, 2"),
    "line 3: it uses .* workgroup memory": code(
        f"var<workgroup> w: array<u32, {LIMITS.workgroup_bytes}>;", "_ = w[0];"
    ),
    "workgroups .* along each axis": code("", groups=LIMITS.groups_a_side + 1),
    "line 2: this device has the groups 0 to": code(
        "@group(99) @binding(0) var<uniform> v: u32;", "_ = v;", bind={"out": OUT, "v": 1}
    ),
    "line 2: .* binds at most .* as storage": binding(FLOATS, B("v", count=1 << 32)),
    "line 2: .* binds at most .* as uniform": binding(
        f"<uniform> v: array<vec4f, {LIMITS.uniform_binding_bytes // 16 + 1}>", [0]
    ),
    "line 2: .* under 2 GiB": binding("<storage> v: array<array<u32, 5000000000>>", OUT),
    "'t' is .*x1x1; this device's limits": binding(SAMPLED, t(size=(LIMITS.texture_side + 1, 1))),
    "'t' is 4x4x.* layers": binding(
        "v: texture_2d_array<f32>", t(layers=LIMITS.texture_layers + 1)
    ),
    "line 2: The number of color attachments 9": raster(
        fragment=colors(9), targets=[t(f"t{n}") for n in range(9)]
    ),
    "rows of 'p' have 8,008 bytes": raster(
        FED, vertices=B("p", dtype=[("p", "2f4"), ("q", "2000f4")], count=3)
    ),
}
if os.environ.get("GPUEXP_LIMITS"):
    OVER_LIMITS |= {
        "line 3: this binds 9 storage buffers; this device's limit is 8": many("<storage>", 8),
        "line 3: this binds 13 uniform buffers; this device's limit is 12": many("<uniform>", 13),
        "line 2: .*bytes per sample": raster(
            fragment=colors(5), targets=[t(f"t{n}") for n in range(5)]
        ),
        "cannot draw to rgba8snorm": raster(targets=t(format="rgba8snorm")),
        "rgba32float, which this adapter cannot blend": raster(
            targets=t(format="rgba32float"), blend="add"
        ),
        "line 2: this adapter has no read_write storage": binding(
            "v: texture_storage_2d<rgba8unorm, read_write>", t()
        ),
        "line 1: .*'t', which is r32float.* can filter": reading(t(format="r32float")),
        "line 4: this adapter has no subgroups": code("", "_ = subgroupAdd(1u);"),
    }


@pytest.fixture(scope="module")
def renderer():
    with gx.Renderer(two_boxes(), size=(8, 8)) as renderer:
        renderer.draw()
        yield renderer


@pytest.mark.parametrize(
    ("message", "mistake"),
    [*MISTAKES.items(), *OVER_LIMITS.items()],
    ids=[*MISTAKES, *(f"over_limit {each}" for each in OVER_LIMITS)],
)
def test_a_mistake_is_explained_before_anything_is_submitted(
    renderer, monkeypatch, message, mistake
):
    before = renderer.image()
    renderer.techniques = [Edit(mistake)]
    with monkeypatch.context() as patch, pytest.raises(gx.Error, match=message) as raised:
        patch.delattr(Executor, "submit")
        renderer.draw()
    assert not any(each in str(raised.value) for each in ("gx_", "_gx", "wgpu"))
    renderer.techniques = []
    renderer.draw()
    assert np.array_equal(renderer.image(), before)


def test_with_webgpus_default_limits():
    python("-m", "pytest", "-q", __file__, "-k", "over_limit", GPUEXP_LIMITS="default")
