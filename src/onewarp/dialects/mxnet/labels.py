"""MXNet's labels: a row an object, of its class, its corners as fractions, and any extras."""

from typing import Any, NamedTuple

import numpy as np

from ...geometry.boxes import to_format
from ...geometry.size import Size
from ...sample import Sample
from ..common.batches import padded_rows

EXTRAS, CLASS_FRACTIONS = "extras", "class_fractions"


class DataBatch(NamedTuple):
    data: list[np.ndarray]  # one float32 array, N x 3 x H x W
    label: list[np.ndarray]  # one float32 array, N x rows x columns, whose unused rows are -1
    pad: int = 0  # how many samples at the end only fill the batch

    # Its other attributes, which ImageDetIter leaves empty in MXNet too.
    provide_data = provide_label = bucket_key = None  # type: ignore[misc]


def valid_rows(table: np.ndarray) -> np.ndarray:
    """Those with a class and an area."""
    return table[(table[:, 0] >= 0) & (table[:, 3] > table[:, 1]) & (table[:, 4] > table[:, 2])]


def from_table(image: Any, label: Any) -> Sample:
    table = np.asarray(label, np.float32)
    if table.ndim != 2 or table.shape[1] < 5:
        raise ValueError(
            f"a label is a table with rows of class, x0, y0, x1, y1; got shape {table.shape}"
        )
    table = valid_rows(table)
    fractions, labels = np.modf(table[:, 0])
    columns = {EXTRAS: table[:, 5:]} if table.shape[1] > 5 else {}
    if fractions.any():
        columns[CLASS_FRACTIONS] = fractions
    return Sample(image, boxes=table[:, 1:5], labels=labels, normalized=True, columns=columns)


def to_table(sample: Sample, frame: Size | None = None) -> np.ndarray:
    columns = sample.objects.columns
    parts = [columns["labels"][:, None], to_format(columns["boxes"], "xyxy", frame or sample.size)]
    if CLASS_FRACTIONS in columns:
        parts[0] = parts[0] + columns[CLASS_FRACTIONS][:, None]
    if EXTRAS in columns:
        parts.append(columns[EXTRAS])
    return valid_rows(np.concatenate(parts, 1, dtype=np.float32))


def collate(rows: int, batch: Any) -> DataBatch:
    """A loader's batch as ImageDetIter's, with `rows` rows unless an image has more objects."""
    tables = [to_table(sample, batch.size) for sample in batch.samples]
    images = batch.images.astype(np.float32, copy=False)
    return DataBatch([images], [padded_rows(tables, max(rows, *map(len, tables)), -1)], batch.pad)
