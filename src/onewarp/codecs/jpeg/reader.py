"""The loops that turn coded bits into coefficients.

A reader is its next bit, and the place of the last value that it wrote. Its blocks lie one after
another from place 64 of its row, which starts as zeros.
"""

import functools
import operator

from ...kernels.simd import Cell, Lanes, Memory, repeating, vector, when
from .huffman import ADDED, EARLY, MOVE, QUICK, TAKEN, long_code

READERS = 4  # as many as x86 has registers for
STEPS = 3  # in a round, which loads bits once
ROUND_BITS, ROUND_PLACES = STEPS * 27, STEPS * 64  # at most
MOST_ROUNDS = 64  # at one go
FULL = 64 * 8192  # no reader goes on from here, but to the end of its unit
IDLE = FULL + MOST_ROUNDS * ROUND_PLACES + 64 * 16  # where one that has nothing to do scribbles
ROOM = IDLE + MOST_ROUNDS * ROUND_PLACES + 64 * 2  # the length of a row
# The first rows of an array with a column for each reader. One stops on reaching the bit UNTIL.
BIT, PLACE, UNTIL = range(3)


class _Reader:
    """The code of reader `n`. Its bit stays in memory, and is brought up to date now and then."""

    def __init__(
        self, stream: Memory, tables: Memory, choices: Memory, rows: Memory, readers: Memory,
        n: Lanes | int,
    ) -> None:  # fmt: skip
        self.stream, self.tables, self.choices = stream, tables, choices
        self.row, self.column = rows.after(n * ROOM), readers.after(n)
        self.place, self.bits = Cell(self.stored(PLACE)), Cell(rows.start)

    def stored(self, field: int) -> Lanes:
        return self.column.load(field * READERS, 0)

    def store(self, field: int, value: Lanes) -> None:
        self.column.store(field * READERS, value)

    def load_bits(self) -> None:
        """At least the next 57, the first one highest. Below them is a 1."""
        at = self.stored(BIT)
        self.bits.set((self.stream.load(at >> 3, 0, "i64").swap_bytes() << (at & 7) | 1).pinned())

    def count_bits(self, skipped: Lanes | int = 0) -> None:
        """That 1 has moved up by as many as were taken."""
        self.store(BIT, self.stored(BIT) + self.bits.get().trailing_zeros() + skipped)

    def step(self) -> None:
        """One or two values, with no branch at the end of a block."""
        tables, place = self.tables, self.place.get()
        table = self.choices.load(place, 0).to("i64", signed=False)
        found = Cell(table + self.bits.get().unsigned_shift(64 - QUICK))
        count = Cell(tables.field(found.get(), TAKEN, "i8").to("i64"))
        with when(count.get().equals(0), rare=True):
            self.count_bits()
            self.load_bits()
            entry, skipped = long_code(tables.after(table), self.bits.get())
            self.count_bits(skipped)
            self.load_bits()
            found.set(table + entry)
            # Not as above, or LLVM widens both after the branch, which costs every step.
            count.set(tables.load(found.get(), 0) << 56 - 8 * TAKEN >> 56)
        bits, entry, taken = self.bits.get(), found.get(), count.get()
        self.bits.set((bits << (taken & 63)).pinned())
        self.row.store(place + 1, tables.field(entry, EARLY, "i32"))
        to_the_end = taken.unsigned_shift(64 - 6)  # 63 where the block ends, and else 0
        place = place + tables.field(entry, MOVE, "i8").to("i64", signed=False) | to_the_end
        last = bits.unsigned_shift(0 - taken & 63).to("i16") + tables.field(entry, ADDED, "i16")
        self.row.store(place, last)
        self.place.set(place)


@vector
def read_together(
    stream: Memory, tables: Memory, choices: Memory, rows: Memory, readers: Memory, rounds: Lanes
) -> None:
    """So many rounds, or until any reader arrives."""
    each = [_Reader(stream, tables, choices, rows, readers, n) for n in range(READERS)]
    left = Cell(rounds)

    def going() -> Lanes:
        short = (reader.stored(BIT) < reader.stored(UNTIL) for reader in each)
        return functools.reduce(operator.and_, short, left.get() > 0)

    for _ in repeating(going):
        for reader in each:
            reader.load_bits()
        for reader in each * STEPS:
            reader.step()
        for reader in each:
            reader.count_bits()
        left.set(left.get() - 1)
    for reader in each:
        reader.store(PLACE, reader.place.get())


@vector
def read_alone(
    stream: Memory, tables: Memory, choices: Memory, rows: Memory, readers: Memory,
    n: Lanes, until: Lanes, full: Lanes,
) -> None:  # fmt: skip
    """Step by step, until reader `n` has reached the bit `until` or the place `full`."""
    reader = _Reader(stream, tables, choices, rows, readers, n)
    for _ in repeating(lambda: (reader.stored(BIT) < until) & (reader.place.get() < full)):
        reader.load_bits()
        reader.step()
        reader.count_bits()
    reader.store(PLACE, reader.place.get())
