"""Draws every technique in a process of its own, and saves the pictures.

python -m tests.back_ends.draw core|opengl FILE.npz
"""

import os
import sys
import warnings

import numpy as np

import gpuexp as gx
from gpuexp._engine.gpu.device import DEFAULT_LIMITS, gpu
from tests.back_ends import arms, opengl
from tests.stage import drawn

# These read a shadow map's layer as a 2D texture, which OpenGL can do only for the first.
OF_ONE_SHADOW_MAP = (gx.Culling, gx.ShadowCache)


def chosen(device):
    alone = [*arms.built_in(), gx.Batching("slots"), gx.ShadingRate("2x2", reuse=True)]
    if device == "core":
        alone += arms.examples()
    else:  # There, a shader that loads from a multisampled texture gets nothing.
        alone.remove(gx.Msaa())
    return {"baseline": []} | {arms.name_of(each): [each] for each in alone}


def picture(scene, techniques):
    image, _, frame = drawn(scene, techniques, arms.SIZE, time=0.25)
    # A technique that stood aside would pass for one that works.
    assert not any("not apply" in note for note in frame.notes), frame.notes
    return image


def main(device, path):
    warnings.simplefilter("error")
    if device == "core":
        os.environ["GPUEXP_LIMITS"] = "core"
        assert not gpu().device.features and gpu().device.limits.items() >= DEFAULT_LIMITS.items()
        vars(gpu().limits)["software"] = False  # so that shaders take the form that a GPU gets
    full, pictures = arms.everything(**arms.OUTDOORS), {}
    simpler = arms.everything(spot_shadow=False, **arms.OUTDOORS | {"cascades": 1})
    if device == "opengl":
        opengl.use()
        assert gx.adapter_info().backend == "OpenGL"
    for name, techniques in chosen(device).items():
        scene = simpler if any(isinstance(each, OF_ONE_SHADOW_MAP) for each in techniques) else full
        known = len(opengl.viewed_as_arrays)
        pictures[name] = picture(scene, techniques)
        if len(opengl.viewed_as_arrays) > known:
            pictures[name] = picture(scene, techniques)
    np.savez(path, **pictures)


if __name__ == "__main__":
    main(*sys.argv[1:])
