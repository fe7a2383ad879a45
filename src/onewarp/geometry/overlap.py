"""How much boxes and shapes overlap."""

import math
from collections.abc import Sequence

import numpy as np

from ..kernels.jit import inner_kernel, kernel
from .clipping import Extent
from .outlines import Outlines
from .raster import Runs, runs_of

LEAST_LINES = 32  # across two shapes, which measures their overlap to a few parts in a thousand
MOST_LINES = 4096
EVERYWHERE = -1e30, -1e30, 1e30, 1e30


@kernel
def box_at(boxes: np.ndarray, n: int) -> tuple[float, float, float, float]:
    """A function with many branches compiles several times as fast on this as on an array."""
    return boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]


@kernel
def box_overlap(
    box: Sequence[float], left: float, top: float, right: float, bottom: float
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
        shares[n] = box_overlap(box_at(boxes, n), left, top, right, bottom)[1]
    return shares


@kernel
def shared_area(
    boxes: np.ndarray, outlines: Outlines, first: int, second: int, window: Extent, least: float
) -> float:
    """The area of a window that is in both of two objects, each its rings or else its box.
    `boxes` lie around the rings. If they share no more than `least`, that is all it measures."""
    left, top, right, bottom = window = common(common(window, boxes[first]), boxes[second])
    most = max(right - left, 0.0) * max(bottom - top, 0.0)
    if most <= least:
        return most
    if outlines.objects[first] == outlines.objects[first + 1]:
        return area_within(boxes, outlines, second, window)
    if outlines.objects[second] == outlines.objects[second + 1]:
        return area_within(boxes, outlines, first, window)
    one, spacing = _scan(outlines, first, top, bottom)
    other, _ = _scan(outlines, second, top, bottom)
    total = 0.0
    for line in range(len(one.lines) - 1):
        i, j = one.lines[line], other.lines[line]
        while i < one.lines[line + 1] and j < other.lines[line + 1]:
            start = max(max(one.starts[i], other.starts[j]), left)
            total += max(min(min(one.stops[i], other.stops[j]), right) - start, 0)
            if one.stops[i] < other.stops[j]:
                i += 1
            else:
                j += 1
    return total * spacing


@kernel
def area_within(boxes: np.ndarray, outlines: Outlines, row: int, window: Extent) -> float:
    """The area of one such object inside a window."""
    left, top, right, bottom = common(window, boxes[row])
    most = max(right - left, 0.0) * max(bottom - top, 0.0)
    if most == 0 or outlines.objects[row] == outlines.objects[row + 1]:
        return most
    runs, spacing = _scan(outlines, row, top, bottom)
    total = 0.0
    for i in range(runs.lines[-1]):
        total += max(min(runs.stops[i], right) - max(runs.starts[i], left), 0)
    return total * spacing


@inner_kernel
def common(window: Extent, box: np.ndarray) -> Extent:
    """What a window and a box share; inside out if nothing."""
    left, top, right, bottom = window
    return max(left, box[0]), max(top, box[1]), min(right, box[2]), min(bottom, box[3])


@kernel
def _scan(outlines: Outlines, row: int, top: float, bottom: float) -> tuple[Runs, float]:
    """An object's runs on evenly spaced lines, and their spacing. Each row of pixels gets a
    whole number of lines, so that a traced mask is measured exactly."""
    height = bottom - top
    rows = math.ceil(min(height, MOST_LINES))
    lines = rows * math.ceil(LEAST_LINES / rows)
    rings = outlines.rings[outlines.objects[row] : outlines.objects[row + 1] + 1]
    return runs_of(outlines.points, rings, top, lines / height, 0, lines), height / lines
