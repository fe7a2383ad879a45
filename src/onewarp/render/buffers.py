"""Reusing large buffers: writing a fresh one costs twice as much, in page faults."""

import contextlib
import math
import weakref
from collections import deque

import numpy as np
from numpy.typing import DTypeLike

ALIGNMENT = 64
SMALL = 2**22  # bytes
# `new_array` keeps a few buffers of these sizes. The allocator itself reuses smaller ones.
LEAST_KEPT, MOST_KEPT = 2**17, 2**26
_SPARE: deque[np.ndarray] = deque(maxlen=8)


def new_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`, in memory that an earlier array has left, if that is about its size."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not LEAST_KEPT <= size <= MOST_KEPT:
        return np.empty(shape, dtype)
    with contextlib.suppress(IndexError):  # another thread took the last one
        for _ in range(len(_SPARE)):
            memory = _SPARE.pop()
            if size <= len(memory) <= 1.5 * size:
                return _lend(memory, shape, dtype, _SPARE)
            _SPARE.appendleft(memory)
    return _lend(_aligned(size + size // 8), shape, dtype, _SPARE)


class Recycler:
    """Hands out uninitialised arrays, and takes one back once nothing refers to it or its views."""

    def __init__(self, keep: int = 4) -> None:
        self._free: deque[np.ndarray] = deque(maxlen=keep)

    def take(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        try:
            memory = self._free.pop()
        except IndexError:
            memory = np.empty(0, np.uint8)
        if not size <= len(memory) <= max(4 * size, SMALL):
            # Room to spare costs nothing until it is used, and serves the next, larger image.
            memory = _aligned(1 << size.bit_length() if size < SMALL // 2 else size)
        return _lend(memory, shape, dtype, self._free)


def _aligned(size: int) -> np.ndarray:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:size]


def _lend(
    memory: np.ndarray, shape: tuple[int, ...], dtype: DTypeLike, free: deque[np.ndarray]
) -> np.ndarray:
    # Views keep their base alive only as far as the first array that lies on a foreign buffer.
    array = np.frombuffer(memory.data, dtype, math.prod(shape))
    weakref.finalize(array, free.append, memory)
    return array.reshape(shape)
