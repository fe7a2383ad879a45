"""4 x 4 matrices: poses, moves of a whole scene, and camera projections."""

import math
from typing import Any

import numpy as np

IDENTITY = np.eye(4)
IDENTITY.flags.writeable = False


def as_pose(value: Any, what: str) -> np.ndarray:
    """A private 4 x 4 copy of a 3 x 3, 3 x 4 or 4 x 4 matrix."""
    given, matrix = np.asarray(value, np.float64), np.eye(4)
    if given.shape not in ((3, 3), (3, 4), (4, 4)) or not np.isfinite(given).all():
        raise ValueError(f"{what} must be a finite 4 x 4 matrix; got shape {given.shape}")
    matrix[: len(given), : given.shape[1]] = given
    if np.abs(matrix[3] - IDENTITY[3]).max() > 1e-6:
        raise ValueError(f"{what} must end in the row 0, 0, 0, 1; is it transposed?")
    return matrix


def pose(rotation: np.ndarray, translation: Any) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def similarity(angle: float = 0.0, scale: float = 1.0, shift: Any = 0.0) -> np.ndarray:
    """Turn anticlockwise about z by `angle` radians, scale, then shift."""
    cos, sin = math.cos(angle), math.sin(angle)
    return pose(scale * np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), shift)


def keeps_boxes(matrix: np.ndarray) -> bool:
    """Whether it is made of turns about z, mirrors of x or y, even scaling and shifts."""
    linear, scale = matrix[:3, :3], matrix[2, 2]
    return scale > 0 and np.abs(linear @ linear.T / scale**2 - IDENTITY[:3, :3]).max() < 1e-6


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def project(projection: np.ndarray, points: Any) -> np.ndarray:
    """The pixel u, v of each point, and what it was divided by: for a pinhole camera, the depth.
    Where that is not positive the point is behind the camera, and u, v mean nothing."""
    seen = transform(projection, np.asarray(points, np.float64)[..., :3])
    with np.errstate(divide="ignore", invalid="ignore"):
        seen[..., :2] /= seen[..., 2:]
    return seen


def split_projections(projections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """N x 4 x 4 projections as intrinsics, and as each camera's pose in the lidar's frame."""
    linear = projections[:, :3, :3]
    # K times its transpose is `linear` times its own. Reversed, upper K is a Cholesky factor.
    upper = np.linalg.cholesky((linear @ linear.transpose(0, 2, 1))[:, ::-1, ::-1])[:, ::-1, ::-1]
    intrinsics = np.tile(IDENTITY, (len(projections), 1, 1))
    intrinsics[:, :3, :3] = upper
    poses = np.linalg.inv(projections) @ intrinsics
    intrinsics[:, :3, :3] /= upper[:, 2:, 2:]
    return intrinsics, poses
