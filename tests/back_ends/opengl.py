"""Makes gpuexp draw through wgpu's OpenGL back end, which it does not offer to users.

What WebGPU allows and does not work there is put another way.
"""

import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import GPUDevice

from gpuexp._engine.gpu import binder, device, memory, pipelines
from gpuexp._engine.graph import visibility as _visibility
from gpuexp._engine.ir.fitting import ADAPTER_FORMATS
from gpuexp._engine.ir.resources import Data, ImageArray

_DEPTH = "texture_depth_2d"

# In a process of its own, as a driver that fails can abort it.
_OPEN = """
import wgpu
found = wgpu.gpu.enumerate_adapters_sync()
device = next(each for each in found if each.info["backend_type"] == "OpenGL").request_device_sync()
device.queue.read_buffer(device.create_buffer(size=4, usage="COPY_SRC"))
"""

viewed_as_arrays = set()


def adapters():
    device._adapters()  # which quietens Mesa
    found = wgpu.gpu.enumerate_adapters_sync()
    return [each for each in found if each.info["backend_type"] == "OpenGL"]


def environment():
    """The variables under which a new process can open an OpenGL device, or None.

    wgpu offers only the first EGL driver that it finds, and NVIDIA's gives no device. So Mesa's is
    asked for first, if it is installed.
    """
    folders = (Path(each, "glvnd/egl_vendor.d") for each in ("/usr/share", "/etc"))
    mesa = [str(path) for folder in folders for path in folder.glob("*mesa*.json")]
    choices = [{"__EGL_VENDOR_LIBRARY_FILENAMES": each} for each in mesa]
    command = [sys.executable, "-c", _OPEN]
    for variables in (*choices, {}):
        tried = subprocess.run(
            command, env=os.environ | variables, capture_output=True, timeout=120
        )
        if tried.returncode == 0:
            return variables
    return None


def use():
    found = adapters()
    device._adapters = lambda: found
    # It offers this, and yet stores to no more formats than WebGPU's.
    device._WANTED[""] = tuple(set(device._WANTED[""]) - {ADAPTER_FORMATS})
    _rewrite_shaders()
    _keep_arrays_arrays()
    _put_ids_last()


def _rewrite_shaders():
    create, kind = GPUDevice.create_shader_module, pipelines._kind

    def as_floats(variable):
        if (variable.texel, variable.dimension) == ("depth", "2d"):
            return {"texture": {"view_dimension": "2d", "sample_type": "unfilterable-float"}}
        return kind(variable)

    GPUDevice.create_shader_module = lambda self, code: create(self, code=_padded(_of_floats(code)))
    pipelines._kind = as_floats


def _padded(code):
    """naga's GLSL leaves out the padding that `@align` puts at the end of a struct of scalars."""

    def pad(found):
        words = range(-len(found[2].split(",")) % 4)
        return found[1] + found[2] + "".join(f", padding_{each}: u32" for each in words) + " }"

    return re.sub(r"(struct \w+ \{ @align\(16\))((?: \w+: [uif]32,?)+) \}", pad, code)


def _of_floats(code):
    """GLSL can only compare with a depth texture. It can be bound as one of floats instead."""
    names = "|".join(re.findall(rf"(\w+)\s*:\s*{_DEPTH}\b", code)) or _DEPTH
    for call in reversed([*re.finditer(rf"textureLoad\((?=\s*(?:{names})\s*,)", code)]):
        end, depth = call.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(code[end], 0)
            end += 1
        code = f"{code[:end]}.x{code[end:]}"
    return re.sub(rf"\b{_DEPTH}\b", "texture_2d<f32>", code)


def _put_ids_last():
    """A flat value comes from a triangle's last vertex, where WebGPU takes the first."""
    marked = _visibility._with_first_corners

    def turned(indices):
        return Data(np.roll(marked(indices).array.reshape(-1, 3), -1, axis=1).ravel())

    _visibility._with_first_corners = cache(turned)


def _keep_arrays_arrays():
    """wgpu takes a texture of one layer for no array, and one of six for a cube.

    Which targets need a second layer shows only as they are bound, so a frame must be built twice.
    """
    texture_of, new_memory, view = binder.texture_of, binder.new_memory, binder.Binder.view

    def layered(allocation):
        target = allocation.resource
        if allocation in viewed_as_arrays:
            allocation = replace(allocation, resource=replace(target, layers=2))
        return new_memory(allocation)

    def padded(image):
        if isinstance(image, ImageArray) and len(image.layers) == 1:
            return memory.upload_texture(image.layers * 2)
        return texture_of(image)

    def fitting(self, texture, dimension, *more):
        if texture.size == (1, 1, 6) and dimension != "cube":  # what stands for nothing
            size = 1, 1, 1 if dimension == "2d" else 2
            texture = texture._device.create_texture(
                size=size, format=texture.format, usage=texture.usage
            )
        if dimension == "2d-array" and texture.size[2] == 1:
            viewed_as_arrays.update(key for key, each in self.pooled.items() if each is texture)
        return view(self, texture, dimension, *more)

    binder.texture_of, binder.new_memory, binder.Binder.view = padded, layered, fitting
