"""Helpers that tests in every folder share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
MODELS = ROOT.parent / "shared" / "models"


def python(*arguments, **environment):
    """What a new Python prints. It must succeed."""
    command, variables = [sys.executable, *arguments], os.environ | environment
    done = subprocess.run(
        command, env=variables, cwd=ROOT, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def model_files():
    return sorted(path for path in MODELS.glob("*/*") if path.suffix in (".gltf", ".glb"))


def model(name):
    """The path of a real model. Without it the test skips, which in CI is a failure."""
    for path in model_files():
        if path.parent.name == name:
            return path
    pytest.skip(f"the model {name} is not in ../shared/models")


def share_differing(a, b, tolerance=2):
    """The share of pixels in which some channel differs by more than `tolerance` of 255."""
    return float((np.abs(a.astype(int) - b.astype(int)).max(axis=-1) > tolerance).mean())


def assert_same_image(a, b):
    assert a.shape == b.shape
    assert share_differing(a, b) <= 0.001
