"""A small glTF writer, and ways to look at what was loaded."""

import base64
import io
import json
import struct
import warnings

import numpy as np
import pygfx as gfx
from PIL import Image

import gpuexp as gx

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
SQUARE = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
SQUARE_UV = [(0, 1), (1, 1), (1, 0), (0, 0)]
SQUARE_INDICES = [0, 1, 2, 0, 2, 3]
RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)
WHITE, CLEAR = (255, 255, 255, 255), (0, 0, 0, 0)
QUARTERS = [[RED, GREEN], [BLUE, WHITE]]


def encoded(pixels, kind="PNG", dtype=np.uint8):
    stream = io.BytesIO()
    Image.fromarray(np.array(pixels, dtype)).save(stream, kind, lossless=True)
    return stream.getvalue()


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


class Gltf(dict):
    """A file's JSON, with its one buffer. Methods that add something return its index."""

    def __init__(self, **top):
        super().__init__(asset={"version": "2.0"}, **top)
        self.binary = b""

    def add(self, kind, /, **entry):
        self.setdefault(kind, []).append(entry)
        return len(self[kind]) - 1

    def view(self, data, **more):
        start = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **more)

    def accessor(self, values, dtype="float32", **more):
        rows = np.array(values, dtype).reshape(len(values), -1)
        entry = {
            "bufferView": self.view(rows.tobytes()),
            "componentType": COMPONENTS.get(dtype, 5126),
            "count": len(rows),
            "type": TYPES[rows.shape[1]],
        }
        return self.add("accessors", **entry | more)

    def primitive(self, positions=SQUARE, indices=SQUARE_INDICES, **more):
        """Keywords in capitals are attributes: values, or the index of an accessor."""

        def index(values, dtype="float32"):
            return values if isinstance(values, int) else self.accessor(values, dtype)

        given = {"POSITION": positions} | {
            key: more.pop(key) for key in list(more) if key.isupper()
        }
        primitive = {"attributes": {key: index(values) for key, values in given.items()}, **more}
        return primitive if indices is None else primitive | {"indices": index(indices, "uint16")}

    def shape(self, *args, node=(), **more):
        """A node with a mesh of one primitive."""
        mesh = self.add("meshes", primitives=[self.primitive(*args, **more)])
        return self.add("nodes", mesh=mesh, **dict(node))

    def texture(self, pixels=QUARTERS, **sampler):
        image = self.add("images", bufferView=self.view(encoded(pixels)), mimeType="image/png")
        sampler = self.add("samplers", **{"magFilter": 9728, "minFilter": 9728} | sampler)
        return self.add("textures", source=image, sampler=sampler)

    def unlit(self, color=(1, 1, 1, 1), texture=None, **more):
        pbr = {"baseColorFactor": list(color)} | ({"baseColorTexture": texture} if texture else {})
        unlit = {"KHR_materials_unlit": {}}
        return self.add("materials", pbrMetallicRoughness=pbr, extensions=unlit, **more)

    def front_camera(self):
        """It sees x and y from -2 to 2."""
        lens = {"xmag": 2, "ymag": 2, "znear": 0.1, "zfar": 20}
        camera = self.add("cameras", type="orthographic", orthographic=lens)
        return self.add("nodes", camera=camera, translation=[0, 0, 5])

    def light(self, node=(), **light):
        lights = self.setdefault("extensions", {"KHR_lights_punctual": {"lights": []}})
        lights = lights["KHR_lights_punctual"]["lights"]
        lights.append(light)
        reference = {"KHR_lights_punctual": {"light": len(lights) - 1}}
        return self.add("nodes", extensions=reference, **dict(node))

    def clip(self, node, path, times, values, interpolation="LINEAR", **more):
        output = values if isinstance(values, int) else self.accessor(values)
        sampler = {"input": self.accessor(times), "output": output, "interpolation": interpolation}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        return self.add("animations", samplers=[sampler], channels=[channel], **more)

    def save(self, path, uri=None):
        """As a .glb, or with its buffer in a data URI, or else referring to `uri`."""
        buffer = {"byteLength": len(self.binary)}
        if path.suffix.lower() != ".glb":
            buffer["uri"] = uri or data_uri(self.binary)
        data = json.dumps({"buffers": [buffer]} | self, ensure_ascii=False).encode()
        if "uri" not in buffer:
            chunks = [(b"JSON", data + b" " * (-len(data) % 4)), (b"BIN\0", self.binary)]
            data = b"".join(struct.pack("<I", len(body)) + kind + body for kind, body in chunks)
            data = b"glTF" + struct.pack("<II", 2, 12 + len(data)) + data
        path.write_bytes(data)
        return path


def everything():
    """A file that uses nearly every feature."""
    file = Gltf(scene=0, extensionsUsed=["KHR_lights_punctual", "KHR_texture_transform"])
    transform = {"KHR_texture_transform": {"offset": [0, 1], "rotation": 1, "texCoord": 0}}
    slot = {"index": file.texture(wrapS=33071), "texCoord": 0, "extensions": transform}
    material = file.add(
        "materials",
        name="all",
        pbrMetallicRoughness={"baseColorTexture": slot, "metallicFactor": 0, "roughnessFactor": 1},
        normalTexture={"index": 0, "scale": 1},
        occlusionTexture={"index": 0, "strength": 1},
        emissiveFactor=[0, 0, 1],
        alphaMode="MASK",
        alphaCutoff=0.3,
        doubleSided=True,
        extensions={
            "KHR_materials_ior": {"ior": 1.4},
            "KHR_materials_specular": {"specularFactor": 1},
            "KHR_materials_emissive_strength": {"emissiveStrength": 2},
        },
    )
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": file.view(np.ones(3, "f4").tobytes())},
    }
    skinned = file.shape(
        NORMAL=[(0, 0, 1)] * 4,
        TEXCOORD_0=SQUARE_UV,
        COLOR_0=file.accessor([WHITE] * 4, "uint8", normalized=True),
        JOINTS_0=file.accessor([(0, 1, 0, 0)] * 4, "uint8"),
        WEIGHTS_0=[(0.5, 0.5, 0, 0)] * 4,
        targets=[{"POSITION": file.accessor(SQUARE, sparse=sparse)}],
        material=material,
        node={"skin": 0, "weights": [0.5]},
    )
    tip = file.add("nodes", name="tip", rotation=[0, 0, 0, 1], scale=[1, 1, 1])
    base = file.add("nodes", children=[tip], matrix=np.eye(4).ravel().tolist())
    file.add("skins", joints=[base, tip], inverseBindMatrices=file.accessor([np.eye(4)] * 2))
    file.clip(tip, "rotation", [0, 1], [(0, 0, 0, 1), (0, 0, 1, 0)])
    places = {"attributes": {"TRANSLATION": file.accessor([(0, 0, -1), (1, 0, -2)])}}
    extensions = {"EXT_mesh_gpu_instancing": places, "KHR_node_visibility": {"visible": True}}
    copies = file.shape(mode=5, node={"extensions": extensions})
    cone = {"innerConeAngle": 0.2, "outerConeAngle": 0.5}
    spot = file.light(type="spot", spot=cone, intensity=3, range=9, color=[1, 1, 0])
    lens = {"yfov": 1, "znear": 0.1, "zfar": 50}
    camera = file.add("cameras", type="perspective", perspective=lens)
    eye = file.add("nodes", camera=camera, translation=[0, 0, 4])
    file.add("scenes", nodes=[skinned, base, copies, spot, eye, file.front_camera()])
    return file


def load(path, **options):
    """The notes are checked where they matter, so their warning is not needed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*see scene.notes")
        return gx.load(path, **options)


def all_of(scene, kind=gfx.Mesh):
    return list(scene.root.iter(lambda thing: isinstance(thing, kind)))


def corners(mesh, attribute="positions"):
    """Triangle x corner x component."""
    return getattr(mesh.geometry, attribute).data[mesh.geometry.indices.data]


def cells(scene, time=0.0):
    """What the front camera sees in the middle of each unit square: 4 x 4, from the top left."""
    image = gx.render(scene, size=(32, 32), time=time)
    return [[tuple(pixel) for pixel in row] for row in image[4::8, 4::8].tolist()]


def middle(scene, time=0.0):
    """The four cells that `SQUARE` covers."""
    return [row[1:3] for row in cells(scene, time)[1:3]]
