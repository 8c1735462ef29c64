"""Brings a scaled picture back to the size at which a later pass draws onto it."""

from collections.abc import Iterable, Iterator

from ..ir.draws import Bindings
from ..ir.resources import Read, Resource, Sampler, Target
from ..ir.tasks import Task, color_target, pixel_task, writes_of
from ..shaderlib.program import Program
from ..shaderlib.variant import PassVariant


def with_resampling(tasks: Iterable[Task]) -> Iterator[Task]:
    """The added pass is named under the one that was scaled, which so pays for it."""
    latest: dict[str, tuple[str, Resource]] = {}
    for task in tasks:
        for write in writes_of(task):
            new = write.resource
            writer, old = latest.get(new.name, ("", new))
            if not write.fresh and old != new and _is_color(old) and _is_color(new):
                assert isinstance(new, Target)
                name, target = (
                    f"{writer.partition('/')[0]}/resample",
                    color_target(new.name, new.size),
                )
                source: Bindings = {"source": Read(new.name), "linear_sampler": Sampler()}
                yield pixel_task(name, Program(PassVariant.RESAMPLE), target, source)
            latest[new.name] = task.name, new
        yield task


def _is_color(resource: Resource) -> bool:
    return isinstance(resource, Target) and resource == color_target(resource.name, resource.size)
