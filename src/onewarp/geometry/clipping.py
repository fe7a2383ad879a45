"""Cutting one object's rings with a frame, so that a shape cut in two becomes two rings."""

import numpy as np

from ..kernels.jit import inner_kernel

SLACK = 1e-3  # pixels: rounding must not count as a cut
NO_ROOM = -1

Extent = tuple[float, float, float, float]
# Spare points; three rows of places; and positions along an edge. Each is as long as the points.
Work = tuple[np.ndarray, np.ndarray, np.ndarray]


@inner_kernel
def clip_rings(
    points: np.ndarray, rings: np.ndarray, count: int, around: Extent,
    height: float, width: float, work: Work,
) -> int:  # fmt: skip
    """Cut `count` rings, which have the extent `around`, in place. Return how many there are
    then, or NO_ROOM if the arrays may be too short for them."""
    left, top, right, bottom = around
    if max(max(-right, -bottom), max(left - width, top - height)) > 0:
        return 0
    for side, beyond in enumerate((-left, -top, right - width, bottom - height)):
        if beyond > SLACK:
            if 2 * rings[count] >= min(len(points), len(rings)):
                return NO_ROOM
            edge = 0.0 if side < 2 else width if side == 2 else height
            sign = 1.0 if side < 2 else -1.0
            count = _clip_side(points, rings, count, side % 2, edge, sign, work)
    return count


@inner_kernel
def _clip_side(
    points: np.ndarray, rings: np.ndarray, ring_count: int,
    axis: int, edge: float, sign: float, work: Work,
) -> int:  # fmt: skip
    # Nodes 0 to count are the points; the crossings of the edge come after them.
    old, places, along = work
    count, following, entries, exits = rings[ring_count], places[0], places[1], places[2]
    nodes, entered, left = count, np.int64(0), np.int64(0)
    following[: 2 * count] = -1
    for r in range(ring_count):
        last = rings[r + 1] - 1
        for p in range(rings[r], rings[r + 1]):
            old[p, 0], old[p, 1] = points[p, 0], points[p, 1]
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

    written = closed = 0
    for node in range(count):
        while following[node] >= 0:
            if node < count:
                points[written, 0], points[written, 1] = old[node, 0], old[node, 1]
            else:
                points[written, axis], points[written, 1 - axis] = edge, along[node]
            written += 1
            following[node], node = -1, following[node]
        if written > rings[closed]:
            closed += 1
            rings[closed] = written
    return closed


@inner_kernel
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
