"""What happens to objects when something covers part of the picture."""

import math
from typing import Any

import numpy as np

from ..geometry.outlines import Outlines
from ..geometry.raster import rasterize, trace, uncovered_shares
from ..picture import Picture
from .objects import Objects


def coverage(picture: Picture) -> np.ndarray:
    """Which pixels a picture would cover if it were laid over another."""
    rings = [[np.array(layer.window) for layer in picture.layers]]
    return rasterize(Outlines.from_rings(rings, holes=False), picture.size)[0]


def occlude(objects: Objects, cover: np.ndarray, refit: bool) -> Objects:
    """Cut the covered pixels out of outlines, hide the points there, and drop what is gone.

    With `refit`, each side of a box that lost its outermost pixels moves in.
    """
    whole = objects.with_rings().outlines
    shares = uncovered_shares(*whole, np.ascontiguousarray(cover))
    boxes, visible = objects.boxes.copy(), (objects.columns["visible"] * shares).astype(np.float32)
    outlined = objects.columns.get("outlined", np.zeros(len(boxes), bool))
    touched, remains = np.flatnonzero((shares > 0) & (shares < 1) & (outlined | refit)), []
    for row in touched:
        own = whole.take(np.array([row]))
        extent = own.boxes()[0]
        left, top = max(math.floor(extent[0]), 0), max(math.floor(extent[1]), 0)
        over = cover[top : math.ceil(extent[3]), left : math.ceil(extent[2])]
        own = own._replace(points=own.points - np.array([left, top], np.float32))
        before = rasterize(own, over.shape)[0]
        rest = trace([before & ~over], [(left, top)])
        remains.append(rest)
        if refit:
            fitted = rest.boxes()[0]
            moved = fitted != np.add(_pixel_box(before), (left, top) * 2)
            boxes[row, moved] = fitted[moved]
            if not outlined[row]:
                _restore_sides(rest, extent, moved)
    if remains:
        objects = objects._replace(
            outlines=objects.outlines.substitute(touched, Outlines.join(remains))
        )
    if refit:
        objects = objects.refit(np.isin(np.arange(len(boxes)), touched))
    covered = {n: kind.cover(objects.columns[n], cover) for n, kind in objects.moving().items()}
    objects = objects.with_columns(boxes=boxes, visible=visible, **covered)
    return objects.take(np.flatnonzero(visible > 0))


def _pixel_box(mask: np.ndarray) -> np.ndarray:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])


def _restore_sides(traced: Outlines, extent: np.ndarray, moved: np.ndarray) -> None:
    """Tracing rounds a bare box to whole pixels; put back the sides that were not covered."""
    for side, rounded in enumerate(traced.boxes()[0]):
        if not moved[side]:
            along = traced.points[:, side % 2]
            along[along == rounded] = extent[side]


def erase(cover: np.ndarray, fill: Any, image: np.ndarray) -> np.ndarray:
    """A pixel filter that fills where a mask is set."""
    image[cover] = fill
    return image
