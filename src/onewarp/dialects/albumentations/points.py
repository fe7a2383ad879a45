"""Moving loose keypoints, as rows of x, y, z, angle, scale and more.

As in albumentations, the centre of pixel i is at i. Ours is at i + 0.5.
"""

import itertools
import math

import numpy as np

from ...geometry.matrix import Matrix, inverse, is_copy, scales, transform
from ...geometry.size import Size
from ...geometry.window import frame
from ...ops.borders import Border
from .labels import ANGLE, in_frame

SCALE = ANGLE + 1


def warped(points: np.ndarray, matrix: Matrix) -> np.ndarray:
    """Angles follow albumentations, which measures them one way round in a flip or a quarter
    turn, and the other way in any other turn."""
    a, b, _, d, e, _, _, _, _ = matrix
    moved = points.copy()
    # Without the rounding, a point on the first row could end a hair outside.
    moved[:, :2] = (transform(matrix, points[:, :2] + 0.5) - 0.5).round(9)
    if is_copy(matrix):
        cos, sin = np.cos(points[:, ANGLE]), np.sin(points[:, ANGLE])
        moved[:, ANGLE] = np.arctan2(d * cos + e * sin, a * cos + b * sin).round(12)
    else:
        moved[:, ANGLE] += math.atan2(-d, a)
        moved[:, SCALE] *= max(scales(matrix))
    return moved


def resized(points: np.ndarray, old: Size, new: Size) -> np.ndarray:
    """A point that was in the frame stays in it."""
    factors, moved = np.divide(new, old)[::-1], points.copy()
    moved[:, :2] = (points[:, :2] + 0.5) * factors - 0.5
    moved[:, SCALE] *= factors.max()
    inside = in_frame(points, old)
    moved[inside, :2] = moved[inside, :2].clip(0, np.subtract(new[::-1], 1e-3))
    return moved


def copies(old: Size, matrix: Matrix, new: Size, border: Border) -> list[Matrix]:
    """The maps from the image to those of its copies that a warp may show in its border."""
    if border in ("fill", "edge"):
        return []
    corners = transform(inverse(matrix), np.array(frame(new)))
    across, down = (_along(old[1 - axis], corners[:, axis], border) for axis in (0, 1))
    return [
        (x_scale, 0.0, x_shift, 0.0, y_scale, y_shift, 0.0, 0.0, 1.0)
        for (y_scale, y_shift), (x_scale, x_shift) in itertools.product(down, across)
        if (x_scale, x_shift, y_scale, y_shift) != (1, 0, 1, 0)
    ]


def _along(side: int, reached: np.ndarray, border: Border) -> list[tuple[float, float]]:
    shared = 1 if border == "mirror101" and side > 1 else 0
    step = side - shared
    places = range(math.floor(reached.min() / step), math.ceil((reached.max() - shared) / step))
    return [
        (-1.0, float((place + 1) * step + shared))
        if place % 2 and border != "wrap"
        else (1.0, float(place * step))
        for place in places
    ]
