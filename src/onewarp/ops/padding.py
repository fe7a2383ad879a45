"""Borders."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..geometry.matrix import translation
from ..geometry.size import MAX_SIDE, as_size, rounded_up
from ..pipeline import Operator, Rng
from ..pipeline.arguments import Count, DrawnPositive, Fill, Range, Size, drawn, number, one_or
from ..sample import Sample
from .borders import Border, bordered

Position = Literal["top-left", "center", "random"]


@dataclass(frozen=True)
class Pad(Operator):
    """Add a `border`: a number or (left, top, right, bottom).

    With `mirror` it shows the image reflected in its edges, and labels the objects seen there.
    That is short for `mode="mirror"`; the other modes are those of `Affine`'s `border`.
    """

    border: Annotated[Any, one_or(4, number(0, MAX_SIDE, whole=True), "(left, top, right, bottom)")]
    fill: Fill = 0
    mirror: bool = False
    mode: Border = "fill"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        left, top, right, bottom = (
            self.border if isinstance(self.border, tuple) else (self.border,) * 4
        )
        window = -left, -top, sample.size[1] + right, sample.size[0] + bottom
        return bordered(sample, window, "mirror" if self.mirror else self.mode, fill=self.fill)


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
        size = rounded_up(sample.size, self.multiple)
        return padded(sample, size, self.position, self.fill, rng)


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
    old_height, old_width = sample.size
    height, width = max(size[0], old_height), max(size[1], old_width)
    left, top = offset(width - old_width, position, rng), offset(height - old_height, position, rng)
    return sample.warp(translation(left, top), (height, width), fill=fill)


def offset(spare: int, position: Position, rng: Rng) -> int:
    if position == "random":
        return rng.integers(spare + 1)
    return spare // 2 if position == "center" else 0
