"""`instrument`: prepares the wgpu objects that a program makes from now on for being profiled."""

from functools import cache, partial
from typing import Any

import wgpu

from .callers import caller, module_of
from .commands import BUNDLE_COMMANDS, Tally
from .hooks import Call, Layer, install, intercepts
from .objects import NOTE, BindGroupNote, PipelineNote, ShaderNote

TIMESTAMPS = "timestamp-query"

# A program may look these up once and keep them, which a wrapper put in later would never see.
_PINNED = (
    *("queue.submit", "queue.write_buffer", "queue.write_texture"),
    *("device.create_texture", "device.create_sampler"),
)


def instrument() -> None:
    """Make the wgpu devices that are created from now on able to time their passes.

    Call it once, before your program makes its device. pygfx and fastplotlib make theirs with their
    first renderer or figure. Without it, `profile` still gives CPU times and counters, but no GPU
    times. Calling it again does nothing, and it does not change gpuexp's own renderer.

    Devices get the `timestamp-query` feature, and indirect buffers get `COPY_SRC` so that their
    draws can be counted. Nothing is timed or counted until a frame is profiled.

    Example:
        gx.instrument()
        figure = fastplotlib.Figure()
        figure[0, 0].add_scatter(points)
        gx.profile(figure)
    """
    _install()


@cache
def _install() -> None:
    install(Registry(), _PINNED)


def layers_unless_instrumented() -> list[Layer]:
    """What a profiled frame needs in place of `instrument`, for the objects that it makes."""
    return [] if _install.cache_info().currsize else [Registry()]


class Registry(Layer):
    """Notes how objects are made. It wraps no call that a steady frame makes often."""

    @intercepts("adapter.request_device")
    def _request_device(self, call: Call, adapter: Any, label: str, wanted: Any, *rest: Any) -> Any:
        if TIMESTAMPS in adapter.features and not _is_own_call():
            wanted = [*wanted, TIMESTAMPS]
        return call(adapter, label, wanted, *rest)

    @intercepts("device.create_buffer")
    def _create_buffer(self, call: Call, device: Any, **descriptor: Any) -> Any:
        usage = descriptor.get("usage", 0)
        if isinstance(usage, str):
            if "INDIRECT" in usage.upper() and not _is_own_call():
                descriptor["usage"] = f"{usage}|COPY_SRC"
        elif usage & wgpu.BufferUsage.INDIRECT and not _is_own_call():
            descriptor["usage"] = usage | wgpu.BufferUsage.COPY_SRC
        return call(device, **descriptor)

    @intercepts("buffer.destroy", "texture.destroy")
    def _destroy(self, call: Call, resource: Any) -> None:
        call(resource)
        setattr(resource, NOTE, "destroyed")

    @intercepts("device.create_shader_module")
    def _create_shader(self, call: Call, device: Any, **descriptor: Any) -> Any:
        module = call(device, **descriptor)
        setattr(module, NOTE, ShaderNote(descriptor["code"]))
        return module

    @intercepts("device.create_render_pipeline", "device.create_compute_pipeline")
    def _create_pipeline(self, call: Call, device: Any, **descriptor: Any) -> Any:
        pipeline = call(device, **descriptor)
        setattr(pipeline, NOTE, _pipeline_note(descriptor))
        return pipeline

    @intercepts("device.create_render_pipeline_async", "device.create_compute_pipeline_async")
    def _promise_pipeline(self, call: Call, device: Any, **descriptor: Any) -> Any:
        promise = call(device, **descriptor)
        # wgpu's native layer compiles at once, so this does not wait.
        setattr(promise.sync_wait(), NOTE, _pipeline_note(descriptor))
        return promise

    @intercepts("device.create_bind_group")
    def _create_bind_group(self, call: Call, device: Any, **descriptor: Any) -> Any:
        group = call(device, **descriptor)
        setattr(group, NOTE, BindGroupNote(descriptor["layout"], descriptor["entries"]))
        return group

    @intercepts("device.create_render_bundle_encoder")
    def _create_bundle_encoder(self, call: Call, device: Any, **descriptor: Any) -> Any:
        """Count a bundle's commands now, as replaying it calls nothing.

        The wrappers are on the instance, so that gpuexp's own bundles go without.
        """
        encoder = call(device, **descriptor)
        if not _is_own_call():
            tally = Tally()
            for name in BUNDLE_COMMANDS:
                setattr(encoder, name, partial(_record, encoder, name, getattr(tally, name)))
            encoder.finish = partial(_finish_bundle, encoder, tally)
        return encoder


def _pipeline_note(descriptor: dict[str, Any]) -> PipelineNote:
    """Copy the parts that are dicts, which a program may change for its next pipeline."""
    return PipelineNote(
        {key: dict(part) if isinstance(part, dict) else part for key, part in descriptor.items()}
    )


def _record(encoder: Any, name: str, count: Call, *args: Any, **kwargs: Any) -> None:
    getattr(type(encoder), name)(encoder, *args, **kwargs)
    count(*args, **kwargs)


def _finish_bundle(encoder: Any, tally: Tally, **descriptor: Any) -> Any:
    for name in (*BUNDLE_COMMANDS, "finish"):
        delattr(encoder, name)
    bundle = encoder.finish(**descriptor)
    setattr(bundle, NOTE, tally)
    return bundle


def _is_own_call() -> bool:
    return module_of(caller()).startswith("gpuexp._engine.")
