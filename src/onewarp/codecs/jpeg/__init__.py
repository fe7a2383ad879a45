"""A decoder for the usual JPEG: baseline, one scan, grey or YCbCr at 4:4:4, 4:2:2 or 4:2:0.

It exists because decoding is most of every recipe's cost, and no wheel exposes libjpeg-turbo's
cropping. At full scale it gives the library's pixels bit for bit. It transforms only the blocks
that are visible, and leaves every file that is unusual or damaged to the library.
"""

from collections.abc import Sequence

import numpy as np

from ...kernels.simd import LANES
from .scan import decode_scan
from .tables import find_tables


def decode(
    data: bytes,
    segments: Sequence[tuple[int, int, int]],
    size: tuple[int, int],
    region: tuple[int, int, int, int],
    reduce: int,
    words: np.ndarray,
) -> bool:
    """Fill the RGBX words that show left, top, right, bottom of the image. False if it cannot.

    Each word is the mean of `reduce` x `reduce` pixels, which is not bit for bit the library's.
    """
    tables = find_tables(data, segments)
    if tables is None or words.shape[1] < LANES:
        return False
    layout = np.array((*size, *region, reduce, segments[-1][2], *tables))
    return decode_scan(np.frombuffer(data, np.uint8), layout, words)
