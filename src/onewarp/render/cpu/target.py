"""An output array as the kernels see it, whatever its type and layout."""

from typing import NamedTuple

import numpy as np

from ...geometry.records import record
from ..sampling import Layout
from .colors import recolor
from .pixels import BYTE, Pixel, packed, pixel_of
from .rows import Ending
from .storing import store


class Target(NamedTuple):
    memory: np.ndarray  # the array's bytes
    pixel: Pixel  # of one plane, if the channels lie apart
    plane_step: int  # in bytes
    row_step: int
    streamed: bool  # whether it is written past the cache

    def ending(self, program: np.ndarray) -> Ending:
        memory, pixel, plane_step, row_step, streamed = self
        coloring = recolor().address if len(program) else 0
        storing = store(pixel, streamed).address
        return program, coloring, memory, storing, plane_step, row_step, pixel.size


def can_store(dtype: np.dtype) -> bool:
    return dtype.isnative and (dtype.kind in "iu" or dtype.char in "ef")


def target(out: np.ndarray, layout: Layout = "HWC", streamed: bool = False) -> Target:
    """`out` is contiguous: H x W words, or three axes of a type that `can_store`."""
    memory = out.ravel().view(BYTE)
    if layout == "HWC":
        return record(Target, (memory, pixel_of(out), 0, memory.size // out.shape[0], False))
    _, height, width = out.shape
    row_step, streamed = width * out.itemsize, streamed and out.dtype == np.float32
    return record(Target, (memory, packed(out.dtype, 1), height * row_step, row_step, streamed))
