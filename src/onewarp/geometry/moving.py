"""Moving boxes, outlines and keypoints with a matrix, and cutting them with the new frame.

A `motion` is one array, because each further argument slows a kernel's call: the matrix row by
row (XY is what x gains from y), then the old and the new frame's height and width.
"""

import numpy as np

from ..kernels.jit import inline_kernel, inner_kernel, kernel
from .clipping import NO_ROOM, SLACK, Extent, Work, clip_rings
from .outlines import extent, signed_area
from .raster import TIE

XX, XY, X0, YX, YY, Y0, WX, WY, W0, OLD_HEIGHT, OLD_WIDTH, HEIGHT, WIDTH = range(13)
FIT, ENCLOSE, FREE = range(3)
RULES = {"fit": FIT, "enclose": ENCLOSE, "free": FREE}
ENDLESS = 2**30  # an old frame this large cuts nothing, not even at the left and top


@inner_kernel
def _map(motion: np.ndarray, x: float, y: float) -> tuple[float, float]:
    u = motion[XX] * x + motion[XY] * y + motion[X0]
    v = motion[YX] * x + motion[YY] * y + motion[Y0]
    if motion[WX] == 0 and motion[WY] == 0 and motion[W0] == 1:
        return u, v
    w = max(motion[WX] * x + motion[WY] * y + motion[W0], 1e-9)  # beyond the horizon is far away
    return u / w, v / w


@inner_kernel
def _map_rings(points: np.ndarray, rings: np.ndarray, motion: np.ndarray, out: np.ndarray) -> None:
    """Rings stay clockwise in a mirror."""
    across = (motion[XX] - motion[WX] * motion[X0]) * (motion[YY] - motion[WY] * motion[Y0])
    askew = (motion[XY] - motion[WY] * motion[X0]) * (motion[YX] - motion[WX] * motion[Y0])
    mirrored = across < askew
    for r in range(len(rings) - 1):
        start, stop = rings[r], rings[r + 1]
        for p in range(start, stop):
            q = np.uint64(start + stop - 1 - p if mirrored else p)
            x, y = np.float64(points[np.uint64(p), 0]), np.float64(points[np.uint64(p), 1])
            out[q, 0], out[q, 1] = _map(motion, x, y)


@inner_kernel
def _settle_ties(points: np.ndarray) -> None:
    """A framework draws its masks at every motion, so an edge through pixel centres has fallen to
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


@inline_kernel
def _copy(points: np.ndarray, count: int, out: np.ndarray) -> None:
    for p in range(np.uint64(count)):
        out[p, 0], out[p, 1] = points[p, 0], points[p, 1]


@inner_kernel
def _move_outline(
    points: np.ndarray, rings: np.ndarray, motion: np.ndarray,
    own: np.ndarray, own_rings: np.ndarray, work: Work,
) -> tuple[int, float, Extent]:  # fmt: skip
    """Write one object's rings, cut by both frames and moved, into `own`. Return their number
    or NO_ROOM, the share of them that the new frame keeps, and their extent."""
    count, length, zero, share = len(rings) - 1, rings[-1] - rings[0], np.int64(0), 1.0
    around = extent(points, rings[0], rings[-1])
    if length > len(own):
        return NO_ROOM, share, around
    for r in range(len(rings)):
        own_rings[r] = rings[r] - rings[0]
    source = points[rings[0] :]
    if motion[OLD_HEIGHT] < ENDLESS and _leaves(around, motion[OLD_HEIGHT], motion[OLD_WIDTH]):
        _copy(source, length, own)
        count = clip_rings(
            own, own_rings, count, around, motion[OLD_HEIGHT], motion[OLD_WIDTH], work
        )
        if count == NO_ROOM:
            return count, share, around
        source, _, _ = work
        _copy(own, own_rings[count], source)
    _map_rings(source, own_rings[: count + 1], motion, own)
    around = extent(own, zero, own_rings[count])
    if _leaves(around, motion[HEIGHT], motion[WIDTH]):
        whole = max(_area(own, own_rings[: count + 1]), 1e-12)
        count = clip_rings(own, own_rings, count, around, motion[HEIGHT], motion[WIDTH], work)
        if count != NO_ROOM:
            share = _area(own, own_rings[: count + 1]) / whole
            around = extent(own, zero, own_rings[count])
    return count, share, around


@kernel
def move_objects(
    boxes: np.ndarray, visible: np.ndarray,
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray, motion: np.ndarray, rule: int,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """Return the rows that survive, and their boxes, visible shares, points, rings and objects."""
    count, room, kept = len(boxes), 2 * len(points) + len(rings) + 8 * len(boxes) + 16, NO_ROOM
    rows, new_objects = np.empty(count, np.int64), np.empty(count + 1, np.int64)
    new_boxes, new_visible = np.empty((count, 4), np.float32), np.empty(count, np.float32)
    while kept == NO_ROOM:  # a cut adds points, and on a jagged outline very many
        new_points, new_rings = np.empty((room, 2), np.float32), np.empty(room, np.int64)
        work = np.empty((room, 2), np.float32), np.empty((3, room), np.int64), np.empty(room)
        spare = np.empty((2, 4, 2), np.float32), np.arange(0, 8, 4), np.empty(room, np.int64)
        moved = rows, new_boxes, new_visible, new_points, new_rings, new_objects
        kept = _move(boxes, visible, points, rings, objects, motion, rule, moved, spare, work)
        room *= 2
    new_rings, new_objects = new_rings[: new_objects[kept] + 1].copy(), new_objects[: kept + 1]
    new_points = new_points[: new_rings[-1]]
    return rows[:kept], new_boxes[:kept], new_visible[:kept], new_points, new_rings, new_objects


@inner_kernel
def _move(
    boxes: np.ndarray, visible: np.ndarray, points: np.ndarray, rings: np.ndarray,
    objects: np.ndarray, motion: np.ndarray, rule: int,
    moved: tuple[np.ndarray, ...], spare: tuple[np.ndarray, ...], work: Work,
) -> int:  # fmt: skip
    """Fill `moved`, and return how many objects it has, or NO_ROOM. `spare` is room for a box's
    corners before and after, their one ring, and room for an object's rings."""
    rows, new_boxes, new_visible, new_points, new_rings, new_objects = moved
    old_height, old_width = motion[OLD_HEIGHT], motion[OLD_WIDTH]
    height, width = motion[HEIGHT], motion[WIDTH]
    turned = min(abs(motion[XY]) + abs(motion[YX]), abs(motion[XX]) + abs(motion[YY])) > 1e-9
    turned |= motion[WX] != 0 or motion[WY] != 0
    both_corners, ring, own_rings = spare
    corners, moved_corners = both_corners[0], both_corners[1]
    kept = new_rings[0] = new_objects[0] = zero = np.int64(0)
    for n in range(len(boxes)):
        x1, y1, x2, y2 = boxes[n]
        box: Extent = np.float64(x1), np.float64(y1), np.float64(x2), np.float64(y2)
        if rule == FIT and old_height < ENDLESS:
            overhangs = _leaves(box, old_height, old_width)
            box = _within(box, old_height, old_width)
            if overhangs and min(box[2] - box[0], box[3] - box[1]) <= SLACK:
                continue
        for i in range(4):
            corners[i, 0], corners[i, 1] = box[2 * (i == 1 or i == 2)], box[1 + i // 2 * 2]
        _map_rings(corners, ring, motion, moved_corners)
        box = extent(moved_corners, zero, zero + 4)
        cut, bare = _leaves(box, height, width), objects[n] == objects[n + 1]
        refit = rule == FIT and (turned or (cut and not bare))

        source, source_rings = points, rings[objects[n] : objects[n + 1] + 1]
        if bare and refit:
            source, source_rings = corners, ring
        first = new_objects[kept]
        used = new_rings[first]
        own = new_points[used:]
        count, share, outline = _move_outline(source, source_rings, motion, own, own_rings, work)
        if count == NO_ROOM or first + count >= len(new_rings):
            return NO_ROOM

        if rule != FIT:
            _settle_ties(own[: own_rings[count]])
        if refit and (own_rings[count] == 0 or share < 1e-7):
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
        for r in range(1, count + 1):
            new_rings[first + r] = used + own_rings[r]
        kept += 1
        new_objects[kept] = first + count
    return int(kept)


@kernel
def move_points(points: np.ndarray, motion: np.ndarray, rule: int) -> np.ndarray:
    """Move N x K x (x, y, state, ...) points. One that leaves the frame becomes all zeros."""
    moved = np.zeros_like(points)
    for n in range(points.shape[0]):
        for k in range(points.shape[1]):
            if points[n, k, 2] > 0:
                x, y = _map(motion, np.float64(points[n, k, 0]), np.float64(points[n, k, 1]))
                if rule == FREE or not _leaves((x, y, x, y), motion[HEIGHT], motion[WIDTH]):
                    moved[n, k, 0], moved[n, k, 1] = x, y
                    for i in range(2, points.shape[2]):
                        moved[n, k, i] = points[n, k, i]
    return moved
