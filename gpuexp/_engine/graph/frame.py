"""A frame: immutable data that a technique rewrites and one executor runs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from ..._errors import ArgumentError, brief, check_count, check_number
from ..ir.resources import Resource, Target
from ..ir.tasks import (
    RenderTask,
    reads_of,
    scaled_size,
    writes_of,
)
from . import callbacks as _callbacks
from . import delegation as _delegation
from . import mesh_edits as _mesh_edits
from . import multisampling as _multisampling
from . import overrides as _overrides
from . import pass_edits as _pass_edits
from . import phases as _phases
from . import table_passes as _table_passes
from . import visibility as _visibility
from .buffer import Buffer
from .compute import Compute
from .draw_list import DrawList, Steps, with_lists
from .frame_data import FrameData, Owner, Phase, only_pass_named, passes_named, producers, with_role
from .lookup import bindable_resources
from .mesh_draws import draws_as_frame, draws_from_frame
from .pass_edits import AnyPass
from .raster import Raster
from .sampling import MAX_FRAMES, Sampling
from .scene_tables import PointBin, SceneTables
from .shapes import Shape, shapes_of
from .texture import Texture, TextureView
from .views import View, rounds_of, views_of
from .wgsl import Wgsl

if TYPE_CHECKING:
    import pandas as pd

BATCH_COLUMNS = ("pass_name", "batch", "meshes", "materials", "textures", "reason")


class _BuiltOnTop:
    """Stands for a method of `Frame` until its first use, when gpuexp/_frame_methods.py sets it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, frame: object, owner: type) -> Any:
        import_module("gpuexp._frame_methods")
        return vars(Frame)[self._name].__get__(frame, owner)


@dataclass(frozen=True, eq=False, repr=False)
class Frame(FrameData):
    """The passes of one frame, which a technique rewrites.

    A frame is immutable, so every method that changes something returns a new one. Where a method
    takes a pass's name, it also takes a role. In a notebook, a frame shows itself as a diagram.

    Attributes:
        size: The size at which the scene is drawn, in physical pixels.
        picture_size: The size of the picture, which differs only if `with_sampling` scales `size`.
        pixel_ratio: Physical pixels for each logical one.
        notes: What techniques have noted.
        options: The scene's options, such as `fog` and `cascades`, and its kind of `background`.
        limits: The device's `features`, `sample_counts`, `workgroup_threads`, `workgroup_sides`,
            `workgroup_bytes`, `groups_a_side`, `bind_groups`, `storage_buffers`,
            `storage_binding_bytes`, `uniform_binding_bytes`, `buffer_bytes`, `texture_side`,
            `texture_layers` and `volume_side`, and whether it is `software`.

    Example:
        frame = gx.Renderer(gx.scenes.drive(), [gx.Batching()]).frame
        print(frame.pass_names)
    """

    if TYPE_CHECKING:
        _repr_svg_: ClassVar[Callable[["Frame"], str]]
        _repr_html_: ClassVar[Callable[["Frame"], str]]
        with_selection: ClassVar[Callable[..., "Frame"]]
        with_depth_cache: ClassVar[Callable[["Frame", str], "Frame"]]
        with_levels: ClassVar[Callable[..., "Frame"]]
        with_deferred_materials: ClassVar[Callable[..., "Frame"]]
        with_visibility: ClassVar[Callable[..., "Frame"]]
    else:
        _repr_svg_ = _BuiltOnTop()
        _repr_html_ = _BuiltOnTop()
        with_selection = _BuiltOnTop()
        with_depth_cache = _BuiltOnTop()
        with_levels = _BuiltOnTop()
        with_deferred_materials = _BuiltOnTop()
        with_visibility = _BuiltOnTop()

    @property
    def resources(self) -> dict[str, Buffer | Texture]:
        """All that can be bound by name, each as the last pass leaves it."""
        found = bindable_resources(self)
        return {name: _described(found[name]) for name in sorted(found)}

    @property
    def batches(self) -> "pd.DataFrame":
        """A row for each batched draw, with the reason that it could not join the one before."""
        import pandas as pd  # slow to import

        rows, counts = [], Counter[str]()
        for task in self.tasks:
            if isinstance(task, RenderTask) and task.batched and not task.continues:
                for call in task.batched.report(task.draws):
                    rows.append((task.name, counts[task.name], *call))
                    counts[task.name] += 1
        return pd.DataFrame(rows, columns=list(BATCH_COLUMNS))

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The distinct geometries of the scene's meshes."""
        return shapes_of(self.meshes) if self.meshes else ()

    def producers(self, role: str) -> tuple[str, ...]:
        """List the passes that produce a role for the camera's view, in order.

        The methods that take a pass's name also take a role, unless a pass has that name.

        Args:
            role: "surface", "visibility", "depth", "motion", "shadow_maps", "background",
                "opaque", "lit", "blended" or "transmissive". The manual has their contracts.

        Example:
            if frame.producers("surface"):
                frame = frame.add(decals, after="surface")
        """
        return producers(self, role)

    def with_role(self, role: str, name: str) -> "Frame":
        """Say that a pass produces a role which does not show in what it writes.

        Args:
            role: "opaque", "lit", "blended" or "transmissive".
            name: The pass. One that replaces another has that one's roles already.

        Example:
            frame.add(smoke, after="lit").with_role("blended", smoke.name)
        """
        return with_role(self, role, name)

    def with_baseline(self, rewrite: Callable[["Frame"], "Frame"]) -> "Frame":
        """Rewrite the baseline frame itself, so that every technique starts from the result.

        It is for a technique that changes which passes produce the roles. The frame is built
        again, and all techniques are applied again, wherever this one stands in the list.

        Args:
            rewrite: A function from a frame to a frame.

        Example:
            frame.with_baseline(lambda baseline: baseline.replace("lit", my_lighting))
        """
        if not callable(rewrite):
            raise ArgumentError(f"rewrite must be a function of a frame; got {brief(rewrite)}")
        if self.phase:
            raise ArgumentError(f"{self.author} is too late to rewrite the baseline, in a phase")
        return replace(self, baseline_edits=(*self.baseline_edits, (self.author, rewrite)))

    def reads(self, name: str) -> tuple[str, ...]:
        """List the resources that a pass takes from this frame's other passes.

        Args:
            name: The pass, which includes those named under it.

        Example:
            "depth" in frame.reads("volumetrics")
        """
        uses = (use for index in self._find(name) for use in reads_of(self.tasks[index]))
        return tuple(
            dict.fromkeys(use.name for use in uses if not use.previous and not use.optional)
        )

    def output_of(self, name: str) -> Texture:
        """Return the texture that a pixel pass writes.

        Args:
            name: "lighting", "volumetrics", "motion_blur" or the name of a `Pass`.

        Example:
            width, height = frame.output_of("lighting").size
        """
        return Texture._describing(self._pixel_pass(name).output)

    def add(
        self,
        new: AnyPass | Sequence[AnyPass],
        *,
        after: str | None = None,
        before: str | None = None,
    ) -> "Frame":
        """Add a pass. By default it goes last, ahead of the conversion to sRGB.

        Args:
            new: A `Pass`, `Compute` or `Raster`; or a list of them that share a name, which run in
                turn and are timed as one pass.
            after: The pass that it follows, with those named under that.
            before: The pass that it precedes.

        Example:
            frame.add(gx.Compute("count", wgsl, groups=1), after="gbuffer")
        """
        after = after and passes_named(self, after)[-1]
        before = before and passes_named(self, before)[0]
        return _phases.once_present(
            self, after or before, lambda frame: _pass_edits.add_pass(frame, new, after, before)
        )

    def replace(self, name: str, new: AnyPass) -> "Frame":
        """Put a pass in the place of another, and of those named under it.

        Args:
            name: The pass to replace. Two techniques cannot replace the same one.
            new: A `Pass`, `Compute` or `Raster`, which takes over its roles.

        Example:
            frame.replace("bloom", gx.Pass("bloom", wgsl, reads=["glow"], writes="bloom"))
        """
        name = only_pass_named(self, name)
        return _phases.once_present(
            self, name, lambda frame: _pass_edits.replace_pass(frame, name, new)
        )

    def wrap(self, name: str, kernels: Sequence[Compute]) -> "Frame":
        """Run a pixel pass through kernels of your own, which can call its `shade(pixel)`.

        `ShadingRate` is built on this.

        Args:
            name: "lighting", "volumetrics", "motion_blur" or the name of a `Pass`.
            kernels: Passes with that name, or named under it, which together write all of
                `output_of(name)`.

        Example:
            bind = {"result": frame.output_of("lighting")}
            frame.wrap("lighting", [gx.Compute("lighting", checkerboard, bind=bind)])
        """
        return _pass_edits.wrap_pass(self, only_pass_named(self, name), kernels)

    def remove(self, name: str) -> "Frame":
        """Remove a pass and those named under it. Whatever served only them goes too.

        Args:
            name: The pass.

        Example:
            frame.remove("motion_blur")
        """
        name = only_pass_named(self, name)
        return _phases.once_present(self, name, lambda frame: _pass_edits.remove_pass(frame, name))

    def scaled(self, name: str, scale: float) -> "Frame":
        """Run a pixel pass at a share of the frame's size.

        If a later pass draws onto its result, the pass "<name>/resample" enlarges that first.

        Args:
            name: "lighting", "volumetrics", "motion_blur" or the name of a `Pass`.
            scale: The share of the width and the height, from 1/64 to 4.

        Example:
            frame.scaled("volumetrics", 0.5)
        """
        size = scaled_size(self.size, check_number("scale", scale, 1 / 64, 4))
        old = self._pixel_pass(name)
        frame = self.claim(f"the size of the pass {old.name!r}")
        return frame._with_changed({old: old.resized(size)})

    def views(self, name: str | None = None) -> tuple[View, ...]:
        """List the cameras that a pass draws meshes for, such as one for each shadow map.

        Args:
            name: A pass, which includes those named under it. By default, all passes.

        Example:
            sizes = {view.name: view.size for view in frame.views("shadows")}
        """
        return views_of(self, name)

    def draws(self, name: str | View) -> "pd.DataFrame":
        """Return a DataFrame with a row for each mesh that a pass draws, in drawing order.

        Its columns include `draw` (the key that `with_draws` needs), `mesh`, a short `name` that
        tells it from the others, `path`, `material`, `material_name`, `triangles`, `instances`,
        `x`, `y`, `z`, `radius` and `distance` from the camera. Positions are those of the moment at
        which the frame was built. A skinned or morphed mesh has no bounds, so its radius is vast.

        Args:
            name: The pass, or one of its `views`.

        Example:
            frame.draws("opaque")["triangles"].sum()
        """
        tasks = [each[0] for each in rounds_of(self, name)]
        return draws_as_frame(tasks, self.meshes, self.still_pose)

    def with_draws(self, name: str | View, draws: "pd.DataFrame | Steps") -> "Frame":
        """Change what a pass of meshes draws. It keeps its materials, batching and overrides.

        Args:
            name: The pass, or one of its `views`.
            draws: Rows of `frame.draws(name)`, in their order; a `DrawList`; or a list of steps.
                A step is a `DrawList`, which is drawn over what the last one left, or a `Compute`
                named under the pass, which runs there with the view's camera.

        Example:
            frame.with_draws(view, [gx.Compute("gbuffer/fill", ...), draw_list])
        """
        if isinstance(draws, DrawList | Sequence):
            return with_lists(self, name, draws)
        tasks = [each[0] for each in rounds_of(self, name)]
        return self._with_changed(draws_from_frame(tasks, draws, self.meshes))

    def with_depth(
        self, name: str, *, test: str | None = None, write: bool | None = None
    ) -> "Frame":
        """Change how a pass of meshes tests depth. It then keeps the depth of earlier passes.

        A `Raster` of meshes gives the same depths as "gbuffer", bit for bit, so a pre-pass can test
        for "equal". Of two coplanar meshes, that shows the last where the baseline shows the first.
        A pre-pass with a small negative `depth_bias` keeps the first.

        Args:
            name: The pass.
            test: WebGPU's name of the comparison. By default it stays as it is.
            write: Whether it writes depth. By default that stays as it is.

        Example:
            prepass = gx.Raster("prepass", meshes="opaque", depth="depth", depth_bias=-4)
            frame.add(prepass, before="opaque").with_depth("opaque")
        """
        return _mesh_edits.with_depth(self, only_pass_named(self, name), test, write)

    def with_duplicate(self, name: str, new_name: str) -> "Frame":
        """Put a copy of a pass of meshes ahead of it, for `with_view` to send elsewhere.

        Args:
            name: The pass. The copy has its views, materials, depth bias and batching.
            new_name: The name of the copy.

        Example:
            frame.with_duplicate("shadows", "shadows/far").views("shadows/far")
        """
        return _mesh_edits.with_duplicate(self, name, new_name)

    def with_view(
        self,
        view: View,
        *,
        depth: Texture | TextureView | None = None,
        clear: bool | None = None,
        only: Buffer | None = None,
        transforms: Buffer | None = None,
        when: _callbacks.OnFrame | None = None,
    ) -> "Frame":
        """Change where, when and which objects one view draws. What is left out stays as it is.

        Args:
            view: One of `frame.views(name)`.
            depth: A texture like its depth, to draw to instead.
            clear: Whether it clears its targets first, or draws over them.
            only: A u32 for each object, which a callback writes. Those of 0 need not be drawn,
                though some that share a draw with the others may be.
            transforms: A buffer like `now.transforms`, which a callback writes, to pose the objects
                with. Zeros hide one. They are still culled by where the scene has them.
            when: A condition for this view alone.

        Example:
            far = frame.views("shadows")[-1]
            frame.with_kept("shadow_maps").with_view(far, when=lambda now: now.index % 4 == 0)
        """
        return _mesh_edits.with_view(self, view, depth, clear, only, transforms, when)

    def with_kept(self, name: str) -> "Frame":
        """Keep a resource that passes write from frame to frame, as `keep=True` does a new one.

        Args:
            name: The resource. A pass that clears it still does so, whenever it runs.

        Example:
            frame.with_kept("shadow_maps")
        """
        return _callbacks.with_kept(self, name)

    def writers(self, resource: str) -> tuple[str, ...]:
        """List the passes that write a resource.

        Args:
            resource: The resource's name.

        Example:
            frame.writers("depth")
        """
        uses = ((task.name, use.resource.name) for task in self.tasks for use in writes_of(task))
        return tuple(dict.fromkeys(name for name, written in uses if written == resource))

    def callers(self, function: str) -> tuple[str, ...]:
        """List the passes that call a function which `with_override` can replace.

        Args:
            function: The function's name.

        Example:
            frame.callers("light")
        """
        return tuple(dict.fromkeys(task.name for task in _overrides.callers(self, [function])))

    def with_override(
        self,
        functions: str | Sequence[str],
        wgsl: Wgsl,
        *,
        materials: _overrides.Materials = None,
        passes: str | Sequence[str] | None = None,
        bind: Mapping[str, Any] | None = None,
        constants: Mapping[str, Any] | None = None,
    ) -> "Frame":
        """Replace some of the renderer's WGSL functions, in every pass that calls them.

        That includes passes which later techniques add. Overrides chain, and each can call the
        function that it replaces as `standard_<name>`.

        Args:
            functions: One or more of "material", "light", "light_list", "listed_light" and
                "background".
            wgsl: Code that defines functions of those names.
            materials: The names of materials, or their numbers in `draws`. By default it is all.
            passes: The passes to change. By default it is all that call the functions.
            bind: Values for the code's variables, as for a `Compute`.
            constants: Values for its `override` declarations.

        Example:
            dim = "fn background(uv: vec2f) -> vec4f { return standard_background(uv) * 0.5; }"
            frame.with_override("background", dim)
        """
        return _overrides.with_override(self, functions, wgsl, materials, passes, bind, constants)

    def with_material(
        self,
        wgsl: Wgsl,
        *,
        materials: _overrides.Materials = None,
        passes: str | Sequence[str] | None = None,
        bind: Mapping[str, Any] | None = None,
        constants: Mapping[str, Any] | None = None,
    ) -> "Frame":
        """Replace the function that gives each fragment's surface. See `with_override`.

        Args:
            wgsl: Code that defines `fn material(in: Fragment) -> Surface`. It can call
                `standard_material(in)`.
            materials: The names of materials, or their numbers in `draws`. By default it is all.
                Equal materials count as one, under the name of the first.
            passes: The passes to change. By default it is all that call the function.
            bind: Values for the code's variables, as for a `Compute`.
            constants: Values for its `override` declarations.

        Example:
            plain = "fn material(in: Fragment) -> Surface { return unmapped_material(in); }"
            frame.with_material(plain)
        """
        return _overrides.with_override(self, "material", wgsl, materials, passes, bind, constants)

    def with_light(
        self,
        wgsl: Wgsl,
        *,
        materials: _overrides.Materials = None,
        passes: str | Sequence[str] | None = None,
        bind: Mapping[str, Any] | None = None,
        constants: Mapping[str, Any] | None = None,
    ) -> "Frame":
        """Replace the function that lights a surface. See `with_override`.

        Args:
            wgsl: Code that defines `fn light(surface: Surface, position: vec3f) -> vec3f`. It can
                call `standard_light(surface, position)`.
            materials: The names of materials, or their numbers in `draws`. By default it is all. A
                frame can have four light functions for chosen materials.
            passes: The passes to change. By default it is all that call the function.
            bind: Values for the code's variables, as for a `Compute`.
            constants: Values for its `override` declarations.

        Example:
            flat = "fn light(surface: Surface, at: vec3f) -> vec3f { return surface.albedo; }"
            frame.with_light(flat)
        """
        return _overrides.with_override(self, "light", wgsl, materials, passes, bind, constants)

    def with_light_lists(
        self,
        wgsl: Wgsl,
        *,
        passes: str | Sequence[str] | None = None,
        bind: Mapping[str, Any] | None = None,
        constants: Mapping[str, Any] | None = None,
    ) -> "Frame":
        """Choose the lights that each point loops over. See `with_override`.

        At WebGPU's default limits, blended meshes have room for only one more storage buffer.

        Args:
            wgsl: Code that defines `light_list`, which gives a point's range of slots, and
                `listed_light`, which gives a slot's index in `lights`.
            passes: The passes to change. By default it is all that loop over lights.
            bind: Values for the code's variables, as for a `Compute`.
            constants: Values for its `override` declarations.

        Example:
            frame.with_light_lists('''
            fn light_list(position: vec3f, along_ray: bool) -> vec2u { return vec2u(0u, 1u); }
            fn listed_light(slot: u32) -> u32 { return slot; }''')
        """
        functions = "light_list", "listed_light"
        return self.with_override(functions, wgsl, passes=passes, bind=bind, constants=constants)

    def scene_tables(
        self, meshes: "str | pd.DataFrame" = "all", *, materials: bool = True
    ) -> SceneTables:
        """Describe the scene's geometry and materials, for a pass to read through `tables=`.

        Args:
            meshes: "all", "opaque", or rows of `draws(name)`.
            materials: Whether surfaces can be evaluated. Positions and cut-outs need fewer bins.

        Example:
            tables = frame.scene_tables("opaque", materials=False)
            frame = frame.add(gx.Compute("areas", WGSL, tables=tables, threads=1024))
        """
        return _table_passes.scene_tables(self, meshes, materials)

    def with_triangle_ids(self) -> "Frame":
        """Make the opaque meshes' pass produce "visibility" in the place of "surface".

        It keeps its calls and its depth. Other passes then have to fill the G-buffer, which
        `with_visibility` sees to. This is for the phase "visibility".

        Example:
            frame.defer("visibility", lambda x: x.with_triangle_ids().add(mine, after="opaque"))
        """
        return _visibility.with_triangle_ids(self)

    def with_rounds(self, view: View, rounds: Sequence[Sequence[Compute | Raster]]) -> "Frame":
        """Draw a view with passes of your own, in the place of the hardware's draws.

        The kernels that fill its lists still run ahead of each round. This is for the phase
        "visibility", in which those are final.

        Args:
            view: One of `frame.views(name)`.
            rounds: For each of `view.lists`, or just one if it has none: the passes, named under
                the view's. They must write all of its targets.

        Example:
            frame.with_rounds(view, [[rasterise(each), resolve] for each in view.lists])
        """
        return _delegation.with_rounds(self, view, rounds)

    def with_points(self, bins: Sequence[PointBin], passes: Sequence[Compute | Raster]) -> "Frame":
        """Draw some opaque points with passes of your own, and leave them out of the hardware's.

        Args:
            bins: Some of `scene_tables().points`.
            passes: Named "points_lines/...". They write `color`, `depth`, and `motion` if the
                frame has it.

        Example:
            frame.with_points(tables.points, [splat, resolve])
        """
        return _delegation.with_points(self, bins, passes)

    def with_kernel_clears(self, min_pixels: int = 1) -> "Frame":
        """Clear the colour targets of the frame's render passes with kernels.

        That is quicker on a GPU that fills slowly. It is for plain textures in a format that
        every adapter can store, and each kernel is named "clear" under its pass.

        Args:
            min_pixels: Smaller targets are left to their pass.

        Example:
            frame.defer("visibility", lambda frame: frame.with_kernel_clears(500_000))
        """
        return _delegation.with_kernel_clears(self, min_pixels)

    def with_tags(self, tags: Mapping[str, int]) -> "Frame":
        """Give meshes numbers, which `read_tag(uv)` returns for their opaque pixels.

        Only one technique of an arm can do so. Every other pixel has the tag 0.

        Args:
            tags: A number up to 63 for the meshes under each named node. The innermost name wins.

        Example:
            frame.with_tags({"car": 1})
        """
        return _mesh_edits.with_tags(self, tags)

    def with_sampling(
        self,
        resolve: Sequence[AnyPass],
        *,
        scale: float = 1.0,
        jitter: ArrayLike = ((0, 0),),
        mip_bias: float = 0.0,
        repeats: int = 1,
    ) -> "Frame":
        """Jitter or scale the scene's samples, and make the picture from them with your own passes.

        Only one technique of an arm can do so.

        Args:
            resolve: Passes that write "color" at `picture_size`. They stay last, ahead of the
                conversion to sRGB. With none, a scaled picture is enlarged bilinearly.
            scale: The share of the picture's size at which the scene is drawn, from 1/16 to 4.
                Every technique is applied again, to a frame of that size.
            jitter: Offsets of up to one drawn pixel, which frames take in turn. The pixel (x, y)
                shows the scene at `(x, y) + 0.5 + frame.jitter`. Motion vectors leave it out.
            mip_bias: Added to the mip level of materials' maps, from -15 to 15.
            repeats: How many frames of one moment each draw runs, up to 1,024. In WGSL,
                `frame.repeat` counts them from 0.

        Example:
            jitter = [(-0.25, -0.25), (0.25, 0.25)]
            frame.with_sampling([running_mean], jitter=jitter).with_history(8)
        """
        sampling = Sampling.checked(scale, jitter, mip_bias, repeats)
        if not isinstance(resolve, list | tuple):
            raise ArgumentError(f"resolve must be a list of passes; got {brief(resolve)}")
        if not self.meshes:
            raise ArgumentError("with_sampling is for a 3D scene, and this frame has none")
        frame = replace(self.claim("how the scene is sampled"), sampling=sampling)
        for each in resolve:
            frame = frame.add(each)
        return replace(frame, last_stop=resolve[0].name) if resolve else frame

    def with_multisampling(
        self, samples: int, resolves: _multisampling.Resolves, *, until: str | None = None
    ) -> "Frame":
        """Draw some of the frame's textures with several samples in each pixel.

        Render passes whose targets are all among them draw to "<name>/samples" instead, until
        another kind of pass writes one. A texture is resolved wherever a pass then needs it.

        Args:
            samples: The number of samples in each pixel.
            resolves: For each texture's name, a pass that writes all of it from "<name>/samples",
                or a function that makes that pass from the frame so far.
            until: A pass or a role, from which on passes have one sample in any case.

        Example:
            frame.with_multisampling(4, {"color": mean_color, "depth": nearest_depth})
        """
        return _multisampling.with_multisampling(self, samples, resolves, until)

    def with_history(self, frames: int) -> "Frame":
        """Declare that the picture depends on earlier frames, 1/60 s apart.

        A draw follows on from the last if it comes 1/60 s later, at the same size, and only
        `animate` has moved the camera. Any other draw first draws those earlier frames, outside its
        times and counters. They advance only this technique's state. A cut inside `animate` follows
        on, so the technique must detect it from motion or depth.

        Args:
            frames: How many, up to 1,024. Each takes as long as any frame, so keep it small.

        Example:
            frame.add(trails).with_history(8)
        """
        count = check_count("frames", frames, 1, MAX_FRAMES)
        own = self.owners.get(self.author, Owner(self.author))
        own = replace(own, history=max(own.history, count))
        return replace(self, owners={**self.owners, self.author: own})

    def on_frame(
        self,
        callback: _callbacks.OnFrame,
        *,
        writes: Buffer | Sequence[Buffer] = (),
        follows_scene: bool = False,
    ) -> "Frame":
        """Call `callback(now)` ahead of every frame, and ahead of the passes' conditions.

        Args:
            callback: It is given a `FrameContext`. Its time counts in `cpu_ms`.
            writes: The buffers that it may set with `now.write`. Passes can only read those.
            follows_scene: A promise that the technique's work changes only when the scene does,
                as a cache's. It spares a comparison of a still scene the search for hitches.

        Example:
            places = gx.Buffer("places", dtype=("f4", 3), count=4)
            frame = frame.on_frame(
                lambda now: now.write(places, now.bounds[:4, 0]), writes=places
            )
        """
        return _callbacks.on_frame(self, callback, writes, follows_scene)

    def with_condition(self, name: str, when: _callbacks.OnFrame) -> "Frame":
        """Run a pass, and those named under it, only in the frames in which `when(now)` is true.

        A skipped pass takes 0 ms, and later passes read what it last wrote.

        Args:
            name: The pass. If it has several conditions, all must hold.
            when: A function of a `FrameContext`.

        Example:
            frame = frame.with_condition("shadows", lambda now: now.is_first or now.index % 2)
        """
        return _phases.once_present(
            self, name, lambda frame: _callbacks.with_condition(frame, name, when)
        )

    def defer(self, phase: Phase, rewrite: Callable[..., "Frame"], *items: Any) -> "Frame":
        """Postpone a rewrite until every technique has been applied.

        The rewrite then sees the same frame wherever its technique stands in the list. Within a
        phase, rewrites run in the order of the techniques.

        Args:
            phase: "shading", "caching", "selection", "visibility" or "multisampling", which run in
                that order.
            rewrite: A function that is called as `rewrite(frame, *items)`, and returns a frame.
            *items: Its further arguments. A function that is deferred several times runs once, with
                the items of every call.

        Example:
            frame.defer("visibility", lambda later: later.note(f"{len(later.views())} views"))
        """
        return _phases.defer(self, phase, rewrite, items)

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]}: {', '.join(self.pass_names)}>"


@runtime_checkable
class Technique(Protocol):
    """An optimisation: any object with a method `apply(frame)` that returns a frame.

    Write it as a frozen dataclass, so that its fields are recorded in the results and become
    controls in the viewport.

    Example:
        @dataclass(frozen=True)
        class SmallFog:
            scale: float = 0.5

            def apply(self, frame):
                return frame.scaled("volumetrics", self.scale)
    """

    def apply(self, frame: Frame) -> Frame:
        """The frame, rewritten. If it cannot apply, return `frame.note(reason)`."""


def _described(resource: Resource) -> Buffer | Texture:
    if isinstance(resource, Target):
        return Texture._describing(resource)
    return Buffer._describing(resource)
