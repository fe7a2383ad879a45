"""Flips, resizes, borders and casts as the frameworks do them.

They differ from ours in three ways: the filter is the framework's, keypoints keep their slots
unless an order is given, and a box is never fitted to its outline. `boxes="free"` also leaves
alone a box that overhangs the image, and `"enclose"` clips it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np

from ...geometry.matrix import translation
from ...ops import Operator, Rng
from ...picture import Fill, Interpolation
from ...picture.color import Gain
from ...pipeline.arguments import Channels, Fraction, Size, number, several
from ...sample import Sample
from ...sample.objects import BoxRule

OPENCV_FILTERS: tuple[Interpolation, ...] = ("nearest", "linear", "cubic", "area", "lanczos")

KeypointOrder = Annotated[
    Sequence[int] | None, several(None, number(0, whole=True), "a list of keypoint slots")
]


def opencv_filter(code: Any) -> Interpolation:
    if code not in range(len(OPENCV_FILTERS)):
        known = ", ".join(f"{place} {name}" for place, name in enumerate(OPENCV_FILTERS))
        raise ValueError(f"the interpolation is one of {known}; got {code!r}")
    return OPENCV_FILTERS[int(code)]


def same_slots(sample: Sample) -> Sequence[int] | None:
    """The `keypoint_order` under which a mirror swaps no pair."""
    points = sample.objects.columns.get("keypoints")
    return None if points is None else range(points.shape[1])


def flipped(
    sample: Sample,
    vertical: bool = False,
    order: Sequence[int] | None = None,
    boxes: BoxRule = "free",
) -> Sample:
    height, width = map(float, sample.size)
    rows = (1.0, 0.0, 0.0, 0.0, -1.0, height) if vertical else (-1.0, 0.0, width, 0.0, 1.0, 0.0)
    return sample.warp(
        (*rows, 0.0, 0.0, 1.0), boxes=boxes, keypoint_order=order or same_slots(sample)
    )


def stretched(
    sample: Sample,
    size: Sequence[int],
    interpolation: Interpolation = "linear",
    boxes: BoxRule = "free",
) -> Sample:
    """Resize to (height, width). A side that a formula rounded to nothing gets one pixel."""
    size = max(size[0], 1), max(size[1], 1)
    return sample.resize(size, interpolation=interpolation, boxes=boxes)


def on_canvas(
    sample: Sample,
    size: Sequence[int],
    left: int = 0,
    top: int = 0,
    fill: Fill = 0,
    boxes: BoxRule = "free",
) -> Sample:
    """Put the image's corner at a place on a canvas of (height, width)."""
    return sample.warp(translation(left, top), size, fill=fill, boxes=boxes)


def as_float(sample: Sample) -> Sample:
    """The same values as float32, so that nothing is rounded or saturated from here on."""
    picture = sample.picture
    return sample if picture.dtype == np.float32 else sample.cast(np.float32, picture.peak)


def rescaled(sample: Sample, scale: Any, shift: Any) -> Sample:
    """`value * scale + shift` as float32, unclipped. Only a plain scale leaves a known white."""
    peak = sample.picture.peak
    scales = sample.picture.per_channel(scale, "scale")
    shifts = sample.picture.per_channel(shift, "shift")
    plain = not any(shifts) and len(set(scales)) == 1 and scales[0] > 0
    changed = sample.recolor(Gain(scales, shifts), clip=False)
    return changed.cast(np.float32, peak * scales[0] if peak and plain else None)


@dataclass(frozen=True)
class Mirror(Operator):
    """Flip. Keypoint slot `k` takes slot `keypoint_order[k]`; by default, each keeps its own."""

    vertical: bool = False
    keypoint_order: KeypointOrder = None
    boxes: BoxRule = "free"
    p: Fraction = field(default=0.5, kw_only=True)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return flipped(sample, self.vertical, self.keypoint_order, self.boxes)


@dataclass(frozen=True)
class Stretch(Operator):
    """Resize to exactly `size`, with a named filter."""

    size: Size
    interpolation: Interpolation = "linear"
    boxes: BoxRule = "free"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.resize(self.size, interpolation=self.interpolation, boxes=self.boxes)


@dataclass(frozen=True)
class CastImage(Operator):
    """Change the image's type, and not its scale."""

    dtype: Literal["float32", "float16", "float64", "uint8", "int32"] = "float32"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.cast(self.dtype, sample.picture.peak)


def _divisors(value: Any) -> None:
    if not np.all(value):
        raise ValueError("it cannot divide by 0")


@dataclass(frozen=True)
class Standardize(Operator):
    """`(value * scale - mean) / std` as float32, in the image's own units and unclipped."""

    mean: Channels = 0
    std: Annotated[Channels, _divisors] = 1
    scale: Annotated[float, number()] = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        means = sample.picture.per_channel(self.mean, "mean")
        stds = sample.picture.per_channel(self.std, "std")
        shifts = [-mean / std for mean, std in zip(means, stds, strict=True)]
        return rescaled(sample, [self.scale / std for std in stds], shifts)
