"""The sessions of `tests/survival.py`, in a process of their own, so that an abort is a failure."""

import json
import subprocess
import sys

from tests.support import ROOT

SEEDS = 16


def test_the_process_survives_and_lossless_techniques_keep_the_picture():
    command = [sys.executable, "-m", "tests.survival", "0", str(SEEDS)]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr[-3000:]
    tally = json.loads(run.stdout.splitlines()[-1])
    assert tally["with a picture"] > tally["compared"] / 2 >= SEEDS
    assert tally["errors"] >= SEEDS / 2
