"""A resize's second pass: along a line that `vertical.py` made, into a row.

Picking from a window of the line is several times as quick as loading each value.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...kernels.simd import (
    LANES,
    ByteRows,
    FloatRows,
    Lanes,
    Memory,
    Places,
    WordRows,
    can_pick,
    concatenated,
    dealt,
    has_avx2,
    pair_products,
    pick_pairs,
    picker,
    register_lanes,
    routine,
    steps,
    unrolled,
    when,
)
from .pixels import Pixel
from .rows import new_sum, store_all

Weighed = Iterator[tuple[Sequence[Lanes], Lanes]]  # for each tap, some planes' values and weights
Fetch = Callable[[list[Memory], Memory, Memory], Weighed]  # from planes, columns and weights
Taps = Callable[[], Iterable[Lanes]]


class Window(NamedTuple):
    """A stretch of the line that is loaded whole."""

    places: int  # those where a tap may lie
    outputs: int  # how many pick from it
    written_out: int  # the most taps that have code of their own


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
    columns, pairs, planes = columns.after(x), pairs.after(x), [line[c] for c in range(3)]
    lanes = LANES if can_pick("i8") else LANES // 2
    unit = parts.constant(-1.0, "f32") / parts.to("f32")

    def run(fetch: Fetch) -> None:
        for at in steps(0, count, lanes):
            sums = [new_sum(at, lanes, "i32") for _ in planes]
            for values, weight in fetch(planes, columns.after(at), pairs.after(at)):
                for total, plane in zip(sums, values, strict=True):
                    total.add(pair_products(plane, weight.view("i16")))
            store_all(row, at, [total.get().to("f32") * unit for total in sums])

    windows = [Window(63, 16, 2)] if can_pick("i8") else [Window(15, 8, 2), Window(15, 4, 2)]
    for window, taps in _choices(windows, reach, pairs):
        run(functools.partial(_picked_pairs, lanes, window, taps))
    with when(reach > _widest(windows)):
        run(functools.partial(_loaded_pairs, lanes))


@routine
def _across_floats(
    channels: int, skips_zero: bool,
    line: FloatRows, columns: Places, weights: FloatRows, pairs: WordRows, parts: Lanes,
    x: Lanes, count: Lanes, reach: Lanes, row: FloatRows,
) -> None:  # fmt: skip
    columns, weights, lanes = columns.after(x), weights.after(x), register_lanes()
    at_once = next(count for count in (4, 3, 2, 1) if channels % count == 0)

    def run(fetch: Fetch) -> None:
        for first in steps(0, line.shape[0], at_once):
            planes = [line[first + plane] for plane in range(at_once)]
            for at in steps(0, count, lanes):
                sums = [new_sum(at, lanes) for _ in planes]
                for values, weight in fetch(planes, columns.after(at), weights.after(at)):
                    for total, bits in zip(sums, values, strict=True):
                        more = total.get() + bits.reread("f32") * weight
                        if skips_zero:
                            more = weight.equals(0.0).where(total.get(), more)
                        total.set(more)
                store_all(row[first], at, [total.get() for total in sums])

    if can_pick():  # one window holds all the taps
        windows, reach = [Window(32, 16, 4), Window(64, 16, 0)], reach + weights.shape[0] - 1
    else:
        windows = [Window(8, 8, 2), Window(16, 8, 0), Window(32, 8, 0)]
    for window, taps in _choices(windows, reach, weights):
        run(functools.partial(_picked, window, taps))
    with when(reach > _widest(windows)):
        run(functools.partial(_loaded, lanes))


def _choices(windows: list[Window], reach: Lanes, weights: Memory) -> Iterator[tuple[Window, Taps]]:
    """A branch for each window, and each count of taps that is written out for it."""
    for place, window in enumerate(windows if has_avx2() else []):
        with when((reach > _widest(windows[:place])) & (reach <= _widest([window]))):
            for taps in unrolled(weights.shape[0], window.written_out):
                yield window, taps


def _widest(windows: list[Window]) -> int:
    """The most `reach` that they serve."""
    if not (windows and has_avx2()):
        return -1
    return max((window.places - 1) * (LANES - 1) // (window.outputs - 1) for window in windows)


def _starts(columns: Memory, lanes: int, window: Window) -> tuple[list[Lanes], Lanes]:
    """Where the windows of so many outputs start, and each output's place in its own."""
    ends = [(at, at + window.outputs - 1) for at in range(0, lanes, window.outputs)]
    starts = [columns.load(first, 0).at_most(columns.load(last, 0)) for first, last in ends]
    places = columns.load(0, lanes) - concatenated([at.spread(window.outputs) for at in starts])
    return [start.to("i64") for start in starts], places


def _picked(
    window: Window, taps: Taps, planes: list[Memory], columns: Memory, weights: Memory
) -> Weighed:
    (start,), places = _starts(columns, window.outputs, window)
    for tap in taps():
        first, own = (start, places + tap.to("i32")) if can_pick() else (start + tap, places)
        picks = [picker(plane.load(first, window.places, "i32")) for plane in planes]
        yield [pick(own) for pick in picks], weights[tap].load(0, window.outputs)


def _picked_pairs(
    lanes: int, window: Window, taps: Taps, planes: list[Memory], columns: Memory, pairs: Memory
) -> Weighed:
    starts, places = _starts(columns, lanes, window)
    size = window.places + 1  # the last place's pair ends there
    starts *= 4 * window.outputs // size  # one window may fill both halves of a table
    for tap in taps():
        loads = [[plane.load(start + 2 * tap, size) for start in starts] for plane in planes]
        yield [pick_pairs(concatenated(own), places) for own in loads], pairs[tap].load(0, lanes)


def _loaded(lanes: int, planes: list[Memory], columns: Memory, weights: Memory) -> Weighed:
    """Two taps with each load."""
    last = weights.shape[0] - 1
    for tap in steps(0, last + 1, 2):
        both = _eight_bytes(lanes, planes, columns, tap)
        left, right = zip(*[dealt(pairs.view("i32"), 2) for pairs in both], strict=True)
        yield left, weights[tap].load(0, lanes)
        yield right, (tap < last).where(weights[(tap + 1).at_most(last)].load(0, lanes), 0.0)


def _loaded_pairs(lanes: int, planes: list[Memory], columns: Memory, pairs: Memory) -> Weighed:
    """Four pairs with each load."""
    for first in steps(0, pairs.shape[0], 4):
        loaded = _eight_bytes(lanes, planes, columns, 2 * first)
        fours = [dealt(values.view("i16"), 4) for values in loaded]
        for later, values in enumerate(zip(*fours, strict=True)):
            with when(first + later < pairs.shape[0]):
                wide = [pair.view("i8").to("i16", signed=False) for pair in values]
                yield wide, pairs[first + later].load(0, lanes)


def _eight_bytes(lanes: int, planes: list[Memory], columns: Memory, tap: Lanes) -> list[Lanes]:
    starts = [tap + columns.load(lane, 0).to("i64") for lane in range(lanes)]
    return [Lanes.joined([plane.load(at, 0, "i64") for at in starts]) for plane in planes]
