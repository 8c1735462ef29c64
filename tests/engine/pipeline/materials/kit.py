"""Physical materials, and glTF's formulas for them in NumPy."""

import numpy as np
import pygfx as gfx

from tests import stage
from tests.engine.pipeline.lighting.kit import unit

SIZE = (64, 48)


def physical(**attributes):
    """Transmission and volume are attributes that pygfx's constructor does not know."""
    material = gfx.MeshPhysicalMaterial()
    for name, value in attributes.items():
        setattr(material, name, value)
    return material


def glass(**attributes):
    return physical(**{"transmission": 1, "roughness": 0} | attributes)


def texel(*values):
    return stage.texture_map(np.uint8([[values]]))


def linear(*channels):
    return gfx.Color.from_physical(*channels)


def seen_head_on(*objects, lights=(), **options):
    """Ten pixels to a unit at `SIZE`, looking along -z."""
    scene = stage.staged(*objects, lights=lights, **options)
    scene.camera = gfx.OrthographicCamera(6.4, 4.8, depth_range=(0.1, 30))
    scene.camera.local.z = 10
    return scene


def every_map(seed, *names):
    return {
        name: stage.bumps(seed + at, 16) if "normal" in name else stage.noise(seed + at)
        for at, name in enumerate(names)
    }


BASE = "map", "normal_map", "ao_map", "roughness_map", "metalness_map", "emissive_map"
SPECULAR = "specular_map", "specular_intensity_map"
COAT = "clearcoat_map", "clearcoat_roughness_map", "clearcoat_normal_map"
SHEEN = "sheen_color_map", "sheen_roughness_map"
VOLUME = "transmission_map", "thickness_map"
LAYERED = {"clearcoat": 1, "clearcoat_roughness": 0.3, "sheen": 1, "sheen_color": "#8cf"}


def showroom(*more, **options):
    """Two of each kind that can share a draw, and blended meshes on both sides of the glass."""
    materials = [
        physical(color="#a22", **LAYERED, **every_map(1, "clearcoat_map", "sheen_color_map")),
        physical(color="#2a2", **LAYERED, **every_map(3, "clearcoat_normal_map")),
        physical(color="#222", roughness=0.5, ior=3, **every_map(4, *SPECULAR)),
        physical(color="#222", roughness=0.4, ior=2, **every_map(6, "specular_map")),
        glass(thickness=1, roughness=0.2, **every_map(7, "transmission_map")),
        glass(thickness=1, color="#fc8", **every_map(8, "thickness_map")),
    ]
    balls = [
        stage.ball(each, (at // 2 * 1.6 - 1.6, at % 2 * 1.4 - 0.5, 0), scale=0.65, name=f"{at}")
        for at, each in enumerate(materials)
    ]
    veil = gfx.MeshBasicMaterial(color="#08f", opacity=0.5, alpha_mode="blend")
    veils = [stage.sheet(veil, (1.5, -z / 2, z), scale=(2, 0.4, 1)) for z in (-1, 1)]
    lamp = gfx.PointLight("#f84", 9, decay=2, distance=4)
    lamp.local.position = 0, 0, 2
    lights = gfx.AmbientLight("#fff", 0.4), stage.sun(intensity=1.5, shadow=True), lamp
    return stage.staged(*balls, *veils, stage.floor(), *more, lights=lights, **options)


def crowded(**options):
    """With as many maps as each pass can be asked for."""
    maps = every_map(1, *BASE, *SPECULAR, *COAT, *SHEEN)
    layered = physical(**LAYERED, **maps)
    blended = physical(**LAYERED, **maps, alpha_mode="blend", opacity=0.5)
    clear = glass(**LAYERED, **every_map(1, *BASE, *SPECULAR, *COAT, "sheen_color_map"))
    other = glass(**LAYERED, **every_map(1, *SHEEN, *VOLUME))
    bars = [stage.bending_bar(each)[0] for each in (layered, blended, clear, other)]
    return showroom(*bars, **options)


def dot(a, b):
    return np.sum(a * b, axis=-1, keepdims=True)


def schlick(head_on, cosine):
    return head_on + (1 - head_on) * (1 - np.abs(cosine)) ** 5


def microfacets(roughness, normal, light, view):
    """GGX's distribution, times height-correlated visibility and the light's cosine."""
    a2, n_l, n_v = roughness**4, np.maximum(dot(normal, light), 0), dot(normal, view)
    spread = a2 / (np.pi * (dot(normal, unit(light + view)) ** 2 * (a2 - 1) + 1) ** 2)
    masking = n_v * np.sqrt(a2 + (1 - a2) * n_l**2) + n_l * np.sqrt(a2 + (1 - a2) * n_v**2)
    return spread * n_l / (2 * masking)


def charlie(roughness, n_l, n_v, n_h):
    """KHR_materials_sheen's lobe, times the light's cosine."""
    alpha = roughness**2
    rough = np.array([21.5473, 3.82987, 0.19823, -1.97760, -4.32054])
    smooth = np.array([25.3245, 3.32435, 0.16801, -1.27393, -4.85967])
    a, b, c, d, e = rough + (smooth - rough) * (1 - alpha) ** 2

    def curve(x):
        return a / (1 + b * np.abs(x) ** c) + d * x + e

    def hidden(x):
        return np.exp(np.where(x < 0.5, curve(x), 2 * curve(0.5) - curve(1 - x)))

    spread = (2 + 1 / alpha) * np.maximum(1 - n_h**2, 0) ** (0.5 / alpha) / (2 * np.pi)
    return (n_l > 0) * spread / ((1 + hidden(n_v) + hidden(n_l)) * 4 * n_v)


def sheen_albedo(roughness, n_v, steps=64):
    n_v, share = np.abs(n_v)[..., None, None], (np.arange(steps) + 0.5) / steps
    n_l = share[:, None] ** 2
    v_l = np.sqrt((1 - n_v**2) * (1 - n_l**2)) * np.cos(np.pi * share) + n_v * n_l
    lobe = charlie(roughness, n_l, n_v, (n_v + n_l) / np.sqrt(2 + 2 * v_l))
    return (lobe * 2 * share[:, None]).mean(axis=(-2, -1)) * 2 * np.pi
