"""An output array as the kernels see it, whatever its type and layout."""

from typing import Literal, NamedTuple

import numpy as np

from .storing import FLOAT16, FLOAT32, STREAMED, UINT8, UINT16, WORDS

Layout = Literal["HWC", "CHW"]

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
    if out.ndim == 2:
        shape = WORDS, 0, out.shape[1], 1, out.shape[1]
    elif layout == "CHW":
        _, height, width = out.shape
        kind = STREAMED if streamed and out.dtype == np.float32 else KINDS[out.dtype]
        shape = kind, height * width, width, 1, width
    else:
        _, width, channels = out.shape
        shape = KINDS[out.dtype], 1, width * channels, channels, width
    return Target(out.reshape(-1).view(np.uint8), np.array(shape))
