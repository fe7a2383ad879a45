"""Steps that put several samples into one. Partners come from the pool, after the earlier steps."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..errors import TargetError
from ..geometry.matrix import IDENTITY
from ..geometry.raster import rasterize
from ..geometry.size import as_size, fitted, scaled
from ..picture import GRAY, Interpolation
from ..pipeline import Operator, OptionalOperators, Rng
from ..pipeline.arguments import Count, DrawnFraction, Fill, Fraction, Positive, Range, Size, drawn
from ..sample import Sample
from ..sample.objects import BoxRule
from .resizing import letterboxed, placed


@dataclass(frozen=True)
class Mosaic(Operator):
    """Fit four images to `size` each, around a random point of a canvas twice as large.

    `center` is that point, in fractions of the canvas. When the step is skipped it letterboxes
    the one image to `size`, so that the scale of objects does not jump.
    """

    size: Size
    center: DrawnFraction = (0.25, 0.75)
    fill: Fill = GRAY
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        size = as_size(self.size)
        canvas = 2 * size[0], 2 * size[1]
        x, y = int(rng.draw(self.center) * canvas[1]), int(rng.draw(self.center) * canvas[0])
        tiles = []
        for place, tile in enumerate([sample, rng.partner(), rng.partner(), rng.partner()]):
            height, width = inner = fitted(tile.size, size)
            left, top = x if place % 2 else x - width, y if place // 2 else y - height
            fill = None if place else self.fill
            tiles.append(placed(tile, inner, left, top, canvas, fill, self.interpolation))
        return tiles[0].overlay(*tiles[1:], occlude=False)

    def skip(self, sample: Sample) -> Sample:
        return letterboxed(sample, as_size(self.size), self.fill, True, self.interpolation)


@dataclass(frozen=True)
class GridMosaic(Operator):
    """DEIM's mosaic: four images with a short side of `size`, each at the top left of its cell in
    a 2 x 2 grid. Nothing is cut off."""

    size: Count
    fill: Fill = 0
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        samples = [sample, rng.partner(), rng.partner(), rng.partner()]
        sizes = [scaled(tile.size, self.size / min(tile.size)) for tile in samples]
        height, width = map(max, zip(*sizes, strict=True))
        canvas, tiles = (2 * height, 2 * width), []
        for place, (tile, inner) in enumerate(zip(samples, sizes, strict=True)):
            left, top, fill = place % 2 * width, place // 2 * height, None if place else self.fill
            tiles.append(placed(tile, inner, left, top, canvas, fill, self.interpolation))
        return tiles[0].overlay(*tiles[1:], occlude=False)


@dataclass(frozen=True)
class MixUp(Operator):
    """Blend with a partner, whose share is `weight` or else drawn from Beta(`alpha`, `alpha`).

    Both sit at the top left of a canvas that holds them. With `weigh`, each object's weight is
    multiplied by its image's share. `partner` lists steps for it in place of the earlier ones.
    """

    alpha: Positive = 32.0
    weight: Annotated[Range | None, drawn(0, 1)] = None
    weigh: bool = True
    fill: Fill = 0
    partner: OptionalOperators = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        share = rng.beta(self.alpha, self.alpha) if self.weight is None else rng.draw(self.weight)
        first, second = on_one_canvas(sample, rng.partner(self.partner), self.fill)
        if self.weigh:
            first = first.replace(weights=first.objects.columns["weights"] * (1 - share))
            second = second.replace(weights=second.objects.columns["weights"] * share)
        return first.overlay(second, weight=share)


@dataclass(frozen=True)
class CutMix(Operator):
    """Show a partner, fitted to this image, in a rectangle with a share of the area drawn from
    Beta(`alpha`, `alpha`). Objects keep only what still shows of them."""

    alpha: Positive = 1.0
    fill: Fill = GRAY

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        side = math.sqrt(rng.beta(self.alpha, self.alpha))
        height, width = (max(1, round(side * length)) for length in sample.size)
        left, top = (
            rng.integers(sample.size[1] - width + 1),
            rng.integers(sample.size[0] - height + 1),
        )
        patch = letterboxed(rng.partner(), sample.size, self.fill).crop(
            (left, top, left + width, top + height)
        )
        return sample.overlay(placed(patch, patch.size, left, top, sample.size, None))


@dataclass(frozen=True)
class CopyPaste(Operator):
    """Paste each of a partner's objects, by its mask, with probability `share`.

    What they cover is cut from the masks and boxes below, and keypoints there become hidden.
    Crowd regions are not pasted.
    """

    share: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        partner = rng.partner()
        if partner.size != sample.size:
            partner = letterboxed(partner, sample.size, 0)
        columns = partner.objects.columns
        if len(columns["boxes"]):
            if "outlined" not in columns:
                raise TargetError("it needs `masks` or `polygons`, and the partner has only boxes")
            lucky = np.array([own.chance(self.share) for own in rng.per_object(partner)])
            partner = partner.select(lucky & columns["outlined"] & ~columns["crowd"])
        # In a clip every frame counts the partner among its sources, so that track ids stay steady.
        if not len(partner.objects.boxes) and not rng.in_clip:
            return sample
        mask = rasterize(partner.objects.outlines, sample.size, ids=True) > 0
        return sample.overlay(partner, mask=mask)


def on_one_canvas(
    first: Sample, second: Sample, fill: Fill, boxes: BoxRule = "fit"
) -> tuple[Sample, Sample]:
    """Both at the top left of a canvas that holds either."""
    size = max(first.size[0], second.size[0]), max(first.size[1], second.size[1])
    first, second = (
        s if s.size == size else s.warp(IDENTITY, size, fill=fill, boxes=boxes)
        for s in (first, second)
    )
    return first, second
