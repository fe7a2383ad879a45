"""The objects of a scene: a table of aligned columns, checked once and moved as one."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..sample.fields import as_column
from . import boxes3d

OPTIONAL = ("velocities", "scores", "depth", "voxels")
_MISTAKEN = {"velocity": "velocities", "gt_boxes": "boxes", "box": "boxes", "image": "cameras"}


def make_columns(given: Mapping[str, Any], classes: Sequence[str] | None) -> dict[str, np.ndarray]:
    given = {name: value for name, value in given.items() if value is not None}
    boxes = _numbers("boxes", given.pop("boxes", []), (7, 9))
    if boxes.shape[1] == 9:
        boxes, given = boxes[:, :7].copy(), {"velocities": boxes[:, 7:], **given}
    if not (sound := sound_boxes(boxes, empty=True)).all():
        row = sound.argmin()
        raise ValueError(f"`boxes[{row}]` is not finite, or has a negative size: {boxes[row]}")
    columns = {"boxes": boxes, "labels": np.zeros(len(boxes), np.int64)}
    for name, value in given.items():
        _check_name(name)
        columns[name] = (
            _numbers(name, value, (2, 3)) if name == "velocities" else as_column(name, value)
        )
    counts = {name: len(column) for name, column in columns.items()}
    if len(set(counts.values())) > 1:
        raise ValueError(f"every per-object field needs one row an object; got {counts}")
    if classes is not None and (columns["labels"] >= len(classes)).any():
        raise ValueError(f"label {columns['labels'].max()} is past the {len(classes)} `classes`")
    return columns


def sound_boxes(boxes: np.ndarray, empty: bool = False) -> np.ndarray:
    sized = boxes[:, 3:6] >= 0 if empty else boxes[:, 3:6] > 0
    return np.isfinite(boxes).all(1) & sized.all(1)


def moved_columns(columns: Mapping[str, np.ndarray], matrix: np.ndarray) -> dict[str, np.ndarray]:
    moved = {**columns, "boxes": boxes3d.move(columns["boxes"], matrix)}
    if "velocities" in columns:
        axes = columns["velocities"].shape[1]
        moved["velocities"] = columns["velocities"] @ matrix[:axes, :axes].T
    return moved


def _numbers(name: str, value: Any, widths: tuple[int, int]) -> np.ndarray:
    array = np.array(value, np.float64)
    array = array.reshape(0, widths[0]) if array.shape == (0,) else array
    if array.ndim != 2 or array.shape[1] not in widths:
        raise ValueError(f"a scene's `{name}` must be M x {widths[0]}; got shape {array.shape}")
    return array


def _check_name(name: str) -> None:
    """A misspelt `velocity=` must not become a column of the user's own, which would not move."""
    close = difflib.get_close_matches(name, ("boxes", "velocities", "labels"), 1, 0.8)
    if (meant := close[0] if close else _MISTAKEN.get(name, name)) != name:
        raise TypeError(f"Scene has no field `{name}`; did you mean `{meant}`?")
