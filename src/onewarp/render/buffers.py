"""Reusing large buffers: writing a fresh one costs twice as much, in page faults."""

import math
import weakref
from collections import deque

import numpy as np
from numpy.typing import DTypeLike

ALIGNMENT = 64
SMALL = 2**22  # bytes


class Recycler:
    """Hands out uninitialised arrays, and takes one back once nothing refers to it or its views."""

    def __init__(self, keep: int = 4) -> None:
        self._free: deque[np.ndarray] = deque(maxlen=keep)

    def take(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        count = math.prod(shape)
        size = count * np.dtype(dtype).itemsize
        try:
            memory = self._free.pop()
        except IndexError:
            memory = np.empty(0, np.uint8)
        if not size <= len(memory) <= max(4 * size, SMALL):
            # Room to spare costs nothing until it is used, and serves the next, larger image.
            room = 1 << size.bit_length() if size < SMALL // 2 else size
            memory = np.empty(room + ALIGNMENT, np.uint8)
            memory = memory[-memory.ctypes.data % ALIGNMENT :][:room]
        # Views keep their base alive only as far as the first array that lies on a foreign buffer.
        array = np.frombuffer(memory.data, dtype, count)
        weakref.finalize(array, self._free.append, memory)
        return array.reshape(shape)
