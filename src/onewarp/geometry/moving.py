"""Moving boxes, outlines and keypoints with a matrix, and cutting them with the new frame."""

import numpy as np

from ..jit import kernel
from .clipping import SLACK, clip_rings
from .outlines import extent, signed_area

FIT, ENCLOSE, FREE = range(3)


@kernel
def _map(matrix: np.ndarray, x: float, y: float) -> tuple[float, float]:
    w = max(matrix[6] * x + matrix[7] * y + matrix[8], 1e-9)  # beyond the horizon is far away
    u, v = matrix[0] * x + matrix[1] * y + matrix[2], matrix[3] * x + matrix[4] * y + matrix[5]
    return u / w, v / w


@kernel
def _area(points: np.ndarray, rings: np.ndarray) -> float:
    total = 0.0
    for r in range(len(rings) - 1):
        total += signed_area(points, rings[r], rings[r + 1])
    return abs(total)


@kernel
def _append(buffer: np.ndarray, used: int, values: np.ndarray, shift: int) -> np.ndarray:
    """Write `values + shift` after the used part of a buffer, which grows if it must."""
    if used + len(values) > len(buffer):
        grown = np.empty(2 * (used + len(values)), buffer.dtype)
        for i in range(used):
            grown[i] = buffer[i]
        buffer = grown
    for i in range(len(values)):
        buffer[used + i] = values[i] + shift
    return buffer


@kernel
def move_objects(
    boxes: np.ndarray,
    visible: np.ndarray,
    points: np.ndarray,
    rings: np.ndarray,
    objects: np.ndarray,
    step: np.ndarray,
    rule: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that survive, and their boxes, visible shares, points, rings and objects.

    `step` is the matrix, then the old and the new frame's height and width.
    """
    old_height, old_width, height, width = step[9], step[10], step[11], step[12]
    turned = min(abs(step[1]) + abs(step[3]), abs(step[0]) + abs(step[4])) > 1e-9
    turned |= step[6] != 0 or step[7] != 0
    mirrored = (step[0] - step[6] * step[2]) * (step[4] - step[7] * step[5]) < (
        step[1] - step[7] * step[2]
    ) * (step[3] - step[6] * step[5])
    count = len(boxes)
    rows, new_objects = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    new_boxes, new_visible = np.empty((count, 4), np.float32), np.empty(count, np.float32)
    new_points = np.empty(2 * len(points) + 16 * count, np.float32)
    new_rings = np.zeros(len(rings) + count, np.int64)
    corners = np.empty((4, 2), np.float32)
    kept = 0
    for n in range(count):
        for i in range(4):
            x: float = np.float64(boxes[n, 2 * (i == 1 or i == 2)])
            y: float = np.float64(boxes[n, 1 + i // 2 * 2])
            if rule == FIT:
                x, y = min(max(x, 0.0), old_width), min(max(y, 0.0), old_height)
            corners[i, 0], corners[i, 1] = _map(step, x, y)
        left, top, right, bottom = extent(corners, np.int64(0), len(corners))
        cut = max(max(-left, -top), max(right - width, bottom - height)) > SLACK
        refit = rule == FIT and (turned or (cut and objects[n + 1] > objects[n]))

        if objects[n + 1] == objects[n] and refit:
            own, own_rings = corners, np.zeros(2, np.int64)
            own_rings[1] = 4
            for axis in range(2 if mirrored else 0):
                own[1, axis], own[3, axis] = own[3, axis], own[1, axis]
        else:
            own_rings = np.empty(objects[n + 1] - objects[n] + 1, np.int64)
            for r in range(len(own_rings)):
                own_rings[r] = rings[objects[n] + r] - rings[objects[n]]
            own = points[rings[objects[n]] : rings[objects[n + 1]]]
            source, own_rings, _ = clip_rings(own, own_rings, old_height, old_width)
            own = np.empty((len(source), 2), np.float32)
            for r in range(len(own_rings) - 1):
                for p in range(own_rings[r], own_rings[r + 1]):
                    q = own_rings[r] + own_rings[r + 1] - 1 - p if mirrored else p  # stay clockwise
                    own[q, 0], own[q, 1] = _map(
                        step, np.float64(source[p, 0]), np.float64(source[p, 1])
                    )
        inside, inside_rings, outline_cut = clip_rings(own, own_rings, height, width)

        share, whole = 1.0, (right - left) * (bottom - top)
        if refit:
            if outline_cut:
                share = _area(inside, inside_rings) / max(_area(own, own_rings), 1e-12)
            if len(inside) == 0 or share < 1e-7:
                continue
            left, top, right, bottom = extent(inside, np.int64(0), len(inside))
        if rule != FREE:
            left, right = min(max(left, 0.0), width), min(max(right, 0.0), width)
            top, bottom = min(max(top, 0.0), height), min(max(bottom, 0.0), height)
            if cut and min(right - left, bottom - top) <= SLACK:
                continue
            if cut and not refit:
                share = (right - left) * (bottom - top) / whole

        rows[kept], new_visible[kept] = n, visible[n] * min(share, 1.0)
        box = new_boxes[kept]
        box[0], box[1], box[2], box[3] = left, top, right, bottom
        used = new_rings[new_objects[kept]]
        new_points = _append(new_points, 2 * used, inside.reshape(-1), np.int64(0))
        new_rings = _append(new_rings, new_objects[kept] + 1, inside_rings[1:], used)
        new_objects[kept + 1] = new_objects[kept] + len(inside_rings) - 1
        kept += 1
    new_rings = new_rings[: new_objects[kept] + 1]
    moved = new_points[: 2 * new_rings[-1]].reshape(-1, 2)
    return (
        rows[:kept],
        new_boxes[:kept],
        new_visible[:kept],
        moved,
        new_rings,
        new_objects[: kept + 1],
    )


@kernel
def move_points(points: np.ndarray, step: np.ndarray, rule: int) -> np.ndarray:
    """Move N x K x (x, y, state, ...) points. One that leaves the frame becomes all zeros."""
    moved = np.zeros_like(points)
    for n in range(points.shape[0]):
        for k in range(points.shape[1]):
            if points[n, k, 2] > 0:
                x, y = _map(step, np.float64(points[n, k, 0]), np.float64(points[n, k, 1]))
                if rule == FREE or max(max(-x, -y), max(x - step[12], y - step[11])) <= SLACK:
                    moved[n, k, 0], moved[n, k, 1] = x, y
                    for i in range(2, points.shape[2]):
                        moved[n, k, i] = points[n, k, i]
    return moved
