"""Paddle's mixing. Without a pool of partners, these steps do nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...geometry.matrix import Matrix, multiply, rotation
from ...geometry.size import as_size
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...ops.mixing import on_one_canvas
from ...pipeline.arguments import Fraction, Positive, Size
from ...sample import Sample
from ...sample.objects import BoxRule
from ..common.geometry import mirrored, on_canvas
from .arguments import PositiveSpan, Span, Switch
from .color import as_bytes
from .resizing import fitted_down
from .state import reframed, zero_filled

GRAY = 114


@dataclass(frozen=True)
class Mixup(Operator):
    """Blend with a partner. This sample's share, drawn from Beta, also scales its weights."""

    alpha: Positive = 1.5
    beta: Positive = 1.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.pool:
            return sample
        share = rng.beta(self.alpha, self.beta)
        first, second = _weighed_pair(sample, rng.partner(), share)
        return reframed(as_bytes(first.overlay(second, weight=1 - share)))


@dataclass(frozen=True)
class Cutmix(Operator):
    """Show a partner in a rectangle. Weights are scaled as in Mixup."""

    alpha: Positive = 1.5
    beta: Positive = 1.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.pool:
            return sample
        share = rng.beta(self.alpha, self.beta)
        first, second = map(as_float, _weighed_pair(sample, rng.partner(), share))
        (top, bottom), (left, right) = (_cut(side, share, rng) for side in first.size)
        if right <= left or bottom <= top:
            return reframed(first)
        window = left, top, right, bottom
        first = first.select(partial(_reaches_out_of, window))
        if not first.objects.columns.keys().isdisjoint(("outlined", "keypoints", "densepose")):
            cover = np.zeros(first.size, bool)
            cover[top:bottom, left:right] = True
            first = first.hide(cover)
        patch = on_canvas(second.crop(window, boxes="enclose"), first.size, left, top, None)
        return reframed(first.overlay(patch, occlude=False))


@dataclass(frozen=True)
class Mosaic(Operator):
    """YOLOX's step: four tiles, a warp, and a blend with a fifth image."""

    prob: Fraction = 1.0
    input_dim: Size = (640, 640)
    degrees: Span = (-10, 10)
    translate: Span = (-0.1, 0.1)
    scale: PositiveSpan = (0.1, 2)
    shear: Span = (-2, 2)
    enable_mixup: Switch = True
    mixup_prob: Fraction = 1.0
    mixup_scale: PositiveSpan = (0.5, 1.5)
    remove_outside_box: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.pool or not rng.chance(self.prob):
            return sample
        height, width = as_size(self.input_dim)
        tiles = [sample, rng.partner(), rng.partner(), rng.partner()]
        canvas = self.laid_out(tiles, rng)
        # Paddle reads the size the other way round here.
        result = canvas.warp(
            self.matrix(rng), (width, height), fill=GRAY, interpolation="linear", boxes="enclose"
        )
        counted = [canvas] if self.remove_outside_box else tiles
        boxed = any(len(tile.objects.boxes) for tile in counted)
        if self.enable_mixup and boxed and rng.chance(self.mixup_prob):
            result = result.overlay(self.backdrop(rng.partner(), result.size, rng), weight=0.5)
        return reframed(result)

    def laid_out(self, tiles: list[Sample], rng: Rng) -> Sample:
        height, width = frame = as_size(self.input_dim)
        x, y = (int(rng.uniform(side / 2, 3 * side / 2)) for side in (width, height))
        placed = []
        for place, tile in enumerate(tiles):
            rows, columns = fitted_down(tile.size, frame)
            left, top = x if place % 2 else x - columns, y if place // 2 else y - rows
            matrix = columns / tile.size[1], 0.0, left, 0.0, rows / tile.size[0], top, 0.0, 0.0, 1.0
            fill = None if place else GRAY
            placed.append(
                self.moved(as_bytes(zero_filled(tile)), matrix, (2 * height, 2 * width), fill)
            )
        return placed[0].overlay(*placed[1:], occlude=False)

    def matrix(self, rng: Rng) -> Matrix:
        height, width = as_size(self.input_dim)
        turn, k = rotation(rng.uniform(*self.degrees)), rng.uniform(*self.scale)
        n, shift = math.tan(math.radians(rng.uniform(*self.shear))), rng.uniform(*self.translate)
        return multiply((k, k * n, shift * height, k * n, k, shift * width, 0.0, 0.0, 1.0), turn)

    def backdrop(self, partner: Sample, size: tuple[int, int], rng: Rng) -> Sample:
        frame, jitter = as_size(self.input_dim), rng.uniform(*self.mixup_scale)
        height, width = (max(int(side * jitter), 1) for side in frame)
        rows, columns = fitted_down(partner.size, frame)
        x = columns / partner.size[1] * width / frame[1]
        y = rows / partner.size[0] * height / frame[0]
        # The fit, its padding and the second resize, in one warp.
        partner = as_bytes(zero_filled(partner)).warp(
            (x, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, 1.0),
            (height, width),
            fill=GRAY,
            interpolation="linear",
            boxes="free",
        )
        partner = mirrored(partner) if rng.chance(0.5) else partner
        left, top = (rng.integers(max(spare, 1)) for spare in (width - size[1], height - size[0]))
        return self.moved(partner, (1.0, 0.0, -left, 0.0, 1.0, -top, 0.0, 0.0, 1.0), size, 0)

    def moved(
        self, sample: Sample, matrix: Matrix, size: Sequence[int], fill: int | None
    ) -> Sample:
        rule: BoxRule = "free" if self.remove_outside_box else "enclose"
        moved = sample.warp(matrix, size, fill=fill, interpolation="linear", boxes=rule)
        return moved.select(_in_sight) if self.remove_outside_box else moved


def _cut(side: int, share: float, rng: Rng) -> tuple[int, int]:
    """Where the partner's rectangle starts and ends on one axis."""
    center, half = rng.integers(side), int(side * math.sqrt(1 - share)) // 2
    return max(center - half, 0), min(center + half, side - 1)


def _weighed_pair(first: Sample, second: Sample, share: float) -> tuple[Sample, Sample]:
    """Both on one canvas and of one type, with their weights scaled by their shares."""
    if (first.picture.dtype, first.picture.peak) != (second.picture.dtype, second.picture.peak):
        first, second = first.cast(np.float32, 255.0), second.cast(np.float32, 255.0)
    first = first.replace(weights=first.objects.columns["weights"] * share)
    second = second.replace(weights=second.objects.columns["weights"] * (1 - share))
    return on_one_canvas(zero_filled(first), zero_filled(second), 0, boxes="free")


def _reaches_out_of(window: Sequence[int], sample: Sample) -> np.ndarray:
    boxes = sample.objects.boxes
    return np.any((boxes[:, :2] < window[:2]) | (boxes[:, 2:] > window[2:]), 1)


def _in_sight(sample: Sample) -> np.ndarray:
    boxes = sample.objects.boxes
    return np.all((boxes[:, 2:] > 0) & (boxes[:, :2] < sample.size[::-1]), 1)
