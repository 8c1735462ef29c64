"""A .gltf or .glb file opened: its JSON, and the bytes that its buffers and images refer to."""

import base64
import json
import struct
from pathlib import Path
from urllib.parse import unquote_to_bytes

from ... import _limits as limits
from ..._errors import FileError
from ..assets import check_limit, read_beside, read_file
from . import meshopt
from .entry import Entry

EXTENSIONS = (
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self._buffers: dict[str, memoryview] = {}
        self._decoded: dict[str, memoryview] = {}
        self._unpacked = 0
        data = read_file(path)
        chunks = _glb_chunks(path, data) if data[:4] == b"glTF" else {b"JSON": memoryview(data)}
        self._binary = chunks.get(b"BIN\0")
        try:
            self.top = Entry(path, json.loads(bytes(chunks.get(b"JSON", b""))))
        except (ValueError, RecursionError) as error:
            raise FileError(
                f"{path}: not glTF, or its JSON is damaged or cut off ({error})"
            ) from error
        version = self.top.child("asset").text("version")
        if version.partition(".")[0] != "2":
            raise self.top.error(f"is glTF {version}, and only glTF 2 is read")
        if (needed := self.top.child("asset").text("minVersion", "2.0")) != "2.0":
            raise self.top.error(f"needs a reader of glTF {needed}, and this one reads 2.0")
        self._check_extensions()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def reserve(self, size: int) -> None:
        """Count bytes that are about to be unpacked: a few of JSON can ask for terabytes."""
        self._unpacked += size
        check_limit(self.path, "bytes of geometry", self._unpacked, limits.MAX_GEOMETRY_BYTES)

    def resource(self, owner: Entry) -> bytes:
        """What the `uri` of a buffer or an image holds."""
        uri = owner.text("uri")
        if uri[:5].lower() != "data:":
            return read_beside(self.path, uri, self.notes)
        header, _, payload = uri.partition(",")
        try:
            data = unquote_to_bytes(payload)
            return base64.b64decode(data + b"==") if header.endswith(";base64") else data
        except ValueError as error:
            raise owner.error(f"is a damaged data URI ({error})", "uri") from error

    def view(self, owner: Entry) -> memoryview:
        """The bytes of `owner`'s buffer view."""
        view = owner.resolve("bufferView", "bufferViews")
        packed = next(filter(None, map(view.extension, meshopt.NAMES)), None)
        if packed is None:
            return self._span(view)
        if view.where not in self._decoded:
            data = meshopt.decode(packed, bytes(self._span(packed)), self.reserve)
            self._decoded[view.where] = memoryview(data)
        return self._decoded[view.where]

    def _span(self, view: Entry) -> memoryview:
        buffer = self._buffer(view.resolve("buffer", "buffers"))
        start = view.count("byteOffset", 0)
        end = start + view.count("byteLength")
        if end > len(buffer):
            raise view.error(f"ends at byte {end:,}, past its buffer's {len(buffer):,}")
        return buffer[start:end]

    def _buffer(self, buffer: Entry) -> memoryview:
        if buffer.where not in self._buffers:
            if "uri" in buffer or self._binary is None:
                data = memoryview(self.resource(buffer))
            else:
                data = self._binary
            if len(data) < (size := buffer.count("byteLength")):
                name = buffer.text("uri", "the binary chunk")[:60]
                raise buffer.error(f"({name}) is cut off: it has {len(data):,} of {size:,} bytes")
            self._buffers[buffer.where] = data
        return self._buffers[buffer.where]

    def _check_extensions(self) -> None:
        required = [name for name in self.top.texts("extensionsRequired") if name not in EXTENSIONS]
        if required:
            raise self.top.error(
                f"requires {', '.join(required)}, which gpuexp does not support. "
                f"Export it again without. The supported extensions are {', '.join(EXTENSIONS)}."
            )
        for name in self.top.texts("extensionsUsed"):
            if name not in EXTENSIONS:
                self.note(f"The glTF extension {name} is not supported, and is left out.")


def _glb_chunks(path: Path, data: bytes) -> dict[bytes, memoryview]:
    if len(data) < 20:
        raise FileError(f"{path}: cut off inside its header")
    version, size = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise FileError(f"{path}: the file is glTF {version}, and only glTF 2 is read")
    if len(data) < size:
        raise FileError(f"{path}: cut off: it has {len(data):,} of {size:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    start = 12
    while start + 8 <= size and len(chunks) < 2:
        length, kind = struct.unpack_from("<I4s", data, start)
        start += 8 + length
        if start > size:
            raise FileError(f"{path}: damaged: a chunk runs past the end of the file")
        chunks[kind] = memoryview(data)[start - length : start]
    return chunks
