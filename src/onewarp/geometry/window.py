"""Convex windows, as tuples of (x, y) corners."""

from .matrix import Matrix, inverse
from .size import Size

Window = tuple[tuple[float, float], ...]
Bounds = tuple[float, float, float, float]

SLACK = 1e-6  # a corner this near an edge is on it


def frame(size: Size) -> Window:
    height, width = float(size[0]), float(size[1])
    return (0.0, 0.0), (width, 0.0), (width, height), (0.0, height)


def move(window: Window, matrix: Matrix) -> Window:
    a, b, c, d, e, f, g, h, i = matrix
    if g == 0 == h and i == 1:
        return tuple([(a * x + b * y + c, d * x + e * y + f) for x, y in window])
    return tuple(
        ((a * x + b * y + c) / w, (d * x + e * y + f) / w)
        for x, y in window
        for w in [g * x + h * y + i]
    )


def bounds(window: Window) -> Bounds:
    xs, ys = zip(*window, strict=False)
    return min(xs), min(ys), max(xs), max(ys)


def covers(old: Size, matrix: Matrix, new: Size) -> bool:
    """Whether the old frame, once moved, leaves no part of the new one empty."""
    a, b, c, d, e, f, g, h, i = inverse(matrix)
    height, width = old[0] + SLACK, old[1] + SLACK
    for x, y in (0, 0), (new[1], new[0]), (new[1], 0), (0, new[0]):
        w = g * x + h * y + i
        if not (
            -SLACK <= a * x + b * y + c <= width * w and -SLACK <= d * x + e * y + f <= height * w
        ):
            return False
    return True


def cut(window: Window, size: Size) -> Window:
    """What lies inside a frame of this size; empty if nothing does."""
    left, top, right, bottom = bounds(window)
    height, width = size
    if left < -SLACK:
        window = _cut_side(window, 0, 0.0, 1.0)
    if right > width + SLACK:
        window = _cut_side(window, 0, float(width), -1.0)
    if top < -SLACK:
        window = _cut_side(window, 1, 0.0, 1.0)
    if bottom > height + SLACK:
        window = _cut_side(window, 1, float(height), -1.0)
    return window


def _cut_side(window: Window, axis: int, edge: float, sign: float) -> Window:
    if not window:
        return window
    kept = []
    last = window[-1]
    last_depth = sign * (last[axis] - edge)
    for point in window:
        depth = sign * (point[axis] - edge)
        if (depth > 0) != (last_depth > 0):
            along = last[1 - axis]
            along += (point[1 - axis] - along) * last_depth / (last_depth - depth)
            kept.append((along, edge) if axis else (edge, along))
        if depth > 0:
            kept.append(point)
        last, last_depth = point, depth
    return tuple(kept)


def center(window: Window) -> tuple[float, float]:
    """A point well inside."""
    (left, top), (right, bottom) = window[0], window[len(window) // 2]
    return (left + right) / 2, (top + bottom) / 2
