"""Any picture as 8-bit RGB that looks like its scene, even if it was normalised or made BGR."""

import numpy as np

from ..geometry.matrix import scaling
from ..geometry.size import Size
from ..picture import Picture
from ..picture.coding import coding_of
from ..picture.color import Gain, Linear
from ..render import render
from ..sample import Sample


def resized(picture: Picture, size: Size, nearest: bool = False) -> np.ndarray:
    """The picture's values at another size, as HWC."""
    matrix = scaling(size[1] / picture.size[1], size[0] / picture.size[0])
    return render(picture.warp(matrix, size, 0, "nearest" if nearest else "antialias"))


def viewable(sample: Sample, size: Size) -> np.ndarray:
    peak, steps, bgr = sample._coding or coding_of(sample.picture)
    values = resized(sample.picture, size).astype(np.float32)
    for step in reversed(steps):
        values = _undone(values, step)
    # A reversal that was drawn is a shuffle of the channels, which the viewer should see.
    draws = (draw for step in sample.steps for draw in step.draws)
    if bgr and not any(isinstance(draw, list) and draw == [2, 1, 0] for draw in draws):
        values = values[..., ::-1]
    values = values[..., :3] if values.shape[2] >= 3 else values[..., [0, 0, 0]]
    # 16-bit files seldom use their range, and would look black.
    levels = values * (255 / peak) if peak and peak <= 255 else stretched(values) * 255
    return np.nan_to_num(levels).round().clip(0, 255).astype(np.uint8)


def stretched(values: np.ndarray) -> np.ndarray:
    """Each channel spread over 0..1."""
    finite = np.isfinite(values)
    low = values.min((0, 1), where=finite, initial=np.inf)
    high = values.max((0, 1), where=finite, initial=-np.inf)
    return np.divide(
        values - low, high - low, out=np.zeros_like(values), where=finite & (high > low)
    )


def _undone(values: np.ndarray, step: Gain | Linear) -> np.ndarray:
    """What a step threw away stays lost."""
    if isinstance(step, Gain):
        return (values - np.asarray(step.shift)) / step.scale if np.all(step.scale) else values
    matrix = np.reshape(step.matrix, (3, 4))
    if values.shape[2] != 3 or np.linalg.matrix_rank(matrix[:, :3]) < 3:
        return values
    return (values - matrix[:, 3]) @ np.linalg.inv(matrix[:, :3]).T
