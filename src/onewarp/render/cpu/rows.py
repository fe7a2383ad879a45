"""Rows of float32 planes, which every sampler fills, and then has coloured and stored."""

import numpy as np

from ...kernels.jit import inline_kernel, kernel
from ...kernels.simd import LANES, Cell, Lanes, Memory, call

# What becomes of a row: the colour program and the address of the routine that runs it; the
# output's bytes and the address of the routine that writes them; and the steps in bytes between
# the output's planes (0 if its channels lie together), rows and pixels.
Ending = tuple[np.ndarray, int, np.ndarray, int, int, int, int]


@kernel
def new_row(channels: int, width: int) -> np.ndarray:
    """Zeroed planes that start on a cache line, with room for a whole vector past `width`."""
    width = (width // LANES + 2) * LANES
    memory = np.zeros(channels * width + LANES, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + channels * width].reshape(channels, width)


@inline_kernel
def color_row(row: np.ndarray, count: int, ending: Ending) -> None:
    program, recolor, _, _, _, _, _ = ending
    if len(program):
        call(recolor, (row, count, program))


@inline_kernel
def store_row(row: np.ndarray, y: int, x: int, count: int, ending: Ending) -> None:
    _, _, out, store, plane_step, row_step, pixel_step = ending
    call(store, (row, count, out, y * row_step + x * pixel_step, plane_step, row_step))


def new_sum(like: Lanes, count: int = LANES, kind: str = "f32") -> Cell:
    """Adding to a negative zero changes no float, so the first addition is free."""
    return Cell(like.constant([-0.0 if kind == "f32" else 0] * count, kind))


def store_all(row: Memory, at: Lanes, planes: list[Lanes]) -> None:
    for channel, plane in enumerate(planes):
        row[channel].store(at, plane)
