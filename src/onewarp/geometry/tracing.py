"""From masks to outlines, along the edges of pixels.

A mask is first read as its changes: the places, counted row by row, where it starts and stops
being set. Those are COCO's run lengths too. All further work grows with them, not the area.
"""

import numpy as np

from ..kernels.jit import inner_kernel, kernel
from ..kernels.simd import Lanes, Memory, vector
from .outlines import Outlines

BLOCK = 64  # pixels that are looked at together
# A crossing is one end of a run within a row, as one number. They sort by row, then by x, and at
# one x a run's end comes before another's start.
STARTS, COLUMN, ROW = 1, 2, 2**32


def trace(masks: np.ndarray) -> Outlines:
    """Of an N x H x W array."""
    count, height, width = masks.shape
    masks = masks if masks.dtype.char in "?B" else masks > 0
    changes = _changes(np.ascontiguousarray(masks).view(np.uint8).reshape(-1))
    return trace_changes(changes, count, height, width)


def trace_changes(changes: np.ndarray, count: int, height: int, width: int) -> Outlines:
    """Of `count` masks that lie one under another. Two changes at one place are none."""
    return Outlines(*_trace(changes, count, height, width))


@vector
def _set_bits(values: Memory, start: Lanes) -> Lanes:
    return values.load(start, BLOCK).equals(0).view("i64") ^ -1


@vector
def _lowest(bits: Lanes) -> Lanes:
    return bits.trailing_zeros()


@kernel
def _changes(values: np.ndarray) -> np.ndarray:
    room, count = len(values) // BLOCK + 2 * BLOCK, -1
    while count < 0:
        changes = np.empty(room, np.int64)
        room, count = 8 * room, _find_changes(values, changes)
    return changes[:count]


@inner_kernel
def _find_changes(values: np.ndarray, changes: np.ndarray) -> int:
    """Return their number, or -1 if there is no room for them."""
    one, count, before = np.uint64(1), 0, np.uint64(0)
    for start in range(0, len(values) + 1, BLOCK):
        bits = np.uint64(0)
        if start + BLOCK <= len(values):
            bits = _set_bits(values, start)
        else:
            for at in range(start, len(values)):
                bits |= np.uint64(values[at] != 0) << np.uint64(at - start)
        flips, before = bits ^ (bits << one | before), bits >> np.uint64(BLOCK - 1)
        if flips and count + BLOCK > len(changes):
            return -1
        while flips:
            changes[count] = start + np.int64(_lowest(flips))
            flips, count = flips & (flips - one), count + 1
    return count


@kernel
def _trace(changes: np.ndarray, count: int, height: int, width: int) -> tuple[np.ndarray, ...]:
    room = 0
    for n in range(1, len(changes), 2):
        room += 2 * ((changes[n] - changes[n - 1]) // width + 2)
    crossings = np.empty(room + 1, np.int64)
    total = _split_at_rows(changes, height, width, crossings)
    following, tops = np.empty(total, np.int64), np.empty(total + 1, np.int64)
    top_count = _link(crossings, following, tops)
    points, rings = np.empty((2 * total, 2), np.float32), np.empty(top_count + 1, np.int64)
    objects = np.zeros(count + 1, np.int64)
    _walk(crossings, following, tops[:top_count], height, points, rings, objects)
    rings = rings[: objects[count] + 1].copy()
    return points[: rings[-1]], rings, objects


@inner_kernel
def _split_at_rows(changes: np.ndarray, height: int, width: int, crossings: np.ndarray) -> int:
    """Return the number of crossings. A row is left empty after each mask, and after the last
    crossing stands one that comes after any other."""
    total = 0
    for n in range(1, len(changes), 2):
        start, stop = changes[n - 1], changes[n]
        while start < stop:
            y, x = start // width, start % width
            length, place = min(stop - start, width - x), (y + y // height) * ROW + x * COLUMN
            if total and crossings[total - 1] == place:  # it goes on with the run before
                total -= 2
            else:
                crossings[total] = place + STARTS
            crossings[total + 1] = place + length * COLUMN
            total, start = total + 2, start + length
    crossings[total] = 2**62
    return total


@inner_kernel
def _link(crossings: np.ndarray, following: np.ndarray, tops: np.ndarray) -> int:
    """With the mask on the right hand, a boundary goes up through a run's start and down through
    its end. Along the line between two rows it joins their crossings in pairs, from the left.

    Note which crossing follows each. List in `tops` those from which it goes right, along the top
    of some pixels, and return their number.
    """
    above = below = top_count = 0
    for _ in range(len(following)):
        left, left_arrives, above, below = _next_crossing(crossings, above, below)
        right, _, above, below = _next_crossing(crossings, above, below)
        following[left if left_arrives else right] = right if left_arrives else left
        tops[top_count] = left
        top_count += left_arrives & (_x(crossings[left]) != _x(crossings[right]))
    return top_count


@inner_kernel
def _next_crossing(crossings: np.ndarray, above: int, below: int) -> tuple[int, bool, int, int]:
    """The next to touch a line, of the rows above it and below it; whether the boundary arrives at
    the line through it; and the places of those that are then next."""
    from_above = crossings[above] + ROW <= crossings[below]
    place = above if from_above else below
    return place, from_above == (place % 2 == 1), above + from_above, below + (not from_above)


@inner_kernel
def _x(crossing: int) -> int:
    return crossing % ROW // COLUMN


@inner_kernel
def _walk(
    crossings: np.ndarray, following: np.ndarray, tops: np.ndarray, height: int,
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray,
) -> None:  # fmt: skip
    """Write the corners of each ring, from the right end of its first top."""
    written = closed = rings[0] = 0
    for first in tops:
        if following[first] < 0:
            continue
        owner = crossings[first] // ROW // (height + 1)
        place, top = first, owner * (height + 1)
        while following[place] >= 0:
            x, next_x = _x(crossings[place]), _x(crossings[following[place]])
            y = crossings[place] // ROW + place % 2 - top
            if x != next_x:
                if place != first:
                    points[written, 0], points[written, 1] = x, y
                    written += 1
                points[written, 0], points[written, 1] = next_x, y
                written += 1
            following[place], place = -1, following[place]
        points[written, 0] = _x(crossings[first])
        points[written, 1] = crossings[first] // ROW + first % 2 - top
        written, closed = written + 1, closed + 1
        rings[closed] = written
        objects[owner + 1] += 1
    for n in range(1, len(objects)):
        objects[n] += objects[n - 1]
