"""Outlines: the one form in which polygons, masks and turned boxes travel.

A point is inside an object if its rings wind around it, so parts unite and a ring that runs
the other way is a hole.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.jit import inner_kernel, kernel
from .holes import find_holes
from .records import record


class Outlines(NamedTuple):
    """The rings of N objects. The arrays are contiguous, and never written to once made."""

    points: np.ndarray  # P x 2 float32
    rings: np.ndarray  # R + 1 int64: ring r is points[rings[r] : rings[r + 1]]
    objects: np.ndarray  # N + 1 int64: object n has rings objects[n] to objects[n + 1]

    @staticmethod
    def empty(count: int) -> "Outlines":
        return record(Outlines, (_NO_POINTS, _NO_RINGS, np.zeros(count + 1, np.int64)))

    @staticmethod
    def from_rings(
        objects: Sequence[Sequence[np.ndarray]], holes: bool | None = True
    ) -> "Outlines":
        """With `holes`, a ring inside another is a hole, whichever way it runs. Without, all rings
        unite. With None they are taken to run the right way already."""
        rings = [ring for parts in objects for ring in parts]
        outlines = Outlines(
            np.concatenate([_NO_POINTS, *rings], dtype=np.float32),
            offsets([len(ring) for ring in rings]),
            offsets([len(parts) for parts in objects]),
        )
        if holes is not None:
            orient(*outlines, holes)
        return outlines

    @staticmethod
    def join(parts: Sequence["Outlines"]) -> "Outlines":
        points, rings, objects = zip(*parts, strict=True)
        if not any(map(len, points)):
            return Outlines.empty(sum(map(len, objects)) - len(objects))
        return Outlines(np.concatenate(points), _join_offsets(rings), _join_offsets(objects))

    def take(self, rows: np.ndarray) -> "Outlines":
        """The objects at these valid int64 places; -1 stands for an object with no rings."""
        if not len(self.points):
            return Outlines.empty(len(rows))
        return record(Outlines, _take(*self, rows))

    def substitute(self, rows: np.ndarray, others: "Outlines") -> "Outlines":
        """Give the objects at `rows` the outlines in `others`."""
        order = np.arange(len(self.objects) - 1)
        order[rows] = len(order) + np.arange(len(rows))
        return Outlines.join([self, others]).take(order)

    def to_rings(self) -> list[list[np.ndarray]]:
        rings = np.split(self.points.copy(), self.rings[1:-1])
        return [rings[a:b] for a, b in zip(self.objects[:-1], self.objects[1:], strict=True)]

    def boxes(self) -> np.ndarray:
        """The box around each object; zeros for one with no rings."""
        return _boxes(*self)


_NO_POINTS, _NO_RINGS = np.zeros((0, 2), np.float32), np.zeros(1, np.int64)


def offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several runs starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def _join_offsets(parts: Sequence[np.ndarray]) -> np.ndarray:
    return _chain(np.concatenate(parts), np.array([*map(len, parts)]))


@kernel
def _chain(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    joined = np.zeros(len(values) - len(lengths) + 1, np.int64)
    read = written = 0
    for length in lengths:
        for i in range(1, length):
            joined[written + i] = joined[written] + values[read + i]
        read += length
        written += length - 1
    return joined


@kernel
def _take(
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    new_objects = np.zeros(len(rows) + 1, np.int64)
    count = 0
    for n, row in enumerate(rows):
        new_objects[n + 1] = new_objects[n]
        if row >= 0:
            new_objects[n + 1] += objects[row + 1] - objects[row]
            count += rings[objects[row + 1]] - rings[objects[row]]
    new_points = np.empty((count, 2), np.float32)
    new_rings = np.zeros(new_objects[-1] + 1, np.int64)
    count = 0
    for n, row in enumerate(rows):
        for r in range(new_objects[n + 1] - new_objects[n]):
            start, stop = rings[objects[row] + r], rings[objects[row] + r + 1]
            for p in range(np.uint64(stop - start)):
                for axis in range(2):
                    new_points[np.uint64(count) + p, axis] = points[np.uint64(start) + p, axis]
            count += stop - start
            new_rings[new_objects[n] + r + 1] = count
    return new_points, new_rings, new_objects


@inner_kernel
def extent(points: np.ndarray, start: int, stop: int) -> tuple[float, float, float, float]:
    left = top = np.float32(np.inf)
    right = bottom = np.float32(-np.inf)
    for p in range(np.uint64(start), np.uint64(stop)):
        x, y = points[p, 0], points[p, 1]
        left, right = x if x < left else left, x if x > right else right
        top, bottom = y if y < top else top, y if y > bottom else bottom
    return np.float64(left), np.float64(top), np.float64(right), np.float64(bottom)


@inner_kernel
def signed_area(points: np.ndarray, start: int, stop: int) -> float:
    """Positive for a ring that runs clockwise on screen."""
    total, last = 0.0, stop - 1
    for p in range(start, stop):
        width = np.float64(points[last, 0]) - np.float64(points[p, 0])
        total += width * (np.float64(points[last, 1]) + np.float64(points[p, 1]))
        last = p
    return total / 2


@kernel
def _boxes(points: np.ndarray, rings: np.ndarray, objects: np.ndarray) -> np.ndarray:
    boxes = np.zeros((len(objects) - 1, 4), np.float32)
    for n in range(len(boxes)):
        start, stop = rings[objects[n]], rings[objects[n + 1]]
        if stop > start:
            boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3] = extent(points, start, stop)
    return boxes


def ring_areas(outlines: Outlines) -> np.ndarray:
    """Negative for a hole."""
    return _ring_areas(outlines.points, outlines.rings)


@kernel
def _ring_areas(points: np.ndarray, rings: np.ndarray) -> np.ndarray:
    areas = np.empty(len(rings) - 1)
    for r in range(len(areas)):
        areas[r] = signed_area(points, rings[r], rings[r + 1])
    return areas


def without_lines(outlines: Outlines) -> Outlines:
    """Drop the rings whose points lie on one line, such as a placeholder of zeros, so that no box
    is fitted to them. It works in place, on arrays that are still being made."""
    points, rings, objects = outlines
    count = _drop_lines(points, rings, objects) if len(points) else 0
    return Outlines(points[: rings[count]], rings[: count + 1], objects)


@kernel
def _drop_lines(points: np.ndarray, rings: np.ndarray, objects: np.ndarray) -> int:
    first = start = kept = written = 0
    for n in range(1, len(objects)):
        for r in range(first, objects[n]):
            stop, dx, dy, flat = rings[r + 1], 0.0, 0.0, True
            for p in range(start, stop):
                x, y = points[p, 0] - points[start, 0], points[p, 1] - points[start, 1]
                if dx * y != dy * x:
                    flat = False
                    break
                if x or y:
                    dx, dy = x, y
            if not flat:
                if written < start:
                    for p in range(stop - start):
                        points[written + p, 0] = points[start + p, 0]
                        points[written + p, 1] = points[start + p, 1]
                kept, written = kept + 1, written + stop - start
                rings[kept] = written
            start = stop
        first, objects[n] = objects[n], kept
    return kept


def orient(points: np.ndarray, rings: np.ndarray, objects: np.ndarray, holes: bool) -> None:
    """Make parts run clockwise and holes the other way, in place."""
    areas, is_hole = _ring_areas(points, rings), np.zeros(len(rings) - 1, np.bool_)
    if holes:  # a kernel of its own, which takes seconds to compile and few datasets need
        _mark_holes(points, rings, objects, areas, is_hole)
    _turn_rings(points, rings, areas, is_hole)


@kernel
def _mark_holes(
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray, areas: np.ndarray,
    is_hole: np.ndarray,
) -> None:  # fmt: skip
    for n in range(len(objects) - 1):
        first, last = objects[n], objects[n + 1]
        if last - first > 1:
            find_holes(points, rings[first : last + 1], areas[first:last], is_hole[first:last])


@kernel
def _turn_rings(
    points: np.ndarray, rings: np.ndarray, areas: np.ndarray, is_hole: np.ndarray
) -> None:
    for r in range(len(areas)):
        if (areas[r] < 0) != is_hole[r]:
            reverse(points, rings[r], rings[r + 1])


@inner_kernel
def reverse(points: np.ndarray, start: int, stop: int) -> None:
    """Make a ring run the other way."""
    for i in range((stop - start) // 2):
        p, q = np.uint64(start + i), np.uint64(stop - 1 - i)
        for axis in range(2):
            points[p, axis], points[q, axis] = points[q, axis], points[p, axis]
