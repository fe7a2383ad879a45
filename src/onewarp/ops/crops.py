"""Crops. Windows lie on whole pixels, so a crop alone copies."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..geometry import search
from ..geometry.search import Acceptance, Proposal, Rect, Search
from ..geometry.size import as_size
from ..picture import Interpolation
from ..pipeline import Operator, Rng
from ..pipeline.arguments import (
    ABOVE_ZERO,
    Count,
    DrawnAmount,
    Fill,
    Fraction,
    Size,
    number,
    pair,
    several,
)
from ..pipeline.generator import Generator
from ..sample import Sample

Shares = Annotated[tuple[float, float], pair(ABOVE_ZERO, 1)]
Aspects = Annotated[tuple[float, float], pair(ABOVE_ZERO)]
Scales = Annotated[Sequence[float], several(None, number(ABOVE_ZERO), "a list")]
Thresholds = Annotated[Sequence[float], several(None, number(0, 1), "a list of thresholds")]


def _window(value: Sequence[float]) -> None:
    several(4, number(), "a window (x1, y1, x2, y2)")(value)
    if round(min(value[2] - value[0], value[3] - value[1])) < 1:
        raise ValueError("a window is (x1, y1, x2, y2), at least a pixel wide and high")


@dataclass(frozen=True)
class Crop(Operator):
    """Keep the `window` x1, y1, x2, y2. Any of it that is outside the image is filled."""

    window: Annotated[Sequence[float], _window]
    fill: Fill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.crop(self.window, fill=self.fill)


@dataclass(frozen=True)
class CenterCrop(Operator):
    """The middle `size` of the image, padded if the image is smaller."""

    size: Size
    fill: Fill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = as_size(self.size)
        left, top = (sample.size[1] - width) // 2, (sample.size[0] - height) // 2
        return sample.crop((left, top, left + width, top + height), fill=self.fill)


@dataclass(frozen=True)
class RandomCrop(Operator):
    """A window of `size`, anywhere. A smaller image is padded right and bottom."""

    size: Size
    fill: Fill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.crop(anywhere(sample, *as_size(self.size), rng), fill=self.fill)


@dataclass(frozen=True)
class RandomSizeCrop(Operator):
    """DETR's crop: anywhere, with each side drawn from `sides` but no longer than the image's."""

    sides: Annotated[tuple[int, int], pair(1, whole=True)]

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.crop(with_sides(sample, *self.sides, rng))


@dataclass(frozen=True)
class ResizedCrop(Operator):
    """Crop a share `area` of the image with a log-uniform `aspect`, and stretch it to `size`."""

    size: Size
    area: Shares = (0.08, 1.0)
    aspect: Aspects = (3 / 4, 4 / 3)
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        size = share_of(sample.size, self.area, self.aspect, rng)
        cropped = sample.crop(
            anywhere(sample, *size or nearest_aspect(sample.size, self.aspect), rng)
        )
        return cropped.resize(self.size, interpolation=self.interpolation)


@dataclass(frozen=True)
class SquareCrop(Operator):
    """CenterNet's crop: a square of one of `scales` times the long side, resized to `size`. Its
    centre keeps `margin` pixels from the edges, and it may reach past them."""

    size: Count
    scales: Scales = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3)
    margin: Annotated[int, number(0, whole=True)] = 128
    fill: Fill = 0
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        side, corner = max(round(rng.choice(self.scales) * max(sample.size)), 1), []
        for length in sample.size[::-1]:
            margin = self.margin
            while length <= 2 * margin:
                margin //= 2
            corner.append(rng.integers(margin, length - margin) - side // 2)
        window = *corner, corner[0] + side, corner[1] + side
        return sample.crop(window, fill=self.fill).resize(
            self.size, interpolation=self.interpolation
        )


@dataclass(frozen=True)
class IoUCrop(Operator):
    """SSD's crop. Draw one of `thresholds`, where 1 means no crop, and look for a window that
    has that IoU with some object centred in it. Objects centred outside are dropped.

    Each side is a share `scale` of the image's. A search that fails draws a threshold again.
    """

    thresholds: Thresholds = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
    scale: Shares = (0.3, 1.0)
    aspect: Aspects = (0.5, 2.0)
    tries: Count = 40

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not len(sample.objects.boxes):
            return sample
        for _ in range(50):
            threshold = rng.choice(self.thresholds)
            if threshold == 1:
                break
            acceptance = Acceptance(_reaching(threshold), boxes=search.ANY_CENTERED)
            if window := _searched(self, sample, acceptance, rng):
                return sample.select(functools.partial(_centered_in, window)).crop(window)
        return sample


@dataclass(frozen=True)
class CoverageCrop(Operator):
    """Look for a window that holds a share `coverage` of some object's box; else do not crop.

    Each side is a share `scale` of the image's.
    """

    coverage: Fraction = 0.5
    scale: Shares = (0.3, 1.0)
    aspect: Aspects = (0.5, 2.0)
    tries: Count = 100

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        window = _searched(
            self, sample, Acceptance(_reaching(self.coverage), by_coverage=True), rng
        )
        return sample.crop(window) if window else sample


@dataclass(frozen=True)
class KeepObjectsCrop(Operator):
    """A random window that holds every box whole, and `margin` pixels around them.

    With `erosion`, it may cut that share off the width and height of the box around them all.
    """

    margin: DrawnAmount = 0
    erosion: Fraction = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        boxes, margin = sample.objects.boxes, rng.draw(self.margin)
        if not len(boxes):
            return sample
        starts, ends = [], []
        lows, highs = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
        for low, high, side in zip(lows, highs, sample.size[::-1], strict=True):
            reach = margin - (high - low) * self.erosion / 2
            start = min(max(math.floor(low - reach), 0), side - 1)
            starts.append(rng.integers(start + 1))
            ends.append((min(max(math.ceil(high + reach), start + 1), side), side + 1))
        return sample.crop([*starts, *(rng.integers(low, high) for low, high in ends)])


def anywhere(sample: Sample, height: int, width: int, rng: Generator) -> Rect:
    left = rng.integers(max(sample.size[1] - width, 0) + 1)
    top = rng.integers(max(sample.size[0] - height, 0) + 1)
    return left, top, left + width, top + height


def share_of(
    size: tuple[int, int], areas: tuple[float, float], aspects: tuple[float, float], rng: Generator
) -> tuple[int, int] | None:
    """A size with a share of the area and a log-uniform aspect, if one of ten tries fits."""
    for _ in range(10):
        area, aspect = rng.draw(areas) * size[0] * size[1], log_uniform(*aspects, rng)
        height, width = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < height <= size[0] and 0 < width <= size[1]:
            return height, width
    return None


def nearest_aspect(size: tuple[int, int], aspects: tuple[float, float]) -> tuple[int, int]:
    """The largest size within another whose width over height is in a range."""
    height, width = (
        min(size[0], round(size[1] / aspects[0])),
        min(size[1], round(size[0] * aspects[1])),
    )
    return max(height, 1), max(width, 1)


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def with_sides(sample: Sample, low: int, high: int, rng: Rng) -> Rect:
    """Anywhere, with each side drawn from `low` to `high` but no longer than the image's."""
    height, width = (rng.draw_whole((min(low, side), min(high, side))) for side in sample.size)
    return anywhere(sample, height, width, rng)


def _centered_in(window: Rect, sample: Sample) -> np.ndarray:
    return search.centered(sample.objects.boxes, window, False)


def _reaching(threshold: float) -> float:
    """The bound for an overlap: some at least, and none of `threshold` lost to rounding."""
    return max(threshold * (1 - 1e-6), ABOVE_ZERO)


def _searched(
    op: IoUCrop | CoverageCrop, sample: Sample, acceptance: Acceptance, rng: Rng
) -> Rect | None:
    proposal = Proposal(search.SIDES, op.scale, op.aspect)
    window = Search(sample.objects.boxes, sample.size, rng.bits()).first(
        proposal, acceptance, op.tries
    )
    return rng.note(window) if window else None
