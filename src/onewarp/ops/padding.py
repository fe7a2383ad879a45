"""Borders."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..errors import TargetError
from ..geometry.matrix import multiply, scaling, translation
from ..geometry.size import MAX_SIDE, as_size
from ..pipeline import Operator, Rng
from ..pipeline.arguments import Count, DrawnPositive, Fill, Range, Size, drawn, number, one_or
from ..sample import Sample

Position = Literal["top-left", "center", "random"]


@dataclass(frozen=True)
class Pad(Operator):
    """Add a `border`: a number or (left, top, right, bottom).

    With `mirror` it shows the image reflected in its edges, and labels the objects seen there.
    """

    border: Annotated[Any, one_or(4, number(0, MAX_SIDE, whole=True), "(left, top, right, bottom)")]
    fill: Fill = 0
    mirror: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        left, top, right, bottom = (
            self.border if isinstance(self.border, tuple) else (self.border,) * 4
        )
        window = -left, -top, sample.size[1] + right, sample.size[0] + bottom
        if self.mirror:
            return sample.through(functools.partial(mirrored, window))
        return sample.crop(window, fill=self.fill)


@dataclass(frozen=True)
class PadToSize(Operator):
    """Pad each side that is shorter than `size`."""

    size: Size
    fill: Fill = 0
    position: Position = "top-left"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return padded(sample, as_size(self.size), self.position, self.fill, rng)


@dataclass(frozen=True)
class PadToMultiple(Operator):
    """Pad each side up to a multiple."""

    multiple: Count = 32
    fill: Fill = 0
    position: Position = "top-left"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = (side + -side % self.multiple for side in sample.size)
        return padded(sample, (height, width), self.position, self.fill, rng)


@dataclass(frozen=True)
class PadToAspect(Operator):
    """Pad one side until width over height is `aspect`."""

    aspect: DrawnPositive = 1
    fill: Fill = 0
    position: Position = "top-left"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), aspect = sample.size, rng.draw(self.aspect)
        return padded(
            sample, (round(width / aspect), round(height * aspect)), self.position, self.fill, rng
        )


@dataclass(frozen=True)
class ZoomOut(Operator):
    """SSD's expansion: put the image anywhere on a canvas `ratio` times its size."""

    ratio: Annotated[Range, drawn(1)] = (1, 4)
    fill: Fill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), ratio = sample.size, rng.draw(self.ratio)
        return padded(sample, (int(height * ratio), int(width * ratio)), "random", self.fill, rng)


def padded(
    sample: Sample, size: tuple[int, int], position: Position, fill: Fill, rng: Rng
) -> Sample:
    height, width = max(size[0], sample.size[0]), max(size[1], sample.size[1])
    left, top = (
        offset(spare, position, rng) for spare in (width - sample.size[1], height - sample.size[0])
    )
    return sample.warp(translation(left, top), (height, width), fill=fill)


def offset(spare: int, position: Position, rng: Rng) -> int:
    if position == "random":
        return rng.integers(spare + 1)
    return spare // 2 if position == "center" else 0


def mirrored(window: tuple[int, int, int, int], sample: Sample) -> Sample:
    """A window on the plane tiled with the image and its reflections, each with its labels."""
    if sample.projection is not None:
        raise TargetError("no `projection` is true in a mirrored border; use a plain fill")
    (left, top, right, bottom), (height, width) = window, sample.size
    columns = range(left // width, math.ceil(right / width))
    rows = range(top // height, math.ceil(bottom / height))
    if len(columns) * len(rows) > 1024:
        raise ValueError("a mirrored border may show at most 1,024 copies of the image")
    tiles = [
        sample.warp(
            multiply(
                translation((x + x % 2) * width - left, (y + y % 2) * height - top),
                scaling(1 - x % 2 * 2, 1 - y % 2 * 2),
            ),
            (bottom - top, right - left),
            fill=None,
        )
        for y, x in itertools.product(rows, columns)
        if x or y
    ]
    return sample.crop(window).overlay(*tiles, occlude=False, mixed=False)
