"""From the bytes of a compressed block to its values."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...geometry.size import Size
from ...kernels.jit import inner_kernel
from ..png_filters import WIDEST, add_left
from .lzw import unpack_lzw

DIFFERENCES = 2  # the standard's number for this predictor
SLACK = 8 * WIDEST  # bytes that may be read after a block's values


def unpacker(page: Any, block: Size) -> Callable[[bytes, int], np.ndarray]:
    """For one of tifffile's pages. It takes a block's bytes and number, and gives H x W x C."""
    plain = page.bitspersample == 8 * page.dtype.itemsize and page.fillorder == 1
    plain &= page.predictor == 1 or (page.predictor == DIFFERENCES and page.dtype.kind != "f")
    if plain and page.compression in EXPANDERS and not page.is_subsampled:
        return functools.partial(_by_us, page, block)
    return functools.partial(_by_tifffile, page)


def _by_tifffile(page: Any, data: bytes, number: int) -> np.ndarray:
    segment, _, _ = page.decode(
        data, number, jpegtables=page.jpegtables, jpegheader=page.jpegheader
    )
    return segment[0]


def _by_us(page: Any, block: Size, data: bytes, number: int) -> np.ndarray:
    (rows, width), samples = block, page.shaped[-1]
    stored = page.dtype.newbyteorder(page.parent.byteorder)
    row = width * samples
    if not (found := EXPANDERS[page.compression](data, rows * row * stored.itemsize, SLACK)):
        return _by_tifffile(page, data, number)
    content, length = found
    count = length // (row * stored.itemsize) * row
    values = np.frombuffer(content, stored, count + WIDEST).astype(page.dtype, copy=False)
    if page.predictor == DIFFERENCES:
        differences, values = values, np.empty_like(values)
        _add_up(differences, values, count, row, samples)
    return values[:count].reshape(-1, width, samples)


def _inflated(data: bytes, most: int, slack: int) -> tuple[np.ndarray, int] | None:
    import imagecodecs

    out = np.empty(most + slack, np.uint8)
    try:
        return out, len(imagecodecs.deflate_decode(data, out=out[:most].data))
    except RuntimeError:
        return None


# By the standard's numbers. Each gives up to `most` bytes in an array with `slack` more, and their
# number; or None for an odd block.
EXPANDERS = {5: unpack_lzw, 8: _inflated, 32946: _inflated}


@inner_kernel
def _add_up(differences: np.ndarray, out: np.ndarray, count: int, row: int, samples: int) -> None:
    for start in range(0, count, row):
        if samples <= WIDEST:
            add_left(differences[start:], out[start:], row, samples)
            continue
        for x in range(start, start + row):
            out[x] = differences[x]
            if x >= start + samples:
                out[x] += out[x - samples]
