"""A batch as the input of a family of detectors, in PyTorch tensors on a device.

None of their losses knows crowd regions, so those are left out, as are boxes with no area.
Whatever format the batch is read in, boxes come in the one that the family expects.
"""

from typing import Any

import numpy as np
import torch

from ..geometry.boxes import area, to_format
from ..geometry.raster import rasterize
from ..loading import Batch
from ..loading.tensors import tensor_maker
from ..sample import Sample


def to_torchvision(
    batch: Batch, device: Any = "cpu"
) -> tuple[list[torch.Tensor], list[dict[str, Any]]]:
    """`model(*to_torchvision(batch))` for `torchvision.models.detection`.

    Labels are one higher than ours, because 0 is the background there. Those models normalize and
    pad by themselves, so images come at their real sizes, and whole numbers are scaled to 0..1.
    """
    targets = []
    for place, sample in enumerate(batch.samples):
        rows, columns = _ordinary(sample), sample.objects.columns
        target = {"boxes": columns["boxes"][rows], "labels": columns["labels"][rows] + 1}
        if "keypoints" in columns:
            target["keypoints"] = columns["keypoints"][rows]
        if batch.arrays.get("masks"):
            target["masks"] = _masks(batch, place, rows).view(np.uint8)
        targets.append(_on(device, target) | _image_id(sample))
    images = _floats(_images(batch, device))
    sizes = [sample.size for sample in batch.samples]
    return [image[:, :h, :w] for image, (h, w) in zip(images, sizes, strict=True)], targets


def to_detr(batch: Batch, device: Any = "cpu") -> dict[str, Any]:
    """`model(**to_detr(batch))` for Hugging Face's DETR family.

    Boxes are center and size, as fractions of each image without the batch's padding.
    """
    labels = []
    for place, sample in enumerate(batch.samples):
        rows, columns = _ordinary(sample), sample.objects.columns
        label = {
            "class_labels": columns["labels"][rows],
            "boxes": to_format(columns["boxes"][rows], "cxcywh", sample.size),
            "area": area(columns["boxes"][rows]),
            "size": np.array(sample.size),
            "orig_size": np.array(sample.source_size),
        }
        if isinstance(number := sample.meta.get("image_id"), int):
            label["image_id"] = np.array([number])
        if batch.arrays.get("masks"):
            label["masks"] = _padded(_masks(batch, place, rows), batch.size)
        labels.append(_on(device, label))
    return {
        "pixel_values": _floats(_images(batch, device)),
        "pixel_mask": tensor_maker(device)(batch.pixel_mask).long(),
        "labels": labels,
    }


def to_ultralytics(batch: Batch, device: Any = "cpu") -> dict[str, Any]:
    """The dictionary that Ultralytics' loaders give, with the objects of all images in one table.

    Boxes are center and size; they and keypoints are fractions of the padded image. `img` keeps its
    type, since their trainer scales it. Masks are one map of ids an image, at `Format`'s stride.
    """
    parts: dict[str, list[np.ndarray]] = {}
    height, width = batch.size
    for place, sample in enumerate(batch.samples):
        rows, columns = _ordinary(sample), sample.objects.columns
        own = {
            "batch_idx": np.full(len(rows), place, np.float32),
            "cls": columns["labels"][rows, None].astype(np.float32),
            "bboxes": to_format(columns["boxes"][rows], "cxcywh", batch.size),
        }
        if "keypoints" in columns and len(rows):
            own["keypoints"] = columns["keypoints"][rows] / np.array([width, height, 1], np.float32)
        if batch.arrays.get("masks"):
            stride = sample.output_format.mask_stride
            ids = _masks(batch, place, rows, stride, ids=True)
            own["masks"] = _padded(ids[None], (-(-height // stride), -(-width // stride)))
        for name, array in own.items():
            parts.setdefault(name, []).append(array)
    table = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    if slots := [s.keypoints.shape[1] for s in batch.samples if "keypoints" in s.objects.columns]:
        table.setdefault("keypoints", np.zeros((0, max(slots), 3), np.float32))
        if len(table["keypoints"]) != len(table["cls"]):
            raise ValueError("only some of the batch's objects have keypoints; all need the slots")
    return {"img": _images(batch, device), **_on(device, table), "im_file": batch.path}


def _ordinary(sample: Sample) -> np.ndarray:
    boxes = sample.objects.boxes
    return np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(1) & ~sample.objects.columns["crowd"])


def _masks(
    batch: Batch, place: int, rows: np.ndarray, stride: int = 1, ids: bool = False
) -> np.ndarray:
    """What the loader drew if that will do, and else drawn again."""
    sample, drawn = batch.samples[place], batch.arrays["masks"][place]
    view, whole = sample.output_format, len(rows) == len(sample.objects.boxes)
    alike = (view.mask_stride, view.mask_ids, view.rows) == (stride, ids, None)
    if alike and drawn is not None and (whole or not ids):
        return drawn if whole else drawn[rows]
    return rasterize(sample.objects.shapes().take(rows), sample.size, stride, ids)


def _padded(masks: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.pad(masks, ((0, 0), (0, size[0] - masks.shape[1]), (0, size[1] - masks.shape[2])))


def _images(batch: Batch, device: Any) -> torch.Tensor:
    images = tensor_maker(device)(batch.images)
    return images if batch.layout == "CHW" else images.permute(0, 3, 1, 2)


def _floats(images: torch.Tensor) -> torch.Tensor:
    return images if images.is_floating_point() else images.float() / torch.iinfo(images.dtype).max


def _image_id(sample: Sample) -> dict[str, Any]:
    return {"image_id": sample.meta["image_id"]} if "image_id" in sample.meta else {}


def _on(device: Any, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return dict(zip(arrays, tensor_maker(device)(list(arrays.values())), strict=True))
