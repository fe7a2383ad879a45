"""The sampler for words and a map that keeps the axes: down the columns, then along the line.

`back` maps the output into the source, and `region` is the left, top, right and bottom of the
source pixels that may be read. The source is at least LANES wide.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ...kernels.jit import fast_kernel, inner_kernel
from ...kernels.simd import LANES, Cell, Lanes, Memory, can_pick, steps, unrolled, vector
from ..runs import span
from ..taps import byte_taps, in_16_bits
from .colors import color_row
from .rows import new_row, pack, store_rgb, unpack
from .storing import store_row

# A kept or cached source is in main memory, and the processor does not look across pages.
AHEAD = 4  # rows of the output

Taps = Iterator[tuple[Lanes, Lanes]]  # words, and their weights


@fast_kernel
def resize_words(
    words: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    left, right = span(runs)
    top, height, width = runs[0, 0], runs[-1, 0] + 1 - runs[0, 0], right - left
    x_start, y_start = back[0] * (left + 0.5) + back[2], back[4] * (top + 0.5) + back[5]
    columns, across = byte_taps(width + LANES, x_start, back[0], region[0], region[2], kind)
    rows, down = byte_taps(height, y_start, back[4], region[1], region[3], kind)
    lines, row = new_row(2, words.shape[1] + 4 * LANES).view(np.uint32), new_row(3, width)
    _resize(
        words, left, back[0], columns, across, rows, down, in_16_bits(down), lines, row,
        runs, program, out, shape,
    )  # fmt: skip


@inner_kernel
def _resize(
    words: np.ndarray, left: int, step: float, columns: np.ndarray, across: np.ndarray,
    rows: np.ndarray, down: np.ndarray, shares: np.ndarray, lines: np.ndarray, row: np.ndarray,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    reach = abs(step) * (LANES - 1) + len(across) + 1.01  # the words that one vector draws on
    # A line is made one run early: reading words that are still being written stalls.
    for r in range(-1, len(runs)):
        if r + 1 < len(runs):
            y, start, stop = runs[r + 1, 0] - runs[0, 0], runs[r + 1, 1], runs[r + 1, 2]
            first, last, line = columns[start - left], columns[stop - left - 1], lines[r + 1 & 1]
            low, high = min(first, last), max(first, last) + len(across)
            coming = rows[min(y + AHEAD, len(rows) - 1)]
            if len(shares):
                _down_in_16_bits(words, rows[y], coming, low, high, shares, y, line)
            else:
                _down(words, rows[y], coming, low, high, down, y, line)
        if r >= 0:
            x, count, line = runs[r, 1] - left, runs[r, 2] - runs[r, 1], lines[r & 1]
            if len(across) == 1 and step == 1 and columns[x + count - 1] - columns[x] == count - 1:
                _copy(line, columns[x], count, row)
            elif can_pick() and reach <= 2 * LANES:
                _across_near(line, columns, across, x, count, row)
            elif can_pick() and reach <= 4 * LANES:
                _across_wide(line, columns, across, x, count, row)
            else:
                _across_far(line, columns, across, x, count, row)
            color_row(row, count, program)
            store_row(row, runs[r, 0], runs[r, 1], count, out, shape)


def _stretches(words: Memory, low: Lanes, high: Lanes) -> Iterator[Lanes]:
    """Places that cover `low` to `high`, and read nothing past the end of the row."""
    for at in steps(low & -LANES, high, LANES):
        yield at.at_most(words.shape[1] - LANES)


def _column(
    words: Memory, first: Lanes, coming: Lanes, weights: Memory, taps: Iterable[Lanes]
) -> Taps:
    for tap in taps:
        words[coming + tap].prefetch(0)
        yield words[first + tap].load(0), weights[tap].load(0, 0)


def _weighed(taps: Taps, like: Memory) -> list[Lanes]:
    sums = [Cell(like.start.constant([-0.0] * LANES, "f32")) for _ in range(3)]
    for words, weight in taps:
        for total, plane in zip(sums, unpack(words), strict=True):
            total.add(plane * weight)
    return [total.get() for total in sums]


@vector
def _down(
    words: Memory, first: Lanes, coming: Lanes, low: Lanes, high: Lanes,
    weights: Memory, y: Lanes, line: Memory,
) -> None:  # fmt: skip
    for at in _stretches(words, low, high):
        taps = _column(words.after(at), first, coming, weights.after(y), steps(0, weights.shape[0]))
        line.store(at, pack(_weighed(taps, line)))


@vector
def _down_in_16_bits(
    words: Memory, first: Lanes, coming: Lanes, low: Lanes, high: Lanes,
    weights: Memory, y: Lanes, line: Memory,
) -> None:  # fmt: skip
    """The usual case: even bytes and odd ones, each in 256ths, with no conversions."""
    start = (weights.shape[0] + 127).to("i16").spread(2 * LANES)
    for taps in unrolled(weights.shape[0], 4):
        for at in _stretches(words, low, high):
            even, odd = Cell(start), Cell(start)
            for both, weight in _column(words.after(at), first, coming, weights.after(y), taps()):
                share = weight.spread().view("i16").to("i32", signed=False)
                for total, part in (even, both.view("i16") << 8), (odd, both.view("i16") & -256):
                    total.add((part.to("i32", signed=False) * share).unsigned_shift(16).to("i16"))
            line.store(at, even.get().unsigned_shift(8) | odd.get() & -256)


@vector
def _copy(line: Memory, first: Lanes, count: Lanes, row: Memory) -> None:
    for at in steps(0, count, LANES):
        store_rgb(row, at, unpack(line.load(first + at)))


@vector
def _across_near(
    line: Memory, columns: Memory, weights: Memory, x: Lanes, count: Lanes, row: Memory
) -> None:
    _shuffling(line, columns.after(x), weights.after(x), count, row, 2 * LANES, 4)


@vector
def _across_wide(
    line: Memory, columns: Memory, weights: Memory, x: Lanes, count: Lanes, row: Memory
) -> None:
    _shuffling(line, columns.after(x), weights.after(x), count, row, 4 * LANES, 0)


@vector
def _across_far(
    line: Memory, columns: Memory, weights: Memory, x: Lanes, count: Lanes, row: Memory
) -> None:
    for at in steps(0, count, LANES):
        taps = _loaded(line, columns.after(x + at), weights.after(x + at))
        store_rgb(row, at, _weighed(taps, line))


def _shuffling(
    line: Memory, columns: Memory, weights: Memory, count: Lanes, row: Memory, reach: int, most: int
) -> None:
    """Picking from a window of `reach` words is several times as quick as loading each pixel."""
    for taps in unrolled(weights.shape[0], most):
        for at in steps(0, count, LANES):
            start = columns.load(at, 0).at_most(columns.load(at + (LANES - 1), 0))
            pick, firsts = line.window(start.to("i64"), reach), columns.load(at) - start
            picked = ((pick(firsts + tap.to("i32")), weights[tap].load(at)) for tap in taps())
            store_rgb(row, at, _weighed(picked, line))


def _loaded(line: Memory, places: Memory, weights: Memory) -> Taps:
    last = weights.shape[0] - 1
    for tap in steps(0, last + 1, 2):
        left, right = line.after(tap).pairs(places)
        yield left, weights[tap].load(0)
        yield right, (tap < last).where(weights[(tap + 1).at_most(last)].load(0), 0.0)
