"""Paddle's steps that cover pixels. None of them changes a label."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from PIL import Image

from ...ops import Operator, Rng
from ...ops.color import as_float
from ...ops.crops import log_uniform
from ...pipeline.arguments import Amount, Fraction, Positive
from ...sample import Sample
from .arguments import Switch, Whole
from .state import curr_iter

# Each of RandomErasingCrop's tries: its probability, and the range of its height over its width.
ERASURES = ((0.7, 0.3, 3.3), (0.5, 0.1, 6), (0.3, 0.05, 8))


@dataclass(frozen=True)
class RandomErasingImage(Operator):
    """Zero a patch of each box, with probability `prob`."""

    prob: Fraction = 0.5
    lower: Amount = 0.02
    higher: Amount = 0.4
    aspect_ratio: Positive = 0.3

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        for x1, y1, x2, y2 in sample.objects.boxes.tolist():
            if not rng.chance(self.prob):
                continue
            area = rng.uniform(self.lower, self.higher) * (x2 - x1) * (y2 - y1)
            aspect = rng.uniform(self.aspect_ratio, 1 / self.aspect_ratio)
            height, width = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
            if 0 < width < x2 - x1 and 0 < height < y2 - y1:
                left = int(x1) + rng.integers(int(x2 - x1 - width) + 1)
                top = int(y1) + rng.integers(int(y2 - y1 - height) + 1)
                sample = sample.paint((left, top, left + width, top + height), 0)
        return sample


@dataclass(frozen=True)
class RandomErasingCrop(Operator):
    """Fill up to three patches with loud noise."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (full_height, full_width), patches = sample.size, []
        for p, narrowest, widest in ERASURES:
            if not rng.chance(p):
                continue
            area = rng.uniform(0.05, 0.2) * full_height * full_width
            aspect = log_uniform(narrowest, widest, rng)
            height, width = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
            if height < full_height and width < full_width:
                top = rng.integers(full_height - height + 1)
                left = rng.integers(full_width - width + 1)
                patches.append(np.s_[top : top + height, left : left + width])
        return sample.filter(partial(_noisy, patches, rng.bits())) if patches else sample


@dataclass(frozen=True)
class GridMask(Operator):
    """Zero a grid of bands, or in mode 1 all but the bands. Its probability grows to `prob` over
    the first `upper_iter` samples."""

    use_h: Switch = True
    use_w: Switch = True
    rotate: Whole = 1
    offset: Switch = False
    ratio: Fraction = 0.5
    mode: Literal[0, 1] = 1
    prob: Fraction = 0.7
    upper_iter: Amount = 360000

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = as_float(sample) if self.offset else sample
        ramp = min(1, curr_iter(sample, rng) / self.upper_iter) if self.upper_iter else 1
        if not rng.chance(self.prob * ramp):
            return sample
        period = rng.integers(2, max(sample.size[0], 3))
        draws = period, rng.integers(period), rng.integers(period), rng.integers(self.rotate or 1)
        return sample.filter(partial(self.masked, *draws, rng.bits()))

    def masked(
        self, period: int, top: int, left: int, degrees: int, seed: int, image: np.ndarray
    ) -> np.ndarray:
        height, width = image.shape[:2]
        band = min(max(int(period * self.ratio + 0.5), 1), period - 1)
        rows, columns = _bands(height, top, period, band), _bands(width, left, period, band)
        sheet = ~((rows & bool(self.use_h))[:, None] | (columns & bool(self.use_w)))
        if degrees:
            sheet = np.asarray(Image.fromarray(sheet).rotate(degrees))
        y, x = (len(rows) - height) // 2, (len(columns) - width) // 2
        shown = (sheet[y : y + height, x : x + width] != bool(self.mode))[..., None]
        image *= shown
        if self.offset:
            image += ~shown * np.random.default_rng(seed).uniform(-1, 1, shown.shape)
        return image


def _bands(side: int, start: int, period: int, band: int) -> np.ndarray:
    """Which rows or columns lie in a band, on a sheet half as large again as the image."""
    places = np.arange(int(1.5 * side)) - start
    return (places >= 0) & (places % period < band) & (places < len(places) // period * period)


def _noisy(patches: list[tuple[slice, slice]], seed: int, image: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(seed)
    for patch in patches:
        noise = random.standard_normal(image[patch].shape, np.float32) * 255
        image[patch] = noise.clip(0, 255) if image.dtype == np.uint8 else noise
    return image
