"""Colour steps that depend on the image's histogram.

They work at any depth. An image without a known white keeps its own darkest and brightest values.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from ..errors import TargetError
from ..picture.coding import coding_of
from ..pipeline import Operator, Rng
from ..pipeline.arguments import Range, drawn, number
from ..render.filters.histograms import Curve, by_histogram, clahe
from ..sample import Sample


@dataclass(frozen=True)
class Equalize(Operator):
    """Flatten each channel's histogram."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return remapped(sample, equalized)


@dataclass(frozen=True)
class AutoContrast(Operator):
    """Stretch each channel to the full range, ignoring a share `cutoff` of pixels at each end."""

    cutoff: Annotated[float, number(0, 0.49)] = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return remapped(sample, partial(stretched, self.cutoff))


@dataclass(frozen=True)
class CLAHE(Operator):
    """Equalise brightness in `tiles` x `tiles` regions, raising contrast at most `limit` times.

    The channels of an image that is not RGB are equalised each by itself.
    """

    limit: Annotated[Range, drawn(1)] = (1, 4)
    tiles: Annotated[int, number(1, 64, whole=True)] = 8

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        limit = rng.draw(self.limit)
        return sample.filter(partial(clahe, limit, self.tiles, white_if_known(sample)))


def remapped(sample: Sample, curve: Curve) -> Sample:
    """Map each channel by the levels that `curve` makes of its counts, of which there are 256 if
    white is 255, and otherwise 65,536."""
    return sample.filter(partial(by_histogram, curve, white_if_known(sample)))


def white_if_known(sample: Sample) -> float | None:
    picture = sample.picture
    if picture.peak is None and coding_of(picture).peak is not None:
        raise TargetError("the image is normalised; put this step before Normalize")
    return picture.peak


def equalized(counts: np.ndarray) -> np.ndarray:
    """AutoAugment's and Pillow's curve."""
    counted = counts[counts > 0]
    step, unit = counted[:-1].sum() // 255, (len(counts) - 1) // 255
    if not step:
        return np.arange(len(counts))
    return ((counts.cumsum() - counts) * unit + step // 2) // step


def stretched(cutoff: float, counts: np.ndarray) -> np.ndarray:
    """From the darkest to the brightest level, after a share `cutoff` at each end is set aside."""
    levels, totals = np.arange(len(counts)), counts.cumsum()
    aside = int(totals[-1] * cutoff)
    low, high = totals.searchsorted(aside, "right"), totals.searchsorted(totals[-1] - aside)
    return (levels - low) * levels[-1] // (high - low) if high > low else levels
