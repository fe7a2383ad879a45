"""The connected regions of a map."""

import numpy as np

from ..kernels.jit import kernel


def components(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Number from 1 the regions of one value, other than 0, that touch by a side or a corner.
    The second result is how many there are."""
    ids = np.zeros(values.shape, np.int32)
    return ids, _flood(np.ascontiguousarray(values, np.float32), ids)


@kernel
def _flood(values: np.ndarray, ids: np.ndarray) -> int:
    height, width = values.shape
    waiting, count = np.empty(height * width, np.int64), 0
    for start in range(height * width):
        value = values[start // width, start % width]
        if value == 0 or ids[start // width, start % width]:
            continue
        count += 1
        ids[start // width, start % width], waiting[0], left = count, start, 1
        while left:
            left -= 1
            row, column = waiting[left] // width, waiting[left] % width
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(column - 1, 0), min(column + 2, width)):
                    if values[y, x] == value and not ids[y, x]:
                        ids[y, x], waiting[left] = count, y * width + x
                        left += 1
    return count
