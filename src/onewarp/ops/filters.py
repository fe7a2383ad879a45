"""Blur, noise and other losses. The picture is rendered once before each, so put them late."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from ..geometry.size import scaled
from ..picture.color import Gain
from ..pipeline import Operator, Rng
from ..pipeline.arguments import ABOVE_ZERO, Drawn, DrawnAmount, Range, drawn
from ..render.filters.compression import compressed
from ..render.filters.neighbors import convolve, gaussian, median
from ..sample import Sample
from .color import white
from .histograms import white_if_known


@dataclass(frozen=True)
class GaussianBlur(Operator):
    """Blur by `sigma` pixels, out to `radius` pixels each way: by default, three sigmas."""

    sigma: Annotated[Range, drawn(0, 100)] = (0.1, 2.0)
    radius: Annotated[int | tuple[int, int] | None, drawn(0, 300, whole=True)] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sigma = rng.draw(self.sigma)
        return blurred(sample, sigma, None if self.radius is None else rng.draw_whole(self.radius))


@dataclass(frozen=True)
class MotionBlur(Operator):
    """Smear along a line of `length` pixels, centred on each pixel so that nothing shifts."""

    length: Annotated[Range, drawn(1, 200)] = (3, 9)
    angle: Drawn = (0, 180)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        reach, angle = (rng.draw(self.length) - 1) / 2, math.radians(rng.draw(self.angle))
        x = np.arange(-math.ceil(reach), math.ceil(reach) + 1)
        y = x[:, None]
        along, off = (
            x * math.cos(angle) - y * math.sin(angle),
            x * math.sin(angle) + y * math.cos(angle),
        )
        weights = (reach + 1 - abs(along)).clip(0, 1) * (1 - abs(off)).clip(0, 1)
        return sample.filter(partial(convolve, (weights / weights.sum(),)))


@dataclass(frozen=True)
class MedianBlur(Operator):
    """The median of a square that reaches `radius` pixels each way."""

    radius: Annotated[int | tuple[int, int], drawn(1, 5, whole=True)] = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.filter(partial(median, 2 * rng.draw_whole(self.radius) + 1))


@dataclass(frozen=True)
class Sharpen(Operator):
    """Blend away from a 3 x 3 blur: a `factor` of 0 is the blur, 1 no change, more is sharper.

    Without `edges`, the outermost rows and columns stay as they are.
    """

    factor: DrawnAmount = (1.0, 3.0)
    edges: bool = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sharpened(sample, rng.draw(self.factor), self.edges)


@dataclass(frozen=True)
class Noise(Operator):
    """Add Gaussian noise, whose `std` is a fraction of white, to each value or to each pixel."""

    std: DrawnAmount = (0.01, 0.05)
    per_channel: bool = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        std = rng.draw(self.std) * white(sample)
        return sample.filter(partial(_noisy, std, self.per_channel, rng.bits())).recolor(Gain())


@dataclass(frozen=True)
class JPEG(Operator):
    """Compress as JPEG, with 4:2:0 chroma, and decode again.

    A deeper image passes through 256 levels. Channels that are not RGB are compressed one by one.
    """

    quality: Annotated[int | tuple[int, int], drawn(1, 100, whole=True)] = (50, 95)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return recompressed(sample, rng.draw_whole(self.quality))


@dataclass(frozen=True)
class Downscale(Operator):
    """Lose detail: shrink by `scale` and enlarge again. Labels keep theirs."""

    scale: Annotated[Range, drawn(ABOVE_ZERO, 1)] = (0.25, 0.75)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.filter(partial(_coarsened, scaled(sample.size, rng.draw(self.scale))))


def blurred(sample: Sample, sigma: float, radius: int | None) -> Sample:
    return sample.filter(partial(convolve, gaussian(sigma, radius)))


def recompressed(sample: Sample, quality: int) -> Sample:
    return sample.filter(partial(compressed, quality, white_if_known(sample)))


def sharpened(sample: Sample, factor: float, edges: bool = True) -> Sample:
    weights = np.full((3, 3), (1 - factor) / 13)
    weights[1, 1] = (1 - factor) * 5 / 13 + factor
    sharp = sample.filter(partial(convolve if edges else _convolved_within, (weights,)))
    return sharp if sample.picture.peak is None else sharp.recolor(Gain())


def _convolved_within(kernels: tuple[np.ndarray, ...], image: np.ndarray) -> np.ndarray:
    result = convolve(kernels, image)
    result[[0, -1]], result[:, [0, -1]] = image[[0, -1]], image[:, [0, -1]]
    return result


def _noisy(std: float, per_channel: bool, seed: int, image: np.ndarray) -> np.ndarray:
    shape = image.shape if per_channel else (*image.shape[:2], 1)
    return image + np.random.default_rng(seed).standard_normal(shape, np.float32) * np.float32(std)


def _coarsened(size: tuple[int, int], image: np.ndarray) -> np.ndarray:
    return Sample(Sample(image).resize(size).image).resize(image.shape[:2]).image
