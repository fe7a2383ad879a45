"""Steps that change each pixel by itself. All but Normalize clip to the image's range."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from ..errors import TargetError
from ..picture import Picture, color
from ..picture.coding import coding_of
from ..pipeline import Operator, Rng
from ..pipeline.arguments import (
    Amount,
    Channels,
    DrawnFraction,
    DrawnPositive,
    Fraction,
    drawn,
    number,
    pair,
    several,
)
from ..render.filters.tones import bent_tones, split_levels
from ..sample import Sample

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The principal axes of ImageNet's colours (columns), and their eigenvalues for values in 0..1.
IMAGENET_AXES = (-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.8140), (-0.5836, -0.6948, 0.4203)
IMAGENET_EIGENVALUES = 0.2175, 0.0188, 0.0045
LEVELS = np.arange(256)
# How much each level takes from a cubic Bézier curve's two inner points, and from its end.
BEZIER = (
    np.array([3 * LEVELS * (255 - LEVELS) ** 2, 3 * LEVELS**2 * (255 - LEVELS), LEVELS**3]) / 255**2
)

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
    """A deep grey file becomes RGB here, as an 8-bit one does when it is read."""
    channels = sample.picture.channels
    if channels == 3:
        return sample
    if channels == 1 and sample.path:
        return sample.filter(functools.partial(np.repeat, repeats=3, axis=2), channels=3)
    raise TargetError(f"it needs an RGB image, and this one has {channels} channel(s)")


def white(sample: Sample) -> float:
    return _white(sample.picture)


def _white(picture: Picture) -> float:
    picture.check_color(color.Gain(), clip=True)
    return picture.peak or 1.0


def white_if_known(sample: Sample) -> float | None:
    """None for an image that never had one, such as a signed one."""
    picture = sample.picture
    if picture.peak is None and coding_of(picture).peak is not None:
        raise TargetError("the image is normalised; put this step before Normalize")
    return picture.peak


def as_float(sample: Sample) -> Sample:
    """The same values as float32, so that nothing is rounded or saturated from here on."""
    picture = sample.picture
    return sample if picture.dtype == np.float32 else sample.cast(np.float32, picture.peak)


def adjusted(sample: Sample, amounts: dict[str, float]) -> Sample:
    """Some of the four classic adjustments, in the order given."""
    if "saturation" in amounts or "hue" in amounts:
        sample = rgb(sample)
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
        draws = [(rng.draw(span or 0), rng.chance(self.each)) for span in spans]
        hue, saturation, value = (amount if happens else 0.0 for amount, happens in draws)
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


def _divisors(value: Any) -> None:
    if not np.all(value):
        raise ValueError("it cannot divide by 0")


@dataclass(frozen=True)
class Normalize(Operator):
    """Scale to 0..1, then `(value - mean) / std`, as float32. The defaults are ImageNet's.

    A `scale` multiplies the values instead, whatever their range: with 1, `mean` and `std` are in
    the image's own units.
    """

    mean: Channels = IMAGENET_MEAN
    std: Annotated[Channels, _divisors] = IMAGENET_STD
    scale: Annotated[float | None, number()] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if (
            sample.picture.channels == 1
            and sample.path
            and 3 in map(np.size, (self.mean, self.std))
        ):
            sample = rgb(sample)
        picture = sample.picture
        gain, peak = _normalizing(self.mean, self.std, self.scale, picture.channels, picture.peak)
        return sample.recolor(gain, clip=False).cast(np.float32, peak)


@functools.lru_cache(64)
def _normalizing(
    mean: Any, std: Any, scale: float | None, channels: int, peak: float | None
) -> tuple[color.Gain, float | None]:
    """The step, and the value of white after it."""
    picture = Picture((1, 1), (), channels, peak=peak)
    means, stds = picture.per_channel(mean, "mean"), picture.per_channel(std, "std")
    shifts = tuple(-mean / std for mean, std in zip(means, stds, strict=True))
    if scale is not None:
        gain = color.Gain(tuple(scale / std for std in stds), shifts)
        return gain, white_after(picture, gain)
    peak = _white(picture)
    if peak > 1 and max(means) > 16:
        raise TargetError("its mean and std are for values in 0..1; divide them by 255")
    gain = color.Gain(tuple(1 / (peak * std) for std in stds), shifts)
    return gain, 1.0 if not any(means) and set(stds) == {1} else None


def white_after(picture: Picture, gain: color.Gain) -> float | None:
    """Only a plain scale leaves a known white."""
    scales, shifts = map(picture.per_channel, gain, gain._fields)
    plain = len(set(scales)) == 1 and scales[0] > 0 and not any(shifts)
    return picture.peak * scales[0] if picture.peak and plain else None


@dataclass(frozen=True)
class Gamma(Operator):
    """Raise values, scaled to 0..1, to a power. Under 1 is brighter."""

    exponent: DrawnPositive = (0.7, 1.5)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.recolor(color.Gamma(rng.draw(self.exponent)))


@dataclass(frozen=True)
class ToneCurve(Operator):
    """Bend the tones between black and white, along a Bézier curve whose two inner points are
    normal draws about a quarter and three quarters of white."""

    std: Fraction = 0.1
    per_channel: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        channels = sample.picture.channels
        count = channels if self.per_channel else 1
        shadows, lights = (
            [min(max(rng.normal(middle, self.std), 0), 1) for _ in range(count)]
            * (channels // count)
            for middle in (0.25, 0.75)
        )
        if white(sample) == 255:  # a table is quicker
            table = np.array([shadows, lights, [1] * channels]).T @ BEZIER
            return sample.recolor(color.Table(table.astype(np.float32)))
        return sample.filter(functools.partial(bent_tones, shadows, lights, white(sample)))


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
        # An order that always holds says what the model expects; any other is an augmentation.
        shuffles = not self.order or self.p < 1
        step = color.channel_order(self.order or rng.permutation(3), shuffles=shuffles)
        return rgb(sample).recolor(step, clip=False)


_three = several(3, number(), "three numbers")
Eigenvalues = Annotated[Sequence[float] | None, _three]
Eigenvectors = Annotated[Sequence[Sequence[float]], several(3, _three, "three rows of three")]


@dataclass(frozen=True)
class Lighting(Operator):
    """AlexNet's PCA lighting: shift along ImageNet's colour axes by normal draws of `std`.

    `eigenvalues` of your own are in the image's units, and `eigenvectors` are columns. Without
    `clip`, the result is float32.
    """

    std: Amount = 0.1
    eigenvalues: Eigenvalues = None
    eigenvectors: Eigenvectors = IMAGENET_AXES
    clip: bool = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        values = self.eigenvalues or [value * white(sample) for value in IMAGENET_EIGENVALUES]
        x, y, z = (value * rng.normal(0, self.std) for value in values)
        shift = color.Gain(1, [a * x + b * y + c * z for a, b, c in self.eigenvectors])
        return rgb(sample if self.clip else as_float(sample)).recolor(shift, clip=self.clip)


@dataclass(frozen=True)
class Invert(Operator):
    """The negative."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.recolor(color.Gain(-1, white(sample)))


@dataclass(frozen=True)
class Posterize(Operator):
    """Keep the top `bits` of each value."""

    bits: Annotated[int | tuple[int, int], drawn(1, 8, whole=True)] = 4

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return posterized(sample, rng.draw_whole(self.bits))


@dataclass(frozen=True)
class Solarize(Operator):
    """Invert the values that are at or above `threshold`, a fraction of white."""

    threshold: DrawnFraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return solarized(sample, rng.draw(self.threshold) * 255)


def posterized(sample: Sample, bits: int) -> Sample:
    return with_levels(sample, LEVELS & -(256 >> bits))


def solarized(sample: Sample, level: float, add: float = 0, invert: bool = True) -> Sample:
    """Add to the values under `level`, and invert the others. Both numbers are out of 255."""
    peak = white(sample)
    if peak == 255:
        above = 255 - LEVELS if invert else LEVELS
        return with_levels(sample, np.where(level > LEVELS, LEVELS + add, above))
    # A table would cost a deeper image its precision. The edge lies where the table's does.
    edge, unit = math.ceil(level) - 0.5, peak / 255
    return sample.filter(functools.partial(split_levels, edge * unit, add * unit, invert, peak))


def with_levels(sample: Sample, levels: np.ndarray) -> Sample:
    """Map 256 levels to others, both spread over the image's range."""
    return sample.recolor(levels * (white(sample) / 255))
