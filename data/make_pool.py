"""Writes pool.glb beside this file: a rack of pool balls. It needs trimesh.

Then: gltfpack -i pool.glb -o pool.packed.glb -cc -si 0.25
"""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image, ImageDraw, ImageFont
from trimesh import transformations
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

RADIUS = 0.0286  # metres
IVORY, INK = "#f4efe0", "#141414"
COLORS = ["#f2b705", "#1446a0", "#d1271b", "#52258a", "#f06a0f", "#0f7a45", "#7d1a22", INK]
RACK = [[1], [11, 5], [2, 8, 10], [9, 7, 14, 4], [6, 15, 13, 3, 12]]


def ball_texture(number):
    color = COLORS[(number - 1) % 8] if number else IVORY
    image = Image.new("RGB", (1024, 512), IVORY if number > 8 else color)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(100)
    pen.rectangle((0, 156, 1024, 356), color)
    for x in (256, 768) if number else ():
        pen.circle((x, 256), 76, IVORY)
        pen.text((x, 256), str(number), INK, font, "mm", stroke_width=2)
    return image.reduce(4)


def ball(number):
    columns, rows = 33, 17
    u, v = np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))
    around, ring = 2 * np.pi * (u - 0.25), np.sin(np.pi * v)
    normals = np.stack([ring * np.sin(around), -np.cos(np.pi * v), ring * np.cos(around)], -1)
    normals = normals.reshape(-1, 3)
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces = np.reshape(corners + np.array([0, 1, columns, 1, columns + 1, columns]), (-1, 3))
    mesh = trimesh.Trimesh(RADIUS * normals, faces, vertex_normals=normals, process=False)
    paint = material(f"ball {number}", 0.18, baseColorTexture=ball_texture(number))
    mesh.visual = TextureVisuals(np.stack([u.ravel(), v.ravel()], -1), paint)
    return mesh


def block(size, paint):
    mesh = trimesh.creation.box(size)
    mesh.unmerge_vertices()  # for flat faces
    mesh.visual = TextureVisuals(material=paint)
    return mesh


def material(name, roughness, **color):
    return PBRMaterial(name, metallicFactor=0.0, roughnessFactor=roughness, **color)


def main():
    scene, random = trimesh.Scene(), np.random.default_rng(8)

    def add(name, mesh, position, angles=(0, 0, 0)):
        place = transformations.compose_matrix(angles=angles, translate=position)
        scene.add_geometry(mesh, node_name=name, geom_name=name, transform=place)

    for row, numbers in enumerate(RACK):
        for column, number in enumerate(numbers):
            position = (2 * column - row) * RADIUS, RADIUS, -row * 3**0.5 * RADIUS
            add(f"ball {number}", ball(number), position, random.normal((-0.5, 0.6, 0), 0.2))
    add("cue ball", ball(0), (-0.09, RADIUS, 0.07))

    cloth = material("cloth", 1.0, baseColorFactor=(0.01, 0.2, 0.13, 1.0))
    wood = material("wood", 0.85, baseColorFactor=(0.16, 0.05, 0.02, 1.0))
    chalk = material("chalk", 0.9, baseColorFactor=(0.05, 0.3, 0.7, 1.0))
    add("cloth", block((0.38, 0.01, 0.38), cloth), (0, -0.005, -0.07))
    add("chalk", block((0.022,) * 3, chalk), (0.12, 0.011, 0.04), (0, 0.3, 0))
    for side, angle in enumerate(np.arange(4) * np.pi / 2):
        position = 0.198 * np.sin(angle), -0.002, 0.198 * np.cos(angle) - 0.07
        length = 0.38 if side % 2 else 0.412
        add(f"rail {side}", block((length, 0.024, 0.016), wood), position, (0, angle, 0))
    Path(__file__).with_name("pool.glb").write_bytes(
        scene.export(file_type="glb", include_normals=True)
    )


if __name__ == "__main__":
    main()
