"""Running a colour program, in Triton. The results are those of `cpu/colors.py`."""

# To Triton an annotation is an instruction, so its functions have none for the reader.
# mypy: allow-untyped-defs

import triton
import triton.language as tl

from .. import program
from .pixels import clamp, find, level, real


@triton.jit
def recolor(rows, count, surfaces, r, g, b):
    at = count * 0
    while at < count:
        row = rows + at * program.ROW
        code, low, high = (
            real(row + program.CODE),
            real(row + program.LOW),
            real(row + program.HIGH),
        )
        given = row + program.ARGUMENTS
        if code == program.LINEAR:
            r, g, b = (
                clamp(_dot(given, r, g, b) + real(given + 3), low, high),
                clamp(_dot(given + 4, r, g, b) + real(given + 7), low, high),
                clamp(_dot(given + 8, r, g, b) + real(given + 11), low, high),
            )
        elif code == program.HUE:
            r, g, b = _hsv(given, low, high, r, g, b)
        elif code == program.MEAN:
            r, g, b = _about_mean(row, low, high, surfaces, r, g, b)
        else:
            channel = real(row + program.CHANNEL)
            value = tl.where(channel == 0, r, tl.where(channel == 1, g, b))
            if code == program.GAMMA:
                exponent, after, before = real(given), real(given + 1), real(given + 2)
                value = _power(value * before, exponent) * after
            else:
                value = real(row + program.ROW + level(value * real(given)).to(tl.int32))
                at += program.TABLE_ROWS
            value = clamp(value, low, high)
            r = tl.where(channel == 0, value, r)
            g = tl.where(channel == 1, value, g)
            b = tl.where(channel == 2, value, b)
        at += 1
    return r, g, b


@triton.jit
def _dot(weights, r, g, b):
    return real(weights) * r + real(weights + 1) * g + real(weights + 2) * b


@triton.jit
def _power(value, exponent):
    exponent = tl.broadcast_to(exponent, value.shape)
    power = tl.exp2(exponent * tl.log2(tl.maximum(value, 1e-30)))
    return tl.where((value > 0) | (exponent <= 0), power, 0.0)


@triton.jit
def _about_mean(row, low, high, surfaces, r, g, b):
    mean = find(surfaces, real(row + program.CHANNEL).to(tl.int32))[0].to(
        tl.pointer_type(tl.float32)
    )
    red, green, blue = tl.load(mean), tl.load(mean + 1), tl.load(mean + 2)
    factor, matrix = real(row + program.ARGUMENTS), row + program.ARGUMENTS + 1
    return (
        clamp(r * factor + _dot(matrix, red, green, blue), low, high),
        clamp(g * factor + _dot(matrix + 3, red, green, blue), low, high),
        clamp(b * factor + _dot(matrix + 6, red, green, blue), low, high),
    )


@triton.jit
def _hsv(given, low, high, r, g, b):
    turn, s_gain, v_gain = real(given), real(given + 1), real(given + 2)
    s_shift, v_shift, tiny = real(given + 3), real(given + 4), real(given + 5) * 1e-7
    value = tl.maximum(tl.maximum(r, g), b)
    chroma = value - tl.minimum(tl.minimum(r, g), b)
    lead = tl.where(value == r, g - b, tl.where(value == g, b - r, r - g))
    base = tl.where(value == r, 0.0, tl.where(value == g, 2.0, 4.0))
    hue = base + turn + lead / tl.maximum(chroma, tiny)
    hue -= 6 * tl.floor(hue * (1 / 6))
    shift = tl.where(chroma < real(given + 6), 0.0, s_shift)
    saturation = clamp(chroma / tl.maximum(value, tiny) * s_gain + shift, 0.0, 1.0)
    value = clamp(value * v_gain + v_shift, low, high)
    chroma = value * saturation
    return (
        value - chroma * clamp(2 - tl.abs(hue - 3), 0.0, 1.0),
        value - chroma * clamp(tl.abs(hue - 2) - 1, 0.0, 1.0),
        value - chroma * clamp(tl.abs(hue - 4) - 1, 0.0, 1.0),
    )
