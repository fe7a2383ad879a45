"""A layer's colour steps as one small array, for any renderer.

A row is a code, a channel, the clip's two ends and twelve arguments. A table's row is
followed by sixteen more that hold its values.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..picture import Picture
from ..picture.color import HSV, Color, FromMean, Gain, Gamma, Linear

GAIN, LINEAR, HUE, GAMMA, TABLE = range(5)
ROW = 16
NO_COLORS = np.zeros((0, ROW), np.float32)


def compile_colors(
    colors: Sequence[Color], picture: Picture, means: Callable[[Picture], Sequence[float]]
) -> np.ndarray:
    if not colors:
        return NO_COLORS
    numbers: list[float] = []
    foldable = False

    def add(code: int, channel: int, *arguments: float) -> None:
        numbers.extend((code, channel, low, high, *arguments, *[0.0] * (12 - len(arguments))))

    for step, white, clip, measured in colors:
        if isinstance(step, FromMean) and measured:
            step = step.function(means(measured))
            measured.check_color(step, clip)
        peak = white or 1.0
        low, high = (0.0, peak) if clip else (-math.inf, math.inf)
        if isinstance(step, Gain):
            scale = picture.per_channel(step.scale, "scale")
            shift = picture.per_channel(step.shift, "shift")
            if picture.channels == 3:
                (r, g, b), (x, y, z) = scale, shift
                step = Linear((r, 0.0, 0.0, x, 0.0, g, 0.0, y, 0.0, 0.0, b, z))
            else:
                for channel in range(picture.channels):
                    add(GAIN, channel, scale[channel], shift[channel])
        if isinstance(step, Linear):
            if foldable:
                numbers[-14:] = low, high, *_fold(step.matrix, numbers[-12:])
            else:
                add(LINEAR, 0, *step.matrix)
        elif isinstance(step, HSV):
            add(HUE, 0, step.hue % 1 * 6, *step[1:4], step.value_shift * peak, peak)
        elif isinstance(step, Gamma):
            for channel in range(picture.channels):
                add(GAMMA, channel, step.exponent, step.gain * peak, 1 / peak)
        elif not isinstance(step, Gain | FromMean):
            for channel, table in enumerate(np.broadcast_to(step.values, (picture.channels, 256))):
                add(TABLE, channel, 255 / peak)
                numbers.extend(table.tolist())
        foldable = isinstance(step, Linear) and not clip
    return np.array(numbers, np.float32).reshape(-1, ROW)


def _fold(second: Sequence[float], first: Sequence[float]) -> list[float]:
    return [
        a * first[i] + b * first[4 + i] + c * first[8 + i] + (d if i == 3 else 0.0)
        for a, b, c, d in (second[:4], second[4:8], second[8:])
        for i in range(4)
    ]
