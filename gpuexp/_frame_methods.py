"""Gives `Frame` the methods that are built on top of the engine, which cannot import them."""

from ._engine.graph.frame import Frame
from ._report.diagram import frame_diagram, frame_html
from .techniques._selection.selection import with_levels, with_selection
from .techniques._shadow_cache.technique import with_depth_cache
from .techniques._visibility_buffer.resolve import with_deferred_materials, with_visibility

Frame._repr_svg_ = frame_diagram
Frame._repr_html_ = frame_html
Frame.with_selection = with_selection
Frame.with_depth_cache = with_depth_cache
Frame.with_levels = with_levels
Frame.with_deferred_materials = with_deferred_materials
Frame.with_visibility = with_visibility
