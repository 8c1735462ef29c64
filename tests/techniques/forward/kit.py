import pygfx as gfx

from tests import stage
from tests.engine.graph.kit import every_kind_of_mesh

SIZE = (80, 60)


def street(**options):
    """Every kind of mesh, with a sky, shadows, lamps, a glowing mesh, and a blended one."""
    lamps = [gfx.PointLight("#fa6", 3, distance=4) for _ in range(2)]
    lamps[0].local.position, lamps[1].local.position = (-2, 0, 1.5), (2, 0, 1.5)
    lights = [gfx.AmbientLight("#fff", 0.6), stage.sun(shadow=True), *lamps]
    scene = every_kind_of_mesh(lights=lights, **options)
    sky = stage.cube_map(["#48c", "#59d", "#6ae", "#234", "#7bf", "#37b"])
    mover = stage.box(gfx.MeshStandardMaterial(emissive="#f80"), (0, 1.4, 0), scale=0.5)
    tinted = gfx.MeshStandardMaterial(color="#f44", opacity=0.6, alpha_mode="blend")
    scene.root.add(gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=sky)), mover)
    scene.root.add(stage.sheet(tinted, (1, 0.3, 2), turn=(0, 0, 0.3)))
    scene.animate = lambda time: setattr(mover.local, "x", 9 * (time % 1.5) - 9)
    return scene
