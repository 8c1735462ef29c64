"""Short ways to write and run a technique."""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx

import gpuexp as gx
from tests import stage

SIZE = (64, 48)


@dataclass
class Edit:
    edit: object

    def apply(self, frame):
        return self.edit(frame)


def kernel(declarations, body, size="1"):
    """WGSL whose variables, given with ';' between them, are numbered in order."""
    lines = [
        f"@group(0) @binding({number}) var{'' if each.strip()[0] == '<' else ' '}{each.strip()};"
        for number, each in enumerate(declarations.split(";"))
    ]
    head = f"@compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u)"
    return "\n".join([*lines, f"{head} {{", body, "}"])


def after(subject, techniques, *names, frames=1):
    """These resources after so many frames."""
    with gx.Renderer(subject, techniques, size=SIZE) as renderer:
        for _ in range(frames):
            renderer.draw()
        found = [renderer.read(name) for name in names]
    return found[0] if len(found) == 1 else found


def nothing():
    return gx.Arrays(unused=np.zeros(1, "u4"))


def two_boxes(**options):
    rough = gfx.MeshStandardMaterial(color="#c33", roughness=0.75, metalness=0)
    metal = gfx.MeshStandardMaterial(color="#39c", roughness=0.25, metalness=1)
    rough.name, metal.name = "rough", "metal"
    return stage.staged(
        stage.box(rough, (-1, 0, 0), name="left", scale=1.5),
        stage.box(metal, (1, 0, 0), name="right", scale=1.5),
        **options,
    )


def every_kind_of_mesh(**options):
    """Static, instanced, skinned, morphed and cut out, of both families, and hiding each other."""
    holes = gfx.MeshStandardMaterial(map=stage.noise(3, opaque=False), alpha_test=0.6)
    holes.alpha_mode = "solid"
    return stage.staged(
        stage.floor(),
        stage.ball(gfx.MeshStandardMaterial(map=stage.noise(1)), (0, 0, -1)),
        stage.box(gfx.MeshStandardMaterial(map=stage.noise(2)), (2, 0, -1)),
        stage.bending_bar(gfx.MeshPhongMaterial(color="#3c6"), (-1.2, 0, 0))[0],
        stage.morphing_ball(gfx.MeshPhongMaterial(color="#c93"), (1.2, 0, 0)),
        stage.instances(gfx.MeshBasicMaterial(color="#93c"), [(-2, 1, 0), (2, 1, 0)]),
        stage.sheet(holes, (0, 0, 1), scale=2),
        **options,
    )
