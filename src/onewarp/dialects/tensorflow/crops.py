"""Crops. They keep an object by the share of its box that is inside, and may keep none."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...geometry.overlap import coverage
from ...geometry.search import AREA, Acceptance, Proposal, Rect, Search
from ...ops import Operator, Rng
from ...ops.crops import Aspects, Shares
from ...pipeline.arguments import Count, Fraction, Positive
from ...sample import Sample
from .draws import below, trunc
from .geometry import Method, rescaled_by
from .padding import Color, Pixels, Ratios, padded

TRIES = 100


def cropped(sample: Sample, window: Rect, threshold: float = 0.0, clip: bool = True) -> Sample:
    kept = sample.select(partial(_covered, window, threshold))
    result = kept.crop(window, boxes="enclose" if clip else "free")
    if clip and "densepose" in result.objects.columns:
        return result.through(_compacted)
    return result


def compact(points: np.ndarray) -> np.ndarray:
    """DensePose points moved to the front of their rows, with no slot to spare."""
    empty = points[..., 2] == 0
    order = empty.argsort(1, kind="stable")[:, : (~empty).sum(1).max(initial=0)]
    return np.take_along_axis(points, order[..., None], 1)


@dataclass(frozen=True)
class RandomCropImage(Operator):
    """Look for a window that holds a share `min_object_covered` of some object's box."""

    min_object_covered: Fraction = 1.0
    aspect_ratio_range: Aspects = (0.75, 1.33)
    area_range: Shares = (0.1, 1.0)
    overlap_thresh: Fraction = 0.3
    clip_boxes: bool = True
    random_coef: Fraction = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if rng.chance(self.random_coef):
            return sample
        proposal = Proposal(AREA, self.area_range, self.aspect_ratio_range, far_edges=False)
        acceptance = Acceptance(self.min_object_covered, by_coverage=True)
        search = Search(_in_whole_pixels(sample), sample.size, rng.bits())
        window = search.first(proposal, acceptance, TRIES) or (0, 0, *sample.size[::-1])
        return cropped(sample, rng.note(window), self.overlap_thresh, self.clip_boxes)


@dataclass(frozen=True)
class RandomCropPadImage(RandomCropImage):
    """Crop, then pad to ratios of the size before the crop."""

    min_padded_size_ratio: Ratios = (1.0, 1.0)
    max_padded_size_ratio: Ratios = (2.0, 2.0)
    pad_color: Color = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        least, most = (
            [trunc(ratio * side) for ratio, side in zip(ratios, sample.size, strict=True)]
            for ratios in (self.min_padded_size_ratio, self.max_padded_size_ratio)
        )
        return padded(super().apply(sample, rng), least, most, self.pad_color, rng)


@dataclass(frozen=True)
class RandomCropToAspectRatio(Operator):
    """The largest window of this shape, anywhere or in the middle."""

    aspect_ratio: Positive = 1.0
    overlap_thresh: Fraction = 0.3
    clip_boxes: bool = True
    center_crop: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = sample.size
        if width / height > self.aspect_ratio:
            width = max(round(height * self.aspect_ratio), 1)
        else:
            height = max(round(width / self.aspect_ratio), 1)
        top, left = (
            slack // 2 if self.center_crop else rng.integers(slack + 1)
            for slack in (sample.size[0] - height, sample.size[1] - width)
        )
        window = left, top, left + width, top + height
        return cropped(sample, window, self.overlap_thresh, self.clip_boxes)


@dataclass(frozen=True)
class RandomSquareCropByScale(Operator):
    """CenterNet's crop: a square that may overhang the image, about a point off its border."""

    max_border: Pixels = 128
    scale_min: Positive = 0.6
    scale_max: Positive = 1.3
    num_scales: Count = 8

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        step = (self.scale_max - self.scale_min) / max(self.num_scales - 1, 1)
        scale = self.scale_min + step * rng.integers(self.num_scales)
        side = max(trunc(scale * max(sample.size)), 1)
        top, left = (self.center(length, rng) - side // 2 for length in sample.size)
        return cropped(sample, (left, top, left + side, top + side))

    def center(self, length: int, rng: Rng) -> int:
        border: float = self.max_border
        while border > length / 2:
            border /= 2
        return below(rng, int(border), length - int(border) + 1)


@dataclass(frozen=True)
class RandomScaleCropAndPadToSquare(Operator):
    """EfficientDet's jitter: fit the image to a drawn multiple of a square, then crop or pad."""

    scale_min: Positive = 0.1
    scale_max: Positive = 2.0
    output_size: Count = 512
    resize_method: Method = "bilinear"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        scale, square = rng.uniform(self.scale_min, self.scale_max), self.output_size
        sample = rescaled_by(sample, scale * square / max(sample.size), self.resize_method)
        top, left = (below(rng, 0, side - square) for side in sample.size)
        return cropped(sample, (left, top, left + square, top + square))


def _covered(window: Rect, threshold: float, sample: Sample) -> np.ndarray:
    shares = coverage(sample.objects.boxes, window)
    return shares >= threshold if threshold else shares > 0


def _compacted(sample: Sample) -> Sample:
    return sample.replace(densepose=compact(sample.objects.columns["densepose"]))


def _in_whole_pixels(sample: Sample) -> np.ndarray:
    """The boxes that hold a pixel of the image. Without any boxes, the image is the one box."""
    boxes, frame = sample.objects.boxes, np.array(sample.size[::-1] * 2, np.float32)
    if not len(boxes):
        return np.array([[0, 0, *frame[2:]]], np.float32)
    whole = np.floor(np.minimum(np.maximum(boxes, 0), frame))
    return whole[(whole[:, 2] > whole[:, 0]) & (whole[:, 3] > whole[:, 1])]
