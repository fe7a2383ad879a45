"""The sampler for a map that keeps the axes: down the columns into a line, then along that.

For 8-bit RGB a line is words, and so is rounded. For any other pixels it is a plane of float32
for each channel; there a weight of zero is skipped, so that NaN does not spread.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ...geometry.matrix import Matrix
from ...kernels.jit import inner_kernel, kernel
from ...kernels.simd import (
    LANES,
    ByteRows,
    Cell,
    FloatRows,
    Lanes,
    Memory,
    Places,
    WordRows,
    call,
    can_pick,
    concatenated,
    dealt,
    picker,
    pieces,
    routine,
    steps,
    unrolled,
    when,
)
from ..commands import Resample
from ..runs import START, STOP, Y, box
from ..sampling import Region
from ..taps import Taps, resize_taps
from .pixels import (
    Pixel,
    as_bytes,
    as_words,
    groups,
    load_words,
    pack,
    pixel_of,
    prefetch,
    to_floats,
    unpack,
    with_room,
)
from .rows import Ending, color_row, new_row, store_all, store_row
from .target import Target

AHEAD = 4  # rows of the output

Weighed = Iterator[tuple[Lanes, Lanes]]  # values of 32 bits, and their weights


def resize(command: Resample[np.ndarray], out: Target) -> None:
    runs, program, surface, (back, region, kind) = command
    surface, pixel = with_room(surface), pixel_of(surface)
    in_words = pixel.is_8_bit_rgb
    _resize(
        as_bytes(surface), surface.shape[1], pixel.channels, in_words, back, region, kind,
        _down(pixel).address, _across(in_words).address, runs, out.ending(program),
    )  # fmt: skip


@kernel
def _resize(
    source: np.ndarray, width: int, channels: int, in_words: bool, back: Matrix, region: Region,
    kind: int, down: int, across: int, runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    left, top, right, bottom = box(runs)
    taps = resize_taps(back, region, kind, (left, top, right + LANES, bottom), in_words)
    planes, row = 1 if in_words else channels, new_row(channels, right - left)
    lines = new_row(planes, width + 4 * LANES), new_row(planes, width + 4 * LANES)
    _resize_runs(source, width, left, abs(back[0]), taps, down, across, lines, row, runs, ending)


@inner_kernel
def _resize_runs(
    source: np.ndarray, width: int, left: int, step: float, taps: Taps, down: int, across: int,
    lines: tuple[np.ndarray, np.ndarray], row: np.ndarray, runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    columns, x_weights, rows, y_weights, y_shares = taps
    reach = int(min(step, LANES) * (LANES - 1) + 2.01) + len(x_weights)  # what one vector reads
    # A line is made one run early: reading values that are still being written stalls.
    for r in range(-1, len(runs)):
        if r + 1 < len(runs):
            y, start, stop = runs[r + 1, Y] - runs[0, Y], runs[r + 1, START], runs[r + 1, STOP]
            first, last, line = columns[start - left], columns[stop - left - 1], lines[r + 1 & 1]
            low, high = min(first, last), max(first, last) + len(x_weights)
            coming = rows[min(y + AHEAD, len(rows) - 1)]
            call(down, (source, width, rows[y], coming, low, high, y_weights, y_shares, y, line))
        if r >= 0:
            start, count = runs[r, START], runs[r, STOP] - runs[r, START]
            call(across, (lines[r & 1], columns, x_weights, start - left, count, reach, row))
            color_row(row, count, ending)
            store_row(row, runs[r, Y], start, count, ending)


@routine
def _down(
    pixel: Pixel,
    source: ByteRows, width: Lanes, first: Lanes, coming: Lanes, low: Lanes, high: Lanes,
    weights: FloatRows, shares: WordRows, y: Lanes, line: FloatRows,
) -> None:  # fmt: skip
    """Columns `low` to `high` of the rows from `first` on, weighed for output row `y`."""

    def stretches() -> Iterator[Lanes]:
        """They read nothing past the end of a row."""
        for at in steps(low & -LANES, high, LANES):
            yield at.at_most(width - LANES)

    def column(at: Lanes, by: Memory, taps: Iterable[Lanes]) -> Iterator[tuple[Memory, Lanes]]:
        pixels = source.after(at * pixel.size)
        for tap in taps:
            prefetch(pixels[coming + tap], pixel, LANES)
            yield pixels[first + tap], by[tap].load(y, 0)

    count = weights.shape[0]
    if pixel.is_8_bit_rgb:
        with when(shares.shape[0] > 0):
            for taps in unrolled(count, 4):
                for at in stretches():
                    total = _in_16_bits(column(at, shares, taps()), count, pixel)
                    line.store(at, as_words(total, pixel))
        with when(shares.shape[0].equals(0)):
            for at in stretches():
                rows = column(at, weights, steps(0, count))
                words = ((load_words(row, pixel), weight) for row, weight in rows)
                line.store(at, pack(_of_words(words, line)))
        return
    for at in stretches():
        for group in groups(pixel, source):
            sums = [_zeros(line) for _ in range(group.slots)]  # of values as they lie
            for row, weight in column(at, weights, steps(0, count)):
                with when(weight.equals(0.0).equals(0)):
                    for total, part in zip(
                        sums, pieces(group.load(row, LANES), LANES), strict=True
                    ):
                        total.add(to_floats(part, pixel) * weight)
            values = concatenated([total.get() for total in sums])
            store_all(line[group.first], at, dealt(values, group.slots))


def _in_16_bits(taps: Iterable[tuple[Memory, Lanes]], count: Lanes, pixel: Pixel) -> Lanes:
    """The usual case: even bytes and odd ones, each in 256ths, with no conversions."""
    start = (count + 127).to("i16").spread(2 * LANES)
    even, odd = Cell(start), Cell(start)
    for row, weight in taps:
        both = row.load(0, LANES * pixel.size).shuffled(range(4 * LANES))
        share = weight.spread().view("i16").to("i32", signed=False)
        for total, part in (even, both.view("i16") << 8), (odd, both.view("i16") & -256):
            total.add((part.to("i32", signed=False) * share).unsigned_shift(16).to("i16"))
    return (even.get().unsigned_shift(8) | odd.get() & -256).view("i8")


def _of_words(taps: Weighed, like: Memory) -> list[Lanes]:
    sums = [_zeros(like) for _ in range(3)]
    for words, weight in taps:
        for total, plane in zip(sums, unpack(words), strict=True):
            total.add(plane * weight)
    return [total.get() for total in sums]


def _of_floats(taps: Weighed, like: Memory) -> list[Lanes]:
    total = _zeros(like)
    for bits, weight in taps:
        total.set(weight.equals(0.0).where(total.get(), total.get() + bits.reread("f32") * weight))
    return [total.get()]


def _zeros(like: Memory) -> Cell:
    return Cell(like.start.constant([-0.0] * LANES, "f32"))


@routine
def _across(
    in_words: bool,
    line: FloatRows, columns: Places, weights: FloatRows, x: Lanes, count: Lanes, reach: Lanes,
    row: FloatRows,
) -> None:  # fmt: skip
    """Picking from a window of the line is several times as quick as loading each value."""
    columns, weights = columns.after(x), weights.after(x)
    weigh = _of_words if in_words else _of_floats
    # The values in a window, and the most taps that are written out for it.
    windows = [(2 * LANES, 4), (4 * LANES, 0)] if can_pick() else []
    for plane in steps(0, line.shape[0]):
        values, out, narrower = line[plane], row[plane], 0
        for window, most in windows:
            with when((reach > narrower) & (reach <= window)):
                for taps in unrolled(weights.shape[0], most):
                    for at in steps(0, count, LANES):
                        picked = _picked(
                            values, window, columns.after(at), weights.after(at), taps()
                        )
                        store_all(out, at, weigh(picked, line))
            narrower = window
        with when(reach > narrower):
            for at in steps(0, count, LANES):
                store_all(
                    out, at, weigh(_loaded(values, columns.after(at), weights.after(at)), line)
                )


def _picked(
    line: Memory, window: int, columns: Memory, weights: Memory, taps: Iterable[Lanes]
) -> Weighed:
    start = columns.load(0, 0).at_most(columns.load(LANES - 1, 0))
    pick, firsts = picker(line.load(start.to("i64"), window, "i32")), columns.load(0) - start
    for tap in taps:
        yield pick(firsts + tap.to("i32")), weights[tap].load(0)


def _loaded(line: Memory, columns: Memory, weights: Memory) -> Weighed:
    """Two taps with each load."""
    last = weights.shape[0] - 1
    for tap in steps(0, last + 1, 2):
        starts = [tap + columns.load(lane, 0).to("i64") for lane in range(LANES)]
        both = Lanes.joined([line.load(start, 0, "i64") for start in starts])
        left, right = dealt(both.view("i32"), 2)
        yield left, weights[tap].load(0)
        yield right, (tap < last).where(weights[(tap + 1).at_most(last)].load(0), 0.0)
