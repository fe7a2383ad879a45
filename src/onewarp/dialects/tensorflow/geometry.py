"""Flips, quarter turns and resizes. None of them clips a box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from ...errors import TargetError, nearest
from ...geometry.size import as_size, rounded_up
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...picture import Interpolation
from ...pipeline.arguments import Count, Fraction, Positive, Size, number, several
from ...sample import Sample
from ..common.geometry import mirrored, on_canvas, stretched
from .draws import below, trunc
from .padding import Color, fill_for

KeypointOrder = Annotated[
    Sequence[int] | None, several(None, number(0, whole=True), "a list of keypoint slots")
]
Method = Literal["bilinear", "nearest", "bicubic", "area"]
FILTERS: dict[str, Interpolation] = {
    "bilinear": "linear", "nearest": "nearest", "bicubic": "cubic", "area": "area",
}  # fmt: skip
# The members of `tf.image.ResizeMethod`, in the order of their values in TensorFlow 1.
METHODS = dict(zip(("BILINEAR", "NEAREST_NEIGHBOR", "BICUBIC", "AREA"), FILTERS, strict=True))


class TrueShape(NamedTuple):
    """The image's shape before any padding."""

    height: int
    width: int
    channels: int

    def shown(self) -> dict[str, tuple[int, ...]]:
        return {"true_image_shape": tuple(self)}


@dataclass(frozen=True)
class RandomHorizontalFlip(Operator):
    """Mirror left and right. Keypoint slot `k` takes slot `keypoint_flip_permutation[k]`."""

    keypoint_flip_permutation: KeypointOrder = None
    probability: Fraction = 0.5
    vertical = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        order, points = self.keypoint_flip_permutation, sample.objects.columns.get("keypoints")
        if order is None and points is not None and points.shape[1]:
            if sample.keypoint_pairs is None:
                raise TargetError("it needs a keypoint_flip_permutation to mirror keypoints")
            order = sample.objects.symmetry.order(points.shape[1])
        return mirrored(sample, self.vertical, order) if rng.chance(self.probability) else sample


@dataclass(frozen=True)
class RandomVerticalFlip(RandomHorizontalFlip):
    """Mirror top and bottom."""

    vertical = True


@dataclass(frozen=True)
class RandomRotation90(Operator):
    """One quarter turn, anticlockwise."""

    keypoint_rot_permutation: KeypointOrder = None
    probability: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.probability):
            return sample
        (height, width), order = sample.size, self.keypoint_rot_permutation
        turn = (0.0, 1.0, 0.0, -1.0, 0.0, float(width), 0.0, 0.0, 1.0)
        return sample.warp(turn, (width, height), boxes="free", keypoint_order=order)


@dataclass(frozen=True)
class ResizeImage(Operator):
    """Stretch to an exact size. `align_corners` is ignored: pixel centres are always kept."""

    new_height: Count = 600
    new_width: Count = 1024
    method: Method = "bilinear"
    align_corners: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return with_true_shape(resized(sample, (self.new_height, self.new_width), self.method))


@dataclass(frozen=True)
class ResizeToRange(Operator):
    """Make the short side `min_dimension`, unless the long one would pass `max_dimension`."""

    min_dimension: Count
    max_dimension: Count
    method: Method = "bilinear"
    align_corners: bool = False
    pad_to_max_dimension: bool = False
    per_channel_pad_value: Color = (0, 0, 0)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (short, long), square = sorted(sample.size), (self.max_dimension,) * 2
        # Dividing last keeps a half exact, so that it goes to the even neighbour.
        size = [
            round(min(side * self.min_dimension / short, side * self.max_dimension / long))
            for side in sample.size
        ]
        sample = with_true_shape(resized(sample, size, self.method))
        if not self.pad_to_max_dimension:
            return sample
        fill = fill_for(sample, self.per_channel_pad_value)
        return sample if sample.size == square else on_canvas(sample, square, fill=fill)


@dataclass(frozen=True)
class ResizeToMinDimension(Operator):
    """Enlarge an image whose short side is under `min_dimension`."""

    min_dimension: Count = 600
    method: Method = "bilinear"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        short = min(sample.size)
        size = [side * max(self.min_dimension, short) // short for side in sample.size]
        return with_true_shape(resized(sample, size, self.method))


@dataclass(frozen=True)
class ResizeToMaxDimension(Operator):
    """Shrink an image whose long side is over `max_dimension`."""

    max_dimension: Count = 600
    method: Method = "bilinear"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        long = max(sample.size)
        size = [side * min(self.max_dimension, long) // long for side in sample.size]
        return with_true_shape(resized(sample, size, self.method))


@dataclass(frozen=True)
class ResizePadToMultiple(Operator):
    """Pad the bottom and right with 0 up to a multiple."""

    multiple: Count = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return on_canvas(with_true_shape(sample), rounded_up(sample.size, self.multiple))


@dataclass(frozen=True)
class RandomImageScale(Operator):
    """Scale both sides by one drawn ratio."""

    min_scale_ratio: Positive = 0.5
    max_scale_ratio: Positive = 2.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rescaled_by(sample, rng.uniform(self.min_scale_ratio, self.max_scale_ratio))


@dataclass(frozen=True)
class RandomDownscaleToTargetPixels(Operator):
    """Lose detail: shrink an image that has more than a drawn number of pixels."""

    min_target_pixels: Count = 300000
    max_target_pixels: Count = 800000
    random_coef: Fraction = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if rng.chance(self.random_coef):
            return sample
        share = below(rng, self.min_target_pixels, self.max_target_pixels) / math.prod(sample.size)
        if share >= 1:
            return sample
        # Rendered at this size, so that no later enlargement can read the source's detail.
        return rescaled_by(sample, math.sqrt(share)).filter(np.asarray)


@dataclass(frozen=True)
class RandomResizeMethod(Operator):
    """Stretch to `target_size` with any of the four methods."""

    target_size: Size

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return resized(sample, as_size(self.target_size), rng.choice(tuple(FILTERS)))


def method_of(value: Any) -> str:
    """A method, from its name in either case or from its number."""
    known: dict[Any, str] = {**METHODS, "NEAREST": "nearest", **dict(enumerate(FILTERS))}
    if (key := value if isinstance(value, int) else str(value).upper()) not in known:
        raise ValueError(f"there is no method {value}; {nearest(str(key), METHODS)}")
    return known[key]


def resized(sample: Sample, size: Sequence[int], method: str = "bilinear") -> Sample:
    sample = as_float(sample)
    return sample if tuple(size) == sample.size else stretched(sample, size, FILTERS[method])


def rescaled_by(sample: Sample, factor: float, method: str = "bilinear") -> Sample:
    return resized(sample, [trunc(side * factor) for side in sample.size], method)


def with_true_shape(sample: Sample) -> Sample:
    return sample.with_dialect_state(TrueShape(*sample.size, sample.picture.channels))
