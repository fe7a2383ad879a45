"""The samplers for every other image: HWC float32, with any number of channels.

Their arguments are those in `resizing`. A weight of zero is skipped, so NaN does not spread.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel
from ..runs import span
from ..taps import taps
from .colors import color_row
from .rows import new_row
from .storing import store_row
from .warping import locate


@fast_kernel
def resize_floats(
    pixels: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    left, right = span(runs)
    top, height, channels = runs[0, 0], runs[-1, 0] + 1 - runs[0, 0], pixels.shape[2]
    x_start, y_start = back[0] * (left + 0.5) + back[2], back[4] * (top + 0.5) + back[5]
    columns, across = taps(right - left, x_start, back[0], region[0], region[2], kind)
    rows, down = taps(height, y_start, back[4], region[1], region[3], kind)
    line, row = np.empty(pixels.shape[1] * channels, f32), new_row(channels, right - left)
    for r in range(len(runs)):
        y, x, count = runs[r, 0], runs[r, 1] - left, runs[r, 2] - runs[r, 1]
        first, last = columns[x], columns[x + count - 1]
        low, high = min(first, last), max(first, last) + len(across)
        sums = line[low * channels : high * channels]
        sums[:] = 0
        for tap in range(len(down)):
            source, weight = pixels[rows[y - top] + tap, low:high].reshape(-1), down[tap, y - top]
            for i in range(index(len(sums) if weight else 0)):
                sums[i] += source[i] * weight
        for c in range(channels):
            plane, at = row[c], columns[x:]
            plane[:count] = 0
            for tap in range(len(across)):
                weights, shifted = across[tap, x:], line[tap * channels + c :]
                for i in range(index(count)):
                    plane[i] += (
                        shifted[index(at[i] * channels)] * weights[i] if weights[i] else f32(0)
                    )
        color_row(row, count, program)
        store_row(row, y, x + left, count, out, shape)


@fast_kernel
def warp_floats(
    pixels: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    row, points = new_row(pixels.shape[2], shape[4]), new_row(2, shape[4])
    for r in range(len(runs)):
        y, x, count = runs[r, 0], runs[r, 1], runs[r, 2] - runs[r, 1]
        locate(back, region, kind, y, x, count, points)
        sample_points(pixels, points[0, :count], points[1, :count], row)
        color_row(row, count, program)
        store_row(row, y, x, count, out, shape)


@fast_kernel
def sample_points(pixels: np.ndarray, xs: np.ndarray, ys: np.ndarray, row: np.ndarray) -> None:
    """Bilinear, at places that lie between the first and the last pixel centre."""
    for i in range(len(xs)):
        x, y = index(xs[i]), index(ys[i])
        right, down = xs[i] - f32(x), ys[i] - f32(y)
        x1, y1 = x + index(right > 0), y + index(down > 0)
        for c in range(index(len(row))):
            above, below = pixels[y, x, c], pixels[y1, x, c]
            if right > 0:
                above += (pixels[y, x1, c] - above) * right
                below += (pixels[y1, x1, c] - below) * right
            row[c, i] = above + (below - above) * down if down > 0 else above
