"""Kernels for point clouds: gathering them, and making voxels and depth maps of them."""

import math

import numpy as np
from numpy import uint64 as index

from ..kernels.jit import kernel

# A cut is a row: its kind, a 3 x 4 matrix into the frame that it was made in, and its bounds.
RANGE, ANGLE, VIEW = range(3)
CUT_ROW = 19
BLOCK = 256
# Holes are looked up in a grid of the output's x and y, whose border cells reach to infinity.
GRID, CELLS_A_METER = 256, 1.5
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def gather(
    raw: np.ndarray,
    matrix: np.ndarray,
    close: float,
    cuts: np.ndarray,
    holes: np.ndarray,
    near_holes: np.ndarray,
    columns: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
    count: int,
    seed: int,
) -> int:
    """Move one scan's points, and write those that stay after the first `count` rows of `out`.

    Output column c is `columns[c]` of the moved point, or of the raw row if it is negative or
    past 2, times `terms[0, c]`, plus `terms[1, c]`. A `seed` of 0 or more shuffles all the rows.
    Points go a block at a time through short loops, most of which vectorize.
    """
    source, moved = np.empty((3, BLOCK)), np.empty((3, BLOCK))
    kept, rows = np.empty(BLOCK, np.bool_), np.empty(BLOCK, np.uint32)
    for start in range(0, len(raw), BLOCK):
        block, x, y, z = raw[start : start + BLOCK], source[0], source[1], source[2]
        for n in range(index(len(block))):
            x[n], y[n], z[n] = block[n, 0], block[n, 1], block[n, 2]
        for n in range(index(len(block))):
            kept[n] = (abs(x[n]) >= close) | (abs(y[n]) >= close)
        for cut in cuts:
            _cut(x, y, z, cut, kept[: len(block)])
        for axis in range(3):
            (a, b, c, d), line = matrix[axis], moved[axis]
            for n in range(index(len(block))):
                line[n] = a * x[n] + b * y[n] + c * z[n] + d
        if len(holes):
            _empty(moved, holes, near_holes, kept[: len(block)])
        left = index(0)
        for n in range(index(len(block))):
            rows[left] = n
            left += index(kept[n])
        fresh = out[count:]
        for column in range(index(len(columns))):
            if 0 <= columns[column] <= 2:
                line = moved[columns[column]]
                for n in range(left):
                    fresh[n, column] = line[rows[n]]
            else:
                own, gain, shift = index(abs(columns[column])), terms[0, column], terms[1, column]
                for n in range(left):
                    fresh[n, column] = block[rows[n], own] * gain + shift
        if seed >= 0:
            _shuffle_in(out, count, rows[:left], seed)
        count += int(np.int64(left))
    return count


@kernel
def _cut(x: np.ndarray, y: np.ndarray, z: np.ndarray, cut: np.ndarray, kept: np.ndarray) -> None:
    kind, a, b, c, d, e, f, g, h, i, j, k, l, x0, y0, z0, x1, y1, z1 = cut  # noqa: E741
    if kind == ANGLE:
        for n in range(index(len(kept))):
            u, v = a * x[n] + b * y[n] + c * z[n] + d, e * x[n] + f * y[n] + g * z[n] + h
            kept[n] &= x0 <= math.degrees(math.atan2(u, v)) <= y0
        return
    if kind == VIEW:
        for n in range(index(len(kept))):
            u, v = a * x[n] + b * y[n] + c * z[n] + d, e * x[n] + f * y[n] + g * z[n] + h
            w = i * x[n] + j * y[n] + k * z[n] + l
            kept[n] &= (u >= 0) & (v >= 0) & (u < x0 * w) & (v < y0 * w)
        return
    for n in range(index(len(kept))):
        # Rounded as the output is, so that what comes out is strictly within the range.
        u = np.float32(a * x[n] + b * y[n] + c * z[n] + d)
        v = np.float32(e * x[n] + f * y[n] + g * z[n] + h)
        w = np.float32(i * x[n] + j * y[n] + k * z[n] + l)
        kept[n] &= (u > x0) & (v > y0) & (w > z0) & (u < x1) & (v < y1) & (w < z1)


@kernel
def _empty(points: np.ndarray, holes: np.ndarray, near: np.ndarray, kept: np.ndarray) -> None:
    """Each hole is a matrix that takes its box onto the cube from -1 to 1."""
    for n in range(index(len(kept))):
        x, y, z = points[0, n], points[1, n], points[2, n]
        for m in range(len(holes) if near[_cell(y), _cell(x)] else 0):
            inside = True
            for axis in range(3):
                reach = holes[m, axis, 0] * x + holes[m, axis, 1] * y + holes[m, axis, 2] * z
                inside &= abs(reach + holes[m, axis, 3]) <= 1
            kept[n] &= not inside


@kernel
def _shuffle_in(out: np.ndarray, first: int, places: np.ndarray, seed: int) -> None:
    """Fisher and Yates' shuffle: each new row trades places with any up to itself."""
    for n in range(index(len(places))):
        limit = index(first + 1) + n
        bits = index(seed) + limit * GOLDEN  # SplitMix64
        bits = (bits ^ bits >> index(30)) * index(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> index(27)) * index(0x94D049BB133111EB)
        places[n] = (bits >> index(32)) * limit >> index(32)
    for column in range(index(out.shape[1])):  # outermost, so that many cache misses overlap
        for n in range(index(len(places))):
            new, old = index(first) + n, places[n]
            out[new, column], out[old, column] = out[old, column], out[new, column]


@kernel
def _cell(meters: float) -> int:
    cell = meters * CELLS_A_METER + GRID / 2
    return int(min(cell, GRID - 1)) if cell > 0 else 0


@kernel
def mark_near(frames: np.ndarray) -> np.ndarray:
    """The cells of the grid that these boxes, each a map of the cube from -1 to 1, may touch."""
    near = np.zeros((GRID, GRID), np.bool_)
    for frame in frames:
        x = abs(frame[0, 0]) + abs(frame[0, 1]) + abs(frame[0, 2]) + 1e-6
        y = abs(frame[1, 0]) + abs(frame[1, 1]) + abs(frame[1, 2]) + 1e-6
        for row in range(_cell(frame[1, 3] - y), _cell(frame[1, 3] + y) + 1):
            for column in range(_cell(frame[0, 3] - x), _cell(frame[0, 3] + x) + 1):
                near[row, column] = True
    return near


@kernel
def voxelize(
    points: np.ndarray, low: np.ndarray, size: np.ndarray, grid: np.ndarray, each: int, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At most `most` voxels of `each` points: the points, their counts, and cells as x, y, z."""
    most, bits = min(most, len(points)), 4
    while 1 << bits < 2 * most:
        bits += 1
    # A hash table, because a fine grid has a hundred million cells.
    table, keys = np.full(1 << bits, -1, np.int32), np.empty(most, np.int64)
    owners, cells = np.full(len(points), -1, np.int32), np.empty((most, 3), np.int32)
    opened = 0
    for n in range(len(points)):
        x = (points[n, 0] - low[0]) / size[0]
        y = (points[n, 1] - low[1]) / size[1]
        z = (points[n, 2] - low[2]) / size[2]
        if not (0 <= x < grid[0] and 0 <= y < grid[1] and 0 <= z < grid[2]):
            continue
        key = (int(z) * grid[1] + int(y)) * grid[0] + int(x)
        slot = np.int64(np.uint64(key) * GOLDEN >> np.uint64(64 - bits))
        while table[slot] >= 0 and keys[table[slot]] != key:
            slot = slot + 1 & len(table) - 1
        if table[slot] < 0 and opened < most:
            table[slot], keys[opened] = opened, key
            cells[opened, 0], cells[opened, 1], cells[opened, 2] = int(x), int(y), int(z)
            opened += 1
        owners[n] = table[slot]
    voxels = np.zeros((opened, each, points.shape[1]), np.float32)
    counts = np.zeros(opened, np.int32)
    for n in range(len(points)):
        owner = owners[n]
        if owner >= 0 and counts[owner] < each:
            for column in range(points.shape[1]):
                voxels[owner, counts[owner], column] = points[n, column]
            counts[owner] += 1
    return voxels, counts, cells[:opened]


@kernel
def nearest_depths(
    points: np.ndarray, rows: np.ndarray, limits: np.ndarray, stride: int, out: np.ndarray
) -> None:
    """Keep in each cell of `out` the least depth that lands there; 0 is none.

    The first three `rows` project a point and the fourth gives its depth. `limits` are the least
    u, v and depth, and then the values that they stay under.
    """
    a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p = rows  # noqa: E741
    left, top, near, right, bottom, far = limits
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        depth, w = m * x + n * y + o * z + p, i * x + j * y + k * z + l
        u, v = a * x + b * y + c * z + d, e * x + f * y + g * z + h
        if (near <= depth) & (depth < far) & (w > 0) & (u >= left * w) & (u < right * w):
            u, v = u / w, v / w
            if top <= v < bottom and 0 <= v < len(out) * stride and 0 <= u < out.shape[1] * stride:
                cell = int(v) // stride, int(u) // stride
                if not 0 < out[cell] <= depth:
                    out[cell] = depth
