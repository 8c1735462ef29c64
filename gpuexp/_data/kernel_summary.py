"""What a comparison of kernels recorded of each arm, as columns of the summary."""

import math
from typing import Any

import pandas as pd

TIMED_RUN = "timed"  # An output's "run", in place of a number, if a timed run left its worst error.


def error_of(output: dict[str, Any]) -> int | float:
    """NaN if it was not compared. JSON has no infinity, so that is text."""
    error = output["max_error"]
    return math.nan if error is None else error if isinstance(error, int) else float(error)


def is_all_nan(output: dict[str, Any]) -> bool:
    return bool(output.get("nan")) and output["nan"] == output["size"]


def largest_error(arm: dict[str, Any]) -> int | float:
    """NaN if no number was compared: that NaN agrees with NaN says nothing of an arm."""
    outputs = (arm["outputs"] or {}).values()
    errors = [error_of(each) for each in outputs if error_of(each) or not is_all_nan(each)]
    return max((each for each in errors if not math.isnan(each)), default=math.nan)


def non_finite_values(arm: dict[str, Any]) -> float:
    """NaN if the arm gave no outputs, or if its file did not count them."""
    counted = [each for each in (arm["outputs"] or {}).values() if "nan" in each]
    return sum(each["nan"] + each["infinite"] for each in counted) if counted else math.nan


def bytes_moved(arm: dict[str, Any]) -> float:
    return math.nan if arm["read_bytes"] is None else arm["read_bytes"] + arm["written_bytes"]


def kernel_columns(kernels: dict[str, Any], frames: pd.DataFrame) -> pd.DataFrame:
    arms = kernels["arms"]
    gpu_ms = frames.groupby("arm")["gpu_ms"].median()
    errors = {name: largest_error(arm) for name, arm in arms.items()}
    is_exact = all(math.isnan(each) or float(each) == each for each in errors.values())
    return pd.DataFrame(
        {
            "max_error": pd.Series(errors, dtype=float if is_exact else object),
            "non_finite": {name: non_finite_values(arm) for name, arm in arms.items()},
            "gb_per_s": {name: bytes_moved(arm) / gpu_ms[name] / 1e6 for name, arm in arms.items()},
            "copy_gb_per_s": (kernels["copy"] or {})
            .get("comparable", {})
            .get("gb_per_s", math.nan),
        }
    )
