"""Sharing a picture's pixels out among its layers, top first, so that each is written once.

A **run** is a stretch of one row. Runs are an array of N x 3 integers, sorted by row.
"""

import functools
import math

import numpy as np
from numpy import uint64 as index

from ..kernels.jit import kernel

Y, START, STOP = range(3)  # places in a run
TIE = 1e-6  # an edge through a pixel's centre must fall the same way whatever the rounding


@functools.lru_cache(8)
def whole_rows(height: int, width: int) -> np.ndarray:
    """Runs that cover a whole picture. Nobody writes to them."""
    runs = np.zeros((height, 3), np.int64)
    runs[:, Y], runs[:, STOP] = np.arange(height), width
    return runs


@kernel
def claim(free: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split runs into those inside a convex window and the rest."""
    first, stop = free[0, Y], free[-1, Y] + 1
    lefts, rights = np.full(stop, np.inf), np.full(stop, -np.inf)
    for i in range(len(window)):
        x0, y0, x1, y1 = window[i - 1, 0], window[i - 1, 1], window[i, 0], window[i, 1]
        low, high = min(y0, y1) - 0.5 - TIE, max(y0, y1) - 0.5 - TIE
        if low < high and low < stop and high > first:
            slope, least, most = (x1 - x0) / (y1 - y0), min(y1 - y0, 0.0), max(y1 - y0, 0.0)
            for y in range(index(math.ceil(max(low, first))), index(math.ceil(min(high, stop)))):
                x = x0 + slope * min(max(np.int64(y) + 0.5 - y0, least), most) - 0.5 - TIE
                lefts[y], rights[y] = min(lefts[y], x), max(rights[y], x)
    inside, rest = np.empty((len(free), 3), np.int64), np.empty((2 * len(free), 3), np.int64)
    claimed = left_over = index(0)
    for i in range(len(free)):
        y, start, end = free[i, Y], free[i, START], free[i, STOP]
        low, high, left, right = lefts[index(y)], rights[index(y)], end, end
        if low < high and low < end and high > start:
            left, right = math.ceil(max(low, start)), math.ceil(min(high, end))
        if left < right:
            inside[claimed, Y], inside[claimed, START], inside[claimed, STOP] = y, left, right
            claimed += index(1)
        for a, b in (start, left), (right, end):
            if a < b:
                rest[left_over, Y], rest[left_over, START], rest[left_over, STOP] = y, a, b
                left_over += index(1)
    return inside[:claimed], rest[:left_over]


@kernel
def box(runs: np.ndarray) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the pixels in some runs."""
    left, right = runs[0, START], runs[0, STOP]
    for i in range(len(runs)):
        left, right = min(left, runs[i, START]), max(right, runs[i, STOP])
    return left, runs[0, Y], right, runs[-1, Y] + 1


@kernel
def longest(runs: np.ndarray) -> int:
    most = 0
    for i in range(len(runs)):
        most = max(most, runs[i, STOP] - runs[i, START])
    return most
