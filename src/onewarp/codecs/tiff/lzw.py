"""TIFF's LZW, its commonest compression. Libraries walk a chain of codes for each byte; but every
string has been written before, so here it is one copy."""

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import kernel
from ...kernels.simd import Lanes, Memory, vector

CLEAR, END, FIRST_FREE, CODES = 256, 257, 258, 4096
STRIDE = 16  # bytes that are copied at once


def unpack_lzw(data: bytes, most: int) -> np.ndarray | None:
    """Up to `most` bytes; None if the codes are not sound."""
    out = np.empty(CLEAR + most + CODES + STRIDE, np.uint8)
    out[:CLEAR] = np.arange(CLEAR)  # so that a single byte is a copy too
    end = _unpack(np.frombuffer(data + bytes(4), np.uint8), out, CLEAR + most)
    return out[CLEAR : min(end, CLEAR + most)] if end else None


@vector
def _word(data: Memory, at: Lanes) -> Lanes:
    return data.load(at, 0, "i32").swap_bytes().to("i64", signed=False)


@vector
def _copy(out: Memory, source: Lanes, target: Lanes) -> None:
    out.store(target, out.load(source, STRIDE))


@kernel
def _unpack(data: np.ndarray, out: np.ndarray, stop: int) -> int:
    """Returns where the output ends, or 0."""
    starts, lengths = np.arange(CODES + 1), np.ones(CODES + 1, np.int64)
    bit, bits, width, free, written = 0, 8 * (len(data) - 4), 9, FIRST_FREE, CLEAR
    while bit + width <= bits and written < stop:
        code = np.int64(_word(data, bit >> 3)) >> 32 - width - (bit & 7) & (1 << width) - 1
        bit += width
        if code == CLEAR:
            width, free = 9, FIRST_FREE
            continue
        if code == END:
            break
        if code >= free:
            return 0
        start, length = starts[index(code)], lengths[index(code)]
        _copy(out, start, written)
        for done in range(STRIDE, length, STRIDE):
            _copy(out, start + done, written + done)
        if code == free - 1:  # the newest string ends in the byte that was written just now
            out[index(written + length - 1)] = out[index(start + length - 1)]
        # The next string is this one and the byte after it.
        starts[index(free)], lengths[index(free)] = written, length + 1
        written, free = written + length, min(free + 1, CODES)
        if free == 1 << width and width < 12:
            width += 1
    return written
