"""The pixels of a smooth distortion."""

from collections.abc import Sequence

import numpy as np
from numpy import float32 as f32

from ...geometry.field import displacement
from ...kernels.jit import fast_kernel
from ..cpu.floats import sample_points
from ..cpu.rows import clamp


def remap(grid: np.ndarray, fill: Sequence[float], nearest: bool, image: np.ndarray) -> np.ndarray:
    out = np.empty(image.shape, f32)
    _remap(image.astype(f32, order="C"), grid, np.array(fill, f32), nearest, out)
    return out


@fast_kernel
def _remap(
    pixels: np.ndarray, grid: np.ndarray, fill: np.ndarray, nearest: bool, out: np.ndarray
) -> None:
    height, width, channels = pixels.shape
    xs, ys, inside = np.empty(width, f32), np.empty(width, f32), np.empty(width, np.bool_)
    row = np.empty((channels, width), f32)
    for y in range(height):
        for x in range(width):
            dx, dy = displacement(grid, height, width, x + 0.5, y + 0.5)
            u, v = x + dx, y + dy
            inside[x] = -0.5 <= u < width - 0.5 and -0.5 <= v < height - 0.5
            if nearest:
                u, v = np.floor(u + 0.5), np.floor(v + 0.5)
            xs[x], ys[x] = (
                clamp(f32(u), f32(0), f32(width - 1)),
                clamp(f32(v), f32(0), f32(height - 1)),
            )
        sample_points(pixels, xs, ys, row)
        for x in range(width):
            for c in range(channels):
                out[y, x, c] = row[c, x] if inside[x] else fill[c]
