"""The figures that labelling tools draw, as rings of x, y, x, y, ... and as run lengths."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..geometry import rle
from ..geometry.size import check_pixels
from ..sample.fields import FARTHEST

Box = Sequence[float]
_NUMBERS = (str, float, int, np.number)
_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)  # within 0.12% of the radius


def flat(points: Iterable[Any], least: int) -> list[float]:
    """Pairs, or numbers that are paired already, as checked numbers."""
    values = list(points)
    if values and not isinstance(values[0], _NUMBERS):
        values = [value for x, y in values for value in (x, y)]
    values = [*map(float, values)]
    if len(values) % 2 or len(values) < 2 * least:
        raise ValueError(f"its {len(values)} numbers are not {least} or more points")
    if not sum(map(abs, values)) < FARTHEST * len(values):
        raise ValueError("it has a point that is not a number, or is huge")
    return values


def around(values: list[float], least: float = 0) -> Box:
    """The box around some points, with sides of at least `least`."""
    xs, ys = values[::2], values[1::2]
    left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
    if not least:
        return left, top, right, bottom
    wider, taller = max(least - (right - left), 0) / 2, max(least - (bottom - top), 0) / 2
    return left - wider, top - taller, right + wider, bottom + taller


def outline(
    polygons: Any, ellipse: Any, angle: float, line: Any, pixel: float
) -> tuple[list[list[float]], Box | None]:
    """The rings of those figures that are not None, and the box around them."""
    rings = [] if polygons is None else [flat(ring, 3) for ring in polygons]
    boxes = [around(ring) for ring in rings]
    if ellipse is not None:
        ring, box = ellipse_ring(ellipse, angle)
        rings.append(ring)
        boxes.append(box)
    if line is not None:
        rings += line_rings(line := flat(line, 2))
        boxes.append(around(line, pixel))
    if len(boxes) > 1:
        return rings, around([side for box in boxes for side in box])
    return rings, boxes[0] if boxes else None


def ellipse_ring(ellipse: Iterable[Any], angle: float) -> tuple[list[float], Box]:
    """The outline of (cx, cy, rx, ry) turned clockwise, and the exact box around it."""
    x, y, across, down = flat(ellipse, 2)
    cos, sin = math.cos(angle), math.sin(angle)
    points = (across * _CIRCLE.real + 1j * down * _CIRCLE.imag) * complex(cos, sin) + complex(x, y)
    half = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
    return points.view(np.float64).tolist(), (x - half[0], y - half[1], x + half[0], y + half[1])


def line_rings(values: list[float]) -> list[list[float]]:
    """A line one pixel wide, as a thin rectangle for each of its steps."""
    rings = []
    for n in range(0, len(values) - 2, 2):
        x1, y1, x2, y2 = values[n : n + 4]
        if length := math.hypot(x2 - x1, y2 - y1):
            dx, dy = (y2 - y1) / length / 2, (x1 - x2) / length / 2
            rings.append([x1 + dx, y1 + dy, x2 + dx, y2 + dy, x2 - dx, y2 - dy, x1 - dx, y1 - dy])
    return rings


def runs_of(
    mask: np.ndarray | Mapping[str, Any], origin: tuple[int, int]
) -> tuple[np.ndarray, int]:
    """The run lengths of COCO's mask or of an array, and the height that they count by."""
    if isinstance(mask, Mapping):
        runs, size = rle.read_runs(mask)
        return runs, size[0]
    mask, (left, top) = np.asarray(mask), origin
    if min(origin) < 0:
        raise ValueError(f"its mask starts outside the image, at {left}, {top}")
    size = max(top + mask.shape[0], 1), left + mask.shape[1]
    check_pixels(size, "its mask")
    return rle.runs_down(mask, origin, size), size[0]


def runs_box(runs: np.ndarray, height: int) -> Box:
    """The box around a run-length mask; zeros for an empty one."""
    ends = np.cumsum(runs)
    stops = ends[1::2]
    starts = ends[::2][: len(stops)]
    firsts, lasts = starts[starts < stops], stops[starts < stops] - 1
    if not len(firsts):
        return 0, 0, 0, 0
    top, bottom = (firsts % height).min(), (lasts % height).max() + 1
    if (firsts // height < lasts // height).any():
        top, bottom = 0, height
    return firsts[0] // height, top, lasts[-1] // height + 1, bottom
