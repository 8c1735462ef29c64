"""Materials and textures, on the objects and in the picture."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests.io.writer import (
    BLUE,
    CLEAR,
    GREEN,
    QUARTERS,
    RED,
    SQUARE_UV,
    WHITE,
    all_of,
    encoded,
    load,
    middle,
)

FACING = [(0, 0, 1)] * 4
NO_SPECULAR = {"KHR_materials_specular": {"specularFactor": 0}}


@pytest.fixture
def seen(file, loaded):
    def see(material, **attributes):
        file.shape(material=material, **{"TEXCOORD_0": SQUARE_UV, "NORMAL": FACING} | attributes)
        file.front_camera()
        return middle(loaded())

    return see


def srgb(linear):
    return 255 * (1.055 * np.power(linear, 1 / 2.4) - 0.055)


@pytest.mark.parametrize("material", [{}, {"material": 0}])
def test_the_default_is_a_rough_white_opaque_metal(file, loaded, material):
    file.add("materials")
    file.shape(**material)
    material = all_of(loaded())[0].material
    assert (material.metalness, material.roughness, material.side) == (1, 1, "front")
    assert (material.color.hex, material.emissive.hex) == ("#ffffff", "#000000")
    assert material.alpha_mode == "solid"


def test_every_factor_and_map_is_kept(file, loaded):
    slots = [{"index": file.texture([[(index, 0, 0, 255)]])} for index in range(5)]
    pbr = {"baseColorTexture": slots[0], "metallicRoughnessTexture": slots[1]}
    file.add(
        "materials",
        name="brass",
        pbrMetallicRoughness=pbr | {"metallicFactor": 0.25, "roughnessFactor": 0.5},
        normalTexture=slots[2] | {"scale": 2},
        occlusionTexture=slots[3] | {"strength": 0.75},
        emissiveTexture=slots[4],
        extensions={
            "KHR_materials_emissive_strength": {"emissiveStrength": 8},
            "KHR_materials_ior": {"ior": 2},
        },
    )
    file.shape(material=0, TEXCOORD_0=SQUARE_UV)
    made = all_of(loaded())[0].material
    assert (made.name, made.metalness, made.roughness, made.ior) == ("brass", 0.25, 0.5, 2)
    assert (made.normal_scale[0], made.ao_map_intensity, made.emissive_intensity) == (2, 0.75, 8)
    maps = ["map", "metalness_map", "roughness_map", "normal_map", "ao_map", "emissive_map"]
    assert [getattr(made, name).texture.data[0, 0, 0] for name in maps] == [0, 1, 1, 2, 3, 4]


def test_factors_and_vertex_colours_are_linear_and_textures_srgb(file, seen):
    texture = {"index": file.texture([[(255, 255, 128, 255)]])}
    colors = file.accessor([(255, 51, 255, 255)] * 4, "uint8", normalized=True)
    pixel = seen(file.unlit((0.5, 0.5, 1, 1), texture), COLOR_0=colors)[0][0]
    assert_allclose(pixel, (srgb(0.5), srgb(0.1), 128, 255), atol=1)


def test_emission_is_linear_and_scaled(file, seen):
    file.light(type="directional", intensity=0)
    strength = {"KHR_materials_emissive_strength": {"emissiveStrength": 4}}
    pixel = seen(file.add("materials", emissiveFactor=[0.1, 0.05, 1], extensions=strength))[0][0]
    assert_allclose(pixel, (srgb(0.4), srgb(0.2), 255, 255), atol=1)


@pytest.mark.parametrize(
    ("alpha", "red"),
    [
        ({}, 255),
        ({"alphaCutoff": 0.9}, 255),
        ({"alphaMode": "BLEND"}, srgb(0.25)),
        ({"alphaMode": "MASK"}, 0),
        ({"alphaMode": "MASK", "alphaCutoff": 0.25}, 255),
        ({"alphaMode": "MASK", "alphaCutoff": 0}, 255),
    ],
)
def test_alpha_modes(file, seen, alpha, red):
    file.shape(material=file.unlit((0, 0, 0, 1)), node={"translation": [0, 0, -1]})
    assert_allclose(seen(file.unlit((1, 0, 0, 0.25), **alpha))[0][0], (red, 0, 0, 255), atol=1)


def test_a_cutoff_above_one_hides_everything(file, seen):
    assert seen(file.unlit(alphaMode="MASK", alphaCutoff=1.1)) == [[CLEAR] * 2] * 2


@pytest.mark.parametrize(
    ("transform", "wrap", "expected"),
    [
        ({}, 10497, QUARTERS),
        ({"offset": [0.5, 0]}, 10497, [[GREEN, RED], [WHITE, BLUE]]),
        ({"offset": [1, 0]}, 33071, [[GREEN, GREEN], [WHITE, WHITE]]),
        ({"offset": [1, 0]}, 33648, [[GREEN, RED], [WHITE, BLUE]]),
        ({"scale": [1, 0.5]}, 10497, [[RED, GREEN], [RED, GREEN]]),
        ({"rotation": np.pi / 2}, 10497, [[BLUE, RED], [WHITE, GREEN]]),
        ({"rotation": np.pi / 2, "scale": [1, 0.5]}, 10497, [[BLUE, RED], [BLUE, RED]]),
    ],
)
def test_texture_orientation_transform_and_wrapping(file, seen, transform, wrap, expected):
    slot = {"index": file.texture(wrapS=wrap), "extensions": {"KHR_texture_transform": transform}}
    assert seen(file.unlit(texture=slot)) == expected


@pytest.mark.parametrize(
    "choice", [{"texCoord": 2}, {"extensions": {"KHR_texture_transform": {"texCoord": 2}}}]
)
def test_a_map_follows_its_own_uv_set(file, seen, choice):
    material, none = file.unlit(texture={"index": file.texture()} | choice), [(0, 0)] * 4
    assert seen(material, TEXCOORD_0=none, TEXCOORD_1=none, TEXCOORD_2=SQUARE_UV) == QUARTERS


@pytest.mark.parametrize(
    ("code", "within", "between"),
    [(9729, "linear", None), (9985, "linear", "nearest"), (9986, "nearest", "linear")],
)
def test_minification_filters(file, loaded, code, within, between):
    file.shape(material=file.unlit(texture={"index": file.texture(minFilter=code)}))
    made = all_of(loaded())[0].material.map
    assert made.min_filter == within
    assert (made.mipmap_filter if made.texture.generate_mipmaps else None) == between


@pytest.mark.parametrize("tangents", [{}, {"TANGENT": [(1, 0, 0, 1)] * 4}])
@pytest.mark.parametrize(
    ("texel", "turn"), [((218, 128, 218), (0, 1, 0)), ((128, 218, 218), (-1, 0, 0))]
)
def test_a_normal_map_has_x_to_the_right_and_y_up(file, seen, tangents, texel, turn):
    rotation = [*np.multiply(turn, np.sin(np.pi / 8)).tolist(), np.cos(np.pi / 8)]
    file.light(type="directional", intensity=np.pi / 2, node={"rotation": rotation})
    material = file.add(
        "materials",
        pbrMetallicRoughness={"metallicFactor": 0},
        normalTexture={"index": file.texture([[(*texel, 255)]])},
        extensions=NO_SPECULAR,
    )
    assert_allclose(seen(material, **tangents)[0][0][:3], srgb(0.5), atol=2)


def test_specular_glossiness_is_approximated_and_says_so(file, loaded):
    legacy = {"diffuseFactor": [1, 0, 0, 1], "glossinessFactor": 0.75}
    file.shape(
        material=file.add("materials", extensions={"KHR_materials_pbrSpecularGlossiness": legacy})
    )
    scene = loaded()
    material = all_of(scene)[0].material
    assert (material.color.hex, material.roughness, material.metalness) == ("#ff0000", 0.25, 0)
    assert "approximated" in scene.notes[0]


CHECKER = np.array([[(0, 0, 0, 255), WHITE], [WHITE, (0, 0, 0, 255)]])


@pytest.mark.parametrize("minify", [9987, 9729], ids=["mipmaps", "none"])
@pytest.mark.parametrize("slot", ["base", "emissive"])
def test_colours_are_decoded_and_then_filtered(file, seen, slot, minify):
    """Each pixel covers 4 x 4 texels. Half of the light is 188, and half of the bytes 128."""
    texture = {"index": file.texture(np.tile(CHECKER, (32, 32, 1)), minFilter=minify)}
    file.light(type="directional", intensity=0)
    glowing = file.add("materials", emissiveFactor=[1, 1, 1], emissiveTexture=texture)
    pixel = seen(file.unlit(texture=texture) if slot == "base" else glowing)[0][0]
    assert_allclose(pixel, (188, 188, 188, 255), atol=1)


def test_an_obj_texture_is_decoded_and_then_filtered(write):
    write("checker.png", encoded(np.tile(CHECKER, (256, 256, 1))))
    write("grey.png", encoded([[188]]))
    square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    path, pixels = write("a.obj", f"mtllib a.mtl\n{square}usemtl a\nf 1/1 2/2 3/3 4/4"), []
    for name in "checker.png", "grey.png":
        write("a.mtl", f"newmtl a\nmap_Kd {name}")
        pixels.append(gx.render(load(path), size=(32, 32))[16, 16])
    assert_allclose(*pixels, atol=1)


def test_an_image_that_serves_as_colour_and_as_data_is_decoded_only_as_colour(file, loaded):
    slot = {"index": file.texture()}
    pbr = {"baseColorTexture": slot}
    file.shape(material=file.add("materials", pbrMetallicRoughness=pbr, occlusionTexture=slot))
    made = all_of(loaded())[0].material
    assert made.map.texture.colorspace == "tex-srgb" != made.ao_map.texture.colorspace


def test_a_specular_colour_above_one_multiplies_the_reflectance(file, loaded):
    """Light and view are head-on, so a rough black surface shows a quarter of F0."""
    pbr = {"metallicFactor": 0, "baseColorFactor": [0, 0, 0, 1]}
    specular = {"KHR_materials_specular": {"specularColorFactor": [1, 5, 100]}}
    material = file.add("materials", pbrMetallicRoughness=pbr, extensions=specular)
    file.shape(material=material, NORMAL=FACING)
    file.light(type="directional", intensity=np.pi)
    file.front_camera()
    scene = loaded()
    assert_allclose(middle(scene)[0][0][:3], srgb(np.array([0.04, 0.2, 1]) / 4), atol=1.5)
    assert scene.notes == []


def test_every_factor_and_map_of_the_physical_extensions_is_kept(file, loaded):
    textures = {
        "specular": {"specular": "specular_intensity", "specularColor": "specular"},
        "clearcoat": {
            "clearcoat": "clearcoat",
            "clearcoatRoughness": "clearcoat_roughness",
            "clearcoatNormal": "clearcoat_normal",
        },
        "sheen": {"sheenColor": "sheen_color", "sheenRoughness": "sheen_roughness"},
        "transmission": {"transmission": "transmission"},
        "volume": {"thickness": "thickness"},
    }
    given = {
        "specular": {},
        "clearcoat": {"clearcoatFactor": 0.5, "clearcoatRoughnessFactor": 0.25},
        "sheen": {"sheenColorFactor": [0.2, 0.4, 0.6], "sheenRoughnessFactor": 0.75},
        "transmission": {"transmissionFactor": 0.125},
        "volume": {"thicknessFactor": 3, "attenuationDistance": 4, "attenuationColor": [1, 0.5, 0]},
    }
    names = []
    for extension, keys in textures.items():
        for key, name in keys.items():
            index = file.texture([[(len(names), 0, 0, 255)]])
            given[extension][f"{key}Texture"] = {"index": index, "scale": 2}
            names.append(f"{name}_map")
    extensions = {f"KHR_materials_{name}": each for name, each in given.items()}
    file["extensionsUsed"] = file["extensionsRequired"] = list(extensions)
    file.shape(material=file.add("materials", extensions=extensions), TEXCOORD_0=SQUARE_UV)
    scene = loaded()
    made = all_of(scene)[0].material
    assert [getattr(made, name).texture.data[0, 0, 0] for name in names] == list(range(9))
    assert (made.clearcoat, made.clearcoat_roughness) == (0.5, 0.25)
    assert (made.clearcoat_normal_scale, made.sheen, made.sheen_roughness) == ((2, 2), 1, 0.75)
    assert (made.transmission, made.thickness, made.attenuation_distance) == (0.125, 3, 4)
    assert_allclose(made.sheen_color.to_physical()[:3], [0.2, 0.4, 0.6], atol=1e-5)
    assert_allclose(made.attenuation_color.to_physical()[:3], [1, 0.5, 0], atol=1e-5)
    assert scene.notes == []


def test_a_volume_outside_its_range_is_noted_or_refused(file, loaded):
    volume, transmission = {"attenuationDistance": 0}, {"transmissionFactor": 1.5}
    extensions = {"KHR_materials_volume": volume, "KHR_materials_transmission": transmission}
    file.shape(material=file.add("materials", extensions=extensions))
    assert loaded().notes == [
        "Values of transmissionFactor outside glTF's range, 0 to 1, are clamped.",
        "An attenuationDistance that is not above 0 is left out.",
    ]
    volume["thicknessFactor"] = -1
    with pytest.raises(gx.Error, match=r"KHR_materials_volume\.thicknessFactor must be at least 0"):
        loaded()


def test_a_factor_outside_its_range_is_clamped_and_says_so(file, loaded):
    file.shape(material=file.add("materials", emissiveFactor=[3, 0, 0]))
    assert loaded().notes == ["Values of emissiveFactor outside glTF's range, 0 to 1, are clamped."]
