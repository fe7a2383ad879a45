"""A batch as MindSpore's `create_dict_iterator(output_numpy=True)` gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...geometry.boxes import to_format
from ...loading import Batch
from ...sample import Sample
from ..common.batches import images_as_formatted, padded_rows

COLUMNS = ("image", "bbox", "category_id", "iscrowd")


@dataclass(frozen=True)
class Collate:
    # Each column's name in the end, its name at the source, and the steps mapped over it.
    columns: tuple[tuple[str, str, tuple[Any, ...]], ...]
    batched: bool

    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        fields = {}
        for name, own, steps in self.columns:
            if own == "image":
                values = images_as_formatted(batch)
            else:
                values = padded_rows([_label(own, steps, s, batch.data) for s in batch.samples])
            fields[name] = values if self.batched or len(batch) > 1 else values[0]
        return fields


def _label(column: str, steps: Sequence[Any], sample: Sample, data: Any) -> np.ndarray:
    """One image's rows of a column."""
    if column == "bbox":
        values = to_format(sample.objects.boxes, "xywh")
    elif column == "iscrowd":
        values = sample.crowd[:, None].astype(np.uint32)
    elif column == "category_id":
        ids = getattr(data, "category_ids", None)
        values = (sample.labels if ids is None else np.take(ids, sample.labels))[:, None]
        values = values.astype(np.uint32)
    else:
        raise ValueError(f"native batches have the columns {COLUMNS}, and not {column!r}")
    for step in steps:
        if isinstance(step, np.dtype):
            values = values.astype(step)
        else:
            values = step.encode(values[:, 0]).astype(
                np.float32 if step.smoothing_rate else values.dtype
            )
    return values
