"""Writing past the cache.

A batch is larger than the cache and is next read by someone else. An ordinary store would first
fetch each line that it is about to overwrite, which doubles the cost of a simple recipe's render.
"""

import numpy as np
from numpy import uint64 as index

from ...jit import inner_kernel
from ...simd import LANES, Lanes, Memory, vector


@vector
def _stream_line(target: Memory, source: Memory, at: Lanes) -> None:
    target.store(at, source.load(at), past_cache=True)


@inner_kernel
def stream(target: np.ndarray, source: np.ndarray) -> None:
    """Fill one float32 array from the start of another."""
    count = len(target)
    head = min(int(-np.int64(target.ctypes.data) // 4 % LANES), count)
    tail = count - (count - head) % LANES
    for i in range(index(head)):
        target[i] = source[i]
    for line in range(head, tail, LANES):
        _stream_line(target, source, line)
    for i in range(index(tail), index(count)):
        target[i] = source[i]
