"""A layer's sampler as a record, with the weights that the CPU renderer uses."""

import numpy as np

from ...geometry.matrix import is_separable, multiply, translation
from ...kernels.jit import kernel
from ..commands import Resample
from ..runs import START, STOP, Y, box
from ..sampling import Region, Sampling
from ..taps import NEAREST, resize_taps
from .packet import RESIZE, ROUNDED, ROUNDED_16_BIT, UNROUNDED, WARP, Packer


def layer_record(packer: Packer, runs: np.ndarray, program: np.ndarray, sampler: int) -> int:
    spans, rows = packer.array(_spans(runs), np.int32), packer.array(program, np.float32)
    return packer.record((*box(runs), spans, rows, len(program), sampler))


def resampler(packer: Packer, command: Resample[int], floats: bool) -> int:
    runs, _, surface, sampling = command
    if is_separable(sampling.back):
        return _resize(packer, surface, sampling, box(runs), floats)
    return _warp(packer, surface, sampling, box(runs))


def _resize(packer: Packer, surface: int, sampling: Sampling, bounds: Region, floats: bool) -> int:
    columns, across, rows, down, shares = resize_taps(*sampling, bounds, not floats)
    rounding = UNROUNDED if floats else ROUNDED
    if len(shares):
        # The CPU does this case in 16 bits. Colour steps would magnify any other rounding.
        rounding, down = ROUNDED_16_BIT, (shares >> 16) / 256
    numbers = [RESIZE, surface, rounding]
    for firsts, weights in (columns, across), (rows, down):
        numbers += packer.array(firsts, np.int32), packer.array(weights, np.float32), len(weights)
    return packer.record(numbers)


def _warp(packer: Packer, surface: int, sampling: Sampling, bounds: Region) -> int:
    back, (left, top, right, bottom), kind = sampling
    # Counted from the layer's first pixel, the numbers stay small enough for float32.
    local = multiply(back, translation(bounds[0] + 0.5, bounds[1] + 0.5))
    limits = left, top, right - 1, bottom - 1
    return packer.record((WARP, surface, kind == NEAREST), (*local, *limits))


@kernel
def _spans(runs: np.ndarray) -> np.ndarray:
    """Each row from its first run to its last. The gaps between belong to higher layers."""
    spans = np.zeros((runs[-1, Y] + 1 - runs[0, Y], 2), np.int32)
    for i in range(len(runs)):
        row = runs[i, Y] - runs[0, Y]
        if spans[row, 1] == 0:
            spans[row, 0] = runs[i, START]
        spans[row, 1] = runs[i, STOP]
    return spans
