"""Noise. Each value's draw comes from its place and a seed, so none is kept in memory."""

import math
from typing import Literal

import numpy as np

from ...kernels.chance import as_laplace, as_normal, as_uniform, counted_bits
from ...kernels.jit import kernel
from ...kernels.simd import Bytes, Floats, Lanes, routine
from ..cpu.pixels import Pixel, levels
from . import pure
from .blocks import Flat, blocks, floats, limits, spread, within
from .tones import lightness, with_lightness

Distribution = Literal["gaussian", "uniform", "laplace"]

QUANTILES = 512  # of shot noise at each level
MOST_SPECKS = 8  # at one pixel, in ISO noise
GAMMA = 2.2


@pure
def noisy(
    distribution: Distribution, multiplies: bool, mean: float, std: float, per_channel: bool,
    white: float | None, seed: int, image: np.ndarray,
) -> np.ndarray:  # fmt: skip
    flat = Flat.of(image, by_value=per_channel)
    code = _noisy(flat.pixel, distribution, multiplies)
    return flat.mapped(code, seed, floats(mean, std, *limits(white)))


@routine
def _noisy(
    pixel: Pixel, distribution: str, multiplies: bool,
    source: Bytes, count: Lanes, seed: Lanes, numbers: Floats, out: Bytes,
) -> None:  # fmt: skip
    mean, std, low, high = spread(numbers, 4)
    for block in blocks(pixel, source, count):
        bits = counted_bits(block.places(), seed)
        if distribution == "uniform":
            noise = (as_uniform(bits) - 0.5) * math.sqrt(12)
        else:
            noise = as_normal(bits) if distribution == "gaussian" else as_laplace(bits)
        noise = mean + noise * std
        planes = [v * noise if multiplies else v + noise for v in block.load(source)]
        block.store(out, [within(plane, low, high) for plane in planes])


@pure
def peppered(amount: float, salt: float, white: float, seed: int, image: np.ndarray) -> np.ndarray:
    flat = Flat.of(image)
    return flat.mapped(_peppered(flat.pixel), seed, floats(amount, amount * salt, white))


@routine
def _peppered(
    pixel: Pixel, source: Bytes, count: Lanes, seed: Lanes, numbers: Floats, out: Bytes
) -> None:
    changed, salted, white = spread(numbers, 3)
    for block in blocks(pixel, source, count):
        draw = as_uniform(counted_bits(block.places(), seed))
        grain = (draw < salted).where(white, 0.0)
        block.store(out, [(draw < changed).where(grain, v) for v in block.load(source)])


@pure
def counted_photons(scale: float, white: float, seed: int, image: np.ndarray) -> np.ndarray:
    """The noise is far wider than a level, so 256 levels serve at any depth."""
    flat, table = Flat.of(image, by_value=True), _photon_table(float(scale), float(white))
    return flat.mapped(_counted_photons(flat.pixel), seed, floats(255 / white), table)


@kernel
def _photon_table(scale: float, white: float) -> np.ndarray:
    """For each level, the quantiles of what a Poisson count of its light is shown as."""
    table = np.zeros(256 * QUANTILES, np.float32)
    for level in range(1, 256):
        mean = (level / 255) ** GAMMA / scale
        count, filled = int(max(mean - 6 * math.sqrt(mean), 0)), 0
        total = chance = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))
        while filled < QUANTILES:
            reached = int(total * QUANTILES + 0.5) if count * scale < 1 else QUANTILES
            shown = white * min(count * scale, 1.0) ** (1 / GAMMA)
            while filled < min(reached, QUANTILES):
                table[level * QUANTILES + filled] = shown
                filled += 1
            count += 1
            chance *= mean / count
            total += chance
    return table


@routine
def _counted_photons(
    pixel: Pixel,
    source: Bytes, count: Lanes, seed: Lanes, numbers: Floats, table: Floats, out: Bytes,
) -> None:  # fmt: skip
    (to_levels,) = spread(numbers, 1)
    for block in blocks(pixel, source, count):
        quantiles = counted_bits(block.places(), seed) & QUANTILES - 1
        places = levels(block.load(source)[0] * to_levels) * QUANTILES + quantiles
        block.store(out, [table.gather(places)])


@pure
def specked(hue: float, intensity: float, white: float, seed: int, image: np.ndarray) -> np.ndarray:
    """Each pixel gains a Poisson number of specks, and a normal turn of `hue` radians."""
    step = max(math.isqrt(image.shape[0] * image.shape[1] // 4096), 1)
    few = np.moveaxis(image[::step, ::step], 2, 0).astype(np.float32, order="C")
    mean = float((few.max(0) + few.min(0)).std()) / (2 * white) * intensity
    chances = [math.exp(-mean) * mean**n / math.factorial(n) for n in range(MOST_SPECKS)]
    flat, numbers = (
        Flat.of(image),
        floats(hue / math.sqrt(3), intensity, white, *np.cumsum(chances)),
    )
    return flat.mapped(_specked(flat.pixel), seed, numbers)


@routine
def _specked(
    pixel: Pixel, source: Bytes, count: Lanes, seed: Lanes, numbers: Floats, out: Bytes
) -> None:
    hue, intensity, white, *totals = spread(numbers, 3 + MOST_SPECKS)
    for block in blocks(pixel, source, count):
        draw = as_uniform(counted_bits(block.places() * 2, seed))
        turn = as_normal(counted_bits(block.places() * 2 + 1, seed)) * hue
        gain = sum((draw > total).where(intensity, 0.0) for total in totals)
        r, g, b = block.load(source)
        planes = [
            v.clip(0.0, white) for v in (r + turn * (b - g), g + turn * (r - b), b + turn * (g - r))
        ]
        old = lightness(planes)
        block.store(out, with_lightness(planes, old, old + (white - old) * gain, white))
