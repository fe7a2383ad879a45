"""A JPEG's coded data, to pixels.

Units are finished a stretch of LANES at a time, so that the transform works on LANES blocks in one
vector.
"""

import threading

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inner_kernel
from ...kernels.simd import LANES
from .entropy import (
    CHECKPOINTS,
    CLEARED,
    FIELDS,
    FIRST,
    STOP,
    follows_on,
    read_runs,
    share_out,
    take_blocks,
)
from .huffman import AC, CODES, DC, LAST_AC, TABLE, fill_table, pair_up, table_choices
from .pixels import RING, to_words
from .reader import BIT, READERS, ROOM
from .stream import PADDING, unstuff
from .transform import inverse_transform

# The places in a layout. From TABLES on, each component has those of its three tables in the file.
HEIGHT, WIDTH, LEFT, TOP, RIGHT, BOTTOM, REDUCE, START, ACROSS, DOWN, INTERVAL, TABLES = range(12)
GROUP = 64 * LANES  # the coefficients of one transform
MOST_GROUPS = 6


def _aligned(count: int) -> np.ndarray:
    memory = np.zeros(count + 32, np.int16)
    return memory[-memory.ctypes.data % 64 // 2 :][:count]


class _Workspace(threading.local):
    """Each thread's room to work in, whatever the image."""

    def __init__(self) -> None:
        tables, looked_at = np.zeros(6 * TABLE, index), np.zeros(CODES, np.uint8)
        quantizers, levels = _aligned(3 * 64).reshape(3, 64), np.zeros(3, np.int16)
        blocks, stretch = np.zeros((MOST_GROUPS * LANES, 2), index), _aligned(MOST_GROUPS * GROUP)
        values, runs = _aligned(READERS * ROOM), np.zeros((FIELDS, READERS), np.int64)
        trail = np.zeros((CHECKPOINTS, 3, READERS), np.int64)
        self.arrays = tables, looked_at, quantizers, blocks, values, runs, trail, levels, stretch


_WORKSPACE = _Workspace()


def decode_scan(data: bytes, layout: list[int], marks: np.ndarray, words: np.ndarray) -> bool:
    """`layout` is the image's height and width, the region, the reduction, where the coded data
    starts, and what `find_tables` gives.

    `marks` has no rows, or one for each row of units: a bit at or before its start, or 0 while none
    is known; the unit there; and the three levels. They are used and filled in.
    """
    height, width, *_, start, across, down, interval = layout[:TABLES]
    components = (len(layout) - TABLES) // 3
    columns, rows = -(-width // (8 * across)), -(-height // (8 * down))
    stride, luma = 8 * across * (columns + LANES), across * down
    return decode_units(
        np.frombuffer(data, np.uint8),
        np.array(layout, np.int64),
        np.empty(len(data) - start + PADDING, np.uint8),
        np.empty(-(-columns * rows // (interval or columns * rows)) + 1, np.int64),
        table_choices(luma, luma + components - 1, ROOM),
        np.empty((components, RING, stride), np.uint8),
        np.empty((4, 2 * stride), np.uint8),
        marks,
        words,
        *_WORKSPACE.arrays,
    )


@inner_kernel
def _read_tables(
    data: np.ndarray,
    layout: np.ndarray,
    tables: np.ndarray,
    looked_at: np.ndarray,
    quantizers: np.ndarray,
) -> bool:
    for component in range((len(layout) - TABLES) // 3):
        at = TABLES + 3 * component
        for k in range(64):
            quantizers[component, k] = data[layout[at] + k]
        if component < 2:
            own = tables[3 * component * TABLE :]
            singles = own[LAST_AC * TABLE :]
            for kind in range(2):  # AC last, for `looked_at`
                segment = data[layout[at + 1 + kind] :]
                if not fill_table(segment, kind == AC, own[kind * TABLE :], looked_at):
                    return False
            for place in range(TABLE):
                singles[place] = own[AC * TABLE + place]
            pair_up(own[DC * TABLE :], singles, looked_at)
            pair_up(own[AC * TABLE :], singles, looked_at)
    return True


@inner_kernel
def _arrange(across: int, down: int, groups: int, blocks: np.ndarray) -> None:
    """The place and the component of a stretch's blocks, in the order that they are stored. Their
    groups of LANES are the luma's, row by row, and then one for each chroma plane."""
    luma = across * down
    for n in range(groups * LANES):
        group, lane = n % groups, n // groups
        if group < luma:
            along = lane * across + group % across
            group, lane = group // across * across + along // LANES, along % LANES
        blocks[n, 0], blocks[n, 1] = group * GROUP + lane * 64, max(group - luma + 1, 0)


@inner_kernel
def decode_units(
    data: np.ndarray, layout: np.ndarray, stream: np.ndarray, starts: np.ndarray,
    choices: np.ndarray, planes: np.ndarray, lines: np.ndarray, marks: np.ndarray,
    words: np.ndarray, tables: np.ndarray, looked_at: np.ndarray, quantizers: np.ndarray,
    blocks: np.ndarray, values: np.ndarray, runs: np.ndarray, trail: np.ndarray,
    levels: np.ndarray, stretch: np.ndarray,
) -> bool:  # fmt: skip
    """Decode down to the last row wanted, and finish the wanted pixels of each row of units."""
    height, width, reduce = layout[HEIGHT], layout[WIDTH], layout[REDUCE]
    x1, y1, x2, y2 = layout[LEFT], layout[TOP], layout[RIGHT], layout[BOTTOM]
    across, down, interval = layout[ACROSS], layout[DOWN], layout[INTERVAL]
    columns, rows = -(-width // (8 * across)), -(-height // (8 * down))
    interval, groups = interval or columns * rows, across * down + len(planes) - 1
    if not unstuff(data[layout[START] :], stream, starts):
        return False
    if not _read_tables(data, layout, tables, looked_at, quantizers):
        return False
    _arrange(across, down, groups, blocks)
    for x in range(lines.shape[1] if len(planes) == 1 else 0):
        lines[1, x] = lines[2, x] = 128  # the chroma of grey
    # The region in units, with the neighbours that chroma is interpolated from.
    left, right = max(x1 - 2, 0) // (8 * across), min((x2 + 1) // (8 * across) + 1, columns)
    top, bottom = max(y1 - 2, 0) // (8 * down), min((y2 + 1) // (8 * down) + 1, rows)
    at, unit = 0, top * columns // interval * interval  # restart markers let us skip rows
    for row in range(min(top, len(marks) - 1), unit // columns, -1):  # and so do marks
        if marks[row, 0] and marks[row, 1] > unit:
            at, unit = marks[row, 0], marks[row, 1]
            levels[0], levels[1], levels[2] = marks[row, 2], marks[row, 3], marks[row, 4]
            break
    run, place, last = READERS, 0, bottom * columns
    while unit < last:
        row, column, into = unit // columns, unit % columns, unit % interval
        if into == 0:
            at, levels[0], levels[1], levels[2] = starts[unit // interval], 0, 0, 0
        if into == 0 or place == 0:
            row_below = -(-unit // columns)
            if row_below < len(marks) and not marks[row_below, 0]:
                mark = marks[row_below]
                mark[1], mark[2], mark[3], mark[4] = unit, levels[0], levels[1], levels[2]
                mark[0] = at
            run += 1
            if not follows_on(runs, run, 64 * groups, into == 0):
                share_out(starts, at, unit, last, rows * columns, interval, groups, runs)
                read_runs(stream, tables, choices, 64 * groups, values, runs, trail)
                run = 0
            at, place = runs[BIT, run], runs[FIRST, run]
        ready = (runs[STOP, run] - place) // (64 * groups)
        first = column - (column - left) % LANES
        stop = min(first + LANES, columns, column + min(interval - into, ready))
        own = blocks[(column - first) * groups : (stop - first) * groups]
        wanted = row >= top and left <= first < right
        if not (
            ready > 0 and take_blocks(values, run * ROOM + place, own, wanted, levels, stretch)
        ):
            return False
        unit += stop - column
        runs[CLEARED, run] = place + 64 * len(own)
        place = 0 if stop - column == ready else runs[CLEARED, run]
        if wanted and stop == min(first + LANES, columns):
            _transform(stretch, quantizers, across, down, row, first, planes)
        if stop == columns and row >= top:
            # The last line of a 4:2:0 unit needs chroma from the next one.
            stop = y2 if row == bottom - 1 else min(8 * down * (row + 1) - (reduce == 1), y2)
            to_words(planes, across, down, reduce, x1, y1, x2, stop, lines, words)
            y1 = max(y1, stop)
    return True


@inner_kernel
def _transform(
    stretch: np.ndarray, quantizers: np.ndarray, across: int, down: int, row: int, column: int,
    planes: np.ndarray,
) -> None:  # fmt: skip
    """The stretch that starts at this unit, into the planes."""
    stride = planes.shape[2]
    for group in range(across * down + len(planes) - 1):
        plane = max(group - across * down + 1, 0)
        y = 8 * row if plane else 8 * (row * down + group // across)
        x = 8 * column if plane else 8 * (column * across + group % across * LANES)
        place = (plane * RING + y % RING) * stride + x
        inverse_transform(stretch[group * GROUP :], quantizers[plane], planes, place, stride)
