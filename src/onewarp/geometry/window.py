"""Convex windows, as tuples of (x, y) corners."""

import functools

from .matrix import IDENTITY, Matrix, inverse
from .size import Size

Window = tuple[tuple[float, float], ...]
Bounds = tuple[float, float, float, float]

SLACK = 1e-6  # a corner this near an edge is on it


class Rectangle(tuple[tuple[float, float], ...]):
    """An upright window, clockwise from its top left. Most are, and need no polygon clipping."""

    __slots__ = ()


def rectangle(left: float, top: float, right: float, bottom: float) -> Window:
    return Rectangle(((left, top), (right, top), (right, bottom), (left, bottom)))


@functools.lru_cache(1024)
def frame(size: Size) -> Window:
    return rectangle(0.0, 0.0, float(size[1]), float(size[0]))


def move(window: Window, matrix: Matrix) -> Window:
    a, b, c, d, e, f, g, h, i = matrix
    if g == 0.0 == h and i == 1.0:
        return tuple([(a * x + b * y + c, d * x + e * y + f) for x, y in window])
    return tuple(
        ((a * x + b * y + c) / w, (d * x + e * y + f) / w)
        for x, y in window
        for w in [g * x + h * y + i]
    )


def bounds(window: Window) -> Bounds:
    if type(window) is Rectangle:
        return window[0] + window[2]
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
    if i == 1.0 and not (b or d or g or h):
        left, right = (c, c + a * old[1]) if a > 0.0 else (c + a * old[1], c)
        if left >= SLACK or right + SLACK <= new[1]:
            return False
        top, bottom = (f, f + e * old[0]) if e > 0.0 else (f + e * old[0], f)
        return top < SLACK and bottom + SLACK > new[0]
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
    """Move, then cut."""
    a, b, c, d, e, f, g, h, i = matrix
    if type(window) is not Rectangle or b or d or g or h or i != 1.0:
        return cut(move(window, matrix), size)
    (left, top), _, (right, bottom), _ = window
    if a < 0.0:
        left, right = right, left
    if e < 0.0:
        top, bottom = bottom, top
    left, top, right, bottom = a * left + c, e * top + f, a * right + c, e * bottom + f
    left, top = left if left > 0.0 else 0.0, top if top > 0.0 else 0.0
    width, height = float(size[1]), float(size[0])
    right, bottom = right if right < width else width, bottom if bottom < height else height
    return rectangle(left, top, right, bottom) if left < right and top < bottom else ()


def bounds_before(window: Window, matrix: Matrix) -> Bounds:
    """The bounds that a window had before a matrix moved it."""
    if matrix is IDENTITY:
        return bounds(window)
    a, b, c, d, e, f, g, h, i = matrix
    if b or d or g or h or i != 1.0:
        return bounds(move(window, inverse(matrix)))
    left, top, right, bottom = bounds(window)
    if a < 0.0:
        left, right = right, left
    if e < 0.0:
        top, bottom = bottom, top
    return (left - c) / a, (top - f) / e, (right - c) / a, (bottom - f) / e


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
        if (depth > 0.0) != (last_depth > 0.0):
            along = last[1 - axis]
            along += (point[1 - axis] - along) * last_depth / (last_depth - depth)
            kept.append((along, edge) if axis else (edge, along))
        if depth > 0.0:
            kept.append(point)
        last, last_depth = point, depth
    return tuple(kept)


def center(window: Window) -> tuple[float, float]:
    """A point well inside."""
    (left, top), (right, bottom) = window[0], window[len(window) // 2]
    return (left + right) * 0.5, (top + bottom) * 0.5
