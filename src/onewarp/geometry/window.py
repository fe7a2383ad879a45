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
    left, top = right, bottom = window[0]
    for x, y in window:
        if x < left:
            left = x
        elif x > right:
            right = x
        if y < top:
            top = y
        elif y > bottom:
            bottom = y
    return left, top, right, bottom


def covers(old: Size, matrix: Matrix, new: Size) -> bool:
    """Whether the old frame, once moved, leaves no part of the new one empty."""
    a, b, c, d, e, f, g, h, i = matrix
    if i == 1 and not (b or d or g or h):
        left, right = (c, c + a * old[1]) if a > 0 else (c + a * old[1], c)
        top, bottom = (f, f + e * old[0]) if e > 0 else (f + e * old[0], f)
        return left < SLACK > top and right > new[1] - SLACK and bottom > new[0] - SLACK
    a, b, c, d, e, f, g, h, i = inverse(matrix)
    height, width = old[0] + SLACK, old[1] + SLACK
    for x, y in (0, 0), (new[1], new[0]), (new[1], 0), (0, new[0]):
        w = g * x + h * y + i
        if not (
            -SLACK <= a * x + b * y + c <= width * w and -SLACK <= d * x + e * y + f <= height * w
        ):
            return False
    return True


def move_into(window: Window, matrix: Matrix, size: Size) -> Window:
    """Move, then cut. Most windows are upright rectangles, which need no polygon clipping."""
    a, b, c, d, e, f, g, h, i = matrix
    if len(window) != 4 or i != 1 or b or d or g or h:
        return cut(move(window, matrix), size)
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = window
    if x0 != x3 or x1 != x2 or y0 != y1 or y2 != y3:
        return cut(move(window, matrix), size)
    x0, y0, x2, y2, (height, width) = a * x0 + c, e * y0 + f, a * x2 + c, e * y2 + f, size
    x0, x2 = (
        0.0 if x0 < 0 else width if x0 > width else x0,
        0.0 if x2 < 0 else width if x2 > width else x2,
    )
    y0, y2 = (
        0.0 if y0 < 0 else height if y0 > height else y0,
        0.0 if y2 < 0 else height if y2 > height else y2,
    )
    return ((x0, y0), (x2, y0), (x2, y2), (x0, y2)) if x0 != x2 and y0 != y2 else ()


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
