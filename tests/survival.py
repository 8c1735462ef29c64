"""Random scenes, sizes, techniques and edits, one session for each seed.

    python -m tests.survival FIRST_SEED COUNT

It ends with status 0 only if the process lived, every error was a `gx.Error`, and every lossless
combination of techniques gave the baseline's picture.
"""

import json
import sys
import warnings
from collections import Counter
from random import Random

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests import stage
from tests.support import share_differing

NAN, INF = float("nan"), float("inf")
SIZES = [(1, 1), (1, 37), (53, 1), (7, 9), (48, 32), (64, 64), (65, 33), (90, 50)]
# Compiling takes most of the time, so the choices that need another pipeline are kept few.
MATERIALS = [
    lambda n: gfx.MeshStandardMaterial(),
    lambda n: gfx.MeshStandardMaterial(map=stage.noise(n, 2 ** (n % 5))),
    lambda n: gfx.MeshStandardMaterial(map=stage.noise(n, opaque=False), alpha_test=0.5),
    lambda n: gfx.MeshPhongMaterial(emissive="#630", side="front"),
    lambda n: gfx.MeshBasicMaterial(opacity=0.5, alpha_mode="blend"),
]


def color(random):
    return random.random(), random.random(), random.random()


def place(random):
    return [random.uniform(-2, 2) for _ in range(3)]


def material(random):
    made = random.choice(MATERIALS)(random.randrange(8))
    made.color = color(random)
    return made


def geometry(random):
    if random.random() < 0.7:
        return random.choice([gfx.box_geometry, gfx.plane_geometry, gfx.icosahedron_geometry])()
    made = gfx.box_geometry()
    positions, indices = made.positions.data, made.indices.data
    match random.randrange(7):
        case 0:
            made.indices.draw_range = 0, 0
        case 1:
            positions[:] = 0
        case 2:
            positions[random.randrange(24)] = random.choice([NAN, INF, 1e30])
        case 3:
            indices[random.randrange(12), 0] = random.choice([24, 10**6])
        case 4:
            made.indices = gfx.Buffer(indices.ravel()[:-1].copy())
        case 5:
            made.normals.data[:] = random.choice([0, NAN])
        case 6:
            return gfx.Geometry(positions=positions, indices=indices)
    return made


def thing(random):
    look, kind = material(random), random.random()
    if kind < 0.07:
        return stage.bending_bar(look, place(random))[0]
    if kind < 0.12:
        return stage.morphing_ball(look, place(random), (random.choice([0.5, NAN]), 0))
    if kind < 0.2:
        scales = [(random.choice([1, -1, 0, NAN]), 1, 1) for _ in range(3)]
        return stage.instances(look, [place(random) for _ in scales], scales)
    return stage.mesh(geometry(random), look, place(random), turn=place(random))


def card_edit(random):
    choices = {
        "x": [-500, -3.5, 0, 11.25],
        "y": [-2, 0, 9.5],
        "width": [0, 0.1, 20, 300, None],
        "height": [0, 14.5, 40, None],
        "fill": [None, color(random), "#08f8", gx.Gradient(["#f00", "#00f0"])],
        "radius": [0, 6, 999],
        "opacity": [0, 0.5, 1],
        "blur": [0, 0, 1.5, 9],
        "clip": [False, True],
        "rotation": [0, 30, 90],
        "scale": [0, -1, 1, 2.5],
        "text": [None, "", "Ag 12"],
        "border": [None, gx.Border(2, "#fff")],
        "shadow": [None, gx.BoxShadow(2, 2, 3)],
    }
    name = random.choice(list(choices))
    return name, random.choice(choices[name])


def card(random, depth=2):
    children = [card(random, depth - 1) for _ in range(random.randint(0, 3) if depth else 0)]
    plain = {"x": random.uniform(0, 20), "width": 30, "height": 24, "fill": color(random)}
    return gx.Card(children=children, **plain | dict(card_edit(random) for _ in range(3)))


def new_scene(random):
    if random.random() < 0.25:
        return gx.Scene(gx.Card(children=[card(random), card(random)]))
    effects = {"fog": gx.Fog(steps=4), "bloom": 1, "motion_blur": 1, "overlay": card(random, 1)}
    options = {name: value for name, value in effects.items() if random.random() < 0.3}
    things = [thing(random) for _ in range(random.choice([0, 1, 6, 6, 14]))]
    lights = [gfx.AmbientLight(), stage.sun(shadow=True)][: random.choice([0, 2, 2, 2])]
    scene = stage.staged(*things, lights=lights, shadow_size=64, **options)
    if things and random.random() < 0.5:
        scene.animate = lambda time: setattr(things[0].local, "x", np.sin(time))
    return scene


def lossless(random):
    choices = [
        gx.Batching(random.choice(["material", "slots", "arrays"])),
        gx.Bundles(),
        gx.UniformDedup(packed=random.random() < 0.5),
        gx.TaskAtlas(random.choice([64, 2048])),
        gx.ShadingRate("1x1"),
    ]
    return random.sample(choices, random.randint(1, len(choices)))


def lossy(random):
    rate = random.choice(["4x4", "1x2", "motion", "content", "foveated"])
    return [gx.ShadingRate(rate, passes=random.choice(["lighting", "volumetrics"])), gx.Bundles()]


def edit(random, scene):
    cards = scene.root if isinstance(scene.root, gx.Card) else scene.overlay
    if cards:
        setattr(random.choice([cards, *cards.children]), *card_edit(random))
        if random.random() < 0.3:
            cards.children[: random.randrange(2)] = [card(random, 1)]
    if cards is scene.root:
        return
    target = random.choice(scene.root.add(thing(random)).children)
    match random.randrange(7):
        case 0:
            target.local.position = place(random)
        case 1:
            target.local.scale_x = random.choice([0, -1, 1e-30, 1e30, NAN])
        case 2:
            target.local.y = random.choice([NAN, INF])
        case 3:
            target.visible = not target.visible
        case 4:
            scene.root.remove(target)
        case 5 if target.material:
            target.material = material(random)
        case 6 if target.material:
            target.material.color = color(random)
    if random.random() < 0.6:
        scene.update()


class BrokenShader:
    def apply(self, frame):
        wgsl = "fn shade(pixel: Pixel) -> vec4f { return nothing; }"
        return frame.add(gx.Pass("bad", wgsl, reads=(), writes="image"))


def make_a_mistake(random, scene, renderer):
    """Sets something that cannot work, expects our error, and sets it back."""
    mistakes = [
        (renderer, "size", random.choice([(0, 4), (10**6, 1), (2.5, 2), None])),
        (renderer, "pixel_ratio", random.choice([0, NAN])),
        (renderer, "techniques", [BrokenShader()]),
        (renderer, "techniques", [gx.Batching]),
        (scene, "fog", -1),
        (scene, "overlay", "hud"),
    ]
    if scene.camera:
        mistakes += [(scene.camera.local, "x", NAN), (scene.camera.local, "scale_y", 0)]
    owner, name, value = random.choice(mistakes)
    before = getattr(owner, name)
    try:
        setattr(owner, name, value)
        if owner is scene:
            scene.update()
        renderer.draw()
    except gx.Error:
        setattr(owner, name, before)
    else:
        raise AssertionError(f"{name} = {value!r} raised nothing")


def session(random, tally):
    scene, size = new_scene(random), random.choice(SIZES[3:])
    baseline, arm = gx.Renderer(scene, size=size), gx.Renderer(scene, lossless(random), size=size)
    for _ in range(6):
        edit(random, scene)
        match random.randrange(6):
            case 0:
                arm.size = baseline.size = random.choice(SIZES)
                arm.pixel_ratio = baseline.pixel_ratio = random.choice([1, 1.25, 2])
            case 1:
                arm.techniques = lossless(random)
            case 2:
                make_a_mistake(random, scene, arm)
                tally["errors"] += 1
            case 3:
                gx.render(scene, lossy(random), size=random.choice(SIZES))
        time = random.uniform(-2, 2)
        baseline.draw(time)
        arm.draw(time)
        expected = baseline.image()
        # A merged draw may round a vertex differently, which moves an edge by a pixel.
        differing = share_differing(expected, arm.image()) * expected[..., 0].size
        assert differing <= 2, f"{differing:.0f} pixels differ under {arm.techniques}"
        tally["compared"] += 1
        tally["with a picture"] += bool(expected.std(axis=(0, 1)).any())
    if random.random() < 0.5:  # the others are left to the garbage collector
        arm.close()


def main(first, count):
    warnings.filterwarnings("ignore", "(?s).*see scene.notes")
    tally = Counter()
    for seed in range(first, first + count):
        print("seed", seed, file=sys.stderr, flush=True)
        session(Random(seed), tally)
    print(json.dumps(tally))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
