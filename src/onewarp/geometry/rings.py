"""Rings as plain P x 2 arrays, as files have them. One that runs the other way is a hole."""

import numpy as np


def ring_area(ring: np.ndarray) -> float:
    """Negative for a hole."""
    x, y = ring.astype(np.float64).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def has_holes(rings: list[np.ndarray]) -> bool:
    return len(rings) > 1 and min(map(ring_area, rings)) < 0
