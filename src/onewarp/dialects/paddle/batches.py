"""A batch under Paddle's field names, shapes and padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import TargetError
from ...loading import Batch
from ...sample import Sample
from ..common.batches import images_as_formatted, padded_rows
from ..config import View
from .formats import PadGT, ordered_corners
from .state import im_shape, scale_factor

# Paddle's name for a column of one value an object, and its type there.
COLUMNS = {
    "gt_class": ("labels", np.int32),
    "gt_score": ("weights", np.float32),
    "is_crowd": ("crowd", np.int32),
    "difficult": ("difficult", np.int32),
    "gt_ide": ("gt_ide", np.int32),
    "keypoint_ignore": ("keypoint_ignore", np.int32),
}
# What Paddle removes from a batch, and what only onewarp reads.
HIDDEN = (
    "h",
    "w",
    "flipped",
    "image_id",
    "view",
    "video",
    "frame",
    "neg_category_ids",
    "not_exhaustive_category_ids",
)


@dataclass(frozen=True)
class Collate:
    """`names` are the label fields to give. Whatever a step put in `meta` comes along."""

    names: frozenset[str]
    stack: bool = True
    pad_gt: PadGT | None = None
    pad_mask: bool = False

    def __call__(self, batch: Batch) -> Any:
        fields = self.fields(batch)
        asked = [view.number for s in batch.samples if (view := s.dialect_state(View))]
        if not asked:
            return fields
        views = np.array(asked)
        return [
            {name: _rows(values, np.flatnonzero(views == view)) for name, values in fields.items()}
            for view in np.unique(views)
        ]

    def fields(self, batch: Batch) -> dict[str, Any]:
        samples = batch.samples
        extras = {key for sample in samples for key in sample.meta}.difference(HIDDEN)
        fields = {
            key: _stacked([sample.meta.get(key) for sample in samples]) for key in sorted(extras)
        }
        ids = [s.meta.get("image_id", n) for s, n in zip(samples, batch.indices, strict=True)]
        fields |= {
            "im_id": np.array(ids)[:, None],
            "image": images_as_formatted(batch),
            "im_shape": np.array([im_shape(sample) for sample in samples], np.float32),
            "scale_factor": np.array([scale_factor(sample) for sample in samples], np.float32),
        }
        if self.pad_mask:
            fields["pad_mask"] = batch.pixel_mask.astype(np.float32)
        if "semantic" in batch.arrays:
            fields["semantic"] = batch.arrays["semantic"][:, None]
        if "ori_gt_bbox" in self.names and batch.data is not None:
            boxes = [batch.data[index].objects.boxes for index in batch.indices.tolist()]
            fields["ori_gt_bbox"] = np.stack(boxes) if self.stack and len(batch) == 1 else boxes
        return fields | self.labels(batch)

    def labels(self, batch: Batch) -> dict[str, Any]:
        labels: dict[str, Any] = {
            name: values for name in sorted(self.names) if (values := self.read(name, batch))
        }
        rows = batch.samples[0].output_format.rows
        if self.pad_gt and labels:
            counts = [len(sample.objects.boxes[:rows]) for sample in batch.samples]
            rows = max(rows or max(counts), self.pad_gt.minimum_gtnum)
            if self.pad_gt.return_gt_mask:
                labels["pad_gt_mask"] = [np.ones((count, 1), np.float32) for count in counts]
        for name, values in labels.items():
            # Only padding gives every image as many rows; Paddle would fail on the others.
            if isinstance(values[0], np.ndarray) and (rows is not None or len(batch) == 1):
                stacked = padded_rows(values, rows)
                labels[name] = stacked if self.stack else list(stacked)
        return labels

    def read(self, name: str, batch: Batch) -> list[Any] | None:
        """One field, with an entry an image; None if the samples lack it."""
        samples = batch.samples
        if name in COLUMNS:
            own, dtype = COLUMNS[name]
            shape = (-1,) if samples[0].output_format.rows else (-1, 1)
            return [_column(sample, own).astype(dtype).reshape(shape) for sample in samples]
        if name == "gt_bbox":
            return batch.field("boxes")
        if name == "gt_keypoint":
            points = batch.field("keypoints") or ()
            return [each[..., :2].reshape(len(each), 2 * each.shape[1]) for each in points]
        if name == "gt_segm":
            if any(len(s.objects.boxes) and "outlined" not in s.objects.columns for s in samples):
                raise TargetError("gt_segm needs polygons or masks; add gt_poly to data_fields")
            return [_masks(masks, batch.size) for masks in batch.field("masks") or ()]
        turned = batch.field("rotated_boxes") or ()
        if name == "gt_rbox":
            return [_long_side_first(boxes) for boxes in turned]
        if name == "gt_rbox2poly" or (name == "gt_poly" and self.pad_gt and self.pad_gt.rotated):
            return [ordered_corners(boxes).reshape(-1, 8) for boxes in turned]
        if name == "gt_poly":
            return [
                [[ring.ravel().tolist() for ring in rings] for rings in polygons or ()]
                for polygons in batch.field("polygons") or ()
            ]
        return None


def _column(sample: Sample, name: str) -> np.ndarray:
    """Flags that the data lacks are 0."""
    if name == "gt_ide" and name not in sample.objects.columns:
        name = "track_ids"
    if name in sample.objects.columns:
        return getattr(sample, name)
    return sample.output_format.padded(np.zeros(len(sample.objects.boxes)))


def _masks(masks: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    if masks is None:
        return np.zeros((0, *size), np.uint8)
    if masks.shape[1:] != size:
        masks = np.pad(
            masks, [(0, 0), (0, size[0] - masks.shape[1]), (0, size[1] - masks.shape[2])]
        )
    return masks.view(np.uint8)


def _long_side_first(boxes: np.ndarray) -> np.ndarray:
    """With the direction of the longer side, from -45 to under 135 degrees."""
    angles = boxes[:, 4] + np.where(boxes[:, 3] > boxes[:, 2], np.pi / 2, 0)
    sides = np.sort(boxes[:, 2:4])[:, ::-1]
    angles = (angles + np.pi / 4) % np.pi - np.pi / 4
    return np.column_stack([boxes[:, :2], sides, angles]).astype(np.float32)


def _stacked(values: list[Any]) -> Any:
    """Numbers and arrays of one shape as an array; anything else stays a list."""
    numeric = all(
        isinstance(value, int | float | tuple | np.ndarray | np.number) for value in values
    )
    return np.array(values) if numeric and len(set(map(np.shape, values))) == 1 else values


def _rows(values: Any, places: Sequence[int] | np.ndarray) -> Any:
    return values[places] if isinstance(values, np.ndarray) else [values[n] for n in places]
