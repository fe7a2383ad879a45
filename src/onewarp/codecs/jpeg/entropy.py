"""From coded bits to blocks of coefficients, at two places of a scan at once.

Each look-up waits for the one before, so one reader leaves the processor mostly idle. A second
starts further on: at a restart marker, or else at a guess. What it reads there is nonsense at
first, but Huffman codes soon fall into step. Its blocks are used only from a point where the first
reader, on arriving, is at the same bit and the same place of a unit, so they are exact.

A reader is its next bit, and the place of the last value that it wrote. Blocks lie one after
another from place 64, in rows of ROOM.
"""

from typing import Any

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inline_kernel, inner_kernel
from ...kernels.simd import Lanes, Memory, vector
from .huffman import QUICK, SOUND, TABLE, long_code

USUAL_BLOCKS = 1536  # for each reader; both rows stay in the second-level cache
FULL = 64 * 4096
ROOM = FULL + 64 * 16  # for a last round, the rest of its unit, and the block after
ROUND_BITS = 3 * 27
LEAST_LEAD, MOST_LEAD = 2**13, 2**20  # bits between the readers
CHECKPOINTS = 64  # they grow apart, and so cover MOST_LEAD
# The columns of `runs`: where a reader's sound blocks start and stop, its next bit, and how much of
# its row is not zero.
FIRST, STOP, BIT, USED = range(4)
BAD_CODE = 16 | 0x3F0101 << 8  # an entry that ends the block

Reader = tuple[Any, Any]


@vector
def _bits(stream: Memory, at: Lanes) -> Lanes:
    """At least the next 57 bits, the first one highest."""
    return stream.load(at >> 3, 0, "i64").swap_bytes() << (at & 7)


@inline_kernel
def _step(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, out: np.ndarray,
    at: index, place: index, bits: index,
) -> tuple[index, index, index]:  # fmt: skip
    """One or two values, with no branch at the end of a block. It takes 19 of `bits` at most."""
    byte, shift, table = index(255), index(63), index(choices[place]) * index(TABLE)
    entry = tables[table + (bits >> index(64 - QUICK))]
    rest = bits << (entry & shift)
    if not entry:
        bits = _bits(stream, at)
        entry = long_code(tables, table, bits)
        if not entry:
            entry, out[place + index(1) & ~shift] = index(BAD_CODE), 0
        rest = _bits(stream, at + (entry & byte))
    out[place + (entry >> index(8) & byte)] = np.int16(entry >> index(32))
    place = place + (entry >> index(16) & byte) | entry >> index(24) & byte
    out[place] = np.int16((bits >> (index(0) - entry & shift)) + (entry >> index(48)))
    return at + (entry & byte), place, rest


@inner_kernel
def _read_one(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, out: np.ndarray,
    reader: Reader, until: int, full: int,
) -> Reader:  # fmt: skip
    """Until it has reached the bit `until`, or the place `full`."""
    at, place = index(reader[0]), index(reader[1])
    while np.int64(at) < until and np.int64(place) < full:
        at, place, _ = _step(stream, tables, choices, out, at, place, _bits(stream, at))
    return np.int64(at), np.int64(place)


@inner_kernel
def _read_two(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, rows: np.ndarray,
    first: Reader, second: Reader, until: int, second_until: int,
) -> tuple[Reader, Reader]:  # fmt: skip
    """Until either has reached its bit, which it may pass by ROUND_BITS, or is full."""
    a, p, b, q = index(first[0]), index(first[1]), index(second[0]), index(second[1])
    out, other = rows[:ROOM], rows[ROOM:]
    while np.int64(a) < until and np.int64(b) < second_until and p | q < index(FULL):
        x, y = _bits(stream, a), _bits(stream, b)
        a, p, x = _step(stream, tables, choices, out, a, p, x)
        b, q, y = _step(stream, tables, choices, other, b, q, y)
        a, p, x = _step(stream, tables, choices, out, a, p, x)
        b, q, y = _step(stream, tables, choices, other, b, q, y)
        a, p, x = _step(stream, tables, choices, out, a, p, x)
        b, q, y = _step(stream, tables, choices, other, b, q, y)
    return (np.int64(a), np.int64(p)), (np.int64(b), np.int64(q))


@inner_kernel
def read_runs(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, unit: int,
    at: int, end: int, ahead: int, ahead_end: int,
    rows: np.ndarray, runs: np.ndarray, trail: np.ndarray,
) -> None:  # fmt: skip
    """Read units of `unit` places from the bits `at` and `ahead`, whose restart intervals stop at
    `end` and `ahead_end`. The second run is empty if it could not be joined to the first."""
    for run in range(2):
        for place in range(index(runs[run, USED])):
            rows[index(run * ROOM) + place] = 0
    first, second, until, count = (at, np.int64(63)), (ahead, np.int64(63)), at, 0
    limit, full = ahead - ROUND_BITS, np.int64(FULL)
    while until < limit and count < CHECKPOINTS:
        until = min(until + 256 + (until - at) // 4, limit) if ahead < end else limit
        first, second = _read_two(
            stream, tables, choices, rows, first, second, until, ahead_end - ROUND_BITS
        )
        trail[count, 0], trail[count, 1] = second
        count += 1
    joined = 63  # the second's place from which it is sound
    if ahead >= end:
        first = _read_one(stream, tables, choices, rows, first, end, full)
    else:
        for checkpoint in range(count):
            bit, joined = trail[checkpoint, 0], trail[checkpoint, 1]
            first = _read_one(stream, tables, choices, rows, first, bit, full)
            if first[0] == bit and (first[1] - joined) % unit == 0:
                break
            joined = ROOM
    for run in range(2):
        reader, row = (second, rows[ROOM:]) if run else (first, rows)
        stop, last = (ahead_end if run else end), reader[1] + (63 - reader[1]) % unit
        bit, place = _read_one(stream, tables, choices, row, reader, stop, last)
        runs[run, FIRST] = 64 + (joined - 63 + unit - 1) // unit * unit * run
        runs[run, BIT], runs[run, USED] = bit, place + 1
        runs[run, STOP] = place + (bit <= stop)  # a last step that ran past the end counts not
        if place > last:
            row[last - 63] = 0


@vector
def _copy_block(source: Memory, at: Lanes, target: Memory, to: Lanes) -> None:
    target.store(to, source.load(at, 64))


@inner_kernel
def take_blocks(
    row: np.ndarray, at: int, blocks: np.ndarray, wanted: bool, levels: np.ndarray, out: np.ndarray
) -> bool:
    """Add up the DC values from place `at` on, and copy the blocks if they are wanted. `blocks`
    has each one's place in `out`, and its component. False if any is damaged."""
    place, sound = index(at), True
    for n in range(index(len(blocks))):
        sound &= row[place] > SOUND // 2
        component = blocks[n, 1]
        levels[component] += row[place] - SOUND
        if wanted:
            _copy_block(row, place, out, blocks[n, 0])
            out[blocks[n, 0]] = levels[component]
        place += index(64)
    if row[place] <= SOUND // 2:  # the last block may have run into the next
        for k in range(index(16)):
            sound &= row[place + k] == 0
    return sound
