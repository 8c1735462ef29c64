"""OBJ, STL and PLY files, parsed by trimesh.

pygfx has a converter for trimesh's meshes, but it takes the ambient colour for the diffuse one,
swaps an image's width and height, and leaves vertex colours at 0 to 255.
"""

import io
import re
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray
from PIL import Image

from .. import _limits as limits
from .._errors import Error, FileError
from .._pixels.color import to_linear
from .assets import (
    Model,
    check_images,
    check_limit,
    decode_image,
    read_beside,
    read_file,
)
from .obj_text import Obj, statements, tidy_obj
from .ply_header import tidy_ply

MESH_SUFFIXES = (".obj", ".stl", ".ply")

_CLAY = (0.8, 0.8, 0.8)
_SOLID_NAME = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*((?:end)?solid)\b.*")
_MAP_OPTIONS = re.compile(r"(-[a-z]+(\s+(on|off|[-+.\d]+)(?=\s))+\s+)*")


def read_mesh_file(path: Path) -> Model:
    model = Model(gfx.Scene())
    parts = [part for part in _parse(path, model.notes) if len(part.get("vertices", ()))]
    surfaces = [part for part in parts if len(part.get("faces", ()))]
    if not parts:
        raise FileError(f"{path}: no geometry was found. It is empty, damaged or cut off.")
    if len(surfaces) < len(parts):
        model.notes.append("Points are left out: only triangles are drawn.")
    triangles = sum(len(part["faces"]) * (len(part["faces"][0]) - 2) for part in surfaces)
    check_limit(path, "triangles", triangles, limits.MAX_TRIANGLES)
    images = {_image_name(image): image for image in map(_image, surfaces) if image}
    check_images(path, list(images.values()))
    textures = {
        name: gfx.Texture(decode_image(path, name, image), dim=2, generate_mipmaps=True)
        for name, image in images.items()
    }
    for part in surfaces:
        geometry = _geometry(path, part, model.notes)
        material = _material(part, geometry, textures, model.notes)
        model.root.add(gfx.Mesh(geometry, material, cast_shadow=True, receive_shadow=True))
    return model


class _Neighbours:
    """Serves trimesh the files that a model names, and keeps the errors that it would swallow."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        self._path, self._notes = path, notes
        self._library = ""
        self._folders: dict[str, str] = {}  # of the library that names each image
        self.errors: list[Error] = []

    def read_libraries(self, obj: Obj) -> None:
        """OBJ files are so often passed on without their materials that it is only a note."""
        missing, lines = set(obj.materials), []
        for name in map(_relative, dict.fromkeys(obj.libraries)):
            try:
                data = read_beside(self._path, name)
            except FileError as error:
                self._notes.append(f"The materials are left out. {error}")
                missing.clear()
                continue
            used = False
            for _, key, rest in statements(data):
                if key.lower() == "newmtl":
                    used = rest in obj.materials
                    missing.discard(rest)
                elif key.lower() == "map_kd":
                    self._folders[rest] = str(PureWindowsPath(name).parent)
                if used:
                    lines.append(f"{key} {rest}")
        if obj.libraries and (names := sorted(missing - {"", "None", "(null)"})):
            self._notes.append(f"No library defines the materials {', '.join(names)}.")
        self._library = "\n".join(lines)

    def __getitem__(self, _: str) -> bytes:
        """All the material libraries as one."""
        return self._library.encode()

    def get(self, reference: str) -> bytes:
        """An image."""
        name = _MAP_OPTIONS.sub("", reference, count=1)
        if name != reference:
            self._notes.append(f"The options in 'map_Kd {reference}' are left out.")
        try:
            name, folder = _relative(name), self._folders.get(reference, ".")
            data = read_beside(self._path, name if folder == "." else f"{folder}/{name}")
            Image.open(io.BytesIO(data))
        except Error as error:
            self.errors.append(error)
            raise
        except (OSError, Image.DecompressionBombError) as error:
            self.errors.append(FileError(f"{self._path}: cannot read the image {name!r} ({error})"))
            raise
        return data


def _relative(name: str) -> str:
    """Of a path on the author's machine, only the file's name is of use."""
    written = PureWindowsPath(name := name.strip('"'))
    return written.name if written.root and not written.drive.startswith("\\") else name


def _parse(path: Path, notes: list[str]) -> list[dict[str, Any]]:
    try:
        from trimesh.exchange import obj, ply, stl
    except ImportError as error:
        raise FileError(f'{path}: this kind of file needs: pip install "gpuexp[meshes]"') from error
    kind, data, neighbours = path.suffix.lower(), read_file(path), _Neighbours(path, notes)
    if kind == ".obj":
        tidy = tidy_obj(path, data, notes)
        neighbours.read_libraries(tidy)
        data = tidy.text.encode()
    else:
        data = (tidy_ply if kind == ".ply" else _tidy_stl)(path, data)
    # To give a PLY file's faces their own UVs, trimesh renumbers the vertices' positions alone.
    renumbered = kind == ".ply" and b" texcoord" in data.partition(b"end_header")[0]
    parser = {".obj": obj.load_obj, ".stl": stl.load_stl, ".ply": ply.load_ply}[kind]
    try:
        with warnings.catch_warnings():
            # At text that is no number, older NumPy only warns, and returns what came before.
            warnings.filterwarnings("error", "string or file could not be read to its end")
            parsed = parser(io.BytesIO(data), resolver=neighbours, fix_texture=renumbered)
    except Exception as error:  # trimesh raises whatever NumPy does
        if "unexpected length" in str(error):
            raise FileError(
                f"{path}: cut off, or its faces differ in their number of corners, which cannot "
                "be read from a binary PLY file. Export it triangulated, or as ASCII."
            ) from error
        raise FileError(f"{path}: damaged or cut off ({type(error).__name__}: {error})") from error
    if neighbours.errors:
        raise neighbours.errors[0]
    if renumbered:
        parsed.update(vertex_normals=None, vertex_colors=None)
    for name, element in parsed.get("metadata", {}).get("_ply_raw", {}).items():
        columns = element.get("data", ())
        rows = next(iter(columns.values()), ()) if isinstance(columns, dict) else columns
        if len(rows) < element["length"]:
            raise FileError(
                f"{path}: cut off: it has {len(rows):,} of {element['length']:,} {name} rows"
            )
    return list(parsed["geometry"].values()) if "geometry" in parsed else [parsed]


def _tidy_stl(path: Path, data: bytes) -> bytes:
    count = int.from_bytes(data[80:84], "little")
    if len(data) == 84 + 50 * count:
        check_limit(path, "triangles", count, limits.MAX_TRIANGLES)
        return data
    check_limit(path, "triangles", data.count(b"endfacet"), limits.MAX_TRIANGLES)
    # trimesh looks for keywords in a solid's name too, and guesses at its encoding.
    return _SOLID_NAME.sub(rb"\1", data.replace(b"\r", b"\n"))


def _image(part: dict[str, Any]) -> Any:
    """The part's own image: trimesh makes up a grey one where there is none."""
    visual = part.get("visual")
    image = visual.material.image if visual is not None and visual.uv is not None else None
    return image if image is not None and image.format else None


def _image_name(image: Any) -> str:
    return str(image.info.get("file_path", "its texture"))


def _geometry(path: Path, part: dict[str, Any], notes: list[str]) -> Any:
    positions, polygons = np.asarray(part["vertices"]), np.asarray(part["faces"], np.int64)
    ragged = positions.dtype == object
    if ragged or positions.shape[1:] != (3,) or polygons.ndim != 2 or polygons.shape[1] < 3:
        raise FileError(f"{path}: damaged or cut off: a vertex or a face has too few numbers")
    if polygons.min() < 0 or polygons.max() >= len(positions):
        raise FileError(
            f"{path}: a face has an index out of range of its {len(positions):,} vertices"
        )
    fan = [(0, i, i + 1) for i in range(1, polygons.shape[1] - 1)]
    corners = polygons[:, fan].reshape(-1, 3)
    arrays = {"positions": positions}
    for name, key in ("normals", "vertex_normals"), ("colors", "vertex_colors"):
        if part.get(key) is not None and len(part[key]) == len(positions):
            arrays[name] = part[key]
    if not np.any(arrays.get("normals", 1)):  # scanners write zeros
        del arrays["normals"]
    if _image(part):
        arrays["texcoords"] = part["visual"].uv * (1, -1) + (0, 1)
    face_colors = part.get("face_colors")
    if face_colors is not None and len(face_colors) != len(polygons):
        notes.append("The colours of faces are left out, since their numbers of corners differ.")
    elif face_colors is not None and "colors" not in arrays:
        arrays = {name: values[corners.ravel()] for name, values in arrays.items()}
        arrays["colors"] = np.repeat(face_colors, 3 * len(fan), axis=0)
        corners = np.arange(corners.size).reshape(-1, 3)
    if "colors" in arrays:
        arrays["colors"] = _linear(arrays["colors"][:, :3])
    floats = {name: np.ascontiguousarray(values, np.float32) for name, values in arrays.items()}
    return gfx.Geometry(indices=corners.astype(np.int32), **floats)


def _linear(colors: NDArray[Any]) -> NDArray[Any]:
    white = 255 if colors.dtype.kind in "iu" or colors.max() > 1 else 1
    return to_linear(np.clip(colors / (65535 if colors.dtype == np.uint16 else white), 0, 1))


def _material(
    part: dict[str, Any], geometry: Any, textures: dict[str, Any], notes: list[str]
) -> Any:
    source = getattr(part.get("visual"), "material", None)
    given = getattr(source, "kwargs", {})  # what the file says, without trimesh's defaults
    material = gfx.MeshPhongMaterial(side="both", flat_shading=not hasattr(geometry, "normals"))
    if image := _image(part):
        material.map = textures[_image_name(image)]
    elif not hasattr(geometry, "colors"):
        material.color = _numbers(given, "kd", _CLAY)
    material.specular = _numbers(given, "ks", material.specular.rgb)
    material.emissive = _numbers(given, "ke", (0, 0, 0))
    material.shininess = max(_numbers(given, "ns", (30,))[0], 1)
    # Exporters disagree on which end of Tr is clear, but none means an invisible material.
    material.opacity = _numbers(given, "d", (1 - _numbers(given, "tr", (0,))[0] % 1,))[0]
    material.alpha_mode = "blend" if material.opacity < 1 else "solid"
    if material.map and "map_d" in given:  # nearly always the colour image again, for its alpha
        material.alpha_test = 0.5
    material.name = getattr(source, "name", None) or ""
    if any(re.match("map_(?!d$)|bump|norm|disp", key) for key in given):
        notes.append("Of an OBJ material's textures, only map_Kd and its alpha are drawn.")
    return material


def _numbers(given: dict[str, Any], key: str, default: tuple[float, ...]) -> tuple[float, ...]:
    try:
        return tuple(np.broadcast_to(np.asarray(given.get(key, default), float), len(default)))
    except ValueError:  # such as "Kd spectral file.rfl"
        return default
