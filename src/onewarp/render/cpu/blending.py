"""Weighted sums of whole surfaces."""

from collections.abc import Sequence

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel


def weighted_sum(surfaces: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """Of words or of float32, in the memory of the first. The others are spoiled too."""
    (total, *others), (share, *rest) = surfaces, weights
    for pixels, weight in zip(others, rest, strict=True):
        if total.ndim == 2:
            _blend_words(total, pixels, float(share), float(weight))
        else:
            total *= f32(share)
            total += np.multiply(pixels, f32(weight), out=pixels)
        share = 1.0
    return total


@fast_kernel
def _blend_words(first: np.ndarray, second: np.ndarray, a: float, b: float) -> None:
    ours, theirs = first.reshape(-1).view(np.uint8), second.reshape(-1).view(np.uint8)
    for i in range(index(len(ours))):
        value = f32(ours[i]) * f32(a) + f32(theirs[i]) * f32(b) + f32(0.5)
        value = value if value > 0 else f32(0)
        ours[i] = np.int32(value if value < 255 else f32(255))
