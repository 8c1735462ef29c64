"""Staging a loaded model: a camera that frames it, and light to see it by."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pygfx as gfx
import pylinalg as la
from numpy.typing import NDArray

from .assets import Model
from .front import best_view

Points = NDArray[np.floating[Any]]

_POSES = 8  # of a clip, which must all fit in the picture
_SAMPLE = 20_000  # of a large mesh's vertices, beside those at its ends
_THREE_QUARTERS = [  # of the side that faces +z, and of the other three
    la.mat_from_quat(la.quat_from_euler((-0.33, 0.6 + side * math.pi / 2), order="xy"))[:3, :3]
    for side in range(4)
]
_SPREAD = math.tan(math.radians(17))  # of the field of view, from its middle to its edge
_MARGIN = 1.06
_RIG = (  # name, direction in the camera's space, colour, intensity
    ("key", (-0.5, 0.6, 0.65), "#fff6ea", 2.1),
    ("fill", (0.7, -0.1, 0.7), "#e8f0ff", 0.7),
    ("rim", (0.3, 0.5, -0.8), "#ffffff", 1.0),
)
_WHITE = math.pi  # the illuminance at which white paint reaches the top of the picture's range


def stage(model: Model, options: dict[str, Any]) -> None:
    """Give the model a camera and lights, where it has none, and the options an exposure."""
    points = _swept_points(model)
    centre = (points.min(axis=0) + points.max(axis=0)).astype(float) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    if model.camera is None:
        view = best_view(_visible(model, gfx.Mesh), _THREE_QUARTERS)
        model.camera = _framing_camera(points - centre, centre, radius, view)
    camera = model.camera
    if camera.fov:
        # pygfx's controllers orbit the point at which the view is as large as the camera's size.
        distance = max(float((centre - camera.world.position) @ camera.world.forward), radius / 10)
        aspect = camera.aspect
        camera.depth = extent = 2 * distance * math.tan(math.radians(camera.fov / 2))
        camera.height = 2 * extent / (1 + aspect)
        camera.width = camera.height * aspect
    if any(model.root.iter(lambda thing: isinstance(thing, gfx.Light))):  # hidden ones too
        _expose(model, _visible(model, gfx.Light), points, options)
    elif options.get("environment") is None:
        model.root.add(*_light_rig(camera, centre, radius))
        if any(model.root.iter(_is_metal)):  # which ambient light would leave black
            model.root.environment = _studio()
        else:
            model.root.add(gfx.AmbientLight("#ffffff", 0.8))


def _visible(model: Model, kind: Any) -> list[Any]:
    return list(model.root.iter(lambda thing: isinstance(thing, kind), skip_invisible=True))


def _is_metal(thing: Any) -> bool:
    return bool(getattr(thing.material, "metalness", 0) > 0)


def _studio() -> Any:
    """A grey room with a bright ceiling, as a cube map."""
    wall = np.interp(np.arange(16), (0, 7, 9, 15), (0.4, 0.3, 0.16, 0.1))[:, None, None]
    light = np.ones((6, 16, 16, 4), np.float16)
    light[..., :3], light[2, ..., :3], light[3, ..., :3] = wall, wall[0], wall[-1]
    cube = gfx.Texture(light, dim=2, size=(16, 16, 6), colorspace="physical", generate_mipmaps=True)
    return gfx.TextureMap(cube)


def _swept_points(model: Model) -> Points:
    """The vertices in the world, over the clip; or a cube's corners, if they have no extent."""
    meshes = _visible(model, gfx.Mesh | gfx.Points | gfx.Line)
    clouds = [_posed(mesh) for mesh in meshes]
    if model.animate:
        at_rest = [mesh.world.last_modified for mesh in meshes]
        for time in np.arange(1, _POSES) * model.duration / _POSES:
            model.animate(float(time))
            clouds += [
                _posed(mesh)
                for mesh, stamp in zip(meshes, at_rest, strict=True)
                if mesh.world.last_modified != stamp or _deforms(mesh)
            ]
        model.animate(0.0)
    points = np.concatenate([np.empty((0, 3)), *clouds])
    points = points[(abs(points) < 1e18).all(axis=1)]  # leaves out NaN too
    if len(points) and np.ptp(points, axis=0).max() > 1e-12:
        return points
    return _corners(points[:1].sum(axis=0) + np.array([[-1.0], [1.0]]))


def _deforms(mesh: Any) -> bool:
    return isinstance(mesh, gfx.SkinnedMesh) or hasattr(mesh.geometry, "morph_positions")


def _corners(points: Points) -> Points:
    return np.stack(np.meshgrid(*np.transpose([points.min(0), points.max(0)])), -1).reshape(-1, 3)


def _posed(mesh: Any) -> Points:
    geometry = mesh.geometry
    used = np.arange(geometry.positions.nitems)
    if isinstance(mesh, gfx.Mesh):  # Primitives may share vertices, and use a part of them each.
        used = np.flatnonzero(np.bincount(geometry.indices.data.ravel()))
    points = geometry.positions.data[used]
    if len(used) > _SAMPLE:
        extremes = np.r_[points.argmin(axis=0), points.argmax(axis=0)]
        used = np.r_[used[:: len(used) // _SAMPLE], used[extremes]]
        points = geometry.positions.data[used]
    if hasattr(geometry, "morph_positions"):
        for weight, offsets in zip(
            mesh.morph_target_influences, geometry.morph_positions, strict=True
        ):
            points = points + weight * offsets[used]
    matrices = mesh.world.matrix
    if isinstance(mesh, gfx.SkinnedMesh):
        mesh.skeleton.update()
        bones = mesh.skeleton.bone_matrices_buffer.data["bone_matrices"].reshape(-1, 4, 4)
        joints, weights = geometry.skin_indices.data[used], geometry.skin_weights.data[used]
        matrices = sum(weights[:, i, None, None] * bones[joints[:, i]].mT for i in range(4))
    elif isinstance(mesh, gfx.InstancedMesh):
        points = _corners(points)
        matrices = (matrices @ mesh.instance_buffer.data["matrix"].mT)[:, None]
    moved: Points = (
        np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3]
    )
    return moved.reshape(-1, 3)


def _framing_camera(offsets: Points, centre: Points, radius: float, view: Points) -> Any:
    """The closest view that holds every point, in a picture of any shape."""
    seen = offsets @ view
    width, height, _ = np.ptp(seen, axis=0) + radius / 100
    aspect = float(np.clip(width / height, 1 / 3, 3))
    spread = 2 * _SPREAD * np.array([aspect, 1]) / (1 + aspect)  # as pygfx splits its fov
    # Push each of the frustum's four sides in until it touches a point.
    widening = seen[:, 2:] * spread / _MARGIN
    upper, lower = (widening + seen[:, :2]).max(axis=0), (widening - seen[:, :2]).max(axis=0)
    back = max(((upper + lower) / 2 / spread * _MARGIN).max(), seen[:, 2].max() + radius / 10)
    fov = 2 * math.degrees(math.atan(_SPREAD))
    camera = gfx.PerspectiveCamera(fov, aspect, depth_range=(radius / 50, radius * 100))
    camera.local.position = centre + view @ [*(upper - lower) / 2, back]
    camera.local.forward = -view[:, 2]
    return camera


def _light_rig(camera: Any, centre: Points, radius: float) -> Iterator[Any]:
    """Three-point lighting. Shadows are off, but fitted for whoever turns them on."""
    for name, direction, color, intensity in _RIG:
        light = gfx.DirectionalLight(color, intensity, name=name)
        toward = camera.world.matrix[:3, :3] @ la.vec_normalize(direction)
        light.local.position = centre + 2 * radius * toward
        light.target.local.position = centre
        view = light.shadow.camera
        view.width = view.height = 2 * radius
        view.depth_range = (0.9 * radius, 3.1 * radius)
        yield light


def _expose(model: Model, lights: list[Any], points: Points, options: dict[str, Any]) -> None:
    """Lights given in real lux and candela would leave the picture white."""
    if "exposure" in options:
        return
    sample = points[:: len(points) // 1000 + 1]
    illuminance = np.zeros(len(sample))
    for light in lights:
        if isinstance(light, gfx.DirectionalLight):
            illuminance += light.intensity
        else:
            squared = np.square(sample - light.world.position).sum(axis=1)
            in_range = squared < (light.distance or math.inf) ** 2
            illuminance += in_range * light.intensity / np.maximum(squared, 0.01)
    excess = float(np.median(illuminance)) / _WHITE
    if excess > 8 and options.get("tone_mapping") is not None:
        options["exposure"] = max(1 / excess, 1e-12)
        model.notes.append(f"The exposure is set to {1 / excess:.3g}, to suit the file's lights.")
    elif excess > 8:
        for light in lights:
            light.intensity /= excess
        model.notes.append(
            f"The file's lights are dimmed {excess:,.0f} times, as a camera's exposure would "
            "dim them: there is no tone mapping."
        )
