"""The steps of the rotated-box detectors, which carry each object as four corners."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from ...errors import TargetError
from ...geometry import boxes as upright
from ...geometry import rotated
from ...geometry.matrix import multiply, rotation, scaling
from ...geometry.size import Size
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...ops.geometry import about_centers
from ...pipeline.arguments import (
    ABOVE_ZERO,
    Amount,
    Channels,
    Fraction,
    Positive,
    number,
    several,
)
from ...sample import Kind, Sample
from ...sample.arrays import Values
from ...sample.motion import Motion
from .arguments import Switch
from .resizing import Resize
from .state import im_shape, recorded, zero_filled

Mode = Literal["range", "value"] | None
# Every pair of corners. The least rectangle around four points runs along one of these.
FROM, TO = np.triu_indices(4, 1)


class Quads(Kind):
    """N x 4 x 2. Unlike an outline, the corners are never cut and keep their order."""

    def check(self, name: str, values: Values) -> np.ndarray:
        return np.array(values, np.float32).reshape(-1, 4, 2)

    def move(self, values: np.ndarray, motion: Motion) -> np.ndarray:
        return motion.points(values.reshape(-1, 2)).astype(np.float32).reshape(-1, 4, 2)

    def absent(self, name: str, boxes: np.ndarray, example: np.ndarray) -> np.ndarray:
        return upright.corners(boxes)

    def units(self, values: np.ndarray, size: Size) -> np.ndarray:
        return np.array(size[::-1], np.float32)


class Angles(NamedTuple):
    """How `gt_rbox` is written."""

    rbox_type: str = "le135"

    def written(self, boxes: np.ndarray) -> np.ndarray:
        """`le135`: the longer side first, at -45 to under 135 degrees. `oc`: at 0 to under 90."""
        angles = boxes[:, 4].astype(np.float64)
        if self.rbox_type == "oc":
            quarters = np.floor(angles / (np.pi / 2) + 1e-6)
            swapped, angles = quarters % 2 == 1, np.maximum(angles - quarters * np.pi / 2, 0)
        else:
            swapped = boxes[:, 3] > boxes[:, 2]
            angles = (angles + swapped * (np.pi / 2) + np.pi / 4) % np.pi - np.pi / 4
        sides = np.where(swapped[:, None], boxes[:, 3:1:-1], boxes[:, 2:4])
        return np.column_stack([boxes[:, :2], sides, angles]).astype(np.float32)


@dataclass(frozen=True)
class Poly2Array(Operator):
    """Add the column `quads`, from polygons of four corners or else from rotated boxes."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if sample.objects.columns.keys().isdisjoint(("outlined", "rotated_boxes")):
            return sample
        return sample.through(with_quads)


@dataclass(frozen=True)
class RResize(Resize):
    """Resize to float32, and bring each corner that is outside to the edge."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return as_float(super().apply(sample, rng)).through(_corners_inside)


@dataclass(frozen=True)
class RRotate(Operator):
    """Turn clockwise about the centre. Nothing is cut: with `auto_bound` the image shrinks to fit
    its frame, and without it the frame grows."""

    scale: Positive = 1.0
    angle: Annotated[float, number()] = 0.0
    fill_value: Channels = 0.0
    auto_bound: Switch = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return _turned(sample, self.angle, self.scale, self.fill_value, self.auto_bound)


@dataclass(frozen=True)
class RandomRRotate(Operator):
    """RRotate. A mode says that its argument is a `range`, or a list with a `value` to choose."""

    scale: Annotated[Any, "checked below"] = 1.0
    scale_mode: Mode = None
    angle: Annotated[Any, "checked below"] = 0.0
    angle_mode: Mode = None
    fill_value: Channels = 0.0
    rotate_prob: Fraction = 1.0
    auto_bound: Switch = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, check in ("scale", number(ABOVE_ZERO)), ("angle", number()):
            if mode := getattr(self, f"{name}_mode"):
                check = several(2 if mode == "range" else None, check, f"a list in {mode} mode")
            try:
                check(getattr(self, name))
            except ValueError as error:
                raise ValueError(f"{name}, with {name}_mode={mode}: {error}") from None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if not rng.chance(self.rotate_prob):
            return sample
        angle = _drawn(self.angle, self.angle_mode, rng)
        scale = _drawn(self.scale, self.scale_mode, rng)
        return _turned(sample, angle, scale, self.fill_value, self.auto_bound)


@dataclass(frozen=True)
class Poly2RBox(Operator):
    """Make `rotated_boxes` of the corners, and drop those whose `area` or shorter `edge` is under
    the threshold. `oc` is the least rectangle around them; `le135` takes their first two sides."""

    filter_threshold: Amount = 4
    filter_mode: Literal["area", "edge"] | None = None
    rbox_type: Literal["le135", "oc"] = "le135"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = sample.through(partial(_with_rotated_boxes, self.rbox_type))
        sample = sample.select(self.large_enough) if self.filter_mode else sample
        return sample.with_dialect_state(Angles(self.rbox_type))

    def large_enough(self, sample: Sample) -> np.ndarray:
        sides = sample.objects.columns["rotated_boxes"][:, 2:4]
        sizes = sides.prod(1) if self.filter_mode == "area" else sides.min(1)
        return sizes >= self.filter_threshold


def with_quads(sample: Sample) -> Sample:
    objects = sample.objects
    turned = objects.columns.get("rotated_boxes")
    quads = upright.corners(objects.boxes) if turned is None else rotated.corners(turned)
    points, rings, owners = objects.shapes()
    starts, counts = rings[owners[:-1]], np.diff(rings[owners])
    if turned is None and counts.max(initial=0) > 4:
        raise TargetError(f"it takes polygons of four corners, and one has {counts.max()}")
    # A triangle is a quadrilateral with a corner twice.
    rows = np.flatnonzero((counts > 0) & (counts <= 4))
    quads[rows] = points[starts[rows, None] + np.minimum(np.arange(4), counts[rows, None] - 1)]
    return sample.replace(quads=Quads(quads))


def _corners_inside(sample: Sample) -> Sample:
    if "quads" not in sample.objects.columns:
        return sample
    quads = sample.objects.columns["quads"].clip(0, np.array(sample.size[::-1], np.float32))
    return sample.with_parts(objects=sample.objects.with_columns(quads=quads))


def _drawn(given: Any, mode: Mode, rng: Rng) -> float:
    if mode is None:
        return given
    return rng.uniform(*given) if mode == "range" else rng.choice(given)


def _turned(sample: Sample, angle: float, scale: float, fill: Any, auto_bound: bool) -> Sample:
    (height, width), radians = sample.size, math.radians(angle)
    cos, sin = abs(math.cos(radians)) * scale, abs(math.sin(radians)) * scale
    size = max(round(height * cos + width * sin), 1), max(round(height * sin + width * cos), 1)
    shape: tuple[float, float] = size
    if auto_bound:
        scale, size, shape = min(height / size[0], width / size[1]), sample.size, im_shape(sample)
    matrix = about_centers(multiply(rotation(-angle), scaling(scale, scale)), sample.size, size)
    turned = zero_filled(sample).warp(matrix, size, fill=fill, interpolation="linear")
    return recorded(turned, im_shape=shape)


def _with_rotated_boxes(rbox_type: str, sample: Sample) -> Sample:
    columns = sample.objects.columns
    if "quads" not in columns:
        if len(columns["boxes"]) and columns.keys().isdisjoint(("outlined", "rotated_boxes")):
            raise TargetError("it needs polygons of four corners; add gt_poly to data_fields")
        sample = with_quads(sample)
    quads = sample.objects.columns["quads"]
    points = quads[..., 0].astype(np.float64) + 1j * quads[..., 1]
    boxes = _least_rectangles(points) if rbox_type == "oc" else _by_first_sides(points)
    objects = sample.objects.with_columns(
        boxes=upright.enclosing(quads), rotated_boxes=boxes.astype(np.float32)
    )
    return sample.with_parts(objects=objects.with_rings())


def _by_first_sides(points: np.ndarray) -> np.ndarray:
    first, second, third, last = points.T
    along, across, center = abs(second - first), abs(third - second), (first + third) / 2
    angles = np.angle(np.where(along > across, second, last) - first)
    sides = np.maximum(along, across), np.minimum(along, across)
    return np.column_stack([center.real, center.imag, *sides, angles])


def _least_rectangles(points: np.ndarray) -> np.ndarray:
    angles = np.angle(points[:, TO] - points[:, FROM])
    level = points[:, None] * np.exp(-1j * angles)[..., None]
    low = level.real.min(2) + 1j * level.imag.min(2)
    sides = level.real.max(2) + 1j * level.imag.max(2) - low
    best = np.arange(len(points)), (sides.real * sides.imag).argmin(1)
    sides, angles = sides[best], angles[best]
    center = (low[best] + sides / 2) * np.exp(1j * angles)
    return np.column_stack([center.real, center.imag, sides.real, sides.imag, angles])
