"""Flips, turns and warps."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Literal

import numpy as np

from ..geometry.field import STEEPEST, steepness
from ..geometry.matrix import (
    Matrix,
    between_corners,
    inverse,
    multiply,
    product,
    rotation,
    scaling,
    shearing,
    translation,
)
from ..geometry.search import Rect
from ..geometry.size import as_size
from ..geometry.window import frame
from ..picture import Interpolation
from ..pipeline import Operator, Rng
from ..pipeline.arguments import (
    ABOVE_ZERO,
    Drawn,
    DrawnAmount,
    DrawnPositive,
    Fill,
    Fraction,
    Range,
    Size,
    drawn,
    number,
    one_or,
    several,
    size,
)
from ..pipeline.generator import Generator
from ..sample import Sample
from ..sample.objects import BoxRule
from .borders import Border, warped


def _keypoint_order(value: Any) -> None:
    if value != "same":
        several(None, number(0, whole=True), 'a list of keypoint slots, or "same"')(value)


def _not_the_mean(value: Any) -> None:
    if value == "mean":
        raise ValueError('it takes numbers, or a share of white such as "114/255"')


KeypointOrder = Annotated[Sequence[int] | Literal["same"] | None, _keypoint_order]
FixedFill = Annotated[Fill, _not_the_mean]


@dataclass(frozen=True)
class HorizontalFlip(Operator):
    """Mirror left and right. Keypoint pairs swap.

    With a `keypoint_order`, slot k takes slot `keypoint_order[k]` instead; "same" swaps none.
    """

    _: KW_ONLY
    keypoint_order: KeypointOrder = None
    boxes: BoxRule = "fit"
    p: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return flipped(sample, False, self.keypoint_order, self.boxes)


@dataclass(frozen=True)
class VerticalFlip(Operator):
    """Mirror top and bottom. Keypoint pairs swap.

    With a `keypoint_order`, slot k takes slot `keypoint_order[k]` instead; "same" swaps none.
    """

    _: KW_ONLY
    keypoint_order: KeypointOrder = None
    boxes: BoxRule = "fit"
    p: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return flipped(sample, True, self.keypoint_order, self.boxes)


@dataclass(frozen=True)
class Transpose(Operator):
    """Swap rows and columns, which is a mirror in the diagonal."""

    p: Fraction = field(default=0.5, kw_only=True)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.warp([[0, 1, 0], [1, 0, 0]], sample.size[::-1])


@dataclass(frozen=True)
class QuarterTurn(Operator):
    """Turn anticlockwise by a whole number of right angles, with no resampling."""

    turns: Annotated[int | tuple[int, int], drawn(whole=True)] = (0, 3)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        turns, (height, width) = rng.draw_whole(self.turns), sample.size
        new = (width, height) if turns % 2 else (height, width)
        return sample.warp(about_centers(rotation(90 * turns), sample.size, new), new)


@dataclass(frozen=True)
class Affine(Operator):
    """Map centre to centre into `size`, by default the image's own.

    `rotate` (anticlockwise) and `shear` are degrees. `translate` is in fractions of the output.
    `translate` and `shear` are drawn for each axis; with `scale_y`, `scale` is for x alone.

    `fit` is "grow" to make the frame as large as the result, "inside" to scale the result until it
    just fits the frame, or "cover" until no border shows; `translate` comes after that.
    `border` is "fill", "edge" for the outermost pixels, or one that shows and labels copies of the
    image: "mirror", "mirror101" (which does not double the outermost pixels) or "wrap".
    """

    rotate: Drawn = 0
    scale: DrawnPositive = 1
    translate: Drawn = 0
    shear: Annotated[Range, drawn(-89, 89)] = 0
    size: Annotated[Size | None, size] = None
    fill: Fill = 0
    _: KW_ONLY
    scale_y: Annotated[Range | None, drawn(ABOVE_ZERO)] = None
    fit: Literal["grow", "inside", "cover", None] = None
    border: Border = "fill"
    interpolation: Interpolation = "antialias"
    boxes: BoxRule = "fit"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        new = as_size(self.size or sample.size)
        turn, scale = rotation(rng.draw(self.rotate)), rng.draw(self.scale)
        scale_y = scale if self.scale_y is None else rng.draw(self.scale_y)
        matrix = multiply(turn, scaling(scale, scale_y))
        if self.shear:
            matrix = multiply(shearing(rng.draw(self.shear), rng.draw(self.shear)), matrix)
        if self.fit:
            matrix, new = _fitted(matrix, sample.size, new, self.fit)
        shift = rng.draw(self.translate) * new[1], rng.draw(self.translate) * new[0]
        return warped(
            sample,
            about_centers(matrix, sample.size, new, shift),
            new,
            self.border,
            fill=self.fill,
            interpolation=self.interpolation,
            boxes=self.boxes,
        )


@dataclass(frozen=True)
class Perspective(Operator):
    """Move each corner inwards, by up to `distortion` of the way to the centre on each axis."""

    distortion: Annotated[float, number(0, 0.65)] = 0.3  # past 2/3 the corners could cross
    fill: Fill = 0
    interpolation: Interpolation = "antialias"
    boxes: BoxRule = "fit"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = sample.size
        corners = [
            (
                x + (width / 2 - x) * rng.uniform(0, self.distortion),
                y + (height / 2 - y) * rng.uniform(0, self.distortion),
            )
            for x, y in frame(sample.size)
        ]
        matrix = between_corners(frame(sample.size), corners)
        return sample.warp(
            matrix, fill=self.fill, interpolation=self.interpolation, boxes=self.boxes
        )


@dataclass(frozen=True)
class Elastic(Operator):
    """A smooth random warp with about `cells` bumps a side. `strength` is the usual
    displacement as a fraction of a cell; it is eased if the picture would fold."""

    strength: DrawnAmount = 0.1
    cells: Annotated[int, number(1, 64, whole=True)] = 4
    fill: FixedFill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        bumps = rng.numpy().normal(0, rng.draw(self.strength), (2, self.cells + 1, self.cells + 1))
        gaps = np.linspace(0, self.cells, 8 * self.cells + 1)[:, None] - np.arange(self.cells + 1)
        spread = np.exp(-2 * gaps**2)
        grid = np.moveaxis(spread @ bumps @ spread.T, 0, 2) * sample.size[::-1] / self.cells
        return sample.distort(eased(grid, sample.size), fill=self.fill)


@dataclass(frozen=True)
class Lens(Operator):
    """Radial distortion: a point at radius r shows what was at r (1 + k r²), where the corners
    are at radius 1. A positive `k` is a barrel and a negative one a pincushion."""

    k: Annotated[Range, drawn(-0.2, 0.2)] = (-0.1, 0.1)
    fill: FixedFill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sides = [np.linspace(-side / 2, side / 2, 49) for side in sample.size[::-1]]
        points = np.stack(np.meshgrid(*sides), -1)
        radii = (points**2).sum(-1, keepdims=True)
        grid = points * radii * (rng.draw(self.k) / radii[0, 0])
        return sample.distort(eased(grid, sample.size), fill=self.fill)


@dataclass(frozen=True)
class GridDistortion(Operator):
    """Cut the image into `cells` columns and as many rows, and widen or narrow each by a share
    drawn from `amount`. The edges stay where they are."""

    cells: Annotated[int, number(1, 256, whole=True)] = 5
    amount: Annotated[Range, drawn(-0.99, 1)] = (-0.3, 0.3)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        widths, heights = ([1 + rng.draw(self.amount) for _ in range(self.cells)] for _ in "xy")
        return sample.distort(stretching_grid(sample.size, widths, heights))


@dataclass(frozen=True)
class GridShuffle(Operator):
    """Cut the image into a `grid` of (rows, columns), and shuffle the tiles of equal size. An
    object that is cut becomes one for each piece."""

    grid: Annotated[Size, one_or(2, number(1, 32, whole=True), "(rows, columns)")] = 3

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return with_tiles_moved(sample, shuffled_tiles(sample.size, as_size(self.grid), rng))


def even_tiles(size: tuple[int, int], grid: tuple[int, int], rng: Generator) -> list[Rect]:
    rows, columns = _parts(size[0], grid[0], rng), _parts(size[1], grid[1], rng)
    return [(left, top, right, bottom) for top, bottom in rows for left, right in columns]


def shuffled_tiles(
    size: tuple[int, int], grid: tuple[int, int], rng: Generator
) -> list[tuple[Rect, Rect]]:
    """Each tile, and where it goes."""
    alike = collections.defaultdict(list)
    for left, top, right, bottom in even_tiles(size, grid, rng):
        alike[bottom - top, right - left].append((left, top, right, bottom))
    return [
        move for tiles in alike.values() for move in zip(rng.permutation(tiles), tiles, strict=True)
    ]


def with_tiles_moved(sample: Sample, moves: Sequence[tuple[Rect, Rect]]) -> Sample:
    tiles: list[Sample] = []
    for window, (left, top, _, _) in moves:
        fill = None if tiles else 0
        tiles.append(sample.crop(window).warp(translation(left, top), sample.size, fill=fill))
    return tiles[0].overlay(*tiles[1:], occlude=False)


def stretching_grid(
    size: tuple[int, int], widths: Sequence[float], heights: Sequence[float]
) -> np.ndarray:
    """For `sample.distort`: equal columns and rows show parts of the image in these proportions."""
    grid = np.empty((len(heights) + 1, len(widths) + 1, 2))
    grid[..., 0] = _shifts(widths, size[1])
    grid[..., 1] = _shifts(heights, size[0])[:, None]
    return eased(grid, size)


def _shifts(lengths: Sequence[float], side: int) -> np.ndarray:
    ends = [0.0, *itertools.accumulate(lengths)]
    return np.array([side * (end / ends[-1] - n / len(lengths)) for n, end in enumerate(ends)])


def _parts(side: int, count: int, rng: Generator) -> list[tuple[int, int]]:
    """Nearly equal, with the longer ones anywhere."""
    count = min(count, side)
    length, spare = divmod(side, count)
    lengths = rng.permutation([length + 1] * spare + [length] * (count - spare))
    return list(itertools.pairwise([0, *itertools.accumulate(lengths)]))


def _fitted(
    matrix: Matrix, old: tuple[int, int], new: tuple[int, int], fit: str
) -> tuple[Matrix, tuple[int, int]]:
    height, width = _extent(matrix, old)
    if fit == "grow":
        return matrix, (math.ceil(height - 1e-6) or 1, math.ceil(width - 1e-6) or 1)
    if fit == "inside":
        factor = min(new[0] / height, new[1] / width)
    else:
        height, width = _extent(inverse(matrix), new)
        factor = max(height / old[0], width / old[1])
    return multiply(scaling(factor, factor), matrix), new


def _extent(matrix: Matrix, size: tuple[int, int]) -> tuple[float, float]:
    """The height and width of the box around a mapped frame."""
    (a, b, _, d, e, *_), (height, width) = matrix, size
    return abs(d) * width + abs(e) * height, abs(a) * width + abs(b) * height


def flipped(sample: Sample, vertical: bool, order: KeypointOrder, boxes: BoxRule) -> Sample:
    height, width = sample.size
    if vertical:
        matrix = 1.0, 0.0, 0.0, 0.0, -1.0, float(height), 0.0, 0.0, 1.0
    else:
        matrix = -1.0, 0.0, float(width), 0.0, 1.0, 0.0, 0.0, 0.0, 1.0
    if isinstance(order, str):
        points = sample.objects.columns.get("keypoints")
        order = None if points is None else range(points.shape[1])
    return sample.warp(matrix, boxes=boxes, keypoint_order=order)


def about_centers(
    matrix: tuple[float, ...],
    old: tuple[int, int],
    new: tuple[int, int],
    shift: tuple[float, float] = (0, 0),
) -> tuple[float, ...]:
    """A map about the origin, made to take the old frame's centre to the new one's."""
    arrive = translation(new[1] / 2 + shift[0], new[0] / 2 + shift[1])
    return product(arrive, matrix, translation(-old[1] / 2, -old[0] / 2))


def eased(grid: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A distortion, weakened if it could fold the picture over."""
    return grid * (STEEPEST / max(steepness(grid, size), STEEPEST))
