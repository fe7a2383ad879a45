"""The detection augmenters."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import field
from functools import partial
from typing import Annotated, Any

import numpy as np

from ...geometry.overlap import coverage
from ...geometry.search import AREA, EVERY_TOUCHED, Acceptance, Proposal, Rect, Search, just_over
from ...ops import Operator, Rng
from ...ops.geometry import flipped
from ...pipeline.arguments import Channels, Fraction, number, one_or
from ...sample import Sample
from ..common.color import as_decoded
from ..common.geometry import on_canvas
from .base import _DetectionAugmenter, _ImageAugmenter, as_operator, augmenter, container_dump

Span = Annotated[Any, one_or(2, number(), "a range (low, high)")]
Attempts = Annotated[int, number(0, 10_000, whole=True)]
Share = Annotated[float, number()]


@augmenter
class DetBorrowAug(_DetectionAugmenter):
    """Run an image augmenter."""

    augmenter: _ImageAugmenter

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "augmenter", as_operator(self.augmenter))
        if not isinstance(self.augmenter, _ImageAugmenter):
            raise TypeError(
                f"DetBorrowAug takes an image augmenter, such as ResizeAug; got {self.augmenter!r}"
            )

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rng.run(self.augmenter, sample)

    def dumps(self) -> Any:
        return container_dump(self, self.augmenter)


@augmenter
class DetRandomSelectAug(_DetectionAugmenter):
    """Run one of `aug_list`, or with probability `skip_prob` none."""

    aug_list: Any
    skip_prob: Fraction = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        listed = self.aug_list if isinstance(self.aug_list, list | tuple) else [self.aug_list]
        object.__setattr__(self, "aug_list", tuple(map(as_operator, listed)))
        for member in self.aug_list:
            if not isinstance(member, Operator) or isinstance(member, _ImageAugmenter):
                raise ValueError(
                    "aug_list takes detection augmenters, and image augmenters inside a "
                    f"DetBorrowAug; got {member!r}"
                )

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not self.aug_list or rng.chance(self.skip_prob):
            return sample
        return rng.run(rng.choice(self.aug_list), sample)

    def dumps(self) -> Any:
        return container_dump(self, self.aug_list)


@augmenter
class DetHorizontalFlipAug(_DetectionAugmenter):
    """Mirror left and right, with probability `p`. Keypoint pairs swap."""

    p: Fraction = field(kw_only=False)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return flipped(sample, False, None, "free")


class _Ranged(_DetectionAugmenter):
    """Ranges that no window can meet switch the step off."""

    aspect_ratio_range: Any
    area_range: Any
    least_area: float

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "aspect_ratio_range", "area_range":
            if not isinstance(value := getattr(self, name), tuple):
                object.__setattr__(self, name, (value, value))
        if not self.enabled:
            warnings.warn(
                f"{type(self).__name__} will do nothing. Its ranges must be (low, high), with "
                f"ratios above 0 and an area that reaches past {self.least_area}; got "
                f"aspect_ratio_range={self.aspect_ratio_range} and area_range={self.area_range}",
                stacklevel=4,
            )

    @property
    def enabled(self) -> bool:
        (narrowest, widest), (least, most) = self.aspect_ratio_range, self.area_range
        return 0 < narrowest <= widest and least <= most and most > self.least_area


@augmenter
class DetRandomCropAug(_Ranged):
    """Look for a window that holds more than `min_object_covered` of every object that it
    touches. An object with no more than `min_eject_coverage` inside is dropped."""

    min_object_covered: Share = 0.1
    aspect_ratio_range: Span = (0.75, 1.33)
    area_range: Span = (0.05, 1.0)
    min_eject_coverage: Share = 0.3
    max_attempts: Attempts = 50
    least_area = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not self.enabled or not len(sample.objects.boxes):
            return sample
        least, kept = just_over(self.min_object_covered), just_over(max(self.min_eject_coverage, 0))
        window = Search(sample.objects.boxes, sample.size, rng.bits()).first(
            Proposal(AREA, self.area_range, self.aspect_ratio_range),
            Acceptance(least, by_coverage=True, boxes=EVERY_TOUCHED, needs_share=kept),
            self.max_attempts,
        )
        if window is None:
            return sample
        return sample.select(partial(_retained, rng.note(window), kept)).crop(
            window, boxes="enclose"
        )


@augmenter
class DetRandomPadAug(_Ranged):
    """Put the image anywhere on a canvas of `area_range` times its area."""

    aspect_ratio_range: Span = (0.75, 1.33)
    area_range: Span = (1.0, 3.0)
    max_attempts: Attempts = 50
    pad_val: Channels = (128, 128, 128)
    least_area = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not self.enabled:
            return sample
        sample, (height, width) = as_decoded(sample), sample.size
        areas = [max(share, 0) * height * width for share in self.area_range]
        for _ in range(self.max_attempts):
            ratio = rng.uniform(*self.aspect_ratio_range)
            low, high = (round(math.sqrt(area / ratio)) for area in areas)
            if round(low * ratio) < width:
                low = math.floor((width + 0.499999) / ratio)
            tall = rng.integers(min(max(low, height), high), high, endpoint=True)
            wide = round(tall * ratio)
            if tall >= height + 2 and wide >= width + 2:
                left, top = rng.integers(wide - width + 1), rng.integers(tall - height + 1)
                return on_canvas(sample, (tall, wide), left, top, self.fill(sample))
        return sample

    def fill(self, sample: Sample) -> Sequence[float]:
        values = sample.picture.per_channel(self.pad_val, "pad_val")
        if sample.picture.dtype == np.uint8:
            return [min(max(round(value), 0), 255) for value in values]
        return values


def _retained(window: Rect, least: float, sample: Sample) -> np.ndarray:
    return coverage(sample.objects.boxes, window) >= least
