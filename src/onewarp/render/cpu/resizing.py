"""The sampler for a map that keeps the axes: down the columns into a line, then along that.

For 8-bit RGB a line is words, and so is rounded. For any other pixels it is a plane of float32
for each channel; there a weight of zero is skipped, so that NaN does not spread.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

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
    WORD,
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

Weighed = Iterator[tuple[Sequence[Lanes], Lanes]]  # for each tap, some planes' values and weights


def resize(command: Resample[np.ndarray], out: Target) -> None:
    runs, program, surface, (back, region, kind) = command
    surface, pixel = with_room(surface), pixel_of(surface)
    in_words = pixel.is_8_bit_rgb
    down, across = _down(pixel), _across(WORD if in_words else pixel)
    _resize(
        as_bytes(surface), surface.shape[1], pixel.channels, in_words, back, region, kind,
        down.address, across.address, runs, out.ending(program),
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
                    values = _in_16_bits(column(at, shares, taps()), count, pixel)
                    line.store(at, as_words(values, pixel))
        with when(shares.shape[0].equals(0)):
            for at in stretches():
                rows = column(at, weights, steps(0, count))
                planes = ((unpack(load_words(row, pixel)), weight) for row, weight in rows)
                line.store(at, pack(_weighed(planes, 3, False, line)))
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


def _weighed(taps: Weighed, planes: int, skips_zero: bool, like: Memory) -> list[Lanes]:
    sums = [_zeros(like) for _ in range(planes)]
    for values, weight in taps:
        for total, plane in zip(sums, values, strict=True):
            more = total.get() + plane * weight
            total.set(weight.equals(0.0).where(total.get(), more) if skips_zero else more)
    return [total.get() for total in sums]


def _zeros(like: Memory) -> Cell:
    return Cell(like.start.constant([-0.0] * LANES, "f32"))


@routine
def _across(
    pixel: Pixel,
    line: FloatRows, columns: Places, weights: FloatRows, x: Lanes, count: Lanes, reach: Lanes,
    row: FloatRows,
) -> None:  # fmt: skip
    """Picking from a window of the line is several times as quick as loading each value."""
    columns, weights, in_words = columns.after(x), weights.after(x), pixel.is_8_bit_rgb
    at_once = next(count for count in (4, 3, 2, 1) if pixel.channels % count == 0)

    def run(fetch: Callable[[list[Memory], Memory, Memory], Weighed]) -> None:
        for first in steps(0, line.shape[0], at_once):
            planes = [line[first + plane] for plane in range(1 if in_words else at_once)]
            for at in steps(0, count, LANES):
                taps = (
                    (unpack(bits[0]) if in_words else [own.reread("f32") for own in bits], weight)
                    for bits, weight in fetch(planes, columns.after(at), weights.after(at))
                )
                store_all(row[first], at, _weighed(taps, at_once, pixel.dtype.kind == "f", line))

    # The values in a window, and the most taps that are written out for it.
    windows, narrower = [(2 * LANES, 4), (4 * LANES, 0)] if can_pick() else [], 0
    for window, most in windows:
        with when((reach > narrower) & (reach <= window)):
            for taps in unrolled(weights.shape[0], most):
                run(functools.partial(_picked, window, taps))
        narrower = window
    with when(reach > narrower):
        run(_loaded)


def _picked(
    window: int, taps: Callable[[], Iterable[Lanes]],
    planes: list[Memory], columns: Memory, weights: Memory,
) -> Weighed:  # fmt: skip
    start = columns.load(0, 0).at_most(columns.load(LANES - 1, 0))
    picks = [picker(plane.load(start.to("i64"), window, "i32")) for plane in planes]
    firsts = columns.load(0) - start
    for tap in taps():
        yield [pick(firsts + tap.to("i32")) for pick in picks], weights[tap].load(0)


def _loaded(planes: list[Memory], columns: Memory, weights: Memory) -> Weighed:
    """Two taps with each load."""
    last = weights.shape[0] - 1
    for tap in steps(0, last + 1, 2):
        starts = [tap + columns.load(lane, 0).to("i64") for lane in range(LANES)]
        both = (Lanes.joined([plane.load(at, 0, "i64") for at in starts]) for plane in planes)
        left, right = zip(*[dealt(pairs.view("i32"), 2) for pairs in both], strict=True)
        yield left, weights[tap].load(0)
        yield right, (tap < last).where(weights[(tap + 1).at_most(last)].load(0), 0.0)
