"""One arm's image errors, over all the frames compared, as columns of the summary."""

import math

import pandas as pd


def picture_columns(errors: pd.DataFrame) -> dict[str, float]:
    if not len(errors):
        return dict.fromkeys(("flip", "psnr", "max_error"), math.nan)
    return {
        "flip": float(errors["flip"].mean()),
        "psnr": float(errors["psnr"].min()),
        "max_error": float(errors["max_error"].max()),
    }
