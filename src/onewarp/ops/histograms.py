"""Colour steps that depend on the image's histogram. They need 256 levels."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from ..errors import TargetError
from ..pipeline import Operator, Rng
from ..pipeline.arguments import Range, drawn, number
from ..render.filters.histograms import by_histogram, clahe, equalized, stretched
from ..sample import Sample
from .color import rgb


@dataclass(frozen=True)
class Equalize(Operator):
    """Flatten each channel's histogram."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return eight_bit(sample).filter(partial(by_histogram, equalized))


@dataclass(frozen=True)
class AutoContrast(Operator):
    """Stretch each channel to the full range, ignoring a share `cutoff` of pixels at each end."""

    cutoff: Annotated[float, number(0, 0.49)] = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return eight_bit(sample).filter(partial(by_histogram, partial(stretched, self.cutoff)))


@dataclass(frozen=True)
class CLAHE(Operator):
    """Equalise brightness in `tiles` x `tiles` regions, raising contrast at most `limit` times."""

    limit: Annotated[Range, drawn(1)] = (1, 4)
    tiles: Annotated[int, number(1, 64, whole=True)] = 8

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return gray_or_rgb(eight_bit(sample)).filter(
            partial(clahe, rng.draw(self.limit), self.tiles)
        )


def eight_bit(sample: Sample) -> Sample:
    if sample.picture.peak != 255:
        raise TargetError(
            f"it needs levels from 0 to 255, and this {sample.picture.dtype} image has others"
        )
    return sample


def gray_or_rgb(sample: Sample) -> Sample:
    return sample if sample.picture.channels == 1 else rgb(sample)
