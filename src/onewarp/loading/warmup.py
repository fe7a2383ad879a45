"""Compiling or loading the common kernels once, so that workers do not each do it."""

import functools

import numpy as np
import simplejpeg

from ..ops import Affine, FilterBoxes, Pipeline, Resize
from ..sample import Sample


@functools.cache
def load_kernels() -> None:
    # Not the user's pipeline, which may crash or hang, and must then do so in a worker.
    sample = Sample(simplejpeg.encode_jpeg(np.zeros((16, 16, 3), np.uint8)), boxes=[[1, 1, 7, 7]])
    for op in Resize(12), Affine(rotate=10):
        Pipeline([op, FilterBoxes()])(sample).image  # noqa: B018
