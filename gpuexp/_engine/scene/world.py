"""One reading of a pygfx graph: a snapshot of its structure, and buffers that follow it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..ir.dynamic_buffers import (
    BOUNDS,
    MAIN_VIEW,
    POSE,
    PREVIOUS_POSE,
    SURROUNDINGS_BUFFER,
    WORLD_BOUNDS,
    WORLD_POSE,
    DynamicBuffer,
    probe_view,
)
from ..ir.live import SHAPES
from ..ir.meshes import MeshSet
from ..ir.raster_state import Cull
from ..ir.resources import ImageArray, Size
from ..shaderlib.layouts import SURROUNDINGS
from .backdrop import Background, read_background
from .budget import check_budget
from .changes import Changes, LiveParts, Part
from .edits import Spans
from .follower import Edited, Follower
from .graph import refresh_helper, walk
from .lights import Lights, ambient_light
from .materials import MaterialReader
from .mesh_reader import MeshReader, bones_of
from .options import Effects, Vector
from .points_lines.follower import PointsAndLines
from .points_lines.pieces import Layer
from .rig import Rig
from .shadow_views import Box, CasterBounds, fit_cascades
from .textures import TextureReader
from .transforms import Transforms
from .views import (
    CUBE_FACES,
    Point,
    Viewpoint,
    looking,
    origin_near,
    square_perspective,
    view_buffer,
)

PROBE_SIZE = 128
_NO_CASCADES = "cascades are not used: no directional light casts shadows"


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
    is_far: bool = False  # whether the origin of drawing has ever left the world's


@dataclass(frozen=True)
class Sources:
    """The pygfx objects behind what a reading draws."""

    meshes: list[Any]  # for each row of the mesh set
    points_lines: dict[int, Any]  # by their first object
    lights: list[Any]
    light_rows: NDArray[np.intp]  # how many each has in the dynamic buffer of lights


class World:
    """`live` says which parts get slots in dynamic buffers, and learns of others that need one."""

    def __init__(self, root: Any, effects: Effects, live: LiveParts) -> None:
        live.begin_reading()
        notes: list[str] = []
        graph = walk(root, notes, partial(live.has, Part.VISIBILITY))
        environment, changes = getattr(root, "environment", None), Changes(live)
        check_budget(graph, environment)
        self.live, self._changes, self._is_stale = live, changes, False
        self._follower, self._helpers = Follower(root, graph, changes), graph.helpers
        self._found_lights, self._backgrounds = graph.lights, graph.backgrounds
        meshes = [found.mesh for found in graph.meshes]
        bones = [bone for mesh in meshes for bone in bones_of(mesh)]
        others = [found.mesh for found in graph.points_lines]
        self._transforms = Transforms([*meshes, *bones, *graph.backgrounds, *others])
        self._hidden = np.zeros(len(self._transforms.matrices), bool)
        self._hide([node for node in graph.nodes if id(node) in graph.hidden])
        if panorama := effects.environment:
            notes += panorama.notes
            notes += ["the panorama takes the place of root.environment"] * bool(environment)
            # With a probe it lights what the probe sees, and the probe lights the rest.
            environment = None if effects.probe else panorama.cube

        textures = self._textures = TextureReader(notes, changes)
        materials = MaterialReader(textures, notes, environment, effects.probe is not None)
        reader = MeshReader(materials, self._transforms, notes, changes)
        for found in graph.meshes:
            reader.add(found)
        mesh_set, self._rigging = reader.finish()
        self._rig = Rig(self._rigging, self._transforms, self._hidden)
        self._points_lines = PointsAndLines(
            graph.points_lines, self._transforms, textures, notes, changes, self._hidden
        )
        notes += self._points_lines.notes_beside(effects)
        self.notes = notes
        self._casters: CasterBounds | None
        self._read_lights(mesh_set, effects)
        self._sky = self._transforms.index(graph.backgrounds[-1]) if graph.backgrounds else None
        self._previous_version, self._shapes_version = -1, 0
        self.has_moved = False  # whether any mesh has been posed again since this reading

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
        notes[:] = dict.fromkeys(notes)
        live.end_reading()
        self.dynamic_buffers = self._lights.dynamic_buffers | {
            **changes.dynamic_buffers,
            **self._points_lines.dynamic_buffers,
            POSE: self._rig.pose,
            PREVIOUS_POSE: DynamicBuffer(self._rig.pose.array.copy()),
            BOUNDS: self._rig.bounds,
            MAIN_VIEW: view_buffer(),
            SURROUNDINGS_BUFFER: DynamicBuffer(np.zeros(1, SURROUNDINGS.dtype)),
        }
        self._surroundings = np.zeros(1, SURROUNDINGS.dtype)
        self._surroundings["corners"] = background.corners
        self._sum_lights()
        self._surroundings["exposure"] = effects.exposure
        if panorama:
            self._surroundings["panorama_mean"] = panorama.mean
        scale = panorama.scale if panorama else materials.environment_scale
        self._surroundings["environment_scale"] = scale
        self._follow_sky()
        self._root, self._meshes = root, meshes
        self._probe_views: list[Viewpoint] = []
        # Until there is a camera, `box` needs an origin that is near the objects.
        for first in self._transforms.matrices[:1]:
            if (origin := origin_near(first[:3, 3])).any():
                self._set_origin(origin)
        self._probe_position = effects.probe
        if effects.probe:
            self._add_probe_views(effects.probe)

    def move_origin(self, view: Viewpoint) -> bool:
        """Draw relative to a point near this camera. Returns whether a buffer changed."""
        origin = view.drawing_origin()
        becomes_far = origin.any() and not self.snapshot.is_far
        if not becomes_far and np.array_equal(origin, self._rig.origin):
            return False
        self._set_origin(origin, keep_world=bool(becomes_far))
        if becomes_far and self._rig.in_world:
            self.snapshot = replace(self.snapshot, is_far=True)
            self.dynamic_buffers[WORLD_POSE], self.dynamic_buffers[WORLD_BOUNDS] = (
                self._rig.in_world
            )
        return True

    def _set_origin(self, origin: Point, *, keep_world: bool = False) -> None:
        self._rig.move_origin(origin, keep_world=keep_world)
        self._points_lines.move_origin(origin)
        self._lights.shadows.move_origin(origin)
        self._pack_probe_views()

    def follow(self) -> bool:
        """Update the dynamic buffers and the snapshot. False if the scene must be read again."""
        was_stale, self._is_stale = self._is_stale, True  # It stays so if an edit is refused.
        self.follow_objects()
        edited = self._follower.follow()
        if was_stale or edited is None or not self._take_up(edited):
            return False
        self._lights.follow()
        if (mirror := self.snapshot.effects.mirror) is not None:
            self._move_probe(tuple(mirror.world.position.tolist()))
        self._is_stale = not self._rig.windings_hold
        return not self._is_stale

    def set_effects(self, effects: Effects) -> bool:
        """Take other options. False if the scene must be read again for them."""
        old = self.snapshot.effects
        names = "fog", "bloom", "motion_blur", "tone_mapping", "exposure"
        new = replace(old, **{name: getattr(effects, name) for name in names})
        if old.probe and effects.probe:
            self._move_probe(effects.probe)
            effects = replace(effects, probe=old.probe)
        if new != effects:
            return False
        self._surroundings["exposure"] = new.exposure
        self._send_surroundings()
        if new != old:
            self.snapshot = replace(self.snapshot, effects=new)
            self._pack_probe_views()
        return True

    def let_go_of_detached(self) -> None:
        """Leave the nodes that `animate` has taken out of the graph where they last were."""
        if detached := self._follower.detached():
            self._transforms.freeze(detached)
            self._is_stale = True

    def _take_up(self, edited: Edited) -> bool:
        if edited.slots:
            self._follow_shapes(edited)
            self._points_lines.follow_nodes(edited.slots)
            self.notes[:] = dict.fromkeys(self.notes)
        if edited.toggled:
            toggled = self._hide(edited.toggled)
            self._rig.follow(toggled)
            self._points_lines.follow(toggled)
        switched = [(each, Spans()) for each in edited.toggled if isinstance(each, gfx.Light)]
        if lights := [*edited.lights, *switched]:
            self._edit_lights(lights)
        if edited.background:
            old, panorama = self.snapshot.background, self.snapshot.effects.environment
            new = read_background(self._backgrounds, panorama, self._textures, [])
            self._surroundings["corners"] = new.corners
            self._send_surroundings()
            return replace(new, corners=old.corners) == old
        return True

    def _follow_shapes(self, edited: Edited) -> None:
        shapes, cutouts = self.dynamic_buffers[SHAPES], self._changes.cutouts
        if len(rows := shapes.changed_since(self._shapes_version)):
            changed = shapes.array[rows]
            self._rig.set_boxes(rows, np.stack([changed["center"], changed["extent"]], axis=1))
            if self._casters and self._rigging.deformed[rows].any():
                self._casters = CasterBounds(self.snapshot.meshes, self._rig, self._rigging)
        for slot in (each for each in edited.slots if each in cutouts):
            shapes.touch(cutouts[slot])
        self._shapes_version = shapes.version

    def _hide(self, nodes: list[Any]) -> NDArray[np.bool_]:
        """Note whether each of these is hidden. Returns a mask of their transforms."""
        mask = np.zeros(len(self._hidden), bool)
        for node in (each for each in nodes if each in self._transforms):
            index = self._transforms.index(node)
            mask[index], self._hidden[index] = True, not self._is_shown(node)
        return mask

    def _is_shown(self, node: Any) -> bool:
        return id(node) not in self._follower.hidden

    def _read_lights(self, meshes: MeshSet, effects: Effects) -> None:
        kept = [x for x in self._found_lights if self._is_shown(x) or not x.cast_shadow]
        self._lights = Lights(kept, effects)
        self._lights.shadows.move_origin(self._rig.origin)
        self._ambient = [each for each in kept if isinstance(each, gfx.AmbientLight)]
        for light in (each for each in kept if not self._is_shown(each)):
            self._lights.edit(light, is_shown=False)
        self._lights.follow()
        self._casters = None
        if self._lights.shadows.has_cascades:
            self._casters = CasterBounds(meshes, self._rig, self._rigging)
        elif effects.cascades > 1 and _NO_CASCADES not in self.notes:
            self.notes.append(_NO_CASCADES)

    def _edit_lights(self, edits: list[tuple[Any, Spans]]) -> None:
        fits = True
        for light, spans in edits:
            if not isinstance(light, gfx.AmbientLight):
                is_tinted = id(getattr(light.geometry, "colors", None)) in spans
                fits &= not is_tinted and self._lights.edit(light, is_shown=self._is_shown(light))
        if not fits:
            old = self._lights.dynamic_buffers
            self._read_lights(self.snapshot.meshes, self.snapshot.effects)
            lights, others = self._lights, self.dynamic_buffers.keys() - old.keys()
            self.dynamic_buffers = {
                name: self.dynamic_buffers[name] for name in others
            } | lights.dynamic_buffers
            new = replace(
                self.snapshot,
                lights=lights.count,
                sun_only=lights.sun_only,
                shadow_culls=lights.shadows.culls,
            )
            self.snapshot = self.snapshot if new == self.snapshot else new
        self._sum_lights()
        self._send_surroundings()

    def _sum_lights(self) -> None:
        self._surroundings["ambient"] = ambient_light(list(filter(self._is_shown, self._ambient)))
        self._surroundings["lights"] = self._lights.count

    def _send_surroundings(self) -> None:
        self.dynamic_buffers[SURROUNDINGS_BUFFER].assign(self._surroundings.tobytes())

    def _move_probe(self, position: Vector) -> None:
        if position != self._probe_position and np.isfinite(position).all():
            self._probe_position = position
            self._add_probe_views(position)

    def follow_as_previous(self) -> None:
        """Motion vectors need no lights. An edit that was made before this is no motion."""
        had_moved = self.has_moved
        self.follow_objects()
        self.has_moved = had_moved
        self.keep_as_previous()

    def follow_objects(self) -> None:
        """Follow transforms, instances and morph weights, and no other edit."""
        for helper in self._helpers:
            refresh_helper(helper)
        moved, version = self._transforms.poll(), self._rig.pose.version
        self._rig.follow(moved)
        self.has_moved |= self._rig.pose.version != version
        self._points_lines.follow(moved)
        if moved is not None and self._sky is not None and moved[self._sky]:
            self._follow_sky()

    def keep_as_previous(self) -> None:
        previous = self.dynamic_buffers[PREVIOUS_POSE]
        self._previous_version = self._rig.copy_pose(previous, self._previous_version)
        self._points_lines.keep_as_previous()

    def look(
        self,
        view: Viewpoint,
        previous: Viewpoint | None,
        size: Size,
        ratio: float,
        *,
        is_animated: bool,
    ) -> None:
        exposure = self.snapshot.effects.exposure
        self.dynamic_buffers[MAIN_VIEW].assign(
            view.pack(size, self._rig.origin, previous, ratio, exposure)
        )
        self._points_lines.look(view, (size[0] / ratio, size[1] / ratio))
        if self._casters:
            self._fit_cascades(view, self._casters.box(), is_animated)

    def _fit_cascades(self, view: Viewpoint, casters: Box, is_animated: bool) -> None:
        count, distance = self.snapshot.effects.cascades, self.snapshot.effects.shadow_distance
        cascades = fit_cascades(view, casters, count, distance)
        # `animate` may carry a light along with the camera, and texels must not follow it.
        self._lights.shadows.cover(cascades, self._root.world.position if is_animated else None)
        spheres, depth = cascades.uniforms(self._rig.origin)
        self._surroundings["cascades"][0, :count] = spheres
        self._surroundings["shadow_depth"] = depth
        self.dynamic_buffers[SURROUNDINGS_BUFFER].assign(self._surroundings.tobytes())

    def sources(self) -> Sources:
        nodes = {self._transforms.index(mesh): mesh for mesh in self._meshes}
        meshes = [nodes[index] for index in self._rigging.nodes.tolist()]
        return Sources(meshes, self._points_lines.nodes, *self._lights.sources)

    @property
    def edit_seconds(self) -> dict[int, float]:
        """What the last draw's edits took to read, by id of their geometry, material or texture."""
        return self._follower.seconds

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
        self.dynamic_buffers[SURROUNDINGS_BUFFER].assign(self._surroundings.tobytes())

    def _add_probe_views(self, position: Vector) -> None:
        low, high = self.box()
        reach = float(np.linalg.norm(np.maximum(abs(high - position), abs(low - position)))) or 1
        projection = square_perspective(np.pi / 4, reach / 1e4, reach * 1e3)
        self._probe_views = []
        for face, (direction, up) in enumerate(CUBE_FACES):
            # A cube map is left-handed, so it is sampled with x negated.
            view = Viewpoint(looking(position, np.multiply(direction, (-1, 1, 1)), up), projection)
            self._probe_views.append(view)
            self.dynamic_buffers[probe_view(face)] = view_buffer()
        self._pack_probe_views()

    def _pack_probe_views(self) -> None:
        size, exposure = (PROBE_SIZE, PROBE_SIZE), self.snapshot.effects.exposure
        for face, view in enumerate(self._probe_views):
            self.dynamic_buffers[probe_view(face)].assign(
                view.pack(size, self._rig.origin, exposure=exposure)
            )
