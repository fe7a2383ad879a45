"""Masks of single objects, each within its own box, so that none costs a pass over the image."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.outlines import Outlines
from ..geometry.raster import rasterize
from ..geometry.size import Size
from ..geometry.tracing import trace_changes
from .columns import spans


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
    flat = values.ravel()
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    held = flat[edges[:-1]]  # by each run of one value, along the rows
    order = np.argsort(held, kind="stable")
    firsts, stops = (np.searchsorted(held[order], keys, side) for side in ("left", "right"))
    runs = order[spans(firsts, stops - firsts)]
    changes = np.stack([edges[runs], edges[runs + 1]], 1)
    changes += (np.arange(len(keys)) * flat.size).repeat(stops - firsts)[:, None]
    return trace_changes(changes.ravel(), len(keys), *values.shape)
