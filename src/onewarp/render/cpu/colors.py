"""Running a colour program on a row."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import inline_kernel, inner_kernel
from ...kernels.simd import LANES, Lanes, Memory, steps, vector
from ..program import GAIN, GAMMA, HUE, LINEAR, ROW
from .rows import clamp, level, load_rgb, store_rgb


@inline_kernel
def color_row(row: np.ndarray, count: int, program: np.ndarray) -> None:
    at = 0
    while at < len(program):
        step = program[at]
        if step[0] == HUE:
            _hsv(row, count, step)
        elif step[0] != LINEAR:
            at += _one_plane(row[int(step[1])], count, program[at:])
        elif step[5] or step[6] or step[8] or step[10] or step[12] or step[13]:
            _mix(row, count, step)
        else:
            _scale(row, count, step)
        at += 1


@vector
def _mix(row: Memory, count: Lanes, step: Memory) -> None:
    low, high, *matrix = (step.load(place, 0) for place in range(2, ROW))
    lines = matrix[:4], matrix[4:8], matrix[8:]
    for at in steps(0, count, LANES):
        r, g, b = load_rgb(row, at)
        store_rgb(row, at, [(w + r * x + g * y + b * z).clip(low, high) for x, y, z, w in lines])


@vector
def _scale(row: Memory, count: Lanes, step: Memory) -> None:
    """A matrix that keeps the channels apart."""
    low, high, *matrix = (step.load(place, 0) for place in range(2, ROW))
    for at in steps(0, count, LANES):
        parts = zip(load_rgb(row, at), matrix[::5], matrix[3::4], strict=True)
        store_rgb(row, at, [(plane * gain + shift).clip(low, high) for plane, gain, shift in parts])


@vector
def _hsv(row: Memory, count: Lanes, step: Memory) -> None:
    """Hue is in sixths of a turn, and a channel is darkest from two sixths off its own hue."""
    low, high, turn, s_gain, v_gain, s_shift, v_shift, peak = (
        step.load(place, 0).spread() for place in range(2, 10)
    )
    tiny = peak * 1e-7
    for at in steps(0, count, LANES):
        r, g, b = load_rgb(row, at)
        value = r.at_least(g).at_least(b)
        chroma, red, green = value - r.at_most(g).at_most(b), value.equals(r), value.equals(g)
        lead = red.where(g - b, green.where(b - r, r - g))
        hue = red.where(turn, green.where(turn + 2.0, turn + 4.0)) + lead / chroma.at_least(tiny)
        hue = hue - (hue * (1 / 6)).floor() * 6.0
        saturation = (chroma / value.at_least(tiny) * s_gain + s_shift).clip(0.0, 1.0)
        value = (value * v_gain + v_shift).clip(low, high)
        darkness = 2.0 - abs(hue - 3.0), abs(hue - 2.0) - 1.0, abs(hue - 4.0) - 1.0
        store_rgb(row, at, [value - value * saturation * d.clip(0.0, 1.0) for d in darkness])


@inner_kernel
def _one_plane(plane: np.ndarray, count: int, program: np.ndarray) -> int:
    """Run the first step, and say how many more rows of the program it took."""
    code, _, low, high, first, second, third = program[0, :7]
    if code == GAIN:
        for i in range(index(count)):
            value = plane[i] * first + second
            plane[i] = low if value < low else high if value > high else value
    elif code == GAMMA:
        for i in range(index(count)):
            plane[i] = clamp(second * max(plane[i] * third, f32(0)) ** first, low, high)
    else:
        for i in range(index(count)):
            entry = level(plane[i] * first, f32(255))
            plane[i] = clamp(program[1 + entry // ROW, entry % ROW], low, high)
        return 256 // ROW
    return 0
