"""Curves that a table of 256 levels is too coarse for."""

import numpy as np


def split_levels(
    edge: float, add: float, invert: bool, white: float, image: np.ndarray
) -> np.ndarray:
    """Add to the values under `edge`, and perhaps invert the others."""
    values = image.astype(np.float32)
    return np.where(values < edge, values + add, white - values if invert else values).clip(
        0, white
    )
