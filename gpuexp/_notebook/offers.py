"""The techniques and the views that suit a scene."""

from collections.abc import Sequence
from dataclasses import replace

from .._model.frame import Technique
from .._scene.scene import Scene
from .._techniques import debug_views
from .._techniques.batching import Batching
from .._techniques.bundles import Bundles
from .._techniques.debug_views import Legend
from .._techniques.shading_rate.technique import ShadingRate
from .._techniques.uniform_dedup import UniformDedup

PICTURE = "picture"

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
# These techniques draw their own view, with its legend, when their `debug` field is set.
_OF_TECHNIQUES: dict[str, type] = {"shading rates": ShadingRate}


def techniques_for(scene: Scene) -> list[Technique]:
    suited: list[tuple[Technique, object]] = [
        (Batching(), scene._world),
        (Bundles(), True),
        (UniformDedup(), True),
        (ShadingRate("motion" if scene.animate else "content"), scene._world and scene.fog),
    ]
    return [technique for technique, suits in suited if suits]


def views_for(scene: Scene, techniques: Sequence[Technique]) -> list[str]:
    own = [view for view in _OF_TECHNIQUES if _owners(view, techniques)]
    return [PICTURE, *own, *(_OF_MESHES if scene._world else ())]


def showing(view: str, techniques: tuple[Technique, ...]) -> tuple[Technique, ...] | None:
    """The techniques that draw a debug view, or None if there is only the picture to show."""
    if view in _OF_MESHES:
        return (*techniques, _OF_MESHES[view])
    if not (owners := _owners(view, techniques)):
        return None
    last = owners[-1]
    shown = replace(techniques[last], debug=True)  # type: ignore[type-var]
    return (*techniques[:last], shown, *techniques[last + 1 :])


def legend_of(view: str, techniques: tuple[Technique, ...]) -> Legend:
    if view in _OF_TECHNIQUES and not _owners(view, techniques):
        return (("", f"Switch {_OF_TECHNIQUES[view].__name__} on to see the {view}"),)
    return _OF_MESHES[view].legend if view in _OF_MESHES else ()


def matters(technique: object, field: str) -> bool:
    """False for a field that has no effect as the others are set, or that a view stands for."""
    if field == "debug" and isinstance(technique, tuple(_OF_TECHNIQUES.values())):
        return False
    if isinstance(technique, ShadingRate):
        needs = {
            "threshold": "motion",
            "quarter_threshold": "motion",
            "tolerance": "content",
            "centre": "foveated",
            "radius": "foveated",
        }
        return needs.get(field, technique.rate) == technique.rate
    if isinstance(technique, Batching) and field == "slots":
        return technique.mode == "slots"
    return True


def cleared_by(technique: object, field: str) -> dict[str, None]:
    """The fields that must be unset for that one to change."""
    return {"slots": None} if isinstance(technique, Batching) and field == "mode" else {}


def _owners(view: str, techniques: Sequence[Technique]) -> list[int]:
    kind = _OF_TECHNIQUES.get(view, ())
    return [index for index, each in enumerate(techniques) if isinstance(each, kind)]
