"""The sampler for a map that keeps the axes: down the columns into a line, then along that."""

import numpy as np

from ...geometry.matrix import Matrix
from ...kernels.jit import inner_kernel, kernel
from ...kernels.simd import LANES, call
from ..commands import Resample
from ..runs import START, STOP, Y, box
from ..sampling import Region
from ..taps import Taps, in_pairs, parts_of_one, resize_taps
from .horizontal import second_pass
from .pixels import as_bytes, pixel_of, with_room
from .rows import Ending, color_row, new_row, store_row
from .target import Target
from .vertical import first_pass

AHEAD = 4  # rows of the output


def resize(command: Resample[np.ndarray], out: Target) -> None:
    runs, program, surface, (back, region, kind) = command
    surface, pixel = with_room(surface), pixel_of(surface)
    _resize(
        as_bytes(surface), surface.shape[1], pixel.channels, pixel.is_8_bit_rgb, back, region, kind,
        first_pass(pixel), second_pass(pixel), runs, out.ending(program),
    )  # fmt: skip


@kernel
def _resize(
    source: np.ndarray, width: int, channels: int, in_words: bool, back: Matrix, region: Region,
    kind: int, down: int, across: int, runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    left, top, right, bottom = box(runs)
    taps = resize_taps(back, region, kind, (left, top, right + LANES, bottom), in_words)
    parts, row = parts_of_one(kind), new_row(channels, right - left)
    pairs = in_pairs(taps[1] if in_words else taps[1][:0], parts)
    lines = new_row(channels, width + 4 * LANES), new_row(channels, width + 4 * LANES)
    reach = int(min(abs(back[0]), LANES) * (LANES - 1) + 1.01)
    _resize_runs(
        source, width, left, reach, taps, pairs, parts, down, across, lines, row, runs, ending
    )


@inner_kernel
def _resize_runs(
    source: np.ndarray, width: int, left: int, reach: int, taps: Taps, pairs: np.ndarray,
    parts: int, down: int, across: int, lines: tuple[np.ndarray, np.ndarray], row: np.ndarray,
    runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    columns, x_weights, rows, y_weights, y_shares = taps
    # A line is made one run early: reading values that are still being written stalls.
    for r in range(-1, len(runs)):
        if r + 1 < len(runs):
            y, start, stop = runs[r + 1, Y] - runs[0, Y], runs[r + 1, START], runs[r + 1, STOP]
            first, last, line = columns[start - left], columns[stop - left - 1], lines[r + 1 & 1]
            low, high = min(first, last), max(first, last) + len(x_weights)
            coming = rows[min(y + AHEAD, len(rows) - 1)]
            call(down, (source, width, rows[y], coming, low, high, y_weights, y_shares, y, line))
        if r >= 0:
            start, count = runs[r, START], runs[r, STOP] - runs[r, START]
            call(
                across,
                (lines[r & 1], columns, x_weights, pairs, parts, start - left, count, reach, row),
            )
            color_row(row, count, ending)
            store_row(row, runs[r, Y], start, count, ending)
