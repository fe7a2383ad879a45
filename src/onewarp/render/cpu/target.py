"""An output array as the kernels see it, whatever its type and layout."""

import functools
from typing import NamedTuple

import numpy as np

from ..sampling import Layout
from .storing import FLOAT16, FLOAT32, STREAMED, UINT8, UINT16, WORDS

BYTES = np.dtype(np.uint8)
KINDS = {
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.float16): FLOAT16,
    np.dtype(np.uint8): UINT8,
    np.dtype(np.uint16): UINT16,
}


class Target(NamedTuple):
    memory: np.ndarray  # the array's bytes
    shape: np.ndarray  # the kind, the steps between planes, rows and pixels, and the width


def target(out: np.ndarray, layout: Layout = "HWC", streamed: bool = False) -> Target:
    """`out` is contiguous: H x W words, or three axes of a type in `KINDS`."""
    return Target(out.ravel().view(BYTES), _shape(out.shape, out.dtype, layout, streamed))


@functools.lru_cache(16)
def _shape(shape: tuple[int, ...], dtype: np.dtype, layout: Layout, streamed: bool) -> np.ndarray:
    if len(shape) == 2:
        return np.array((WORDS, 0, shape[1], 1, shape[1]))
    if layout == "CHW":
        _, height, width = shape
        kind = STREAMED if streamed and dtype == np.float32 else KINDS[dtype]
        return np.array((kind, height * width, width, 1, width))
    _, width, channels = shape
    return np.array((KINDS[dtype], 1, width * channels, channels, width))
