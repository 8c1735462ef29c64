"""One reading of a pygfx graph: a snapshot of its structure, and feeds that follow its motion."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._pixels.color import BRIGHTEST
from .._shaders.layouts import SURROUNDINGS
from ..graph._feed import (
    BOUNDS,
    MAIN_VIEW,
    POSE,
    PREVIOUS_POSE,
    SURROUNDINGS_FEED,
    Feed,
    probe_view,
)
from ..graph._meshes import MeshSet
from ..graph._raster_state import Cull
from ..graph._resources import ImageArray, Size
from .backdrop import Background, read_background
from .budget import check_budget
from .cascades import EVERYWHERE, Box, cascade_spheres, sphere_around
from .casters import CasterBounds
from .graph import walk
from .lights import Lights, ambient_light
from .materials import MaterialReader
from .mesh_reader import MeshReader, bones_of
from .options import Effects, Vector
from .points_lines.follower import PointsAndLines
from .points_lines.pieces import Layer
from .rig import Rig
from .textures import TextureReader
from .transforms import Transforms
from .views import CUBE_FACES, Viewpoint, looking, square_perspective, view_feed

PROBE_SIZE = 128


@dataclass(frozen=True)
class Snapshot:
    """Equal snapshots build equal frames."""

    meshes: MeshSet
    lights: int  # a plan's buffer has room for just so many
    sun_only: bool
    shadow_culls: tuple[Cull, ...]  # one for each shadow map
    background: Background
    environment: ImageArray | None
    effects: Effects
    mirror_meshes: tuple[int, ...]  # the rows of the mesh set that the probe does not see
    points_lines: tuple[Layer, ...]


class World:
    def __init__(self, root: Any, effects: Effects) -> None:
        notes: list[str] = []
        graph, environment = walk(root, notes), getattr(root, "environment", None)
        check_budget(graph, environment)
        meshes = [found.mesh for found in graph.meshes]
        bones = [bone for mesh in meshes for bone in bones_of(mesh)]
        others = [found.mesh for found in graph.points_lines]
        self._transforms = Transforms([*meshes, *bones, *graph.backgrounds, *others])
        if panorama := effects.environment:
            notes += panorama.notes
            notes += ["the panorama takes the place of root.environment"] * bool(environment)
            # With a probe it lights what the probe sees, and the probe lights the rest.
            environment = None if effects.probe else panorama.cube

        textures = TextureReader(notes)
        materials = MaterialReader(textures, notes, environment, effects.probe is not None)
        reader = MeshReader(materials, self._transforms, notes)
        for found in graph.meshes:
            reader.add(found)
        mesh_set, self._rigging = reader.finish()
        self._rig = Rig(self._rigging, self._transforms)
        self._points_lines = PointsAndLines(graph.points_lines, self._transforms, textures, notes)
        notes += self._points_lines.notes_beside(mesh_set, effects)
        if effects.exposure < 1 and materials.most_emission > BRIGHTEST:
            notes.append(f"opaque emission and glow are clipped at {BRIGHTEST:,}, before exposure")
        self._lights = Lights(graph.lights, effects)
        self._casters = None
        if self._lights.shadows.has_cascades:
            self._casters = CasterBounds(mesh_set, self._rig, self._rigging)
        elif effects.cascades > 1:
            notes.append("cascades are not used: no directional light casts shadows")
        ambient = ambient_light(graph.lights)
        self._sky = self._transforms.index(graph.backgrounds[-1]) if graph.backgrounds else None
        self._previous_version = -1

        background = read_background(graph.backgrounds, panorama, textures, notes)
        self.snapshot = Snapshot(
            mesh_set,
            self._lights.count,
            self._lights.sun_only,
            self._lights.shadows.culls,
            background,
            materials.environment,
            effects,
            self._rows_under(effects.mirror, meshes),
            self._points_lines.layers,
        )
        self.notes = list(dict.fromkeys(notes))
        self.feeds = self._lights.feeds | {
            **self._points_lines.feeds,
            POSE: self._rig.pose,
            PREVIOUS_POSE: Feed(self._rig.pose.array.copy()),
            BOUNDS: self._rig.bounds,
            MAIN_VIEW: view_feed(),
            SURROUNDINGS_FEED: Feed(np.zeros(1, SURROUNDINGS.dtype)),
        }
        self._surroundings = np.zeros(1, SURROUNDINGS.dtype)
        self._surroundings["corners"], self._surroundings["ambient"] = background.corners, ambient
        self._surroundings["lights"] = self._lights.count
        self._surroundings["exposure"] = effects.exposure
        if panorama:
            self._surroundings["panorama_mean"] = panorama.mean
            self._surroundings["panorama_scale"] = panorama.scale
        self._follow_sky()
        if effects.probe:
            self._add_probe_views(effects.probe)

    @property
    def is_current(self) -> bool:
        return self._rig.windings_hold

    def follow(self) -> None:
        """Bring the feeds up to date with the objects' transforms and morph weights."""
        self._follow_objects()
        self._lights.follow()

    def follow_as_previous(self) -> None:
        """Motion vectors need no lights."""
        self._follow_objects()
        self.keep_as_previous()

    def _follow_objects(self) -> None:
        moved = self._transforms.poll()
        self._rig.follow(moved)
        self._points_lines.follow(moved)
        if moved is not None and self._sky is not None and moved[self._sky]:
            self._follow_sky()

    def keep_as_previous(self) -> None:
        previous = self.feeds[PREVIOUS_POSE]
        self._previous_version = self._rig.copy_pose(previous, self._previous_version)
        self._points_lines.keep_as_previous()

    def look(self, view: Viewpoint, previous: Viewpoint | None, size: Size, ratio: float) -> None:
        self.feeds[MAIN_VIEW].assign(view.pack(size, previous, ratio))
        self._points_lines.look(view, (size[0] / ratio, size[1] / ratio))
        if self._casters:
            self._fit_cascades(view, self._casters.box())

    def _fit_cascades(self, view: Viewpoint, casters: Box) -> None:
        count, distance = self.snapshot.effects.cascades, self.snapshot.effects.shadow_distance
        spheres = cascade_spheres(view, casters, count, distance)
        self._lights.shadows.cover(spheres, sphere_around(casters))
        served = self._surroundings["cascades"][0, :count]
        served[:] = [(*each.centre, each.radius) for each in spheres]
        if not distance:  # Shadows fall beyond the sphere of those that cast them.
            served[-1, 3] = EVERYWHERE
        self.feeds[SURROUNDINGS_FEED].assign(self._surroundings.tobytes())

    def box(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and the greatest corner around all that is drawn, with meshes at rest."""
        return self._points_lines.box_with(self._rig)

    def _rows_under(self, root: Any, drawn: list[Any]) -> tuple[int, ...]:
        if root is None:
            return ()
        below = {id(node) for node in root.iter()}
        nodes = [self._transforms.index(mesh) for mesh in drawn if id(mesh) in below]
        return tuple(np.flatnonzero(np.isin(self._rigging.nodes, nodes)).tolist())

    def _follow_sky(self) -> None:
        world = np.eye(4) if self._sky is None else self._transforms.matrices[self._sky]
        self._surroundings["sky_from_world"] = np.linalg.pinv(world).T
        self.feeds[SURROUNDINGS_FEED].assign(self._surroundings.tobytes())

    def _add_probe_views(self, position: Vector) -> None:
        low, high = self.box()
        reach = float(np.linalg.norm(np.maximum(abs(high - position), abs(low - position)))) or 1
        projection = square_perspective(np.pi / 4, reach / 1e4, reach * 1e3)
        for face, (direction, up) in enumerate(CUBE_FACES):
            # A cube map is left-handed, so it is sampled with x negated.
            view = Viewpoint(looking(position, np.multiply(direction, (-1, 1, 1)), up), projection)
            self.feeds[probe_view(face)] = view_feed()
            self.feeds[probe_view(face)].assign(view.pack((PROBE_SIZE, PROBE_SIZE)))
