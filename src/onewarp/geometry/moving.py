"""Moving boxes, outlines and keypoints with a matrix, and cutting them with the new frame.

Motions come packed as bytes, because each further argument slows a kernel's call.
"""

import math
import struct

import numpy as np

from ..kernels.jit import inline_kernel, inner_kernel, kernel
from .clipping import NO_ROOM, SLACK, Extent, Work, clip_rings
from .outlines import extent, reverse, signed_area
from .raster import TIE

# The numbers of a motion: the matrix row by row (XY is what x gains from y), the old and the new
# frame, and the rule for boxes.
XX, XY, X0, YX, YY, Y0, WX, WY, W0 = range(9)
OLD_HEIGHT, OLD_WIDTH, HEIGHT, WIDTH, RULE, MOTION_LENGTH = range(9, 15)
pack_motion = struct.Struct(f"{MOTION_LENGTH}d").pack
# Those of a span of rows: where it starts and ends, a number to label them with, and how many
# bytes of motions follow. A program is one or more spans, each with its motions.
FIRST_ROW, STOP_ROW, SOURCE, BYTES, SPAN_LENGTH = range(5)
pack_span = struct.Struct(f"{SPAN_LENGTH}d").pack
NO_KEYS = np.zeros(0, np.int64)

FIT, ENCLOSE, FREE = range(3)
RULES = {"fit": FIT, "enclose": ENCLOSE, "free": FREE}
ENDLESS = 2**30  # an old frame this large cuts nothing, not even at the left and top
NOWHERE = math.inf, math.inf, -math.inf, -math.inf  # the extent of no points
GONE = NO_ROOM - 1


@inline_kernel
def _map(motion: np.ndarray, x: float, y: float) -> tuple[float, float]:
    u = motion[XX] * x + motion[XY] * y + motion[X0]
    v = motion[YX] * x + motion[YY] * y + motion[Y0]
    if motion[WX] == 0 and motion[WY] == 0 and motion[W0] == 1:
        return u, v
    w = max(motion[WX] * x + motion[WY] * y + motion[W0], 1e-9)  # beyond the horizon is far away
    return u / w, v / w


@inline_kernel
def _grown(around: Extent, x: float, y: float) -> Extent:
    left, top, right, bottom = around
    left, right = x if x < left else left, x if x > right else right
    return left, y if y < top else top, right, y if y > bottom else bottom


@inner_kernel
def _map_points(points: np.ndarray, count: int, motion: np.ndarray) -> Extent:
    """Move some points in place, and return their extent."""
    around = NOWHERE
    for p in range(np.uint64(count)):
        x, y = _map(motion, np.float64(points[p, 0]), np.float64(points[p, 1]))
        points[p, 0], points[p, 1] = x, y
        around = _grown(around, x, y)
    return _as_stored(around)


@inline_kernel
def _as_stored(box: Extent) -> Extent:
    """Rounded to float32, so that it does not matter how many motions one call makes."""
    left, top = np.float64(np.float32(box[0])), np.float64(np.float32(box[1]))
    return left, top, np.float64(np.float32(box[2])), np.float64(np.float32(box[3]))


@inline_kernel
def _mirrors(motion: np.ndarray) -> bool:
    across = (motion[XX] - motion[WX] * motion[X0]) * (motion[YY] - motion[WY] * motion[Y0])
    askew = (motion[XY] - motion[WY] * motion[X0]) * (motion[YX] - motion[WX] * motion[Y0])
    return across < askew


@inline_kernel
def _turns(motion: np.ndarray) -> bool:
    """Whether an upright box does not stay one."""
    slant = min(abs(motion[XY]) + abs(motion[YX]), abs(motion[XX]) + abs(motion[YY]))
    return slant > 1e-9 or motion[WX] != 0 or motion[WY] != 0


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


@inline_kernel
def _is_thin(box: Extent) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) <= SLACK


@inline_kernel
def _corner(box: Extent, number: int) -> tuple[float, float]:
    """Clockwise from the top left."""
    return box[2] if 1 <= number <= 2 else box[0], box[3] if number >= 2 else box[1]


@inner_kernel
def _copy(points: np.ndarray, count: int, out: np.ndarray) -> Extent:
    around = NOWHERE
    for p in range(np.uint64(count)):
        x, y = points[p, 0], points[p, 1]
        out[p, 0], out[p, 1] = x, y
        around = _grown(around, np.float64(x), np.float64(y))
    return around


@inner_kernel
def _area(points: np.ndarray, rings: np.ndarray) -> float:
    total = 0.0
    for r in range(len(rings) - 1):
        total += signed_area(points, rings[r], rings[r + 1])
    return abs(total)


@inner_kernel
def _move_outline(
    points: np.ndarray, rings: np.ndarray, count: int, around: Extent,
    motion: np.ndarray, work: Work,
) -> tuple[int, Extent, float]:  # fmt: skip
    """Move one object's `count` rings in place, cut by both frames. Return their new number or
    NO_ROOM, their new extent, and the share of them that the new frame keeps."""
    old_height, old_width, share = motion[OLD_HEIGHT], motion[OLD_WIDTH], 1.0
    if old_height < ENDLESS and _leaves(around, old_height, old_width):
        count = clip_rings(points, rings, count, around, old_height, old_width, work)
        if count == NO_ROOM:
            return count, around, share
    around = _map_points(points, rings[count], motion)
    if _mirrors(motion):  # rings stay clockwise
        for r in range(count):
            reverse(points, rings[r], rings[r + 1])
    if _leaves(around, motion[HEIGHT], motion[WIDTH]):
        whole = max(_area(points, rings[: count + 1]), 1e-12)
        count = clip_rings(points, rings, count, around, motion[HEIGHT], motion[WIDTH], work)
        if count != NO_ROOM:
            share = _area(points, rings[: count + 1]) / whole
            around = extent(points, np.int64(0), rings[count])
    return count, around, share


@inner_kernel
def _move_object(
    box: Extent, points: np.ndarray, rings: np.ndarray, count: int, around: Extent,
    motion: np.ndarray, work: Work,
) -> tuple[int, Extent, Extent, float]:  # fmt: skip
    """The rules for one object and one motion. It gives what `_move_outline` does, and the box
    before the share; the number of rings is GONE if the object is."""
    rule, height, width = motion[RULE], motion[HEIGHT], motion[WIDTH]
    if rule == FIT and motion[OLD_HEIGHT] < ENDLESS:
        overhangs = _leaves(box, motion[OLD_HEIGHT], motion[OLD_WIDTH])
        box = _within(box, motion[OLD_HEIGHT], motion[OLD_WIDTH])
        if overhangs and _is_thin(box):
            return GONE, around, box, 0.0
    before, box = box, NOWHERE
    for corner in range(4):
        x, y = _corner(before, corner)
        x, y = _map(motion, x, y)
        box = _grown(box, x, y)
    box = _as_stored(box)
    cut = _leaves(box, height, width)
    refit = rule == FIT and (_turns(motion) or (cut and count > 0))
    if refit and count == 0:  # from here on its corners are its outline
        for corner in range(4):
            points[corner, 0], points[corner, 1] = _corner(before, corner)
        count, rings[1], around = 1, 4, before

    share = 1.0
    if count > 0:
        count, around, share = _move_outline(points, rings, count, around, motion, work)
        if count == NO_ROOM:
            return count, around, box, share
        if rule != FIT:
            _settle_ties(points[: rings[count]])
            around = extent(points, np.int64(0), rings[count])
    if refit and (rings[count] == 0 or share < 1e-7):
        return GONE, around, box, share
    whole, box = (box[2] - box[0]) * (box[3] - box[1]), around if refit else box
    if rule == FREE:
        return count, around, box, 1.0
    box = _within(box, height, width)
    if cut and _is_thin(box):
        return GONE, around, box, share
    if not refit:
        share = (box[2] - box[0]) * (box[3] - box[1]) / whole if cut else 1.0
    return count, around, box, min(share, 1.0)


@kernel
def move_objects(
    boxes: np.ndarray, visible: np.ndarray,
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray, keys: np.ndarray, program: bytes,
) -> tuple[np.ndarray, ...]:  # fmt: skip
    """Return the rows of the spans that survive, and their spans' sources, boxes, visible shares,
    points, rings and objects. With `keys`, row n has the outline `keys[n]`, or none for -1."""
    numbers, table = np.frombuffer(program, np.float64), (boxes, visible, points, rings, objects)
    count, room = _needs(rings, objects, keys, numbers)
    rows, sources = np.empty(count, np.int64), np.empty(count, np.int64)
    new_boxes, new_visible = np.empty((count, 4), np.float32), np.empty(count, np.float32)
    new_objects, kept = np.empty(count + 1, np.int64), NO_ROOM
    while kept == NO_ROOM:  # a cut adds points, and on a jagged outline very many
        new_points, new_rings = np.empty((room, 2), np.float32), np.empty(room, np.int64)
        work = np.empty((room, 2), np.float32), np.empty((3, room), np.int64), np.empty(room)
        moved = new_boxes, new_visible, new_points, new_rings, new_objects
        kept = _move(table, keys, numbers, moved, rows, sources, work)
        room *= 2
    new_rings, new_objects = new_rings[: new_objects[kept] + 1].copy(), new_objects[: kept + 1]
    return (
        rows[:kept], sources[:kept], new_boxes[:kept], new_visible[:kept],
        new_points[: new_rings[-1]], new_rings, new_objects,
    )  # fmt: skip


@inline_kernel
def _span_at(program: np.ndarray, at: int) -> tuple[int, int, int]:
    """Its first row and the end of its rows, and where its motions end in the program."""
    end = at + SPAN_LENGTH + int(program[at + BYTES]) // 8
    return int(program[at + FIRST_ROW]), int(program[at + STOP_ROW]), end


@inline_kernel
def _rings_of(row: int, objects: np.ndarray, keys: np.ndarray) -> tuple[int, int]:
    """The first, and how many."""
    key = keys[row] if len(keys) else row
    if 0 <= key < len(objects) - 1:
        return objects[key], objects[key + 1] - objects[key]
    return 0, 0


@inner_kernel
def _needs(
    rings: np.ndarray, objects: np.ndarray, keys: np.ndarray, program: np.ndarray
) -> tuple[int, int]:
    """How many rows a program has, and the room for points and rings that usually serves."""
    rows, room, end = 0, 16, 0
    while end < len(program):
        first_row, stop_row, end = _span_at(program, end)
        for n in range(first_row, stop_row):
            first, count = _rings_of(n, objects, keys)
            rows, room = rows + 1, room + 2 * (rings[first + count] - rings[first]) + count + 8
    return rows, room


@inner_kernel
def _move(
    table: tuple[np.ndarray, ...], keys: np.ndarray, program: np.ndarray,
    moved: tuple[np.ndarray, ...], rows: np.ndarray, sources: np.ndarray, work: Work,
) -> int:  # fmt: skip
    """Fill `moved`, and return how many objects it has, or NO_ROOM. Each object is copied to its
    end, with its rings counted from 0, and goes through all its motions there."""
    boxes, visible, points, rings, objects = table
    new_boxes, new_visible, new_points, new_rings, new_objects = moved
    kept = end = new_rings[0] = new_objects[0] = np.int64(0)
    while end < len(program):
        span = end
        first_row, stop_row, end = _span_at(program, span)
        for n in range(first_row, stop_row):
            used = new_rings[new_objects[kept]]
            own, own_rings = new_points[used:], new_rings[new_objects[kept] :]
            first, count = _rings_of(n, objects, keys)
            if rings[first + count] - rings[first] + 4 > len(own) or count + 2 > len(own_rings):
                return NO_ROOM
            for r in range(count + 1):
                own_rings[r] = rings[first + r] - rings[first]
            around = _copy(points[rings[first] :], own_rings[count], own)
            x1, y1, x2, y2 = boxes[n]
            box: Extent = np.float64(x1), np.float64(y1), np.float64(x2), np.float64(y2)
            new_visible[kept] = visible[n]

            for at in range(span + SPAN_LENGTH, end, MOTION_LENGTH):
                count, around, box, share = _move_object(
                    box, own, own_rings, count, around, program[at:], work
                )
                if count < 0:
                    break
                new_visible[kept] *= share
            if count == NO_ROOM:
                return NO_ROOM

            own_rings[0] = used
            if count != GONE:
                for r in range(1, count + 1):
                    own_rings[r] += used
                new_boxes[kept, 0], new_boxes[kept, 1], new_boxes[kept, 2], new_boxes[kept, 3] = box
                rows[kept], sources[kept] = n, program[span + SOURCE]
                new_objects[kept + 1] = new_objects[kept] + count
                kept += 1
    return int(kept)


@kernel
def move_points(points: np.ndarray, packed: bytes) -> np.ndarray:
    """Move N x K x (x, y, state, ...) points. One that leaves the frame becomes all zeros."""
    motion, moved = np.frombuffer(packed, np.float64), np.zeros_like(points)
    for n in range(points.shape[0]):
        for k in range(points.shape[1]):
            if points[n, k, 2] > 0:
                x, y = _map(motion, np.float64(points[n, k, 0]), np.float64(points[n, k, 1]))
                if motion[RULE] == FREE or not _leaves((x, y, x, y), motion[HEIGHT], motion[WIDTH]):
                    moved[n, k, 0], moved[n, k, 1] = x, y
                    for i in range(2, points.shape[2]):
                        moved[n, k, i] = points[n, k, i]
    return moved
