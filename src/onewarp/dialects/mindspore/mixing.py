"""MindSpore's steps on boxes' contents and on batches."""

import math
from dataclasses import dataclass

from ...errors import TargetError
from ...ops import Operator, Rng
from ...ops.control import inside
from ...pipeline import Operators
from ...pipeline.arguments import Fraction, Positive
from ...sample import Sample
from ..common.geometry import on_canvas


@dataclass(frozen=True)
class BoundingBoxAugment(Operator):
    """Run `ops` on what each box shows, with probability `ratio`. The boxes stay."""

    ops: Operators
    ratio: Fraction = 0.3

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        for x1, y1, x2, y2 in sample.objects.boxes.clip(0, sample.size[::-1] * 2).tolist():
            if rng.chance(self.ratio):
                # A side that was whole as x, y, width, height can come out a hair short here.
                right, bottom = int(x1) + int(x2 - x1 + 1e-4), int(y1) + int(y2 - y1 + 1e-4)
                sample = inside(sample, (int(x1), int(y1), right, bottom), self.ops, rng)
        return sample


@dataclass(frozen=True)
class MixUpBatch(Operator):
    """Blend with a partner. One share serves the whole batch, and scales the objects' weights."""

    alpha: Positive = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        own, partner = rng.per_batch().beta(self.alpha, self.alpha), _partner(sample, rng)
        sample = sample.replace(weights=sample.objects.columns["weights"] * own)
        partner = partner.replace(weights=partner.objects.columns["weights"] * (1 - own))
        return sample.overlay(partner, weight=1 - own)


@dataclass(frozen=True)
class CutMixBatch(Operator):
    """Show a partner in a rectangle. Objects keep only what still shows of them."""

    alpha: Positive = 1.0
    prob: Fraction = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.prob):
            return sample
        partner, side = _partner(sample, rng), math.sqrt(1 - rng.beta(self.alpha, self.alpha))
        (top, height), (left, width) = (_span(length, side, rng) for length in sample.size)
        patch = partner.crop((left, top, left + width, top + height), boxes="enclose")
        mixed = sample.overlay(on_canvas(patch, sample.size, left, top, None))
        if sample.image_scores is None or partner.image_scores is None:
            return mixed
        share = height * width / math.prod(sample.size)
        return mixed.replace(
            image_scores=(1 - share) * sample.image_scores + share * partner.image_scores
        )


def _partner(sample: Sample, rng: Rng) -> Sample:
    partner = rng.partner()
    if partner.size != sample.size:
        raise TargetError(
            f"it needs images of one size, and got {sample.size} and {partner.size}; resize first"
        )
    return partner


def _span(length: int, share: float, rng: Rng) -> tuple[int, int]:
    """Where the patch starts on one axis, and how long it is."""
    half, center = int(length * share) // 2, rng.draw_whole((0, length))
    start, end = (min(max(at, 0), length - 1) for at in (center - half, center + half))
    return start, max(end - start, 1)
