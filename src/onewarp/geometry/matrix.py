"""3 x 3 matrices as tuples of nine floats, row by row: far quicker than NumPy at this size."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Matrix = tuple[float, ...]

IDENTITY: Matrix = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
TINY = 1e-9  # what rounding leaves of a zero after a few products
HUGE = 1e9


def as_matrix(value: Any) -> Matrix:
    """Read a 2 x 3 or 3 x 3 matrix, and refuse one that cannot map a picture."""
    if type(value) is not tuple or len(value) != 9:
        array = np.asarray(value, np.float64)
        if array.shape not in ((2, 3), (3, 3), (9,)):
            raise ValueError(f"a warp takes a 2 x 3 or 3 x 3 matrix; got shape {array.shape}")
        value = (*array.ravel().tolist(), 0.0, 0.0, 1.0)[:9]
    if value[8] != 1.0 and abs(value[8]) > TINY:
        value = tuple(entry / value[8] for entry in value)
    if not (math.hypot(*value) < HUGE and abs(determinant(value)) > TINY * TINY):
        raise ValueError(f"a warp needs a finite, invertible matrix under {HUGE:g}; got {value}")
    return value


def multiply(last: Matrix, first: Matrix) -> Matrix:
    """The product, in the usual order: the matrix on the right acts first."""
    if first is IDENTITY:
        return last
    if last is IDENTITY:
        return first
    a, b, c, d, e, f, g, h, i = last
    j, k, l, m, n, o, p, q, r = first  # noqa: E741
    if g or h or p or q or r != 1.0:
        return (
            a * j + b * m + c * p, a * k + b * n + c * q, a * l + b * o + c * r,
            d * j + e * m + f * p, d * k + e * n + f * q, d * l + e * o + f * r,
            g * j + h * m + i * p, g * k + h * n + i * q, g * l + h * o + i * r,
        )  # fmt: skip
    if b or d:
        return (
            a * j + b * m, a * k + b * n, a * l + b * o + c,
            d * j + e * m, d * k + e * n, d * l + e * o + f, g, h, i,
        )  # fmt: skip
    return a * j, a * k, a * l + c, e * m, e * n, e * o + f, g, h, i


def product(*matrices: Matrix) -> Matrix:
    return functools.reduce(multiply, matrices, IDENTITY)


def determinant(matrix: Matrix) -> float:
    a, b, c, d, e, f, g, h, i = matrix
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


def inverse(matrix: Matrix) -> Matrix:
    a, b, c, d, e, f, g, h, i = matrix
    if i == 1.0 and not (g or h):
        k = a * e - b * d
        return e / k, -b / k, (b * f - c * e) / k, -d / k, a / k, (c * d - a * f) / k, 0.0, 0.0, 1.0
    k = determinant(matrix)
    return (
        (e * i - f * h) / k, (c * h - b * i) / k, (b * f - c * e) / k,
        (f * g - d * i) / k, (a * i - c * g) / k, (c * d - a * f) / k,
        (d * h - e * g) / k, (b * g - a * h) / k, (a * e - b * d) / k,
    )  # fmt: skip


def translation(x: float, y: float) -> Matrix:
    return 1.0, 0.0, float(x), 0.0, 1.0, float(y), 0.0, 0.0, 1.0


def scaling(x: float, y: float) -> Matrix:
    return float(x), 0.0, 0.0, 0.0, float(y), 0.0, 0.0, 0.0, 1.0


def rotation(degrees: float) -> Matrix:
    """A turn about the origin, anticlockwise on screen. Quarter turns are exact."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if degrees % 90 == 0:
        cos, sin = float(round(cos)), float(round(sin))
    return cos, sin, 0.0, -sin, cos, 0.0, 0.0, 0.0, 1.0


def shearing(x: float, y: float) -> Matrix:
    """Slide x with y, then y with x, by these angles in degrees."""
    a, b = math.tan(math.radians(x)), math.tan(math.radians(y))
    return 1.0, a, 0.0, b, 1.0 + a * b, 0.0, 0.0, 0.0, 1.0


def between_corners(old: Iterable[Sequence[float]], new: Iterable[Sequence[float]]) -> Matrix:
    """The perspective that takes four points to four others."""
    equations, sides = [], []
    for (x, y), (u, v) in zip(old, new, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
        sides += [u, v]
    return *np.linalg.solve(equations, sides).tolist(), 1.0


def is_separable(matrix: Matrix) -> bool:
    """Whether rows stay rows and columns stay columns."""
    return abs(matrix[1]) + abs(matrix[3]) < TINY and matrix[6] == 0.0 == matrix[7]


def swaps_axes(matrix: Matrix) -> bool:
    return abs(matrix[0]) + abs(matrix[4]) < TINY and matrix[6] == 0.0 == matrix[7]


def is_copy(matrix: Matrix) -> bool:
    """Whether it is made of flips, quarter turns and whole-pixel shifts."""
    a, b, c, d, e, f, g, h, _ = matrix
    if abs(abs(a + b) - 1.0) + abs(abs(d + e) - 1.0) + abs(a * b) + abs(d * e) > TINY or g or h:
        return False
    return (c + 1e-6) % 1.0 <= 2e-6 and (f + 1e-6) % 1.0 <= 2e-6


def scales(matrix: Matrix, x: float = 0.0, y: float = 0.0) -> tuple[float, float]:
    """How long a unit step in x, and one in y, become; measured where the output is (x, y)."""
    a, b, _, d, e, _, g, h, i = matrix
    if g == 0.0 == h:
        return math.hypot(a, d) / abs(i), math.hypot(b, e) / abs(i)
    back = inverse(matrix)
    near = abs(back[6] * x + back[7] * y + back[8])
    return math.hypot(a - g * x, d - g * y) * near, math.hypot(b - h * x, e - h * y) * near


def transform(matrix: Matrix, points: np.ndarray) -> np.ndarray:
    """Map an array of (x, y) points."""
    array = np.reshape(matrix, (3, 3))
    moved = points @ array[:, :2].T + array[:, 2]
    return moved[..., :2] / moved[..., 2:]
