"""A glTF file's own cameras and lights."""

import math
from typing import Any

import numpy as np
import pygfx as gfx

from .entry import Entry
from .materials import color

_LIGHTS = "KHR_lights_punctual"
_SLIVER = 1 / 64  # an aspect narrower than any picture's, so that the picture sets the width
_NO_FAR_PLANE = 1e7  # times the near plane's distance: pygfx has no infinite projection


def make_camera(entry: Entry) -> Any:
    kind = entry.choice("type", ("perspective", "orthographic"))
    lens = entry.child(kind)
    near = lens.number("znear")
    if kind == "perspective":
        fov, far = math.degrees(lens.number("yfov")), lens.number("zfar", near * _NO_FAR_PLANE)
        if not (0 < fov < 180 and 0 < near < far):
            raise lens.error("must have a yfov between 0 and pi, and 0 < znear < zfar")
        # pygfx shows all of a view of this shape, and more where the picture has room.
        aspect = min(max(lens.number("aspectRatio", 0), _SLIVER), 1 / _SLIVER)
        camera = gfx.PerspectiveCamera(max(fov, 1), aspect, depth_range=(near, far))
        camera.zoom = 2 / (1 + aspect)  # Its fov spans the mean of the width and the height.
        if fov < 1:  # pygfx has no narrower lens
            camera.zoom *= math.tan(math.radians(0.5)) / math.tan(math.radians(fov / 2))
    else:
        width, height, far = abs(lens.number("xmag")), abs(lens.number("ymag")), lens.number("zfar")
        if not (width and height and near < far):
            raise lens.error("must have an xmag and a ymag other than 0, and znear < zfar")
        camera = gfx.OrthographicCamera(2 * width, 2 * height, depth_range=(near, far))
    camera.name = entry.name
    return camera


def mount(camera: Any, node: Any) -> None:
    """Move a camera to a node. glTF ignores the node's scale, which pygfx would apply."""
    matrix = node.world.matrix.copy()
    lengths = np.linalg.norm(matrix[:3, :3], axis=0)
    if (lengths > 0).all():
        matrix[:3, :3] /= lengths
    else:
        matrix[:3, :3] = np.eye(3)
    camera.local.matrix = matrix


def add_light(node: Entry, holder: Any) -> None:
    """Put the node's light, if it has one, on its object."""
    if (reference := node.extension(_LIGHTS)) is None:
        return
    entry = reference.resolve("light", "lights", node.top.child("extensions").child(_LIGHTS))
    kind = entry.choice("type", ("directional", "point", "spot"))
    glow = color(entry, "color", (1, 1, 1)), entry.number("intensity", 1)
    falloff = {"distance": entry.number("range", 0), "decay": 2}
    if kind == "directional":
        light = gfx.DirectionalLight(*glow)
    elif kind == "point":
        light = gfx.PointLight(*glow, **falloff)
    else:
        cone = entry.child("spot")
        outer = max(cone.number("outerConeAngle", math.pi / 4), 1e-6)
        penumbra = min(max(1 - cone.number("innerConeAngle", 0) / outer, 0), 1)
        light = gfx.SpotLight(*glow, angle=outer, penumbra=penumbra, **falloff)
    light.name, light.falloff = entry.name, "gltf"
    holder.add(light)
    if kind != "point":
        light.target.local.position = (0, 0, -1)
        holder.add(light.target)
