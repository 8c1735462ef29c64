"""Random graphs of users' passes, checked against NumPy over several frames, one for each seed.

    python -m tests.random_graphs FIRST_SEED COUNT

It ends with status 0 only if the process lived, every valid graph gave the model's numbers and left
the picture alone, and every invalid one raised `gx.Error`.
"""

import json
import sys
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from random import Random

import numpy as np

import gpuexp as gx
from tests.engine.graph.kit import two_boxes

SCENE = two_boxes()
SIZES = [(8, 6), (5, 4), (4, 7)]
MODULUS = 251  # Half floats hold such numbers exactly.

SOURCES = {
    "buffer": """@group(0) @binding(0) var<storage> source: array<u32>;
fn load(i: u32) -> u32 { return source[i % arrayLength(&source)]; }""",
    "texture": """@group(0) @binding(0) var source: texture_2d<f32>;
fn load(i: u32) -> u32 {
    let size = textureDimensions(source);
    return u32(round(textureLoad(source, vec2u(i, i / size.x) % size, 0).x));
}""",
}
COMMON = f"""@group(1) @binding(0) var<uniform> given: vec4u; // a salt, a stride, and the size
fn place(i: u32) -> vec2u {{ return vec2u(i * given.y % given.z, i * given.y / given.z); }}
fn value(i: u32) -> u32 {{ return (load(i + given.x) * 3u + given.x + frame.index) % {MODULUS}u; }}
"""
KERNEL = "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u)"
TARGETS = {
    "buffer": f"""@group(0) @binding(1) var<storage, read_write> sink: array<u32>;
{KERNEL} {{ sink[id.x * given.y] = (sink[id.x * given.y] + value(id.x)) % {MODULUS}u; }}""",
    "texture": f"""@group(0) @binding(1) var sink: texture_storage_2d<rgba16float, write>;
{KERNEL} {{ textureStore(sink, place(id.x), vec4f(f32(value(id.x)))); }}""",
    "raster": """struct Point { @builtin(position) clip: vec4f, @location(0) value: f32 }
@vertex fn vs(@builtin(vertex_index) i: u32) -> Point {
    let at = (vec2f(place(i)) + 0.5) / vec2f(given.zw) * 2.0 - 1.0;
    return Point(vec4f(at.x, -at.y, 0.5, 1.0), f32(value(i)));
}
@fragment fn fs(point: Point) -> @location(0) vec4f { return vec4f(point.value); }""",
}
COUNTER = f"""@group(0) @binding(0) var<storage, read_write> counts: vec4u;
@group(0) @binding(1) var<uniform> given: vec2u; // the most, and the third count
{KERNEL} {{ counts = vec4u(frame.index % (given.x + 1u), 1u, given.y, 0u); }}"""
# Each leaves a version of the picture whose memory a texture can take over.
COPIES = [
    gx.Pass(name, "fn shade(p: Pixel) -> vec4f { return read_color(p.uv); }") for name in "xy"
]


@dataclass(frozen=True)
class Resource:
    """A buffer is one row. A texture with no `size` has the frame's."""

    name: str
    kind: str
    size: tuple | None = None
    layers: int = 1
    mips: int = 1
    fill: int = 0  # its data, unless 0
    keep: bool = False
    clear: bool | int = True

    def start(self, frame_size):
        """Its parts, by mip and layer."""
        width, height = self.size or frame_size
        return {
            (mip, layer): np.full((max(height >> mip, 1), max(width >> mip, 1)), self.fill, float)
            for mip, layer in product(range(self.mips), range(self.layers))
        }

    def made(self, part=None):
        options = {"keep": self.keep, "clear": self.clear}
        if self.kind == "buffer":
            data = np.full(self.size[0], self.fill) if self.fill else None
            return gx.Buffer(self.name, data, dtype="u4", count=self.size[0], **options)
        data = np.full((self.layers, *self.size[::-1], 4), self.fill, "f2") if self.fill else None
        options |= {"size": self.size, "layers": self.layers, "mips": self.mips}
        whole = gx.Texture(self.name, data, format="rgba16float", **options)
        return whole.view(mip=part[0], layer=part[1]) if self.layers * self.mips > 1 else whole


METALNESS = Resource("metalness", "texture")  # the scene's


@dataclass(frozen=True)
class Step:
    name: str
    source: Resource
    source_part: tuple
    previous: bool
    target: Resource
    target_part: tuple
    raster: bool
    indirect: bool
    salt: int
    stride: int

    @property
    def renews(self):
        """A kernel that reads what it writes gets a new texture, and a raster reads a copy."""
        same = (self.source, self.source_part) == (self.target, self.target_part)
        return same and not self.previous

    def passes(self, frame_size):
        height, width = self.target.start(frame_size)[self.target_part].shape
        count = -(-width * height // self.stride)
        source = "metalness" if self.source is METALNESS else self.source.made(self.source_part)
        bind = {
            "source": gx.previous(source) if self.previous else source,
            "given": (self.salt, self.stride, width, height),
        }
        target = self.target.made(self.target_part)
        if self.indirect:
            counts = gx.Buffer(f"{self.name} counts", dtype="u4", count=4)
            given = {"counts": counts, "given": (count, int(not self.raster))}
            yield gx.Compute(f"{self.name} counter", COUNTER, bind=given, groups=1)
        wgsl = [SOURCES[self.source.kind], COMMON]
        if self.raster:
            wgsl.append(TARGETS["raster"])
            drawn = {"indirect": counts} if self.indirect else {"vertices": count}
            yield gx.Raster(
                self.name, wgsl, bind=bind, targets=target, topology="point-list", **drawn
            )
        else:
            wgsl.append(TARGETS[self.target.kind])
            groups = counts if self.indirect else count
            yield gx.Compute(self.name, wgsl, bind=bind | {"sink": target}, groups=groups)


def new_resource(random, name):
    keep, fill = random.random() < 0.25, random.choice([0, 0, random.randrange(1, 9)])
    if random.random() < 0.4:
        clear = True if keep else random.choice([True, True, True, False, 2])
        return Resource(name, "buffer", (random.randint(1, 7), 1), 1, 1, fill, keep, clear)
    size = (4, 3) if fill else random.choice([None, None, (4, 3)])
    layers, mips = random.choice([(1, 1), (1, 1), (1, 1), (2, 1), (1, 2), (2, 3)])
    return Resource(name, "texture", size, layers, mips, fill, keep, random.random() < 0.9)


def new_step(random, name, resources, has_scene):
    source, target = random.choice(resources + [METALNESS] * has_scene), random.choice(resources)
    parts = [random.choice(list(each.start((4, 4)))) for each in (source, target)]
    previous = source is not METALNESS and random.random() < 0.35
    raster, indirect = target.kind == "texture" and random.random() < 0.5, random.random() < 0.2
    numbers = random.randrange(99), random.randint(1, 3)
    return Step(name, source, parts[0], previous, target, parts[1], raster, indirect, *numbers)


def is_valid(steps):
    for index, step in enumerate(steps):
        source = step.source
        writers = [at for at, each in enumerate(steps) if each.target == source]
        if step.previous:
            is_right = bool(writers)
        elif step.renews:
            is_right = source.kind == "texture" and not source.keep
            is_right &= source.layers * source.mips == 1
        else:
            is_right = min(writers, default=0) <= index or source.fill or source.keep
        if not is_right:
            return False
    return True


def new_steps(random, resources, has_scene, *, valid=True):
    """Some resources allow no invalid steps; then there are none."""
    for _ in range(1000):
        names = "abcde"[: random.randint(1, 5)]
        steps = [new_step(random, name, resources, has_scene) for name in names]
        if is_valid(steps) == valid:
            return steps
    return []


def modelled(steps, last, size, index, metalness):
    """What a frame leaves in all that it writes, given what the last left. NaN is anything."""

    def starting(resource):
        if resource.keep and resource in last:
            return {part: values.copy() for part, values in last[resource].items()}
        parts = resource.start(size)
        if resource.clear is not True and not resource.keep:
            for values in parts.values():
                values.flat[int(resource.clear) :] = np.nan
        return parts

    now = {step.target: starting(step.target) for step in steps}
    for step in steps:
        source = (last if step.previous else now).get(step.source) or step.source.start(size)
        values = (metalness if step.source is METALNESS else source[step.source_part]).ravel()
        if step.renews and step.raster and step.target.clear:
            values = values.copy()
        elif step.renews:
            now[step.target] = starting(step.target)
        target = now[step.target][step.target_part].reshape(-1)
        count = len(target[:: step.stride])
        at = np.arange(index % (count + 1) if step.indirect else count)
        new = values[(at + step.salt) % len(values)] * 3 + step.salt + index
        old = target[at * step.stride] if step.target.kind == "buffer" else 0
        target[at * step.stride] = (old + new) % MODULUS
    return now


def agrees(renderer, state):
    for resource, parts in state.items():
        for (mip, layer), expected in parts.items():
            found = renderer.read(resource.name, mip=mip)
            found = found if resource.kind == "buffer" else found[..., 0]
            found = found.reshape(resource.layers, *expected.shape)[layer]
            if not ((found == expected) | np.isnan(expected)).all():
                return False
    return True


def forgetting(states, may_forget):
    """Each state, with every choice of those resources started afresh."""
    return [
        {
            resource: parts
            for (resource, parts), kept in zip(state.items(), choice, strict=True)
            if kept
        }
        for state in states
        for choice in product(*([True, False][: 1 + may_forget(each)] for each in state))
    ]


def spoiled(random, passes):
    """The same passes, with one mistake."""
    at = random.choice([at for at, each in enumerate(passes) if "source" in each.bind])
    old = passes[at]
    wrong = random.choice(
        [
            {"source": "missing"},
            {"source": gx.previous("missing")},
            {"source": gx.Buffer("floats", np.ones(3, "f4"))},
            {"source": gx.Texture("volume", size=(2, 2, 2))},
            {"source": gx.Texture("small", size=(2, 2)).view(mip=1)},
            {"source": gx.Texture("vast", size=(1 << 20, 1))},
            {"given": (1, 2, -3, 4)},
            {"extra": 1},
        ]
    )
    changes = [[replace(old, bind=old.bind | wrong)], [old, old]]
    return [*passes[:at], *random.choices(changes, (8, 1))[0], *passes[at + 1 :]]


@cache
def plain(size):
    with gx.Renderer(SCENE, COPIES, size=size) as renderer:
        renderer.draw()
        return renderer.image(), renderer.read("metalness").round()


def session(random, tally):
    has_scene = random.random() < 0.4
    resources = [new_resource(random, name) for name in "pqrs"[: random.randint(1, 4)]]
    subject = SCENE if has_scene else gx.Arrays(unused=np.zeros(1, "u4"))
    size, steps = random.choice(SIZES), new_steps(random, resources, has_scene)
    extras = random.sample([gx.Bundles(), gx.UniformDedup(), gx.Batching()], 2) * has_scene
    renderer, states = gx.Renderer(subject, size=size), [{}]

    def passes(steps):
        return [each for step in steps for each in step.passes(size)]

    def assign(passes):
        renderer.techniques = [*extras[:1], *COPIES * has_scene, *passes, *extras[1:]]

    assign(passes(steps))
    for index in range(8):
        change = random.randrange(12) if index else None
        if change == 0:
            old_size, size = size, random.choice(SIZES)
            renderer.size = size
            states = [{r: v for r, v in s.items() if r.size or size == old_size} for s in states]
        elif change == 1:
            steps = [replace(step, salt=random.randrange(99)) for step in steps]
        elif change in (2, 3):
            if change == 3:
                at = random.randrange(len(resources))
                resources[at] = new_resource(random, resources[at].name)
            steps = new_steps(random, resources, has_scene)
            written = {step.target for step in steps}
            states = [{r: v for r, v in each.items() if r in written} for each in states]
            states = forgetting(states, lambda resource: True)
        elif change in (4, 5):
            invalid = new_steps(random, resources, has_scene, valid=False) if change == 5 else []
            assign(passes(invalid) or spoiled(random, passes(steps)))
            try:
                renderer.draw()
            except gx.Error:
                tally["errors"] += 1
            else:
                raise AssertionError(f"nothing was raised for {renderer.techniques}")
        if change in range(6):
            assign(passes(steps))
        renderer.draw()
        picture, metalness = plain(size) if has_scene else (None, None)
        assert picture is None or np.array_equal(renderer.image(), picture), steps
        states = [modelled(steps, last, size, index, metalness) for last in states]
        states = [state for state in states if agrees(renderer, state)][:4]
        assert states, f"frame {index} is wrong, after change {change}: {steps}"
        known = [~np.isnan(each) for parts in states[0].values() for each in parts.values()]
        tally["numbers"] += int(sum(each.sum() for each in known))
        tally["frames"] += 1
    if random.random() < 0.5:  # the others are left to the garbage collector
        renderer.close()


def main(first, count):
    tally = Counter()
    for seed in range(first, first + count):
        print("seed", seed, file=sys.stderr, flush=True)
        session(Random(seed), tally)
    print(json.dumps(tally))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
