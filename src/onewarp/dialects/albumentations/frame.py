"""What a transform moves: one sample, and the loose keypoints that lie on it."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...geometry import field
from ...geometry.matrix import Matrix, determinant, translation
from ...geometry.outlines import Outlines
from ...geometry.search import Rect
from ...geometry.size import Size
from ...ops.borders import Border, bordered, warped
from ...ops.geometry import eased
from ...picture import Interpolation
from ...sample import Sample
from . import points as moving
from .labels import in_frame

# Maps that are no masks, and so keep their own fills.
NOT_MASKS = "panoptic", "depth", "extra_channels"
_TURN = np.linspace(0, 2 * np.pi, 96, endpoint=False)
CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN)], 1)


class Style(NamedTuple):
    """How a transform resamples and fills."""

    interpolation: Interpolation = "linear"
    border: Border = "fill"
    fill: Any = 0
    fill_mask: Any = 0


class Frame:
    """Its methods change it in place. `places` pairs each keypoint's place with its mirror's."""

    def __init__(self, sample: Sample, has_image: bool = True) -> None:
        self.sample, self.has_image = sample, has_image
        self.points: dict[str, np.ndarray] = {}
        self.drops_points = False  # whether points leave when they are covered
        self.places: np.ndarray | None = None
        self.mirrored = False
        self.unchecked = True

    @property
    def size(self) -> Size:
        return self.sample.picture.size

    def warp(self, matrix: Matrix, size: Size, style: Style) -> None:
        self._move_points(matrix, size, style.border)
        self.sample = warped(
            self.filled(style.fill_mask),
            matrix,
            size,
            style.border,
            fill=style.fill,
            interpolation=style.interpolation,
        )

    def crop(self, window: Rect, style: Style) -> None:
        """What the window shows beyond the image is the style's border."""
        left, top, right, bottom = window
        if window != (0, 0, *self.size[::-1]):
            self._move_points(translation(-left, -top), (bottom - top, right - left), style.border)
            sample = self.filled(style.fill_mask)
            self.sample = bordered(sample, window, style.border, fill=style.fill)

    def resize(self, size: Size, interpolation: Interpolation) -> None:
        if size != (old := self.size):
            self.points = {name: moving.resized(p, old, size) for name, p in self.points.items()}
            self.sample, self.unchecked = (
                self.sample.resize(size, interpolation=interpolation),
                True,
            )

    def bend(self, grid: np.ndarray, style: Style) -> None:
        """`grid` is that of `Sample.distort`. A border is made of pixels, and has no labels."""
        margin = 0 if style.border == "fill" else math.ceil(abs(grid).max()) + 1
        height, width = size = self.size
        if margin:
            window = -margin, -margin, width + margin, height + margin
            self._move_points(translation(margin, margin), size, "fill")
            self.sample = self.sample.through(functools.partial(_with_border, window, style.border))
            nodes = grid_nodes(self.size, 2 * grid.shape[0], 2 * grid.shape[1]) - margin
            grid = field.displace(grid, size, nodes, back=True) - nodes
        grid = eased(grid, self.size)
        for name, points in self.points.items():
            self.points[name] = moved = points.copy()
            moved[:, :2] = field.displace(grid, self.size, points[:, :2] + 0.5) - 0.5
        self.sample = self.filled(style.fill_mask).distort(grid, fill=style.fill)
        self.unchecked = True
        self.crop((margin, margin, width + margin, height + margin), style)

    def round_boxes(self) -> None:
        """Take each bare box for an ellipse, in the turns to come."""
        self.sample = self.sample.through(_with_ellipses)

    def drop_points_under(self, cover: np.ndarray) -> None:
        if not self.drops_points:
            return
        for name, points in self.points.items():
            inside = in_frame(points, self.size)
            x, y = points[inside, :2].astype(int).T
            inside[inside] = cover[y, x]
            self.points[name] = points[~inside]

    def filled(self, fill_mask: float | Sequence[float]) -> Sample:
        """The sample, with this fill for its masks from here on."""
        sample = self.sample
        fill = fill_mask[0] if isinstance(fill_mask, Sequence) else fill_mask
        for name, map in sample.maps.items():
            if map.fill != fill and name not in NOT_MASKS:
                sample = sample.with_map_fill(name, fill)
        return sample

    def _move_points(self, matrix: Matrix, size: Size, border: Border) -> None:
        self.unchecked = True
        for name, points in self.points.items():
            parts = [self._moved(points, matrix, name)]
            for copy in moving.copies(self.size, matrix, size, border):
                shown = points[in_frame(points, self.size)]
                shown = self._moved(self._moved(shown, copy, name), matrix, name)
                parts.append(shown[in_frame(shown, size)])
            self.points[name] = np.concatenate(parts)

    def _moved(self, points: np.ndarray, matrix: Matrix, name: str) -> np.ndarray:
        moved = moving.warped(points, matrix)
        if name == "keypoints" and determinant(matrix) < 0:
            self.mirrored = True
            if self.places is not None:
                moved[:, -1] = self.places[moved[:, -1].astype(int)]
        return moved


def grid_nodes(size: Size, rows: int, columns: int) -> np.ndarray:
    """Rows x columns x (x, y), from edge to edge of a frame."""
    across, down = np.linspace(0, size[1], columns), np.linspace(0, size[0], rows)
    return np.stack(np.meshgrid(across, down), -1)


def _with_border(window: Rect, border: Border, sample: Sample) -> Sample:
    pixels = bordered(sample.select(slice(0)), window, border)
    return sample.crop(window).with_parts(picture=pixels.picture, maps=pixels.maps)


def _with_ellipses(sample: Sample) -> Sample:
    objects = sample.objects
    bare = np.flatnonzero(np.diff(objects.outlines.objects) == 0)
    if not len(bare):
        return sample
    low, high = objects.boxes[bare, None, :2], objects.boxes[bare, None, 2:]
    rings = ((low + high) / 2 + (high - low) / 2 * CIRCLE).astype(np.float32)
    steps = np.arange(len(bare) + 1)
    outlines = Outlines(rings.reshape(-1, 2), len(CIRCLE) * steps, steps)
    return sample.with_parts(
        objects=objects._replace(outlines=objects.outlines.substitute(bare, outlines))
    )
