"""A layer's colour steps as one small array, for any renderer.

A row has a code, a channel, the two ends that its results are clipped to, and then arguments:

| Code | Arguments |
| --- | --- |
| GAIN | scale, shift |
| LINEAR | a 3 x 4 matrix, for the first three channels |
| HUE | the turn in sixths; gains of saturation and value; their shifts; white; the chroma of gray |
| GAMMA | the exponent; the gain after it; the gain before it |
| TABLE | the gain that makes a value a level; the 256 values are in the next TABLE_ROWS rows |
| MEAN | a scale; a 3 x 3 matrix that makes a shift of the means, whose surface is the channel |
"""

import array
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..picture import Picture
from ..picture.color import HSV, AboutMean, Color, FromMean, Gain, Gamma, Linear, Step, Table

GAIN, LINEAR, HUE, GAMMA, TABLE, MEAN = range(6)
CODE, CHANNEL, LOW, HIGH, ARGUMENTS = range(5)  # places in a row
ROW = 16
TABLE_ROWS = 256 // ROW
MIXING = tuple(ARGUMENTS + place for place in (1, 2, 4, 6, 8, 9))  # off a matrix's diagonal
UNCLIPPED = -math.inf, math.inf
NO_COLORS = np.zeros((0, ROW), np.float32)

Ends = tuple[float, float]
Means = Callable[[Picture, FromMean], Sequence[float] | int]  # see `Walk.means`


def compile_colors(colors: Sequence[Color], picture: Picture, means: Means) -> np.ndarray:
    done = b""  # tables never become Python's numbers, which is slow
    numbers: list[float] = []
    last_ends = None  # those of the last row, if it is a matrix
    for step, white, clip, measured in colors:
        peak = white or 1.0
        ends = (0.0, peak) if clip else UNCLIPPED
        if measured and isinstance(step, FromMean):
            found = means(measured, step)
            if isinstance(found, int):
                assert isinstance(step.function, AboutMean)
                numbers += MEAN, found, *ends, *_about_mean(step.function), 0.0, 0.0
                last_ends = None
                continue
            step = step.function(found)
            measured.check_color(step, clip)
        matrix = _matrix(step, picture)
        if matrix is None and isinstance(step, Table):
            done, numbers = done + _packed(numbers) + _tables(step, picture, peak, ends), []
        elif matrix is None:
            for code, channel, *arguments in _rows(step, picture, peak):
                numbers += code, channel, *ends, *arguments
                numbers += [0.0] * (-len(numbers) % ROW)
        elif last_ends and (both := _folded_ends(last_ends, matrix, ends)):
            ends = both
            numbers[LOW - ROW :] = *ends, *_fold(matrix, numbers[ARGUMENTS - ROW :])
        else:
            numbers += LINEAR, 0.0, *ends, *matrix
        last_ends = None if matrix is None else ends
    program = bytearray(done + _packed(numbers))
    return np.ndarray((len(program) // (4 * ROW), ROW), np.float32, program)


def keeps_channels_apart(program: np.ndarray) -> bool:
    """Whether it is a curve for each channel."""
    for row in _steps(program):
        if row[CODE] == HUE or (row[CODE] == LINEAR and any(map(row.__getitem__, MIXING))):
            return False
    return True


def mean_surfaces(program: np.ndarray) -> Iterator[int]:
    """The surfaces that its MEAN rows read."""
    return (int(row[CHANNEL]) for row in _steps(program) if row[CODE] == MEAN)


def _steps(program: np.ndarray) -> Iterator[list[float]]:
    at = 0
    while at < len(program):
        row = program[at].tolist()
        yield row
        at += 1 + TABLE_ROWS if row[CODE] == TABLE else 1


def _packed(numbers: list[float]) -> bytes:
    return array.array("f", numbers).tobytes()


def _tables(step: Table, picture: Picture, peak: float, ends: tuple[float, float]) -> bytes:
    rows = np.zeros((picture.channels, ROW + 256), np.float32)
    rows[:, : ARGUMENTS + 1] = TABLE, 0, *ends, 255 / peak
    rows[:, CHANNEL], rows[:, ROW:] = range(picture.channels), step.values
    return rows.tobytes()


def _about_mean(function: AboutMean) -> list[float]:
    """Its shift is linear in the means, so each channel's mean alone gives one column."""
    columns = [np.broadcast_to(function(means).shift, 3) for means in np.eye(3).tolist()]
    return [function.factor, *np.stack(columns, 1).ravel()]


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
        hue, s_gain, v_gain, s_shift, v_shift, tints = step
        gray = 0.0 if tints else peak / 510  # half a level
        return [(HUE, 0, hue % 1 * 6, s_gain, v_gain, s_shift, v_shift * peak, peak, gray)]
    channels = range(picture.channels)
    if isinstance(step, Gain):
        scales, shifts = map(picture.per_channel, step, step._fields)
        return [(GAIN, c, scales[c], shifts[c]) for c in channels]
    assert isinstance(step, Gamma)
    return [(GAMMA, c, step.exponent, step.gain * peak, 1 / peak) for c in channels]


def _folded_ends(first: Ends, matrix: Sequence[float], second: Ends) -> Ends | None:
    """Where a matrix and the one before it are clipped, if they can be one step."""
    if first == UNCLIPPED:
        return second
    scale, shift = matrix[0], matrix[3]
    if scale <= 0 or matrix != (scale, 0, 0, shift, 0, scale, 0, shift, 0, 0, scale, shift):
        return None
    low, high = (min(max(end * scale + shift, second[0]), second[1]) for end in first)
    return low, high


def _fold(second: Sequence[float], first: Sequence[float]) -> list[float]:
    return [
        a * first[i] + b * first[4 + i] + c * first[8 + i] + (d if i == 3 else 0.0)
        for a, b, c, d in (second[:4], second[4:8], second[8:])
        for i in range(4)
    ]
