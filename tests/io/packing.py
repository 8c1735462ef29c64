"""Running gltfpack, and comparing what it makes with its source."""

import os
import subprocess

import numpy as np
import pytest

import gpuexp as gx
from tests.io.writer import all_of, load
from tests.reference import covered_flip
from tests.support import ROOT

PACKAGES = ROOT / ".venv" / "npm" / "node_modules"
INSTALL = "npm install --prefix .venv/npm gltfpack@1.3.0 meshoptimizer@1.3.0"
MAX_FLIP = 0.05
OPAQUE = np.array([0, 0, 0, 255], np.uint8)


def npm_package(name):
    """Its folder. Where it is missing, CI fails and other runs skip."""
    if not (PACKAGES / name).is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} needs: {INSTALL}")
    return PACKAGES / name


def pack(source, target, options, program=None):
    """By default with npm's gltfpack, which cannot compress textures."""
    command = [program] if program else ["node", npm_package("gltfpack") / "cli.js"]
    command += ["-i", source, "-o", target, *options.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return target


def flips_from(source, size, time=0.4, *, blending=True):
    """A function from a packed file to its mean FLIP: over the covered pixels, and over all.

    Without `blending`, both files' blended materials are drawn as cut-outs, which look the same in
    any order of their triangles.
    """

    def loaded(path):
        scene = load(path)
        if not blending:
            for mesh in all_of(scene):
                if mesh.material.alpha_mode == "blend":
                    mesh.material.alpha_mode, mesh.material.alpha_test = "solid", 0.5
            scene.update()
        return scene

    scene = loaded(source)
    reference = gx.render(scene, size=size, time=time)

    def flip(path):
        packed = loaded(path)
        packed.camera = scene.camera
        pair = reference, gx.render(packed, size=size, time=time)
        return covered_flip(*pair), covered_flip(*(image | OPAQUE for image in pair))

    return flip
