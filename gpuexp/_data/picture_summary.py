"""One arm's image errors, over all the frames compared, as columns of the summary."""

import math

import pandas as pd

_FIGURES = ("flip", "flicker", "psnr", "max_error", "worst_flip", "worst_time", "non_finite")


def picture_columns(errors: pd.DataFrame) -> dict[str, float]:
    errors = errors[errors["flip"].notna()]
    if not len(errors):
        return dict.fromkeys(_FIGURES, math.nan) | {"frames_compared": 0}
    # Older files hold a few stills. They mark none as the worst, and counted no NaN or flicker.
    worst = errors.iloc[int(errors.get("worst", errors["flip"]).argmax())]
    non_finite = float(errors["non_finite"].max()) if "non_finite" in errors else math.nan
    flawed = errors["max_error"].max() > 0 or non_finite > 0
    return {
        "flip": float(errors["flip"].mean()),
        "flicker": float(errors["flicker"].mean()) if "flicker" in errors else math.nan,
        "psnr": float(errors["psnr"].min()),
        "max_error": float(errors["max_error"].max()),
        "worst_flip": float(worst["flip"]),
        "worst_time": float(worst["time"]) if flawed else math.nan,
        "non_finite": non_finite,
        "frames_compared": len(errors),
    }
