"""Labels of a batch as one array, the way the frameworks' training loops take them."""

from collections.abc import Sequence

import numpy as np


def padded_rows(
    arrays: Sequence[np.ndarray], rows: int | None = None, fill: float = 0
) -> np.ndarray:
    """Stack one array an image, each cut or filled to `rows` (by default, the most there are).

    The other axes are filled up to their longest too.
    """
    longest, *tail = np.max([array.shape for array in arrays], 0).tolist()
    rows = longest if rows is None else rows
    shape, dtype = (len(arrays), rows, *tail), np.result_type(*{array.dtype for array in arrays})
    # Untouched zeros cost no memory, and a stack of masks is mostly padding.
    stacked = np.full(shape, fill, dtype) if fill else np.zeros(shape, dtype)
    for out, array in zip(stacked, arrays, strict=True):
        out[tuple(map(slice, array.shape))] = array[:rows]
    return stacked
