"""A resize's first pass: some rows of the source, weighed into a line with a plane a channel.

For 8-bit RGB the planes are bytes, and so are rounded. For any other pixels they are float32;
there a weight of zero is skipped, so that NaN does not spread.
"""

from collections.abc import Iterable, Iterator

from ...kernels.simd import (
    LANES,
    ByteRows,
    Cell,
    FloatRows,
    Lanes,
    Memory,
    WordRows,
    concatenated,
    dealt,
    pieces,
    routine,
    steps,
    unrolled,
    when,
)
from .pixels import Pixel, groups, levels, load_words, prefetch, to_floats, unpack
from .rows import new_sum, store_all


def first_pass(pixel: Pixel) -> int:
    """The address of the routine. It weighs columns `low` to `high` of the rows from `first` on
    for output row `y`, and starts fetching the rows from `coming` on."""
    return (_down_bytes if pixel.is_8_bit_rgb else _down_floats)(pixel).address


@routine
def _down_bytes(
    pixel: Pixel,
    source: ByteRows, width: Lanes, first: Lanes, coming: Lanes, low: Lanes, high: Lanes,
    weights: FloatRows, shares: WordRows, y: Lanes, line: ByteRows,
) -> None:  # fmt: skip
    count = weights.shape[0]
    with when(shares.shape[0] > 0):
        # A small shrink needs its last tap for few rows.
        used = shares[count - 1].load(y, 0).equals(0).where(count - 1, count)
        for taps in unrolled(used, 4):
            for at in _stretches(low, high, width):
                rows = _column(source, pixel, at, first, coming, shares.after(y), taps())
                store_all(line, at, _in_16_bits(rows, count, pixel))
    with when(shares.shape[0].equals(0)):
        for at in _stretches(low, high, width):
            sums = [new_sum(at) for _ in range(3)]
            rows = _column(source, pixel, at, first, coming, weights.after(y), steps(0, count))
            for row, weight in rows:
                for total, plane in zip(sums, unpack(load_words(row, pixel)), strict=True):
                    total.add(plane * weight)
            store_all(line, at, [levels(total.get()).to("i8") for total in sums])


@routine
def _down_floats(
    pixel: Pixel,
    source: ByteRows, width: Lanes, first: Lanes, coming: Lanes, low: Lanes, high: Lanes,
    weights: FloatRows, shares: WordRows, y: Lanes, line: FloatRows,
) -> None:  # fmt: skip
    for at in _stretches(low, high, width):
        for group in groups(pixel, source):
            sums = [new_sum(at) for _ in range(group.slots)]  # of values as they lie
            taps = steps(0, weights.shape[0])
            for row, weight in _column(source, pixel, at, first, coming, weights.after(y), taps):
                with when(weight.equals(0.0).equals(0)):
                    parts = pieces(group.load(row, LANES), LANES)
                    for total, part in zip(sums, parts, strict=True):
                        total.add(to_floats(part, pixel) * weight)
            values = concatenated([total.get() for total in sums])
            store_all(line[group.first], at, dealt(values, group.slots))


def _stretches(low: Lanes, high: Lanes, width: Lanes) -> Iterator[Lanes]:
    """They read nothing past the end of a row."""
    for at in steps(low & -LANES, high, LANES):
        yield at.at_most(width - LANES)


def _column(
    source: Memory, pixel: Pixel, at: Lanes, first: Lanes, coming: Lanes, weights: Memory,
    taps: Iterable[Lanes],
) -> Iterator[tuple[Memory, Lanes]]:  # fmt: skip
    """Each tap's pixels from column `at` on, and its weight."""
    pixels = source.after(at * pixel.size)
    for tap in taps:
        prefetch(pixels[coming + tap], pixel, LANES)
        yield pixels[first + tap], weights[tap].load(0, 0)


def _in_16_bits(taps: Iterable[tuple[Memory, Lanes]], count: Lanes, pixel: Pixel) -> list[Lanes]:
    """The usual case: even bytes and odd ones, each in 256ths, with no conversions."""
    start = (count + 127).to("i16").spread(2 * LANES)
    even, odd = Cell(start), Cell(start)
    for row, weight in taps:
        both = row.load(0, LANES * pixel.size).shuffled(range(4 * LANES))
        share = weight.spread().view("i16").to("i32", signed=False)
        for total, part in (even, both.view("i16") << 8), (odd, both.view("i16") & -256):
            total.add((part.to("i32", signed=False) * share).unsigned_shift(16).to("i16"))
    values = (even.get().unsigned_shift(8) | odd.get() & -256).view("i8")
    order = [lane * pixel.size + min(channel, 2) for channel in range(4) for lane in range(LANES)]
    return pieces(values.shuffled(order), LANES)[:3]
