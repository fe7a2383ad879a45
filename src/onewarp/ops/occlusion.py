"""Steps that cover part of the image.

Covered pixels leave masks, keypoints there become hidden, and an object is dropped once more than
a share `max_covered` of it is gone. Boxes keep their size: the object is still there, behind.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from ..pipeline import Operator, Rng
from ..pipeline.arguments import (
    ABOVE_ZERO,
    Drawn,
    DrawnFraction,
    Fill,
    Fraction,
    Range,
    drawn,
)
from ..render.filters.veils import erased, grid_of_squares
from ..sample import Sample
from .geometry import FixedFill


@dataclass(frozen=True)
class Cutout(Operator):
    """Fill `holes` rectangles, each side a share `size` of the image's."""

    holes: Annotated[int | tuple[int, int], drawn(0, 1000, whole=True)] = (1, 4)
    size: DrawnFraction = (0.1, 0.3)
    fill: Fill = 0
    max_covered: Fraction = 0.8

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        cover = np.zeros(sample.size, bool)
        for _ in range(rng.draw_whole(self.holes)):
            height, width = (round(side * rng.draw(self.size)) for side in sample.size)
            left, top = (
                rng.integers(sample.size[1] - width + 1),
                rng.integers(sample.size[0] - height + 1),
            )
            cover[top : top + height, left : left + width] = True
            sample = sample.paint((left, top, left + width, top + height), self.fill)
        return sample.through(partial(_covered, cover, self.max_covered))


@dataclass(frozen=True)
class GridMask(Operator):
    """Fill a grid of squares (Chen et al., 2020). The `period` is a share of the short side,
    each square's side a share `ratio` of the period, and `rotate` is in degrees."""

    period: Annotated[Range, drawn(ABOVE_ZERO, 1)] = (0.1, 0.4)
    ratio: DrawnFraction = 0.4
    rotate: Drawn = 0
    fill: FixedFill = 0
    max_covered: Fraction = 0.8

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        period = max(rng.draw(self.period) * min(sample.size), 2)
        ratio, angle = rng.draw(self.ratio), math.radians(rng.draw(self.rotate))
        cover = grid_of_squares(sample.size, period, ratio, angle, (rng.random(), rng.random()))
        sample = sample.filter(
            partial(erased, cover, sample.picture.per_channel(self.fill, "fill"))
        )
        return sample.through(partial(_covered, cover, self.max_covered))


def _covered(cover: np.ndarray, most: float, sample: Sample) -> Sample:
    least = sample.objects.columns["visible"] * np.float32(1 - most)
    hidden = sample.with_parts(objects=sample.objects.with_columns(least_visible=least)).hide(cover)
    columns = dict(hidden.objects.columns)
    kept = columns["visible"] >= columns.pop("least_visible")
    return hidden.with_parts(objects=hidden.objects._replace(columns=columns)).select(kept)
