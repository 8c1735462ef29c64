"""The planted cases on which the method was developed. They are not judged."""

import numpy as np
import pygfx as gfx

from tests import stage

from .parts import Case, Plain, among, bystanders, count, grid, lamps, named, program, sheets


def scene_with_a_scan(size, load):
    scan = stage.mesh(grid(count(3e6, load)), gfx.MeshStandardMaterial(), scale=0.5)
    copies = stage.instances(gfx.MeshStandardMaterial(), [(at / 9, 0, 0) for at in range(4)])
    copies.geometry, copies.local.scale = scan.geometry, 0.5
    objects = among([named(copies)], bystanders(count(600, load), 1), 1)
    return Case(stage.staged(*objects), "geometry", "object")


def scene_with_curtains(size, load):
    material = gfx.MeshBasicMaterial(color="#48f", opacity=0.05)
    curtains = named(stage.mesh(sheets(30), material, (0, 0, 2)))
    return Case(stage.staged(*among([curtains], bystanders(100, 2), 2)), "fill", "object")


def scene_with_lamps(size, load):
    wall = stage.sheet(gfx.MeshStandardMaterial(), (0, 0, -3), scale=20)
    return Case(stage.staged(wall, *bystanders(50, 3), lights=lamps(1500, 3)), "shading")


def scene_with_cloth(size, load):
    cloth = named(stage.mesh(grid(count(600_000, load)), gfx.MeshStandardMaterial()))

    def animate(time):
        cloth.geometry.positions.data[:, 2] = 0.01 * time
        cloth.geometry.positions.update_full()

    objects = among([cloth], bystanders(50, 4), 4)
    return Case(stage.staged(*objects, animate=animate), "uploads", "object")


def scene_with_a_lantern(size, load):
    """The ornaments surround the lantern, and are in all six of its shadow maps."""
    shape = gfx.sphere_geometry(0.9, count(1000, load**0.5), count(500, load**0.5))
    ornaments = [stage.mesh(shape, gfx.MeshStandardMaterial(), (0, 0, -1)) for _ in range(3)]
    lantern = named(gfx.PointLight("#fc8", 9, cast_shadow=True))
    lantern.local.position = 0, 0, -1
    lights = among([lantern], [stage.sun(), *lamps(5, 12)], 12)
    return Case(stage.staged(*ornaments, *bystanders(40, 12), lights=lights), "geometry", "light")


def scene_with_a_huge_shadow_map(size, load):
    lights = [named(stage.sun((0.3, 6, 0.2), shadow=True)), *lamps(3, 15)]
    scene = stage.staged(stage.floor(), *bystanders(60, 15), lights=lights)
    scene.shadow_size = max(round(8192 * size[0] / 1920), 16)
    return Case(scene, "fill", "light")


def pygfx_with_a_scan(size, load):
    scan = named(stage.mesh(grid(count(4e6, load)), gfx.MeshPhongMaterial(), scale=0.4))
    others = bystanders(40, 5, gfx.MeshPhongMaterial)
    return Case(program(among([scan], others, 5), size), "geometry", "object")


def pygfx_with_glass(size, load):
    material = gfx.MeshBasicMaterial(color="#8f8", opacity=0.05)
    glass = named(stage.mesh(sheets(30), material, (0, 0, 2)))
    others = bystanders(40, 6, gfx.MeshPhongMaterial)
    return Case(program(among([glass], others, 6), size), "fill", "object")


def pygfx_with_a_trace(size, load):
    positions = gfx.Buffer(np.zeros((count(4e6, load), 3), np.float32))
    positions.draw_range = 0, 2
    trace = named(gfx.Line(gfx.Geometry(positions=positions), gfx.LineThinMaterial()))
    others = bystanders(40, 7, gfx.MeshPhongMaterial)
    canvas = program(among([trace], others, 7), size, each_frame=positions.update_full)
    return Case(canvas, "uploads", "object")


def pygfx_with_props(size, load):
    others = bystanders(count(400, load), 8, gfx.MeshPhongMaterial)
    return Case(program(others, size, is_plain=False), "cpu")


def wgpu_with_a_backdrop(size, load):
    plain = Plain(size)
    plain.draws.insert(0, (plain.pipeline("planted", side=4.0, rounds=600), 3, 0))
    return Case(plain, "shading", "material")


def wgpu_with_sprites(size, load):
    plain = Plain(size)
    sprite = plain.pipeline("planted", side=0.01)
    plain.draws += [(sprite, 3, at) for at in range(count(2500, load))]
    return Case(plain, "cpu", "material")


CASES = [each for name, each in list(vars().items()) if "_with_" in name]
