"""A JPEG's coded data, to pixels.

Coefficients are laid out so that LANES blocks lie side by side, and the transform works on all
of them in one vector.
"""

import numpy as np
from numpy import uint64 as index

from ...jit import inner_kernel, kernel
from ...simd import LANES, Lanes, Memory, vector
from .huffman import decode_block
from .pixels import RING, to_fewer_words, to_words
from .transform import inverse_transform

# More than the longest coded unit, six blocks of 64 values of 27 bits, so that the place in the
# stream need only be checked between units.
PADDING = 2048


@vector
def _copy_eight(source: Memory, read: Lanes, target: Memory, written: Lanes) -> Lanes:
    """Also returns the bytes."""
    word = source.load(read, 0, "i64")
    target.store(written, word)
    return word


@kernel
def unstuff(scan: np.ndarray, stream: np.ndarray, starts: np.ndarray) -> bool:
    """Copy the data without its markers and stuffed zeros, and note the bit at which each restart
    interval starts. False unless they are all there, followed by the end of the image."""
    ones = index(0x0101010101010101)
    read = written = found = starts[0] = 0
    while read + 1 < len(scan):
        while read + 9 < len(scan):
            word = _copy_eight(scan, read, stream, written)
            if (~word - ones) & word & ones << index(7):  # some byte is 0xFF
                break
            read, written = read + 8, written + 8
        while scan[read] != 0xFF and read + 2 < len(scan):
            stream[written], read, written = scan[read], read + 1, written + 1
        marker = scan[read + 1] if scan[read] == 0xFF else 0xFF
        if marker == 0:
            stream[written], written = 0xFF, written + 1
        else:
            found += 1
            starts[found] = 8 * written
            if found == len(starts) - 1 or marker != 0xD0 + (found - 1) % 8:
                stream[written : written + PADDING] = 0
                if marker == 0xD0 + (found - 1) % 8 and read + 3 < len(scan):  # one too many
                    marker = scan[read + 3] if scan[read + 2] == 0xFF else 0
                return found == len(starts) - 1 and marker == 0xD9
        read += 2
    return False


@kernel
def decode_scan(
    stream: np.ndarray, starts: np.ndarray, codes: np.ndarray, quantizers: np.ndarray,
    layout: np.ndarray, words: np.ndarray,
) -> bool:  # fmt: skip
    """Decode down to the last row wanted, and finish the wanted pixels of each row of units.

    `layout` is the region, the units across and down the image, the luma's blocks across and down
    a unit, the restart interval and the reduction.
    """
    x1, y1, x2, y2, columns, rows, across, down, interval, reduce = layout
    # The region in units, with the neighbours that chroma is interpolated from.
    left, right = max(x1 - 2, 0) // (8 * across), min((x2 + 1) // (8 * across) + 1, columns)
    top, bottom = max(y1 - 2, 0) // (8 * down), min((y2 + 1) // (8 * down) + 1, rows)
    groups = -(-columns * across // LANES)
    planes = np.zeros((len(quantizers), RING, 8 * LANES * groups), np.uint8)
    # The luma's rows of blocks, then one row for each chroma plane.
    coefficients = np.zeros((down + len(planes) - 1, groups * 64 * LANES), np.int16)
    levels, at = np.zeros(3, np.int64), index(0)
    unit = top * columns // interval * interval  # restart markers let us skip what is above
    while unit < bottom * columns:
        row, column, piece = unit // columns, unit % columns, unit // interval
        if unit % interval == 0:
            at, levels[:] = index(starts[piece]), 0
        count, end = min(columns - column, interval - unit % interval), index(starts[piece + 1])
        at = _units(stream, at, end, codes, column, count, across, down, levels, coefficients)
        if not at:
            return False
        unit += count
        if column + count == columns:
            if row >= top:
                _transform(coefficients, quantizers, row, left, right, across, down, planes)
                # The last line of a 4:2:0 unit needs chroma from the next one.
                stop = y2 if row == bottom - 1 else min(8 * down * (row + 1) - (reduce == 1), y2)
                if reduce == 1:
                    to_words(planes, across, down, x1, y1, x2, stop, words)
                else:
                    to_fewer_words(planes, across, down, reduce, x1, y1, x2, stop, words)
                y1 = max(y1, stop)
            coefficients[:] = 0
    return True


@inner_kernel
def _transform(
    coefficients: np.ndarray, quantizers: np.ndarray, row: int, left: int, right: int,
    across: int, down: int, planes: np.ndarray,
) -> None:  # fmt: skip
    for line in range(len(coefficients)):
        plane, stride = max(line - down + 1, 0), planes.shape[2]
        y, wide = (8 * row, 1) if plane else (8 * (row * down + line), across)
        for group in range(left * wide // LANES, (right * wide - 1) // LANES + 1):
            source, at = coefficients[line, group * 64 * LANES :], y % RING * stride
            inverse_transform(
                source, quantizers[plane], planes[plane], at + 8 * LANES * group, stride
            )


@inner_kernel
def _units(
    stream: np.ndarray, at: index, end: index, codes: np.ndarray, first: int, count: int,
    across: int, down: int, levels: np.ndarray, coefficients: np.ndarray,
) -> index:  # fmt: skip
    """Decode units along a row. Return the next bit, or 0 if the data is bad or runs out."""
    for column in range(first, first + count):
        for line in range(len(coefficients)):
            plane = max(line - down + 1, 0)
            wide, dc, ac = 1 if plane else across, codes[min(plane, 1), 0], codes[min(plane, 1), 1]
            for block in range(column * wide, (column + 1) * wide):
                out = coefficients[line, block // LANES * 64 * LANES + block % LANES :]
                at, change = decode_block(stream, at, dc, ac, out)
                if not at:
                    return at
                levels[plane] += change
                out[0] = levels[plane]
        if at > end:
            return index(0)
    return at
