"""`ShadowCache` and `Frame.with_depth_cache`: depth that lasts from frame to frame.

The pass becomes three. One draws the still objects into a second texture, one copies that to the
first where objects have left it, and one draws the moving objects on top. `tracking.py` says which
of them each view needs in a frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...graph import Buffer, Frame, Raster, Texture, View
from .footprints import MAX_RUNS, TILES
from .tracking import DepthCache

_COPY = Path(__file__).with_name("copy.wgsl")


@dataclass(frozen=True)
class ShadowCache:
    """Keeps each shadow map, and the still casters' part of it. The picture is the same.

    A map in which nothing has moved is left alone. In the others, the still casters are copied back
    where the moving ones were, and those are drawn again. It doubles the maps' memory.

    Example:
        gx.compare(scene, {"every frame": [], "cached": [gx.ShadowCache()]})
    """

    def apply(self, frame: Frame) -> Frame:
        if not (passes := frame.producers("shadow_maps")):
            return frame.note("ShadowCache does not apply: no light casts shadows.")
        return with_depth_cache(frame, passes[0])


def with_depth_cache(frame: Frame, name: str) -> Frame:
    """Keep the depth that a pass of meshes draws, and draw again only what has moved.

    Args:
        name: The pass. It must draw only depth, have no WGSL and no condition of its own, let
            the nearest surface win, and be its texture's only writer. Any other gets a note.

    Example:
        frame = frame.with_depth_cache("shadows")
    """
    frame.views(name)  # refuses a pass that draws no meshes
    return frame.claim(f"the cache of {name!r}").defer("caching", partial(_split, name))


def _split(name: str, frame: Frame) -> Frame:
    views = frame.views(name)
    if not any(view.runs for view in views):
        return frame.note(f"{name!r} is not cached: the pass does not run")
    if why := _obstacle(frame, views):
        return frame.note(f"{name!r} is not cached: {why}")
    layers = [view.depth_target for view in views if view.depth_target]
    whole = layers[0].texture
    still = Texture(
        f"{name}/still", format=whole.format, size=whole.size, layers=whole.layers, keep=True
    )
    frame = frame.with_kept(whole.name).with_duplicate(name, still.name)
    kept, transforms = frame.resources[whole.name], frame.resources["transforms"]
    assert isinstance(kept, Texture) and isinstance(transforms, Buffer)
    cache = DepthCache(
        views=frame.views(still.name),
        objects=np.unique(np.concatenate([view.drawn_objects for view in views])),
        moving=Buffer(f"{name}/moving", dtype="u4", count=views[0].objects),
        transforms=Buffer(f"{name}/transforms", dtype=transforms.dtype, count=transforms.count),
        runs=[Buffer(f"{name}/runs {n}", dtype="u4", count=MAX_RUNS) for n in range(len(views))],
    )
    buffers = cache.moving, cache.transforms, *cache.runs
    frame = frame.on_frame(cache.follow, writes=buffers, follows_scene=True)
    copies = []
    for index, (view, layer) in enumerate(zip(views, layers, strict=True)):
        source = still.view(layer=layer.layer)
        frame = frame.with_view(
            cache.views[index],
            depth=source,
            clear=True,
            transforms=cache.transforms,
            when=partial(cache.is_stale, index),
        ).with_view(view, clear=False, only=cache.moving, when=partial(cache.is_drawn_over, index))
        copy = Raster(
            f"{name}/copy",
            _COPY,
            vertices=4,
            instances=partial(cache.runs_to_copy, index),
            topology="triangle-strip",
            targets=[],
            depth=kept.view(layer=layer.layer),
            depth_test="always",
            bind={"still": source, "runs": cache.runs[index]},
            constants={"TILES": TILES},
        )
        copies.append(copy)
    return frame.add(copies, after=still.name)


def _obstacle(frame: Frame, views: Sequence[View]) -> str | None:
    layers = [view.depth_target for view in views if view.depth_target and view.depth_only]
    if len(layers) < len(views) or len({each.texture.name for each in layers}) > 1:
        return "it does not draw depth alone, into one texture"
    texture = layers[0].texture
    if texture.format != "depth32float" or texture.samples > 1:
        return f"{texture.name!r} is not depth32float with one sample"
    if any(view.has_wgsl for view in views):
        return "it has WGSL of its own, which may change while the meshes stand still"
    if any(view.conditional or view.lists or view.subset for view in views):
        return "a condition or a list of its own decides what it draws"
    if not all(view.opaque for view in views):
        return "its depth test does not let the nearest surface win"
    if texture.keep or any(each.mip for each in layers):
        return f"{texture.name!r} does not start each frame empty, or is drawn to at a smaller mip"
    for other in sorted({*frame.writers(texture.name)} - {view.pass_name for view in views}):
        return f"{other!r} writes {texture.name!r} too"
    if len({each.layer for each in layers}) < len(layers):
        return "it draws to one layer several times"
    return None
