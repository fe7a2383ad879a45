"""Writing past the cache.

A batch is larger than the cache and is next read by someone else. An ordinary store would first
fetch each line that it is about to overwrite, which doubles the cost of a simple recipe's render.
"""

from typing import Any

import numpy as np
from numpy import uint64 as index

from ...jit import inner_kernel, intrinsic

LINE = 16  # float32 values in a cache line


@intrinsic
def _stream_line(typing: Any, target: Any, source: Any) -> Any:
    """Copy one line from an address to another, which starts a line."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        to, at = (
            builder.inttoptr(a, ir.VectorType(ir.FloatType(), LINE).as_pointer()) for a in addresses
        )
        store = builder.store(builder.load(at, align=4), to, align=4 * LINE)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(target, source), generate


@inner_kernel
def stream(target: np.ndarray, source: np.ndarray) -> None:
    """Fill one float32 array from the start of another."""
    to, at, count = np.int64(target.ctypes.data), np.int64(source.ctypes.data), len(target)
    head = min(int(-to // 4 % LINE), count)
    tail = count - (count - head) % LINE
    for i in range(index(head)):
        target[i] = source[i]
    for line in range(head, tail, LINE):
        _stream_line(to + 4 * line, at + 4 * line)
    for i in range(index(tail), index(count)):
        target[i] = source[i]
