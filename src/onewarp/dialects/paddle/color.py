"""Paddle's colour steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from ...ops import Operator, Rng
from ...ops.color import ADJUSTMENTS, as_float, rgb
from ...ops.filters import blurred
from ...picture import color
from ...pipeline import Operators
from ...pipeline.arguments import Amount, Fraction, number, several
from ...sample import Sample
from ..common.autoaugment import Policy, PolicyAction, run_policy
from ..common.color import as_levels, unclipped, yiq_turn
from .arguments import PositiveSpan, Switch, Whole
from .state import zero_filled

BGR_LUMA = color.LUMA[::-1]


def _distortion(value: Any) -> None:
    several(3, number(), "[low, high, probability of skipping]")(value)
    number(0, 1)(value[2])


Distortion = Annotated[tuple[float, float, float], _distortion]
Shift = Annotated[float | None, number(0)]
DISTORTIONS: dict[str, Callable[[float], color.Step]] = {
    "brightness": lambda amount: color.Gain(1, amount),
    "contrast": color.Gain,
    "saturation": color.saturation,
    "hue": lambda amount: yiq_turn(math.pi * amount),
}


def as_bytes(sample: Sample) -> Sample:
    """Clipped to 0..255, and uint8."""
    levels = as_levels(sample)
    return levels if levels.picture.dtype == np.uint8 else levels.cast(np.uint8, 255.0)


@dataclass(frozen=True)
class RandomDistort(Operator):
    """Four linear steps, never clipped. Brightness is added, and hue is in half turns."""

    hue: Distortion = (-18, 18, 0.5)
    saturation: Distortion = (0.5, 1.5, 0.5)
    contrast: Distortion = (0.5, 1.5, 0.5)
    brightness: Distortion = (0.5, 1.5, 0.5)
    random_apply: Switch = True
    count: Whole = 4
    random_channel: Switch = False
    prob: Fraction = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = as_float(rgb(sample))
        if not rng.chance(self.prob):
            return sample
        if self.random_apply:
            names = rng.permutation(list(DISTORTIONS))[: self.count]
        else:
            names = ["brightness", "saturation", "hue"]
            names.insert(1 if rng.chance(0.5) else 3, "contrast")
        for name in names:
            low, high, skip = getattr(self, name)
            if not rng.chance(skip):
                sample = self.distorted(sample, name, rng.uniform(low, high))
        if self.random_channel and not self.random_apply and rng.chance(0.5):
            sample = sample.recolor(
                color.channel_order(rng.permutation(3), shuffles=True), clip=False
            )
        return sample

    def distorted(self, sample: Sample, name: str, amount: float) -> Sample:
        return sample.recolor(DISTORTIONS[name](amount), clip=False)


@dataclass(frozen=True)
class ClippedDistort(RandomDistort):
    """RandomDistort from release 2.7 on, within 0..255. Brightness is a factor, contrast pivots
    on the mean grey, and hue is in 256ths of a turn."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return super().apply(as_levels(rgb(sample)), rng)

    def distorted(self, sample: Sample, name: str, amount: float) -> Sample:
        if name == "brightness" and min(self.brightness[:2]) < 0:
            # SSD's range of -32 to 32 stayed in the configs. As factors they leave black or white.
            return sample.recolor(color.Gain(1, amount))
        return sample.recolor(ADJUSTMENTS[name](amount / 256 if name == "hue" else amount))


@dataclass(frozen=True)
class AugmentHSV(Operator):
    """Scale saturation and value by 1 ± `fraction`; or with gains, shift each of H, S and V half
    the time, in OpenCV's units."""

    fraction: Amount = 0.5
    is_bgr: Switch = True  # it only mirrors a draw that is symmetric
    hgain: Shift = None
    sgain: Shift = None
    vgain: Shift = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hgain is not None and None in (self.sgain, self.vgain):
            raise ValueError("with hgain, it needs sgain and vgain too")

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = as_levels(rgb(sample))
        if self.hgain is None:
            saturation, value = (1 + self.fraction * rng.uniform(-1, 1) for _ in "sv")
            return sample.recolor(color.HSV(0, saturation, value))
        gains = self.hgain, self.sgain or 0, self.vgain or 0
        h, s, v = (gain * rng.uniform(-1, 1) if rng.chance(0.5) else 0 for gain in gains)
        return sample.recolor(color.HSV(h / 180, 1, 1, s / 255, v / 255)) if h or s or v else sample


@dataclass(frozen=True)
class CenterRandColor(Operator):
    """CenterNet's jitter of a BGR image. Grey and its mean are those from before all three."""

    saturation: Amount = 0.4
    contrast: Amount = 0.4
    brightness: Amount = 0.4

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        # The result is a sum of the pixel, its grey and the mean grey, with these weights.
        own, gray, mean, pivot = 1.0, 0.0, 0.0, 1.0
        for name in rng.permutation(("saturation", "contrast", "brightness")):
            factor = 1 + getattr(self, name) * rng.uniform(-1, 1)
            own, gray, mean = own * factor, gray * factor, mean * factor
            if name == "saturation":
                gray, pivot = gray + 1 - factor, 1 - factor
            elif name == "contrast":
                mean += (1 - factor) * pivot
        return unclipped(rgb(sample), color.FromMean(partial(_mixture, own, gray, mean)))


@dataclass(frozen=True)
class _Action(PolicyAction):
    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if self.name == "Color":
            return rgb(sample).recolor(color.saturation(self.factor, BGR_LUMA))
        return super().apply(sample, rng)


@dataclass(frozen=True)
class AutoAugment(Operator):
    """One sub-policy, whose entries each run half the time. It leaves a sample without boxes."""

    autoaug_type: Policy = "v1"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not len(sample.objects.boxes):
            return sample
        return run_policy(zero_filled(sample), self.autoaug_type, rng, _Action, chance=0.5)


@dataclass(frozen=True)
class StrongAugImage(Operator):
    """Run `transforms` on 8-bit pixels."""

    transforms: Operators = ()

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return as_bytes(rng.chain(self.transforms, as_bytes(sample)))


@dataclass(frozen=True)
class RandomGaussianBlur(Operator):
    """Blur with a 23 x 23 kernel."""

    prob: Fraction = 0.5
    sigma: PositiveSpan = (0.1, 2.0)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.prob):
            return sample
        sigma = rng.uniform(*self.sigma)
        # Past five sigmas the weights change no level.
        return blurred(sample, sigma, min(math.ceil(5 * sigma), 11))


def _mixture(own: float, gray: float, mean: float, means: Sequence[float]) -> color.Linear:
    b, g, r = (gray * weight for weight in BGR_LUMA)
    shift = mean * sum(value * weight for value, weight in zip(means, BGR_LUMA, strict=True))
    return color.Linear((b + own, g, r, shift, b, g + own, r, shift, b, g, r + own, shift))
