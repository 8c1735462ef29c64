"""The planted cases that are judged. None of them is to be used in changing the method."""

import numpy as np
import pygfx as gfx
import pylinalg as la

import gpuexp as gx
from tests import stage

from .parts import Case, Plain, among, bystanders, count, grid, lamps, named, program, sheets, spin

STANDARD, PHONG = gfx.MeshStandardMaterial, gfx.MeshPhongMaterial


def strewn(number, scale, seed):
    places = np.random.default_rng(seed).uniform((-2, -1, -2), (2, 1, 0), (number, 3))
    return np.array([la.mat_compose(each, (0, 0, 0, 1), [scale] * 3) for each in places])


def scene_with_gravel(size, load):
    stone = gfx.sphere_geometry(1, 64, 32)
    gravel = gx.Instances(stone, STANDARD(), strewn(count(5000, load), 0.004, 11), name="planted")
    objects = among([gravel], bystanders(count(1000, load), 11), 11)
    return Case(stage.staged(*objects), "geometry", "object")


def scene_with_a_lantern(size, load):
    """The ornaments surround the lantern, and are in all six of its shadow maps."""
    shape = gfx.sphere_geometry(0.9, count(1000, load**0.5), count(500, load**0.5))
    ornaments = [stage.mesh(shape, STANDARD(), (0, 0, -1)) for _ in range(3)]
    lantern = named(gfx.PointLight("#fc8", 9, cast_shadow=True))
    lantern.local.position = 0, 0, -1
    lights = among([lantern], [stage.sun(), *lamps(5, 12)], 12)
    return Case(stage.staged(*ornaments, *bystanders(40, 12), lights=lights), "geometry", "light")


def scene_with_filigree(size, load):
    shape, gold = grid(count(100_000, load)), named(STANDARD(color="#fc3", metalness=1))
    pieces = [stage.mesh(shape, gold, each[:3, 3], scale=0.04) for each in strewn(160, 1, 13)]
    return Case(stage.staged(*among(pieces, bystanders(200, 13), 13)), "geometry", "material")


def scene_with_smoke(size, load):
    smoke = named(gfx.MeshBasicMaterial(color="#999", opacity=0.03))
    puffs = [stage.sheet(smoke, (0, 0.4, 1 + at / 50), scale=12) for at in range(45)]
    return Case(stage.staged(*among(puffs, bystanders(150, 14), 14)), "fill", "material")


def scene_with_a_huge_shadow_map(size, load):
    lights = [named(stage.sun((0.3, 6, 0.2), shadow=True)), *lamps(3, 15)]
    scene = stage.staged(stage.floor(), *bystanders(60, 15), lights=lights)
    scene.shadow_size = max(round(8192 * size[0] / 1920), 16)
    return Case(scene, "fill", "light")


def scene_with_thick_fog(size, load):
    lights = [stage.sun(shadow=True), stage.sun((-3, 2, 1), shadow=True)]
    fog = gx.Fog(0.05, 4096)
    return Case(stage.staged(stage.floor(), *bystanders(60, 16), lights=lights, fog=fog), "shading")


def scene_with_a_video(size, load):
    side = count(3072, load**0.5)
    film = gfx.Texture(np.full((side, side, 4), 255, np.uint8), dim=2)
    screen = named(stage.sheet(gfx.MeshBasicMaterial(map=gfx.TextureMap(film))))

    def animate(time):
        film.data[::64, ::64, 0] = round(time * 60) % 256
        film.update_full()

    objects = among([screen], bystanders(120, 17), 17)
    return Case(stage.staged(*objects, animate=animate), "uploads", "object")


def scene_with_slow_physics(size, load):
    objects = bystanders(80, 18)

    def animate(time):
        spin(12)
        objects[0].local.y = np.sin(time)

    return Case(stage.staged(*objects, animate=animate), "cpu")


def scene_with_confetti(size, load):
    scrap, paper = gfx.plane_geometry(0.02, 0.02), named(STANDARD(color="#f4a"))
    confetti = [stage.mesh(scrap, paper, each[:3, 3]) for each in strewn(count(5000, load), 1, 19)]
    return Case(stage.staged(*among(confetti, bystanders(60, 19), 19)), "cpu", "material")


def pygfx_with_beads(size, load):
    matrices = strewn(count(2500, load), 0.004, 21)
    beads = named(gfx.InstancedMesh(gfx.sphere_geometry(1, 48, 32), PHONG(), len(matrices)))
    for at, matrix in enumerate(matrices):
        beads.set_matrix_at(at, matrix)
    return Case(program(among([beads], bystanders(70, 21, PHONG), 21), size), "geometry", "object")


def pygfx_with_rivets(size, load):
    shape, steel = gfx.box_geometry(0.03, 0.03, 0.03), named(PHONG(color="#abc"))
    rivets = [stage.mesh(shape, steel, each[:3, 3]) for each in strewn(count(450, load), 1, 22)]
    return Case(program(among(rivets, bystanders(30, 22, PHONG), 22), size), "cpu", "material")


def pygfx_with_a_camera_feed(size, load):
    side = count(4096, load**0.5)
    feed = gfx.Texture(np.zeros((side, side), np.float32), dim=2)
    image = named(gfx.Image(gfx.Geometry(grid=feed), gfx.ImageBasicMaterial(clim=(0, 1))))
    image.local.scale = 1 / side

    def grab():
        feed.data[0, 0] += 1e-3
        feed.update_full()

    objects = among([image], bystanders(50, 23, PHONG), 23)
    return Case(program(objects, size, each_frame=grab), "uploads", "object")


def pygfx_with_onion_skins(size, load):
    """Opaque, and drawn from back to front, so that every layer is written."""
    skins = named(stage.mesh(sheets(70), gfx.MeshBasicMaterial(color="#c96"), (0, 0, -4), scale=2))
    return Case(program(among([skins], bystanders(50, 24, PHONG), 24), size), "fill", "object")


def pygfx_with_a_volume(size, load):
    side = count(320, load ** (1 / 3))
    voxels = np.random.default_rng(25).integers(0, 255, (side,) * 3, np.uint8)
    geometry = gfx.Geometry(grid=gfx.Texture(voxels, dim=3))
    volume = named(gfx.Volume(geometry, gfx.VolumeMipMaterial(clim=(0, 255))))
    volume.local.scale, volume.local.position = 2.2 / side, (-1.1, -1.1, -1.1)
    return Case(program(among([volume], bystanders(50, 25, PHONG), 25), size), "shading", "object")


def pygfx_with_lacquer(size, load):
    lacquer = named(gfx.MeshPhysicalMaterial(color="#822", clearcoat=1, sheen=1, iridescence=1))
    tiles = [stage.sheet(lacquer, (x, -1, -3), scale=(4, 12, 1)) for x in (-6, -2, 2, 6)]
    objects = among(tiles, bystanders(30, 26, gfx.MeshBasicMaterial), 26)
    return Case(program(objects, size, lights=lamps(14, 26)), "shading", "material")


def wgpu_with_a_costly_decal(size, load):
    plain = Plain(size, small_draws=200)
    plain.draws.insert(137, (plain.pipeline("planted", side=0.9, rounds=9000), 3, 0))
    return Case(plain, "shading", "material")


def wgpu_with_glazes(size, load):
    plain = Plain(size, "rgba16float")
    plain.draws.insert(41, (plain.pipeline("planted", side=4.0, blends=True), 3 * 40, 0))
    return Case(plain, "fill", "material")


def wgpu_with_dust(size, load):
    plain = Plain(size, small_draws=100)
    plain.draws.insert(77, (plain.pipeline("planted", side=1e-4), 3 * count(12e6, load), 0))
    return Case(plain, "geometry", "material")


def wgpu_with_a_stream(size, load):
    plain, data = Plain(size), np.ones(count(16e6, load), np.float32)
    buffer = plain.device.create_buffer(size=data.nbytes, usage="COPY_DST|STORAGE")
    plain.before = lambda encoder: plain.device.queue.write_buffer(buffer, 0, data)
    return Case(plain, "uploads")


def wgpu_with_sprites(size, load):
    plain = Plain(size)
    sprite = plain.pipeline("planted", side=0.01)
    plain.draws += [(sprite, 3, at) for at in range(count(2500, load))]
    return Case(plain, "cpu", "material")


CASES = [each for name, each in list(vars().items()) if "_with_" in name]
