"""The steps of their pipeline that no native operator does."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from ...geometry.matrix import product, translation
from ...geometry.overlap import coverage
from ...geometry.raster import rasterize
from ...ops import Affine
from ...ops.color import rgb
from ...ops.resizing import letterboxed
from ...picture import GRAY
from ...picture.color import channel_order
from ...pipeline import Operator, Rng
from ...pipeline.arguments import Amount, Fraction
from ...sample import Sample

MOST_COVERED = 0.3  # of any box, by an object that is pasted
MOST_REACH = 0.75  # at 1, a corner would lie on the horizon


@dataclass(frozen=True)
class Projective(Affine):
    """`Affine`, after leaning the image about its center by up to `lean` a pixel on each axis."""

    lean: Amount = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = sample.size
        x, y = rng.uniform(-self.lean, self.lean), rng.uniform(-self.lean, self.lean)
        reach = (abs(x) * width + abs(y) * height) / 2
        if reach > MOST_REACH:
            x, y, reach = x * MOST_REACH / reach, y * MOST_REACH / reach, MOST_REACH
        room = round(height / (1 - reach)), round(width / (1 - reach))  # so that nothing is cut off
        matrix = product(
            translation(room[1] / 2, room[0] / 2),
            (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, x, y, 1.0),
            translation(-width / 2, -height / 2),
        )
        sized = self if self.size else dataclasses.replace(self, size=sample.size)
        return Affine.apply(sized, sample.warp(matrix, room, fill=self.fill), rng)


@dataclass(frozen=True)
class PasteClear(Operator):
    """Paste a `share` of the objects that would cover little, those that cover least first. They
    come from the image's `mirror`, or else from a partner. Objects without outlines stay out."""

    share: Fraction
    mirror: bool = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if "masks" not in sample:
            return sample
        if self.mirror:
            return sample.through(self._with_mirror)
        return self._pasted(sample, letterboxed(rng.partner(), sample.size, GRAY), mixed=True)

    def _with_mirror(self, sample: Sample) -> Sample:
        mirrored = sample.warp([[-1, 0, sample.size[1]], [0, 1, 0]])
        return self._pasted(sample, mirrored, mixed=False)

    def _pasted(self, sample: Sample, donor: Sample, mixed: bool) -> Sample:
        if "masks" not in donor:
            return sample
        boxes = sample.objects.boxes
        covers = np.array([coverage(boxes, box).max(initial=0) for box in donor.objects.boxes])
        clear = np.flatnonzero((covers < MOST_COVERED) & donor.objects.columns["outlined"])
        rows = clear[np.argsort(covers[clear], kind="stable")][: round(self.share * len(clear))]
        if not len(rows):
            return sample
        chosen = donor.select(rows)
        mask = rasterize(chosen.objects.outlines, sample.size, ids=True) > 0
        return sample.overlay(chosen, mask=mask, mixed=mixed)


@dataclass(frozen=True)
class SwapRedAndBlue(Operator):
    """As an augmentation, which no adapter undoes."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rgb(sample).recolor(channel_order((2, 1, 0), shuffles=True), clip=False)
