"""Huffman tables, and decoding one block with them.

An entry describes one value or two in a row: from the low end, a byte each for the bits that
both take, the first's move along the block, the first's bits and the second's move, and then 16
bits each for their masks. A lone value is given twice. A table is an entry for each pattern of
QUICK bits, 0 where the code is longer; then every code's own entry; then, for each length, the
first pattern of 16 bits past its codes and the place of the entry past them.
"""

import numpy as np
from numpy import uint64 as index

from ...jit import inner_kernel, kernel
from ...simd import LANES, Lanes, Memory, vector

QUICK = 10
SINGLES = 2**QUICK
LENGTHS = SINGLES + 256
TABLE = LENGTHS + 2 * 17

# The place in the 8 x 8 block of each coefficient, in the order that they are stored.
ZIGZAG = np.array(sorted(range(64), key=lambda at: (d := at // 8 + at % 8, at if d % 2 else -at)))
# A run past the end of a block lands on its last coefficient, as in libjpeg.
PLACES = (np.concatenate([ZIGZAG, np.full(64, 63)]) * LANES).astype(np.uint16)


@kernel
def fill_table(segment: np.ndarray, ac: bool, table: np.ndarray) -> bool:
    """From 16 counts and their symbols, into zeros. False if they are not a sound code."""
    if not 16 <= len(segment) <= 16 + 256:
        return False
    at, code, singles = 0, 0, np.zeros(SINGLES, np.int64)
    for length in range(1, 17):
        for _ in range(segment[length - 1]):
            span = 1 << 16 - length
            if 16 + at >= len(segment) or code + span >= 2**16:
                return False
            run, size = np.int64(segment[16 + at] >> 4), np.int64(segment[16 + at] & 15)
            if size > 11 or (run and not ac):
                return False
            move, mask = 64 if size == 0 and run != 15 else run + 1, (1 << size) - 1
            entry = (length + size) * 0x10001 | move << 8 | mask << 32 | mask << 48
            table[SINGLES + at] = entry
            if length <= QUICK:
                singles[code >> 16 - QUICK : code + span >> 16 - QUICK] = entry
            at, code = at + 1, code + span
        table[LENGTHS + 2 * length], table[LENGTHS + 2 * length + 1] = code, SINGLES + at
    for pattern in range(SINGLES):
        entry = singles[pattern]
        second = singles[index(pattern << (entry & 63) & SINGLES - 1)]
        # The second's code must lie within the pattern. Its value may reach past it.
        room = QUICK - (entry & 255) - (second & 255)
        if ac and entry and second and (room >= 0 or second >> 48 >= (1 << -room) - 1):
            entry = (
                (entry & 2**48 - 1) + (second & 255)
                | (second >> 8 & 255) << 24
                | second >> 48 << 48
            )
        table[pattern] = entry
    return True


@vector
def _bits(stream: Memory, at: Lanes) -> Lanes:
    """At least the next 57 bits, the first one highest."""
    return stream.load(at >> 3, 0, "i64").swap_bytes() << (at & 7)


@inner_kernel
def _long_code(table: np.ndarray, bits: index) -> index:
    pattern = np.int64(bits >> index(48))
    for length in range(QUICK + 1, 17):
        short = np.int64(table[LENGTHS + 2 * length]) - 1 - pattern
        if short >= 0:
            return table[np.int64(table[LENGTHS + 2 * length + 1]) - 1 - (short >> 16 - length)]
    return index(0)


@inner_kernel
def _value(bits: index, end: index, mask: index) -> np.int64:
    """The value whose last bit is `end` bits in. If its first is 0 it is negative."""
    value, most = np.int64(bits >> (index(64) - end & index(63)) & mask), np.int64(mask)
    return value - (most & 2 * value - most >> 63)


@inner_kernel
def decode_block(
    stream: np.ndarray, at: index, dc: np.ndarray, ac: np.ndarray, out: np.ndarray
) -> tuple[index, int]:
    """Write the AC coefficients. Return the next bit, or 0 at a bad code, and the change of DC.

    Each look-up waits for the one before, which is why one gives two values where it can.
    """
    bits, quick, byte = _bits(stream, at), index(64 - QUICK), index(255)
    entry = dc[bits >> quick] or _long_code(dc, bits)
    if not entry:
        return index(0), 0
    change, place = _value(bits, entry, entry >> index(48)), index(0)
    while place < index(63):
        at += entry & byte
        entry, bits = ac[bits << (entry & index(63)) >> quick], _bits(stream, at)
        if not entry:
            entry = _long_code(ac, bits)
            if not entry:
                return index(0), 0
        place += entry >> index(8) & byte
        out[PLACES[place]] = _value(bits, entry >> index(16), entry >> index(32) & index(0xFFFF))
        if place >= index(63):
            return at + (entry >> index(16) & byte), change
        place += entry >> index(24) & byte
        out[PLACES[place]] = _value(bits, entry, entry >> index(48))
    return at + (entry & byte), change
