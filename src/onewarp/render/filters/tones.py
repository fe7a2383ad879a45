"""Curves that a table of 256 levels is too coarse for, or that look at all three channels."""

from collections.abc import Sequence

import numpy as np

from ...kernels.simd import Bytes, Floats, Lanes, routine
from ..cpu.pixels import Pixel
from . import pure
from .blocks import FLOAT, Flat, blocks, floats, spread, within


@pure
def split_levels(
    edge: float, add: float, invert: bool, white: float, image: np.ndarray
) -> np.ndarray:
    """Add to the values under `edge`, and perhaps invert the others."""
    flat = Flat.of(image, by_value=True)
    return flat.mapped(_split_levels(flat.pixel, invert), floats(edge, add, 0, white))


@routine
def _split_levels(
    pixel: Pixel, invert: bool, source: Bytes, count: Lanes, numbers: Floats, out: Bytes
) -> None:
    edge, add, black, white = spread(numbers, 4)
    for block in blocks(pixel, source, count):
        (values,) = block.load(source)
        changed = (values < edge).where(values + add, white - values if invert else values)
        block.store(out, [within(changed, black, white)])


@pure
def bent_tones(
    shadows: Sequence[float], lights: Sequence[float], white: float, image: np.ndarray
) -> np.ndarray:
    """A cubic Bézier curve from black to white, with these two inner points for each channel."""
    flat = Flat.of(image)
    return flat.mapped(_bent_tones(flat.pixel), floats(white), floats(*shadows), floats(*lights))


@routine
def _bent_tones(
    pixel: Pixel,
    source: Bytes, count: Lanes, numbers: Floats, shadows: Floats, lights: Floats, out: Bytes,
) -> None:  # fmt: skip
    (white,) = spread(numbers, 1)
    to_share = white.like(1.0) / white
    for block in blocks(pixel, source, count):
        planes, points = [], zip(block.of_channels(shadows), block.of_channels(lights), strict=True)
        for values, (low, high) in zip(block.load(source), points, strict=True):
            t = values * to_share
            planes.append(values * (3.0 * (1.0 - t) * (low + (high - low) * t) + t * t))
        block.store(out, planes)


def rescaled(
    image: np.ndarray, scales: np.ndarray, shifts: np.ndarray, ends: tuple[float, float],
    dtype: np.dtype | None = None, keeps_nan: bool = True,
) -> np.ndarray:  # fmt: skip
    """`value * scale + shift` for each channel, clipped to the two `ends`."""
    flat = Flat.of(image, by_value=len(set(scales)) == len(set(shifts)) == 1)
    dtype = flat.pixel.dtype if dtype is None else dtype
    numbers = floats(*ends), scales.astype(FLOAT), shifts.astype(FLOAT)
    return flat.mapped(_rescaled(flat.pixel, dtype, keeps_nan), *numbers, dtype=dtype)


@routine
def _rescaled(
    pixel: Pixel, dtype: np.dtype, keeps_nan: bool,
    source: Bytes, count: Lanes, ends: Floats, scales: Floats, shifts: Floats, out: Bytes,
) -> None:  # fmt: skip
    (low, high), clip = spread(ends, 2), within if keeps_nan else Lanes.clip
    for block in blocks(pixel, source, count):
        parts = block.load(source), block.of_channels(scales), block.of_channels(shifts)
        planes = [clip(v * k + shift, low, high) for v, k, shift in zip(*parts, strict=True)]
        block.store(out, planes, dtype)


@pure
def bleached(edge: float, factor: float, white: float, image: np.ndarray) -> np.ndarray:
    """Scale the lightness of the pixels where that is under `edge`."""
    flat = Flat.of(image)
    return flat.mapped(_bleached(flat.pixel), floats(edge, factor, white))


@routine
def _bleached(pixel: Pixel, source: Bytes, count: Lanes, numbers: Floats, out: Bytes) -> None:
    edge, factor, white = spread(numbers, 3)
    for block in blocks(pixel, source, count):
        planes = block.load(source)
        old = lightness(planes)
        block.store(out, with_lightness(planes, old, (old < edge).where(old * factor, old), white))


def lightness(planes: list[Lanes]) -> Lanes:
    """HLS's: halfway between the darkest channel and the brightest."""
    r, g, b = planes
    return (r.at_least(g).at_least(b) + r.at_most(g).at_most(b)) * 0.5


def with_lightness(planes: list[Lanes], old: Lanes, new: Lanes, white: Lanes) -> list[Lanes]:
    """With the same hue and HLS saturation."""
    new = new.at_most(white)
    ratio = new.at_most(white - new) / old.at_most(white - old).at_least(white * 1e-6)
    return [(new + (plane - old) * ratio).clip(0.0, white) for plane in planes]
