"""What can be wrong with one sample that its reader let through."""

import hashlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...codecs import check_plan, measured, peek, picture_of
from ...errors import DataError
from ...geometry.boxes import area
from ...geometry.matrix import translation
from ...geometry.raster import rasterize
from ...picture import Encoded
from ...render import render
from ...sample import Sample
from .copies import Seen, encoded_of
from .findings import Finding

SAME = 0.95  # two objects of one class with this IoU are one
# A box disagrees with its outline under this IoU, unless every edge is within a few pixels.
AGREEING, NEAR = 0.8, 3

CHECKED_SIDE = 4096  # a huge raster is decoded in windows


def examine(data: Any, index: int) -> tuple[list[Finding], Seen | None]:
    """The findings, and the image if it could be decoded."""
    path = data.path_of(index)

    def about_object(kind: str, row: int, cause: str) -> Finding:
        file, annotation = data.where(index, row)
        return Finding(kind, file, annotation, cause, path)

    try:
        sample = data[index]
    except DataError as error:
        return [about_file("image", error, path or data.where(index)[0], path)], None
    found, seen = list[Finding](), None
    if source := encoded_of(sample):
        try:
            seen = decode(source, found)
        except DataError as error:
            found.append(about_file("image", error, source.name, path))
    for map in sample.maps.values():
        try:
            render(map.picture)
        except DataError as error:
            found.append(Finding("map", data.where(index)[0], None, str(error), path))
    for row, earlier in duplicates(sample).items():
        name = data.classes[sample.objects.columns["labels"][row]]
        cause = f"it repeats {data.where(index, earlier)[1]}, a {name!r} in the same place"
        found.append(about_object("duplicate", row, cause))
    if len(boxes := sample.objects.boxes) and boxes.max() <= 2 and min(sample.size) > 8:
        cause = "all boxes lie in the image's first pixel; multiply fractions by its size"
        found.append(about_object("box", 0, cause))
    found += [about_object("mismatch", row, cause) for row, cause in _mismatches(sample)]
    return found, seen


def decode(source: Encoded, found: list[Finding]) -> Seen:
    real = measured(source)
    try:
        check_plan(peek(source), source)
    except DataError as error:
        found.append(about_file("size", error, source.name, source.path))
    digest, (height, width) = hashlib.sha256(str(real.size).encode()), real.size
    side = CHECKED_SIDE if real.in_parts else max(height, width)
    for top, left in itertools.product(range(0, height, side), range(0, width, side)):
        size = min(side, height - top), min(side, width - left)
        digest.update(render(picture_of(real).warp(translation(-left, -top), size)).data)
    return Seen(source.name, digest.digest()[:16])


def about_file(kind: str, error: DataError, name: str, path: str | None) -> Finding:
    message = str(error)
    cause = "it" + message.removeprefix(name) if message.startswith(f"{name} ") else message
    return Finding(kind, name, None, cause, path)


def _iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of each box with the one in the same row."""
    sides = np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
    shared = sides.clip(0).prod(1)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-9)


def duplicates(sample: Sample) -> dict[int, int]:
    """For each repeated object, an earlier one. Only neighbours from left to right can match."""
    boxes, labels = sample.objects.boxes, sample.objects.columns["labels"]
    order = np.lexsort((boxes[:, 0], labels))
    boxes, labels = boxes[order], labels[order]
    reach = boxes[:, 0] + (1 - SAME) * (boxes[:, 2] - boxes[:, 0]) + 1e-3
    earlier, places = np.full(len(order), -1), np.arange(len(order))
    for gap in range(1, len(order)):
        places = places[places + gap < len(order)]
        others = places + gap
        places = places[(boxes[others, 0] <= reach[places]) & (labels[others] == labels[places])]
        if not len(places):
            break
        alike = places[_iou(boxes[places], boxes[places + gap]) >= SAME]
        pairs = np.sort(np.stack([order[alike], order[alike + gap]], 1))
        for pair in pairs[earlier[pairs[:, 1]] < 0]:
            if _same_shape(sample, pair):
                earlier[pair[1]] = pair[0]
    return {row: first for row, first in enumerate(earlier.tolist()) if first >= 0}


def _same_shape(sample: Sample, pair: np.ndarray) -> bool:
    """Two things that cross, like the strokes of an X, share a box and little else."""
    objects = sample.objects.take(pair).with_rings()
    low, high = objects.boxes[:, :2].min(0), objects.boxes[:, 2:].max(0)
    points = (objects.outlines.points - low) * (96 / np.maximum(high - low, 1e-3))
    a, b = rasterize(objects.outlines._replace(points=points.astype(np.float32)), (96, 96))
    return (a & b).sum() >= 0.8 * (a | b).sum()


def _mismatches(sample: Sample) -> Iterator[tuple[int, str]]:
    boxes, outlined = sample.objects.boxes, sample.objects.columns.get("outlined")
    if outlined is None:
        return
    fitted = sample.objects.outlines.boxes().clip(0, np.tile(sample.size[::-1], 2))
    overlaps = _iou(boxes, fitted)
    wrong = outlined & (overlaps < AGREEING) & (np.abs(boxes - fitted) > NEAR).any(1)
    for row in np.flatnonzero(wrong).tolist():
        box, around = (f"{np.rint(each[row]).astype(int).tolist()}" for each in (boxes, fitted))
        cause = f"its box is {box} and its outline spans {around}, as x1, y1, x2, y2"
        yield row, f"{cause} (IoU {overlaps[row]:.2f})"
