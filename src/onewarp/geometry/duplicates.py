"""Finding the objects that several views of one image found more than once.

Objects come best first. One with rings is measured by them, and any other by its box.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.jit import inner_kernel, kernel
from .outlines import Outlines
from .overlap import EVERYWHERE, area_within, common, shared_area


class Sweep(NamedTuple):
    """The objects by label, then by left edge, so that those which can meet are neighbours."""

    rows: np.ndarray  # the object at each place
    boxes: np.ndarray  # around its shape, by place
    labels: np.ndarray  # by place
    reach: np.ndarray  # the farthest right edge up to each place, within its label
    places: np.ndarray  # of each object


def survivors(
    boxes: np.ndarray, outlines: Outlines, labels: np.ndarray, threshold: float
) -> np.ndarray:
    """The objects whose IoU with every better survivor of their label is within `threshold`."""
    boxes = _extents(boxes, outlines)
    return np.flatnonzero(_suppress(_sweep(boxes, labels), boxes, outlines, float(threshold)))


def leaders(
    boxes: np.ndarray,
    outlines: Outlines,
    labels: np.ndarray,
    views: np.ndarray,
    windows: np.ndarray,
    threshold: float,
) -> np.ndarray:
    """For each piece, the best piece of the same object. `views` numbers the view that each came
    from, and `windows` is the box that each view saw.

    Two pieces belong together if over `threshold` of the smaller lies in the other, or if their
    IoU is over it where both views looked. The closest matches are joined first, and no object
    gets two pieces from one view.
    """
    boxes = _extents(boxes, outlines)
    pairs = _pairs(_sweep(boxes, labels), boxes, outlines, views, windows, float(threshold))
    first, second, where_both_looked, iou = pairs.T
    order = np.lexsort((-iou, -where_both_looked))
    return _unite(
        first[order].astype(np.int64), second[order].astype(np.int64), views, len(windows)
    )


def _extents(boxes: np.ndarray, outlines: Outlines) -> np.ndarray:
    if not len(outlines.points):
        return boxes
    return np.where(np.diff(outlines.objects)[:, None] > 0, outlines.boxes(), boxes)


def _sweep(boxes: np.ndarray, labels: np.ndarray) -> Sweep:
    rows = np.argsort(boxes[:, 0])
    rows = rows[np.argsort(labels[rows], kind="stable")]
    places = np.empty_like(rows)
    places[rows] = np.arange(len(rows))
    boxes, labels = boxes.take(rows, 0), labels[rows]
    return Sweep(rows, boxes, labels, _reach(boxes, labels), places)


@kernel
def _reach(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    reach = np.empty(len(boxes), np.float32)
    for place in range(len(boxes)):
        reach[place] = boxes[place, 2]
        if place and labels[place - 1] == labels[place]:
            reach[place] = max(reach[place], reach[place - 1])
    return reach


@inner_kernel
def _rivals(sweep: Sweep, row: int, found: np.ndarray) -> int:
    """Write the worse objects of its label whose boxes meet this one's, and count them."""
    rows, boxes, labels, reach, places = sweep
    place, count = places[row], 0
    label = labels[place]
    left, top, right, bottom = boxes[place]
    while place and labels[place - 1] == label and reach[place - 1] > left:
        place -= 1
    while place < len(rows) and labels[place] == label and boxes[place, 0] < right:
        found[count] = rows[place]
        meets = (boxes[place, 2] > left) & (boxes[place, 1] < bottom) & (boxes[place, 3] > top)
        count += meets & (rows[place] > row)
        place += 1
    return count


@kernel
def _areas(boxes: np.ndarray, outlines: Outlines) -> np.ndarray:
    areas = np.empty(len(boxes))
    for row in range(len(boxes)):
        areas[row] = area_within(boxes, outlines, row, EVERYWHERE)
    return areas


@kernel
def _suppress(sweep: Sweep, boxes: np.ndarray, outlines: Outlines, threshold: float) -> np.ndarray:
    kept, found = np.ones(len(boxes), np.bool_), np.empty(len(boxes) + 1, np.int64)
    areas = _areas(boxes, outlines)
    for best in range(len(boxes)):
        if not kept[best]:
            continue
        for other in found[: _rivals(sweep, best, found)]:
            # An IoU over the threshold is a shared area over this.
            least = threshold * (areas[best] + areas[other]) / (1 + threshold)
            if kept[other] and min(areas[best], areas[other]) > least:
                kept[other] = shared_area(boxes, outlines, best, other, EVERYWHERE, least) <= least
    return kept


@kernel
def _pairs(
    sweep: Sweep, boxes: np.ndarray, outlines: Outlines,
    views: np.ndarray, windows: np.ndarray, threshold: float,
) -> np.ndarray:  # fmt: skip
    """Rows of two pieces that may belong together, their IoU where both views looked, and
    their IoU."""
    found, areas = np.empty(len(boxes) + 1, np.int64), _areas(boxes, outlines)
    pairs, count = np.empty((len(boxes), 4)), 0
    for first in range(len(boxes)):
        for second in found[: _rivals(sweep, first, found)]:
            if views[first] == views[second]:
                continue
            shared = shared_area(boxes, outlines, first, second, EVERYWHERE, 0.0)
            if shared <= 0:
                continue
            seen = common(common(EVERYWHERE, windows[views[first]]), windows[views[second]])
            both = shared_area(boxes, outlines, first, second, seen, 0.0)
            either = area_within(boxes, outlines, first, seen) - both
            either += area_within(boxes, outlines, second, seen)
            agreement = both / max(either, both) if both > 0 else 0.0
            if agreement > threshold or shared > threshold * min(areas[first], areas[second]):
                if count == len(pairs):
                    pairs = np.concatenate((pairs, pairs))
                iou = shared / (areas[first] + areas[second] - shared)
                pairs[count, 0], pairs[count, 1] = first, second
                pairs[count, 2], pairs[count, 3] = agreement, iou
                count += 1
    return pairs[:count]


@kernel
def _unite(
    firsts: np.ndarray, seconds: np.ndarray, views: np.ndarray, view_count: int
) -> np.ndarray:
    """Each object is a chain of pieces that starts at its leader."""
    leader, following = np.arange(len(views)), np.full(len(views), -1)
    marked = np.full(view_count, -1)
    for pair in range(len(firsts)):
        best = min(leader[firsts[pair]], leader[seconds[pair]])
        other = max(leader[firsts[pair]], leader[seconds[pair]])
        if best == other:
            continue
        piece = last = best
        while piece >= 0:
            marked[views[piece]], last, piece = pair, piece, following[piece]
        piece = other
        while piece >= 0 and marked[views[piece]] != pair:
            piece = following[piece]
        if piece < 0:
            following[last] = piece = other
            while piece >= 0:
                leader[piece] = best
                piece = following[piece]
    return leader
