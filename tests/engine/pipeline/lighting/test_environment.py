"""A panorama as sky and as light, against integrals in NumPy."""

import numpy as np
import OpenImageIO
import pygfx as gfx
import pytest
from numpy.testing import assert_allclose

import gpuexp as gx
from tests import stage
from tests.engine.pipeline.lighting.kit import SIZE, read, split_sum, unit

ROWS = 64
EYE = np.array([0, 1.5, 5])


def directions(rows=ROWS):
    """Of each pixel of a panorama, and its solid angle: +y is up, -z ahead, and +x to the right."""
    polar, turn = np.meshgrid(
        (np.arange(rows) + 0.5) / rows * np.pi,
        ((np.arange(2 * rows) + 0.5) / rows - 1) * np.pi,
        indexing="ij",
    )
    ring = np.sin(polar)
    toward = np.dstack([ring * np.sin(turn), np.cos(polar), -ring * np.cos(turn)])
    return toward, ring * (np.pi / rows) ** 2


def gradient(toward):
    return 1 + 0.8 * toward


TOWARD, AREAS = directions()
SUNNY = gradient(TOWARD)
SUNNY[20, 100] = 3000, 2000, 1000


@pytest.fixture(scope="module", autouse=True)
def filtered_once():
    """A panorama stays filtered while some scene has it."""
    return [stage.staged(environment=each) for each in (SUNNY, WHITE)]


WHITE = np.ones((2, 4, 3))


def on_a_ball(material, environment=SUNNY, **options):
    """The light from each of its pixels, their normals, and the directions to the eye."""
    ball = stage.mesh(gfx.sphere_geometry(1.8, 64, 48), material)
    scene = stage.staged(ball, lights=(), environment=environment, **options)
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        is_drawn = renderer.read("depth") > 0
        names = "color", "normal", "position"
        color, normal, position = (renderer.read(name)[is_drawn, :3] for name in names)
        return color.astype(float), normal, unit(EYE - position)


@pytest.mark.parametrize("metalness", [0, 1])
@pytest.mark.parametrize("roughness", [0, 0.3, 0.7, 1])
def test_white_vanishes_in_a_white_furnace(metalness, roughness):
    material = gfx.MeshStandardMaterial(color="#fff", metalness=metalness, roughness=roughness)
    assert_allclose(on_a_ball(material, WHITE)[0], 1, atol=2e-3)


@pytest.mark.parametrize("looking_at", [(0, 0, -9), (9, -1, 5), (-9, -3, 9), (0.1, 30, 5)])
def test_the_sky_is_the_panorama(looking_at):
    scene = stage.staged(environment=SUNNY)
    scene.camera.look_at(looking_at)
    rays = gx.Pass(
        "rays",
        "fn shade(pixel: Pixel) -> vec4f { return vec4f(ray_through(pixel.uv), 1.0); }",
        reads=(),
    )
    assert_allclose(read(scene)[..., :3], gradient(read(scene, [rays])[..., :3]), atol=0.01)


MATTE = gfx.MeshPhysicalMaterial(color="#fff", roughness=1, specular_intensity=0)


@pytest.mark.parametrize("material", [MATTE, gfx.MeshPhongMaterial(color="#fff")])
def test_a_matte_surface_shows_the_irradiance(material):
    found, normals, _ = on_a_ball(material)
    weights = np.maximum(normals @ TOWARD.reshape(-1, 3).T, 0) * AREAS.ravel()
    expected = weights @ SUNNY.reshape(-1, 3) / np.pi
    # A texel spans an eighth of a radian, and filtering rounds off the sun's terminator.
    is_kinked = abs(normals @ TOWARD[20, 100]) < 1 / 8
    assert_allclose(found[~is_kinked], expected[~is_kinked], rtol=0.02)
    assert_allclose(found, expected, atol=SUNNY.max() * AREAS[20, 100] / np.pi / 32)


@pytest.mark.parametrize(("level", "roughness"), [(2, 0.5**1.5), (3, 0.75**1.5)])
def test_each_level_is_the_panorama_through_a_ggx_lobe(level, roughness):
    with gx.Renderer(stage.staged(environment=SUNNY), size=SIZE) as renderer:
        renderer.draw()
        scale = renderer.read("surroundings")["environment_scale"]
        found = renderer.read("environment", mip=level)[4, ::2, ::2, :3] * scale  # toward +z
    steps = ((np.arange(256 >> level) + 0.5) * 2 / (256 >> level) - 1)[::2]
    s, t = np.meshgrid(steps, steps)
    normals = unit(np.dstack([-s, -t, np.ones_like(s)])).reshape(-1, 3)
    n_l = normals @ TOWARD.reshape(-1, 3).T
    weights = np.maximum(n_l, 0) * AREAS.ravel() / ((1 + n_l) / 2 * (roughness**4 - 1) + 1) ** 2
    expected = weights @ SUNNY.reshape(-1, 3) / weights.sum(axis=1, keepdims=True)
    assert_allclose(found.reshape(-1, 3), expected, rtol=0.03)


def test_a_mirror_shows_the_panorama():
    found, normals, to_eye = on_a_ball(gfx.MeshStandardMaterial(metalness=1, roughness=0))
    mirrored = 2 * (normals * to_eye).sum(axis=1, keepdims=True) * normals - to_eye
    is_clear = (mirrored @ TOWARD[20, 100] < 0.7) & ((normals * to_eye).sum(axis=1) > 0.6)
    assert_allclose(found[is_clear], gradient(mirrored[is_clear]), atol=0.015)


@pytest.mark.parametrize("roughness", [0.15, 0.4, 0.7, 1])
def test_a_grey_metal_reflects_what_ggx_integrates_to(roughness):
    """With the light that bounces again, as Fdez-Aguera sums it."""
    metal = gfx.MeshStandardMaterial(color="#999", metalness=1, roughness=roughness)
    sheet = stage.box(metal, (0, -0.1, 0), scale=(30, 0.2, 30))
    scene = stage.staged(sheet, lights=(), environment=WHITE, eye=(0, 1.5, 1))
    with gx.Renderer(scene, size=SIZE) as renderer:
        renderer.draw()
        found, points, f0 = (renderer.read(n)[:, 36, :3] for n in ("color", "position", "albedo"))
    n_v, f0 = unit((0, 1.5, 1) - points)[:, 1], f0[:, 0]
    kept, grazing = split_sum(roughness, n_v)
    once, mean = f0 * (kept - grazing) + grazing, f0 + (1 - f0) / 21
    assert np.ptp(n_v) > 0.4
    assert_allclose(found[:, 0], once / (1 - (1 - kept) * mean), atol=0.006)


def test_a_probe_and_fog_in_a_white_furnace_of_any_unit():
    scene = stage.staged(
        stage.ball(gfx.MeshStandardMaterial(color="#fff")),
        stage.floor(material=gfx.MeshPhongMaterial(color="#fff", specular="#000")),
        lights=(),
        environment=WHITE * 1e7,
        exposure=0.5e-7,
        probe=(0, 2, 0),
        fog=gx.Fog(0.1, steps=2),
    )
    assert_allclose(read(scene)[..., :3], 0.5, atol=4e-3)


def test_a_background_stays_and_the_panorama_still_lights():
    things = stage.ball(MATTE), gfx.Background.from_color("#f00")
    color = read(stage.staged(*things, lights=(), environment=WHITE))
    assert_allclose(color[[0, 24], 36, :3], [(1, 0, 0), (1, 1, 1)], atol=2e-3)


def write_exr(path, pixels):
    assert OpenImageIO.ImageBuf(np.float32(pixels)).write(str(path))


def write_hdr(path, pixels):
    """Radiance's format with no compression: three mantissas and one exponent."""
    exponent = np.frexp(pixels.max(axis=2, keepdims=True))[1]
    packed = np.dstack([pixels * 2.0 ** (8 - exponent), exponent + 128]).astype(np.uint8)
    header = f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {len(pixels)} +X {pixels.shape[1]}\n"
    path.write_bytes(header.encode() + packed.tobytes())


@pytest.mark.parametrize(("name", "write"), [("небо 1.hdr", write_hdr), ("sky.EXR", write_exr)])
def test_files_and_their_damage(tmp_path, name, write):
    write(path := tmp_path / name, SUNNY)
    found = read(stage.staged(stage.ball(MATTE), environment=path))
    assert_allclose(found, read(stage.staged(stage.ball(MATTE), environment=SUNNY)), atol=0.02)
    whole = path.read_bytes()
    for length in (0, 30, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(gx.Error, match="damaged or cut off"):
            stage.staged(environment=path)


def test_files_that_are_no_panoramas(tmp_path):
    write_exr(tmp_path / "huge.exr", np.ones((1, 20000, 3)))
    for name, message in (
        ("sky.png", "must be an .hdr or .exr file"),
        ("absent.hdr", "no such file"),
        ("huge.exr", "20000x1; the limit is 16384"),
    ):
        with pytest.raises(gx.Error, match=message):
            stage.staged(environment=tmp_path / name)


def test_bad_pixels_and_shapes_are_noted():
    pixels = np.ones((4, 4, 3))
    pixels[0, :3, 0] = np.nan, np.inf, -1
    with pytest.warns(UserWarning, match="stretched to 2:1.*NaN and infinite"):
        scene = stage.staged(stage.ball(MATTE), lights=(), environment=pixels)
    assert_allclose(read(scene)[24, 36, :3], 1, atol=0.15)
