import pytest

from examples.reductions import ARMS, numbers
from tests.engine.graph.kit import after


@pytest.mark.parametrize("count", [1, 255, 20_011])
@pytest.mark.parametrize("arm", ARMS)
def test_each_sum_is_numpys(arm, count):
    x, total = after(numbers(count), ARMS[arm], "x", "total", frames=2)
    assert len(x) == count and total == x.sum() > 0
