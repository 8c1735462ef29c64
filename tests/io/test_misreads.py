"""Files that are easy to read wrongly with no error: each is right, or a note says why not."""

import struct

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.test_mesh_files import BINARY_STL, COLORS, OBJ, PAIR, POINTS, UVS, ply
from tests.io.writer import BLUE, RED, SQUARE, all_of, corners, encoded, load
from tests.support import share_differing

OUTLINES = {  # each with its area
    "L": ([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], 3),
    "dart": ([(0, 0), (2, 1), (4, 0), (2, 3)], 4),
    "U": ([(0, 0), (1, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)], 5),
    "keyhole": (
        [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)],
        8,
    ),
}
SURVEY = np.array([500_000, 5_400_000, 120])


def written(kind, points, faces):
    """The polygons in one of the formats."""
    if kind == "obj":
        rows = [["v", *point] for point in points] + [["f", *np.add(face, 1)] for face in faces]
        return "".join(" ".join(map(str, row)) + "\n" for row in rows)
    if kind == "stl":
        loops = ("".join("vertex {} {} {}\n".format(*points[i]) for i in face) for face in faces)
        return "solid\n" + "".join(f"outer loop\n{each}endloop\n" for each in loops) + "endsolid"
    return ply([(len(face), *face) for face in faces], "<" if "binary" in kind else None, points)


@pytest.mark.parametrize("kind", ["obj", "ply", "binary.ply", "stl"])
@pytest.mark.parametrize("name", OUTLINES)
def test_a_concave_face_keeps_its_area_and_its_side(write, name, kind):
    outline, area = OUTLINES[name]
    across = np.array([(0.6, 0, 0.8), (0, 1, 0)])
    turns = [np.roll(range(len(outline)), turn) for turn in range(len(outline))]
    for side in 1, -1:  # from every first corner, beside a triangle with no area
        faces = [(0, 0, 0), *(face[::side] for face in turns)]
        (mesh,) = all_of(load(write(f"a.{kind}", written(kind, outline @ across, faces))))
        a, b, c = corners(mesh).transpose(1, 0, 2)
        areas = np.cross(b - a, c - a) @ np.cross(*across) * side / 2
        assert areas.min() > -1e-6
        assert_allclose(areas.sum(), area * len(turns), rtol=1e-5)


@pytest.mark.parametrize("kind", ["obj", "ply", "stl"])
def test_survey_coordinates_are_recentred(write, kind):
    triangle = np.array([(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0)])
    scene = load(write(f"a.{kind}", written(kind, triangle + SURVEY, [(0, 1, 2)])))
    assert_allclose(corners(all_of(scene)[0])[0], triangle - (0.1, 0.1, 0), atol=1e-7)
    (note,) = scene.notes
    assert "recentred: the file's point (500000.1, 5400000.1, 120) is now at (0, 0, 0)" in note
    assert load(write(f"a.{kind}", written(kind, triangle + 10, [(0, 1, 2)]))).notes == []


def test_a_wide_survey_of_small_triangles_is_recentred(write):
    triangle = np.array([(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0)])
    points = np.vstack([triangle, triangle + np.array([9000, 0, 0])]) + SURVEY
    (mesh,) = all_of(load(write("a.obj", written("obj", points, [(0, 1, 2), (3, 4, 5)]))))
    assert_allclose(corners(mesh) - corners(mesh)[:, :1], [triangle] * 2, atol=1e-3)


@pytest.mark.parametrize("own_camera", [False, True])
def test_gltf_nodes_at_survey_coordinates_are_recentred(file, loaded, own_camera):
    nodes = [file.shape(node={"scale": [0.7] * 3}), *([file.front_camera()] if own_camera else [])]
    top = file.add("nodes", children=nodes)
    expected = gx.render(loaded(), size=(32, 32))
    file["nodes"][top]["translation"] = SURVEY.tolist()
    scene = loaded()
    assert "(500000, 5400000, 120) is now at" in scene.notes[0]
    assert share_differing(gx.render(scene, size=(32, 32)), expected) == 0


def painted(write, defined, used=None, encoding="utf-8", colors=("1 0 0", "0 0 1")):
    library = "".join(f"newmtl {n}\nKd {c}\n" for n, c in zip(defined, colors, strict=True))
    write("a.mtl", library.encode(encoding))
    faces = "".join(f"usemtl {name}\nf 1 2 3\n" for name in used or defined)
    scene = load(write("a.obj", f"mtllib a.mtl # ours\n{POINTS}{faces}".encode(encoding)))
    return [(m.material.name, m.material.color.hex) for m in all_of(scene)], scene.notes


@pytest.mark.parametrize(
    "names",
    [("Material #1", "Material #2"), ("#ff0000", "#0000ff"), ("a", "a # 2"), ("Tür", "Tör")],
)
def test_materials_with_like_names_stay_apart(write, names):
    assert painted(write, names) == ([(names[0], "#ff0000"), (names[1], "#0000ff")], [])


def test_a_comment_may_follow_a_name(write):
    found = painted(write, ["red # paint", "blue"], ["red # the door", "blue #glass"])
    assert found == ([("red", "#ff0000"), ("blue", "#0000ff")], [])
    _, notes = painted(write, ["Material #1", "b"], ["Material #2"])
    assert notes == ["No library defines the materials Material #2."]


def test_names_that_are_not_utf8_stay_apart_and_are_named(write):
    found, (note,) = painted(write, ["Tür", "Tör"], encoding="latin-1")
    assert found == [(r"T\xfcr", "#ff0000"), (r"T\xf6r", "#0000ff")]
    assert note.startswith(r"The material name 'T\xfcr' is not UTF-8")
    write("Tür.png", encoded([[RED]]))
    write("a.mtl", "newmtl a\nmap_Kd Tür.png".encode("latin-1"))
    (note,) = load(write("a.obj", f"mtllib a.mtl\nusemtl a\n{OBJ}")).notes
    assert r"cannot read 'T\xfcr.png'" in note and "the name is not UTF-8" in note


@pytest.mark.parametrize("color", ["0,8 0,1 0,1", "spectral a.rfl", "1 0", "nan 0 0"])
def test_a_colour_that_cannot_be_read_is_named(write, color):
    found, (note,) = painted(write, "ab", colors=("1 0 0 # red", color))
    assert found == [("a", "#ff0000"), ("b", "#cccccc")]
    assert note.startswith(f"a.mtl: line 4, 'Kd {color}' is left out") and "decimal points" in note


def test_a_texture_may_have_a_hash_in_its_name(write):
    write("Map #1.png", encoded([[RED]]))
    write("a.mtl", "newmtl a\nmap_Kd Map #1.png # diffuse")
    scene = load(write("a.obj", f"mtllib a.mtl\nusemtl a\n{POINTS}{UVS}f 1/1 2/2 3/3"))
    assert (tuple(all_of(scene)[0].material.map.texture.data[0, 0]), scene.notes) == (RED, [])


@pytest.mark.parametrize(
    ("names", "kind", "white"),
    [
        ("diffuse_red diffuse_green diffuse_blue", "uchar", 255),
        ("r g b", "float", 1),
        ("Red Green Blue", "ushort", 65535),
    ],
)
def test_ply_colours_by_their_other_names(write, names, kind, white):
    properties = "".join(f"property {kind} {name}\n" for name in names.split())
    rows = [(*point, white, 0, white * 188 / 255) for point in SQUARE]
    scene = load(write("a.ply", ply(PAIR, None, rows, properties)))
    assert_allclose(all_of(scene)[0].geometry.colors.data, [(1, 0, 0.503)] * 4, atol=1e-3)
    assert scene.notes == []


@pytest.mark.parametrize("order", [None, "<", ">"])
def test_ply_faces_of_mixed_sizes_keep_their_colours(write, order):
    faces = [(3, 0, 1, 2, 255, 0, 0), (4, 0, 1, 2, 3, 0, 0, 255)]
    data = ply(faces, None, face_properties=COLORS)
    if order:
        data = ply([], order, face_properties=COLORS).replace(b"face 0", b"face 2")
        data += b"".join(struct.pack(f"{order}B{face[0]}i3B", *face) for face in faces)
    (mesh,) = all_of(load(write("a.ply", data)))
    assert_allclose(corners(mesh, "colors")[:, 0], [(1, 0, 0), (0, 0, 1), (0, 0, 1)], atol=1e-6)


def test_each_ply_face_gets_its_own_texture_and_uvs(write):
    write("0.png", encoded([[RED]]))
    write("1 b.png", encoded([[BLUE]]))
    faces = [(*PAIR[0], 6, 0, 0, 1, 0, 1, 1, 0), (*PAIR[1], 6, 1, 1, 0, 0, 0, 1, 1)]
    more = "property list uchar float texcoord\nproperty int texnumber\n"
    more += "comment TextureFile 0.png\ncomment TextureFile 1 b.png\n"
    meshes = all_of(load(write("a.ply", ply(faces, face_properties=more))))
    assert [tuple(mesh.material.map.texture.data[0, 0]) for mesh in meshes] == [RED, BLUE]
    assert corners(meshes[1], "texcoords").tolist() == [[[1, 0], [0, 1], [0, 0]]]


def test_obj_corners_that_lack_what_others_have(write):
    points = POINTS.replace("v -1 -1 0", "v -1 -1 0 1 0 0")
    (mesh,) = all_of(load(write("a.obj", f"{points}vn 1 0 0\nf 1//1 2//1 3//1\nf 1 3 4")))
    assert corners(mesh, "normals").tolist() == [[[1, 0, 0]] * 3, [[0, 0, 1]] * 3]
    assert_allclose(corners(mesh, "colors")[0, :2], [(1, 0, 0), (0.604,) * 3], atol=1e-3)


@pytest.mark.parametrize(
    ("first", "second", "joined"), [("1", "1", True), ("1", "2", False), ("1", "off", False)]
)
def test_a_smoothing_group_shares_normals_across_its_edges(write, first, second, joined):
    roof = f"v 0 1 0\nv 0 1 1\nv 1 0 0\nv -1 0 0\ns {first}\nf 1 2 3\ns {second}\nf 2 1 4\n"
    scene = load(write("a.obj", roof))
    right, left = np.array([(1, 1, 0), (-1, 1, 0)]) / np.sqrt(2)
    expected = [[*[(0, 1, 0) if joined else side] * 2, side] for side in (right, left)]
    assert_allclose(corners(all_of(scene)[0], "normals"), expected, atol=1e-6)
    assert scene.notes == []


def with_alpha(alpha):
    rows = [(*point, 9, 9, 9, alpha) for point in SQUARE]
    return ply(PAIR, None, rows, COLORS + "property uchar alpha\n")


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.obj", OBJ + "v1 2 3\n", "not OBJ are left out. The first is line 7, 'v1 2 3'"),
        ("a.obj", OBJ + "v nan 0 0\nf 1 2 5", "NaN are left out"),
        ("a.stl", BINARY_STL[:80] + b"\1" + BINARY_STL[81:], "counts 1 triangles in its header"),
        ("a.stl", BINARY_STL[:-2] + b"\x1f\x80", "colours of an STL file"),
        ("a.ply", ply(PAIR).replace(b"face 2", b"face 1"), "more numbers than its header"),
        ("a.ply", ply(PAIR, "<").replace(b"face 2", b"face 1"), "more numbers than its header"),
        ("a.ply", ply([*PAIR, (2, 0, 1)]), "fewer than three corners"),
        ("a.ply", with_alpha(100), "alpha"),
        ("a.ply", with_alpha(255).replace(b" red", b" ambient_red"), "'ambient_red' is left out"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_is_left_out_is_noted(write, name, content, note):
    scene = load(write(name, content))
    assert all_of(scene) and len(scene.notes) == 1 and note in scene.notes[0]


@pytest.mark.parametrize(
    ("kind", "options"),
    [("obj", {}), ("stl", {}), ("stl_ascii", {}), ("ply", {}), ("ply", {"encoding": "ascii"})],
)
def test_what_trimesh_writes_is_read_back(write, kind, options):
    ball = trimesh.creation.icosphere(2)
    ball.visual.vertex_colors = 255 * (ball.vertices > 0).astype(np.uint8)
    if "stl" not in kind:
        options = options | {"include_normals" if kind == "obj" else "vertex_normal": True}
    scene = load(write(f"a.{kind[:3]}", ball.export(file_type=kind, **options)))
    (mesh,) = all_of(scene)
    assert_allclose(corners(mesh), ball.triangles, atol=1e-6)
    assert scene.notes == []
    if "stl" not in kind:
        assert_allclose(corners(mesh, "normals"), ball.vertex_normals[ball.faces], atol=1e-6)
        assert_allclose(corners(mesh, "colors"), ball.triangles > 0, atol=1e-6)
