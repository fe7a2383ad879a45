"""Values and colour. Steps clip to 0..255 whatever came before, and spare extra channels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Annotated, Any

import numpy as np

from ...errors import TargetError
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...ops.filters import recompressed
from ...picture import color
from ...pipeline.arguments import Amount, Count, Fraction, number, several
from ...sample import Sample
from ..common.geometry import rescaled
from .draws import below, trunc

GRAY = (0.2989, 0.587, 0.114)
Quality = Annotated[int, number(0, 100, whole=True)]


def on_levels(sample: Sample, change: Callable[[Sample], Sample]) -> Sample:
    """Make a change to the colour channels alone, with 255 for white."""
    picture = sample.picture
    if picture.channels <= 3 and picture.peak == 255:
        return change(as_float(sample))
    return sample.through(partial(_on_levels, change))


def recolored(sample: Sample, step: color.Step) -> Sample:
    return on_levels(sample, lambda levels: levels.recolor(step))


@dataclass(frozen=True)
class SubtractChannelMean(Operator):
    """Subtract one mean a channel."""

    means: Annotated[Sequence[float], several(None, number(), "one mean for each channel")]

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if len(self.means) != sample.picture.channels:
            raise TargetError(
                f"it has {len(self.means)} means and the image {sample.picture.channels} channels"
            )
        return rescaled(sample, 1, [-mean for mean in self.means])


@dataclass(frozen=True)
class RgbToGray(Operator):
    """Replace the three colour channels by one."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        gray = as_float(sample).recolor(color.saturation(0, GRAY), clip=False)
        return gray.filter(_from_third_channel, channels=sample.picture.channels - 2)


@dataclass(frozen=True)
class RandomRgbToGray(Operator):
    """Write the grey to all three channels."""

    probability: Fraction = 0.1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.probability):
            return sample
        return as_float(sample).recolor(color.saturation(0, GRAY), clip=False)


@dataclass(frozen=True)
class AdjustGamma(Operator):
    """`255 * gain * (value / 255) ** gamma`."""

    gamma: Amount = 1.0
    gain: Annotated[float, number()] = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return recolored(sample, color.Gamma(self.gamma, self.gain))


@dataclass(frozen=True)
class RandomAdjustBrightness(Operator):
    """Add or take up to `max_delta` of white."""

    max_delta: Amount = 0.2

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return recolored(sample, color.Gain(1, 255 * rng.uniform(-self.max_delta, self.max_delta)))


@dataclass(frozen=True)
class RandomAdjustContrast(Operator):
    """Scale each channel about its own mean."""

    min_delta: Annotated[float, number()] = 0.8
    max_delta: Annotated[float, number()] = 1.25

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        factor = rng.uniform(self.min_delta, self.max_delta)
        return recolored(sample, color.FromMean(color.AboutMean(factor)))


@dataclass(frozen=True)
class RandomAdjustSaturation(Operator):
    """Scale HSV's saturation."""

    min_delta: Amount = 0.8
    max_delta: Amount = 1.25

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return recolored(sample, color.HSV(saturation=rng.uniform(self.min_delta, self.max_delta)))


@dataclass(frozen=True)
class RandomAdjustHue(Operator):
    """Turn HSV's hue by up to `max_delta` of a full circle."""

    max_delta: Fraction = 0.02

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        turn = color.HSV(hue=rng.uniform(-self.max_delta, self.max_delta))
        if sample.picture.peak == 255:
            return recolored(sample, turn)
        return on_levels(sample, partial(_turned_unbounded, turn))


@dataclass(frozen=True)
class RandomPixelValueScale(Operator):
    """Scale every value by a factor of its own."""

    minval: Annotated[float, number()] = 0.9
    maxval: Annotated[float, number()] = 1.1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return as_float(sample).filter(partial(_speckled, self.minval, self.maxval, rng.bits()))


@dataclass(frozen=True)
class RandomJpegQuality(Operator):
    """Compress as JPEG, and decode again."""

    min_jpeg_quality: Quality = 0
    max_jpeg_quality: Quality = 100
    random_coef: Fraction = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if rng.chance(self.random_coef):
            return sample
        quality = max(below(rng, self.min_jpeg_quality, self.max_jpeg_quality), 1)
        return on_levels(sample, partial(_recoded, quality))


@dataclass(frozen=True)
class RandomPatchGaussian(Operator):
    """Add noise inside one square."""

    min_patch_size: Count = 1
    max_patch_size: Count = 250
    min_gaussian_stddev: Amount = 0.0
    max_gaussian_stddev: Amount = 1.0
    random_coef: Fraction = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if rng.chance(self.random_coef):
            return sample
        side = below(rng, self.min_patch_size, self.max_patch_size)
        std = 255 * rng.uniform(self.min_gaussian_stddev, self.max_gaussian_stddev)
        starts = [rng.integers(length) - side // 2 for length in sample.size]
        patch = tuple(slice(max(start, 0), start + side) for start in starts)
        return as_float(sample).filter(partial(_noisy, patch, std, rng.bits()))


@dataclass(frozen=True)
class RandomBlackPatches(Operator):
    """Black out squares, each with `probability`. No label changes."""

    max_black_patches: Annotated[int, number(0, 1000, whole=True)] = 10
    probability: Fraction = 0.5
    size_to_image_ratio: Fraction = 0.1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        ratio, squares = self.size_to_image_ratio, []
        side = trunc(ratio * min(sample.size))
        for _ in range(self.max_black_patches):
            if rng.chance(self.probability) and side:
                top, left = (int(length * rng.uniform(0, 1 - ratio)) for length in sample.size)
                squares.append((left, top, left + side, top + side))
        return on_levels(sample, partial(_blacked, squares))


def _on_levels(change: Callable[[Sample], Sample], sample: Sample) -> Sample:
    before = as_float(sample).picture
    after = change(sample.cast(np.float32, 255.0)).picture._replace(peak=before.peak)
    return sample.with_parts(
        picture=after.filter(_with_extras, before) if before.channels > 3 else after
    )


def _with_extras(changed: np.ndarray, original: np.ndarray) -> np.ndarray:
    changed[..., 3:] = original[..., 3:]
    return changed


def _from_third_channel(image: np.ndarray) -> np.ndarray:
    return image[..., 2:]


def _turned_unbounded(turn: color.HSV, sample: Sample) -> Sample:
    """HSV is for 0..255, and a hue does not change when all channels are squeezed into that."""
    squeezed = sample.recolor(color.Gain(1 / 16, 128), clip=False)
    return squeezed.recolor(turn).recolor(color.Gain(16, -128 * 16))


def _speckled(low: float, high: float, seed: int, image: np.ndarray) -> np.ndarray:
    image *= low + (high - low) * np.random.default_rng(seed).random(image.shape, np.float32)
    return image.clip(0, 255, out=image)


def _recoded(quality: int, sample: Sample) -> Sample:
    channels = sample.picture.channels
    if channels <= 3:
        return recompressed(sample, quality)
    recoded = recompressed(sample.filter(itemgetter(np.s_[..., :3]), channels=3), quality)
    return recoded.filter(
        partial(np.pad, pad_width=((0, 0), (0, 0), (0, channels - 3))), channels=channels
    )


def _noisy(patch: Any, std: float, seed: int, image: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(seed).standard_normal(image[patch].shape, np.float32)
    image[patch] = (image[patch] + std * noise).clip(0, 255)
    return image


def _blacked(squares: Sequence[Sequence[int]], sample: Sample) -> Sample:
    for square in squares:
        sample = sample.paint(square)
    return sample
