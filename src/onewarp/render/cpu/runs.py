"""Sharing a picture's pixels out among its layers, top first, so that each is written once."""

import functools
import math

import numpy as np

from ...kernels.jit import kernel

TIE = 1e-6  # an edge through a pixel's centre must fall the same way whatever the rounding


@functools.lru_cache(8)
def unclaimed(height: int, width: int) -> np.ndarray:
    """Runs (y, first x, x past the end) that cover a whole picture. Nobody writes to them."""
    runs = np.zeros((height, 3), np.int64)
    runs[:, 0], runs[:, 2] = np.arange(height), width
    return runs


@kernel
def claim(free: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split runs, which are sorted by row, into those inside a convex window and the rest."""
    first, stop = free[0, 0], free[-1, 0] + 1
    lefts, rights = np.full(stop, np.inf), np.full(stop, -np.inf)
    for i in range(len(window)):
        x0, y0, x1, y1 = window[i - 1, 0], window[i - 1, 1], window[i, 0], window[i, 1]
        low, high = min(y0, y1) - 0.5 - TIE, max(y0, y1) - 0.5 - TIE
        if low < high and low < stop and high > first:
            slope = (x1 - x0) / (y1 - y0)
            for y in range(math.ceil(max(low, first)), math.ceil(min(high, stop))):
                x = x0 + slope * min(max(y + 0.5 - y0, min(y1 - y0, 0.0)), max(y1 - y0, 0.0))
                lefts[y], rights[y] = min(lefts[y], x - 0.5 - TIE), max(rights[y], x - 0.5 - TIE)
    inside, rest = np.empty((len(free), 3), np.int64), np.empty((2 * len(free), 3), np.int64)
    claimed = left_over = 0
    for i in range(len(free)):
        y, start, end = free[i, 0], free[i, 1], free[i, 2]
        left = right = end
        if lefts[y] < rights[y] and lefts[y] < end and rights[y] > start:
            left, right = math.ceil(max(lefts[y], start)), math.ceil(min(rights[y], end))
        if left < right:
            inside[claimed, 0], inside[claimed, 1], inside[claimed, 2] = y, left, right
            claimed += 1
        for a, b in (start, left), (right, end):
            if a < b:
                rest[left_over, 0], rest[left_over, 1], rest[left_over, 2] = y, a, b
                left_over += 1
    return inside[:claimed], rest[:left_over]


@kernel
def span(runs: np.ndarray) -> tuple[int, int]:
    """The first column that any run touches, and the one past the last."""
    left, right = runs[0, 1], runs[0, 2]
    for i in range(len(runs)):
        left, right = min(left, runs[i, 1]), max(right, runs[i, 2])
    return left, right
