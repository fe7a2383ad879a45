"""Writing a row into the output, in its type and layout."""

import numpy as np

from ...kernels.jit import fast_kernel, inner_kernel
from ...kernels.simd import (
    LANES,
    Bytes,
    FloatRows,
    Lanes,
    Memory,
    covering,
    register_lanes,
    routine,
    steps,
    vector,
)
from ..runs import START, STOP, Y, longest
from .pixels import Pixel, groups, prefetch, store_planes
from .rows import Ending, color_row, new_row, store_row

AHEAD = 3  # rows


@fast_kernel
def fill(color: np.ndarray, runs: np.ndarray, ending: Ending) -> None:
    """Where channels lie together, only the longest run is stored, and the others are copies."""
    _fill_runs(color, new_row(len(color), longest(runs)), runs, ending)


@inner_kernel
def _fill_runs(color: np.ndarray, row: np.ndarray, runs: np.ndarray, ending: Ending) -> None:
    _, _, out, _, plane_step, row_step, pixel_step = ending
    first, count = 0, longest(runs)
    while runs[first, STOP] - runs[first, START] < count:
        first += 1
    y, x = runs[first, Y], runs[first, START]
    for channel in range(len(color)):
        for at in range(count):
            row[channel, at] = color[channel]
    color_row(row, count, ending)
    store_row(row, y, x, count, ending)
    stored = y * row_step + x * pixel_step
    for i in range(len(runs)):
        y, x, count = runs[i, Y], runs[i, START], runs[i, STOP] - runs[i, START]
        if plane_step:
            store_row(row, y, x, count, ending)
        elif i != first:
            _copy_bytes(out, y * row_step + x * pixel_step, stored, count * pixel_step)


@vector
def _copy_bytes(out: Memory, place: Lanes, source: Lanes, count: Lanes) -> None:
    out.after(place).copy(out.after(source), count)


@routine
def store(
    pixel: Pixel, streamed: bool,
    row: FloatRows, count: Lanes, out: Bytes, start: Lanes, plane_step: Lanes, row_step: Lanes,
) -> None:  # fmt: skip
    if pixel.channels > 1:
        _store(row, count, out.after(start), pixel, row_step)
        return
    for channel in steps(0, row.shape[0]):
        plane = out.after(start + channel * plane_step)
        if streamed:
            _stream(row[channel], count, plane)
        else:
            _store(row[channel], count, plane, pixel, row_step)


def _store(row: Memory, count: Lanes, out: Memory, pixel: Pixel, row_step: Lanes) -> None:
    coming, is_narrow = out.after(AHEAD * row_step), LANES * pixel.size <= 32
    blocks = (4 * register_lanes(), LANES) if pixel.size == 1 else (LANES,)
    if is_narrow:  # several vectors share a cache line
        for at in steps(0, count * pixel.size + 63, 64):
            coming.prefetch(at)
    for at, lanes in covering(count, *blocks):
        if not is_narrow:
            prefetch(coming.after(at * pixel.size), pixel, lanes)
        for group in groups(pixel, out):
            planes = [row[channel].load(at, lanes) for channel in group.channels]
            store_planes(out.after(at * pixel.size), group, planes)


def _stream(plane: Memory, count: Lanes, out: Memory) -> None:
    """Write past the cache. A batch is larger than it and is next read by someone else, and an
    ordinary store would first fetch its line. Even one at each end of a run stalls all the rest."""
    head = ((0 - out.address() & 63) >> 2).at_most(count)
    tail = count - (count - head & LANES - 1)
    for first, stop, lanes in (0, head, 0), (head, tail, LANES), (tail, count, 0):
        for at in steps(first, stop, lanes or 1):
            out.store(4 * at, plane.load(at, lanes, "i32"), past_cache=True)
