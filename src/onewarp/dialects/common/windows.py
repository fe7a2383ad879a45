"""The crop windows of TensorFlow and MXNet, whose height is uniform rather than their area."""

import math
from collections.abc import Sequence

import numpy as np

from ...kernels.jit import kernel
from ...ops import Rng
from ...sample import Sample

Window = tuple[int, int, int, int]


def candidate_windows(
    sample: Sample,
    area: Sequence[float],
    aspect: Sequence[float],
    tries: int,
    rng: Rng,
    inclusive: bool,
) -> np.ndarray:
    """The windows x1, y1, x2, y2 of those tries that met `area`, a range of shares of the image.

    Unless `inclusive`, a window that is smaller than the image never touches its far borders.
    """
    limits = np.array((*sample.size, *area, *aspect), np.float64)
    return _candidates(limits, tries, inclusive, np.uint64(rng.bits()))


@kernel
def _candidates(limits: np.ndarray, tries: int, inclusive: bool, state: np.uint64) -> np.ndarray:
    full_height, full_width, least, most, narrowest, widest = limits
    least, most = max(least, 0.0) * full_height * full_width, most * full_height * full_width
    windows, count, draws = np.empty((tries, 4), np.int64), 0, np.empty(4)
    for _ in range(tries):
        for i in range(4):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            draws[i] = (state >> np.uint64(11)) * 2.0**-53
        ratio = narrowest + (widest - narrowest) * draws[0]
        high = min(np.rint(math.sqrt(most / ratio)), full_height)
        if np.rint(high * ratio) > full_width:
            high = np.floor((full_width + 0.5) / ratio)
            high -= np.rint(high * ratio) > full_width
        low = min(np.rint(math.sqrt(least / ratio)), high)
        height = low + np.floor((high - low + 1) * draws[1])
        height += height * np.rint(height * ratio) < least
        height -= height * np.rint(height * ratio) > most
        width = np.rint(height * ratio)
        if (
            0 < height <= full_height
            and 0 < width <= full_width
            and least <= height * width <= most
        ):
            window = windows[count]
            window[0] = int((full_width - width + inclusive) * draws[2])
            window[1] = int((full_height - height + inclusive) * draws[3])
            window[2], window[3] = window[0] + int(width), window[1] + int(height)
            count += 1
    return windows[:count]


@kernel
def coverage(boxes: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The share of each box's area that lies in the window: exactly 1 inside, 0 without area."""
    shares = np.zeros(len(boxes))
    for n in range(len(boxes)):
        x1, y1 = np.float64(boxes[n, 0]), np.float64(boxes[n, 1])
        x2, y2 = np.float64(boxes[n, 2]), np.float64(boxes[n, 3])
        width = min(x2, window[2]) - max(x1, window[0])
        height = min(y2, window[3]) - max(y1, window[1])
        if width > 0 and height > 0:
            shares[n] = width * height / ((x2 - x1) * (y2 - y1))
    return shares
