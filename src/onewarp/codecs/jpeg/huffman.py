"""Huffman tables.

An entry describes two values in a row, or one after a stand-in. From the low end it has a byte
each for the bits that both take, the move along the block to the first, the move to the second,
and a mask that takes the second to the block's end; then the first value; and what to add to all
the bits taken to get the second. That is a constant, because a code is looked up together with its
value's sign. A stand-in lies where its value will overwrite it, and counts the bits not looked at.

A table is an entry for each pattern of QUICK bits, 0 where the code is longer; then two entries
for every code; then, for each length, the first pattern of 16 bits past its codes and their number.
"""

import functools
from typing import Any

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inline_kernel, inner_kernel

QUICK = 10
SINGLES = 2**QUICK
LENGTHS = SINGLES + 2 * 256
TABLE = 2 * SINGLES
# The tables of a component. The luma's come first, and then the chroma's.
DC, AC, LAST_AC = range(3)
# The first of two values moves at most so far. Nearer a block's end, LAST_AC gives one at a time.
FIRST_MOVE = 4
# Added to each DC value. A block without it was run into by the one before, or has a bad code.
SOUND = 2**14


@functools.cache
def table_choices(luma: int, groups: int, places: int) -> np.ndarray:
    """The table that follows each place, where units of `groups` blocks start at place 64."""
    block = [DC] + [AC] * (63 - FIRST_MOVE) + [LAST_AC] * FIRST_MOVE
    unit = np.add.outer(3 * (np.arange(groups) >= luma), block).astype(np.uint8)
    return np.resize(np.roll(unit, 63), places)


@inner_kernel
def fill_table(segment: np.ndarray, ac: bool, table: np.ndarray) -> bool:
    """From 16 counts and their symbols, each value alone. False if they are not a sound code."""
    at, code = 0, 0
    for pattern in range(SINGLES):
        table[pattern] = 0
    for length in range(1, 17):
        for _ in range(segment[length - 1]):
            span = 1 << 16 - length
            if at == 256 or 16 + at >= len(segment) or code + span >= 2**16:
                return False
            run, size = np.int64(segment[16 + at] >> 4), np.int64(segment[16 + at] & 15)
            if size > 11 or (run and not ac):
                return False
            ends = ac and size == 0 and run != 15
            moves = 0x3F0101 if ends else 0x0101 * (run + 1)
            signs = 1 if size else 0
            quick = length + signs <= QUICK and size < 11  # so that three fit one load
            for positive in range(2):
                added = (0 if positive else 1 - (1 << size)) - (code >> 16 - length << size)
                added += 0 if ac else SOUND
                entry = length + size | moves << 8 | size - signs << 32 | added << 48
                table[SINGLES + 2 * at + positive] = entry
                start = code + positive * span // 2 >> 16 - QUICK
                for i in range((span >> 17 - QUICK or 1) if quick else 0):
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
        taken, move, ends = first & 255, first >> 8 & 255, first >> 24 & 255
        if not 0 < taken < QUICK:
            pattern += 1
            continue
        room = QUICK - taken
        bits = pattern >> room
        shared = taken | move * 0x010100 | (bits + (first >> 48) & 0xFFFF) << 32
        for rest in range(0 if ends or move > FIRST_MOVE else 1 << room):
            second = np.int64(seconds[index(rest << taken)])
            added = (second >> 48) - (bits << (second & 63))
            pair = shared + (second & 0xFFFF00FF) | added << 48
            looked_at = (second & 255) - (second >> 32 & 255)
            table[index(pattern + rest)] = pair if 0 < looked_at <= room else first
        pattern += 1 << room


@inline_kernel
def long_code(tables: np.ndarray, table: index, bits: index) -> index:
    """The entry of a code that is not among the quick ones; 0 if there is no such code."""
    pattern, lengths = bits >> index(48), table + index(LENGTHS)
    length = index(1)
    if pattern >= tables[lengths + index(2 * QUICK - 2)]:
        length = index(QUICK)
    while pattern >= tables[lengths + index(2) * length]:
        length += index(1)
        if length > index(16):
            return index(0)
    short = tables[lengths + index(2) * length] - index(1) - pattern >> index(16) - length
    code = tables[lengths + index(2) * length + index(1)] - index(1) - short
    return tables[table + index(SINGLES) + index(2) * code + (bits << length >> index(63))]
