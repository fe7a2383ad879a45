"""From a file's stored values to its picture: 8-bit grey is RGB, and behind alpha lies white."""

from collections.abc import Callable

import numpy as np

from ..kernels.jit import kernel
from ..picture.sources import RGB, Bands

OPAQUE = 0xFF000000


def shown_bands(count: int, dtype: np.dtype, look: Callable[[], np.ndarray] | None = None) -> Bands:
    """How `count` stored bands, alpha apart, are shown. White is what it is for an array, so for
    floats it takes a `look` at some values."""
    if dtype == np.uint8 and count in (1, 3):
        return RGB
    peak = float(np.iinfo(dtype).max) if dtype in (np.uint8, np.uint16) else None
    if dtype.kind == "f" and look:
        values = look()
        peak = None if ((values < 0) | (values > 1)).any() else 1.0
    return Bands(count, np.dtype(np.float32) if dtype == np.float64 else dtype, peak)


def shown(values: np.ndarray, alpha: bool = False) -> np.ndarray:
    """H x W x C, of which the last band may be alpha, as `Decoded` holds it."""
    values = np.ascontiguousarray(values, np.float32 if values.dtype == np.float64 else None)
    if alpha and values.dtype == np.uint8 and values.shape[2] == 4:
        words = values.view(np.uint32)[..., 0]
        if words.min() >= OPAQUE:
            return words
    if alpha:
        values = over_white(values)
    if values.dtype == np.uint8 and values.shape[2] == 1:
        return np.multiply(values[..., 0], 0x010101, dtype=np.uint32)
    return values


def over_white(values: np.ndarray) -> np.ndarray:
    height, width, count = values.shape
    out = np.empty((height, width, count - 1), values.dtype)
    stored = np.require(values, requirements=["C", "W"]).reshape(-1, count)
    _over_white(stored, out.reshape(-1, count - 1), np.iinfo(values.dtype).max)
    return out


@kernel
def _over_white(stored: np.ndarray, out: np.ndarray, white: int) -> None:
    colors, share = out.shape[1], 1 / white
    for pixel in range(len(out)):
        covered = stored[pixel, colors] * share
        for color in range(colors):
            out[pixel, color] = white + 0.5 - (white - stored[pixel, color]) * covered
