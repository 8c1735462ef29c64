"""Scenes of every kind of point, line and wireframe."""

import numpy as np
import pygfx as gfx

from gpuexp._engine.shaderlib.points_lines import MARKERS
from tests import stage


def _geometry(positions, arrays):
    floats = {name: np.float32(each) for name, each in arrays.items() if name != "markers"}
    return gfx.Geometry(positions=np.float32(positions), **arrays | floats)


def points(positions, material, **arrays):
    return gfx.Points(_geometry(positions, arrays), material)


def line(positions, material, **arrays):
    return gfx.Line(_geometry(positions, arrays), material)


def on_black(*objects, **options):
    """Over nothing, pygfx's alpha is not premultiplied as gpuexp's is."""
    return stage.staged(gfx.Background.from_color("#000"), *objects, **options)


def _colors(count, channels=3):
    return np.random.default_rng(count).uniform(0.4, 1, (count, channels))


def _row(y, count=6):
    return [(x, y, 0) for x in np.linspace(-2.3, 2.3, count)]


def _zigzag(x, y):
    steps = [(0, 0, 0), (5, 4, 0), (8, 0, 5), (14, 1, 0), (10, 4, -5), (20, 3.5, 0)]
    return np.array(steps) / 10 + (x, y, 0)


def every_point():
    ramp, count = np.linspace(0, 1, 6), len(MARKERS)
    markers = np.int32([gfx.MarkerInt[name] for name in MARKERS])
    marked = {"size": 15, "marker_mode": "vertex", "edge_width": 2, "aa": True}
    outlined = {"edge_color_mode": "vertex", "edge_mode": "outer", "rotation": 0.4}
    sprite = stage.noise(1, 4, opaque=False).texture
    squashed = points(_row(-1.5), gfx.PointsMaterial(0.1, "model", opacity=0.5))
    squashed.local.scale = (0.9, 1, 3)
    squashed.local.euler_x = 1
    return {
        "discs": points(_row(1.7), gfx.PointsMaterial(9, color="#f80")),
        "sizes and colours": points(
            _row(1.35),
            gfx.PointsMaterial(size_mode="vertex", color_mode="vertex", aa=True),
            sizes=[0.5, 1, 3, 8, 14, 20],
            colors=_colors(6, 4),
        ),
        "mapped blobs": points(
            _row(0.9),
            gfx.PointsGaussianBlobMaterial(0.6, "world", map=gfx.cm.viridis, maprange=(-1, 1)),
            texcoords=ramp,
        ),
        "markers": points(
            _row(0.3, count),
            gfx.PointsMarkerMaterial(color="#08f", edge_color="#fff", **marked),
            markers=markers,
        ),
        "outlined markers": points(
            _row(-0.2, count),
            gfx.PointsMarkerMaterial(color="#f08", **marked, **outlined),
            markers=markers,
            edge_colors=_colors(count),
        ),
        "markers along a curve": points(
            _zigzag(-1, -2.2),
            gfx.PointsMarkerMaterial(size=15, marker="plus", rotation_mode="curve", aa=True),
        ),
        "sprites": points(
            _row(-0.9),
            gfx.PointsSpriteMaterial(size=24, sprite=sprite, rotation_mode="vertex"),
            rotations=ramp * 2,
        ),
        "sized in the model": squashed,
    }


def every_line():
    broken, ramp = _zigzag(-2.4, 0.6), np.linspace(0, 1, 6)
    broken[2] = np.nan
    faint = {"alpha_mode": "blend", "opacity": 0.6, "aa": True}
    twins = gfx.InstancedLine(_geometry(_zigzag(0, 0) / 3, {}), gfx.LineMaterial(4), 2)
    for index in range(2):
        twins.set_matrix_at(index, np.eye(4) + np.outer((index - 1, 1.85, 0, 0), (0, 0, 0, 1)))
    return {
        "thick": line(_zigzag(-2.4, 1.3), gfx.LineMaterial(8, color="#f80")),
        "vertex colours": line(
            _zigzag(0.3, 1.3), gfx.LineMaterial(8, color_mode="vertex", aa=True), colors=_colors(6)
        ),
        "broken loop": line(broken, gfx.LineMaterial(5, loop=True, color="#0f8", **faint)),
        "mapped segments": line(
            _zigzag(0.3, 0.6),
            gfx.LineSegmentMaterial(0.12, "world", map=gfx.cm.plasma),
            texcoords=ramp,
        ),
        "thin": line(_zigzag(-2.4, -0.1), gfx.LineThinMaterial()),
        "dashes": line(
            _zigzag(0.3, -0.1), gfx.LineMaterial(4, dash_pattern=(2, 2, 0, 2), dash_offset=1)
        ),
        "arrows": line(_zigzag(-2.4, -0.9), gfx.LineArrowMaterial(14)),
        "segment colours": line(
            _zigzag(0.3, -0.9), gfx.LineMaterial(7, color_mode="face"), colors=_colors(6)
        ),
        "dashes in the world": line(
            _zigzag(-2.4, -1.7), gfx.LineMaterial(0.06, "world", dash_pattern=(1, 2))
        ),
        "thin segments": line(_zigzag(0.3, -1.7), gfx.LineThinSegmentMaterial(color="#0ff")),
        "endless": line([(0, -2.2, 0), (0.1, -2.2, 0)], gfx.LineInfiniteSegmentMaterial(3)),
        "instances": twins,
    }


def every_wireframe():
    lit = gfx.MeshStandardMaterial(color="#fa4", wireframe=True, wireframe_thickness=2)
    plain = gfx.MeshBasicMaterial(wireframe=True, wireframe_thickness=3)
    faint = gfx.MeshBasicMaterial(wireframe=True, wireframe_thickness=4, opacity=0.5)
    quad = gfx.Geometry(
        positions=np.float32([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]),
        indices=np.int32([(0, 1, 2, 3)]),
    )
    solid = stage.box(gfx.MeshBasicMaterial(color="#08f"), turn=(0.4, 0.5, 0))
    return {
        "over its solid": solid.add(stage.box(plain)),
        "a blended quad": stage.mesh(quad, faint, (-0.4, 1, 0), scale=0.7),
        "instances": stage.instances(lit, [(-0.6, -0.9, 1), (0.6, -0.9, 1)]),
        "skinned": stage.bending_bar(lit, (2, 0, 0))[0],
        "morphed": stage.morphing_ball(lit, (-1.8, 0, 0), (0.2, 0.3)),
    }


def all_kinds(**options):
    kinds = every_point(), every_line(), every_wireframe()
    return on_black(*(thing for each in kinds for thing in each.values()), **options)
