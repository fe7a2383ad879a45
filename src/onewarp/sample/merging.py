"""One prediction from those on several views of an image."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..geometry import boxes as upright
from ..geometry import duplicates
from ..geometry.matrix import translation
from ..geometry.outlines import offsets
from ..geometry.size import Size
from ..geometry.window import Bounds
from ..picture import Filtered, Picture
from ..render import render
from .maps import MapPicture
from .objects import Objects
from .occlusion import coverage
from .sample import Sample


def merge(
    predictions: Sequence[Sample],
    threshold: float = 0.5,
    how: Literal["suppress", "join"] = "suppress",
) -> Sample:
    """One sample from what `to_source` gave for several views of an image, best score first.

    Overlap is measured on masks, else rotated boxes, else boxes, among objects of one label.
    "suppress" drops those whose IoU with a better one is over `threshold`. "join" is for tiles,
    which see objects in pieces: the best piece takes in the shapes of those from other views.
    Each pixel of a map is the mean of the views that saw it, or for whole numbers their majority.
    """
    predictions = list(predictions)
    if how not in ("suppress", "join") or len({sample.size for sample in predictions}) != 1:
        raise ValueError(
            'merge takes the results of to_source for one image, and how="suppress" or "join"'
        )
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a share from 0 to 1; got {threshold!r}")
    objects = Objects.join([sample.objects for sample in predictions])
    scores = objects.columns.get("scores")
    order = np.argsort(-(upright.area(objects.boxes) if scores is None else scores), kind="stable")
    objects = objects.take(order)
    found = objects.boxes, objects.outlines, objects.columns["labels"]
    if how == "suppress":
        objects = objects.take(duplicates.survivors(*found, threshold))
    else:
        counts = [len(sample.objects.boxes) for sample in predictions]
        views = np.repeat(np.arange(len(counts)), counts)[order]
        windows = np.array([_seen(sample) for sample in predictions], np.float32)
        objects = _united(objects, duplicates.leaders(*found, views, windows, threshold))
    names = dict.fromkeys(name for sample in predictions for name in sample.maps)
    maps = {name: _merged_map(name, [s for s in predictions if name in s.maps]) for name in names}
    return predictions[0]._with(objects=objects, maps=maps, _view=None)


def _seen(sample: Sample) -> Bounds:
    """What its view showed of it, as far as is known."""
    if sample._view and sample._trail and not sample._trail.motions:
        return sample._view.shown()
    return 0, 0, sample.size[1], sample.size[0]


def _united(pieces: Objects, leaders: np.ndarray) -> Objects:
    """Each leader, with the boxes and outlines of all its pieces."""
    if not len(leaders):
        return pieces
    rows, counts = np.unique(leaders, return_counts=True)
    grouped, starts = pieces.take(np.argsort(leaders, kind="stable")), offsets(counts)
    low = np.minimum.reduceat(grouped.boxes[:, :2], starts[:-1])
    high = np.maximum.reduceat(grouped.boxes[:, 2:], starts[:-1])
    columns = {"boxes": np.concatenate([low, high], 1)}
    if "outlined" in pieces.columns:
        columns["outlined"] = np.logical_or.reduceat(grouped.columns["outlined"], starts[:-1])
    outlines = grouped.outlines._replace(objects=grouped.outlines.objects[starts])
    return pieces.take(rows).with_columns(**columns)._replace(outlines=outlines).refit(counts > 1)


def _merged_map(name: str, samples: Sequence[Sample]) -> MapPicture:
    """Nothing is rendered until it is read."""
    first, parts = samples[0].maps[name], []
    for sample in samples:
        left, top, right, bottom = _seen(sample)
        left, top, right, bottom = (math.ceil(side - 0.5) for side in (left, top, right, bottom))
        if left < right and top < bottom:
            picture = sample.maps[name].picture.without_fills()
            part = picture.warp(translation(-left, -top), (bottom - top, right - left), None)
            parts.append((left, top, part))
    dtype = np.result_type(*(sample.maps[name].picture.dtype for sample in samples))
    whole = first.picture._replace(dtype=dtype)
    votes = name in ("semantic", "panoptic") or (
        dtype.kind != "f" and first.interpolation == "nearest"
    )
    combine = functools.partial(
        _combined, parts, whole.size, whole.channels, dtype, first.fill, votes
    )
    return first._replace(
        picture=whole.showing(Filtered(combine, (), whole.size, whole.channels, dtype))
    )


def _combined(
    parts: Sequence[tuple[int, int, Picture]],
    size: Size,
    channels: int,
    dtype: np.dtype,
    fill: float,
    votes: bool,
) -> np.ndarray:
    """One view at a time: a running mean, or Boyer and Moore's running majority."""
    merged = np.full((*size, channels), fill, dtype if votes else np.float32)
    counts = np.zeros((*size, 1), np.int16)
    for left, top, picture in parts:
        where = np.s_[top : top + picture.size[0], left : left + picture.size[1]]
        so_far, count = merged[where], counts[where]
        values, seen = render(picture), coverage(picture)[..., None]
        np.copyto(so_far, values, where=seen & (count == 0))
        if votes:
            agrees = (so_far == values).all(2, keepdims=True)
            count += np.where(agrees, np.int16(1), np.int16(-1)) * seen
        else:
            count += seen
            np.add(so_far, (values - so_far) / np.maximum(count, 1), out=so_far, where=seen)
    return merged
