"""Layers that take one kind of work out of a frame, to show what that work costs.

They act on wgpu's calls, so they serve gpuexp's own renderer and other programs alike, and nothing
has to be built again. None of them changes an object of the program's.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import wgpu

from .._engine.gpu.compat import device_of
from .._engine.gpu.pipelines import DESCRIPTOR
from .callers import caller, users_line
from .commands import DISPATCHES, DRAWS
from .hooks import Call, Layer, intercepts, unhooked
from .objects import note_of

_DRAWING = tuple(f"render.{name}" for name in (*DRAWS, "execute_bundles"))
_RECTANGLE = ("x", "y", "width", "height")


class OnePixel(Layer):
    """Confines every render pass to one pixel, which leaves the work on vertices."""

    @intercepts("encoder.begin_render_pass")
    def _begin(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        render_pass = call(encoder, **descriptor)
        unhooked("render.set_scissor_rect")(render_pass, 0, 0, 1, 1)
        return render_pass

    @intercepts("render.set_scissor_rect")
    def _keep_scissor(self, call: Call, *args: Any, **kwargs: Any) -> None:
        pass


class FewerPixels(Layer):
    """Shrinks what every render pass draws. Unlike a scissor, that still sets up each triangle."""

    SIDE = 4  # Each side is so many times as short.

    @intercepts("encoder.begin_render_pass")
    def _begin(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        render_pass = call(encoder, **descriptor)
        attachments = *descriptor["color_attachments"], descriptor.get("depth_stencil_attachment")
        width, height, _ = next(filter(None, attachments))["view"].size
        self._viewport(unhooked("render.set_viewport"), render_pass, 0, 0, width, height, 0, 1)
        return render_pass

    @intercepts("render.set_viewport")
    def _viewport(self, call: Call, render_pass: Any, *args: Any, **kwargs: Any) -> None:
        given = dict(zip((*_RECTANGLE, "min_depth", "max_depth"), args, strict=False)) | kwargs
        call(render_pass, **given | {name: given[name] / self.SIDE for name in _RECTANGLE})

    @intercepts("render.set_scissor_rect")
    def _scissor(self, call: Call, render_pass: Any, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(_RECTANGLE, args, strict=False)) | kwargs
        call(render_pass, *(int(given[name]) // self.SIDE for name in _RECTANGLE))


class NoDraws(Layer):
    """Skips every draw, which leaves the passes' clears."""

    @intercepts(*_DRAWING)
    def _skip(self, call: Call, *args: Any, **kwargs: Any) -> None:
        pass


class NoDispatches(Layer):
    """Dispatches no workgroups, but with the `spared` pipelines."""

    def __init__(self, spared: Collection[Any] = ()) -> None:
        self._spared, self._is_spared = spared, False

    @intercepts("compute.set_pipeline")
    def _set_pipeline(self, call: Call, compute_pass: Any, pipeline: Any) -> None:
        self._is_spared = pipeline in self._spared
        call(compute_pass, pipeline)

    @intercepts(*(f"compute.{name}" for name in DISPATCHES))
    def _skip(self, call: Call, compute_pass: Any, *args: Any, **kwargs: Any) -> None:
        if self._is_spared:
            call(compute_pass, *args, **kwargs)
        else:  # A pass with no dispatch at all can get invalid timestamps.
            unhooked("compute.dispatch_workgroups")(compute_pass, 0)


class FrozenBuffers(NoDispatches):
    """Leaves buffers as the last frame did, so that draws which read them stay the same."""

    @intercepts("encoder.clear_buffer")
    def _skip_reset(self, call: Call, *args: Any, **kwargs: Any) -> None:
        pass

    @intercepts("encoder.copy_buffer_to_buffer")
    def _copy_stamps(self, call: Call, encoder: Any, source: Any, *args: Any) -> None:
        if source.usage & wgpu.BufferUsage.QUERY_RESOLVE:
            call(encoder, source, *args)


class DoubledUploads(Layer):
    """Sends every upload twice. Skipping them instead could leave a program with stale data."""

    @intercepts("queue.write_buffer", "queue.write_texture")
    def _twice(self, call: Call, *args: Any, **kwargs: Any) -> None:
        call(*args, **kwargs)
        call(*args, **kwargs)


class ConstantShading(Layer):
    """Draws with a fragment shader that does next to nothing, onto the same pixels.

    `is_complete` turns False once it has met a pipeline or a bundle that it cannot change.
    """

    def __init__(self) -> None:
        self.is_complete = True
        self._plain: dict[Any, Any] = {}  # by the program's pipeline
        self._modules: dict[tuple[Any, str], Any] = {}
        self._bundles: set[Any] = set()  # that were recorded under this layer

    def learn_layouts(self) -> Layer:
        """Return a layer for one earlier frame, which finds the layouts that were "auto"."""
        return _Layouts(self)

    def prepare(self, pipeline: Any, groups: dict[int, Any]) -> None:
        """Make the stand-in for a pipeline that is drawn with these bind groups."""
        if pipeline in self._plain:
            return
        self._plain[pipeline] = pipeline
        note = note_of(pipeline)
        descriptor = dict(note.descriptor if note else getattr(pipeline, DESCRIPTOR, {}))
        try:
            if made := descriptor and self._stand_in(pipeline, descriptor, groups):
                self._plain[pipeline] = made
                return
        except wgpu.GPUError:
            pass
        self.is_complete = False

    def _stand_in(self, pipeline: Any, descriptor: dict[str, Any], groups: dict[int, Any]) -> Any:
        device, fragment = device_of(pipeline), descriptor.get("fragment")
        if not fragment:
            return pipeline
        if isinstance(descriptor["layout"], str):
            notes = [note_of(groups.get(index)) for index in range(max(groups, default=-1) + 1)]
            if not all(notes):
                return None
            layouts = [note.layout for note in notes]
            descriptor["layout"] = device.create_pipeline_layout(bind_group_layouts=layouts)
        targets = list(fragment["targets"])
        if (key := (device, _constant_shader(targets))) not in self._modules:
            self._modules[key] = unhooked("device.create_shader_module")(device, code=key[1])
        stage = {"module": self._modules[key], "entry_point": "main", "targets": targets}
        descriptor["fragment"] = stage
        return unhooked("device.create_render_pipeline")(device, **descriptor)

    @intercepts("render.set_pipeline", "bundle.set_pipeline")
    def _set_pipeline(self, call: Call, encoder: Any, pipeline: Any) -> None:
        if pipeline not in self._plain and hasattr(pipeline, DESCRIPTOR):
            self.prepare(pipeline, {})
        call(encoder, self._plain.get(pipeline, pipeline))

    @intercepts("bundle.finish")
    def _finish(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        self._bundles.add(bundle := call(encoder, **descriptor))
        return bundle

    @intercepts("render.execute_bundles")
    def _execute(self, call: Call, render_pass: Any, bundles: Any) -> None:
        self.is_complete &= self._bundles.issuperset(bundles)
        call(render_pass, bundles)


def _constant_shader(targets: list[Any]) -> str:
    """Its colour varies, as a GPU stores a flat one compressed and blends a clear one for free."""
    members, values = [], []
    for index, target in enumerate(targets):
        if target:
            format = str(target["format"])
            kind = "vec4u" if "uint" in format else "vec4i" if "sint" in format else "vec4f"
            members.append(f"@location({index}) target{index}: {kind}")
            values.append("color" if kind == "vec4f" else f"{kind}(color * 100.0)")
    if not members:
        return "@fragment fn main() {}"
    return f"""
        struct Targets {{ {", ".join(members)} }}
        @fragment fn main(@builtin(position) at: vec4f) -> Targets {{
            let color = vec4f(fract(at.xy * 0.37), 0.5, 0.5);
            return Targets({", ".join(values)});
        }}"""


class _Layouts(Layer):
    def __init__(self, shading: ConstantShading) -> None:
        self._shading, self._pipeline, self._groups = shading, None, dict[int, Any]()

    @intercepts("encoder.begin_render_pass")
    def _begin(self, call: Call, encoder: Any, **descriptor: Any) -> Any:
        self._pipeline, self._groups = None, {}
        return call(encoder, **descriptor)

    @intercepts("render.set_pipeline")
    def _set_pipeline(self, call: Call, render_pass: Any, pipeline: Any) -> None:
        call(render_pass, pipeline)
        self._pipeline = pipeline

    @intercepts("render.set_bind_group")
    def _set_group(
        self, call: Call, render_pass: Any, index: int, bind_group: Any, *args: Any, **kwargs: Any
    ) -> None:
        call(render_pass, index, bind_group, *args, **kwargs)
        self._groups[index] = bind_group

    @intercepts(*(f"render.{name}" for name in DRAWS))
    def _draw(self, call: Call, *args: Any, **kwargs: Any) -> None:
        call(*args, **kwargs)
        if self._pipeline is not None:
            self._shading.prepare(self._pipeline, self._groups)


@dataclass(frozen=True)
class DrawCall:
    pass_name: str
    line: str
    pipeline: Any  # None for a bundle
    vertices: int  # of all instances, or 0 if a buffer or a bundle has the count


class DrawCalls(Layer):
    """Lists the draws of one frame. `Timing` must be beneath it."""

    def __init__(self) -> None:
        self.calls: list[DrawCall] = []
        self._pipeline: Any = None

    @intercepts("render.set_pipeline")
    def _set_pipeline(self, call: Call, render_pass: Any, pipeline: Any) -> None:
        call(render_pass, pipeline)
        self._pipeline = pipeline

    @intercepts(*_DRAWING, named=True)
    def _draw(self, name: str, call: Call, render_pass: Any, *args: Any, **kwargs: Any) -> None:
        call(render_pass, *args, **kwargs)
        vertices = 0
        if name in ("draw", "draw_indexed"):
            count = args[0] if args else kwargs.get("vertex_count", kwargs.get("index_count", 0))
            vertices = int(count) * int(args[1] if args[1:] else kwargs.get("instance_count", 1))
        pipeline = None if name == "execute_bundles" else self._pipeline
        pass_name = getattr(note_of(render_pass), "name", "pass")
        self.calls.append(DrawCall(pass_name, users_line(caller()), pipeline, vertices))


class WithoutDraws(Layer):
    """Skips some draws of one frame, by their place in the list of `DrawCalls`."""

    def __init__(self, places: Collection[Any]) -> None:
        self._places, self._place = places, -1

    @intercepts(*_DRAWING)
    def _draw(self, call: Call, *args: Any, **kwargs: Any) -> None:
        self._place += 1
        if self._place not in self._places:
            call(*args, **kwargs)
