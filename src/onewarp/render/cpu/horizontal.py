"""A resize's second pass: along a line that `vertical.py` made, into a row.

Picking from a window of the line is several times as quick as loading each value.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from ...kernels.simd import (
    LANES,
    ByteRows,
    Cell,
    FloatRows,
    Lanes,
    Memory,
    Places,
    WordRows,
    can_pick,
    can_pick_pairs,
    concatenated,
    dealt,
    pair_products,
    pick_pairs,
    picker,
    routine,
    steps,
    unrolled,
    when,
)
from .pixels import Pixel
from .rows import new_sum, store_all

Weighed = Iterator[tuple[Sequence[Lanes], Lanes]]  # for each tap, some planes' values and weights
Fetch = Callable[[list[Memory], Memory, Memory], Weighed]  # from planes, columns and weights


def second_pass(pixel: Pixel) -> int:
    """The address of the routine. It makes `count` outputs from `x` on. The first taps of LANES
    outputs span `reach` columns at most."""
    if pixel.is_8_bit_rgb:
        return _across_bytes().address
    return _across_floats(pixel.channels, pixel.dtype.kind == "f").address


@routine
def _across_bytes(
    line: ByteRows, columns: Places, weights: FloatRows, pairs: WordRows, parts: Lanes,
    x: Lanes, count: Lanes, reach: Lanes, row: FloatRows,
) -> None:  # fmt: skip
    """In integers, two taps at a time; see `taps.in_pairs`."""
    mirrored = columns.load(0, 0) > columns.load(columns.shape[0] - 1, 0)
    columns, pairs, planes = columns.after(x), pairs.after(x), [line[c] for c in range(3)]
    lanes, unit = (
        LANES if can_pick("i8") else LANES // 2,
        parts.constant(-1.0, "f32") / parts.to("f32"),
    )

    def run(fetch: Fetch) -> None:
        for at in steps(0, count, lanes):
            sums = [Cell(at.constant([0] * lanes, "i32")) for _ in planes]
            for values, weight in fetch(planes, columns.after(at), pairs.after(at)):
                for total, plane in zip(sums, values, strict=True):
                    total.add(pair_products(plane, weight.view("i16")))
            store_all(row, at, [total.get().to("f32") * unit for total in sums])

    # The bytes in a window, and the outputs that it serves.
    windows = [(64, 16)] if can_pick("i8") else [(16, 8), (16, 4)] if can_pick_pairs() else []
    narrower = 0
    for window, served in windows:
        fits = (window - 2) * (LANES - 1) // (served - 1)
        with when((reach > narrower) & (reach <= fits)):
            for taps in unrolled(pairs.shape[0], 2):
                run(functools.partial(_picked_pairs, lanes, window, served, mirrored, taps))
        narrower = fits
    with when(reach > narrower):
        run(functools.partial(_loaded_pairs, lanes))


def _picked_pairs(
    lanes: int, window: int, served: int, mirrored: Lanes, taps: Callable[[], Iterable[Lanes]],
    planes: list[Memory], columns: Memory, pairs: Memory,
) -> Weighed:  # fmt: skip
    leftmost = columns.after(mirrored.where(columns.start.like(served - 1), 0))
    starts = [leftmost.load(at, 0) for at in range(0, lanes, served)]
    places = columns.load(0, lanes) - concatenated([start.spread(served) for start in starts])
    starts *= 4 * served // window  # one window may fill both halves of a table
    for tap in taps():
        tables = (
            concatenated([plane.load(start.to("i64") + 2 * tap, window) for start in starts])
            for plane in planes
        )
        yield [pick_pairs(table, places) for table in tables], pairs[tap].load(0, lanes)


def _loaded_pairs(lanes: int, planes: list[Memory], columns: Memory, pairs: Memory) -> Weighed:
    """Four pairs with each load."""
    for first in steps(0, pairs.shape[0], 4):
        starts = [2 * first + columns.load(lane, 0).to("i64") for lane in range(lanes)]
        loaded = (Lanes.joined([plane.load(at, 0, "i64") for at in starts]) for plane in planes)
        fours = [dealt(values.view("i16"), 4) for values in loaded]
        for later, values in enumerate(zip(*fours, strict=True)):
            with when(first + later < pairs.shape[0]):
                wide = [pair.view("i8").to("i16", signed=False) for pair in values]
                yield wide, pairs[first + later].load(0, lanes)


@routine
def _across_floats(
    channels: int, skips_zero: bool,
    line: FloatRows, columns: Places, weights: FloatRows, pairs: WordRows, parts: Lanes,
    x: Lanes, count: Lanes, reach: Lanes, row: FloatRows,
) -> None:  # fmt: skip
    columns, weights, reach = columns.after(x), weights.after(x), reach + weights.shape[0] + 1
    at_once = next(count for count in (4, 3, 2, 1) if channels % count == 0)

    def run(fetch: Fetch) -> None:
        for first in steps(0, line.shape[0], at_once):
            planes = [line[first + plane] for plane in range(at_once)]
            for at in steps(0, count, LANES):
                sums = [new_sum(at) for _ in planes]
                for values, weight in fetch(planes, columns.after(at), weights.after(at)):
                    for total, bits in zip(sums, values, strict=True):
                        more = total.get() + bits.reread("f32") * weight
                        total.set(
                            weight.equals(0.0).where(total.get(), more) if skips_zero else more
                        )
                store_all(row[first], at, [total.get() for total in sums])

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
