"""A layer's colour steps as one small array, for any renderer.

A row is a code, a channel, the clip's two ends and twelve arguments. A table's row is
followed by sixteen more that hold its values.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..picture import Picture
from ..picture.color import HSV, Color, FromMean, Gain, Gamma, Linear, Step, Table

GAIN, LINEAR, HUE, GAMMA, TABLE = range(5)
ROW = 16
UNCLIPPED = -math.inf, math.inf
NO_COLORS = np.zeros((0, ROW), np.float32)


def compile_colors(
    colors: Sequence[Color], picture: Picture, means: Callable[[Picture], Sequence[float]]
) -> np.ndarray:
    if not colors:
        return NO_COLORS
    numbers: list[float] = []
    foldable = False
    for step, white, clip, measured in colors:
        if measured and isinstance(step, FromMean):
            step = step.function(means(measured))
            measured.check_color(step, clip)
        peak = white or 1.0
        ends = (0.0, peak) if clip else UNCLIPPED
        matrix = _matrix(step, picture)
        if matrix is None:
            for code, channel, *arguments in _rows(step, picture, peak):
                numbers += code, channel, *ends, *arguments
                numbers += [0.0] * (-len(numbers) % ROW)
        elif foldable:
            numbers[-14:] = *ends, *_fold(matrix, numbers[-12:])
        else:
            numbers += LINEAR, 0.0, *ends, *matrix
        foldable = matrix is not None and not clip
    return np.array(numbers, np.float32).reshape(-1, ROW)


def _matrix(step: Step, picture: Picture) -> Sequence[float] | None:
    if isinstance(step, Gain) and picture.channels == 3:
        scale, shift = step
        r, g, b = (scale,) * 3 if type(scale) is float else picture.per_channel(scale, "scale")
        x, y, z = (shift,) * 3 if type(shift) is float else picture.per_channel(shift, "shift")
        return r, 0.0, 0.0, x, 0.0, g, 0.0, y, 0.0, 0.0, b, z
    return step.matrix if isinstance(step, Linear) else None


def _rows(step: Step, picture: Picture, peak: float) -> Sequence[Sequence[float]]:
    """The code, channel and arguments of each row for any other step."""
    if isinstance(step, HSV):
        hue, s_gain, v_gain, s_shift, v_shift = step
        return [(HUE, 0, hue % 1 * 6, s_gain, v_gain, s_shift, v_shift * peak, peak)]
    channels = range(picture.channels)
    if isinstance(step, Gain):
        scales, shifts = map(picture.per_channel, step, step._fields)
        return [(GAIN, c, scales[c], shifts[c]) for c in channels]
    if isinstance(step, Gamma):
        return [(GAMMA, c, step.exponent, step.gain * peak, 1 / peak) for c in channels]
    assert isinstance(step, Table)
    tables = np.broadcast_to(step.values, (picture.channels, 256)).tolist()
    return [(TABLE, c, 255 / peak, *[0.0] * 11, *tables[c]) for c in channels]


def _fold(second: Sequence[float], first: Sequence[float]) -> list[float]:
    return [
        a * first[i] + b * first[4 + i] + c * first[8 + i] + (d if i == 3 else 0.0)
        for a, b, c, d in (second[:4], second[4:8], second[8:])
        for i in range(4)
    ]
