"""Steps that touch no pixel: which objects stay, and how the result is read."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ..geometry.boxes import BoxFormat
from ..kernels.jit import kernel
from ..pipeline import Operator, Rng
from ..pipeline.arguments import Amount, Fraction, number
from ..render import Layout
from ..sample import Sample
from ..sample.output import OutputFormat


@dataclass(frozen=True)
class FilterBoxes(Operator):
    """Drop objects with a side under `min_size` pixels or a box under `min_area`, with less than
    `min_visible` of themselves left, or longer than `max_aspect` times their width; and crowds
    unless `crowd`."""

    min_size: Amount = 1.0
    min_visible: Fraction = 0.0
    max_aspect: Annotated[float | None, number(1)] = None
    crowd: bool = True
    min_area: Amount = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.select(self.keeps)

    def keeps(self, sample: Sample) -> np.ndarray:
        columns = sample.objects.columns
        limits = float(self.min_size), float(self.min_visible), float(self.max_aspect or math.inf)
        kept = _large_enough(columns["boxes"], columns["visible"], *limits, float(self.min_area))
        return kept if self.crowd else kept & ~columns["crowd"]


@dataclass(frozen=True)
class Format(Operator):
    """Set how the result is read, here and in batches. Later steps are not affected.

    `normalized` gives boxes and keypoints as fractions of the image. Masks are rendered at
    1 / `mask_stride`; with `mask_ids` they are one map, in which object n is n + 1. What is not
    given is the usual (pixel xyxy, HWC, a stack of whole masks), or with `keep` stays as an
    earlier step set it.
    """

    boxes: Literal[BoxFormat, None] = None
    normalized: bool | None = None
    layout: Literal[Layout, None] = None
    mask_stride: Annotated[int | None, number(1, whole=True)] = None
    mask_ids: bool | None = None
    keep: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.formatted(**self._settings)

    @functools.cached_property
    def _settings(self) -> dict[str, Any]:
        fields = {
            "box_format": self.boxes,
            "normalized": self.normalized,
            "layout": self.layout,
            "mask_stride": self.mask_stride,
            "mask_ids": self.mask_ids,
        }
        given = {name: value for name, value in fields.items() if value is not None}
        return (
            given if self.keep else {name: getattr(OutputFormat(), name) for name in fields} | given
        )


@kernel
def _large_enough(
    boxes: np.ndarray, visible: np.ndarray, size: float, share: float, aspect: float, area: float
) -> np.ndarray:
    kept = np.empty(len(boxes), np.bool_)
    for n in range(len(boxes)):
        width, height = boxes[n, 2] - boxes[n, 0], boxes[n, 3] - boxes[n, 1]
        short, long = min(width, height), max(width, height)
        kept[n] = short >= size - 1e-4 and visible[n] >= share and not long > aspect * short
        kept[n] &= width * height >= area * (1 - 1e-6)
    return kept
