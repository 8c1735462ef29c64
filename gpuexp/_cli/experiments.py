"""What `gpuexp run` can measure: the built-in experiments, and a model file."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import scenes
from .._errors import ArgumentError
from .._io.load import load, model_name
from .._scene.scene import Scene


@dataclass(frozen=True)
class Scale:
    size: tuple[int, int]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    shadow_size: int | None = None  # In place of the scene's own.


@dataclass(frozen=True)
class Experiment:
    name: str
    make_scene: Callable[..., Scene]
    arms: tuple[str, ...]  # As for --arm.
    software: Scale
    hardware: Scale
    metric: str = "wall_ms"


def built_in() -> dict[str, Experiment]:
    experiments = [
        Experiment(
            "batching",
            scenes.city,
            (
                "by material=Batching('material')",
                "slots=Batching('slots')",
                "arrays=Batching('arrays')",
                "bundles=Bundles()",
                "arrays + bundles=Batching('arrays'), Bundles()",
            ),
            software=Scale((384, 216), {"objects": 2_000, "materials": 64}),
            hardware=Scale((1280, 720), {"objects": 10_000, "materials": 256}),
        ),
        Experiment(
            "shading-rate",
            scenes.drive,
            (
                "2x2=ShadingRate('2x2')",
                "4x4=ShadingRate('4x4')",
                "4x4 blocks=ShadingRate('4x4', filter='blocks')",
                "motion=ShadingRate('motion')",
                "eager motion=ShadingRate('motion', threshold=0.04)",
                "content=ShadingRate('content')",
                "foveated=ShadingRate('foveated')",
            ),
            software=Scale((320, 180), {"steps": 96}, shadow_size=512),
            hardware=Scale((3840, 2160), {"steps": 1024}),
            metric="volumetrics",
        ),
        Experiment(
            "uniform-dedup",
            scenes.cards,
            ("dedup=UniformDedup()", "packed=UniformDedup(packed=True)"),
            software=Scale((640, 360), {"count": 50}),
            hardware=Scale((1920, 1080), {"count": 50}),
            metric="cpu_ms",
        ),
        Experiment(
            "task-atlas",
            scenes.panels,
            ("atlas=TaskAtlas()", "atlas + dedup=TaskAtlas(), UniformDedup(packed=True)"),
            software=Scale((640, 360), {"count": 200}),
            hardware=Scale((1920, 1080), {"count": 200}),
        ),
        Experiment(
            "combined",
            scenes.drive,
            _cumulative(
                ("batching", "Batching()"),
                ("task atlas", "TaskAtlas()"),
                ("uniform dedup", "UniformDedup(packed=True)"),
                ("shading rate", "ShadingRate('motion')"),
                ("bundles", "Bundles()"),
            ),
            software=Scale((320, 180), {"steps": 64}, shadow_size=512),
            hardware=Scale((1920, 1080), {"steps": 256}),
        ),
    ]
    return {each.name: each for each in experiments}


def find(what: str) -> Experiment:
    """A built-in experiment by its name, or else a model by its path."""
    experiments = built_in()
    if what in experiments:
        return experiments[what]
    path = Path(what)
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


def _cumulative(*steps: tuple[str, str]) -> tuple[str, ...]:
    """An arm for each technique, with all those before it."""
    return tuple(
        f"{'+ ' if index else ''}{name}=" + ", ".join(text for _, text in steps[: index + 1])
        for index, (name, _) in enumerate(steps)
    )
