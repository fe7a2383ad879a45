"""Blurs, sharpening and other losses. The picture is rendered before each, so put them late."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from ..geometry.matrix import scaling
from ..geometry.size import Size, scaled
from ..picture import Interpolation
from ..pipeline import Operator, Rng
from ..pipeline.arguments import ABOVE_ZERO, Drawn, DrawnAmount, Fraction, Range, drawn
from ..render.filters import pure
from ..render.filters.compression import compressed
from ..render.filters.median import median
from ..render.filters.neighbors import convolve, gaussian, separable, unsharp
from ..render.filters.zooming import smeared, zooming
from ..sample import Sample
from .color import white, white_if_known

Whole = int | tuple[int, int]
Sigma = Annotated[Range, drawn(0, 100)]
Radius = Annotated[Whole | None, drawn(0, 300, whole=True)]


@dataclass(frozen=True)
class GaussianBlur(Operator):
    """Blur by `sigma` pixels, out to `radius` pixels each way: by default, three sigmas."""

    sigma: Sigma = (0.1, 2.0)
    radius: Radius = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sigma = rng.draw(self.sigma)
        return blurred(sample, sigma, None if self.radius is None else rng.draw_whole(self.radius))


@dataclass(frozen=True)
class BoxBlur(Operator):
    """The mean of a square that reaches `radius` pixels each way."""

    radius: Annotated[Whole, drawn(0, 300, whole=True)] = (1, 3)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        side = 2 * rng.draw_whole(self.radius) + 1
        return sample.filter(partial(separable, np.full(side, 1 / side)))


@dataclass(frozen=True)
class MotionBlur(Operator):
    """Smear along a line of `length` pixels, centred on each pixel so that nothing shifts."""

    length: Annotated[Range, drawn(1, 200)] = (3, 9)
    angle: Drawn = (0, 180)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        reach, angle = (rng.draw(self.length) - 1) / 2, math.radians(rng.draw(self.angle))
        x = np.arange(-math.ceil(reach), math.ceil(reach) + 1.0)
        y, cos, sin = x[:, None], math.cos(angle), math.sin(angle)
        along = np.minimum(np.maximum(reach + 1 - abs(x * cos - y * sin), 0), 1)
        weights = along * np.maximum(1 - abs(x * sin + y * cos), 0)
        return sample.filter(partial(convolve, weights / weights.sum(), None))


@dataclass(frozen=True)
class ZoomBlur(Operator):
    """The mean of the image and of copies enlarged about its centre, `step` apart up to `zoom`.

    Labels go to the middle of their smear, unless `moves_labels` is off.
    """

    zoom: Annotated[Range, drawn(1, 4)] = (1.03, 1.15)
    step: Annotated[Range, drawn(0.001, 1)] = 0.01
    moves_labels: bool = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        zoom, step = rng.draw(self.zoom), rng.draw(self.step)
        zooms = [1.0, *np.arange(1, zoom, step).tolist()]
        sample = sample.filter(partial(smeared, zooms))
        if not self.moves_labels:
            return sample
        return sample.through(partial(_labels_zoomed, sum(zooms) / len(zooms)))


@dataclass(frozen=True)
class MedianBlur(Operator):
    """The median of a square that reaches `radius` pixels each way."""

    radius: Annotated[Whole, drawn(1, 15, whole=True)] = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.filter(partial(median, rng.draw_whole(self.radius)))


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
class UnsharpMask(Operator):
    """Add `amount` times the detail that a Gaussian blur would take away, near where that is more
    than `threshold`, a fraction of white. So flat parts gain no noise."""

    sigma: Sigma = (0.8, 1.4)
    amount: DrawnAmount = (0.2, 0.5)
    threshold: Fraction = 10 / 255
    radius: Radius = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sigma, amount, peak = rng.draw(self.sigma), rng.draw(self.amount), white(sample)
        weights = gaussian(sigma, None if self.radius is None else rng.draw_whole(self.radius))
        return sample.filter(partial(unsharp, weights, amount, self.threshold * peak, peak))


@dataclass(frozen=True)
class JPEG(Operator):
    """Lose what JPEG loses at this `quality`, with 4:2:0 chroma.

    A deeper image passes through 256 levels. Channels that are not RGB are compressed one by one.
    """

    quality: Annotated[Whole, drawn(1, 100, whole=True)] = (50, 95)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return recompressed(sample, rng.draw_whole(self.quality))


@dataclass(frozen=True)
class Downscale(Operator):
    """Lose detail: shrink by `scale` and enlarge again. Labels keep theirs.

    `down` and `up` are the two interpolations.
    """

    scale: Annotated[Range, drawn(ABOVE_ZERO, 1)] = (0.25, 0.75)
    down: Interpolation = "antialias"
    up: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(partial(self._coarsened, scaled(sample.size, rng.draw(self.scale))))

    def _coarsened(self, small: Size, sample: Sample) -> Sample:
        (height, width), (rows, columns) = sample.size, small
        shrunk = sample.picture.warp(
            scaling(columns / width, rows / height), small, None, self.down
        )
        matrix = scaling(width / columns, height / rows)
        return sample.with_parts(
            picture=shrunk.filter(None).warp(matrix, sample.size, None, self.up)
        )


def blurred(sample: Sample, sigma: float, radius: int | None) -> Sample:
    return sample.filter(partial(separable, gaussian(sigma, radius)))


def convolved(sample: Sample, weights: np.ndarray) -> Sample:
    """Correlate with a 2-D kernel of odd sides, and clip to the image's range if it has one."""
    weights = np.asarray(weights, np.float64)
    if weights.ndim != 2 or not weights.shape[0] % 2 == weights.shape[1] % 2 == 1:
        raise ValueError(f"a kernel has two odd sides; got shape {weights.shape}")
    return sample.filter(partial(convolve, weights, sample.picture.peak))


def recompressed(sample: Sample, quality: int) -> Sample:
    return sample.filter(partial(compressed, quality, white_if_known(sample)))


def sharpened(sample: Sample, factor: float, edges: bool = True) -> Sample:
    weights = np.full((3, 3), (1 - factor) / 13)
    weights[1, 1] = (1 - factor) * 5 / 13 + factor
    function = convolve if edges else _convolved_within
    return sample.filter(partial(function, weights, sample.picture.peak))


@pure
def _convolved_within(weights: np.ndarray, peak: float | None, image: np.ndarray) -> np.ndarray:
    result = convolve(weights, peak, image)
    for edges in np.s_[[0, -1]], np.s_[:, [0, -1]]:
        result[edges] = image[edges] if peak is None else image[edges].clip(0, peak)
    return result


def _labels_zoomed(zoom: float, sample: Sample) -> Sample:
    return sample.warp(zooming(zoom, sample.size)).with_parts(picture=sample.picture)
