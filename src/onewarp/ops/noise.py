"""Noise. Amounts are fractions of white, and the picture is rendered once before each step."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from ..pipeline import Operator, Rng
from ..pipeline.arguments import Drawn, DrawnAmount, DrawnFraction, Range, drawn, pair
from ..render.filters.noise import Distribution, counted_photons, noisy, peppered, specked
from ..sample import Sample
from .color import rgb, white


@dataclass(frozen=True)
class Noise(Operator):
    """Add noise, whose `std` and `mean` are fractions of white, to each value or to each pixel."""

    std: DrawnAmount = (0.01, 0.05)
    per_channel: bool = True
    mean: Drawn = 0
    distribution: Distribution = "gaussian"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        peak = white(sample)
        std, mean = rng.draw(self.std) * peak, rng.draw(self.mean) * peak
        return sample.filter(
            partial(noisy, self.distribution, False, mean, std, self.per_channel, peak, rng.bits())
        )


@dataclass(frozen=True)
class MultiplicativeNoise(Operator):
    """Scale each value, or each pixel, by a draw of its own from the range `factor`."""

    factor: Annotated[tuple[float, float], pair(0)] = (0.9, 1.1)
    per_channel: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (low, high), peak = self.factor, sample.picture.peak
        mean, std = (low + high) / 2, (high - low) / math.sqrt(12)
        return sample.filter(
            partial(noisy, "uniform", True, mean, std, self.per_channel, peak, rng.bits())
        )


@dataclass(frozen=True)
class SaltAndPepper(Operator):
    """Turn a share `amount` of the pixels white or black. A share `salt` of those are white."""

    amount: DrawnFraction = (0.01, 0.06)
    salt: DrawnFraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        amount, salt = rng.draw(self.amount), rng.draw(self.salt)
        return sample.filter(partial(peppered, amount, salt, white(sample), rng.bits()))


@dataclass(frozen=True)
class ShotNoise(Operator):
    """The noise of counting photons, each of which brings `scale` of white's light."""

    scale: Annotated[Range, drawn(1e-4)] = (0.002, 0.02)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        scale = rng.draw(self.scale)
        return sample.filter(partial(counted_photons, scale, white(sample), rng.bits()))


@dataclass(frozen=True)
class ISONoise(Operator):
    """The bright specks of a sensor at a high gain, each a share `intensity` of the way to white.

    Each pixel's hue also turns, with a deviation of `color_shift` times `intensity` degrees.
    """

    color_shift: DrawnAmount = (0.01, 0.05)
    intensity: Annotated[Range, drawn(0, 4)] = (0.1, 0.5)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        shift, intensity = rng.draw(self.color_shift), rng.draw(self.intensity)
        hue = math.radians(shift * intensity)
        return rgb(sample).filter(partial(specked, hue, intensity, white(sample), rng.bits()))
