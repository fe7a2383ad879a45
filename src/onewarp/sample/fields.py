"""Checking the labels that a user hands to `Sample`, and putting them in the table's types."""

import difflib
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..geometry import rle
from ..geometry.outlines import Outlines, without_lines
from ..geometry.size import Size
from ..geometry.tracing import trace
from .arrays import as_array
from .kinds import FARTHEST, KINDS, MOVING, PLAIN, Kind, require
from .objects import NO_KINDS, Objects
from .symmetry import Symmetry

# Each built-in column's type, and its shape after the first axis; None is any length.
COLUMNS = {name: (kind.dtype, kind.shape) for name, kind in KINDS.items() if name != "outlined"}
WHOLE_IMAGE = {"image_labels": np.int64, "image_scores": np.float32, "projection": np.float64}
SPATIAL = (
    "boxes",
    "masks",
    "polygons",
    "keypoints",
    "rotated_boxes",
    "semantic",
    "panoptic",
    "depth",
)
# Not `track_ids`: `track_id` is a column that users have of their own.
LIKELY = [name for name in (*SPATIAL, *COLUMNS) if name != "track_ids"]
ALWAYS = ("boxes", "labels", "weights", "crowd", "visible")


def make_objects(
    given: Mapping[str, Any], outlines: Outlines | None, symmetry: Symmetry
) -> Objects:
    return objects_of(*as_columns(given), outlines, symmetry)


def objects_of(
    columns: dict[str, np.ndarray],
    own: Mapping[str, Kind],
    outlines: Outlines | None,
    symmetry: Symmetry,
) -> Objects:
    """From columns that were checked one by one."""
    counts = {name: len(column) for name, column in columns.items()}
    if outlines:
        counts["masks or polygons"] = len(outlines.objects) - 1
    if len(set(counts.values())) > 1:
        raise ValueError(f"every per-object field needs one row an object; got {counts}")
    if "boxes" not in columns:
        columns["boxes"] = derived_boxes(columns, own, outlines, max(counts.values(), default=0))
    return Objects.of(columns, outlines, symmetry, own)


def as_columns(
    given: Mapping[str, Any], known: Mapping[str, Kind] = NO_KINDS
) -> tuple[dict[str, np.ndarray], dict[str, Kind]]:
    """Private copies of those that are not None, and the kinds that they are marked with or
    are `known` to have."""
    columns, own = {}, {}
    for name, value in given.items():
        if isinstance(value, Kind):
            if name in KINDS:
                raise TypeError(f"`{name}` has a kind already; mark only columns of your own")
            own[name], value = value.without_values(), value.values
        elif value is None:
            continue
        elif name in known:
            own[name] = known[name]
        columns[name] = (own.get(name) or KINDS.get(name, PLAIN)).check(name, value)
    return columns, own


def as_column(name: str, value: Any) -> np.ndarray:
    """A private copy, of the column's type and shape."""
    return KINDS.get(name, PLAIN).check(name, value)


def as_whole(name: str, value: Any) -> np.ndarray:
    """A private copy of a field of the whole image."""
    array = np.array(as_array(value), WHOLE_IMAGE[name], ndmin=1)
    if name != "projection":
        return array
    if array.shape not in ((3, 4), (4, 4)) or not np.isfinite(array).all():
        raise ValueError(f"`projection` must be a finite 4 x 4 matrix; got shape {array.shape}")
    return np.concatenate([array, np.eye(4)[len(array) :]])


def with_fields(objects: Objects, given: Mapping[str, Any]) -> Objects:
    """The table with these columns set, and without those that are None."""
    new, own = as_columns(given, objects.own)
    count = len(objects.boxes)
    for name in given:
        if len(new[name]) != count if name in new else name in ALWAYS:
            raise ValueError(f"replace takes columns of {count} rows; `{name}` is not one")
    objects = objects.with_columns(**new)
    if own or len(new) < len(given):
        gone = given.keys() - new.keys()
        objects = objects._replace(
            columns={name: c for name, c in objects.columns.items() if name not in gone},
            own={name: kind for name, kind in {**objects.own, **own}.items() if name not in gone},
        )
    if "boxes" in new or "rotated_boxes" in new:
        check_sides(objects.boxes)
        objects = objects._replace(outlines=objects.shapes())
        objects = objects.with_rings() if "rotated_boxes" in objects.columns else objects
    return objects


def check_sides(boxes: np.ndarray) -> None:
    cause = "has a negative side; boxes are x1, y1, x2, y2 unless box_format says otherwise"
    require("boxes", boxes, boxes[:, 2:] >= boxes[:, :2], cause)


@functools.cache
def check_name(name: str) -> None:
    """A misspelt `bboxes=` must not become a column of the user's own, which would not move."""
    close = difflib.get_close_matches(name, LIKELY, 1, 0.85)
    close = close or {"bbox": ["boxes"], "box": ["boxes"], "segmentation": ["polygons"]}.get(
        name, []
    )
    if close and name not in (*COLUMNS, *SPATIAL):
        raise TypeError(
            f"Sample has no field `{name}`; did you mean `{close[0]}`? "
            "For a column of your own with that name, pass columns={...}"
        )


def make_outlines(polygons: Any, masks: Any, size: Size) -> Outlines | None:
    """Each object's polygons, else its mask."""
    if masks is None:
        return None if polygons is None else _polygons(polygons)
    if not hasattr(masks, "shape") or masks.dtype == object:
        traced = Outlines.join([Outlines.empty(0), *(_mask(mask, size) for mask in masks)])
    else:
        stack = as_array(masks)
        if len(stack):
            _check_mask(np.shape(stack[0]), size)
        traced = trace(stack) if len(stack) else Outlines.empty(0)
    if polygons is None:
        return traced
    annotated = _polygons(polygons)
    if len(annotated.objects) != len(traced.objects):
        raise ValueError(f"got {len(polygons)} objects' polygons and {len(masks)} masks")
    rows = np.flatnonzero(np.diff(annotated.objects))
    return traced.substitute(rows, annotated.take(rows))


def _polygons(polygons: Any) -> Outlines:
    objects = []
    for place, parts in enumerate(polygons):
        rings = [as_array(ring).astype(np.float32) for ring in parts]
        rings = [
            ring.reshape(-1, 2) if ring.ndim == 1 and ring.size % 2 == 0 else ring for ring in rings
        ]
        for ring in rings:
            if (
                ring.ndim != 2
                or ring.shape[1] != 2
                or len(ring) < 3
                or not (np.abs(ring) < FARTHEST).all()
            ):
                raise ValueError(
                    "`polygons` is, for each object, a list of rings of three or more finite "
                    f"(x, y) points; object {place} has one of shape {ring.shape}"
                )
        objects.append(rings)
    return without_lines(Outlines.from_rings(objects))


def _mask(mask: Any, size: Size) -> Outlines:
    if isinstance(mask, Mapping):
        runs, shape = rle.read_runs(mask)
        _check_mask(shape, size)
        return rle.trace_runs(runs, size[0])
    mask = as_array(mask)
    _check_mask(mask.shape, size)
    return trace(mask[None])


def _check_mask(shape: tuple[int, ...], size: Size) -> None:
    if shape != size:
        raise ValueError(
            f"`masks` must be N x {size[0]} x {size[1]}, like the image; one is {shape}"
        )


def derived_boxes(
    columns: dict[str, np.ndarray], own: Mapping[str, Kind], outlines: Outlines | None, count: int
) -> np.ndarray:
    """From rotated boxes, else from outlines, else from the first kind that has an extent."""
    for name, kind in {**MOVING, **own}.items():
        better = name in columns and (kind.fitted or not outlines)
        if better and count and (boxes := kind.boxes(columns[name])) is not None:
            return np.ascontiguousarray(boxes, np.float32)
    if outlines:
        return outlines.boxes()
    if count:
        raise ValueError(f"{list(columns)} describe objects, which need boxes, masks or points too")
    return np.zeros((0, 4), np.float32)
