"""Taking a window out of a sample, and putting it back after it was changed."""

import math

import numpy as np

from ..errors import TargetError
from ..geometry.matrix import IDENTITY, translation
from ..geometry.outlines import Outlines
from ..geometry.search import Rect
from .kinds import Patch
from .objects import Objects
from .occlusion import occlude
from .sample import Sample


def cut_patch(sample: Sample, window: Rect) -> Sample:
    numbered = sample.objects.with_columns(source_row=np.arange(len(sample.objects.boxes)))
    patch = sample._with(objects=numbered, projection=None).crop(window)
    return Sample._of(patch.picture, patch.objects, maps=patch.maps)._begun()


def put_back(sample: Sample, patch: Sample, window: Rect) -> Sample:
    """Boxes stay. If the patch was warped, the outlines and points that lay in it follow."""
    left, top, right, bottom = window
    if patch.size != (bottom - top, right - left):
        patch = patch.resize((bottom - top, right - left))
    still = (
        patch._trail is not None
        and not patch._trail.distorts
        and math.dist(patch._trail.matrix, IDENTITY) < 1e-5
    )
    if not still and sample.projection is not None:
        raise TargetError("no `projection` stays true when part of the image moves")
    # Rendered by itself, so that overlapping patches do not multiply one another's layers.
    placed = patch.picture.filter(None).warp(translation(left, top), sample.size, None)
    picture = sample.picture.overlay([placed])
    if still:
        return sample._with(picture=picture)
    patch = patch.warp(translation(left, top), sample.size, fill=None)
    maps = {
        name: map._replace(picture=map.picture.overlay([patch.maps[name].picture]))
        for name, map in sample.maps.items()
    }
    cover = np.zeros(sample.size, bool)
    cover[top:bottom, left:right] = True
    return sample._with(
        picture=picture, maps=maps, objects=_rejoined(sample.objects, patch.objects, cover, window)
    )


def _rejoined(objects: Objects, moved: Objects, cover: np.ndarray, window: Rect) -> Objects:
    """Each object is what lay outside the window, and what the patch has of it."""
    rows, count = moved.columns["source_row"], len(objects.boxes)
    if "outlined" in objects.columns or "rotated_boxes" in objects.columns:
        real = objects.with_columns(source_row=np.arange(count), outlined=np.ones(count, bool))
        rings: list[list[np.ndarray]] = [[] for _ in range(count)]
        for part in occlude(real, cover, refit=False), moved:
            for row, own in zip(part.columns["source_row"], part.outlines.to_rings(), strict=True):
                rings[row] += own
        objects = objects._replace(outlines=Outlines.from_rings(rings, holes=None))
        objects = objects.refit(np.isin(np.arange(count), rows))
    boxes = objects.boxes[rows]
    whole = ((boxes[:, :2] >= window[:2]) & (boxes[:, 2:] <= window[2:])).all(1)
    patched = {
        name: kind.patch(objects.columns[name], Patch(cover, rows, moved.columns[name], whole))
        for name, kind in objects.moving().items()
    }
    return objects.with_columns(**patched)
