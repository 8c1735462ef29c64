import pygfx as gfx

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.materials.kit import glass, physical
from tests.engine.pipeline.points_lines.kit import line, points

SIZE = (80, 60)


def street():
    """Solid, cut-out, skinned, moving and blended meshes, under a sky, with most effects."""
    lamps = [gfx.PointLight("#fa6", 3, distance=4) for _ in range(2)]
    lamps[0].local.position, lamps[1].local.position = (-2, 0, 1.5), (2, 0, 1.5)
    sky = stage.cube_map(["#48c", "#59d", "#6ae", "#234", "#7bf", "#37b"])
    mover = stage.box(gfx.MeshStandardMaterial(emissive="#f80"), (0, 1.2, 0), turn=(0, 0, 0.3))
    holes = gfx.MeshStandardMaterial(map=stage.noise(3, 4, opaque=False), alpha_test=0.6)
    holes.alpha_mode = "solid"
    tinted = gfx.MeshBasicMaterial(color="#f44", opacity=0.6, alpha_mode="blend")
    scene = stage.staged(
        gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=sky)),
        stage.floor(),
        mover,
        stage.bending_bar(gfx.MeshPhongMaterial(color="#3c6"), (-1.5, 0.3, 0))[0],
        stage.sheet(holes, (0, 0, 1), turn=(0, 0, 0.2)),
        stage.sheet(tinted, (1, 0.3, 2), turn=(0, 0, 0.3)),
        lights=[gfx.AmbientLight("#fff", 0.6), stage.sun(shadow=True), *lamps],
        fog=gx.Fog(steps=16),
        bloom=1,
        motion_blur=0.3,
        tone_mapping="agx",
    )
    scene.animate = lambda time: setattr(mover.local, "x", 20 * (time - 1))
    return scene


def curiosities():
    """Clearcoat, glass, a wireframe, a line and blended points."""
    return stage.staged(
        stage.ball(physical(color="#c33", clearcoat=1), (-1.3, 0, 0)),
        stage.sheet(glass(), (-0.5, 0, 1.5)),
        stage.box(gfx.MeshBasicMaterial(wireframe=True), (1.3, 0, 0), turn=(0.2, 0.4, 0)),
        line([(-2, 1, 0), (2, 1.5, 0)], gfx.LineMaterial(3)),
        points([(0, -1, 0)], gfx.PointsMaterial(9, opacity=0.5, alpha_mode="blend")),
    )
