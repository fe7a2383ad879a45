"""Checking the labels that a user hands to `Sample`, and putting them in the table's types."""

import difflib
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..geometry import boxes as upright
from ..geometry import rle, rotated
from ..geometry.outlines import Outlines, without_lines
from ..geometry.raster import trace
from ..geometry.size import Size
from .objects import Objects
from .symmetry import Symmetry

# Each built-in column's type, and its shape after the first axis; None is any length.
COLUMNS: dict[str, tuple[type, tuple[int | None, ...]]] = {
    "boxes": (np.float32, (4,)),
    "labels": (np.int64, ()),
    "weights": (np.float32, ()),
    "crowd": (np.bool_, ()),
    "visible": (np.float32, ()),
    "scores": (np.float32, ()),
    "class_scores": (np.float32, (None,)),
    "segment_ids": (np.int64, ()),
    "keypoints": (np.float32, (None, 3)),
    "densepose": (np.float32, (None, 5)),
    "rotated_boxes": (np.float32, (5,)),
}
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
FARTHEST = 1e8  # pixels


def make_objects(
    given: Mapping[str, Any], outlines: Outlines | None, symmetry: Symmetry
) -> Objects:
    columns = {name: as_column(name, value) for name, value in given.items() if value is not None}
    counts = {name: len(column) for name, column in columns.items()}
    if outlines:
        counts["masks or polygons"] = len(outlines.objects) - 1
    if len(set(counts.values())) > 1:
        raise ValueError(f"every per-object field needs one row an object; got {counts}")
    if "boxes" not in columns:
        columns["boxes"] = derived_boxes(columns, outlines, max(counts.values(), default=0))
    return Objects.of(columns, outlines, symmetry)


def as_column(name: str, value: Any) -> np.ndarray:
    """A private copy, of the column's type and shape."""
    array = np.asarray(value)
    if name not in COLUMNS:
        if array.ndim == 0:
            raise ValueError(f"`{name}` needs one value an object; put others in meta={{...}}")
        return array.copy()
    dtype, tail = COLUMNS[name]
    if array.shape == (0,):
        array = array.reshape(0, *(length or 0 for length in tail))
    if name == "keypoints" and array.ndim == 3:
        array = _keypoints(array.astype(np.float32))
    if array.ndim != 1 + len(tail) or any(
        a not in (None, b) for a, b in zip(tail, array.shape[1:], strict=True)
    ):
        wanted = " x ".join(["N", *(str(length or "K") for length in tail)])
        raise ValueError(f"`{name}` must be {wanted}; got shape {array.shape}")
    if array.dtype.kind not in "biuf" or (dtype is np.int64 and (array % 1 != 0).any()):
        raise ValueError(
            f"`{name}` must hold {'whole ' * (dtype is np.int64)}numbers; got {array.ravel()[:3]}"
        )
    column: np.ndarray = np.array(array, dtype, order="C")
    if dtype is np.float32:
        _require(name, column, np.abs(column) < FARTHEST, "is not finite, or is huge")
    if name == "densepose":
        _require(name, column, np.isin(column[..., 2], range(25)), "has a part outside 0 to 24")
    if name == "rotated_boxes":
        _require(name, column, column[:, 2:4] >= 0, "has a negative side")
    return column


def check_sides(boxes: np.ndarray) -> None:
    cause = "has a negative side; boxes are x1, y1, x2, y2 unless box_format says otherwise"
    _require("boxes", boxes, boxes[:, 2:] >= boxes[:, :2], cause)


@functools.cache
def check_name(name: str) -> None:
    """A misspelt `bboxes=` must not become a column of the user's own, which would not move."""
    close = difflib.get_close_matches(name, [*SPATIAL, *COLUMNS], 1, 0.85)
    close = close or {"bbox": ["boxes"], "box": ["boxes"], "segmentation": ["polygons"]}.get(
        name, []
    )
    if close and name not in COLUMNS:
        raise TypeError(
            f"Sample has no field `{name}`; did you mean `{close[0]}`? "
            "For a column of your own with that name, pass columns={...}"
        )


def make_outlines(polygons: Any, masks: Any, size: Size) -> Outlines | None:
    """Each object's polygons, else its mask."""
    if masks is None:
        return None if polygons is None else _polygons(polygons)
    traced = Outlines.join([Outlines.empty(0), *(_mask(mask, size) for mask in masks)])
    if polygons is None:
        return traced
    drawn = _polygons(polygons)
    if len(drawn.objects) != len(traced.objects):
        raise ValueError(f"got {len(polygons)} objects' polygons and {len(masks)} masks")
    rows = np.flatnonzero(np.diff(drawn.objects))
    return traced.substitute(rows, drawn.take(rows))


def _polygons(polygons: Any) -> Outlines:
    objects = []
    for place, parts in enumerate(polygons):
        rings = [np.asarray(ring, np.float32) for ring in parts]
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
    runs, shape = rle.read_runs(mask) if isinstance(mask, Mapping) else (None, np.shape(mask))
    if shape != size:
        raise ValueError(
            f"`masks` must be N x {size[0]} x {size[1]}, like the image; one is {shape}"
        )
    return trace([np.asarray(mask)]) if runs is None else rle.trace_runs(runs, size[0])


def _keypoints(points: np.ndarray) -> np.ndarray:
    """(x, y) alone is visible, and a NaN is not labelled."""
    if points.shape[2] == 2:
        points = np.concatenate([points, np.full_like(points[..., :1], 2)], 2)
    return np.where(np.isnan(points).any(2, keepdims=True), np.float32(0), points)


def derived_boxes(
    columns: dict[str, np.ndarray], outlines: Outlines | None, count: int
) -> np.ndarray:
    if "rotated_boxes" in columns:
        return upright.enclosing(rotated.corners(columns["rotated_boxes"])).astype(np.float32)
    if outlines:
        return outlines.boxes()
    points = columns.get("keypoints", columns.get("densepose"))
    if points is not None and count:
        given = points[..., 2:3] > 0
        low = points[..., :2].min(1, where=given, initial=np.inf) - 0.5
        high = points[..., :2].max(1, where=given, initial=-np.inf) + 0.5
        return np.where(given.any(1), np.concatenate([low, high], 1), np.float32(0))
    if count:
        raise ValueError(f"{list(columns)} describe objects, which need boxes, masks or points too")
    return np.zeros((0, 4), np.float32)


def _require(name: str, column: np.ndarray, sound: np.ndarray, cause: str) -> None:
    if not sound.all():
        row = np.argwhere(~sound)[0, 0]
        raise ValueError(f"`{name}[{row}]` {cause}: {column[row].ravel()[:8].tolist()}")
