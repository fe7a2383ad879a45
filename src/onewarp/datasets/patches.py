"""Masks of single objects, each within its own box, so that none costs a pass over the image."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..geometry import rle
from ..geometry.outlines import Outlines
from ..geometry.raster import rasterize, trace
from ..geometry.size import Size


class Patch(NamedTuple):
    mask: np.ndarray
    left: int
    top: int

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def box(self) -> list[int]:
        height, width = self.mask.shape
        return [self.left, self.top, self.left + width, self.top + height]

    def tight(self) -> "Patch":
        """Without the empty rows and columns around it. It must have a pixel."""
        rows, columns = np.flatnonzero(self.mask.any(1)), np.flatnonzero(self.mask.any(0))
        left, top = int(columns[0]), int(rows[0])
        mask = self.mask[top : rows[-1] + 1, left : columns[-1] + 1]
        return Patch(mask, self.left + left, self.top + top)

    def run_lengths(self, size: Size) -> dict[str, Any]:
        """As COCO has a mask in an image of this size."""
        return rle.encode(self.mask, (self.left, self.top), size)


def patch_of(shapes: Outlines, place: int, size: Size) -> Patch:
    """The pixels of one of the objects in an image."""
    shape = shapes.take(np.array([place]))
    x1, y1, x2, y2 = shape.boxes()[0].tolist()
    (top, height), (left, width) = _stretch(y1, y2, size[0]), _stretch(x1, x2, size[1])
    moved = shape._replace(points=shape.points - np.array((left, top), np.float32))
    return Patch(rasterize(moved, (height, width))[0], left, top)


def _stretch(low: float, high: float, side: int) -> tuple[int, int]:
    """The first pixel of a side that a shape may reach, and how many; at least one."""
    first = min(max(math.floor(low), 0), side - 1)
    return first, max(min(math.ceil(high), side) - first, 1)


def outlines_of_values(values: np.ndarray, keys: np.ndarray) -> Outlines:
    """For each key, the outline of the pixels of a map that hold it."""
    width = values.shape[1]
    changes = np.ones(values.shape, bool)
    np.not_equal(values[:, 1:], values[:, :-1], out=changes[:, 1:])
    starts = np.flatnonzero(changes)  # of the runs of one value, along the rows
    lasts = np.append(starts[1:], values.size) - 1
    order = np.argsort(held := values.ravel()[starts], kind="stable")
    rows, lefts, rights = starts[order] // width, starts[order] % width, lasts[order] % width + 1
    spans = (np.searchsorted(held[order], keys, side).tolist() for side in ("left", "right"))
    boxes = np.zeros((len(keys), 4), np.int64)
    for box, first, stop in zip(boxes, *spans, strict=True):
        if first < stop:
            own = slice(first, stop)
            box[:] = lefts[own].min(), rows[first], rights[own].max(), rows[stop - 1] + 1
    outlines = trace(
        values[top:bottom, left:right] == key
        for key, (left, top, right, bottom) in zip(keys.tolist(), boxes.tolist(), strict=True)
    )
    corners = boxes[:, :2].astype(np.float32).repeat(np.diff(outlines.rings[outlines.objects]), 0)
    return outlines._replace(points=outlines.points + corners)
