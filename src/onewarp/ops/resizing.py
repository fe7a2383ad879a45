"""Resizes. All scale each axis by the ratio of its whole sizes, and by default are antialiased."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from ..geometry.size import as_size, fitted, scaled
from ..picture import GRAY, Interpolation
from ..pipeline import Operator, Rng
from ..pipeline.arguments import DrawnCount, DrawnPositive, Fill, Size, number, several, size
from ..sample import Sample
from ..sample.objects import BoxRule


@dataclass(frozen=True)
class Resize(Operator):
    """Stretch to exactly `size`."""

    size: Size
    interpolation: Interpolation = "antialias"
    boxes: BoxRule = "fit"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.resize(self.size, interpolation=self.interpolation, boxes=self.boxes)


@dataclass(frozen=True)
class Letterbox(Operator):
    """Fit inside `size`, keeping the shape, and fill the rest."""

    size: Size
    fill: Fill = GRAY
    position: Literal["center", "top-left"] = "center"
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        centered = self.position == "center"
        return letterboxed(sample, as_size(self.size), self.fill, centered, self.interpolation)


@dataclass(frozen=True)
class ResizeShortSide(Operator):
    """Keep the shape. The short side becomes `size`, which is drawn in multiples of `step` from
    the start of a range, unless that would take the long side past `max_size`."""

    size: DrawnCount
    max_size: Annotated[int | None, number(1, whole=True)] = None
    step: Annotated[int, number(1, whole=True)] = 1
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        low, high = self.size if isinstance(self.size, tuple) else (self.size, self.size)
        factor = rng.choice(range(low, high + 1, self.step)) / min(sample.size)
        if self.max_size:
            factor = min(factor, self.max_size / max(sample.size))
        return sample.resize(scaled(sample.size, factor), interpolation=self.interpolation)


@dataclass(frozen=True)
class ResizeLongSide(Operator):
    """Keep the shape, and make the long side `size`."""

    size: DrawnCount
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        factor = rng.draw_whole(self.size) / max(sample.size)
        return sample.resize(scaled(sample.size, factor), interpolation=self.interpolation)


@dataclass(frozen=True)
class ScaleJitter(Operator):
    """Keep the shape, and fit the image to `scale` times `size`."""

    size: Size
    scale: DrawnPositive = (0.1, 2.0)
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), frame = sample.size, as_size(self.size)
        factor = rng.draw(self.scale) * min(frame[0] / height, frame[1] / width)
        return sample.resize(scaled(sample.size, factor), interpolation=self.interpolation)


@dataclass(frozen=True)
class BatchResize(Operator):
    """Stretch every image of a batch to one of `sizes`, drawn once for the batch."""

    sizes: Annotated[Sequence[Size], several(None, size, "a list of sizes")]
    interpolation: Interpolation = "antialias"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.resize(rng.per_batch().choice(self.sizes), interpolation=self.interpolation)


def letterboxed(
    sample: Sample,
    frame: tuple[int, int],
    fill: Fill,
    centered: bool = True,
    interpolation: Interpolation = "antialias",
) -> Sample:
    height, width = inner = fitted(sample.size, frame)
    left, top = ((frame[1] - width) // 2, (frame[0] - height) // 2) if centered else (0, 0)
    return placed(sample, inner, left, top, frame, fill, interpolation)


def placed(
    sample: Sample,
    inner: tuple[int, int],
    left: int,
    top: int,
    frame: tuple[int, int],
    fill: Fill,
    interpolation: Interpolation = "antialias",
) -> Sample:
    """Resize to `inner` and put the result at a place in a frame, in one warp."""
    height, width = sample.size
    matrix = inner[1] / width, 0.0, float(left), 0.0, inner[0] / height, float(top), 0.0, 0.0, 1.0
    return sample.warp(matrix, frame, fill=fill, interpolation=interpolation)
