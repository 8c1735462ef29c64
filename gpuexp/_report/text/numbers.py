"""Figures as text."""

import math

MISSING = "n/a"
TIMES = "\N{MULTIPLICATION SIGN}"


def number(value: float) -> str:
    """Three significant digits or more, and never an exponent."""
    if not math.isfinite(value):
        return MISSING
    digits = 2 - int(f"{value:.2e}".partition("e")[2]) if value else 0
    return f"{value:,.{min(max(digits, 0), 6)}f}"


def factor(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 1 else number(value)


def percent(share: float) -> str:
    if 0.99 < share < 1:
        return f"{math.floor(share * 1000) / 1000:.1%}"  # Nothing saves 100%.
    return f"{share:,.1%}" if share < 0.1 else f"{share:,.0%}"
