"""The city's few dozen shapes, in metres, standing on y = 0.

A building's texture is 64 texels square. The left 48 hold eight bays of eight floors, and repeat
upward. The right 16 hold four patches: two flat roofs, roof tiles, and plain white.
"""

from typing import Any

import numpy as np

from .._shapes import Floats, MeshBuilder, at_height, polygon, rectangle

BLOCK = 64.0  # from the middle of one street to the middle of the next
SEA_LEVEL = -3.0
FLOOR = 3.4
BAY = 2.9
WHITE = (56 / 64, 56 / 64)
_TILES = 2


def _patch(index: int, points: Floats) -> Floats:
    """Texture coordinates that stretch one patch over 2D points."""
    share = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    uv: Floats = (share * 14 + (49, 16 * index + 1)) / 64
    return uv


def _walls(
    shape: MeshBuilder, outline: Floats, start: float, end: float, taper: float = 1.0
) -> Floats:
    """Walls from one floor to another. Returns the ring along their top."""
    low, high = at_height(outline, start * FLOOR), at_height(outline * taper, end * FLOOR)
    foot = 0.5 if start == 0 else 0.75  # streets see less of the sky than roofs do
    for i in range(len(outline)):
        u = np.clip(round(np.linalg.norm(low[i] - low[i - 1]) / BAY), 1, 8) * 6 / 64
        shape.face(
            [low[i - 1], low[i], high[i], high[i - 1]],
            [(0, -start / 8), (u, -start / 8), (u, -end / 8), (0, -end / 8)],
            [[foot], [foot], [1.0], [1.0]],
        )
    return high


def _stack(*tiers: tuple[Floats, int], spire: float = 0.0, taper: float = 1.0) -> MeshBuilder:
    """Flat-roofed tiers, one upon another, each an outline and its top floor."""
    shape, start = MeshBuilder(), 0
    for outline, end in tiers:
        ring = _walls(shape, outline, start, end, taper)
        shape.face(ring, _patch(end % 2, outline))
        start = end
    if spire:
        top = start * FLOOR
        shape.cone(at_height(polygon(4, spire / 14), top), (0, top + spire, 0), WHITE, 0.7)
    return shape


def _pitched(width: float, depth: float, floors: int, rise: float, hip: float = 0.0) -> MeshBuilder:
    """A building whose ridge runs along x, and stops `hip` metres short of each end."""
    shape = MeshBuilder()
    _walls(shape, rectangle(width, depth), 0, floors)
    eaves = floors * FLOOR
    a, b, c, d = at_height(rectangle(width + (0.8 if hip else 0), depth + 0.8), eaves)
    left, right = (np.array([side * (width / 2 - hip), eaves + rise, 0]) for side in (-1, 1))
    tiles = _patch(_TILES, rectangle(1, 1))
    shape.face([a, b, right, left], tiles).face([c, d, left, right], tiles)
    ends = tiles[:3] if hip else np.array([0.5 / 64, 0.5 / 64])
    return shape.face([b, c, right], ends).face([d, a, left], ends)


def _pointed(side: float, floors: int, rise: float, sides: int = 4) -> MeshBuilder:
    shape = MeshBuilder()
    ring = _walls(shape, polygon(sides, side / 2 / np.cos(np.pi / sides)), 0, floors)
    return shape.cone(ring, (0, floors * FLOOR + rise, 0), _patch(_TILES, rectangle(1, 1))[:3])


def _crown(
    shape: MeshBuilder, radius: float, height: float, x: float = 0.0, z: float = 0.0
) -> MeshBuilder:
    """An icosahedron that is darker below, as foliage is."""
    turn = np.arange(10) * np.pi / 5
    belt = np.column_stack([0.9 * np.cos(turn), np.tile([0.45, -0.45], 5), -0.9 * np.sin(turn)])
    points = np.vstack([belt, (0, 1, 0), (0, -1, 0)])
    triangles = []
    for i in range(0, 10, 2):
        a, b, c, d = ((i + step) % 10 for step in range(4))
        triangles += [(a, b, c), (b, d, c), (a, c, 10), (d, b, 11)]
    uv = points[:, ::2] * 0.3 + (0.35, 0.5)
    shade = 0.7 + 0.4 * points[:, 1:2]
    return shape.triangles(points * radius + (x, height, z), triangles, uv, np.minimum(shade, 1))


def _trunk(height: float) -> MeshBuilder:
    return MeshBuilder().cone(at_height(polygon(3, 0.6), 0), (0, height, 0), (0.95, 0.5))


def _conifer() -> MeshBuilder:
    shape = _trunk(5)
    for radius, foot, tip in (3.2, 1.6, 8.0), (2.2, 5.2, 11.5):
        points = np.vstack([at_height(polygon(6, radius), foot), (0, tip, 0)])
        fan = [(i, (i + 1) % 6, 6) for i in range(6)]
        shape.triangles(points, fan, points[:, ::2] / 12 + (0.35, 0.5), [[0.3]] * 6 + [[0.7]])
    return shape


def _vehicle(length: float, height: float, cabin: float, shift: float) -> MeshBuilder:
    """A body and a glazed cabin, pointing along x. The texture's lower half is glass."""
    paint, glass = (0.5, 0.25), (0.5, 0.75)
    waist = at_height(rectangle(length, 2.0), height * 0.58)
    roof = at_height(rectangle(cabin - 1.0, 1.6, shift), height)
    shape = MeshBuilder().sides(waist * (1, 0, 1), waist, paint, [[0.15], [0.15], [1.0], [1.0]])
    shape.face(waist, paint).sides(
        at_height(rectangle(cabin, 1.9, shift), waist[0, 1]), roof, glass
    )
    return shape.face(roof, paint)


def _ground(shore: bool) -> MeshBuilder:
    """One block with half of each street around it. The texture is mirrored into each quarter."""
    x, z = np.meshgrid([-1, 0, 1], [1, 0, -1])
    points = np.dstack([x, 0 * x, z]) * BLOCK / 2
    shape = MeshBuilder().surface(points, np.dstack([abs(x), abs(z)]) * (127 / 128) + 0.5 / 128)
    if shore:
        foot = at_height(rectangle(BLOCK + 9, BLOCK + 9), SEA_LEVEL - 1)
        shape.sides(foot, at_height(rectangle(BLOCK, BLOCK), 0), (0.8, 0.8))
    return shape


def _sea() -> MeshBuilder:
    """A disc of unit radius, with u running from its middle to its rim."""
    rim = at_height(polygon(48, 1), 0)
    fan = [(i, (i + 1) % 48, 48) for i in range(48)]
    return MeshBuilder().triangles(np.vstack([rim, (0, 0, 0)]), fan, [(1, 0.5)] * 48 + [(0, 0.5)])


def models() -> dict[str, list[Any]]:
    """Geometries by kind. Towers and flats are listed from low to high."""
    box = rectangle
    shapes = {
        "tower": [
            _stack((box(21, 21), 8), (box(9, 12, 3), 9)),
            _stack((box(22, 22), 3), (box(20, 13, 0, 3), 12)),
            _stack((box(21, 18), 11), (box(15, 12), 14)),
            _stack((polygon(8, 11), 16)),
            _stack((box(22, 22), 4), (box(17, 17), 19)),
            _stack((box(21, 15), 22), (box(12, 8), 23)),
            _pointed(17, 24, 13),
            _stack((box(22, 22), 13), (box(17, 17), 23), (box(11, 11), 28)),
            _stack((polygon(10, 11.5), 32), spire=14),
            _stack((box(22, 22), 38), taper=0.68, spire=20),
            _stack((box(22, 22), 24), (box(16, 16), 38), (box(10, 10), 45), spire=32),
        ],
        "flats": [
            _stack((box(15, 14), 2)),
            _pitched(15, 12, 3, 3.6),
            _stack((box(15, 15), 3), (box(5, 5, 3, -3), 4)),
            _pitched(14.4, 14, 4, 3.4, hip=4),
            _stack((box(15, 14), 5)),
            _stack((box(15, 15), 5), (box(11, 11), 6)),
            _stack((box(14, 15), 7), (box(5, 6, -2), 8)),
            _stack((box(15, 13), 9)),
        ],
        "house": [
            _pitched(11, 7.5, 1, 3.0),
            _pitched(9, 8, 2, 3.0),
            _pitched(11, 9, 1, 2.8, hip=3.5),
            _pitched(11, 8, 2, 2.6, hip=3),
            _pointed(8.5, 2, 3.2),
        ],
        "tree": [
            _crown(_trunk(6), 3.6, 5.6),
            _crown(_crown(MeshBuilder(), 3.5, 3.6, -1.4, 0.6), 2.6, 2.6, 2.0, -1.0),
            _conifer(),
        ],
        "car": [
            _vehicle(4.6, 1.5, 2.9, -0.2),
            _vehicle(4.0, 1.6, 2.9, -0.5),
            _vehicle(5.4, 2.2, 4.4, -0.45),
        ],
        "ground": [_ground(shore=False), _ground(shore=True)],
        "sea": [_sea()],
    }
    return {kind: [shape.geometry() for shape in group] for kind, group in shapes.items()}
