"""Paddle's flip, borders and shift, and the warps of CenterNet and of its trackers."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np

from ...errors import TargetError
from ...geometry.boxes import area
from ...geometry.matrix import multiply, rotation, scaling, translation
from ...geometry.size import as_size, rounded_up
from ...ops import Operator, Rng
from ...ops.color import as_float, rgb
from ...ops.geometry import about_centers
from ...picture.color import channel_order
from ...pipeline.arguments import Amount, Channels, Count, Fraction, Size, number, several, size
from ...sample import Sample
from ..common.geometry import mirrored, on_canvas, rescaled
from .arguments import PositiveSpan, Span, Switch, Whole
from .resizing import sides_above
from .state import im_shape, recorded, reframed, zero_filled


@dataclass(frozen=True)
class RandomFlip(Operator):
    """Mirror left and right. Keypoints keep their slots."""

    prob: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return recorded(mirrored(sample), flipped=True) if rng.chance(self.prob) else sample


@dataclass(frozen=True)
class Pad(Operator):
    """To `size` or to a multiple. The image goes top left (mode 0), in the middle (1), bottom
    right (2) or to `offsets`, which are x and y (-1)."""

    size: Annotated[Size | None, lambda value: value == () or size(value)] = None
    size_divisor: Count = 32
    pad_mode: Literal[-1, 0, 1, 2] = 0
    offsets: Annotated[Sequence[int] | None, several(2, number(0, whole=True), "[x, y]")] = None
    fill_value: Channels = (127.5, 127.5, 127.5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pad_mode == -1 and self.offsets is None:
            raise ValueError("Pad(pad_mode=-1) needs offsets, as [x, y]")

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = sample.size
        canvas = as_size(self.size or rounded_up(sample.size, self.size_divisor))
        spare = canvas[1] - width, canvas[0] - height
        if self.offsets and self.pad_mode == -1:
            left, top = self.offsets
        else:
            left, top = (max(room, 0) * self.pad_mode // 2 for room in spare)
        if left > spare[0] or top > spare[1]:
            raise TargetError(
                f"an image of {sample.size} at x={left}, y={top} does not fit {canvas}; "
                "resize it first"
            )
        padded = on_canvas(as_float(zero_filled(sample)), canvas, left, top, self.fill_value)
        return recorded(padded, im_shape=im_shape(sample))


@dataclass(frozen=True)
class RandomExpand(Operator):
    """Put the image anywhere on a larger canvas. `prob` is that of skipping."""

    ratio: Annotated[float, number(1.01 + 1e-9)] = 4.0
    prob: Fraction = 0.5
    fill_value: Channels = 127.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample, (height, width) = as_float(sample), sample.size
        if rng.chance(self.prob):
            return sample
        ratio = rng.uniform(1, self.ratio)
        canvas = int(height * ratio), int(width * ratio)
        if canvas[0] == height or canvas[1] == width:
            return sample
        left, top = rng.integers(canvas[1] - width), rng.integers(canvas[0] - height)
        return reframed(on_canvas(zero_filled(sample), canvas, left, top, self.fill_value))


@dataclass(frozen=True)
class RandomShift(Operator):
    """Shift by whole pixels, unless that would leave no box with sides over `filter_thr`."""

    prob: Fraction = 0.5
    max_shift: Whole = 32
    filter_thr: Amount = 1

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.prob):
            return sample
        x, y = (rng.draw_whole((-self.max_shift, self.max_shift)) for _ in "xy")
        shifted = zero_filled(sample).warp(translation(x, y), boxes="enclose")
        shifted = shifted.select(partial(sides_above, self.filter_thr))
        return shifted if len(shifted.objects.boxes) else sample


@dataclass(frozen=True)
class WarpAffine(Operator):
    """CenterNet's warp for evaluation: the long side fills the width. The result is BGR."""

    keep_res: Switch = False
    pad: Whole = 31
    input_h: Count = 512
    input_w: Count = 512
    scale: Amount = 0.4
    shift: Amount = 0.1
    down_ratio: Count = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.down_ratio != 4:
            message = "down_ratio only sizes CenterTrack's `trans_output`, which onewarp leaves out"
            warnings.warn(message, stacklevel=2)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return _centered(sample, *self.framing(sample))

    def framing(self, sample: Sample) -> tuple[tuple[int, int], float, float, float]:
        """The output's size, the centre's x and y, and the extent that fills the width."""
        height, width = sample.size
        if not self.keep_res:
            return (self.input_h, self.input_w), width / 2, height / 2, max(height, width)
        canvas = (height | self.pad) + 1, (width | self.pad) + 1
        return canvas, width // 2, height // 2, canvas[1]


@dataclass(frozen=True)
class FlipWarpAffine(WarpAffine):
    """CenterNet's warp for training. `add_pre_img` also warps the sample in `meta["pre_image"]`."""

    not_rand_crop: Switch = False
    flip: Fraction = 0.5
    is_scale: Switch = True
    use_random: Switch = True
    add_pre_img: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (canvas, x, y, extent), mirror = self.framing(sample), False
        if self.use_random:
            if self.not_rand_crop:
                x, y = (at + extent * self.shift * _normal_within(2, rng) for at in (x, y))
                extent *= max(1 + self.scale * _normal_within(1, rng), 1e-3)
            else:
                extent *= rng.integers(6, 14) / 10
                y, x = (_off_the_border(side, rng) for side in sample.size)
            if mirror := rng.chance(self.flip):
                x = sample.size[1] - 1 - x

        def warped(frame: Sample) -> Sample:
            frame = _centered(mirrored(frame) if mirror else frame, canvas, x, y, extent)
            return rescaled(frame, 1 / 255, 0) if self.is_scale else frame

        result = recorded(warped(sample), center=(x, y), scale=extent)
        if self.add_pre_img and "pre_image" in sample.meta:
            return recorded(result, pre_image=warped(sample.meta["pre_image"]))
        return result


@dataclass(frozen=True)
class MOTRandomAffine(Operator):
    """Turn and scale about the centre, shift, then shear. Boxes shrink with the angle. Nothing
    happens if no object would be left."""

    degrees: Span = (-5, 5)
    translate: Annotated[tuple[float, float], several(2, number(), "two fractions")] = (0.1, 0.1)
    scale: PositiveSpan = (0.5, 1.2)
    shear: Span = (-2, 2)
    borderValue: Channels = (127.5, 127.5, 127.5)
    reject_outside: Switch = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        angle, scale = rng.uniform(*self.degrees), rng.uniform(*self.scale)
        # As upstream, x goes by the height and y by the width.
        x, y = (rng.uniform(-1, 1) * reach for reach in np.multiply(self.translate, sample.size))
        a, b = (math.tan(math.radians(rng.uniform(*self.shear))) for _ in "xy")
        turn = multiply(rotation(angle), scaling(scale, scale))
        matrix = about_centers(turn, sample.size, sample.size, (x, y))
        matrix = multiply((1.0, a, 0.0, b, 1.0, 0.0, 0.0, 0.0, 1.0), matrix)
        radians = math.radians(angle)
        shrink = max(abs(math.sin(radians)), abs(math.cos(radians))) ** 0.5
        moved = sample.through(partial(self._moved, matrix, shrink))
        return sample if len(sample.objects.boxes) and not len(moved.objects.boxes) else moved

    def _moved(self, matrix: Sequence[float], shrink: float, sample: Sample) -> Sample:
        before = area(sample.objects.boxes)
        moved = zero_filled(sample).warp(
            matrix, fill=self.borderValue, interpolation="linear", boxes="free"
        )
        low, high = moved.objects.boxes[:, :2], moved.objects.boxes[:, 2:]
        margin = (high - low) * (1 - shrink) / 2
        boxes = np.hstack([low + margin, high - margin])
        if self.reject_outside:
            boxes = boxes.clip(0, sample.size[::-1] * 2)
        short, long = np.sort(boxes[:, 2:] - boxes[:, :2], 1).T
        kept = (short > 4) & (short * long > 0.1 * before) & (long < 10 * short)
        return moved.replace(boxes=boxes).select(kept)


def _centered(sample: Sample, canvas: tuple[int, int], x: float, y: float, extent: float) -> Sample:
    k = canvas[1] / extent
    matrix = k, 0.0, canvas[1] / 2 - k * x, 0.0, k, canvas[0] / 2 - k * y, 0.0, 0.0, 1.0
    bgr = rgb(zero_filled(sample)).recolor(channel_order((2, 1, 0)), clip=False)
    warped = bgr.warp(matrix, canvas, interpolation="linear", boxes="enclose")
    return recorded(warped, im_shape=im_shape(sample))


def _normal_within(limit: float, rng: Rng) -> float:
    return min(max(rng.normal(), -limit), limit)


def _off_the_border(side: int, rng: Rng) -> int:
    border = 128
    while side <= 2 * border:
        border //= 2
    return rng.integers(border, side - border)
