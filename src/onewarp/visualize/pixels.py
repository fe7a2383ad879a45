"""Any picture as 8-bit RGB that looks like its scene, even if it was normalised or made BGR."""

import numpy as np

from ..geometry.matrix import scaling
from ..geometry.size import Size
from ..picture import Picture
from ..picture.coding import coding_of
from ..render import render
from ..sample import Sample

BRIGHT = 0.4  # of white: a deep image that stays under it is stretched
FLAT, FEW = 0.03, 64  # among more than a few values, one on this share of the pixels is a fill


def resized(picture: Picture, size: Size, nearest: bool = False) -> np.ndarray:
    """The picture's values at another size, as HWC."""
    matrix = scaling(size[1] / picture.size[1], size[0] / picture.size[0])
    return render(picture.warp(matrix, size, 0, "nearest" if nearest else "antialias"))


def viewable(sample: Sample, size: Size) -> np.ndarray:
    """Its first three bands, or its first alone as grey."""
    return as_levels(bands(sample, size)[..., :3])


def bands(sample: Sample, size: Size) -> np.ndarray:
    """Every band within about 0..1. Deep images seldom use their range, and would look black."""
    coding = sample._coding or coding_of(sample.picture)
    values = resized(sample.picture, size).astype(np.float32)
    unknown = ~np.isfinite(values)
    if coding.peak:
        values = np.where(unknown, np.nan, coding.decode(np.where(unknown, 0, values)))
    if coding.peak == 255:
        return values
    if values.shape[2] > 4:  # no colours to keep in balance
        return stretched(values)
    low, high = _span(values[..., :3])
    if coding.peak and low > -0.05 and BRIGHT < high < 1.05:
        return values
    return np.dstack([_spread(values[..., :3], low, high), stretched(values[..., 3:])])


def as_levels(values: np.ndarray) -> np.ndarray:
    """Values within 0..1 as 8-bit RGB."""
    values = values if values.shape[2] == 3 else values[..., [0, 0, 0]]
    return np.nan_to_num(255 * values).round().clip(0, 255).astype(np.uint8)


def stretched(values: np.ndarray) -> np.ndarray:
    """Each channel spread over 0..1."""
    spread = np.empty_like(values)
    for channel in range(values.shape[2]):
        band = values[..., channel]
        spread[..., channel] = _spread(band, *_span(band))
    return spread


def _span(values: np.ndarray) -> tuple[float, float]:
    """The range of most values. Padding, "no data" and a few hot pixels must not set it."""
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 0.0
    levels, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    flat = counts > FLAT * values.size
    if len(levels) > FEW:
        low, high = np.percentile(values[~flat[places]], (0.5, 99.5))
        return float(low), float(high)
    return float(levels[0]), float(levels[-1])


def _spread(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return ((values - low) / (high - low) if high > low else values).clip(0, 1)
