"""The graphs of `tests/random_graphs.py`, in a process of their own, so that an abort fails."""

import json

from tests.support import python

SEEDS = 12


def test_random_graphs_match_numpy_or_are_refused():
    tally = json.loads(python("-m", "tests.random_graphs", "0", str(SEEDS)).splitlines()[-1])
    assert tally["numbers"] > 10 * tally["frames"] >= 10 * SEEDS
    assert tally["errors"] >= SEEDS / 2
