"""Gives `Frame` the methods that are built on top of the engine, which cannot import them."""

from ._engine.graph.frame import Frame
from ._report.diagram import frame_diagram

Frame._repr_svg_ = frame_diagram
