"""Moving boxes, outlines and keypoints with a matrix, and cutting them with the new frame.

A `step` is an array of the matrix, then the old and the new frame's height and width.
"""

import numpy as np

from ..jit import helper_kernel, inner_kernel, kernel
from .clipping import SLACK, clip_rings
from .outlines import extent, signed_area
from .raster import TIE

FIT, ENCLOSE, FREE = range(3)
ENDLESS = 2**30  # an old frame this large cuts nothing, not even at the left and top

Extent = tuple[float, float, float, float]


@inner_kernel
def _map(step: np.ndarray, x: float, y: float) -> tuple[float, float]:
    u, v = step[0] * x + step[1] * y + step[2], step[3] * x + step[4] * y + step[5]
    if step[6] == 0 and step[7] == 0 and step[8] == 1:
        return u, v
    w = max(step[6] * x + step[7] * y + step[8], 1e-9)  # beyond the horizon is far away
    return u / w, v / w


@inner_kernel
def _map_rings(points: np.ndarray, rings: np.ndarray, step: np.ndarray, out: np.ndarray) -> None:
    """Write the moved rings from the start of `out`. They stay clockwise in a mirror."""
    across = (step[0] - step[6] * step[2]) * (step[4] - step[7] * step[5])
    mirrored = across < (step[1] - step[7] * step[2]) * (step[3] - step[6] * step[5])
    for r in range(len(rings) - 1):
        for p in range(rings[r], rings[r + 1]):
            q = np.uint64((rings[r] + rings[r + 1] - 1 - p if mirrored else p) - rings[0])
            x, y = np.float64(points[np.uint64(p), 0]), np.float64(points[np.uint64(p), 1])
            out[q, 0], out[q, 1] = _map(step, x, y)


@inner_kernel
def _settle_ties(points: np.ndarray) -> None:
    """A framework draws its masks at every step, so an edge through pixel centres has fallen to
    one side before the next flip. Move such an edge a hair to that side."""
    for point in points:
        for axis in range(2):
            if abs(point[axis] - np.floor(point[axis]) - 0.5) < TIE:
                point[axis] -= 4 * TIE


@inner_kernel
def _leaves(box: Extent, height: float, width: float) -> bool:
    return max(max(-box[0], -box[1]), max(box[2] - width, box[3] - height)) > SLACK


@inner_kernel
def _within(box: Extent, height: float, width: float) -> Extent:
    left, right = min(max(box[0], 0.0), width), min(max(box[2], 0.0), width)
    return left, min(max(box[1], 0.0), height), right, min(max(box[3], 0.0), height)


@inner_kernel
def _area(points: np.ndarray, rings: np.ndarray) -> float:
    total = 0.0
    for r in range(len(rings) - 1):
        total += signed_area(points, rings[r], rings[r + 1])
    return abs(total)


@helper_kernel
def _with_room(buffer: np.ndarray, length: int) -> np.ndarray:
    grown = np.empty((2 * length,) + buffer.shape[1:], buffer.dtype)  # noqa: RUF005
    old, new = buffer.reshape(-1), grown.reshape(-1)
    for i in range(len(old)):
        new[i] = old[i]
    return grown


@helper_kernel
def _cut(
    points: np.ndarray, rings: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """One object's rings, cut by both frames and moved; and the share that the new one keeps."""
    own, own_rings = points[rings[0] : rings[-1]], rings - rings[0]
    if step[9] < ENDLESS:
        own, own_rings, _ = clip_rings(own, own_rings, step[9], step[10])
    moved = np.empty((len(own), 2), np.float32)
    _map_rings(own, own_rings, step, moved)
    inside, inside_rings, cut = clip_rings(moved, own_rings, step[11], step[12])
    share = _area(inside, inside_rings) / max(_area(moved, own_rings), 1e-12) if cut else 1.0
    return inside, inside_rings, share


@kernel
def move_objects(
    boxes: np.ndarray, visible: np.ndarray,
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray, step: np.ndarray, rule: int,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """Return the rows that survive, and their boxes, visible shares, points, rings and objects."""
    old_height, old_width, height, width = step[9], step[10], step[11], step[12]
    turned = min(abs(step[1]) + abs(step[3]), abs(step[0]) + abs(step[4])) > 1e-9
    turned |= step[6] != 0 or step[7] != 0
    count, kept, zero = len(boxes), 0, np.int64(0)
    rows, new_objects = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    new_boxes, new_visible = np.empty((count, 4), np.float32), np.empty(count, np.float32)
    new_points = np.empty((len(points) + 8 * count, 2), np.float32)
    new_rings = np.zeros(len(rings) + count, np.int64)
    corners, moved_corners = np.empty((4, 2), np.float32), np.empty((4, 2), np.float32)
    corner_ring = np.arange(0, 8, 4)
    for n in range(count):
        x1, y1, x2, y2 = boxes[n]
        box: Extent = np.float64(x1), np.float64(y1), np.float64(x2), np.float64(y2)
        if rule == FIT and old_height < ENDLESS:
            overhangs, box = (
                _leaves(box, old_height, old_width),
                _within(box, old_height, old_width),
            )
            if overhangs and min(box[2] - box[0], box[3] - box[1]) <= SLACK:
                continue
        for i in range(4):
            corners[i, 0], corners[i, 1] = box[2 * (i == 1 or i == 2)], box[1 + i // 2 * 2]
        _map_rings(corners, corner_ring, step, moved_corners)
        box = extent(moved_corners, zero, zero + 4)
        cut, bare = _leaves(box, height, width), objects[n] == objects[n + 1]
        refit = rule == FIT and (turned or (cut and not bare))

        # Most outlines are whole before and after, and go straight into the result.
        own, own_rings = points, rings[objects[n] : objects[n + 1] + 1]
        if bare and refit:
            own, own_rings = corners, corner_ring
        used, length, share = new_rings[new_objects[kept]], own_rings[-1] - own_rings[0], 1.0
        if used + length > len(new_points):
            new_points = _with_room(new_points, used + length)
        _map_rings(own, own_rings, step, new_points[used:])
        outline = extent(new_points, used, used + length)
        if _leaves(outline, height, width) or _leaves(
            extent(own, own_rings[0], own_rings[-1]), old_height, old_width
        ):
            own, own_rings, share = _cut(own, own_rings, step)
            length, outline = len(own), extent(own, zero, len(own))
            if used + length > len(new_points):
                new_points = _with_room(new_points, used + length)
            for p in range(length):
                new_points[used + p, 0], new_points[used + p, 1] = own[p, 0], own[p, 1]

        if rule != FIT:
            _settle_ties(new_points[used : used + length])
        if refit and (length == 0 or share < 1e-7):
            continue
        whole, box = (box[2] - box[0]) * (box[3] - box[1]), outline if refit else box
        box = box if rule == FREE else _within(box, height, width)
        cut &= rule != FREE
        if cut and min(box[2] - box[0], box[3] - box[1]) <= SLACK:
            continue
        if not refit:
            share = (box[2] - box[0]) * (box[3] - box[1]) / whole if cut else 1.0

        rows[kept], new_visible[kept] = n, visible[n] * min(share, 1.0)
        new_boxes[kept, 0], new_boxes[kept, 1], new_boxes[kept, 2], new_boxes[kept, 3] = box
        new_objects[kept + 1] = new_objects[kept] + len(own_rings) - 1
        if new_objects[kept + 1] >= len(new_rings):
            new_rings = _with_room(new_rings, new_objects[kept + 1] + 1)
        for r in range(1, len(own_rings)):
            new_rings[new_objects[kept] + r] = used + own_rings[r] - own_rings[0]
        kept += 1
    new_rings, new_objects = new_rings[: new_objects[kept] + 1], new_objects[: kept + 1]
    new_points = new_points[: new_rings[-1]]
    return rows[:kept], new_boxes[:kept], new_visible[:kept], new_points, new_rings, new_objects


@kernel
def move_points(points: np.ndarray, step: np.ndarray, rule: int) -> np.ndarray:
    """Move N x K x (x, y, state, ...) points. One that leaves the frame becomes all zeros."""
    moved = np.zeros_like(points)
    for n in range(points.shape[0]):
        for k in range(points.shape[1]):
            if points[n, k, 2] > 0:
                x, y = _map(step, np.float64(points[n, k, 0]), np.float64(points[n, k, 1]))
                if rule == FREE or not _leaves((x, y, x, y), step[11], step[12]):
                    moved[n, k, 0], moved[n, k, 1] = x, y
                    for i in range(2, points.shape[2]):
                        moved[n, k, i] = points[n, k, i]
    return moved
