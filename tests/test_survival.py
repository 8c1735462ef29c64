"""The sessions of `tests/survival.py`, in a process of their own, so that an abort is a failure."""

import json

from tests.support import python

SEEDS = 16


def test_the_process_survives_and_lossless_techniques_keep_the_picture():
    tally = json.loads(python("-m", "tests.survival", "0", str(SEEDS)).splitlines()[-1])
    assert tally["with a picture"] > tally["compared"] / 2 >= SEEDS
    assert tally["errors"] >= SEEDS / 2
