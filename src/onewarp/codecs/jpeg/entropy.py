"""From coded bits to blocks of coefficients, at several places of a scan at once.

Each look-up waits for the one before, so one reader leaves the processor mostly idle. Others start
further on: at a restart marker, or else at a guess. What one reads there is nonsense at first, but
Huffman codes soon fall into step. Its blocks are used only from a point where the reader before it,
on arriving, is at the same bit and the same place of a unit, so they are exact. They are its run.
"""

import numpy as np

from ...kernels.jit import inner_kernel
from ...kernels.simd import Cell, Lanes, Memory, steps, vector, when
from .huffman import SOUND
from .reader import (
    BIT,
    FULL,
    IDLE,
    MOST_ROUNDS,
    PLACE,
    READERS,
    ROOM,
    ROUND_BITS,
    UNTIL,
    read_alone,
    read_together,
)

USUAL_BLOCKS = 1024  # for each reader; all rows stay in the second-level cache
LEAST_LEAD, MOST_LEAD = 2**12, 2**20  # bits between two readers
CHECKPOINTS = 256  # at which readers may be joined
# More rows of `runs`: the bit at which a reader's restart interval ends; the places at which its
# run starts and stops; and the place up to which the run has been taken, which leaves zeros.
END, FIRST, STOP, CLEARED, FIELDS = range(UNTIL + 1, UNTIL + 6)


@inner_kernel
def share_out(
    starts: np.ndarray, at: int, unit: int, stop: int, total: int, interval: int, groups: int,
    runs: np.ndarray,
) -> None:  # fmt: skip
    """Give each reader its bits. The first is at bit `at` and `unit`, and the units from `stop` to
    `total` are not wanted. `starts` has the first bit of each restart interval."""
    piece = unit // interval
    end, left = starts[piece + 1], min(total, (piece + 1) * interval) - unit
    lead = MOST_LEAD
    if unit + left >= stop or left * groups > USUAL_BLOCKS:
        units = min(left, stop - unit, READERS * USUAL_BLOCKS // groups)
        lead = min(max((end - at) * units // (READERS * left) + 1, LEAST_LEAD), MOST_LEAD)
    for n in range(READERS):
        if n and at == end and (piece + 1) * interval < stop:
            piece += 1
            end = starts[piece + 1]
        runs[BIT, n], runs[END, n] = at, end
        at = runs[UNTIL, n] = min(at + lead, end)


@vector
def _clear(rows: Memory, start: Lanes, stop: Lanes) -> None:
    """Whole blocks."""
    for at in steps(start, stop, 64):
        rows.store(at, at.constant([0] * 64, "i16"))


@inner_kernel
def _read_one(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, rows: np.ndarray,
    runs: np.ndarray, n: int, until: int, full: int,
) -> None:  # fmt: skip
    read_alone(stream, tables, choices, rows, runs, n, until, full)


@inner_kernel
def _read_all(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, rows: np.ndarray,
    runs: np.ndarray, live: np.ndarray, rounds: int,
) -> bool:  # fmt: skip
    """Some rounds, in `live`. Those that have arrived read idly. False if all have."""
    busy = False
    for n in range(READERS):
        bit, place, until = runs[BIT, n], runs[PLACE, n], runs[UNTIL, n]
        until = min(until, runs[END, n] - ROUND_BITS)
        if bit < until and place < FULL:
            busy = True
        else:
            bit, place, until = 0, IDLE + 63, MOST_ROUNDS * ROUND_BITS
        live[BIT, n], live[PLACE, n], live[UNTIL, n] = bit, place, until
    read_together(stream, tables, choices, rows, live, rounds if busy else 0)
    for n in range(READERS):
        if live[PLACE, n] < IDLE:
            runs[BIT, n], runs[PLACE, n] = live[BIT, n], live[PLACE, n]
    return busy


@inner_kernel
def read_runs(
    stream: np.ndarray, tables: np.ndarray, choices: np.ndarray, unit: int,
    rows: np.ndarray, runs: np.ndarray, trail: np.ndarray,
) -> None:  # fmt: skip
    """Read what was shared out, in whole units of `unit` places. A reader's run is empty if it
    could not be joined to the one before."""
    for n in range(READERS):
        written = runs[PLACE, n] + 1
        _clear(rows, n * ROOM, n * ROOM + min(runs[FIRST, n], written))
        _clear(rows, n * ROOM + runs[CLEARED, n], n * ROOM + written)
        runs[PLACE, n], runs[FIRST, n], runs[CLEARED, n] = 63, 64, 0
    count, full = 0, np.int64(FULL)
    # The first checkpoints lie close together, since most readers are soon in step.
    while _read_all(
        stream, tables, choices, rows, runs, trail[count], min(8 + 2 * count, MOST_ROUNDS)
    ):
        for n in range(READERS):
            trail[count, BIT, n], trail[count, PLACE, n] = runs[BIT, n], runs[PLACE, n]
        count = min(count + 1, CHECKPOINTS - 1)
    for n in range(READERS):
        end = runs[END, n]
        if runs[UNTIL, n] == end:
            _read_one(stream, tables, choices, rows, runs, n, end, full)
        elif n + 1 < READERS:
            runs[FIRST, n + 1] = ROOM
            for checkpoint in range(count if runs[FIRST, n] < ROOM else 0):
                bit, place = trail[checkpoint, BIT, n + 1], trail[checkpoint, PLACE, n + 1]
                _read_one(stream, tables, choices, rows, runs, n, bit, full)
                if runs[BIT, n] == bit and (runs[PLACE, n] - place) % unit == 0:
                    runs[FIRST, n + 1] = place + (63 - place) % unit + 1
                    break
        last = runs[PLACE, n] + (63 - runs[PLACE, n]) % unit
        _read_one(stream, tables, choices, rows, runs, n, end, last)
        runs[STOP, n] = runs[PLACE, n] + (runs[BIT, n] <= end)  # without a step past the end
        if runs[PLACE, n] > last:
            rows[n * ROOM + last - 63] = 0


@inner_kernel
def follows_on(runs: np.ndarray, n: int, unit: int, at_marker: bool) -> bool:
    """Whether run `n` has the next unit, once the run before it is used up or at a marker."""
    if n >= READERS:
        return False
    starts_at_marker = runs[UNTIL, n - 1] == runs[END, n - 1]
    return starts_at_marker == at_marker and runs[STOP, n] - runs[FIRST, n] >= unit


@vector
def take_blocks(
    rows: Memory, at: Lanes, blocks: Memory, wanted: Lanes, levels: Memory, out: Memory
) -> Lanes:
    """Add up the DC values from place `at` on, and move the blocks to `out` if they are wanted.
    `blocks` has each one's place there, and its component. 0 if any is damaged."""
    zeros, least = at.constant([0] * 64, "i16"), Cell(at.constant(SOUND, "i16"))
    for n in steps(0, blocks.shape[0]):
        row = rows.after(at + 64 * n)
        place, component, dc = blocks[n].load(0, 0), blocks[n].load(1, 0), row.load(0, 0)
        level = levels.load(component, 0) + dc - SOUND
        levels.store(component, level)
        least.set(least.get().at_most(dc))
        with when(wanted):
            out.store(place, row.load(0, 64))
            out.store(place, level)
        row.store(0, zeros)
    # The last may have run into the next block, whose last place a step past the end can reach.
    after = rows.load(at + 64 * blocks.shape[0], 64)
    kept_out = (after[0] > SOUND // 2) | after.shuffled([*range(63), 0]).equals(0).all()
    return ((least.get() > SOUND // 2) & kept_out).to("i64", signed=False)
