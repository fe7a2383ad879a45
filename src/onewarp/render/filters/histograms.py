"""Filters that count each channel's values, or look for its darkest and brightest."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import fast_kernel
from ...kernels.simd import LANES, Bytes, FloatRows, Lanes, WordRows, routine, steps, when
from ...picture import Picture, Pixels
from ...picture.color import Table
from ..buffers import new_array
from ..cpu.pixels import BYTE, Pixel
from ..cpu.renderer import render
from . import pure
from .blocks import FLOAT, Flat, blocks, in_own_type
from .tones import rescaled

Rule = Literal["pillow", "opencv"]
FINE = np.dtype(np.uint16)
ENOUGH = 2**16  # pixels: ranks among values that cannot be counted come from a grid of so many


class Span(NamedTuple):
    """The values of black and of white."""

    low: float
    high: float

    @staticmethod
    def of(image: np.ndarray, white: float | None) -> "Span":
        """Without a known white, the image's own darkest and brightest."""
        if white is not None:
            return Span(0.0, white)
        lows, highs = extremes(image)
        low, high = float(lows.min()), float(highs.max())
        if low > high:  # no value is finite
            return Span(0.0, 1.0)
        return Span(low, high if high > low else low + max(abs(low), 1))

    def to_levels(self, top: int) -> tuple[float, float]:
        """The scale and the shift that take it to 0..`top`."""
        scale = top / (self.high - self.low)
        return scale, -self.low * scale


def extremes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's least and greatest finite value. Without one, the first is the greater."""
    flat = Flat.of(image)
    lows = np.full((image.shape[2], LANES), math.inf, FLOAT)
    highs = -lows
    _extremes(flat.pixel)(flat.source, flat.length, lows, highs)
    return lows.min(1).astype(np.float64), highs.max(1).astype(np.float64)


@routine
def _extremes(pixel: Pixel, source: Bytes, count: Lanes, lows: FloatRows, highs: FloatRows) -> None:
    for block in blocks(pixel, source, count):
        for channel, values in zip(block.group.channels, block.load(source), strict=True):
            if pixel.kind == "f32":
                values = (abs(values) < math.inf).where(values, math.nan)
            lows[channel].store(0, values.at_most(lows[channel].load(0)))
            highs[channel].store(0, values.at_least(highs[channel].load(0)))


def ranked(
    image: np.ndarray, below: float, above: float, ignore: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """As `extremes`, once these shares of the darkest and the brightest values are set aside."""
    if not (below or above or ignore):
        return extremes(image)
    lows, highs = np.full(image.shape[2], math.inf), np.full(image.shape[2], -math.inf)
    counts = counted(image) if image.dtype in (BYTE, FINE) else None
    for channel in range(image.shape[2]):
        if counts is None:
            step = max(math.isqrt(image[..., 0].size // ENOUGH), 1)
            values = image[::step, ::step, channel].ravel()
            values = values[~missing(values, ignore)]
            total = len(values)
        else:
            own = counts[channel]
            own[[int(level) for level in ignore if level in range(len(own))]] = 0
            totals = own.cumsum()
            total = int(totals[-1])
        if total:
            ranks = int(total * below + 1e-9), total - 1 - int(total * above + 1e-9)
            ranks = min(ranks[0], total - 1), max(ranks[1], 0)
            if counts is None:
                lows[channel], highs[channel] = (np.partition(values, n)[n] for n in ranks)
            else:
                lows[channel], highs[channel] = totals.searchsorted(ranks, "right")
    return lows, highs


def missing(values: np.ndarray, marks: Sequence[float]) -> np.ndarray:
    """Which are not finite, or are one of the marks."""
    found = ~np.isfinite(values)
    for mark in marks:
        found |= values == mark
    return found


def counted(levels: np.ndarray) -> np.ndarray:
    """How often each channel of an 8-bit or 16-bit image has each level."""
    channels = levels.shape[2]
    # Neighbours are often equal, and one count would have to wait for the one before.
    copies = math.ceil(8 / channels) if levels.dtype == BYTE else 1
    counts = np.zeros((copies * channels, 256**levels.itemsize), np.uint32)
    _count(levels.itemsize, len(counts))(np.ravel(levels).view(BYTE), counts)
    return counts.reshape(copies, channels, -1).sum(0, np.uint32) if copies > 1 else counts


@routine
def _count(size: int, period: int, source: Bytes, counts: WordRows) -> None:
    end = source.shape[0]

    def tally(at: Lanes, row: int) -> None:
        level = source.load(at + row * size, 0, f"i{8 * size}").to("i64", signed=False)
        place = level + row * 256**size
        counts.store(place, counts.load(place, 0) + 1)

    for at in steps(0, end, period * size):
        with when(at + period * size <= end):
            for row in range(period):
                tally(at, row)
        with when(at + period * size > end):
            for row in range(period):
                with when(at + row * size < end):
                    tally(at, row)


@pure
def stretched(
    cutoff: float, ignore: Sequence[float], white: float | None, image: np.ndarray
) -> np.ndarray:
    """Take each channel's darkest value to black and its brightest to white."""
    (lows, highs), span = ranked(image, cutoff, cutoff, ignore), Span.of(image, white)
    scales, shifts = np.ones(len(lows)), np.zeros(len(lows))
    for channel, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
        if high > low:
            scales[channel] = scale = (span.high - span.low) / (high - low)
            shifts[channel] = span.low - low * scale
    if image.dtype == BYTE:  # Pillow rounds down
        shifts -= 0.5 - 1 / 512
    return rescaled(image, scales, shifts, span)


@pure
def windowed(
    ends: tuple[Sequence[float], Sequence[float]] | None, shares: tuple[float, float],
    per_channel: bool, nodata: Sequence[float], white: float | None, image: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Take two values of each channel, or else two ranks, to black and to white. What is missing
    becomes black. Without a known white, the result is float32 within 0..1."""
    if ends is None:
        bands = image if per_channel else image.reshape(len(image), -1, 1)
        ends = ranked(bands, shares[0], 1 - shares[1], nodata)  # type: ignore[assignment]
    lows, highs = np.broadcast_to(np.array(ends, np.float64), (2, image.shape[2]))
    some = highs > lows
    scales = np.divide(white or 1.0, highs - lows, out=np.zeros(len(lows)), where=some)
    shifts = -np.where(some, lows, 0) * scales
    dtype = None if white else FLOAT
    result = rescaled(image, scales, shifts, (0, white or 1.0), dtype, keeps_nan=False)
    if nodata:
        np.putmask(result, missing(image, nodata), 0)
    return result


@pure
def equalized(rule: Rule, white: float | None, image: np.ndarray) -> np.ndarray:
    """Each channel by itself, over 256 levels if white is 255 and otherwise over 65,536."""
    image, span = in_own_type(image), Span.of(image, white)
    kind, top = (BYTE, 255) if white == 255 else (FINE, 65535)
    levels = image
    if image.dtype != kind or span != (0, top):
        scale, shift = np.array(span.to_levels(top))[:, None]
        levels = rescaled(image, scale, shift, (0, top), kind)
    counts = counted(levels)
    unknown = np.isnan(image) if white is None and image.dtype == FLOAT else None
    if unknown is not None:  # those were counted as black
        counts[:, 0] -= np.count_nonzero(unknown, (0, 1)).astype(np.uint32)
    tables = flattening(counts, rule == "opencv")
    if image.dtype == BYTE and white == 255:
        picture = Picture(image.shape[:2], (), image.shape[2]).showing(Pixels(image))
        return render(picture.recolor(Table(tables)))
    if span != (0, top):
        tables *= (span.high - span.low) / top
        tables += span.low
    result = new_array(image.shape, image.dtype)
    tables = tables if image.dtype == FLOAT else np.rint(tables).astype(image.dtype)
    levels = levels.reshape(-1, len(tables))
    levels.setflags(write=False)  # one type of argument, so one compilation
    _look_up(levels, tables, result.reshape(-1, len(tables)))
    if unknown is not None:
        np.putmask(result, unknown, np.nan)
    return result


@fast_kernel
def flattening(counts: np.ndarray, as_opencv: bool) -> np.ndarray:
    """For each row of counts, the level that each level becomes."""
    tables, top = np.empty(counts.shape, np.float32), counts.shape[1] - 1
    for channel in range(len(counts)):
        own, table, first, last = counts[channel], tables[channel], 0, top
        while first < top and not own[first]:
            first += 1
        while last > 0 and not own[last]:
            last -= 1
        total = 0
        for level in range(first, last + 1):
            total += own[level]
        # OpenCV spreads all but the darkest level's pixels, and Pillow all but the brightest's.
        spread = total - own[first] if as_opencv else (total - own[last]) // 255 * 255
        start = 0.5 if as_opencv else spread // 510 / max(spread // 255, 1)
        before, unit = 0, top / max(spread, 1)
        for level in range(top + 1):
            passed = before + own[level] - own[first] if as_opencv else before
            table[level] = (
                min(max(np.floor(passed * unit + start + 1e-9), 0), top) if spread else level
            )
            before += own[level]
    return tables


@fast_kernel
def _look_up(levels: np.ndarray, tables: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(levels), 1024):
        part, written = levels[start : start + 1024], out[start : start + 1024]
        for channel in range(index(len(tables))):
            table = tables[channel]
            for n in range(index(len(part))):
                written[n, channel] = table[part[n, channel]]
