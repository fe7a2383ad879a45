"""To and from Hugging Face's detection transformers."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ..errors import nearest
from ..geometry.boxes import area, from_format, to_format
from ..geometry.matrix import translation
from ..geometry.search import Rect
from ..loading import Batch
from ..loading.collating import prepared_by
from ..loading.padding import unpadded
from ..loading.tensors import Device, tensor_maker
from ..picture.coding import Coding
from ..render.buffers import Recycler
from ..sample import Sample
from ..sample.arrays import as_array
from .batches import (
    Samples,
    as_batch,
    device_for,
    masks_of,
    padded,
    real_samples,
    target_rows,
    tensors,
)
from .images import IMAGENET, UNIT, coding_in, model_images, recoded


class Family(NamedTuple):
    coding: Coding
    masked: bool  # it reads `pixel_mask`, so its boxes are fractions of the unmasked part
    softmax: bool = False  # its last class is "no object"


DETR = Family(IMAGENET, masked=True, softmax=True)
DEFORMABLE = Family(IMAGENET, masked=True)
RT_DETR = Family(UNIT, masked=False)
YOLOS = Family(IMAGENET, masked=False, softmax=True)
# By the `model_type` of a config.
FAMILIES = {
    "detr": DETR,
    "table-transformer": DETR,
    "conditional_detr": DEFORMABLE,
    "dab-detr": DEFORMABLE,
    "deformable_detr": DEFORMABLE,
    "lw_detr": DEFORMABLE,
    "rf_detr": DEFORMABLE,
    "rt_detr": RT_DETR,
    "rt_detr_v2": RT_DETR,
    "d_fine": RT_DETR,
    "deimv2": RT_DETR,
    "yolos": YOLOS,
}

_masks = Recycler(keep=2)


def _named(model: object) -> Family:
    config = getattr(getattr(model, "module", model), "config", model)
    name = str(getattr(config, "model_type", config))
    if name not in FAMILIES:
        raise ValueError(f"{name!r:.80} is no known type of model; {nearest(name, FAMILIES)}")
    return FAMILIES[name]


def _family(model: object, coding: Coding) -> Family:
    """Without a model the pipeline's end tells: only RT-DETR's kin take 0..1."""
    if model is not None:
        return _named(model)
    normalized = bool(coding.steps) and not coding.reversed
    if normalized or coding.peak is None:
        return DETR._replace(coding=coding)
    return RT_DETR if coding == UNIT else DETR


def _prepared(sample: Sample, model: object = None, **options: Any) -> Sample:
    family = _family(model, coding_in(sample))
    if family.masked:
        left, top, _, _ = unpadded(sample.picture)
        if left or top:
            sample = sample.warp(translation(-left, -top), boxes="free")
    return recoded(sample, family.coding)


@prepared_by(_prepared)
def to_detr(
    batch: Samples,
    device: Device | None = None,
    *,
    model: object = None,
    masks: bool = False,
    class_ids: Sequence[int] | None = None,
) -> dict[str, Any]:
    """`model(**to_detr(batch, model=model))` for DETR, RT-DETR, D-FINE, YOLOS and their kin.

    `model` is one of them, its config or its `model_type`. It decides the range of the images, and
    what boxes are fractions of. Without it, a pipeline that ends in 0..1 is taken to be RT-DETR's,
    and any other DETR's. With `class_ids`, label n becomes `class_ids[n]`, for a pretrained head.
    """
    batch = as_batch(batch, functools.partial(_prepared, model=model))
    device = device_for(batch, device)
    family = _family(model, batch._coding)
    masks = masks or bool(batch.arrays.get("masks"))
    labels = []
    for place, frame in enumerate(_frames(batch, family)):
        label = _label(batch, place, frame, masks)
        if class_ids is not None:
            label["class_labels"] = np.array(class_ids, np.int64)[label["class_labels"]]
        labels.append(tensors(label, device))
    # Deformable attention measures the unmasked part along the first row and column.
    moved = batch.regions if family.masked else None
    inputs = {"pixel_values": model_images(batch, family.coding, device, moved), "labels": labels}
    if family != YOLOS:
        inputs["pixel_mask"] = tensor_maker(device)(_pixel_mask(batch, family.masked))
    return inputs


def from_detr(
    outputs: Any,
    batch: Batch[Any],
    model: object,
    *,
    top: int = 100,
    class_ids: Sequence[int] | None = None,
) -> list[Sample]:
    """Each image's `top` boxes, as samples on their source images. The repeats that fill a batch
    are left out. `model` and `class_ids` are as for `to_detr`."""
    family = _named(model)
    logits = torch.as_tensor(outputs["logits"]).detach().float()
    chances = logits.softmax(-1)[..., :-1] if family.softmax else logits.sigmoid()
    if class_ids is not None:
        chances = chances[..., list(class_ids)]
    if family.softmax:  # a query has one class
        chances = chances * (chances == chances.amax(-1, keepdim=True))
    count = chances.shape[1] if family.softmax else chances[0].numel()
    scores, places = map(as_array, chances.flatten(1).topk(min(top, count)))
    queries, labels = np.divmod(places, chances.shape[2])
    fractions, frames = as_array(outputs["pred_boxes"]), _frames(batch, family)
    found = []
    for n, sample in enumerate(real_samples(batch, len(logits))):
        left, upper, right, bottom = frames[n]
        boxes = from_format(fractions[n, queries[n]], "cxcywh", (bottom - upper, right - left))
        fields = {"boxes": boxes + [left, upper] * 2, "labels": labels[n], "scores": scores[n]}
        found.append(sample.to_source(box_format="xyxy", normalized=False, **fields))
    return found


def _frames(batch: Batch[Any], family: Family) -> list[Rect]:
    """The part of each image that the model's boxes are fractions of."""
    height, width = batch.size
    return batch.regions if family.masked else [(0, 0, width, height)] * len(batch)


def _label(batch: Batch[Any], place: int, frame: Rect, masks: bool) -> dict[str, np.ndarray]:
    sample, (left, top, right, bottom) = batch.samples[place], frame
    rows, size = target_rows(sample), (bottom - top, right - left)
    boxes = sample.objects.boxes.take(rows, 0)
    if left or top:
        boxes -= np.array([left, top, left, top], np.float32)
    label = {
        "class_labels": sample.objects.columns["labels"][rows],
        "boxes": to_format(boxes, "cxcywh", size),
        "area": area(boxes),
        "size": np.array(size),
    }
    # Post-processing multiplies fractions by this, so it is the frame in the source's pixels. No
    # size would do for a frame that starts in padding.
    region, (height, width) = batch.regions[place], sample.source_size
    if region[:2] == frame[:2]:
        scales = height / (region[3] - top), width / (region[2] - left)
        label["orig_size"] = np.array([round(size[0] * scales[0]), round(size[1] * scales[1])])
    if isinstance(number := sample.meta.get("image_id"), int):
        label["image_id"] = np.array([number])
    if masks:
        label["masks"] = padded(masks_of(batch, place, rows)[:, top:, left:], batch.size)
    return label


def _pixel_mask(batch: Batch[Any], moved: bool) -> np.ndarray:
    mask = _masks.take((len(batch), *batch.size), bool)
    for plane, (left, top, right, bottom) in zip(mask, batch.regions, strict=True):
        if moved:
            left, top, right, bottom = 0, 0, right - left, bottom - top
        plane[top:bottom] = True
        plane[:top] = plane[bottom:] = plane[:, :left] = plane[:, right:] = False
    return mask
