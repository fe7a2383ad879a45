"""A batch as MindSpore's `create_dict_iterator(output_numpy=True)` gives it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...geometry.boxes import to_format
from ...loading import Batch
from ..common.batches import padded_rows

COLUMNS = ("image", "bbox", "category_id", "iscrowd")


@dataclass(frozen=True)
class Collate:
    # Each column's name in the end, its name at the source, and the steps mapped over it.
    columns: tuple[tuple[str, str, tuple[Any, ...]], ...]
    batched: bool

    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        fields = {}
        for name, own, steps in self.columns:
            values = _read(own, batch)
            for step in steps:
                values = values.astype(step) if isinstance(step, np.dtype) else _hot(step, values)
            fields[name] = values if self.batched or len(batch) > 1 else values[0]
        return fields


def _read(column: str, batch: Batch) -> np.ndarray:
    samples = batch.samples
    if column == "image":
        axes = (1, -1) if batch.layout == "CHW" else (-1, 1)
        same = samples[0].view.layout == batch.layout
        return batch.images if same else np.moveaxis(batch.images, *axes)
    if column == "bbox":
        return padded_rows([to_format(sample.objects.boxes, "xywh") for sample in samples])
    if column == "iscrowd":
        return padded_rows([sample.crowd[:, None].astype(np.uint32) for sample in samples])
    if column == "category_id":
        ids = getattr(batch.data, "category_ids", None)
        labels = [s.labels if ids is None else np.take(ids, s.labels) for s in samples]
        return padded_rows([each[:, None].astype(np.uint32) for each in labels])
    if all(sample.image_labels is not None for sample in samples):
        return np.concatenate([sample.image_labels[:1] for sample in samples])  # type: ignore[index]
    raise ValueError(f"the samples have nothing for the column {column!r}; use native=False")


def _hot(op: Any, labels: np.ndarray) -> np.ndarray:
    encoded = op.encode(labels[..., 0] if labels.ndim > 1 else labels)
    return encoded.astype(np.float32 if op.smoothing_rate else labels.dtype)
