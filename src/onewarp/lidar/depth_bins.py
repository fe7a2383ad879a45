"""`img_depth`: the depth target that Paddle3D trains BEVFusion with."""

import math
from collections.abc import Sequence

import numpy as np

from ..geometry.size import Size
from ..kernels.jit import kernel
from .cloud import Cloud
from .kernels import nearest_depths
from .scene import Scene

BLOCK = 8
REACH = 6  # standard deviations, past which a bin's mass is under a billionth


def depth_targets(
    cloud: Cloud,
    views: np.ndarray,
    sizes: Sequence[Size],
    bins: Sequence[float],
    std: float,
    scene: Scene,
) -> np.ndarray:
    """N x H/8 x W/8 x (1 + bins), for the images as they were loaded."""
    points, (low, high, step) = cloud.render(), bins
    least = np.zeros((len(views), *np.max(sizes, 0) // BLOCK), np.float32)
    for plane, view, (height, width) in zip(least, views, sizes, strict=True):
        # Paddle3D rounds to the nearest pixel, and leaves out a border of one.
        rows = np.array([view[0] + view[2] / 2, view[1] + view[2] / 2, view[2], view[2]])
        limits = np.array([1.5, 1.5, 1, width - 0.5, height - 0.5, math.inf])
        nearest_depths(points, rows.ravel(), limits, BLOCK, plane)
    targets = np.zeros((*least.shape, 1 + math.floor((high - low) / step + 1e-9)), np.float32)
    _spread(least.ravel(), float(low), float(step), float(std), targets.reshape(least.size, -1))
    return targets


@kernel
def _spread(depths: np.ndarray, low: float, step: float, std: float, out: np.ndarray) -> None:
    bins, unit = out.shape[1] - 1, 1 / (std * math.sqrt(2))
    for n in range(len(depths)):
        out[n, 0] = depths[n]
        offset = low - depths[n]
        first = int(min(max((-offset - REACH * std) / step, 0), bins))
        end = int(min(max((-offset + REACH * std) / step + 1, 0), bins))
        below = math.erf((offset + first * step) * unit) if first < end else 0.0
        for bin in range(first, end):
            above = math.erf((offset + (bin + 1) * step) * unit)
            out[n, 1 + bin], below = (above - below) / 2, above
