"""From coded bits to blocks of coefficients, at several places of a scan at once.

Each look-up waits for the one before, so one reader leaves the processor mostly idle. Others start
further on: at a restart marker, or else at a guess. What one reads there is nonsense at first, but
Huffman codes soon fall into step. Its blocks are used only from a point where the reader before it,
on arriving, is at the same bit and the same place of a unit, so they are exact. They are its run.
"""

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inner_kernel
from ...kernels.simd import Lanes, Memory, vector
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
# More rows of `runs`: the bit at which a reader's restart interval ends, and the places at which
# its run starts and stops.
END, FIRST, STOP, FIELDS = range(UNTIL + 1, UNTIL + 5)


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
        for place in range(index(runs[PLACE, n] + 1)):
            rows[index(n * ROOM) + place] = 0
        runs[PLACE, n], runs[FIRST, n] = 63, 64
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
        for k in range(index(63)):
            sound &= row[place + k] == 0
    return sound
