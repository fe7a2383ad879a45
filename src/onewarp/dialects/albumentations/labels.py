"""Boxes, keypoints and their label fields, between the user's formats and the inner one.

In the inner format, which a user's own transform sees, a box is x1, y1, x2, y2 in shares of the
image, and a keypoint is x, y, z, angle, scale. The row's other values and its labels follow.
"""

import dataclasses
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...geometry.boxes import BoxFormat, from_format, to_format
from ...geometry.size import Size
from ...pipeline.fields import check_fields
from ...sample import Sample

# Each format, and whether it is in shares of the image.
BOX_FORMATS: dict[str, tuple[BoxFormat, bool]] = {
    "pascal_voc": ("xyxy", False),
    "coco": ("xywh", False),
    "yolo": ("cxcywh", True),
    "albumentations": ("xyxy", True),
}
POINT_COLUMNS = "xyzas"
ANGLE = POINT_COLUMNS.index("a")
HAIR = 0.5  # pixels: a box that overhangs by less is clipped, not refused
SLACK = 1e-4  # what float32 may have taken from a size or a share
CHECKED = "visible_when_checked"


@dataclass
class BboxParams:
    """The format of `bboxes`, the arguments that hold their labels, and which boxes stay."""

    format: Literal["pascal_voc", "coco", "yolo", "albumentations"]
    label_fields: Sequence[str] | None = None
    min_area: float = 0.0
    min_visibility: float = 0.0
    min_width: float = 0.0
    min_height: float = 0.0
    check_each_transform: bool = True
    clip: bool = False
    filter_invalid_bboxes: bool = False
    max_accept_ratio: float | None = None

    width = 4  # of a row, without its further values

    def __post_init__(self) -> None:
        check_fields(self)
        if self.max_accept_ratio is not None and self.max_accept_ratio < 1:
            raise ValueError("max_accept_ratio is the long side over the short one, so at least 1")

    def to_dict_private(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @property
    def filters_by_size(self) -> bool:
        return bool(self.min_area or self.min_width or self.min_height or self.max_accept_ratio)

    @property
    def filters(self) -> bool:
        return bool(self.min_visibility) or self.filters_by_size

    def keeps(self, sample: Sample) -> np.ndarray:
        """Visibility counts from the last check."""
        columns = sample.objects.columns
        kept = columns["visible"] >= columns.get(CHECKED, 1) * (self.min_visibility - SLACK)
        if not self.filters_by_size:
            return kept
        width, height = (columns["boxes"][:, 2:] - columns["boxes"][:, :2]).T + SLACK
        kept &= (width * height >= self.min_area) & (width >= self.min_width)
        kept &= height >= self.min_height
        if self.max_accept_ratio is not None:
            kept &= np.maximum(width / height, height / width) <= self.max_accept_ratio + SLACK
        return kept

    def marked(self, sample: Sample) -> Sample:
        """As the point from which `keeps` measures visibility."""
        each = self.min_visibility and self.check_each_transform
        return sample.through(_marked) if each else sample

    def to_inner(self, rows: np.ndarray, size: Size) -> np.ndarray:
        format, in_shares = BOX_FORMATS[self.format]
        sides, given = np.array(size[::-1] * 2), rows[:, :4]
        boxes = from_format(given, format, None) / (1 if in_shares else sides)
        if not len(boxes) or (boxes.min() >= 0 and boxes.max() <= 1 and _have_area(boxes).all()):
            return np.concatenate([boxes, rows[:, 4:]], 1)
        clipped = boxes.clip(0, 1)
        empty = ~_have_area(clipped).all(1)
        if not self.filter_invalid_bboxes:
            outside = (abs(boxes - clipped) * sides > HAIR).any(1)
            if outside.any() and not self.clip:
                raise ValueError(
                    f"the {self.format} box {given[outside][0].tolist()} reaches past the image of "
                    f"{size[1]} x {size[0]}; check the format, or pass BboxParams(clip=True)"
                )
            if empty.any():
                raise ValueError(
                    f"the {self.format} box {given[empty][0].tolist()} has no area in the image; "
                    "check the format, or pass BboxParams(filter_invalid_bboxes=True)"
                )
        return np.concatenate([clipped, rows[:, 4:]], 1)[~empty]

    def from_inner(self, rows: np.ndarray, size: Size) -> np.ndarray:
        format, in_shares = BOX_FORMATS[self.format]
        boxes = rows[:, :4] if in_shares else rows[:, :4] * (size[::-1] * 2)
        return np.concatenate([to_format(boxes, format, None), rows[:, 4:]], 1)


def _have_area(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] > boxes[:, :2]


def _marked(sample: Sample) -> Sample:
    objects = sample.objects
    return sample.with_parts(objects=objects.with_columns(**{CHECKED: objects.columns["visible"]}))


@dataclass
class KeypointParams:
    """The format of `keypoints`, and the arguments that hold their labels.

    `pairs`, which albumentations lacks, lists the (left, right) places that a mirror swaps.
    """

    format: Literal["xy", "yx", "xya", "xys", "xyas", "xysa", "xyz"]
    label_fields: Sequence[str] | None = None
    remove_invisible: bool = True
    angle_in_degrees: bool = True
    check_each_transform: bool = True
    pairs: Sequence[Sequence[int]] | None = None

    def __post_init__(self) -> None:
        check_fields(self)

    def to_dict_private(self) -> dict[str, Any]:
        saved = dataclasses.asdict(self)
        if self.pairs is None:
            del saved["pairs"]
        return saved

    @property
    def width(self) -> int:
        return len(self.format)

    def to_inner(self, rows: np.ndarray, size: Size) -> np.ndarray:
        if self.remove_invisible:
            rows = rows[~np.isnan(rows[:, :2]).any(1)]
        points = np.zeros((len(rows), len(POINT_COLUMNS)))
        points[:, self._columns()] = rows[:, : self.width]
        if self.angle_in_degrees:
            points[:, ANGLE] = np.radians(points[:, ANGLE])
        if self.remove_invisible and not (inside := in_frame(points, size)).all():
            raise ValueError(
                f"the keypoint {rows[~inside][0, : self.width].tolist()} is outside the image of "
                f"{size[1]} x {size[0]}; pass KeypointParams(remove_invisible=False) to keep it"
            )
        return np.concatenate([points, rows[:, self.width :]], 1)

    def from_inner(self, rows: np.ndarray, size: Size) -> np.ndarray:
        points = rows[:, : len(POINT_COLUMNS)].copy()
        points[:, ANGLE] %= 2 * np.pi
        if self.angle_in_degrees:
            points[:, ANGLE] = np.degrees(points[:, ANGLE])
        rest = rows[:, len(POINT_COLUMNS) :]
        return np.concatenate([points[:, self._columns()], rest], 1)

    def _columns(self) -> list[int]:
        return [POINT_COLUMNS.index(letter) for letter in self.format]


def in_frame(points: np.ndarray, size: Size) -> np.ndarray:
    x, y = points[:, 0], points[:, 1]
    return (x >= 0) & (x < size[1]) & (y >= 0) & (y < size[0])


class Table:
    """One argument of boxes or of keypoints in one call, and the form in which it came."""

    def __init__(self, name: str, params: BboxParams | KeypointParams, labeled: bool) -> None:
        self.name, self.params = name, params
        self.fields = list(params.label_fields or ()) if labeled else []
        self.pairs = getattr(params, "pairs", None) if labeled else None
        self.labels: dict[str, Any] = {}
        self.own_labels: np.ndarray = np.zeros((0, 0))  # with pairs: each place's, as they came
        self.as_list = False

    def pack(self, data: dict[str, Any], size: Size) -> None:
        """Replace the argument by its inner form."""
        self.as_list = isinstance(data[self.name], Sequence)
        rows = np.array(data[self.name], np.float64)
        rows = rows if rows.size else rows.reshape(0, self.params.width)
        if rows.ndim != 2 or rows.shape[1] < self.params.width:
            raise ValueError(
                f"`{self.name}` has rows of at least {self.params.width} numbers; got {rows.shape}"
            )
        columns = []
        for field in self.fields:
            if field not in data:
                raise ValueError(f"`{field}` is among the label_fields, but was not passed")
            labels = data[field] if isinstance(data[field], np.ndarray) else list(data[field])
            self.labels[field] = labels
            if len(labels) != len(rows):
                raise ValueError(f"`{self.name}` has {len(rows)} rows and `{field}` {len(labels)}")
            columns.append(np.ravel(labels) if _are_numbers(labels) else np.arange(len(rows)))
        if self.pairs:  # a mirror changes only this last column, which says whose labels apply
            self.own_labels = np.array(columns).T.reshape(len(rows), len(columns))
            columns.append(np.arange(len(rows)))
        data[self.name] = self.params.to_inner(np.column_stack([rows, *columns]), size)

    def unpack(self, data: dict[str, Any], size: Size) -> None:
        """The way back."""
        rows = np.asarray(data[self.name], np.float64)
        if not len(rows):
            data[self.name] = [] if self.as_list else np.zeros((0, self.params.width), np.float32)
            data.update({field: [] for field in self.fields})
            return
        rows = self.params.from_inner(rows, size)
        if self.pairs:
            rows = rows[np.argsort(rows[:, -1], kind="stable")]
            rows[:, -1 - len(self.fields) : -1] = self.own_labels[rows[:, -1].astype(int)]
            rows = rows[:, :-1]
        own = rows.shape[1] - len(self.fields)
        for field, column in zip(self.fields, rows[:, own:].T, strict=True):
            data[field] = self.decoded(field, column)
        if self.as_list:
            data[self.name] = rows[:, :own].tolist()
        else:
            wide = isinstance(self.params, BboxParams)
            data[self.name] = rows[:, :own].astype(np.float64 if wide else np.float32)

    def decoded(self, field: str, column: np.ndarray) -> Any:
        """Numbers in a list come back as floats, as they do from albumentations."""
        labels = self.labels[field]
        if _are_numbers(labels):
            return (
                column.astype(labels.dtype) if isinstance(labels, np.ndarray) else column.tolist()
            )
        if isinstance(labels, np.ndarray):
            return labels[column.astype(int)]
        chosen = (labels[row] for row in column.astype(int).tolist())
        return [label.tolist() if hasattr(label, "tolist") else label for label in chosen]

    def warn_of_sides(self) -> None:
        """For keypoints that were mirrored with no pairs declared."""
        for labels in self.labels.values():
            names = " ".join(label.lower() for label in labels if isinstance(label, str))
            if "left" in names and "right" in names:
                warnings.warn(
                    "a mirror left keypoints named left on the right; give their places as "
                    "KeypointParams(pairs=[(left, right), ...]), or pairs=[] to swap none",
                    stacklevel=1,
                )


def _are_numbers(labels: Any) -> bool:
    """Those that a float holds exactly. Others are carried as their places."""
    if not isinstance(labels, np.ndarray):
        return all(type(label) in (int, float) and abs(label) < 2**53 for label in labels)
    return labels.ndim == 1 and labels.dtype.kind in "fiu" and abs(labels).max(initial=0) < 2**53
