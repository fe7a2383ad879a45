"""Pixel filters that need real neighbours. Each maps an HWC array to one of the same shape."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel


def convolve(kernels: tuple[np.ndarray, ...], image: np.ndarray) -> np.ndarray:
    """Correlate with each 2-D kernel of odd sides in turn, mirroring the image at its edges."""
    for weights in kernels:
        wider = _mirrored(image.astype(f32, copy=False), weights.shape)
        image = _correlate(wider, weights.astype(f32), image.shape[2]).reshape(image.shape)
    return image


def gaussian(sigma: float, radius: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The two kernels of a Gaussian blur, which reach three sigmas unless told otherwise."""
    radius = int(3 * sigma + 0.5) if radius is None else radius
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-6)) ** 2)[None]
    return weights / weights.sum(), weights.T / weights.sum()


def median(size: int, image: np.ndarray) -> np.ndarray:
    pixels = image if image.dtype == np.uint8 else image.astype(f32)
    return _median(_mirrored(pixels, (size, size)), size, image.shape[2]).reshape(image.shape)


def _mirrored(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    wider = np.pad(image, [(shape[0] // 2,) * 2, (shape[1] // 2,) * 2, (0, 0)], "reflect")
    return wider.reshape(len(wider), -1)


@fast_kernel
def _correlate(rows: np.ndarray, weights: np.ndarray, channels: int) -> np.ndarray:
    height, width = weights.shape
    out = np.zeros((len(rows) - height + 1, rows.shape[1] - (width - 1) * channels), f32)
    for y in range(len(out)):
        total = out[y]
        for dy in range(height):
            for dx in range(width):
                weight, source = weights[dy, dx], rows[y + dy, dx * channels :]
                for i in range(index(len(total) if weight else 0)):
                    total[i] += weight * source[i]
    return out


@fast_kernel
def _median(rows: np.ndarray, size: int, channels: int) -> np.ndarray:
    """Half a selection sort, on whole rows at once, so that every comparison is a vector one."""
    out = np.empty((len(rows) - size + 1, rows.shape[1] - (size - 1) * channels), rows.dtype)
    near, count = np.empty((size * size, out.shape[1]), rows.dtype), index(out.shape[1])
    for y in range(len(out)):
        for k in range(len(near)):
            source, copy = rows[y + k // size, k % size * channels :], near[k]
            for i in range(count):
                copy[i] = source[i]
        for k in range(len(near) // 2 + 1):
            for other in range(k + 1, len(near)):
                low, high = near[k], near[other]
                for i in range(count):
                    a, b = low[i], high[i]
                    low[i], high[i] = a if a < b else b, b if a < b else a
        middle, line = near[len(near) // 2], out[y]
        for i in range(count):
            line[i] = middle[i]
    return out
