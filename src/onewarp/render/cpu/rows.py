"""Rows of float32 planes, which every sampler fills, colours and then stores."""

import numpy as np
from numpy import float32 as f32

from ...kernels.jit import helper_kernel, inline_kernel
from ...kernels.simd import LANES, Lanes, Memory


@helper_kernel
def new_row(channels: int, width: int) -> np.ndarray:
    """Zeroed planes that start on a cache line, with room for a whole vector past `width`."""
    width = (width // LANES + 2) * LANES
    memory = np.zeros(channels * width + LANES, f32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + channels * width].reshape(channels, width)


@inline_kernel
def clamp(value: f32, low: f32, high: f32) -> f32:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


@inline_kernel
def level(value: f32, peak: f32) -> np.int32:
    return np.int32(clamp(value + f32(0.5), f32(0), peak))


def load_rgb(row: Memory, at: Lanes) -> list[Lanes]:
    return [row[channel].load(at) for channel in range(3)]


def store_rgb(row: Memory, at: Lanes, planes: list[Lanes]) -> None:
    for channel, plane in enumerate(planes):
        row[channel].store(at, plane)


def levels(values: Lanes) -> Lanes:
    return (values + 0.5).clip(0.0, 255.0).to("i32")


def unpack(words: Lanes) -> list[Lanes]:
    return [(words.unsigned_shift(shift) & 255).to("f32") for shift in (0, 8, 16)]


def pack(planes: list[Lanes]) -> Lanes:
    red, green, blue = map(levels, planes)
    return red | green << 8 | blue << 16
