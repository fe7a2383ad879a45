"""The median of a square, by a network of comparisons that works on a register at a time."""

import functools

import numpy as np

from ...kernels.simd import (
    ByteRows,
    Bytes,
    IntRows,
    Lanes,
    Memory,
    covering,
    register_lanes,
    routine,
    steps,
)
from ..buffers import new_array
from ..cpu.pixels import Pixel, as_bytes
from . import pure
from .blocks import in_own_type
from .ring import (
    PLACE,
    REGISTER,
    SOURCE,
    START,
    Scratch,
    finished_row,
    plan,
    read_row,
    room,
    tap_table,
)

IN_REGISTERS = 49  # a network for more values than this takes too long to compile


@pure
def median(radius: int, image: np.ndarray) -> np.ndarray:
    image, side = in_own_type(image), 2 * radius + 1
    (_, width, channels), (rows, margins, stride) = image.shape, plan(image.shape, radius, radius)
    taps = tap_table(*np.divmod(np.arange(side**2), side), channels)
    out = new_array(image.shape, image.dtype)
    code = _median(Pixel(image.dtype, 1, 1), side if len(taps) <= IN_REGISTERS else None)
    code(
        as_bytes(image), width * channels, channels, rows, margins, taps, _network(len(taps)),
        room(len(taps), REGISTER), room(stride * side, image.itemsize), as_bytes(out),
    )  # fmt: skip
    return out


@functools.cache
def _network(count: int) -> np.ndarray:
    """The pairs that Batcher's merge exchange puts in order, less those that the middle value
    does not depend on."""
    pairs, top = [], 1 << (count - 1).bit_length() - 1
    bit = top
    while bit:
        reach, gap, wanted = top, bit, 0
        while gap:
            pairs += [(n, n + gap) for n in range(count - gap) if n & bit == wanted]
            gap, reach, wanted = reach - bit, reach // 2, bit
        bit //= 2
    needed, kept = {count // 2}, []
    for pair in reversed(pairs):
        if needed.intersection(pair):
            needed.update(pair)
            kept.append(pair)
    return np.array(kept[::-1], np.int64)


@routine
def _median(
    value: Pixel, side: int | None,
    source: ByteRows, count: Lanes, channels: Lanes, rows: IntRows, margins: IntRows,
    taps: IntRows, pairs: IntRows, near_room: Bytes, ring_room: Bytes, out: ByteRows,
) -> None:  # fmt: skip
    """For a known `side` the values are sorted in registers, and otherwise in memory."""
    keys = Pixel(np.dtype(f"i{value.size}"), 1, 1)
    near, ring = Scratch.within(near_room, keys), Scratch.within(ring_room, keys)

    def signed(values: Lanes) -> Lanes:
        """As signed whole numbers in the same order, which compare quickest; and back again."""
        if value.kind == "f32":
            bits = values.reread("i32")
            return bits ^ (bits >> 31).unsigned_shift(1)
        return values ^ -(1 << 8 * value.size - 1) if value.dtype.kind == "u" else values

    for read in steps(0, rows.shape[0]):
        row = Scratch(source[rows[read].load(SOURCE, 0)], value)
        read_row(row, count, margins, ring.after(rows[read].load(START, 0)), signed)
        for y in finished_row(read, rows, source.shape[0], taps):
            lines = [ring.after(taps[n * side].load(PLACE, 0)) for n in range(side)] if side else []
            for at, lanes in covering(count, 4 * register_lanes() // value.size):
                if side and lanes > 1:
                    square = [
                        [line.load(at + x * channels, lanes) for x in range(side)] for line in lines
                    ]
                    middle = _in_registers([values for line in square for values in line])
                else:
                    middle = _in_memory(ring.after(at), lanes, taps, pairs, near)
                out[y].store(at * value.size, signed(middle))


def _in_registers(values: list[Lanes]) -> Lanes:
    for first, second in _network(len(values)).tolist():
        a, b = values[first], values[second]
        values[first], values[second] = a.at_most(b), a.at_least(b)
    return values[len(values) // 2]


def _in_memory(ring: Scratch, lanes: int, taps: Memory, pairs: Memory, near: Scratch) -> Lanes:
    for n in steps(0, taps.shape[0]):
        near.store(n * lanes, ring.load(taps[n].load(PLACE, 0), lanes))
    for n in steps(0, pairs.shape[0]):
        first, second = pairs[n].load(0, 0) * lanes, pairs[n].load(1, 0) * lanes
        a, b = near.load(first, lanes), near.load(second, lanes)
        near.store(first, a.at_most(b))
        near.store(second, a.at_least(b))
    return near.load((taps.shape[0] >> 1) * lanes, lanes)
