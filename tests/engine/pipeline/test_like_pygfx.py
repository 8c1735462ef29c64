"""With no options, a scene looks as pygfx draws it."""

import itertools

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.reference import covered_flip, model_for_both, pygfx_image
from tests.stage import SIZE, ball, box, bumps, floor, noise, sheet, staged, sun
from tests.support import MODELS, model_files

Standard, Phong, Basic = gfx.MeshStandardMaterial, gfx.MeshPhongMaterial, gfx.MeshBasicMaterial
SKY = ("#f55", "#5ff", "#5f5", "#f5f", "#55f", "#ff5")


def having(material, **attributes):
    for name, value in attributes.items():
        setattr(material, name, value)
    return material


def pbr_maps():
    # On two balls: pygfx crashes Mesa 22's lavapipe with all six maps on one.
    first = Standard(map=noise(1), roughness_map=noise(2), metalness_map=noise(3), metalness=0.7)
    second = Standard(emissive="#420", emissive_map=noise(4), normal_map=bumps(5), ao_map=noise(6))
    return staged(ball(first, (-1.2, 0, 0), scale=1.2), ball(second, (1.2, 0, 0), scale=1.2))


def physical_maps():
    coat = {"clearcoat_map": noise(1), "clearcoat_normal_map": bumps(2), "clearcoat_roughness": 0.4}
    specular = {"specular_map": noise(3), "specular_intensity_map": noise(4, opaque=False)}
    first = gfx.MeshPhysicalMaterial(color="#200", clearcoat=1, **coat)
    second = gfx.MeshPhysicalMaterial(color="#111", roughness=0.6, ior=4, **specular)
    return staged(ball(first, (-1.2, 0, 0), scale=1.2), ball(second, (1.2, 0, 0), scale=1.2))


def texture_transform():
    moved = noise(1, wrap="mirror-repeat", filter="nearest")
    moved.scale, moved.offset, moved.rotation = (1.5, 0.5), (0.2, 0.1), 0.4
    moved.update_matrix()
    return staged(sheet(Standard(map=moved), scale=3))


def vertex_colors():
    made = ball(Phong(color_mode="vertex"), scale=1.5)
    colors = np.abs(made.geometry.normals.data)
    made.geometry.colors = gfx.Buffer(colors)
    return staged(made)


def shadowed(light):
    light.cast_shadow = True
    lights = [gfx.AmbientLight("#fff", 0.3), light]
    solid = box(Standard(color="#c84", roughness=0.7), turn=(0, 0.6, 0))
    return staged(solid, floor(), lights=lights, eye=(0, 4, 5), shadow_size=1024)


def placed(light, position=(1, 3, 1)):
    light.local.position = position
    return light


def blended():
    glass = [
        sheet(Phong(color=color, opacity=0.5, alpha_mode="blend"), (z / 2, 0, z), scale=2)
        for color, z in (("#f00", 1), ("#00f", -1), ("#0f0", 0))
    ]
    return staged(*glass, floor(), gfx.Background.from_color("#334"))


def environment():
    scene = staged(
        ball(Standard(metalness=1, roughness=0.1), (-1.1, 0, 0)),
        ball(Standard(color="#fff", roughness=0.9), (1.1, 0, 0)),
        lights=[],
    )
    scene.root.environment = gfx.TextureMap(stage.cube_map(SKY))
    return scene


def sides():
    return staged(
        *(
            box(Phong(side=side), (x, y, 0), scale=(flip, 1, 1), turn=(0.4, 0.5, 0))
            for x, side in ((-1.7, "front"), (0, "back"), (1.7, "both"))
            for y, flip in ((0.8, 1), (-0.8, -1))
        )
    )


def orthographic():
    scene = staged(ball(Standard(color="#4a8", roughness=0.3)), floor())
    scene.camera = gfx.OrthographicCamera(5, 5)
    scene.camera.local.position = 2, 3, 5
    scene.camera.look_at((0, 0, 0))
    return scene


SCENES = {
    "pbr factors": lambda: staged(
        ball(Standard(color="#c63", roughness=0.35), (-1.1, 0, 0)),
        ball(Standard(color="#db5", roughness=0.5, metalness=1), (1.1, 0, 0)),
    ),
    "pbr maps": pbr_maps,
    "physical": lambda: staged(ball(gfx.MeshPhysicalMaterial(color="#258", roughness=0.3, ior=2))),
    "clearcoat and specular maps": physical_maps,
    "emissive strength": lambda: staged(
        ball(Standard(color="#000", emissive="#135", emissive_intensity=6))
    ),
    "unlit": lambda: staged(ball(Basic(color="#8cf", map=noise(1)), scale=1.5)),
    "normal material": lambda: staged(ball(gfx.MeshNormalMaterial(), scale=1.5)),
    "flat": lambda: staged(ball(Phong(flat_shading=True), scale=1.5)),
    "phong reflection": lambda: staged(
        ball(Phong(env_map=stage.cube_map(SKY), reflectivity=0.7, emissive="#210"), scale=1.5)
    ),
    "texture transform": texture_transform,
    "vertex colors": vertex_colors,
    "cutout": lambda: staged(
        sheet(Standard(map=noise(1, 6, opaque=False), alpha_test=0.6, alpha_mode="solid"), scale=3)
    ),
    "blended": blended,
    "sides": sides,
    "instanced": lambda: staged(stage.instances(Phong(), [(-1, 0, 0), (0, 1, 0), (1, 0, 1)])),
    "skinned": lambda: staged(stage.bending_bar(Phong(color="#6a6"), (0.5, 0, 0))[0]),
    "morphed": lambda: staged(stage.morphing_ball(Phong(color="#a66"))),
    "directional shadow": lambda: shadowed(sun()),
    "point shadow": lambda: shadowed(placed(gfx.PointLight("#fed", 25, decay=2, distance=12))),
    "spot shadow": lambda: shadowed(placed(gfx.SpotLight("#def", 3, angle=0.7, penumbra=0.4))),
    "environment": environment,
    "gradient": lambda: staged(gfx.Background.from_color("#f00", "#0f0", "#00f", "#fff")),
    "picture behind": lambda: staged(
        gfx.Background(None, gfx.BackgroundImageMaterial(map=noise(1, 4).texture))
    ),
    "skybox": lambda: staged(
        gfx.Background(None, gfx.BackgroundSkyboxMaterial(map=stage.cube_map(SKY))), eye=(4, 3, 4)
    ),
    "orthographic": orthographic,
}


@pytest.mark.parametrize("name", SCENES)
def test_feature(name):
    scene = SCENES[name]()
    assert covered_flip(pygfx_image(scene, SIZE), gx.render(scene, size=SIZE)) <= 0.05


def test_blinn_phong_with_every_set_of_maps():
    maps = {"map": noise(1), "normal_map": bumps(2), "specular_map": noise(3)}
    sets = [names for count in range(4) for names in itertools.combinations(maps, count)]
    balls = [
        ball(
            having(Phong(specular="#fc8", shininess=8 + 9 * index), **{n: maps[n] for n in names}),
            (index % 4 * 1.3 - 2, index // 4 * 1.4 - 0.7, 0),
            scale=0.62,
        )
        for index, names in enumerate(sets)
    ]
    scene = staged(*balls)
    assert covered_flip(pygfx_image(scene, SIZE), gx.render(scene, size=SIZE)) <= 0.05


def test_half_clear_white_is_premultiplied_once():
    """pygfx gives (137, 137, 137, 64): it multiplies by alpha twice."""
    scene = staged(sheet(Basic(color="#fff", opacity=0.5, alpha_mode="blend"), scale=3))
    assert gx.render(scene, size=SIZE)[60, 80].tolist() == pytest.approx([128] * 4, abs=1)


def test_the_measure_sees_a_wrong_light():
    scene, brighter = SCENES["pbr factors"](), SCENES["pbr factors"]()
    brighter.root.add(sun(intensity=0.8))
    assert covered_flip(pygfx_image(scene, SIZE), gx.render(brighter, size=SIZE)) > 0.1


@pytest.mark.filterwarnings("ignore:.*scene.notes")
@pytest.mark.parametrize("path", model_files() or [None], ids=lambda p: p and p.parent.name)
def test_model(path):
    if path is None:
        pytest.skip(f"there are no models in ../shared/{MODELS.name}")
    scene, size = model_for_both(path), (320, 240)
    flip = covered_flip(pygfx_image(scene, size, 0.4), gx.render(scene, size=size, time=0.4))
    assert flip <= 0.04
