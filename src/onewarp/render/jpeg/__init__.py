"""A decoder for the usual JPEG: baseline, one scan, grey or YCbCr at 4:4:4, 4:2:2 or 4:2:0.

It exists because decoding is most of every recipe's cost, and no wheel exposes libjpeg-turbo's
cropping. It gives the library's pixels bit for bit, transforms only the blocks that are visible,
and leaves every file that is unusual or damaged in any way to the library.
"""

from collections.abc import Sequence

import numpy as np

from ...simd import LANES
from ..buffers import Recycler
from .pixels import to_words
from .scan import PADDING, decode_scan, unstuff
from .tables import read_tables

_scratch = Recycler()


def decode(
    data: bytes,
    segments: Sequence[tuple[int, int, int]],
    region: tuple[int, int, int, int],
    words: np.ndarray,
) -> bool:
    """Fill at least left, top, right, bottom of H x W RGBX words. False if it cannot."""
    tables = read_tables(data, segments)
    if tables is None or words.shape[1] < LANES:
        return False
    (height, width), (across, down) = words.shape, tables.sampling
    columns, rows = -(-width // (8 * across)), -(-height // (8 * down))
    interval = tables.restart_interval or columns * rows
    starts = np.empty(-(-columns * rows // interval) + 1, np.int64)
    scan = np.frombuffer(data, np.uint8, offset=segments[-1][2])
    stream = np.empty(len(scan) + PADDING, np.uint8)
    if not unstuff(scan, stream, starts):
        return False
    left, top, right, bottom = region
    # In units of coded blocks of pixels, with the neighbours that chroma is interpolated from.
    units = np.array((
        max(left - 2, 0) // (8 * across), max(top - 2, 0) // (8 * down),
        min((right + 1) // (8 * across) + 1, columns), min((bottom + 1) // (8 * down) + 1, rows),
        columns, across, down, interval,
    ))  # fmt: skip
    blocks = -(-(columns * across) // LANES) * LANES
    planes = _scratch.take((len(tables.quantizers), rows * 8 * down, 8 * blocks), np.uint8)
    if not decode_scan(stream, starts, tables.codes, tables.quantizers, units, planes):
        return False
    to_words(planes, across, down, np.array(region), words)
    return True
