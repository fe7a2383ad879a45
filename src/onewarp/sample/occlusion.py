"""What happens to objects when something covers part of the picture."""

import numpy as np

from ..geometry.outlines import Outlines
from ..geometry.raster import rasterize, trace_uncovered, uncovered_shares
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
    cover = np.ascontiguousarray(cover)
    shares = uncovered_shares(*whole, cover)
    boxes, visible = objects.boxes.copy(), (objects.columns["visible"] * shares).astype(np.float32)
    outlined = objects.columns.get("outlined", np.zeros(len(boxes), bool))
    cut = (shares > 0) & (shares < 1) & (outlined | refit)
    touched = np.flatnonzero(cut)
    if len(touched):
        before = whole.take(touched)
        rests, pixel_boxes = trace_uncovered(before, cover)
        if refit:
            fitted = rests.boxes()
            moved = fitted != pixel_boxes
            boxes[touched] = np.where(moved, fitted, boxes[touched])
            _restore_sides(rests, fitted, before.boxes(), ~moved & ~outlined[touched, None])
        objects = objects._replace(outlines=objects.outlines.substitute(touched, rests))
    if refit:
        objects = objects.refit(cut)
    covered = {n: kind.cover(objects.columns[n], cover) for n, kind in objects.moving().items()}
    objects = objects.with_columns(boxes=boxes, visible=visible, **covered)
    return objects.take(np.flatnonzero(visible > 0))


def _restore_sides(
    traced: Outlines, rounded: np.ndarray, exact: np.ndarray, uncovered: np.ndarray
) -> None:
    """Tracing rounds a bare box to whole pixels; put back the sides that were not covered."""
    if not uncovered.any():
        return
    owners = np.repeat(np.arange(len(exact)), np.diff(traced.rings[traced.objects]))
    for side in range(4):
        along = traced.points[:, side % 2]
        restored = uncovered[owners, side] & (along == rounded[owners, side])
        along[restored] = exact[owners[restored], side]


def as_cover(mask: np.ndarray) -> np.ndarray:
    """Private booleans. Comparing those that are booleans already would first widen them."""
    return mask.copy() if mask.dtype == bool else mask > 0
