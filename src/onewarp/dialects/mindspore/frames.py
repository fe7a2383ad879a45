"""MindSpore's resizes, crops and borders."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, Any

import numpy as np

from ...errors import TargetError
from ...ops import Operator, Rng
from ...ops.crops import Aspects, anywhere, log_uniform
from ...pipeline.arguments import number, pair, several
from ...sample import Sample
from ..common.geometry import stretched
from .arguments import (
    FILTERS,
    Border,
    Fill,
    Inter,
    Padding,
    Size,
    height_and_width,
    sides,
    unwrapped,
)


@dataclass(frozen=True)
class Resize(Operator):
    """To a pair exactly. One number is the short side, and the long one is floored or `rounded`."""

    size: Size
    interpolation: Inter = "LINEAR"
    rounded: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return _resized(sample, self.size, self.interpolation, self.rounded)


@dataclass(frozen=True)
class RandomResize(Operator):
    """Resize with one of four filters."""

    size: Size

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return _resized(sample, self.size, rng.choice(("LINEAR", "NEAREST", "CUBIC", "AREA")))


@dataclass(frozen=True)
class Crop(Operator):
    """The window of `size` whose corner is at `coordinates`, which are y and x."""

    coordinates: Annotated[tuple[int, int], several(2, number(0, whole=True), "(y, x)")]
    size: Size

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (top, left), (height, width) = self.coordinates, height_and_width(self.size)
        if top + height > sample.size[0] or left + width > sample.size[1]:
            raise TargetError(
                f"a window of {height, width} at y={top}, x={left} leaves an image of {sample.size}"
            )
        return sample.crop((left, top, left + width, top + height), boxes="enclose")


@dataclass(frozen=True)
class CenterCrop(Operator):
    """The middle of the image, with black around one that is too small."""

    size: Size

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = height_and_width(self.size)
        left, top = (sample.size[1] - width) // 2, (sample.size[0] - height) // 2
        return sample.crop((left, top, left + width, top + height), boxes="enclose")


@dataclass(frozen=True)
class Pad(Operator):
    """Add a border. One that mirrors the image adds no objects."""

    padding: Padding
    fill_value: Fill = 0
    padding_mode: Border = "CONSTANT"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return _bordered(sample, sides(self.padding), self.fill_value, self.padding_mode)


@dataclass(frozen=True)
class RandomCrop(Operator):
    """Pad, then take a window anywhere. `pad_if_needed` adds what an axis lacks to both ends."""

    size: Size
    padding: Padding = None
    pad_if_needed: bool = False
    fill_value: Fill = 0
    padding_mode: Border = "CONSTANT"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = height_and_width(self.size)
        border = self.fill_value, self.padding_mode
        sample = _bordered(sample, sides(self.padding), *border)
        x, y = max(width - sample.size[1], 0), max(height - sample.size[0], 0)
        if (x or y) and not self.pad_if_needed:
            raise TargetError(
                f"an image of {sample.size} is smaller than {height, width}; set pad_if_needed"
            )
        sample = _bordered(sample, (x, y, x, y), *border)
        return sample.crop(anywhere(sample, height, width, rng), boxes="enclose")


@dataclass(frozen=True)
class RandomResizedCrop(Operator):
    """Crop a share `scale` of the area with a log-uniform `ratio`, and resize it to `size`."""

    size: Size
    scale: Annotated[tuple[float, float], pair(0)] = (0.08, 1.0)
    ratio: Aspects = (3 / 4, 4 / 3)
    interpolation: Inter = "LINEAR"
    max_attempts: Annotated[int, number(1, 10**5, whole=True)] = 10

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        cropped = sample.crop(self.window(sample, rng), boxes="enclose")
        return _resized(cropped, height_and_width(self.size), self.interpolation)

    def window(self, sample: Sample, rng: Rng) -> tuple[int, int, int, int]:
        full_height, full_width = height, width = sample.size
        for _ in range(self.max_attempts):
            area = rng.uniform(*self.scale) * full_height * full_width
            ratio = log_uniform(*self.ratio, rng)
            columns = half_up(math.sqrt(area * ratio))
            rows, columns = max(half_up(columns / ratio), 1), max(columns, 1)
            if rows <= full_height and columns <= full_width:
                return anywhere(sample, rows, columns, rng)
        if width / height < self.ratio[0]:
            height = max(half_up(width / self.ratio[0]), 1)
        elif width / height > self.ratio[1]:
            width = max(half_up(height * self.ratio[1]), 1)
        left, top = half_up((full_width - width) / 2), half_up((full_height - height) / 2)
        return left, top, left + width, top + height


def half_up(value: float) -> int:
    return math.floor(value + 0.5)


def _resized(sample: Sample, size: Any, interpolation: str, rounded: bool = False) -> Sample:
    size, short = unwrapped(size), min(sample.size)
    if not isinstance(size, tuple):
        half = short // 2 if rounded else 0
        size = [(side * int(size) + half) // short for side in sample.size]
    return stretched(sample, size, FILTERS[interpolation], "enclose")


def _bordered(sample: Sample, border: tuple[int, ...], fill: Any, mode: str) -> Sample:
    if not any(border):
        return sample
    (left, top, right, bottom), (height, width) = border, sample.size
    window = -left, -top, width + right, height + bottom
    if mode == "CONSTANT":
        return sample.crop(window, fill=fill, boxes="enclose")
    # Clipped first, so that no box reaches into the border.
    inner = sample.crop((0, 0, width, height), boxes="enclose")
    return inner.crop(window, boxes="enclose").filter(partial(_extended, border, mode.lower()))


def _extended(border: tuple[int, ...], mode: str, image: np.ndarray) -> np.ndarray:
    """Fill in the border, without copying what lies inside it."""
    left, top, right, bottom = border
    for lines, before, after in (image, top, bottom), (image.swapaxes(0, 1), left, right):
        outer, shown = _border_lines(len(lines), before, after, mode)
        lines[outer] = lines[shown]
    return image


@lru_cache(1024)
def _border_lines(length: int, before: int, after: int, mode: Any) -> tuple[np.ndarray, np.ndarray]:
    """The places of an axis that are border, and the place that each shows."""
    outer = np.r_[:before, length - after : length]
    return outer, np.pad(np.arange(before, length - after), (before, after), mode)[outer]
