"""Reusing large buffers: writing a fresh one costs twice as much, in page faults."""

import bisect
import math
import weakref
from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

ALIGNMENT = 64
SMALL = 2**22  # bytes
# `new_array` keeps a few buffers of these sizes. The allocator itself reuses smaller ones.
LEAST_KEPT, MOST_KEPT = 2**17, 2**26
SPARES = 8
_SPARE: dict[tuple[int, int], np.ndarray] = {}  # by size and id, oldest first


def new_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`, in memory that an earlier array has left, if that is near its size."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not LEAST_KEPT <= size <= MOST_KEPT:
        return np.empty(shape, dtype)
    keys = sorted(_SPARE)
    fit = bisect.bisect_left(keys, (size, 0))
    memory = _SPARE.pop(keys[fit], None) if fit < len(keys) and keys[fit][0] <= 2 * size else None
    if memory is None:
        if fit:  # it replaces a smaller one, so that few are in use and they stay in the cache
            _SPARE.pop(keys[fit - 1], None)
        memory = _aligned(size)
    return _lend(memory, shape, dtype, _keep)


def _keep(memory: np.ndarray) -> None:
    _SPARE[len(memory), id(memory)] = memory
    if len(_SPARE) > SPARES:
        _SPARE.pop([*_SPARE][0], None)  # noqa: RUF015 - an iterator would trip on another thread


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
        return _lend(memory, shape, dtype, self._free.append)


def _aligned(size: int) -> np.ndarray:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:size]


def _lend(
    memory: np.ndarray, shape: tuple[int, ...], dtype: DTypeLike, back: Callable[[np.ndarray], None]
) -> np.ndarray:
    # Views keep their base alive only as far as the first array that lies on a foreign buffer.
    array = np.frombuffer(memory.data, dtype, math.prod(shape))
    weakref.finalize(array, back, memory)
    return array.reshape(shape)
