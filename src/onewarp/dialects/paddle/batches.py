"""A batch under Paddle's field names, shapes and padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...loading import Batch
from ..common.batches import images_as_formatted, padded_rows
from ..common.seeding import seeded
from ..config import View
from .borrowed import Borrowed, Turn
from .formats import PadGT
from .records import HIDDEN, Record, edits_of, entries_of, read
from .state import im_shape, scale_factor

REMOVED = ("h", "w", "flipped")  # from every batch, by Paddle
PER_PIXEL = ("gt_segm", "semantic")
PER_OBJECT = ("gt_", "is_crowd", "difficult")  # parts of names


@dataclass(frozen=True)
class Collate:
    """`names` are the label fields to give. Whatever a step put in `meta` comes along.

    The steps in `then` run on the batch's records, which have its padding if it is `padded`.
    """

    names: frozenset[str]
    stack: bool = True
    pad_gt: PadGT | None = None
    pad_mask: bool = False
    padded: bool = False
    then: Sequence[Borrowed] = ()
    own_layout: bool = False  # whether the user chose the loader's, which then holds

    def __call__(self, batch: Batch) -> Any:
        fields = vars(batch).get("encoded") or self.encoded(batch)
        if self.own_layout and batch.samples[0].output_format.layout != batch.layout:
            axes = (-1, 1) if batch.layout == "CHW" else (1, -1)
            fields["image"] = np.moveaxis(fields["image"], *axes)
        asked = [view.number for s in batch.samples if (view := s.dialect_state(View))]
        if not asked:
            return fields
        views = np.array(asked)
        return [
            {name: _rows(values, np.flatnonzero(views == view)) for name, values in fields.items()}
            for view in np.unique(views)
        ]

    def in_worker(self, batch: Batch) -> None:
        """Encoders are slow, so they do not wait for the training process."""
        if self.then:
            vars(batch)["encoded"] = self.encoded(batch)

    def encoded(self, batch: Batch) -> dict[str, Any]:
        fields = self.fields(batch)
        if not self.then:
            return fields
        records = [self.record(batch, fields, place) for place in range(len(batch))]
        images, turn = [record["image"] for record in records], batch.samples[0].dialect_state(Turn)
        assert turn
        with seeded(turn.seed):
            for op in self.then:
                if op.epochs is None or turn.epoch in op.epochs:
                    records = op.step(records)
        names = dict.fromkeys(name for record in records for name in record if name not in REMOVED)
        result: dict[str, Any] = {name: [record.get(name) for record in records] for name in names}
        for name, values in result.items():
            if name == "image" and list(map(id, values)) == list(map(id, images)):
                result[name] = fields[name]  # they still lie in it
            elif self.stack or not any(part in name for part in PER_OBJECT):
                result[name] = _stacked(values)
        return result

    def record(self, batch: Batch, fields: dict[str, Any], place: int) -> Record:
        sample = batch.samples[place]
        record = {name: values[place] for name, values in fields.items()} | entries_of(sample)
        if not self.padded:
            window = ..., slice(sample.size[0]), slice(sample.size[1])
            channels_last = (slice(None),) if sample.output_format.layout == "HWC" else ()
            record["image"] = record["image"][(*window, *channels_last)]
            record |= {name: record[name][window] for name in PER_PIXEL if name in record}
        return {name: value for name, value in record.items() if name in (*fields, *REMOVED)}

    def fields(self, batch: Batch) -> dict[str, Any]:
        samples = batch.samples
        extras = {key for sample in samples for key in sample.meta}.difference(HIDDEN, REMOVED)
        fields = {
            key: _stacked([sample.meta.get(key) for sample in samples]) for key in sorted(extras)
        }
        ids = [s.meta.get("image_id", n) for s, n in zip(samples, batch.indices, strict=True)]
        fields |= {
            "im_id": np.array(ids)[:, None],
            "image": images_as_formatted(batch),
            "im_shape": np.array([im_shape(sample) for sample in samples], np.float32),
            "scale_factor": np.array([scale_factor(sample) for sample in samples], np.float32),
        }
        if self.pad_mask:
            fields["pad_mask"] = batch.pixel_mask.astype(np.float32)
        if "semantic" in batch.arrays:
            fields["semantic"] = batch.arrays["semantic"][:, None]
        if "ori_gt_bbox" in self.names and batch.data is not None:
            boxes = [batch.data[index].objects.boxes for index in batch.indices.tolist()]
            fields["ori_gt_bbox"] = np.stack(boxes) if self.stack and len(batch) == 1 else boxes
        removed = edits_of(samples[0]).removed
        fields |= self.labels(batch)
        return {name: values for name, values in fields.items() if name not in removed}

    def labels(self, batch: Batch) -> dict[str, Any]:
        labels: dict[str, Any] = {}
        for name in sorted(self.names.union(*(edits_of(s).added for s in batch.samples))):
            own = name
            if name == "gt_poly" and self.pad_gt and self.pad_gt.rotated:
                own = name if batch.field("quads") else "gt_rbox2poly"
            if values := read(own, batch.samples, batch.field, batch.size):
                labels[name] = values
        rows = batch.samples[0].output_format.rows
        if self.pad_gt and labels:
            counts = [len(sample.objects.boxes[:rows]) for sample in batch.samples]
            rows = max(rows or max(counts), self.pad_gt.minimum_gtnum)
            if self.pad_gt.return_gt_mask:
                labels["pad_gt_mask"] = [np.ones((count, 1), np.float32) for count in counts]
        for name, values in labels.items():
            # Only padding gives every image as many rows; Paddle would fail on the others.
            if isinstance(values[0], np.ndarray) and (rows is not None or len(batch) == 1):
                stacked = padded_rows(values, rows)
                labels[name] = stacked if self.stack else list(stacked)
        return labels


def _stacked(values: list[Any]) -> Any:
    """Numbers and arrays of one shape as an array; anything else stays a list."""
    numeric = all(
        isinstance(value, int | float | tuple | np.ndarray | np.number) for value in values
    )
    return np.array(values) if numeric and len(set(map(np.shape, values))) == 1 else values


def _rows(values: Any, places: Sequence[int] | np.ndarray) -> Any:
    return values[places] if isinstance(values, np.ndarray) else [values[n] for n in places]
