"""Edits to a pygfx scene that `diagnose` measures. The advice is these functions' own source.

So each may use only `gfx`, `np` and the others, and none of them changes its arguments.
"""

from typing import Any

import numpy as np
import pygfx as gfx


def alike(scene: Any, *, same_geometry: bool, changing: Any = ()) -> list[list[Any]]:
    """Group the small opaque meshes that one draw could replace, but for the `changing` ones."""
    groups: dict[Any, list[Any]] = {}
    kinds = gfx.MeshBasicMaterial, gfx.MeshPhongMaterial, gfx.MeshStandardMaterial
    for mesh in scene.iter(lambda each: type(each) is gfx.Mesh, skip_invisible=True):
        material, geometry = mesh.material, mesh.geometry
        if mesh in changing or mesh.children or type(material) not in kinds:
            continue
        if material.opacity * material.color.a < 1 or material.color_mode != "auto":
            continue
        if material.pick_write or any("morph" in name for name in dict.keys(geometry)):
            continue
        arrays = {name: x.data for name, x in dict.items(geometry) if isinstance(x, gfx.Buffer)}
        if any(x is None for x in arrays.values()) or np.linalg.det(mesh.world.matrix) <= 0:
            continue
        if len(arrays["positions"]) > 5000 or ("tangents" in arrays and not same_geometry):
            continue
        state = {k: x for k, x in dict.items(material._store) if k[0] != "_" and "uniform" not in k}
        uniforms = material.uniform_buffer.data.copy()
        shape: Any = [(name, x.dtype, x.shape[1:]) for name, x in arrays.items()]
        if same_geometry:
            shape = [(name, x.tobytes()) for name, x in arrays.items()]
        elif "colors" not in arrays and not any(k.endswith("map") and x for k, x in state.items()):
            uniforms["color"] = 0  # A merged mesh can have a colour for each vertex.
        flags = mesh.cast_shadow, mesh.receive_shadow, mesh.render_order
        key = type(material), uniforms.tobytes(), repr(state), tuple(shape), flags
        groups.setdefault(key, []).append(mesh)
    return [meshes for meshes in groups.values() if len(meshes) > 1]


def instanced(meshes: list[Any], scene: Any) -> Any:
    """Return one instanced mesh that looks like these, to add to the scene."""
    whole = gfx.InstancedMesh(meshes[0].geometry, meshes[0].material, len(meshes))
    for index, mesh in enumerate(meshes):
        whole.set_matrix_at(index, scene.world.inverse_matrix @ mesh.world.matrix)
    whole.cast_shadow, whole.receive_shadow = meshes[0].cast_shadow, meshes[0].receive_shadow
    whole.render_order = meshes[0].render_order
    return whole


def merged(meshes: list[Any], scene: Any) -> Any:
    """Return one mesh with the triangles of these, to add to the scene."""
    columns: dict[str, list[Any]] = {}
    material, first = meshes[0].material, 0
    is_tinted = any(mesh.material.color != material.color for mesh in meshes)
    for mesh in meshes:
        matrix = scene.world.inverse_matrix @ mesh.world.matrix
        own = {name: x.data for name, x in dict.items(mesh.geometry) if isinstance(x, gfx.Buffer)}
        own["indices"] = own["indices"].astype(np.uint32) + first
        own["positions"] = (own["positions"] @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)
        if "normals" in own:
            normals = own["normals"] @ np.linalg.inv(matrix[:3, :3])
            own["normals"] = np.float32(normals / np.linalg.norm(normals, axis=1, keepdims=True))
        if is_tinted:
            color = np.array([*mesh.material.color.to_physical(), 1], np.float32)
            own["colors"] = np.tile(color, (len(own["positions"]), 1))
        first += len(own["positions"])
        for name, array in own.items():
            columns.setdefault(name, []).append(array)
    if is_tinted:
        model, material = material, type(material)(color_mode="vertex", side=material.side)
        material.uniform_buffer.data[...] = model.uniform_buffer.data
        material.color, material.flat_shading = "#fff", model.flat_shading
    whole = gfx.Mesh(gfx.Geometry(**{k: np.concatenate(x) for k, x in columns.items()}), material)
    whole.cast_shadow, whole.receive_shadow = meshes[0].cast_shadow, meshes[0].receive_shadow
    whole.render_order = meshes[0].render_order
    return whole


def unused_lights(scene: Any, changing: Any = ()) -> list[Any]:
    """List the lights that are black, or whose reach ends short of a scene that stands still."""
    kinds = gfx.PointLight, gfx.SpotLight, gfx.DirectionalLight
    nodes = list(scene.iter(skip_invisible=True))
    lights = [each for each in nodes if isinstance(each, kinds) and each not in changing]
    unused = [each for each in lights if not each.intensity * max(each.color.rgb)]
    limited = [x for x in lights if x not in unused and getattr(x, "distance", 0) > 0]
    if limited and not any(isinstance(each, gfx.Mesh) for each in changing):
        found = (each.get_world_bounding_box() for each in nodes if isinstance(each, gfx.Mesh))
        boxes = np.array([box for box in found if box is not None]).reshape(-1, 2, 3)
        for light in limited:
            gaps = np.clip(light.world.position, boxes[:, 0], boxes[:, 1]) - light.world.position
            unused += [light] * bool((np.linalg.norm(gaps, axis=1) > light.distance).all())
    return unused
