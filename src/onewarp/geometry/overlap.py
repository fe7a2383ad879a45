"""How much upright boxes overlap."""

from collections.abc import Sequence

import numpy as np

from ..kernels.jit import helper_kernel, kernel


@helper_kernel
def box_overlap(
    box: np.ndarray, left: float, top: float, right: float, bottom: float
) -> tuple[float, float]:
    """Their IoU, and the share of `box` that is inside: exactly 1 for all of it, 0 without area."""
    x1, y1, x2, y2 = np.float64(box[0]), np.float64(box[1]), np.float64(box[2]), np.float64(box[3])
    width, height = min(x2, right) - max(x1, left), min(y2, bottom) - max(y1, top)
    if not (width > 0 and height > 0):
        return 0.0, 0.0
    shared, own = width * height, (x2 - x1) * (y2 - y1)
    return shared / (own + (right - left) * (bottom - top) - shared), shared / own


def coverage(boxes: np.ndarray, window: Sequence[float]) -> np.ndarray:
    """The share of each box's area that lies in the window x1, y1, x2, y2."""
    return _coverage(boxes, *map(float, window))


@kernel
def _coverage(
    boxes: np.ndarray, left: float, top: float, right: float, bottom: float
) -> np.ndarray:
    shares = np.empty(len(boxes))
    for n in range(len(boxes)):
        shares[n] = box_overlap(boxes[n], left, top, right, bottom)[1]
    return shares
