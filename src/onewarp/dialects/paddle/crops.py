"""Paddle's crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from ...geometry import boxes as upright
from ...geometry.size import as_size, scaled
from ...ops import Operator, Rng
from ...ops.crops import with_sides
from ...pipeline.arguments import (
    ABOVE_ZERO,
    Amount,
    Channels,
    Count,
    Fraction,
    Size,
    number,
    several,
)
from ...pipeline.arguments import size as _size
from ...sample import Sample
from ..common.geometry import stretched
from . import searches
from .arguments import Interp, PositiveSpan, Sizes, Switch, Thresholds
from .resizing import resize, stretch
from .state import reframed, zero_filled

Tries = Annotated[int, number(0, 10**5, whole=True)]


def _aspects(value: Any) -> None:
    if value is not None:
        several(2, number(ABOVE_ZERO), "a range [low, high], or null")(value)


def _rows(length: int, scaled: bool = True) -> Any:
    def check(row: Any) -> None:
        several(length, number(0, 10**5), f"rows of {length} numbers")(row)
        if row[0] % 1 or row[1] % 1 or (scaled and not min(row[2:4])):
            raise ValueError("a row starts with a whole quota, whole tries and two scales above 0")

    return lambda rows: rows == () or several(None, check, "a list of rows")(rows)


@dataclass(frozen=True)
class RandomCrop(Operator):
    """SSD's crop: go through the thresholds in random order, until a window meets one."""

    aspect_ratio: Annotated[tuple[float, float] | None, _aspects] = (0.5, 2.0)
    thresholds: Thresholds = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)
    scaling: PositiveSpan = (0.3, 1.0)
    num_attempts: Tries = 50
    allow_no_crop: Switch = True
    cover_all_box: Switch = False
    is_mask_crop: Switch = False
    ioumode: Literal["iou", "iof"] = "iou"
    prob: Fraction = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.prob):
            return sample
        how = searches.BY_ASPECT if self.aspect_ratio else searches.BY_SIDES
        sides = *self.scaling, *(self.aspect_ratio or (0, 0))
        return _searched(self, sample, how, sides, self.allow_no_crop, rng)


@dataclass(frozen=True)
class RandomResizeCrop(Operator):
    """Resize to one of `resizes`, then look for a window with sides in one of `cropsizes`."""

    resizes: Sizes
    cropsizes: Sizes
    prob: Fraction = 0.5
    mode: str = "short"
    keep_ratio: Switch = True
    interp: Interp = 1
    num_attempts: Tries = 3
    cover_all_box: Switch = False
    allow_no_crop: Switch = False  # it has no effect in Paddle either
    thresholds: Thresholds = (0.3, 0.5, 0.7)
    is_mask_crop: Switch = False
    ioumode: Literal["iou", "iof"] = "iou"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.prob):
            return sample
        choose = min if self.mode == "long" else max
        sample = resize(sample, rng.choice(self.resizes), self.keep_ratio, self.interp, choose)
        sides = *sorted(as_size(rng.choice(self.cropsizes))), 0, 0
        return _searched(self, sample, searches.IN_PIXELS, sides, False, rng)


@dataclass(frozen=True)
class RandomSizeCrop(Operator):
    """Any window with sides in a range. Without `keep_empty`, not one that loses every box."""

    min_size: Count
    max_size: Count
    keep_empty: Switch = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        low, high = self.min_size, max(self.min_size, self.max_size)
        cropped = _cropped(sample, with_sides(sample, low, high, rng))
        emptied = len(sample.objects.boxes) and not len(cropped.objects.boxes)
        return sample if emptied and not self.keep_empty else cropped


@dataclass(frozen=True)
class RandomScaledCrop(Operator):
    """EfficientDet's scale jitter. A `target_size` replaces `target_dim`, and fills with grey."""

    target_dim: Count = 512
    scale_range: PositiveSpan = (0.1, 2.0)
    interp: Interp = 1
    target_size: Annotated[Size | None, _size] = None
    fill_value: Channels = None  # type: ignore[assignment]

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        share, fill = rng.uniform(*self.scale_range), self.fill_value
        height, width = as_size(self.target_size or self.target_dim)
        if self.target_size:
            factor = min(height * share / sample.size[0], width * share / sample.size[1])
            fill = (123.675, 116.28, 103.53) if fill is None else fill
        else:
            factor = int(height * share) / max(sample.size)
        sample = stretch(zero_filled(sample), scaled(sample.size, factor), self.interp)
        left = int(max(0, rng.uniform(0, sample.size[1] - width)))
        top = int(max(0, rng.uniform(0, sample.size[0] - height)))
        window = left, top, left + width, top + height
        return sample.crop(window, fill=fill or 0, boxes="enclose").select(_over_a_pixel)


@dataclass(frozen=True)
class CropWithSampling(Operator):
    """Caffe's batch sampler. A row is a quota, tries, and bounds on scale, aspect and IoU."""

    batch_sampler: Annotated[Sequence[Sequence[float]], _rows(8)]
    satisfy_all: Switch = False
    avoid_no_bbox: Switch = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        rows = [(*row, 0, 0) for row in self.batch_sampler]
        for window in _windows(sample, rows, searches.OBLONG, self.satisfy_all, rng):
            kept = sample.select(partial(_survivors, window, 0))
            if len(kept.objects.boxes) or not self.avoid_no_bbox:
                return _cropped(kept, rng.note(window))
        return sample


@dataclass(frozen=True)
class CropWithDataAchorSampling(Operator):
    """PyramidBox's crop: a square from `batch_sampler` with probability `sampling_prob`, else
    one that brings a face to an anchor's size. Rows end with bounds on coverage."""

    batch_sampler: Annotated[Sequence[Sequence[float]], _rows(10)]
    anchor_sampler: Annotated[Sequence[Sequence[float]] | None, _rows(10, scaled=False)] = None
    target_size: Annotated[int | None, number(1, whole=True)] = None
    das_anchor_scales: Annotated[
        Sequence[float], several(None, number(ABOVE_ZERO), "a list of sizes")
    ] = (16, 32, 64, 128)
    sampling_prob: Fraction = 0.5
    min_size: Amount = 8.0
    avoid_no_bbox: Switch = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target_size is None:
            raise ValueError("it needs a target_size, such as 640")
        if self.anchor_sampler is None and self.sampling_prob < 1:
            raise ValueError("it needs an anchor_sampler, unless sampling_prob is 1")
        if len(self.das_anchor_scales) < 2:
            raise ValueError("it needs at least two das_anchor_scales")

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        square, side = rng.chance(self.sampling_prob), self.target_size or 1
        rows = self.batch_sampler if square else self.anchor_sampler or ()
        how = searches.SQUARE if square else searches.ANCHORED
        for window in _windows(sample, rows, how, False, rng, side, self.das_anchor_scales):
            kept = sample.select(partial(_survivors, window, (self.min_size / side) ** 2))
            if len(kept.objects.boxes) or not self.avoid_no_bbox:
                kept = zero_filled(kept).crop(rng.note(window), boxes="enclose")
                return reframed(kept if square else stretched(kept, (side, side), "area"))
        return sample


def _cropped(sample: Sample, window: Sequence[int]) -> Sample:
    return reframed(sample.crop(window, boxes="enclose"))


def _searched(
    op: RandomCrop | RandomResizeCrop,
    sample: Sample,
    how: int,
    sides: Sequence[float],
    may_stop: bool,
    rng: Rng,
) -> Sample:
    boxes = sample.objects.boxes
    rules = how, op.num_attempts, bool(op.cover_all_box), op.ioumode == "iof"
    for threshold in rng.permutation([*op.thresholds, *[None] * may_stop]) if len(boxes) else ():
        if threshold is None:
            break
        limits = np.array((*sample.size, *sides, threshold), np.float64)
        window = searches.search(boxes, limits, *rules, np.uint64(rng.bits()))
        if window[2]:
            cropped = _cropped(sample.select(partial(_centered_in, rng.note(window))), window)
            if op.is_mask_crop and "outlined" in cropped.objects.columns:
                cropped = cropped.select(_outline_left)
            return cropped if len(cropped.objects.boxes) else sample
    return sample


def _windows(
    sample: Sample,
    rows: Sequence[Sequence[float]],
    how: int,
    every_box: bool,
    rng: Rng,
    target: int = 0,
    scales: Sequence[float] = (),
) -> list[list[int]]:
    """The accepted windows that hold a pixel, in random order."""
    found = searches.sample_windows(
        sample.objects.boxes,
        np.array(rows, np.float64).reshape(-1, 10),
        np.array((*sample.size, target), np.float64),
        np.array(scales, np.float64),
        how,
        bool(every_box),
        np.uint64(rng.bits()),
    )
    return rng.permutation([w for w in found.tolist() if w[0] < w[2] and w[1] < w[3]])


def _centered_in(window: Sequence[int], sample: Sample) -> np.ndarray:
    return searches.centered(sample.objects.boxes, *window)


def _survivors(window: Sequence[int], least_share: float, sample: Sample) -> np.ndarray:
    """The boxes centred in a window, edges included, that fill a share of it."""
    boxes, frame = sample.objects.boxes, np.array([window], np.float64)
    centers, inside = (boxes[:, :2] + boxes[:, 2:]) / 2, upright.overlap(boxes, frame)[:, 0]
    centered = ((centers >= frame[:, :2]) & (centers <= frame[:, 2:])).all(1)
    return centered & (inside > 0) & (inside >= least_share * upright.area(frame))


def _outline_left(sample: Sample) -> np.ndarray:
    objects = sample.objects
    return (np.diff(objects.outlines.objects) > 0) | ~objects.columns["outlined"]


def _over_a_pixel(sample: Sample) -> np.ndarray:
    return upright.area(sample.objects.boxes) > 1
