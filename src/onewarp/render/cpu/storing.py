"""Writing a row into the output, in its type and layout."""

from collections.abc import Callable

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel, inline_kernel, inner_kernel
from ...kernels.simd import LANES, Lanes, Memory, steps, vector, when
from .colors import color_row
from .rows import level, levels, load_rgb, new_row, pack

FLOAT32, FLOAT16, UINT8, UINT16, WORDS, STREAMED = range(6)  # the last is planar float32


@fast_kernel
def fill(
    color: np.ndarray, runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray
) -> None:
    row = new_row(len(color), shape[4])
    for c in range(len(color)):
        row[c] = color[c]
    _repeat(row, runs, program, out, shape)


@inner_kernel
def _repeat(
    row: np.ndarray, runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray
) -> None:
    color_row(row, shape[4], program)
    for i in range(len(runs)):
        store_row(row, runs[i, 0], runs[i, 1], runs[i, 2] - runs[i, 1], out, shape)


@inline_kernel
def store_row(
    row: np.ndarray, y: int, x: int, count: int, out: np.ndarray, shape: np.ndarray
) -> None:
    """`out` is raw bytes; `shape` is their kind, then the steps between planes, rows and pixels."""
    kind, plane_step, row_step, step = shape[0], shape[1], shape[2], shape[3]
    start = y * row_step + x * step
    if kind == WORDS:
        _store_words(row, count, out, 4 * start)
    elif kind == UINT8 and step == 3:
        _store_pixels(row, count, out, start)
    else:
        for c in range(len(row)):
            at = start + c * plane_step
            if kind == STREAMED:
                _stream(row[c], count, out, 4 * at)
            elif kind == UINT8 and step == 1:
                _store_bytes(row[c], count, out, at, row_step)
            else:
                _store_any(row[c], count, out, at, kind, step)


def _store(out: Memory, size: int, count: Lanes, values: Callable[[Lanes], Lanes]) -> None:
    """`count` pixels of `size` bytes each, from a function of the place of LANES of them."""
    whole = count & -LANES
    for at in steps(0, whole, LANES):
        out.store(at * size, values(at))
    with when(whole < count):
        last = values(whole)
        out.store_first(whole * size, last, (count - whole) * (last.count // LANES))


@vector
def _store_words(row: Memory, count: Lanes, out: Memory, start: Lanes) -> None:
    _store(out.after(start), 4, count, lambda at: pack(load_rgb(row, at)))


@vector
def _store_pixels(row: Memory, count: Lanes, out: Memory, start: Lanes) -> None:
    rgb = [byte for byte in range(4 * LANES) if byte % 4 < 3]
    _store(out.after(start), 3, count, lambda at: pack(load_rgb(row, at)).view("i8").shuffled(rgb))


@vector
def _store_bytes(plane: Memory, count: Lanes, out: Memory, start: Lanes, stride: Lanes) -> None:
    for at in steps(0, count + 63, 64):
        out.prefetch(start + 3 * stride + at)
    _store(out.after(start), 1, count, lambda at: levels(plane.load(at)).to("i8"))


@vector
def _stream(plane: Memory, count: Lanes, out: Memory, start: Lanes) -> None:
    """Write past the cache. A batch is larger than it and is next read by someone else, and an
    ordinary store would first fetch its line. Even one at each end of a run stalls all the rest."""
    out = out.after(start)
    head = ((0 - out.address() & 63) >> 2).at_most(count)
    tail = count - (count - head & LANES - 1)
    for first, stop, lanes in (0, head, 0), (head, tail, LANES), (tail, count, 0):
        for at in steps(first, stop, lanes or 1):
            out.store(4 * at, plane.load(at, lanes, "i32"), past_cache=True)


@inner_kernel
def _store_any(
    plane: np.ndarray, count: int, out: np.ndarray, at: int, kind: int, step: int
) -> None:
    """The compiler makes a vector version of each loop for a step of one."""
    n, stride = index(count), index(step)
    if kind == FLOAT32:
        floats = out.view(f32)[at:]
        for i in range(n):
            floats[i * stride] = plane[i]
    elif kind == UINT8:
        bytes = out[at:]
        for i in range(n):
            bytes[i * stride] = level(plane[i], f32(255))
    elif kind == FLOAT16:
        halves = out.view(np.uint16)[at:]
        for i in range(n):
            halves[i * stride] = _half(plane[i])
    else:
        halves = out.view(np.uint16)[at:]
        for i in range(n):
            halves[i * stride] = level(plane[i], f32(65535))


@inline_kernel
def _half(value: f32) -> np.uint32:
    """The bits of the nearest float16, which Numba has no type for."""
    bits = f32(abs(value) * f32(2.0**-112)).view(np.uint32)
    rounded = np.uint32(
        bits + np.uint32(0xFFF) + (bits >> np.uint32(13) & np.uint32(1))
    ) >> np.uint32(13)
    rounded = min(np.uint32(rounded), np.uint32(0x7C00)) if value == value else np.uint32(0x7E00)
    return np.uint32(rounded | (np.uint32(0x8000) if value < 0 else np.uint32(0)))
