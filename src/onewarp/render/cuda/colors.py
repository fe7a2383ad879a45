"""Running a colour program, in Triton. The arithmetic is that of `cpu/rows.py`."""

# To Triton an annotation is an instruction, so its functions have none for the reader.
# mypy: allow-untyped-defs

import triton
import triton.language as tl

from .. import program
from . import packet
from .pixels import clamp, find, level, real

ROW = tl.constexpr(program.ROW)
LINEAR, HUE, GAMMA = map(tl.constexpr, (program.LINEAR, program.HUE, program.GAMMA))
MEAN = tl.constexpr(packet.MEAN)


@triton.jit
def recolor(rows, count, surfaces, r, g, b):
    at = count * 0
    while at < count:
        row = rows + at * ROW
        code, low, high = real(row), real(row + 2), real(row + 3)
        if code == LINEAR:
            r, g, b = (
                clamp(_dot(row + 4, r, g, b) + real(row + 7), low, high),
                clamp(_dot(row + 8, r, g, b) + real(row + 11), low, high),
                clamp(_dot(row + 12, r, g, b) + real(row + 15), low, high),
            )
        elif code == HUE:
            r, g, b = _hsv(row, low, high, r, g, b)
        elif code == MEAN:
            r, g, b = _about_mean(row, low, high, surfaces, r, g, b)
        else:
            channel = real(row + 1)
            value = tl.where(channel == 0, r, tl.where(channel == 1, g, b))
            if code == GAMMA:
                value = _power(value * real(row + 6), real(row + 4)) * real(row + 5)
            else:
                value = real(row + ROW + level(value * real(row + 4)).to(tl.int32))
                at += 256 // ROW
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
    mean = find(surfaces, real(row + 1).to(tl.int32))[0].to(tl.pointer_type(tl.float32))
    red, green, blue, factor = tl.load(mean), tl.load(mean + 1), tl.load(mean + 2), real(row + 4)
    return (
        clamp(r * factor + _dot(row + 5, red, green, blue), low, high),
        clamp(g * factor + _dot(row + 8, red, green, blue), low, high),
        clamp(b * factor + _dot(row + 11, red, green, blue), low, high),
    )


@triton.jit
def _hsv(row, low, high, r, g, b):
    turn, s_gain, v_gain = real(row + 4), real(row + 5), real(row + 6)
    s_shift, v_shift, tiny = real(row + 7), real(row + 8), real(row + 9) * 1e-7
    value = tl.maximum(tl.maximum(r, g), b)
    chroma = value - tl.minimum(tl.minimum(r, g), b)
    lead = tl.where(value == r, g - b, tl.where(value == g, b - r, r - g))
    base = tl.where(value == r, 0.0, tl.where(value == g, 2.0, 4.0))
    hue = base + turn + lead / tl.maximum(chroma, tiny)
    hue -= 6 * tl.floor(hue * (1 / 6))
    saturation = clamp(chroma / tl.maximum(value, tiny) * s_gain + s_shift, 0.0, 1.0)
    value = clamp(value * v_gain + v_shift, low, high)
    chroma = value * saturation
    return (
        value - chroma * clamp(2 - tl.abs(hue - 3), 0.0, 1.0),
        value - chroma * clamp(tl.abs(hue - 2) - 1, 0.0, 1.0),
        value - chroma * clamp(tl.abs(hue - 4) - 1, 0.0, 1.0),
    )
