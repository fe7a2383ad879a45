"""Flips, resizes, borders and casts as the frameworks do them.

The filter is the framework's, keypoints keep their slots unless an order is given, and a box is
never fitted to its outline. `boxes="free"` also leaves alone a box that overhangs the image, and
`"enclose"` clips it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...geometry.matrix import translation
from ...ops import Operator, Rng
from ...ops.color import white_after
from ...ops.geometry import KeypointOrder, flipped
from ...picture import Fill, Interpolation
from ...picture.color import Gain
from ...sample import Sample
from ...sample.objects import BoxRule
from .color import as_decoded

OPENCV_FILTERS: tuple[Interpolation, ...] = ("nearest", "linear", "cubic", "area", "lanczos")


def opencv_filter(code: Any) -> Interpolation:
    if code not in range(len(OPENCV_FILTERS)):
        known = ", ".join(f"{place} {name}" for place, name in enumerate(OPENCV_FILTERS))
        raise ValueError(f"the interpolation is one of {known}; got {code!r}")
    return OPENCV_FILTERS[int(code)]


def mirrored(sample: Sample, vertical: bool = False, order: KeypointOrder = None) -> Sample:
    return flipped(sample, vertical, order or "same", "free")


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


def rescaled(sample: Sample, scale: Any, shift: Any) -> Sample:
    """`value * scale + shift` as float32, unclipped."""
    gain = Gain(scale, shift)
    return sample.recolor(gain, clip=False).cast(np.float32, white_after(sample.picture, gain))


@dataclass(frozen=True)
class CastImage(Operator):
    """Change the image's type, and not its scale."""

    dtype: Literal["float32", "float16", "float64", "uint8", "int32"] = "float32"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = as_decoded(sample)
        return sample.cast(self.dtype, sample.picture.peak)
