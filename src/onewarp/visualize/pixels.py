"""Any picture as 8-bit RGB that looks like its scene, even if it was normalised or made BGR."""

import numpy as np

from ..geometry.matrix import scaling
from ..geometry.size import Size
from ..picture import Picture
from ..picture.coding import coding_of
from ..render import render
from ..sample import Sample


def resized(picture: Picture, size: Size, nearest: bool = False) -> np.ndarray:
    """The picture's values at another size, as HWC."""
    matrix = scaling(size[1] / picture.size[1], size[0] / picture.size[0])
    return render(picture.warp(matrix, size, 0, "nearest" if nearest else "antialias"))


def viewable(sample: Sample, size: Size) -> np.ndarray:
    coding = sample._coding or coding_of(sample.picture)
    values = resized(sample.picture, size).astype(np.float32)
    if coding.peak:
        values = coding.decode(np.nan_to_num(values))
    values = values[..., :3] if values.shape[2] >= 3 else values[..., [0, 0, 0]]
    # 16-bit files seldom use their range, and would look black.
    levels = 255 * (values if coding.peak and coding.peak <= 255 else stretched(values))
    return np.nan_to_num(levels).round().clip(0, 255).astype(np.uint8)


def stretched(values: np.ndarray) -> np.ndarray:
    """Each channel spread over 0..1."""
    finite = np.isfinite(values)
    low = values.min((0, 1), where=finite, initial=np.inf)
    high = values.max((0, 1), where=finite, initial=-np.inf)
    return np.divide(
        values - low, high - low, out=np.zeros_like(values), where=finite & (high > low)
    )
