"""Running steps on a dictionary of arrays under TensorFlow's field names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...geometry.size import Size
from ...sample import Sample
from ...sample.kinds import Map
from .fields import (
    BOXES,
    CLASSES,
    COLUMNS,
    DENSEPOSE,
    IMAGE_CLASSES,
    KEYPOINTS,
    MASKS,
    SCORES,
    WEIGHTS,
    to_fields,
)

Arrays = Mapping[str, np.ndarray]
PER_OBJECT = (BOXES, MASKS, KEYPOINTS, *DENSEPOSE, *COLUMNS)
# Steps read or change these columns. Any other field is only taken row by row, whatever its type.
ACTIVE = (CLASSES, SCORES, *(name for name in COLUMNS if "keypoint" in name))
ROW, MASK_VALUES = "given_row", "mask_values"


def present(fields: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """As arrays, without the per-object fields that a record lacks, which have no rows."""
    arrays = {name: np.asarray(value) for name, value in fields.items()}
    lacking = [name for name in PER_OBJECT if name in arrays and not len(arrays[name])]
    if BOXES in lacking or not _count(arrays):
        return arrays
    return {name: array for name, array in arrays.items() if name not in lacking}


def has_plain_classes(fields: Arrays) -> bool:
    """Whether they are one number an object, not one-hot rows or names."""
    return CLASSES in fields and fields[CLASSES].ndim == 1 and fields[CLASSES].dtype.kind in "iuf"


def from_fields(fields: Arrays, with_masks: bool, densepose_tables: Any = None) -> Sample:
    """Steps on labels alone come without an image, and fractions mean the same on any. Without
    boxes, each object has the whole image for one."""
    image, count = fields.get("image", np.zeros((1, 1, 3), np.float32)), _count(fields)
    if image.ndim != 3:
        raise ValueError(f"an image is H x W x C; got shape {image.shape}")
    size: Size = image.shape[0], image.shape[1]
    if uneven := [name for name in PER_OBJECT if len(fields.get(name, range(count))) != count]:
        raise ValueError(f"`{uneven[0]}` has {len(fields[uneven[0]])} rows, for {count} objects")
    scale = np.array(size[::-1], np.float32)
    given: dict[str, Any] = {COLUMNS[name]: fields[name] for name in ACTIVE if name in fields}
    given[ROW] = np.arange(count)
    if not has_plain_classes(fields):
        given.pop("labels", None)
    if KEYPOINTS in fields:
        given["keypoints"] = fields[KEYPOINTS][..., ::-1] * scale
    if DENSEPOSE[2] in fields:
        points = fields[DENSEPOSE[2]]
        parts = fields.get(DENSEPOSE[1], np.zeros(points.shape[:2], np.int32))
        counts = fields.get(DENSEPOSE[0], np.full(count, parts.shape[1]))
        columns = points[..., 1::-1] * scale, parts[..., None] + 1, points[..., :1:-1]
        used = np.arange(parts.shape[1]) < counts[:, None]
        given["densepose"] = np.concatenate(columns, 2) * used[..., None]
    masks = None
    if with_masks and MASKS in fields:
        values = resampled(fields[MASKS], size)
        masks = values != 0
        if (values != masks).any():  # soft: the outline says where, and a map says how much
            given[MASK_VALUES] = Map(np.moveaxis(values, 0, -1).astype(np.float32))
    sample = Sample(
        image,
        boxes=fields.get(BOXES, np.tile([0, 0, 1, 1], (count, 1))),
        box_format="yxyx",
        normalized=True,
        masks=masks,
        image_labels=fields.get(IMAGE_CLASSES),
        densepose_tables=densepose_tables,
        peak=255,
        columns=given,
    )
    if WEIGHTS not in fields:
        return sample
    # Upstream allows a weight of NaN, which `Sample` would refuse.
    weights = fields[WEIGHTS].astype(np.float32)
    objects = sample.replace(weights=np.nan_to_num(weights)).objects
    return sample.with_parts(objects=objects.with_columns(weights=weights))


def labels_of(result: Sample, given: Arrays, in_pixels: bool) -> dict[str, np.ndarray]:
    """The given fields but the image, for the objects of a result. Masks are not yet moved."""
    rows, made = result[ROW], to_fields(result, None if in_pixels else result.size)
    fields = {name: given[name][rows] for name in PER_OBJECT if name in given}
    for name in fields.keys() & made.keys():
        if name in (BOXES, KEYPOINTS, SCORES, DENSEPOSE[2]):
            fields[name] = made[name].astype(np.float32, copy=False)
        elif name in DENSEPOSE or (
            name in ACTIVE and (name != CLASSES or has_plain_classes(given))
        ):
            fields[name] = made[name].astype(given[name].dtype, copy=False)
    if IMAGE_CLASSES in given:
        fields[IMAGE_CLASSES] = np.array(result.image_labels, given[IMAGE_CLASSES].dtype)
    return fields


def masks_of(result: Sample) -> np.ndarray:
    if MASK_VALUES not in result:
        return result["masks"]
    return result["masks"] * np.moveaxis(result[MASK_VALUES], -1, 0)[result[ROW]]


def resampled(masks: np.ndarray, size: Size) -> np.ndarray:
    """N x H x W at another size, by nearest neighbour."""
    if not len(masks):
        return np.zeros((0, *size), masks.dtype)
    if masks.ndim != 3:
        raise ValueError(f"masks are N x H x W; got shape {masks.shape}")
    for axis, new in enumerate(size, 1):
        if (old := masks.shape[axis]) != new:
            masks = masks.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return masks


def _count(fields: Arrays) -> int:
    if BOXES in fields:
        return len(fields[BOXES])
    return max((len(fields[name]) for name in PER_OBJECT if name in fields), default=0)
