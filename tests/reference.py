"""pygfx's own renderer, as an independent reference."""

from types import SimpleNamespace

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


def flip_errors(reference, image):
    """FLIP at each pixel, of the colour channels, by its authors' own code."""
    pair = [np.ascontiguousarray(each[..., :3], np.float32) / 255 for each in (reference, image)]
    errors = flip_evaluator.evaluate(*pair, "LDR", applyMagma=False)[0]
    return errors.reshape(image.shape[:2]).astype(float)


def image_error(reference, image):
    """The flip, psnr and max_error of two pictures, as docs/method/image-error.md has them."""
    apart = reference.astype(int) - image
    if not apart.any():
        return SimpleNamespace(flip=0.0, psnr=np.inf, max_error=0)
    errors = flip_errors(reference, image)
    if apart[..., 3].any():
        cover = np.maximum(reference[..., 3:], image[..., 3:]).astype(int)
        over_white = (
            np.minimum(each + (cover - each[..., 3:]), 255) for each in (reference, image)
        )
        errors = np.maximum(errors, flip_errors(*over_white))
    squares = np.maximum((apart[..., :3] ** 2).mean(axis=-1), apart[..., 3] ** 2)
    psnr = 10 * np.log10(255**2 / squares.mean())
    return SimpleNamespace(flip=errors.mean(), psnr=psnr, max_error=int(abs(apart).max()))


def covered_flip(reference, image):
    """The mean FLIP over the pixels that either picture covers."""
    errors = flip_errors(reference, image)
    covered = (reference[..., 3] > 0) | (image[..., 3] > 0)
    assert covered.mean() > 0.01, "there is next to nothing to compare"
    return float(errors[covered].mean())
