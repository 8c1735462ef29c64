"""What `gpuexp run` can measure: the built-in experiments, a model file, and a script."""

import functools
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import scenes
from .._capture.script import ScriptError, compiled
from .._engine.renderer import DEFAULT_SIZE, check_size
from .._errors import ArgumentError
from .._io.load import load, model_name
from .._measure.arm import Arm, check_arms, check_scene
from .parsing import BASELINE

_BATCHING = "Batching()"
_ATLAS = "TaskAtlas()"
_DEDUP = "UniformDedup(packed=True)"
_BUNDLES = "Bundles()"
_COMPUTE = "ComputeRaster()"
_COMPUTE_IN_FOG = "ComputeRaster(shadows=False)"  # Long rays read the hardware's maps faster.


@dataclass(frozen=True)
class Scale:
    size: tuple[int, int]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    shadow_size: int | None = None  # In place of the scene's own.
    over: Mapping[str, list[Any]] = field(default_factory=dict)  # swept, unless flags choose


@dataclass(frozen=True)
class Experiment:
    name: str
    make_scene: Callable[..., Any]
    arms: tuple[str, ...]  # As for --arm, so one named "baseline" replaces the plain one.
    software: Scale
    hardware: Scale
    metric: str | None = "wall_ms"
    defined_arms: Mapping[str, Arm] | None = None  # a script's, in the place of `arms`


def built_in() -> dict[str, Experiment]:
    """One that is named for a technique isolates it: all its arms have every other saving on."""
    city = (
        Scale((384, 216), {"objects": 2_000, "materials": 64}),
        Scale((1280, 720), {"objects": 10_000, "materials": 256}),
    )
    cards = Scale((640, 360), {"count": 50}), Scale((1920, 1080), {"count": 50})
    modes = {
        "by material": "Batching('material')",
        "slots": "Batching('slots')",
        "arrays": "Batching('arrays')",
    }
    rates = {
        "2x2": "ShadingRate('2x2')",
        "4x4": "ShadingRate('4x4')",
        "4x4 blocks": "ShadingRate('4x4', filter='blocks')",
        "motion": "ShadingRate('motion')",
        "content": "ShadingRate('content')",
        "foveated": "ShadingRate('foveated')",
    }
    dedups = {"dedup": "UniformDedup()", "packed": _DEDUP}
    batched = f"{_BATCHING}, {_DEDUP}, {_BUNDLES}"
    # ComputeRaster makes no draw calls, so it would leave batching nothing to merge.
    drawn = ["VisibilityBuffer()", "ShadowCache()", _DEDUP]
    experiments = [
        Experiment("batching", scenes.city, _on_top_of([*drawn, _BUNDLES], modes), *city),
        # Bundles hide the cost of calls from Python, and cull nothing. This baseline has none.
        Experiment(
            "batching-no-bundles",
            scenes.city,
            _on_top_of(drawn, {"batched": _BATCHING, "bundled": _BUNDLES}),
            *city,
        ),
        *(
            Experiment(
                name,
                scenes.drive,
                _on_top_of([_BATCHING, _ATLAS, _DEDUP, _BUNDLES, _COMPUTE_IN_FOG], rates),
                software=Scale((320, 180), {"steps": software_steps}, shadow_size=512),
                hardware=Scale((3840, 2160), {"steps": hardware_steps}),
                metric="volumetrics",
            )
            for name, software_steps, hardware_steps in (
                ("shading-rate", 64, 64),
                ("shading-rate-heavy", 256, 1024),
            )
        ),
        Experiment("uniform-dedup", scenes.cards, _on_top_of([_ATLAS, _BUNDLES], dedups), *cards),
        # The atlas moves the ops' values into instance data, which leaves few uniforms to skip.
        Experiment("uniform-dedup-no-atlas", scenes.cards, _on_top_of([_BUNDLES], dedups), *cards),
        Experiment(
            "task-atlas",
            scenes.panels,
            _on_top_of([_DEDUP, _BUNDLES], {"atlas": _ATLAS}),
            software=Scale((640, 360), {"count": 200}),
            hardware=Scale((1920, 1080), {"count": 200}),
        ),
        Experiment(
            "combined",
            scenes.drive,
            _cumulative(
                ("fewer calls", f"{_BATCHING}, {_ATLAS}, {_DEDUP}, {_BUNDLES}"),
                ("compute raster", _COMPUTE_IN_FOG),
                ("shading rate", "ShadingRate('4x4')"),
            ),
            software=Scale((320, 180), {"steps": 64}, shadow_size=512),
            hardware=Scale((3840, 2160), {"steps": 1024}),
        ),
        # With no culling at all, a frame of the million would be 280 million triangles.
        Experiment(
            "forest",
            scenes.forest,
            (
                f"{BASELINE}={batched}, VisibilityBuffer(), Culling(occlusion=False)",
                f"occlusion={batched}, VisibilityBuffer(), Culling()",
                f"+ levels={batched}, VisibilityBuffer(), Culling(), Lod()",
                f"+ compute raster={batched}, {_COMPUTE}, Culling(), Lod()",
            ),
            software=Scale((256, 144), {"instances": 3_000}, shadow_size=512),
            hardware=Scale((1920, 1080), {"instances": 1_000_000}),
            metric="gpu_ms",
        ),
        Experiment(
            "clustered-lights",
            functools.partial(scenes.city, night=True),
            _on_top_of(
                [batched, _COMPUTE, "ShadowCache()"],
                {"tiled": "ClusteredLights(slices=1)", "clustered": "ClusteredLights()"},
            ),
            software=Scale((192, 108), {"objects": 400, "materials": 24, "lamps": 200}),
            hardware=Scale((1920, 1080), {"objects": 10_000, "materials": 256, "lamps": 4096}),
            metric="lighting",
        ),
        Experiment(
            "compute-raster",
            scenes.triangles,
            _on_top_of([batched, "VisibilityBuffer()"], {"compute": _COMPUTE}),
            software=Scale((320, 180), {"height": 180}, over={"pixels": _powers_of_four(7)}),
            hardware=Scale((1920, 1080), {"height": 1080}, over={"pixels": _powers_of_four(10)}),
            metric="gpu_ms",
        ),
    ]
    return {each.name: each for each in experiments}


def find(what: str) -> Experiment:
    """A built-in experiment by its name, or else a script or a model by its path."""
    experiments = built_in()
    if what in experiments:
        return experiments[what]
    path = Path(what)
    if path.suffix.lower() == ".py":
        return _of_script(path)
    if not path.suffix:
        names = ", ".join(experiments)
        raise ArgumentError(f"{what!r} is neither a model file nor an experiment: {names}")
    return Experiment(
        model_name(path),
        functools.partial(load, what),
        ("batched=Batching()",),
        software=Scale((640, 360)),
        hardware=Scale((1280, 720)),
    )


def _of_script(path: Path) -> Experiment:
    """Run a script as a module, and take its `scene`, its `arms` and any `size` and `metric`."""
    code, module = compiled(path), ModuleType("__experiment__")
    module.__file__ = code.co_filename
    sys.path.insert(0, str(path.resolve().parent))  # as Python does for a script
    # Dataclasses look for their module. Without it afterwards, workers are sent its very code.
    sys.modules[module.__name__], names = module, vars(module)
    try:
        exec(code, names)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = [each.lineno for each in frames if each.filename == code.co_filename][-1]
        raise ScriptError(f"{path.name}, line {line}: {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
    for name in ("scene", "arms"):
        if name not in names:
            raise ScriptError(
                f"{path.name} must define scene and arms, as for gx.compare; it has no {name}"
            )
    if (scene := names["scene"]) is not None and not callable(scene):
        check_scene(scene)
    scale = Scale(check_size(names.get("size", DEFAULT_SIZE)))
    make_scene = scene if callable(scene) else lambda: scene
    arms = check_arms(names["arms"])
    return Experiment(path.stem, make_scene, (), scale, scale, names.get("metric"), arms)


def _powers_of_four(count: int) -> list[int]:
    return [4**power for power in range(count)]


def _on_top_of(savings: list[str], arms: Mapping[str, str]) -> tuple[str, ...]:
    """A baseline that has the savings, and arms that each add one technique to them."""
    added = (f"{name}={', '.join([technique, *savings])}" for name, technique in arms.items())
    return f"{BASELINE}={', '.join(savings)}", *added


def _cumulative(*steps: tuple[str, str]) -> tuple[str, ...]:
    """An arm for each step, with the techniques of all those before it."""
    return tuple(
        f"{'+ ' if index else ''}{name}=" + ", ".join(text for _, text in steps[: index + 1])
        for index, (name, _) in enumerate(steps)
    )
