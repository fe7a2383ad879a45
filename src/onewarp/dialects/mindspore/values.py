"""MindSpore's steps on values and channels. None changes a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Annotated, Any

import numpy as np

from ... import ops as ours
from ...errors import TargetError
from ...ops import Operator, Rng
from ...ops.color import LEVELS, with_levels
from ...ops.filters import sharpened
from ...picture.color import Gain
from ...pipeline.arguments import Count, DrawnAmount, Fraction, number, one_or, pair
from ...sample import Sample


def _ignored(value: Any) -> None:
    if value != ():
        one_or(None, number(0, 255, whole=True), "a list of levels")(value)


@dataclass(frozen=True)
class RandomSharpness(Operator):
    """Blend away from a 3 x 3 blur. The outermost pixels stay."""

    degrees: DrawnAmount = (0.1, 1.9)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sharpened(sample, rng.draw(self.degrees), edges=False).recolor(Gain())


@dataclass(frozen=True)
class RandomSolarize(Operator):
    """Invert the levels between two draws; if those are equal, all levels from there up."""

    threshold: Annotated[tuple[int, int], pair(0, 255, whole=True)] = (0, 255)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        low, high = sorted(rng.draw_whole(self.threshold) for _ in range(2))
        levels = LEVELS.copy()
        span = slice(low, None if low == high else high + 1)
        levels[span] = 255 - levels[span]
        return with_levels(sample, levels)


@dataclass(frozen=True)
class AutoContrast(Operator):
    """Stretch each channel, without the `ignore` levels and `cutoff` percent at each end."""

    cutoff: Annotated[float, number(0, 50 - 1e-9)] = 0.0
    ignore: Annotated[int | Sequence[int] | None, _ignored] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        ignore = None if self.ignore == () else self.ignore
        return ours.AutoContrast(int(self.cutoff) / 100, ignore).apply(sample, rng)


@dataclass(frozen=True)
class Equalize(Operator):
    """Flatten each channel's histogram, by OpenCV's rule."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return ours.Equalize("opencv").apply(sample, rng)


@dataclass(frozen=True)
class CutOut(Operator):
    """Zero squares, which may lie partly or wholly outside the image."""

    length: Count
    num_patches: Annotated[int, number(1, 1000, whole=True)] = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        for _ in range(self.num_patches):
            top, left = (rng.draw_whole((-self.length, side)) for side in sample.size)
            sample = sample.paint((left, top, left + self.length, top + self.length), 0)
        return sample


@dataclass(frozen=True)
class ZeroChannel(Operator):
    """Append a channel of zeros."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        wider = partial(np.pad, pad_width=((0, 0), (0, 0), (0, 1)))
        return sample.filter(wider, channels=sample.picture.channels + 1)


@dataclass(frozen=True)
class DropAlpha(Operator):
    """Discard the fourth of four channels."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if sample.picture.channels != 4:
            raise TargetError(f"it needs 4 channels, and this image has {sample.picture.channels}")
        return sample.filter(itemgetter(np.s_[..., :3]), channels=3)


@dataclass(frozen=True)
class OneHot(Operator):
    """Write `image_labels` as `image_scores`, which the batch steps mix."""

    num_classes: Count
    smoothing_rate: Fraction = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if sample.image_labels is None or len(sample.image_labels) != 1:
            raise TargetError("it needs one class for the image, as Sample(image_labels=[n])")
        return sample.replace(image_scores=self.encode(sample.image_labels)[0])

    def encode(self, labels: np.ndarray) -> np.ndarray:
        if ((labels < 0) | (labels >= self.num_classes)).any():
            raise TargetError(f"the labels {labels.tolist()} do not fit {self.num_classes} classes")
        hot = labels[..., None] == np.arange(self.num_classes)
        return hot * (1 - self.smoothing_rate) + self.smoothing_rate / self.num_classes
