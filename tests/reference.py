"""pygfx's own renderer, as an independent reference."""

import flip_evaluator
import numpy as np
import pygfx as gfx
from rendercanvas.offscreen import RenderCanvas

import gpuexp as gx


class Pygfx:
    """Like for like: by default pygfx would draw at twice the size, and anti-alias."""

    def __init__(self, scene, size):
        self.scene = scene
        self.canvas = RenderCanvas(size=size, pixel_ratio=1)
        self.renderer = gfx.WgpuRenderer(self.canvas, pixel_ratio=1, ppaa="none")

    def draw(self, time=0.0):
        """Waits for the frame, but does not present it or read it back."""
        if self.scene.animate:
            self.scene.animate(time)
        self.renderer.render(self.scene.root, self.scene.camera, flush=False, clear=True)
        self.renderer.device._poll_wait()

    def image(self, time=0.0):
        if self.scene.animate:
            self.scene.animate(time)
        self.scene.root.traverse(_update_skeleton)
        # After a draw that was not presented, pygfx would otherwise draw over it.
        root, camera = self.scene.root, self.scene.camera
        self.canvas.request_draw(lambda: self.renderer.render(root, camera, clear=True))
        return np.array(self.canvas.draw())


def _update_skeleton(node):
    if isinstance(node, gfx.SkinnedMesh) and node.skeleton:
        node.skeleton.update()


def instance_equal_meshes(root):
    """pygfx's own batching: one InstancedMesh for the children that share geometry and material.

    Returns each replaced mesh's InstancedMesh and its index in that.
    """
    groups, places = {}, {}
    for mesh in root.children:
        if type(mesh) is gfx.Mesh:
            key = id(mesh.geometry), id(mesh.material), mesh.cast_shadow, mesh.receive_shadow
            groups.setdefault(key, []).append(mesh)
    others = [child for child in root.children if type(child) is not gfx.Mesh]
    root.clear()
    root.add(*others)
    for meshes in groups.values():
        group = first = meshes[0]
        if len(meshes) > 1:
            group = gfx.InstancedMesh(first.geometry, first.material, len(meshes))
            group.cast_shadow, group.receive_shadow = first.cast_shadow, first.receive_shadow
            for index, mesh in enumerate(meshes):
                group.set_matrix_at(index, mesh.local.matrix)
                places[mesh] = group, index
        root.add(group)
    return places


def model_for_both(path):
    """With an environment too, pygfx needs more buffers than Mesa 22's lavapipe survives."""
    scene = gx.load(path)
    scene.root.environment = None
    scene.root.add(gfx.AmbientLight("#fff", 0.8))
    for thing in scene.root.iter():
        if getattr(thing.material, "transmission", 0):  # which pygfx lacks
            thing.material.transmission = 0
        # pygfx can only filter an emissive map before decoding it. With a plain texture, both do.
        if glow := getattr(thing.material, "emissive_map", None):
            mipmaps = glow.texture.generate_mipmaps
            glow.texture = gfx.Texture(glow.texture.data, dim=2, generate_mipmaps=mipmaps)
    scene.update()
    return scene


def pygfx_image(scene, size, time=0.0):
    return Pygfx(scene, size).image(time)


def covered_flip(reference, image):
    """The mean FLIP over the pixels that either picture covers."""
    pair = (each[..., :3].astype(np.float32) / 255 for each in (reference, image))
    errors = flip_evaluator.evaluate(*pair, "LDR", applyMagma=False)[0].squeeze()
    covered = (reference[..., 3] > 0) | (image[..., 3] > 0)
    assert covered.mean() > 0.01, "there is next to nothing to compare"
    return float(errors[covered].mean())
