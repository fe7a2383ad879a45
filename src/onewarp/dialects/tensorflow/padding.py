"""Padding and tiling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from ...errors import TargetError
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...picture import Fill
from ...pipeline.arguments import Fraction, Positive, number, one_or, several
from ...sample import Sample
from ..common.geometry import on_canvas
from .draws import below

Color = Annotated[float | Sequence[float] | None, one_or(None, number(), "one for each channel")]
Ratios = Annotated[Sequence[float], several(2, number(0), "two ratios, for height and width")]
Bound = Annotated[Sequence[int] | None, several(2, number(0, whole=True), "a height and a width")]
Pixels = Annotated[int, number(0, whole=True)]


def fill_for(sample: Sample, color: Color) -> Fill:
    """No colour is the image's mean. Three values leave extra channels at 0."""
    channels = sample.picture.channels
    if color is None:
        return "mean"
    if not isinstance(color, Sequence):
        return color
    if len(color) == channels or len(color) == 3 < channels:
        return (*color, *[0] * (channels - len(color)))
    if len(color) == 3 and len(set(color)) == 1:
        return color[0]
    raise TargetError(f"its pad colour has {len(color)} values and the image {channels} channels")


def padded(
    sample: Sample,
    least: Sequence[int],
    most: Sequence[int],
    color: Color,
    rng: Rng,
    centered: bool = False,
) -> Sample:
    size, starts = [], []
    for side, low, high in zip(sample.size, least, most, strict=True):
        low, high = max(low, side), max(high, side)
        size.append(length := below(rng, min(low, high), high))
        starts.append((length - side) // 2 if centered else below(rng, 0, length - side))
    return on_canvas(as_float(sample), size, starts[1], starts[0], fill_for(sample, color))


@dataclass(frozen=True)
class RandomPadImage(Operator):
    """Put the image on a canvas of a drawn size: by default, up to twice its own."""

    min_image_size: Bound = None
    max_image_size: Bound = None
    pad_color: Color = None
    center_pad: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        least = self.min_image_size or sample.size
        most = self.max_image_size or [2 * side for side in sample.size]
        return padded(sample, least, most, self.pad_color, rng, self.center_pad)


@dataclass(frozen=True)
class RandomAbsolutePadImage(Operator):
    """Add fewer than so many pixels to each axis."""

    max_height_padding: Pixels
    max_width_padding: Pixels
    pad_color: Color = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        most = sample.size[0] + self.max_height_padding, sample.size[1] + self.max_width_padding
        return padded(sample, sample.size, most, self.pad_color, rng)


@dataclass(frozen=True)
class RandomPadToAspectRatio(Operator):
    """Pad the bottom and right with 0, to a canvas of this shape and a drawn size."""

    aspect_ratio: Positive = 1.0
    min_padded_size_ratio: Ratios = (1.0, 1.0)
    max_padded_size_ratio: Ratios = (2.0, 2.0)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = sample.size
        tall, wide = max(height, width / self.aspect_ratio), max(width, height * self.aspect_ratio)
        least, most = (
            (ratios[0] * height / tall, ratios[1] * width / wide)
            for ratios in (self.min_padded_size_ratio, self.max_padded_size_ratio)
        )
        high = max(1, min(most))
        scale = rng.uniform(min(high, max(1, *least)), high)
        return on_canvas(sample, (round(scale * tall), round(scale * wide)))


@dataclass(frozen=True)
class RandomSelfConcatImage(Operator):
    """Put a copy of the image below it, and then a copy of the result to its right."""

    concat_vertical_probability: Fraction = 0.1
    concat_horizontal_probability: Fraction = 0.1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if rng.chance(self.concat_vertical_probability):
            sample = sample.through(partial(_doubled, 0, sample.size[0]))
        if rng.chance(self.concat_horizontal_probability):
            sample = sample.through(partial(_doubled, sample.size[1], 0))
        return sample


def _doubled(left: int, top: int, sample: Sample) -> Sample:
    size = sample.size[0] + top, sample.size[1] + left
    copy = on_canvas(sample, size, left, top, None)
    return on_canvas(sample, size).overlay(copy, occlude=False, mixed=False)
