"""What every sampler does with a row of float32 planes: colour it, then store it."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...jit import fast_kernel, helper_kernel, inner_kernel
from ..program import GAIN, GAMMA, HUE, LINEAR, ROW
from .streaming import stream

FLOAT32, FLOAT16, UINT8, UINT16, WORDS, STREAMED = range(6)  # the last is planar float32
BLOCK = 64  # buffers are padded to this many values, so that vector loops have no slow tail


@inner_kernel
def padded(count: int) -> int:
    return (count + BLOCK - 1) // BLOCK * BLOCK


@helper_kernel
def new_row(channels: int, width: int) -> np.ndarray:
    """Zeroed planes that start on a cache line. `width` is already padded."""
    memory = np.zeros(channels * width + 16, f32)
    start = (64 - np.int64(memory.ctypes.data) % 64) % 64 // 4
    return memory[start : start + channels * width].reshape(channels, width)


@inner_kernel
def clamp(value: f32, low: f32, high: f32) -> f32:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


@fast_kernel
def draw_flat(
    color: np.ndarray, runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray
) -> None:
    row = new_row(len(color), padded(shape[4]))
    for c in range(len(color)):
        row[c] = color[c]
    color_row(row, row.shape[1], program)
    for i in range(len(runs)):
        store_row(row, runs[i, 0], runs[i, 1], runs[i, 2] - runs[i, 1], out, shape)


@inner_kernel
def color_row(row: np.ndarray, count: int, program: np.ndarray) -> None:
    at = 0
    while at < len(program):
        step = program[at]
        code, plane, low, high = step[0], row[int(step[1])], step[2], step[3]
        first, second, third = step[4], step[5], step[6]
        at += 1
        if code == LINEAR:
            _linear(row[0], row[1], row[2], count, step)
        elif code == HUE:
            _hsv(row[0], row[1], row[2], count, step)
        elif code == GAIN:
            for i in range(index(count)):
                value = plane[i] * first + second
                plane[i] = low if value < low else high if value > high else value
        elif code == GAMMA:
            for i in range(index(count)):
                plane[i] = clamp(second * max(plane[i] * third, f32(0)) ** first, low, high)
        else:
            for i in range(index(count)):
                entry = level(plane[i] * first, f32(255))
                plane[i] = clamp(program[at + entry // ROW, entry % ROW], low, high)
            at += 256 // ROW


@inner_kernel
def _linear(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, count: int, step: np.ndarray
) -> None:
    _, _, low, high, rr, rg, rb, r1, gr, gg, gb, g1, br, bg, bb, b1 = step
    for i in range(index(count)):
        r, g, b = red[i], green[i], blue[i]
        red[i] = clamp(r1 + rr * r + rg * g + rb * b, low, high)
        green[i] = clamp(g1 + gr * r + gg * g + gb * b, low, high)
        blue[i] = clamp(b1 + br * r + bg * g + bb * b, low, high)


@inner_kernel
def _hsv(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, count: int, step: np.ndarray
) -> None:
    """Hue is in sixths of a turn, and a channel is darkest from two sixths off its own hue."""
    low, high, turn, s_gain, v_gain, s_shift, v_shift, peak = step[2:10]
    zero, one, six, tiny = f32(0), f32(1), f32(6), f32(1e-7) * peak
    for i in range(index(count)):
        r, g, b = red[i], green[i], blue[i]
        value, least = r if r > g else g, r if r < g else g
        value, least = value if value > b else b, least if least < b else b
        chroma = value - least
        lead = g - b if value == r else b - r if value == g else r - g
        base = zero if value == r else f32(2) if value == g else f32(4)
        hue = base + turn + lead / (chroma if chroma > tiny else tiny)
        hue = hue - six * np.floor(hue * f32(1 / 6))
        saturation = clamp(chroma / (value if value > tiny else tiny) * s_gain + s_shift, zero, one)
        value = clamp(value * v_gain + v_shift, low, high)
        chroma = value * saturation
        red[i] = value - chroma * clamp(f32(2) - abs(hue - f32(3)), zero, one)
        green[i] = value - chroma * clamp(abs(hue - f32(2)) - one, zero, one)
        blue[i] = value - chroma * clamp(abs(hue - f32(4)) - one, zero, one)


@inner_kernel
def level(value: f32, peak: f32) -> np.int32:
    return np.int32(clamp(value + f32(0.5), f32(0), peak))


@inner_kernel
def _half(value: f32) -> np.uint32:
    """The bits of the nearest float16, which Numba has no type for."""
    bits = f32(abs(value) * f32(2.0**-112)).view(np.uint32)
    rounded = np.uint32(
        bits + np.uint32(0xFFF) + (bits >> np.uint32(13) & np.uint32(1))
    ) >> np.uint32(13)
    rounded = min(np.uint32(rounded), np.uint32(0x7C00)) if value == value else np.uint32(0x7E00)
    return np.uint32(rounded | (np.uint32(0x8000) if value < 0 else np.uint32(0)))


@inner_kernel
def store_row(
    row: np.ndarray, y: int, x: int, count: int, out: np.ndarray, shape: np.ndarray
) -> None:
    """`out` is raw bytes; `shape` is their kind, then the steps between planes, rows and pixels."""
    kind, plane_step, step, n = shape[0], shape[1], index(shape[3]), index(count)
    start, top = y * shape[2] + x * shape[3], f32(255)
    if kind == WORDS:
        words, red, green, blue = out.view(np.uint32)[start:], row[0], row[1], row[2]
        for i in range(n):
            words[i] = level(red[i], top) | level(green[i], top) << 8 | level(blue[i], top) << 16
    elif kind == UINT8 and step == 3:
        pixels, red, green, blue = out[start:], row[0], row[1], row[2]
        for i in range(n):
            pixels[index(3) * i] = level(red[i], top)
            pixels[index(3) * i + index(1)] = level(green[i], top)
            pixels[index(3) * i + index(2)] = level(blue[i], top)
    else:
        for c in range(len(row)):
            plane, at = row[c], start + c * plane_step
            # The compiler makes a vector version of each loop for a step of one.
            if kind == STREAMED:
                stream(out.view(f32)[at : at + count], plane)
            elif kind == FLOAT32:
                floats = out.view(f32)[at:]
                for i in range(n):
                    floats[i * step] = plane[i]
            elif kind == UINT8:
                levels = out[at:]
                for i in range(n):
                    levels[i * step] = level(plane[i], top)
            elif kind == FLOAT16:
                halves = out.view(np.uint16)[at:]
                for i in range(n):
                    halves[i * step] = _half(plane[i])
            else:
                halves = out.view(np.uint16)[at:]
                for i in range(n):
                    halves[i * step] = level(plane[i], f32(65535))
