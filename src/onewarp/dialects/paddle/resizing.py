"""Paddle's resizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from ...geometry.matrix import scaling
from ...geometry.size import as_size, scaled
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...pipeline import Operators
from ...pipeline.arguments import Channels, Size, number, several, size
from ...sample import Sample
from ..common.geometry import OPENCV_FILTERS, mirrored, on_canvas, stretched
from ..config import View
from .arguments import Interp, Switch
from .state import recorded, scaled_by, zero_filled

_side = number(1, whole=True)


def _sizes_or_none(value: Any) -> None:
    if value != ():
        several(None, size, "a list of sizes")(value)


def stretch(sample: Sample, size: Sequence[int], interp: int = 1) -> Sample:
    """Each axis by its own ratio."""
    (height, width), new = sample.size, stretched(sample, size, OPENCV_FILTERS[interp], "enclose")
    return scaled_by(new, new.size[0] / height, new.size[1] / width, new.size)


def resize(sample: Sample, target: Any, keep_ratio: bool, interp: int, choose: Any = min) -> Sample:
    """`choose` takes the factor from the short side's ratio and the long side's."""
    size = as_size(target)
    if not keep_ratio:
        return stretch(sample, size, interp)
    factor = choose(min(size) / min(sample.size), max(size) / max(sample.size))
    shape = factor * sample.size[0], factor * sample.size[1]
    return scaled_by(sample.through(partial(_exactly, factor, interp)), factor, factor, shape)


def fitted_down(size: Sequence[int], frame: Sequence[int]) -> tuple[int, int]:
    """The size that fits a frame, with its fractions cut off."""
    ratio = min(frame[0] / size[0], frame[1] / size[1])
    return max(int(size[0] * ratio), 1), max(int(size[1] * ratio), 1)


def sides_above(least: float, sample: Sample) -> np.ndarray:
    boxes = sample.objects.boxes
    return (boxes[:, 2:] - boxes[:, :2]).min(1) > least


@dataclass(frozen=True)
class Resize(Operator):
    """To exactly `target_size`; or with `keep_ratio` to fit it, whichever way round it is."""

    target_size: Size
    keep_ratio: Switch
    interp: Interp = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return resize(sample, self.target_size, self.keep_ratio, self.interp)


@dataclass(frozen=True)
class RandomResize(Operator):
    """Resize to one entry of `target_size`, or with `random_range` to between its two."""

    target_size: Annotated[Any, "checked below"]
    keep_ratio: Switch = True
    interp: Interp = 1
    random_size: Switch = True
    random_interp: Switch = False
    random_range: Switch = False
    per_batch: Switch = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.random_range:
            pairs = several(2, _side, "pairs [short, long] as target_size")
            several(2, pairs, "two pairs as target_size, with random_range")(self.target_size)
        elif self.random_size:
            several(None, size, "a list as target_size, unless random_size is off")(
                self.target_size
            )
        else:
            size(self.target_size)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        rng, target = rng.per_batch() if self.per_batch else rng, self.target_size
        if self.random_range:
            (least, long), (most, longer) = target
            target = rng.integers(least, max(least, most) + 1), max(long, longer + 1)
        elif self.random_size:
            target = rng.choice(target)
        return resize(sample, target, self.keep_ratio, _interp(self, rng))


@dataclass(frozen=True)
class RandomShortSideResize(Operator):
    """The short side becomes one of `short_side_sizes`, or less to stay within `max_size`."""

    short_side_sizes: Annotated[Sequence[int], several(None, _side, "a list of sides")]
    max_size: Annotated[int | None, _side] = None
    interp: Interp = 1
    random_interp: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        interp = _interp(self, rng)
        return _by_short_side(sample, rng.choice(self.short_side_sizes), self.max_size, interp)


@dataclass(frozen=True)
class RandomShortSideRangeResize(Operator):
    """The same, with both limits drawn from the ranges that the pairs in `scales` span."""

    scales: Annotated[Any, several(None, several(2, _side, "pairs"), "a list of pairs")]
    interp: Interp = 1
    random_interp: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sides = zip(*map(sorted, self.scales), strict=True)
        short, long = (rng.draw_whole((min(given), max(given))) for given in sides)
        return _by_short_side(sample, short, long, _interp(self, rng))


@dataclass(frozen=True)
class PadResize(Operator):
    """Fit `target_size`, drop boxes of a pixel or less, and pad right and bottom."""

    target_size: Size
    fill_value: Channels = 114

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        frame = as_size(self.target_size)
        sample = stretch(zero_filled(sample), fitted_down(sample.size, frame))
        sample = as_float(sample.select(partial(sides_above, 1)))
        return sample if sample.size == frame else on_canvas(sample, frame, fill=self.fill_value)


@dataclass(frozen=True)
class LetterBoxResize(Operator):
    """Fit `target_size`, centred on grey. Boxes read as pixel xyxy afterwards."""

    target_size: Size

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = as_size(self.target_size)
        ratio = min(height / sample.size[0], width / sample.size[1])
        sample = stretch(zero_filled(sample), scaled(sample.size, ratio), 3)
        left, top = (width - sample.size[1]) // 2, (height - sample.size[0]) // 2
        boxed = on_canvas(sample, (height, width), left, top, 127.5)
        return boxed.formatted(box_format="xyxy", normalized=False)


@dataclass(frozen=True)
class MultiscaleTestResize(Operator):
    """A list of views, each after the steps in `then`; or the one that a loader asks for."""

    origin_target_size: Size = (800, 1333)
    target_size: Annotated[Sequence[Any], _sizes_or_none] = ()
    interp: Interp = 1
    use_flip: Switch = True
    then: Operators = ()

    @property
    def targets(self) -> list[Any]:
        """Each view's size, and None for the mirrored one."""
        mirror = [None] if self.use_flip else []
        return [self.origin_target_size, *mirror, *self.target_size]

    @property
    def view_count(self) -> int:
        return len(self.targets)

    def apply(self, sample: Sample, rng: Rng) -> Any:
        if asked := sample.dialect_state(View):
            return self.view(sample, self.targets[asked.number], rng)
        return [self.view(sample, target, rng) for target in self.targets]

    def view(self, sample: Sample, target: Any, rng: Rng) -> Sample:
        if target is None:
            return rng.chain(self.then, recorded(mirrored(sample), flipped=True))
        return rng.chain(self.then, resize(sample, target, True, self.interp))


def _interp(op: RandomResize | RandomShortSideResize | RandomShortSideRangeResize, rng: Rng) -> int:
    return rng.integers(len(OPENCV_FILTERS)) if op.random_interp else op.interp


def _by_short_side(sample: Sample, side: int, max_size: int | None, interp: int) -> Sample:
    short, long = sorted(sample.size)
    if max_size and long / short * side > max_size:
        side = round(max_size * short / long)
    other = int(side * long / short)
    return stretch(sample, (side, other) if sample.size[0] == short else (other, side), interp)


def _exactly(factor: float, interp: int, sample: Sample) -> Sample:
    """Scale both axes by exactly `factor`, onto the nearest whole size."""
    (height, width), size = sample.size, scaled(sample.size, factor)
    matrix, kind = scaling(factor, factor), OPENCV_FILTERS[interp]
    moved = sample.warp(matrix, size, interpolation=kind, boxes="enclose")
    if size[0] <= height * factor and size[1] <= width * factor:
        return moved
    # Where the size was rounded up, a copy stretched to the edge shows in place of the fill.
    under = sample.picture.warp(scaling(size[1] / width, size[0] / height), size, None, kind)
    return moved.with_parts(picture=under.overlay([sample.picture.warp(matrix, size, None, kind)]))
