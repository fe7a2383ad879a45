"""TIFF's LZW, its commonest compression. Libraries walk a chain of codes for each byte. Here a
short string is one word of a table; and a long one has been written before, so it is one copy."""

from typing import Any

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inner_kernel
from ...kernels.simd import Lanes, Memory, vector

CLEAR, END, CODES = 256, 257, 4096
SHORT, STRIDE = 8, 16  # the bytes of a word, and those that are copied at once
# The rows of the table: a string's first SHORT bytes, its length, and where it was written.
WORD, LENGTH, START = range(3)
ROW = CODES + 8


def unpack_lzw(data: bytes, most: int, slack: int) -> tuple[np.ndarray, int] | None:
    """Up to `most` bytes in an array with `slack` more, and their number. None if the codes are
    not sound, or of an older kind, which does not start by clearing its table."""
    if data[0] != CLEAR >> 1:
        return None
    out, table = np.empty(most + CODES + STRIDE + slack, np.uint8), np.empty(3 * ROW, index)
    end = _unpack(np.frombuffer(data + bytes(4), np.uint8), table, out, most)
    return (out, min(end, most)) if end else None


@vector
def _code(data: Memory, bit: Lanes, width: Lanes) -> Lanes:
    bits = data.load(bit >> 3, 0, "i32").swap_bytes() << (bit & 7).to("i32")
    return bits.unsigned_shift(32 - width.to("i32")).to("i64", signed=False)


@vector
def _write(out: Memory, target: Lanes, word: Lanes) -> None:
    out.store(target, word)


@vector
def _copy(out: Memory, source: Lanes, target: Lanes) -> None:
    out.store(target, out.load(source, STRIDE))


@inner_kernel
def _unpack(data: np.ndarray, table: np.ndarray, out: np.ndarray, stop: int) -> int:
    """Returns where the output ends, or 0."""
    words, lengths, starts = table[WORD * ROW :], table[LENGTH * ROW :], table[START * ROW :]
    for byte in range(CLEAR):
        words[byte], lengths[byte] = byte, 1
    one, bits = index(1), 8 * (len(data) - 4)
    # The newest string is the last one written, and a byte that only the next code tells.
    bit, width, newest, word, length = 0, 9, index(END), index(0), index(0)
    written: Any = 0
    while bit + width <= bits and written < stop:
        code = _code(data, bit, width)
        bit += width
        if code - index(CLEAR) <= one:
            if code == index(END):
                break
            width, newest = 9, index(END)
            continue
        if code > newest:
            return 0
        first = words[code] & index(255)
        words[newest] = word | (first << index(8) * length if length < index(SHORT) else index(0))
        word, length = words[code], lengths[code]
        _write(out, written, word)
        if length > index(SHORT):
            start = np.int64(starts[code])
            for done in range(0, np.int64(length), STRIDE):
                _copy(out, start + done, written + done)
            if code == newest:
                out[written + np.int64(length) - 1] = first
        newest = min(newest + one, index(CODES))
        words[newest], lengths[newest], starts[newest] = word, length + one, written
        written += np.int64(length)
        if newest + one == one << index(width) and width < 12:
            width += 1
    return written
