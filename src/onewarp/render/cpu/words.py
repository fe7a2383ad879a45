"""8-bit RGB, held as one 32-bit word a pixel."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel
from .rows import level


@fast_kernel
def to_words(pixels: np.ndarray) -> np.ndarray:
    words = np.empty(pixels.shape[:2], np.uint32)
    flat, source = words.reshape(-1), pixels.reshape(-1)
    for i in range(index(len(flat))):
        at = index(3) * i
        flat[i] = source[at] | source[at + index(1)] << 8 | source[at + index(2)] << 16
    return words


@fast_kernel
def blend_words(first: np.ndarray, second: np.ndarray, a: float, b: float) -> None:
    """Weigh the bytes of two images into the first."""
    ours, theirs = first.reshape(-1).view(np.uint8), second.reshape(-1).view(np.uint8)
    for i in range(index(len(ours))):
        ours[i] = level(f32(ours[i]) * f32(a) + f32(theirs[i]) * f32(b), f32(255))
