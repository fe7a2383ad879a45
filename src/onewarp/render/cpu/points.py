"""Kernels for point clouds: gathering them, and making voxels and depth maps of them."""

import math

import numpy as np

from ...jit import kernel

# A cut is a row: its kind, a 3 x 4 matrix into the frame that it was made in, and its bounds.
RANGE, ANGLE = 0, 1
CUT_ROW = 19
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
    """
    a, b, c, d, e, f, g, h, i, j, k, l = matrix  # noqa: E741
    width = out.shape[1]
    plain = width >= 3 and columns[0] == 0 and columns[1] == 1 and columns[2] == 2
    for row in range(len(raw)):
        x, y, z = np.float64(raw[row, 0]), np.float64(raw[row, 1]), np.float64(raw[row, 2])
        kept = not (abs(x) < close and abs(y) < close)
        for n in range(len(cuts)):
            # Rounded as the output is, so that what comes out is strictly within a range.
            u = np.float32(cuts[n, 1] * x + cuts[n, 2] * y + cuts[n, 3] * z + cuts[n, 4])
            v = np.float32(cuts[n, 5] * x + cuts[n, 6] * y + cuts[n, 7] * z + cuts[n, 8])
            w = np.float32(cuts[n, 9] * x + cuts[n, 10] * y + cuts[n, 11] * z + cuts[n, 12])
            if cuts[n, 0] == RANGE:
                kept &= (u > cuts[n, 13]) & (v > cuts[n, 14]) & (w > cuts[n, 15])
                kept &= (u < cuts[n, 16]) & (v < cuts[n, 17]) & (w < cuts[n, 18])
            else:
                angle = math.degrees(math.atan2(np.float64(u), np.float64(v)))
                kept &= cuts[n, 13] <= angle <= cuts[n, 14]
        if not kept:
            continue
        p, q, r = a * x + b * y + c * z + d, e * x + f * y + g * z + h, i * x + j * y + k * z + l
        if len(holes) and near_holes[_cell(q), _cell(p)]:
            for n in range(len(holes)):
                inside = True
                for axis in range(3):
                    reach = holes[n, axis, 0] * p + holes[n, axis, 1] * q + holes[n, axis, 2] * r
                    inside &= abs(reach + holes[n, axis, 3]) <= 1
                kept &= not inside
            if not kept:
                continue
        place = count
        if seed >= 0:  # Fisher and Yates' shuffle, from the inside out
            place = _below(count + 1, seed)
            for column in range(width):
                out[count, column] = out[place, column]
        if plain:
            out[place, 0], out[place, 1], out[place, 2] = p, q, r
        for column in range(3 * plain, width):
            source = columns[column]
            value = p if source == 0 else q if source == 1 else r if source == 2 else 0.0
            if source < 0 or source > 2:
                value = raw[row, np.uint64(abs(source))] * terms[0, column] + terms[1, column]
            out[place, column] = value
        count += 1
    return count


@kernel
def _below(limit: int, seed: int) -> int:
    """A random whole number under `limit`, by SplitMix64."""
    bits = np.uint64(seed) + np.uint64(limit) * GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)))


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
