"""The techniques and the views that suit a scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._engine.graph.frame import Technique
from .._engine.ir.dynamic_buffers import LIGHTS
from .._engine.ir.resources import Size
from .._engine.scene.scene import Scene
from .._engine.scene.shadertoy import Shadertoy
from .._engine.shaders.source import numeric_macros
from .._report.code.expressions import is_name
from ..techniques._batching.technique import Batching
from ..techniques._bundles.technique import Bundles
from ..techniques._clustered_lights.technique import ClusteredLights
from ..techniques._compute_raster.debug import SIZE_COLORS
from ..techniques._compute_raster.technique import ComputeRaster
from ..techniques._culling.technique import GHOST_COLOR, Culling
from ..techniques._debug_views import views as debug_views
from ..techniques._debug_views.views import Legend
from ..techniques._defines.technique import Defines
from ..techniques._forward.technique import Forward
from ..techniques._lod.technique import LEVEL_COLORS, Lod
from ..techniques._msaa.technique import Msaa
from ..techniques._shading_rate.rates import DEFAULT_COLORS
from ..techniques._shading_rate.technique import ShadingRate
from ..techniques._shadow_cache.technique import ShadowCache
from ..techniques._supersample.technique import Supersample
from ..techniques._task_atlas.technique import TaskAtlas
from ..techniques._temporal_aa.technique import TemporalAA
from ..techniques._uniform_dedup.technique import UniformDedup
from ..techniques._visibility_buffer.technique import VisibilityBuffer
from .false_color import AUTO
from .screen import as_text

PICTURE, RATES, ATLAS = "picture", "shading rates", "atlas layers"
CLUSTERS, CULLED, LEVELS = "lights per cluster", "culled objects", "levels of detail"
PARTS, SIZES, COSTS = "clusters", "triangle sizes", "cost by object"
TEXTURE = "texture:"  # ahead of a texture's name, which may also be a debug view's

_MAX_MACROS = 12  # of a Shadertoy's, that get a control

_OF_MESHES: dict[str, debug_views.DebugView] = {
    "draw calls": debug_views.DrawCalls(),
    "overdraw": debug_views.Overdraw(),
    "albedo": debug_views.ALBEDO,
    "normals": debug_views.NORMALS,
    "depth": debug_views.Distance(),
    "roughness": debug_views.ROUGHNESS,
    "metalness": debug_views.METALNESS,
    "occlusion": debug_views.OCCLUSION,
    "motion": debug_views.MOTION,
}
_SHOWN_BY: dict[str, type] = {
    RATES: ShadingRate,
    ATLAS: TaskAtlas,
    CLUSTERS: ClusteredLights,
    CULLED: Culling,
    LEVELS: Lod,
    PARTS: ComputeRaster,
    SIZES: ComputeRaster,
}
_KEYS: dict[str, Legend] = {
    CULLED: ((GHOST_COLOR, "hidden, and not drawn"), ("#888", "drawn")),
    LEVELS: tuple((color, str(level or "full detail")) for level, color in enumerate(LEVEL_COLORS)),
    PARTS: (("", "one colour for each cluster of up to 64 triangles"),),
    SIZES: (
        *((color, f"{4 ** (step - 1):,}") for step, color in enumerate(SIZE_COLORS)),
        ("", "pixels a triangle"),
    ),
}
_WITH_DEBUG = (ShadingRate, Culling, Lod, ComputeRaster)  # they draw their own views
_DEBUG_VALUES: dict[str, Any] = {PARTS: "clusters", SIZES: "sizes"}  # for any other, True
BUILT_IN = (PICTURE, *_SHOWN_BY, COSTS, *_OF_MESHES)


@dataclass(frozen=True)
class Display:
    name: str = PICTURE
    layer: int = 0  # of the atlas or of the texture
    mip: int = 0
    channel: int | None = None  # or else the first three, as a colour
    range: str = AUTO
    costs: debug_views.ObjectTimes | None = None  # what the view of that name shows

    @property
    def texture(self) -> str | None:
        return self.name.removeprefix(TEXTURE) if self.name.startswith(TEXTURE) else None

    def drawn_by(self, techniques: tuple[Technique, ...]) -> tuple[Technique, ...] | None:
        """The techniques that draw it, or None if the real frame has all that is shown."""
        if self.costs:
            return (*techniques, self.costs)
        if self.name in _OF_MESHES:
            return (*techniques, _OF_MESHES[self.name])
        if not (owners := _owners(self.name, techniques)):
            return None
        owner = techniques[last := owners[-1]]
        if isinstance(owner, _WITH_DEBUG):
            showing = replace(owner, debug=_DEBUG_VALUES.get(self.name, True))
            return (*techniques[:last], showing, *techniques[last + 1 :])
        if self.name == CLUSTERS:
            return (*techniques, debug_views.LightCounts())
        return (*techniques, debug_views.AtlasLayer(self.layer))

    def painted_key(self, techniques: tuple[Technique, ...]) -> Legend:
        """The key that a `ShadingRate` paints into the picture's corner, where Split covers it."""
        drawn = self.drawn_by(techniques) or techniques
        if not any(isinstance(each, ShadingRate) and each.debug for each in drawn):
            return ()
        return (("", "Shading rate (emulated)"), *DEFAULT_COLORS.items())

    def legend(self, techniques: tuple[Technique, ...], layers: Sequence[Size]) -> Legend:
        """`layers` has the size of each of the frame's atlas layers."""
        if self.name in _SHOWN_BY and not _owners(self.name, techniques):
            return (("", f"Switch {_SHOWN_BY[self.name].__name__} on to see the {self.name}"),)
        if self.name == CLUSTERS:
            return debug_views.LightCounts().legend
        if self.costs:
            return self.costs.legend
        if self.name in _KEYS:
            return _KEYS[self.name]
        if self.name == ATLAS and not layers:
            return (("", "This frame has no offscreen tasks, and so no atlas"),)
        if self.name == ATLAS:
            size = as_text(layers[min(self.layer, len(layers) - 1)])
            return (*debug_views.AtlasLayer().legend, ("", f"in a layer of {size}"))
        return _OF_MESHES[self.name].legend if self.name in _OF_MESHES else ()


def techniques_for(scene: Scene) -> list[Technique]:
    if isinstance(scene, Shadertoy):
        shaders = [shader for _, shader in scene._code.parts]
        macros: dict[str, Any] = numeric_macros(file for each in shaders for file in each._files)
        macros |= {name: value for each in shaders for name, value in each.defines.items()}
        settable = [x for x in macros.items() if is_name(x[0]) and not hasattr(Defines, x[0])]
        offered = [Defines(**dict(settable[:_MAX_MACROS]))] if settable else []
        return [*offered, ShadingRate("2x2")]
    suited: list[tuple[Technique, object]] = [
        (Batching(), scene._world),
        (TaskAtlas(), scene._cards),
        (Bundles(), True),
        (UniformDedup(), True),
        (ShadingRate("motion" if scene.animate else "content"), scene._world and scene.fog),
        (
            ClusteredLights(),
            scene._world and scene._world.dynamic_buffers[LIGHTS].array["reach"].any(),
        ),
        (ShadowCache(), scene._world and scene._world.snapshot.shadow_culls),
        (TemporalAA(), scene._world),
        (Supersample(), scene._world),
        (VisibilityBuffer(), scene._world),
        (ComputeRaster(), scene._world),
        (Culling(), scene._world),
        (Lod(), scene._world),
        (Forward(), scene._world),
        (Msaa(), scene._world),
    ]
    return [technique for technique, suits in suited if suits]


def views_for(scene: Scene, techniques: Sequence[Technique]) -> list[str]:
    own = [view for view in _SHOWN_BY if _owners(view, techniques)]
    if scene._world:
        return [PICTURE, *own, *_OF_MESHES, COSTS]
    return [PICTURE, *(view for view in own if view in (RATES, ATLAS))]


def has_own_view(technique: object, field: str) -> bool:
    """Whether a debug view stands for that field, which then needs no control."""
    return isinstance(technique, _WITH_DEBUG) and field == "debug"


def cleared_by(technique: object, field: str) -> dict[str, None]:
    """The fields that must be unset for that one to change."""
    return {"slots": None} if isinstance(technique, Batching) and field == "mode" else {}


def _owners(view: str, techniques: Sequence[Technique]) -> list[int]:
    kind = _SHOWN_BY.get(view, ())
    return [index for index, each in enumerate(techniques) if isinstance(each, kind)]
