"""OBJ, STL and PLY."""

import struct
from contextlib import suppress

import numpy as np
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.writer import (
    BLUE,
    CLEAR,
    GREEN,
    QUARTERS,
    RED,
    SQUARE,
    WHITE,
    all_of,
    corners,
    encoded,
    load,
    middle,
)

POINTS = "".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE)
UVS = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
OBJ = POINTS + "f 1 2 3\nf 1 3 4\n"
TEXTURED = f"mtllib a.mtl\n{POINTS}{UVS}usemtl tiles\nf 1/1 2/2 3/3 4/4\n"
TRIANGLES = np.array(SQUARE, "<f4")[[[0, 1, 2], [0, 2, 3]]]
FACETS = [
    "facet normal 0 0 1\nouter loop\n" + "".join(f"vertex {x} {y} {z}\n" for x, y, z in each)
    for each in TRIANGLES
]
ASCII_STL = "solid a\n" + "".join(f"{each}endloop\nendfacet\n" for each in FACETS) + "endsolid a\n"
BINARY_STL = b"solid, as SolidWorks has it".ljust(80) + struct.pack("<I", 2)
BINARY_STL += b"".join(bytes(12) + each.tobytes() + bytes(2) for each in TRIANGLES)


def ply(faces, order=None, vertices=SQUARE, properties="", face_properties=""):
    """ASCII, or binary in the byte `order`."""
    form = {None: "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = (
        f"ply\nformat {form} 1.0\nelement vertex {len(vertices)}\n"
        f"property float x\nproperty float y\nproperty float z\n{properties}"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\n"
        f"{face_properties}end_header\n"
    ).encode()
    if order is None:
        return header + "".join(" ".join(map(str, r)) + "\n" for r in [*vertices, *faces]).encode()
    rows = [struct.pack(f"{order}B{face[0]}i", *face) for face in faces]
    return header + np.array(vertices, f"{order}f4").tobytes() + b"".join(rows)


PAIR = [(3, 0, 1, 2), (3, 0, 2, 3)]
COLORS = "property uchar red\nproperty uchar green\nproperty uchar blue\n"
SQUARES = {
    "plain.obj": OBJ,
    "old mac.stl": ASCII_STL.replace("\n", "\r"),
    "keywords in its name.stl": ASCII_STL.replace("solid a", "solid vertex normal solid 2"),
    "latin-1.stl": ASCII_STL.replace("solid a", "solid Tür").encode("latin-1"),
    "old mac.ply": ply(PAIR).replace(b"\n", b"\r"),
    "blank lines.ply": ply(PAIR).replace(b"\n", b"\n\n"),
    "comments.ply": ply(PAIR, "<").replace(b"\n", b"\ncomment T\xfcr element end_header\n", 1),
    "old blender.ply": ply(PAIR).replace(b"1.0\n", b"1.0\nCreated by Blender3D 247, from: a\n", 1),
    "free text.ply": ply(PAIR, "<").replace(b"element face", b"Made in 2008\nelement face"),
    "QUAD.OBJ": POINTS + "f 1 2 3 4",
    "windows.obj": "\ufeff" + OBJ.replace("\n", "\r\n"),
    "mac.obj": OBJ.replace("\n", "\r"),
    "spaced.obj": OBJ.replace(" ", " \t ").replace("\n", " # f 1 1 1\n\n  "),
    "latin.obj": b"o W\xfcrfel\n" + OBJ.encode(),
    "continued.obj": POINTS + "f 1 2\\\n3 4\n",
    "keywords in names.obj": "o mtllib usemtl x\n" + OBJ,
    "relative.obj": "".join(
        "".join(f"v {x} {y} {z}\n" for x, y, z in each) + "f -3 -2 -1\n" for each in TRIANGLES
    ),
    "mixed corners.obj": f"{POINTS}vt 0\nvn 0 0 1\nf 1/1 2/1 3/1\nf 1//1 3//1 4//1\n",
    "ascii.stl": ASCII_STL,
    "shouting.STL": ASCII_STL.upper().replace("\n", "\r\n"),
    "binary.stl": BINARY_STL,
    "newline.stl": BINARY_STL + b"\n",
    "padded.stl": BINARY_STL + bytes(328),
    "newline.ply": ply(PAIR, "<") + b"\r\n",
    "faces first.obj": "f 1 2 3 4\n" + POINTS,
    "indices of nothing.obj": POINTS + "f 1/1/1 2/2/2 3/3/3 4/4/4\n",
    "ascii.ply": ply(PAIR),
    "windows.ply": ply(PAIR).replace(b"\n", b"\r\n"),
    "quad.ply": ply([(4, 0, 1, 2, 3)], "<"),
    "big.ply": ply(PAIR, ">"),
}


@pytest.mark.parametrize("name", SQUARES)
def test_every_spelling_of_a_square(write, name):
    scene = load(write(name, SQUARES[name]))
    (mesh,) = all_of(scene)
    assert np.array_equal(corners(mesh), TRIANGLES)
    assert scene.notes == []


@pytest.mark.parametrize("name", ["plain.obj", "binary.stl", "big.ply"])
def test_a_bare_mesh_is_framed_and_lit(write, name):
    image = gx.render(load(write(name, SQUARES[name])), size=(32, 32))
    assert 100 < image[16, 16, 0] < 255


@pytest.mark.parametrize(
    ("library", "reference", "image"),
    [
        ("a.mtl", "my tiles.png", "my tiles.png"),
        ("a.mtl", r"Maps\Tiles.PNG", "maps/tiles.png"),
        ("a.mtl", r"C:\Users\me\tiles.png", "tiles.png"),
        ("a.mtl", "-s 1 1 1 tiles.png", "tiles.png"),
        ("looks/a.mtl", "tiles.png", "looks/tiles.png"),
    ],
)
def test_an_obj_texture_is_found_and_upright(write, library, reference, image):
    write(library, f"newmtl tiles\n\tmap_Kd {reference}\nnewmtl unused\nmap_Kd gone.png")
    write(image, encoded(QUARTERS))
    (mesh,) = all_of(load(write("a.obj", TEXTURED.replace("a.mtl", library) + "f 1 2 3\n")))
    assert np.array_equal(mesh.material.map.texture.data, QUARTERS)
    assert corners(mesh, "texcoords")[0].tolist() == [[0, 1], [1, 1], [1, 0]]


def test_materials_from_several_libraries(write):
    write("my a.mtl", "newmtl red paint\nKa 0 1 0\nKd 1 0 0\nNs 90\nTr 1")
    write("b.mtl", "newmtl glass\nKd 0 0 1\nd 0.25\nnewmtl mist\nKe 0 1 0\nTr 0.25")
    faces = "".join(f"usemtl {name}\nf 1 2 3\n" for name in ("red paint", "glass", "mist", "lost"))
    scene = load(write("a.obj", f"mtllib my a.mtl b.mtl\n{POINTS}{faces}"))
    made = {mesh.material.name: mesh.material for mesh in all_of(scene)}
    paint, glass, mist = made["red paint"], made["glass"], made["mist"]
    assert (paint.color.hex, paint.shininess, paint.alpha_mode) == ("#ff0000", 90, "solid")
    assert (glass.color.hex, glass.opacity, glass.alpha_mode) == ("#0000ff", 0.25, "blend")
    assert (mist.emissive.hex, mist.opacity) == ("#00ff00", 0.75)
    assert scene.notes == ["No library defines the materials lost."]


def test_a_missing_library_is_a_note(write):
    lines, library = load(write("a.obj", TEXTURED + "l 1 2\n")).notes
    assert lines.startswith("Lines") and "'a.mtl'" in library


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.png", "no such file"),
        ("https://maps.invalid/a", "only local"),
        ("text.png", "cannot read the image"),
        ("cut.png", "cut off"),
    ],
)
def test_a_texture_that_cannot_be_read_is_named_and_the_others_are_kept(write, name, cause):
    write("good.png", encoded(QUARTERS))
    write("text.png", "Not found")
    write("cut.png", encoded(np.random.default_rng(0).integers(256, size=(16, 16, 4)))[:200])
    write("a.mtl", f"newmtl tiles\nmap_Kd good.png\nnewmtl b\nKd 0 1 0\nmap_Kd {name}")
    scene = load(write("a.obj", TEXTURED + "usemtl b\nf 1 2 3\n"))
    tiles, plain = (mesh.material for mesh in all_of(scene))
    assert np.array_equal(tiles.map.texture.data, QUARTERS)
    assert (plain.map, plain.color.hex) == (None, "#00ff00")
    (note,) = scene.notes
    assert name in note and cause in note


BLACK, DARK = (0, 0, 0, 255), "Kd 0 0 0\nKs 0 0 0\n"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Ke 1 0 0", [[RED, RED], [RED, RED]]),
        ("Ke 17 0 0", [[RED, RED], [RED, RED]]),
        ("Ke 0 0 0\nmap_Ke tiles.png", QUARTERS),
        ("Ke 1 0 0\nmap_Ke tiles.png", [[RED, BLACK], [BLACK, RED]]),
        ("Ke 1 1 1\nmap_Ke gone.png", [[BLACK, BLACK], [BLACK, BLACK]]),
        ("map_Ke -o 0.5 0 0 tiles.png", [[GREEN, RED], [WHITE, BLUE]]),
        ("map_Ke -s 0.4 0.4 1 -o 0.05 0.55 tiles.png", [[RED, RED], [RED, RED]]),
        ("map_Ke -clamp on -o 1 tiles.png", [[GREEN, GREEN], [WHITE, WHITE]]),
        ("Ke 1 0 0\nmap_d mask.png", [[RED, CLEAR], [CLEAR, RED]]),
        ("Ke 1 0 0\nmap_Kd black.png\nmap_d mask.png", [[RED, CLEAR], [CLEAR, RED]]),
        ("Ke 1 0 0\nmap_Kd holed.png\nmap_d holed.png", [[CLEAR, RED], [RED, RED]]),
    ],
)
def test_what_an_mtl_material_looks_like(write, lines, expected):
    images = {"tiles": QUARTERS, "mask": [[255, 0], [0, 255]], "black": [[BLACK]]}
    for name, pixels in (images | {"holed": [[CLEAR, BLACK], [BLACK, BLACK]]}).items():
        write(f"{name}.png", encoded(np.repeat(pixels, 8, 0).repeat(8, 1)))
    write("a.mtl", f"newmtl tiles\n{DARK}{lines}")
    scene = load(write("a.obj", TEXTURED))
    scene.camera = gfx.OrthographicCamera(4, 4, depth_range=(-5, 5))
    scene.update()
    assert middle(scene) == expected
    assert len(scene.notes) == ("gone" in lines)


def test_colours_stay_with_their_vertices_and_become_linear(write):
    colors = [(255, 0, 0), (0, 188, 0), (0, 0, 255), (255, 255, 255)]
    rows = [
        (*point, *color, -i, 0) for i, (point, color) in enumerate(zip(SQUARE, colors, strict=True))
    ]
    in_ply = ply(PAIR, None, rows, COLORS + "property float s\nproperty float t\n")
    in_obj = "".join("v {} {} {} {} {} {}\n".format(*r[:3], *np.divide(r[3:6], 255)) for r in rows)
    for path in write("a.ply", in_ply), write("a.obj", in_obj + "f 1 2 3 4"):
        (mesh,) = all_of(load(path))
        assert_allclose(corners(mesh, "colors")[0], np.diag([1, 0.503, 1]), atol=1e-3)


def test_ply_face_colours(write):
    faces = [(*PAIR[0], 255, 0, 0), (*PAIR[1], 0, 0, 255)]
    (mesh,) = all_of(load(write("a.ply", ply(faces, face_properties=COLORS))))
    assert_allclose(corners(mesh, "colors"), [[(1, 0, 0)] * 3, [(0, 0, 1)] * 3], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", "", "no geometry"),
        ("a.obj", OBJ.encode("utf-16"), "Save it as UTF-8"),
        ("a.obj", "v 0,5 1 0\n", "line 1, 'v 0,5 1 0': expected numbers with decimal points"),
        ("a.obj", POINTS + "v 1 1", "line 5.*cut off"),
        ("a.obj", POINTS + "f 1 2", "line 5.*cut off"),
        ("a.obj", POINTS + "f 1 2 5", "index 5 is out of range"),
        ("a.obj", POINTS + "f 0 1 2", "index 0 is out of range"),
        ("a.obj", POINTS + UVS + "f 1/1 2/2 3/9", "index 9 is out of range"),
        ("a.stl", BINARY_STL[:-9], "cut off"),
        ("a.stl", ASCII_STL[:-30], "cut off"),
        ("a.ply", ply(PAIR, "<")[:-2], "cut off"),
        ("a.ply", ply(PAIR)[:-8], "cut off"),
        ("a.ply", ply([(3, 0, 1, 4)]), "out of range"),
        ("a.ply", ply(PAIR).replace(b"\n1 1 0", b"\n1,0 1 0"), "line 12, '1,0 1 0'"),
        ("a.ply", ply(PAIR).replace(b"3 0 2 3", b"3 0 2"), "line 15, '3 0 2': too few numbers"),
        ("a.ply", ply([PAIR[0], (4, 0, 1, 2, 3)], "<")[:-1], "1 of 2 rows of 'face'"),
        ("a.ply", ply(PAIR, "<").replace(b"vertex 4", b"vertex " + b"9" * 20), "cut off"),
        (
            "a.stl",
            ASCII_STL.replace("1.0", "1,0"),
            "line 4, 'vertex -1,0 -1,0 0.0'.*decimal points",
        ),
        ("a.stl", ASCII_STL.encode("utf-16"), "Save it as UTF-8"),
        ("a.stl", BINARY_STL[:80] + bytes(4) + BINARY_STL[84:], "counts 0 triangles"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_faults_are_named(write, name, content, cause):
    with pytest.raises(gx.Error, match=f"{name}: .*{cause}"):
        load(write(name, content))


@pytest.mark.parametrize("name", ["mixed corners.obj", "ascii.stl", "ascii.ply", "big.ply"])
def test_corrupt_bytes_load_or_raise_our_error(write, name):
    rng, whole, loads = np.random.default_rng(0), write(name, SQUARES[name]).read_bytes(), 0
    for _ in range(50):
        data = bytearray(whole)
        data[rng.integers(len(data))] = rng.choice(list(b"\0\n -9e/\xff"))
        with suppress(gx.Error):
            loads += isinstance(load(write(name, bytes(data))), gx.Scene)
    assert 0 < loads < 50


def test_solids_of_one_name_are_all_kept(write):
    solids = "".join(f"solid a\n{each}endloop\nendfacet\nendsolid a\n" for each in FACETS)
    assert len(all_of(load(write("a.stl", solids)))) == 2


def test_a_damaged_ply_header_is_named_by_its_line(write):
    with pytest.raises(gx.Error, match="line 3 of its header is damaged: 'element vertex four'"):
        load(write("a.ply", ply(PAIR).replace(b"vertex 4", b"vertex four")))
    with pytest.raises(gx.Error, match="line 7 of its header is damaged: 'elemnt face 2'"):
        load(write("a.ply", ply(PAIR).replace(b"element face", b"elemnt face")))
    with pytest.raises(gx.Error, match="line 7 of its header is damaged: 'xxx face 2'"):
        load(
            write(
                "a.ply",
                ply(PAIR)
                .replace(b"element face", b"xxx face")
                .replace(b"property list", b"comment"),
            )
        )
