"""To and from the detectors of `torchvision.models.detection`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ..geometry.boxes import area
from ..loading import Batch
from ..loading.collating import prepared_by
from ..loading.crowds import ordinary
from ..loading.tensors import Device
from ..sample import Sample
from ..sample.arrays import as_array
from .batches import (
    Samples,
    as_batch,
    device_for,
    has_shapes,
    masks_of,
    real_samples,
    target_rows,
    tensors,
)
from .images import UNIT, model_images, recoded


def _prepared(sample: Sample, **options: Any) -> Sample:
    return recoded(sample, UNIT)


@prepared_by(_prepared)
def to_torchvision(
    batch: Samples, device: Device | None = None, *, masks: bool = True, crowd: bool = False
) -> tuple[list[torch.Tensor], list[dict[str, Any]]]:
    """`model(*to_torchvision(batch))`. Those models normalize and pad by themselves, so images come
    in 0..1 and at their real sizes. Labels are one higher than ours; 0 is the background.

    `masks=False` saves rendering them, for a model that takes none. `crowd=True` keeps the batch's
    crowd and ignored regions, marked in `iscrowd`: metrics need them, and losses must not get them.
    """
    batch = as_batch(batch, _prepared)
    device = device_for(batch, device)
    masks = masks and has_shapes(batch)
    images, targets = [], []
    for place, image in enumerate(model_images(batch, UNIT, device)):
        sample = batch.samples[place]
        rows, columns = target_rows(sample, crowd), sample.objects.columns
        boxes = columns["boxes"].take(rows, 0)
        target = {
            "boxes": boxes,
            "labels": columns["labels"][rows] + 1,
            "area": area(boxes),
            "iscrowd": (~ordinary(sample)[rows]).astype(int) if crowd else np.zeros_like(rows),
            "weights": columns["weights"][rows],
            "repeat": np.array(place >= len(batch) - batch.pad),
        }
        if "keypoints" in columns:
            target["keypoints"] = columns["keypoints"][rows]
        if masks:
            target["masks"] = masks_of(batch, place, rows).view(np.uint8)
        targets.append(tensors(target, device))
        if "image_id" in sample.meta:
            targets[-1]["image_id"] = sample.meta["image_id"]
        height, width = sample.size
        images.append(image[:, :height, :width])
    return images, targets


def from_torchvision(outputs: Sequence[Mapping[str, Any]], batch: Batch[Any]) -> list[Sample]:
    """A model's predictions as samples on their source images, with our labels. The repeats that
    fill a batch are left out."""
    found = []
    for sample, output in zip(real_samples(batch, len(outputs)), outputs, strict=False):
        names = output.keys() & {"boxes", "labels", "scores", "masks", "keypoints"}
        fields = {name: as_array(output[name]) for name in sorted(names)}
        fields["labels"] = fields["labels"] - 1
        objects = fields["labels"] >= 0  # RetinaNet and FCOS can predict the background
        fields = {name: values[objects] for name, values in fields.items()}
        found.append(sample.to_source(box_format="xyxy", normalized=False, **fields))
    return found
