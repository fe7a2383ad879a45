"""Blurs and sharpening: weighted sums of neighbours."""

import math
from collections.abc import Callable

import numpy as np

from ...kernels.simd import (
    ByteRows,
    Bytes,
    Cell,
    Floats,
    IntRows,
    Lanes,
    Memory,
    covering,
    routine,
    steps,
)
from ..buffers import new_array
from ..cpu.pixels import BYTE, Pixel, as_bytes, from_floats, to_floats
from . import pure
from .blocks import FLOAT, Flat, blocks, floats, in_own_type, limits, run_of, spread, within
from .ring import (
    PLACE,
    REGISTER,
    SOURCE,
    START,
    Scratch,
    finished_row,
    plan,
    read_row,
    room,
    tap_table,
)

SUMS = 8  # registers summed at once, so that an addition need not wait for the one before
# What sums are made in. A blur of 8-bit values takes 256ths of a level, as twice as many fit in a
# register; with up to FEW weights a pass, their rounding stays far below a level.
FLOATS, FRACTIONS, FEW = Pixel(FLOAT, 1, 1), Pixel(np.dtype(np.uint16), 1, 1), 48


def gaussian(sigma: float, radius: int | None = None) -> np.ndarray:
    """The weights along one axis, which reach three sigmas unless told otherwise."""
    # Past seven sigmas they are nothing, even to a float.
    radius = int(3 * sigma + 0.5) if radius is None else min(radius, math.ceil(7 * sigma))
    weights = [math.exp(-0.5 * (x / max(sigma, 1e-6)) ** 2) for x in range(-radius, radius + 1)]
    return np.array(weights) / sum(weights)


@pure
def separable(weights: np.ndarray, image: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """Correlate with an odd number of weights along the rows, and then down the columns."""
    return _correlated(image, weights, weights[:, None], None, dtype)


@pure
def convolve(weights: np.ndarray, white: float | None, image: np.ndarray) -> np.ndarray:
    """Correlate with a 2-D kernel of odd sides, and clip. Its zeros cost nothing."""
    return _correlated(image, None, weights, white, None)


def _correlated(
    image: np.ndarray, first: np.ndarray | None, weights: np.ndarray, white: float | None,
    dtype: np.dtype | None,
) -> np.ndarray:  # fmt: skip
    image = in_own_type(image)
    (_, width, channels), (down, across) = image.shape, weights.nonzero()
    reach = (weights.shape[1] if first is None else len(first)) // 2
    rows, margins, stride = plan(image.shape, len(weights) // 2, reach)
    out = new_array(image.shape, image.dtype if dtype is None else dtype)
    used = weights[down, across].astype(FLOAT)
    # A 3 x 3 kernel would gain little, and the learned policies' sharpening stays exact.
    blurs = weights.shape != (3, 3) and _is_a_small_blur(used.tolist(), white)
    sums = FRACTIONS if blurs and image.dtype == out.dtype == BYTE else FLOATS
    code = _correlate(Pixel(image.dtype, 1, 1), sums, Pixel(out.dtype, 1, 1), first is not None)
    code(
        as_bytes(image), width * channels, channels, rows, margins,
        floats() if first is None else first.astype(FLOAT), room(stride, sums.size),
        tap_table(down, across, channels), used, room(stride * len(weights), sums.size),
        floats(*limits(white)), as_bytes(out),
    )  # fmt: skip
    return out


def _is_a_small_blur(weights: list[float], white: float | None) -> bool:
    needs_no_clip = white in (None, 255) and min(weights, default=0) > 0 and sum(weights) < 1.0001
    return needs_no_clip and len(weights) <= FEW


@routine
def _correlate(
    value: Pixel, sums: Pixel, result: Pixel, twice: bool,
    source: ByteRows, count: Lanes, channels: Lanes, rows: IntRows, margins: IntRows,
    first: Floats, spare_room: Bytes, taps: IntRows, weights: Floats, ring_room: Bytes,
    ends: Floats, out: ByteRows,
) -> None:  # fmt: skip
    """If it filters `twice`, the ring holds rows that have passed through the `first` weights."""
    spare, ring = Scratch.within(spare_room, sums), Scratch.within(ring_room, sums)
    low, high, block = ends.load(0, 0), ends.load(1, 0), SUMS * REGISTER // sums.size

    def widened(values: Lanes) -> Lanes:
        return to_floats(values, value) if sums == FLOATS else values.to("i16", signed=False) << 8

    def narrowed(values: Lanes) -> Lanes:
        if sums == FRACTIONS:
            return (values + 128).unsigned_shift(8).to("i8")
        values = values if twice else within(values, low, high)
        return from_floats(values if result.kind == "f32" else values.rint(), result)

    for read in steps(0, rows.shape[0]):
        row = Scratch(source[rows[read].load(SOURCE, 0)], value)
        line = ring.after(rows[read].load(START, 0))
        read_row(row, count, margins, spare if twice else line, widened)
        if twice:
            for at, lanes in covering(count, block):
                line.store(at, _weighed(spare.after(at), lanes, first, lambda n: n * channels))
        for y in finished_row(read, rows, source.shape[0], taps):
            for at, lanes in covering(count, block):
                total = _weighed(ring.after(at), lanes, weights, lambda n: taps[n].load(PLACE, 0))
                out[y].store(at * result.size, narrowed(total))


def _weighed(
    values: Scratch, lanes: int, weights: Memory, place: Callable[[Lanes], Lanes]
) -> Lanes:
    count = weights.shape[0]
    if values.pixel == FLOATS:
        total = Cell(count.constant([0.0] * lanes, "f32"))
    else:  # each product is rounded down, by a half on average
        total = Cell((count >> 1).to("i16").spread(lanes))
    for n in steps(0, count):
        near, weight = values.load(place(n), lanes), weights.load(n, 0)
        if values.pixel == FLOATS:
            total.add(near * weight)
        else:
            share = (weight * 65536.0 + 0.5).at_most(65535.0).to("i32").to("i16")
            total.add(_high_half(near, share))
    return total.get()


def _high_half(values: Lanes, share: Lanes) -> Lanes:
    """Of each product of two unsigned 16-bit numbers."""
    if values.count == 1:  # as a vector of one, it aborts the LLVM of Numba 0.60
        return _high_half(values[0], share).spread(1)
    product = values.to("i32", signed=False) * values.like(share).to("i32", signed=False)
    return product.unsigned_shift(16).to("i16")


@pure
def unsharp(
    weights: np.ndarray, amount: float, threshold: float, white: float | None, image: np.ndarray
) -> np.ndarray:
    """Add back what a blur takes away, near where that is over a `threshold`."""
    flat, blur = Flat.of(image, by_value=True), run_of(separable(weights, image, FLOAT), 1).ravel()
    edges = flat.mapped(_edges(flat.pixel), blur, floats(threshold), dtype=BYTE)
    near = run_of(separable(weights, edges, FLOAT), 1).ravel()
    return flat.mapped(_unsharp(flat.pixel), blur, near, floats(amount, *limits(white)))


@routine
def _edges(
    pixel: Pixel, source: Bytes, count: Lanes, blur: Floats, numbers: Floats, out: Bytes
) -> None:
    (threshold,) = spread(numbers, 1)
    for block in blocks(pixel, source, count):
        detail = abs(block.load(source)[0] - blur.load(block.at))
        out.store(block.at, (detail > threshold).to("i8", signed=False))


@routine
def _unsharp(
    pixel: Pixel,
    source: Bytes, count: Lanes, blur: Floats, near: Floats, numbers: Floats, out: Bytes,
) -> None:  # fmt: skip
    amount, low, high = spread(numbers, 3)
    for block in blocks(pixel, source, count):
        (values,) = block.load(source)
        sharp = within(values + (values - blur.load(block.at)) * amount, low, high)
        block.store(out, [values + (sharp - values) * near.load(block.at)])
