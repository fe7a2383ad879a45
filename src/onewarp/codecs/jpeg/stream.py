"""A JPEG's coded data as plain bits."""

from typing import Any

import numpy as np

from ...kernels.jit import inner_kernel
from ...kernels.simd import Lanes, Memory, vector

# More than an idle reader takes, or a last step past the end.
PADDING = 1024


@vector
def _copy(source: Memory, read: Lanes, target: Memory, written: Lanes) -> Lanes:
    """Copy 64 bytes, and count those before the first 0xFF."""
    block = source.load(read, 64)
    target.store(written, block)
    return block.equals(-1).view("i64").trailing_zeros()


@inner_kernel
def unstuff(scan: np.ndarray, stream: np.ndarray, starts: np.ndarray) -> bool:
    """Copy the data without its markers and stuffed zeros, and note the bit at which each restart
    interval starts. False unless they are all there, followed by the end of the image."""
    read = written = found = starts[0] = 0
    while read + 1 < len(scan):
        while read + 65 < len(scan):
            plain: Any = np.int64(_copy(scan, read, stream, written))
            if plain < 64:
                read, written = read + plain, written + plain
                break
            read, written = read + 64, written + 64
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
