"""Crops and padding. Each draws `crop_coords`, which reach past the image where it pads."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Any

import numpy as np

from ...geometry.search import Rect
from ...geometry.size import Size
from ...ops.crops import anywhere, nearest_aspect, share_of
from ...pipeline.arguments import Fraction, Positive, number, one_or
from ...pipeline.generator import Generator
from .arguments import (
    WHOLE,
    Amounts,
    AreaFor,
    BorderMode,
    Color,
    Filter,
    Position,
    ShareFromZero,
    Shares,
    Side,
    Sides,
    Whole,
    WholeFromOne,
)
from .base import Params
from .frame import Frame
from .geometry import Resizing
from .targets import Targets


class CropSizeError(ValueError):
    """The crop is larger than the image."""


class _Crop(Resizing):
    def window(self, on: Targets, rng: Generator) -> Rect:
        raise NotImplementedError

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"crop_coords": self.window(on, rng)}

    def plan(self, frame: Frame, params: Params) -> None:
        frame.crop(tuple(params["crop_coords"]), self.style)

    def _must_fit(self, size: Size, image: Size) -> None:
        if size[0] > image[0] or size[1] > image[1]:
            remedy = "pass pad_if_needed=True" if hasattr(self, "pad_if_needed") else "pad it first"
            raise CropSizeError(
                f"{type(self).__name__} needs a height and width of {size}, and the image has "
                f"{image}; {remedy}"
            )


class Pad(_Crop):
    """Add `padding`: a number, (x, y), or (left, top, right, bottom)."""

    padding: Annotated[Any, one_or(None, number(0), "two or four"), WHOLE] = 0
    fill: Color = 0
    fill_mask: Color = 0
    border_mode: BorderMode = 0
    p: float = 1.0

    def check(self) -> None:
        if np.size(self.padding) not in (1, 2, 4):
            raise ValueError("padding is a number, (x, y), or (left, top, right, bottom)")

    def window(self, on: Targets, rng: Generator) -> Rect:
        left, top, right, bottom = np.resize(self.padding, 4).tolist()
        return -left, -top, on.size[1] + right, on.size[0] + bottom


class PadIfNeeded(_Crop):
    """Pad each side to a least length, or to a multiple."""

    min_height: Side | None = 1024
    min_width: Side | None = 1024
    pad_height_divisor: Side | None = None
    pad_width_divisor: Side | None = None
    position: Position = "center"
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 1.0
    _saves_too = ("padding",)

    def check(self) -> None:
        for least, divisor in self._rules():
            if (least is None) == (divisor is None):
                raise ValueError("each side takes a minimum or a divisor; set the other to None")

    def _rules(self) -> list[tuple[int | None, int | None]]:
        return [
            (self.min_height, self.pad_height_divisor),
            (self.min_width, self.pad_width_divisor),
        ]

    def window(self, on: Targets, rng: Generator) -> Rect:
        height, width = (
            least or side + -side % (divisor or 1)
            for side, (least, divisor) in zip(on.size, self._rules(), strict=True)
        )
        return _padded(on.size, (height, width), self.position, rng)


class _SizedCrop(_Crop):
    height: Side
    width: Side
    pad_if_needed: bool = False
    pad_position: Position = "center"
    border_mode: BorderMode = 0
    fill: Color = 0.0
    fill_mask: Color = 0.0
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        if not self.pad_if_needed:
            self._must_fit((self.height, self.width), on.size)
        left, top, right, bottom = _padded(
            on.size, (self.height, self.width), self.pad_position, rng
        )
        left += self._offset(right - left - self.width, rng)
        top += self._offset(bottom - top - self.height, rng)
        return left, top, left + self.width, top + self.height

    def _offset(self, spare: int, rng: Generator) -> int:
        raise NotImplementedError


class RandomCrop(_SizedCrop):
    """A window of a size, anywhere."""

    def _offset(self, spare: int, rng: Generator) -> int:
        return rng.integers(spare + 1)


class CenterCrop(_SizedCrop):
    """A window of a size, in the middle."""

    def _offset(self, spare: int, rng: Generator) -> int:
        return spare // 2


class Crop(_Crop):
    """A fixed window."""

    x_min: Whole = 0
    y_min: Whole = 0
    x_max: Side = 1024
    y_max: Side = 1024
    pad_if_needed: bool = False
    pad_position: Position = "center"
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 1.0

    def check(self) -> None:
        if self.x_min >= self.x_max or self.y_min >= self.y_max:
            raise ValueError("each minimum must be under its maximum")

    def window(self, on: Targets, rng: Generator) -> Rect:
        if not self.pad_if_needed:
            self._must_fit((self.y_max, self.x_max), on.size)
        left, top, _, _ = _padded(on.size, (self.y_max, self.x_max), self.pad_position, rng)
        return left + self.x_min, top + self.y_min, left + self.x_max, top + self.y_max


class RandomCropFromBorders(_Crop):
    """Cut up to these shares off the four sides."""

    crop_left: Fraction = 0.1
    crop_right: Fraction = 0.1
    crop_top: Fraction = 0.1
    crop_bottom: Fraction = 0.1
    p: float = 1.0

    def check(self) -> None:
        if max(self.crop_left + self.crop_right, self.crop_top + self.crop_bottom) > 1:
            raise ValueError("the shares of opposite sides must add up to at most 1")

    def window(self, on: Targets, rng: Generator) -> Rect:
        def ends(side: int, before: float, after: float) -> tuple[int, int]:
            start = rng.draw_whole((0, min(int(before * side), side - 1)))
            return start, rng.draw_whole((max(start + 1, int((1 - after) * side)), side))

        left, right = ends(on.size[1], self.crop_left, self.crop_right)
        top, bottom = ends(on.size[0], self.crop_top, self.crop_bottom)
        return left, top, right, bottom


class _ResizedCrop(_Crop):
    size: tuple[int, int]

    def plan(self, frame: Frame, params: Params) -> None:
        super().plan(frame, params)
        self._resize(frame, self.size)


class RandomResizedCrop(_ResizedCrop):
    """Crop a share `scale` of the area with a log-uniform `ratio`, and stretch it to `size`."""

    size: Sides
    scale: Shares = (0.08, 1.0)
    ratio: Amounts = (0.75, 1.3333333333333333)
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    area_for_downscale: AreaFor = None
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        if size := share_of(on.size, self.scale, self.ratio, rng):
            return anywhere(on.sample, *size, rng)
        return _centered(nearest_aspect(on.size, self.ratio), on.size)


class RandomSizedCrop(_ResizedCrop):
    """Crop a height from `min_max_height`, and stretch it to `size`."""

    min_max_height: WholeFromOne
    size: Sides
    w2h_ratio: Positive = 1.0
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    area_for_downscale: AreaFor = None
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        height = rng.draw_whole(self.min_max_height)
        width = max(int(height * self.w2h_ratio), 1)
        return anywhere(on.sample, min(height, on.size[0]), min(width, on.size[1]), rng)


class BBoxSafeRandomCrop(_Crop):
    """A window that holds all boxes, less a share `erosion_rate` of the box around several."""

    erosion_rate: Fraction = 0.0
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        return _around_boxes(on, self.erosion_rate, rng)


class RandomSizedBBoxSafeCrop(_Crop):
    """`BBoxSafeRandomCrop`, stretched to a size."""

    height: Side
    width: Side
    erosion_rate: Fraction = 0.0
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        return _around_boxes(on, self.erosion_rate, rng)

    def plan(self, frame: Frame, params: Params) -> None:
        super().plan(frame, params)
        self._resize(frame, (self.height, self.width))


class AtLeastOneBBoxRandomCrop(_Crop):
    """A window of a size that holds one box, less a share `erosion_factor` of each of its sides."""

    height: Side
    width: Side
    erosion_factor: Fraction = 0.0
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        self._must_fit((self.height, self.width), on.size)
        boxes = on.sample.objects.boxes.tolist()
        box, starts = rng.choice(boxes) if boxes else None, []
        for axis, (side, length) in enumerate(
            [(on.size[1], self.width), (on.size[0], self.height)]
        ):
            low, high = 0.0, side - length
            if box:
                kept = (box[axis + 2] - box[axis]) * (1 - self.erosion_factor)
                ends = box[axis] + kept - length, box[axis + 2] - kept
                low, high = (min(max(end, 0), side - length) for end in ends)
            starts.append(int(rng.uniform(low, high)))
        return starts[0], starts[1], starts[0] + self.width, starts[1] + self.height


class RandomCropNearBBox(_Crop):
    """A window near the pixel box that is passed as `cropping_bbox_key`."""

    max_part_shift: ShareFromZero = (0, 0.3)
    cropping_bbox_key: str = "cropping_bbox"
    p: float = 1.0

    @property
    def targets_as_params(self) -> list[str]:
        return [self.cropping_bbox_key]

    def window(self, on: Targets, rng: Generator) -> Rect:
        self._need_targets(on.data)
        limits = on.size[::-1] * 2
        box = np.clip(on.data[self.cropping_bbox_key][:4], 0, limits).astype(int)
        width, height = (box[2:] - box[:2]).tolist()
        reaches = round(width * self.max_part_shift[1]), round(height * self.max_part_shift[0])
        shifts = [rng.draw_whole((-reach, reach)) for reach in reaches * 2]
        left, top, right, bottom = np.clip(box + shifts, 0, limits).tolist()
        if left < right and top < bottom:
            return left, top, right, bottom
        return _centered((max(height, 1), max(width, 1)), on.size)


class CropNonEmptyMaskIfExists(_Crop):
    """A window of a size that holds some pixel of the mask, if any is set."""

    height: Side
    width: Side
    ignore_values: Sequence[int] | None = None
    ignore_channels: Sequence[int] | None = None
    p: float = 1.0

    def window(self, on: Targets, rng: Generator) -> Rect:
        self._must_fit((self.height, self.width), on.size)
        if (mask := on.mask()) is None:
            raise ValueError("CropNonEmptyMaskIfExists needs the argument `mask` or `masks`")
        wanted = mask != 0
        if self.ignore_values:
            wanted &= ~np.isin(mask, self.ignore_values)
        if wanted.ndim == 3:
            wanted = np.delete(wanted, list(self.ignore_channels or ()), 2).any(2)
        places = np.flatnonzero(wanted)
        if not len(places):
            return anywhere(on.sample, self.height, self.width, rng)
        y, x = divmod(int(places[rng.integers(len(places))]), on.size[1])
        left = min(max(x - rng.integers(self.width), 0), on.size[1] - self.width)
        top = min(max(y - rng.integers(self.height), 0), on.size[0] - self.height)
        return left, top, left + self.width, top + self.height


class CropAndPad(_Crop):
    """Pad each side by `px` or by `percent`, or crop it where that is negative.

    Each is a number, a range, or (top, right, bottom, left) of numbers, ranges or lists.
    """

    px: Any = None
    percent: Any = None
    keep_size: bool = True
    sample_independently: bool = True
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 1.0

    def check(self) -> None:
        given = [value for value in (self.px, self.percent) if value is not None]
        if len(given) != 1 or not (isinstance(given[0], Real) or len(given[0]) in (2, 4)):
            raise ValueError("it takes either px or percent: a number, a range, or four of those")

    def draw(self, on: Targets, rng: Generator) -> Params:
        (height, width), given = on.size, self.percent if self.px is None else self.px
        if not isinstance(given, Real) and len(given) == 4:
            amounts = [self._amount(side, rng) for side in given]
        elif self.sample_independently:
            amounts = [self._amount(given, rng) for _ in range(4)]
        else:
            amounts = [self._amount(given, rng)] * 4
        units = (height, width) * 2 if self.px is None else (1,) * 4
        top, right, bottom, left = (int(a * unit) for a, unit in zip(amounts, units, strict=True))
        # At least a pixel of the image stays.
        x, y = min(-left, width - 1), min(-top, height - 1)
        window = x, y, max(width + right, x + 1, 1), max(height + bottom, y + 1, 1)
        fills = {name: _drawn_fill(getattr(self, name), rng) for name in ("fill", "fill_mask")}
        return {"crop_coords": window, **fills}

    def _amount(self, given: Any, rng: Generator) -> Any:
        if isinstance(given, Real):
            return given
        if len(given) != 2:
            return rng.choice(given)
        if self.px is None:
            return rng.uniform(*given)
        return rng.integers(given[0], max(given[1], given[0] + 1))

    def plan(self, frame: Frame, params: Params) -> None:
        (height, width), (left, top, right, bottom) = frame.size, params["crop_coords"]
        style = self.style._replace(fill=params["fill"], fill_mask=params["fill_mask"])
        # A border reflects what the crop left.
        x, y = max(left, 0), max(top, 0)
        frame.crop((x, y, min(right, width), min(bottom, height)), style)
        frame.crop((left - x, top - y, right - x, bottom - y), style)
        if self.keep_size:
            self._resize(frame, (height, width))


def _drawn_fill(fill: Any, rng: Generator) -> float:
    """Here several values are a range or a list to draw from, and not a colour."""
    if not isinstance(fill, tuple):
        return fill
    return rng.uniform(*fill) if len(fill) == 2 else rng.choice(fill)


def _padded(image: Size, least: Size, position: str, rng: Generator) -> Rect:
    """The window that pads an image to a size at least, with the image at a position in it."""
    down, across = max(least[0] - image[0], 0), max(least[1] - image[1], 0)
    if position == "center":
        left, top = across // 2, down // 2
    elif position == "random":
        left, top = rng.integers(across + 1), rng.integers(down + 1)
    else:
        left, top = across if "right" in position else 0, down if "bottom" in position else 0
    return -left, -top, image[1] + across - left, image[0] + down - top


def _centered(size: Size, image: Size) -> Rect:
    left, top = (image[1] - size[1]) // 2, (image[0] - size[0]) // 2
    return left, top, left + size[1], top + size[0]


def _around_boxes(on: Targets, erosion: float, rng: Generator) -> Rect:
    (height, width), boxes = on.size, on.sample.objects.boxes
    if not len(boxes) or erosion == 1:
        down = rng.draw_whole((max(int(height * (1 - erosion)), 1), height))
        return anywhere(on.sample, down, max(int(down * width / height), 1), rng)
    starts, ends = [], []
    lows, highs = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
    for low, high, side in zip(lows, highs, (width, height), strict=True):
        cut = (high - low) * erosion / 2 if len(boxes) > 1 else 0
        starts.append(int(rng.uniform(0, max(low + cut, 0))))
        end = max(int(rng.uniform(high - cut, side)), math.ceil(high - cut - 1e-3), starts[-1] + 1)
        ends.append(min(end, side))
    return starts[0], starts[1], ends[0], ends[1]
