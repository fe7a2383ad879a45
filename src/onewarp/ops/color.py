"""Steps that change each pixel by itself. All but Normalize clip to the image's range."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from ..errors import TargetError
from ..picture import Picture, color
from ..pipeline import Operator, Rng
from ..pipeline.arguments import (
    ABOVE_ZERO,
    Amount,
    Channels,
    DrawnFraction,
    DrawnPositive,
    Fraction,
    drawn,
    number,
    one_or,
    pair,
)
from ..sample import Sample

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The principal axes of ImageNet's colours (columns), times their eigenvalues, for values in 0..1.
IMAGENET_AXES = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
) * (0.2175, 0.0188, 0.0045)


ADJUSTMENTS: dict[str, Callable[[float], color.Step]] = {
    "brightness": color.Gain,
    "contrast": color.contrast,
    "saturation": color.saturation,
    "hue": color.HSV,
}


def _only_ranges(low: float, high: float, example: str) -> Any:
    def check(value: Any) -> None:
        if not isinstance(value, tuple):
            raise ValueError(
                f"libraries disagree on what a bare number means; give a range, such as {example}"
            )
        pair(low, high)(value)

    return check


Factors = Annotated[tuple[float, float] | None, _only_ranges(0, np.inf, "(0.6, 1.4)")]
Turns = Annotated[tuple[float, float] | None, _only_ranges(-1, 1, "(-0.05, 0.05)")]


def rgb(sample: Sample) -> Sample:
    if sample.picture.channels != 3:
        raise TargetError(
            f"it needs an RGB image, and this one has {sample.picture.channels} channel(s)"
        )
    return sample


def white(sample: Sample) -> float:
    return _white(sample.picture)


def _white(picture: Picture) -> float:
    picture.check_color(color.Gain(), clip=True)
    return picture.peak or 1.0


def adjusted(sample: Sample, amounts: dict[str, float]) -> Sample:
    """Some of the four classic adjustments, in the order given."""
    if "saturation" in amounts or "hue" in amounts:
        rgb(sample)
    steps = [ADJUSTMENTS[name](amount) for name, amount in amounts.items()]
    return sample.recolor(*steps) if steps else sample


@dataclass(frozen=True)
class ColorJitter(Operator):
    """Scale brightness, contrast (about the mean grey) and saturation (about each pixel's grey)
    by factors from these ranges, then turn the hue, in turns. `shuffle` draws the order too."""

    brightness: Factors = None
    contrast: Factors = None
    saturation: Factors = None
    hue: Turns = None
    shuffle: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        names = rng.permutation([*ADJUSTMENTS]) if self.shuffle else ADJUSTMENTS
        amounts = {name: rng.uniform(*span) for name in names if (span := getattr(self, name))}
        return adjusted(sample, amounts)


@dataclass(frozen=True)
class HSVJitter(Operator):
    """YOLO's colour step: turn the hue, and scale HSV's saturation and value."""

    hue: Turns = (-0.015, 0.015)
    saturation: Factors = (0.3, 1.7)
    value: Factors = (0.6, 1.4)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        gains = rng.draw(self.hue or 0), rng.draw(self.saturation or 1), rng.draw(self.value or 1)
        return rgb(sample).recolor(color.HSV(*gains))


@dataclass(frozen=True)
class HSVShift(Operator):
    """YOLOX's colour step: each of hue (in turns), saturation and value (from 0 to 1) gains a
    draw from its range, with probability `each`."""

    hue: Turns = (-5 / 180, 5 / 180)
    saturation: Turns = (-30 / 255, 30 / 255)
    value: Turns = (-30 / 255, 30 / 255)
    each: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        spans = self.hue, self.saturation, self.value
        hue, saturation, value = (rng.draw(span or 0) * rng.chance(self.each) for span in spans)
        return rgb(sample).recolor(color.HSV(hue, 1, 1, saturation, value))


@dataclass(frozen=True)
class PhotometricDistort(Operator):
    """SSD's colour step. Each of four adjustments, and a shuffle of the channels, happens with
    probability `each`. Contrast comes second or last."""

    brightness: Factors = (0.875, 1.125)
    contrast: Factors = (0.5, 1.5)
    saturation: Factors = (0.5, 1.5)
    hue: Turns = (-0.05, 0.05)
    each: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample, names = rgb(sample), ["brightness", "saturation", "hue"]
        names.insert(1 if rng.chance(0.5) else 3, "contrast")
        amounts = {
            name: rng.uniform(*span)
            for name in names
            if (span := getattr(self, name)) and rng.chance(self.each)
        }
        sample = adjusted(sample, amounts)
        if rng.chance(self.each):
            sample = sample.recolor(
                color.channel_order(rng.permutation(3), shuffles=True), clip=False
            )
        return sample


@dataclass(frozen=True)
class Normalize(Operator):
    """Scale to 0..1, then `(value - mean) / std`, as float32. The defaults are ImageNet's."""

    mean: Channels = IMAGENET_MEAN
    std: Annotated[
        float | Sequence[float], one_or(None, number(ABOVE_ZERO), "one for each channel")
    ] = IMAGENET_STD

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        gain, peak = _normalizing(self.mean, self.std, sample.picture.channels, sample.picture.peak)
        return sample.recolor(gain, clip=False).cast(np.float32, peak)


@functools.lru_cache(64)
def _normalizing(
    mean: Any, std: Any, channels: int, peak: float | None
) -> tuple[color.Gain, float | None]:
    """The step, and the value of white after it."""
    picture = Picture((1, 1), (), channels, peak=peak)
    peak = _white(picture)
    means, stds = picture.per_channel(mean, "mean"), picture.per_channel(std, "std")
    if peak > 1 and max(means) > 16:
        raise TargetError(f"its mean and std are for values in 0..1; divide them by {peak:g}")
    scales = tuple(1 / (peak * std) for std in stds)
    shifts = tuple(-mean / std for mean, std in zip(means, stds, strict=True))
    return color.Gain(scales, shifts), 1.0 if not any(means) and set(stds) == {1} else None


@dataclass(frozen=True)
class Gamma(Operator):
    """Raise values, scaled to 0..1, to a power. Under 1 is brighter."""

    exponent: DrawnPositive = (0.7, 1.5)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.recolor(color.Gamma(rng.draw(self.exponent)))


@dataclass(frozen=True)
class Grayscale(Operator):
    """Write each pixel's grey to all three channels."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rgb(sample).recolor(color.saturation(0), clip=False)


def _order(value: Any) -> None:
    if not isinstance(value, tuple) or sorted(value) != [0, 1, 2]:
        raise ValueError("it takes an order of 0, 1 and 2")


@dataclass(frozen=True)
class ChannelOrder(Operator):
    """Reorder the channels: (2, 1, 0) makes BGR. Without an `order`, shuffle them."""

    order: Annotated[Sequence[int] | None, _order] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rgb(sample).recolor(
            color.channel_order(self.order or rng.permutation(3), shuffles=not self.order),
            clip=False,
        )


@dataclass(frozen=True)
class Lighting(Operator):
    """AlexNet's PCA lighting: shift along ImageNet's colour axes by normal draws of `std`."""

    std: Amount = 0.1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        shift = IMAGENET_AXES @ [rng.normal(0, self.std) for _ in range(3)] * white(sample)
        return rgb(sample).recolor(color.Gain(1, shift.tolist()))


@dataclass(frozen=True)
class Invert(Operator):
    """The negative."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.recolor(color.Gain(-1, white(sample)))


@dataclass(frozen=True)
class Posterize(Operator):
    """Keep the top `bits` of eight."""

    bits: Annotated[int | tuple[int, int], drawn(1, 8, whole=True)] = 4

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return with_levels(sample, np.arange(256) & -(256 >> rng.draw_whole(self.bits)))


@dataclass(frozen=True)
class Solarize(Operator):
    """Invert the values that are at or above `threshold`, a fraction of white."""

    threshold: DrawnFraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        levels = np.arange(256)
        return with_levels(
            sample, np.where(levels < rng.draw(self.threshold) * 255, levels, 255 - levels)
        )


def with_levels(sample: Sample, levels: np.ndarray) -> Sample:
    """Map 256 levels to others. That would cost a 16-bit image its precision, so it is refused."""
    if white(sample) > 255:
        raise TargetError("it works on 256 levels, and this image has more")
    return sample.recolor(levels * (white(sample) / 255))
