"""The work of Diagnose, the view of cost by object, and a clicked object's figures."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from .._data.diagnosis import BASELINE, Cost
from .._engine.renderer import Renderer
from .._engine.scene.scene import Scene
from .._engine.scene.world import World
from .._measure.arm import Arm
from .._measure.diagnose.costs import Costs, costs_of
from .._measure.diagnose.diagnoser import DEFAULT_MAX_FLIP, Diagnoser
from .._measure.diagnose.scenes import SceneSubject
from .._measure.diagnose.subject import Item, title_of_material
from .._measure.options import Options
from .._measure.progress import Steps
from .._measure.targets.lineup import Lineup
from .._report.text.numbers import number, percent
from ..techniques._debug_views.views import ObjectIds, ObjectTimes
from . import kernel
from .painter import DrawRequest

_SECONDS_FOR_A_CLICK = 0.7


def diagnoser(scene: Scene, request: DrawRequest) -> Diagnoser:
    return Diagnoser(_lineup(scene, request), DEFAULT_MAX_FLIP, None, None, kernel.namespace())


class ObjectCosts:
    """Each object's time in ms, as last measured."""

    def __init__(self) -> None:
        self._ms: WeakKeyDictionary[Any, float] = WeakKeyDictionary()
        self._view: tuple[object, ObjectTimes] | None = None

    def clear(self) -> None:
        self._ms, self._view = WeakKeyDictionary(), None

    def add(self, costs: Costs) -> None:
        measured = {
            item: 0.0 if cost.is_occluder else cost.ms.value
            for item, cost in costs.of_item.items()
            if item.kind == "object"
        }
        self._ms.update({item.members[0]: ms for item, ms in (costs.estimates | measured).items()})
        self._view = None

    def view(self, scene: Scene) -> ObjectTimes | None:
        if not (world := scene._world):
            return None
        if not self._view or self._view[0] is not world.snapshot:
            times = np.array([self._ms.get(node, np.nan) for node in world.sources().meshes])
            self._view = world.snapshot, ObjectTimes(times[_mesh_of_each_object(world)])
        return self._view[1]


@dataclass
class Inspecting:
    """Finds the mesh at `uv`, and measures it. It is stepped like a `Comparison`."""

    scene: Scene
    request: DrawRequest
    uv: tuple[float, float]

    def __post_init__(self) -> None:
        self.progress, self.status = 0.0, "Finding the object"
        self.costs, self.figures = Costs(), ""
        self._subject = SceneSubject(_lineup(self.scene, self.request), None)
        self._steps = self._work()

    def step(self) -> bool:
        if going_on := next(self._steps, None):
            self.progress, self.status = 0.5, going_on[1]
        return bool(going_on)

    def finish(self) -> None:
        self._steps.close()
        self._subject.close()

    def _work(self) -> Steps[None]:
        node, share = self._picked()
        if node is None:
            self.figures = "There is no mesh at that point."
            return
        yield from self._subject.open()
        item = next(x for x in self._subject.items()["object"] if x.members[0] is node)
        self.costs.of_item = yield from costs_of(self._subject, [item], _SECONDS_FOR_A_CLICK)
        self.figures = _figures(item, self.costs.of_item[item], share)

    def _picked(self) -> tuple[Any, float]:
        """Return the pygfx object under the pointer, and the share of the picture that it has."""
        request, techniques = self.request, [*self.request.techniques, ObjectIds()]
        with Renderer(self.scene, techniques, size=request.size) as renderer:
            renderer.draw(request.time)
            objects = ObjectIds.decoded(renderer.read(ObjectIds.RESOURCE))
        size = np.array(objects.shape[::-1])
        x, y = np.clip(size * self.uv, 0, size - 1).astype(int)
        if objects[y, x] < 0 or not (world := self.scene._world):
            return None, 0.0
        nodes, meshes = world.sources().meshes, _mesh_of_each_object(world)
        node = nodes[meshes[objects[y, x]]]
        is_own = np.array([each is node for each in nodes])
        return node, is_own[meshes[objects[objects >= 0]]].sum() / objects.size


def _figures(item: Item, cost: Cost, share: float) -> str:
    ms, node = cost.ms, item.members[0]
    time = f"{number(ms.value)} ms"
    if ms.low is not None and ms.high is not None:
        time += f" ({number(ms.low)} to {number(ms.high)})"
    effect = f"is an occluder: without it the frame takes {time} longer"
    return (
        f"{cost.name} {effect if cost.is_occluder else f'costs {time}'}. "
        f"It has {item.triangles:,} triangles, covers {percent(share)} of the picture, "
        f"and its material is {title_of_material(getattr(node, 'material', None))}."
    )


def _lineup(scene: Scene, request: DrawRequest) -> Lineup:
    options = Options(request.size, request.pixel_ratio, times=[request.time])
    return Lineup(scene, {BASELINE: Arm(request.techniques)}, options.seeded())


def _mesh_of_each_object(world: World) -> NDArray[np.intp]:
    table = world.snapshot.meshes.table
    order = np.argsort(table["first_object"])
    return np.repeat(order, table["object_count"][order])
