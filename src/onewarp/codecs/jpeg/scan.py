"""A JPEG's coded data, to pixels.

Units are decoded a stretch of LANES at a time. Their coefficients lie side by side, so that the
transform works on LANES blocks in one vector.
"""

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inner_kernel, kernel
from ...kernels.simd import LANES
from .huffman import (
    AC,
    COMPONENT,
    DC,
    PLACE,
    ROOM,
    SINGLES,
    TABLE,
    decode_blocks,
    fill_table,
    pair_up,
)
from .pixels import RING, to_fewer_words, to_words
from .stream import PADDING, unstuff
from .transform import inverse_transform

# The places in a layout. From TABLES on, each component has those of its three tables in the file.
HEIGHT, WIDTH, LEFT, TOP, RIGHT, BOTTOM, REDUCE, START, ACROSS, DOWN, INTERVAL, TABLES = range(12)


@kernel
def decode_scan(data: np.ndarray, layout: np.ndarray, marks: np.ndarray, words: np.ndarray) -> bool:
    """`layout` is the image's height and width, the region, the reduction, where the coded data
    starts, and what `find_tables` gives.

    `marks` has no rows, or one for each row of units: the bit at which that starts, or 0 while it
    is not known, and the three levels there. They are used and filled in.
    """
    height, width, start = layout[HEIGHT], layout[WIDTH], layout[START]
    across, down, interval = layout[ACROSS], layout[DOWN], layout[INTERVAL]
    components = (len(layout) - TABLES) // 3
    columns, rows = -(-width // (8 * across)), -(-height // (8 * down))
    starts = np.empty(-(-columns * rows // (interval or columns * rows)) + 1, np.int64)
    stream = np.empty(len(data) - start + PADDING, np.uint8)
    tables, quantizers = np.zeros(5 * TABLE, index), np.empty((components, 64), np.int32)
    if not (unstuff(data[start:], stream, starts) and _read(data, layout, tables, quantizers)):
        return False
    groups, stride = across * down + components - 1, 8 * across * (columns + LANES)
    blocks = np.empty((LANES * groups, 4), index)
    _arrange(across, down, blocks)
    coefficients = np.zeros(groups * ROOM + LANES * 2, np.int16)
    coefficients = coefficients[-np.int64(coefficients.ctypes.data) % 64 // 2 :]
    planes = np.empty((components, RING, stride), np.uint8)
    lines = np.full((4, 2 * stride), 128, np.uint8)  # the chroma of grey
    return _decode(
        stream, starts, tables, quantizers, layout, blocks, np.zeros(3, np.int16), coefficients,
        planes, lines, marks, words,
    )  # fmt: skip


@inner_kernel
def _read(data: np.ndarray, layout: np.ndarray, tables: np.ndarray, quantizers: np.ndarray) -> bool:
    """The luma's DC and AC tables, then the chroma's. A fifth holds AC values alone meanwhile."""
    singles = tables[4 * TABLE :]
    for component in range(len(quantizers)):
        steps, dc_at, ac_at = layout[TABLES + 3 * component :][:3]
        for k in range(64):
            quantizers[component, k] = data[steps + k]
        if component < 2:
            dc, ac = tables[2 * component * TABLE :], tables[(2 * component + 1) * TABLE :]
            if not (fill_table(data[dc_at:], False, dc) and fill_table(data[ac_at:], True, ac)):
                return False
            for pattern in range(SINGLES):
                singles[pattern] = ac[pattern]
            pair_up(dc, singles)
            pair_up(ac, singles)
    return True


@inner_kernel
def _arrange(across: int, down: int, blocks: np.ndarray) -> None:
    """A stretch's blocks, in the order that they are stored. Their groups of LANES are the luma's,
    row by row, and then one for each chroma plane."""
    luma, groups = across * down, len(blocks) // LANES
    for n in range(len(blocks)):
        group, lane = n % groups, n // groups
        if group < luma:
            along = lane * across + group % across
            group, lane = group // across * across + along // LANES, along % LANES
        dc = 2 * TABLE * (group >= luma)
        blocks[n, PLACE], blocks[n, COMPONENT] = group * ROOM + lane, max(group - luma + 1, 0)
        blocks[n, DC], blocks[n, AC] = dc, dc + TABLE


@inner_kernel
def _decode(
    stream: np.ndarray, starts: np.ndarray, tables: np.ndarray, quantizers: np.ndarray,
    layout: np.ndarray, blocks: np.ndarray, levels: np.ndarray, coefficients: np.ndarray,
    planes: np.ndarray, lines: np.ndarray, marks: np.ndarray, words: np.ndarray,
) -> bool:  # fmt: skip
    """Decode down to the last row wanted, and finish the wanted pixels of each row of units."""
    height, width, reduce = layout[HEIGHT], layout[WIDTH], layout[REDUCE]
    x1, y1, x2, y2 = layout[LEFT], layout[TOP], layout[RIGHT], layout[BOTTOM]
    across, down, interval = layout[ACROSS], layout[DOWN], layout[INTERVAL]
    columns, rows = -(-width // (8 * across)), -(-height // (8 * down))
    interval, groups, stride = interval or columns * rows, len(blocks) // LANES, planes.shape[2]
    # The region in units, with the neighbours that chroma is interpolated from.
    left, right = max(x1 - 2, 0) // (8 * across), min((x2 + 1) // (8 * across) + 1, columns)
    top, bottom = max(y1 - 2, 0) // (8 * down), min((y2 + 1) // (8 * down) + 1, rows)
    at, unit = index(0), top * columns // interval * interval  # restart markers let us skip rows
    for row in range(min(top, len(marks) - 1), unit // columns, -1):  # and so do marks
        if marks[row, 0]:
            at, unit = index(marks[row, 0]), row * columns
            levels[0], levels[1], levels[2] = marks[row, 1], marks[row, 2], marks[row, 3]
            break
    while unit < bottom * columns:
        row, column, piece = unit // columns, unit % columns, unit // interval
        if unit % interval == 0:
            at, levels[:] = index(starts[piece]), 0
        if column == 0 and row < len(marks):
            marks[row, 1], marks[row, 2], marks[row, 3] = levels[0], levels[1], levels[2]
            marks[row, 0] = at
        first = column - (column - left) % LANES
        stop = min(first + LANES, columns, column + interval - unit % interval)
        own = blocks[(column - first) * groups : (stop - first) * groups]
        at = decode_blocks(stream, at, index(starts[piece + 1]), tables, own, levels, coefficients)
        if not at:
            return False
        unit += stop - column
        for group in range(groups if stop == min(first + LANES, columns) else 0):
            values, plane = coefficients[group * ROOM :], max(group - across * down + 1, 0)
            if row >= top and left <= first < right:
                y = 8 * row if plane else 8 * (row * down + group // across)
                x = 8 * first if plane else 8 * (first * across + group % across * LANES)
                place = (plane * RING + y % RING) * stride + x
                inverse_transform(values, quantizers[plane], planes, place, stride)
            values[: 64 * LANES] = 0
        if stop == columns and row >= top:
            # The last line of a 4:2:0 unit needs chroma from the next one.
            stop = y2 if row == bottom - 1 else min(8 * down * (row + 1) - (reduce == 1), y2)
            if reduce == 1:
                to_words(planes, across, down, x1, y1, x2, stop, lines, words)
            else:
                to_fewer_words(planes, across, down, reduce, x1, y1, x2, stop, lines, words)
            y1 = max(y1, stop)
    return True
