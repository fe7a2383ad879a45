"""Flips, turns, resizes and affine maps."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from ...geometry import matrix as matrices
from ...geometry.matrix import IDENTITY, Matrix, multiply, product, rotation, scaling, translation
from ...geometry.search import Rect
from ...geometry.size import Size, scaled
from ...geometry.window import frame as corners_of
from ...ops.geometry import about_centers, shuffled_tiles, with_tiles_moved
from ...pipeline.arguments import number, one_or, pair
from ...pipeline.generator import Generator
from .arguments import (
    AREA,
    AROUND_ZERO,
    FILTERS,
    WHOLE,
    AreaFor,
    BorderMode,
    Color,
    Filter,
    FromZero,
    Repeated,
    RotateMethod,
    Side,
    Sides,
    Span,
    Symmetric,
    SymmetricShare,
    for_each_axis,
)
from .base import Params
from .frame import Frame, Style
from .labels import in_frame
from .planned import Spatial
from .targets import Targets

FLIP, FLOP = scaling(-1, 1), scaling(1, -1)
SWAP: Matrix = 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0
SYMMETRIES = {
    "e": IDENTITY, "r90": rotation(90), "r180": rotation(180), "r270": rotation(270),
    "v": FLOP, "hvt": multiply(SWAP, rotation(180)), "h": FLIP, "t": SWAP,
}  # fmt: skip


class NoOp(Spatial):
    """Do nothing."""

    p: float = 0.5

    def plan(self, frame: Frame, params: Params) -> None:
        pass


class _Symmetry(Spatial):
    _symmetry = IDENTITY

    def plan(self, frame: Frame, params: Params) -> None:
        self._turn(frame, self._symmetry)

    def _turn(self, frame: Frame, matrix: Matrix) -> None:
        size = frame.size if matrix[0] else frame.size[::-1]
        if matrix != IDENTITY:
            frame.warp(about_centers(matrix, frame.size, size), size, Style())


class HorizontalFlip(_Symmetry):
    """Mirror left and right."""

    p: float = 0.5
    _symmetry = FLIP


class TimeReverse(HorizontalFlip):
    """`HorizontalFlip`, for spectrograms."""


class VerticalFlip(_Symmetry):
    """Mirror top and bottom."""

    p: float = 0.5
    _symmetry = FLOP


class Transpose(_Symmetry):
    """Swap rows and columns."""

    p: float = 0.5
    _symmetry = SWAP


class RandomRotate90(_Symmetry):
    """Turn by none to three right angles."""

    p: float = 1

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"factor": rng.integers(4)}

    def plan(self, frame: Frame, params: Params) -> None:
        self._turn(frame, rotation(90 * params["factor"]))


class D4(_Symmetry):
    """One of the eight flips and turns of a square."""

    p: float = 1

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"group_element": rng.choice([*SYMMETRIES])}

    def plan(self, frame: Frame, params: Params) -> None:
        self._turn(frame, SYMMETRIES[params["group_element"]])


class SquareSymmetry(D4):
    """Another name for `D4`."""


class Resizing(Spatial):
    def _resize(self, frame: Frame, size: Size) -> None:
        shrinks = size[0] < frame.size[0] or size[1] < frame.size[1]
        by_area = shrinks and vars(self).get("area_for_downscale")
        frame.resize(size, FILTERS[AREA] if by_area else self.style.interpolation)


class Resize(Resizing):
    """Stretch to a size."""

    height: Side
    width: Side
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    area_for_downscale: AreaFor = None
    p: float = 1

    def plan(self, frame: Frame, params: Params) -> None:
        self._resize(frame, (self.height, self.width))


class RandomScale(Resizing):
    """Resize by one plus a draw from `scale_limit`."""

    scale_limit: Annotated[Span, AROUND_ZERO, pair(-1)] = (-0.1, 0.1)
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    area_for_downscale: AreaFor = None
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"scale": 1 + rng.uniform(*self.scale_limit)}

    def plan(self, frame: Frame, params: Params) -> None:
        height, width = (max(int(side * params["scale"]), 1) for side in frame.size)
        self._resize(frame, (height, width))


class _MaxSize(Resizing):
    max_size: Annotated[Any, one_or(None, number(1), "a list of sizes"), WHOLE] = None
    max_size_hw: Sequence[int | None] | None = None
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    area_for_downscale: AreaFor = None
    p: float = 1

    def check(self) -> None:
        if bool(self.max_size) == any(self.max_size_hw or ()):
            raise ValueError("it takes either max_size or max_size_hw")

    def _factors(self, size: Size, rng: Generator) -> list[float]:
        """What would bring each side to its limit."""
        longest = rng.choice(self.max_size) if isinstance(self.max_size, tuple) else self.max_size
        limits = self.max_size_hw or (longest, longest)
        return [limit / side for limit, side in zip(limits, size, strict=True) if limit]

    def plan(self, frame: Frame, params: Params) -> None:
        self._resize(frame, scaled(frame.size, params["scale"]))


class LongestMaxSize(_MaxSize):
    """Keep the shape, and just fit within the limits."""

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"scale": min(self._factors(on.size, rng))}


class SmallestMaxSize(_MaxSize):
    """Keep the shape, and just cover the limits."""

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"scale": max(self._factors(on.size, rng))}


class _Warp(Spatial):
    """`draw` gives a `matrix` in our coordinates, and perhaps an `output_shape` and a crop."""

    def plan(self, frame: Frame, params: Params) -> None:
        if vars(self).get("rotate_method") == "ellipse":
            frame.round_boxes()
        frame.warp(params["matrix"], params.get("output_shape", frame.size), self.style)
        if "crop_coords" in params:
            frame.crop(params["crop_coords"], self.style)


class Affine(_Warp):
    """Scale, turn, shear and shift about the centre, in that order."""

    scale: Annotated[Any, for_each_axis(1)] = (1.0, 1.0)
    translate_percent: Annotated[Any, for_each_axis(0)] = None
    translate_px: Annotated[Any, for_each_axis(0)] = None
    rotate: Repeated = 0.0
    shear: Annotated[Any, for_each_axis(1)] = (0.0, 0.0)
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    fit_output: bool = False
    keep_ratio: bool = False
    rotate_method: RotateMethod = "largest_box"
    balanced_scale: bool = False
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 0.5

    def check(self) -> None:
        if self.translate_percent and self.translate_px:
            raise ValueError("it takes translate_percent or translate_px, not both")
        if not self.translate_percent:
            self.translate_px = self.translate_px or {"x": (0, 0), "y": (0, 0)}
        if self.keep_ratio and self.scale["x"] != self.scale["y"]:
            raise ValueError("with keep_ratio, x and y must have the same range of scales")

    def draw(self, on: Targets, rng: Generator) -> Params:
        if self.translate_percent:
            shift = _shift(self.translate_percent["x"], self.translate_percent["y"], on.size, rng)
        else:
            shift = [rng.draw_whole(self.translate_px[axis]) for axis in "xy"]
        x, y = (self._scale(self.scale[axis], rng) for axis in "xy")
        across, down = (-math.tan(math.radians(rng.uniform(*self.shear[axis]))) for axis in "xy")
        shear = 1.0, across, 0.0, down, 1.0, 0.0, 0.0, 0.0, 1.0
        scale = x, x if self.keep_ratio else y
        params = _affine(on.size, scale, rng.uniform(*self.rotate), shift, shear)
        if self.fit_output and params["matrix"] != IDENTITY:
            # albumentations measures the corners half a pixel further on, and adds a pixel.
            corners = matrices.transform(params["matrix"], np.add(corners_of(on.size), 0.5)) - 0.5
            low, high = np.floor(corners.min(0)), np.ceil(corners.max(0))
            params["matrix"] = multiply(translation(*-low), params["matrix"])
            params["output_shape"] = tuple(int(side) + 1 for side in (high - low)[::-1])
        return params

    def _scale(self, span: tuple[float, float], rng: Generator) -> float:
        low, high = span
        if not self.balanced_scale:
            return rng.uniform(low, high)
        halves = [half for half in ((low, 1.0), (1.0, high)) if half[0] < half[1]]
        return rng.uniform(*rng.choice(halves)) if halves else 1.0


class ShiftScaleRotate(_Warp):
    """`Affine` with ranges about no change. Each axis has a scale of its own."""

    shift_limit: SymmetricShare = (-0.0625, 0.0625)
    scale_limit: Annotated[Span, AROUND_ZERO, pair(-1)] = (-0.1, 0.1)
    rotate_limit: Symmetric = (-45, 45)
    interpolation: Filter = 1
    border_mode: BorderMode = 0
    shift_limit_x: SymmetricShare = None
    shift_limit_y: SymmetricShare = None
    rotate_method: RotateMethod = "largest_box"
    mask_interpolation: Filter = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        across, down = (
            self.shift_limit_x or self.shift_limit,
            self.shift_limit_y or self.shift_limit,
        )
        scale = 1 + rng.uniform(*self.scale_limit), 1 + rng.uniform(*self.scale_limit)
        shift = _shift(across, down, on.size, rng)
        return _affine(on.size, scale, rng.uniform(*self.rotate_limit), shift)


class Rotate(_Warp):
    """Turn anticlockwise. `crop_border` keeps the largest upright part that shows no border."""

    limit: Symmetric = (-90, 90)
    interpolation: Filter = 1
    border_mode: BorderMode = 0
    rotate_method: RotateMethod = "largest_box"
    crop_border: bool = False
    mask_interpolation: Filter = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        params = _affine(on.size, (1, 1), rng.uniform(*self.limit))
        if self.crop_border:
            params["crop_coords"] = _largest_inside(on.size, params["rotate"])
        return params


class SafeRotate(_Warp):
    """Turn, and squeeze all of the result into the frame."""

    limit: Symmetric = (-90, 90)
    interpolation: Filter = 1
    border_mode: BorderMode = 0
    rotate_method: RotateMethod = "largest_box"
    mask_interpolation: Filter = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 0.5
    _saves_too = (
        "scale", "translate_percent", "translate_px", "rotate", "shear", "fit_output", "keep_ratio",
        "balanced_scale",
    )  # fmt: skip

    def draw(self, on: Targets, rng: Generator) -> Params:
        (height, width), angle = on.size, rng.uniform(*self.limit)
        turn = rotation(angle)
        cos, sin = abs(turn[0]), abs(turn[1])
        x, y = width / int(height * sin + width * cos), height / int(height * cos + width * sin)
        matrix = about_centers(multiply(scaling(x, y), turn), on.size, on.size)
        return {"rotate": angle, "scale": {"x": x, "y": y}, "matrix": matrix}


class Perspective(_Warp):
    """Stretch a four-sided part of the image, with corners near the image's, over the frame."""

    scale: FromZero = (0.05, 0.1)
    keep_size: bool = True
    fit_output: bool = False
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        (height, width), scale = on.size, rng.uniform(*self.scale)
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], float)
        while True:  # a strong draw can put the horizon in the image
            inwards = abs(rng.normal(0, scale, (4, 2))) % 0.32 * (width, height)
            part = np.where(corners > 0, corners - inwards, inwards)
            matrix = matrices.between_corners(part, corners)
            if (corners @ matrix[6:8] + 1).min() > 0.05:
                break
        sides = np.hypot(*(part - np.roll(part, -1, 0)).T)
        extent = sides[0::2].max(), sides[1::2].max()
        if self.fit_output:
            moved = matrices.transform(matrix, corners)
            moved = (moved - moved.min(0)).round()
            matrix, extent = matrices.between_corners(corners, moved), moved.max(0)
        across, down = (max(int(side), 2) for side in extent)
        if self.keep_size:
            return {"matrix": multiply(scaling(width / across, height / down), matrix)}
        return {"matrix": matrix, "output_shape": (down, across)}


class RandomGridShuffle(Spatial):
    """Shuffle the tiles of a `grid` of (rows, columns)."""

    grid: Sides = (3, 3)
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"moves": shuffled_tiles(on.size, self.grid, rng)}

    def plan(self, frame: Frame, params: Params) -> None:
        frame.sample, frame.unchecked = with_tiles_moved(frame.sample, params["moves"]), True
        for name, points in frame.points.items():
            frame.points[name] = moved = points.copy()
            for (left, top, right, bottom), (x, y, _, _) in params["moves"]:
                on_tile = in_frame(points[:, :2] - (left, top), (bottom - top, right - left))
                moved[on_tile, :2] += x - left, y - top


def _shift(across: Span, down: Span, size: Size, rng: Generator) -> list[int]:
    return [int(rng.uniform(*across) * size[1]), int(rng.uniform(*down) * size[0])]


def _affine(
    size: Size,
    scale: tuple[float, float],
    angle: float,
    shift: Sequence[float] = (0, 0),
    shear: Matrix = IDENTITY,
) -> Params:
    linear = product(shear, rotation(angle), scaling(*scale))
    matrix = about_centers(linear, size, size, (shift[0], shift[1]))
    return {"rotate": angle, "scale": dict(zip("xy", scale, strict=True)), "matrix": matrix}


def _largest_inside(size: Size, angle: float) -> Rect:
    """The upright rectangle of the greatest area within a frame that was turned."""
    height, width = size
    cos, sin = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
    if min(size) <= 2 * sin * cos * max(size) or abs(sin - cos) < 1e-10:
        # Only the two long sides touch it.
        across, down = min(size) / 2 / sin, min(size) / 2 / cos
        across, down = (across, down) if width >= height else (down, across)
    else:
        skew = cos * cos - sin * sin
        across, down = (width * cos - height * sin) / skew, (height * cos - width * sin) / skew
    left, top = max(int((width - across) / 2), 0), max(int((height - down) / 2), 0)
    right, bottom = min(int((width + across) / 2), width), min(int((height + down) / 2), height)
    return left, top, max(right, left + 1), max(bottom, top + 1)
