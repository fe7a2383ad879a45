"""Rotated boxes: cx, cy, w, h, radians, clockwise on screen."""

import numpy as np

from .matrix import Matrix, determinant, transform
from .outlines import Outlines


def corners(boxes: np.ndarray) -> np.ndarray:
    """N x 4 x 2, clockwise on screen."""
    cos, sin = np.cos(boxes[:, 4:]), np.sin(boxes[:, 4:])
    x, y = boxes[:, 2:3] * [-0.5, 0.5, 0.5, -0.5], boxes[:, 3:4] * [-0.5, -0.5, 0.5, 0.5]
    return np.stack([x * cos - y * sin, x * sin + y * cos], -1) + boxes[:, None, :2]


def from_corners(points: np.ndarray) -> np.ndarray:
    """The box around each N x 4 x 2 quadrilateral, along its longer pair of sides.

    The width runs from the first corner to the second, and the angle is within a quarter turn.
    """
    across = points[:, 1] - points[:, 0] + points[:, 2] - points[:, 3]
    down = points[:, 3] - points[:, 0] + points[:, 2] - points[:, 1]
    tall = np.hypot(*down.T) > np.hypot(*across.T)
    direction = np.where(tall[:, None], down[:, ::-1] * [1, -1], across)
    angles = _near(np.arctan2(direction[:, 1], direction[:, 0]), 0.0)
    return _around(points.reshape(-1, 2), np.full(len(points), 4), angles)


def move(boxes: np.ndarray, matrix: Matrix) -> np.ndarray:
    """Map each box's axes; under a shear the longer one sets the direction."""
    moved = from_corners(transform(matrix, corners(boxes)))
    moved[:, 4] = _near(moved[:, 4], boxes[:, 4] * np.sign(determinant(matrix)))
    return moved


def keeps_right_angles(matrix: Matrix) -> bool:
    a, b, _, d, e, _, g, h, _ = matrix
    return (
        abs(a * b + d * e) + abs(a * a + d * d - b * b - e * e) < 1e-2 * (a * a + d * d)
        and g == 0 == h
    )


def refit(boxes: np.ndarray, outlines: Outlines) -> np.ndarray:
    """Shrink or grow each box to its outline, which must have points, keeping its direction."""
    return _around(outlines.points, np.diff(outlines.rings[outlines.objects]), boxes[:, 4])


def _around(points: np.ndarray, counts: np.ndarray, angles: np.ndarray) -> np.ndarray:
    turns, starts = np.exp(1j * angles.astype(np.float64)), np.cumsum(counts) - counts
    upright = ((points[:, 0] + 1j * points[:, 1]) / np.repeat(turns, counts)).view(np.float64)
    low = np.minimum.reduceat(upright.reshape(-1, 2), starts)
    high = np.maximum.reduceat(upright.reshape(-1, 2), starts)
    centers = ((low + high) / 2).view(np.complex128)[:, 0] * turns
    return np.column_stack([centers.real, centers.imag, high - low, angles]).astype(np.float32)


def _near(angles: np.ndarray, wanted: np.ndarray | float) -> np.ndarray:
    """A half turn leaves a box as it was, so choose the angle nearest to the one wanted."""
    return (angles - wanted + np.pi / 2) % np.pi - np.pi / 2 + wanted
