"""Smooth distortions, as a grid of (dx, dy) spread evenly from edge to edge of a frame.

The output at a point shows the source at that point plus the grid's bilinear value there.
"""

import numpy as np

from ..kernels.jit import kernel
from .outlines import Outlines, offsets
from .size import Size

STEEPEST = 0.9  # under 1 the picture cannot fold, and a point's new place is found by iteration
LONGEST_EDGE = 3.0  # pixels: outlines are split this finely, so that they can bend


def as_field(grid: np.ndarray, size: Size) -> np.ndarray:
    grid = np.array(grid, np.float64, order="C")
    if grid.ndim != 3 or grid.shape[2] != 2 or min(grid.shape) < 2 or not np.isfinite(grid).all():
        raise ValueError(f"a distortion is a finite rows x columns x 2 grid; got {grid.shape}")
    if steepness(grid, size) > STEEPEST + 1e-9:
        raise ValueError("the distortion could fold the picture over; make it weaker or smoother")
    return grid


def steepness(grid: np.ndarray, size: Size) -> float:
    """The most that the displacement changes for each pixel moved."""
    across = np.abs(np.diff(grid, axis=1)) * (grid.shape[1] - 1) / size[1]
    down = np.abs(np.diff(grid, axis=0)) * (grid.shape[0] - 1) / size[0]
    return float(
        (np.maximum(across[1:], across[:-1]) + np.maximum(down[:, 1:], down[:, :-1])).max()
    )


def displace(grid: np.ndarray, size: Size, points: np.ndarray, back: bool = False) -> np.ndarray:
    """Where source points go; or with `back`, where output points came from."""
    moved = np.array(points, np.float64, order="C").reshape(-1, 2)
    _displace(grid, *size, moved, back)
    return moved.astype(np.float32).reshape(points.shape)


def subdivided(outlines: Outlines) -> Outlines:
    points, rings, objects = outlines
    following = np.arange(1, len(points) + 1)
    following[rings[1:] - 1] = rings[:-1]
    edges = points[following] - points
    pieces = np.clip(np.ceil(np.hypot(*edges.T) / LONGEST_EDGE), 1, 4096).astype(np.int64)
    starts, owners = offsets(pieces), np.repeat(np.arange(len(points)), pieces)
    shares = (np.arange(len(owners)) - starts[owners]) / pieces[owners]
    fine = points[owners] + edges[owners] * shares[:, None]
    return Outlines(fine.astype(np.float32), starts[rings], objects)


@kernel
def displacement(
    grid: np.ndarray, height: int, width: int, x: float, y: float
) -> tuple[float, float]:
    rows, columns = grid.shape[0] - 1, grid.shape[1] - 1
    x = min(x * (columns / width), columns) if x > 0 else 0.0
    y = min(y * (rows / height), rows) if y > 0 else 0.0
    i, j = min(int(y), rows - 1), min(int(x), columns - 1)
    d = (x - j) * (y - i)
    b, c = x - j - d, y - i - d
    a = 1 - b - c - d
    dx = (
        a * grid[i, j, 0]
        + b * grid[i, j + 1, 0]
        + c * grid[i + 1, j, 0]
        + d * grid[i + 1, j + 1, 0]
    )
    dy = (
        a * grid[i, j, 1]
        + b * grid[i, j + 1, 1]
        + c * grid[i + 1, j, 1]
        + d * grid[i + 1, j + 1, 1]
    )
    return dx, dy


@kernel
def _displace(grid: np.ndarray, height: int, width: int, points: np.ndarray, back: bool) -> None:
    for point in points:
        x, y = point
        dx, dy = displacement(grid, height, width, x, y)
        if back:
            point[0], point[1] = x + dx, y + dy
            continue
        for _ in range(200):
            last_x, last_y = dx, dy
            dx, dy = displacement(grid, height, width, x - dx, y - dy)
            if abs(dx - last_x) + abs(dy - last_y) < 1e-4:
                break
        point[0], point[1] = x - dx, y - dy
