"""Huffman tables, and decoding blocks with them.

An entry describes two values in a row, or one after a stand-in. From the low end it has a byte
each for the bits that both take, the first's move along the block, the second's move and the
first's bits; then the first value; and what to add to all the bits taken to get the second.
That is a constant, because a code is looked up together with its value's sign.

A table is an entry for each pattern of QUICK bits, 0 where the code is longer; then two entries
for every code; then, for each length, the first pattern of 16 bits past its codes and their number.
"""

from typing import Any

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inline_kernel, inner_kernel
from ...kernels.simd import LANES, Lanes, Memory, vector

QUICK = 10
SINGLES = 2**QUICK
LENGTHS = SINGLES + 2 * 256
TABLE = LENGTHS + 2 * 17

# A block's values lie LANES apart. Places count four at a time, so that a move fits a byte and
# the processor can scale it in the address. Past LAST there is room for any two moves.
UNIT = 4
MOVE = LANES // UNIT
LAST = 63 * MOVE
ROOM = 144 * LANES
# The columns of `blocks`: a place in the output, a component, and where its two tables are.
PLACE, COMPONENT, DC, AC = range(4)


@inner_kernel
def fill_table(segment: np.ndarray, ac: bool, table: np.ndarray) -> bool:
    """From 16 counts and their symbols, each value alone. False if they are not a sound code."""
    at, code = 0, 0
    for length in range(1, 17):
        for _ in range(segment[length - 1]):
            span = 1 << 16 - length
            if at == 256 or 16 + at >= len(segment) or code + span >= 2**16:
                return False
            run, size = np.int64(segment[16 + at] >> 4), np.int64(segment[16 + at] & 15)
            if size > 11 or (run and not ac):
                return False
            move = 0 if not ac else LAST if size == 0 and run != 15 else (run + 1) * MOVE
            looked_at = length + (size > 0)
            for positive in range(2):
                added = (0 if positive else 1 - (1 << size)) - (code >> 16 - length << size)
                entry = length + size | move << 8 | looked_at << 24 | added << 48
                table[SINGLES + 2 * at + positive] = entry
                start = code + positive * span // 2 >> 16 - QUICK
                for i in range(max(span >> 17 - QUICK, 1) if looked_at <= QUICK else 0):
                    table[start + i] = entry
            at, code = at + 1, code + span
        table[LENGTHS + 2 * length], table[LENGTHS + 2 * length + 1] = code, at
    return True


@inner_kernel
def pair_up(table: np.ndarray, seconds: np.ndarray) -> None:
    """Join to each value the next one, where the pattern tells enough of that too."""
    pattern = 0
    while pattern < SINGLES:
        first: Any = np.int64(table[pattern])
        taken, move = first & 255, first >> 8 & 255
        if not 0 < taken < QUICK or move == LAST:
            pattern += 1 << max(QUICK - taken, 0) if taken else 1
            continue
        room = QUICK - taken
        bits = pattern >> room
        shared = taken | move << 8 | taken << 24 | (bits + (first >> 48) & 0xFFFF) << 32
        for rest in range(1 << room):
            second = np.int64(seconds[index(rest << taken)])
            added = (second >> 48) - (bits << (second & 63))
            pair = shared + (second & 255) | (second & 0xFF00) << 8 | added << 48
            table[index(pattern + rest)] = pair if 0 < second >> 24 & 255 <= room else first
        pattern += 1 << room


@vector
def _bits(stream: Memory, at: Lanes) -> Lanes:
    """At least the next 57 bits, the first one highest."""
    return stream.load(at >> 3, 0, "i64").swap_bytes() << (at & 7)


@inline_kernel
def _long_code(tables: np.ndarray, table: index, bits: index) -> index:
    pattern, lengths = bits >> index(48), table + index(LENGTHS)
    length = index(QUICK)
    while pattern >= tables[lengths + index(2) * length]:
        length += index(1)
        if length > index(16):
            return index(0)
    short = tables[lengths + index(2) * length] - index(1) - pattern >> index(16) - length
    code = tables[lengths + index(2) * length + index(1)] - index(1) - short
    return tables[table + index(SINGLES) + index(2) * code + (bits << length >> index(63))]


@inner_kernel
def decode_blocks(
    stream: np.ndarray, at: index, end: index, tables: np.ndarray, blocks: np.ndarray,
    levels: np.ndarray, out: np.ndarray,
) -> index:  # fmt: skip
    """Return the next bit, or 0 if the data is bad or runs past `end`.

    Each look-up waits for the one before. So one gives two values where it can, and the next is
    made from bits that were loaded a turn earlier: of 57, a long entry takes 27 and a quick one 20.
    """
    quick, byte, shift, last = index(64 - QUICK), index(255), index(63), index(LAST)
    bits = _bits(stream, at)
    for n in range(index(len(blocks))):
        values, dc, ac, place = blocks[n, PLACE], blocks[n, DC], blocks[n, AC], index(0)
        entry, early = tables[dc + (bits >> quick)] or _long_code(tables, dc, bits), bits
        while entry:
            first = place + (entry >> index(8) & byte)
            place = first + (entry >> index(16) & byte)
            second = np.int16((bits >> (index(0) - entry & shift)) + (entry >> index(48)))
            at += entry & shift
            following = tables[ac + (early << (entry & shift) >> quick)]
            early, bits = bits << (entry & shift), _bits(stream, at)
            out[values + first * index(UNIT)] = np.int16(entry >> index(32))
            out[values + place * index(UNIT)] = second
            if place >= last:
                break
            entry = following
            if not entry:
                entry, early = _long_code(tables, ac, bits), bits
        overrun = (place > last) & (second != 0)
        if (first >= last) & (place > first):  # it was full after the first of two values
            at -= entry - (entry >> index(24)) & byte
            bits, overrun = _bits(stream, at), first > last
        if (entry == 0) | overrun | (at > end):
            return index(0)
        component = blocks[n, COMPONENT]
        levels[component] = out[values] = levels[component] + out[values]
    return at
