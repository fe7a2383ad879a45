"""To and from Ultralytics' models. Nothing of theirs is imported here."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..datasets.formats.yolo_tasks import Task, check_task
from ..geometry import rotated
from ..geometry.boxes import corners, to_format
from ..loading import Batch
from ..loading.collating import prepared_by
from ..loading.tensors import Device
from ..sample import Sample
from ..sample.arrays import as_array
from .batches import (
    Samples,
    as_batch,
    device_for,
    has_shapes,
    masks_of,
    padded,
    real_samples,
    target_rows,
    tensors,
)
from .images import BYTES, model_images, recoded


def _prepared(sample: Sample, **options: Any) -> Sample:
    return recoded(sample, BYTES)


@prepared_by(_prepared)
def to_ultralytics(
    batch: Samples, device: Device | None = None, *, task: Task | None = None, overlap: bool = True
) -> dict[str, Any]:
    """The dictionary that Ultralytics' loaders give, for training and validation.

    `img` is bytes, since their trainer scales it. Boxes are center and size; they and keypoints are
    fractions of the padded image. Masks are at `Format`'s stride: one map of ids an image, or
    without `overlap` one mask an object. Without a `task`, it has whatever the batch has.
    """
    check_task(task)
    batch = as_batch(batch, _prepared)
    device = device_for(batch, device)
    samples, (height, width) = batch.samples, batch.size
    rows = [target_rows(sample) for sample in samples]
    tasks = {task} if task else _tasks_of(batch)
    table = {
        "batch_idx": np.arange(len(rows), dtype=np.float32).repeat(list(map(len, rows))),
        "cls": _joined(samples, rows, "labels").astype(np.float32)[:, None],
    }
    if "obb" in tasks:
        turned = [_rotated(sample, own) for sample, own in zip(samples, rows, strict=True)]
        frame = np.array([width, height, width, height, 1], np.float32)
        table["bboxes"] = _long_side_first(np.concatenate(turned, dtype=np.float32)) / frame
    else:
        table["bboxes"] = to_format(_joined(samples, rows, "boxes"), "cxcywh", batch.size)
    if "pose" in tasks:
        table["keypoints"] = _keypoints(samples, rows) / np.array([width, height, 1], np.float32)
    if "segment" in tasks:
        table |= _masks(batch, rows, overlap)
    names = zip(batch.path, batch._indices, strict=True)
    return {
        "img": model_images(batch, BYTES, device),
        **tensors(table, device),
        "im_file": [path or str(index) for path, index in names],
        "ori_shape": [sample.source_size for sample in samples],
        "resized_shape": [batch.size] * len(samples),
        "ratio_pad": [_ratio_and_pad(sample) for sample in samples],
    }


def from_ultralytics(results: Sequence[Any], batch: Batch[Any]) -> list[Sample]:
    """Predictions on a batch's `img`, as samples on their source images. The repeats that fill a
    batch are left out.

    Each is one of their `Results`, or N x 6 from their NMS: corners, score and class.
    """
    found = []
    for sample, result in zip(real_samples(batch, len(results)), results, strict=False):
        if isinstance(result, torch.Tensor | np.ndarray):
            fields = _boxes(as_array(result), "boxes", 4)
        elif result.obb is not None:
            fields = _boxes(as_array(result.obb.data), "rotated_boxes", 5)
        else:
            fields = _boxes(as_array(result.boxes.data), "boxes", 4)
            if result.keypoints is not None:
                fields["keypoints"] = as_array(result.keypoints.data)
            if result.masks is not None:
                height, width = sample.size
                fields["masks"] = as_array(result.masks.data[:, :height, :width])
        found.append(sample.to_source(box_format="xyxy", normalized=False, **fields))
    return found


def _boxes(table: np.ndarray, name: str, width: int) -> dict[str, Any]:
    if table.ndim != 2 or table.shape[1] != width + 2:
        raise ValueError(f"a row has {width} numbers, a score and a class; got {table.shape}")
    return {name: table[:, :width], "scores": table[:, -2], "labels": table[:, -1].astype(int)}


def _tasks_of(batch: Batch[Any]) -> set[str]:
    """Four corners in a YOLO file are both a polygon and a rotated box, so rendered masks win."""
    names = {name for sample in batch.samples for name in sample.objects.columns}
    tasks = {"pose"} if "keypoints" in names else set()
    if batch.arrays.get("masks"):
        tasks.add("segment")
    elif "rotated_boxes" in names and not tasks:
        tasks.add("obb")
    return tasks


def _joined(samples: Sequence[Sample], rows: list[np.ndarray], name: str) -> np.ndarray:
    pairs = zip(samples, rows, strict=True)
    return np.concatenate([sample.objects.columns[name].take(own, 0) for sample, own in pairs])


def _keypoints(samples: Sequence[Sample], rows: list[np.ndarray]) -> np.ndarray:
    columns = [sample.objects.columns.get("keypoints") for sample in samples]
    if any(column is None and len(own) for column, own in zip(columns, rows, strict=True)):
        raise ValueError("only some of the batch's objects have keypoints; all need the slots")
    slots = max((column.shape[1] for column in columns if column is not None), default=0)
    pairs = zip(columns, rows, strict=True)
    parts = [column[own] for column, own in pairs if column is not None and len(own)]
    return np.concatenate(parts or [np.zeros((0, slots, 3), np.float32)])


def _rotated(sample: Sample, rows: np.ndarray) -> np.ndarray:
    turned = sample.objects.columns.get("rotated_boxes")
    if turned is None:
        return rotated.from_corners(corners(sample.objects.boxes[rows]))
    return turned[rows]


def _long_side_first(boxes: np.ndarray) -> np.ndarray:
    """Their convention: the width is the longer side, at an angle from -45 to under 135 degrees."""
    tall = boxes[:, 2] < boxes[:, 3]
    boxes[tall] = boxes[tall][:, [0, 1, 3, 2, 4]]
    boxes[tall, 4] += math.pi / 2
    boxes[:, 4] = (boxes[:, 4] + math.pi / 4) % math.pi - math.pi / 4
    return boxes


def _masks(batch: Batch[Any], rows: list[np.ndarray], overlap: bool) -> dict[str, np.ndarray]:
    """With `sem_masks`: the class of the object that each pixel belongs to."""
    if any(map(len, rows)) and not has_shapes(batch):
        raise ValueError("a segmenter needs masks or polygons, and the batch has only boxes")
    stride = batch.samples[0].output_format.mask_stride
    size = math.ceil(batch.size[0] / stride), math.ceil(batch.size[1] / stride)
    masks, classes = [], np.empty((len(batch), *size), np.float32)
    for place, (sample, own) in enumerate(zip(batch.samples, rows, strict=True)):
        ids = padded(masks_of(batch, place, own, stride, ids=True), size)
        labels = np.zeros(len(own) + 1, np.float32)
        labels[1:] = sample.objects.columns["labels"][own]
        labels.take(ids, out=classes[place], mode="clip")
        if overlap:
            masks.append(ids[None])
        else:
            masks.append(padded(masks_of(batch, place, own, stride), size).view(np.uint8))
    return {"masks": np.concatenate(masks), "sem_masks": classes}


def _ratio_and_pad(sample: Sample) -> tuple[tuple[float, float], tuple[float, float]]:
    """How their validator undoes a letterbox: the scales of y and x, then the shifts of x and y."""
    if sample._trail is None:
        return (1.0, 1.0), (0.0, 0.0)
    scale_x, _, left, _, scale_y, top, *_ = sample._trail.matrix
    return (scale_y, scale_x), (left, top)
