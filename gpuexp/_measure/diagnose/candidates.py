"""The built-in techniques that may speed up a scene, with the settings that are worth a try."""

from collections.abc import Iterator, Sequence

from ..._data.diagnosis import BOUNDS, Bound
from ..._engine.graph.frame import Frame, Technique
from ..._engine.ir.dynamic_buffers import LIGHTS
from ..._engine.runtime.likeness import changed_fields
from ..._engine.scene.scene import Scene
from ..._engine.scene.shadertoy import Shadertoy
from ...techniques._batching.technique import Batching
from ...techniques._bundles.technique import Bundles
from ...techniques._clustered_lights.technique import ClusteredLights
from ...techniques._compute_raster.technique import ComputeRaster
from ...techniques._culling.technique import Culling
from ...techniques._forward.technique import Forward
from ...techniques._lod.technique import Lod
from ...techniques._shading_rate.technique import ShadingRate
from ...techniques._shadow_cache.technique import ShadowCache
from ...techniques._task_atlas.technique import TaskAtlas
from ...techniques._temporal_aa.technique import TemporalAA
from ...techniques._uniform_dedup.technique import UniformDedup
from ...techniques._visibility_buffer.technique import VisibilityBuffer
from .subject import Fix

# Kinds of technique that are each other's alternatives. Any other kind has a slot of its own.
_SLOTS: dict[type, str] = dict.fromkeys((Forward, VisibilityBuffer, ComputeRaster), "opaque")
# These gain less than another of their kind, but change the picture less too.
_FALLBACKS = Batching("material"), ShadingRate("2x2")
_SPARING_CALLS = Batching, Bundles, TaskAtlas, UniformDedup
_COARSE_LIGHTING = ShadingRate("2x2", passes=("lighting",))  # Forward has no such pass.
_SECONDS_TO_SIMPLIFY = 2e-5  # A triangle.
_OVERLAY = 0.2  # A guess at the part of a frame that is the cards over its 3D scene.
_LONGEST_NAME = 60

Guess = dict[Bound, float]


def fixes_for(
    scene: Scene, frame: Frame, given: Sequence[Technique], candidates: Sequence[Technique] | None
) -> list[Fix]:
    """Return a fix for each of `candidates`, or else for each built-in technique that applies."""
    if candidates is not None:
        guess = dict.fromkeys(BOUNDS, 1.0)
        return [Fix(_name_of(each), _slot_of(each), guess, each) for each in candidates]
    taken = {_slot_of(each) for each in given if not isinstance(each, VisibilityBuffer)}
    triangles = sum(len(each.triangles) for each in frame.shapes if not each.deformed)
    seconds: dict[type, float] = {Lod: _SECONDS_TO_SIMPLIFY * triangles}
    fixes = []
    for each, guess in _built_in(scene, frame):
        if (slot := _slot_of(each)) not in taken and each not in given:
            setting_up = seconds.get(type(each), 0.0)
            name, is_fallback = _name_of(each), each in _FALLBACKS
            conflicts = [_name_of(_COARSE_LIGHTING)] if isinstance(each, Forward) else []
            spares = isinstance(each, _SPARING_CALLS) and not is_fallback
            fixes.append(Fix(name, slot, guess, each, setting_up, is_fallback, conflicts, spares))
    return fixes


def _built_in(scene: Scene, frame: Frame) -> Iterator[tuple[Technique, Guess]]:
    """Yield each with the part of each share that it often saves, which orders the search."""
    world = scene._world
    meshes = world.snapshot.meshes.table if world else ()
    if len(meshes) > 1:
        yield Batching(), {"cpu": 0.7 if len(meshes) > 100 else 0.2}
        yield Batching("material"), {"cpu": 0.02}
    if scene._cards:
        part = _OVERLAY if world else 1
        yield TaskAtlas(), {"cpu": 0.75 * part, "uploads": 0.5 * part, "fill": 0.3 * part}
    yield UniformDedup(packed=True), {"cpu": 0.05, "uploads": 0.8}
    if world or scene._cards:
        yield Bundles(), {"cpu": 0.3}
    if isinstance(scene, Shadertoy):
        yield ShadingRate("2x2"), {"shading": 0.5}
        yield ShadingRate("4x4"), {"shading": 0.6}
    if not world:
        return
    if len(meshes):
        is_many = world.snapshot.meshes.table["object_count"].sum() > 100
        yield Culling(), {"geometry": 0.8 if is_many else 0.2, "cpu": 0.05}
        yield Culling(occlusion=False), {"geometry": 0.1}
        yield Lod(), {"geometry": 0.6}
        yield VisibilityBuffer(), {"fill": 0.6, "shading": 0.3, "geometry": 0.2}
    elif not world.snapshot.points_lines:
        return
    yield ComputeRaster(), {"fill": 0.65, "shading": 0.3, "geometry": 0.7}
    yield Forward(), {"fill": 0.4}
    if world.snapshot.lights > 1 and world.dynamic_buffers[LIGHTS].array["reach"].any():
        yield ClusteredLights(), {"shading": 0.9}
    if world.snapshot.shadow_culls:
        yield ShadowCache(), {"geometry": 0.3, "fill": 0.1, "cpu": 0.1}
    if "volumetrics" in frame.pass_names:
        yield ShadingRate("2x2"), {"shading": 0.5}
        yield ShadingRate("4x4"), {"shading": 0.6}
    yield _COARSE_LIGHTING, {"shading": 0.1}
    yield TemporalAA(0.5), {"fill": 0.1, "shading": 0.1}  # It is usually over max_flip.


def _slot_of(technique: Technique) -> str:
    return _SLOTS.get(type(technique), type(technique).__qualname__)


def _name_of(technique: Technique) -> str:
    kind = type(technique).__name__
    arguments = ", ".join(f"{name}={each!r}" for name, each in changed_fields(technique).items())
    return f"{kind}({arguments if len(arguments) <= _LONGEST_NAME else '...'})"
