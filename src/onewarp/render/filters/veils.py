"""Filters that lay something over the image: a fill, or a colour through a plane of opacities."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel
from ...kernels.simd import LANES, Bytes, Floats, Lanes, routine
from ..buffers import new_array
from ..cpu.pixels import BYTE, Pixel
from . import pure
from .blocks import FLOAT, Flat, blocks, floats, run_of, spread
from .neighbors import separable


@pure
def erased(cover: np.ndarray, fill: float | Sequence[float], image: np.ndarray) -> np.ndarray:
    """Fill where a mask of booleans is set. Other values keep every bit, whatever their type."""
    channels, fills = image.shape[2], np.asarray(fill, np.float64)
    if image.dtype.kind in "iu":
        fills = np.rint(fills).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    pattern, values = np.empty((LANES, channels), image.dtype), run_of(image, channels)
    pattern[:] = fills
    pixel = Pixel(image.dtype, channels, channels)
    flat = Flat(pixel, values.reshape(-1).view(BYTE), len(values), image.shape)
    return flat.mapped(
        _erased(pixel), run_of(cover, 1).ravel().view(BYTE), pattern.ravel().view(BYTE)
    )


@routine
def _erased(
    pixel: Pixel, source: Bytes, count: Lanes, cover: Bytes, pattern: Bytes, out: Bytes
) -> None:
    for at, group in blocks(pixel, source, count):
        covered = cover.load(at).shuffled([n for n in range(LANES) for _ in range(group.slots)])
        values = group.load(source.after(at * pixel.size), LANES)
        chosen = covered.equals(0).where(values, group.load(pattern, LANES))
        group.store(out.after(at * pixel.size), chosen)


def grid_of_squares(
    size: tuple[int, int], period: float, ratio: float, angle: float, phases: tuple[float, float]
) -> np.ndarray:
    cover = new_array(size, bool)
    numbers = math.cos(angle) / period, math.sin(angle) / period, ratio, *phases
    _squares(cover, *map(f32, numbers))
    return cover


@fast_kernel
def _squares(cover: np.ndarray, cos: f32, sin: f32, ratio: f32, first: f32, second: f32) -> None:
    for y in range(len(cover)):
        row, across, down = cover[y], first - f32(y) * sin, second + f32(y) * cos
        for x in range(index(len(row))):
            u, v = across + f32(np.int32(x)) * cos, down + f32(np.int32(x)) * sin
            row[x] = (u - np.floor(u) < ratio) & (v - np.floor(v) < ratio)


@pure
def behind_discs(discs: np.ndarray, color: Sequence[float], image: np.ndarray) -> np.ndarray:
    """Each row of `discs` is x, y, a radius and an opacity."""
    opacity = _clear(image)
    _lay_discs(discs, opacity.reshape(image.shape[:2]))
    return veiled(opacity, color, image)


@pure
def behind_streaks(
    starts: np.ndarray, slant: float, length: int, width: int, blur: int, color: Sequence[float],
    white: float, gain: float, image: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Add lines that run from `starts` down by `length` and across by `slant`, then scale."""
    opacity = _clear(image)
    _lay_streaks(starts, float(slant), length, width, opacity.reshape(image.shape[:2]))
    opacity = separable(np.full(2 * blur + 1, 1 / (2 * blur + 1)), opacity)
    return veiled(opacity, color, image, hides=False, white=white, gain=gain)


def veiled(
    opacity: np.ndarray, color: Sequence[float], image: np.ndarray,
    hides: bool = True, white: float = math.inf, gain: float = 1.0,
) -> np.ndarray:  # fmt: skip
    """Blend towards a colour, or add it. Then scale, with a clip to `white` before and after."""
    flat, plane = Flat.of(image), run_of(opacity, 1).ravel()
    return flat.mapped(_veiled(flat.pixel), plane, floats(*color), floats(hides, white, gain))


@routine
def _veiled(
    pixel: Pixel,
    source: Bytes, count: Lanes, opacity: Floats, color: Floats, numbers: Floats, out: Bytes,
) -> None:  # fmt: skip
    hides, white, gain = spread(numbers, 3)
    for block in blocks(pixel, source, count):
        share, pairs = (
            opacity.load(block.at),
            zip(block.load(source), block.of_channels(color), strict=True),
        )
        planes = [values + (own - values * hides) * share for values, own in pairs]
        block.store(out, [white.at_most(white.at_most(plane) * gain) for plane in planes])


def _clear(image: np.ndarray) -> np.ndarray:
    opacity = new_array((*image.shape[:2], 1), FLOAT)
    opacity.fill(0)
    return opacity


@fast_kernel
def _lay_discs(discs: np.ndarray, opacity: np.ndarray) -> None:
    for n in range(len(discs)):
        x, y, radius, share = discs[n, 0], discs[n, 1], discs[n, 2], f32(discs[n, 3])
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, len(opacity))):
            square = radius * radius - (row - y) * (row - y)
            if square < 0:
                continue
            left = max(math.ceil(x - math.sqrt(square)), 0)
            right = max(math.floor(x + math.sqrt(square)) + 1, 0)
            line = opacity[row][left:right]
            for i in range(index(len(line))):
                line[i] += (f32(1) - line[i]) * share


@fast_kernel
def _lay_streaks(
    starts: np.ndarray, slant: float, length: int, width: int, opacity: np.ndarray
) -> None:
    rows, columns = opacity.shape
    for n in range(len(starts)):
        for step in range(length + 1):
            y = starts[n, 1] + step
            here = starts[n, 0] + slant * step / length
            there = here + slant / length
            left = math.floor(min(here, there) + 0.5) - width // 2
            right = math.floor(max(here, there) + 0.5) - width // 2 + width
            if 0 <= y < rows:
                for x in range(max(left, 0), min(right, columns)):
                    opacity[y, x] = 1
