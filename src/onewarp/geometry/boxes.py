"""Upright boxes: their formats, areas and corners. Inside onewarp a box is pixel x1, y1, x2, y2."""

from typing import Literal, get_args

import numpy as np

from .size import Size

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yxyx"]
BOX_FORMATS = get_args(BoxFormat)


def to_format(boxes: np.ndarray, format: BoxFormat, size: Size | None = None) -> np.ndarray:
    """Pixel xyxy boxes in another format; as fractions of `size` if that is given."""
    _check(format)
    if size:
        boxes = boxes / np.array(size[::-1] * 2, boxes.dtype)
    if format == "xyxy":
        return boxes
    low, high = boxes[..., :2], boxes[..., 2:]
    if format == "xywh":
        return np.concatenate([low, high - low], -1)
    if format == "cxcywh":
        return np.concatenate([(low + high) / 2, high - low], -1)
    return boxes[..., [1, 0, 3, 2]]


def from_format(boxes: np.ndarray, format: BoxFormat, size: Size | None = None) -> np.ndarray:
    """The inverse of `to_format`."""
    _check(format)
    if format == "xyxy" and not size:
        return boxes
    first, second = boxes[..., :2], boxes[..., 2:]
    if format == "xywh":
        boxes = np.concatenate([first, first + second], -1)
    elif format == "cxcywh":
        boxes = np.concatenate([first - second / 2, first + second / 2], -1)
    elif format == "yxyx":
        boxes = boxes[..., [1, 0, 3, 2]]
    return boxes * np.array(size[::-1] * 2, boxes.dtype) if size else boxes


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def corners(boxes: np.ndarray) -> np.ndarray:
    """N x 4 x 2, clockwise on screen from the top left."""
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def enclosing(points: np.ndarray) -> np.ndarray:
    """The box around each of N x P x 2 points."""
    return np.concatenate([points.min(1), points.max(1)], 1)


def _check(format: str) -> None:
    if format not in BOX_FORMATS:
        raise ValueError(f"the box format is one of {BOX_FORMATS}; got {format!r}")
