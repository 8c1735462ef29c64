"""A model file as a scene."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._engine.scene.scene import Scene
from .._errors import ArgumentError, FileError
from .assets import Model
from .gltf.reader import Choice, Clips, read_gltf
from .mesh_files import MESH_SUFFIXES, read_mesh_file
from .staging import stage

_GLTF_SUFFIXES = (".gltf", ".glb")
_OPTIONS = (
    "fog",
    "bloom",
    "motion_blur",
    "probe",
    "overlay",
    "shadow_size",
    "cascades",
    "shadow_distance",
    "environment",
    "tone_mapping",
    "exposure",
)


def load(
    path: str | os.PathLike[str],
    *,
    scene: int | str | None = None,
    camera: int | str | None = None,
    clip: int | str | Sequence[int | str] | None = None,
    variant: int | str | None = None,
    **scene_options: Any,
) -> Scene:
    """Read a local glTF 2.0, OBJ, STL or PLY file into a `Scene`.

    A file with no camera gets one that frames it. A file with no lights gets some, unless there is
    an `environment`. The scene's `notes` list what was left out or approximated.

    Args:
        path: A .gltf, .glb, .obj, .stl or .ply file.
        scene: The index or name of one of the file's scenes. By default it is the file's own
            choice.
        camera: The index or name of a camera. By default it is the first.
        clip: The index or name of an animation clip, which loops. By default it is the first. A
            list, or "all", plays several together, and an empty list gives the rest pose.
        variant: The index or name of a variant of the materials.
        **scene_options: Options of `Scene`, such as `bloom`. With `tone_mapping` or `exposure`, the
            file's lights keep their units.

    Example:
        scene = gx.load("fox.glb", clip="Run", tone_mapping="neutral")
        print(scene.notes)
    """
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"path must be a str or a Path; got {type(path).__name__}")
    for option in scene_options:
        if option not in _OPTIONS:
            valid = ", ".join(("scene", "camera", "clip", "variant", *_OPTIONS))
            raise ArgumentError(f"load has no option {option!r}; its options are {valid}")
    if "://" in str(path):
        raise FileError(f"{path}: only local files are read. Download it first.")
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for "~name.glb")
    model = read_model(file, scene, camera, clip, scene_options, variant)
    loaded = Scene(model.root, model.camera, animate=model.animate, **scene_options)
    loaded.name = model_name(file)
    if model.animate:
        loaded.duration = model.duration
    loaded._add_notes(model.notes)
    return loaded


def model_name(path: Path) -> str:
    """Sketchfab calls every download scene.gltf, so that goes by its folder."""
    return (path.resolve().parent.name if path.stem == "scene" else "") or path.stem


def read_model(
    path: Path,
    scene: Choice = None,
    camera: Choice = None,
    clip: Clips = None,
    options: dict[str, Any] | None = None,
    variant: Choice = None,
) -> Model:
    """The file as plain pygfx objects, with a camera and lights that suit the scene's `options`.

    It may add an exposure to those.
    """
    suffix = path.suffix.lower()
    with np.errstate(all="ignore"):  # a file may hold NaN, or numbers that overflow
        if suffix in _GLTF_SUFFIXES:
            model = read_gltf(path, scene, camera, clip, variant)
        elif suffix not in MESH_SUFFIXES:
            kinds = ", ".join(_GLTF_SUFFIXES + MESH_SUFFIXES)
            raise FileError(f"{path}: not a kind of file that gpuexp reads, which are {kinds}")
        elif any(choice is not None for choice in (scene, camera, clip, variant)):
            raise ArgumentError(
                f"scene, camera, clip and variant are for glTF files, and {path} is not one"
            )
        else:
            model = read_mesh_file(path)
        stage(model, {} if options is None else options)
    return model
