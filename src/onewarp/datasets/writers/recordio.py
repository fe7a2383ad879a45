"""MXNet's `.rec` and `.idx`, with the labels that ImageDetIter reads."""

import numpy as np

from ...sample import Sample
from ...sample.objects import Objects
from ..formats.recordio import HEADER, MAGIC, MAX_RECORD
from .base import Writer


class RecordIOWriter(Writer):
    holds = frozenset({"extras"})

    def begin(self, split: str) -> None:
        self.records, self.index = (self.open(f"{split or 'data'}.{end}") for end in ("rec", "idx"))
        self.key = 0

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        columns, (height, width) = objects.columns, sample.size
        fractions = objects.boxes / np.tile([width, height], 2)
        rows = np.column_stack(
            [columns["labels"], fractions, columns.get("extras", fractions[:, :0])]
        )
        if not len(rows):  # a label needs a row, and -1 marks it as padding
            rows = np.full((1, rows.shape[1]), -1)
        label = np.array([4, rows.shape[1], width, height, *rows.ravel()], "<f4")
        payload = HEADER.pack(len(label), 0, self.key, 0) + label.tobytes() + content
        if len(payload) > MAX_RECORD:
            raise ValueError(f"{stem} is past the limit of {MAX_RECORD:,} bytes a record")
        self.index.write(b"%d\t%d\n" % (self.key, self.records.tell()))
        self.records.write(framed(payload))
        self.key += 1

    def finish(self) -> None:
        self.save_classes()


def framed(payload: bytes) -> bytes:
    """A record, in parts wherever the magic word lies on a multiple of 4."""
    words = np.frombuffer(payload, "<u4", len(payload) // 4)
    cuts = (4 * np.flatnonzero(words == int.from_bytes(MAGIC, "little"))).tolist()
    flags = [1, *[2] * (len(cuts) - 1), 3] if cuts else [0]
    parts = []
    for flag, before, end in zip(flags, [-4, *cuts], [*cuts, len(payload)], strict=True):
        part = payload[before + 4 : end]
        parts += [
            MAGIC,
            (flag << 29 | len(part)).to_bytes(4, "little"),
            part,
            bytes(-len(part) % 4),
        ]
    return b"".join(parts)
