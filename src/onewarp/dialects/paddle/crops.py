"""Paddle's crops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from ...geometry import boxes as upright
from ...geometry import search
from ...geometry.overlap import coverage
from ...geometry.search import Acceptance, Proposal, Rect, Search
from ...geometry.size import as_size, scaled
from ...ops import Operator, Rng
from ...ops.crops import Thresholds, with_sides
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
from .arguments import Interp, PositiveSpan, Sizes, Switch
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
        if self.aspect_ratio:
            proposal = Proposal(search.SCALE, self.scaling, self.aspect_ratio, far_edges=False)
        else:
            proposal = Proposal(search.SIDES_HEIGHT_FIRST, self.scaling, (0.5, 2), far_edges=False)
        thresholds = [*self.thresholds, None] if self.allow_no_crop else self.thresholds
        return _searched(self, sample, proposal, thresholds, rng)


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
        proposal = Proposal(search.PIXELS, sorted(as_size(rng.choice(self.cropsizes))))
        return _searched(self, sample, proposal, self.thresholds, rng)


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
        proposal = Proposal(search.CAFFE)
        for window in _windows(sample, self.batch_sampler, proposal, self.satisfy_all, rng):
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
        if square:
            rows, proposal = self.batch_sampler, Proposal(search.CAFFE_SQUARE)
        else:
            rows = self.anchor_sampler or ()
            proposal = Proposal(search.ANCHORED, anchors=self.das_anchor_scales, target=side)
        for window in _windows(sample, rows, proposal, False, rng):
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
    proposal: Proposal,
    thresholds: Sequence[float | None],
    rng: Rng,
) -> Sample:
    """A threshold of None ends the search, with no crop."""
    boxes = sample.objects.boxes
    if not len(boxes):
        return sample
    which = search.EVERY if op.cover_all_box else search.ANY
    for threshold in rng.permutation(thresholds):
        if threshold is None:
            break
        acceptance = Acceptance(
            threshold, by_coverage=op.ioumode == "iof", boxes=which, needs_center=True
        )
        window = Search(boxes, sample.size, rng.bits()).first(proposal, acceptance, op.num_attempts)
        if window:
            cropped = _cropped(sample.select(partial(_centered_in, rng.note(window))), window)
            if op.is_mask_crop and "outlined" in cropped.objects.columns:
                cropped = cropped.select(_outline_left)
            return cropped if len(cropped.objects.boxes) else sample
    return sample


def _windows(
    sample: Sample, rows: Sequence[Sequence[float]], proposal: Proposal, every_box: bool, rng: Rng
) -> list[Rect]:
    """The windows that the rows of a sampler accept and that hold a pixel, in random order."""
    searching, found = Search(sample.objects.boxes, sample.size, rng.bits()), []
    for quota, tries, least, most, narrowest, widest, *bounds in rows:
        own = proposal._replace(scale=(least, most), aspect=(narrowest, widest))
        found += searching.several(
            own, _bounded(*bounds, every_box=every_box), int(tries), int(quota)
        )
    return rng.permutation([(x1, y1, x2, y2) for x1, y1, x2, y2 in found if x1 < x2 and y1 < y2])


def _bounded(
    least_iou: float,
    most_iou: float,
    least_coverage: float = 0,
    most_coverage: float = 0,
    *,
    every_box: bool,
) -> Acceptance:
    """A bound of 0 is none. Those on coverage count only if IoU has none."""
    which = search.EVERY if every_box else search.ANY
    if least_iou or most_iou:
        return Acceptance(least_iou, most_iou or math.inf, boxes=which)
    if least_coverage or most_coverage:
        return Acceptance(least_coverage, most_coverage or math.inf, by_coverage=True, boxes=which)
    return Acceptance(0, boxes=search.EVERY)


def _centered_in(window: Rect, sample: Sample) -> np.ndarray:
    return search.centered(sample.objects.boxes, window, True)


def _survivors(window: Sequence[int], least_share: float, sample: Sample) -> np.ndarray:
    """The boxes centred in a window, edges included, that fill a share of it."""
    boxes, frame = sample.objects.boxes, np.array([window], np.float64)
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    inside = coverage(boxes, window) * upright.area(boxes)
    centered = ((centers >= frame[:, :2]) & (centers <= frame[:, 2:])).all(1)
    return centered & (inside > 0) & (inside >= least_share * upright.area(frame))


def _outline_left(sample: Sample) -> np.ndarray:
    objects = sample.objects
    return (np.diff(objects.outlines.objects) > 0) | ~objects.columns["outlined"]


def _over_a_pixel(sample: Sample) -> np.ndarray:
    return upright.area(sample.objects.boxes) > 1
