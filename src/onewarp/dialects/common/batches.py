"""A batch's images and labels, the way the frameworks' training loops take them."""

from collections.abc import Sequence

import numpy as np

from ...loading import Batch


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


def images_as_formatted(batch: Batch) -> np.ndarray:
    """In the layout that the pipeline left them in, whatever the loader's."""
    if batch.samples[0].output_format.layout == batch.layout:
        return batch.images
    if batch.layout == "CHW":
        return np.moveaxis(batch.images, 1, -1)
    return np.moveaxis(batch.images, -1, 1)
