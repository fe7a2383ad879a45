"""A batch as MindSpore's `create_dict_iterator(output_numpy=True)` gives it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...errors import TargetError
from ...geometry.boxes import to_format
from ...loading import Batch
from ...sample import Sample
from ..common.batches import images_as_formatted, padded_rows
from .table import STEPS

MAX_PADDED = 10**7
Change = Callable[[np.ndarray], np.ndarray]


@dataclass
class Column:
    """Where a column's values come from, and what the maps on it do."""

    field: str  # its name at the source; "image_scores" once `label` is one-hot
    changes: list[Change] = dataclasses.field(default_factory=list)
    mixed_after: int | None = None  # after how many changes its rows are scaled by their weights

    def add(self, step: Mapping[str, Any]) -> list[Any]:
        """Take a step of a map, and return the steps that must run in the pipeline instead."""
        ((name, arguments),) = step.items()
        if name == "TypeCast":
            self.changes.append(partial(np.asarray, dtype=_type(arguments["data_type"])))
        elif name == "PadEnd":
            self.changes.append(_pad_end(**arguments))
        elif name != "OneHot":
            raise ValueError(
                f"the step {name} is mapped over the column {self.field!r}; only TypeCast, OneHot "
                "and PadEnd can be, and the others need the image as their first column"
            )
        elif self.field == "label":  # in the pipeline, since the batch steps mix it
            self.field = "image_scores"
            if arguments.get("smoothing_rate"):
                self.changes = []
            elif not self.changes:
                self.changes = [partial(np.asarray, dtype=np.int32)]
            return [step]
        else:
            self.changes.append(partial(_one_hot, STEPS[name](**arguments)))
        return []

    def mix(self) -> None:
        """It is the labels of `MixUpBatch` or `CutMixBatch`, which leave float32."""
        if self.field in ("label", "image_scores"):
            self.field, self.changes = "image_scores", []
        else:
            self.mixed_after = len(self.changes)

    def of(self, sample: Sample, data: Any) -> np.ndarray:
        """One image's values."""
        values = _source_values(self.field, sample, data)
        for change in self.changes[: self.mixed_after]:
            values = change(values)
        if self.mixed_after is not None:
            values, weights = values.astype(np.float32), sample.weights[: len(values), None]
            values[: len(weights)] *= weights
            for change in self.changes[self.mixed_after :]:
                values = change(values)
        return values


@dataclass(frozen=True)
class Collate:
    columns: Mapping[str, Column]
    batched: bool

    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        fields, alone = {}, not self.batched and len(batch) == 1
        for name, column in self.columns.items():
            if column.field == "image":
                images = images_as_formatted(batch)
                fields[name] = images[0] if alone else images
                continue
            each = [column.of(sample, batch.data) for sample in batch.samples]
            if alone:
                fields[name] = each[0]
            else:
                fields[name] = padded_rows(each) if each[0].ndim else np.stack(each)
        return fields


def _source_values(field: str, sample: Sample, data: Any) -> np.ndarray:
    if field == "bbox":
        return to_format(sample.objects.boxes, "xywh")
    if field == "iscrowd":
        return sample.crowd[:, None].astype(np.uint32)
    if field == "category_id":
        ids = getattr(data, "category_ids", None)
        labels = sample.labels if ids is None else np.take(ids, sample.labels)
        return labels[:, None].astype(np.uint32)
    if field == "label" and sample.image_labels is not None and len(sample.image_labels) == 1:
        return np.array(sample.image_labels[0], np.int32)
    if field in ("label", "image_scores") and sample.image_scores is not None:
        return sample.image_scores.copy()
    if field in ("label", "image_scores"):
        raise TargetError(
            "the column `label` takes one class an image, as Sample(image_labels=[n]); to be "
            "mixed it takes a OneHot before, or Sample(image_scores=...)"
        )
    if field not in sample:
        raise TargetError(
            f"the pipeline has a column {field!r}, and the samples have no such field; give "
            "them one, or leave it out with a Project"
        )
    return sample[field]


def _type(name: Any) -> np.dtype:
    return np.dtype(str(name).lower())


def _one_hot(step: Any, values: np.ndarray) -> np.ndarray:
    encoded = step.encode(values.reshape(len(values)))
    return encoded.astype(np.float32 if step.smoothing_rate else values.dtype)


def _pad_end(pad_shape: Sequence[int | None], pad_value: Any = None) -> Change:
    """The file writes the value as a tensor, and -1 for an axis that stays as it is."""
    value = pad_value["data"][0] if isinstance(pad_value, Mapping) else pad_value
    shape = [-1 if length is None else int(length) for length in pad_shape]
    if np.abs(shape).prod(dtype=float) > MAX_PADDED:
        raise ValueError(f"PadEnd's pad_shape is past the limit of {MAX_PADDED:,} values")
    return partial(_padded, shape, value or 0)


def _padded(shape: Sequence[int], value: float, values: np.ndarray) -> np.ndarray:
    """Cut or filled to a shape."""
    if len(shape) != values.ndim:
        raise TargetError(f"PadEnd has the shape {shape}, and its column {values.shape}")
    shape = [old if new < 0 else new for old, new in zip(values.shape, shape, strict=True)]
    padded = np.full(shape, np.array(value).astype(values.dtype))
    shared = tuple(map(slice, np.minimum(shape, values.shape)))
    padded[shared] = values[shared]
    return padded
