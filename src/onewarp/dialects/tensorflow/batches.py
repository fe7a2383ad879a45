"""Batches as the `(features, labels)` that the API's input functions give."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import DataWarning
from ...geometry.size import Size
from ...ops import Pipeline
from ...sample import Sample
from ..common.batches import padded_rows
from .fields import (
    BOXES,
    CLASSES,
    CONFIDENCES,
    IMAGE_CLASSES,
    MASKS,
    SCORES,
    VISIBILITIES,
    to_fields,
)
from .geometry import TrueShape

# LVIS's lists of class ids, in a sample's meta.
CLASS_LISTS = {
    "neg_category_ids": "groundtruth_verified_neg_classes",
    "not_exhaustive_category_ids": "groundtruth_not_exhaustive_classes",
}


def class_places(data: Any, num_classes: int) -> list[int] | None:
    """Each label's id less one, if the data's ids are ones that a label map could have."""
    ids = getattr(data, "category_ids", None)
    if ids and all(isinstance(id, int) and 1 <= id <= num_classes for id in ids):
        return [id - 1 for id in ids]
    return None


@dataclass(frozen=True)
class Collate:
    num_classes: int
    rows: int  # every per-object field is cut or zero-padded to this many
    pixels: bool  # whether coordinates are pixels, not fractions
    keypoint_weights: Sequence[float]
    merge_boxes: bool
    class_scores: bool  # whether they replace the one-hot labels
    original: Pipeline | None  # what makes `original_image`, if that is wanted
    context_rows: int  # the length of Context R-CNN's memory bank
    one_size: bool  # whether the resizer gives every image the same size

    def __call__(self, batch: Any) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        places = class_places(batch.data, self.num_classes)
        frame = None if self.pixels else batch.size
        masks = batch.masks if "masks" in batch.arrays and batch.masks else [None] * len(batch)
        each = [
            self.objects(sample, own, frame, places)
            for sample, own in zip(batch.samples, masks, strict=True)
        ]
        labels = {
            name: padded_rows([fields[name] for fields in each], self.rows)
            for name in each[0]
            if all(name in fields for fields in each)
        }
        counts = [min(len(fields[BOXES]), self.rows) for fields in each]
        labels["num_groundtruth_boxes"] = np.array(counts, np.int32)
        if all(sample.image_labels is not None for sample in batch.samples):
            tags = [self.one_hot(sample.image_labels, places) for sample in batch.samples]
            labels[IMAGE_CLASSES] = np.stack([rows.max(0, initial=0) for rows in tags])
        for key, name in CLASS_LISTS.items():
            if all(key in sample.meta for sample in batch.samples):
                ids = np.arange(1, self.num_classes + 1)
                labels[name] = np.array([np.isin(ids, s.meta[key]) for s in batch.samples], "f4")
        return self.features(batch), labels

    def features(self, batch: Any) -> dict[str, np.ndarray]:
        samples = batch.samples
        images = batch.images if batch.layout == "HWC" else np.moveaxis(batch.images, 1, -1)
        shapes = [(*_true_size(sample), images.shape[3]) for sample in samples]
        sources = [s.source_size for s in samples]
        features = {
            "image": images,
            "hash": batch.indices.astype(np.int32),
            "source_id": np.array(
                [str(s.meta.get("source_id", s.meta.get("image_id", ""))) for s in samples]
            ),
            "true_image_shape": np.array(shapes, np.int32),
            "original_image_spatial_shape": np.array(sources, np.int32),
        }
        if all("context_features" in sample.meta for sample in samples):
            banks = [np.atleast_2d(sample.meta["context_features"]) for sample in samples]
            features["context_features"] = padded_rows(banks, self.context_rows)
            counts = [min(len(bank), self.context_rows) if bank.size else 0 for bank in banks]
            features["valid_context_size"] = np.array(counts, np.int32)
        if self.original is not None:
            resized = [self.original(batch.data[index]).image for index in batch.indices.tolist()]
            features["original_image"] = padded_rows(resized).clip(0, 255).astype(np.uint8)
        return features

    def objects(
        self, sample: Sample, masks: Any, frame: Size | None, places: list[int] | None
    ) -> dict[str, np.ndarray]:
        fields = to_fields(sample, frame)
        scores = fields.pop(SCORES, None)
        if scores is None or not self.class_scores:
            scores = self.one_hot(fields[CLASSES], places)
        fields[CLASSES] = scores
        fields[CONFIDENCES] = scores * np.reshape(fields.get(CONFIDENCES, np.float32(1)), (-1, 1))
        if VISIBILITIES in fields:
            weights = np.array(self.keypoint_weights or 1, np.float32)
            fields["groundtruth_keypoint_weights"] = fields[VISIBILITIES] * weights
        if masks is not None:
            fields[MASKS] = masks.astype(np.float32)
        return _merged(fields) if self.merge_boxes else fields

    def one_hot(self, labels: np.ndarray, places: list[int] | None) -> np.ndarray:
        labels = labels if places is None else np.take(places, labels)
        rows = labels[:, None] == np.arange(self.num_classes)
        if np.count_nonzero(rows) < len(labels):
            warnings.warn(
                f"the data has more classes than the config's num_classes of {self.num_classes}; "
                "their one-hot rows are all zeros",
                DataWarning,
                stacklevel=2,
            )
        return rows.astype(np.float32)


def _true_size(sample: Sample) -> Size:
    shape = sample.dialect_state(TrueShape)
    return (shape.height, shape.width) if shape else sample.size


def _merged(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Identical boxes become the first of them, with the classes of all."""
    _, firsts, groups = np.unique(fields[BOXES], True, True, axis=0)
    for name in CLASSES, CONFIDENCES:
        np.maximum.at(fields[name], firsts[groups.ravel()], fields[name].copy())
    return {name: values[np.sort(firsts)] for name, values in fields.items()}
