"""Pixel filters that count levels."""

from collections.abc import Callable

import numpy as np
from numpy import float32 as f32

from ...kernels.jit import fast_kernel
from ...picture.color import LUMA
from .levels import Span

Curve = Callable[[np.ndarray], np.ndarray]  # from the count of each level to its new level


def by_histogram(curve: Curve, white: float | None, image: np.ndarray) -> np.ndarray:
    """Map each channel by its own curve, over 256 levels if white is 255 and else 65,536."""
    span, kind = Span.of(image, white), np.uint8 if white == 255 else np.uint16
    levels, top = span.levels(image, kind), np.iinfo(kind).max
    counts = _count(levels, top + 1)
    missing = np.isnan(image) if white is None else None
    if missing is not None:
        counts[:, 0] -= missing.sum((0, 1))
    tables = np.array([curve(each) for each in counts]).clip(0, top).astype(kind)
    values = span.values(_look_up(levels, tables), top)
    return values if missing is None else np.where(missing, np.float32(np.nan), values)


def clahe(limit: float, tiles: int, white: float | None, image: np.ndarray) -> np.ndarray:
    """Equalise the grey level tile by tile, and move all three channels by its change."""
    span = Span.of(image, white)
    values = (image.astype(f32) - span.low) * (255 / (span.high - span.low))
    grays = values @ np.array(LUMA, f32)[:, None] if image.shape[2] == 3 else values
    changes = [_change(gray, limit, tiles) for gray in np.moveaxis(grays, 2, 0)]
    return span.values((values + np.dstack(changes)).clip(0, 255), 255)


def _change(gray: np.ndarray, limit: float, tiles: int) -> np.ndarray:
    levels = Span(0, 255).levels(gray, np.uint8)
    rows = [
        np.array_split(row, min(tiles, row.shape[1]), 1)
        for row in np.array_split(levels, min(tiles, len(levels)))
    ]
    counts = np.array([[_count(t[..., None].copy(), 256)[0] for t in row] for row in rows], f32)
    pixels = counts.sum(2, keepdims=True)
    counts = np.minimum(counts, np.maximum(limit * pixels / 256, 1))
    counts += (pixels - counts.sum(2, keepdims=True)) / 256
    curves = (counts.cumsum(2) * 255 / pixels).astype(f32)
    # Between two levels the curve is a line, so that a deep image keeps its detail.
    below = Span(0, 255).levels(np.floor(gray), np.uint8)
    low, high = (_between_tiles(each, curves) for each in (below, np.minimum(below, 254) + 1))
    return low + (high - low) * (gray - below) - gray


@fast_kernel
def _count(levels: np.ndarray, bins: int) -> np.ndarray:
    counts = np.zeros((levels.shape[2], bins), np.int64)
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
