"""OBJ, STL and PLY files as pygfx meshes, or as points."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pygfx as gfx
from PIL import Image

from .. import _limits as limits
from .._engine.pixels.color import to_linear
from .._errors import FileError
from .assets import Model, check_limit, read_beside, read_file
from .formats.obj import read_obj
from .formats.ply import read_ply
from .formats.stl import read_stl
from .formats.surface import (
    CLAY,
    Attribute,
    Floats,
    Integers,
    Map,
    Material,
    Surface,
    polygon_normals,
    triangulate,
)
from .images import Role, Texels, check_images, make_texture, open_image
from .origin import new_origin

_PARSERS = {".obj": read_obj, ".stl": read_stl, ".ply": read_ply}
MESH_SUFFIXES = tuple(_PARSERS)


def read_mesh_file(path: Path) -> Model:
    notes: list[str] = []
    surfaces = _PARSERS[path.suffix.lower()](path, read_file(path), notes)
    if not surfaces:
        raise FileError(f"{path}: no geometry was found. It is empty, damaged or cut off.")
    if (surfaces[0].sizes == 1).all():
        return _point_cloud(path, surfaces[0], notes)
    triangles = sum(int((surface.sizes - 2).sum()) for surface in surfaces)
    check_limit(path, "triangles", triangles, limits.MAX_TRIANGLES)
    textures = _Textures(path, [surface.material for surface in surfaces], notes)

    root, origin = gfx.Scene(), _origin(surfaces, notes)
    for surface in surfaces:
        geometry = _geometry(surface, origin, notes, textured=bool(textures.maps(surface.material)))
        material = _material(surface, geometry, textures)
        root.add(gfx.Mesh(geometry, material, cast_shadow=True, receive_shadow=True))
    return Model(root, notes=list(dict.fromkeys(notes)))


class _Textures:
    """The images that the materials name. One that cannot be read is left out, with a note."""

    def __init__(self, path: Path, materials: list[Material], notes: list[str]) -> None:
        self._texels: dict[str, Texels] = {}
        self._textures: dict[tuple[str, str, Role], Any] = {}
        names = dict.fromkeys(each.file for one in materials for each in one.maps.values())
        images = {}
        for name in names:
            with _noting_unread(notes):
                images[name] = open_image(path, name, read_beside(path, name, notes))
        check_images(path, images.values())
        for name, image in images.items():
            with _noting_unread(notes):
                self._texels[name] = image.decode()

    def maps(self, material: Material) -> dict[str, Map]:
        """Return those of a material's maps whose images were read."""
        return {key: each for key, each in material.maps.items() if each.file in self._texels}

    def texture_map(self, source: Map, role: Role, mask: str = "") -> Any:
        """Make a pygfx map. `mask` names an image for its alpha; with no file, it is white."""
        if (key := (source.file, mask, role)) not in self._textures:
            texels = self._texels.get(source.file, np.full((1, 1, 4), 255, np.uint8))
            if mask not in ("", source.file):
                texels = _masked(texels, self._texels[mask])
            self._textures[key] = make_texture(texels, role)
        made = gfx.TextureMap(self._textures[key], wrap="clamp" if source.clamps else "repeat")
        (u, v), made.scale = source.offset, source.scale
        made.offset = u, 1 - source.scale[1] - v  # the geometry's v points down
        made.update_matrix()
        return made


@contextmanager
def _noting_unread(notes: list[str]) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        notes.append(f"A texture is left out. {error}")


def _masked(texels: Texels, mask: Texels) -> Texels:
    """Give an image the alpha of a mask, or the mask's brightness if that is opaque."""
    image, alpha = Image.fromarray(texels), Image.fromarray(mask)
    alpha = alpha.getchannel("A") if mask[..., 3].min() < 255 else alpha.convert("L")
    size = max(image.width, alpha.width), max(image.height, alpha.height)
    image = image.convert("RGB").resize(size, Image.Resampling.BILINEAR)
    image.putalpha(alpha.resize(size, Image.Resampling.BILINEAR))
    return np.array(image)


def _point_cloud(path: Path, cloud: Surface, notes: list[str]) -> Model:
    check_limit(path, "points", len(cloud.sizes), limits.MAX_POINTS)
    notes.append("The file has no faces, so its vertices are drawn as points.")
    positions = cloud.positions.values - new_origin(cloud.positions.values.astype(float), notes)
    geometry = gfx.Geometry(positions=positions.astype(np.float32))
    material = gfx.PointsMaterial(size=2, color=CLAY)
    if cloud.colors:
        geometry.colors = gfx.Buffer(cloud.colors.values.clip(0, 1).astype(np.float32))
        material.color_mode = "vertex"
    root = gfx.Scene().add(gfx.Points(geometry, material))
    return Model(root, notes=list(dict.fromkeys(notes)))


def _origin(surfaces: list[Surface], notes: list[str]) -> Floats:
    bounds, edges = [np.empty((0, 3))], [np.empty(0)]
    for surface in surfaces:
        values, rows = surface.positions.values, surface.positions.rows
        axes = values[np.flatnonzero(np.bincount(rows - rows.min())) + rows.min()].T.copy()
        bounds.append(np.stack([np.fmin.reduce(axes, 1), np.fmax.reduce(axes, 1)]))
        starts = surface.sizes.cumsum() - surface.sizes
        edges.append(np.linalg.norm(values[rows[starts + 1]] - values[rows[starts]], axis=1))
    lengths = np.concatenate(edges)
    lengths = lengths[lengths > 0]
    return new_origin(np.vstack(bounds), notes, np.median(lengths) if len(lengths) else np.inf)


def _geometry(surface: Surface, origin: Floats, notes: list[str], *, textured: bool) -> Any:
    points = surface.positions.values[surface.positions.rows] - origin
    attributes = {"normals": _normals(surface, points), "colors": surface.colors}
    if textured:
        if surface.texcoords is None:
            notes.append("A textured mesh has no texture coordinates, so (0, 0) is used for them.")
        zeros = Attribute(np.zeros((1, 2)), np.zeros_like(surface.positions.rows))
        attributes["texcoords"] = surface.texcoords or zeros
    given = {name: each for name, each in attributes.items() if each is not None}

    # Corners that agree in everything become one vertex.
    _, corners, vertices = np.unique(surface.positions.rows, True, True)
    for each in given.values():
        if not np.array_equal(each.rows, surface.positions.rows):
            _, corners, vertices = np.unique(vertices * len(each.values) + each.rows, True, True)
    arrays = {name: each.values[each.rows[corners]] for name, each in given.items()}
    arrays["positions"] = points[corners]
    if "colors" in arrays:
        arrays["colors"] = to_linear(arrays["colors"].clip(0, 1))
    if "texcoords" in arrays:
        arrays["texcoords"] = arrays["texcoords"] * (1, -1) + (0, 1)
    floats = {name: np.ascontiguousarray(values, np.float32) for name, values in arrays.items()}
    indices = vertices[triangulate(points, surface.sizes)].astype(np.int32)
    return gfx.Geometry(indices=indices, **floats)


def _normals(surface: Surface, points: Floats) -> Attribute | None:
    """A corner with none, or with the zeros that scanners write, takes that of its polygon."""
    if (normals := surface.normals) is None:
        return None if surface.smoothing is None else _smoothed(surface, surface.smoothing, points)
    has_one = normals.values[normals.rows].any(axis=1)
    if has_one.all() or not has_one.any():
        return normals if has_one.any() else None
    flat = polygon_normals(points, surface.sizes)
    flat = np.nan_to_num(flat / np.linalg.norm(flat, axis=1, keepdims=True))
    of_polygon = len(normals.values) + np.arange(len(flat)).repeat(surface.sizes)
    return Attribute(np.vstack([normals.values, flat]), np.where(has_one, normals.rows, of_polygon))


def _smoothed(surface: Surface, groups: Integers, points: Floats) -> Attribute:
    """Average the normals of the polygons that share a vertex and a smoothing group, by area."""
    groups = np.where(groups > 0, groups, groups.max() + 1 + np.arange(len(groups)))
    keys = groups.repeat(surface.sizes) * len(surface.positions.values) + surface.positions.rows
    distinct, rows = np.unique(keys, return_inverse=True)
    sums = np.zeros((len(distinct), 3))
    np.add.at(
        sums, rows, np.nan_to_num(polygon_normals(points, surface.sizes)).repeat(surface.sizes, 0)
    )
    return Attribute(np.nan_to_num(sums / np.linalg.norm(sums, axis=1, keepdims=True)), rows)


def _material(surface: Surface, geometry: Any, textures: _Textures) -> Any:
    source, given = surface.material, surface.material.numbers
    maps = textures.maps(source)
    material = gfx.MeshPhongMaterial(side="both", flat_shading=not hasattr(geometry, "normals"))
    if "kd" not in maps and surface.colors is None:
        material.color = given.get("kd", CLAY)
    if mask := maps.get("d"):
        material.map = textures.texture_map(
            maps.get("kd", replace(mask, file="")), "color", mask.file
        )
        material.alpha_test = 0.5
    elif "kd" in maps:
        material.map = textures.texture_map(maps["kd"], "color")
    material.specular = given.get("ks", material.specular.rgb)
    glow = np.array(given.get("ke", (0, 0, 0)), float)
    if "ke" in maps:
        material.emissive_map = textures.texture_map(maps["ke"], "emission")
        glow = glow if glow.any() else np.ones(3)
    elif "ke" in source.maps:  # without its map, the whole surface would glow
        glow[:] = 0
    # pygfx leaves a Phong material's intensity at 0. A Ke above 1 is a lamp's strength.
    material.emissive_intensity = strength = max(glow.max(), 1)
    material.emissive = glow / strength
    material.shininess = max(*given.get("ns", [30]), 1)
    # Exporters disagree on which end of Tr is clear, but none means an invisible material.
    material.opacity = given.get("d", [1 - given.get("tr", [0])[0] % 1])[0]
    material.alpha_mode = "blend" if material.opacity < 1 else "solid"
    material.name = source.name
    return material
