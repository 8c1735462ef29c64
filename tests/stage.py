"""Small pygfx scenes for tests."""

import numpy as np
import pygfx as gfx
import pylinalg as la

import gpuexp as gx

SIZE = (160, 120)


def noise(seed, side=16, channels=4, opaque=True, **sampler):
    pixels = np.random.default_rng(seed).integers(40, 256, (side, side, channels), np.uint8)
    if opaque and channels == 4:
        pixels[..., 3] = 255
    return texture_map(pixels, **sampler)


def texture_map(pixels, mipmaps=False, **sampler):
    return gfx.TextureMap(gfx.Texture(pixels, dim=2, generate_mipmaps=mipmaps), **sampler)


def bumps(seed, side=8):
    pixels = np.random.default_rng(seed).integers(70, 186, (side, side, 4), np.uint8)
    pixels[..., 2:] = 255
    return texture_map(pixels)


def cube_map(colors, side=16):
    faces = np.empty((6, side, side, 4), np.uint8)
    faces[:] = np.array([gfx.Color(each).rgba for each in colors])[:, None, None] * 255
    return gfx.Texture(faces, dim=2, size=(side, side, 6), generate_mipmaps=True)


def mesh(geometry, material, position=(0, 0, 0), *, scale=1, turn=(0, 0, 0), kind=None, name=""):
    made = kind(geometry, material) if kind else gfx.Mesh(geometry, material)
    made.local.position, made.local.scale, made.name = position, scale, name
    made.local.rotation = la.quat_from_euler(turn)
    made.cast_shadow = made.receive_shadow = True
    return made


def ball(material, position=(0, 0, 0), **options):
    return mesh(gfx.sphere_geometry(1, 20, 14), material, position, **options)


def box(material, position=(0, 0, 0), **options):
    return mesh(gfx.box_geometry(1, 1, 1), material, position, **options)


def sheet(material, position=(0, 0, 0), **options):
    return mesh(gfx.plane_geometry(1, 1), material, position, **options)


def floor(height=-1.2, material=None):
    """A slab, because a single sheet neither casts nor takes a shadow well."""
    material = material or gfx.MeshStandardMaterial(color="#ccc", roughness=1)
    return box(material, (0, height - 0.1, 0), scale=(12, 0.2, 12))


def sun(position=(2, 4, 3), intensity=2.5, shadow=False):
    light = gfx.DirectionalLight("#fff", intensity, cast_shadow=shadow)
    light.local.position = position
    light.shadow.camera.width = light.shadow.camera.height = 14
    light.shadow.camera.depth_range = (-20, 20)
    return light


def camera(position=(0, 1.5, 5), target=(0, 0, 0)):
    made = gfx.PerspectiveCamera(45, depth_range=(0.1, 500))
    made.local.position = position
    made.look_at(target)
    return made


def staged(*objects, lights=None, eye=(0, 1.5, 5), **options):
    root = gfx.Scene()
    root.add(*objects, *((gfx.AmbientLight("#fff", 0.6), sun()) if lights is None else lights))
    return gx.Scene(root, camera(eye), **{"shadow_size": 256} | options)


def bending_bar(material, position=(0, 0, 0), angle=0.7):
    """A skinned column of two bones, and its upper bone."""
    geometry = gfx.box_geometry(0.5, 2, 0.5, 1, 8, 1)
    upper = np.clip(geometry.positions.data[:, 1] + 0.5, 0, 1)
    weights = np.zeros((len(upper), 4), np.float32)
    weights[:, 0], weights[:, 1] = 1 - upper, upper
    geometry.skin_weights = gfx.Buffer(weights)
    geometry.skin_indices = gfx.Buffer(np.tile(np.uint32([0, 1, 0, 0]), (len(upper), 1)))
    bar = mesh(geometry, material, position, kind=gfx.SkinnedMesh)
    lower_bone, upper_bone = gfx.Bone(), gfx.Bone()
    bar.add(lower_bone)
    lower_bone.add(upper_bone)
    bar.bind(gfx.Skeleton([lower_bone, upper_bone]))
    upper_bone.local.euler_z = angle
    return bar, upper_bone


def morphing_ball(material, position=(0, 0, 0), weights=(0.8, 0.3)):
    geometry = gfx.sphere_geometry(0.7, 16, 12)
    rest = geometry.positions.data
    geometry.morph_positions = [rest * np.float32([1.8, 1, 1]), rest + np.float32([0, 1, 0])]
    made = mesh(geometry, material, position)
    made.morph_target_influences = list(weights)
    return made


def instances(material, positions, scales=None):
    made = gfx.InstancedMesh(gfx.box_geometry(0.6, 0.6, 0.6), material, len(positions))
    for index, position in enumerate(positions):
        scale = (1, 1, 1) if scales is None else scales[index]
        made.set_matrix_at(index, la.mat_compose(position, (0, 0, 0, 1), scale))
    made.cast_shadow = made.receive_shadow = True
    return made


def drawn(scene, techniques=(), size=SIZE, time=0.0):
    """A picture, the draws of each pass, and the frame."""
    with gx.Renderer(scene, techniques, size=size) as renderer:
        renderer.draw(time)
        draws = {}
        for each in renderer.passes:
            draws[each["pass_name"]] = draws.get(each["pass_name"], 0) + each["draws"]
        return renderer.image(), draws, renderer.frame


def pixel_of(scene, point, size=SIZE):
    """The row and the column at which a point in the world is seen."""
    scene.camera.set_view_size(*size)
    x, y, _ = la.vec_transform(point, scene.camera.camera_matrix)
    return int((0.5 - y / 2) * size[1]), int((0.5 + x / 2) * size[0])
