"""Pixel filters that count levels. Each maps an HWC array of 256 levels to another."""

from collections.abc import Callable

import numpy as np
from numpy import float32 as f32

from ...kernels.jit import fast_kernel
from ...picture.color import LUMA

LEVELS = np.arange(256)


def by_histogram(curve: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """Map each channel by the 256 levels that `curve` makes of its 256 counts."""
    levels = np.ascontiguousarray(
        image if image.dtype == np.uint8 else np.rint(image).clip(0, 255), np.uint8
    )
    tables = np.array([curve(counts) for counts in _count(levels)]).clip(0, 255).astype(np.uint8)
    return _look_up(levels, tables)


def equalized(counts: np.ndarray) -> np.ndarray:
    """AutoAugment's and Pillow's curve."""
    step = (counts.sum() - counts[counts > 0][-1]) // 255
    return (counts.cumsum() - counts + step // 2) // step if step else LEVELS


def stretched(cutoff: float, counts: np.ndarray) -> np.ndarray:
    """From the darkest to the brightest level, after a share `cutoff` at each end is set aside."""
    aside = int(counts.sum() * cutoff)
    low = np.searchsorted(counts.cumsum(), aside, "right")
    high = 255 - np.searchsorted(counts[::-1].cumsum(), aside, "right")
    return (LEVELS - low) * 255 // (high - low) if high > low else LEVELS


def clahe(limit: float, tiles: int, image: np.ndarray) -> np.ndarray:
    """Equalise the grey level tile by tile, and move all channels by its change."""
    gray = image @ np.array(LUMA, f32) if image.shape[2] == 3 else image[..., 0].astype(f32)
    levels = np.rint(gray).clip(0, 255).astype(np.uint8)
    rows = [
        np.array_split(row, min(tiles, row.shape[1]), 1)
        for row in np.array_split(levels, min(tiles, len(levels)))
    ]
    counts = np.array([[_count(tile[..., None].copy())[0] for tile in row] for row in rows], f32)
    pixels = counts.sum(2, keepdims=True)
    counts = np.minimum(counts, np.maximum(limit * pixels / 256, 1))
    counts += (pixels - counts.sum(2, keepdims=True)) / 256
    curves = (counts.cumsum(2) * 255 / pixels).astype(f32)
    return (image + (_between_tiles(levels, curves) - levels)[..., None]).clip(0, 255)


@fast_kernel
def _count(levels: np.ndarray) -> np.ndarray:
    counts = np.zeros((levels.shape[2], 256), np.int64)
    pixels = levels.reshape(-1, len(counts))
    for i in range(len(pixels)):
        for c in range(len(counts)):
            counts[c, pixels[i, c]] += 1
    return counts


@fast_kernel
def _look_up(levels: np.ndarray, tables: np.ndarray) -> np.ndarray:
    pixels = levels.reshape(-1, len(tables))
    out = np.empty_like(pixels)
    for i in range(len(pixels)):
        for c in range(len(tables)):
            out[i, c] = tables[c, pixels[i, c]]
    return out.reshape(levels.shape)


@fast_kernel
def _between_tiles(levels: np.ndarray, curves: np.ndarray) -> np.ndarray:
    (height, width), (rows, columns, _) = levels.shape, curves.shape
    out = np.empty((height, width), f32)
    for y in range(height):
        v = min(max((y + 0.5) * rows / height - 0.5, 0.0), rows - 1.0)
        above, below, down = curves[int(v)], curves[min(int(v) + 1, rows - 1)], v - int(v)
        for x in range(width):
            u = min(max((x + 0.5) * columns / width - 0.5, 0.0), columns - 1.0)
            left, right, across, level = (
                int(u),
                min(int(u) + 1, columns - 1),
                u - int(u),
                levels[y, x],
            )
            top = above[left, level] * (1 - across) + above[right, level] * across
            bottom = below[left, level] * (1 - across) + below[right, level] * across
            out[y, x] = top * (1 - down) + bottom * down
    return out
