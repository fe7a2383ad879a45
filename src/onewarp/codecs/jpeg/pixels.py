"""From planes of Y, Cb and Cr to RGBX words, with libjpeg's rounding."""

import itertools

import numpy as np

from ...kernels.jit import inner_kernel
from ...kernels.simd import (
    LANES,
    Cell,
    Lanes,
    Memory,
    packed,
    pair_products,
    register_lanes,
    shuffled_in_blocks,
    steps,
    vector,
    zipped,
)

RING = 32  # the planes hold only the last so many rows, and so stay in the cache
WIDE = 2 * LANES  # sums of 16 bits in a vector; rows have room for one past their end


@inner_kernel
def to_words(
    planes: np.ndarray, across: int, down: int, reduce: int,
    left: int, top: int, right: int, bottom: int, lines: np.ndarray, words: np.ndarray,
) -> None:  # fmt: skip
    """A region at 1 / `reduce`, where a row is still at least LANES words.

    `lines` is room to work in: a row for each component, and one for sums.
    """
    height, width = words.shape
    right = max(-(-right // reduce), LANES)
    left = min(left // reduce, right - LANES)
    left -= left % 2
    count, last = right - left, (width - 1) // 2
    for y in range(top // reduce, -(-bottom // reduce) if bottom > top else 0):
        luma, blue, red = lines[0], lines[1], lines[2]
        if reduce > 1:
            for c in range(len(planes)):
                wide, high = (reduce // across, reduce // down) if c else (reduce, reduce)
                _average(planes[c], left * wide, y * high, wide, high, count, lines[3], lines[c])
        else:
            luma = planes[0, y % RING, left:]
            if across == 2:
                near = y // 2 if down == 2 else y
                far = min(max(near + y % 2 * 2 - 1, 0), (height - 1) // 2) if down == 2 else y
                for c in range(1, 3):
                    _enlarge(planes[c], near, far, left // 2, count, last, down, lines[3], lines[c])
            elif len(planes) == 3:
                blue, red = planes[1, y % RING, left:], planes[2, y % RING, left:]
        _convert(luma, blue, red, words[y, left:right])


def _levels(row: Memory, at: Lanes, count: int = WIDE) -> Lanes:
    return row.load(at, count).to("i16", signed=False)


@vector
def _average(
    plane: Memory, x: Lanes, y: Lanes, wide: Lanes, high: Lanes, count: Lanes,
    sums: Memory, means: Memory,
) -> None:  # fmt: skip
    """Along a row of rectangles from (x, y), whose sides are powers of two up to 8."""
    for at in steps(0, count * wide, WIDE):
        total = Cell(at.constant([0] * WIDE, "i16"))
        for line in steps(y, y + high):
            total.add(_levels(plane[line & RING - 1], x + at))
        sums.store(2 * at, total.get())
    for halvings in steps(0, wide.trailing_zeros()):
        for at in steps(0, count * wide >> halvings + 1, WIDE // 2):
            pairs = sums.load(4 * at, WIDE // 2, "i32")
            sums.store(2 * at, (pairs + (pairs >> 16)).to("i16"))
    area = (wide * high).to("i16")
    for at in steps(0, count, WIDE):
        mean = sums.load(2 * at, WIDE, "i16") + (area >> 1) >> area.trailing_zeros()
        means.store(at, mean.to("i8"))


@vector
def _enlarge(
    plane: Memory, near: Lanes, far: Lanes, first: Lanes, count: Lanes, last: Lanes, down: Lanes,
    sums: Memory, out: Memory,
) -> None:  # fmt: skip
    """`count` pixels from sample `first` on, in a row whose last sample is `last`. Each is three
    parts of its own sample and one of the next nearest, on both axes."""
    close, other, samples = plane[near & RING - 1], plane[far & RING - 1], count + 1 >> 1

    def blended(at: Lanes, count: int) -> Lanes:
        return 3 * _levels(close, at, count) + _levels(other, at, count)

    sums.store(0, blended((first - 1).at_least(0), 0))
    for at in steps(0, samples, WIDE):
        sums.store(2 * at + 2, blended(first + at, WIDE))
    sums.store(2 * samples + 2, blended((first + samples).at_most(last), 0))
    even, odd = (down.equals(2).where(down.like(a), b).to("i16") for a, b in ((8, 4), (7, 8)))
    for at in steps(0, samples, WIDE):
        before, own, after = (sums.load(2 * (at + k), WIDE, "i16") for k in range(3))
        out.store(2 * at, 3 * own + before + even >> 4 | 3 * own + after + odd >> 4 << 8)


@vector
def _convert(luma: Memory, blue: Memory, red: Memory, words: Memory) -> None:
    """JFIF's matrix, with constants of 16 bits. Levels are doubled, so that halving rounds them."""

    def convert(at: Lanes, count: int) -> None:
        y, u, v = (2 * _levels(plane, at, count) for plane in (luma, blue, red))
        y, u, v = y + 1, u - 256, v - 256
        weights = y.constant([-22554, 18734] * (count // 2))
        low, high = (pair_products(both, weights).view("i16") for both in zipped(u, v))
        r = y + v + _fraction(v, 26345) >> 1
        g = y - v + shuffled_in_blocks(range(1, 16, 2), low, high) >> 1
        b = y + 2 * u + _fraction(u, -14942) >> 1
        halves = (lanes.view("i16") for lanes in zipped(packed(r, b), packed(g, g.like(255))))
        first, second = zipped(*halves)
        eights = itertools.product(range(0, count, 8), (0, count), range(8))
        words.store(at, first.shuffled([sum(place) for place in eights], second))

    width, count = words.shape[0], 2 * register_lanes()
    for at in steps(0, width & -count, count):
        convert(at, count)
    for at in steps(width & -count, width, LANES):
        convert(at.at_most(width - LANES), LANES)


def _fraction(values: Lanes, weight: int) -> Lanes:
    """Times `weight` / 2 ** 16, rounded down."""
    return (values.to("i32") * weight >> 16).to("i16")
