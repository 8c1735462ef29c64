"""The argument checks, given values that Python itself has trouble with."""

from fractions import Fraction

import pytest

import gpuexp as gx
from gpuexp._errors import check_choice, check_count, check_number

HUGE = {
    "10**400": 10**400,
    "10**5000": 10**5000,
    "-10**5000": -(10**5000),
    "fraction": Fraction(10**5000, 3),
    "in a list": [10**5000],
    "text": "x" * 5000,
}


@pytest.mark.parametrize("name", HUGE)
@pytest.mark.parametrize(
    ("check", "limits"),
    [(check_number, ()), (check_count, ()), (check_count, (1, 9)), (check_choice, ([1, 2],))],
)
def test_a_huge_value_gets_a_short_message(check, limits, name):
    with pytest.raises(gx.Error, match=r"^steps ") as raised:
        check("steps", HUGE[name], *limits)
    assert len(str(raised.value)) < 140
    assert "10**" not in name or str(raised.value).endswith(f"got about {name}")


def test_large_values_that_can_be_used_pass():
    assert check_number("far", 10**300) == 1e300
    assert check_count("seed", 2**256) == 2**256
