"""Cutting one object's rings with a frame, so that a shape cut in two becomes two rings."""

import numpy as np

from ..jit import helper_kernel
from .outlines import extent

SLACK = 1e-3  # pixels: rounding must not count as a cut


@helper_kernel
def clip_rings(
    points: np.ndarray, rings: np.ndarray, height: float, width: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the points and rings inside the frame, and whether anything was cut off."""
    left, top, right, bottom = extent(points, np.int64(0), rings[-1])
    if max(max(-right, -bottom), max(left - width, top - height)) > 0:
        return points[:0], rings[:1], True
    cut = False
    for side, beyond in enumerate((-left, -top, right - width, bottom - height)):
        if beyond > SLACK:
            edge = 0.0 if side < 2 else width if side == 2 else height
            points, rings = _clip_side(points, rings, side % 2, edge, 1.0 if side < 2 else -1.0)
            cut = True
    return points, rings, cut


@helper_kernel
def _clip_side(
    points: np.ndarray, rings: np.ndarray, axis: int, edge: float, sign: float
) -> tuple[np.ndarray, np.ndarray]:
    count = rings[-1]
    # Nodes 0 to count are the points; the crossings of the edge come after them.
    following = np.full(2 * count, -1, np.int64)
    along = np.empty(2 * count, np.float64)
    entries, exits = np.empty(count, np.int64), np.empty(count, np.int64)
    nodes, entered, left = count, np.int64(0), np.int64(0)
    for r in range(len(rings) - 1):
        last = rings[r + 1] - 1
        for p in range(rings[r], rings[r + 1]):
            before, depth = sign * (points[last, axis] - edge), sign * (points[p, axis] - edge)
            if before > SLACK and depth > SLACK:
                following[last] = p
            elif before > SLACK or depth > SLACK:
                share = min(max(before / (before - depth), 0.0), 1.0)
                along[nodes] = points[last, 1 - axis] * (1 - share) + points[p, 1 - axis] * share
                if depth > SLACK:
                    following[nodes], entries[entered] = p, nodes
                    entered += 1
                else:
                    following[last], exits[left] = nodes, nodes
                    left += 1
                nodes += 1
            last = p
    # Joining the n-th exit along the edge to the n-th entry never bridges a gap in the shape.
    sort_by(entries, entered, along)
    sort_by(exits, left, along)
    for i in range(left):
        following[exits[i]] = entries[i]

    new_points, new_rings = np.empty((nodes, 2), np.float32), np.zeros(count + 1, np.int64)
    written = closed = 0
    for node in range(count):
        while following[node] >= 0:
            if node < count:
                new_points[written, 0], new_points[written, 1] = points[node, 0], points[node, 1]
            else:
                new_points[written, axis], new_points[written, 1 - axis] = edge, along[node]
            written += 1
            following[node], node = -1, following[node]
        if written > new_rings[closed]:
            closed += 1
            new_rings[closed] = written
    return new_points[:written], new_rings[: closed + 1]


@helper_kernel
def sort_by(items: np.ndarray, count: int, keys: np.ndarray) -> None:
    """Shell sort: there are usually two items, and NumPy's sort takes seconds to compile."""
    gap = count
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(gap, count):
            item, j = items[i], i
            while j >= gap and keys[items[j - gap]] > keys[item]:
                items[j] = items[j - gap]
                j -= gap
            items[j] = item
