"""Huffman tables.

An entry describes one value, or two in a row. Its fields are:

- EARLY: the next two places of a block, which hold the first of two values, or else zeros;
- TAKEN: the number of bits that it takes, plus ENDS if the block ends there;
- MOVE: how far along the block the last value lies;
- ADDED: what to add to all the bits taken to get the last value. That is a constant, because a code
  is looked up together with its value's sign.

A table is an entry for each pattern of QUICK bits, 0 where the code is longer; then two entries
for every code, which count only its last bit; then what finds a code's number from its length.
"""

import functools
from typing import Any

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inner_kernel
from ...kernels.simd import Lanes, Memory

EARLY, TAKEN, MOVE, ADDED = 0, 4, 5, 6  # bytes into an entry
ENDS = 0x80
QUICK = 10
MOST_TAKEN = 19  # by a quick entry, so that three fit one load
MOST_CODES = 256
# Places in a table. LIMITS has 16 bits for each length: the first pattern past its codes.
CODES = 2**QUICK
LIMITS = CODES + 2 * (MOST_CODES + 1)
NUMBERS = LIMITS + 4  # for each length, what to add to a code to get its number
TABLE = NUMBERS + 20
# The tables of a component. The luma's come first, and then the chroma's.
DC, AC, LAST_AC = range(3)
# The first of two values moves at most so far. Nearer a block's end, LAST_AC gives one at a time.
EARLY_PLACES = 2
# Added to each DC value. A block without it was run into by the one before.
SOUND = 2**14
BAD_CODE = 1 << 8 * TAKEN | 64 << 8 * MOVE | 1 << 8 * ADDED  # runs into the next block


@functools.cache
def table_choices(luma: int, groups: int, places: int) -> np.ndarray:
    """The table that follows each place, where units of `groups` blocks start at place 64."""
    block = [DC] + [AC] * (63 - EARLY_PLACES) + [LAST_AC] * EARLY_PLACES
    unit = TABLE * np.add.outer(3 * (np.arange(groups) >= luma), block)
    return np.resize(np.roll(unit, 63).astype(np.uint16), places)


@inner_kernel
def fill_table(segment: np.ndarray, ac: bool, table: np.ndarray, looked_at: np.ndarray) -> bool:
    """From 16 counts and their symbols, each value alone. False if they are not a sound code.

    `looked_at` gets the number of each pattern's bits that decide its entry.
    """
    number, start, limits = 0, 0, 0
    for pattern in range(CODES):
        table[pattern], looked_at[pattern] = 0, QUICK
    for length in range(1, 17):
        table[NUMBERS + length - 1] = number - (start >> 16 - length)
        for _ in range(segment[length - 1]):
            span, code = 1 << 16 - length, start >> 16 - length
            if number == MOST_CODES or 16 + number >= len(segment) or start + span >= 2**16:
                return False
            run, size = np.int64(segment[16 + number] >> 4), np.int64(segment[16 + number] & 15)
            if size > 11 or (run and not ac):
                return False
            if ac and size == 0 and run != 15:
                entry = ENDS + size << 8 * TAKEN | 1 << 8 * MOVE
            else:
                entry = size << 8 * TAKEN | run + 1 << 8 * MOVE
            needed = length + 1 if size else length
            quick = needed <= QUICK and QUICK + size - 1 <= MOST_TAKEN
            for positive in range(2):
                added = (0 if positive else 1 - (1 << size)) + (0 if ac else SOUND)
                last_bit = 1 << 8 * TAKEN | added - (code % 2 << size) << 8 * ADDED
                whole = length << 8 * TAKEN | added - (code << size) << 8 * ADDED
                table[CODES + 2 * number + positive] = entry + last_bit
                first = start + positive * span // 2 >> 16 - QUICK
                for i in range((span >> 17 - QUICK or 1) if quick else 0):
                    table[first + i], looked_at[first + i] = entry + whole, needed
            number, start = number + 1, start + span
        limits = limits >> 16 & 2**48 - 1 | start << 48
        table[LIMITS + (length - 1) // 4] = limits
    table[NUMBERS + 16] = MOST_CODES
    table[CODES + 2 * MOST_CODES] = table[CODES + 2 * MOST_CODES + 1] = BAD_CODE
    return True


@inner_kernel
def pair_up(table: np.ndarray, seconds: np.ndarray, looked_at: np.ndarray) -> None:
    """Join to each value the next one, where the pattern tells enough of that too."""
    pattern = 0
    while pattern < CODES:
        first: Any = np.int64(table[pattern])
        taken, move = first >> 8 * TAKEN & 255, first >> 8 * MOVE & 255
        if not 0 < taken < QUICK or move > EARLY_PLACES:
            pattern += 1
            continue
        room = QUICK - taken
        bits = pattern >> room
        value = bits + (first >> 8 * ADDED) & 0xFFFF
        shared = value << 16 * (move - 1) | taken << 8 * TAKEN | move << 8 * MOVE
        for rest in range(1 << room):
            second = np.int64(seconds[index(rest << taken)])
            pair = shared + second - (bits << (second >> 8 * TAKEN & 63) << 8 * ADDED)
            fits = looked_at[index(rest << taken)] <= room
            table[index(pattern + rest)] = pair if fits else first
        pattern += 1 << room


def long_code(table: Memory, bits: Lanes) -> tuple[Lanes, Lanes]:
    """For a code that is not quick: its entry's place in the table, and the number of bits to skip
    before that entry applies."""
    limits = table.load(LIMITS, 16, "i16").to("i32", signed=False)
    skipped = (limits > bits.unsigned_shift(48).to("i32")).view("i16").trailing_zeros().to("i64")
    number = bits.unsigned_shift(63 - skipped) + table.load(NUMBERS + skipped, 0)
    sign = (bits << skipped + 1).unsigned_shift(63)
    return CODES + 2 * number.at_most(MOST_CODES) + sign, skipped
