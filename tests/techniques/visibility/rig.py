"""A scene with one of everything, and a comparison with the rasterised G-buffer."""

from functools import cache

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests import stage
from tests.stage import ball, box, noise, sheet
from tests.support import share_differing

SIZE = (107, 75)  # no multiple of a tile
Standard, Phong = gfx.MeshStandardMaterial, gfx.MeshPhongMaterial
SHOW_MOTION = gx.Pass(
    "show",
    "fn shade(p: Pixel) -> vec4f { return read_color(p.uv) + abs(read_motion(p.uv).x) * 0.01; }",
)


def tiles(seed, **options):
    return noise(seed, 32, mipmaps=True, wrap="repeat", **options)


def ground():
    """Two triangles that reach behind the camera, with a map that needs every mip level."""
    geometry = gfx.plane_geometry(40, 40)
    geometry.texcoords.data[:] *= 12
    material = Standard(map=tiles(1), roughness=0.8)
    material.name = "ground"
    return stage.mesh(geometry, material, (0, -1.2, 0), turn=(-np.pi / 2, 0, 0), name="ground")


@cache
def zoo():
    mapped = Standard(map=tiles(2), roughness_map=tiles(3), emissive="#432", emissive_map=tiles(4))
    mapped.normal_map, mapped.ao_map, mapped.metalness_map = stage.bumps(5), tiles(3), tiles(3)
    mapped.emissive_map.scale = (3, 2)
    holes = {"alpha_mode": "solid", "alpha_test": 0.55, "side": "both"}
    leaves = [Standard(map=noise(seed, 8, opaque=False), **holes) for seed in (6, 7)]
    bar, bone = stage.bending_bar(leaves[0], (-2.4, 0, 0))
    blob = stage.morphing_ball(Phong(color="#6af"), (2.2, -0.4, 0))
    spinner = ball(mapped, (-0.9, 0.7, 0), scale=(-0.8, 0.8, 0.8), name="spinner")
    scales = [(1, 1, 1), (-1, 1, 1), (1, 2, 1)]
    scene = stage.staged(
        ground(),
        bar,
        blob,
        spinner,
        sheet(leaves[1], (0.4, 0.5, 1), scale=1.4, turn=(0, 2.6, 0)),  # seen from behind
        sheet(leaves[0], (1.0, 1.3, -1), scale=1.4),
        ball(Phong(color="#f84", flat_shading=True), (0.2, -0.7, 1.5), scale=0.45),
        box(gfx.MeshBasicMaterial(color="#2c5"), (2.2, 1.6, -1), scale=0.6),
        stage.instances(Phong(color="#cc4"), [(x, -0.9, 1) for x in (-2, -1.1, 1.2)], scales),
        box(Standard(color="#48f", opacity=0.4, alpha_mode="blend"), (-0.5, 0, 2), scale=0.5),
        lights=[gfx.AmbientLight("#fff", 0.6), stage.sun(shadow=True)],
        shadow_size=64,
    )

    def animate(time):
        bone.local.euler_z, spinner.local.euler_y = 0.7 + 2 * time, 3 * time
        blob.morph_target_influences = [0.3 + time, 0.3]
        scene.camera.local.x = 0.5 * time

    scene.animate = animate
    return scene


class Edit:
    def __init__(self, apply):
        self.apply = apply


def drawn(scene, techniques, reads=(), time=0.1):
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        renderer.draw(time)
        found = {name: renderer.read(name) for name in reads}
        return {"image": renderer.image(), "frame": renderer.frame, **found}


def like_the_baseline(scene, before=(), after=(), reads=(), technique=None):
    """Both arms' resources."""
    plain = drawn(scene, [*before, *after], reads)
    deferred = drawn(scene, [*before, technique or gx.VisibilityBuffer(), *after], reads)
    assert "gbuffer/materials" in deferred["frame"].pass_names
    assert deferred["frame"].notes == plain["frame"].notes
    assert len(np.unique(plain["image"].view(np.uint32))) > 50, "a blank picture proves nothing"
    assert share_differing(plain["image"], deferred["image"], 8) <= 0.002
    assert np.abs(plain["image"].astype(int) - deferred["image"]).mean() < 0.25
    return plain, deferred


def share_apart(a, b, tolerance):
    difference = np.abs(a.astype(float) - b).reshape(*a.shape[:2], -1)
    return 1 - (difference.max(axis=-1) <= tolerance).mean()
